"""A KDE of arrays in memory: checks the arguments, drops masked rows, and evaluates the density."""

from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.arguments import choice, is_sequence
from ogive._arrays.call import Call, Operand, to_host
from ogive._arrays.dtypes import is_time
from ogive._arrays.libraries import as_result, library_of
from ogive._core import ArrayView, Bandwidth, KdeOptions, Kernel
from ogive._errors import bad_type, bad_value
from ogive._kde.arguments import interval_of, parse_bandwidth, parse_limits, parse_tolerance

#: Data with at most this many rows, and at least this many columns per row, is taken to be transposed.
_FEW_ROWS = 8
_MANY_COLUMNS_PER_ROW = 10


class Estimate:
    """A KDE's samples and checked options. `kept` marks the unmasked rows, or is None if none is masked."""

    def __init__(
        self,
        data: Any,
        bandwidth: Any,
        weights: Any,
        kernel: str,
        bounds: Any,
        log: bool = False,
        tolerance: float | None = None,
        points: Operand | None = None,
        leave_one_out: bool = False,
    ) -> None:
        self.kept, data, weights = without_masked_rows(data, weights)
        self.samples = Operand("data", data, _core.kde_dtypes)
        self.dtype, shape = self.samples.array.dtype, self.samples.view.shape
        self.d = shape[1] if len(shape) == 2 else 1
        given_weights = None if weights is None else Operand("weights", weights, _core.kde_dtypes)
        self._points, self._leave_one_out = points, leave_one_out
        self.operands = [operand for operand in (self.samples, points, given_weights) if operand]

        width = parse_bandwidth(bandwidth, self.dtype)
        confirmed = is_sequence(bandwidth) or (points is not None and points.view.shape != shape)
        if len(shape) == 2 and shape[0] > 0:
            refuse_transposed(shape[0], self.d, under_rule=width.rule is not None, confirmed=confirmed)
        self.limits = [] if bounds is None else parse_limits("bounds", bounds, self.d, self.dtype)
        self.options = KdeOptions(
            width,
            given_weights.view if given_weights else None,
            choice("kernel", kernel, Kernel),
            [interval_of(each) for each in self.limits],
            bool(log),
            bool(leave_one_out),
            parse_tolerance(tolerance),
        )

    def resolve_bandwidth(self, call: Call) -> Bandwidth:
        """Replace a rule with the bandwidth that it chooses, so that later steps do not apply it again."""
        self.options.bandwidth = _core.choose_bandwidth(call.queue, self.samples.view, self.options)
        return self.options.bandwidth

    def density(self, device: Any, threads: int | None) -> Any:
        """The density at the points, or at the samples if no points were given."""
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
    """A mask of the rows with no masked or null entry (None if that is all), and their data and weights."""
    data, data_mask = _unmasked("data", data)
    weights, weight_mask = _unmasked("weights", weights)
    if data_mask is None and weight_mask is None:
        return None, data, weights
    rows = _on_host("data", data)
    kept = np.ones(rows.shape[:1], bool)
    if data_mask is not None:
        kept &= ~data_mask.any(axis=tuple(range(1, rows.ndim)))
    if weights is None:
        return kept, rows[kept], None
    weights = _on_host("weights", weights)
    if weights.shape != kept.shape:
        raise bad_value("weights", f"shape {kept.shape}", str(weights.shape), "give one for each row of data")
    if weight_mask is not None:
        kept &= ~weight_mask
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
    return to_host(operand)


def refuse_other_points() -> NoReturn:
    raise bad_value(
        "points",
        "none with leave_one_out, which scores the data themselves",
        "another array",
        "omit one of the two arguments",
    )


def refuse_transposed(n: int, d: int, *, under_rule: bool, confirmed: bool) -> None:
    """Refuse (n, d) data that looks transposed. `confirmed`: another argument agrees that d is meant."""
    if d <= n or not (under_rule or (n <= _FEW_ROWS and d >= _MANY_COLUMNS_PER_ROW * n and not confirmed)):
        return
    raise bad_value(
        "data",
        "a sample in each row",
        f"shape {(n, d)}, which looks transposed",
        f"pass data.T, or a bandwidth for each axis if there are {d} dimensions",
    )


def check_fits_float64(name: str, what: str, values: NDArray[np.longdouble]) -> None:
    """Refuse positive values, one for each axis, if any would overflow or underflow float64."""
    for axis, value in enumerate(values):
        if not _core.fits_float64(value.tobytes()):
            found = f"that {value!s} for axis {axis} {'overflows' if value > 1 else 'underflows'}"
            raise bad_value(name, f"{what} within the range of float64", found, "rescale the data")


def new_density(
    call: Call, samples: ArrayView, queries: ArrayView, shape: tuple[int, ...]
) -> tuple[Any, ArrayView]:
    """An array for the result, and a flat view of it."""
    dtype = np.dtype(_core.kde_result_dtype(samples.dtype, queries.dtype).name)
    density, view = call.empty(shape, dtype)
    return density, view.restrided([view.size], [dtype.itemsize])


def density_at(call: Call, samples: ArrayView, queries: ArrayView, options: KdeOptions) -> Any:
    density, view = new_density(call, samples, queries, queries.shape[:1] or (1,))
    # Always wait, since the device reports a bad sample or weight only then.
    _core.kde(call.queue, samples, queries, view, options).wait()
    return density


def _same_elements(a: ArrayView, b: ArrayView) -> bool:
    return all(getattr(a, name) == getattr(b, name) for name in ("address", "dtype", "shape", "strides"))
