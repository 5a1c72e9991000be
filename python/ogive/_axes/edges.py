"""Edges for `bins=` and `range=`: NumPy's where those are sound, and otherwise ones that lose no sample."""

import contextlib
import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._arrays.arguments import on_host, real_number, scalar
from ogive._arrays.call import Operand, to_numpy
from ogive._core import Axis, histogram_dtypes
from ogive._errors import bad_value, refusal


def host_edges(bins: Any) -> NDArray[Any]:
    """Given edges of any library as a NumPy array."""
    given = Operand("bins", bins, histogram_dtypes)
    if len(given.view.shape) != 1:
        raise bad_value("bins", "edges, which must be 1d", f"shape {given.view.shape}")
    return given.library.to_host(given.array)


def given_limits(range: Any) -> tuple[Any, Any]:
    try:
        lo, hi = range if hasattr(range, "__len__") else on_host("range", range)
    except (TypeError, ValueError):
        raise bad_value("range", "(min, max)", repr(range)) from None
    return scalar("range", lo), scalar("range", hi)


def automatic_limits(lo: float, hi: float, dtype: np.dtype[Any]) -> tuple[Any, Any]:
    """The least and greatest sample as NumPy takes them, but rounded outward where float64 must round."""
    if not (math.isfinite(lo) and math.isfinite(hi)):
        raise refusal("samples", f"an automatic range needs finite samples, found [{lo}, {hi}]; give a range")
    low, high = _limit(lo, -math.inf), _limit(hi, math.inf)
    return (dtype.type(low), dtype.type(high)) if dtype.kind == "f" else (low, high)


def _limit(value: Any, outward: float) -> Any:
    """`real_number`, except that an integer which float64 lacks is rounded towards `outward`."""
    number = real_number("range", value)
    if not isinstance(value, numbers.Integral):
        return number
    nearest, exact = float(number), int(value)
    if not (nearest > exact if outward < 0 else nearest < exact):
        return number
    further = math.nextafter(nearest, outward)
    return np.float64(further) if isinstance(number, np.generic) else further


def _checked_limits(lo: Any, hi: Any) -> tuple[Any, Any]:
    low, high = _limit(lo, -math.inf), _limit(hi, math.inf)
    if not (math.isfinite(low) and math.isfinite(high)):
        raise bad_value("range", "finite limits", f"[{low}, {high}]")
    integers = isinstance(lo, numbers.Integral) and isinstance(hi, numbers.Integral)
    if int(lo) > int(hi) if integers else float(low) > float(high):
        raise bad_value(
            "range", "(min, max), where max must be larger than min or equal to it", f"[{lo}, {hi}]"
        )
    return low, high


def even_edges(bins: int, lo: Any, hi: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """NumPy's edges for samples of `dtype`, or float64 ones where those overflow or collapse."""
    lo, hi = _checked_limits(lo, hi)
    pad = 0.5 if float(lo) == float(hi) else 0
    with np.errstate(all="ignore"):
        first, last = (lo - pad, hi + pad) if pad else (lo, hi)
        edge_type = np.result_type(first, last, dtype)
        edges = np.linspace(first, last, bins + 1, dtype=edge_type if edge_type.kind == "f" else np.float64)
    if np.isfinite(edges[[0, -1]]).all() and (edges[:-1] < edges[1:]).all():
        return edges
    with contextlib.suppress(ValueError):
        return to_numpy(Axis.even(bins, float(lo) - pad, float(hi) + pad).edges())
    raise bad_value(
        "bins",
        "edges that float64 tells apart",
        f"{bins} bins over [{lo}, {hi}]. Too many bins for data range",
    )
