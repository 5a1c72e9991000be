"""Unrounded sums as plain data, which can be saved or sent to another process."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.call import CPU_QUEUE, Operand, to_numpy, view_to_fill

#: One exact sum for each cell: the first limb's number, and int32 rows of digits (docs/saving.md).
Digits = tuple[int, NDArray[np.int32]]


def digits_from_core(sums: Sequence[_core.Digits]) -> list[Digits]:
    return [(each.first_limb, to_numpy(each.rows).reshape(each.rows.shape)) for each in sums]


def digits_to_core(sums: Sequence[Digits]) -> list[_core.Digits]:
    return [_core.Digits(first_limb, Operand("digits", rows).view) for first_limb, rows in sums]


class PartialSums(NamedTuple):
    """The sums of some of a histogram's weights. Complex weights have two sets of digits."""

    shape: tuple[int, ...]
    digits: list[Digits]

    @classmethod
    def of(cls, shape: tuple[int, ...], accumulator: _core.Accumulator) -> "PartialSums":
        return cls(shape, digits_from_core(accumulator.digits()))

    @classmethod
    def of_samples(cls, args: _core.HistogramArguments, axes: list[_core.Axis]) -> "PartialSums":
        """The sums of a call's weights, on the host."""
        shape = args.result_shape([axis.bins for axis in axes])
        accumulator = _core.Accumulator(args.queue, shape, args.result_dtype(False).kind == "c")
        accumulator.add(args, axes)
        return cls.of(shape, accumulator)

    def merged(self, *others: "PartialSums") -> "PartialSums":
        total = self._accumulator()
        for other in others:
            total.merge(other._accumulator())
        return PartialSums.of(self.shape, total)

    def rounded(self, dtype: np.dtype[Any]) -> NDArray[Any]:
        totals = np.empty(self.shape, dtype)
        self._accumulator().round(view_to_fill(totals))
        return totals

    def _accumulator(self) -> _core.Accumulator:
        return _core.Accumulator.of_digits(CPU_QUEUE, self.shape, digits_to_core(self.digits))
