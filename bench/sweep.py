"""Sweeps bins, sizes, dtypes, dimensions and queries, and marks each sudden change in speed.

The argument "cuda" runs it on a GPU through PyTorch. Any other keeps only the tables whose title contains it.
"""

import functools
import math
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from libraries import NumPy, PyTorch
from timing import attempt, finish, heading, row

import ogive
from ogive import core

GPU = "cuda" in sys.argv[1:]
FILTER = next((word for word in sys.argv[1:] if word != "cuda"), "")
LIBRARY = PyTorch() if GPU else NumPy()
RANDOM = np.random.default_rng(0)
SAMPLES = 1 << (28 if GPU else 22)
WEIGHTED_SAMPLES = 1 << (26 if GPU else 22)
BLOCK = min(SAMPLES, 1 << 24)
MOST_BYTES = 1 << 32
KDE_QUERIES, KDE_SAMPLES, MANY_KDE_SAMPLES = (16384, 1 << 17, 1 << 24) if GPU else (512, 1 << 14, 1 << 20)
KINDS = ["uniform", "normal", "constant", "sorted", "on edges"]
WIDE = "uniform, 60 orders"
STEP = 2
LO, HI = -3, 4


class Skipped(Exception):
    """A measurement that was not made. The table shows the message in place of a figure."""


def table(
    title: str, rows: Sequence[Any], columns: Sequence[Any], measure: Callable, seconds: tuple[int, int]
) -> None:
    """Prints one sweep. `seconds` limits its time on a CPU and on a GPU, since slow cases take minutes."""
    if FILTER not in title:
        return
    heading(title, *map(str, columns))
    deadline = time.perf_counter() + seconds[GPU]
    above = [math.nan] * len(columns)
    for key in rows:
        speeds, cells = [math.nan] * len(columns), ["failed"] * len(columns)
        for i, column in enumerate(columns):
            with attempt(f"{key}, {column}"):
                try:
                    if time.perf_counter() > deadline:
                        raise Skipped("no time")
                    speeds[i] = speed = measure(key, column)
                    marks = "*" * apart(speed, above[i]) + "!" * (
                        columns[0] == "uniform" and apart(speed, speeds[0])
                    )
                    cells[i] = (f"{speed:,.0f}" if speed >= 100 else f"{speed:.3g}") + marks
                except Skipped as reason:
                    cells[i] = str(reason)
        row(label(key), *cells)
        above = speeds


def apart(a: float, b: float) -> bool:
    return a > STEP * b or b > STEP * a


def label(key: Any) -> str:
    return f"2^{key.bit_length() - 1}" if isinstance(key, int) and key > 1000 else str(key)


def powers(first: int, last: int, step: int = 1) -> list[int]:
    return [1 << power for power in range(first, last + 1, step)]


@functools.lru_cache(maxsize=2)
def even_axis(bins: int, lo: float = LO, hi: float = HI) -> core.Axis:
    return core.Axis.even(bins, lo, hi)


@functools.cache
def shares(kind: str, n: int) -> Any:
    """`n` float32 values from 0 to 1, with the distribution named by `kind`."""
    xp, place = LIBRARY.xp, {"device": LIBRARY.device}
    if kind == "sorted":
        return xp.linspace(0, 1, n, dtype=xp.float32, **place)
    if kind == "constant":
        return xp.full((n,), 0.37, dtype=xp.float32, **place)
    if kind == "normal":
        normal = xp.randn(n, **place) if GPU else RANDOM.standard_normal(n, np.float32)
        return (0.5 + normal / 8).clip(0, 1)
    return xp.rand(n, **place) if GPU else RANDOM.random(n, np.float32)


def samples_of(kind: str, n: int, bins: int) -> Any:
    share = LIBRARY.xp.floor(shares("uniform", n) * bins) / bins if kind == "on edges" else shares(kind, n)
    return (share * (HI - LO) + LO).clip(LO, HI)


@functools.cache
def weights_of(wide: bool) -> tuple[Any, float]:
    """float32 weights and their sum. Wide ones span 60 binary orders of magnitude."""
    block = RANDOM.random(min(WEIGHTED_SAMPLES, 1 << 22))
    block = (np.exp2(60 * block - 30) if wide else block).astype(np.float32)
    total = block.sum(dtype=float) * WEIGHTED_SAMPLES / len(block)
    return LIBRARY.repeated(LIBRARY.upload(block), WEIGHTED_SAMPLES), total


def count_speed(samples: Any, axis: core.Axis, dtype: str = "") -> float:
    counts = LIBRARY.empty(axis.bins, "int64")
    source, target = LIBRARY.view(samples, dtype), LIBRARY.view(counts)
    seconds = LIBRARY.seconds(lambda: core.histogram(LIBRARY.queue, source, axis, target))
    assert int(counts.sum()) == len(samples), "wrong total"
    return samples.nbytes / seconds / 1e9


def by_bins(bins: int, kind: str) -> float:
    return count_speed(samples_of(kind, SAMPLES, bins), even_axis(bins))


