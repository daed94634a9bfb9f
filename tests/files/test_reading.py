"""One table, saved in many ways, reads the same."""

import csv
import datetime
import gzip
import io
import re
import warnings
import zipfile

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

import glassnet as gn
from glassnet.errors import InputError
from glassnet.examples import PENGUINS
from glassnet.files import size_limits, textfile
from glassnet.files.reading import read_source

CLEAN = pl.read_csv(PENGUINS).gather_every(3)
HEADER, *BODY = list(csv.reader(io.StringIO(CLEAN.write_csv())))


def as_text(rows, delimiter=",", end="\n", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end, **options).writerows(rows)
    return text.getvalue()


def respelled(change, gap=""):
    """The table with each number's text changed, and this in each empty cell."""
    return [HEADER, *([change(c) if re.fullmatch(r"\d+\.\d+", c) else c or gap for c in row] for row in BODY)]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table [1].csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_source(path, **options)

    return read


def use_blocks(patch, size):
    patch.setattr(textfile, "BLOCK_BYTES", size)
    patch.setattr(textfile, "SMALL_BLOCK_BYTES", size // 2)


@pytest.fixture
def tiny_blocks(monkeypatch):
    use_blocks(monkeypatch, 1024)


TEXT = as_text([HEADER, *BODY])
SAME_TABLE = {
    "plain": TEXT,
    "excel utf-8": as_text([HEADER, *BODY], end="\r\n").encode("utf-8-sig"),
    "excel unicode text": as_text([HEADER, *BODY], "\t", "\r\n").encode("utf-16"),
    "utf-16 without a mark": TEXT.encode("utf-16-be"),
    "old mac line ends": as_text([HEADER, *BODY], end="\r"),
    "no last line end": TEXT.rstrip(),
    "gzip": gzip.compress(TEXT.encode()),
    "pipes": as_text([HEADER, *BODY], "|"),
    "all quoted": as_text([HEADER, *BODY], quoting=csv.QUOTE_ALL),
    "quoted after spaces": as_text([HEADER, *BODY], quoting=csv.QUOTE_ALL).replace(",", ", "),
    "decimal commas": as_text(respelled(lambda c: c.replace(".", ",")), ";"),
    "quoted decimal commas": as_text(respelled(lambda c: c.replace(".", ","))),
    "thousands": as_text(respelled(lambda c: f"{float(c):,}")),
    "european thousands": as_text(respelled(lambda c: f"{float(c):,}".translate({44: ".", 46: ","})), ";"),
    "question marks": as_text(respelled(str, "?")).replace(",", ", "),
    "r": as_text(respelled(str, "NA")),
    "aligned by spaces": as_text(respelled(str, "NA")).replace(",", "   "),
    "separator line": "sep=;\n" + as_text([HEADER, *BODY], ";"),
    "title": as_text([["Survey"] + [""] * 7, [""] * 8, HEADER, *BODY, [""] * 8]),
    "export details": "Exported,2024-05-01\nRows,115\n\n" + TEXT,
    "comments": "# made by hand, in May\n# version 2\n" + TEXT + "\nSource: Palmer Station\n",
    "group names": as_text([["", "", "bill", "bill", "body", "body", "", ""], HEADER, *BODY]),
    "units": as_text([HEADER, ["", "", "mm", "mm", "mm", "g", "", ""], *BODY]),
    "total": as_text([HEADER, *BODY, ["Total", "", "1", "2", "3", "4", "", ""]]),
    "joined files": as_text([HEADER, *BODY[:60], [], HEADER, *BODY[60:]]),
    "spare delimiter in the rows": as_text([HEADER, *([*row, ""] for row in BODY)]),
}


@pytest.mark.parametrize("form", SAME_TABLE)
@pytest.mark.parametrize("block_bytes", [textfile.BLOCK_BYTES, 1024])
def test_every_form_reads_as_the_clean_table(read, monkeypatch, form, block_bytes):
    use_blocks(monkeypatch, block_bytes)
    table = read(SAME_TABLE[form]).table
    assert table.schema == CLEAN.schema
    assert table.rows() == CLEAN.rows()


@pytest.mark.parametrize(
    ("encoding", "male", "female"),
    [
        ("cp949", "수컷", "암컷"),
        ("cp932", "オス", "メス"),
        ("cp1252", "mâle", "Weibchen groß"),
        ("utf-8", "£", "°C"),
        ("cp1252", "£", "°C"),
        ("cp932", "東京", "大阪"),
        ("cp1251", "муж", "жен"),
    ],
)
def test_encodings_are_found_and_named(read, encoding, male, female):
    source = read(TEXT.replace("female", female).replace("male", male).encode(encoding))
    assert source.conventions.encoding == encoding
    assert set(source.table["sex"]) == {male, female, None}


def test_the_encoding_can_first_show_late_in_a_file(read, tiny_blocks):
    source = read(("name,x\n" + "plain,1\n" * 40_000 + "München,2\nKöln,3\n" * 20).encode("cp1252"))
    assert (source.conventions.encoding, source.table["name"][-1]) == ("cp1252", "Köln")


def test_a_wrong_encoding_is_named(read):
    with pytest.raises(InputError, match=r"not all utf-8 text.*`encoding=`"):
        read("a,b\né,1\n".encode("cp1252"), encoding="utf-8")
    with pytest.raises(InputError, match='no encoding "klingon"'):
        read(TEXT, encoding="klingon")


def test_without_a_header_the_target_is_found_by_position(read):
    source = read(as_text(BODY), target="1")
    assert (source.target, source.table.columns[-1]) == ("column_1", "column_8")
    assert source.table.rows() == CLEAN.rows()


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1,2,3\n4,1,6\n9,2,0\n", ["column_1", "column_2", "column_3"], 3),
        ("0,1,2\n4.5,1.2,6\n9.1,2.2,0\n", ["0", "1", "2"], 2),
        ("land,2019,2020\nPeru,5,4\nChad,7,3\n", ["land", "2019", "2020"], 2),
        ("0,1,y\n5,4,1\n7,3,0\n", ["0", "1", "y"], 2),
        ("cap,smell\nflat,none\nround,foul\nflat,foul\n", ["cap", "smell"], 3),
        ("flat,none\nround,foul\nflat,foul\nround,none\n", ["column_1", "column_2"], 4),
        ("text,spam\nhello,ham\nbuy,spam\n", ["text", "spam"], 2),
        ("x\n1,5\n2,25\n", ["x"], 2),
        ("grade,x\nGood,1\nAverage,2\n", ["grade", "x"], 2),
        ("year,x\n2020,1\n2021,3\nAverage,2\n", ["year", "x"], 2),
        ("^a$,*\n1,b\n", ["^a$_", "*_"], 1),
        ("a,?,?\nb,1,2\nc,4,3\n", ["column_1", "column_2", "column_3"], 3),
        (",x\n0,5.5\n1,6.5\n", ["column_1", "x"], 2),
        ('"x","y"\n"1",5,6\n"2",7,3\n', ["column_1", "x", "y"], 2),
        ("x,x,X\n1,5,2\n", ["x", "x_2", "X"], 1),
        ("x,y,\n1,5,\n2,3,\n", ["x", "y"], 2),
        ("full name\nAda Byron\nAlan Turing\n", ["full name"], 2),
        ("x\n1.5\n", ["x"], 1),
        ("PAR1,PAR2\n1,2\n", ["PAR1", "PAR2"], 1),
    ],
)
def test_headers(read, text, names, rows):
    table = read(text).table
    assert (table.columns, table.height) == (names, rows)


