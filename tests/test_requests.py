"""What the user says about columns and rows: roles, codes for missing, weights and names."""

import inspect

import numpy as np
import pandas as pd
import pytest
from estimators import NAMES, brief, planted
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import gceals
from gceals.data.encoding import TableEncoder
from gceals.data.formats import CellFormat, with_formats

pytestmark = pytest.mark.filterwarnings("error::gceals.data.columns.ClusteringWarning")

TABLE, GROUPS = planted()
RATINGS = np.clip(GROUPS * 2 + np.random.default_rng(0).integers(-1, 2, len(GROUPS)), 0, 4)
OFTEN = np.array(["Never", "Rarely", "Sometimes", "Often", "Always"])


def roles(encoder):
    return encoder.summary().set_index("column")["role"].to_dict()


def encoded(table, **settings):
    return TableEncoder(**settings).fit_transform(table)


@pytest.mark.parametrize("name", NAMES)
def test_every_estimator_takes_roles_and_codes(name):
    table = TABLE.assign(churned=GROUPS == 0, x0=TABLE["x0"].mask(RATINGS == 1, 99))
    model = clone(brief(name, 3, roles={"churned": "profile"}, missing_values=[99])).fit(table)
    plain = brief(name, 3).fit(TABLE.assign(x0=TABLE["x0"].mask(RATINGS == 1)))
    assert (model.labels_ == plain.labels_).all()
    assert (model.predict(table.drop(columns="churned")) == model.labels_).all()
    first, *rest = inspect.signature(type(model)).parameters.values()
    assert first.name == "n_clusters" and {one.kind for one in rest} == {first.KEYWORD_ONLY}


def test_profile_columns_are_typed_when_present():
    table = TABLE.assign(zone=RATINGS, use=OFTEN[RATINGS])
    encoder = TableEncoder(categorical="zone", roles=dict.fromkeys(["zone", "use"], "profile"))
    typed = encoder.fit(table).typed(table)
    assert encoder.profile_names() == ["zone", "use"] and roles(encoder)["zone"] == "profile"
    assert typed["zone"].tolist() == list(map(str, RATINGS)) and typed["use"].max() == "Always"
    assert list(encoder.typed(table, profile=False)) == list(encoder.typed(TABLE)) == list(TABLE)


def test_the_most_particular_key_wins():
    asked = {"x1": "numeric", "x*": "profile", "*": "categorical", 3: "ignore"}
    found = roles(TableEncoder(roles=asked).fit(TABLE))
    assert list(found.values()) == [
        "profile",
        "numeric",
        "profile",
        "ignored",
        *["categorical"] * 2,
    ]


@pytest.mark.parametrize(
    ("words", "asked"),
    [
        (OFTEN, None),
        (
            [
                "Strongly disagree",
                "Disagree",
                "Neither agree nor disagree",
                "Agree",
                "Strongly Agree",
            ],
            None,
        ),
        (["very_poor", "poor", "fair", "good", "excellent"], None),
        (pd.Categorical(list("vwxyz")[::-1], list("vwxyz")[::-1], ordered=True), None),
        (["Under 18", "18-24", "25-44", "45-64", "65+"], "ordinal"),
        (["XS", "S", "M", "L", "XL"], "ordinal"),
        ([1, 10, 100, 1000, 10_000], "ordinal"),
    ],
)
def test_ordered_answers_are_their_numbers(words, asked):
    table = TABLE.assign(q=pd.Series(words).array[RATINGS])
    encoder = TableEncoder(roles=asked and {"q": asked})
    np.testing.assert_array_equal(
        encoder.fit_transform(table), encoded(TABLE.assign(q=RATINGS + 1))
    )
    assert [column.role for column in encoder.numeric_columns()] == ["numeric"] * 4 + ["ordinal"]
    assert f"ranked {words[0]} < {words[1]}" in encoder.summary()["treatment"].iloc[-1]
    assert encoder.typed(table)["q"].tolist() == table["q"].tolist()


def test_an_answer_off_the_scale():
    table = TABLE.assign(q=["Don't know", *OFTEN[RATINGS[1:]]])
    with pytest.warns(UserWarning, match="Don't know"):
        told = encoded(table, roles={"q": "ordinal"})
    np.testing.assert_array_equal(encoded(table, missing_values=["don't know"]), told)


