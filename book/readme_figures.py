"""The README's measured figures, computed from `book/results`.

Usage: python book/readme_figures.py   (writes the current figures into README.md)

Each passage below stands word for word in the README. To reword one, or to add a figure, change
both. A test fails when a passage differs, or when the README has a measurement outside them.
"""

import re
from pathlib import Path

import pandas as pd

README = Path(__file__).resolve().parents[1] / "README.md"
RESULTS = Path(__file__).parent / "results"
NUMBER = r"\d+(?:[.,]\d+)*"


def _quality() -> list[str]:
    rows = pd.read_csv(RESULTS / "benchmark_quality.csv")
    ari = rows.pivot_table("ari", ["use", "dataset"], "method")
    seconds = rows.groupby("method")["seconds"].mean()
    held, design = ari.loc["held out"], ari.loc["design"]
    lead = held["GCEALS"] - held["k-means"]

    def means(method: str) -> str:
        return f"{held[method].mean():.3f} | {design[method].mean():.3f}"

    return [
        f"On {len(held)} labelled public tables",
        f"leads k-means by **{lead.mean():.3f} ± {lead.sem():.3f}**",
        f"| {len(held)} held out | {len(design)} that shaped it |",
        f"told the number of clusters | {means('GCEALS')} |",
        f"choosing the number itself | {means('GCEALS, auto K')} |",
        f"| k-means, told the number | {means('k-means')} |",
        f"| Spectral clustering, told the number | {means('spectral')} |",
        f"{seconds['GCEALS'] / seconds['k-means']:.0f} times as long as k-means",
    ]


def _robustness() -> list[str]:
    rows = pd.read_csv(RESULTS / "benchmark_robustness_dirt.csv").query("method == 'GCEALS'")
    means = rows.groupby("dirt")["ari"].mean()
    kept = means / means["clean"]
    gaps, mild = kept.pop("block of gaps"), kept.pop("mild slips")
    units, near = kept.pop("two units"), kept.pop("near copies")
    filled = min(map(kept.pop, ["filled gaps", "code of 0", "code of -1"]))
    return [
        f"keeps at least {kept.min():.0%} of its score",
        f"{gaps:.0%} with a block of gaps",
        f"{mild:.0%} with slips of only tenfold",
        f"{units:.0%} with two units in one column",
        f"{near:.0%} with copies that have errors and gaps",
        f"at least {filled:.0%} where gaps were filled with means, zeros or minus ones",
    ]


def _speed() -> list[str]:
    runs = pd.read_csv(RESULTS / "benchmark_speed.csv").groupby(["race", "work"]).mean()
    long = runs.loc["long"]

    def figures(work: str) -> str:
        rows, seconds, peak, ari = long.loc[work, ["rows", "seconds", "peak_gb", "ari"]]
        return f"| {rows:,.0f} | {seconds:.0f} s | {peak:.2f} GB | {ari:.2f} |"

    small, wide = runs.loc["penguins", "seconds"], runs.loc["wide", "seconds"]
    return [
        f"told the number of clusters {figures('script')}",
        f"choosing the number {figures('cluster')}",
        f"on a longer file {figures('cluster, longer')}",
        f"with the saved model {figures('assign')}",
        f"`cluster` takes {small['cluster']:.1f} s and `assign` {small['assign']:.1f} s",
        f"importing pandas and scikit-learn takes {small['imports']:.1f} s.",
        f"columns takes {wide['cluster']:.0f} s to cluster.",
    ]


def passages() -> list[str]:
    """List the passages of the README that hold a measurement."""
    return [*_quality(), *_robustness(), *_speed()]


def pattern(passage: str) -> re.Pattern[str]:
    """Match the passage with any figures in it, and however its lines are broken."""
    wording = [re.escape(words).replace(r"\ ", r"\s+") for words in re.split(NUMBER, passage)]
    return re.compile("(" + f"){NUMBER}(".join(wording) + ")")


def refreshed(text: str, passages: list[str]) -> str:
    """Return the text with each passage's figures in place of those that it has."""
    for passage in passages:
        found = list(pattern(passage).finditer(text))
        if len(found) != 1:
            raise ValueError(f"The README must say this once, not {len(found)} times: {passage}")
        figures = [*re.findall(NUMBER, passage), ""]
        new = "".join(a + b for a, b in zip(found[0].groups(), figures, strict=True))
        text = text[: found[0].start()] + new + text[found[0].end() :]
    return text


if __name__ == "__main__":
    README.write_text(refreshed(README.read_text(encoding="utf-8"), passages()), encoding="utf-8")
