"""The arguments and result types of NumPy's quantile functions."""

import dataclasses
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.call import Operand, output, to_host
from ogive._arrays.dtypes import find_dtype, is_time, number_dtypes, numpy_dtype
from ogive._arrays.libraries import as_result, library_of
from ogive._core import DType, HistogramArguments, QuantileMethod
from ogive._errors import bad_type, bad_value
from ogive._histogram.arguments import values_operand

_METHODS = {name: method for name, method in QuantileMethod.__members__.items() if name != "median"}
_FLOATS = (DType.float16, DType.bfloat16, DType.float32, DType.float64)


@dataclasses.dataclass(frozen=True)
class Quantiles:
    """Which quantiles a call asks for.

    Attributes:
        q: The quantiles as float64, in the shape that they were given in.
        q_dtype: The dtype that they were given in, or None for a Python number.
    """

    q: NDArray[np.float64]
    q_dtype: np.dtype[Any] | None
    method: QuantileMethod
    skip_nan: bool

    @classmethod
    def of(cls, q: Any, method: Any, *, skip_nan: bool, weighted: bool, percent: bool = False) -> "Quantiles":
        if not isinstance(method, str) or method not in _METHODS:
            raise bad_value("method", f"one of {', '.join(map(repr, _METHODS))}", repr(method), comma=";")
        if weighted and method != "inverted_cdf":
            raise bad_value("method", "'inverted_cdf', the only one that takes weights", repr(method))
        given = np.asarray(q) if type(q) is float else to_host(Operand("q", q, number_dtypes))
        shares = np.asarray(given.astype(np.float64) / (100 if percent else 1))
        for share in shares.flat:
            if not 0 <= share <= 1:
                expected = "percentiles in the range [0, 100]" if percent else "quantiles in the range [0, 1]"
                raise bad_value("q", expected, str(given[~((shares >= 0) & (shares <= 1))].flat[0]))
        is_whole = given.dtype.kind != "f"
        # NumPy takes a value as it is, and so in its own dtype, for the whole numbers 0 and 1.
        chosen = QuantileMethod.lower if method == "linear" and is_whole and not percent else _METHODS[method]
        dtype = None if type(q) in (int, float) else np.dtype(np.float64) if is_whole else given.dtype
        return cls(shares, dtype, chosen, skip_nan)

    @classmethod
    def median(cls, *, skip_nan: bool) -> "Quantiles":
        return cls(np.asarray(0.5), None, QuantileMethod.median, skip_nan)

    def dtypes(self, own: Any) -> tuple[Any, Any]:
        """For values of dtype `own`: the dtype to compute in, and NumPy's for the result."""
        kind = find_dtype(own)
        assert kind is not None
        own = own.newbyteorder("=") if isinstance(own, np.dtype) else own
        if self.method.value <= QuantileMethod.nearest.value or is_time(own):
            return own, own
        wide = np.dtype(np.float64)
        if kind in (DType.float8_e4m3fn, DType.float8_e5m2):  # too coarse to hold a value between two
            return wide, np.dtype(np.float32)
        if self.q_dtype is None:
            return (own, own) if kind in _FLOATS else (wide, wide)
        promoted = np.result_type(numpy_dtype(kind), self.q_dtype)
        return (own, own) if find_dtype(promoted) is kind else (wide, promoted)


def reduced_dimensions(axis: Any, ndim: int) -> tuple[int, ...]:
    """`axis` must have been checked, as `HistogramArguments` does."""
    return tuple(range(ndim)) if axis is None else normalize_axis_tuple(axis, ndim)


def weighted_dimensions(weights: tuple[Any, ...], shape: tuple[Any, ...], axis: Any) -> tuple[int, ...]:
    """The dimensions along which weights lie that do not have the values' shape."""
    if axis is None:
        raise bad_type("weights", f"the shape of a, {shape}, since there is no axis", str(weights))
    along = normalize_axis_tuple(axis, len(shape), "axis")
    if weights != (lengths := tuple(shape[i] for i in along)):
        raise bad_value("weights", f"the shape of a, {shape}, or of its axis, {lengths}", str(weights))
    return along


def result_shape(wanted: Quantiles, shape: tuple[Any, ...], axis: Any, keepdims: bool) -> tuple[Any, ...]:
    reduced = reduced_dimensions(axis, len(shape))
    kept = (1 if i in reduced else length for i, length in enumerate(shape) if keepdims or i not in reduced)
    return (*wanted.q.shape, *kept)


def quantile_in_memory(
    a: Any,
    wanted: Quantiles,
    axis: Any,
    out: Any,
    keepdims: bool,
    weights: Any,
    where: Any,
    device: Any,
    threads: int | None,
) -> Any:
    values = values_operand("a", a)
    if weights is not None:
        weights = Operand("weights", weights, number_dtypes, True)
        if weights.shape != values.shape:
            weights = weights.spread(weighted_dimensions(weights.shape, values.shape, axis), values.shape)
    target = None if out is None else output("out", out)
    args = HistogramArguments([values], weights, axis, where, target, device, threads)
    shape = result_shape(wanted, values.shape, axis, keepdims)
    computed, dtype = wanted.dtypes(values.array.dtype)
    if target is not None:
        _check_out(target, shape, dtype)

    result, view = empty_result(args, shape, computed)
    done = _core.quantile(args.queue, args, wanted.q.ravel().tolist(), wanted.method, wanted.skip_nan, view)
    done.wait() if type(result) is np.ndarray else args.call.finish(done)
    if target is not None:
        return _copied_to(result, target)
    if dtype is not computed:
        result = library_of(result.__class__).converted(result, dtype)
    return result[()] if type(result) is np.ndarray else as_result("result", result)


def empty_result(args: HistogramArguments, shape: tuple[int, ...], dtype: Any) -> tuple[Any, _core.ArrayView]:
    """A result of the call, and its view. `dtype` is any library's. Times are always in a NumPy array."""
    if is_time(dtype):
        times = np.empty(shape, dtype)
        return times, _core.view_to_fill(times)
    if not isinstance(dtype, np.dtype) and type(dtype) is not type(args.call.primary.array.dtype):
        dtype = np.dtype(str(dtype).removeprefix("torch."))
    return args.call.empty(shape, dtype)


def _check_out(target: Operand, shape: tuple[int, ...], dtype: Any) -> None:
    if target.shape not in (shape, shape or (1,)):  # NumPy takes either for one number
        raise bad_value("out", f"shape {shape}", str(target.shape))
    kind, found = find_dtype(dtype), target.view.dtype
    if (kind in _FLOATS and found.value < DType.float16.value) or (kind is DType.time64) != (
        found is DType.time64
    ):
        raise bad_type("out", f"a dtype that holds {dtype}", str(target.array.dtype))


def _copied_to(result: Any, target: Operand) -> Any:
    if isinstance(target.array, np.ndarray):
        result = library_of(result.__class__).to_host(result)
    elif isinstance(result, np.ndarray):
        result = target.library.from_host(target.array, result)
    target.array[...] = result
    return target.array
