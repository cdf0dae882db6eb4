"""A broken export raises the alarm on the broken column, and a sound one raises none."""

import warnings
from dataclasses import replace
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from estimators import make, planted
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

import gceals
from gceals.data.columns import ClusteringWarning
from gceals.data.encoding import TableEncoder
from gceals.data.links import correlations, fit_links
from gceals.data.summaries import count_numbers
from gceals.data.watch import Watch, fit_watch
from gceals.deploy.labelling import assign_file, cluster_file
from gceals.models.base import watch_for

pytestmark = pytest.mark.filterwarnings("error")


def customers(n, seed):
    table, _ = planted(sizes=(n // 2, n // 4, n // 4), seed=seed)
    rng = np.random.default_rng(seed)
    return table.assign(
        spend=rng.lognormal(4, 1, len(table)),
        refund=np.where(rng.random(len(table)) < 0.9, 0, rng.uniform(10, 50, len(table))),
        town=rng.choice(["Leeds", "York", "Hull"], len(table), p=[0.6, 0.37, 0.03]),
        joined=pd.Timestamp("2024-01-01")
        + pd.to_timedelta(rng.integers(365, size=len(table)), "D"),
    )


OLD, NEW = customers(1000, 0), customers(1000, 1)
BREAKS = [
    ("spend", "scale", NEW["spend"] * 100),
    ("spend", "scale", NEW["spend"] / 2.2),
    ("refund", "scale", NEW["refund"] * 100),
    ("spend", "gaps", np.nan),
    ("town", "gaps", None),
    ("joined", "gaps", ""),
    ("town", "unseen levels", NEW["town"].replace("York", "City of York")),
    ("town", "unseen levels", NEW["town"].replace("Hull", "Kingston")),
    ("town", "distribution", NEW["town"].replace({"York": "Leeds", "Leeds": "York"})),
    ("x0", "range", NEW["x0"].mask(NEW.index % 25 == 0, 999)),
    ("joined", "range", NEW["joined"] - pd.Timedelta(days=36_500)),
]


@pytest.fixture(scope="module")
def model():
    return make("WKM", 3).fit(OLD)


def alarmed(model, table):
    found = gceals.drift(model, table)
    assert found["alarm"].dtype == bool and list(found.index) == list(OLD)
    return found.loc[found["alarm"], "change"].to_dict()


@pytest.mark.parametrize(("column", "change", "cells"), BREAKS)
def test_the_broken_column_alone_is_named(model, column, change, cells):
    broken = NEW.assign(**{column: cells})
    assert alarmed(model, broken) == {column: change}
    with pytest.warns(ClusteringWarning, match=f"drifted.*'{column}'"):
        labels = model.assign(broken)
    pd.testing.assert_frame_equal(model.assign(broken, check_drift=False), labels)


@pytest.mark.parametrize("n_rows", [4, 8, 40, 400, 30_000])
def test_fresh_rows_and_later_dates_pass(model, n_rows):
    fresh = customers(n_rows, n_rows)
    fresh["joined"] += pd.Timedelta(days=400)
    assert alarmed(model, fresh) == {}
    assert len(model.assign(fresh)) == n_rows


def test_a_handful_of_rows_shows_a_blanked_column(model):
    assert alarmed(model, NEW.head(5).assign(spend=np.nan)) == {"spend": "gaps"}


def test_a_column_that_is_seldom_used_is_still_watched():
    seldom = np.arange(len(OLD)) % 110 == 0
    table = OLD.assign(refund=np.where(seldom, OLD["spend"], 0), x1=OLD["x1"].where(OLD.index < 40))
    model = make("WKM", 3).fit(table)
    assert alarmed(model, table.assign(refund=1000 * table["refund"])) == {"refund": "scale"}
    assert alarmed(model, table.assign(x1=np.nan)) == {"x1": "gaps"}


def test_an_absent_column_is_a_finding(model):
    assert alarmed(model, NEW.drop(columns="town")) == {"town": "absent"}
    with pytest.raises(ValueError, match="no rows"):
        gceals.drift(model, NEW.head(0))


def test_a_stream_is_judged_as_a_whole(model):
    watch, by_spend = Watch(model.encoder_, model.summaries_), NEW.sort_values("spend")
    watch.add(by_spend[:300])
    assert "spend" in watch.alarms()
    watch.add(by_spend[300:])
    assert watch.messages() == []


def test_dask_partitions_warn(model):
    lazy = model.assign(dd.from_pandas(NEW.assign(spend=np.nan), npartitions=2))
    with pytest.warns(ClusteringWarning, match="'spend'"):
        lazy.compute(scheduler="synchronous")


def test_the_model_file_holds_the_summaries(model, tmp_path):
    gceals.save(model, tmp_path / "model.gceals")
    broken = NEW.assign(spend=np.nan)
    loaded = gceals.load(tmp_path / "model.gceals")
    pd.testing.assert_frame_equal(gceals.drift(loaded, broken), gceals.drift(model, broken))
    assert loaded.least_filled_ == model.least_filled_


def test_a_version_1_model_says_that_it_has_no_summaries():
    old = gceals.load(next((Path(__file__).parent / "model_files_v1").glob("*.gceals")))
    rows = pd.DataFrame(np.nan, range(9), [column.name for column in old.encoder_.columns_])
    with pytest.raises(ValueError, match="without summaries"):
        gceals.drift(old, rows)
    with pytest.warns(ClusteringWarning, match="without summaries"):
        assert old.assign(rows)["novel"].all()


def test_a_row_is_novel_if_emptier_than_any_fitted_row(model):
    rows = OLD.iloc[[0, 0, 0]].reset_index(drop=True).astype(object)
    rows.iloc[0, :], rows.iloc[1, 2:], rows.iloc[2, :2] = None, None, None
    assert model.novel(rows).tolist() == [True, True, False]

    with warnings.catch_warnings(action="ignore", category=ClusteringWarning):
        used_to_gaps = make("WKM", 3).fit(pd.concat([OLD.astype(object), rows]))
    assert used_to_gaps.novel(rows).tolist() == [True, False, False]


numbers = st.lists(st.integers(-5, 5).map(float) | st.just(np.nan), max_size=20)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(numbers, numbers, st.sets(st.integers(-5, 5), min_size=1))
def test_counts_add_over_chunks(first, second, edges):
    head, tail, whole = (
        count_numbers("number", sorted(edges), pd.Series(cells, dtype=float))
        for cells in (first, second, first + second)
    )
    both = head + tail
    assert (both.counts.tolist(), both.total) == (whole.counts.tolist(), whole.total)
    assert both.n_rows == len(first + second)


def test_blanked_spending_in_a_real_table(named_tables):
    table = gceals.read_table(named_tables / "jobs" / "marketing.csv")
    spending = list(table.filter(like="Mnt"))
    with warnings.catch_warnings(action="ignore", category=ClusteringWarning):
        model = make("WKM", 4).fit(table[::2])
    found = gceals.drift(model, table[1::2].assign(**dict.fromkeys(spending, np.nan)))
    assert list(found.index[found["alarm"]]) == spending


def sales(n, shares, rng):
    towns = rng.choice(len(shares), n, p=shares / shares.sum())
    return pd.DataFrame({"town": [f"town {j}" for j in towns], "spend": rng.normal(size=n)})


def town_alarms(old, new):
    encoder = TableEncoder()
    watch = Watch(encoder, fit_watch(encoder, old, encoder.fit_encode(old))[0])
    watch.add(new)
    return watch.alarms().get("town", [])


@pytest.mark.parametrize("n_rows", [300, 900, 5000])
@pytest.mark.parametrize("skew", [0, 0.5, 1])
@pytest.mark.parametrize("n_towns", [110, 140])
def test_fresh_rows_of_many_rare_levels_pass(n_towns, skew, n_rows):
    rng, shares = np.random.default_rng(0), 1 / np.arange(1.0, n_towns + 1) ** skew
    for _ in range(5):
        assert town_alarms(sales(n_rows, shares, rng), sales(n_rows, shares, rng)) == []


@pytest.mark.parametrize("tail", [0.1, 10])
def test_a_move_to_or_from_the_rare_levels_is_a_change(tail):
    rng, shares = np.random.default_rng(0), np.r_[np.full(30, 10.0), np.ones(200)]
    moved = shares * np.where(shares == 1, tail, 1)
    changes = town_alarms(sales(1000, shares, rng), sales(1000, moved, rng))
    assert any("are rare levels" in change.words for change in changes)


def test_the_pool_may_not_grow_when_no_level_was_near_it():
    rng, large = np.random.default_rng(0), np.full(5, 196.0)
    old, new = (sales(1000, np.r_[large, np.full(10, size)], rng) for size in (2, 25))
    assert any("are rare levels" in change.words for change in town_alarms(old, new))


def shoppers(seed, n=600):
    rng, group = np.random.default_rng(seed), np.arange(n) % 3
    numbers = rng.normal(np.array([[0, 0, 0, 4], [3, 3, 3, 2], [6, 6, 6, 0]])[group])
    days = rng.gamma(6, np.array([3, 15, 45])[group]).round()
    table = pd.DataFrame(numbers, columns=["wine", "meat", "fish", "visits"]).assign(
        plan=np.array(["basic", "plus", "top"])[np.where(rng.random(n) < 0.8, group, 0)],
        last_order=pd.Timestamp("2024-06-01") - pd.to_timedelta(days, "D"),
    )
    return table.sample(frac=1, random_state=seed, ignore_index=True)


@pytest.fixture(scope="module")
def segments(tmp_path_factory):
    model = gceals.MixedMixture(3, random_state=0).fit(shoppers(0))
    return gceals.load(gceals.save(model, tmp_path_factory.mktemp("links") / "model.gceals"))


def changes(model, table):
    return gceals.drift(model, table).query("alarm")["change"].to_dict()


@pytest.mark.parametrize("column", ["visits", "plan"])
def test_a_column_that_was_sorted_alone_is_named(segments, column):
    new = shoppers(1)
    assert changes(segments, new) == {}
    assert changes(segments, new.assign(**{column: np.sort(new[column])})) == {column: "link"}


def test_a_block_that_slipped_by_a_row_fails_a_strict_stream(segments, tmp_path):
    new = shoppers(1)
    new[["wine", "meat"]] = np.roll(new[["wine", "meat"]], 1, axis=0)
    new.to_csv(tmp_path / "new.csv", index=False)
    with pytest.raises(ValueError, match="sorted or pasted apart"):
        assign_file(segments, tmp_path / "new.csv", tmp_path / "out.csv", strict=True)


def test_a_changed_unit_breaks_no_link_of_its_partners(segments):
    new = shoppers(1)
    assert list(changes(segments, new.assign(meat=new["meat"] + 100))) == ["meat"]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 5))
