from typing import Any

import numpy as np

from ogive import _core
from ogive._api.metadata_rules import for_kde
from ogive._arrays.call import Call, Operand
from ogive._arrays.libraries.dask import any_dask
from ogive._arrays.libraries.wrappers import any_wrapped
from ogive._errors import argument_names
from ogive._kde.estimate import Estimate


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
            a timedelta64 or ticks.
        weights: One for each sample: finite, none negative, not all zero.
        kernel: "gaussian", "epanechnikov", "tophat", "triangular", "cosine" or "exponential".
        bounds: Limits that reflect the density: (low, high), or a pair or None for each axis. An open side
            is None.
        log: Give the log density, which stays finite in far tails.
        leave_one_out: Score each sample by the others alone.
        tolerance: Allow an error of this times the estimate's peak, or with `log` of this in the log density,
            in return for speed. By default every pair is summed.
        device: Where to run host arrays, such as "cuda". Arrays on a device are computed on there.
        threads: The most CPU threads to use. The result does not depend on it.

    Returns:
        m densities: float32 if data and points are both float32 or narrower, else float64.
    """
    if any_wrapped(data, points, weights, bandwidth, bounds):
        data, points, weights, bandwidth, bounds, _ = for_kde(data, points, weights, bandwidth, bounds, None)
    if any_dask(data, points, weights):
        from ogive._dask.kde import lazy_kde

        return lazy_kde(
            data, points, weights, bandwidth, kernel, bounds, log, leave_one_out, tolerance, device, threads
        )
    given = None if points is None or points is data else Operand("points", points, _core.kde_dtypes)
    estimate = Estimate(
        data,
        bandwidth,
        weights,
        kernel,
        bounds,
        points=given,
        log=log,
        leave_one_out=leave_one_out,
        tolerance=tolerance,
    )
    return estimate.density(device, threads)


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
        A (d, d) NumPy array, which `bandwidth=` takes. For times it is in ticks squared.

    Raises:
        ValueError: If a variance overflows or underflows float64, as for data near 1e160 or 1e-160.
    """
    if any_wrapped(data, weights, bandwidth, bounds):
        data, _, weights, bandwidth, bounds, _ = for_kde(data, None, weights, bandwidth, bounds, None)
    if any_dask(data, weights):
        from ogive._dask.kde import lazy_kde_bandwidth

        return lazy_kde_bandwidth(data, weights, bandwidth, kernel, bounds, device, threads)
    estimate = Estimate(data, bandwidth, weights, kernel, bounds)
    chosen = estimate.settle_bandwidth(Call(estimate.operands, device, threads))
    return np.reshape(chosen.covariance(estimate.d), (estimate.d, estimate.d))
