"""Column names: making them unique, and finding the one that a person means."""

import difflib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from glassnet.errors import InputError
from glassnet.printing import listed

_NAMES_LISTED = 12


def positional_name(index: int) -> str:
    """The name of a column that has none: `column_1` for index 0."""
    return f"column_{index + 1}"


def unique_names(header: Iterable[str | None]) -> list[str]:
    """Header cells as column names: trimmed, on one line, with blanks filled and repeats numbered."""
    cells = [" ".join(unicodedata.normalize("NFC", cell or "").replace("\ufeff", "").split()) for cell in header]
    # Polars would take `*` and `^...$` for patterns.
    cells = [cell + "_" if re.fullmatch(r"\*|\^.*\$", cell) else cell for cell in cells]
    reserved = set(cells)
    names: dict[str, None] = {}
    for index, cell in enumerate(cells):
        name = stem = cell or positional_name(index)
        repeat = 1
        while name in names or (name != cell and name in reserved):
            repeat += 1
            name = f"{stem}_{repeat}"
        names[name] = None
    return list(names)


def name_key(name: str) -> str:
    """What two spellings of one name share: `Bill length`, `bill_length` and `BILL-LENGTH ` have one key."""
    return re.sub(r"\s+|(?<=\w)[_-](?=\w)", "", unicodedata.normalize("NFKC", name).casefold())


def match_column(name: str, names: Sequence[str]) -> str | None:
    """The one of `names` that is `name`, exactly or else but for case and spacing. None if there is no such one."""
    if name in names:
        return name
    key = name_key(name)
    alike = [other for other in names if name_key(other) == key]
    return alike[0] if len(alike) == 1 else None


def find_column(name: str | int, names: Sequence[str], where: str = "the table", *, by_position: bool = True) -> str:
    """The one of `names` that a person means: exactly, but for case and spacing, or by position from 1.

    Raises an InputError that names the nearest column. `where` is the file's name, for that message.
    """
    text = str(name)
    if isinstance(name, str) and (found := match_column(name, names)) is not None:
        return found
    if by_position and text.strip().isdecimal():
        if 1 <= int(text) <= len(names):
            return names[int(text) - 1]
        raise InputError(f"There is no column {text} in {where}: its columns are numbered 1 to {len(names)}.")
    raise _missing_column(text, names, where)


def match_columns(needed: Sequence[str], names: Sequence[str], trained: Collection[str], where: str) -> dict[str, str]:
    """Each needed column's name among `names`. One that has a `trained` name exactly cannot also be another."""
    times_named, others = Counter(names), defaultdict(list)
    if not times_named.keys() >= set(needed):
        for name in times_named.keys() - set(trained):
            others[name_key(name)].append(name)
    found = {}
    for name in needed:
        matches = [name] if name in times_named else others.pop(name_key(name), [])
        if not matches:
            raise _missing_column(name, names, where, taken=set(trained))
        if len(matches) > 1 or times_named[matches[0]] > 1:
            raise InputError(f'Several columns of {where} could be "{name}". Keep one of them.')
        found[name] = matches[0]
    return found


def _missing_column(name: str, names: Sequence[str], where: str, taken: Collection[str] = ()) -> InputError:
    """The error for a column that is not among `names`. It suggests the nearest one that is not `taken`."""
    by_key = {name_key(other): other for other in names if other not in taken}
    if nearest := difflib.get_close_matches(name_key(name), by_key, n=1):
        hint = f'Did you mean "{by_key[nearest[0]]}"?'
    else:
        hint = f"Its columns are {quoted(names, _NAMES_LISTED)}."
    return InputError(f'Column "{name}" is missing from {where}. {hint}')


def quoted(texts: Sequence[str], most: int = 5) -> str:
    """A short list for a sentence: `"a", "b" and 3 more`."""
    return listed(
        [f'"{text if len(text) <= 60 else text[:57] + "..."}"' for text in texts[:most]] + [*texts[most:]], most
    )
