"""scikit-learn's own checks of an estimator."""

from dataclasses import replace

import numpy as np
import pytest
from estimators import CHOOSE_K, NAMES, brief
from sklearn.utils.estimator_checks import check_estimator

from gceals import KMFM
from gceals.data.encoding import TableEncoder

pytestmark = pytest.mark.filterwarnings("ignore::gceals.data.columns.ClusteringWarning")


def binned(data):
    """Add the first number, cut into three, as a category."""
    bins = np.digitize(data.numeric[:, 0], [-0.5, 0.5]).astype(np.int32)
    return replace(data, codes=np.c_[data.codes, bins], n_levels=(*data.n_levels, 3))


class BinnedKMFM(KMFM):
    """KMFM needs a categorical column, and the checks' arrays have only numbers."""

    def _fit(self, data, n_clusters, rng):
        super()._fit(binned(data), n_clusters, rng)

    def _embed(self, data):
        return super()._embed(binned(data))


# What does hold is in test_steering.py, test_whole_weights_act_as_repeated_rows.
WEIGHTS_ARE_RATIOS = {
    "check_sample_weight_equivalence_on_dense_data": (
        "Weights are scaled to a mean of 1, so the priors count for more against a weighted table "
        "than against its longer, repeated form. The search's random starts and neighbour graph "
        "also see each repeat as a row, and on the check's 15 rows of noise they decide the result."
    )
}


def check(estimator, excused=None):
    results = check_estimator(estimator, expected_failed_checks=excused, on_skip=None, on_fail=None)
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert sum(result["status"] == "passed" for result in results) > 35


@pytest.mark.parametrize("name", NAMES)
def test_check_estimator(name):
    model = brief(name, 2)
    excused = WEIGHTS_ARE_RATIOS if name in CHOOSE_K else None
    check(BinnedKMFM(**model.get_params()) if name == "KMFM" else model, excused)


def test_check_encoder():
    check(TableEncoder())
