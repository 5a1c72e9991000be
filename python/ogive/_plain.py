"""A short way for `histogram(a, bins, range)`. The general one takes most of the time of a small call."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._bins import MAX_KEPT_BINS, even_axis
from ogive._call import EVERY_CORE
from ogive._core import ArrayView, Axis, DType
from ogive._dtypes import require_dtype
from ogive._edges import numpy_dtype

_NUMBER = (float, int, np.number)
_COUNT = np.dtype(np.int64)
_COUNT_TYPE = DType.int64
_view = ArrayView.of_buffer


def plain_histogram(a: Any, bins: Any, range: Any) -> tuple[NDArray[np.int64], NDArray[Any]] | None:
    """The counts and edges, or None if the arguments are not so plain."""
    if not (type(a) is np.ndarray and type(bins) is int and type(range) in (tuple, list) and len(range) == 2):
        return None
    lo, hi = range
    if not (0 < bins <= MAX_KEPT_BINS and isinstance(lo, _NUMBER) and isinstance(hi, _NUMBER)):
        return None
    plan = _core.in_ieee_mode(_plan, a.dtype, bins, lo, hi)
    if plan is None:
        return None
    dtype, axis, edges = plan
    counts = np.empty(bins, _COUNT)
    _core.histogram(EVERY_CORE, _view(a, dtype), axis, _view(counts, _COUNT_TYPE))
    return counts, edges.copy()


@functools.lru_cache(maxsize=32, typed=True)
def _plan(dtype: np.dtype[Any], bins: int, lo: Any, hi: Any) -> tuple[DType, Axis, NDArray[Any]] | None:
    own = require_dtype("a", dtype, _core.histogram_dtypes)
    if own is DType.time64 or not dtype.isnative:
        return None
    axis = even_axis(bins, lo, hi, numpy_dtype(own))
    return own, axis._axis_for(dtype), axis.edges
