"""No row, value or column of a real export is lost or misread in silence. Each is invented."""

import csv
import datetime
import io
import json
import re
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import gceals
from gceals.data.cells import CellFormat, parse
from gceals.data.encoding import TableEncoder
from gceals.files import conventions, rows, sources, text
from gceals.files.notes import Notes
from gceals.files.writing import write_table

N = 120
GROUP = [i % 2 for i in range(N)]
AGE = [30 + 25 * g + i * 5 % 9 for i, g in enumerate(GROUP)]
PLAN = [("basic", "gold")[g] for g in GROUP]
SPEND = [round(20 + 60 * g + i * 37 % 149 / 10 + 0.03, 2) for i, g in enumerate(GROUP)]
IDS = [3100000000 + 37 * i for i in range(N)]
REGIONS = ["North", "South", "East", "West"]
DATA = [list(row) for row in zip(AGE, PLAN, SPEND, strict=True)]
NAMES = ["age", "plan", "spend"]


def as_csv(lines, separator=",", **options):
    csv.writer(file := io.StringIO(), delimiter=separator, **options).writerows(lines)
    return file.getvalue()


def as_workbook(*sheets, merged=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, lines in enumerate(sheets):
        sheet = book.create_sheet(f"s{number}")
        for line in lines:
            sheet.append([None if cell == "" else cell for cell in line])
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(file := io.BytesIO())
    return file.getvalue()


def with_warnings(job):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = job()
    return result, "\n".join(str(one.message) for one in caught)


def read(data, **options):
    """Return the table in some rows, text or bytes, and its warnings as one text."""
    data = as_csv(data) if isinstance(data, list) else data
    file = io.BytesIO(data.encode() if isinstance(data, str) else data)
    return with_warnings(lambda: gceals.read_table(file, **options))


def encoded(data, **settings):
    """Return the used columns in their own units, each column's role, and all the warnings."""
    table, said = (data, "") if isinstance(data, pd.DataFrame) else read(data)
    encoder, more = with_warnings(lambda: TableEncoder(**settings).fit(table))
    return encoder.typed(table), {c.name: c.role for c in encoder.columns_}, said + more


def beside(cells, name="x"):
    return [["age", "plan", name], *zip(AGE, PLAN, cells, strict=True)]


def named_lines(said):
    listed = re.findall(r"lines? ((?:\d+(?:-\d+)?(?:, )?)+)", said, re.IGNORECASE)
    runs = re.findall(r"(\d+)(?:-(\d+))?", " ".join(listed))
    return {line for a, b in runs for line in range(int(a), int(b or a) + 1)}


# Rule 1: every line is accounted for


@pytest.mark.parametrize(("first", "second"), [(10, 50), (10, 11), (0, N - 1)])
@pytest.mark.parametrize("separator", ["\t", ","])
def test_two_stray_quotes_swallow_no_row(first, second, separator):
    items = {first: '"big pipe', second: 'pipe 12"'}
    lines = [[*NAMES, "item"], *([*row, items.get(i, "pipe")] for i, row in enumerate(DATA))]
    table, said = read("".join(separator.join(map(str, line)) + "\n" for line in lines))
    assert table["spend"].tolist() == SPEND and table["item"][first] == '"big pipe'
    assert f"lines {first + 2}-{second + 2}" in said


def test_a_real_cell_of_several_lines_stays_one_cell():
    addresses = ["1 High St\nBath", "2 Low Rd\nFlat 3, Hull\nUK"] * 60
    table, said = read(beside(addresses))
    assert table["x"].tolist() == addresses and not said


def grouped(label, above=False, last="Grand Total", summary=sum):
    lines = [["region", "visits", "spend"]]
    for k, region in enumerate(REGIONS):
        part = slice(30 * k, 30 * k + 30)
        group = [[region, *pair] for pair in zip(AGE[part], SPEND[part], strict=True)]
        total = [label.format(region), summary(AGE[part]), round(summary(SPEND[part]), 2)]
        lines += [total, *group] if above else [*group, total]
    return [*lines, [last, summary(AGE), round(summary(SPEND), 2)]]


@pytest.mark.parametrize(
    "lines",
    [
        grouped("{} Total"),
        grouped("Total for {}", last="TOTAL"),
        grouped("{} Ergebnis", last="Gesamtergebnis"),
        grouped("*", last="**"),
        grouped("", last=""),
        grouped("Yhteensä {}", last="Kaikki"),
        grouped("{}", above=True),
        grouped("{} Average", last="Average", summary=np.mean),
        grouped("Mean", last="Grand Total", summary=np.mean)[:-1],
        grouped("{} Count", last="Grand Count", summary=len),
    ],
    ids=lambda lines: str(lines[31][0]),
)
@pytest.mark.parametrize("form", [as_csv, as_workbook])
def test_subtotals_under_any_label_are_named_and_left_out(lines, form):
    table, said = read(form(lines))
    assert table["spend"].tolist() == SPEND
    totals = {number for number, line in enumerate(lines[1:], 2) if line[2] not in SPEND}
    assert totals <= named_lines(said) and len(said.splitlines()) <= 2


@pytest.mark.parametrize("ends", [(1, 40, 80, N), (40, 41, 42, 80, N)])
def test_a_group_of_one_row_hides_no_subtotal(ends):
    lines = [NAMES]
    for part in map(slice, (0, *ends), ends):
        lines += [*DATA[part], [sum(AGE[part]), "", round(sum(SPEND[part]), 2)]]
    table, said = read(lines)
    assert table["spend"].tolist() == SPEND and len(named_lines(said)) == len(ends)


@pytest.mark.parametrize(
    ("foot", "n_data"),
    [
        ([["Mean", 46.5, 57.4], ["SD", 12.8, 30.4], ["Min", 30, 20.03], ["Max", 63, 94.8]], 0),
        ([["Report made on 1 May by admin", "", ""]], 0),
        ([["Max", 41, 52.5]], 1),
        ([["Mary Ann Lee", "", ""]], 1),
    ],
)
def test_statistics_and_remarks_at_the_foot(foot, n_data):
    table, said = read([["name", "age", "spend"], *zip(PLAN, AGE, SPEND, strict=True), *foot])
    assert len(table) == N + n_data and len(named_lines(said)) == len(foot) - n_data


SAMPLES = [["sample", "visits", "spend"], *([f"S{i}", AGE[i], SPEND[i]] for i in range(N))]


@pytest.mark.parametrize("label", ["Mittelwert", "Overall", ""])
def test_a_row_of_means_at_the_foot_is_named(label):
    _, said = read([*SAMPLES, [label, round(np.mean(AGE), 2), round(np.mean(SPEND), 2)]])
    assert named_lines(said) == {N + 2}
    assert not read([*SAMPLES, [label, 46, 58.5]])[1]


def test_sums_carried_forward_are_totals():
    lines = SAMPLES[:1]
    for end in 30, 60, 90:
        sums = [sum(AGE[:end]), round(sum(SPEND[:end]), 2)]
        lines += [*SAMPLES[end - 29 : end + 1], ["Carried", *sums], ["Brought", *sums]]
    table, said = read([*lines, *SAMPLES[91:]])
    assert table["spend"].tolist() == SPEND and named_lines(said) == {32, 33, 64, 65, 96, 97}


@pytest.mark.parametrize(
    "foot",
    [
        [["Analysis", "Singleplex", ""], ["Control", "GAPDH", ""]],
        [[f"{number}. Provisional", "", ""] for number in range(20)],
    ],
)
def test_an_appendix_is_named_and_left_out(foot):
    table, said = read([*SAMPLES, [], *foot])
    assert table["spend"].tolist() == SPEND and len(named_lines(said)) == len(foot) + 1


def test_a_last_group_is_no_appendix():
    table, _ = read([*SAMPLES[:-5], [], ["South", "visits", "spend"], *SAMPLES[-5:]])
    assert table["spend"].dropna().tolist() == SPEND


def test_a_heading_among_numbers_is_named_and_left_out():
    table, said = read([NAMES, *DATA[:60], ["South", "", ""], *DATA[60:], [41, "", ""]])
    assert table["age"].tolist() == [*AGE, 41] and named_lines(said) == {62}


def test_totals_can_be_kept():
    table, said = read(grouped("{} Total"), keep_totals=True)
    assert len(table) == N + 4 and {32, 63, 94, 125} <= named_lines(said)


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: rng.integers(1, 6, (300, 3)),
        lambda rng: rng.integers(1, 6, (40, 60)),
        lambda rng: rng.poisson(0.3, (300, 20)),
        lambda rng: rng.normal(size=(20_000, 1)).round(2),
        lambda rng: rng.lognormal(3, 2, (300, 2)).round(),
        lambda rng: np.outer(np.arange(50), rng.random(3) * 99).round(2),
        lambda rng: np.outer(np.arange(60) % 3 + 1, rng.random(2) * 999).round(2),
    ],
)
def test_chance_makes_no_total(make):
    for seed in range(20):
        values, notes = make(np.random.default_rng(seed)).astype(float), Notes()
        numbers = {str(j): column for j, column in enumerate(values.T)}
        assert conventions.Totals(notes).data_rows(pd.DataFrame(numbers), numbers, True).all()
        assert not notes.take()


