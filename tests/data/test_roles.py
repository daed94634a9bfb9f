import numpy as np
import pandas as pd
import pytest

from glassnet.data.roles import choose_roles, type_columns
from glassnet.data.table import as_table
from glassnet.errors import InputError

ROWS = 200
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=ROWS)
FORTY = np.arange(ROWS) // 5


def roles_in(x, **options):
    table, roles = type_columns(as_table(x))
    choose_roles(table, roles, classify=True, **options)
    return roles


def roles_of(columns, **options):
    return roles_in(pd.DataFrame(columns | {"noise": NOISE}), **options)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Unnamed: 0", np.arange(ROWS)),
        ("column_1", np.arange(ROWS) + 1),
        ("specimen", np.arange(ROWS) * 3 + 1),
        ("ticket", np.arange(ROWS) + 1001),
        ("PassengerId", RANDOM.permutation(10**6)[:ROWS]),
        ("고객번호", np.arange(ROWS) * 17 + 5000),
        ("comment", [f"note {row}" for row in range(ROWS)]),
    ],
)
def test_unique_identifiers_are_left_out(name, cells):
    roles = roles_of({name: cells})
    assert (roles.kinds[name], roles.identifiers, roles.group) == ("ignored", [name], None)
    assert roles_of({name: cells}, keep=[name]).kinds[name] != "ignored"


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("year", np.arange(ROWS) + 1801),
        ("harvest", np.arange(ROWS) + 1801),
        ("degrees", np.arange(ROWS)),
        ("temperature_c", np.arange(ROWS) + 1),
        ("day_number", np.arange(ROWS) + 1),
        ("stamp", np.arange(ROWS) + 1_700_000_000),
        ("income", RANDOM.permutation(10**5)[:ROWS]),
        ("amount_paid", FORTY),
        ("customer_age", FORTY + 20),
        ("type_id", np.arange(ROWS) % 4),
    ],
)
def test_measurements_are_kept(name, cells):
    assert roles_of({name: cells}).kinds[name] == "number"


@pytest.mark.parametrize(
    ("name", "cells"),
    [("customer_id", FORTY), ("Patient", [f"p{n}" for n in FORTY]), ("subject_no", np.arange(ROWS) // 25)],
)
def test_a_repeated_identifier_makes_groups(name, cells):
    roles = roles_of({name: cells})
    assert (roles.kinds[name], roles.group) == ("ignored", name)


def test_an_identifier_is_known_by_the_measurements_that_it_repeats():
    codes = [f"K{n:03}" for n in FORTY]
    fixed = {name: RANDOM.normal(size=40)[FORTY] for name in ("height", "income")}
    assert roles_of({"kunde": codes} | fixed).group == "kunde"
    assert roles_of({"postcode": codes, "height": NOISE[::-1]}).kinds["postcode"] == "category"


def test_of_several_identifiers_the_person_makes_the_groups():
    roles = roles_of(
        {"order_id": np.arange(ROWS) // 2, "product_id": np.arange(ROWS) % 23, "user_id": np.arange(ROWS) // 8}
    )
    assert roles.group == "user_id"
    assert roles.kinds == {"order_id": "ignored", "product_id": "category", "user_id": "ignored", "noise": "number"}


def test_constant_and_empty_columns_are_left_out_but_gaps_are_information():
    roles = roles_of({"same": 3, "empty": np.nan, "ticked": np.where(NOISE > 0, "x", None)})
    assert roles.kinds == {"same": "ignored", "empty": "ignored", "ticked": "category", "noise": "number"}


def test_an_array_has_no_identifiers():
    assert roles_in(np.c_[np.arange(ROWS), NOISE]).reasons == {}


def test_tables_that_cannot_be_used_are_refused():
    with pytest.raises(InputError, match="same value"):
        roles_in({"a": [1, 1]})
    with pytest.raises(InputError, match="limit is 20,000"):
        roles_in(np.zeros((2, 20_001)))
    with pytest.raises(InputError, match='Several columns are named "a"'):
        roles_in(pd.DataFrame([[1, 2], [3, 4]], columns=["a", "a"]))


OWN_ANSWER = RANDOM.integers(2, size=40)[FORTY].astype(float)
OWN_HEIGHT = RANDOM.normal(size=40)[FORTY]


@pytest.mark.parametrize("name", ["고객명", "거래처", "사번", "Kundennummer", "acct_no", "顧客コード"])
def test_identifiers_are_known_in_other_languages(name):
    assert roles_of({name: FORTY}).group == name


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (FORTY * 7 + 10_021, "ignored"),
        ([chr(0xAC00 + n) * 3 for n in FORTY], "ignored"),
        (RANDOM.permutation(90_000)[FORTY], "number"),
    ],
)
def test_whatever_repeats_an_answer_and_a_measurement_makes_groups(cells, kind):
    roles = roles_of({"q": cells, "height": OWN_HEIGHT}, answers=OWN_ANSWER)
    assert (roles.group, roles.kinds["q"]) == ("q", kind)
    assert roles_of({"q": cells}, answers=OWN_ANSWER).group is None
    assert roles_of({"q": cells, "height": OWN_HEIGHT}, answers=NOISE).group is None


def test_a_measurement_that_decides_the_answer_makes_no_groups():
    roles = roles_of({"q": FORTY, "double": FORTY * 2.5}, answers=(FORTY > 20).astype(float))
    assert (roles.group, roles.kinds["q"]) == (None, "number")


@pytest.mark.parametrize("name", ["zip", "ZipCode", "billing_postal_code", "PLZ", "우편번호"])
def test_postcodes_are_categories(name):
    roles = roles_of({name: FORTY * 911 + 10_001})
    assert (roles.kinds[name], roles.group) == ("category", None)