def test_the_counts_of_links_add_up_to_a_correlation(seed, n_chunks):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(3 * rng.normal(size=(200, 1)), 1, (200, 2)), columns=["a", "b"])
    table = table.mask(rng.random(table.shape) < 0.1)
    links = fit_links(dict(table.items()))
    counts = sum(links.count(dict(table[at::n_chunks].items())) for at in range(n_chunks))
    answers = table.dropna() > pd.Series(links.marks)
    assert np.array_equal(counts, links.counts)
    assert correlations(counts)[0][0] == pytest.approx(answers.corr().iloc[0, 1])


def test_later_dates_count_where_the_clusters_follow_them(segments):
    new = shoppers(1)
    later = new.assign(last_order=new["last_order"] + pd.Timedelta(days=60))
    assert changes(segments, later) == {"last_order": "range"}
    without = gceals.MixedMixture(3, column_weights={"last_order": 0}, random_state=0)
    assert changes(without.fit(shoppers(0)), later) == {}


def orders(days_a_group):
    rng, group = np.random.default_rng(0), np.arange(1500) % 3
    means = np.array([1.3 * rng.permutation(3) for _ in range(6)]).T
    table = pd.DataFrame(rng.normal(means[group]), columns=list("abcdef"))
    days = rng.normal(120 + days_a_group * group, 60).round()
    return table.assign(last_order=pd.Timestamp("2025-12-31") - pd.to_timedelta(days, "D"))


