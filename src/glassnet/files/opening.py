"""Choosing the reader for a file, by its first bytes and not by its name."""

from glassnet.errors import InputError
from glassnet.files.atomic import PathLike
from glassnet.files.cellfile import Bytes, CellFile, ReadingOptions
from glassnet.files.forking import require_polars
from glassnet.files.layout import Hints
from glassnet.files.parquet import ParquetFile
from glassnet.files.textfile import TextFile
from glassnet.notes import Advice

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_PACKING = (b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!\x1a")


def open_cells(path: PathLike, options: ReadingOptions, hints: Hints, name: str | None = None) -> CellFile:
    require_polars(f"Reading {path}")
    source = Bytes(path, name)
    with source.open() as file:
        start = file.read(8)
    if start.startswith(_WORKBOOKS):
        from glassnet.files.workbook import Workbook

        return Workbook(source, options, hints)
    if start.startswith(b"%PDF"):
        raise InputError(f"{source.name} is a PDF, not a table. Save the table as CSV, xlsx or Parquet.")
    if options.sheet is not None:
        raise InputError(f"{source.name} is not a workbook, so it has no sheets.", Advice("Leave out {}.", "sheet"))
    if start.startswith(b"PAR1") and not start[4:].isalnum() and start[4:5] not in b",;\t|":
        return ParquetFile(source, options, hints)
    if start.startswith(_OTHER_PACKING):
        raise InputError(f"{source.name} is packed in a way that glassnet does not read. Unpack it, or use gzip.")
    return TextFile(source, options, hints)
