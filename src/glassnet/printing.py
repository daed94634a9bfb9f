"""Small tables for printing and for notebooks. The first row holds the headings."""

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