def test_a_title_that_is_the_targets_name_is_no_header(read):
    assert read("species\n\n" + TEXT, target="species").table.equals(CLEAN)


def test_options_override_the_header(read):
    assert read("1,2\n3,4\n5,1\n", header=True).table.to_dict(as_series=False) == {"1": [3, 5], "2": [4, 1]}
    assert read("a,b\nc,d\n", header=False).table.height == 2
    assert read("a,b\nc,d\n1,2\n", header_row=2).table.columns == ["c", "d"]


@pytest.mark.parametrize(
    "labels", [["007", "010"], ["None", "Some"], ["1.0", "2.50"], ["TRUE", "FALSE"], ["None", "1", "2"]]
)
def test_labels_come_back_as_typed(read, labels):
    source = read("x,y\n" + "".join(f"{n},{label}\n" for n, label in enumerate(labels * 3)), target="Y")
    assert source.labels.to_list() == labels * 3


def test_categories_stay_text(read):
    assert read("zone,x\n1.10,2\n1.1,3\n", categories=["Zone"]).table["zone"].to_list() == ["1.10", "1.1"]


def test_na_among_text_follows_the_files_numbers(read):
    namibia, r_file = "land,x\nNA,1\nZA,2\n", "land,x\nNA,1\nZA,NA\n"
    for text, options, expected in [
        (namibia, {}, "NA"),
        (r_file, {}, None),
        (namibia, {"missing": ["NA"]}, None),
        (r_file, {"missing": [""]}, "NA"),
    ]:
        assert read(text, **options).table["land"][0] == expected
    assert '"NA" counts as a value' in read(namibia).notes[0].text
    assert '"NA" counts as missing' in read(r_file).notes[1].text


