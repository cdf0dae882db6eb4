"""Long names of columns and levels stay distinct wherever they are shortened."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gceals
from gceals.analysis import report_tables
from gceals.analysis.plots import plot_profiles
from gceals.analysis.shortening import MAX_LABEL, shorten_all
from gceals.data.doubts import quoted

pytestmark = pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")
TOPICS = ["price", "delivery", "support team"]
QUESTION = "Thinking of your last order, how much do you agree that the {} met your expectations?"
PLAN = "The yearly plan for households, with {} included at no further charge"


@pytest.mark.parametrize(
    ("pattern", "parts"),
    [
        (QUESTION, TOPICS),
        ("Average monthly spend in euros ({})", ["online", "in store"]),
        ("Spend (in euros, over the last twelve months, {})", ["online", "abroad"]),
        ("annual_household_spending_on_{}_before_any_tax", ["food", "fuel"]),
        ("AnnualHouseholdSpendingOn{}BeforeAnyTax", ["Food", "Fuel"]),
        ("How.much.do.you.agree.that.the.{}.was.as.promised", ["price", "delay"]),
        (
            "あなたは今回のご注文について全体として考えたときに{}がご期待どおりだったと思いますか",
            ["価格", "配送"],
        ),
    ],
)
def test_the_part_that_differs_is_kept(pattern, parts):
    labels = shorten_all(map(pattern.format, parts)).values()
    for part, label in zip(parts, labels, strict=True):
        assert part in label and len(label) <= MAX_LABEL


def test_numbered_questions_and_grids_keep_their_subjects():
    names = {
        f"Q{number}. {QUESTION.format(topic)} [{shop}]": (topic, shop)
        for number, topic in enumerate(TOPICS, 9)
        for shop in ("web", "app")
    }
    for name, label in shorten_all(names).items():
        assert all(part in label for part in names[name]) and len(label) <= MAX_LABEL


words = st.sampled_from(["spend", "in", "euros", "(online)", "(in store)", "x" * 40, "a_b", "..."])


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.sets(st.lists(words, min_size=1, max_size=10).map(" ".join), max_size=8))
def test_distinct_names_stay_distinct_and_short_ones_stay_whole(names):
    labels = shorten_all(names)
    assert len(set(labels.values())) == len(names)
    assert all(labels[name] == name for name in names if len(name) <= MAX_LABEL)


@pytest.fixture(scope="module")
def survey():
    group = np.arange(300) % 3
    answers = np.random.default_rng(0).normal(8 * np.eye(3)[group])
    table = pd.DataFrame(answers, columns=[QUESTION.format(topic) for topic in TOPICS])
    table["plan"] = np.array([PLAN.format(extra) for extra in ("films", "sport", "music")])[group]
    return gceals.MixedMixture(3, random_state=0).fit(table), table


def test_a_description_and_its_tables_tell_columns_and_levels_apart(survey):
    model, table = survey
    description = gceals.describe(model, table)
    labels = [line.label for line in report_tables.comparison_lines(description)]
    ticks = [tick.get_text() for tick in plot_profiles(model, table).get_yticklabels()]
    plt.close("all")
    assert len(set(labels)) == 6 and ticks == labels
    for k, topic, extra in zip(model.labels_, TOPICS, ("films", "sport", "music"), strict=False):
        name = description.suggested_names[k]
        assert topic in name and extra in name and topic in description.notes[0]
        typical = report_tables.typical_cells(model, description, k)
        assert len(typical) == 4 and extra in typical["plan"][0]
    assert len(report_tables.driver_shares(model)) == 4
    assert len({row["column"] for row in report_tables.column_rows(model)}) == 4


def test_a_warning_names_the_long_column_that_it_means(survey):
    model, table = survey
    assert all(topic in quoted(table) for topic in TOPICS)
    with pytest.warns(UserWarning, match="the delivery met"):
        model.assign(table.assign(**{QUESTION.format("delivery"): np.nan}))
