"""The report's tables, as rows of plain text with the headings first."""

from typing import Any

from glassnet.data.table import as_floats
from glassnet.data.values import is_missing, spell
from glassnet.insight.anatomy import trace_of
from glassnet.insight.scored import Scored
from glassnet.insight.subject import Subject
from glassnet.insight.units import dead_counts, gradient_lengths, stages
from glassnet.model.fitted import Model
from glassnet.notes import counted
from glassnet.plot.style import short

Listing = list[list[str]]
WORST_ROWS = 10


def columns(model: Model) -> Listing:
    """Those that were left out come first, as they are the likeliest surprise."""
    rows = [["column", "read as", "in training"]]
    rows += [[name, "ignored", reason] for name, reason in model.encoding.ignored.items()]
    for name, column in model.encoding.columns.items():
        gaps = f"; {max(column.missing_share, 0.001):.1%} empty" if column.missing_share else ""
        rows.append([name, column.kind, short(column.summary(), 130) + gaps])
    return rows


def worst_rows(scored: Scored, shown: list[str]) -> Listing:
    """The largest mistakes, with their cells in the `shown` columns."""
    encoding = scored.model.encoding
    worst, (headings, *answers) = scored.model.target.worst(scored.predicted.truth, scored.outputs, WORST_ROWS)
    table, places = encoding.settle(scored.predicted.table.take(worst))
    rows = [[f"{table.row_number(at):,}", *answer] for at, answer in enumerate(answers)]
    for name in shown:
        column, cells = encoding.columns[name], table.cells(places[name])
        texts = map(_as_typed, cells) if column.holds == "text" else map(column.spell, as_floats(cells))
        rows = [[*row, text] for row, text in zip(rows, texts, strict=True)]
    return [["row", *headings, *shown], *([short(cell, 40) for cell in row] for row in rows)]


def _as_typed(cell: Any) -> str:
    return "(empty)" if is_missing(cell) else spell(cell)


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
    size = counted(sum(network.parameters.flat.size for network in model.networks), "parameter")
    job = f"to predict {model.target.in_words} from {counted(len(model.encoding.columns), 'column')}"
    lines = f" {sum(model.line_shares):.0%} of each prediction comes from linear members." if model.lines else ""
    return f"{networks} with {size}{' in all' if count > 1 else ''}, trained on {model.rows:,} rows {job}.{lines}"
