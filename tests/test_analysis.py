"""Descriptions, stability and plots say what is true of the table, and no more."""

import re
from dataclasses import replace

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from estimators import NAMES, brief, make, planted
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import AgglomerativeClustering, KMeans

import gceals
from gceals.analysis import plots
from gceals.analysis.differences import chance_of_difference
from gceals.analysis.names import phrase
from gceals.analysis.rules import find_rules, roundest
from gceals.analysis.stability import agreement, verdict_after_refits
from gceals.analysis.traits import contrasts
from gceals.analysis.wording import as_column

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
    about_clusters = str(replace(description, notes=[]))  # a note may say that they were left out
    assert "region" not in about_clusters and "luck" not in about_clusters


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

    sample = TABLE.copy()
    sample.attrs = {"cluster_sizes": expected, "n_sampled": len(TABLE)}
    assert gceals.describe(model, sample).clusters["size"].tolist() == expected
    assert gceals.describe(model, sample[:50]).clusters["size"].sum() == 50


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
    found = contrasts([as_column("x", pd.Series(values))], labels.astype(int))
    for row in found[found["level"].isna()].to_records():
        inside = labels == row.cluster
        contests = np.sign(values[inside, None] - values[~inside])
        assert row.shift == pytest.approx(np.nanmean(contests))
        quartiles = np.nanquantile(values[inside], [0.25, 0.5, 0.75])
        assert (row.low, row.inside, row.high) == pytest.approx(tuple(quartiles))
        assert row.outside == pytest.approx(np.nanmedian(values[~inside]))


@quick
@given(st.lists(st.tuples(cells, st.sampled_from("pqr")), min_size=6, max_size=40), cells)
def test_a_printed_rule_has_its_printed_scores(rows, cut):
    table = pd.DataFrame(rows, columns=["x", "c"])
    inside = ((table["x"] < cut) ^ (table["c"] == "p")).to_numpy()
    for rule, precision, recall in find_rules([as_column(*item) for item in table.items()], inside):
        code = re.sub("and (?=below|at least)", "and x is ", rule)
        for words, test in [("is below", "<"), ("is at least", ">="), ("is missing", "!= x")]:
            code = code.replace(words, test)
        code = re.sub(r"is “(\w)”(?: or “(\w)”)?", r"in ['\1', '\2']", code)
        covered = table.eval(code).to_numpy()
        assert (
            max(rule.count("x is"), rule.count("c is"), rule.count("below"), rule.count("least"))
            == 1
        )
        assert (precision, recall) == (inside[covered].mean(), covered[inside].mean())


@quick
@given(st.integers(-(10**9), 10**9), st.integers(1, 10**6))
def test_a_round_cut_stays_in_its_gap(low, gap):
    assert low < roundest(low, low + gap) <= low + gap


weighted_rows = st.tuples(
    cells, st.sampled_from(["p", "q", None]), st.integers(0, 2), st.integers(1, 4)
)


@quick
@given(st.lists(weighted_rows, min_size=4, max_size=30))
def test_a_weight_acts_as_repeated_rows(rows):
    table = pd.DataFrame(rows, columns=["x", "c", "cluster", "weight"])
    repeated = table.loc[table.index.repeat(table["weight"])].assign(weight=1)
    shifts = []
    for frame in table, repeated:
        columns = [as_column(name, frame[name]) for name in ("x", "c")]
        found = contrasts(columns, frame["cluster"].to_numpy(), frame["weight"].to_numpy(float))
        shifts.append(found["shift"].to_numpy(float))
    np.testing.assert_allclose(*shifts, atol=1e-12)


def test_a_share_leaves_out_the_empty_cells():
    table = TABLE.assign(plan=np.where(GROUPS == 0, "web", "shop"))
    table["plan"] = table["plan"].mask(np.arange(150) % 2 == 0)
    description = gceals.describe(make("WKM", 3).fit(table), table)
    details = description.traits.query("cluster == 0").set_index("trait")["detail"]
    assert details["plan: web"] == "in 100% of rows with a value, against 0% elsewhere"
    assert set(description.comparison.query("column == 'plan'")["value"]) == {"0%", "100%"}


