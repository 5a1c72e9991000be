"""From `bins=` and `range=` to an axis. Call these through `in_ieee_mode`, since they compare limits."""

import functools
import math
import warnings
from typing import Any

import numpy as np

from ogive import _core
from ogive._arrays.arguments import choice, is_sequence, on_host, whole_number
from ogive._arrays.dtypes import is_time, numpy_dtype
from ogive._axes.axes import Edges
from ogive._axes.edges import automatic_limits, even_edges, given_limits, host_edges
from ogive._axes.times import as_times, even_time_edges, ticks_up
from ogive._errors import bad_type
from ogive._histogram.arguments import Tally

#: Recent axes up to this size are kept with their plans, so that calls in a loop plan once.
MAX_KEPT_BINS = 1 << 17
#: So are the last two even ones up to this size, which take some 40 MB each.
_MAX_LARGE_BINS = 1 << 21
#: Every other dtype outranks this one, which leaves the dtype of the edges to the limits.
_WEAKEST = np.dtype(bool)


def bin_count(bins: Any) -> int:
    """How many bins a number, edges or an axis stand for, without making any edges."""
    if isinstance(bins, Edges):
        return len(bins)
    if is_sequence(bins):
        count = max(len(bins if hasattr(bins, "__len__") else on_host("bins", bins)) - 1, 1)
    else:
        count = whole_number("bins", bins)
    _core.Axis._check_bins(count)
    return count


def axis_of(bins: Any, range: Any, tally: Tally, column: int = 0, stacked: Any = None) -> Edges:
    """The axis for one column of `tally`.

    NumPy's histogram lets the samples' dtype raise that of the edges. Its histogramdd goes by the limits
    alone, and finds automatic ones in the dtype that it stacks the columns in. Giving that dtype as
    `stacked` asks for those edges.
    """
    dtype, view = tally.columns[column].array.dtype, tally.views[column]
    count = _count_by_rule(bins, range, tally) if isinstance(bins, str) else bin_count(bins)
    tally.check_size([count])
    if isinstance(bins, Edges):
        return bins
    if is_sequence(bins):
        return _given_axis(as_times("bins", bins, dtype) if is_time(dtype) else bins)

    found = _core.sample_range(tally.call.queue, view, (), tally.selection) if range is None else None
    if is_time(dtype):
        first, last = (found or (0, 0)) if range is None else _tick_limits(range, dtype)
        return Edges(even_time_edges(count, int(first), int(last), dtype))
    own = numpy_dtype(view.dtype)
    if range is None:
        lo, hi = automatic_limits(*found, own if stacked is None else stacked) if found else (0, 1)
    else:
        lo, hi = given_limits(range)
    return even_axis(count, lo, hi, own if stacked is None else _WEAKEST)


def _count_by_rule(name: str, range: Any, tally: Tally) -> int:
    rule = choice("bins", name, _core.BinRule)
    if tally.weights is not None:
        raise bad_type("bins", "a number of bins or edges for weighted samples", repr(name))
    dtype, view = tally.columns[0].array.dtype, tally.views[0]
    span: tuple[float, float] | None
    if range is None:
        span = None
    elif is_time(dtype):
        span = _tick_limits(range, dtype)
    else:
        span = tuple(even_axis(1, *given_limits(range), numpy_dtype(view.dtype)).edges.tolist())
    count, at_search_limit = _core.choose_bins(tally.call.queue, view, rule, span, (), tally.selection)
    if at_search_limit:
        warnings.warn(
            "bins: Stone's rule chose the most bins that it tries, so their number may be suboptimal",
            RuntimeWarning,
            stacklevel=5,  # past axis_of, the public function and its wrapper
        )
    return count


def _tick_limits(range: Any, dtype: np.dtype[Any]) -> tuple[int, int]:
    """A limit between two ticks moves inward, which leaves the same samples inside."""
    ticks, whole = ticks_up("range", as_times("range", given_limits(range), dtype), dtype)
    return int(ticks[0]), int(ticks[1]) - (0 if whole[1] else 1)


def even_axis(bins: int, lo: Any, hi: Any, dtype: np.dtype[Any]) -> Edges:
    if bins > _MAX_LARGE_BINS or not (lo.__hash__ and hi.__hash__):
        return _new_even_axis(bins, lo, hi, dtype)
    kept = _kept_even_axis if bins <= MAX_KEPT_BINS else _kept_large_axis
    return kept(bins, lo, hi, dtype, is_minus_zero(lo), is_minus_zero(hi))


def is_minus_zero(limit: Any) -> bool:
    if type(limit) is int:
        return False
    if isinstance(limit, float):
        return limit == 0 and math.copysign(1, limit) < 0
    return isinstance(limit, np.generic) and not limit and str(limit).startswith("-")


def _new_even_axis(bins: int, lo: Any, hi: Any, dtype: np.dtype[Any], *signs: bool) -> Edges:
    """`signs` only keeps the limits 0.0 and -0.0 apart in the caches, since they compare equal."""
    return Edges(even_edges(bins, lo, hi, dtype))


_kept_even_axis = functools.lru_cache(maxsize=32, typed=True)(_new_even_axis)
_kept_large_axis = functools.lru_cache(maxsize=2, typed=True)(_new_even_axis)


def _given_axis(edges: Any) -> Edges:
    values = host_edges(edges)
    return Edges(values) if values.size > MAX_KEPT_BINS else _kept_given_axis(values.tobytes(), values.dtype)


@functools.lru_cache(maxsize=32)
def _kept_given_axis(data: bytes, dtype: np.dtype[Any]) -> Edges:
    return Edges(np.frombuffer(data, dtype))
