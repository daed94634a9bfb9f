"""What an xlsx file's XML shows and its reader does not: how large a sheet is, and which formulas have no result."""

import re
import zipfile
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree

import polars as pl

from glassnet.files import size_limits

_LONG_TEXT_BYTES = 200
_FORMULA = re.compile(
    rb' r="([A-Z]{1,3})([0-9]+)"([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*</(?:\w+:)?f>)\s*(?:<(?:\w+:)?v>([^<]*))?'
)


def check_size(archive: zipfile.ZipFile, packed: int, where: str) -> None:
    members = archive.infolist()
    unpacked = sum(member.file_size for member in members)
    size_limits.check_expansion(packed, unpacked, where)
    lengths = _shared_text_lengths(archive)
    for member in members:
        if "worksheets/" in member.filename and member.filename.endswith(".xml"):
            with archive.open(member) as sheet:
                area, filled, text_bytes = _extent(sheet, lengths)
            size_limits.check_sheet(area, filled, where)
            unpacked += text_bytes
            size_limits.check_expansion(packed, unpacked, where)


def formulas_without_results(archive: zipfile.ZipFile, sheet: str) -> list[tuple[int, str]]:
    """Each such cell's row, from 0, and its address. Only a spreadsheet works formulas out.

    openpyxl stores no result. XlsxWriter stores 0, and asks for the workbook to be worked out when it is opened.
    """
    if "xl/workbook.xml" not in archive.namelist():
        return []
    book, links = (ElementTree.fromstring(archive.read(f"xl/{n}")) for n in ("workbook.xml", "_rels/workbook.xml.rels"))
    [about] = (each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
    link = next(value for key, value in about.items() if key.endswith("}id"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))

    empty: list[tuple[int, str]] = []
    zeros: dict[bytes, list[tuple[int, str]]] = {}
    worked_out = set()
    with archive.open(target[1:] if target.startswith("/") else f"xl/{target}") as file:
        for piece in _whole_cells(file):
            for column, row, details, result in _FORMULA.findall(piece) if re.search(rb"[<:]f[ >]", piece) else ():
                cell = int(row) - 1, (column + row).decode()
                if not result and b't="str"' not in details:
                    empty.append(cell)
                elif result == b"0" and stale:
                    zeros.setdefault(column, []).append(cell)
                else:
                    worked_out.add(column)
    return sorted(empty + [cell for column in zeros.keys() - worked_out for cell in zeros[column]])


def _whole_cells(sheet: IO[bytes]) -> Iterator[bytes]:
    held = b""
    while piece := sheet.read(2**23):
        done, end, held = (held + piece).rpartition(b"c>")
        yield done + end


def _shared_text_lengths(archive: zipfile.ZipFile) -> pl.Series | None:
    """A workbook stores each text once, and its cells point there. None if all are too short to matter."""
    name = next((name for name in archive.namelist() if name.lower().endswith("sharedstrings.xml")), None)
    if name is None:
        return None
    starts = [found.start() for found in re.finditer(rb"<(?:\w+:)?si\b|\Z", archive.read(name))]
    lengths = pl.Series(starts).diff(null_behavior="drop")
    return lengths if (lengths > _LONG_TEXT_BYTES).any() else None


def _extent(sheet: IO[bytes], lengths: pl.Series | None) -> tuple[int, int, int]:
    """The area of the rectangle from A1 that holds a sheet's filled cells, how many they are, and their shared text."""
    rows = columns = filled = text_bytes = 0
    while piece := sheet.read(2**23):
        xml = pl.Series([(piece + sheet.readline(2**10)).decode(errors="ignore")])
        cells = xml.str.extract_all(r' r="[A-Z]{1,3}[0-9]{1,10}"(?:[^>]*[^>/])?>')[0]
        if len(cells):
            places = cells.str.extract_groups("([A-Z]+)([0-9]+)").struct.unnest()
            letters = max(places.to_series(0).unique(), key=lambda name: (len(name), name))
            columns = max(columns, sum(26**power * (ord(c) - 64) for power, c in enumerate(reversed(letters))))
            rows = max(rows, places.select(pl.nth(1).cast(pl.Int64).max()).item())
            filled += len(cells)
        if lengths is not None:
            pointers = xml.str.extract_all(r"""t=["']s["'][^>]*>\s*<(?:\w+:)?v>\s*[0-9]{1,10}""")[0]
            texts = pointers.str.extract("([0-9]+)$").cast(pl.Int64)
            text_bytes += int(lengths.gather(texts.filter(texts < len(lengths))).sum())
    return rows * columns, filled, text_bytes
