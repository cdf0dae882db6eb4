"""scikit-learn's own checks of an estimator. None of them is expected to fail."""

from dataclasses import replace

import numpy as np
import pytest
from estimators import NAMES, brief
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


def check(estimator):
    results = check_estimator(estimator, on_skip=None, on_fail=None)
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert sum(result["status"] == "passed" for result in results) > 35


@pytest.mark.parametrize("name", NAMES)
def test_check_estimator(name):
    model = brief(name, 2)
    check(BinnedKMFM(**model.get_params()) if name == "KMFM" else model)


def test_check_encoder():
    check(TableEncoder())
