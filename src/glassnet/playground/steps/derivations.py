"""How each of a network's inputs is made from a row's cell."""
# ruff: noqa: RUF001 (the signs are meant for the page)

from typing import NamedTuple

from glassnet.data.kinds.date_column import DateColumn
from glassnet.data.kinds.number_column import NumberColumn
from glassnet.playground.run import Run

_BENDING = "s = clip(u, −2.5, 2.5)\nb = (u − s) / 2.5"
_BENT = "s + 2.5 b / √(1 + b^{2})"


class Derivation(NamedTuple):
    text: str
    formula: str
    numbers: dict[str, float]
    """Those that the formula names, for this row."""


def derivation(run: Run, row: int, unit: int) -> Derivation:
    data = run.data
    if data.scaling == "none":
        return Derivation("Here they go in just as they are.", "x = value", {})
    if data.scaling == "layer":
        numbers = {name: run.net.arrays()[f"0.{name}"][unit] for name in ("mean", "deviation")}
        text = "Each is standardised, by the training rows' mean and deviation."
        return Derivation(text, "x = (value − mean) / deviation", {"value": data.x[row, unit]} | numbers)

    name, part, label = data.encoding.inputs[unit]
    column, value = data.encoding.columns[name], data.cells[name][row]
    if part in ("is", "missing"):
        return Derivation(f"“{label}” is a yes or a no.", "x = 1 if so, else 0", {})
    if column.axis == "words":
        text = f"“{label}” sums up the cell's words, on a scale learned from the training rows."
        return Derivation(text, "x is worked out from the words", {})
    if not isinstance(column, NumberColumn | DateColumn) or part == "statistic":
        return Derivation(f"“{label}” was learned from other training rows.", "x is looked up for this cell", {})

    number = column.trend if isinstance(column, DateColumn) else column
    text = " A date's value is its seconds since 1970." if isinstance(column, DateColumn) else ""
    if value != value:
        value, text = number.center, f"{text} An empty cell counts as the median."
    if isinstance(column, DateColumn) and part == "cycle":
        cycle, wave = label.removeprefix(f"{name}: ").rsplit(" ", 1)
        numbers = {"value": value, "period": column.cycles[cycle]}
        return Derivation(
            f"“{label}” goes round with the calendar.{text}", f"x = {wave[:3]}(2π value / period)", numbers
        )
    if (tail := number.tail) and part == "logarithm":
        numbers = {"value": value, "knee": tail.knee, "middle": tail.middle, "width": tail.width}
        text = f"A column with a long tail is also given as asinh, which is a logarithm for large values.{text}"
        return Derivation(text, f"u = (asinh(value / knee) − middle) / width\n{_BENDING}\nx = {_BENT}", numbers)
    if tail and part == "straight":
        text = f"A column with a long tail is also given in proportion, and clipped only very far out.{text}"
        return Derivation(
            text, f"u = value / (10 top)\n{_BENDING}\nx = 10 ({_BENT})", {"value": value, "top": tail.top}
        )
    numbers = {"value": value, "median": number.center, "spread": number.spread}
    text = f"“{label}” is scaled as the training rows taught, and softly clipped.{text}"
    return Derivation(text, f"u = (value − median) / spread\n{_BENDING}\nx = {_BENT}", numbers)
