"""No character that carries meaning is dropped, and no measurement is set aside in silence."""

import datetime
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import gceals
from gceals.data.encoding import TableEncoder

N = 30
STEPS = np.arange(N) * 7 % N  # each of 0 to 29, out of order
X = 11.25 + 3 * STEPS


def fit(cells, name="x", **settings):
    """Return the encoder of a table with this column, the table as typed, and the warnings."""
    table = pd.DataFrame({"anchor": np.sqrt(np.arange(len(cells))), name: cells})
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        encoder = TableEncoder("none", **settings).fit(table)
    return encoder, encoder.typed(table), [str(one.message) for one in caught]


def role(encoder):
    return encoder.columns_[1].role


def each(*templates):
    """Write X with the templates in turn."""
    return [templates[i % len(templates)].format(x) for i, x in enumerate(X)]


def times(*factors):
    return X * np.resize(factors, N)


def wide(text):
    return "".join(chr(ord(letter) + 0xFEE0) for letter in text)


APPLIED = {
    "money in millions": (each("${}M", "${}K"), times(1e6, 1e3)),
    "one scale on money": (each("€{}bn"), times(1e9)),
    "scale before currency": (each("{}k€", "{} €", "{} Mio. €"), times(1e3, 1, 1e6)),
    "counters": (each("{}K views", "{} views", "{}M views"), times(1e3, 1, 1e6)),
    "a few thousands": (["950", "870", *each("{}k")[2:]], [950, 870, *times(1e3)[2:]]),
    "scale words": (each("{} million", "{} billion", "{}万"), times(1e6, 1e9, 1e4)),
    "metres": (each("{} m"), X),
    "careless capitals": (each("{} mg", "{} MG", "{} Mg"), X),
    "seconds among hours": (each("{} h", "{} h", "{} s"), times(1, 1, 1 / 3600)),
    "kelvins": (each("{} K"), X),
    "grams among kilograms": (each("{} kg", "{}kg", "{} g"), times(1, 1, 1e-3)),
    "kilometres among metres": (each("{} m", "{} m", "{} km"), times(1, 1, 1e3)),
    "years and months": (each("{} years", "{} year", "{} months"), times(1, 1, 1 / 12)),
    "a unit with a slash": (each("{} mg/dL"), X),
    "a unit of two words": (each("{} sq ft"), X),
    "a unit with a digit": (each("{} kg/m2"), X),
    "degrees": (each("-{} °C", "{}°C"), times(-1, 1)),
    "a rate": (each("${}/hr"), X),
    "rupiah": (each("Rp {}"), X),
    "rupees": (each("Rs.{}"), X),
    "rand": (each("R {}"), X),
    "baht": (each("฿{}"), X),
    "yen": (each("{}円"), X),
    "a currency's code": (each("PLN {}", "{} PLN"), X),
    "whole francs": ([f"{n},-" for n in STEPS + 5], STEPS + 5),
    "accounting": (each(" $({})", " $ {} ", "(${})", "{}-"), times(-1, 1, -1, -1)),
    "an accountant's zero": ([" $ -   ", *each(" $ {} ")[1:]], [0, *X[1:]]),
    "a Japanese minus": (each("▲{}", "{}"), times(-1, 1)),
    "scientific": (each("{:.4E}"), X),
    "percent": (each("{}%", "({}%)"), times(0.01, -0.01)),
    "fractions": ([f"{int(x)} 1/4" for x in X], X),
    "fraction signs": ([f"{int(x)}¼" for x in X], X),
    "marks out of thirty": ([f"{n}/30" for n in STEPS], STEPS / 30),
    "full width": ([wide(f"{x * 100:,.0f}") for x in X], X * 100),
    "Arabic digits": (
        [str(n).translate(dict(enumerate("٠١٢٣٤٥٦٧٨٩", 48))) for n in 2 * STEPS],
        2 * STEPS,
    ),
    "hours": ([f"{n}:07:30" for n in STEPS], (STEPS + 0.125) / 24),
    "hours and minutes": ([f"{n}:30" for n in STEPS], (STEPS + 0.5) / 24),
    "a stopwatch": ([f"{n:02}:07.5" for n in STEPS], (STEPS + 0.125) / 1440),
    "worded durations": ([f"{n}h 30m" if n else "30m" for n in STEPS], (STEPS + 0.5) / 24),
    "pandas' durations": ([f"{n - 3} days 06:00:00" for n in STEPS], STEPS - 2.75),
    "after noon": ([f"12:{n:02} PM" for n in STEPS], 0.5 + STEPS / 1440),
    "times": ([datetime.time(6, n) for n in STEPS], 0.25 + STEPS / 1440),
}


