"""Chooses how many batches to train at a time, and on how many threads.

Whether threads pay depends on how far apart the cores are, and on what else is running. Neither choice changes the
result, so both are settled by the clock.
"""

_SLICE_SECONDS = 0.1  # After this, Python can notice Ctrl-C.
_TRIAL_SECONDS = 0.003
_RETRY_SECONDS = 0.3
_START_SECONDS = 0.0004  # For each further thread.
_PLAINLY_WORTH_THREADS = 0.001  # A batch that takes this long loses little by meeting twice.


class Pacer:
    def __init__(self, most_threads: int, guessed_seconds_a_batch: float) -> None:
        self._teams = sorted({1, max(1, most_threads // 2), most_threads}, reverse=True)
        self._guess = guessed_seconds_a_batch
        self._seconds_a_batch: dict[int, float] = {}
        self._since_trial = 0.0
        # The very first slice also pays for touching fresh memory, so its team is timed again.
        self._to_try = [most_threads] if self._guess > _PLAINLY_WORTH_THREADS else [most_threads, *self._teams]

    def next(self, most_batches: int) -> tuple[int, int]:
        """How many threads, and how many batches."""
        known = self._seconds_a_batch
        seconds = _TRIAL_SECONDS if self._to_try else _SLICE_SECONDS
        batches = min(most_batches, 1 + int(seconds / min(known.values(), default=self._guess)))
        if self._to_try:
            return self._to_try[0], batches
        return min(known, key=lambda threads: known[threads] * batches + (threads - 1) * _START_SECONDS), batches

    def note(self, threads: int, batches: int, seconds: float) -> None:
        self._seconds_a_batch[threads] = max(seconds - (threads - 1) * _START_SECONDS, seconds / 2, 1e-6) / batches
        self._since_trial += seconds
        if self._to_try:
            self._to_try.pop(0)
        elif self._since_trial > max(_RETRY_SECONDS, 100 * max(self._seconds_a_batch.values())):
            self._to_try, self._since_trial = [team for team in self._teams if team != threads], 0.0