@pytest.mark.parametrize(
    "levels", [["good", "average", "below average"], ["Total hip", "Knee"], ["LDL", "LDL total"]]
)
def test_a_level_that_sounds_like_a_total_is_a_level(levels):
    lines = [[2020, levels[i % len(levels)], 1 + i % 3] for i in range(N)]
    table, said = read([["year", "kind", "visit"], *lines])
    assert len(table) == N and not said


def test_a_name_that_starts_like_a_total_is_a_row():
    films = [f"Film {i}" for i in range(N)]
    films[7], films[40] = "Total Recall", "The Sum"
    table, said = read(
        [["title", *NAMES], *([f, *row] for f, row in zip(films, DATA, strict=True))]
    )
    assert len(table) == N and not said


def test_an_accounting_report_with_headings():
    lines = [["Acme Ltd"], ["Sales by Customer Detail"], ["January - December 2024"], []]
    lines.append(["", "Date", "Type", "Qty", "Amount"])
    for k, region in enumerate(REGIONS):
        part = range(30 * k, 30 * k + 30)
        lines.append([region, "", "", "", ""])
        lines += [["", f"01/{13 + i % 9}/2024", "Invoice", AGE[i], SPEND[i]] for i in part]
        lines.append([f"Total for {region}", "", "", "", f"${sum(SPEND[i] for i in part):,.2f}"])
    lines += [["TOTAL", "", "", "", f"${sum(SPEND):,.2f}"], [], [], ["Monday, 6 January 2025"]]
    for form in as_csv, as_workbook:
        table, said = read(form(lines))
        assert table["Amount"].tolist() == SPEND
        assert {n for n, line in enumerate(lines, 1) if line and line[0]} <= named_lines(said)


