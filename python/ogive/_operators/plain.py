"""Sends a small plain call on a framework's array to the histogram operator, the shortest path."""

from typing import Any

import numpy as np

from ogive import _core
from ogive._arrays.call import Operand
from ogive._arrays.dtypes import find_dtype
from ogive._arrays.libraries import library_of
from ogive._arrays.libraries.base import download
from ogive._arrays.libraries.jax import Jax
from ogive._operators.histogram import AUTOMATIC, RANGE


def try_small_histogram(a: Any, bins: int, range: Any) -> tuple[Any, Any] | None:
    """The counts and edges of `histogram(a, bins, range)`, or None if the operator might give others."""
    library = library_of(a.__class__)
    if type(library) is not Jax:
        return _core.try_tensor_histogram(a, bins, range, True)
    dtype = find_dtype(library.accept("a", a).dtype)
    is_small = 0 < a.size <= _core.SMALL_CALL_SAMPLES and 0 < bins <= _core.SMALL_CALL_BINS
    if not (is_small and dtype and _core.has_plain_edges(dtype, bins, range)):
        return None
    from ogive._operators.in_jax import JAX, jax

    settings = [a.ndim, -1, 1, bins, AUTOMATIC if range is None else RANGE, 0, 0]
    counts, edges = JAX.call("histogram", [a], settings, [float(limit) for limit in range or ()])
    if isinstance(counts, jax.core.Tracer):  # `a` is a constant in a function that is being traced
        return None
    if range is None:
        values = download(library.queue(edges, 0), Operand("edges", edges).view, edges.dtype)
        with np.errstate(all="ignore"):
            if not ((values[1:] > values[:-1]).all() and np.isfinite(values[-1] - values[0])):
                return None
    return counts, edges
