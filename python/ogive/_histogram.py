import functools
from typing import Any

import numpy as np

from ogive import _core
from ogive._axes import Edges
from ogive._call import Call, Operand, renaming, whole_number
from ogive._dtypes import is_time
from ogive._edges import automatic_limits, even_edges, given_limits, numpy_dtype
from ogive._times import as_times, even_time_edges, ticks_up

_COUNT = np.dtype(np.int64)
#: Recent axes up to this size are kept with their plans, so that calls in a loop plan once.
_MAX_KEPT_BINS = 1 << 17


@renaming(samples="a", edges="bins")
def histogram(
    a: Any, bins: Any = 10, range: Any = None, *, device: Any = None, threads: int | None = None
) -> tuple[Any, Any]:
    """Count the samples in each bin, exactly.

    Args:
        a: Samples of any shape, strides and real or time dtype. NaN and outlying ones are in no bin.
        bins: A number of even bins, a sequence of edges, or an `Even` or `Edges` axis.
        range: `(min, max)` for a number of bins. By default it is the range of the samples.
        device: Where to run a host array, such as "cuda". An array on a device is counted there.
        threads: The most CPU threads to use. By default, one for each core.

    Returns:
        The int64 counts and the edges, as arrays of the library and on the device of `a`.
    """
    samples = Operand("a", a, _core.histogram_dtypes)
    call = Call([samples], device, threads)
    axis = _core.in_ieee_mode(_axis_from, bins, range, samples, call.queue)
    counts, view = call.empty(len(axis), _COUNT)
    edges = call.from_host(axis.edges)
    call.finish(_core.histogram(call.queue, samples.view, axis._axis_for(samples.array.dtype), view))
    return counts, edges


def _axis_from(bins: Any, range: Any, samples: Operand, queue: _core.Queue) -> Edges:
    dtype = samples.array.dtype
    if isinstance(bins, Edges):
        return bins
    if isinstance(bins, str):
        raise TypeError(f"bins: expected an integer, edges or an axis, found {bins!r}")
    if hasattr(bins, "__len__") and getattr(bins, "ndim", 1) != 0:
        return _given_axis(as_times("bins", bins, dtype) if is_time(dtype) else bins)

    count = whole_number("bins", bins)
    _core.Axis.check_bins(count)
    if is_time(dtype):
        return Edges(even_time_edges(count, *_tick_limits(range, samples, queue), dtype))
    if range is None:
        found = _core.sample_range(queue, samples.view)
        lo, hi = automatic_limits(*found, numpy_dtype(samples.view.dtype)) if found else (0, 1)
    else:
        lo, hi = given_limits(range)
    make = _kept_even_axis if count <= _MAX_KEPT_BINS and lo.__hash__ and hi.__hash__ else _even_axis
    return make(count, lo, hi, samples.view.dtype)


def _tick_limits(range: Any, samples: Operand, queue: _core.Queue) -> tuple[int, int]:
    """A limit between two ticks moves inward, which leaves the same samples inside."""
    if range is None:
        lo, hi = _core.sample_range(queue, samples.view) or (0, 0)
        return int(lo), int(hi)
    dtype = samples.array.dtype
    ticks, whole = ticks_up("range", as_times("range", given_limits(range), dtype), dtype)
    return int(ticks[0]), int(ticks[1]) - (0 if whole[1] else 1)


def _even_axis(bins: int, lo: Any, hi: Any, dtype: _core.DType) -> Edges:
    return Edges(even_edges(bins, lo, hi, numpy_dtype(dtype)))


_kept_even_axis = functools.lru_cache(maxsize=32, typed=True)(_even_axis)


def _given_axis(edges: Any) -> Edges:
    given = Operand("bins", edges, _core.histogram_dtypes)
    values = given.library.to_host(given.array)
    if values.ndim != 1 or values.size > _MAX_KEPT_BINS:
        return Edges(values)
    return _kept_given_axis(values.tobytes(), values.dtype)


@functools.lru_cache(maxsize=32)
def _kept_given_axis(data: bytes, dtype: np.dtype[Any]) -> Edges:
    return Edges(np.frombuffer(data, dtype))
