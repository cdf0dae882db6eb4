"""Descriptions, stability and plots say what is true of the table, and no more."""

import re

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from estimators import NAMES, brief, make, planted
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import AgglomerativeClustering, KMeans

import gceals
from gceals.analysis import plots
from gceals.analysis.rules import find_rules, roundest
from gceals.analysis.stability import agreement
from gceals.analysis.traits import as_column, contrasts

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "ignore::gceals.data.columns.ClusteringWarning"
)
quick = settings(max_examples=40, deadline=None, derandomize=True)
TABLE, GROUPS = planted()


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def model():
    return make("MixedMixture", 3).fit(TABLE)


@pytest.mark.parametrize("name", NAMES)
def test_every_estimator_is_described_resampled_and_drawn(name):
    model = brief(name, 3).fit(TABLE)
    description = gceals.describe(model, TABLE)
    assert description.clusters["size"].tolist() == np.bincount(model.labels_).tolist()
    assert description.clusters["name"].is_unique
    clusters, rows = map(description.typical.index.get_level_values, ("cluster", "row"))
    assert (model.labels_[rows] == clusters).all()
    assert gceals.stability(model, TABLE, 1)["agreement"].between(0, 1).all()
    left, right = plt.subplots(1, 2)[1]
    assert plots.plot_embedding(model, TABLE, left) is left and left.collections
    assert plots.plot_history(model, right) is right and right.lines


# Descriptions


@pytest.mark.parametrize("seed", range(5))
def test_noise_is_not_a_trait(seed):
    table, _ = planted(sizes=(50, 50, 50), seed=seed)
    rng = np.random.default_rng(seed + 100)
    table = table.assign(region=rng.choice(list("NESW"), 150), luck=rng.normal(size=150))
    description = gceals.describe(make("MixedMixture", 3).fit(table), table)
    assert set(description.traits["column"]) == set(TABLE.columns)
    assert "region" not in str(description) and "luck" not in str(description)


def test_traits_are_ranked_and_in_the_original_units(model):
    traits = gceals.describe(model, TABLE).traits
    for cluster, own in traits.groupby("cluster"):
        assert own["effect"].abs().is_monotonic_decreasing
        shown = re.search(r"typically (-?[\d.]+)", own.set_index("column").loc["x0", "detail"])
        assert float(shown[1]) == pytest.approx(
            TABLE["x0"][model.labels_ == cluster].median(), abs=0.05
        )


def test_a_name_does_not_say_one_thing_twice():
    rng = np.random.default_rng(0)
    group = np.repeat([0, 1, 2], [60, 50, 200])
    size = 10.0 * (group < 2) + rng.normal(size=310)
    plan = np.where(group == 0, "shop", "web")
    plan[-80:] = "shop"
    table = pd.DataFrame({"height": size, "weight": 2 * size, "plan": plan})
    names = gceals.describe(make("WKM", 4).fit(table), table).clusters["name"]
    assert all("plan" in name and ("height" in name) != ("weight" in name) for name in names)


def test_dates_missing_cells_and_mostly_zero_columns_get_words():
    new = np.arange(200) >= 120
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(900 * new + rng.integers(99, size=200), "D"),
            "spend": 100 + 50 * new + rng.normal(size=200),
            "plan": np.where(new, "web", "shop"),
            "score": np.where(new, np.nan, rng.normal(size=200)),
            "refund": new * (np.arange(200) % 5 < 2) * 25.0,
        }
    )
    traits = gceals.describe(make("MixedMixture", 2).fit(table), table).traits
    details = traits[traits["cluster"] == 1].set_index("trait")["detail"]
    assert re.fullmatch(r"typically 2022-\d\d-\d\d, against 2020-.*", details["late joined"])
    assert details["score: missing"] == "in 100% of rows, against 0% elsewhere"
    assert details["high refund"] == "10 on average, against 0 elsewhere"


def test_arrays_new_rows_and_awkward_frames_are_described(model):
    array = TABLE.iloc[:, :4].to_numpy()
    assert "x0" in str(gceals.describe(make("WKM", 3).fit(array), array))

    few = TABLE[model.labels_ == 1].assign(cluster="mine", row=1)
    few.index = pd.MultiIndex.from_arrays([["same"] * len(few), [0] * len(few)])
    description = gceals.describe(model, few)
    assert description.clusters["size"].tolist() == [0, len(few), 0]
    assert description.traits.empty and description.rules.empty
    assert description.typical["cluster"].tolist() == ["mine"] * 3
    assert set(gceals.stability(model, few)["verdict"]) == {"cannot be judged"}
    assert "No column" in plots.plot_profiles(model, few).texts[0].get_text()


def test_a_large_table_is_counted_in_full(model):
    large = pd.concat([TABLE] * 200, ignore_index=True)
    expected = (200 * np.bincount(model.labels_)).tolist()
    assert gceals.describe(model, large).clusters["size"].tolist() == expected
    assert gceals.stability(model, large, 1)["size"].tolist() == expected


def test_printed_text_is_only_text():
    table = pd.DataFrame({"a\nb": [1.0, 2, 3, 7, 8, 9], "c": ["\x1b[2J<b>"] * 3 + ["z"] * 3})
    description = gceals.describe(make("WKM", 2).fit(table), table)
    assert "\x1b" not in str(description) and "low a b" in str(description)
    assert "&lt;b&gt;" in description._repr_html_()


