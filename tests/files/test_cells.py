"""What the text of one column means."""

from datetime import datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glassnet.errors import DataWarning, InputError, warn_of
from glassnet.files.cells.conventions import Conventions
from glassnet.files.cells.learned import Learned
from glassnet.files.cells.parsing import examine, parse
from glassnet.files.cells.settling import Settler
from glassnet.files.names import find_column, unique_names


def column(*cells):
    return pl.Series("c", cells, pl.String)


def settled(parsed, conventions=None):
    settler = Settler(lambda: [parsed], learned=conventions and Learned(conventions))
    values = settler.settle(parsed) if parsed.kind in ("number", "date") else parsed.values()
    warn_of(settler.notes)
    return values


def type_column(text):
    return settled(examine(text))


def read_numbers(text, conventions=None):
    return settled(parse(text, "number"), conventions)


def read_dates(text, conventions=None):
    return settled(parse(text, "date"), conventions)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", " -2 ", "+3", ""], [1, -2, 3, None]),
        (["1.5", "?", "n/a", "-", "NaN", "#DIV/0!", "2"], [1.5, None, None, None, None, None, 2]),
        (["1,234.5", "1,037", "12"], [1234.5, 1037, 12]),
        (["1.234,5", "1.037", "12"], [1234.5, 1037, 12]),
        (["1\xa0234,5", "1\u202f000", "1'000,25"], [1234.5, 1000, 1000.25]),
        (["12,34,567", "5"], [1234567, 5]),
        (["1,5", "2.5"], [1.5, 2.5]),
        (["0,125", "1,037"], [0.125, 1.037]),
        (["1.125", "2.250"], [1.125, 2.25]),
        (["$1,200.50", "-$3", "$-4", "($5.00)", "6"], [1200.5, -3, -4, -5, 6]),
        (["12,50 €", "-3 €"], [12.5, -3]),
        (["12.3%", "100 %"], [0.123, 1]),
        (["3.5 kg", "4kg"], [3.5, 4]),
        (["\u22125", "7-", "\uff11\uff12"], [-5, -7, 12]),
        (["1.5e-12", "1,5E+3", "inf"], [1.5e-12, 1500, float("inf")]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["TRUE", "false", "NA"], [True, False, None]),
    ],
)
def test_numbers_and_booleans(cells, expected):
    assert type_column(column(*cells)).to_list() == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12"],
        ["12345678901234567890123", "1"],
        ["3A", "4A"],
        ["10k", "500"],
        ["10 k", "500"],
        ["5 kg", "300 g"],
        ["$5", "€5"],
        ["1st", "2nd"],
        ["0", "1", "2", "3+"],
        ["1-5", "6-10"],
        ["1.2.10", "1.3.11"],
        ["10.0.0.1", "10.0.0.2"],
        ["010-1234-5678", "010-2222-3333"],
        ["None", "NA"],
        ["yes", "no"],
        ["May", "June"],
        ["2024-13-45", "2024-00-00"],
    ],
)
def test_text_stays_text(cells):
    assert type_column(column(*cells)).to_list() == cells


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *(
            (cell, datetime(2024, 1, 31))
            for cell in [
                "2024-01-31",
                "2024/1/31",
                "31/01/2024",
                "1/31/24",
                "31.01.2024",
                "31-Jan-24",
                "31 January 2024",
                "Jan 31st, 2024",
                "Wed, 31 Jan 2024",
                "31JAN2024",
                "31 janvier 2024",
                "2024년 1월 31일",
                "2024. 1. 31.",
                "2024年1月31日",
            ]
        ),
        ("2024-01", datetime(2024, 1, 1)),
        ("March 2024", datetime(2024, 3, 1)),
        ("31/12/99", datetime(1999, 12, 31)),
        ("2024-01-31 14:30:05", datetime(2024, 1, 31, 14, 30, 5)),
        ("2024-01-31T14:30:05.25Z", datetime(2024, 1, 31, 14, 30, 5, 250_000)),
        ("2024-01-31T02:30+05:30", datetime(2024, 1, 30, 21)),
        ("1/31/2024 12:05 AM", datetime(2024, 1, 31, 0, 5)),
        ("1/31/2024 2:05 PM", datetime(2024, 1, 31, 14, 5)),
        ("2024-01-31 오후 2:05", datetime(2024, 1, 31, 14, 5)),
    ],
)
def test_dates(cell, expected):
    assert type_column(column(cell, "", "n/a")).to_list() == [expected, None, None]


def test_one_cell_settles_the_order_of_a_column():
    assert type_column(column("03/04/2024", "25/04/2024"))[0] == datetime(2024, 4, 3)
    assert type_column(column("03/04/2024", "04/25/2024"))[0] == datetime(2024, 3, 4)


def test_an_open_order_is_named_unless_conventions_settle_it():
    with pytest.raises(InputError, match=r'"c" .* "03/04/2024" may be 03 April 2024 or 04 March 2024'):
        read_dates(column("03/04/2024", "05/06/2024"))
    assert read_dates(column("03/04/2024"), Conventions(date_order="dmy"))[0] == datetime(2024, 4, 3)
    assert read_numbers(column("1.037"), Conventions(decimal=","))[0] == 1037


def test_a_known_date_column_takes_compact_and_spreadsheet_dates():
    assert read_dates(column("20240131", "45322.5")).to_list() == [datetime(2024, 1, 31), datetime(2024, 1, 31, 12)]


def test_a_stray_word_among_numbers_is_missing_and_named():
    with pytest.warns(DataWarning, match='1 cell that is not a number.*"about 7"'):
        assert type_column(column(*map(str, range(20)), "about 7")).to_list() == [*range(20), None]


def test_words_cannot_be_read_as_numbers():
    with pytest.raises(InputError, match='"c" of the table should hold numbers, but it holds "red" and "blue"'):
        read_numbers(column("red", "blue", "3"))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=9), st.sampled_from([",.", ".,", " ,", "'."]))
def test_money_comes_back_in_every_style(cents, marks):
    cells = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    assert type_column(column(*cells)).to_list() == [amount / 100 for amount in cents]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)), min_size=1, max_size=9),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f", "%d/%m/%Y %H:%M:%S.%f", "%b %d, %Y %I:%M:%S.%f %p"]),
)
def test_moments_come_back_in_every_style(moments, form):
    cells = column(*(moment.strftime(form) for moment in moments))
    assert read_dates(cells, Conventions(date_order="dmy")).to_list() == moments


def test_columns_are_found_exactly_then_loosely_then_by_position():
    names = ["Bill length", "ms", "mS", "2"]
    assert [find_column(name, names) for name in ("mS", "BILL_LENGTH ", "2", "3", 2)] == [
        "mS",
        names[0],
        "2",
        "mS",
        "ms",
    ]
    with pytest.raises(
        InputError, match=r'"bill_length_mm" is missing from new.csv. Did you mean "Bill length \(mm\)"'
    ):
        find_column("bill_length_mm", ["id", "Bill length (mm)"], "new.csv")


def test_names_are_made_unique_without_taking_a_real_one():
    assert unique_names(["a", "a", "a_2", " b\nc ", None]) == ["a", "a_3", "a_2", "b c", "column_5"]
