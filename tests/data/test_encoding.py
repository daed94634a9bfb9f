import datetime
import decimal
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glassnet.data.encoding import learn_encoding
from glassnet.data.kinds.column import Hindsight
from glassnet.data.roles import choose_roles, type_columns
from glassnet.data.table import as_table
from glassnet.errors import InputError


def learn(x, target=None, ignore=(), categories=(), keep=()):
    table, roles = type_columns(as_table(x), ignore, categories)
    target = np.zeros(len(table)) if target is None else (target - target.mean()) / target.std()
    choose_roles(table, roles, classify=False, keep=[*keep, *categories])
    return learn_encoding(table, roles, Hindsight(target[:, None], np.arange(len(table)) % 5))


def test_a_small_table_by_hand():
    encoding, matrix = learn({"size": [1, 2, 3, 4, 5, None], "color": ["red", "blue", "red", None, "red", "blue"]})
    z = np.array([-1, -0.5, 0, 0.5, 1, 0])  # the median is 3 and the interquartile range is 2
    expected = [
        z,
        [0, 0, 0, 0, 0, 1],
        [1, 0, 1, 0, 1, 0],
        [0, 1, 0, 0, 0, 1],
        [0, 0, 0, 1, 0, 0],
    ]
    np.testing.assert_allclose(matrix.T, expected, atol=1e-7)
    assert matrix.dtype == np.float32
    assert encoding.numbers == 1
    assert {name: places.tolist() for name, places in encoding.places.items()} == {"size": [0, 1], "color": [2, 3, 4]}


def test_only_outliers_are_bent():
    encoding, _ = learn({"size": [-2.0, -0.5, 0.0, 0.5, 2.0]})
    scaled = encoding.encode({"size": [-2.5, 2.5, 5.0, 1e30]})[:, 0]
    np.testing.assert_allclose(scaled, [-2.5, 2.5, 2.5 + 2.5 / np.sqrt(2), 5], atol=1e-6)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.floats(allow_infinity=False), min_size=1, max_size=20))
def test_any_numbers_come_out_bounded_and_in_order(values):
    values = np.array(values)
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        _, matrix = learn({"a": values}, keep=["a"])
    assert np.all(np.abs(matrix) <= 5)
    present = ~np.isnan(values)
    assert np.all(np.diff(matrix[present, 0][np.argsort(values[present])]) >= 0)


def test_unix_times_a_second_apart_stay_apart():
    _, matrix = learn(1.7e9 + np.arange(500.0)[:, None])
    assert len(np.unique(matrix)) == 500


def test_an_outlier_does_not_flatten_a_column_that_is_mostly_zero():
    _, matrix = learn({"a": [0.0] * 90 + [1.0] * 9 + [1e30]})
    assert matrix[90, 0] - matrix[0, 0] >= 0.009


def test_infinity_is_named():
    with pytest.raises(InputError, match='"a" holds infinity in row 3'):
        learn({"a": [1, 2, np.inf]})
    encoding, _ = learn({"a": [1.5, 2, 3]})
    with pytest.raises(InputError, match='"a" holds infinity in row 2'):
        encoding.encode({"a": [1, -np.inf]})


@pytest.mark.parametrize("rows", [1, 5, 60])
def test_every_kind_of_table_gives_the_same_matrix(rows):
    start = datetime.datetime(2024, 1, 1)
    columns = {
        "count": [None if i % 7 == 0 else i % 9 for i in range(60)],
        "text": [[None, "a", "bb"][i % 3] for i in range(60)],
        "flag": [[True, False, None, True][i % 4] for i in range(60)],
        "when": [None if i % 11 == 3 else start + datetime.timedelta(hours=29 * i) for i in range(60)],
        "wait": [datetime.timedelta(minutes=i % 13) for i in range(60)],
        "price": [decimal.Decimal(i % 8) / 4 for i in range(60)],
    }
    encoding, matrix = learn(pl.DataFrame(columns))
    assert list(encoding.kinds.values()) == ["number", "category", "category", "date", "number", "number"]
    pandas, polars = pd.DataFrame(columns), pl.DataFrame(columns)
    forms = [
        polars,
        polars.with_columns(pl.col("text").cast(pl.Categorical), pl.col("when").dt.replace_time_zone("UTC")),
        polars.with_columns(pl.col("when").dt.to_string("%Y-%m-%d %H:%M:%S"), pl.col("count").cast(pl.String)),
        pandas,
        pandas.convert_dtypes(),
        pandas.astype({"text": "category"}).iloc[:, ::-1],
        pandas.assign(when=pandas["when"].dt.tz_localize("UTC").dt.tz_convert("Asia/Seoul"), extra=1),
        polars.to_dicts(),
        [list(row) for row in polars.rows()],
    ]
    for form in forms:
        np.testing.assert_array_equal(encoding.encode(form[:rows]), matrix[:rows])
    for form in (forms[3], forms[4], forms[7], forms[8]):
        np.testing.assert_array_equal(learn(form)[1], matrix)


