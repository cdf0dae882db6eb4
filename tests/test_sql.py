"""`to_sql` on real engines. The reference is always the Python that it imitates."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from databases import DIALECTS, Database, postgres_programs, postgres_server
from estimators import NAMES, brief, planted
from hypothesis import given, settings
from hypothesis import strategies as st

import gceals
from gceals.cli import main
from gceals.data.cells import read_column
from gceals.data.columns import ClusteringWarning
from gceals.data.encoding import TableEncoder
from gceals.data.features import as_floats
from gceals.data.formats import CLOCK, CellFormat
from gceals.deploy.sql.dates import date_value, duration_value
from gceals.deploy.sql.numbers import number_value
from gceals.deploy.sql.query import ENGINES, LAST_STEP, Query, on_sqlite
from gceals.deploy.sql.rows import encoded_row
from gceals.experiments.benchmarks.planted import common_size
from gceals.models.base import GONE

pytestmark = pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")
VERSION_1 = Path(__file__).parent / "model_files_v1"


@pytest.fixture(scope="module", params=DIALECTS)
def database(request):
    if request.param != "postgres":
        database = Database(request.param)
        yield database
        database.connection.close()
        return
    if not (programs := postgres_programs()):
        pytest.skip("needs PostgreSQL's initdb and pg_ctl: install Debian's postgresql")
    with postgres_server(programs) as connection:
        yield Database("postgres", connection)


def labelled(database, model, table, name="rows", **options):
    database.load(table, name)
    return database.read(gceals.to_sql(model, name, database.dialect, **options))


def assert_agrees(database, model, table):
    result = labelled(database, model, table)
    assert list(result.columns) == [*table.columns, "cluster"]
    assert result["cluster"].tolist() == model.predict(table).tolist()


def values(database, build, cells):
    database.load(pd.DataFrame({"x": cells}))
    query = Query(ENGINES[database.dialect])
    chain = query.chain(build(query), '"rows"')
    return database.read(f"{chain} SELECT answer FROM {LAST_STEP}")["answer"].astype(float)


NUMBERS = (
    "12|-0.5|+3|.5|5.|1e-3|1.5E+10|1,234|1.234|1,234.50|1.234,5|73,4|1 234|1'234.5|1,00,000|1,2,3|"
    "1.2.3|$1,080.15|-$5|$-5|($5)|(5)|5-|−5|5 €|USD 5|5 eur|Rs. 5|12%|< 5|>=5|over 5|5+|1.2k|$3m|"
    "2 million|5 kg|500g|2 lbs|5 CR|5 DR|1/2|1 1/2|7/2|$ -|-|99|99.0|$99|<99|12abc|10-20|abc|N/A||"
    "5,-|e5|5e|  7  |2020-01-01"
)
DATES = (
    "2020-02-29|2021-02-29|2020/1/5|2020-03|2020-01-05 10:30|2020-01-05T10:30:15.25Z|1900-03-01|"
    "2020-01-05 10:30:00+05:30|2020-01-05T10:30-0800|9/4/2012|13/4/2012|4/13/2012|31.12.1999|"
    "1/2/49|1/2/50|3/4/2020 2:30 PM|5 Jan 2024|Jan 5, 2024|Monday, 1st October 2018|05-Oct-21|"
    "March 2020|Jan-24|5-Jan|9999-12-31|1900-01-01|13/13/2020|12|soon|"
)
DURATIONS = "1:02:03|2:30|1:02.5|2:30 PM|12:05 am|-0:30|1 day 02:00:00|1h 30m|PT90S|2 days|0|long|"
READINGS = [
    (number_value, CellFormat("number", missing=("99",)), NUMBERS),
    (number_value, CellFormat("number", decimal=",", unit="kg", symbol="kg", kept=("-",)), NUMBERS),
    (number_value, CellFormat("number", symbol="$", scaled=True, credit=-1, percent=1), NUMBERS),
    (date_value, CellFormat("date", dayfirst=True, missing=("1900-01-01",)), DATES),
    (date_value, CellFormat("date", dayfirst=False), DATES),
    (duration_value, CellFormat("number", unit="h:mm", symbol=CLOCK), DURATIONS),
    (duration_value, CellFormat("number", unit="m:ss", symbol=CLOCK), DURATIONS),
]


@pytest.mark.parametrize(("reader", "form", "cells"), READINGS, ids=range(len(READINGS)))
def test_text_is_read_as_the_encoder_reads_it(database, reader, form, cells):
    cells = pd.Series([*cells.split("|"), None])
    found = values(database, lambda query: reader(query, query.cell("x"), form), cells)
    expected = as_floats(read_column(cells, form))
    assert cells[~np.isclose(found, expected, rtol=1e-12, equal_nan=True)].tolist() == []


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.lists(st.text("0123456789.,", max_size=9), min_size=20), st.sampled_from(".,"))
def test_any_digits_and_marks_are_read_alike(cells, decimal):
    form = CellFormat("number", decimal=decimal)
    found = np.array(on_sqlite(lambda query, x: number_value(query, x, form), cells), float)
    np.testing.assert_allclose(found, read_column(pd.Series(cells), form))


TOWNS = ["Évry", "O'Hara'); DROP TABLE rows; --", "50% \\ :off {x}", "Москва", "m²"]
NEW_TOWNS = [" ÉVRY. ", "МОСКВА", "rare 3", "never seen", "n/a", None, *TOWNS]
ANSWERS = ["Email", "Post", "Phone", "Email; Post", "Post;Phone", "Email;Phone", "Phone; Email"]
SCALE = ["Never", "Sometimes", "Very often"]
STAMPS = pd.date_range("2020-01-01", periods=30, freq="37h")
COLUMNS = {
    "levels": (TOWNS * 200 + [f"rare {i}" for i in range(5)] + [None], NEW_TOWNS, None),
    "booleans": (["Yes", "No"] * 9, ["Y", "oui", "FALSE", "0", "1.0", "unknown", "maybe"], None),
    "typed booleans": (["Yes", "No"] * 9, [True, False], None),
    "codes": ([1, 2, 3] * 9, [1.0, 3.0, 7.0, np.nan], "categorical"),
    "words": (SCALE * 9, ["never", "very-often", "rarely", "pass", None], "ordinal"),
    "ranks": ([1, 2, 5, 10] * 9, [-1, 1, 3.5, 10, 12, np.nan], "ordinal"),
    "options": (
        ANSWERS * 9 + ["Fax"],
        [*ANSWERS, "post ; x", "['Post', 'Email']", "-", None],
        None,
    ),
    "options in lines": (
        ["Web chat\nPost", "Post", "App", "Web chat\r\nApp", "Post\nApp"] * 9,
        ["App\r\nweb chat", "Post\n", "Post App", None],
        None,
    ),
    "slips": ([*np.linspace(1, 2, 200), 1e6], [1.5, 3, 1e6, 1e-320, -1e140], None),
    "dates": (STAMPS, STAMPS[::7], None),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_columns_are_encoded_as_the_encoder_does(database, kind):
    fitted, cells, role = COLUMNS[kind]
    encoder = TableEncoder("auto", roles=role and {"x": role}).fit(pd.DataFrame({"x": fitted}))
    data = encoder.encode(pd.DataFrame({"x": cells}))
    places = 5.0 ** np.arange(data.numeric.shape[1] + data.codes.shape[1])

    def as_one_number(query):
        row = encoded_row(query, encoder, None, {"x": "x"})
        pairs = zip(places, row.numeric + row.codes, strict=True)
        return query.join("+", [query.join("*", pair) for pair in pairs])

    expected = np.hstack([data.numeric, data.codes]) @ places
    np.testing.assert_allclose(values(database, as_one_number, cells), expected, atol=1e-7)


def text_table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.mark.parametrize("name", [name for name in NAMES if name != "JournalGCEALS"])
def test_each_estimator_from_a_version_1_file(name):
    path = VERSION_1 / f"messy/{name}.gceals"
    assert_agrees(Database("sqlite"), gceals.load(path), text_table(path.with_name("table.csv")))


@pytest.mark.parametrize("name", ["GCEALS-conv", "messy/EWKM", "messy/WOCIL"])
def test_other_kinds_of_model_on_every_engine(database, name):
    path = VERSION_1 / f"{name}.gceals"
    assert_agrees(database, gceals.load(path), text_table(path.with_name("table.csv")))


def test_the_journal_method():
    table = planted(gap=1.5)[0]
    assert_agrees(Database("sqlite"), brief("JournalGCEALS", 3).fit(table), table)


def gappy(seed, share):
    """Return overlapping groups, so that a slightly wrong score changes labels."""
    table, rng = planted((150, 100, 20), gap=1.5, seed=seed)[0], np.random.default_rng(seed)
    table["x1"] += table["x0"]
    table["refund"] = np.where(table["x2"] > 2, table["x3"] ** 2, 0)
    table = table.astype({"c0": str, "c1": str})
    return table.mask(rng.random(table.shape) < share)


@pytest.fixture(scope="module", params=["GCEALS", "MixedMixture"])
def steered(request):
    weights = {"x0": 3, "x1": 0.5, "x2": 1, "x3": 1, "refund": 1, "c0": 2, "c1": 0}
    with warnings.catch_warnings(action="ignore"):
        model = brief(request.param, 3, column_weights=weights, min_share=0.3, gaps="use")
        return model.fit(gappy(0, 0.1))


def test_weights_gaps_and_lifts(database, steered):
    table = gappy(1, 0.35).drop(columns="c1").assign(c1="", unknown_to_the_model=1)
    table.iloc[0, :-1] = None
    assert_agrees(database, steered, table)


def test_a_view_can_be_filtered(database, steered):
    table = gappy(2, 0.1)
    database.load(table)
    database.connection.execute(
        f"CREATE VIEW v AS {gceals.to_sql(steered, 'rows', database.dialect)}"
    )
    found = database.read("SELECT COUNT(*) AS n FROM v WHERE cluster = 1")["n"][0]
    database.connection.execute("DROP VIEW v")
    assert found == (steered.predict(table) == 1).sum()


@pytest.fixture
def small():
    table = planted(n_numeric=2, n_categorical=0)[0]
    return brief("WKM", 3).fit(table), table


def test_names_stay_text_and_do_not_clash(database):
    table = planted(n_numeric=5, n_categorical=0)[0]
    table.columns = ['a"; DROP TABLE rows; --', "Cluster", "name", "v0", "{x} :y 'é'.b"]
    model = brief("WKM", 3).fit(table).rename({0: TOWNS[1], 1: TOWNS[2]})
    with pytest.warns(ClusteringWarning, match="The new one is '(cluster|name)_2'"):
        result = labelled(database, model, table, 'my "table"; --')
    assert list(result.columns) == [*table.columns, "cluster_2", "name_2"]
    assert result["name_2"].tolist() == model.assign(table)["name"].tolist()


def test_renamed_columns_and_a_prefix(database, small):
    model, table = small
    result = labelled(
        database, model, table.rename(columns={"x0": "Y"}), columns={"x0": "Y"}, prefix="k_"
    )
    assert result["k_cluster"].tolist() == model.labels_.tolist()


def test_a_cluster_that_has_gone_gets_no_rows(small):
    model, table = small
    model.order_[0] = GONE
    assert_agrees(Database("sqlite"), model, table)


def test_an_absent_column_is_an_error(database, small):
    model, table = small
    with pytest.raises(Exception, match="x1"):
        labelled(database, model, table[["x0"]])


def test_an_infinite_number_gets_no_label(database, small):
    model, table = small
    result = labelled(database, model, table[:3].assign(x0=[np.inf, 1e149, np.nan]))
    assert result["cluster"].isna().tolist() == [True, False, False]


def test_a_row_with_more_gaps_than_slots_gets_no_label(monkeypatch):
    monkeypatch.setattr("gceals.deploy.sql.mixture.MOST_SLOTS", 2)
    table = planted(n_categorical=0)[0]
    model = brief("MixedMixture", 3, scaling="standard").fit(table)
    rows = table[:5].mask(np.tri(5, 4, -1, dtype=bool))
    with pytest.warns(ClusteringWarning, match="lacks more than 2 of"):
        found = labelled(Database("sqlite"), model, rows)["cluster"]
    assert np.isnan(found[3]) and (found == model.predict(rows)).sum() == 4


def test_a_table_of_450_skewed_numbers_is_within_the_limit_on_columns(database):
    if database.dialect == "duckdb":
        pytest.skip("DuckDB has no such limit, and plans this query for minutes")
    rng, group = np.random.default_rng(0), np.arange(120) % 2
    table = pd.DataFrame(rng.lognormal(group[:, None], 0.5, (120, 450))).add_prefix("x")
    model = gceals.GCEALS(2, column_weights={"x*": 1}, verbose=False, random_state=0).fit(table)
    assert_agrees(database, model, table[:6].mask(rng.random((6, 450)) < 0.2))


def test_duckdb_makes_no_join_of_a_list_of_words(small):
    model, table = small
    database = Database("duckdb")
    database.load(table)
    plan = database.connection.execute(f"EXPLAIN (FORMAT JSON) {gceals.to_sql(model, 'rows')}")
    steps = plan.fetchone()[1]
    assert "PROJECTION" in steps and "JOIN" not in steps


def test_refusals(small):
    model, table = small

    class Mine(gceals.WKM):
        pass

    levels = pd.DataFrame({f"c{j}": np.roll(np.arange(90), j) for j in range(18)})
    wide = brief("OCIL", 2, categorical=list(levels), infer_roles=False).fit(levels)
    twins = brief("WKM", 2).fit(table.set_axis(["a", "A"], axis=1))
    for arguments, options, message in [
        ((Mine(2).fit(table), "t"), {}, "cannot express a Mine"),
        ((gceals.WKM(), "t"), {}, "not fitted"),
        ((model, "t", "oracle"), {}, "dialect must be"),
        ((model, ""), {}, "cannot be a name"),
        ((model, "t"), {"columns": {"z": "y"}}, "no column 'z'"),
        ((twins, "t", "sqlite"), {}, "cannot tell the columns 'a' and 'A' apart"),
        ((wide, "t", "postgres"), {}, "limit for PostgreSQL is 1,600"),
    ]:
        with pytest.raises(ValueError, match=message):
            gceals.to_sql(*arguments, **options)


def test_the_command(small, tmp_path, capsys):
    table = small[1].set_axis(["Age", "Größe"], axis=1)
    model = brief("WKM", 3).fit(table)
    path = str(gceals.save(model, tmp_path / "model.gceals"))
    flags = ["--table", "main.rows", "--lower-case", "--column", "Age=years"]
    assert main(["export", path, "--sql", "sqlite", *flags]) == 0
    database = Database("sqlite")
    database.load(table.set_axis(["years", "größe"], axis=1))
    assert database.read(capsys.readouterr().out)["cluster"].tolist() == model.labels_.tolist()
    assert main(["export", path, "--sql", "oracle", *flags]) == 1


def test_fillers_and_zeros_are_gaps_in_sql_too(database):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(50 + 3 * rng.integers(2, size=(400, 1)), size=(400, 4)))
    table = table.add_prefix("x")
    table.loc[:99, "x0"] = table.loc[100:, "x0"].mean()
    table.loc[::20, "x1"] = table.loc[1::20, "x2"] = 0
    with pytest.warns(ClusteringWarning) as caught:
        model = gceals.MixedMixture(2, random_state=0).fit(table)
    assert len(caught) == 2
    assert_agrees(database, model, table)


@pytest.mark.parametrize("name", ["GCEALS", "MixedMixture"])
def test_several_hidden_levels_and_new_gaps(database, name):
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=400)
    asked = np.where(rng.random((400, 3)) < 0.8, group[:, None], 2)
    table = pd.DataFrame(np.array(["bus", "car", "bike"])[asked]).add_prefix("q")
    table[:60], table[60:120], table[120:180] = None, "Not asked", "Refused"
    table["km"] = rng.normal(2 * group)
    model = getattr(gceals, name)(2, random_state=0).fit(table)
    assert model.selection_.unknown.shape == (3, 3)
    assert_agrees(database, model, table.mask(rng.random(table.shape) < 0.3).replace("bike", "ski"))


@pytest.mark.parametrize("name", ["GCEALS", "MixedMixture"])
def test_a_long_tail_and_a_price_list(database, name):
    folder = Path(__file__).parent / "model_files_v5" / "shapes"
    model, table = gceals.load(folder / f"{name}.gceals"), pd.read_csv(folder / "table.csv")
    assert_agrees(database, model, table.assign(profit=-table["profit"], fee=table["fee"] + 20))


@pytest.mark.parametrize("method", [gceals.MixedMixture, gceals.GCEALS])
def test_logged_amounts_get_the_same_labels_below_the_fitted_range(database, method):
    model = method(3, random_state=0).fit(common_size(11)[0])
    assert (model.encoder_.scale_.power == 0).all()
    new = common_size(12, n=200)[0]
    new.iloc[:60, 0] = np.repeat([0, -25, np.nan], 20)
    assert_agrees(database, model, new)
