"""The KDE tables, through Python: time beside measured error.

An argument that names a device runs there; any other keeps only the rows whose name contains it.
"""

import sys
from collections.abc import Callable

import numpy as np
from kde_oracle import log_density
from timing import heading, median_seconds, rate, ratio, rival, row

import ogive

DEVICE = next((word for word in sys.argv[1:] if word.startswith(("cpu", "cuda", "hip", "sycl"))), None)
FILTER = next((word for word in sys.argv[1:] if word != DEVICE), "")
RANDOM = np.random.default_rng(0)
CHECKED = 60
scipy_stats = rival("scipy.stats")
kdepy = rival("KDEpy")


def direct_row(dtype: str, d: int, m: int, n: int) -> None:
    name = f"{dtype}, {'log ' * (d > 1)}density, d = {d}, {m:,} x {n:,}"
    if FILTER not in name:
        return
    data, points = (RANDOM.standard_normal((size, d), dtype) for size in (n, m))

    def ours(threads: int | None) -> np.ndarray:
        return ogive.kde(data, points, log=d > 1, threads=threads, device=DEVICE)

    found = ours(None)[:20].astype(float)
    expected = log_density(data, points[:20], ogive.kde_bandwidth(data))
    error = abs((found if d > 1 else np.log(found)) - expected).max()
    assert error < (1e-4 if dtype == "float32" else 1e-11)
    estimate = scipy_stats and scipy_stats.gaussian_kde(data.T)
    scipy = estimate and (lambda: (estimate.logpdf if d > 1 else estimate.pdf)(points.T))
    one, every, theirs = median_seconds([lambda: ours(1), lambda: ours(None), scipy], 5)
    pairs = m * n / 1e6
    row(
        name,
        rate(pairs, one),
        rate(pairs, every),
        f"{error:.0e}",
        rate(pairs, theirs),
        ratio(theirs, one),
    )


def tolerance_row(
    name: str, data: np.ndarray, tolerance: float, shape: int = 0, log: bool = False, with_rival: bool = False
) -> None:
    """Evaluates at each sample, or on a grid of `shape` points a side.

    The bandwidth is Scott's, or 0.1 for Cauchy samples, which have no finite variance.
    """
    name = f"{name}, {'log, ' * log}tolerance {tolerance:.0e}"
    if FILTER not in name:
        return
    options = {"tolerance": tolerance, "log": log, "bandwidth": 0.1 if "Cauchy" in name else "scott"}

    def ours(threads: int | None) -> tuple[np.ndarray, tuple]:
        if shape:
            return ogive.kde_grid(data, shape, threads=threads, device=DEVICE, **options)
        return ogive.kde(data, threads=threads, device=DEVICE, **options), ()

    found, axes = ours(None)
    points = np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(found.size, -1) if shape else data
    found = found.ravel()
    chosen = np.r_[found.argmax(), found.argmin(), RANDOM.choice(found.size, CHECKED)]
    covariance = ogive.kde_bandwidth(data, options["bandwidth"])
    expected = log_density(data, points[chosen], covariance)

    def error_of(values: np.ndarray) -> float:
        return abs(values[chosen] - (expected if log else np.exp(expected))).max() / (
            1 if log else np.exp(expected[0])
        )

    assert error_of(found) <= tolerance + 1e-12 * abs(expected).max() * log
    peer, note, scale = rival_for(data, points, covariance, shape, error_of) if with_rival else (None, "", 1)
    one, every, theirs = median_seconds([lambda: ours(1), lambda: ours(None), peer], 3)
    theirs = theirs and theirs * scale
    row(
        name,
        *(f"{seconds * 1e3:,.0f}" for seconds in (one, every)),
        f"{error_of(found):.0e}",
        note.format(f"{theirs * 1e3:,.0f}" if theirs else "missing"),
        ratio(theirs, one) if note else "",
    )


def rival_for(
    data: np.ndarray, points: np.ndarray, covariance: np.ndarray, shape: int, error_of: Callable
) -> tuple[Callable[[], object] | None, str, float]:
    """The rival's call, a format for its time, and the factor that scales its time up to all the points."""
    if not shape:
        estimate = scipy_stats and scipy_stats.gaussian_kde(data.T)
        return estimate and (lambda: estimate(points[:CHECKED].T)), "SciPy {}", len(points) / CHECKED
    if not kdepy:
        return None, "KDEpy {}", 1

    def by_fft() -> np.ndarray:
        return kdepy.FFTKDE(bw=np.sqrt(np.diag(covariance).mean())).fit(data).evaluate(points)

    return by_fft, f"KDEpy {{}}, error {error_of(by_fft()):.0e}", 1


def main() -> None:
    heading(
        "Direct sum (million pairs a second)",
        "One thread",
        "All cores",
        "Error",
        "SciPy",
        "To SciPy",
    )
    direct_row("float32", 1, 1024, 32768)
    direct_row("float64", 1, 1024, 32768)
    direct_row("float64", 16, 1024, 8192)
    direct_row("float32", 64, 1024, 8192)

    heading("With a tolerance (milliseconds)", "One thread", "All cores", "Error", "Rival", "To rival")
    plane = RANDOM.standard_normal((1_000_000, 2))
    tolerance_row("200,000 2-D points at themselves", plane[:200_000], 1e-4, with_rival=True)
    tolerance_row("10^6 2-D points to 256 x 256", plane, 1e-4, 256, with_rival=True)
    tolerance_row("10^6 2-D points to 256 x 256", plane, 1e-8, 256)
    tolerance_row("200,000 2-D points at themselves", plane[:200_000], 1e-4, log=True)
    for log in (False, True):
        tolerance_row(
            "200,000 2-D Cauchy points at themselves", RANDOM.standard_cauchy((200_000, 2)), 1e-4, log=log
        )
    tolerance_row("10^6 1-D points to 1,024", plane[:, :1].copy(), 1e-4, 1024)
    tolerance_row("10^6 3-D points to 64 x 64 x 64", RANDOM.standard_normal((1_000_000, 3)), 1e-4, 64)


if __name__ == "__main__":
    main()
