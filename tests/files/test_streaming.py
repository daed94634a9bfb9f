"""New rows are read as the model learned them, the same way in every chunk."""

from dataclasses import replace
from datetime import datetime

import polars as pl
import pytest

from glassnet.errors import DataWarning, InputError
from glassnet.files import parquet, textfile
from glassnet.files.cells.conventions import Conventions
from glassnet.files.cells.learned import Learned
from glassnet.files.streaming import NewRows, Wanted

WANTED = Wanted({"code": "text", "size": "number", "day": "date"}, ["id", "code", "size", "day"])
TRAINED = Conventions(decimal=",", date_order="dmy", columns=["id", "y", "code", "size", "day"], header=True)
ROW = ("007", 1037, datetime(2024, 4, 3))


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.setattr(textfile, "SMALL_BLOCK_BYTES", 1024)

    def rows(text, wanted=WANTED, conventions=TRAINED, encoding="utf-8", **options):
        (tmp_path / "new.csv").write_bytes(text.encode(encoding))
        return NewRows(tmp_path / "new.csv", replace(wanted, learned=Learned(conventions)), **options)

    return rows


@pytest.mark.parametrize(
    "text",
    [
        "code,size,day\n007,1.037,03/04/2024\n",
        "Day,extra,SIZE,Code\n03/04/2024,x,1.037,007\n",
        "5,yes,007,1.037,03/04/2024\n",
        "5,007,1.037,03/04/2024\n",
        "007;1.037;03/04/2024",
    ],
)
def test_one_row_is_read_as_in_training(rows, text):
    assert rows(text).table().select("code", "size", "day").rows() == [ROW]


def test_a_late_cell_settles_the_early_chunks_too(rows):
    chunks = list(rows("code,size,day\n" + "a,1.037,03/04/2024\n" * 300 + "a,1.5,04/25/2024\n"))
    assert len(chunks) > 3
    assert chunks[0].table.row(0) == ("a", 1.037, datetime(2024, 3, 4))
    assert chunks[0].cells.row(0) == ("a", "1.037", "03/04/2024")


def test_the_training_encoding_settles_a_short_file(rows):
    wanted = Wanted({"price": "text", "x": "number"})
    for cell, encoding in [("£5", "cp1252"), ("dişi", "cp1254")]:
        with pytest.warns(DataWarning, match=f'as {encoding} text, with cells such as "{cell}"'):
            assert rows(f"price,x\n{cell},1\n", wanted, Conventions(encoding=encoding), encoding).table()[0, 0] == cell


def test_stray_cells_give_one_warning_for_the_whole_file(rows):
    with pytest.warns(DataWarning, match='"size" has 3 cells that are not numbers') as caught:
        table = rows("code,size,day\n" + ("a,1,2024-01-01\n" * 100 + "a,big,2024-01-01\n") * 3).table()
    assert (len(caught), table["size"].null_count()) == (1, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("code,sizes,day\na,1,2024-01-01\n", 'Column "size" is missing .* Did you mean "sizes"'),
        ("code,size,day\na,big,2024-01-01\n", 'should hold numbers, but it holds "big"'),
        ("code,size,day\na,1,soon\n", 'should hold dates, but it holds "soon"'),
        ("code,size,day\n", "no rows"),
        ("1,2\n5,3\n", "only by position, but it has 2"),
        ("code,size,day\n" + "a,1,\n" * 999 + "a,inf,\n", "infinity in row 1,000"),
    ],
    ids=range(6),
)
def test_rows_that_the_model_cannot_use_are_refused(rows, text, message):
    with pytest.raises(InputError, match=message):
        rows(text).table()


def test_another_unit_is_refused(rows):
    with pytest.raises(InputError, match='is in "g", but the model learned it in "kg"'):
        rows("code,size,day\na,5 g,\n", conventions=Conventions(units={"size": "kg"})).table()


def test_parquet_comes_in_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "SMALL_CHUNK_CELLS", 1)
    pl.DataFrame({"code": range(2500), "size": [True, False] * 1250}).write_parquet(tmp_path / "new.parquet")
    chunks = list(NewRows(tmp_path / "new.parquet", Wanted({"code": "text", "size": "number"})))
    assert [chunk.table.height for chunk in chunks] == [1000, 1000, 500]
    assert chunks[-1].table.row(-2) == ("2498", 1.0)
