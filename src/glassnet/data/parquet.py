"""Parquet files, whose columns come typed."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import polars as pl

from glassnet.data import limits
from glassnet.data.cellfile import Bytes, CellFile, Options
from glassnet.data.layout import Hints, Layout
from glassnet.data.names import unique_names
from glassnet.errors import InputError

SMALL_CHUNK_CELLS = 250_000
_CHUNKS_A_READ = 4


class ParquetFile(CellFile):
    def __init__(self, source: Bytes, options: Options, hints: Hints) -> None:
        super().__init__(source, options, hints)
        with self._explained():
            self._scan = pl.scan_parquet(source.kept or source.path.resolve(), glob=False, hive_partitioning=False)
            stored = self._scan.collect_schema().names()
            limits.check_columns(len(stored), self.name)
            self._rows: int = self._scan.select(pl.len()).collect().item()
        limits.check_expansion(source.size, self._rows * len(stored), self.name)  # a cell counts as one byte
        self.layout = Layout(unique_names(stored), stored, 0, [])

    def chunks(self, plain: Mapping[str, pl.DataType] | None = None, *, small: bool = False) -> Iterator[pl.DataFrame]:
        rows = max(1, self._rows)
        step = max(1000, SMALL_CHUNK_CELLS // max(1, len(self.layout.names))) if small else rows
        # Each read unpacks whole pages of the file, so several chunks are read at once.
        for start in range(0, rows, _CHUNKS_A_READ * step):
            with self._explained():
                cells = self._scan.slice(start, _CHUNKS_A_READ * step).collect()
            cells.columns = self.layout.names
            for offset in range(0, max(1, cells.height), step):
                self.fraction_read = min(1.0, (start + offset + step) / rows)
                yield cells.slice(offset, step)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"{self.name} is a damaged or unfinished Parquet file: {cause}") from error