@pytest.mark.parametrize("days_a_group", [12, 25, 45])
def test_a_lesser_date_counts_before_it_has_changed_a_tenth_of_the_labels(days_a_group):
    table = orders(days_a_group)
    with warnings.catch_warnings(action="ignore", category=ClusteringWarning):
        model = gceals.MixedMixture(3, column_weights={"last_order": 1}, random_state=0).fit(table)
    assert model.column_use_.loc["last_order", "importance"] < 0.1
    for days in (30, 180, 365, 730, 1460):
        later = table.assign(last_order=table["last_order"] + pd.Timedelta(days=days))
        changed = np.mean(model.predict(later) != model.labels_)
        if days == 30:
            assert changes(model, later) == {}
        if changed >= 0.1 or days == 1460:
            assert changes(model, later) == {"last_order": "range"}


def test_dates_far_ahead_count_in_any_column_in_use(model):
    assert alarmed(model, NEW.assign(joined=pd.Timestamp("2099-12-31"))) == {"joined": "range"}


@pytest.mark.parametrize("spoil", [np.sort, lambda cells: cells.mask(cells.index % 5 > 1)])
def test_a_refit_says_that_it_learned_a_broken_table(segments, spoil):
    new = shoppers(1)
    gceals.refit(segments, new)
    with pytest.warns(ClusteringWarning) as caught:
        gceals.refit(segments, new.assign(visits=spoil(new["visits"])))
    assert any(
        "may be broken" in str(one.message) and "visits" in str(one.message) for one in caught
    )


