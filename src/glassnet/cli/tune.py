"""`glassnet tune`: search for better settings, then score and save the model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from glassnet.cli import terminal, train
from glassnet.cli.arguments import Json, Reading, Seed, TableArgument, reads_table
from glassnet.errors import InputError

if TYPE_CHECKING:
    from glassnet.tuning.choosing import Choice, Lead, Tuned


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="The search", show_default=False)


@reads_table
def tune(
    file: TableArgument,
    target: train.TargetOption,
    trials: Annotated[int | None, _option("N", "How many trials there should be in all. By default, 30.")] = None,
    seconds: Annotated[float | None, _option("S", "Stop the trials after this long.")] = None,
    study: Annotated[Path | None, _option("FILE", "Keep each finished trial here, and go on from it.")] = None,
    scheduler: Annotated[str | None, _option("ADDRESS", "Run the trials on this Dask cluster.")] = None,
    out: train.Out = None,
    seed: Seed = 0,
    jobs: train.Jobs = None,
    json: Json = False,
    task: train.TaskOption = None,
    group: train.Group = None,
    time: train.Time = None,
    no_group: train.NoGroup = False,
    no_time: train.NoTime = False,
    ignore: train.Ignore = None,
    categories: train.Categories = None,
    keep: train.Keep = None,
    text: train.FreeText = None,
    class_weight: train.ClassWeight = None,
    *,
    reading: Reading,
) -> None:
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
    source, problem = train.read_problem(
        file, target, task, reading, **train.splitting(group, time, no_group, no_time), ignore=ignore,
        categories=categories, keep=keep, text=text, class_weight=class_weight,
    )  # fmt: skip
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
