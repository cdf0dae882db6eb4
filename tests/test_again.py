"""Refits, migration and other groupings, in Python and in the command."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

import gceals
from gceals import GCEALS, WKM, MixedMixture
from gceals.analysis.crossings import crossings
from gceals.cli import main
from gceals.data.columns import ClusteringWarning
from gceals.deploy.choices import Choice
from gceals.experiments.benchmarks import planted
from gceals.models.searching import fit_from


def month(sizes, seed=0, third=(0, 9)):
    x, kind = make_blobs(sizes, centers=[(0, 0), (9, 0), third], random_state=seed)
    return pd.DataFrame(x, columns=["food", "wine"]), kind


def two_subjects(seed=0):
    rng = np.random.default_rng(seed)
    buys, pays = rng.integers(2, size=(2, 300))
    x = rng.normal(6 * np.c_[buys, buys, buys, pays, pays])
    return pd.DataFrame(x, columns=["wine", "meat", "fish", "card", "web"]), buys, pays


def quietly(function, *args, **kwargs):
    with warnings.catch_warnings(action="error", category=ClusteringWarning):
        return function(*args, **kwargs)


@pytest.fixture(scope="module")
def old():
    model = MixedMixture((2, 4), random_state=0).fit(month([150, 100, 50])[0])
    return model.rename({1: "Cooks"})


@pytest.mark.parametrize("method", [GCEALS, MixedMixture, WKM])
def test_a_refit_keeps_numbers_and_names_when_sizes_change_order(method, tmp_path):
    model = method(3, random_state=0).fit(month([150, 100, 50])[0]).rename({2: "Wine"})
    table, kind = month([90, 80, 130], seed=1)
    gceals.save(gceals.refit(model, table), tmp_path / "new.gceals")
    new = gceals.load(tmp_path / "new.gceals")
    assert (new.labels_ == kind).mean() > 0.98 and (new.predict(table) == new.labels_).all()
    assert new.names_ == {2: "Wine"} and new.get_params() == model.get_params()
    moved = gceals.migration(model, new, table)
    assert moved.to_numpy().sum() == 300 and moved.loc["Wine", "Wine"] > 125


def test_a_cluster_that_has_gone_leaves_its_number_empty(old, tmp_path):
    table, kind = month([150, 0, 100], seed=1)
    with pytest.warns(ClusteringWarning, match=r"Cluster 1 \(Cooks\) has gone"):
        gceals.save(gceals.refit(old, table), tmp_path / "new.gceals")
    new = gceals.load(tmp_path / "new.gceals")
    assert (new.labels_ == kind).all() and (new.predict_proba(table)[:, 1] == 0).all()
    assert gceals.describe(new, table).clusters["size"].tolist() == [150, 0, 100]
    assert "Cooks" in gceals.report(new, table, tmp_path / "r.html", n_resamples=1).read_text(
        "utf-8"
    )
    assert (quietly(gceals.refit, new, table).labels_ == kind).all()
    assert "THEN 1" not in gceals.to_sql(new, "t").split("CASE")[-1]


@pytest.mark.parametrize("third", [(0, 14), (0, -9)])
def test_a_cluster_that_moves_far_is_followed_and_named(old, third):
    table, kind = month([150, 100, 50], seed=1, third=third)
    with pytest.warns(ClusteringWarning, match="Cluster 2 has moved far: 'wine'"):
        new = gceals.refit(old, table)
    assert (new.labels_ == kind).all() and len(new.warnings_) == 1


def test_a_name_is_not_given_to_half_of_a_cluster_that_moved(old):
    table, kind = month([150, 0, 100], seed=1, third=(0, 16))
    with pytest.warns(ClusteringWarning, match="has gone|has moved far"):
        assert (gceals.refit(old, table).labels_ == kind).all()


def test_a_refit_keeps_shapes():
    (first, _), (second, moon) = (make_moons(500, noise=0.05, random_state=s) for s in (0, 1))
    model = GCEALS(2, random_state=0).fit(first)
    new = gceals.refit(model, second)
    assert adjusted_rand_score(moon, new.labels_) > 0.95
    assert (new.labels_ == model.predict(second)).mean() > 0.95


def test_a_refit_keeps_a_weight_column_and_asks_for_an_array():
    table, weights = month([100, 60, 40])[0], np.linspace(1, 3, 200)
    model = MixedMixture(3).fit(table.assign(w=weights), sample_weight="w")
    new = quietly(gceals.refit, model, table.assign(w=weights[::-1]))
    assert np.allclose(new.sample_weight_, weights[::-1] / 2)
    with pytest.raises(ValueError, match="sample_weight"):
        gceals.refit(MixedMixture(3).fit(table, sample_weight=weights), table[:150])


def test_a_refit_does_without_the_columns_that_were_not_fitted(tmp_path):
    (first, kind), (second, _) = month([100, 60, 40]), month([100, 60, 40], seed=1)
    model = MixedMixture(3, roles={"churned": "profile"}, ignore=["note"], random_state=0)
    new = quietly(gceals.refit, model.fit(first.assign(churned=kind == 1, note="a")), second)
    assert new.get_params() == model.get_params() and list(second) == ["food", "wine"]
    gceals.report(new, second, tmp_path / "r.html", n_resamples=0)
    latest = quietly(gceals.refit, new, first.assign(churned=kind == 1))
    assert set(gceals.describe(latest, first.assign(churned=kind == 1)).profile["column"]) == {
        "churned"
    }


def test_a_wrong_name_is_refused_before_the_table_is_read(tmp_path, capsys):
    for flags, words in (
        ("-k 2-3 --name 3=A", "no cluster 3"),
        ("--name 0=A --name 1=A", "own name"),
    ):
        assert main(["cluster", str(tmp_path / "absent.csv"), *flags.split()]) == 1
        assert words in capsys.readouterr().err


def test_a_refit_can_be_steered_but_not_to_another_count(old):
    table = month([150, 100, 50])[0]
    assert np.bincount(gceals.refit(old, table, min_share=0.2).labels_).min() >= 60
    for settings in {"n_clusters": 4}, {"min_share": 0.4}:
        with pytest.raises(ValueError, match="cluster"):
            gceals.refit(old, table, **settings)


@pytest.mark.parametrize("seed", range(3))
def test_blobs_and_an_unrelated_bimodal_column_are_both_offered(seed):
    x, blob = planted.irrelevant_binary(seed, bimodal=True)
    side = x["flag"] > 5
    model = MixedMixture(3, random_state=seed).fit(x)
    offered = [other.labels_ for other in (model, *gceals.alternatives(model, x))]
    assert max(adjusted_rand_score(blob, labels) for labels in offered) > 0.9
    assert max(adjusted_rand_score(side, labels) for labels in offered) > 0.7


def test_an_alternative_is_a_full_model(tmp_path):
    table, buys, pays = two_subjects()
    model = GCEALS(2, min_share=0.2, column_weights={"wine": 2}, random_state=0).fit(table)
    (other,) = gceals.alternatives(model, table)
    assert adjusted_rand_score(buys, model.labels_) == adjusted_rand_score(pays, other.labels_) == 1
    assert other.min_share == 0.2 and other.column_weights["wine"] == 2
    gceals.save(other, tmp_path / "other.gceals")
    again = gceals.refit(gceals.load(tmp_path / "other.gceals"), table)
    assert (again.labels_ == other.labels_).all()


@pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")
def test_no_alternative_is_made_up():
    for table in month([100, 100, 100])[0], np.random.default_rng(0).normal(size=(300, 4)):
        assert gceals.alternatives(MixedMixture(3, random_state=0).fit(table), table) == []
    with pytest.raises(ValueError, match="MixedMixture"):
        gceals.alternatives(WKM(2).fit(table), table)


def test_like_keeps_the_settings_and_adds_the_flags(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table, kind = month([50, 80, 120], seed=1)
    month([150, 100, 50])[0].assign(a="x", w=[1, 2] * 150).to_csv("jan.csv", index=False)
    table.assign(a="x", w=[1, 2] * 125, b=kind).to_csv("feb.csv", index=False)
    first = "-k 3 --method mixedmixture --ignore a --row-weights w --name 2=Wine --seed 5"
    assert main(f"cluster jan.csv {first} -o out.csv --save m.gceals".split()) == 0
    again = "cluster feb.csv --like m.gceals -o out.csv"
    assert main(f"{again} --ignore b --save m.gceals".split()) == 0
    out, new = pd.read_csv("out.csv"), gceals.load("m.gceals")
    assert (out["cluster"] == kind).all() and ((out["name"] == "Wine") == (kind == 2)).all()
    assert (new.ignore, new.random_state, new.encoder_.weight_name()) == (["a", "b"], 5, "w")
    table.assign(w=1).to_csv("mar.csv", index=False)
    assert main(["cluster", "mar.csv", "--like", "m.gceals", "-o", "out.csv"]) == 0
    assert list(pd.read_csv("out.csv"))[:4] == ["food", "wine", "w", "cluster"]
    for flag in "-k 4", "--method wkm", "--grouping 1":
        assert main(f"{again} {flag}".split()) == 1
        assert flag.split()[0] in capsys.readouterr().err.split("error:")[-1]


def test_the_command_shows_and_adopts_another_grouping(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table, _, pays = two_subjects()
    table.rename(columns={"card": "<b>card"}).to_csv("t.csv", index=False)
    command = "cluster t.csv -k 2 --method mixedmixture -o out.csv"
    assert main(f"{command} --alternatives 2 --report r.html".split()) == 0
    said, page = capsys.readouterr().err, (tmp_path / "r.html").read_text("utf-8")
    assert (
        "card" in said.split("driven more by")[1].split("less by")[0] and "Grouping 2" not in said
    )
    assert 'id="grouping-1"' in page and "<b>card" not in page
    assert main(f"{command} --grouping 1 --save m.gceals".split()) == 0
    assert adjusted_rand_score(pays, pd.read_csv("out.csv")["cluster"]) == 1
    assert adjusted_rand_score(pays, gceals.load("m.gceals").labels_) == 1
    assert main(f"{command} --grouping 2".split()) == 1
    assert "no grouping 2" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")
def test_the_zeros_of_another_grouping_do_not_become_the_users(tmp_path):
    table, _, pays = two_subjects()
    table["age"] = np.random.default_rng(0).normal(size=len(table))
    model = MixedMixture(2, column_weights={"age": 0}, random_state=0).fit(table)
    (other,) = gceals.alternatives(model, table)
    assert adjusted_rand_score(pays, other.labels_) == 1
    gceals.save(other, tmp_path / "other.gceals")
    later, buys, _ = two_subjects(1)
    later["age"] = 100.0 * buys + table["age"]
    new = gceals.refit(gceals.load(tmp_path / "other.gceals"), later)
    assert new.column_use_["note"].equals(other.column_use_["note"])
    (first,) = gceals.alternatives(new, later)
    assert adjusted_rand_score(buys, first.labels_) == 1
    assert first.column_use_.loc["age", "weight"] == 0

    steered = gceals.refit(other, later, column_weights=dict.fromkeys(["wine", "meat"], 0))
    assert steered.column_use_.loc["wine", "note"] == "weighted as asked"


@pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")
def test_another_grouping_says_how_its_number_was_found(tmp_path):
    table, _, _ = two_subjects()
    for asked, words in ((2, "was set in advance"), ("auto", "chosen from the data for the first")):
        model = MixedMixture(asked, max_clusters=2, random_state=0).fit(table)
        (other,) = gceals.alternatives(model, table)
        other = gceals.load(gceals.save(other, tmp_path / "other.gceals"))
        page = gceals.report(other, table, tmp_path / "r.html", n_resamples=0).read_text("utf-8")
        assert words in page.split("Who they are")[0] and other.n_clusters == asked
    assert gceals.stability(other, table, 1)["agreement"].notna().all()


def test_only_the_adopted_grouping_warns(monkeypatch):
    conclude = MixedMixture._conclude

    def name_the_leader(model, data):
        conclude(model, data)
        model._warn(f"led by {model.column_use_['importance'].idxmax()}")

    monkeypatch.setattr(MixedMixture, "_conclude", name_the_leader)
    for grouping, leaders in ((0, ("wine", "meat", "fish")), (1, ("card", "web"))):
        model = MixedMixture(2, random_state=0)
        with pytest.warns(ClusteringWarning) as caught:
            Choice(alternatives=1, grouping=grouping).fit(model, two_subjects()[0], None)
        assert [str(one.message) for one in caught] == model.warnings_
        assert model.warnings_[-1].endswith(leaders)


@pytest.mark.parametrize("given_to", ["fit", "report"])
def test_the_shares_of_another_grouping_are_weighted(given_to, tmp_path):
    table, buys, pays = two_subjects()
    weights = np.where(pays, 4.0, 1.0)
    in_fit, in_report = (weights, None) if given_to == "fit" else (None, weights)
    model, other = (
        MixedMixture(2, column_weights=dict.fromkeys(left_out, 0), random_state=0)
        for left_out in (["card", "web"], ["wine", "meat", "fish"])
    )
    for one in (model, other):
        one.fit(table, sample_weight=in_fit)
    options = {"alternatives": [other], "sample_weight": in_report, "n_resamples": 0}
    page = gceals.report(model, table, tmp_path / "r.html", **options).read_text("utf-8")
    line = page.split(f"Its cluster {other.labels_[pays.argmax()]} ")[1].split("</tr>")[0]
    assert line.startswith(f"({np.average(pays, weights=weights):.0%})")
    for rows in (buys == 0, buys == 1):
        assert f">{np.average(pays[rows], weights=weights[rows]):.0%}<" in line


@pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")
def test_groupings_with_the_same_leaders_are_told_apart():
    rng, group = np.random.default_rng(0), np.arange(400) % 4
    means = np.array([[0, 0, 0], [0, 8, 0], [9, 4, -8], [9, 4, 8]])[group][:, [0, 0, 0, 0, 1, 2]]
    table = pd.DataFrame(rng.normal(means), columns=[*"abcd", "age", "tenure"])
    model, other = MixedMixture(3, random_state=0), MixedMixture(3, random_state=0)
    fit_from(model, table, None, np.eye(3)[np.array([0, 1, 2, 2])[group]])
    fit_from(other, table, None, np.eye(3)[np.array([0, 0, 1, 2])[group]])
    (crossing,) = crossings(model, [other], table)
    assert "regroups 50% of the rows" in str(crossing)
    assert "driven more by tenure, and less by age." in str(crossing)
    assert crossing.names == list(gceals.describe(other, table).suggested_names.values())
    assert all(name in str(crossing) for name in crossing.names)
