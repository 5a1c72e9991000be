"""A KDE of arrays in memory: its checked arguments, its masked rows and its density at points."""

from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.arguments import choice, is_sequence
from ogive._arrays.call import Call, Operand
from ogive._arrays.dtypes import is_time
from ogive._arrays.libraries import as_result, library_of
from ogive._core import ArrayView, Bandwidth, KdeOptions, Kernel
from ogive._errors import bad_type, bad_value
from ogive._kde.arguments import given_bandwidth, given_limits, given_tolerance, interval_of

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
        self._points, self._leave_one_out = points, leave_one_out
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

    def density(self, device: Any, threads: int | None) -> Any:
        """At the points, or at the samples if there are none."""
        queries = self._points or self.samples
        dtype = queries.array.dtype
        if (is_time(self.dtype) or is_time(dtype)) and str(dtype) != str(self.dtype):
            raise bad_type("points", f"the dtype of data, {self.dtype}", str(dtype))
        if self._leave_one_out and not _same_elements(self.samples.view, queries.view):
            refuse_other_points()
        density = density_at(
            Call(self.operands, device, threads), self.samples.view, queries.view, self.options
        )
        if self._points or self.kept is None:
            return as_result("result", density)
        return with_masked_rows(density, self.kept)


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
        raise bad_value("weights", f"shape {kept.shape}", str(weights.shape), "give one for each row of data")
    if weightless is not None:
        kept &= ~weightless
    return kept, rows[kept], weights[kept]


def with_masked_rows(density: Any, kept: NDArray[np.bool_]) -> Any:
    every_row = np.ma.array(np.full(len(kept), np.nan, density.dtype), mask=True)
    every_row[kept] = density
    return every_row


def _unmasked(name: str, array: Any) -> tuple[Any, Any]:
    values, mask = library_of(array.__class__).unmask(name, array)
    return values, mask if mask is not None and mask.any() else None


def _on_host(name: str, array: Any) -> NDArray[Any]:
    operand = Operand(name, array, _core.kde_dtypes)
    return operand.library.to_host(operand.array)


def refuse_other_points() -> NoReturn:
    raise bad_value(
        "points",
        "none with leave_one_out, which scores the data themselves",
        "another array",
        "omit one of the two arguments",
    )


def refuse_transposed(n: int, d: int, *, under_rule: bool, confirmed: bool) -> None:
    """`confirmed` says that another argument shows how many dimensions are meant."""
    if d <= n or not (under_rule or (n <= _FEW_ROWS and d >= _MANY_COLUMNS_PER_ROW * n and not confirmed)):
        return
    raise bad_value(
        "data",
        "a sample in each row",
        f"shape {(n, d)}, which looks transposed",
        f"pass data.T, or a bandwidth for each axis if there are {d} dimensions",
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
