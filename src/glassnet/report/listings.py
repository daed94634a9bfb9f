"""The report's tables, as rows of plain text with the headings first."""

from typing import Any

import numpy as np

from glassnet.data.features import CategoryColumn, Column, DateColumn
from glassnet.data.values import is_missing
from glassnet.insight.anatomy import trace_of
from glassnet.insight.explanation import spell_value
from glassnet.insight.findings.finding import figure, listed
from glassnet.insight.scored import Scored
from glassnet.insight.subject import Subject
from glassnet.insight.units import dead_counts, gradient_lengths, stages
from glassnet.model.fitted import Model
from glassnet.plot.style import short

Listing = list[list[str]]
WORST_ROWS = 10


def columns(model: Model) -> Listing:
    """Those that were left out come first, as they are the likeliest surprise."""
    rows = [["column", "read as", "in training"]]
    rows += [[name, "ignored", reason] for name, reason in model.encoding.ignored.items()]
    for name, column in model.encoding.columns.items():
        gaps = f"; {max(column.missing_share, 0.001):.1%} empty" * bool(column.missing_share)
        rows.append([name, column.kind, _contents(column) + gaps])
    return rows


def _contents(column: Column) -> str:
    if isinstance(column, CategoryColumn):
        return listed([short(value, 40) for value in column.values], 3) if column.values else "no value that repeats"
    if isinstance(column, DateColumn):
        first, *_, last = (spell_value("date", seconds)[:10] for seconds in column.trend.quantiles)
        return f"{first} to {last}" + (f", with the {listed(list(column.cycles))}" if column.cycles else "")
    return " to ".join(spell_value("number", column.quantiles[end]) for end in (0, -1))


def worst_rows(scored: Scored, shown: list[str]) -> Listing:
    """The largest mistakes, with their cells in the `shown` columns."""
    model, truth, outputs = scored.model, scored.truth[scored.rows], scored.outputs
    if model.task == "classify":
        chance = np.where(truth >= 0, outputs[np.arange(len(truth)), np.maximum(truth, 0)], 0)
        worst = np.argsort(chance, kind="stable")[: int(np.clip(np.sum(chance < 0.9), 3, WORST_ROWS))]
        labels = [short(str(label), 40) for label in model.classes]
        headings = ["true", "predicted", "given to the truth"]
        answers = [
            [
                labels[truth[at]] if truth[at] >= 0 else "(a new class)",
                labels[outputs[at].argmax()],
                f"{chance[at]:.1%}",
            ]
            for at in worst
        ]
    else:
        errors = outputs - truth
        scaled = np.abs(errors) / np.maximum(truth.std(axis=0), 1e-300) if truth.shape[1] > 1 else np.abs(errors)
        worst = np.argsort(-scaled.max(axis=1), kind="stable")[:WORST_ROWS]
        headings = ["true", "predicted", "off by"]
        answers = [[figure(values[at, scaled[at].argmax()]) for values in (truth, outputs, errors)] for at in worst]

    table = scored.table.take(scored.rows[worst])
    places = model.encoding.locate(table)
    cells = [[_cell(cell) for cell in table.cells(places[name])] for name in shown]
    rows = [
        [f"{table.row_number(at):,}", *answer, *(column[at] for column in cells)] for at, answer in enumerate(answers)
    ]
    return [["row", *headings, *shown], *rows]


def _cell(cell: Any) -> str:
    if is_missing(cell):
        return "(empty)"
    if isinstance(cell, np.datetime64):
        return spell_value("date", float(cell.astype("datetime64[s]").astype(np.int64)))
    return spell_value("number", float(cell)) if isinstance(cell, float | np.floating) else short(str(cell), 40)


def layers(subject: Subject) -> Listing:
    network, trace = subject.networks[0], trace_of(subject, 512)[1]
    dead, gradients, sizes = dead_counts(network, trace), gradient_lengths(network, trace), trace.statistics()
    rows = [["layer", "units", "dead", "output size", "gradient"]]
    for stage in stages(network):
        units = f"{trace.outputs[stage.end].shape[1]:,} {stage.activation}"
        count = f"{dead[stage.name][0]:,}" if stage.name in dead else ""
        rows.append([stage.name, units, count, f"{sizes['activation'][stage.end]:.2g}", f"{gradients[stage.name]:.2g}"])
    return rows


def settings(model: Model) -> str:
    return ", ".join(
        f"{name.replace('_', ' ')} {value}" for name, value in vars(model.settings).items() if value is not None
    )


def about(model: Model) -> str:
    """The model in one sentence."""
    count = len(model.networks)
    networks = "One network" if count == 1 else f"The average of {count} networks"
    size = f"{sum(network.parameters.flat.size for network in model.networks):,} parameters" + " in all" * (count > 1)
    used = f"{len(model.encoding.columns):,} column" + "s" * (len(model.encoding.columns) != 1)
    answer = f"one of {model.target.outputs:,} classes" if model.task == "classify" else "a number"
    if model.task == "regress" and model.target.outputs > 1:
        answer = f"{model.target.outputs:,} numbers"
    return f"{networks} with {size}, trained on {model.rows:,} rows to predict {answer} from {used}."
