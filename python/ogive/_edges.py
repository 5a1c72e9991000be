"""Edges for `bins=` and `range=`: NumPy's where those are sound, and otherwise ones that lose no sample."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._core import ArrayView, Axis, DType, Queue
from ogive._dtypes import find_dtype

_NOT_REAL = (None, DType.time64, DType.complex64, DType.complex128)


def numpy_dtype(dtype: DType) -> np.dtype[Any]:
    """The dtype that NumPy would work in."""
    return np.dtype({DType.bool: "uint8", DType.bfloat16: "float32"}.get(dtype, dtype.name))


def given_limits(range: Any) -> tuple[Any, Any]:
    try:
        lo, hi = range
    except (TypeError, ValueError):
        raise ValueError(f"range: expected (min, max), found {range!r}") from None
    return scalar(lo), scalar(hi)


def scalar(value: Any) -> Any:
    """A 0-D array of any library, such as `a.min()`, as a scalar."""
    if isinstance(value, np.generic) or getattr(value, "ndim", None) != 0:
        return value
    return value[()] if isinstance(value, np.ndarray) else value.item()


def real_number(name: str, value: Any) -> Any:
    """A NumPy number as it is, since its type decides that of the edges, and any other as a float."""
    number = scalar(value)
    real = (
        find_dtype(number.dtype) not in _NOT_REAL
        if isinstance(number, np.generic)
        else isinstance(number, numbers.Real)
    )
    if not real:
        raise TypeError(f"{name}: expected a real number, found {number!r}")
    try:
        return number if isinstance(number, np.number) else float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def automatic_limits(lo: float, hi: float, dtype: np.dtype[Any]) -> tuple[Any, Any]:
    """The least and greatest sample as NumPy takes them, but rounded outward where float64 must round."""
    if not (math.isfinite(lo) and math.isfinite(hi)):
        raise ValueError(
            f"samples: an automatic range needs finite samples, found [{lo}, {hi}]; give a range"
        )
    if dtype.kind == "f":
        return dtype.type(lo), dtype.type(hi)
    low, high = float(lo), float(hi)
    return (
        low if low <= lo else math.nextafter(low, -math.inf),
        high if high >= hi else math.nextafter(high, math.inf),
    )


def even_edges(bins: int, lo: Any, hi: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """NumPy's edges for samples of `dtype`, or float64 ones where those overflow or collapse."""
    lo, hi = real_number("range", lo), real_number("range", hi)
    if not (math.isfinite(lo) and math.isfinite(hi)):
        raise ValueError(f"range: expected finite limits, found [{lo}, {hi}]")
    if float(lo) > float(hi):
        raise ValueError(f"range: expected min no larger than max, found [{lo}, {hi}]")
    pad = 0.5 if float(lo) == float(hi) else 0
    with np.errstate(all="ignore"):
        first, last = (lo - pad, hi + pad) if pad else (lo, hi)
        edge_type = np.result_type(first, last, dtype)
        edges = np.linspace(first, last, bins + 1, dtype=edge_type if edge_type.kind == "f" else np.float64)
    if np.isfinite(edges[[0, -1]]).all() and (edges[:-1] < edges[1:]).all():
        return edges
    first, last = float(lo) - pad, float(hi) + pad
    if first == last:
        raise ValueError(f"bins: too many bins for the range: float64 is too coarse at {first}")
    return edges_of(Axis.even(bins, first, last))


def edges_of(axis: Axis) -> NDArray[Any]:
    from_axis = axis.edges()
    edges = np.empty(from_axis.size, from_axis.dtype.name)
    Queue().copy(from_axis, ArrayView.of_buffer(edges, from_axis.dtype))
    return edges