def test_columns_are_matched_by_name_in_any_case():
    encoding, matrix = learn({"bill_length": [1.0, 2, 4], "Mass": [5.0, 3, 1]})
    np.testing.assert_array_equal(encoding.encode({"MASS": [5, 3, 1], "Bill length": [1, 2, 4]}), matrix)
    with pytest.raises(InputError, match=r'"bill_length" is missing.*"bill_length \(mm\)"'):
        encoding.encode({"Mass": [1], "bill_length (mm)": [1]})


def test_one_column_never_stands_in_for_two():
    encoding, _ = learn({"a": [1.0, 2, 4], "A": [5.0, 3, 1]})
    with pytest.raises(InputError, match='"A" is missing'):
        encoding.encode({"a": [1]})


def test_numbered_pandas_columns_are_matched_by_their_numbers():
    frame = pd.DataFrame([[1.0, 5], [2, 3], [4, 1]])
    encoding, matrix = learn(frame)
    np.testing.assert_array_equal(encoding.encode(frame[[1, 0]]), matrix)
    with pytest.raises(InputError, match="missing"):
        encoding.encode(frame.rename(columns={1: 7}))


def test_a_pandas_series_is_a_row():
    frame = pd.DataFrame({"a": [1.0, 2, 4], "b": ["x", "y", "x"]})
    encoding, matrix = learn(frame)
    np.testing.assert_array_equal(encoding.encode(frame.iloc[1]), matrix[1:2])


def test_category_codes_match_in_any_type():
    encoding, matrix = learn({"code": [1, 2, 3]}, categories=["code"])
    for codes in ([1.0, 2.0, 3.0], ["1", "2", "3"], ["1.0", " 2", "3.00"], pd.Categorical([1, 2, 3], [3, 1, 2])):
        np.testing.assert_array_equal(encoding.encode(pd.DataFrame({"code": codes})), matrix)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["Yes", "yes ", "YES", "Yes", "No", "NO", "no", "No"], ["Yes", "No"]),
        (["a", "A", "Aa", "AA", "mS", "ms", "mPa", "MPa"], ["a", "A", "Aa", "AA", "mS", "ms", "mPa", "MPa"]),
        (["Dream", "Dream.", "\uff24ream", "Dream", ".", ".."], ["Dream", ".", ".."]),
        (["007", "7", "None", "1.1", "1.10"], ["007", "7", "None", "1.1", "1.10"]),
        (["caf\u00e9", "cafe\u0301", "New  York", "new york", "New York"], ["New York", "caf\u00e9"]),
    ],
)
def test_which_spellings_are_one_value(cells, values):
    encoding, matrix = learn({"a": cells}, categories=["a"])
    assert encoding.columns["a"].values == values
    assert np.all(matrix.sum(axis=1) == 1)


def test_unseen_categories_are_counted_and_gaps_are_not():
    encoding, _ = learn({"color": ["red", "blue"] * 3})
    unseen = Counter()
    matrix = encoding.encode({"color": ["pink", "RED", None, "pink", "teal"]}, unseen)
    assert unseen == {"color": 3}
    assert matrix.sum(axis=1).tolist() == [0, 1, 0, 0, 0]


def test_thousands_of_values_stay_narrow_and_tell_the_target():
    random = np.random.default_rng(0)
    city, effect = random.integers(0, 2000, 20_000), random.normal(size=2000)
    x = {"city": [f"city {number}" for number in city]}
    encoding, matrix = learn(x, effect[city] + random.normal(size=20_000))
    assert encoding.width <= 34
    assert np.corrcoef(matrix[:, 1], effect[city])[0, 1] > 0.85
    unseen = Counter()
    encoding.encode(x, unseen)
    assert not unseen


def test_a_rows_own_target_is_not_in_its_statistic():
    random = np.random.default_rng(0)
    noise = random.normal(size=6000)
    x = {"city": [f"city {number}" for number in random.integers(0, 2000, 6000)]}
    encoding, matrix = learn(x, noise)
    assert abs(np.corrcoef(matrix[:, 1], noise)[0, 1]) < 0.06
    assert np.corrcoef(encoding.encode(x)[:, 1], noise)[0, 1] > 0.4


@pytest.mark.parametrize(
    ("step", "count", "cycles"),
    [
        ("h", 100, ["time of day"]),
        ("D", 200, ["day of week"]),
        ("D", 800, ["day of week", "time of year"]),
        ("W", 40, []),
    ],
)
def test_dates_get_the_cycles_that_they_span(step, count, cycles):
    encoding, _ = learn(pd.DataFrame({"when": pd.date_range("2020-01-01", periods=count, freq=step)}))
    assert list(encoding.columns["when"].cycles) == cycles


def test_the_order_of_day_and_month_is_remembered():
    encoding, matrix = learn(pd.DataFrame({"when": ["03/04/2024", "25/04/2024", "01/12/2024"]}))
    np.testing.assert_array_equal(encoding.encode({"when": ["03/04/2024"]}), matrix[:1])


def test_numbers_with_a_few_marks_are_numbers():
    encoding, matrix = learn(pd.DataFrame({"a": ["1.5", "?", "2", "n/a", "7", "-"]}))
    assert encoding.kinds == {"a": "number"}
    assert matrix[:, 1].tolist() == [0, 1, 0, 1, 0, 1]
