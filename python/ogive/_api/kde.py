"""The entry points `kde`, `kde_grid` and `kde_bandwidth`."""

from typing import Any

import numpy as np

from ogive import _core
from ogive._api.metadata_rules import for_kde
from ogive._arrays.call import Call, Operand, from_host
from ogive._arrays.libraries import as_result
from ogive._arrays.libraries.dask import any_dask
from ogive._arrays.libraries.wrappers import any_wrapped
from ogive._errors import argument_names, bad_value
from ogive._kde.estimate import Estimate
from ogive._kde.grid import density_on_grid, grid_coordinates


@argument_names(samples="data", queries="points")
def kde(
    data: Any,
    points: Any = None,
    *,
    bandwidth: Any = "scott",
    weights: Any = None,
    kernel: str = "gaussian",
    bounds: Any = None,
    log: bool = False,
    leave_one_out: bool = False,
    tolerance: float | None = None,
    device: Any = None,
    threads: int | None = None,
) -> Any:
    """The kernel density estimate of `data` at `points`.

    Args:
        data: Finite samples, shaped (n,) or (n, d). A row with a masked or null value or weight is left
            out.
        points: Queries, shaped (m,) or (m, d). By default, the samples themselves.
        bandwidth: The kernel's standard deviation in the data's units, one for each axis, its (d, d)
            covariance, or a rule: "scott", "silverman", "isj" (1-D only) or "loo". For times, a deviation is
            a timedelta64, or a number in the data's unit.
        weights: One for each sample: finite, none negative, not all zero.
        kernel: "gaussian", "epanechnikov", "tophat", "triangular", "cosine" or "exponential".
        bounds: Limits that reflect the density: (low, high), or a pair or None for each axis. An open side
            is None.
        log: Give the log density, which stays finite in far tails.
        leave_one_out: Give the density at each sample, estimated from the other samples.
        tolerance: Trade accuracy for speed. The error is at most this times the estimate's peak, or with
            `log`, at most this in the log density. By default every pair is summed.
        device: Where to run host arrays, such as "cuda". Device arrays run on their own device.
        threads: The most CPU threads to use. The result does not depend on it.

    Returns:
        m densities: float32 if data and points are both float32 or narrower, else float64.
    """
    if any_wrapped(data, points, weights, bandwidth, bounds):
        data, points, weights, bandwidth, bounds, _ = for_kde(data, points, weights, bandwidth, bounds, None)
    if any_dask(data, points, weights):
        from ogive._dask.kde import Options, lazy_kde

        options = Options(bandwidth, kernel, bounds, device, threads, bool(log), tolerance)
        return lazy_kde(data, points, weights, options, bool(leave_one_out))
    queries = None if points is None or points is data else Operand("points", points, _core.kde_dtypes)
    estimate = Estimate(data, bandwidth, weights, kernel, bounds, log, tolerance, queries, leave_one_out)
    return estimate.density(device, threads)


@argument_names(samples="data")
def kde_grid(
    data: Any,
    shape: Any = None,
    *,
    range: Any = None,
    bandwidth: Any = "scott",
    weights: Any = None,
    kernel: str = "gaussian",
    bounds: Any = None,
    log: bool = False,
    leave_one_out: bool = False,
    tolerance: float | None = 1e-4,
    device: Any = None,
    threads: int | None = None,
) -> tuple[Any, list[Any]]:
    """The kernel density estimate of `data`, of 1 to 3 dimensions, on an even grid.

    Args:
        shape: The number of points on every axis, or on each. By default 1024, 256 x 256 or 64 x 64 x 64.
        range: The first and last coordinates: (low, high), or a pair or None for each axis. Where it has
            None, the grid reaches three bandwidths past the samples, or to the bounds if those are nearer.
            Samples outside it still count.

    The other arguments are those of `kde`, but `leave_one_out` has no meaning on a grid and is refused.

    Returns:
        The density, with an index for each column of `data`, and a list of each axis's coordinates.
    """
    if leave_one_out:
        raise bad_value("leave_one_out", "False on a grid", "True", "kde scores the samples")
    if any_wrapped(data, weights, bandwidth, bounds, range):
        data, _, weights, bandwidth, bounds, range = for_kde(data, None, weights, bandwidth, bounds, range)  # noqa: A001
    if any_dask(data, weights):
        from ogive._dask.kde import Options, lazy_kde_grid

        options = Options(bandwidth, kernel, bounds, device, threads, bool(log), tolerance)
        return lazy_kde_grid(data, shape, range, weights, options)
    estimate = Estimate(data, bandwidth, weights, kernel, bounds, log, tolerance)
    call = Call(estimate.operands, device, threads)
    coordinates = grid_coordinates(shape, range, estimate, call)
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
    device: Any = None,
    threads: int | None = None,
) -> Any:
    """The covariance of the kernel that `kde` would use with these arguments.

    Returns:
        A (d, d) NumPy array, which `bandwidth=` takes. For times it is in their unit, squared.

    Raises:
        ValueError: If a variance overflows or underflows float64, as for data near 1e160 or 1e-160.
    """
    if any_wrapped(data, weights, bandwidth, bounds):
        data, _, weights, bandwidth, bounds, _ = for_kde(data, None, weights, bandwidth, bounds, None)
    if any_dask(data, weights):
        from ogive._dask.kde import Options, lazy_kde_bandwidth

        return lazy_kde_bandwidth(data, weights, Options(bandwidth, kernel, bounds, device, threads))
    estimate = Estimate(data, bandwidth, weights, kernel, bounds)
    chosen = estimate.resolve_bandwidth(Call(estimate.operands, device, threads))
    return np.reshape(chosen.covariance(estimate.d), (estimate.d, estimate.d))
