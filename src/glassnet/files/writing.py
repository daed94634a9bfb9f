"""Writing a table, chunk by chunk, as CSV, xlsx or Parquet. Text stays text when a spreadsheet opens it."""

import codecs
import gzip
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import polars as pl

from glassnet.errors import InputError, warn_of
from glassnet.files.atomic import PathLike, atomic_write
from glassnet.files.cells.stored import spelled
from glassnet.files.sheet_writing import write_sheet
from glassnet.notes import counted, doubt

# A formula starts with `=`, or with a sign or `@` if it then calls or refers to something. `@ann` and `-5` do not.
_FORMULA = r"^\s*(?:[=\uff1d]|[+\-@\uff0b\uff0d\uff20](?s:.)*?(?:[\pL][\w.]*\s*\(|[|!]\S))"
_BARE_NUMBER = r"^[+-]?(?:0|[1-9][0-9.,]*|0?[.,][0-9]+)(?:[eE][+-]?[0-9]+)?$"
_HAS_ZONE = r"(?i):[0-9.,]+ ?(?:[ap]m ?)?(?:z|utc|gmt|[+-][0-9:]+)$"
_UNWRITTEN = (".xls", ".xlsm", ".xlsb", ".ods", ".json", ".jsonl", ".html", ".zip", ".feather", ".glassnet")


@dataclass(frozen=True)
class Outgoing:
    cells: pl.DataFrame
    values: list[pl.Series] = field(default_factory=list)
    """What some text columns of `cells` mean, under the same names, for the formats that have numbers and dates."""
    header: list[str] | None = None
    """The columns' names as they were typed, which may be empty or the same, if not those of `cells`."""

    def exact_values(self) -> dict[str, pl.Series]:
        """`values`, with a gap wherever the text says more: a unit, a time zone, a mark, or a zero in front."""
        exact = {}
        for values in self.values:
            text = self.cells[values.name]
            if values.dtype.is_numeric():
                digits = text.str.count_matches("[0-9]")
                says_more = ~text.str.contains(_BARE_NUMBER) | (~text.str.contains("[.,eE]") & (digits > 15))
            else:
                says_more = text.str.contains(_HAS_ZONE) | text.str.contains("^[0-9.]+$") & ~text.str.contains(
                    r"\..*\."
                )
            exact[values.name] = values.zip_with(~says_more.fill_null(False), values.clear(len(values)))
        return exact


def write_table(chunks: Iterable[Outgoing], path: PathLike) -> None:
    """Write the file whole or not at all. Its name chooses the format: .xlsx, .parquet, .tsv or else CSV, and .gz."""
    name = Path(path).name.lower()
    if name.removesuffix(".gz").endswith(_UNWRITTEN) or name.endswith((".xlsx.gz", ".parquet.gz")):
        raise InputError(f"glassnet cannot write {path}. End the name in .csv, .tsv, .csv.gz, .xlsx or .parquet.")
    delimiter = "\t" if name.removesuffix(".gz").endswith((".tsv", ".tab")) else ","
    with atomic_write(path) as file:
        if name.endswith(".xlsx"):
            write_sheet(((chunk.cells, chunk.exact_values(), chunk.header) for chunk in chunks), file)
        elif name.endswith((".parquet", ".pq")):
            _write_parquet(chunks, file)
        elif name.endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as packed:
                for block in csv_blocks(chunks, delimiter):
                    packed.write(block.encode())
        else:
            file.write(codecs.BOM_UTF8)  # without it, Excel garbles everything but ASCII
            for block in csv_blocks(chunks, delimiter):
                file.write(block.encode())


def csv_blocks(chunks: Iterable[Outgoing], delimiter: str = ",") -> Iterable[str]:
    """The table as pieces of CSV text, the header in the first."""
    guarded = 0
    for number, chunk in enumerate(chunks):
        cells = pl.DataFrame([column if column.dtype.is_numeric() else spelled(column) for column in chunk.cells])
        names = [] if number else [[name or None for name in chunk.header or cells.columns]]
        header = pl.DataFrame(names, dict.fromkeys(cells.columns, pl.String), orient="row")
        text = ""
        for rows in (header, cells):
            rows, count = _guarded(rows)
            guarded += count
            text += rows.write_csv(include_header=False, separator=delimiter)
        yield text
    if guarded:
        cause = f"Put an apostrophe before {counted(guarded, 'cell')} that a spreadsheet would run as a formula."
        warn_of([doubt(f"{cause} In an .xlsx or .parquet file, such text stays as it is.")])


def _guarded(cells: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """An apostrophe before each cell that a spreadsheet would run as a formula, and how many those are."""
    changed, count = [], 0
    for column in cells:
        if column.dtype == pl.String and (formulas := column.str.contains(_FORMULA).fill_null(False)).any():
            changed.append(("'" + column).zip_with(formulas, column).alias(column.name))
            count += int(formulas.sum())
    return cells.with_columns(changed), count


def _write_parquet(chunks: Iterable[Outgoing], file: BinaryIO) -> None:
    """Polars cannot add to a Parquet file, so the chunks wait on disk and are then joined as a stream."""
    with tempfile.TemporaryDirectory(prefix="glassnet-") as folder:
        parts, lossy = [], set()
        for number, chunk in enumerate(chunks):
            # A column has one type, so it takes its values only if that loses nothing in any chunk. Both are kept.
            names, values = chunk.cells.columns, chunk.exact_values()
            lossy |= {name for name, column in values.items() if column.count() < chunk.cells[name].count()}
            parts.append(Path(folder) / f"{number}.arrow")
            both = [column.alias(f"cells {column.name}") for column in chunk.cells]
            both += [column.alias(f"values {name}") for name, column in values.items()]
            pl.DataFrame(both).write_ipc(parts[-1], compression="lz4")
        chosen = {f"{'values' if name in values.keys() - lossy else 'cells'} {name}": name for name in names}
        try:
            table = pl.scan_ipc(parts, glob=False).select(*chosen).rename(chosen)
            table.sink_parquet(file, row_group_size=max(1000, 250_000 // len(names)))
        except pl.exceptions.PolarsError as error:
            raise OSError(str(error).partition("\n")[0]) from error