def test_a_refit_says_that_numbers_have_become_words(segments):
    new = shoppers(1)
    with pytest.warns(ClusteringWarning) as caught:
        gceals.refit(segments, new.assign(visits=np.where(new["visits"] > 2, "many", "few")))
    assert any("were numbers and are now levels" in str(one.message) for one in caught)


def refit_warnings(model, table):
    with warnings.catch_warnings(action="ignore"):
        return " ".join(gceals.refit(model, table).warnings_)


def test_a_slip_in_part_of_the_rows_is_named(segments):
    new = shoppers(1, n=1500)
    new.loc[900:, "wine"] = new["wine"].shift()
    assert changes(segments, new) == {"wine": "weaker link"}
    assert "may be broken" not in refit_warnings(segments, new)


@pytest.mark.parametrize("more", [lambda x: x.mask(x.index % 8 == 0), lambda x: x + 1])
def test_another_change_does_not_hide_a_broken_link(segments, more):
    new = shoppers(1)
    torn = new.assign(visits=more(pd.Series(np.sort(new["visits"]))))
    assert list(changes(segments, torn)) == ["visits"]
    assert "pasted apart" in refit_warnings(segments, torn)
    assert "pasted apart" not in refit_warnings(segments, new.assign(visits=more(new["visits"])))


@pytest.mark.parametrize("gap", [1, 2])
def test_gaps_that_choose_their_rows_break_no_link(gap):
    rng = np.random.default_rng(0)
    cells = rng.normal(gap * rng.integers(3, size=(6000, 1)), 1, (6000, 4))
    table = pd.DataFrame(cells, columns=list("abcd"))
    with warnings.catch_warnings(action="ignore"):  # groups so close are no clear structure
        model, new = gceals.MixedMixture(3, random_state=0).fit(table[:3000]), table[3000:]
    for partner in "bcd":
        at_ends = (new[partner].rank(pct=True) - 0.5).abs() > 0.3
        assert changes(model, new.assign(a=new["a"].mask(at_ends))) == {"a": "gaps"}


def test_a_column_that_comes_apart_with_its_copy_is_named():
    old, new = (shoppers(seed).eval("double = 2 * visits") for seed in (0, 1))
    model = gceals.MixedMixture(3, random_state=0).fit(old)
    new[["visits", "double"]] = np.sort(new[["visits", "double"]], axis=0)
    used = model.column_use_["weight"][["visits", "double"]].idxmax()
    assert used in changes(model, new)


def test_a_refit_knows_a_column_whose_capitals_have_changed(segments):
    new = shoppers(1).rename(columns={"visits": "Visits"})
    assert refit_warnings(segments, new) == ""
    assert "may be broken" in refit_warnings(segments, new.assign(Visits=np.sort(new["Visits"])))
    assert "the new one cannot" in refit_warnings(segments, new.assign(Visits=np.nan))


def test_a_refit_survives_a_weighted_column_that_has_become_constant():
    model = gceals.MixedMixture(3, column_weights={"plan": 2}, random_state=0).fit(shoppers(0))
    assert "'plan' has no effect" in refit_warnings(model, shoppers(1).assign(plan="basic"))


def priced(seed, written):
    table = shoppers(seed)
    return table.assign(wine=[written.format(value + 10) for value in table["wine"]])


def test_another_currency_raises_the_alarm_on_every_road(tmp_path):
    model = gceals.MixedMixture(3, random_state=0).fit(priced(0, "${:.2f}"))
    assert changes(model, priced(1, "{:.2f} USD")) == changes(model, priced(1, "{:.2f}")) == {}
    assert changes(model, priced(1, "{:.2f} CAD")) == {}
    euros, path = priced(1, "€{:.2f}"), tmp_path / "new.csv"
    euros.to_csv(path, index=False)
    assert changes(model, euros) == changes(model, gceals.read_table(path)) == {"wine": "scale"}
    with pytest.raises(ValueError, match=r"in €, against \$"):
        assign_file(model, path, tmp_path / "out.csv", strict=True)


