"""How large a table may be. Each limit is far above real use, and stops a damaged file from filling the memory."""

from glassnet.errors import InputError

MAX_COLUMNS = 20_000
MAX_ROW_BYTES = 32 * 2**20
# A packed file (gzip, xlsx, Parquet) may always unpack to this size, and beyond it by this factor.
FREE_EXPANSION_BYTES = 256 * 2**20
MAX_EXPANSION = 400
# A sheet is loaded as a full rectangle, empty cells included.
MAX_SHEET_CELLS = 100_000_000
FREE_SHEET_CELLS = 10_000_000


def check_columns(count: int, where: str) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"{where} has {count:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Each row should be one example: check that the table is not on its side."
        )


def check_expansion(packed_bytes: int, unpacked_bytes: int, where: str) -> None:
    if unpacked_bytes > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed_bytes):
        raise InputError(
            f"{where} unpacks to over {MAX_EXPANSION} times its size, which is past the limit. "
            "If it is a real table, save it as a plain CSV file."
        )


def check_sheet(area: int, filled: int, where: str) -> None:
    if area > min(MAX_SHEET_CELLS, max(FREE_SHEET_CELLS, 100 * filled)):
        raise InputError(
            f"A sheet of {where} spans {area:,} cells, which is past the limit. "
            "Delete any stray cell far from the table, or save the table as a CSV file."
        )
