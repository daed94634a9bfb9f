"""`predict` loses, adds and alters nothing, and every command ends cleanly."""

import csv
import datetime
import gzip
import io
import mimetypes
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

import glassnet as gn
from glassnet.cli import terminal
from glassnet.compute import team
from glassnet.files import textfile
from glassnet.playground.server import make_server

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX limits and signals")
HEADER = ["name", "a", "b", "note"]
COMMAND = [sys.executable, "-m", "glassnet"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    x, path = np.random.default_rng(0).uniform(0, 9, (2, 60)), tmp_path_factory.mktemp("model") / "m"
    gn.Regressor(hidden=(4,), epochs=2, random_state=0).fit({"a": x[0], "b": x[1]}, x.sum(axis=0)).save(path)
    return path


def save(rows, name="new.csv"):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return name


def predicted(glassnet, model, file, out):
    """The rows that were written, with "" for an empty cell."""
    ended = glassnet("predict", model, file, *(["--out", out] if out else []))
    assert ended.status == 0, ended.err
    if out.endswith("xlsx"):
        with CalamineWorkbook.from_path(out) as book:
            return book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    if out.endswith("parquet"):
        table = pl.read_parquet(Path(out).read_bytes())
        return [table.columns, *(["" if cell is None else cell for cell in row] for row in table.rows())]
    data = Path(out).read_bytes() if out else ended.out.encode()
    text = (gzip.decompress(data) if out.endswith("gz") else data).decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text, newline=""), delimiter="\t" if "tsv" in out else ","))


def is_same(written, typed, used):
    """Text comes back as typed. So does a number, unless the model reads it, in which case its value must."""
    if isinstance(written, str):
        return written == typed
    return written == float(typed) if used else f"{written:.15g}" == typed


def assert_same(written, rows):
    for ours, theirs in zip(written, rows, strict=True):
        assert all(map(is_same, ours, theirs, [False, True, True, False])), (ours, theirs)


FORMATS = ["", "o.csv", "o.tsv.gz", "o.xlsx", "o.parquet"]
AWKWARD = ["250.10", "250.1", "007", "1e5", "NA", "Total", "All", "East Total", "@ann", "-x", "<r>a</r>", "_x000D_"]
TEXTS = st.sampled_from(AWKWARD) | st.text('ab0.1 ,;"\t\né#수', max_size=7)
NUMBERS = st.sampled_from(["", "NA", "?", "4.50", "03", " 2"]) | st.floats(0, 9).map(repr)


@settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(TEXTS, NUMBERS, st.integers(0, 9).map(str), TEXTS), min_size=1, max_size=25),
    st.sampled_from([64, 2**20]),
)
def test_every_row_and_cell_comes_back_in_every_format(glassnet, model, monkeypatch, rows, block_bytes):
    monkeypatch.setattr(textfile, "SMALL_BLOCK_BYTES", block_bytes)
    for out in FORMATS:
        header, *written = predicted(glassnet, model, save([HEADER, *rows]), out)
        assert header == [*HEADER, "prediction"]
        assert_same(written, rows)


@pytest.mark.parametrize("out", FORMATS)
@pytest.mark.parametrize("first", [["Ann", "not asked", "refused", ""], ["S1", "<0.5", "<0.1", ""]])
def test_a_first_row_of_words_is_an_example(glassnet, model, first, out):
    rows = [first, ["Bo", "1", "2", "250.10"], ["Cy", "3", "4", "250.1"], ["Di", "5", "6", "250.00"]]
    written = predicted(glassnet, model, save([HEADER, *rows]), out)[1:]
    assert_same(written, rows)
    assert float(written[0][4]) == pytest.approx(gn.load(model).predict({"a": None, "b": None})[0])


@pytest.mark.parametrize("out", FORMATS)
def test_units_and_totals_stay_in_place_without_a_prediction(glassnet, model, out):
    rows = [["", "mm", "g", ""], ["East", "1", "2", ""], ["East", "3", "4", ""], ["East Total", "4", "6", ""], HEADER]
    written = predicted(glassnet, model, save([HEADER, *rows, ["West", "5", "1", ""]]), out)[1:]
    assert_same(written[:-1], rows)
    assert [row[4] != "" for row in written] == [False, True, True, False, False, True]
    assert "keeps 3 skipped rows in place" in glassnet("predict", model, "new.csv").err


def test_empty_and_repeated_names_stay_as_typed(glassnet, model):
    header = ["", "a", "b", "x", "x"]
    assert predicted(glassnet, model, save([header, "01234"]), "o.csv")[0] == [*header, "prediction"]