def test_each_page_of_a_report_repeats_its_title():
    page = [["Stock list"], NAMES, ["---"] * 3]
    table, said = read([*page, *DATA[:60], *page, *DATA[60:]])
    assert table["spend"].tolist() == SPEND and {1, 3, 64, 65, 66} <= named_lines(said)


def test_an_instrument_with_a_long_preamble():
    preamble = [[f"Setting {i}", i * 1.5] for i in range(70)]
    table, said = read(
        [*preamble, [], [*NAMES, "t"], ["y", "", "€", "s"], *([*r, 1] for r in DATA)]
    )
    assert table["spend"].tolist() == SPEND and set(range(1, 71)) <= named_lines(said)


def test_a_table_of_words_without_a_header_keeps_its_first_row():
    table, said = read([[PLAN[i], REGIONS[i % 4], "yn"[i % 3 > 0]] for i in range(N)])
    assert len(table) == N and "--header-row" in said


def test_an_unclear_header_is_said_to_be_assumed():
    words = [first + second for first in "abcdef" for second in "ghijk"]
    table, said = read([[word, word[::-1]] for word in words])
    assert len(table) == 29 and "Line 1 was taken as the header" in said and "--header-row" in said


# Rule 2: headers as tools write them

QUESTIONS = ["Progress", "ResponseId", "Q1", "Q2", "Q3"]
QUALTRICS = [
    QUESTIONS,
    ["Progress", "Response ID", "How old\nare you?", "Rate us", "Which plan?"],
    [json.dumps({"ImportId": name}) for name in QUESTIONS],
    *([100, f"R_{i * 7919:x}", AGE[i], 1 + i % 5, PLAN[i]] for i in range(N)),
]
TICKS = [
    ["Email" if g else "", "" if g else "Phone", "" if i % 3 else "Chat"]
    for i, g in enumerate(GROUP)
]
BANDS = ["18-29", "30-44", "45-60"]
BAND_TICKS = [[band if i % 3 == j else "" for j, band in enumerate(BANDS)] for i in range(N)]
LEVELS = pd.MultiIndex.from_product([["age", "spend"], ["min", "max"]])
WIDE = pd.DataFrame(np.c_[AGE, AGE, SPEND, SPEND], pd.Index(IDS, name="id"), LEVELS)
JOINED = ["age: min", "age: max", "spend: min", "spend: max"]
HEADERS = {
    "Qualtrics": (QUALTRICS, QUESTIONS),
    "Qualtrics in words": ([[r[1], r[4], r[4]] for r in QUALTRICS], ["ResponseId", "Q3", "Q3_3"]),
    "name and label": ([NAMES, ["Age in years", "Plan chosen", "Spending"], *DATA], NAMES),
    "name, label and type": (
        [NAMES, ["Age", "Plan", "Sum"], ["int", "str", "float"], *DATA],
        NAMES,
    ),
    "numbered columns": ([SAMPLES[0], [1, 2, 3], *SAMPLES[1:]], SAMPLES[0]),
    "a laboratory's limits": (
        [SAMPLES[0], ["Unit", "g", "g"], ["LOD", 1, 0.5], ["Method", "ICP", "XRF"], *SAMPLES[1:]],
        SAMPLES[0],
    ),
    "labels over words": (
        [["p", "r"], ["Which plan?", "Where?"], *([PLAN[i], REGIONS[i % 4]] for i in range(N))],
        ["p", "r"],
    ),
    "SurveyMonkey": (
        [
            ["RespondentID", "Plan?", "Use?", "", "", "Region"],
            ["", "Response", "Email", "Phone", "Chat", "Response"],
            *([IDS[i], PLAN[i], *TICKS[i], "NSE"[i % 3]] for i in range(N)),
        ],
        ["RespondentID", "Plan?", "Use?: Email", "Use?: Phone", "Use?: Chat", "Region"],
    ),
    "one question of many options": (
        [
            ["RespondentID", "Use?", "", "", "", "", ""],
            ["", "Email", "Phone", "Chat", *BANDS],
            *([IDS[i], *TICKS[i], *BAND_TICKS[i]] for i in range(N)),
        ],
        ["RespondentID", *(f"Use?: {part}" for part in ["Email", "Phone", "Chat", *BANDS])],
    ),
    "a column for each band": (
        [
            ["RespondentID", "Use", "", "Age", "", ""],
            ["", "Email", "Phone", *BANDS],
            *([IDS[i], *TICKS[i][:2], *BAND_TICKS[i]] for i in range(N)),
        ],
        ["RespondentID", "Use: Email", "Use: Phone", *(f"Age: {band}" for band in BANDS)],
    ),
    "years under groups": (
        [
            ["id", "a", "", "b", ""],
            ["", 2023, 2024, 2023, 2024],
            *WIDE.reset_index().values.tolist(),
        ],
        ["id", "a: 2023", "a: 2024", "b: 2023", "b: 2024"],
    ),
    "groups under years": (
        [["", 2023, 2023, 2024, 2024], ["id", *"abab"], *WIDE.reset_index().values.tolist()],
        ["id", "2023: a", "2023: b", "2024: a", "2024: b"],
    ),
    "pandas": (list(csv.reader(io.StringIO(WIDE.to_csv()))), ["id", *JOINED]),
}


