from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._call import Call, Operand, choice, renaming
from ogive._core import ArrayView, Bandwidth, KdeOptions, Kernel
from ogive._dask import any_dask
from ogive._dtypes import is_time
from ogive._kde_arguments import given_bandwidth, given_limits, given_tolerance, interval_of, is_sequence
from ogive._libraries import as_result, library_of

#: Data of so few rows, with so many columns for each, is far likelier to be transposed than meant.
_FEW_ROWS = 8
_MANY_COLUMNS_PER_ROW = 10


class Estimate:
    """Samples and the options that go with them. `kept` marks the rows that are left, if any were masked."""

    def __init__(
        self,
        data: Any,
        bandwidth: Any,
        weights: Any,
        kernel: str,
        bounds: Any,
        *,
        points: Operand | None = None,
        log: bool = False,
        leave_one_out: bool = False,
        tolerance: float | None = None,
    ) -> None:
        self.kept, data, weights = without_masked_rows(data, weights)
        self.samples = Operand("data", data, _core.kde_dtypes)
        self.dtype, shape = self.samples.array.dtype, self.samples.view.shape
        self.d = shape[1] if len(shape) == 2 else 1
        weighing = None if weights is None else Operand("weights", weights, _core.kde_dtypes)
        self.operands = [operand for operand in (self.samples, points, weighing) if operand]

        width = given_bandwidth(bandwidth, self.dtype)
        confirmed = is_sequence(bandwidth) or (points is not None and points.view.shape != shape)
        if len(shape) == 2 and shape[0] > 0:
            refuse_transposed(shape[0], self.d, under_rule=width.rule is not None, confirmed=confirmed)
        self.limits = [] if bounds is None else given_limits("bounds", bounds, self.d, self.dtype)
        self.options = KdeOptions(
            width,
            weighing.view if weighing else None,
            choice("kernel", kernel, Kernel),
            [interval_of(each) for each in self.limits],
            bool(log),
            bool(leave_one_out),
            given_tolerance(tolerance),
        )

    def settle_bandwidth(self, call: Call) -> Bandwidth:
        """Put the result of a rule in its place, so that later steps do not apply it again."""
        self.options.bandwidth = _core.choose_bandwidth(call.queue, self.samples.view, self.options)
        return self.options.bandwidth


def without_masked_rows(data: Any, weights: Any) -> tuple[NDArray[np.bool_] | None, Any, Any]:
    """Which rows have nothing masked or null, or None if all do; then the data and weights of those rows."""
    data, hidden = _unmasked("data", data)
    weights, weightless = _unmasked("weights", weights)
    if hidden is None and weightless is None:
        return None, data, weights
    rows = _on_host("data", data)
    kept = np.ones(rows.shape[:1], bool)
    if hidden is not None:
        kept &= ~hidden.any(axis=tuple(range(1, rows.ndim)))
    if weights is None:
        return kept, rows[kept], None
    weights = _on_host("weights", weights)
    if weights.shape != kept.shape:
        raise ValueError(
            f"weights: expected shape {kept.shape}, found {weights.shape}; give one for each row of data"
        )
    if weightless is not None:
        kept &= ~weightless
    return kept, rows[kept], weights[kept]


def _unmasked(name: str, array: Any) -> tuple[Any, Any]:
    values, mask = library_of(array.__class__).unmask(name, array)
    return values, mask if mask is not None and mask.any() else None


def _on_host(name: str, array: Any) -> NDArray[Any]:
    operand = Operand(name, array, _core.kde_dtypes)
    return operand.library.to_host(operand.array)


def refuse_transposed(n: int, d: int, *, under_rule: bool, confirmed: bool) -> None:
    """`confirmed` says that another argument shows how many dimensions are meant."""
    if d <= n or not (under_rule or (n <= _FEW_ROWS and d >= _MANY_COLUMNS_PER_ROW * n and not confirmed)):
        return
    raise ValueError(
        f"data: expected a sample in each row, found shape {(n, d)}, which looks transposed; "
        f"pass data.T, or a bandwidth for each axis if there are {d} dimensions"
    )


def new_density(
    call: Call, samples: ArrayView, queries: ArrayView, shape: tuple[int, ...]
) -> tuple[Any, ArrayView]:
    """An array for the result, and a flat view of it."""
    dtype = np.dtype(_core.kde_result_dtype(samples.dtype, queries.dtype).name)
    density, view = call.empty(shape, dtype)
    return density, view.restrided([view.size], [dtype.itemsize])


def density_at(call: Call, samples: ArrayView, queries: ArrayView, options: KdeOptions) -> Any:
    density, view = new_density(call, samples, queries, queries.shape[:1] or (1,))
    # Always a wait, since a bad sample or weight is found on the device.
    _core.kde(call.queue, samples, queries, view, options).wait()
    return density


def _same_elements(a: ArrayView, b: ArrayView) -> bool:
    return all(getattr(a, fact) == getattr(b, fact) for fact in ("address", "dtype", "shape", "strides"))


@renaming(samples="data", queries="points")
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
    samples, dtype = estimate.samples, estimate.dtype
    queries = given or samples
    if (is_time(dtype) or is_time(queries.array.dtype)) and str(queries.array.dtype) != str(dtype):
        raise TypeError(f"points: expected the dtype of data, {dtype}, found {queries.array.dtype}")
    if leave_one_out and not _same_elements(samples.view, queries.view):
        raise ValueError(
            "points: expected none with leave_one_out, which scores the data themselves, found another "
            "array; omit one of the two arguments"
        )

    call = Call(estimate.operands, device, threads)
    density = density_at(call, samples.view, queries.view, estimate.options)
    if given or estimate.kept is None:
        return as_result("result", density)
    return with_masked_rows(density, estimate.kept)


def with_masked_rows(density: Any, kept: NDArray[np.bool_]) -> Any:
    every_row = np.ma.array(np.full(len(kept), np.nan, density.dtype), mask=True)
    every_row[kept] = density
    return every_row


@renaming(samples="data")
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
    """
    if any_dask(data, weights):
        from ogive._dask.kde import lazy_kde_bandwidth

        return lazy_kde_bandwidth(data, weights, bandwidth, kernel, bounds, device, threads)
    estimate = Estimate(data, bandwidth, weights, kernel, bounds)
    chosen = estimate.settle_bandwidth(Call(estimate.operands, device, threads))
    return np.reshape(chosen.covariance(estimate.d), (estimate.d, estimate.d))
