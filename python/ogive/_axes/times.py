"""Edges for datetime64 and timedelta64 samples, which the library sees as whole ticks."""

import contextlib
import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._arrays.arguments import on_host
from ogive._errors import bad_type, bad_value, refusal


def as_times(name: str, values: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """`values`, which may be text or of any library, as times of the kind of `dtype` in their own unit."""
    if isinstance(values, list | tuple) and values:
        # NumPy would convert them to their finest unit and let the others overflow.
        each = [as_times(name, value, dtype) for value in values]
        finest = functools.reduce(functools.partial(_finer_unit, name), (time.dtype for time in each))
        return np.array([_exactly(name, time, finest) for time in each])
    values = on_host(name, values)
    times = np.asarray(values)
    if times.dtype.kind in "OU":
        try:
            times = np.asarray(values, dtype=f"{dtype.kind}8")
        except ValueError as error:
            raise refusal(name, f"expected times like the samples' {dtype}: {error}") from None
    if times.dtype.kind != dtype.kind:
        raise bad_type(name, f"times like the samples' {dtype}", str(times.dtype))
    if np.isnat(times).any():
        raise bad_value(name, "times", "NaT")
    return times


def _finer_unit(name: str, a: np.dtype[Any], b: np.dtype[Any]) -> np.dtype[Any]:
    try:
        finer: np.dtype[Any] = np.promote_types(a, b)
    except (TypeError, OverflowError):
        raise bad_type(name, f"a unit that converts to {b}", str(a)) from None
    in_weeks = np.datetime_data(finer)[0] == "W"  # no month is whole weeks
    return np.dtype(f"{finer.kind}8[D]") if in_weeks else finer


def _exactly(name: str, times: NDArray[Any], finer: np.dtype[Any]) -> NDArray[Any]:
    with contextlib.suppress(OverflowError):
        converted = times.astype(finer)
        if (converted.astype(times.dtype) == times).all():
            return converted
    raise bad_value(name, f"times that {finer} can hold", "some beyond its range")


def ticks_up(
    name: str, times: NDArray[Any], dtype: np.dtype[Any]
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """For each time, the first tick of `dtype` that is not before it, and whether that is the time itself."""
    finer = _finer_unit(name, times.dtype, dtype)
    exact = _exactly(name, times, finer)
    floor = exact.astype(dtype.newbyteorder("="))
    whole = floor.astype(finer) == exact
    return floor.view(np.int64) + ~whole, whole


def even_time_edges(bins: int, lo: int, hi: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Edges at whole ticks from `lo` to `hi`. Equal limits are widened to one tick for each bin."""
    if lo > hi:
        raise refusal("range", "expected min no later than max")
    if lo == hi:
        lo = min(max(lo - bins // 2, 1 - 2**63), 2**63 - 1 - bins)
        hi = lo + bins
    if hi - lo < bins:
        raise refusal(
            "bins", f"too many bins for the range: {bins} for {hi - lo} ticks of {dtype}; use a finer unit"
        )
    step, rest = divmod(hi - lo, bins)
    i = np.arange(bins + 1, dtype=np.uint64)
    ticks: NDArray[np.uint64] = (
        i * np.uint64(step) + i * np.uint64(rest) // np.uint64(bins) + np.uint64(lo % 2**64)
    )
    return ticks.view(dtype.newbyteorder("="))