@pytest.mark.parametrize("use", [gceals.describe, gceals.stability, plots.plot_embedding])
def test_a_fitted_estimator_is_required(use):
    with pytest.raises(ValueError, match="not fitted"):
        use(make("WKM", 2), TABLE)
    with pytest.raises(TypeError, match="not KMeans"):
        use(KMeans(), TABLE)


cells = st.integers(-300, 300).map(lambda n: n / 7) | st.just(np.nan)


@quick
@given(st.lists(st.tuples(cells, st.booleans()), min_size=4, max_size=30))
def test_an_effect_is_wins_less_losses(rows):
    values, labels = np.array(rows, float).T
    found = contrasts([as_column("x", pd.Series(values))], labels, 2)
    for row in found[found["level"].isna()].to_records():
        inside = labels == row.cluster
        contests = np.sign(values[inside, None] - values[~inside])
        assert row.shift == pytest.approx(np.nanmean(contests))


@quick
@given(st.lists(st.tuples(cells, st.sampled_from("pqr")), min_size=6, max_size=40), cells)
def test_a_printed_rule_has_its_printed_scores(rows, cut):
    table = pd.DataFrame(rows, columns=["x", "c"])
    inside = ((table["x"] < cut) ^ (table["c"] == "p")).to_numpy()
    for rule, precision, recall in find_rules([as_column(*item) for item in table.items()], inside):
        code = re.sub("and (?=below|at least)", "and x is ", rule)
        code = code.replace("and not", "and c is not")
        for words, test in [("is below", "<"), ("is at least", ">="), ("is missing", "!= x")]:
            code = code.replace(words, test)
        code = re.sub(r"is (\w)\b", r"== '\1'", re.sub(r"is not (\w)", r"!= '\1'", code))
        covered = table.eval(code).to_numpy()
        assert (precision, recall) == (inside[covered].mean(), covered[inside].mean())


@quick
@given(st.integers(-(10**9), 10**9), st.integers(1, 10**6))
def test_a_round_cut_stays_in_its_gap(low, gap):
    assert low < roundest(low, low + gap) <= low + gap


# Stability


@quick
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=20))
def test_agreement_is_the_best_jaccard_index(pairs):
    first, second = np.array(pairs).T
    expected = [
        max(
            ((first == a) & (second == b)).sum() / ((first == a) | (second == b)).sum()
            for b in second
        )
        for a in np.unique(first)
    ]
    np.testing.assert_allclose(agreement(first, second), expected)


def test_planted_groups_are_stable_and_slices_of_a_cloud_are_not(model):
    before = model.get_params(), model.labels_.tolist()
    assert set(gceals.stability(model, TABLE, 3)["verdict"]) == {"stable"}
    assert (model.get_params(), model.labels_.tolist()) == before

    cloud = np.random.default_rng(0).normal(size=(200, 8))
    sliced = make("MixedMixture", 3).fit(cloud)
    result = gceals.stability(sliced, cloud, 3)
    assert set(result["verdict"]) == {"unstable"}
    pd.testing.assert_frame_equal(gceals.stability(sliced, cloud, 3), result)


def test_refits_keep_the_roles_of_the_columns(monkeypatch):
    table = TABLE.assign(line=range(150), zone=GROUPS + 10, skip=1.5 * GROUPS)
    model = make("WKM", 3, categorical=[7], ignore="skip").fit(table)
    seen, fit = [], gceals.WKM.fit
    monkeypatch.setattr(gceals.WKM, "fit", lambda self, X: seen.append(self) or fit(self, X))
    gceals.stability(model, table, 1)
    assert seen[0].encoder_.numeric_names_ == ["x0", "x1", "x2", "x3"]
    assert seen[0].encoder_.categorical_names_ == ["c0", "c1", "zone"]


def test_a_target_that_finds_its_own_number_of_clusters_is_resampled():
    target = AgglomerativeClustering(None, distance_threshold=10)
    model = brief("GCEALS", "auto", target=target).fit(TABLE)
    assert set(gceals.stability(model, TABLE, 1)["verdict"]) == {"stable"}


def test_the_number_of_resamples_is_checked(model):
    with pytest.raises(ValueError, match="n_resamples must be"):
        gceals.stability(model, TABLE, 0)


# Plots


def test_labels_are_literal_and_settings_are_left_alone():
    table = TABLE[["x0", "c0"]].set_axis([r"$\cost$ in $", "_$a^$"], axis=1)
    before = dict(mpl.rcParams)
    ax = plots.plot_profiles(make("WKM", 3).fit(table), table)
    ax.figure.canvas.draw()  # neither name is valid mathematics
    assert r"\$\cost\$ in \$" in [label.get_text() for label in ax.get_yticklabels()]
    assert dict(mpl.rcParams) == before


def test_one_column_still_has_a_map():
    ax = plots.plot_embedding(make("WKM", 3).fit(TABLE[["x0"]]), TABLE)
    assert sum(len(dots.get_offsets()) for dots in ax.collections) == len(TABLE)


def test_the_choice_of_k_is_drawn_only_if_there_was_one(model):
    chosen = make("MixedMixture", "auto").fit(TABLE)
    curve, *_, mark = plots.plot_k_evidence(chosen).lines
    np.testing.assert_allclose(curve.get_xydata(), chosen.k_evidence_[["n_clusters", "score"]])
    assert mark.get_xdata()[0] == chosen.n_clusters_
    with pytest.raises(ValueError, match='n_clusters="auto"'):
        plots.plot_k_evidence(model)