def test_a_sheets_errors_and_totals_pass_through(glassnet, model):
    with xlsxwriter.Workbook("new.xlsx") as book:
        sheet = book.add_worksheet()
        for place, row in enumerate([HEADER[:3], ["Bo", 1.125, 2], ["Cy", 8], ["Total", 9.125, 2]]):
            sheet.write_row(place, 0, row)
        sheet.write_formula("C3", "=1/0", None, "#DIV/0!")
    written = predicted(glassnet, model, "new.xlsx", "")
    assert [(row[0], row[2], bool(row[3])) for row in written[1:]] == [
        ("Bo", "2", True),
        ("Cy", "#DIV/0!", True),
        ("Total", "2", False),
    ]


def test_a_sheet_gets_text_for_what_it_cannot_hold(glassnet, model):
    noon = pl.Series([datetime.datetime(2024, 4, 3, 12)]).dt.replace_time_zone("Asia/Seoul")
    exact = pl.Series(["12345678901234567.89"]).cast(pl.Decimal(20, 2))
    pl.DataFrame({"a": [0.1 + 0.2], "b": [1], "noon": noon, "exact": exact}).write_parquet("new.parquet")
    a, _, noon, exact, _ = predicted(glassnet, model, "new.parquet", "o.xlsx")[1]
    assert (a, noon[:19], noon[-6:], exact) == (0.1 + 0.2, "2024-04-03 12:00:00", "+09:00", "12345678901234567.89")


@posix_only
@pytest.mark.parametrize("out", ["> o.csv", "--out o.csv", "--out o.xlsx", "--out o.parquet"])
def test_a_short_write_is_an_error(glassnet, model, out):
    save([HEADER, *([n, n / 70, 1, n**3] for n in range(600))])
    script = ["sh", "-c", f'ulimit -f 4; "$@" {out}', "sh", *COMMAND, "predict", model, "new.csv"]
    ended = subprocess.run(script, env=os.environ | {"PYTHONUNBUFFERED": "1"}, capture_output=True, text=True)
    assert ended.returncode == 2 and ended.stderr.startswith("Error: ") and len(ended.stderr.splitlines()) == 1
    assert {path.name for path in Path().iterdir()} == ({"new.csv", "o.csv"} if ">" in out else {"new.csv"})


def test_the_model_is_saved_though_nobody_reads_the_messages(glassnet):
    file = save([HEADER, *(["p", n / 7, n % 5, "ab"[n % 2]] for n in range(40))])
    arguments = ["train", file, "--target", "note", "--hidden", "4", "--epochs", "2"]
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
        job.stdout.close()
        assert b"Error" not in job.stderr.read()
    assert job.returncode == 141
    assert list(gn.load("new.glassnet").classes_) == ["a", "b"]


@posix_only
def test_a_kill_during_a_save_leaves_no_litter(glassnet, model, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    file = save([HEADER, *(["p", n / 7, n % 5, "ab"[n % 2]] for n in range(40))])
    assert glassnet("train", file, "--target", "note", "--hidden", 4, "--epochs", 2).status == 143
    assert glassnet("predict", model, file, "--out", "o.xlsx").status == 143
    assert [path.name for path in Path().iterdir()] == [file]


def test_arguments_are_not_taken_for_patterns(glassnet, model):
    Path("keep1.csv").write_text("older")
    file = save([HEADER, ["p", 1, "*", ""]])
    subprocess.run([*COMMAND, "predict", model, file, "--out", "keep[1].csv", "--missing", "*"], check=True)
    assert Path("keep1.csv").read_text() == "older" and "prediction" in Path("keep[1].csv").read_text()


@pytest.mark.parametrize(
    ("platform", "name", "typed"),
    [
        ("win32", "my model.glassnet", '"my model.glassnet"'),
        ("win32", "모델.glassnet", "모델.glassnet"),
        ("win32", "R&D.glassnet", '"R&D.glassnet"'),
        ("linux", "my model.glassnet", "'my model.glassnet'"),
    ],
)
def test_the_suggested_command_can_be_pasted(monkeypatch, platform, name, typed):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        assert terminal.pasteable(Path(name)) == typed


def test_the_playgrounds_files_have_fixed_types():
    types = {".css": "text/css", ".js": "text/javascript", ".html": "text/html", ".svg": "image/svg+xml"}
    for ending in types:
        mimetypes.add_type("text/plain", ending)
    make_server(0)
    files = (Path(gn.__file__).parent / "playground" / "static").rglob("*.*")
    assert {file.suffix: mimetypes.guess_type(file)[0] for file in files} == types


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({"cpu.max": "200000 100000\n"}, 2),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "250000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
        ({}, 64),
    ],
)
def test_threads_keep_to_a_containers_quota(monkeypatch, tmp_path, files, threads):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for name in ("GLASSNET_NUM_THREADS", "NUMBA_NUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    monkeypatch.setattr(team, "_CGROUP", tmp_path)
    assert team.available_threads() == threads
