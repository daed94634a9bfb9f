"""Numbers, lists and small tables as people read them. A table's first row holds its headings."""

import math
from collections.abc import Sequence
from html import escape


def text_table(title: str, rows: Sequence[Sequence[str]], notes: Sequence[str] = ()) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join([title, *(lines if len(lines) > 1 else []), *notes])


def html_table(title: str, rows: Sequence[Sequence[str]], notes: Sequence[str] = ()) -> str:
    def line(tag: str, row: Sequence[str]) -> str:
        return "<tr>" + "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in row) + "</tr>"

    body = "".join(line("td", row) for row in rows[1:])
    table = f"<table><thead>{line('th', rows[0])}</thead><tbody>{body}</tbody></table>"
    return f"<p><b>{escape(title)}</b></p>{table}" + "".join(f"<p>{escape(note)}</p>" for note in notes)


def listed(items: Sequence[str], most: int = 4) -> str:
    """Phrases joined as in a sentence, with a count of those that are left off."""
    shown = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else items
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def figure(value: float, step: float = math.inf) -> str:
    """A number as people write it: four digits, or enough to show a `step`, and no exponent unless huge or tiny."""
    if 1 <= abs(value) < 1e12 and 1e-14 < step / abs(value) < 1e-3:
        return f"{value:,.{max(-math.floor(math.log10(step)), 0)}f}"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:z.4g}"


def spell_number(value: float, step: float = math.inf) -> str:
    """A cell's number: in full if it is short, as typed ones are."""
    if value != value:
        return "(empty)"
    typed = abs(value) < 1e10 and round(value, 4) == value
    return format(value, ",.10g" if abs(value) >= 1e4 else ".10g") if typed else figure(value, step)
