"""The weighted, 2-D, image and per-row histograms of the CPU table."""

import math

import numpy as np
from cpu_table import FILTER, RANDOM, N, Rivals, compare, image_rivals, speeds
from timing import rival

import ogive

SPAN = (-3, 4)
fast_histogram = rival("fast_histogram")
boost_histogram = rival("boost_histogram")


def other_data(x: np.ndarray, bins: int) -> list[np.ndarray]:
    """Normal, constant, sorted and on-edge samples with the shape and dtype of `x`."""
    edges = np.linspace(*SPAN, bins + 1)[:-1]
    kinds = [
        RANDOM.normal(0.5, 7 / 8, x.shape),
        np.full_like(x, 0.3),
        np.sort(x),
        RANDOM.choice(edges, x.shape),
    ]
    return [kind.astype(x.dtype) for kind in kinds]


def weighted_row(dtype: str) -> None:
    name = f"{dtype}, weighted, 256 bins"
    if FILTER not in name:
        return
    x, weights = RANDOM.uniform(*SPAN, N).astype(dtype), RANDOM.standard_normal(N, dtype)

    def ours(threads: int | None, data: np.ndarray = x) -> tuple[np.ndarray, np.ndarray]:
        return ogive.histogram(data, 256, SPAN, weights=weights, threads=threads)

    sums, edges = ours(None)
    for i in (0, 100, 254):
        assert sums[i] == sums.dtype.type(math.fsum(weights[(x >= edges[i]) & (x < edges[i + 1])]))
    rivals: Rivals = {
        "NumPy": lambda: np.histogram(x, 256, SPAN, weights=weights),
        "fast-histogram": fast_histogram and (lambda: fast_histogram.histogram1d(x, 256, SPAN, weights)),
    }
    compare(name, [x, weights], ours, rivals, speeds(N, [lambda d=d: ours(1, d) for d in other_data(x, 256)]))


def two_axes_row(dtype: str) -> None:
    name = f"{dtype}, 2-D, 128 x 128"
    if FILTER not in name:
        return
    x, y = RANDOM.uniform(*SPAN, (2, N)).astype(dtype)

    def ours(threads: int | None, a: np.ndarray = x, b: np.ndarray = y) -> tuple:
        return ogive.histogram2d(a, b, 128, [SPAN, SPAN], threads=threads)

    assert np.array_equal(ours(None)[0], np.histogram2d(x, y, 128, [SPAN, SPAN])[0])
    rivals: Rivals = {
        "fast-histogram": fast_histogram and (lambda: fast_histogram.histogram2d(x, y, 128, [SPAN, SPAN])),
        "boost-histogram": boost_histogram
        and (lambda: boost_histogram.Histogram(*[boost_histogram.axis.Regular(128, *SPAN)] * 2).fill(x, y)),
    }
    others = zip(other_data(x, 128), other_data(y, 128), strict=True)
    compare(name, [x, y], ours, rivals, speeds(N, [lambda pair=pair: ours(1, *pair) for pair in others]))


def image_row(dtype: str, bits: int) -> None:
    name = f"{dtype}, RGB image, {1 << bits:,} bins a channel"
    if FILTER not in name:
        return
    image = RANDOM.integers(0, 1 << bits, (2730, 4096, 3), dtype)

    def ours(threads: int | None) -> np.ndarray:
        return ogive.histogram(image, 1 << bits, (0, 1 << bits), axis=(0, 1), threads=threads)[0]

    compare(name, [image], ours, image_rivals(image, bits, ours(None)))


def per_row_row(dtype: str, bins: int) -> None:
    name = f"{dtype}, 10,000 rows of 1,000, {bins} bins"
    if FILTER not in name:
        return
    x = RANDOM.uniform(*SPAN, (10_000, 1000)).astype(dtype)

    def ours(threads: int | None, data: np.ndarray = x) -> tuple[np.ndarray, np.ndarray]:
        return ogive.histogram(data, bins, SPAN, axis=1, threads=threads)

    counts, edges = ours(None)
    assert np.array_equal(counts, [np.histogram(samples, edges)[0] for samples in x])
    rivals: Rivals = {
        "fast-histogram in a loop": fast_histogram
        and (lambda: [fast_histogram.histogram1d(samples, bins, SPAN) for samples in x])
    }
    note = speeds(x.size, [lambda d=d: ours(1, d) for d in other_data(x, bins)])
    compare(name, [x], ours, rivals, note)


def cell_rows() -> None:
    image_row("uint8", 8)
    image_row("uint16", 12)
    for dtype in ("float32", "float64"):
        weighted_row(dtype)
    for dtype in ("float32", "float64"):
        two_axes_row(dtype)
    for bins in (32, 256):
        per_row_row("float32", bins)
