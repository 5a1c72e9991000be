"""The entry points `kde`, `kde_grid` and `kde_bandwidth`."""

from typing import Any

import numpy as np

from ogive import _core
from ogive._api.metadata_rules import KdeArguments, for_kde
from ogive._arrays.call import Call, Operand, from_host
from ogive._arrays.libraries import as_result
from ogive._arrays.libraries.dask import any_dask
from ogive._errors import argument_names, bad_value
from ogive._kde.estimate import Estimate
from ogive._kde.grid import GRID_TOLERANCE, density_on_grid, grid_coordinates, warn_if_coarse


@argument_names(samples="data", queries="points", factors="adaptive")
def kde(
    data: Any,
    points: Any = None,
    *,
    bandwidth: Any = "scott",
    weights: Any = None,
    kernel: str = "gaussian",
    bounds: Any = None,
    period: Any = None,
    adaptive: Any = False,
    log: bool = False,
    leave_one_out: bool = False,
    tolerance: float | None = None,
    device: Any = None,
    threads: int | None = None,
) -> Any:
    """The kernel density estimate of `data` at `points`.

    Args:
        data: Finite samples, shaped (n,) or (n, d). A row with a masked or null value or weight is left
            out. Shape (b, n, d) is b data sets, each with its own estimate.
        points: Queries, shaped (m,) or (m, d), or (b, m, d) for each data set. By default, the samples
            themselves.
        bandwidth: The kernel's standard deviation in the data's units, one for each axis, its (d, d)
            covariance, or a rule: "scott", "silverman", "isj" (1-D only) or "loo". So [4] is a width of 4,
            and [[4]] one of 2. For times, a deviation is a timedelta64, or a number in the data's unit.
        weights: One for each sample: finite, none negative, not all zero.
        kernel: "gaussian", "epanechnikov", "tophat", "triangular", "cosine" or "exponential".
        bounds: Limits that reflect the density: (low, high), or a pair or None for each axis. An open side
            is None.
        period: The length after which an axis wraps round, such as 360 for degrees, or one or None for each.
        adaptive: True widens each sample's kernel where the density is low, by Abramson's rule. Or a factor
            for each sample, which multiplies its bandwidth.
        log: Give the log density, which stays finite in far tails.
        leave_one_out: Give the density at each sample, estimated from the other samples.
        tolerance: Trade accuracy for speed. The error is at most this times the estimate's peak, or with
            `log`, at most this in the log density. By default every pair is summed.
        device: Where to run host arrays, such as "cuda". Device arrays run on their own device.
        threads: The most CPU threads to use. The result does not depend on it.

    Returns:
        m densities, or (b, m): float32 if data and points are both float32 or narrower, else float64.
    """
    given, _ = for_kde(KdeArguments(data, points, weights, bandwidth, bounds, None, period, adaptive))
    data, points, weights, bandwidth, bounds, _, period, adaptive = given
    if any_dask(data, points, weights, adaptive):
        from ogive._dask.kde import Options, lazy_kde, refuse_adaptive

        refuse_adaptive(adaptive)
        options = Options(bandwidth, kernel, bounds, device, threads, bool(log), tolerance, period=period)
        return lazy_kde(data, points, weights, options, bool(leave_one_out))
    queries = None if points is None or points is data else Operand("points", points, _core.kde_dtypes)
    estimate = Estimate(
        data, bandwidth, weights, kernel, bounds, log, tolerance, queries, leave_one_out, period, adaptive
    )
    return estimate.density(device, threads)


@argument_names(samples="data", factors="adaptive")
def kde_grid(
    data: Any,
    shape: Any = None,
    *,
    range: Any = None,
    bandwidth: Any = "scott",
    weights: Any = None,
    kernel: str = "gaussian",
    bounds: Any = None,
    period: Any = None,
    adaptive: Any = False,
    log: bool = False,
    leave_one_out: bool = False,
    tolerance: float | None = GRID_TOLERANCE,
    device: Any = None,
    threads: int | None = None,
) -> tuple[Any, list[Any]]:
    """The kernel density estimate of `data`, of 1 to 3 dimensions, on an even grid.

    Args:
        shape: The number of points on every axis, or on each. By default 1024, 256 x 256 or 64 x 64 x 64.
        range: The first and last coordinates: (low, high), or a pair or None for each axis. Where it has
            None, the grid reaches three bandwidths past the samples, or to the bounds if those are nearer.
            An axis with a period gets one period. Samples outside the range still count.

    The other arguments are those of `kde`, but `leave_one_out` has no meaning on a grid and is refused.

    Returns:
        The density, with an index for each column of `data`, and a list of each axis's coordinates.

    Warns:
        RuntimeWarning: If the default shape is so coarse that the grid can step over a kernel.
    """
    if leave_one_out:
        raise bad_value("leave_one_out", "False on a grid", "True", "kde scores the samples")
    given, _ = for_kde(KdeArguments(data, None, weights, bandwidth, bounds, range, period, adaptive))
    data, _, weights, bandwidth, bounds, limits, period, adaptive = given
    if any_dask(data, weights, adaptive):
        from ogive._dask.kde import Options, lazy_kde_grid, refuse_adaptive

        refuse_adaptive(adaptive)
        options = Options(bandwidth, kernel, bounds, device, threads, bool(log), tolerance, period=period)
        return lazy_kde_grid(data, shape, limits, weights, options)
    estimate = Estimate(
        data, bandwidth, weights, kernel, bounds, log, tolerance, period=period, adaptive=adaptive
    )
    estimate.refuse_batch("kde_grid")
    call = Call(estimate.operands, device, threads)
    coordinates = grid_coordinates(shape, limits, estimate, call.queue)
    if shape is None:
        warn_if_coarse(coordinates, estimate, call.queue)
    axes = [from_host(call, each, "coordinates") for each in coordinates]
    return as_result("result", density_on_grid(coordinates, estimate, call)), axes


@argument_names(samples="data")
def kde_bandwidth(
    data: Any,
    bandwidth: Any = "scott",
    *,
    weights: Any = None,
    kernel: str = "gaussian",
    bounds: Any = None,
    period: Any = None,
    device: Any = None,
    threads: int | None = None,
) -> Any:
    """The covariance of the kernel that `kde` would use with these arguments.

    Returns:
        A (d, d) NumPy array, which `bandwidth=` takes. For times it is in their unit, squared.

    Raises:
        ValueError: If a variance overflows or underflows float64, as for data near 1e160 or 1e-160.
    """
    given, _ = for_kde(KdeArguments(data, None, weights, bandwidth, bounds, None, period))
    data, _, weights, bandwidth, bounds, _, period, _ = given
    if any_dask(data, weights):
        from ogive._dask.kde import Options, lazy_kde_bandwidth

        return lazy_kde_bandwidth(
            data, weights, Options(bandwidth, kernel, bounds, device, threads, period=period)
        )
    estimate = Estimate(data, bandwidth, weights, kernel, bounds, period=period)
    estimate.refuse_batch("kde_bandwidth")
    chosen = _core.choose_bandwidth(
        Call(estimate.operands, device, threads).queue, estimate.rows, estimate.options
    )
    return np.reshape(chosen.covariance(estimate.d), (estimate.d, estimate.d))