def test_a_refit_names_another_currency(tmp_path):
    model = gceals.MixedMixture(3, random_state=0).fit(priced(0, "${:.2f}"))
    assert "in €, against $" in refit_warnings(model, priced(1, "€{:.2f}"))
    assert "broken" not in refit_warnings(model, priced(1, "${:.2f}"))
    priced(1, "€{:.2f}").to_csv(tmp_path / "new.csv", index=False)
    with pytest.warns(ClusteringWarning, match=r"in €, against \$"):
        cluster_file(clone(model), tmp_path / "new.csv", tmp_path / "out.csv", like=model)


def test_drift_reads_a_dask_table_as_it_reads_the_whole():
    model = gceals.MixedMixture(3, random_state=0).fit(priced(0, "${:.2f}"))
    for new in (
        priced(1, "${:.2f}"),
        priced(1, "€{:.2f}"),
        priced(1, "${:.2f}").drop(columns="fish"),
    ):
        parted = dd.from_pandas(new, npartitions=3)
        pd.testing.assert_frame_equal(gceals.drift(model, parted), gceals.drift(model, new))
    with pytest.raises(ValueError, match="no rows"):
        gceals.drift(model, parted[parted["meat"] > 1e9])


def with_regions(seed, regions):
    table = shoppers(seed)
    table["home region"] = np.random.default_rng(seed).choice(regions, len(table))
    table["home owner"] = np.arange(len(table)) % 2 == 0
    return pd.get_dummies(table, columns=["home region"], dtype=float)


def test_a_new_level_among_dummies_raises_the_alarm_on_them_alone():
    regions = ["North", "South", "East", "West", "New_Isles"]
    model = gceals.MixedMixture(3, random_state=0).fit(with_regions(0, regions))
    assert changes(model, with_regions(1, regions)) == {}
    new = with_regions(1, [*regions, *regions, "Abroad"])
    assert changes(model, new) == {f"home region_{name}": "unseen levels" for name in regions}
    with pytest.warns(ClusteringWarning) as caught:
        model.assign(new)
    assert " ".join(str(one.message) for one in caught).count("a new level") == 1
    new.loc[0, "home region_East"] = np.nan
    assert len(changes(model, new)) == len(regions)
    watch = watch_for(model)
    watch.skip({"home region_East"})
    watch.add(with_regions(1, regions))
    assert not watch.alarms()
    with_a_gap = with_regions(1, regions)
    with_a_gap.loc[::2, "home region_East"] = np.nan
    assert changes(model, with_a_gap) == {"home region_East": "gaps"}


def test_a_few_rows_without_a_category_leave_its_dummies_a_set():
    regions = ["North", "South", "East", "West"]
    old, same = with_regions(0, regions), with_regions(1, regions)
    dummies = list(old.filter(like="home region"))
    for table in (old, same):
        table.loc[:5, dummies] = 0
    model = gceals.MixedMixture(3, random_state=0).fit(old)
    assert changes(model, same) == {}
    new = with_regions(1, [*regions, *regions, "Abroad"])
    assert changes(model, new) == dict.fromkeys(dummies, "unseen levels")


def test_flags_whose_yeses_add_up_by_chance_are_no_dummies():
    table = shoppers(0).assign(has_app=np.arange(600) < 300, has_card=np.arange(600) % 2 == 0)
    model = gceals.MixedMixture(3, random_state=0).fit(table)
    assert changes(model, table.assign(has_app=np.arange(600) < 270)) == {}


SCALE = ["Very dissatisfied", "Dissatisfied", "Neutral", "Satisfied", "Very satisfied"]


def calls(seed, n=600):
    rng = np.random.default_rng(seed)
    load = rng.normal(size=n)
    columns = {
        "load": load,
        "slack": rng.normal(-load, 0.3),
        "late": np.where(rng.normal(load, 0.3) > 0.5, "Yes", "No"),
        "discount": np.resize(["10%", "13.3%", "16.6%"], n),
        "wait": np.resize([f"0:{m:02}:{s:02}" for m in (4, 5, 6, 9) for s in range(0, 60, 4)], n),
        "mood": rng.choice(SCALE, n, p=[0.03, 0.17, 0.3, 0.3, 0.2]),
    }
    return pd.DataFrame(columns)


def details(old, new):
    encoder = TableEncoder()
    watch = Watch(encoder, *fit_watch(encoder, old, encoder.fit_encode(old)))
    watch.add(new)
    return {name: [change.words for change in own] for name, own in watch.alarms().items()}


