"""CSV and its relatives, gzipped or not, read block by block."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from glassnet.errors import InputError
from glassnet.files import size_limits
from glassnet.files.cellfile import Block, Bytes, CellFile, ReadingOptions
from glassnet.files.charset import Decoder
from glassnet.files.layout import SAMPLE_ROWS, Hints, find_layout
from glassnet.files.names import quoted
from glassnet.notes import Note

if TYPE_CHECKING:
    from _csv import Reader

BLOCK_BYTES = 8 * 2**20
SMALL_BLOCK_BYTES = 2**20
_SAMPLE_BYTES = 2**18
_DELIMITERS = ",;\t|"
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}

csv.field_size_limit(max(csv.field_size_limit(), 2 * size_limits.MAX_ROW_BYTES))


class TextFile(CellFile):
    delimiter: str

    def __init__(self, source: Bytes, options: ReadingOptions, hints: Hints) -> None:
        super().__init__(source, options, hints)
        self._decoder = Decoder(source, options.encoding, hints.encoding)
        start = self._start()
        self.delimiter = self._find_delimiter(start)
        rows = list(itertools.islice(self._reader(start), SAMPLE_ROWS + (options.header_row or 0)))
        if rows and re.match("sep=.?$", "".join(rows[0])):
            rows[0] = []
        self.layout = find_layout(rows, self.name, options.header, options.header_row, hints)

    @property
    def notes(self) -> list[Note]:
        return self._decoder.notes + super().notes

    def blocks(self, plain: Mapping[str, pl.DataType] | None = None, *, small: bool = False) -> Iterator[Block]:
        # Each column of each chunk has a fixed cost, so a wide table needs larger blocks.
        size = (SMALL_BLOCK_BYTES if small else BLOCK_BYTES) * min(8, 1 + len(self.layout.names) // 250)
        return self.sorted_out(self._parsed(size, plain or {}))

    def _start(self) -> str:
        """The first lines: enough to hold a title, a header and some rows."""
        start = b""
        for piece in self._decoder.pieces(_SAMPLE_BYTES):
            start += piece
            if max(start.count(b"\n"), start.count(b"\r")) > 20 or len(start) > size_limits.MAX_ROW_BYTES:
                break
        if len(start) >= _SAMPLE_BYTES:
            start = start[: max(start.rfind(b"\n"), start.rfind(b"\r")) + 1] or start
        text = start.decode(errors="replace")
        if 20 * len(re.findall("[\x01-\x08\x0e-\x19]", text[:4096])) > len(text[:4096]):
            raise InputError(f"{self.name} is not a table. glassnet reads CSV, TSV, gzip, xlsx and Parquet files.")
        if re.match(r'\s*(?:\[\s*)?\{\s*"|\s*<(?:\?xml|!doctype|html|table)', text, re.IGNORECASE):
            raise InputError(f"{self.name} holds JSON, XML or a web page. Save the table as CSV, xlsx or Parquet.")
        return text

    def _find_delimiter(self, start: str) -> str:
        if (given := self.options.delimiter) is not None:
            given = _DELIMITER_NAMES.get(given.lower(), given)
            if len(given.encode()) != 1 or given in '"\r\n':
                raise InputError(f'The delimiter must be one ASCII character, "tab" or "space", not "{given}".')
            return given
        if stated := re.match(r'"?sep=([,;\t|:])', start):
            return stated[1]
        # Quoted text holds no delimiters, and a few lines tell as much as many.
        lines = [line for line in re.sub('"[^"]*"', "x", start).splitlines() if line.strip()][:40]
        found = [mark for mark in _DELIMITERS if 2 * sum(mark in line for line in lines) >= len(lines) > 0]
        if len(found) > 1:
            return max(found, key=lambda mark: _merit(mark, lines))
        if found == [","] and "," not in lines[0] and all(re.fullmatch(r"-?\d+(,\d+)?", line) for line in lines[1:]):
            return ";"  # one named column of numbers with decimal commas
        if found:
            return found[0]
        # Spaces divide cells only where they make even columns, with numbers in them.
        even = len({len(line.split()) for line in lines}) == 1 and re.search(r"(^|\s)-?[\d.]+(\s|$)", lines[-1])
        if even and len(lines[0].split()) > 1 and lines[0].strip() not in self.hints.names:
            return " "
        return next((mark for mark in _DELIMITERS if mark in start), ",")

    def _reader(self, text: str, *, strict: bool = False) -> "Reader":
        lines: Iterator[str] = io.StringIO(text, newline="")
        if self.delimiter == " ":
            lines = (line.strip() + "\n" for line in lines)
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self._is_spaced(text), strict=strict)

    def _is_spaced(self, text: str) -> bool:
        """Whether spaces only set the cells apart, as in `1, "a"`. Otherwise they belong to the cells."""
        if self.delimiter == " ":
            return True
        mark = re.escape(self.delimiter)
        quoted_cell = rf'(?<![^{mark}\r\n])"[^"]*+(?:""[^"]*+)*+"'
        return ' "' in text and bool(re.search(rf'{mark} +"', re.sub(quoted_cell, "x", text)))

    def _whole_rows(self, size: int) -> Iterator[tuple[bytes, bool]]:
        """Whole rows, about `size` bytes at a time, each block marked as the last or not."""
        held = b""
        for piece in self._decoder.pieces(size):
            # A short piece is the end of the file. It joins the block before, so that a footer is never split.
            if len(piece) > size // 8 and (end := self._end_of_rows(held)):
                yield held[:end], False
                held = held[end:]
            elif len(held) > size_limits.MAX_ROW_BYTES + size:
                raise InputError(
                    f"{self.name} has a row of over {size_limits.MAX_ROW_BYTES >> 20} MB, which is past the limit. "
                    "Check it for a quotation mark that is never closed."
                )
            held += piece
        yield held, True

    def _end_of_rows(self, block: bytes) -> int:
        end = block.rfind(b"\n") + 1 or block.rfind(b"\r") + 1
        if b'"' not in block or block.count(b'"', 0, end) % 2 == 0:
            return end
        # One more row is added, and the last is left off: that one, or a row that is still inside its quotes.
        reader = self._reader(block[:end].decode() + "x")
        lines = [0, *(reader.line_num for _ in reader)][-2]
        return sum(map(len, block.splitlines(keepends=True)[:lines]))

    def _parsed(self, size: int, plain: Mapping[str, pl.DataType]) -> Iterator[tuple[pl.DataFrame, bool]]:
        rows_before = 0
        for block, is_last in self._whole_rows(size):
            while rows_before < self.layout.start and block:
                block, rows_before = self._without_row(block), rows_before + 1
            cells = None
            if plain:
                cells = self._with_polars(block, self._without_codes(block, plain))
            if cells is None:
                cells = self._with_polars(block, {})
            if cells is None:
                cells = self._forgivingly(block, rows_before)
            rows_before += cells.height
            self.encoding, self.fraction_read = self._decoder.encoding or "utf-8", self._decoder.fraction_read
            yield cells, is_last

    def _without_row(self, block: bytes) -> bytes:
        taken = 0

        def lines() -> Iterator[str]:
            nonlocal taken
            for line in re.finditer(rb"[^\r\n]*(?:\r\n?|\n|$)", block):
                taken = line.end()
                yield line[0].decode()

        next(csv.reader(lines(), delimiter=self.delimiter, skipinitialspace=True), None)
        return block[taken:]

    def _without_codes(self, block: bytes, plain: Mapping[str, pl.DataType]) -> Mapping[str, pl.DataType]:
        """Polars would read `007` as 7, so in a block that holds such a cell, whole numbers stay text for now."""
        fractions = {name: dtype for name, dtype in plain.items() if dtype.is_float()}
        return fractions if len(fractions) < len(plain) and _has_padded_number(block, self.delimiter) else plain

    def _with_polars(self, block: bytes, plain: Mapping[str, pl.DataType]) -> pl.DataFrame | None:
        """The fast way, for well-formed rows."""
        lone_returns = b"\r" in block and block.count(b"\r") != block.count(b"\r\n")
        spaced_quotes = b'"' in block and self.delimiter.encode() + b' "' in block and self._is_spaced(block.decode())
        if self.delimiter == " " or lone_returns or spaced_quotes or not block:
            return None
        schema = {name: plain.get(name, pl.String()) for name in self.layout.names}
        try:
            # The empty line keeps Polars from taking a start such as `x^` for that of packed data.
            text, skip = (b"\n" + block, 1) if block.startswith(b"x") else (block, 0)
            return pl.read_csv(text, has_header=False, schema=schema, separator=self.delimiter, skip_lines=skip)
        except pl.exceptions.PolarsError:
            return None

    def _forgivingly(self, block: bytes, rows_before: int) -> pl.DataFrame:
        """The slow way, which takes stray quotation marks and spare delimiters, and names a row that is at fault."""
        width = len(self.layout.names)
        reader, lines = self._reader(block.decode()), block.splitlines(keepends=True)
        rows: list[list[str]] = []
        lines_before = 0
        for row in reader:
            place = f"Row {rows_before + len(rows) + 1:,} of {self.name}"
            spanned = lines[lines_before : reader.line_num]
            if (len(spanned) > 1 or reader.line_num == len(lines)) and self._leaves_quote_open(spanned):
                raise InputError(f"{place} opens a quotation mark that is not closed. Close or remove it.")
            if any(cell.strip() for cell in row[width:]):
                raise InputError(
                    f"{place} has {len(row)} cells, but the table has {width} columns. Put quotation marks around any "
                    f"cell that holds {self.delimiter!r}. The row starts {quoted([self.delimiter.join(row)])}."
                )
            rows.append(row[:width] + [""] * (width - len(row)))
            lines_before = reader.line_num
        cells = pl.DataFrame(rows, schema=dict.fromkeys(self.layout.names, pl.String), orient="row")
        return cells.select(pl.all().replace("", None))

    def _leaves_quote_open(self, lines: list[bytes]) -> bool:
        """Whether a row took in the lines after it only for want of a closing quotation mark."""
        try:
            list(self._reader(b"".join(lines).decode(), strict=True))
        except csv.Error as error:
            return len(lines) > 1 or "end of data" in str(error)
        return False


def _has_padded_number(block: bytes, delimiter: str) -> bool:
    """Whether a cell starts with a zero and another digit."""
    for start in range(0, len(block), _SAMPLE_BYTES):
        letters = np.frombuffer(block, np.uint8)[max(start - 2, 0) : start + _SAMPLE_BYTES]
        zeros = np.flatnonzero((letters[1:-1] == ord("0")) & (letters[2:] - np.uint8(ord("0")) < 10))
        if re.search(f'[\n "{re.escape(delimiter)}]'.encode(), letters[zeros].tobytes()):
            return True
    return bool(re.match(b"0[0-9]", block))


def _merit(mark: str, lines: list[str]) -> tuple[int, bool, int]:
    """A delimiter gives the most rows one count of cells. A comma that may be a decimal mark or prose comes last."""
    count, rows = Counter(line.count(mark) for line in lines if mark in line).most_common(1)[0]
    is_doubtful = mark == "," and not any(re.search(r"\D,\S|,[^\d\s]", line) for line in lines)
    return rows, not is_doubtful, count