@pytest.mark.parametrize("name", APPLIED)
def test_marks_with_one_meaning_are_applied_without_a_word(name):
    cells, expected = APPLIED[name]
    encoder, typed, said = fit(cells)
    assert role(encoder) == "numeric" and not said
    np.testing.assert_allclose(typed["x"], expected)
    assert encoder.typed(pd.DataFrame({"anchor": [0], "x": [cells[1]]}))["x"][0] == typed["x"][1]


TOLD = {
    "debits": (each("{} DR", "{}"), times(-1, 1)),
    "debits and credits": (each("{} Dr", "{}CR"), times(-1, 1)),
    "credits on a card": (each("{}", "${} CR"), times(1, -1)),
    "initials of a ledger": (each("{} D", "{}C"), times(-1, 1)),
    "Soll and Haben": (each("{} S", "{} H"), times(-1, 1)),
    "thousands or kelvins": (each("{}K"), X),
    "millions or moles": (each("{} M"), X),
    "milliwatts and megawatts": (each("{} mW", "{} MW"), X),
    "bits and bytes": (each("{} Mbps", "{} MBps"), X),
    "crores": (each("₹{} Cr", "₹{} Lakh"), times(1e7, 1e5)),
    "a detection limit": (["<0.5"] * 6 + list(X[6:]), [0.5] * 6 + list(X[6:])),
    "both limits": (each("{}", "{}", "≥ {}", "{}+"), X),
    "a limit with a unit": (each("{} mg/L", "<{} mg/L"), X),
    "two currencies": (each("${}", "£{}"), X),
    "a unit on some cells": (each("{} kg", "{}"), X),
    "a dash among brackets": (["-", *each("({})", "{}")[1:]], [0, *times(-1, 1)[1:]]),
    "short and long times": (
        ["59:30"] + [f"1:{n:02}:00" for n in range(9)],
        np.r_[59.5, 60:69] / 1440,
    ),
    "an unknown mark": (["12*", *X[1:]], [np.nan, *X[1:]]),
    "a power": (["10²", *X[1:]], [np.nan, *X[1:]]),
    "a unit of another kind": (["3 l", *each("{} kg")[1:]], [np.nan, *X[1:]]),
}


@pytest.mark.parametrize("name", TOLD)
def test_a_choice_is_made_and_told(name):
    cells, expected = TOLD[name]
    _, typed, said = fit(cells)
    np.testing.assert_allclose(typed["x"], expected)
    assert len(said) == 1 and "'x'" in said[0]


@pytest.mark.parametrize(
    "cells",
    [
        [f"{110 + n}/{70 + n}" for n in STEPS],
        [f"{4 + n // 12}'{n % 12}\"" for n in STEPS],
        each("{} ± 0.4"),
        each("{} kg", "{} l"),
        each("{} °C", "{} °F"),
        each("Q {}"),
        each("{}×10⁶"),
        each("{} 10*3/uL"),
        each("{}D+01"),
        each("ND", "{}", "ND", "ND", "ND"),
        [f"{3 + n // 12}y {n % 12}m" for n in STEPS],
        [f"{n}°{2 * n}'N" for n in STEPS],
        [f"{n % 3}.{n % 24:02}:30:00" for n in STEPS],
        [f"${n}K - ${n + 5 + n % 3}K" for n in range(20, 100)],
        [f"${n % 20 + 20}/{'hr' if n < 12 else 'yr'}" for n in STEPS],
    ],
    ids=lambda cells: cells[1],
)
def test_an_unread_measurement_is_named(cells):
    encoder, _, said = fit(cells)
    assert role(encoder) != "numeric" and "'x'" in said[0] and "--numeric" in said[0]


