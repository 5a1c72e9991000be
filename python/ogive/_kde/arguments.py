"""Converts a KDE's arguments to those of the C++ library. A time becomes ticks: a count of its unit."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._arrays.arguments import integer, is_sequence, on_host, real_number, scalar
from ogive._arrays.call import Operand, to_host
from ogive._arrays.dtypes import difference_dtype, is_time, number_dtypes
from ogive._axes.times import as_times, ticks_up
from ogive._core import Bandwidth, BandwidthRule, Interval
from ogive._errors import bad_type, bad_value

RULES = {
    "scott": BandwidthRule.scott,
    "silverman": BandwidthRule.silverman,
    "isj": BandwidthRule.sheather_jones,
    "sheather-jones": BandwidthRule.sheather_jones,
    "loo": BandwidthRule.leave_one_out,
    "leave-one-out": BandwidthRule.leave_one_out,
}

#: The ends of one axis. None is an open end. Integers are kept as integers, since float64 would round some.
Limits = tuple[float | None, float | None]


def host_numbers(name: str, values: Any) -> NDArray[np.float64]:
    """A float64 NumPy copy of an array of any library."""
    given = Operand(name, values, number_dtypes)
    return to_host(given).astype(np.float64)


def parse_tolerance(tolerance: Any) -> float:
    allowed = 0.0 if tolerance is None else float(real_number("tolerance", tolerance))
    if not 0 <= allowed < 1:
        raise bad_value("tolerance", "a number from 0 to below 1, such as 1e-4", str(allowed))
    return allowed


def parse_bandwidth(bandwidth: Any, dtype: Any) -> Bandwidth:
    if isinstance(bandwidth, str):
        if bandwidth not in RULES:
            raise bad_value(
                "bandwidth", f"numbers or one of {', '.join(map(repr, RULES))}", repr(bandwidth), comma=";"
            )
        return Bandwidth(RULES[bandwidth])
    bandwidth = on_host("bandwidth", bandwidth)
    if not is_sequence(bandwidth):
        return Bandwidth(_length(bandwidth, dtype))
    if not any(map(is_sequence, bandwidth)):
        return Bandwidth.per_axis([_length(each, dtype) for each in bandwidth])
    matrix = host_numbers("bandwidth", bandwidth)
    if matrix.shape != (len(matrix), len(matrix)):
        raise bad_value(
            "bandwidth",
            "a square covariance matrix",
            f"shape {matrix.shape}",
            "for a deviation on each axis, give a 1-D array",
        )
    return Bandwidth.from_covariance(matrix.ravel().tolist())


def _length(given: Any, dtype: Any, name: str = "bandwidth") -> float:
    width = scalar(name, given)
    if not (isinstance(width, np.timedelta64) and is_time(dtype)):
        return float(real_number(name, width))
    try:
        return float(width / np.ones((), difference_dtype(dtype)))
    except (TypeError, OverflowError):
        raise bad_type(name, f"a unit that converts to that of {dtype}", str(width.dtype)) from None


def parse_period(period: Any, d: int, dtype: Any) -> list[float | None]:
    """The period or None of each of `d` axes, from one for all or one for each. None gives an empty list."""
    if period is None:
        return []
    given = list(on_host("period", period)) if is_sequence(period) else [period] * d
    if len(given) != d:
        raise bad_value(
            "period", f"a number, or a number or None for each of the data's {d} columns", repr(period)
        )
    lengths = [None if each is None else _length(each, dtype, "period") for each in given]
    for length in lengths:
        if length is not None and not 0 < length < math.inf:
            raise bad_value(
                "period", "a positive finite number", str(length), "an axis that does not wrap has None"
            )
    return lengths


def parse_count(name: str, count: Any) -> int:
    if (number := integer(name, count)) < 0:
        raise bad_value(name, "0 or more", str(number))
    return number


def parse_seed(rng: Any) -> int:
    """64 random bits from a NumPy Generator or RandomState, or from whatever seeds a Generator."""
    try:
        source = rng if isinstance(rng, np.random.RandomState) else np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise bad_value(
            "rng", "a seed of 0 or more, or a NumPy Generator or RandomState", repr(rng)
        ) from None
    return int.from_bytes(source.bytes(8), "little")


def parse_limits(name: str, given: Any, d: int, dtype: Any) -> list[Limits]:
    """The limits of each of `d` axes. `given` is None, one pair for all, or a pair or None for each."""
    if given is None:
        return [(None, None)] * d
    pairs = list(on_host(name, given)) if is_sequence(given) else []
    if len(pairs) == 2 and not any(map(is_sequence, pairs)):
        # With several axes, (0, None) is refused: it could also mean a limit on the first axis alone.
        pairs = [pairs] * d if d == 1 or not any(side is None for side in pairs) else pairs
    pairs = [(None, None) if pair is None else pair for pair in pairs]
    if len(pairs) != d or not all(is_sequence(pair) and len(pair) == 2 for pair in pairs):
        each = "" if d == 1 else f" or None for each of the data's {d} columns"
        raise bad_value(name, f"(low, high){each}", repr(given), "an open side is None")
    return [(_limit(name, low, dtype), _limit(name, high, dtype)) for low, high in pairs]


def _limit(name: str, given: Any, dtype: Any) -> float | None:
    if given is None:
        return None
    value = scalar(name, given)
    is_number = isinstance(value, numbers.Real) and not isinstance(value, np.timedelta64)
    if is_number or not is_time(dtype):
        rounded = float(real_number(name, value))
        return int(value) if isinstance(value, numbers.Integral) and math.isfinite(rounded) else rounded
    ticks, whole = ticks_up(name, as_times(name, value, dtype), dtype)
    if not whole:
        raise bad_value(name, f"whole ticks of {dtype}", str(value), "convert the data to a finer unit")
    return int(ticks)


def interval_of(limits: Limits) -> Interval:
    low, high = limits
    return Interval(-math.inf if low is None else low, math.inf if high is None else high)
