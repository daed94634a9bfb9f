"""Tables are written whole or not at all, and text stays text."""

import csv
import errno
import gzip
import io
import os
import zipfile
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from glassnet.errors import DataWarning, InputError
from glassnet.files import sheet_writing
from glassnet.files.atomic import atomic_write, check_output
from glassnet.files.writing import Outgoing, write_table

FORMULAS = ["=1+1", "+SUM(A1)", "-2+cmd|x", "@SUM(A1)", " =A1", "\t=A1"]
HARMLESS = [
    "@ann",
    "-minus",
    "-",
    "-5",
    "+82 10",
    "-1.5e-3",
    "-3,750.0",
    "007",
    "수컷",
    'a,"b"\nc',
    "http://example.com",
]
CELLS = pl.DataFrame({"=name": FORMULAS + HARMLESS})
CHUNKS = [Outgoing(CELLS[:4]), Outgoing(CELLS[4:])]


def sheet_rows(path):
    return CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()


def test_csv_has_a_byte_order_mark_and_guards_formulas(tmp_path):
    with pytest.warns(DataWarning, match="apostrophe before 7 cells"):
        write_table(CHUNKS, tmp_path / "out.csv")
    text = (tmp_path / "out.csv").read_bytes().decode()
    assert text[0] == "\ufeff"
    assert [row[0] for row in csv.reader(io.StringIO(text[1:]))] == [f"'{c}" for c in ["=name", *FORMULAS]] + HARMLESS


def test_xlsx_and_parquet_keep_formulas_as_text(tmp_path):
    write_table(CHUNKS, tmp_path / "out.xlsx")
    write_table(CHUNKS, tmp_path / "out.parquet")
    assert [row[0] for row in sheet_rows(tmp_path / "out.xlsx")] == ["=name", *FORMULAS, *HARMLESS]
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")
    assert pl.read_parquet(tmp_path / "out.parquet").equals(CELLS)


def test_xlsx_holds_numbers_and_dates_as_such_where_nothing_is_lost(tmp_path):
    cells = pl.DataFrame({"x": ["1,5", "?"], "n": ["12", "3.5"], "id": [2**60, 1], "day": [date(2024, 4, 3), None]})
    write_table([Outgoing(cells, [pl.Series("x", [1.5, None])])], tmp_path / "out.xlsx")
    assert sheet_rows(tmp_path / "out.xlsx")[1:] == [[1.5, 12, str(2**60), date(2024, 4, 3)], ["?", 3.5, 1, ""]]


def test_gzipped_tsv(tmp_path):
    write_table([Outgoing(pl.DataFrame({"a": [1], "b": ["x,y"]}))], tmp_path / "out.tsv.gz")
    assert gzip.decompress((tmp_path / "out.tsv.gz").read_bytes()) == b"a\tb\n1\tx,y\n"


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_a_failure_halfway_leaves_the_older_file(tmp_path, name):
    def chunks():
        yield CHUNKS[0]
        raise KeyboardInterrupt

    (tmp_path / name).write_text("older")
    with pytest.raises(KeyboardInterrupt):
        write_table(chunks(), tmp_path / name)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "older"}


def test_too_many_rows_for_a_sheet_are_refused_not_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(sheet_writing, "_SHEET_ROWS", 10)
    with pytest.raises(InputError, match="at most 9 rows"):
        write_table(CHUNKS, tmp_path / "out.xlsx")


@pytest.mark.parametrize(
    ("owner", "step", "error", "message"),
    [(os, "fsync", errno.ENOSPC, "disk is full"), (Path, "replace", errno.EACCES, "open in Excel")],
)
def test_a_full_disk_or_a_locked_file_is_explained(tmp_path, monkeypatch, owner, step, error, message):
    def fail(*_):
        raise OSError(error, os.strerror(error))

    (tmp_path / "out").write_text("older")
    monkeypatch.setattr(owner, step, fail)
    with pytest.raises(InputError, match=message), atomic_write(tmp_path / "out") as file:
        file.write(b"newer")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["older"]


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions and links")
def test_permissions_and_links_are_kept(tmp_path):
    (tmp_path / "ordinary").touch()
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to("private")
    for name in ("new", "link"):
        with atomic_write(tmp_path / name) as file:
            file.write(b"x")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "ordinary").stat().st_mode
    assert ((tmp_path / "private").stat().st_mode & 0o777, (tmp_path / "private").read_text()) == (0o600, "x")
    with pytest.raises(InputError, match="would replace the input"):
        check_output(tmp_path / "link", tmp_path / "private")


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        check_output(tmp_path / "absent" / "out.csv")
