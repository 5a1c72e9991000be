"""The classes of work for categories, and for many variations of a weight in one fill."""

from typing import Any

import numpy as np
from class_inputs import Draw
from class_jobs import Job, Rival, WorkClass, boost_histogram
from class_oracle import require
from class_statistics import sample_count

import ogive


def cpu_categories(draw: Draw) -> Job:
    """A category of integers or strings, which may grow, alone or beside an even axis."""
    rng = np.random.default_rng(draw.between(1, 10**9))
    kind = draw.in_turn(["consecutive integers", "scattered integers", "strings"])
    count, grow, with_x, skewed = draw.between(3, 100), draw.chance(0.5), draw.chance(0.5), draw.chance(0.5)
    n = sample_count(draw) // (4 if kind == "strings" else 1)
    labels: Any = (
        rng.permutation(count) if kind.startswith("consecutive") else rng.choice(10**7, count, replace=False)
    )
    labels = (
        np.char.add("run ", labels.astype("U7"))
        if kind == "strings"
        else labels.astype(draw.choice(["i4", "i8"]))
    )
    bins = (rng.zipf(1.5, n) - 1) % count if skewed else rng.integers(0, count, n)
    columns = [labels[bins], *([rng.normal(size=n)] if with_x else [])]
    known = [] if grow else labels.tolist()

    def ours() -> ogive.Histogram:
        axes = [ogive.Category(known, grow), ogive.Even(50, -3, 3)]
        return ogive.Histogram(*axes[: len(columns)], threads=1).fill(*columns)

    def theirs() -> Any:
        category = boost_histogram.axis.StrCategory if kind == "strings" else boost_histogram.axis.IntCategory
        axes = [category(known, growth=grow), boost_histogram.axis.Regular(50, -3, 3)]
        return boost_histogram.Histogram(*axes[: len(columns)]).fill(*columns)

    def check(h: ogive.Histogram) -> None:
        found = dict(zip(h.axes[0], h.project(0).values(), strict=True))
        require(
            [found.get(label, 0) for label in labels] == np.bincount(bins, minlength=count).tolist(), "counts"
        )

    traits = ["growing"] * grow + ["Zipf"] * skewed + ["beside 50 even bins"] * with_x
    return Job(
        ", ".join([f"{count} {kind}", *traits]),
        ours,
        check,
        sum(column.nbytes for column in columns),
        [Rival("boost-histogram", boost_histogram and theirs)],
    )


def cpu_variations(draw: Draw) -> Job:
    rng, variations = np.random.default_rng(draw.between(1, 10**9)), 100
    n, bins, dtype = (
        sample_count(draw) // variations,
        draw.between(10, 200),
        draw.in_turn(["float64", "float32"]),
    )
    x, weights = rng.normal(size=n), rng.normal(1, 0.1, (n, variations)).astype(dtype)

    def ours() -> ogive.Histogram:
        h = ogive.Histogram(ogive.Even(bins, -3, 3), ogive.Integer(0, variations), threads=1)
        return h.fill(x[:, None], np.arange(variations), weights=weights)

    def theirs() -> Any:
        storage = boost_histogram.storage.MultiCell(variations)
        return boost_histogram.Histogram(boost_histogram.axis.Regular(bins, -3, 3), storage=storage).fill(
            x, weight=weights
        )

    def check(h: ogive.Histogram) -> None:
        expected = [np.histogram(x, bins, (-3, 3), weights=each.astype(float))[0] for each in weights.T]
        require(np.allclose(h.values().T, expected, rtol=1e-9), "sums")

    rival = Rival("boost-histogram's MultiCell, which has no variances", boost_histogram and theirs)
    return Job(
        f"{variations} {dtype} weights for each of {n:,} samples, {bins} bins",
        ours,
        check,
        weights.nbytes,
        [rival],
    )


CPU_CLASSES = {
    "categories": WorkClass("Fills of a category axis", cpu_categories),
    "variations": WorkClass("100 weights for each sample, in one fill", cpu_variations),
}
