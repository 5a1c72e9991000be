"""The fast path of `histogram(a, bins, range)`, for a number of bins, numeric limits and no other option.

Such a call has one array and an axis that does not depend on the samples, so there are no units, masks,
shapes or devices to reconcile. The general path's checks for those cost more than counting a small array.
Here one cache lookup replaces them, so an axis too large to cache takes the general path.
"""

import functools
from typing import Any

import numpy as np

from ogive import _core
from ogive._arrays.call import CPU_QUEUE
from ogive._arrays.dtypes import numpy_dtype, require_dtype
from ogive._arrays.libraries import library_of
from ogive._axes.axes import Edges
from ogive._core import ArrayView, DType
from ogive._histogram.bins import MAX_CACHED_BINS, even_axis

# Looked up once here, not in every call.
_NUMBER = (float, int, np.number)
_COUNT, _COUNT_TYPE = np.dtype(np.int64), DType.int64
_view = ArrayView.of_buffer


def try_histogram(a: Any, bins: Any, range: Any) -> tuple[Any, Any] | None:
    """The counts and edges, or None if the call needs the general path."""
    if not (type(bins) is int and type(range) in (tuple, list) and len(range) == 2):
        return None
    lo, hi = range
    if not (0 < bins <= MAX_CACHED_BINS and isinstance(lo, _NUMBER) and isinstance(hi, _NUMBER)):
        return None
    if type(a) is not np.ndarray:
        return _try_on_device(a, bins, lo, hi)
    if not (plan := _core.in_ieee_mode(_plan, a.dtype, bins, lo, hi, not hi and str(hi))):
        return None
    dtype, axis = plan
    counts = np.empty(bins, _COUNT)
    _core.histogram(CPU_QUEUE, _view(a, dtype), axis._axis, _view(counts, _COUNT_TYPE))
    return counts, axis._edges.copy()


def _try_on_device(a: Any, bins: int, lo: Any, hi: Any) -> tuple[Any, Any] | None:
    """For a device array whose library orders its work on a stream, so that the call need not wait."""
    library = library_of(a.__class__)
    if not library.stream_ordered:
        return None
    plan = _core.in_ieee_mode(_plan, library.accept("a", a).dtype, bins, lo, hi, not hi and str(hi))
    if not plan or (samples := library.view(a, plan[0])).device == "cpu":
        return None
    axis = plan[1]
    queue, counts = library.queue(a, 0), library.empty(a, bins, _COUNT)
    _core.histogram(queue, samples, axis._axis, library.view(counts, _COUNT_TYPE))
    return counts, axis._edges_on_device(library, a, queue)


@functools.lru_cache(maxsize=32, typed=True)
def _plan(dtype: Any, bins: int, lo: Any, hi: Any, zero: str | bool) -> tuple[DType, Edges] | None:
    """None for times and swapped bytes, which need converting. `zero` keeps a `hi` of -0.0 from 0.0."""
    own = require_dtype("a", dtype, _core.histogram_dtypes)
    if own is DType.time64 or not getattr(dtype, "isnative", True):
        return None
    return own, even_axis(bins, lo, hi, numpy_dtype(own))
