"""A short way for `histogram(a, bins, range)`. The general one takes most of the time of a small call."""

import functools
from typing import Any

import numpy as np

from ogive import _core
from ogive._arrays.call import EVERY_CORE
from ogive._arrays.dtypes import numpy_dtype, require_dtype
from ogive._arrays.libraries import library_of
from ogive._axes.axes import Edges
from ogive._core import ArrayView, Axis, DType
from ogive._histogram.bins import MAX_KEPT_BINS, even_axis, is_minus_zero

_NUMBER = (float, int, np.number)
_COUNT = np.dtype(np.int64)
_COUNT_TYPE = DType.int64
_view = ArrayView.of_buffer


def plain_histogram(a: Any, bins: Any, range: Any) -> tuple[Any, Any] | None:
    """The counts and edges, or None if the arguments are not so plain."""
    if not (type(bins) is int and type(range) in (tuple, list) and len(range) == 2):
        return None
    lo, hi = range
    if not (0 < bins <= MAX_KEPT_BINS and isinstance(lo, _NUMBER) and isinstance(hi, _NUMBER)):
        return None
    if (not lo and is_minus_zero(lo)) or (not hi and is_minus_zero(hi)):
        return None  # the cache of plans would take it for 0.0
    if type(a) is not np.ndarray:
        return _on_a_stream(a, bins, lo, hi)
    plan = _core.in_ieee_mode(_plan, a.dtype, bins, lo, hi)
    if plan is None:
        return None
    dtype, axis, edges = plan
    counts = np.empty(bins, _COUNT)
    _core.histogram(EVERY_CORE, _view(a, dtype), axis, _view(counts, _COUNT_TYPE))
    return counts, edges._edges.copy()


def _on_a_stream(a: Any, bins: int, lo: Any, hi: Any) -> tuple[Any, Any] | None:
    library = library_of(a.__class__)
    plan = library.stream_ordered and _core.in_ieee_mode(_plan, library.accept("a", a).dtype, bins, lo, hi)
    if not plan:
        return None
    dtype, axis, edges = plan
    samples = library.view(a, dtype)
    if samples.device == "cpu":
        return None
    queue, counts = library.queue(a, 0), library.empty(a, bins, _COUNT)
    _core.histogram(queue, samples, axis, library.view(counts, _COUNT_TYPE))
    return counts, edges._edges_beside(library, a, queue)


@functools.lru_cache(maxsize=32, typed=True)
def _plan(dtype: Any, bins: int, lo: Any, hi: Any) -> tuple[DType, Axis, Edges] | None:
    own = require_dtype("a", dtype, _core.histogram_dtypes)
    if own is DType.time64 or not getattr(dtype, "isnative", True):
        return None
    edges = even_axis(bins, lo, hi, numpy_dtype(own))
    return own, edges._axis_for(dtype), edges