@pytest.mark.parametrize(
    ("pair", "sign"), [(["load", "slack"], "-"), (["load", "late"], ""), (["slack", "late"], "-")]
)
def test_a_correlation_keeps_its_sign(pair, sign):
    new = calls(1)[pair]
    (words,) = details(calls(0)[pair], new.assign(**{pair[0]: np.sort(new[pair[0]])}))[pair[0]]
    assert f"against {sign}0." in words and "pasted apart" in words


def test_figures_keep_the_format_of_their_column():
    found = details(calls(0), calls(1).assign(discount="30%", wait="0:15:00"))
    assert "its average is 30%, against 13.3% in the fit" in found["discount"][0]
    assert "above 16.6%" in found["discount"][1]
    assert "its average is 0:15:00, against 0:06:28 in the fit" in found["wait"][0]


@pytest.mark.parametrize("step", ["Satisfied", "Very dissatisfied"])
def test_a_renamed_step_of_a_scale_is_named(step):
    found = details(calls(0), calls(1).replace(step, "So-so"))
    assert list(found) == ["mood"] and f"{step!r} is gone and 'So-so' is new" in found["mood"][0]


def test_a_scale_changes_in_its_own_words():
    old, new = calls(0), calls(1)
    assert details(old, new) == {}
    (words,) = details(old, new.assign(mood="Very satisfied"))["mood"]
    assert words.startswith("'Very satisfied' is 100% of its values")
    (words,) = details(old, new.assign(mood=new["mood"].mask(new.index < 99, "So-so")))["mood"]
    assert "its scale lacks 'So-so'" in words


OPTIONS = [f"by: {option}" for option in ("App", "Email", "Post")]


def contacted(seed, n_rare=0):
    table, rng = shoppers(seed), np.random.default_rng(seed)
    ticks = rng.random((len(table), 3)) < [0.3, 0.7, 0.5]
    table["by"] = [";".join(np.array(["App", "Email", "Post"])[row]) for row in ticks]
    table.loc[: n_rare - 1, "by"] = [f"Email;Other {seed}-{row}" for row in range(n_rare)]
    return table


@pytest.mark.parametrize("n_rare", [0, 30])
def test_a_new_option_raises_the_alarm_on_its_list(n_rare, tmp_path):
    model = gceals.MixedMixture(3, random_state=0).fit(contacted(0, n_rare))
    new = contacted(1, n_rare)
    assert changes(model, new) == {}
    new.loc[::2, "by"] = new["by"].where(new["by"] == "", new["by"] + ";Chat")
    found = gceals.drift(model, new)
    assert all(name.startswith("by: ") for name in found.index[found["alarm"]])
    assert set(found.loc[OPTIONS, "change"]) == {"unseen levels"}
    expected = new["by"][new["by"] != ""].str.contains("Chat|Other").mean()
    assert found.loc["by: App", "unseen"] == pytest.approx(expected)
    new.to_csv(tmp_path / "new.csv", index=False)
    refused = pytest.raises(ValueError, match=r"new or rare option \('Chat'")
    with warnings.catch_warnings(action="ignore", category=ClusteringWarning), refused:
        assign_file(model, tmp_path / "new.csv", tmp_path / "out.csv", strict=True)


@pytest.mark.parametrize("step", [1, 3])
def test_blank_answers_to_a_list_are_gaps(step, tmp_path):
    old, new = contacted(0), contacted(1)
    model = gceals.MixedMixture(3, random_state=0).fit(old)
    model = gceals.load(gceals.save(model, tmp_path / "model.gceals"))
    new.loc[::step, "by"] = ""
    assert changes(model, new) == dict.fromkeys(OPTIONS, "gaps")
    found = gceals.drift(model, new)
    shares = [(table["by"] == "").mean() for table in (old, new)]
    assert found.loc["by: App", ["gaps_fit", "gaps_new"]].tolist() == pytest.approx(shares)
    pd.testing.assert_frame_equal(gceals.drift(model, dd.from_pandas(new, npartitions=3)), found)


def test_summaries_without_a_count_of_answers_still_show_a_blank_list():
    model = gceals.MixedMixture(3, random_state=0).fit(contacted(0))
    model.summaries_ |= {name: replace(model.summaries_[name], total=0.0) for name in OPTIONS}
    assert changes(model, contacted(1)) == {}
    assert changes(model, contacted(1).assign(by=None)) == dict.fromkeys(OPTIONS, "gaps")
