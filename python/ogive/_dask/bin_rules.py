"""The bin rules for Dask arrays, which give the same number of bins as in memory.

A rule asks a series of questions about the samples, each of which takes a pass over the chunks. A task learns
the next question by running the rule on the answers so far.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ogive import _core
from ogive._arrays.call import Operand
from ogive._arrays.dtypes import is_time
from ogive._core import BinRule, HistogramArguments, QuantileMethod, QuantileSearch
from ogive._dask.binning import Options, add_up
from ogive._dask.graph import after, mapped, merged
from ogive._dask.inputs import stand_in
from ogive._dask.quantile import Search, lazy_search
from ogive._errors import arguments_named, bad_value
from ogive._histogram.arguments import values_operand
from ogive._histogram.bins import automatic_limits, chosen_count, rule_and_span
from ogive._histogram.exact_sums import PartialSums, digits_from_core

#: How many sums of powers each rule asks for.
_MOMENTS = {BinRule.scott: 2, BinRule.doane: 3}


class _Progress(NamedTuple):
    """A rule part of the way. `question` is what it asks next, until it has chosen a number of `bins`."""

    rule: BinRule
    dtype: np.dtype[Any]
    given: tuple[float, float] | None
    found: tuple[float, float] | None = None
    answers: tuple[Any, ...] = ()
    question: tuple[Any, ...] | None = None
    bins: int = 1

    @property
    def edges(self) -> _core.ArrayView:
        """The edges in the question."""
        assert self.question
        return Operand("edges", np.frombuffer(self.question[1], self.dtype)).view


class _Unanswered(Exception):
    pass


def lazy_bin_count(options: Options, arrays: Sequence[Any], extremes: Any) -> Any:
    """A block with the number of bins by `options.bins[0]`. `extremes` is None if a range is given."""
    values = arrays[-1]
    trial = options.on_cpu().arguments(*(stand_in(array, [0]) for array in arrays))
    rule, given = rule_and_span(options.bins[0], options.ranges[0], trial)
    start = _Progress(rule, values.dtype.newbyteorder("="), given)
    whole = options.on_device(None)

    def summed(progress: Any) -> Any:
        parts = mapped(_part_of_answer, [progress, *after(arrays, progress)], values.chunks, options=whole)
        return mapped(_with_sum, [progress, merged(_added, parts)], [])

    progress = summed(mapped(_started, [extremes], [], start=start))  # the count
    if q := (0.25, 0.75) * (rule in (BinRule.fd, BinRule.auto)) + (0.0, 1.0) * (given is not None):
        search = Search(q, QuantileMethod.linear, True, functools.partial(_piece, options=whole))
        progress = mapped(_with_keys, [progress, lazy_search(search, progress, arrays, [], values.dtype)], [])
    if rule is BinRule.stone and math.isnan(values.size):
        raise bad_value(
            "a", "known chunk sizes for Stone's rule", "unknown ones", "call compute_chunk_sizes()"
        )
    for _ in range(_core.stone_passes(values.size) if rule is BinRule.stone else _MOMENTS.get(rule, 0)):
        progress = summed(progress)
    return mapped(_chosen, [progress], [])


def _started(extremes: Any, start: _Progress) -> _Progress:
    if extremes is None or not extremes[0].size:
        return _resumed(start)
    ends = extremes[0]
    lo, hi = (
        ends.view(np.int64)
        if is_time(ends.dtype)
        else ends.astype(np.float64)
        if ends.dtype.kind in "fV"
        else ends + 0
    ).tolist()
    with arguments_named({"samples": "a"}):
        automatic_limits(lo, hi, np.dtype(np.float64))  # refuses an infinity
    return _resumed(start._replace(found=(lo, hi)))


def _resumed(progress: _Progress, *answer: Any) -> _Progress:
    answers = progress.answers + answer
    left = iter(answers)

    def ask(*question: Any) -> Any:
        if (known := next(left, None)) is None:
            raise _Unanswered(*question)
        return known

    kind = Operand("a", np.empty(0, progress.dtype)).view.dtype
    try:
        choice = _core.choose_bins_by_asking(ask, kind, progress.rule, progress.given, progress.found)
    except _Unanswered as unanswered:
        return progress._replace(answers=answers, question=unanswered.args)
    return progress._replace(answers=(), question=None, bins=chosen_count(*choice))


def _part_of_answer(progress: _Progress, *arrays: Any, options: Options) -> Any:
    if progress.question is None:
        return None
    args = options.arguments(*arrays)
    kind, _, *power = progress.question
    if kind == "histogram":
        return args.call.primary.library.to_host(
            args.histogram([_core.Axis.from_edges(progress.edges)], False)
        )
    digits = _core.power_digits(args.queue, args.views[0], progress.edges, args.selection, *power)
    return PartialSums((1,), digits_from_core([digits]))


def _added(*parts: Any) -> Any:
    return None if parts[0] is None else add_up(*parts)


def _with_sum(progress: _Progress, total: Any) -> _Progress:
    if total is None:
        return progress
    return _resumed(
        progress, total.rounded(np.dtype(float)).item() if isinstance(total, PartialSums) else total.tobytes()
    )


def _piece(
    progress: _Progress, weights: None, where: Any, values: Any, options: Options
) -> tuple[HistogramArguments, list[_core.Axis]] | None:
    if progress.question is None:
        return None
    axes = [_core.Axis.from_edges(progress.edges)] if progress.question[1] else []
    return options.arguments(weights, where, values, values=values_operand("a", values)), axes


def _with_keys(progress: _Progress, search: bytes | None) -> _Progress:
    return progress if search is None else _resumed(progress, QuantileSearch.from_bytes(search).keys())


def _chosen(progress: _Progress) -> int:
    assert progress.question is None
    return progress.bins
