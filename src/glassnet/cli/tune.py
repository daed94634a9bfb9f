"""`glassnet tune`: search for better settings, then score and save the model."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from glassnet.cli import terminal, train
from glassnet.cli.arguments import (
    JSON,
    SEED,
    TABLE,
    Reading,
    command,
    option,
    reads_table,
)
from glassnet.errors import InputError

if TYPE_CHECKING:
    from glassnet.tuning.choosing import Choice, Lead, Tuned


_search = partial(option, section="The search")


@command
@TABLE
@train.TARGET
@_search("--trials N", "How many trials there should be in all. By default, 30.", int)
@_search("--seconds S", "Stop the trials after this long.", float)
@_search("--study FILE", "Keep each finished trial here, and go on from it.", Path)
@_search("--scheduler ADDRESS", "Run the trials on this Dask cluster.")
@train.OUT
@SEED
@train.JOBS
@JSON
@train.COLUMNS
@reads_table
def tune(
    file: Path, target: str, trials: int | None, seconds: float | None, study: Path | None, scheduler: str | None,
    out: Path | None, seed: int, jobs: int | None, json: bool, reading: Reading, **columns: Any,
) -> None:  # fmt: skip
    """Search for better settings than train's, score the winner on rows that the search never saw, and save it.

    \b
    Examples:
      glassnet tune penguins.csv --target species
      glassnet tune sales.xlsx --target revenue --time date --seconds 300
      glassnet tune loans.csv --target repaid --trials 200 --study loans.db --scheduler ADDRESS
    """
    from glassnet.cli import summary
    from glassnet.files.atomic import check_output
    from glassnet.tuning import choosing

    check_output(out or train.unused_name(file), file)
    if study is not None:
        check_output(study, file)
        if out is not None and out.expanduser().resolve() == study.expanduser().resolve():
            raise InputError(f"--out and --study are both {out}, so the model would replace the study.")
    source, problem = train.read_problem(file, target, reading, **columns)
    summary.show_problem(file, source, problem, quiet=json)

    with terminal.progress("Tuning") as bar:
        try:
            tuned = choosing.tune(
                problem, trials=trials, seconds=seconds, study=study, scheduler=scheduler, seed=seed, n_jobs=jobs,
                report=bar if terminal.err.is_terminal else _log(),
            )  # fmt: skip
        except KeyboardInterrupt:
            if study is not None:
                terminal.note(f"Stopped. The finished trials are in {study}: run the same command to go on.")
            raise
    saved = train.save(tuned.model, out, file)

    if json:
        terminal.print_json(summary.describe(file, source, problem, tuned.model) | _describe(tuned, saved))
        return
    _show_choice(tuned.choice)
    defaults = tuned.choice.replaces_defaults and tuned.default_metrics
    summary.show_score(tuned.model, {"defaults": defaults} if defaults else {})
    train.show_saved(saved)


def _log() -> Any:
    """Progress for a log file: a line whenever there is news."""
    last = ""

    def report(_: float | None, doing: str) -> None:
        nonlocal last
        if doing != last:
            terminal.note(f"Tuning: {doing}")
        last = doing

    return report


def _describe(tuned: "Tuned", saved: Path) -> dict[str, Any]:
    choice, history = tuned.choice, tuned.history()
    return {
        "model": str(saved),
        "best": tuned.best,
        "trials": len(history),
        "failed": sum(trial["failed"] for trial in history),
        "resumed": choice.resumed,
        "kept_defaults": not choice.replaces_defaults,
        "lead": choice.lead._asdict(),
        "rechecked_lead": choice.rechecked and choice.rechecked._asdict(),
        "default_metrics": tuned.default_metrics,
        "history": history,
    }


def _show_choice(choice: "Choice") -> None:
    failed = sum(trial.losses is None for trial in choice.trials)
    extras = [
        f"{count:,} {what}" for what, count in [("from the study", choice.resumed), ("diverged", failed)] if count
    ]
    terminal.say(f"\nTrials finished: {len(choice.trials):,}" + (f" ({', '.join(extras)})." if extras else "."))
    if choice.leader.number == 0:
        terminal.say("None beat the defaults, so those are kept.")
        return
    found = f"The best one's squared error was {_in_words(choice.lead)} than the defaults' in the search"
    terminal.say(f"{found}, and {_in_words(choice.rechecked)} on fresh folds." if choice.rechecked else f"{found}.")
    if not choice.replaces_defaults:
        terminal.say("That is not a lead of more than one standard error, so the defaults are kept.")
        return
    old, new = vars(choice.recipe.settings), vars(choice.settings_of(choice.leader))
    options = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in new.items() if value != old[name])
    terminal.say(f"It replaces them. As options of train: {options}")


def _in_words(lead: "Lead") -> str:
    return f"{abs(lead.mean):.1%} (+/- {lead.error:.1%}) {'lower' if lead.mean >= 0 else 'higher'}"