@pytest.mark.parametrize("n_others", [2, 4, 9])
def test_a_denial_is_never_denied(n_others):
    levels = [f"kind{j}" for j in range(n_others)] * 36
    owns = as_column("owns", pd.Series(levels[:72] + ["no known property"] * 72))
    inside = np.arange(144) < 72
    [(rule, precision, recall)] = find_rules([owns], inside)
    assert (precision, recall) == (1, 1) and not re.search(r"\bnot\b", rule)
    rare = contrasts([owns], inside.astype(int)).query("cluster == 1 and kind == 'rare'")
    assert phrase(rare.to_records()[0], owns) == "owns: never “no known property”"


@pytest.mark.parametrize("weighted", [False, True])
def test_noise_seldom_differs_by_cluster(weighted):
    rng, chances = np.random.default_rng(0), []
    for _ in range(150):
        labels = rng.choice(3, 300, p=[0.6, 0.3, 0.1])
        weights = rng.lognormal(size=300) if weighted else np.ones(300)
        for cells in rng.exponential(size=300), rng.zipf(2, 300).astype(str):
            chances.append(chance_of_difference(as_column("x", pd.Series(cells)), labels, weights))
    assert 0.01 < np.mean(np.array(chances) < 0.05) < 0.09


def test_gaps_that_differ_by_cluster_are_reported():
    rng = np.random.default_rng(0)
    table = TABLE.assign(
        skipped=np.where((GROUPS == 1) & (np.arange(150) % 5 > 0), np.nan, rng.normal(size=150)),
        lost=np.where(rng.random(150) < 0.3, np.nan, rng.normal(size=150)),
    )
    model = make("WKM", 3).fit(table)
    description = gceals.describe(model, table)
    assert list(description.gaps.index) == ["skipped"]
    expected = table["skipped"].isna().groupby(model.labels_).mean()
    np.testing.assert_allclose(description.gaps.loc["skipped"], expected)
    assert "Empty cells differ by cluster in skipped" in str(description)


def test_traits_and_rules_keep_their_units():
    high, noise = GROUPS == 0, np.random.default_rng(0).integers(9, size=150)
    table = pd.DataFrame(
        {
            "spend": [f"${value:,}" for value in 1000 + 2000 * high + noise],
            "rate": [f"{value}%" for value in 10 + 50 * high + noise],
            "mass": [f"{value} kg" for value in 40 + 30 * high + noise],
        }
    )
    description = gceals.describe(make("WKM", 2).fit(table), table)
    details = description.traits.query("cluster == 1").set_index("column")["detail"]
    assert re.fullmatch(r"typically \$3,00\d, against \$1,00\d elsewhere", details["spend"])
    assert re.fullmatch(r"typically 6\d%, against 1\d% elsewhere", details["rate"])
    assert re.fullmatch(r"typically 7\d kg, against 4\d kg elsewhere", details["mass"])
    assert description.rules["rule"].str.contains(r"\$|%|kg").all()


def test_a_worded_scale_is_described_in_its_words():
    words = np.array(["never", "rarely", "sometimes", "often", "always"])
    answers = words[np.where(GROUPS == 0, 3, 0) + (np.arange(150) % 4 == 0)]
    table = pd.DataFrame({"visits": answers, "x": 9.0 * (GROUPS == 0) + TABLE["x0"] / 9})
    description = gceals.describe(make("WKM", 2).fit(table), table)
    details = description.traits.set_index("trait")["detail"]
    assert details["high visits"] == "typically often, against never elsewhere"
    scale = as_column("visits", pd.Series(pd.Categorical(answers, words, ordered=True)))
    assert find_rules([scale], GROUPS != 0) == [("visits is “never” or “rarely”", 1, 1)]


def test_profile_columns_are_tested_and_name_nothing():
    rng = np.random.default_rng(0)
    table = TABLE.assign(bought=(GROUPS == 1) | (rng.random(150) < 0.1), luck=rng.normal(size=150))
    model = make("WKM", 3, roles={"bought": "profile", "luck": "profile"}).fit(table)
    description = gceals.describe(model, table)
    for name, own in description.profile.groupby("column"):
        np.testing.assert_allclose(own["value"], table[name].groupby(model.labels_).mean())
        assert set(own["differs"]) == {name == "bought"}
    assert "bought: differs by cluster" in str(description)
    assert "bought" not in " ".join([*description.clusters["name"], *description.rules["rule"]])
    assert gceals.describe(model, TABLE).profile.empty


