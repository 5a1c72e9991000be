"""The CPU table of histograms and differences, timed through Python.

An argument keeps only the rows whose name contains it: "uint" keeps the 8-bit, 16-bit and RGB image rows.
"""

from typing import Any

import numpy as np
from cpu_cells import cell_rows
from cpu_table import FILTER, RANDOM, N, Rivals, compare, image_rivals, speeds
from timing import heading, median_seconds, ratio, rival, row

import ogive

fast_histogram = rival("fast_histogram")
boost_histogram = rival("boost_histogram")


def count_by_sorting(x: np.ndarray, edges: np.ndarray) -> np.ndarray:
    below = np.searchsorted(np.sort(x.astype(float)), edges.astype(float))
    return np.diff(np.append(below[:-1], np.count_nonzero(x <= edges[-1])))


def histogram_row(dtype: str, count: int, log: bool) -> None:
    name = f"{dtype}, {'log edges' if log else 'even'}, {count:,} bins"
    if FILTER not in name:
        return
    lo, hi = (1e-3, 1e3) if log else (-3, 4) if dtype.startswith("f") else (0, count)
    bins: Any = np.geomspace(lo, hi, count + 1) if log else count
    x = RANDOM.uniform(lo, hi, N).astype(dtype)
    edges = ogive.histogram(x[:1], bins, (lo, hi))[1]
    normal = RANDOM.normal((lo + hi) / 2, (hi - lo) / 8, N).clip(lo, hi - (hi - lo) / 1000)
    others = [
        normal.astype(dtype),
        np.full_like(x, x[0]),
        np.sort(x),
        RANDOM.choice(edges[:-1], N).astype(dtype),
    ]
    for data in (x, *others):
        assert np.array_equal(ogive.histogram(data, bins, (lo, hi))[0], count_by_sorting(data, edges))
    note = speeds(N, [lambda data=data: ogive.histogram(data, bins, (lo, hi), threads=1) for data in others])

    rivals: Rivals = {"NumPy": lambda: np.histogram(x, bins, (lo, hi))}
    if dtype.startswith("u"):
        grey_image = x.reshape(4096, -1, 1)
        rivals = image_rivals(grey_image, 8 * x.itemsize, count_by_sorting(x, edges))
    elif not log:
        rivals["fast-histogram"] = fast_histogram and (lambda: fast_histogram.histogram1d(x, bins, (lo, hi)))
    if count > 100_000:
        del rivals["NumPy"]  # 30 times slower than the others here
        rivals["boost-histogram"] = boost_histogram and (
            lambda: boost_histogram.Histogram(boost_histogram.axis.Regular(count, lo, hi)).fill(x)
        )
    compare(name, [x], lambda threads: ogive.histogram(x, bins, (lo, hi), threads=threads), rivals, note)


def difference_row(dtype: str) -> None:
    name = f"{dtype}, difference into `out`"
    if FILTER not in name:
        return
    x = RANDOM.random(N).astype(dtype)
    out = np.empty_like(x)
    assert np.array_equal(ogive.adjacent_difference(x, out=out)[1:], np.diff(x))
    rivals: Rivals = {"numpy.subtract": lambda: np.subtract(x[1:], x[:-1], out=out[1:])}
    compare(name, [x, out], lambda threads: ogive.adjacent_difference(x, out=out, threads=threads), rivals)


def small_call_row() -> None:
    if FILTER not in "one call":
        return
    x = RANDOM.random(1000)
    assert np.array_equal(ogive.histogram(x, 256, (0, 1))[0], np.histogram(x, 256, (0, 1))[0])
    peer = fast_histogram and (lambda: fast_histogram.histogram1d(x, 256, (0, 1)))
    times = median_seconds(
        [lambda: ogive.histogram(x, 256, (0, 1)), peer, lambda: np.histogram(x, 256, (0, 1))], loops=2000
    )
    heading("Case (microseconds)", "Ogive", "fast-histogram", "NumPy", "To fast-histogram")
    row(
        "One call, 1,000 samples",
        *(f"{t * 1e6:.1f}" if t else "missing" for t in times),
        ratio(times[1], times[0]),
    )


def main() -> None:
    heading(
        "Case (millions a second)",
        "One thread",
        "All cores",
        "Plain read, one / all",
        "Rivals",
        "To fastest",
        "Normal / constant / sorted / on edges",
    )
    for count, log in [(256, False), (4096, False), (1 << 20, False), (256, True)]:
        for dtype in ("float32", "float64"):
            histogram_row(dtype, count, log)
    histogram_row("uint8", 256, False)
    histogram_row("uint16", 65536, False)
    cell_rows()
    for dtype in ("float32", "float64"):
        difference_row(dtype)
    small_call_row()


if __name__ == "__main__":
    main()
