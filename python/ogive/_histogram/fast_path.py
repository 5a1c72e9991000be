"""The fast path of `histogram(a, bins, range)`, for a number of bins, numeric limits and no other option.

Such a call has one array and an axis that does not depend on the samples, so there are no units, masks,
shapes or devices to reconcile. The general path's checks for those cost more than counting a small array.
"""

import functools
from typing import Any

import numpy as np

from ogive import _core
from ogive._arrays.call import EVERY_CORE
from ogive._arrays.dtypes import numpy_dtype, require_dtype
from ogive._arrays.libraries import library_of
from ogive._core import ArrayView, DType
from ogive._histogram.bins import even_axis

# Looked up once here, not in every call.
_NUMBER = (float, int, np.number)
_MAX_BINS = _core.Axis.max_bins
_COUNT, _COUNT_TYPE = np.dtype(np.int64), DType.int64
_view = ArrayView.of_buffer


def try_histogram(a: Any, bins: Any, range: Any) -> tuple[Any, Any] | None:
    """The counts and edges, or None if the call needs the general path."""
    if not (type(bins) is int and type(range) in (tuple, list) and len(range) == 2):
        return None
    lo, hi = range
    if not (0 < bins <= _MAX_BINS and isinstance(lo, _NUMBER) and isinstance(hi, _NUMBER)):
        return None
    if type(a) is not np.ndarray:
        return _try_on_device(a, bins, lo, hi)
    if not (dtypes := _sample_dtypes(a.dtype)):
        return None
    axis, counts = _core.in_ieee_mode(even_axis, bins, lo, hi, dtypes[1]), np.empty(bins, _COUNT)
    _core.histogram(EVERY_CORE, _view(a, dtypes[0]), axis._axis, _view(counts, _COUNT_TYPE))
    return counts, axis._edges.copy()


def _try_on_device(a: Any, bins: int, lo: Any, hi: Any) -> tuple[Any, Any] | None:
    """For a device array whose library orders its work on a stream, so that the call need not wait."""
    library = library_of(a.__class__)
    dtypes = library.stream_ordered and _sample_dtypes(library.accept("a", a).dtype)
    if not dtypes or (samples := library.view(a, dtypes[0])).device == "cpu":
        return None
    axis = _core.in_ieee_mode(even_axis, bins, lo, hi, dtypes[1])
    queue, counts = library.queue(a, 0), library.empty(a, bins, _COUNT)
    _core.histogram(queue, samples, axis._axis, library.view(counts, _COUNT_TYPE))
    return counts, axis._edges_on_device(library, a, queue)


@functools.cache
def _sample_dtypes(dtype: Any) -> tuple[DType, np.dtype[Any]] | None:
    """Ogive's and NumPy's names for the dtype. None for times and swapped bytes, which need converting."""
    own = require_dtype("a", dtype, _core.histogram_dtypes)
    return None if own is DType.time64 or not getattr(dtype, "isnative", True) else (own, numpy_dtype(own))
