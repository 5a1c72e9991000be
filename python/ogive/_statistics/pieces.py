"""Statistics of samples that come in pieces: the chunks of a Dask array, or the blocks of a file."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.call import Operand, to_numpy, view_to_fill
from ogive._axes.axes import Edges, Even
from ogive._core import HistogramArguments, QuantileMethod, QuantileSearch
from ogive._histogram.arguments import call_axes, samples_operand, values_operand
from ogive._histogram.bins import has_category, with_codes
from ogive._histogram.exact_sums import Digits, PartialSums, digits_from_core, digits_to_core
from ogive._statistics.summary import Key, Wanted, kind_of, result_dtype

_ONE_BIN = Even(1, 0, 1)


class SavedValues(NamedTuple):
    """The state of an accumulator of values, or of a `Profile`, as plain data.

    Attributes:
        sums: Those that are kept of the sums of w, w**2, w * v and w * v**2.
    """

    counts: NDArray[np.int64]
    weighted: bool
    sums: list[Digits | None]
    extremes: NDArray[np.int64] | None

    @classmethod
    def from_core(cls, saved: _core.SavedValues) -> "SavedValues":
        sums = [None if each is None else digits_from_core([each])[0] for each in saved.sums]
        extremes = None if saved.extremes is None else to_numpy(saved.extremes)
        return cls(to_numpy(saved.counts).reshape(saved.counts.shape), saved.weighted, sums, extremes)

    def to_core(self) -> _core.SavedValues:
        sums = [None if each is None else digits_to_core([each])[0] for each in self.sums]
        extremes = None if self.extremes is None else Operand("extremes", self.extremes).view
        return _core.SavedValues(Operand("counts", self.counts).view, self.weighted, sums, extremes)


class PartialTally(NamedTuple):
    """What one pass of a search found in some of the samples, as plain data."""

    search: bytes
    counts: NDArray[np.int64]
    extremes: NDArray[np.uint64]
    weights: PartialSums | None

    @classmethod
    def of(
        cls, search: QuantileSearch, args: HistogramArguments, axes: Sequence[_core.Axis]
    ) -> "PartialTally":
        if search.is_done:
            return cls(search.to_bytes(), np.empty(0, np.int64), np.empty(0, np.uint64), None)
        counting = _core.SearchPass(args.queue, search)
        counting.add(args.queue, args, axes)
        found = counting.finish()
        digits = found.weights
        weights = None if digits is None else PartialSums(digits.rows.shape[1:], digits_from_core([digits]))
        return cls(
            search.to_bytes(),
            np.frombuffer(found.counts, np.int64),
            np.frombuffer(found.extremes, np.uint64),
            weights,
        )

    def merged(self, *others: "PartialTally") -> "PartialTally":
        counts, extremes = self.counts.copy(), self.extremes.copy()
        for other in others:
            counts += other.counts
            np.maximum(extremes, other.extremes, out=extremes)
        weights = self.weights and self.weights.merged(*(other.weights for other in others if other.weights))
        return PartialTally(self.search, counts, extremes, weights)

    def advanced(self) -> bytes:
        """The search after this pass, which must cover all the samples."""
        search = QuantileSearch.from_bytes(self.search)
        if not search.is_done:
            weights = self.weights and digits_to_core(self.weights.digits)[0]
            search.advance(_core.Tally(self.counts.tobytes(), self.extremes.tobytes(), weights))
        return search.to_bytes()


def method_for(weighted: bool) -> QuantileMethod:
    """The method for the quantiles of each bin."""
    return QuantileMethod.inverted_cdf if weighted else QuantileMethod.linear


def written(search: QuantileSearch, shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """The results of a finished search. `shape` is that of its quantiles and then of its cells."""
    results = np.empty(shape, dtype)
    search.write(view_to_fill(results))
    return results


class SummaryInPasses:
    """`summarize` for NumPy arrays that are read in blocks, all of them once for each pass.

    Give every block to `add` and then call `end_pass`, until `is_done`. One pass is enough without quantiles.
    """

    def __init__(self, axes: Sequence[Edges], wanted: Wanted, device: Any) -> None:
        """With no axes, all the values are in one cell."""
        self.axes, self._wanted, self._device = axes, wanted, device
        self._shape = tuple(len(axis.edges) - 1 for axis in axes)
        self._is_first_pass = True
        self._dtypes: dict[Key, Any] = {}
        self._pass: _core.SearchPass | None = None

    def _start(self, first: HistogramArguments, axes: Sequence[_core.Axis], values: Operand) -> None:
        wanted, self._queue = self._wanted, first.queue
        self._dtypes = {key: result_dtype(key, values.array.dtype, first.weight_dtype) for key in wanted.keys}
        self._cells = _core.ValueAccumulator(
            self._queue, self._shape or (1,), wanted.accumulated, values.view.dtype, wanted.ddof
        )
        q, method = list(wanted.quantiles.values()), method_for(first.weighted)
        self._search = QuantileSearch.like(self._queue, first, axes, q, method, wanted.skip_nan, None)
        self._pass = None if self._search.is_done else _core.SearchPass(self._queue, self._search)

    @property
    def is_done(self) -> bool:
        return self._pass is None and not self._is_first_pass

    def add(self, columns: Sequence[Any], values: Any, weights: Any = None) -> None:
        """Every block must have the same dtypes."""
        operand, bins = values_operand("values", values), list(self.axes)
        if has_category(bins):
            columns, bins = with_codes(columns, bins)
        coordinates = [
            samples_operand("sample", x) for x in columns or [np.broadcast_to(np.uint8(0), len(values))]
        ]
        block = HistogramArguments(coordinates, weights, None, None, None, self._device, None, None, operand)
        axes = call_axes(block, bins or [_ONE_BIN]).core
        if not self._dtypes:
            self._start(block, axes, operand)
        if self._is_first_pass:
            self._cells.add(block, axes, self._wanted.skip_nan)
        if self._pass is not None:
            self._pass.add(self._queue, block, axes)

    def end_pass(self) -> None:
        self._is_first_pass = False
        if self._pass is not None:
            self._search.advance(self._pass.finish())
            self._pass = None if self._search.is_done else _core.SearchPass(self._queue, self._search)

    def results(self) -> dict[Key, NDArray[Any]]:
        found = {}
        if shares := self._wanted.quantiles:
            rows = written(self._search, (len(shares), *self._shape), self._dtypes[next(iter(shares))])
            found = {key: rows[i, ...] for i, key in enumerate(shares)}
        for key in self._dtypes.keys() - shares.keys():
            found[key] = np.empty(self._shape, self._dtypes[key])
            self._cells.write(kind_of(key), self._wanted.ddof, view_to_fill(found[key])).wait()
        return {key: found[key] for key in self._wanted.keys}
