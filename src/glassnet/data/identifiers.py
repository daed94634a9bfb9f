"""Telling identifiers from measurements. A network that is given an identifier learns rows by heart."""

import re
from collections.abc import Iterable

import numpy as np

from glassnet.data.values import Distinct

_IDENTIFIER_WORDS = {"id", "uuid", "guid", "identifier", "identifiant", "key", "pid", "uid", "mrn", "ssn", "email"}
_NUMBERING_WORDS = {"no", "nr", "num", "number", "code", "name", "ref", "numéro", "numero", "nummer", "phone"}
_ROW_WORDS = {"row", "rownames", "index", "idx", "unnamed", "serial", "obs", "observation", "record", "seq", "sno"}
_INDIVIDUALS = {
    *("customer", "cust", "client", "user", "patient", "subject", "participant", "person", "member", "student"),
    *("employee", "account", "household", "respondent", "player", "speaker", "driver", "donor", "animal"),
    *("acct", "emp", "buyer", "borrower", "subscriber", "policyholder", "cardholder", "guest", "visitor"),
    *("kunde", "kunden", "mitarbeiter", "patienten", "cliente", "paciente", "usuario", "utilisateur", "klant"),
    *("고객", "회원", "환자", "사용자", "직원", "사원", "학생", "계좌", "거래처", "가입자"),
    *("顧客", "会員", "患者", "社員", "客户", "用户"),
}
_POSTCODE = re.compile(r"(^| )(zip( ?code)?|post(al)? ?code|plz|postleitzahl)$|^(우편|郵便) id$")
_SAMPLE_ROWS = 5_000
_FIXED = 0.98
_MEASUREMENT = re.compile(
    r"\b(year|yr|degree|deg|temp\w*|celsius|fahrenheit|kelvin|angle|age|day|week|month|quarter|hour|minute|second"
    r"|time\w*|date|period|step|dose|level|depth|height|length|width|size|weight|mass|distance|speed|percent|price"
    r"|altitude|elevation|pressure|volume|volt\w*|humidity|frequency|wavelength|concentration|amount|quantity|duration"
    r"|count|score|rank|x|t|année|jahr|año|mm|cm|km|kg)s?\b|[°%年]|연도|년|온도|각도|나이|温度|角度"
)

_CLOCK = re.compile(
    r"\b(year|yr|quarter|month|week|day|hour|time|timestamp|period|wave|visit|t|jahr|année|año)s?$|연도|년|年"
)


