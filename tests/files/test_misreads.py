"""Cells with more than one reading are read rightly, or refused with the cause."""

from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import glassnet as gn
from glassnet.files import textfile
from glassnet.files.reading import read_source

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
QUICK = ["--hidden", 4, "--epochs", 2, "--out", "m"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(file, **columns):
    pl.DataFrame({name: [*map(str, cells)] for name, cells in columns.items()}).write_csv(file)
    return file


def read(cells, name="c", **options):
    return gn.read_table(write("t.csv", **{name: cells}, k=["a"] * len(cells)), **options)[name].to_list()


def days(first, count, step):
    return [datetime(*first) + timedelta(step * n) for n in range(count)]


def shuffled(cells):
    return [cells[place] for place in np.random.default_rng(0).permutation(len(cells))]


MONTHS = [datetime(2015 + n // 12, 1 + n % 12, 1) for n in range(108)]
COLUMNS_OF_DATES = {
    "three": [datetime(2023, 1, 15), datetime(2023, 2, 28), datetime(2024, 3, 31)],
    "a week": days((2023, 1, 15), 7, 1),
    "a year": days((2023, 1, 1), 365, 1),
    "two years, shuffled": shuffled(days((2022, 3, 1), 100, 7)),
    "twenty years": days((2002, 1, 1), 200, 37),
    "twelve years, shuffled": shuffled(days((2012, 1, 1), 120, 37)),
    "five shops": days((2023, 1, 1), 60, 3) * 5,
    "months": MONTHS,
    "months, shuffled": shuffled(MONTHS),
}


@pytest.mark.parametrize("form", ["%y-%m-%d", "%y.%m.%d", "%y/%m/%d", "%d/%m/%y", "%d.%m.%y", "%m/%d/%y"])
@pytest.mark.parametrize("name", COLUMNS_OF_DATES)
def test_the_sequence_and_span_of_short_dates_show_their_order(name, form):
    meant = COLUMNS_OF_DATES[name]
    assert read([day.strftime(form) for day in meant]) == meant


@pytest.mark.parametrize(
    ("cells", "readings", "options"),
    [
        (["23-01-15"], "23 January 2015 or 15 January 2023", ("dmy", "ymd")),
        (["15/01/23", "24/06/14", "19/03/19"], "15 January 2023 or 23 January 2015", ("dmy", "ymd")),
        (["31/12/15", "31/12/17", "31/12/16"], "31 December 2015 or 15 December", ("dmy", "ymd")),
        (["03/04/2024", "05/06/2024"], "03 April 2024 or 04 March 2024", ("dmy", "mdy")),
        (["01/02/2024", "01/03/2024", "01/04/2024"], "01 February 2024 or 02 January 2024", ("dmy", "mdy")),
    ],
)
def test_dates_that_nothing_settles_are_refused(cells, readings, options):
    advice = " or ".join(f'date_order="{order}"' for order in options)
    with pytest.raises(gn.InputError, match=f'Column "c" .* may be {readings}.* Give {advice}'):
        read(cells)
    assert read(cells, date_order="dmy")[0].day == int(cells[0][:2])


def test_monthly_figures_over_years_show_their_order():
    meant = shuffled(MONTHS)
    assert read([f"{day:%d/%m/%Y}" for day in meant]) == read([f"{day:%m/%d/%Y}" for day in meant]) == meant


def test_one_slip_does_not_put_the_year_first():
    meant = days((2023, 3, 1), 300, 1)
    assert read([*(f"{day:%d/%m/%y}" for day in meant), "31/02/23"]) == [*meant, None]


@pytest.mark.parametrize("cells", [[20240131, 20240201], [45322, 45323]])
def test_numbers_under_the_name_of_a_date_are_dates(cells):
    assert read(cells, "OrderDate") == read(cells, "day") == days((2024, 1, 31), 2, 1)
    assert read(cells, "sales_to_date") == read(cells, "steps_per_day") == cells
    assert read([*cells, 7], "date") == [*cells, 7]


NOW = date.today().year


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("c", [1955]),
        ("c", [1955, 1968, 1999, 2001, 2023]),
        ("c", range(1921, 2000)),
        ("c", range(NOW - 3, NOW + 30)),
        ("date_of_birth", range(1920, 1961)),
        ("dob", [NOW - 99, 1955]),
    ],
)
def test_a_short_year_is_in_the_past_unless_its_column_runs_on_from_now(name, years):
    assert read([f"03/14/{year % 100:02}" for year in years], name) == [datetime(year, 3, 14) for year in years]


def test_new_short_dates_lie_near_those_of_training(glassnet):
    born = days((1915, 1, 20), 60, 100)
    assert glassnet("train", write("t.csv", day=born, y=np.arange(60) / 7), "--target", "y", *QUICK).status == 0
    model, new = gn.load("m"), write("n.csv", day=["03/14/20"], k=["a"])
    assert gn.read_table(new, like=model)["day"][0] == datetime(1920, 3, 14)
    assert model.predict({"day": "03/14/20"}) == model.predict({"day": date(1920, 3, 14)})
    with pytest.raises(gn.InputError, match="like=model"):
        model.predict(gn.read_table(new))


@pytest.mark.parametrize("cells", [["1.250", "950"], ["1.257", "950", "2.113"], ["1.250", "2", "7"], ["1.250 €"]])
@pytest.mark.parametrize("rows_before", [0, 600])
def test_a_point_that_may_mark_thousands_is_refused(monkeypatch, cells, rows_before):
    monkeypatch.setattr(textfile, "BLOCK_BYTES", 1024)
    monkeypatch.setattr(textfile, "SMALL_BLOCK_BYTES", 512)
    for column in (cells[:1] * rows_before + cells * 400, cells[-1:] * rows_before + cells):
        with pytest.raises(gn.InputError, match=r'"c" .* may be \d\.\d+ or \d{4}\. Give decimal="\." or decimal=","'):
            read(column)
    assert read(cells, decimal=",")[0] == 1000 * read(cells, decimal=".")[0]


@pytest.mark.parametrize("cells", [["1.125", "2", "3.375"], ["1.250", "950.000", "0"], ["1.250", "950", "2.5"]])
def test_what_a_program_writes_needs_no_option(cells):
    assert read(cells) == [*map(float, cells)]


def test_an_ignored_column_need_not_be_settled(glassnet):
    file = write("t.csv", sold=["1,037", "2,500"] * 20, x=range(40, 0, -1), k="ab" * 20, y="ppqq" * 10)
    assert 'Give --decimal "." or --decimal ","' in glassnet("train", file, "--target", "y", *QUICK).err
    assert glassnet("train", file, "--target", "y", "--ignore", "sold", *QUICK).status == 0


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        (["250000", "1.2 million", "480000"], [250_000, 1_200_000, 480_000]),
        (["$250,000.00", "$1.2M", "$3 billion", "$40k"], [250_000, 1_200_000, 3e9, 40_000]),
        (["1,5 Mio €", "300 €"], [1_500_000, 300]),
        (["3.5만", "9000"], [35_000, 9000]),
        (["70 kg", "0", "72 kg", "68"], [70, 0, 72, 68]),
        (["12%", "0.15"], [0.12, 0.15]),
    ],
)
def test_multipliers_and_units_that_were_left_off(cells, meant):
    assert read(cells) == meant


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["3", "18 months", "4"], 'with and without "months", such as "18 months" and "3"'),
        (["12%", "15", "14%"], 'with and without "%"'),
        ([*range(250_000, 250_020), "1.2M"], '"1.2M" among its numbers'),
        ([*(f"{n} kg" for n in range(60, 80)), "154 lb"], 'mixes the units "kg" and "lb"'),
    ],
)
def test_a_column_in_two_units_is_refused(cells, cause):
    with pytest.raises(gn.InputError, match=cause):
        read(cells)


