"""Edges for datetime64 and timedelta64 samples, which C++ sees as int64 counts of their unit (ticks)."""

import contextlib
import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.arguments import on_host
from ogive._arrays.call import to_numpy
from ogive._errors import argument_error, bad_type, bad_value


def as_times(name: str, values: Any, dtype: np.dtype[Any], *, with_nat: bool = False) -> NDArray[Any]:
    """Text or times of any library as NumPy times of the same kind as `dtype`, in their own unit."""
    if isinstance(values, list | tuple) and values:
        # Convert each one separately: NumPy overflows silently as it converts a list to its finest unit.
        each = [as_times(name, value, dtype, with_nat=with_nat) for value in values]
        finest = functools.reduce(functools.partial(_finer_unit, name), (time.dtype for time in each))
        return np.array([_exactly(name, time, finest) for time in each])
    values = on_host(name, values)
    times = np.asarray(values)
    if times.dtype.kind in "OU":
        try:
            times = np.asarray(values, dtype=f"{dtype.kind}8")
        except ValueError as error:
            raise argument_error(name, f"expected times like the samples' {dtype}: {error}") from None
    if times.dtype.kind != dtype.kind:
        raise bad_type(name, f"times like the samples' {dtype}", str(times.dtype))
    if not with_nat and np.isnat(times).any():
        raise bad_value(name, "times", "NaT")
    return times


def _finer_unit(name: str, a: np.dtype[Any], b: np.dtype[Any]) -> np.dtype[Any]:
    try:
        finer: np.dtype[Any] = np.promote_types(a, b)
    except (TypeError, OverflowError):
        raise bad_type(name, f"a unit that converts to {b}", str(a)) from None
    in_weeks = np.datetime_data(finer)[0] == "W"  # a month is not a whole number of weeks
    return np.dtype(f"{finer.kind}8[D]") if in_weeks else finer


def _exactly(name: str, times: NDArray[Any], finer: np.dtype[Any]) -> NDArray[Any]:
    with contextlib.suppress(OverflowError):
        converted = times.astype(finer)
        if np.array_equal(converted.astype(times.dtype), times, equal_nan=True):
            return converted
    raise bad_value(name, f"times that {finer} can hold", "some beyond its range")


def floored(name: str, times: NDArray[Any], dtype: np.dtype[Any], mask: Any = None) -> NDArray[Any]:
    """Each time rounded down to a tick of `dtype`. Those where `mask` is true may be anything."""
    if times.dtype == dtype:
        return times
    if times.dtype.kind != dtype.kind:
        raise bad_type(name, f"times like the axis's {dtype}", str(times.dtype))
    usable = times if mask is None else np.where(mask, np.zeros((), times.dtype), times)
    return _exactly(name, usable, _finer_unit(name, times.dtype, dtype)).astype(dtype)


def ticks_up(
    name: str, times: NDArray[Any], dtype: np.dtype[Any]
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Each time rounded up to a tick of `dtype`, and for each whether it was a whole tick already."""
    finer = _finer_unit(name, times.dtype, dtype)
    exact = _exactly(name, times, finer)
    floor = exact.astype(dtype.newbyteorder("="))
    whole = floor.astype(finer) == exact
    return floor.view(np.int64) + ~whole, whole


def even_time_edges(bins: int, lo: int, hi: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Edges at whole ticks from `lo` to `hi`. Equal limits are widened to one tick for each bin."""
    return to_numpy(_core.even_ticks(bins, lo, hi, str(dtype))).view(dtype.newbyteorder("="))
