"""What `train` says: how it understood a table, and how good the model is."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.cells import cell_len

from glassnet.cli import terminal
from glassnet.files.names import quoted
from glassnet.files.reading import Source
from glassnet.insight.decisions import Decisions
from glassnet.insight.rivals import LINEAR
from glassnet.insight.verdict import Verdict, on_score, score_listing
from glassnet.model.fitted import Model, Score
from glassnet.model.metrics import Metrics
from glassnet.model.problem import Problem
from glassnet.model.targets.target_kind import Target
from glassnet.notes import Note, counted, on_command_line

_NAMES_SHOWN = 40
_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}


def show_problem(file: Path, source: Source, problem: Problem, *, quiet: bool = False) -> None:
    """Say how the file was read and how each column is used. If `quiet`, only warn, on standard error."""
    roles, notes, encoding = problem.roles, [*source.notes, *problem.notes], source.conventions.encoding
    for note in notes:
        if note.doubtful and (quiet or not _tells_of_identifier(note, roles.identifiers)):  # the table tells of those
            terminal.warn(note.worded(on_command_line))
    if quiet:
        return

    form = ""
    if encoding and source.delimiter:
        form = f" ({encoding}, separated by {_DELIMITERS.get(source.delimiter, repr(source.delimiter))})"
    terminal.say(f"Read {file}: {source.table.height:,} rows, {source.table.width:,} columns{form}.")
    for note in notes:
        if not note.doubtful:
            terminal.say(note.worded(on_command_line))
    if classes := problem.target.class_names:
        terminal.say(f'Task: classify "{source.target}" as {problem.target.in_words}: {quoted(classes)}.')
    else:
        terminal.say(f'Task: regress "{source.target}", a quantity.')
    if source.table[str(source.target)].dtype.is_integer() and problem.target.outputs != 2:
        other = "a quantity, give --task regress" if classes else "a class, give --task classify"
        if classes or source.table[str(source.target)].n_unique() <= 100:
            terminal.say(f"If each of its numbers is {other}.")

    terminal.say()
    lines = [("column", "used as")]
    ignored = [(name, f"ignored: {reason}") for name, reason in roles.reasons.items()]
    if len(roles.kinds) <= _NAMES_SHOWN:
        lines += [(name, dict(ignored).get(name, kind)) for name, kind in roles.kinds.items()]
    else:
        for kind, count in Counter(roles.kinds.values()).items():
            if kind != "ignored":
                names = [name for name, its_kind in roles.kinds.items() if its_kind == kind]
                lines.append((counted(count, "column"), f"{kind}: {quoted(names, 8)}"))
        lines += ignored[:_NAMES_SHOWN]
        if len(ignored) > _NAMES_SHOWN:
            lines.append((f"{len(ignored) - _NAMES_SHOWN:,} more", "ignored; --json lists them all"))
    show_table(lines)
    if roles.identifiers:
        terminal.say("To use an ignored column anyway, give --keep COLUMN.")


def _tells_of_identifier(note: Note, identifiers: list[str]) -> bool:
    return note.advice is not None and note.advice.option == "keep" and note.advice.values[0] in identifiers


def show_score(model: Model, also: Mapping[str, Metrics] = {}) -> None:
    """Print the held-out score beside its rivals, and beside those that are `also` given."""
    terminal.say()
    if model.score is None:
        terminal.say("There is no score: all the rows are one group, so none could be held out.")
        return
    terminal.say(f"Scored on {model.score.split}.")
    show_metrics(model.target, model.score, also)


def show_metrics(target: Target, score: Score, also: Mapping[str, Metrics] = {}) -> None:
    terminal.say()
    lines = score_listing(target, score, also)
    crowded = len(lines[0]) > 7  # The hints would run off the screen.
    show_table([line[:-1] if crowded else line for line in lines], right=tuple(range(1, len(lines[0]) - 1)))
    if sentences := on_score(target, score):
        terminal.say("\n" + "\n".join(sentences))


def show_decisions(decisions: Decisions | None) -> None:
    if decisions:
        terminal.say(f"\n{decisions.headline}\n")
        show_table(decisions.listing(), right=(1, 2, 3, 4, 5))


def show_findings(verdict: Verdict) -> None:
    for finding in (findings := verdict.checkup.findings):
        terminal.say(f"\nFinding ({finding.kind}): {finding.summary}", style="bold")
        terminal.say(f"  {finding.evidence}\n  {finding.remedy.worded(on_command_line)}")
    if sentences := verdict.on_checks:
        terminal.say("\n" + ("" if findings else "No findings. ") + "\n".join(sentences))


def describe_score(target: Target, score: Score | None) -> dict[str, Any]:
    unknown = dict.fromkeys(target.measures)
    return {
        "metrics": unknown | (score.metrics if score else {}),
        "uncertainty": score.uncertainty if score else {},
        "linear": unknown | (score.rivals.get(LINEAR, {}) if score else {}),
        "rivals": score.rivals if score else {},
        "guessing": score and score.guessing,
        "coverage": score and score.coverage,
    }


def describe(file: Path, source: Source, problem: Problem, model: Model) -> dict[str, Any]:
    """All of that as the object that `--json` prints."""
    score = model.score
    return {
        "file": str(file),
        "encoding": source.conventions.encoding,
        "task": model.task,
        "target": source.target,
        "classes": getattr(model.target, "labels", None),
        "rows": len(problem),
        "unlabelled_rows": problem.unlabelled,
        "columns": model.encoding.kinds,
        "ignored": model.encoding.ignored,
        "group": problem.group_name,
        "notes": [note.worded(on_command_line) for note in (*source.notes, *problem.notes)],
        "split": score and score.split,
        "scored_rows": score.rows if score else 0,
        **describe_score(model.target, score),
        "time": problem.time_name,
        "settings": vars(model.settings),
    }


def show_table(lines: Iterable[Sequence[str]], right: tuple[int, ...] = ()) -> None:
    """Print aligned columns under a bold first line. Nothing is wrapped or cut, so that names can be copied."""
    rows = [[terminal.plain(cell) for cell in line] for line in lines]
    widths = [min(max(map(cell_len, column)), 40) for column in zip(*rows, strict=True)]
    for number, row in enumerate(rows):
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [gaps[at] + cell if at in right else cell + gaps[at] for at, cell in enumerate(row)]
        terminal.say(("  " + "   ".join(cells)).rstrip(), style=None if number else "bold")
