"""A text file's bytes, unpacked and turned into UTF-8, piece by piece."""

import codecs
import gzip
import io
import itertools
import re
import zlib
from collections.abc import Iterator

from glassnet.errors import InputError
from glassnet.files import size_limits
from glassnet.files.cellfile import Bytes
from glassnet.notes import Advice

_WIDE = ["utf_16", "utf_16_le", "utf_16_be"]
_NARROW = ["cp949", "cp932", "gb18030", "cp1252", "cp1251"]
_LINE_BYTES = 2**18
_SUSPECT_EXPANSION = 50
# The signs of prices and units, standing alone. They belong to no language, so the library cannot place them.
_WESTERN_SIGNS = re.compile("(?<![€-ÿ])[£€°µ²³±\xa0](?![€-ÿ])".encode("cp1252"))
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

    def pieces(self, size: int) -> Iterator[bytes]:
        decoder = None
        try:
            for piece in self._unpacked(size):
                if self.encoding is None and (not piece.isascii() or _is_wide(piece)):
                    self.encoding = self._detect(piece)
                if self.encoding is not None:
                    decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                    piece = decoder.decode(piece).encode().removeprefix(codecs.BOM_UTF8)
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
            stream = gzip.GzipFile(fileobj=file) if packed else file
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
        if _is_wide(piece):
            sample, shortlist = piece[: min(len(piece), 4096) // 2 * 2], _WIDE
        else:
            # Only the cells that are not ASCII say anything, and the library needs a page of them.
            whole_lines = piece[: max(piece.rfind(b"\n"), piece.rfind(b"\r")) + 1]
            cells = _NOT_ASCII.finditer(piece if whole_lines.isascii() else whole_lines)
            sample = b" ".join(itertools.islice(itertools.cycle(cell[0] for cell in cells), 200))
            if piece.startswith(codecs.BOM_UTF8) or sample.decode(errors="ignore").encode() == sample:
                return "utf-8"  # which needs no conversion, and which other text is hardly ever by chance
            shortlist = ["cp1252"] if _WESTERN_SIGNS.sub(b"", sample).isascii() else _NARROW

        from charset_normalizer import from_bytes

        matches = from_bytes(sample, cp_isolation=shortlist, threshold=1.0, preemptive_behaviour=False)
        names = [match.encoding.replace("_", "-") for match in matches]
        if not names:
            advice = Advice("If it is a table, give {}.", "encoding")
            raise InputError(f"{self.source.name} is not text in a common encoding.", advice)
        # One new row says little about its encoding: the training file's is a better guide.
        return self._likely if self._likely in names else names[0]


def _is_wide(piece: bytes) -> bool:
    start = piece[:4096]
    return start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or 4 * start.count(b"\0") > len(start)