def words_of(name: str) -> list[str]:
    """`PassengerId`, `passenger_id` and `Passenger ID` all give `passenger` and `id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[^\x00-ɏ])(?=[A-Za-z])", " ", name).casefold()
    spaced = re.sub(r"(번호|番号|编号|아이디)$|^#$", " id", spaced)
    spaced = re.sub(r"^(사번|학번)$", "직원 id", spaced)
    spaced = re.sub(r"(?<=\w\w)(명|이름|名|코드|コード|nummer|nr)$", " code", spaced)
    words = re.findall(r"[^\W\d_]+", spaced)
    if words and words[-1].endswith("id") and words[-1][:-2] in _INDIVIDUALS | _ROW_WORDS:
        words[-1:] = [words[-1][:-2], "id"]
    return words


def names_individual(name: str) -> bool:
    """Whether a name is like `customer`, `patient_no` or `id_client`."""
    words = set(words_of(name))
    return bool(words & _INDIVIDUALS) and words <= _INDIVIDUALS | _IDENTIFIER_WORDS | _NUMBERING_WORDS


def _says_id(name: str) -> bool:
    words = words_of(name)
    return bool(words) and (words[-1] in _IDENTIFIER_WORDS or words[0] == "id")


def names_identifier(name: str) -> bool:
    """Whether a name is like `id`, `order_id` or `customer`."""
    return _says_id(name) or names_individual(name)


def _may_count_individuals(name: str) -> bool:
    """Whether a name is like `visitor` or `num_guest`, which may count people as well as name them."""
    return names_individual(name) and not _says_id(name) and words_of(name)[-1] not in _NUMBERING_WORDS


def names_measurement(name: str) -> bool:
    return _MEASUREMENT.search(f"{' '.join(words_of(name))} {name}") is not None


def names_clock(name: str) -> bool:
    """Whether a name is like `year` or `sale_week`."""
    return _CLOCK.search(" ".join(words_of(name))) is not None


def names_postcode(name: str) -> bool:
    """Whether a name is like `zip` or `postal_code`, whose numbers are places and not amounts."""
    return _POSTCODE.search(" ".join(words_of(name))) is not None


def are_whole(numbers: np.ndarray) -> bool:
    """Whether all are whole numbers. Most measurements fail on their first few."""
    return all(np.all(np.isfinite(part) & (part == np.rint(part))) for part in (numbers[:100], numbers))


def is_unique_text(name: str, distinct: Distinct) -> bool:
    """Whether nearly every row has its own value, as with names, codes and free text."""
    filled = distinct.counts.sum()
    if names_identifier(name):  # if it repeats more than this, its rows must also be kept together
        return filled >= 4 and len(distinct.values) >= 0.99 * filled
    return filled >= 12 and len(distinct.values) >= 0.9 * filled


def is_row_number(name: str, whole: np.ndarray, *, first: bool, classify: bool, company: bool) -> bool:
    """Whether a column of whole numbers only numbers the rows. `company`: the table has other inputs."""
    words = words_of(name)
    by_name = names_identifier(name) or (bool(words) and (words[-1] in _ROW_WORDS or words[-1] in _NUMBERING_WORDS))
    low, span = whole.min(), np.ptp(whole) + 1
    if not (by_name or span <= 5 * len(whole)) or len(whole) < 4 or len(np.unique(whole)) < 0.99 * len(whole):
        return False
    if _may_count_individuals(name):  # Identifiers are handed out in turn, or are long and all of one length.
        return bool(span <= 1.5 * len(whole) or np.all(np.diff(whole) > 0) or (low >= 1e5 and whole.max() < 10 * low))
    if by_name and (_says_id(name) or not _MEASUREMENT.search(" ".join(words))):
        return True
    as_r_writes_it = first and words == ["x"] and (classify or "X" in name) and np.all(np.diff(whole) > 0)
    if not company or len(whole) < 12 or (names_measurement(name) and not as_r_writes_it):
        return False
    # The name says nothing. Numbering starts near 1, or at 1001 and the like, and usually leads the table.
    from_one = 0 <= low <= 10
    from_round = low % 100 <= 1 and 100 <= low < 1e8 and not 1700 <= low <= 2100
    return (from_one and (first or classify)) or (from_round and classify)


def may_repeat(distinct: Distinct) -> bool:
    """Whether there are enough values to split the rows by."""
    return len(distinct.values) >= 5


def may_name_individuals(name: str, numbers: np.ndarray, answers: np.ndarray) -> bool:
    """A quick look at whole numbers under a name that says nothing: whether each value has an answer of its own."""
    if names_measurement(name):
        return False
    if len(numbers) > _SAMPLE_ROWS:
        rows = np.random.default_rng(0).choice(len(numbers), _SAMPLE_ROWS, replace=False)
        numbers, answers = numbers[rows], answers[rows]
    return _is_own(answers, np.where(np.isnan(numbers), -1, np.unique(numbers, return_inverse=True)[1]))


def is_repeated(
    name: str, distinct: Distinct, measurements: Iterable[np.ndarray], answers: np.ndarray | None = None
) -> bool:
    """Whether a column names the individuals that rows belong to, and is not just a category with many values."""
    codes = distinct.codes
    if in_order := all(isinstance(value, float) for value in distinct.values):
        codes = np.append(np.argsort(np.argsort(distinct.values)), -1)[codes]
    if in_order and _may_count_individuals(name):
        return _look_like_names(distinct, codes, [*measurements, *([] if answers is None else [answers])])
    if names_individual(name) and len(words_of(name)) > 1:
        return True
    if len(distinct.values) < 20 or names_postcode(name):  # `type_id` with a handful of values is a category
        return False
    if names_identifier(name):
        return True
    # Whatever its name: values whose rows repeat one answer and a measurement, or codes such as C0042 that repeat many.
    if not in_order and all(re.search(r"\d\d", str(value)) for value in distinct.values[-20:]):
        measurements = list(measurements)
        if sum(share_between(column, codes) > 0.8 for column in measurements) >= max(2, len(measurements) / 2):
            return True
    if answers is None or distinct.counts.mean() < 1.5:
        return False
    one_answer = _is_own(answers, codes) if in_order else share_between(answers, codes) > _FIXED
    return one_answer and any(share_between(column, codes) > 0.8 for column in measurements)


def _look_like_names(distinct: Distinct, codes: np.ndarray, columns: list[np.ndarray]) -> bool:
    """Of numbers that might count people instead: whether they are long, or share rows out evenly, or have traits."""
    if min(distinct.values) >= 1e5 and max(distinct.values) < 10 * min(distinct.values):
        return True
    if len(distinct.values) < 20:
        return False
    even = np.ptp(distinct.counts) <= 1 < distinct.counts.min()
    return bool(even) or any(share_between(each, codes) > 0.1 and are_rough(each, codes) for each in columns)


def are_serial(distinct: Distinct) -> bool:
    """Whether numbers are packed as closely, or spaced as evenly, as those that are handed out in turn."""
    steps = np.diff(np.sort(distinct.values))
    return bool(steps.mean() <= 5 or np.ptp(steps) == 0)


def _is_own(answers: np.ndarray, codes: np.ndarray) -> bool:
    """Whether answers are fixed for each code, yet unlike the next code's. A measurement's neighbours are alike."""
    if share_between(answers, codes) <= _FIXED:
        return False
    own = answers[np.unique(codes, return_index=True)[1]]
    return bool(np.mean(np.diff(own) ** 2) > own.var())


def has_one_answer(answers: np.ndarray, codes: np.ndarray) -> bool:
    """Whether the answer never changes within a code."""
    return share_between(answers, codes) > 1 - 1e-9


def are_rough(numbers: np.ndarray, codes: np.ndarray) -> bool:
    """Whether each code's mean is its own: unlike the next code's, and by more than the noise of its rows."""
    known = np.isfinite(numbers) & (codes >= 0)
    codes, numbers = np.unique(codes[known], return_inverse=True)[1], numbers[known]
    sizes = np.bincount(codes)
    means = np.bincount(codes, numbers) / sizes
    noise = np.sum((numbers - means[codes]) ** 2) / max(len(codes) - len(sizes), 1) * (1 / sizes[1:] + 1 / sizes[:-1])
    steps = np.diff(means) ** 2
    return bool(steps.mean() > 0.7 * means.var() and np.sum(steps / np.maximum(noise, 1e-300)) > 1.5 * len(steps) + 8)


def share_between(numbers: np.ndarray, codes: np.ndarray) -> float:
    """How much of a column's variance lies between groups: about 0 by chance, and 1 if it is fixed within each."""
    known = (np.abs(numbers) < 1e100) & (codes >= 0)
    numbers, codes = numbers[known], codes[known]
    sizes = np.bincount(codes)
    freedom = len(numbers) - np.count_nonzero(sizes)
    if freedom < 10 or not numbers.var():
        return 0.0
    means = np.bincount(codes, numbers) / np.maximum(sizes, 1)
    return float(1 - np.sum((numbers - means[codes]) ** 2) / freedom / numbers.var())


def as_groups(codes: np.ndarray) -> np.ndarray:
    """Group numbers from a column's codes. A row with no identifier is a group of its own."""
    return np.where(codes >= 0, codes, codes.max(initial=0) + np.cumsum(codes < 0))


def lies_within(codes: np.ndarray, groups: np.ndarray) -> bool:
    """Whether all the rows of each value are in one group."""
    known = codes >= 0
    group_of = np.zeros(codes.max() + 1, dtype=groups.dtype)
    group_of[codes[known]] = groups[known]
    return bool(np.all(group_of[codes[known]] == groups[known]))