@pytest.mark.parametrize("as_column_name", [True, False])
def test_weighted_figures_are_those_of_pandas(as_column_name):
    weights = pd.Series(np.random.default_rng(0).lognormal(size=150) * (1 + GROUPS))
    table = TABLE.assign(w=weights) if as_column_name else TABLE
    model = make("MixedMixture", 3, roles={"c1": "profile"})
    model.fit(table, sample_weight="w" if as_column_name else weights)
    description, totals = gceals.describe(model, table), weights.groupby(model.labels_).sum()
    np.testing.assert_allclose(description.clusters["share"], totals / weights.sum())
    shares = (weights * (TABLE["c1"] == "a")).groupby(model.labels_).sum() / totals
    np.testing.assert_allclose(description.profile.query("level == 'a'")["value"], shares)
    with pytest.warns(UserWarning, match="these rows have none"):
        assert not gceals.describe(model, TABLE[:90]).weighted
    assert gceals.describe(model, TABLE[:90], sample_weight=weights[:90]).weighted


def test_a_real_survey_has_its_weighted_shares(named_tables):
    table = gceals.read_table(named_tables / "jobs" / "ces11.csv")
    model = make("MixedMixture", 3, ignore=["id", "population"]).fit(table, sample_weight="weight")
    expected = table["weight"].groupby(model.labels_).sum() / table["weight"].sum()
    np.testing.assert_allclose(gceals.describe(model, table).clusters["share"], expected)


def test_every_kind_of_column_can_be_profiled(tmp_path):
    table = TABLE.assign(
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(99 * GROUPS, "D"),
        visits=np.array(["never", "sometimes", "always"])[GROUPS],
        contact=np.resize(["Email;Post", "Post", "App", "Email;App", "Post;App"], 150),
        partial=np.where(GROUPS == 0, TABLE["x0"], np.nan),
    )
    model = make("WKM", 3, roles=dict.fromkeys(table.columns[-4:], "profile")).fit(table)
    profile = gceals.describe(model, table).profile
    assert set(profile.query("differs")["column"]) == {"day", "visits"}
    assert profile.query("column == 'day'")["text"].iloc[0] == "2024-01-01"
    assert list(profile.query("column == 'visits'")["level"].unique())[-1] == "always"
    page = gceals.report(model, table, tmp_path / "report.html", n_resamples=0).read_text("utf-8")
    assert "contact: Email" in page and "no value" in page


def test_names_reach_the_description_and_the_plots():
    model = make("WKM", 3).fit(TABLE).rename({1: "$Big$"})
    description = gceals.describe(model, TABLE)
    assert description.clusters["name"].to_dict() == description.suggested_names | {1: "$Big$"}
    assert r"1 \$Big\$" in [t.get_text() for t in plots.plot_embedding(model, TABLE).legend_.texts]
    assert "Big" in plots.plot_profiles(model, TABLE).get_xticklabels()[1].get_text()
    assert model.rename(description.suggested_names).names_ == description.suggested_names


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


def test_the_report_judges_as_stability_does(model):
    result, (verdict, means) = (
        gceals.stability(model, TABLE, 2),
        verdict_after_refits(model, TABLE, 2),
    )
    assert verdict == result.attrs["verdict"] and means.tolist() == result["agreement"].tolist()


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


@pytest.mark.parametrize("name", ["GCEALS", "IDEC", "DKM", "KMFM"])
def test_the_drawn_terms_add_up_to_the_loss(name):
    curves = plots.weighted_terms(brief(name, 3, epochs=10).fit(TABLE).history_).dropna()
    assert len(curves) and curves.shape[1] > 2
    np.testing.assert_allclose(curves.drop(columns="loss").sum(axis=1), curves["loss"], rtol=1e-3)


@pytest.mark.parametrize("convert", [pa.table, np.asarray, lambda table: table.to_numpy().tolist()])
def test_any_kind_of_table_has_the_same_map(model, convert):
    maps = [plots.plot_embedding(model, table) for table in (TABLE, convert(TABLE))]
    points = [np.vstack([dots.get_offsets() for dots in ax.collections]) for ax in maps]
    np.testing.assert_allclose(*points)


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


def test_a_cluster_in_the_middle_of_a_column_is_neither_higher_nor_lower():
    level = np.repeat([0, 1, 2], [220, 200, 180])
    table = pd.DataFrame(
        np.random.default_rng(0).normal(10 * np.c_[level, level]), columns=["a", "b"]
    )
    description = gceals.describe(gceals.MixedMixture(3, random_state=0).fit(table), table)
    assert description.comparison.groupby("cluster")["clear"].all().tolist() == [True, False, True]
    assert not description.comparison.query("cluster == 1")["clear"].any()
