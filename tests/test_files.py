"""Files as people save them are read as the clean file is, or refused with a remedy."""

import csv
import datetime
import gzip
import io
import os
import re
import stat
import warnings
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gceals import read_table
from gceals.data.columns import ClusteringWarning
from gceals.data.encoding import TableEncoder
from gceals.files import sources, workbooks, writing
from gceals.files import text as text_rows
from gceals.files.drafts import atomic_path
from gceals.files.writing import write_table

CLEAN = pd.DataFrame(
    {
        "code": [f"{n:05}" for n in (7, 123, 45, 900, 31, 62, 88, 19)],
        "income": [1250.5, 980.0, 23400.25, np.nan, 15000.0, 720.75, 1999.0, 54000.5],
        "share": [0.125, 0.5, 0.07, 0.33, 0.9, 0.01, 0.25, 0.6],
        "town": ["München", "Köln", "São Paulo", "Köln", "München", "Köln", None, "München"],
        "member": ["yes", "no", "no", "yes", "yes", "no", "yes", "no"],
        "since": pd.date_range("2021-01-25", periods=8, freq="41D"),
    }
)
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")


def read(data, **options):
    """Return the table in some text or bytes, and its warnings as one text."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ClusteringWarning)
        table = read_table(io.BytesIO(data.encode() if isinstance(data, str) else data), **options)
    return table, "\n".join(str(warning.message) for warning in caught)


def respelled(name, spell, **options):
    column = CLEAN[name].map(spell, na_action="ignore")
    return CLEAN.assign(**{name: column}).to_csv(index=False, **options)


def workbook(*sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, lines in sheets:
        sheet = book.create_sheet(title)
        for line in lines:
            sheet.append([None if pd.isna(cell) else cell for cell in line])
    book.save(file := io.BytesIO())
    return file.getvalue()


def german(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


GRID = [list(CLEAN.columns), *CLEAN.to_numpy().tolist()]
FORMS = {
    "tabs": lambda: CLEAN.to_csv(index=False, sep="\t"),
    "bars": lambda: CLEAN.to_csv(index=False, sep="|"),
    "decimal commas": lambda: CLEAN.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": lambda: CLEAN.to_csv(index=False, decimal=","),
    "spaces after commas": lambda: TEXT.replace(",", ", "),
    "separator line": lambda: "sep=;\n" + TEXT.replace(",", ";"),
    "trailing separators": lambda: TEXT.replace("\n", ",\n"),
    "Windows lines": lambda: TEXT.replace("\n", "\r\n"),
    "old Mac lines": lambda: TEXT.replace("\n", "\r"),
    "NUL padding": lambda: TEXT.replace("Paulo", "Paulo\0"),
    "byte-order mark": lambda: TEXT.encode("utf-8-sig"),
    "Windows encoding": lambda: TEXT.encode("cp1252"),
    "UTF-16": lambda: TEXT.replace(",", "\t").encode("utf-16"),
    "gzip": lambda: gzip.compress(TEXT.encode()),
    "empty rows": lambda: TEXT.replace("\n00900", "\n\n,,,,,\n00900") + "\n,,,,,\n",
    "title": lambda: "Members, by town\nExported,2024-05-01\n\n" + TEXT,
    "group names": lambda: "Who,Money,,Details,,\n" + TEXT,
    "group names repeated": lambda: "Who,Money,Money,More,More,More\n" + TEXT,
    "rule of dashes": lambda: TEXT.replace("since\n", "since\n---,---,---,---,---,---\n"),
    "total with a count": lambda: TEXT + "Total (8 members),97351,,,,\n",
    "units": lambda: TEXT.replace("since\n", "since\n,EUR,%,,,\n"),
    "total and source": lambda: TEXT + "Total,97351,,,,\n\nOur own records\n",
    "repeated header": lambda: TEXT.replace("00900", TEXT.partition("\n")[0] + "\n00900"),
    "dollars": lambda: respelled("income", "${:,.2f}".format),
    "euros": lambda: respelled("income", lambda x: german(x) + " €", sep=";", decimal=","),
    "spaced thousands": lambda: respelled("income", lambda x: f"{x:,.2f}".replace(",", "\xa0")),
    "a unit": lambda: respelled("income", "{} Rand".format),
    "percent": lambda: respelled("share", "{:.1%}".format),
    "stray spaces": lambda: TEXT.replace("Köln", " KÖLN ", 1).replace("town", " town "),
    "true and false": lambda: respelled("member", {"yes": "TRUE", "no": "False"}.get),
    "y and n": lambda: respelled("member", {"yes": "Y", "no": "n"}.get),
    **{f"missing {x}": lambda x=x: CLEAN.to_csv(index=False, na_rep=x) for x in ("N/A", "-", "?")},
    **{
        f"dates {shape}": lambda shape=shape: CLEAN.to_csv(index=False, date_format=shape)
        for shape in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y")
    },
    "workbook": lambda: workbook(("data", GRID)),
    "offset sheet": lambda: workbook(("data", [["Title"], [], *([None, *row] for row in GRID)])),
    "second sheet": lambda: workbook(("notes", [["Exported today"]]), ("data", GRID)),
    "Parquet": lambda: CLEAN.set_axis([9, 4, 7, 1, 30, 2, 8, 5]).to_parquet(),
}


@pytest.fixture(scope="module")
def encoder():
    return TableEncoder("none", ignore="code").fit(CLEAN)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_table(form, encoder):
    table, _ = read(FORMS[form]())
    assert list(table.columns) == list(CLEAN.columns)
    assert table["code"].tolist() == CLEAN["code"].tolist()
    np.testing.assert_allclose(table[["income", "share"]], CLEAN[["income", "share"]])
    np.testing.assert_allclose(encoder.transform(table), encoder.transform(CLEAN))


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ("title", "above the table (lines 1-2"),
        ("units", "lines 1-2 as one header"),
        ("total and source", "lines 10, 12, such as 'Total"),
        ("empty rows", "empty rows (lines 5-6)"),
        ("repeated header", "repeats of the header (line 5"),
        ("second sheet", "--sheet"),
        ("Windows encoding", "--encoding"),
    ],
)
def test_what_is_left_out_or_guessed_is_reported(form, words):
    assert words in read(FORMS[form]())[1]


def test_a_clean_file_gives_no_warning():
    assert read(TEXT + "\n\n")[1] == ""


def test_a_stray_word_is_reported_with_its_line():
    table, notes = read("Title\n" + TEXT.replace("15000.0", "lots"))
    assert table["income"].dtype == float
    assert "'lots' in row 7" in notes


@pytest.mark.parametrize(
    ("text", "flag", "option", "first"),
    [
        ("a;b\n1.250;x\n2.400;y\n", "--decimal", {"decimal": ","}, 1250),
        ("a\tb\n1,250\tx\n2,400\ty\n", "--decimal", {"decimal": ","}, 1.25),
        ("a,b\n01/02/2024,x\n03/04/2024,y\n", "--day-first", {"dayfirst": True}, "2024-02-01"),
    ],
)
def test_ambiguity_names_the_flag_that_settles_it(text, flag, option, first):
    with pytest.raises(ValueError, match=f"column 'a'.*{flag}"):
        read(text)
    assert str(read(text, **option)[0]["a"][0]).startswith(str(first))


def column_of(cells):
    return pd.DataFrame({"a": cells, "b": "x"}).to_csv(index=False)


SPEND = [str(7 * n + 3) for n in range(60)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TEXT + f",{CLEAN['income'].sum()},,,,\n", "totals as rows (line 10"),
        (TEXT.replace("00900", "Subtotal,25631,,,,\n00900"), "Left out totals (line 5"),
        (column_of([f"{'$¥'[n % 2]}{n}" for n in range(9)]), "mixes currencies ($, ¥)"),
        (column_of([*SPEND, *["pending", "<100"] * 10]), "'pending' in row 62"),
        (
            workbook(("s", [["a", "b"], [1, "=A2"], [5, "=A3"]])),
            "Column B has formulas that were saved without their values, such as B2",
        ),
    ],
    ids=["unlabelled total", "subtotal", "currencies", "many stand-ins", "formulas"],
)
def test_doubtful_cells_are_reported(text, words):
    assert words in read(text)[1]


def test_a_few_formulas_without_values_are_named_once():
    lines = [["a", "b", "c"], [1, 2, 3], [4, "=A3", 6], [7, "=A4", "=A4"], [2, 9, 5]]
    table, said = read(workbook(("s", lines)))
    assert table["b"].isna().tolist() == [False, True, True, False]
    assert said.count("formulas") == 1 and "such as B3" in said and "Likewise in 'C'" in said


def with_cell(xml):
    """Return a workbook whose cell B3 is `xml`, in which the prefix `x:` may be used."""
    plain = zipfile.ZipFile(io.BytesIO(workbook(("s", [["a", "b"], [1, 2], [4, 5], [7, 3]]))))
    start = f'<worksheet xmlns:x="{openpyxl.xml.constants.SHEET_MAIN_NS}"'.encode()
    with zipfile.ZipFile(file := io.BytesIO(), "w") as changed:
        for name in plain.namelist():
            part = re.sub(rb'<c r="B3".*?</c>', xml.encode(), plain.read(name))
            changed.writestr(name, part.replace(b"<worksheet", start))
    return file.getvalue()


@pytest.mark.parametrize(
    ("xml", "lacks_value"),
    [
        ('<c r="B3"><f>A3</f></c>', True),
        ('<c r="B3" t="str"><f>A3</f></c>', True),
        ('<c t="n" r="B3">\n <f t="shared" si="0"/>\n <v></v>\n</c>', True),
        ('<x:c r="B3"><x:f>A3</x:f></x:c>', True),
        ('<c r="B3"><f>A3</f><v>4</v></c>', False),
        ('<c r="B3"><f t="shared" si="0"/><v>4</v></c>', False),
        ('<c r="B3" t="str"><f>IF(A3&gt;5,A3,"")</f><v></v></c>', False),
        ('<c r="B3" t="str"><f>""</f><v/></c>', False),
        ('<c r="B3"/>', False),
    ],
)
def test_a_formula_is_reported_only_if_it_lacks_a_value(xml, lacks_value):
    assert ("such as B3" in read(with_cell(xml))[1]) == lacks_value


def test_a_formula_is_found_wherever_a_piece_of_the_sheet_ends(monkeypatch):
    data = with_cell('<c r="B3"><f>A3</f></c>')
    for size in range(300, 700, 13):
        monkeypatch.setattr(workbooks, "_PIECE", size)
        assert "such as B3" in read(data)[1]


def test_one_leading_zero_is_a_slip_unless_the_column_has_one_width():
    assert read(column_of([*SPEND, "09"]))[0]["a"].iloc[-1] == 9
    assert read(column_of([*map(str, range(10_100, 10_160)), "01067"]))[0]["a"].iloc[-1] == "01067"


def in_kilograms_and(unit):
    return [f"{number} {unit if n % 2 else 'kg'}" for n, number in enumerate(SPEND)]


@pytest.mark.parametrize(("unit", "size", "words"), [("lb", 0.45359237, ""), ("", 1, "as 'kg'.")])
def test_a_measurement_is_read_in_one_unit(unit, size, words):
    table, said = read(column_of(in_kilograms_and(unit)))
    np.testing.assert_allclose(table["a"], np.array(SPEND, float) * np.resize([1, size], 60))
    assert words in said and bool(said) == bool(words)


def test_a_measurement_that_is_not_read_as_one_gets_a_warning():
    with pytest.warns(ClusteringWarning, match="'a' was not read as numbers.*3 kg"):
        TableEncoder().fit(pd.DataFrame({"a": in_kilograms_and("ml"), "b": np.sqrt(range(60))}))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1950, 2049), st.sets(st.integers(0, 45), max_size=6))
def test_short_years_stay_together(latest, ages):
    years = [latest - age for age in sorted(ages | {0})] * 2
    table, _ = read(column_of([f"1/13/{year % 100:02}" for year in years]))
    assert table["a"].dt.year.tolist() == years


def test_other_columns_settle_an_ambiguous_one():
    table, _ = read("a;b;c;d\n1.250;1,5;01/02/2024;25/02/2024\n2.400;2;03/04/2024;01/01/2024\n")
    assert table["a"][0] == 1250
    assert table["c"][0].month == 2


@pytest.mark.parametrize(
    ("text", "names", "n_rows"),
    [
        ("5.1,3.5,a\n4.9,3.0,b\n4.7,3.2,a\n", ["column_1", "column_2", "column_3"], 3),
        ("0,1,2\n5.1,3.5,1.4\n4.9,3.0,1.4\n", ["0", "1", "2"], 2),
        ("country,2022,2023\nPeru,4,5\nChad,2,3\n", ["country", "2022", "2023"], 2),
        (",x\n0,1.5\n1,2.5\n", ["column_1", "x"], 2),
        ("x\n1.5\n2.5\n3.5\n", ["x"], 3),
        ("a,b\nx,y\nz,y\nx,w\n", ["a", "b"], 3),
        ("a,a,b\n1,2,3\n4,5,7\n", ["a", "a_2", "b"], 2),
        ("a,b,c\nx,NA,NA\ny,1,2\nz,3,4\nw,5,6\n", ["a", "b", "c"], 4),
        ("a,b,c\nx,1,2\ny,3,4\nz,5,6\nw,,\n", ["a", "b", "c"], 4),
        ("kind,n\nTotal,1\nPart,2\nTotal,3\n", ["kind", "n"], 3),
        ("a,b\n-,-\n1,2\n3,5\n", ["a", "b"], 3),
        ("a,b\n", ["a", "b"], 0),
    ],
)
def test_headers_and_last_rows(text, names, n_rows):
    table, _ = read(text)
    assert (list(table.columns), len(table)) == (names, n_rows)


def test_options_overrule_the_guesses():
    assert read("a,b\nx,y\n", header_row=0)[0].shape == (2, 2)
    assert list(read("a,b\nc,d\n1,2\n", header_row=2)[0].columns) == ["c", "d"]
    assert read("a:b\n1:2\n", separator=":")[0]["b"][0] == 2
    assert read("a,b\nŁódź,1\n".encode("cp852"), encoding="cp852")[0]["a"][0] == "Łódź"
    book = workbook(("one", GRID), ("two", [["x"], [1], [2]]))
    assert list(read(book, sheet="two")[0]) == list(read(book, sheet=1)[0]) == ["x"]


def test_long_numbers_keep_their_digits():
    assert read("a,b\n9007199254740993,1\n9007199254740995,2\n")[0]["a"][0] == "9007199254740993"


def test_parquet_types():
    days = [datetime.date(2024, 1, 2), None]
    frame = pd.DataFrame({"price": [Decimal("1.250"), None], "day": days, "tags": [[1], [2, 3]]})
    table, _ = read(frame.to_parquet())
    assert table["price"][0] == 1.25
    assert table["day"].dtype.kind == "M"
    assert table["tags"].nunique() == 2


def zipped(name, data):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (lambda: b"", {}, "is empty"),
        (lambda: "x\n1,5\n2,25\n3,1\n", {}, "--separator"),
        (lambda: bytes(range(256)) * 9, {}, "not CSV"),
        (lambda: b"\xd0\xcf\x11\xe0" + bytes(99), {}, "Save it as xlsx"),
        (lambda: zipped("a.txt", "a"), {}, "not CSV"),
        (lambda: FORMS["workbook"]()[:-200], {}, "damaged"),
        (lambda: FORMS["Parquet"]()[:-20], {}, "damaged"),
        (lambda: FORMS["gzip"]()[:-20], {}, "damaged"),
        (FORMS["workbook"], {"sheet": "nope"}, "Its sheets are 'data'"),
        (FORMS["Windows encoding"], {"encoding": "utf-8"}, "--encoding"),
        (lambda: TEXT, {"encoding": "nope"}, "no encoding 'nope'"),
        (lambda: TEXT.replace("São Paulo", "São, Paulo"), {}, "line 4 has 7 cells"),
        (lambda: TEXT.replace("São", '"São'), {}, "line 4 has an unmatched quote"),
        (lambda: "a," * 30_000 + "a\n" + "1," * 30_000 + "1\n", {}, "limit of 25,000"),
    ],
)
def test_bad_files_are_refused(data, options, words):
    with pytest.raises(ValueError, match=words):
        read(data(), **options)


@pytest.mark.parametrize(
    ("module", "limit", "form"),
    [
        (sources, "MAX_EXPANDED", "gzip"),
        (workbooks, "MAX_EXPANDED", "workbook"),
        (workbooks, "MAX_SHEET_CELLS", "workbook"),
        (text_rows, "MAX_LINE", "tabs"),
        (sources, "MAX_CELLS", "tabs"),
        (sources, "MAX_CELLS", "Parquet"),
        (sources, "MAX_BYTES", "Parquet"),
    ],
)
def test_limits(module, limit, form, monkeypatch):
    monkeypatch.setattr(module, limit, 40)
    with pytest.raises(ValueError, match="over the limit"):
        read(FORMS[form]())


CELLS = st.text(st.sampled_from("ab01 ,;\"'\n\r\t=-.é€"), max_size=6)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), st.sampled_from(["csv", "tsv"]))
def test_any_text_survives_writing_and_reading(tmp_path_factory, pairs, suffix):
    path = tmp_path_factory.getbasetemp() / f"round.{suffix}"
    table = pd.DataFrame([("k", *pair, "z") for pair in pairs], columns=["w", "x", "y", "z"])
    write_table(table, path, escape_formulas=False)
    options = {"separator": "," if suffix == "csv" else "\t", "encoding": "utf-8", "header_row": 1}
    back, _ = read(path.read_bytes(), as_typed=True, **options)
    assert back.to_numpy().tolist() == table.to_numpy().tolist()


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.lists(CELLS, max_size=4).map(",".join), max_size=6).map("\n".join))
def test_any_text_is_read_or_refused_in_words(text):
    try:
        table, _ = read(text)
    except ValueError as error:
        assert str(error).startswith(("Cannot read", "In column", "Column"))
        assert "()" not in str(error)
    else:
        assert table.columns.is_unique


RISKY = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =A1", "\t=A1", "=\nA1"]
HARMLESS = ["-1.5", "-1,5", "+12%", "-$40", "-", "a=b", "00123"]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.text("-+=@ \t./019a", max_size=4), min_size=1, max_size=4))
def test_a_column_that_looks_harmless_has_no_formula(cells):
    texts = pa.array(cells, pa.string())
    if writing._surely_harmless(*writing._laid_out(texts)):
        assert not writing._formulas(texts).any()


def test_formulas_are_neutralised_in_csv(tmp_path):
    table = pd.DataFrame({"=name": RISKY + HARMLESS})
    assert write_table(table, tmp_path / "out.csv") == len(RISKY) + 1
    with open(tmp_path / "out.csv", newline="") as file:
        cells = [row[0] for row in csv.reader(file)]
    assert cells == ["'" + cell for cell in ["=name", *RISKY]] + HARMLESS


def test_text_stays_text_in_a_workbook(tmp_path):
    texts = [*RISKY, "#N/A", "00123", "1234567890123456", "1e5"]
    table = pd.DataFrame({"=name": [*texts, "bell\a", "12.50"]})
    write_table(table, tmp_path / "out.xlsx", decimal=".")
    *cells, bell, number = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [(c.value, c.data_type) for c in cells] == [(t, "s") for t in ["=name", *texts]]
    assert bell.value.startswith("bell")
    assert (number.value, number.number_format) == (12.5, "0.00")


def test_a_workbook_refuses_what_it_would_cut(tmp_path):
    with pytest.raises(ValueError, match="too long"):
        write_table(pd.DataFrame({"a": ["x" * 40_000]}), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


def test_replacing_a_file_keeps_its_mode_and_links(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    with atomic_path(link) as draft:
        draft.write_text("new")
    assert link.is_symlink() and real.read_text() == "new"
    assert stat.S_IMODE(os.stat(real).st_mode) == 0o600