def stamps(form, zone="America/New_York"):
    return pd.date_range("2024-01-13 09:30", periods=N, freq="173h", tz=zone).strftime(form)


@pytest.mark.parametrize(
    "cells",
    [
        stamps("%Y-%m-%d %H:%M:%S %Z"),
        stamps("%m/%d/%Y %I:%M %p %Z"),
        stamps("%b %d, %Y %I:%M %p (%Z)"),
        stamps("%d.%m.%Y %H:%M %Z", "Europe/Berlin"),
        stamps("%Y-%m-%d %H:%M %Z", "Europe/London"),  # GMT is read, and BST is not
        stamps("%Y-%m-%d %H:%M:%S.000 America/New_York"),
    ],
    ids=lambda cells: cells[-1],
)
def test_a_named_time_zone_is_given_as_the_cause(cells):
    encoder, _, (said,) = fit(cells)
    assert role(encoder) != "date" and "'x' was not read as dates" in said and "time zone" in said


@pytest.mark.parametrize("ending", ["", " UTC", " -05:00", "%z"])
def test_the_remedies_for_a_named_time_zone_work(ending):
    encoder, _, said = fit(stamps(f"%Y-%m-%d %H:%M{ending}"))
    assert role(encoder) == "date" and not said


@pytest.mark.parametrize("form", ["Call me on %Y-%m-%d %H:%M %Z", "%Y-%m-%d %H:%M left"])
def test_other_text_with_a_time_is_not_blamed_on_a_zone(form):
    assert not fit(stamps(form))[2]


@pytest.mark.parametrize(
    "cells",
    [
        ["<=50K", ">50K"] * 15,
        ["1", "2", "3+"] * 10,
        ["1B", "2B", "3B"] * 10,
        ["10-14", "15-19", "5-9"] * 10,
        [f"${n}0,000 - ${n}9,999" for n in range(1, 16)] * 3,
        [f"C{n:04}" for n in STEPS],
        [f"{170 + n % 5}/{170 + n % 6}" for n in STEPS] * 3,
        ["Red", "Blue", "Dark Red", "Dark Blue", "Light Red", "Light Blue"] * 5,
        [f"Store {n}" for n in STEPS],
        [f"+44 20 7946 {n:04}" for n in STEPS],
        [f"10.0.{n}.1" for n in STEPS],
        [f"{n}@example.org" for n in STEPS],
        [f"{n}.jpg" for n in STEPS],
        [f"{n + 1} {['Oak', 'Elm', 'Ash'][n % 3]} Road" for n in STEPS],
        ["Austin, Texas", "Dallas, Texas", "Reno, Nevada"] * 10,
    ],
    ids=lambda cells: cells[1],
)
def test_labels_with_digits_stay_labels_without_a_word(cells):
    encoder, _, said = fit(cells)
    assert role(encoder) in ("categorical", "identifier", "text") and not said


def test_a_spreadsheet_s_short_dates():
    months = pd.date_range("1998-11-01", periods=N, freq="MS")
    _, typed, said = fit(list(months.strftime("%b-%y")))
    assert typed["x"].tolist() == list(months) and not said
    _, typed, said = fit([f"{n + 1}-Mar" for n in STEPS])
    assert typed["x"].dt.day.tolist() == list(STEPS + 1) and "without a year" in said[0]


@pytest.mark.parametrize(
    ("cells", "shown"),
    [(each("${}"), "$14.2"), (each("{}%"), "14.2%"), (each("{} mg/dL"), "14.2 mg/dL")],
    ids=["money", "percent", "unit"],
)
def test_a_value_is_shown_as_it_was_typed(cells, shown):
    encoder, typed, _ = fit(cells)
    assert encoder.formats()["x"].show(typed["x"][13] - 1e-9) == shown


def test_a_count_named_like_an_identifier_is_named_and_can_be_had():
    counts = 150_000 + 997 * STEPS
    _, _, said = fit(counts, "Platelet number")
    assert "'Platelet number'" in said[0] and "--numeric" in said[0]
    _, typed, said = fit(counts, "Platelet number", roles={"Platelet number": "numeric"})
    assert typed["Platelet number"].tolist() == list(counts) and not said
    for name, cells in [
        ("Invoice No", counts),
        ("Bottle number", np.sort(counts)),
        ("Unnamed: 0", np.sort(counts)),
    ]:
        encoder, _, said = fit(cells, name)
        assert role(encoder) == "identifier" and not said


