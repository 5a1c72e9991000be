"""Adapters that read lists, and the classes in wrappers.py, as NumPy arrays with a mask."""

import contextlib
import datetime
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._arrays.libraries.base import Library
from ogive._arrays.libraries.numpy import NumPy, converted_by_numpy, split_mask
from ogive._arrays.libraries.units import DIMENSIONLESS, find_conversion
from ogive._arrays.libraries.wrappers import contents_of, item_classes
from ogive._errors import bad_type, bad_value

_PLAIN_ITEMS = (int, float, complex, str, np.generic, type(None))


class Wrapped(NumPy):
    """`Metadata` has already stripped the units of samples, edges and limits.

    A quantity that reaches this adapter must therefore be dimensionless, such as a quantile in percent.
    """

    def unmask(self, argument: str, array: Any) -> tuple[Any, Any]:
        values, unit, *_ = contents_of(argument, array)
        values, mask = split_mask(values)
        if unit is None or not unit.library:
            return super().unmask(argument, values)[0], mask
        convert = find_conversion(unit, DIMENSIONLESS)
        if convert is None:
            raise bad_value(argument, "numbers with no unit", str(unit))
        return np.asarray(convert(values)), mask


class Lists(NumPy):
    def __init__(self, library_of: Callable[[type], Library]) -> None:
        self._library_of = library_of

    def unmask(self, argument: str, array: Any) -> tuple[Any, Any]:
        kinds = item_classes(array)
        if not kinds or all(issubclass(kind, _PLAIN_ITEMS) for kind in kinds):
            return self._stacked(argument, array), None
        values, masks = zip(*(self._item(argument, item) for item in array), strict=True)
        if all(mask is None for mask in masks):
            return self._stacked(argument, _checked_times(argument, values)), None
        # Replace numpy.ma.masked with another item: it is a float64, and would change the array's dtype.
        filler = next((each for each, item in zip(values, array, strict=True) if item is not np.ma.masked), 0)
        filled = [filler if item is np.ma.masked else each for each, item in zip(values, array, strict=True)]
        stacked = self._stacked(argument, _checked_times(argument, filled))
        shape = stacked.shape[1:]
        return stacked, np.array([np.broadcast_to(False if mask is None else mask, shape) for mask in masks])

    def _item(self, argument: str, item: Any) -> tuple[Any, Any]:
        if isinstance(item, datetime.date | datetime.timedelta):
            return numpy_time(item), None
        if isinstance(item, _PLAIN_ITEMS):
            return item, None
        return self._library_of(item.__class__).unmask(argument, item)

    def _stacked(self, argument: str, items: Any) -> NDArray[Any]:
        stacked: NDArray[Any] = converted_by_numpy(argument, items)
        if stacked.dtype == np.float64:
            _refuse_rounded_integers(argument, items, stacked)
        return stacked


def numpy_time(time: datetime.date | datetime.timedelta) -> Any:
    """Converts to datetime64 or timedelta64. A time with a time zone is converted to UTC."""
    if hasattr(time, "asm8"):  # keeps the nanoseconds of a pandas Timestamp or Timedelta
        return time.asm8
    if isinstance(time, datetime.timedelta):
        return np.timedelta64(time)
    if isinstance(time, datetime.datetime):
        return np.datetime64(time.replace(tzinfo=None)) - np.timedelta64(time.utcoffset() or 0, "us")
    return np.datetime64(time)


def _checked_times(argument: str, items: Any) -> Any:
    """Raises where NumPy would silently overflow a time in a finer unit, or read a duration as a date."""
    if not any(isinstance(item, np.generic | np.ndarray) and item.dtype.kind in "mM" for item in items):
        return items
    dtypes = {np.asarray(item).dtype for item in items}
    if len({dtype.kind for dtype in dtypes}) > 1:
        found = " and ".join(sorted(map(str, dtypes)))
        raise bad_type(argument, "only times, only durations or only numbers", found)
    finest = np.result_type(*dtypes)
    for dtype in dtypes - {finest}:
        times = np.concatenate([item for item in items if item.dtype == dtype], axis=None)
        with contextlib.suppress(OverflowError):
            if np.array_equal(times.astype(finest).astype(dtype), times, equal_nan=True):
                continue
        raise bad_value(argument, f"times that {finest} can hold", "some beyond its range")
    return items


def _refuse_rounded_integers(argument: str, items: Any, converted: NDArray[Any]) -> None:
    large = abs(converted) >= 2.0**53
    for item in np.asarray(items, dtype=object)[large] if large.any() else ():
        if isinstance(item, int | np.integer) and float(item) != int(item):
            raise bad_value(
                argument,
                "numbers that one dtype holds",
                f"{item}, which float64 would round",
                "pass an int64 or uint64 array",
            )