def by_weighted_bins(bins: int, kind: str) -> float:
    samples = samples_of("uniform" if kind == WIDE else kind, WEIGHTED_SAMPLES, bins)
    (weights, total), sums, axis = weights_of(kind == WIDE), LIBRARY.empty(bins, "float32"), even_axis(bins)
    source, weights_view, target = map(LIBRARY.view, (samples, weights, sums))
    seconds = LIBRARY.seconds(
        lambda: core.histogram(LIBRARY.queue, source, axis, target, weights=weights_view)
    )
    assert math.isclose(float(sums.sum(dtype=LIBRARY.xp.float64)), total, rel_tol=1e-6), "wrong total"
    return (samples.nbytes + weights.nbytes) / seconds / 1e9


@functools.lru_cache(maxsize=2)
def block_of(dtype: str) -> tuple[Any, int]:
    """Uniform samples and their upper limit. The bits are held as integers, which every library has."""
    top = {"bool": 1, "int8": 127, "uint8": 255}.get(dtype, 1 << 14)
    values = LIBRARY.download(shares("uniform", SAMPLES)[:BLOCK]) * top
    if dtype == "bfloat16":
        values = (values.view(np.uint32) >> 16).astype(np.uint16)
    else:
        values = values > 0.5 if dtype == "bool" else values.astype(dtype.replace("time", "int"))
    return LIBRARY.upload(values.view(f"i{values.itemsize}")), top


def by_size(n: int, dtype: str, bins: int = 256) -> float:
    block, top = block_of(dtype)
    if n * block.itemsize > min(MOST_BYTES, LIBRARY.free_bytes() // 2):
        raise Skipped("too large")
    return count_speed(LIBRARY.repeated(block, n), even_axis(bins, 0, top), dtype)


def by_type(dtype: str, column: str) -> float:
    return by_size(SAMPLES, dtype, int(column.removesuffix(" bins")))


def kde_speed(dtype: str, d: int, m: int, n: int) -> float:
    xp, h = LIBRARY.xp, math.sqrt(d) / 2
    normal = shares("normal", max(4 * MANY_KDE_SAMPLES, 256 * KDE_SAMPLES))[: (n + m) * d] * 8
    values = xp.asarray(normal, dtype=getattr(xp, dtype)).reshape(-1, d)
    data, points, found = values[:n], values[n:], []
    seconds = LIBRARY.seconds(lambda: found.append(ogive.kde(data, points, bandwidth=h, log=True)), 3)
    mean = xp.exp(((data - points[-1]) ** 2).sum(1) / (-2 * h * h)).mean()
    expected = math.log(float(mean)) - d * math.log(h * math.sqrt(2 * math.pi))
    assert abs(float(found[-1][-1]) - expected) < 1e-3, "wrong density"
    return m * n / seconds / 1e9


def by_dimensions(d: int, dtype: str) -> float:
    return kde_speed(dtype, d, KDE_QUERIES, KDE_SAMPLES)


def by_queries(m: int, column: str) -> float:
    dtype, d = column.split(", d = ")
    return kde_speed(dtype, int(d), m, MANY_KDE_SAMPLES)


def main() -> None:
    print(LIBRARY.card() if GPU else "CPU, all cores")
    print(f"* is over {STEP}x from the figure above, and ! from that for uniform data.")
    print(f"Too large is over {MOST_BYTES >> 30} GiB or half the free memory.")
    title = f"Bins, {label(SAMPLES)} float32 samples (GB/s)"
    table(title, powers(0, 24), KINDS, by_bins, (20, 8))
    title = f"Weighted bins, {label(WEIGHTED_SAMPLES)} float32 samples (GB/s)"
    table(
        title, powers(0, 6, 2) + powers(8, 16) + powers(18, 24, 2), [*KINDS, WIDE], by_weighted_bins, (24, 9)
    )
    table("Samples, 256 bins (GB/s)", [1000, *powers(11, 32)], ["uint8", "float32"], by_size, (22, 3))
    types = sorted(
        ogive.supported_dtypes("histogram"), key=lambda name: int("0" + name.lstrip("abefilmnotu"))
    )
    table("Sample type (GB/s)", types, ["100 bins", "4096 bins", "65536 bins"], by_type, (6, 5))
    dimensions = [1, 2, 3, 4, 5, 6, 8, 9, 12, 16, 17, 24, 32, 33, 48, 64, 65, 96, 128]
    title = f"KDE dimensions, {label(KDE_QUERIES)} x {label(KDE_SAMPLES)} (billion pairs a second)"
    table(title, dimensions, ["float32", "float64"], by_dimensions, (6, 4))
    title = f"KDE queries, {label(MANY_KDE_SAMPLES)} samples (billion pairs a second)"
    columns = ["float32, d = 1", "float32, d = 3", "float64, d = 3"]
    table(title, powers(0, 10 if GPU else 7), columns, by_queries, (6, 3))
    finish()


if __name__ == "__main__":
    main()
