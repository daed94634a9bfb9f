"""Parquet files, whose columns come typed."""

import os
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

import polars as pl

from glassnet.errors import InputError
from glassnet.files import size_limits
from glassnet.files.cellfile import Block, Bytes, CellFile, ReadingOptions
from glassnet.files.layout import Hints, Layout
from glassnet.files.names import unique_names

SMALL_CHUNK_CELLS = 250_000
_CHUNKS_A_READ = 4
_STANDARD_ERROR = threading.Lock()


class ParquetFile(CellFile):
    def __init__(self, source: Bytes, options: ReadingOptions, hints: Hints) -> None:
        super().__init__(source, options, hints)
        with self._explained():
            self._scan = pl.scan_parquet(source.kept or source.path.resolve(), glob=False, hive_partitioning=False)
            stored = self._scan.collect_schema().names()
            size_limits.check_columns(len(stored), self.name)
            self._rows: int = self._scan.select(pl.len()).collect().item()
        size_limits.check_expansion(source.size, self._rows * len(stored), self.name)  # a cell counts as one byte
        self.layout = Layout(unique_names(stored), stored, 0, [])

    def blocks(self, plain: Mapping[str, pl.DataType] | None = None, *, small: bool = False) -> Iterator[Block]:
        rows = max(1, self._rows)
        step = max(1000, SMALL_CHUNK_CELLS // max(1, len(self.layout.names))) if small else rows
        # Each read unpacks whole pages of the file, so several chunks are read at once.
        for start in range(0, rows, _CHUNKS_A_READ * step):
            with self._explained():
                cells = self._scan.slice(start, _CHUNKS_A_READ * step).collect()
            cells.columns = self.layout.names
            # A text is stored once however many cells hold it, and unpacked for each of them.
            texts = cells.select(pl.selectors.string(include_categorical=True) | pl.selectors.enum())
            text_bytes = sum(column.cast(pl.String).str.len_bytes().cast(pl.Int64).sum() for column in texts)
            size_limits.check_expansion(self.source.size, int(text_bytes), self.name)
            for offset in range(0, max(1, cells.height), step):
                self.fraction_read = min(1.0, (start + offset + step) / rows)
                yield Block(chunk := cells.slice(offset, step), chunk)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with _without_panic_text():
                yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = str(error).partition("\n")[0]
            if "Arrow datatype Extension" in cause:
                raise InputError(
                    f"{self.name} has a type of column, such as pandas' Period, that Polars {pl.__version__} cannot "
                    "read. Upgrade Polars, or save the column as text."
                ) from error
            raise InputError(f"{self.name} is a damaged or unfinished Parquet file: {cause}") from error


@contextmanager
def _without_panic_text() -> Iterator[None]:
    """Polars prints its own crash report on some damaged files. Hold standard error back, and drop only that."""
    with _STANDARD_ERROR, ExitStack() as stack:
        try:
            real = stack.enter_context(os.fdopen(os.dup(2), "wb"))
            held = stack.enter_context(tempfile.TemporaryFile())
        except OSError:  # no standard error, or nowhere to write
            held = None
        if held is None:
            yield
            return
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(real.fileno(), 2)
            held.seek(0)
            if b"panicked at" not in (text := held.read()):
                real.write(text)