def test_a_missing_code_is_matched_as_a_number(read):
    assert read("x,y\n-999.0,1\n2.5,-999\n", missing=["-999"]).table.rows() == [(None, 1), (2.5, None)]


def test_other_columns_settle_an_ambiguous_one(read):
    source = read('a,b,from,to\n"1,037","2,5",03/04/2024,25/04/2024\n')
    assert source.table.row(0)[:3] == (1.037, 2.5, datetime.datetime(2024, 4, 3))
    assert read('a,b\n"1,037",2.5\n').table["a"][0] == 1037


def test_what_nothing_settles_is_named_and_can_be_overridden(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text('sold,day\n"1,037",03/04/2024\n"2,500",05/06/2024\n')
    with pytest.raises(InputError, match=r'"sold".*"1,037" may be 1037 or 1.037. Give decimal="." or decimal=","'):
        gn.read_table(path)
    with pytest.raises(InputError, match=r'"day".*Give date_order="dmy" or date_order="mdy"'):
        gn.read_table(path, decimal=".")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert gn.read_table(path, decimal=",", date_order="dmy").row(0) == (1.037, datetime.datetime(2024, 4, 3))


@pytest.mark.parametrize("late", ["007", "2.5", "?", "nan", "about 5", "1,5", "1,234.5", "$3", "x\n" * 3])
@pytest.mark.parametrize("early", ["{}", "{}.25", "{}.125"])
def test_a_late_surprise_reads_as_it_would_in_a_short_file(read, monkeypatch, early, late):
    cells = [early.format(n) for n in range(1, 400)]
    text = as_text([["x", "y"], *([cell, "a"] for cell in [*cells, late, *cells])])
    whole = read(text).table
    use_blocks(monkeypatch, 1024)
    in_blocks = read(text).table
    assert in_blocks.schema == whole.schema
    assert in_blocks.rows() == whole.rows()


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.lists(st.tuples(st.text('ab ,;"\né#', max_size=9), st.floats(allow_nan=False)), min_size=1, max_size=40),
    st.sampled_from(",;\t"),
    st.sampled_from([64, 2**20]),
)
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, rows, delimiter, block_bytes):
    rows = [(f"<{text}>", number) for text, number in rows]
    path = tmp_path_factory.mktemp("round") / "t.csv"
    path.write_bytes(as_text([("text", "number"), *rows], delimiter).encode())
    with pytest.MonkeyPatch.context() as patch:
        use_blocks(patch, block_bytes)
        assert read_source(path, decimal=".").table.rows() == rows