PLAIN = {"x": [50 + n % 47 for n in range(80)], "share": [n / 100 for n in range(80)], "y": np.arange(80) % 9 / 7}


@pytest.fixture(params=["command", "dictionary", "frame"])
def plain_model(request, glassnet):
    if request.param == "command":
        assert glassnet("train", write("t.csv", **PLAIN), "--target", "y", *QUICK).status == 0
    else:
        x = gn.read_table(write("t.csv", **PLAIN)).drop("y")
        x = x if request.param == "frame" else x.to_dict(as_series=False)
        gn.Regressor(hidden=(4,), epochs=2).fit(x, PLAIN["y"]).save("m")
    return gn.load("m")


@pytest.mark.parametrize("cell", ["154 lb", "20%", "18 months", "60 months", "$9000.00", "60 million"])
def test_a_unit_is_refused_by_a_model_of_plain_numbers(glassnet, plain_model, cell):
    new = write("n.csv", x=[cell], share=[0.5], y=[1])
    for ended in (glassnet("predict", "m", new), glassnet("evaluate", "m", new, "--target", "y")):
        assert ended.status == 2 and 'Column "x"' in ended.err and "in training" in ended.err
    routes = [lambda: {"x": cell, "share": 0.5}, lambda: gn.read_table(new, like=plain_model)]
    for rows in routes if "million" in cell else [*routes, lambda: gn.read_table(new)]:
        with pytest.raises(gn.InputError, match=r'Column "x" .* in training'):
            plain_model.predict(rows())


