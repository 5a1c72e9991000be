"""The statistics that `summarize` is asked for, and their results for arrays in memory."""

import dataclasses
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from ogive import _core
from ogive._arrays.arguments import is_sequence, real_number
from ogive._arrays.dtypes import find_dtype
from ogive._core import DType, HistogramArguments, Statistic
from ogive._errors import bad_value
from ogive._statistics.quantile import empty_result

#: A statistic's name, or a quantile.
Key = str | float
_ALIKE = (Statistic.min, Statistic.max)


@dataclasses.dataclass(frozen=True)
class Wanted:
    """What to report of each cell."""

    keys: tuple[Key, ...]
    ddof: float = 0
    skip_nan: bool = False

    @classmethod
    def of(cls, statistics: Any, ddof: Any = 0, skip_nan: Any = False) -> "Wanted":
        given = list(statistics) if is_sequence(statistics) else [statistics]
        if not given:
            raise bad_value("statistics", "at least one", "none")
        for key in given:
            is_share = isinstance(key, numbers.Real) and not isinstance(key, bool) and 0 <= float(key) <= 1
            if not is_share and not (isinstance(key, str) and key in Statistic.__members__):
                names = ", ".join(map(repr, Statistic.__members__))
                raise bad_value("statistics", f"{names} or a quantile from 0 to 1", repr(key), comma=";")
        keys = (str(key) if isinstance(key, str) else float(key) for key in given)
        return cls(tuple(dict.fromkeys(keys)), float(real_number("ddof", ddof)), bool(skip_nan))

    @property
    def accumulated(self) -> list[Statistic]:
        """Those that one pass gives: all but the median and quantiles."""
        return [kind for kind in map(kind_of, self.keys) if kind is not Statistic.median]

    @property
    def quantiles(self) -> dict[Key, float]:
        return {
            key: 0.5 if isinstance(key, str) else key for key in self.keys if kind_of(key) is Statistic.median
        }


def kind_of(key: Key) -> Statistic:
    return Statistic[key] if isinstance(key, str) else Statistic.median


def result_dtype(key: Key, values: Any, weights: DType | None) -> Any:
    """The dtype of a statistic, which for extremes and times is the values' own, of whichever library."""
    kind = find_dtype(values)
    assert kind is not None
    found = _core.statistic_dtype(kind_of(key), kind, weights)
    if kind_of(key) not in _ALIKE and found is not DType.time64:
        return np.dtype(found.name)
    return values.newbyteorder("=") if isinstance(values, np.dtype) else values


def summarize_in_memory(
    args: HistogramArguments, dtype: Any, axes: Sequence[_core.Axis], wanted: Wanted
) -> list[Any]:
    """A result for each of the keys, for values of `dtype`. They have yet to pass `as_result`."""
    shape = args.result_shape([axis.bins for axis in axes])
    results, outputs = [], []
    for key in wanted.keys:
        array, view = empty_result(args, shape, result_dtype(key, dtype, args.weight_dtype))
        results.append(array)
        outputs.append((Statistic[key] if isinstance(key, str) else key, view))
    done = _core.summarize(args.queue, args, axes, outputs, wanted.ddof, wanted.skip_nan)
    done.wait() if np.ndarray in map(type, results) else args.call.finish(done)
    return results


def statistic_name(key: Key) -> str:
    """A quantile is named as a percentage."""
    return key if isinstance(key, str) else f"{100 * key:.13g}%"
