"""The list of estimators, and the table with planted clusters that their tests share."""

import numpy as np
import pandas as pd

import gceals

NEURAL = ["GCEALS", "KMFM", "AutoencoderClustering", "DEC", "IDEC", "DKM", "JournalGCEALS"]
NAMES = [*NEURAL, "MixedMixture", "WKM", "EWKM", "OCIL", "WOCIL"]
CHOOSE_K = ["GCEALS", "MixedMixture"]


def make(name, n_clusters, random_state=0, **settings):
    """Return an estimator at its defaults."""
    return getattr(gceals, name)(n_clusters=n_clusters, random_state=random_state, **settings)


def brief(name, n_clusters, random_state=0, *, n_init=1, epochs=3, **settings):
    """Return an estimator that does little work, for tests where quality does not matter."""
    model = make(name, n_clusters, random_state, **settings)
    limits = {"max_epochs": epochs, "pretrain_epochs": epochs, "n_init": n_init}
    return model.set_params(**{key: limits[key] for key in limits.keys() & model.get_params()})


def planted(sizes=(70, 50, 30), n_numeric=4, n_categorical=2, gap=5.0, seed=0):
    """Return a shuffled mixed table, and each row's group.

    Neighbouring groups lie `gap` standard deviations apart in each number. In each category, nine
    rows in ten have their group's level, and the rest a random one.
    """
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    n, k = len(groups), len(sizes)
    table = {f"x{j}": gap * ((groups + j) % k) + rng.normal(size=n) for j in range(n_numeric)}
    for j in range(n_categorical):
        codes = np.where(rng.random(n) < 0.9, groups, rng.integers(k, size=n))
        table[f"c{j}"] = pd.Categorical.from_codes(codes, list("abcdefgh"[:k]))
    return pd.DataFrame(table), groups