def test_a_stray_quotation_mark_is_text(read, tiny_blocks):
    table = read("item,n\n" + "bolt,1\n" * 300 + '5" nail,2\n' + "nut,3\n" * 300).table
    assert (table.height, table["item"][300]) == (601, '5" nail')


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n,,\n", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Row 3 .* has 3 cells, but the table has 2"),
        ('a,b\nx,1\ny,5\nz,6\n"open,2\ny,3\n', "Row 5 .* quotation mark"),
        ('a,b\nx,1\ny,5\nz,6\n"open,2\ny,3\n"again,4\nz,5\n', "Row 5 .* quotation mark"),
        ('[{"a": 1, "b": 2}]', "JSON"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "not a table|not text|not all"),
        (gzip.compress(TEXT.encode())[:300], "damaged or unfinished gzip"),
        (b"PK\x03\x04 and no more", "damaged"),
        (b"PAR1\x15\x00 and no more", "damaged or unfinished Parquet"),
        (",".join(f"c{n}" for n in range(20_001)), "20,001 columns"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_missing_file_or_column_is_named(read, tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        gn.read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match=r'"speces" is missing from .*Did you mean "species"\?'):
        read(TEXT, target="speces")
    with pytest.raises(InputError, match="numbered 1 to 8"):
        read(TEXT, target="9")


def test_packed_files_may_not_swell_without_limit(read, monkeypatch):
    monkeypatch.setattr(size_limits, "FREE_EXPANSION_BYTES", 2**16)
    swollen = b"a,b\n" + b"1,1\n" * 2**19
    archive, parquet = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/worksheets/sheet1.xml", swollen)
    pl.select(a=pl.repeat(None, 10**7, dtype=pl.Int8)).write_parquet(parquet, row_group_size=10**7)
    joined = gzip.compress(swollen) + gzip.compress(b"1,1\n")  # its stated size is that of the last part only
    for content in (gzip.compress(swollen), joined, archive.getvalue(), parquet.getvalue()):
        with pytest.raises(InputError, match="unpacks to over"):
            read(content)


def workbook(sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in enumerate(rows):
                sheet.write_row(place, 0, row)
    return file.getvalue()


def test_a_workbook_reads_its_largest_sheet_or_the_one_asked_for(read):
    content = workbook(
        {"Notes": [["note"], ["see data"]], "Data": [[], ["Survey"], HEADER, *CLEAN.rows(), ["Total", None, 9]]}
    )
    source = read(content)
    assert source.table.rows() == CLEAN.rows()
    assert 'the sheet "Data"' in source.notes[0].text
    assert read(content, sheet="notes").table.rows() == read(content, sheet="1").table.rows() == [("see data",)]
    assert read(content, header_row=3).table.columns == HEADER
    with pytest.raises(InputError, match='Its sheets are "Notes" and "Data"'):
        read(content, sheet="Dta")


def test_a_workbook_keeps_its_values_exactly(read):
    day, moment = datetime.datetime(2024, 4, 3), datetime.datetime(2024, 4, 3, 14, 30)
    rows = [(1.5e-12, "007", day, True, 0.125), (0.1234567890123456, "010", moment, False, None)]
    content = workbook({"Data": [list("abcde"), rows[0], (*rows[1][:4], "n/a")]})
    assert read(content).table.rows() == rows


def test_a_cell_far_from_the_table_is_refused_before_the_sheet_is_loaded(read):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "x")
        sheet.write("XFD1048576", 1)
    with pytest.raises(InputError, match="stray cell"):
        read(file.getvalue())


def test_parquet_types_are_simplified(read):
    file = io.BytesIO()
    noon = datetime.datetime(2024, 4, 3, 12)
    pl.DataFrame(
        {
            "small": pl.Series([1, 2], dtype=pl.UInt8),
            "gap": pl.Series([0.5, float("nan")], dtype=pl.Float32),
            "code": pl.Series(["1", "2"], dtype=pl.Categorical),
            "when": pl.Series([noon, None]).dt.replace_time_zone("Asia/Seoul"),
            "tags": [["a"], []],
        }
    ).write_parquet(file)
    source = read(file.getvalue())
    assert source.table.rows() == [(1, 0.5, "1", noon.replace(hour=3)), (2, None, "2", None)]
    assert 'Left out column "tags"' in source.notes[0].text
