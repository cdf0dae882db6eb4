"""The default finds planted groups through dirt, and each part that it relies on is guarded."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score as ari

from gceals import GCEALS, MixedMixture
from gceals.data.columns import ClusteringWarning
from gceals.data.encoding import TableEncoder
from gceals.experiments.benchmarks import planted
from gceals.models.mixture.filling import fill_gaps
from gceals.models.mixture.search import Problem, Search, scored
from gceals.models.screens.dependence import find_noise
from gceals.models.searching import CLOSE_CALL

pytestmark = pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")
SEED = 7
REACH = {"counts": 0.8, "likert": 0.72, "heavy_tails": 0.72}
SHAPES = ("rings", "moons")
SLOW = ("bimodal", "noise_cat_100", "wide", "many_30", "rare_200k")  # in the benchmark


def fit(X, n_clusters=3, **settings):
    return MixedMixture(n_clusters, random_state=0, **settings).fit(X)


@pytest.mark.parametrize("case", [c for c in planted.CASES if c not in SHAPES + SLOW])
def test_planted_clusters_are_found(case):
    X, y = planted.CASES[case](SEED)
    model = fit(X, y.max() + 1)
    assert ari(y[y >= 0], model.labels_[y >= 0]) >= REACH.get(case, 0.9)
    assert not model.verdict_.warning


@pytest.mark.parametrize("case", SHAPES)
def test_the_network_carries_shapes_to_new_rows(case):
    (X, _), (new, y) = planted.CASES[case](SEED), planted.CASES[case](SEED + 1)
    model = GCEALS(2, verbose=False, random_state=0).fit(X)
    assert ari(y, model.predict(new)) > 0.95
    with pytest.warns(ClusteringWarning) as caught:
        fit(X, 2)
    assert any("GCEALS follows them" in str(warning.message) for warning in caught)


def test_a_rare_cluster_is_found_outside_the_sample():
    X, y = planted.rare(SEED, n=40_000, share=0.001, gap=12.0)
    labels = fit(X, 4, max_samples=1000).labels_
    assert ari(y, labels) > 0.99 and ari(y == 3, labels == 3) == 1


def test_a_code_is_named_and_acts_as_an_empty_cell_unless_overruled():
    X, _ = planted.sentinels(SEED)
    model = fit(X)
    (warning,) = model.warnings_
    assert "-999" in warning and all(repr(name) in warning for name in X)
    assert (model.labels_ == fit(X.mask(X == -999)).labels_).all()
    assert (model.predict(X) == model.labels_).all()
    for settings in {"missing_values": []}, {"scaling": "standard"}:
        assert not fit(X, **settings).encoder_.typed(X).isna().any().any()


def test_copies_and_noise_are_named_and_standard_scaling_keeps_them():
    X, _ = planted.duplicated_categorical(SEED)
    model = fit(X)
    assert (model.column_use_["weight"].filter(like="code") == 0).all()
    assert all(name in model.notes_[0] for name in X.filter(like="code"))
    assert model.column_use_["importance"].filter(like="x").sum() == pytest.approx(1)
    assert (fit(X, scaling="standard").column_use_["weight"] == 1).all()


def test_the_dummies_of_one_unrelated_fact_are_not_the_clusters():
    X, y = planted.blobs(SEED, gap=5)
    region = pd.get_dummies(np.random.default_rng(0).integers(3, size=len(X)), prefix="region")
    assert ari(y, fit(X.join(region)).labels_) > 0.9


def test_gaps_shape_the_clusters_only_when_asked():
    X, y = planted.blobs(SEED, n=400, k=2)
    rng = np.random.default_rng(0)
    skipped = rng.random(len(X)) < 0.5
    answers = pd.DataFrame(rng.choice(list("abc"), (len(X), 6))).add_prefix("q")
    X = X.join(answers[~skipped])
    model = fit(X, 2)
    assert ari(y, model.labels_) > 0.9 and any("empty" in note for note in model.notes_)
    assert ari(y, fit(X, 2, gaps="ignore").labels_) > 0.9
    assert ari(skipped, fit(X, 2, gaps="use").labels_) > 0.9


def test_confidence_is_calibrated_among_noise():
    X, y = planted.blobs(SEED, k=2, gap=2.5)
    X = X.join(pd.DataFrame(np.random.default_rng(0).normal(size=(len(X), 40))).add_prefix("n"))
    result = GCEALS(2, verbose=False, random_state=0).fit(X).assign(X)
    agreement = (result["cluster"] == y).mean()
    assert result["confidence"].mean() == pytest.approx(max(agreement, 1 - agreement), abs=0.05)


def test_ratings_are_clustered_by_their_level():
    rng = np.random.default_rng(SEED)
    trait, style = rng.normal(size=(600, 1)), rng.choice([0.5, 2], size=(600, 1))
    answers = (3 + style * (0.7 * trait + rng.normal(size=(600, 10)))).round().clip(1, 5)
    labels = fit(answers, 2).labels_
    assert (
        abs(np.corrcoef(labels, answers.mean(axis=1))[0, 1]) > 0.6
        and ari(style[:, 0] > 1, labels) < 0.2
    )


@pytest.mark.parametrize("kind", ["correlated", "lognormal", "categorical"])
def test_no_clusters_gets_the_warning_with_the_count_given(kind):
    with pytest.warns(ClusteringWarning, match="no clear structure"):
        fit(planted.pure_noise(SEED, kind, n=500)[0])


def test_the_count_passes_twelve_and_does_not_depend_on_the_seed():
    assert fit(planted.many(SEED, k=16, n=640)[0], "auto").n_clusters_ == 16
    vague = planted.blobs(SEED, n=150, k=4, gap=2.5)[0]
    first, second = (MixedMixture(random_state=seed).fit(vague).k_evidence_ for seed in (1, 2))
    assert first["score"].equals(second["score"])


def test_the_count_is_found_among_categories_alone():
    rng = np.random.default_rng(SEED)
    y = rng.integers(5, size=400)
    usual, other = rng.integers(8, size=(5, 12))[y], rng.integers(8, size=(400, 12))
    table = pd.DataFrame(np.where(rng.random(usual.shape) < 0.6, usual, other)).astype("category")
    assert fit(table, "auto").n_clusters_ == 5


@pytest.mark.parametrize("estimator", [GCEALS, MixedMixture])
def test_every_cluster_asked_for_is_found(estimator):
    few = pd.DataFrame({"a": [0, 0, 0, 1, 1, 1e4] * 5, "b": list("xyzxyy") * 5})
    assert estimator(6, random_state=0).fit(few).n_clusters_ == 6


@pytest.mark.parametrize("estimator", [GCEALS, MixedMixture])
def test_the_order_of_the_columns_does_not_matter(estimator):
    X, y = planted.missing(SEED)
    rng = np.random.default_rng(0)
    X = X[:300].assign(
        copy=X["x0"] * 2, **{c: (y[:300] + rng.integers(2, size=300)).astype(str) for c in "ab"}
    )
    first, second = (estimator(5, random_state=0).fit(t) for t in (X, X[X.columns[::-1]]))
    assert (first.labels_ == second.labels_).all()


def test_both_judges_count():
    fit_wins = scored(pd.DataFrame({"gain": [2.0, 1.0], "agreement": [0.8, 0.9], "at_start": 0.8}))
    graph_wins = scored(
        pd.DataFrame({"gain": [2.0, 1.9], "agreement": [0.6, 0.9], "at_start": 0.8})
    )
    start_wins = scored(
        pd.DataFrame({"gain": [2.0, 1.9], "agreement": 0.8, "at_start": [0.6, 0.9]})
    )
    assert start_wins["score"].idxmax() == 1
    assert fit_wins["score"].idxmax() == 0 and graph_wins["score"].idxmax() == 1


def test_real_tables_need_the_bend_and_the_graph():
    cancer, digits = load_breast_cancer(), load_digits()
    assert ari(cancer.target, fit(cancer.data, 2).labels_) > 0.75
    assert ari(digits.target[::2], fit(digits.data[::2], 10).labels_) > 0.72


def candidates(X, k):
    encoder = TableEncoder("auto")
    problem = Problem(encoder.fit_encode(X), encoder.scale_)
    return Search(problem, problem.layout(), k, np.random.default_rng(0)).candidates


def test_the_map_and_diffusion_give_better_starts_on_the_digits():
    digits = load_digits()
    starts = candidates(digits.data[::2], 10).partitions(10)
    found = {name: ari(digits.target[::2], labels) for name, labels in starts.items()}
    assert min(found["k-means, map"], found["k-means, diffused"]) > found["k-means"] + 0.03


def test_the_candidates_see_a_gap_on_its_own_groups_side():
    y = np.arange(400) >= 200
    x = np.random.default_rng(SEED).normal(size=(400, 12)) + 5 * y[:, None]
    x[::2, 0] = np.nan
    assert np.mean((candidates(x, 2).views["scaled"][::2, 0] > 0) == y[::2]) > 0.9


def test_the_codes_of_every_cluster_have_a_like_shape():
    """Shrinkage toward the pooled covariance bounds how far any cluster's can be from it."""
    rng = np.random.default_rng(SEED)
    x = np.vstack([rng.normal(0, 0.05, (200, 3)), rng.normal(8, 1, (200, 3))])
    model = GCEALS(2, scaling="standard", verbose=False, random_state=0).fit(x)
    tight, wide = np.linalg.slogdet(model.trained_.arrays["whitening"])[1]
    assert abs(tight - wide) / 3 < 0.5 * np.log(1.3 / 0.7) + 0.01


