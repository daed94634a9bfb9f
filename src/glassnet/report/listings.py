"""The report's tables, as rows of plain text with the headings first."""

from collections import Counter
from typing import Any

from glassnet.data.table import as_floats
from glassnet.data.values import is_missing, spell
from glassnet.insight.anatomy import trace_of
from glassnet.insight.scored import Scored
from glassnet.insight.subject import Subject
from glassnet.insight.units import dead_counts, gradient_lengths, stages
from glassnet.model.fitted import Model
from glassnet.nn.layers import Dropout
from glassnet.nn.network import Network
from glassnet.notes import counted
from glassnet.plot.style import short
from glassnet.printing import listed

Listing = list[list[str]]
WORST_ROWS = 10


def columns(model: Model) -> Listing:
    """Those that were left out come first, as they are the likeliest surprise."""
    rows = [["column", "read as", "in training"]]
    rows += [[name, "ignored", reason] for name, reason in model.encoding.ignored.items()]
    for name, column in model.encoding.columns.items():
        gaps = f"; {max(column.missing_share, 0.001):.1%} empty" if column.missing_share else ""
        rows.append([name, column.kind, short(column.summary(), 400) + gaps])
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
    return [["row", *headings, *shown], *rows]


def _as_typed(cell: Any) -> str:
    return "(empty)" if is_missing(cell) else short(spell(cell), 160)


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
    """The networks as they were built, the first one's kind first. The recipe's width and depth only guide that."""
    builds, chosen = Counter(map(_build, model.networks)), model.settings
    networks = "; ".join(f"{counted(count, 'network')} with {build}" for build, count in builds.items())
    base = "" if chosen.hidden is not None else "base "
    return (
        f"{networks}. Optimizer {chosen.optimizer}, {base}rate {chosen.rate}, "
        f"{base}weight decay {chosen.weight_decay}, batch size {chosen.batch_size}, "
        f"at most {counted(chosen.epochs or 0, 'epoch')}"
    )


def _build(network: Network) -> str:
    if not (hidden := stages(network)[:-1]):
        return "no hidden layer"
    widths = listed([f"{network.nodes[stage.end].outputs:,}" for stage in hidden], most=len(hidden))
    layers = f"{'hidden layers' if hidden[1:] else 'a hidden layer'} of {widths} {hidden[0].activation} units"
    dropout = next((layer for layer in network.layers if isinstance(layer, Dropout)), None)
    return layers if dropout is None else f"{layers}, dropout {dropout.rate:.2g}"


def about(model: Model) -> str:
    """The model in one sentence."""
    count = len(model.networks)
    networks = "One network" if count == 1 else f"The average of {count} networks"
    size = counted(sum(network.parameters.flat.size for network in model.networks), "parameter")
    job = f"to predict {model.target.in_words} from {counted(len(model.encoding.columns), 'column')}"
    lines = f" {sum(model.line_shares):.0%} of each prediction comes from linear members." if model.lines else ""
    return f"{networks} with {size}{' in all' if count > 1 else ''}, trained on {model.rows:,} rows {job}.{lines}"
