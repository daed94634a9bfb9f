import numpy as np
import pandas as pd
import pytest

from glassnet.data.columns import as_table
from glassnet.data.roles import choose_roles
from glassnet.errors import InputError

ROWS = 200
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=ROWS)
FORTY = np.arange(ROWS) // 5


def roles_of(columns, **options):
    return choose_roles(as_table(pd.DataFrame(columns | {"noise": NOISE})), classify=True, **options)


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
    assert choose_roles(as_table(np.c_[np.arange(ROWS), NOISE]), classify=True).reasons == {}


def test_tables_that_cannot_be_used_are_refused():
    with pytest.raises(InputError, match="same value"):
        choose_roles(as_table({"a": [1, 1]}), classify=True)
    with pytest.raises(InputError, match="limit is 20,000"):
        choose_roles(as_table(np.zeros((2, 20_001))), classify=True)
    with pytest.raises(InputError, match='Several columns are named "a"'):
        choose_roles(as_table(pd.DataFrame([[1, 2], [3, 4]], columns=["a", "a"])), classify=True)