def answers(rng, groups):
    """Four categories that each give a row's group, or one time in seven any group."""
    shape = (len(groups), 4)
    told = np.where(rng.random(shape) < 1 / 7, rng.integers(3, size=shape), groups[:, None])
    return pd.DataFrame(np.array(list("xyz"))[told]).add_prefix("q")


def test_repeated_rows_make_no_column_a_copy():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=120)
    X = answers(rng, y).assign(income=rng.normal(size=120))
    model = MixedMixture(3, random_state=0).fit(pd.concat([X, X]))
    assert ari(y, model.labels_[:120]) > 0.85


@pytest.mark.parametrize("estimator", [GCEALS, MixedMixture])
@pytest.mark.parametrize("kind", ["numbers", "levels", "pile"])
def test_nearly_as_many_clusters_as_distinct_rows(estimator, kind):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=30)
    X = {
        "numbers": pd.DataFrame(rng.normal(size=(30, 3)) + 5 * y[:, None]),
        "levels": answers(rng, y),
        "pile": pd.DataFrame({"refund": np.where(y > 0, 0, rng.uniform(1, 9, 30))}),
    }[kind]
    k = len(X.drop_duplicates()) - 1
    model = estimator(k, random_state=0).fit(X)
    assert model.n_clusters_ == k and (model.predict(X) == model.labels_).all()