def test_a_sheets_formats_are_taken_where_the_size_agrees(plain_model):
    new, expected = write("n.csv", x=["$60"], share=["20%"]), plain_model.predict({"x": 60, "share": 0.2})
    assert plain_model.predict({"x": "$60", "share": "20%"}) == plain_model.predict(gn.read_table(new)) == expected


def test_a_frame_that_was_made_from_a_read_one_keeps_its_units():
    columns = {"mass": [f"{n + 0.5} kg" for n in PLAIN["x"]], "share": [f"{n}%" for n in range(80)]}
    table = gn.read_table(write("t.csv", **columns, y=PLAIN["y"]))
    model = gn.Regressor(hidden=(4,), epochs=2).fit(table.drop("y").head(60), table["y"].head(60))
    np.testing.assert_array_equal(model.predict(table), model.predict(table.drop("y")))
    with pytest.raises(gn.InputError, match='is in "lb", but the model learned it in "kg"'):
        model.predict(gn.read_table(write("n.csv", mass=["70 lb"], share=["5%"])))
    with pytest.raises(gn.InputError, match='"share" of the table has no "%"'):
        model.predict({"mass": "70 kg", "share": "20"})


def test_codes_stay_apart_and_a_merge_of_spellings_is_said(glassnet):
    codes = write("t.csv", x=np.arange(40) / 7, y=["AAA", "Aaa", "aaa", "BBB"] * 10)
    assert glassnet("train", codes, "--target", "y", "--json", *QUICK).json["classes"] == ["AAA", "Aaa", "BBB", "aaa"]
    words = write("t.csv", x=np.arange(40) / 7, y=["Yes", "YES", "Yes", "no"] * 10)
    ended = glassnet("train", words, "--target", "y", "--json", *QUICK)
    assert ended.json["classes"] == ["Yes", "no"]
    assert 'In column "y", "Yes" and "YES" count as one value.' in ended.err


WORDS = {
    "utf-8": ["Łódź", "서울", "Αθήνα"],
    "utf-16": ["Łódź", "서울", "Αθήνα"],
    "cp949": ["서울", "부산", "대구"],
    "cp932": ["東京", "大阪", "名古屋"],
    "gb18030": ["北京", "上海", "广州"],
    "big5": ["台北", "高雄", "台中"],
    "cp1250": ["Łódź", "Kraków", "Gdańsk"],
    "cp1251": ["Москва", "Казань", "Пермь"],
    "cp1252": ["Århus", "Tromsø", "Besançon"],
    "cp1253": ["Αθήνα", "Πάτρα", "Βόλος"],
    "cp1254": ["İstanbul", "Eskişehir", "Muğla"],
}


@pytest.mark.parametrize("encoding", WORDS)
def test_a_few_words_in_the_cells_or_the_header_show_the_encoding(encoding):
    words = WORDS[encoding]
    Path("cells.csv").write_text("town,x\n" + "".join(f"{w},1\nplain,2\n" for w in words * 20), encoding=encoding)
    Path("header.csv").write_text(",".join(words) + "\n" + "1,2.5,a\n3,4.5,b\n" * 30, encoding=encoding)
    assert set(gn.read_table("cells.csv")["town"]) == {*words, "plain"}
    assert gn.read_table("header.csv").columns == words


@pytest.mark.parametrize("cells", [["£5", "£6", "£7.50"], ["20°C", "25°C"], ["España"], ["5 €", "6 €"], ["naïve"]])
def test_western_signs_alone_are_cp1252(cells):
    Path("t.csv").write_text("c,x\n" + "".join(f"{cell},1\n" for cell in cells), encoding="cp1252")
    assert read_source("t.csv", categories=["c"]).table["c"].to_list() == cells


@pytest.mark.parametrize("encoding", ["cp1250", "utf-16"])
def test_every_command_names_the_encoding_and_shows_a_cell(glassnet, encoding):
    rows = "".join(f"{['Łódź', 'Kraków'][n % 2]},{n / 7},{'ab'[n % 3 > 0]}\n" for n in range(40))
    Path("t.csv").write_text(f"town,x,y\n{rows}", encoding=encoding)
    for command in (
        ["train", "t.csv", "--target", "y", *QUICK],
        ["predict", "m", "t.csv"],
        ["evaluate", "m", "t.csv"],
        ["explain", "m", "t.csv", "--row", 1],
    ):
        ended = glassnet(*command)
        assert f'Read t.csv as {encoding} text, with cells such as "Łódź".' in ended.out + ended.err
    assert glassnet("predict", "m", "t.csv").table["town"][0] == "Łódź"
