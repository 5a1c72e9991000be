"""Whole Python calls from PyTorch and CuPy, beside each library's own, timed until the result is ready.

The kernel time beside each call is device time only, measured with events around the same work in
`ogive.core`.
"""

import importlib.util
import math
from typing import Any

import numpy as np
from libraries import Call, CuPy, NumPy, PyTorch
from timing import attempt, finish, heading, median_seconds, rate, ratio, row

import ogive
from ogive import core

SAMPLES = 1 << 28
CHECKED = 1 << 20
KDE_QUERIES, KDE_SAMPLES = 16384, 1 << 20
RANGE = (-3, 4)


def timed(library: NumPy, *calls: Call | None, rounds: int = 7, loops: int = 1) -> list[float | None]:
    waiting = [call and (lambda call=call: (call(), library.synchronize())) for call in calls]
    return median_seconds(waiting, rounds, loops)


def call_row(
    library: NumPy,
    name: str,
    size: int,
    ours: Call,
    kernel: Call,
    rival: str,
    theirs: Call | None,
) -> None:
    """Times Ogive apart from the rival: interleaved, it would write back the rival's dirty cache lines."""
    (whole,), bare, other = timed(library, ours, rounds=21), library.seconds(kernel, 15), None
    with attempt(f"{name}, {rival}"):
        (other,) = timed(library, theirs, rounds=3)
    row(
        name,
        rate(size / 1e9, whole),
        f"{whole * 1e6:,.0f} / {bare * 1e6:,.0f}",
        f"{whole / bare:.2f}",
        f"{rival} {rate(size / 1e9, other)}" if theirs else rival,
        ratio(other, whole) if theirs else "",
    )


def histogram_row(library: NumPy, x: Any, bins: int, reused: bool = False) -> None:
    xp, given = library.xp, (ogive.Even(bins, *RANGE),) if reused else (bins, RANGE)
    head = library.download(ogive.histogram(x[:CHECKED], *given)[0])
    counts, edges = ogive.histogram(x, *given)
    expected = np.histogram(library.download(x[:CHECKED]), library.download(edges))[0]
    assert np.array_equal(head, expected), "wrong counts"
    assert library.download(counts).sum() == len(x), "wrong total"
    axis = axis_with(library, edges)
    source, result = library.view(x), library.view(counts)
    rival = "histc" if library.module == "torch" else "histogram"
    call_row(
        library,
        f"float32, even, {bins:,} bins{', axis reused' * reused}",
        x.nbytes,
        lambda: ogive.histogram(x, *given),
        lambda: core.histogram(library.queue, source, axis, result),
        rival,
        lambda: xp.histc(x, bins, *RANGE) if rival == "histc" else xp.histogram(x, bins, RANGE),
    )


def axis_with(library: NumPy, edges: Any) -> core.Axis:
    return core.Axis.from_edges(core.view(library.download(edges)))


def weighted_row(library: NumPy, x: Any, w: Any, bins: int) -> None:
    xp = library.xp
    head = library.download(ogive.histogram(x[:CHECKED], bins, RANGE, weights=w[:CHECKED])[0])
    samples, weights = (library.download(each[:CHECKED]) for each in (x, w))
    assert np.allclose(
        head, np.histogram(samples, bins, RANGE, weights=weights.astype(float))[0], atol=1e-4
    ), "wrong sums"
    sums, edges = ogive.histogram(x, bins, RANGE, weights=w)
    axis, (source, weights_view, result) = axis_with(library, edges), map(library.view, (x, w, sums))
    # torch.bincount gets precomputed int32 bin indices, so it reads as many bytes as Ogive does.
    index = ((x - RANGE[0]) * (bins / (RANGE[1] - RANGE[0]))).int() if library.module == "torch" else None
    call_row(
        library,
        f"float32 weights, {bins:,} bins",
        x.nbytes + w.nbytes,
        lambda: ogive.histogram(x, bins, RANGE, weights=w),
        lambda: core.histogram(library.queue, source, axis, result, weights=weights_view),
        "histogram" if index is None else "bincount",
        lambda: xp.histogram(x, bins, RANGE, weights=w) if index is None else xp.bincount(index, w, bins),
    )


