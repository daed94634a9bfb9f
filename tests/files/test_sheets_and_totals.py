"""What spreadsheets and data frames leave in a file: totals, merged cells, formulas, an index and odd types."""

import datetime
import json
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import glassnet as gn
from glassnet.files import textfile
from glassnet.files.reading import read_source

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
REGIONS = ["East", "West", "North", "South", "Centre"]
FIGURES = np.random.default_rng(0).uniform(1, 100, (5, 12, 2)).round(2)
EXAMPLES = [(region, *row) for region, rows in zip(REGIONS, FIGURES.tolist(), strict=True) for row in rows]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def save(path, rows, form="csv"):
    table = pl.DataFrame(rows, ["region", "cost", "sales"], orient="row")
    with path.open("wb") as file:
        getattr(table, f"write_{form}")(file)
    return path


def with_subtotals(label, above=False):
    rows = []
    for region, figures in zip(REGIONS, FIGURES, strict=True):
        total = [(label and label.format(region), *figures.sum(axis=0).round(2))]
        group = [row for row in EXAMPLES if row[0] == region]
        rows += total + group if above else group + total
    return rows


@pytest.mark.parametrize("label", ["{} Total", "Total {}", "Subtotal", "Total", "Summe {}", "{} 소계", "All", None])
@pytest.mark.parametrize("form", ["csv", "excel"])
@pytest.mark.parametrize("above", [False, True])
def test_subtotals_and_a_grand_total_are_left_out_and_said(path, label, form, above):
    grand = ("All", *FIGURES.sum(axis=(0, 1)).round(2))
    source = read_source(save(path, [*with_subtotals(label, above), grand], form))
    assert source.table.rows() == EXAMPLES
    assert "Skipped 6 rows of totals" in source.notes[0].text


@pytest.mark.parametrize("label", ["{} Total", "Summe {}"])
def test_subtotals_are_found_across_the_blocks_of_a_long_file(path, monkeypatch, label):
    monkeypatch.setattr(textfile, "BLOCK_BYTES", 2048)
    monkeypatch.setattr(textfile, "SMALL_BLOCK_BYTES", 1024)
    rows = [*with_subtotals(label) * 8, ("All", *8 * FIGURES.sum(axis=(0, 1)).round(2))]
    assert gn.read_table(save(path, rows)).rows() == EXAMPLES * 8


def test_the_margin_of_a_pivot_table_is_left_out(path):
    assert gn.read_table(save(path, [*EXAMPLES, ("All", *FIGURES.mean(axis=(0, 1)))])).rows() == EXAMPLES


@pytest.mark.parametrize("label", ["All", "Total Wine", "All Saints", "Average", None])
@pytest.mark.parametrize("every", [2, 7, 59])
def test_examples_that_only_sound_like_totals_are_kept(path, label, every):
    rows = [row if (1 + place) % every else (label, *row[1:]) for place, row in enumerate(EXAMPLES)]
    assert gn.read_table(save(path, rows)).rows() == rows


@pytest.mark.parametrize("seed", range(30))
def test_small_numbers_that_add_up_by_chance_are_kept(path, seed):
    random = np.random.default_rng(seed)
    names = random.choice(["x", "y", "All", "Average", None], 40, p=[0.45, 0.4, 0.05, 0.05, 0.05]).tolist()
    rows = [(name, *random.integers(0, 6, 2).tolist()) for name in names]
    assert gn.read_table(save(path, rows)).rows() == rows


