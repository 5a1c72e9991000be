from typing import Any

from ogive._api.metadata_rules import for_kde
from ogive._arrays.call import Call
from ogive._arrays.libraries import as_result
from ogive._arrays.libraries.dask import any_dask
from ogive._arrays.libraries.wrappers import any_wrapped
from ogive._errors import argument_names, bad_value
from ogive._kde.estimate import Estimate
from ogive._kde.grid import density_on_grid, grid_coordinates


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
        shape: The points on every axis, or on each. By default 1024, 256 x 256 or 64 x 64 x 64.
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
        from ogive._dask.kde import lazy_kde_grid

        return lazy_kde_grid(
            data, shape, range, weights, bandwidth, kernel, bounds, log, tolerance, device, threads
        )
    estimate = Estimate(data, bandwidth, weights, kernel, bounds, log=log, tolerance=tolerance)
    call = Call(estimate.operands, device, threads)
    coordinates = grid_coordinates(shape, range, estimate, call)
    axes = [call.from_host(each, "coordinates") for each in coordinates]
    return as_result("result", density_on_grid(coordinates, estimate, call)), axes
