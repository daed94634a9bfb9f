"""A text file's bytes, unpacked and turned into UTF-8, piece by piece."""

import codecs
import gzip
import io
import itertools
import re
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from glassnet.errors import InputError
from glassnet.files import size_limits
from glassnet.files.cellfile import Bytes
from glassnet.files.names import quoted
from glassnet.notes import Advice, Note

# What Windows and its spreadsheets save text in.
_ENCODINGS = ["utf-16", "utf-16-le", "utf-16-be", "cp949", "cp932", "gb18030", "big5", "cp874"]
_ENCODINGS += [f"cp{number}" for number in range(1250, 1257)]
_LINE_BYTES = 2**18
_SUSPECT_EXPANSION = 50
_NOT_ASCII = re.compile(rb'(?<![^,;\t\r\n"])[^,;\t\r\n"\x80-\xff]*+[\x80-\xff][^,;\t\r\n"]*')


class Decoder:
    """ASCII is the same in every narrow encoding, so the choice of one waits for the first byte that is not."""

    def __init__(self, source: Bytes, encoding: str | None, likely: str | None) -> None:
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise InputError(f'There is no encoding "{encoding}". Try utf-8, utf-16, cp1252 or cp949.') from None
        self.source, self.encoding, self._likely = source, encoding, likely
        self.fraction_read = 0.0
        self._size_checked = False
        self._guessed = encoding is None
        self._shown: str | None = None

    @property
    def notes(self) -> list[Note]:
        """Names any encoding but UTF-8, and shows a cell by which a person can tell if it is right."""
        if self.encoding is None or codecs.lookup(self.encoding).name.startswith("utf-8"):
            return []
        example = f", with cells such as {quoted([self._shown])}" if self._shown else ""
        text = f"Read {self.source.name} as {self.encoding} text{example}."
        if not self._guessed or self.encoding.startswith("utf"):
            return [Note(text)]
        return [Note(text, Advice("If that is garbled, give {}.", "encoding"), doubtful=True)]

    def pieces(self, size: int) -> Iterator[bytes]:
        decoder = None
        try:
            for piece in self._unpacked(size):
                if self.encoding is None and (not piece.isascii() or _is_wide(piece)):
                    self.encoding = self._detect(piece)
                if self.encoding is not None:
                    decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                    piece = decoder.decode(piece).encode().removeprefix(codecs.BOM_UTF8)
                    if self.encoding != "utf-8" and (self._shown or "").isascii():
                        self._shown = _telling_cell(piece)
                yield piece.replace(b"\0", b"") if b"\0" in piece else piece
            if decoder:
                decoder.decode(b"", final=True)
        except UnicodeError as error:
            text = f"{self.source.name} is not all {self.encoding} text. Save it as UTF-8."
            raise InputError(text, Advice("Or give its encoding with {}.", "encoding")) from error

    def _unpacked(self, size: int) -> Iterator[bytes]:
        name, packed_size = self.source.name, self.source.size
        with self.source.open() as file:
            packed = file.read(2) == b"\x1f\x8b"
            if packed and packed_size > 4:
                file.seek(-4, io.SEEK_END)
                stated = int.from_bytes(file.read(4), "little")
                if stated <= 1100 * packed_size:  # gzip can do no better: more means that the end is cut off
                    size_limits.check_expansion(packed_size, stated, name)
            file.seek(0)
            stream = gzip.GzipFile(fileobj=_Sips(file)) if packed else file
            try:
                while piece := stream.read(size):
                    if not self._size_checked and stream.tell() > _SUSPECT_EXPANSION * file.tell():
                        self._check_size()
                    self.fraction_read = file.tell() / max(1, packed_size)
                    yield piece + stream.readline(_LINE_BYTES)
            except (EOFError, zlib.error, gzip.BadGzipFile) as error:
                raise InputError(f"{name} is a damaged or unfinished gzip file: {error}.") from error

    def _check_size(self) -> None:
        """Unpack the whole file and keep none of it: as cells, even the part within the limit could fill the memory."""
        with self.source.open() as file, gzip.GzipFile(fileobj=file) as stream:
            while stream.read(_LINE_BYTES):
                size_limits.check_expansion(file.tell(), stream.tell(), self.source.name)
        self._size_checked = True

    def _detect(self, piece: bytes) -> str:
        # Only the cells that are not ASCII say anything, and each says it once. In UTF-16, that is all of them.
        cells = dict.fromkeys(cell[0] for cell in itertools.islice(_NOT_ASCII.finditer(piece), 5000))
        sample = piece[:4096] if _is_wide(piece) else b" ".join(cells)
        if not _is_wide(piece) and _is_utf8(sample):
            return "utf-8"

        import chardet

        guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_ENCODINGS, compat_names=False)
        # Where a few cells hardly tell two encodings apart, the training file's wins, or else the commonest.
        head_start = {"cp1252": 0.003, self._likely: 0.02}
        best = max(guesses, key=lambda guess: guess["confidence"] + head_start.get(guess["encoding"] or "", 0))
        if best["encoding"] is None:
            advice = Advice("If it is a table, give {}.", "encoding")
            raise InputError(f"{self.source.name} is not text in a common encoding.", advice)
        return best["encoding"]


class _Sips(io.RawIOBase):
    """A file in small reads. gzip reads far ahead from Python 3.12 on, which hides how little has swollen how far."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def read(self, size: int = -1) -> bytes:
        return self._file.read(min(size, 2**13))


def _is_utf8(sample: bytes) -> bool:
    """Other text is hardly ever valid UTF-8 by chance. The last character may be cut short."""
    try:
        return not codecs.getincrementaldecoder("utf-8")().decode(sample).isascii()
    except UnicodeDecodeError:
        return False


def _telling_cell(piece: bytes) -> str:
    """The first cell that is not ASCII, or else the very first."""
    cell = (not piece.isascii() and _NOT_ASCII.search(piece)) or re.search(rb'[^,;\t\r\n"]+|$', piece)
    return cell[0].decode().strip() if cell else ""


def _is_wide(piece: bytes) -> bool:
    start = piece[:4096]
    return start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or 4 * start.count(b"\0") > len(start)