@pytest.mark.parametrize("name", ["CustomerID", "customerid", "CUSTOMERID", "id_customer", "uid"])
def test_an_identifier_is_known_however_its_name_is_spelt(name):
    rng = np.random.default_rng(0)
    assert role(fit(rng.integers(10**6, size=120), name)[0]) == "identifier"
    assert role(fit(rng.integers(5, size=120), name)[0]) == "categorical"


@pytest.mark.parametrize(
    "name", ["amountpaid", "lipid", "bid", "casino", "monkey", "lines_of_code"]
)
def test_a_name_that_only_ends_like_an_identifier_is_a_measurement(name):
    assert role(fit(np.random.default_rng(0).integers(10**6, size=120), name)[0]) == "numeric"


@pytest.mark.parametrize("name", ["zip", "ZipCode", "zipcode", "Postal Code", "occ_code"])
def test_numbered_codes_are_levels(name):
    codes = 10_000 + 37 * np.random.default_rng(0).integers(60, size=1000)
    assert role(fit(codes, name)[0]) == "categorical"


@pytest.mark.parametrize("name", ["median_income_by_zip", "stores_in_zip", "n_diagnosis_code"])
def test_a_count_for_each_code_is_a_measurement(name):
    rng = np.random.default_rng(0)
    for cells in rng.poisson(5, 1000), rng.lognormal(8, 1, 1000).round():
        assert role(fit(cells, name)[0]) == "numeric"


@pytest.mark.parametrize("name", ["year", "Sales Rank", "days"])
def test_a_series_is_a_measurement_though_it_never_repeats(name):
    assert role(fit(np.delete(np.arange(1880, 2024), [7, 30]), name)[0]) == "numeric"


def test_one_cause_gives_one_warning():
    table = pd.DataFrame({f"q{j}": ["Refused", *X[1:]] for j in range(12)})
    with pytest.warns(UserWarning, match="'q0'.*'Refused'.*'q11'") as caught:
        TableEncoder().fit(table)
    assert len(caught) == 1


def test_different_texts_are_different_levels_when_asked():
    for cells in (["AA", "Aa", "aa"], ["1.1", "1.10", "1.2"]):
        _, typed, _ = fit(cells * 10, categorical="x")
        assert typed["x"].tolist() == cells * 10


# Answers that list options


@pytest.mark.parametrize("low", ["1 - Not at all", "1 (Poor)", "1=never"])
def test_a_rating_with_words_at_its_ends_keeps_its_order(low):
    encoder, typed, said = fit(["3", "5 - Extremely", low, "4", "2"] * 6)
    assert role(encoder) == "ordinal" and not said
    assert (typed["x"].cat.codes[:5] - typed["x"].cat.codes[2]).tolist() == [2, 4, 0, 3, 1]
    assert role(fit(["3", "9 - Refused", low, "4", "2"] * 6)[0]) == "categorical"


def test_the_values_tell_a_count_from_what_is_numbered():
    rng = np.random.default_rng(0)
    assert "--numeric" in fit(rng.integers(5, 400, 120), "Employee number")[2][0]
    for name in "Employee number", "Unnamed: 0":
        encoder, _, said = fit(rng.choice(400, 120, replace=False), name)
        assert role(encoder) == "identifier" and not said
    assert role(fit(rng.integers(5, 400, 120), "column_1")[0]) == "numeric"


TICKS = np.random.default_rng(0).random((120, 7)) < 0.4
OPTIONS = np.array(["App", "Chat", "Email", "Fax", "Kiosk", "Post", "Visit"])


@pytest.mark.parametrize("join", [";".join, ", ".join, "|".join, " ".join, "/".join, list, tuple])
def test_options_become_one_column_each(join):
    encoder, typed, said = fit([join(OPTIONS[row].tolist()) for row in TICKS])
    assert encoder.summary()["role"].tolist() == ["numeric", "options"] and not said
    assert list(typed)[1:] == [f"x: {option}" for option in OPTIONS] == encoder.categorical_names_
    np.testing.assert_array_equal(typed.iloc[:, 1:] == "yes", TICKS)
    new = pd.DataFrame({"anchor": [0], "x": [join(["App", "Drone"])]})
    assert encoder.check(new).unseen == {"x": {"Drone": 1}}


