"""Edges for datetime64 and timedelta64 samples, which the library sees as whole ticks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def as_times(name: str, values: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """`values`, which may be text or datetime objects, as times of the kind of `dtype` in their own unit."""
    times = np.asarray(values)
    if times.dtype.kind in "OU":
        try:
            times = np.asarray(values, dtype=f"{dtype.kind}8")
        except ValueError as error:
            raise ValueError(f"{name}: expected times like the samples' {dtype}: {error}") from None
    if times.dtype.kind != dtype.kind:
        raise TypeError(f"{name}: expected times like the samples' {dtype}, found {times.dtype}")
    if np.isnat(times).any():
        raise ValueError(f"{name}: expected times, found NaT")
    return times


def ticks_up(
    name: str, times: NDArray[Any], dtype: np.dtype[Any]
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """For each time, the first tick of `dtype` that is not before it, and whether that is the time itself."""
    try:
        finer = np.promote_types(times.dtype, dtype)
        exact = times.astype(finer)
        in_range = (exact.astype(times.dtype) == times).all()
    except OverflowError:
        in_range = False
    except TypeError:
        raise TypeError(f"{name}: expected a unit that converts to {dtype}, found {times.dtype}") from None
    if not in_range:
        raise ValueError(f"{name}: expected times that {dtype} can hold, found some beyond its range")
    floor = exact.astype(dtype.newbyteorder("="))
    whole = floor.astype(finer) == exact
    return floor.view(np.int64) + ~whole, whole


def even_time_edges(bins: int, lo: int, hi: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Edges at whole ticks from `lo` to `hi`. Equal limits are widened to one tick for each bin."""
    if lo > hi:
        raise ValueError("range: expected min no later than max")
    if lo == hi:
        lo = min(max(lo - bins // 2, 1 - 2**63), 2**63 - 1 - bins)
        hi = lo + bins
    if hi - lo < bins:
        raise ValueError(
            f"bins: too many bins for the range: {bins} for {hi - lo} ticks of {dtype}; use a finer unit"
        )
    step, rest = divmod(hi - lo, bins)
    i = np.arange(bins + 1, dtype=np.uint64)
    ticks: NDArray[np.uint64] = (
        i * np.uint64(step) + i * np.uint64(rest) // np.uint64(bins) + np.uint64(lo % 2**64)
    )
    return ticks.view(dtype.newbyteorder("="))
