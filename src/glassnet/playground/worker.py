"""The thread behind one tab. It takes the page's commands, trains between them, and sends frames."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

import numpy as np

from glassnet.errors import DivergedError, InputError
from glassnet.notes import Note
from glassnet.playground import wire
from glassnet.playground.desk import Message
from glassnet.playground.session import Session
from glassnet.playground.state import Given
from glassnet.playground.tables.questions import question

_FRAME_SECONDS = 1 / 30
_SLOW_BATCHES_A_SECOND = 4
_MEDIUM_EPOCHS_A_SECOND = 30
_ASIDE_SECONDS = 0.5
_ASIDE_SHARE = 0.05  # The most of the thread's time that findings and probes may take from training.
_FRAME_SHARE = 0.45

_log = logging.getLogger(__name__)
Answer = TypeVar("Answer")


class Worker(threading.Thread):
    """A frame is sent only once the page has drawn the last, so a slow or hidden page never falls behind."""

    def __init__(
        self, send: Callable[[bytes], None], given: Given | None, most_upload_bytes: int | None = None
    ) -> None:
        super().__init__(name="playground tab", daemon=True)
        self._deliver, self._given, self._most_upload_bytes = send, given, most_upload_bytes
        self._commands: queue.SimpleQueue[Message | Callable[[Session], None]] = queue.SimpleQueue()
        self._closed = False
        self._seen = 0
        self._page_ready, self._stale, self._urgent = True, True, True
        self._next_frame = self._next_asides = self._next_batch = 0.0
        self._asides: Message = {}

    def submit(self, command: Message) -> None:
        self._commands.put(command)

    def ask(self, look: Callable[[Session], Answer]) -> Answer:
        """Look at the session from another thread, between two slices of training."""
        if self._closed or not self.is_alive():
            raise InputError("This playground has been closed.")
        answer: Future[Answer] = Future()

        def reply(session: Session) -> None:
            try:
                answer.set_result(look(session))
            except Exception as error:
                answer.set_exception(error)

        self._commands.put(reply)
        return answer.result()

    def close(self) -> None:
        self._closed = True
        self._commands.put({})

    def run(self) -> None:
        session = Session(self._send, self._given, self._most_upload_bytes)
        try:
            with np.errstate(all="ignore"):  # A run that blows up is reported by the engine.
                while not self._closed:
                    self._draw(session)
                    self._obey(session)
                    self._train(session)
        finally:
            session.close()

    def _send(self, message: Message) -> None:
        self._deliver(wire.pack(message))

    def _obey(self, session: Session) -> None:
        """Carry out every waiting command. If there is nothing else to do, wait for one."""
        timers = [
            (self._next_batch, session.playing),
            (0, session.replay),
            (self._next_frame, self._stale and self._page_ready),
        ]
        due = [moment for moment, running in timers if running]
        wait = max(min(due) - time.perf_counter(), 0) if due else None
        while not self._closed:
            try:
                command = self._commands.get(timeout=wait)
            except queue.Empty:
                return
            wait = 0
            if callable(command):
                command(session)
            elif (name := command.pop("do", None)) == "drawn":
                self._page_ready = True
            elif name:
                self._seen, self._stale, self._urgent = max(command.pop("id", 0), self._seen), True, True
                self._attempt(session, name, command)

    def _attempt(self, session: Session, name: str, arguments: Message) -> None:
        session.replay = None  # Whoever acts while a run is being brought back takes it from there.
        if name == "open":  # A new page has drawn nothing, and waits.
            self._page_ready = True
        elif name == "speed":
            self._next_batch = 0
        try:
            getattr(session, f"do_{name}")(**arguments)
        except Exception as error:
            self._fail(session, error)

    def _train(self, session: Session) -> None:
        if session.replay:
            self._replay(session)
        now = time.perf_counter()
        if not session.playing or now < self._next_batch:
            return
        run, before = session.run, session.run.batches
        per_epoch = run.training.batches_per_epoch
        most, pace = {
            "slow": (1, _SLOW_BATCHES_A_SECOND),
            "medium": (run.training.batches_to_epoch_end, _MEDIUM_EPOCHS_A_SECOND * per_epoch),
        }.get(session.speed, (2**31, float("inf")))
        try:
            session.train_briefly(most)
        except Exception as error:
            session.playing = False
            self._fail(session, error)
        self._next_batch = max(self._next_batch, now - _FRAME_SECONDS) + (run.batches - before) / pace
        self._stale = True

    def _replay(self, session: Session) -> None:
        try:
            session.replay_briefly()
        except Exception as error:
            session.replay = None
            self._fail(session, error)
        self._stale, self._urgent = True, self._urgent or not session.replay

    def _draw(self, session: Session) -> None:
        began = time.perf_counter()
        if not (self._stale and self._page_ready and (self._urgent or began >= self._next_frame)):
            return
        try:
            renewed = self._urgent and (session.weight or not session.run.batches)
            if not session.playing or began >= self._next_asides or renewed:
                self._asides = session.asides()
                self._next_asides = began + max(_ASIDE_SECONDS, (time.perf_counter() - began) / _ASIDE_SHARE)
            elif self._urgent:
                self._asides["probe"] = None
            start = time.perf_counter()
            still = not session.playing or session.speed == "slow"
            frame = self._asides | session.frame(exact=still and not session.stepper and not session.replay)
            if self._urgent:
                frame["memory"] = session.memory()
        except Exception as error:
            # Weights can be too large to draw some batches before the loss overflows.
            blown_up = isinstance(error, InputError) and session.run.batches > 0
            self._stale = blown_up or bool(session.stepper or session.weight)  # Otherwise it would only fail again.
            session.playing, session.stepper, session.weight = False, None, None
            self._fail(session, _diverged(session) if blown_up else error)
            return
        self._send(frame | {"seen": self._seen})
        self._next_frame = began + max(_FRAME_SECONDS, (time.perf_counter() - start) / _FRAME_SHARE)
        self._page_ready = self._stale = self._urgent = False

    def _fail(self, session: Session, error: Exception) -> None:
        """Show the message, and leave the page in a state from which it can go on."""
        if not isinstance(error, InputError):
            _log.error("The playground met an error.", exc_info=error)
        if isinstance(error, DivergedError):
            session.give_up()
        self._urgent = True
        unforeseen = Note(f"That did not work: {type(error).__name__}: {error}")
        note = error.note if isinstance(error, InputError) else unforeseen
        self._send({"kind": "problem", "seen": self._seen} | question(note))


def _diverged(session: Session) -> DivergedError:
    return DivergedError(
        f"Training diverged in epoch {session.run.training.epochs_done + 1}: the values are no longer finite. "
        f"Try a lower rate than {session.run.choices.rate:g}. The weights are back as they were before this run."
    )