@pytest.mark.parametrize("separator", ["\n", "\r\n", ";#"])
def test_options_of_several_words(separator):
    _, typed, said = fit([separator.join(f"By {o}" for o in OPTIONS[row]) for row in TICKS])
    assert list(typed)[1:] == [f"x: By {option}" for option in OPTIONS] and not said
    np.testing.assert_array_equal(typed.iloc[:, 1:] == "yes", TICKS)


@pytest.mark.parametrize("separator", " /\n")
def test_a_few_options_need_no_strong_separator(separator):
    encoder, typed, said = fit([separator.join(OPTIONS[:4][row[:4]]) for row in TICKS])
    assert role(encoder) == "options" and not said
    np.testing.assert_array_equal(typed.iloc[:, 1:] == "yes", TICKS[:, :4])


@pytest.mark.parametrize(
    "answers",
    [
        *("1,2 3 1,3 2 2,4 1 4 3,4", "1,2 1 2 3", "1,2,3 2 3,1 1,2,4", "3,1 1 2 3 2,3"),
        *("1,2 3 1,3 2 -99", "1,2 1 2 3 999 Refused"),
    ],
)
def test_codes_with_commas_are_lists(answers):
    cells = answers.split() * 15
    _, typed, _ = fit(cells)
    assert (typed["x: 2"] == "yes").tolist() == ["2" in cell for cell in cells]


@pytest.mark.parametrize("numbers", ["1,5 2 2,5 5", "1 1,3 1,7 2 2,3", "1,2 2,2 3", "0,5 1,2 3"])
def test_decimal_commas_are_not_lists(numbers):
    cells = numbers.split() * 15
    assert fit(cells)[1]["x"].tolist() == [float(cell.replace(",", ".")) for cell in cells]


def test_a_list_valued_column_can_be_reported(tmp_path):
    lists = {"pairs": [[x, 1.0] for x in range(120)], "tags": [list(OPTIONS[row]) for row in TICKS]}
    table = pa.table({"age": np.resize(X, 120), **lists})
    model = gceals.WKM(2, n_init=1, random_state=0).fit(table)
    assert "tags: App" in model.encoder_.categorical_names_
    gceals.report(model, table, tmp_path / "report.html")
    assert "each of 7 options" in (tmp_path / "report.html").read_text(encoding="utf-8")


# Any mixture of marks

SIGNS = {"{}": 1, "-{}": -1, "({})": -1, "{}-": -1, "{} DR": -1, "−{}": -1}
MARKS = {"{}": 1, "${}": 1, "{} €": 1, "${}K": 1e3, "£{}m": 1e6, "{} million": 1e6}
MARKS |= dict.fromkeys(["<{}", "{}*", "{} pts", "{} kg", "#{}", "{}a", "{} (est)"], np.nan)


@settings(max_examples=40, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(
    st.lists(
        st.tuples(st.sampled_from(list(SIGNS)), st.sampled_from(list(MARKS))),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from([str, wide, lambda text: text.translate(str.maketrans(",.", ".,"))]),
    st.integers(0, 1000),
)
def test_no_value_changes_without_a_warning(styles, script, seed):
    """A mark whose factor is NaN may be passed over in silence only as the unit of every cell."""
    rng = np.random.default_rng(seed)
    values = rng.integers(1, 10**7, N) / 100
    chosen = [styles[i] for i in rng.integers(len(styles), size=N)]
    cells = [
        sign.format(mark.format(script(f"{value:,.2f}")))
        for value, (sign, mark) in zip(values, chosen, strict=True)
    ]
    factors = np.array([MARKS[mark] for _, mark in chosen])
    if {mark for _, mark in chosen} in ({"{} pts"}, {"{} kg"}, {"{}a"}):
        factors[:] = 1
    _, typed, said = fit(cells)
    if not said:
        assert "x" in typed, f"{cells[:3]} were set aside in silence"
        np.testing.assert_allclose(typed["x"], values * factors * [SIGNS[s] for s, _ in chosen])
