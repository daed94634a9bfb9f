"""Files that are damaged, that unpack to far more than they seem, or that end in totals."""

import contextlib
import gzip
import io
import os
from functools import partial

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

import glassnet as gn
from glassnet.examples import PENGUINS
from glassnet.files import parquet, size_limits, textfile

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.errors.DataWarning")

AMOUNTS = [1000 + 37 * row for row in range(250)]
SALES = "item,region,amount\n" + "".join(f'item {a},north,"${a:,}"\n' for a in AMOUNTS)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


@pytest.mark.parametrize("start", [",", "Yhteensä,", "Total for 2024,", "Total (250 items),", "합 계,"])
def test_a_row_of_totals_is_skipped_whatever_its_label(path, start):
    path.write_text(f'{SALES}{start},"${sum(AMOUNTS):,}"\n', encoding="utf-8")
    assert gn.read_table(path)["amount"].to_list() == AMOUNTS


def test_a_workbooks_row_of_totals_is_skipped(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["region", *["north"] * len(AMOUNTS)])
        sheet.write_column(0, 1, ["amount", *AMOUNTS, sum(AMOUNTS)])
    assert gn.read_table(path)["amount"].to_list() == AMOUNTS


@pytest.mark.parametrize(
    ("start", "amount"), [(",", 1500), (",", 3 * sum(AMOUNTS)), ("Total Wine,", 900), ("ship,north", sum(AMOUNTS))]
)
def test_a_last_row_that_is_only_odd_is_kept(path, start, amount):
    path.write_text(f'{SALES}{start},"${amount:,}"\n')
    assert gn.read_table(path)["amount"].to_list() == [*AMOUNTS, amount]


def test_a_stock_phrase_does_not_turn_measurements_into_text(path):
    values = [row / 4 if row % 5 else None for row in range(1, 100)]
    path.write_text("price,code\n" + "".join(f"{v or 'on request'},{int(v) if v else 'A'}\n" for v in values))
    table = gn.read_table(path)
    assert table["price"].to_list() == values
    assert table["code"].dtype == pl.String


@pytest.mark.parametrize("write", [partial(pl.DataFrame.write_parquet, statistics=False), pl.DataFrame.write_excel])
def test_text_that_is_stored_once_counts_for_each_cell(path, monkeypatch, write):
    monkeypatch.setattr(size_limits, "FREE_EXPANSION_BYTES", 2**20)
    monkeypatch.setattr(size_limits, "MAX_EXPANSION", 20)
    for rows in (20, 100):
        with path.open("wb") as file:
            write(pl.DataFrame({"note": ["a" * 30_000] * rows, "y": range(rows)}), file)
        if rows == 20:
            assert gn.read_table(path).shape == (20, 2)
    with pytest.raises(gn.InputError, match="past the limit"):
        gn.read_table(path)


def test_joined_gzip_files_past_the_limit_are_refused_before_any_row_is_parsed(path, monkeypatch):
    monkeypatch.setattr(size_limits, "FREE_EXPANSION_BYTES", 40 * 2**20)
    monkeypatch.setattr(textfile.TextFile, "_with_polars", None)
    path.write_bytes(gzip.compress(b"x,y\n") + gzip.compress(b"1,2\n" * 2**20) * 12)
    with pytest.raises(gn.InputError, match="past the limit"):
        gn.read_table(path)


def test_only_a_crash_report_is_kept_from_standard_error(capfd):
    for text in (b"thread 'polars-0' panicked at page.rs\n", b"a log line\n"):
        with parquet._without_panic_text():
            os.write(2, text)
    assert capfd.readouterr().err == "a log line\n"


@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.sampled_from(["write_csv", "write_parquet", "write_excel"]), st.integers(0, 10**6))
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, write, seed):
    random, whole, path = np.random.default_rng(seed), io.BytesIO(), tmp_path_factory.getbasetemp() / "damaged"
    getattr(pl.read_csv(PENGUINS, n_rows=12), write)(whole)
    contents = np.frombuffer(whole.getvalue(), np.uint8).copy()
    contents[random.integers(len(contents), size=2)] = random.integers(256, size=2)
    path.write_bytes(np.delete(contents, random.integers(len(contents), size=seed % 2)).tobytes())
    with contextlib.suppress(gn.InputError):
        assert gn.read_table(path).height <= 15