def plane_row(library: NumPy, x: Any, y: Any, bins: int) -> None:
    ranges = [RANGE, RANGE]
    head = library.download(ogive.histogram2d(x[:CHECKED], y[:CHECKED], bins, ranges)[0])
    expected = np.histogram2d(library.download(x[:CHECKED]), library.download(y[:CHECKED]), bins, ranges)[0]
    assert np.array_equal(head, expected), "wrong counts"
    counts, *edges = ogive.histogram2d(x, y, bins, ranges)
    assert library.download(counts).sum() == len(x), "wrong total"
    coordinates = [(library.view(each), axis_with(library, edges[i])) for i, each in enumerate((x, y))]
    result = library.view(counts.reshape(-1)).restrided([bins, bins], [8 * bins, 8])
    has_one = library.module == "cupy"
    call_row(
        library,
        f"2-D float32, {bins} x {bins}",
        x.nbytes + y.nbytes,
        lambda: ogive.histogram2d(x, y, bins, ranges),
        lambda: core.histogramdd(library.queue, coordinates, result),
        "histogram2d" if has_one else "none on a GPU",
        (lambda: library.xp.histogram2d(x, y, bins, ranges)) if has_one else None,
    )


def difference_row(library: NumPy, x: Any) -> None:
    steps = ogive.diff(x)
    expected = np.diff(library.download(x[-CHECKED - 1 :]))
    assert np.array_equal(library.download(steps[-CHECKED:]), expected), "wrong differences"
    source, result = library.view(x), library.view(steps)
    call_row(
        library,
        "diff, float32, read and written",
        2 * x.nbytes,
        lambda: ogive.diff(x),
        lambda: core.diff(library.queue, source, result),
        "diff",
        lambda: library.xp.diff(x),
    )


def small_row(library: NumPy, x: Any) -> None:
    few = x[:10_000]
    calls = [lambda module=module: module.histogram(few, 256, RANGE) for module in (ogive, library.xp)]
    ours, other = timed(library, *calls, loops=100)
    rival = f"histogram {other * 1e6:.0f}"
    row(
        "One call, 10,000 samples (microseconds)",
        f"{ours * 1e6:.0f}",
        "",
        "",
        rival,
        ratio(other, ours),
    )


def kde_row(library: NumPy, dtype: str, d: int) -> None:
    torch = library.xp
    data, points = (
        torch.randn(size, d, dtype=getattr(torch, dtype), device=library.device)
        for size in (KDE_SAMPLES, KDE_QUERIES)
    )
    h = len(data) ** (-1 / (d + 4))

    def by_cdist() -> Any:
        sums = [
            torch.cdist(part, data).square_().mul_(-0.5 / h**2).exp_().mean(dim=1)
            for part in points.split(512)
        ]
        return torch.cat(sums) / (h * math.sqrt(2 * math.pi)) ** d

    assert torch.allclose(ogive.kde(data, points, bandwidth=h), by_cdist(), rtol=1e-2), "wrong densities"
    ours, theirs = timed(library, lambda: ogive.kde(data, points, bandwidth=h), by_cdist, rounds=3)
    pairs = len(data) * len(points) / 1e9
    name = f"KDE, {dtype}, d = {d} (billion pairs a second)"
    row(name, rate(pairs, ours), "", "", f"cdist {rate(pairs, theirs)}", ratio(theirs, ours))


def library_table(library: NumPy, values: np.ndarray) -> None:
    torch = library.module == "torch"
    heading(
        f"{type(library).__name__} {library.xp.__version__}, {library.card()} (GB/s)",
        "Ogive",
        "Call / kernel, microseconds",
        "Call over kernel",
        "Rival",
        "To rival",
    )
    x, y = library.upload(values[:SAMPLES]), library.upload(values[-SAMPLES:])
    cases = [(histogram_row, [x], (bins,)) for bins in (256, 4096, 65536)]
    cases += [(histogram_row, [x], (1 << 20, reused)) for reused in (False, True)]
    cases += [(weighted_row, [x, y], (bins,)) for bins in (256, 4096)]
    cases += [(plane_row, [x, y], (128,)), (difference_row, [x], ())]
    if torch:
        kdes = [("float32", 1), ("float32", 3), ("float64", 3)]
        cases += [(kde_row, [], options) for options in kdes]
    else:
        cases.append((small_row, [x], ()))  # frameworks.py has PyTorch's small calls
    for case, arrays, options in cases:
        with attempt(f"{case.__name__} {options}"):
            case(library, *arrays, *options)
    if torch:
        library.xp.cuda.empty_cache()


def main() -> None:
    values = np.random.default_rng(0).random(SAMPLES + CHECKED, np.float32)
    values *= RANGE[1] - RANGE[0]
    values += RANGE[0]
    for library in (PyTorch, CuPy):
        if importlib.util.find_spec(library.module) is None:
            print(f"\n{library.__name__}: missing")
            continue
        with attempt(library.__name__):
            library_table(library(), values)
    finish()


if __name__ == "__main__":
    main()
