"""The weighted mean of the chunks' densities. A total weight may be far outside the range of float64."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.call import Operand

_EXPONENT_OF_ZERO = -1_000_000  # below that of any other weight


class Weight(NamedTuple):
    """mantissa * 2**exponent: one number, or one for each point."""

    mantissa: Any
    exponent: Any

    @staticmethod
    def of(value: Any, exponent: Any = 0) -> "Weight":
        mantissa, more = np.frexp(value)
        return Weight(mantissa, np.where(mantissa == 0, _EXPONENT_OF_ZERO, more + exponent))

    def in_units(self, exponent: Any) -> Any:
        """This weight as a multiple of 2**exponent."""
        return np.ldexp(self.mantissa, self.exponent - exponent)


class Mean(NamedTuple):
    """Densities or their logs, and the weight of the samples that gave them."""

    values: NDArray[Any]
    weight: Weight


def total_weight(weights: NDArray[Any]) -> Weight:
    if not weights.any():
        return Weight.of(0)
    view = Operand("weights", weights, _core.kde_dtypes).view
    return Weight.of(*_core.total_weight(_core.Queue(threads=1), view))


def weight_of_others(weights: NDArray[Any], total: Weight) -> Weight:
    """For each sample, the total less its own weight. For the heaviest that could cancel, so it is summed."""
    heaviest = weights.argmax()
    with np.errstate(under="ignore"):
        own = Weight.of(weights.astype(np.float64)).in_units(total.exponent)
    others = Weight.of(total.mantissa - own, total.exponent)
    others.mantissa[heaviest], others.exponent[heaviest] = total_weight(np.delete(weights, heaviest))
    return others


def mean_of_means(*parts: Mean, log: bool) -> Mean:
    unit = functools.reduce(np.maximum, (part.weight.exponent for part in parts))
    with np.errstate(all="ignore"):
        total = sum(part.weight.in_units(unit) for part in parts)

        def term(part: Mean) -> Any:
            share = part.weight.mantissa / np.where(total > 0, total, 1)
            exponent = part.weight.exponent - unit
            values = part.values.astype(np.float64)
            if log:
                return values + (np.log(share) + exponent * math.log(2))
            return np.ldexp(values, exponent) * share

        values = functools.reduce(np.logaddexp if log else np.add, map(term, parts))
    return Mean(values, Weight.of(total, unit))
