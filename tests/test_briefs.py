"""An analyst's briefs, from the table to the report, with the default's screens at work."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from databases import Database

import gceals
from gceals import GCEALS, MixedMixture, cli
from gceals.analysis import plots
from gceals.experiments.benchmarks import planted

pytestmark = pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")
both = pytest.mark.parametrize("estimator", [GCEALS, MixedMixture])

TABLE, GROUPS = planted.blobs(0, n=150, k=3)
RATINGS = np.clip(2 * GROUPS[:, None] + np.random.default_rng(0).integers(-2, 3, (150, 6)), 0, 4)
SURVEY = pd.DataFrame(RATINGS + 1).add_prefix("q")
OFTEN = np.array(["Never", "Rarely", "Sometimes", "Often", "Always"])


def chances(estimator, table, **settings):
    """Probabilities show a difference that the labels of plain clusters would hide."""
    return estimator(4, random_state=0, **settings).fit(table).predict_proba(table)


def words_of(page, part):
    """The text of the table or list whose id is `part`."""
    found = re.search(rf'<(\w+)[^>]* id="{part}".*?</\1>', page, re.DOTALL)[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", found)).split())


@both
def test_profile_columns_change_nothing(estimator):
    table = TABLE.assign(churned=GROUPS == 0, spend=TABLE["x0"].mask(GROUPS == 1, -999))
    profiled = chances(estimator, table, roles={"churned": "profile", "spend": "profile"})
    np.testing.assert_array_equal(profiled, chances(estimator, TABLE))


@both
def test_words_give_the_clusters_of_their_numbers(estimator):
    worded = pd.DataFrame(OFTEN[RATINGS]).add_prefix("q")
    np.testing.assert_array_equal(chances(estimator, worded), chances(estimator, SURVEY))


@both
def test_codes_are_empty_cells_to_the_screens_too(estimator):
    table = SURVEY.assign(zone=np.array(list("abc"))[GROUPS], size=TABLE["x0"])
    table.loc[0, "size"] = 1e5
    gaps = np.random.default_rng(0).random(table.shape) < 0.1
    gaps[0] = False
    coded = chances(estimator, table.astype(object).mask(gaps, 6), missing_values=[6])
    np.testing.assert_array_equal(coded, chances(estimator, table.mask(gaps)))


def test_every_setting_and_name_reaches_the_file_and_the_report(tmp_path):
    table = TABLE.assign(q=RATINGS[:, 0], zone=GROUPS, row=np.arange(150), w=1.0 + GROUPS)
    settings = {
        "n_clusters": (2, 3),
        "min_share": 0.07,
        "column_weights": {"x0": 2.25},
        "roles": {"q": "ordinal", "zone": "profile"},
        "ignore": ["row"],
        "missing_values": {"q": [98]},
        "gaps": "ignore",
    }
    fitted = GCEALS(random_state=0, **settings).fit(table, sample_weight="w")
    model = gceals.load(gceals.save(fitted.rename({0: "Families"}), tmp_path / "m.gceals"))
    assert model.get_params() == fitted.get_params()
    assert ((model.assign(table)["name"] == "Families") == (fitted.labels_ == 0)).all()
    assert "Families" in plots.plot_embedding(model, table).legend_.texts[0].get_text()
    page = gceals.report(model, table, tmp_path / "r.html", n_resamples=0).read_text("utf-8")
    stated = words_of(page, "settings").partition("at their defaults")[0]
    for words in ("2 to 3", "0.07", "x0 → 2.25", "q → ordinal", "zone → profile", "q → 98"):
        assert words in stated
    for words in ("ignore row", "gaps ignore", "sample_weight w", "0 → Families"):
        assert words in stated
    assert "Families" in words_of(page, "overview") and "weight 2.25" in words_of(page, "columns")


def explained(table, labels):
    """The mean share of a column's variance that lies between the clusters."""
    return (table.groupby(labels).transform("mean").var() / table.var()).mean()


def test_one_command_segments_customers_by_their_spending(
    named_tables, tmp_path, capsys, monkeypatch
):
    monkeypatch.setitem(gceals.report.__kwdefaults__, "n_resamples", 0)  # five fits, tested apart
    source, saved, report = named_tables / "jobs" / "marketing.csv", "m.gceals", "r.html"
    brief = "-k 4-6 --min-share 0.05 --weight Mnt*=3 --profile Response --profile AcceptedCmp*"
    outputs = ["--save", str(tmp_path / saved), "--report", str(tmp_path / report)]
    assert (
        cli.main(["cluster", str(source), *brief.split(), *outputs, "-o", str(tmp_path / "o.csv")])
        == 0
    )
    printed, model = capsys.readouterr(), gceals.load(tmp_path / saved)
    rows, page = pd.read_csv(tmp_path / "o.csv"), (tmp_path / report).read_text("utf-8")

    shares = rows["cluster"].value_counts(normalize=True)
    assert 4 <= len(shares) <= 6 and shares.min() >= 0.05
    importance = model.column_use_["importance"]
    assert importance.nlargest(6).index.str.startswith("Mnt").all()
    # Without the weight, the clusters explain about half of the spending.
    spending, purchases = (np.log1p(rows.filter(regex=name)) for name in ("^Mnt", "^Num"))
    assert explained(spending, rows["cluster"]) > 0.57 > explained(purchases, rows["cluster"])
    assert not importance.index.str.match("Response|AcceptedCmp").any()
    response = " ".join(f"{share:.0%}" for share in rows.groupby("cluster")["Response"].mean())
    assert response in re.sub(" ?[↑↓]", "", words_of(page, "profile"))
    assert model.notes_
    for note in model.notes_:
        assert note in words_of(page, "warnings" if "outlying" in note else "steps")
        assert note in " ".join((printed.out + printed.err).split())


def test_four_clusters_explain_the_five_traits(named_tables):
    table = gceals.read_table(named_tables / "jobs" / "bfi.csv")
    roles = {"*": "ordinal"} | dict.fromkeys(["gender", "education", "age"], "profile")
    labels = GCEALS(4, roles=roles, random_state=0).fit(table).labels_

    items = pd.read_csv(named_tables / "jobs" / "bfi.csv").iloc[:, :25]
    reversed_items = ["A1", "C4", "C5", "E1", "E2", "O2", "O5"]
    items[reversed_items] = 7 - items[reversed_items]
    traits = items.T.groupby(items.columns.str[0]).mean().T
    assert explained(traits, labels) >= 0.36


@pytest.mark.parametrize("name", ["marketing", "bfi", "ces11"])
def test_next_months_rows_keep_their_numbers_and_their_labels_in_sql(named_tables, name):
    table = gceals.read_table(named_tables / "jobs" / f"{name}.csv").sample(1250, random_state=0)
    old = MixedMixture(4, random_state=0).fit(table[:1000])
    new = gceals.refit(old, table[250:])
    assert (old.labels_[250:] == new.labels_[:750]).mean() > 0.9

    database, unseen = Database("sqlite"), table[:250]
    database.load(unseen)
    found = database.read(gceals.to_sql(new, "rows", "sqlite"))
    database.connection.close()
    assert found["cluster"].tolist() == new.predict(unseen).tolist()