@pytest.mark.parametrize("kind", HEADERS)
@pytest.mark.parametrize("form", [as_csv, as_workbook])
def test_several_header_rows_are_one_header(kind, form):
    lines, names = HEADERS[kind]
    table, said = read(form(lines))
    assert (list(table.columns), len(table)) == (names, N)
    assert "as one header" in said and "--header-row" in said
    stated, said = read(form(lines), header_row=(1, len(lines) - N))
    assert stated.equals(table) and "header" not in said


def test_a_survey_keeps_its_ratings_and_its_identifier():
    assert encoded(QUALTRICS)[0]["Q2"].tolist() == [1 + i % 5 for i in range(N)]
    assert encoded(HEADERS["SurveyMonkey"][0])[1]["RespondentID"] == "identifier"


@pytest.mark.parametrize("label", ["Detection limit", ""])
def test_figures_without_a_key_under_the_header_are_named(label):
    lines = [SAMPLES[0], [label, 1, 0.5], *SAMPLES[1:]]
    assert "--header-row 1-2" in read(lines)[1]
    assert read(lines, header_row=(1, 2))[0]["spend"].tolist() == SPEND


def test_a_gap_in_the_first_row_gets_no_warning():
    incomes = ["", *(30_000 + i * 7919 % 50_000 for i in range(1, N))]
    assert not read([["plan", "income", "age"], *zip(PLAN, incomes, AGE, strict=True)])[1]


