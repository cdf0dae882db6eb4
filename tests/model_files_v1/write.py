"""How the files in the folders beside this one were written, with the code of commit c0807b5.

Each folder holds a synthetic table, the models fitted to its first `FITTED` rows, and what each
model answered for all the rows. Never write them again: they stand for the files that users have.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

import gceals

FITTED = 120
NEW = 10
BRIEF = {"max_epochs": 30, "pretrain_epochs": 30, "n_init": 1, "hidden_layer_sizes": (8,)}


def messy(rng):
    n = FITTED + NEW
    group = rng.integers(3, size=n)
    noise = rng.normal(size=(4, n))
    days = pd.to_timedelta(400 * group + rng.integers(600, size=n), "D")
    town = np.where(rng.random(n) < 0.1, [f"hamlet {i}" for i in range(n)], "")
    table = pd.DataFrame(
        {
            "customer_id": [f"C{i:03}" for i in range(n)],
            "age": (30 + 12 * group + 6 * noise[0]).round().astype(int).astype(str),
            "spend": [f"${x:,.2f}" for x in np.exp(6.5 + 0.7 * group + 0.4 * noise[1])],
            "share": [f"{x:.1f}%" for x in 50 - 10 * group + 6 * noise[2]],
            "weight": [f"{x:.1f} kg".replace(".", ",") for x in 70 + 5 * group + 8 * noise[3]],
            "refund": np.where(rng.random(n) < 0.7, 0, rng.integers(1, 90, n)).astype(str),
            "joined": (pd.Timestamp("2019-01-01") + days).strftime("%d/%m/%Y"),
            "member": np.where(rng.random(n) < 0.2 + 0.3 * group, "yes", "no"),
            "town": np.where(town == "", np.array(["Ayr", "Bath", "Cork"])[group], town),
            "plan": np.array(["basic", "Plus", "None"])[(group + (rng.random(n) < 0.3)) % 3],
            "country": "IE",
        }
    )
    for name in ("age", "joined", "member", "plan"):
        table[name] = table[name].mask(rng.random(n) < 0.08)
    table.loc[3, "spend"] = "ask"
    table.loc[FITTED, "age"], table.loc[FITTED + 1, "plan"] = "900", "gold"
    table.loc[FITTED + 2, "town"], table.loc[FITTED + 3, "share"] = "Derry", None
    return table


def wide(rng):
    n, width = FITTED + NEW, 28
    centres = rng.normal(size=(3, width))
    cells = (centres[rng.integers(3, size=n)] + 1.5 * rng.normal(size=(n, width))).round(1)
    return pd.DataFrame(cells).add_prefix("x").mask(rng.random((n, width)) < 0.01)


def brief(name, n_clusters=3, **settings):
    model = getattr(gceals, name)(n_clusters, random_state=0)
    known = BRIEF.keys() & model.get_params()
    return model.set_params(**{key: BRIEF[key] for key in known} | settings)


def write(folder, table, models):
    folder.mkdir()
    table.to_csv(folder / "table.csv", index=False)
    table = pd.read_csv(folder / "table.csv", dtype=str, keep_default_na=False)
    answers = {}
    for name, model in models.items():
        rows = table.to_numpy() if name.endswith("-array") else table
        gceals.save(model.fit(rows[:FITTED]), folder / f"{name}.gceals")
        answers[name] = model.assign(rows).round(6).to_dict("list")
    (folder / "expected.json").write_text(json.dumps(answers, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    root, rng = Path(sys.argv[1]), np.random.default_rng(0)
    rivals = ["AutoencoderClustering", "DEC", "IDEC", "DKM", "WKM", "EWKM", "OCIL", "WOCIL"]
    annotated = brief("GCEALS", target=KMeans(3, n_init=2), categorical=["refund"], ignore="share")
    annotated.set_output(transform="pandas").note = {"owner": "sales", "year": 2024}
    models = {name: brief(name) for name in rivals} | {
        "KMFM": brief("KMFM", code_width=4),
        "GCEALS": brief("GCEALS", "auto", max_clusters=4),
        "MixedMixture": brief("MixedMixture", "auto", max_clusters=4),
        "GCEALS-annotated": annotated,
        "WOCIL-batch": brief("WOCIL", algorithm="batch", infer_roles=False, ignore=[0, 2]),
    }
    write(root / "messy", messy(rng), models)
    models = {
        "MixedMixture": brief("MixedMixture"),
        "GCEALS-array": brief("GCEALS", target="gmm", scaling="standard"),
    }
    write(root / "wide", wide(rng), models)