def test_a_sorted_file_makes_no_column_a_copy():
    rng = np.random.default_rng(0)
    y = np.sort(rng.integers(3, size=300))
    X = answers(rng, y).assign(zone=np.array(list("abc"))[y], wave=rng.integers(4, size=300))
    X["size"] = rng.normal(size=300) + 3 * y
    assert MixedMixture(3, random_state=0).fit(X).column_use_["weight"]["zone"] == 1


@pytest.mark.parametrize("seed", range(5))
def test_a_column_that_sets_a_small_group_apart_is_not_noise(seed):
    cells = np.random.default_rng(seed).normal(size=(1000, 3))
    cells[:15, 0] += 10
    assert not find_noise(cells, 3)[0]


def test_a_small_tight_cluster_keeps_its_own_shape_beside_a_large_one():
    rng = np.random.default_rng(SEED)
    small = np.arange(3150) >= 3000
    fitted, new = rng.normal(size=(2, 3150, 20)) * np.where(small, 0.5, 1)[:, None]
    shift = 0.9 * small[:, None]
    assert ari(small, fit(fitted + shift, 2).predict(new + shift)) > 0.97


def test_a_close_call_between_groupings_is_said_and_a_clear_win_is_not():
    rng = np.random.default_rng(SEED)
    sides = rng.permuted(np.tile([[0], [1]], (200, 2)), axis=0)
    X = rng.normal(8 * sides.repeat(2, axis=1))
    assert CLOSE_CALL in fit(X, 2).notes_
    assert CLOSE_CALL not in fit(X, 4).notes_ + fit(X[:, :2], 2).notes_


@pytest.mark.parametrize("first", [0, 1, 20_001])
@pytest.mark.parametrize(("kept", "n_twice"), [(0.98, 0), (0.5, 0), (0.25, 0), (1, 10), (0.7, 4)])
def test_a_row_counter_is_no_feature_after_rows_are_dropped_or_doubled(first, kept, n_twice):
    rng = np.random.default_rng(SEED)
    X = pd.DataFrame(
        {"obs": first + np.arange(2000), "cost": np.sort(rng.integers(3000, size=2000))}
    )
    X = X.sample(frac=kept, random_state=rng)
    encoder = TableEncoder().fit(pd.concat([X, X.head(n_twice)]))
    assert [column.role for column in encoder.columns_] == ["identifier", "numeric"]


@pytest.mark.parametrize("cell", [(0, 0), (50, 1), (60, 2), (60, 3), (100, 2)])
def test_one_mild_slip_takes_no_cluster(cell):
    x, species = load_iris(return_X_y=True)
    x[cell] *= 2.54
    labels = fit(x).labels_
    assert np.bincount(labels).min() > 25 and ari(species, labels) > 0.65


def test_a_far_handful_keeps_its_cluster_when_the_count_leaves_room():
    x, y = make_blobs([200, 200, 6], centers=[[0] * 4, [6] * 4, [12, -6] * 2], random_state=SEED)
    assert ari(y, fit(x).labels_) == 1


def with_block(x, rows):
    x = x.copy()
    x[rows, : x.shape[1] // 3] = np.nan
    return x


@pytest.mark.parametrize("gaps", ["auto", "use"])
def test_the_search_borrows_no_cells_where_enough_rows_are_full(gaps, monkeypatch):
    x, y = make_blobs(900, n_features=9, random_state=SEED)
    skipped, searched = np.random.default_rng(SEED).random(900) < 0.5, []

    def spy(data, rng):
        searched.append(len(data))
        return fill_gaps(data, rng)

    monkeypatch.setattr("gceals.models.mixture.search.fill_gaps", spy)
    model = fit(with_block(x, skipped), (3, 4), gaps=gaps)
    assert searched == 2 * [900 if gaps == "use" else np.count_nonzero(~skipped)]
    assert gaps == "use" or ari(y, model.labels_) > 0.95


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("size", [14, 20, 100])
def test_a_group_that_always_lacks_a_block_is_found(size, seed):
    x, y = make_blobs([500, 480, size], n_features=9, random_state=seed)
    also_by_chance = np.random.default_rng(seed).random(len(x)) < 0.5
    assert ari(y, fit(with_block(x, (y == 2) | also_by_chance)).labels_) == 1