def test_names_that_have_slipped_get_a_warning():
    _, said = read(as_workbook([NAMES, *([f"r{i}", *row] for i, row in enumerate(DATA))]))
    assert "no name over 'column_4'" in said


def test_groups_that_are_named_once_get_a_warning():
    lines = [["" if i % 30 else REGIONS[i // 30], *row] for i, row in enumerate(DATA)]
    assert "'region' seems to name each group" in read([["region", *NAMES], *lines])[1]


def test_a_stated_header_is_not_extended():
    assert len(read(QUALTRICS, header_row=1)[0]) == N + 2


@pytest.mark.parametrize(
    "options", [{"separator": "\t"}, {"separator": " ", "quoting": csv.QUOTE_NONNUMERIC}, {}]
)
def test_row_names_from_r(options):
    lines = [NAMES, *([str(3 * i + i % 2), *row] for i, row in enumerate(DATA))]
    typed, roles, _ = encoded(as_csv(lines, **options))
    assert list(typed) == NAMES and typed["spend"].tolist() == SPEND
    assert next(iter(roles.values())) == "identifier"


@pytest.mark.parametrize(
    "first",
    [
        [["Variable", "Meaning"], *([f"v{i}", f"Meaning of {i}"] for i in range(15))],
        [["No", "Name", "Code"], *([i, NAMES[i % 3], i % 5] for i in range(190))],
        [["plan", "mean"], ["basic", 27.1], ["gold", 87.3]],
    ],
    ids=["meanings", "a long list of codes", "summary"],
)
def test_the_data_is_preferred_to_a_codebook(first):
    table, said = read(as_workbook(first, [NAMES, *DATA]))
    assert table["spend"].tolist() == SPEND and "sheet 's1'" in said


def test_merged_cells_fill_their_range():
    lines = [["Report"], ["region", "age", "", "spend", ""], ["", "min", "max", "min", "max"]]
    lines += [[REGIONS[i // 30], *row] for i, row in enumerate(WIDE.values.tolist())]
    groups = [f"A{top}:A{top + 29}" for top in range(4, N + 4, 30)]
    merged = ["A1:E1", "A2:A3", "B2:C2", "D2:E2", "A125:E125", *groups]
    table, _ = read(as_workbook([*lines, [], ["Provisional figures"]], merged=merged))
    assert list(table.columns) == ["region", *JOINED]
    assert table["region"].tolist() == [REGIONS[i // 30] for i in range(N)]


# Rule 3: no character that carries meaning is dropped


def test_a_list_of_codes_is_no_decimal():
    typed, _, _ = encoded(beside(["1,2", "3", "1,3", "2", "2,4", "1", "4", "3,4"] * 15))
    assert typed.iloc[0, 2:].tolist() == ["yes", "yes", "no", "no"]


def test_a_debit_has_the_other_sign():
    table, _ = read(beside([f"{x} DR" if i % 15 else str(x) for i, x in enumerate(SPEND)]))
    assert table["x"].abs().tolist() == SPEND and table["x"][0] * table["x"][1] < 0


def formatted(cells, *formats):
    """Return a workbook whose third column has these number formats in turn."""
    book = openpyxl.load_workbook(io.BytesIO(as_workbook(beside(cells))))
    for i, cell in enumerate(book.active["C"][1:]):
        cell.number_format = formats[i % len(formats)]
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("formats", "words"),
    [
        (('0.00" Dr"', '0.00" Cr"'), "'Cr', 'Dr'"),
        (("[$€-407]0.00", '"$"0.00'), "'$', '€'"),
        (("General", '"<"0.0'), "'<'"),
        (("0.00", '"$"0.00', '_($* #,##0.00_);_($* (#,##0.00);_($* "-"??_)'), ""),
    ],
)
def test_text_that_only_a_format_shows_is_named(formats, words):
    table, said = read(formatted(SPEND, *formats))
    assert table["x"].tolist() == SPEND and words in said and bool(said) == bool(words)


def test_times_of_over_a_day_in_a_workbook():
    days = [x / 50 for x in SPEND]
    np.testing.assert_allclose(encoded(formatted(days, "h:mm"))[0]["x"], days)


def test_a_value_below_the_limit_is_low():
    typed, _, said = encoded(beside([x if i % 5 else "<0.5" for i, x in enumerate(SPEND)]))
    assert 0 <= typed["x"][0] <= 0.5 and "'x'" in said


def test_a_missing_code_does_not_drive_the_clusters():
    rng = np.random.default_rng(0)
    answers = np.clip(rng.normal(2 + 2 * np.c_[GROUP], 0.8, (N, 6)).round(), 1, 5).astype(int)
    answers[rng.random((N, 6)) < 0.08] = -99
    table, _ = read([[f"q{j}" for j in range(6)], *answers.tolist()])
    model, said = with_warnings(lambda: gceals.MixedMixture(2, random_state=0).fit(table))
    assert adjusted_rand_score(GROUP, model.labels_) > 0.8 and "-99" in said


@pytest.mark.parametrize("levels", [["AA", "Aa", "aa"], ["1.1", "1.10", "01"]])
def test_different_texts_stay_different_levels_on_request(levels):
    table, _ = read(beside(levels * 40), as_typed=["x"])
    assert encoded(table, categorical=["x"])[0]["x"].nunique() == 3


# Rule 4: no measurement is set aside in silence


def test_money_in_millions():
    typed, _, _ = encoded(beside([f"${x}M" if x > 50 else f"${x}K" for x in SPEND]))
    np.testing.assert_allclose(typed["x"], [x * (1e6 if x > 50 else 1e3) for x in SPEND])


def test_durations():
    seconds = np.array([int(x) * 60 + i * 7 % 60 for i, x in enumerate(SPEND)])
    typed, _, _ = encoded(beside([str(datetime.timedelta(seconds=int(s))) for s in seconds]))
    np.testing.assert_allclose(typed["x"] / typed["x"][0], seconds / seconds[0])


def test_a_count_named_like_an_identifier():
    counts = [int(x * 10) for x in SPEND]
    _, roles, said = encoded(lines := beside(counts, "Platelet number"))
    assert roles["Platelet number"] == "numeric" or re.search("Platelet.*--numeric", said)
    typed, _, _ = encoded(lines, roles={"Platelet number": "numeric"})
    assert typed["Platelet number"].tolist() == counts


def test_an_answer_that_lists_options():
    options = ["Email", "Phone call", "Text", "Web chat", "Visit", "Social", "Post", "App"]
    ticks = np.random.default_rng(0).random((N, 8)) < 0.4
    ticks[:, 0] |= ~ticks.any(axis=1)
    typed, _, _ = encoded(beside([";".join(np.array(options)[row]) for row in ticks]))
    assert (typed["x: Web chat"] == "yes").tolist() == ticks[:, 3].tolist()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_column_of_lists_does_not_crash_the_report(tmp_path):
    table = pa.table({"age": AGE, "plan": PLAN, "tags": [row[::2] for row in DATA]})
    model = gceals.MixedMixture(2, random_state=0).fit(table)
    assert "gold" in gceals.report(model, table, tmp_path / "r.html", n_resamples=0).read_text(
        "utf-8"
    )


# Rule 5: writing fails cleanly


def test_a_workbook_with_odd_characters_and_old_dates_opens(tmp_path):
    days = [datetime.datetime(1850, 3, 2), datetime.date(1899, 12, 31), datetime.date(1900, 3, 1)]
    write_table(pd.DataFrame({"a": ["x\uffffy", "\ufffe", "z"], "b": days}), tmp_path / "o.xlsx")
    assert list(openpyxl.load_workbook(tmp_path / "o.xlsx").active.values)[1:] == [
        ("x_xFFFF_y", "1850-03-02"),
        ("_xFFFE_", "1899-12-31"),
        ("z", datetime.datetime(1900, 3, 1)),
    ]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_failed_write_names_the_file_and_leaves_no_draft(tmp_path, name):
    def chunks():
        yield pd.DataFrame({"a": [1]})
        raise OSError(28, "No space left on device")

    with pytest.raises(OSError, match=f"No space.*/{name}"):
        write_table(chunks(), tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_table_over_the_limit_is_refused_before_it_is_parsed(monkeypatch):
    monkeypatch.setattr(sources, "MAX_CELLS", 3 * N)
    assert len(read([NAMES, *DATA])[0]) == N
    monkeypatch.setattr(sources, "_text_chunks", None)
    with pytest.raises(ValueError, match="over the limit"):
        read([NAMES, *DATA, *DATA])


def test_warnings_are_grouped_by_cause():
    lines = [[f"c{j}" for j in range(12)], *([x] * 12 for x in SPEND)]
    lines[9] = ["pending"] * 12
    _, said = read(lines)
    assert len(said.splitlines()) == 1 and "'c11'" in said


# Properties

SEEDED = settings(max_examples=40, deadline=None, derandomize=True)
EXTRAS = st.sampled_from(["empty", "header", "total", "unlabelled", "quotes", "short"])


@SEEDED
@given(
    st.integers(0, 999),
    st.lists(st.tuples(st.integers(3, 15), EXTRAS), min_size=2, max_size=5),
    st.lists(st.sampled_from(["Members", "Exported,2024-05-01", ""]), max_size=3, unique=True),
    st.sampled_from([[], [",EUR,"], ["Key,Money spent,Plan", '{"a},{"b},{"c}']]),
    st.sampled_from([[], ["", "Our own records"], ["Source: books"]]),
)
def test_rows_in_equal_rows_out_plus_rows_named(seed, groups, title, labels, foot):
    rng, header = np.random.default_rng(seed), "key,spend,plan"
    lines, real, total = [*title, header, *labels], {}, 0.0
    for size, extra in groups:
        for at in range(size):
            key, spend = f"K{len(lines)}", round(rng.uniform(100, 999), 2)
            plan = {0: '"gold', size - 1: 'gold"'}.get(at, "gold") if extra == "quotes" else "basic"
            lines.append(f"{key},{spend}" + ("" if (extra, at) == ("short", 1) else f",{plan}"))
            real[key], total = spend, total + spend
        if extra in ("total", "unlabelled"):
            lines.append(f"{'Total' if extra == 'total' else ''},{total:.2f},")
            total = 0.0
        elif extra in ("empty", "header"):
            lines.append(header if extra == "header" else ",,")
    lines += foot
    table, said = read("\n".join(lines) + "\n", separator=",")
    found = table[table["key"].isin(real)]
    assert dict(zip(found["key"], found["spend"], strict=True)) == real
    others = {n for n, line in enumerate(lines, 1) if line.strip(",") and f"K{n - 1}" not in real}
    n_unnamed = len(others - named_lines(said) - {len(title) + 1})
    assert n_unnamed <= len(table) - len(real)  # each is then a row of the table


SPELLINGS = st.sampled_from(
    [
        "{:.2f}".format,
        "{:,.2f}".format,
        "{:.6E}".format,
        lambda x: f"${x:,.2f}" if x > 0 else f"(${-x:,.2f})",
        lambda x: f"{abs(x):.2f}" + ("-" if x < 0 else ""),
        lambda x: f"{x:.2f} kg",
        lambda x: f"{x / 1000:.5f}K" if abs(x) >= 1000 else f"{x:.2f}",
        lambda x: f"{abs(x):.2f} DR" if x < 0 else f"{x:.2f}",
        lambda x: f"{x * 100:.0f}%",
        lambda x: f"<{x:.2f}",
        lambda x: f"{x:.2f}".translate({ord(str(d)): 0xFF10 + d for d in range(10)}),
    ]
)


@SEEDED
@given(st.integers(0, 999), SPELLINGS)
def test_no_value_changes_without_a_warning(seed, spell):
    values = np.random.default_rng(seed).uniform(-3000, 9000, N).round(2)
    typed, _, said = encoded(beside(map(spell, values)))
    is_right = "x" in typed and typed["x"].dtype.kind == "f" and np.allclose(typed["x"], values)
    assert is_right or "'x'" in said


ODD_LINES = st.sampled_from(
    [
        *("", ",,", " , , ", "a,b,c", " a , b , c", "7,x", "7,x,1,", "7,x,1,9", "Total,,99", "7,,"),
        *('7,"x,y",1', '7,"x""y",1', '7,"x\ny",1', '7,"x,1', '7,x",1', '7,"x"y,1', '"7","",""'),
        *("7,é\0,1", "\ufeff7,x,1", "7,x,1\r8,y,2", "7, x ,NA", "7,x,lots", "# note", '7, "x",1'),
    ]
)


def outcome(content):
    try:
        table, said = read(content, separator=",", as_typed=True)
    except ValueError as error:
        return str(error)
    return table.fillna("<none>").to_dict("split"), said


@settings(max_examples=120, deadline=None, derandomize=True)
@given(st.dictionaries(st.integers(12, 90), ODD_LINES, max_size=3), st.sampled_from(["\n", "\r\n"]))
def test_the_fast_way_gives_the_cells_and_warnings_of_the_careful_one(odd, ending):
    content = ending.join(["a,b,c", *(odd.get(i, f"{i},p{i % 3},{i}.5") for i in range(90))])
    careful, blocks = outcome(content), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "HEAD_LINES", 10)
        patch.setattr(text, "BLOCK_SIZE", 170)
        patch.setattr(rows, "_HEAD_ROWS", 10)
        plain = text._plain_table
        patch.setattr(text, "_plain_table", lambda *a: blocks.append(plain(*a)) or blocks[-1])
        assert outcome(content) == careful
    assert odd or all(block is not None for block in blocks)


@SEEDED
@given(
    st.lists(
        st.from_regex(r"[-+]?[0-9]{0,4}[.,]?[0-9]{0,4}(e-?[0-9])?|NA|nan|inf", fullmatch=True),
        max_size=3,
    ),
    st.sampled_from(".,"),
)
def test_arrow_reads_a_number_as_the_parser_does(cells, decimal):
    column = pd.Series(cells, dtype="string[pyarrow]")
    if (fast := conventions._plain_numbers(column, decimal)) is not None:
        np.testing.assert_array_equal(fast, parse(column, CellFormat("number", decimal)))
