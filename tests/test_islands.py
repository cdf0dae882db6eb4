"""Columns that only repeat each other are no clusters, and a true second subject is named."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score as ari

from gceals import MixedMixture, describe, report
from gceals.experiments.benchmarks.planted import blobs
from gceals.models.screens.cautions import is_about_dirt
from gceals.models.screens.islands import share_told

pytestmark = pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")
quick = settings(max_examples=30, deadline=None, derandomize=True)
generators = st.integers(0, 10**6).map(np.random.default_rng)
N = 900


def fit(X, n_clusters=3, **settings):
    return MixedMixture(n_clusters, random_state=0, **settings).fit(X)


def cautions(model):
    return list(filter(is_about_dirt, model.notes_))


def words(codes):
    return pd.Series(codes).map("level {}".format)


def branches(rng, gaps=0.0, errors=0.0, branch=None):
    branch, columns = rng.integers(6, size=N) if branch is None else branch, {}
    for name, codes in {"branch": branch, "manager": branch, "town": branch // 2}.items():
        wrong = np.where(rng.random(N) < errors, rng.permutation(codes), codes)
        columns[name] = words(wrong).mask(rng.random(N) < gaps)
    return columns


def titles(rng):
    is_man = rng.random(N) < 0.5
    title = np.where(is_man, "Mr", rng.choice(["Ms", "Mrs"], N))
    return {"is_man": is_man, "title": np.where(rng.random(N) < 0.12, "Dr", title)}


def places(rng):
    city = rng.integers(8, size=N)
    lat, lon = (rng.uniform(40, 50, (8, 2))[city] + rng.normal(0, 0.05, (N, 2))).T
    return {"city": words(city), "lat": lat, "lon": lon}


def loans(rng):
    kind = rng.choice(["none", "car", "home"], N, p=[0.6, 0.2, 0.2])
    return {"kind": kind, "amount": (kind != "none") * rng.lognormal(8, 0.5, N).round()}


def dates(rng):
    placed = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(700, size=N), "D")
    return {"placed": placed, "sent": placed + pd.to_timedelta(rng.integers(60, size=N), "D")}


def dummies(rng):
    branch = rng.integers(6, size=N)
    return dict(pd.get_dummies(pd.DataFrame({"branch": words(branch), "town": words(branch // 2)})))


ONE_FACT = {
    "dummies": dummies,
    "gaps": lambda rng: branches(rng, gaps=0.15),
    "errors": lambda rng: branches(rng, errors=0.04),
    "both": lambda rng: branches(rng, gaps=0.15, errors=0.04),
    "titles": titles,
    "places": places,
    "loans": loans,
    "dates": dates,
}


@quick
@given(generators, st.integers(2, 8), st.booleans())
def test_a_lead_tells_all_of_its_function_and_nothing_of_a_stranger(rng, n_levels, has_levels):
    lead, stranger = rng.integers(n_levels, size=(2, 1000)).astype(float)
    own = np.where(rng.random(1000) < 0.2, np.nan, lead % 2)
    assert share_told(lead, own, has_levels) == pytest.approx(1)
    assert abs(share_told(lead, stranger, has_levels)) < 0.03


@pytest.mark.parametrize("kind", ONE_FACT)
def test_an_unrelated_fact_in_several_columns_counts_once_at_most(kind):
    X, y = blobs(0, gap=4.5)
    extra = ONE_FACT[kind](np.random.default_rng(1))
    model = fit(X.assign(**extra))
    assert model.column_use_.loc[list(extra), "weight"].sum() <= 1
    assert ari(y, model.labels_) > 0.87
    (note,) = [note for note in model.notes_ if "counts once" in note]
    assert all(repr(name) in note for name in list(extra)[:4])


def test_a_copy_with_gaps_counts_once_though_it_is_related_to_the_rest():
    rng, (X, y) = np.random.default_rng(2), blobs(0)
    branch = np.where(rng.random(N) < 0.3, y, rng.integers(6, size=N))
    use = fit(X.assign(**branches(rng, gaps=0.15, branch=branch))).column_use_
    assert use.loc[["branch", "manager", "town"], "weight"].sum() == 1


@pytest.mark.parametrize("kind", ["errors", "places"])
def test_the_order_of_the_columns_does_not_matter(kind):
    X = blobs(0, gap=4.5)[0].assign(**ONE_FACT[kind](np.random.default_rng(1)))
    first, second = fit(X), fit(X.iloc[:, ::-1])
    assert (first.labels_ == second.labels_).all()
    assert first.column_use_.sort_index().equals(second.column_use_.sort_index())


def test_near_copies_stay_if_they_are_all_that_there_is():
    rng = np.random.default_rng(2)
    X = pd.DataFrame(branches(rng, errors=0.04) | {"luck": rng.normal(size=N)})
    assert fit(X).column_use_.loc[["branch", "manager", "town"], "weight"].all()


def test_a_weight_keeps_near_copies_in_without_a_caution():
    extra = places(np.random.default_rng(1))
    model = fit(blobs(0)[0].assign(**extra), column_weights={"lat": 1})
    assert model.column_use_.loc[["lat", "lon"], "weight"].all() and not cautions(model)


def test_clear_segments_with_their_plan_are_no_bookkeeping():
    rng = np.random.default_rng(2)
    segment, build = rng.integers(3, size=N), rng.normal(size=(N, 1))
    X = pd.DataFrame(build + rng.normal(size=(N, 4))).add_prefix("body")
    X = X.assign(
        spend=rng.normal(30 * segment), visits=rng.normal(20 * segment), plan=words(segment)
    )
    assert ari(segment, fit(X).labels_) == 1


def with_build(rng, **columns):
    height = rng.normal(size=N)
    return pd.DataFrame({"height": height, "reach": rng.normal(height)} | columns)


def test_a_clean_grouping_is_not_dropped_for_a_block_that_is_no_wider():
    rng = np.random.default_rng(2)
    branch = rng.integers(6, size=N)
    X = with_build(rng, **branches(rng, errors=0.04, branch=branch))
    model = fit(X, 6)
    assert ari(branch, model.labels_) > 0.9 and not cautions(model)
    assert fit(X.drop(columns="town"), 6).column_use_["weight"].all()


def test_amounts_that_share_their_zeros_are_not_one_fact():
    rng = np.random.default_rng(2)
    kind = rng.choice(3, N, p=[0.6, 0.2, 0.2])
    amounts = {name: (kind > 0) * rng.lognormal(kind, 0.4) for name in ("spend", "basket")}
    use = fit(blobs(0)[0].assign(**amounts)).column_use_
    assert use.loc[list(amounts), "weight"].all()


def test_a_full_category_does_not_give_way_to_an_emptier_one():
    rng, (X, y) = np.random.default_rng(2), blobs(0, gap=2)
    finer = words(2 * y + rng.integers(2, size=N)).mask(rng.random(N) < 0.25)
    assert fit(X.assign(kind=words(y), finer=finer)).column_use_.loc["kind", "weight"] == 1


def test_wrong_cells_that_take_a_cluster_are_traced_to_their_column():
    X, y = blobs(0, k=2, gap=3)
    assert not cautions(fit(X, 2))
    column = X.corrwith(pd.Series(y)).abs().idxmax()
    X.loc[:89, column] *= 100
    (note,) = cautions(fit(X, 2))
    assert f"in {column!r} alone" in note
    assert not cautions(fit(X, 2, column_weights={column: 3}))


def test_clusters_that_follow_an_island_say_so_everywhere(tmp_path):
    rng, X = np.random.default_rng(1), blobs(0, gap=4)[0]
    city = rng.integers(3, size=N)
    X[["lat", "lon"]] = rng.normal(np.array([[48.9, 2.4], [52.5, 13.4], [41.9, 8.7]])[city], 0.05)
    model = fit(X)
    (note,) = cautions(model)
    assert ari(city, model.labels_) == 1 and "follow 'lat', 'lon'" in note
    assert "follow 'lat', 'lon'" in " ".join(str(describe(model, X)).split())
    report(model, X, tmp_path / "r.html", n_resamples=0)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert page.count("largest set of related") == 1
    assert not cautions(fit(X, ignore=["lat", "lon"]))


def test_a_second_subject_that_the_clusters_pass_by_is_named():
    rng = np.random.default_rng(2)
    body = pd.DataFrame(rng.normal(size=(N, 1)) + rng.normal(size=(N, 3))).add_prefix("body")
    (note,) = cautions(fit(blobs(0)[0].join(body)))
    assert "say nothing of 'body0', 'body1', 'body2'" in note


@pytest.mark.parametrize("word", ["Unknown", "NOT_ASKED", "not applicable"])
def test_a_block_of_gaps_in_words_is_a_block_of_gaps(word):
    rng, (X, y) = np.random.default_rng(2), blobs(0, k=2, gap=4.5)
    skipped = rng.random(N) < 0.4
    X = X.assign(**{f"q{j}": words(rng.integers(3, size=N)).mask(skipped, word) for j in range(4)})
    model = fit(X, 2)
    assert ari(y, model.labels_) > 0.9 and any(f"say {word!r}" in note for note in model.notes_)
    assert (model.labels_ == fit(X.replace(word, None), 2).labels_).all()
    assert ari(skipped, fit(X, 2, gaps="use").labels_) == 1


def questions(rng):
    return pd.DataFrame({f"q{j}": words(rng.integers(3, size=N)) for j in range(6)})


def test_scattered_words_do_not_hide_a_block_of_blanks():
    rng, (X, y) = np.random.default_rng(2), blobs(0)
    answers = questions(rng).mask(rng.random((N, 6)) < 0.15, "Prefer not to say")
    answers[rng.random(N) < 0.08] = None
    model = fit(X.join(answers))
    assert ari(y, model.labels_) > 0.95 and any("are empty in" in note for note in model.notes_)


@pytest.mark.parametrize("kinds", [(None, "Not asked"), ("Not asked", "Refused", None)])
def test_every_block_of_a_column_is_hidden(kinds):
    (X, y), answers = blobs(0), questions(np.random.default_rng(2))
    for place, kind in enumerate(kinds):
        answers[200 * place : 200 * place + 200] = kind
    model = fit(X.join(answers))
    (note,) = [note for note in model.notes_ if "taken for being empty" in note]
    assert ari(y, model.labels_) > 0.95 and all(repr(word) in note for word in kinds if word)


@pytest.mark.parametrize(
    "settings",
    [
        {"missing_values": []},
        {"missing_values": {"q0": []}},
        {"column_weights": {"q1": 0}},
        {"scaling": "standard", "gaps": "ignore"},
    ],
)
def test_a_word_counts_if_the_user_says_so_or_leaves_out_its_partner(settings):
    X, y = blobs(0)
    X = X.assign(**{q: words(y).mask(X.index < 300, "Not asked") for q in ("q0", "q1")})
    assert (fit(X).selection_.unknown >= 0).any()
    model = fit(X, **settings)
    assert not (model.selection_.unknown >= 0).any()
    assert not any("Not asked" in note for note in model.notes_)


def test_a_word_with_one_other_beside_it_is_an_answer():
    rng = np.random.default_rng(2)
    good = rng.random(N) < 0.5
    answers = np.where(good[:, None] ^ (rng.random((N, 3)) < 0.05), "Granted", "Refused")
    assert ari(good, fit(pd.DataFrame(answers), 2).labels_) > 0.9


def test_using_gaps_does_not_spare_copies_that_have_a_word():
    extra = pd.DataFrame(branches(np.random.default_rng(2))).replace("level 0", "Unknown")
    assert fit(blobs(0)[0].join(extra), gaps="use").column_use_.loc[list(extra), "weight"].sum() < 2


def test_the_steps_of_a_funnel_are_no_dummies():
    stage = np.random.default_rng(2).integers(6, size=N)
    steps = pd.DataFrame(stage[:, None] > np.arange(5)).add_prefix("step")
    assert fit(blobs(0)[0].join(steps)).column_use_.loc[list(steps), "weight"].all()


def test_ignoring_gaps_hides_the_empty_cells_and_a_block_of_words():
    X, y = blobs(0)
    answers = {q: words(y).mask(X.index < 300, "Unknown").mask(X.index % 20 == q) for q in (0, 1)}
    X = X.assign(first=answers[0], second=answers[1])
    model = fit(X, gaps="ignore", column_weights={"first": 1, "second": 1})
    codes = model.selection_.apply(model.encoder_.encode(X)).codes
    assert (codes < 0).sum() == (X.isna() | (X == "Unknown")).sum().sum()


def test_a_pair_that_the_clusters_pass_by_is_not_named():
    rng = np.random.default_rng(2)
    height = rng.normal(size=N)
    model = fit(blobs(0)[0].assign(height=height, reach=rng.normal(height)))
    assert model.column_use_.loc["height", "weight"] == 1 and not cautions(model)


def test_a_repeated_row_is_news_only_among_distinct_rows():
    X = blobs(0)[0]
    (note,) = cautions(fit(pd.concat([X, X.iloc[[5] * 99]])))
    assert note.startswith("10% of the rows are the same")
    assert not cautions(fit(X > 0)) and not cautions(fit(pd.concat([X, X])))


def test_repeats_that_weigh_next_to_nothing_are_no_news():
    X, weights = blobs(0)[0], np.r_[np.ones(N), np.full(99, 0.001)]
    model = MixedMixture(3, random_state=0)
    assert not cautions(model.fit(pd.concat([X, X.iloc[[5] * 99]]), sample_weight=weights))


def test_of_two_pairs_the_one_that_is_passed_by_is_named():
    rng = np.random.default_rng(2)
    city, height = rng.integers(3, size=N), rng.normal(size=N)
    lat, lon = rng.normal(np.array([[49, 2], [52, 13], [42, 12]])[city], 0.05).T
    X = pd.DataFrame({"lat": lat, "lon": lon, "height": height, "reach": rng.normal(height)})
    (note,) = cautions(fit(X))
    assert "follow 'lat', 'lon'. They say nothing of 'height', 'reach'" in note


def test_an_island_is_known_for_one_in_a_wide_table():
    rng = np.random.default_rng(2)
    related = rng.normal(rng.normal(size=(N, 1)), size=(N, 4))
    X = pd.DataFrame(np.c_[related, rng.normal(size=(N, 310))]).add_prefix("x")
    (note,) = cautions(fit(X.assign(dose=rng.normal(12 * rng.integers(2, size=N))), 2))
    assert note.startswith("The clusters follow 'dose', which is unrelated")