@pytest.mark.parametrize(
    ("cells", "code"),
    [
        (RATINGS, 99),
        (RATINGS.astype(str), "99"),
        (RATINGS > 1, -9),
        (OFTEN[RATINGS], "Refused"),
        (TABLE["c0"], 98),
        (TABLE["x0"].astype("float32"), 99.9),
        (pd.Timestamp("2020") + pd.to_timedelta(RATINGS, "D"), pd.Timestamp("1900")),
    ],
)
def test_codes_act_as_empty_cells(cells, code):
    gaps = np.arange(len(TABLE)) % 7 == 0
    coded, empty = (
        TABLE.assign(q=pd.Series(cells, dtype=object).mask(gaps, x)) for x in (code, None)
    )
    for codes in ([code], {"q": code}):
        encoder = TableEncoder(missing_values=codes).fit(coded)
        np.testing.assert_array_equal(encoder.transform(coded), encoded(empty))
        np.testing.assert_array_equal(encoder.transform(coded.head(1)), encoded(empty)[:1])
        assert not encoder.check(coded).messages()


def test_an_empty_list_says_that_there_are_no_codes():
    columns = TableEncoder(missing_values={"x0": [], "x1": [9]}).fit(TABLE).columns_
    assert [column.screened for column in columns[:3]] == [False, True, True]


def test_the_formats_of_a_file_reach_the_encoder():
    table = with_formats(TABLE.copy(), {"x0": CellFormat("number", decimal=",")})
    new = TABLE.head(1).assign(x0="1,050")
    assert TableEncoder().fit(table[RATINGS > 0]).typed(new)["x0"].item() == 1.05


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"roles": {"x22": "profile"}}, "`roles`.*'x22'.*nearest is 'x2'"),
        ({"missing_values": {"z*": [9]}}, "`missing_values`.*'z"),
        ({"roles": {"x0": "outcome"}}, "'outcome'. Choose from"),
        ({"roles": ["x0"]}, "must be a dict"),
        ({"roles": {"x0": "numeric"}, "ignore": "x0"}, "one role"),
        ({"roles": {"c0": "numeric"}}, "'c0' is to be numeric"),
        ({"roles": {"c0": "ordinal"}}, "order of 'a', 'b', 'c' is not known"),
        ({"roles": {"*": "profile"}}, "no usable column"),
        ({"missing_values": [[9]]}, "list of codes"),
    ],
)
def test_an_impossible_request_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        TableEncoder(**settings).fit(TABLE)


def test_weights_are_no_feature_and_number_the_clusters():
    weights = np.array([1.0, 2, 6])[GROUPS]
    model = brief("MixedMixture", 3).fit(TABLE.assign(w=weights), sample_weight="w")
    assert roles(model.encoder_)["w"] == "weight" and "w" not in model.encoder_.numeric_names_
    assert (model.predict(TABLE) == 2 - GROUPS).all()
    np.testing.assert_allclose(model.row_weights(TABLE.assign(w=weights)), weights / weights.mean())
    piped = make_pipeline(clone(model)).fit(TABLE, mixedmixture__sample_weight=1000 * weights)[0]
    assert (piped.labels_ == model.labels_).all() and piped.row_weights(TABLE[::-1]) is None
    np.testing.assert_allclose(piped.row_weights(TABLE), model.sample_weight_)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (RATINGS - 1, "is negative"),
        (np.where(RATINGS, 1, np.nan), "is missing"),
        (0 * RATINGS, "every weight is zero"),
        (RATINGS[1:], "shape"),
        (OFTEN[RATINGS], "a number for each row"),
        ("c0", "column 'c0'"),
        ("x*", "Name one column"),
        ("weight", "does not have"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_weights_are_named(weights, message):
    with pytest.raises(ValueError, match=message):
        gceals.GCEALS(3).fit(TABLE, sample_weight=weights)


def test_names_and_requests_survive_a_model_file(tmp_path):
    table = TABLE.assign(q=OFTEN[RATINGS], spend=[f"${n}K" for n in RATINGS])
    model = brief("WKM", 3, roles={"c*": "profile"}, missing_values={"q": ["Refused"]}).fit(table)
    assert "name" not in model.assign(table)
    model.rename({0: "Families", 1: "Singles"}).rename({"Singles": "Students"})
    loaded = gceals.load(gceals.save(model, tmp_path / "model.gceals"))
    expected = np.array(["Families", "Students", "Cluster 2"])[model.labels_]
    assert loaded.assign(table)["name"].tolist() == list(expected)
    assert loaded.encoder_.columns_ == model.encoder_.columns_
    for names, message in [
        ({3: "x"}, "no cluster 3"),
        ({2: "Families"}, "own name"),
        ({0: ""}, "text"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.rename(names)
    assert model.fit(table).names_ == {}