def test_a_merged_cell_belongs_to_each_of_its_rows(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row("B3", ["region", "budget", "sales"])
        sheet.write_column("D4", range(11, 21))
        for cells, value in {"B4:B8": "East", "B9:B13": "West", "C4:C8": 2.5, "B1:D1": "Sales"}.items():
            sheet.merge_range(cells, value, None)
    east, west = [("East", 2.5, n) for n in range(11, 16)], [("West", None, n) for n in range(16, 21)]
    assert gn.read_table(path).rows() == east + west


def sheet_of_formulas(path, result):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Notes").write("A1", "=1+1")
        sheet = book.add_worksheet("Data")
        sheet.write_row(0, 0, ["x", "double"])
        for row in range(1, 9):
            sheet.write(row, 0, row - 1)
            sheet.write_formula(row, 1, f"=2*A{row + 1}", None, result(row - 1))
        sheet.write_row(9, 0, ["Total", "=SUM(B2:B9)"])
    return path


@pytest.mark.parametrize("stored", [b"<v>0</v>", b"<v></v>", b"<v />", b""])
def test_formulas_without_results_are_refused(path, stored):
    with (
        zipfile.ZipFile(sheet_of_formulas(path.with_name("draft"), lambda x: 0)) as old,
        zipfile.ZipFile(path, "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</f><v>0</v>", b"</f>" + stored))
    with pytest.raises(gn.InputError, match=r'cell B2 of sheet "Data" .* no stored result. Open the file in a spread'):
        gn.read_table(path)


def test_formulas_with_results_are_read(path):
    assert gn.read_table(sheet_of_formulas(path, lambda x: 2 * x)).rows() == [(x, 2 * x) for x in range(8)]


def test_two_sheets_that_could_each_be_the_table_are_refused(path):
    with xlsxwriter.Workbook(path) as book:
        for year, rows in [("2023", 30), ("2024", 20)]:
            pl.DataFrame({"x": range(rows), "y": range(rows)}).write_excel(book, year)
    with pytest.raises(gn.InputError, match='Give sheet="2023" or sheet="2024"'):
        gn.read_table(path)
    assert gn.read_table(path, sheet="2024").height == 20


def test_the_index_of_a_pandas_frame_is_left_out(path):
    pl.DataFrame({"x": [0.5, 1.5], "__index_level_0__": [7, 3]}).write_parquet(path)
    source = read_source(path)
    assert source.table.columns == ["x"] and "index of a pandas frame" in source.notes[0].text


def as_pandas_stores(path, kind, values, **details):
    if not hasattr(pl, "Extension"):
        pytest.skip("This Polars cannot read extension types.")
    column = pl.Series("c", values)
    column.ext.to(pl.Extension(f"pandas.{kind}", column.dtype, json.dumps(details))).to_frame().write_parquet(path)
    return path


@pytest.mark.parametrize("frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "W", "W-WED", "W-MON", "D", "h", "min"])
def test_periods_are_the_dates_that_they_start_on(path, frequency):
    periods = [pd.Period(moment, frequency) for moment in ("1965-02-03", "2024-11-30 14:05")]
    as_pandas_stores(path, "period", [*(each.ordinal for each in periods), None], freq=periods[0].freqstr)
    assert gn.read_table(path)["c"].to_list() == [*(each.start_time for each in periods), None]


def test_intervals_are_text(path):
    as_pandas_stores(path, "interval", [{"left": 0, "right": 5}, None], closed="right")
    assert gn.read_table(path)["c"].to_list() == ["(0, 5]", None]


def test_very_wide_whole_numbers_are_read(path):
    frame = pl.DataFrame(
        {"c": pl.Series([2**100, None, 3, 4], dtype=pl.Int128), "d": pl.Series(range(4), dtype=pl.Int128)}
    )
    frame.write_parquet(path)
    assert gn.read_table(path).rows() == frame.rows()
    model = gn.Regressor(hidden=(2,), epochs=1, keep=["c", "d"]).fit(frame, frame["d"])
    np.testing.assert_array_equal(model.predict(frame), model.predict(frame.cast(pl.Float64)))


def test_arrow_dates_with_a_gap_are_read():
    pytest.importorskip("pyarrow")
    days = [None, *(datetime.date(2024, 1, 1) + datetime.timedelta(n) for n in range(59))]
    frame = pd.DataFrame({"day": pd.Series(days, dtype="date32[pyarrow]")})
    model = gn.Regressor(hidden=(2,), epochs=1).fit(frame, np.arange(60) / 7)
    assert model.columns_ == {"day": "date"}
    np.testing.assert_array_equal(model.predict(frame), model.predict({"day": days}))
