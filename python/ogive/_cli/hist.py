"""`ogive hist`: a first pass over the file finds any range and categories, and a second counts."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ogive
from ogive._arrays.text import encoded_text
from ogive._cli import bin_statistics
from ogive._cli.report import Result, describe_bins
from ogive._cli.samples import SampleBatch, Samples, check_limits
from ogive._cli.table import Options
from ogive._histogram.bins import automatic_limits

#: More are probably the values of a column of numbers, or of names for single rows.
MAX_CATEGORIES = 10_000


def compute(samples: Samples, options: Options) -> Result:
    extremes, labels = None, set[str]()
    needs_range = any(limit is None for limits in options.range for limit in limits)
    if needs_range or samples.by is not None:
        description = "Finding the range" if needs_range else "Finding the categories"
        extremes, labels = samples.read(description, functools.partial(_survey, options.log))
    groups = [] if samples.by is None else [ogive.Category(_in_order(labels), label=samples.by)]

    def axes_for(first: SampleBatch) -> list[ogive.Edges]:
        return [*groups, *_axes(samples.names, extremes or [column[:0] for column in first.columns], options)]

    if samples.value is not None:
        return bin_statistics.compute(samples, options, axes_for)
    histogram = samples.read("Counting", functools.partial(_count, axes_for, options.device))
    totals = histogram.values()
    if not np.isfinite(totals).all():
        raise ValueError("--weights: expected sums that fit float64, found larger")

    result = describe_bins(samples, options, "counts", totals, histogram.axes)
    result.heading = "count" if samples.weights is None else f"sum of {samples.weights}"
    result.draw = histogram.plot
    numbers = range(len(groups), histogram.ndim)
    for side, place in ("underflow", ogive.underflow), ("overflow", ogive.overflow):
        outside = [histogram.project(*range(len(groups)), axis)[..., place] for axis in numbers]
        result.details[side] = result.by_axis(
            [each.values().tolist() if groups else each for each in outside]
        )
    for axis, label in zip(numbers, result.labels, strict=True):
        below, above = histogram.underflow(axis), histogram.overflow(axis)
        if below or above:
            weighted = "" if samples.weights is None else ", by weight"
            result.notes.append(f"Outside the range of {label}{weighted}: {below} below, {above} above")
    return result


def _survey(log: bool, batches: Iterator[SampleBatch]) -> tuple[list[NDArray[Any]], set[str]]:
    """Each axis's minimum and maximum, if it has samples (with `log`, positive ones), and the categories."""
    found: list[NDArray[Any]] = []
    labels: set[str] = set()
    for batch in batches:
        found = found or [column[:0].copy() for column in batch.columns]
        for axis, column in enumerate(batch.columns):
            usable = column[column > 0] if log and column.dtype.kind != "M" else column
            if usable.size:
                ends = np.append(found[axis], np.array([usable.min(), usable.max()]))
                found[axis] = np.array([ends.min(), ends.max()])
        labels.update(encoded_text("--by", batch.labels)[1] or ())
        if len(labels) > MAX_CATEGORIES:
            raise ValueError(f"--by: expected at most {MAX_CATEGORIES} categories, found more")
    return found, labels


def _in_order(labels: set[str]) -> list[str]:
    """By value if they are all numbers, and otherwise as text."""
    try:
        return sorted(sorted(labels), key=float)
    except ValueError:
        return sorted(labels)


def _count(
    axes_for: Callable[[SampleBatch], list[ogive.Edges]], device: str | None, batches: Iterator[SampleBatch]
) -> ogive.Histogram:
    first = next(batches)
    histogram = ogive.Histogram(*axes_for(first), device=device)
    for batch in itertools.chain([first], batches):
        histogram.fill(*batch.coordinates, weights=batch.weights)
    return histogram


def _axes(names: list[str], extremes: list[NDArray[Any]], options: Options) -> list[ogive.Edges]:
    """Builds the axes. Even edges depend only on the extremes and their dtype, so need no other samples."""
    ranges = [_range(*each, options.log) for each in zip(names, options.range, extremes, strict=True)]
    if options.log:
        return [_log_axis(bins, *limits) for bins, limits in zip(options.bins, ranges, strict=True)]
    bins = [_even_bins(*each) for each in zip(options.bins, ranges, extremes, strict=True)]
    ranges = [None if given == [None, None] else r for given, r in zip(options.range, ranges, strict=True)]
    if len(names) == 1:
        return [ogive.Edges(ogive.histogram_bin_edges(extremes[0], bins[0], ranges[0]))]
    return [ogive.Edges(edges) for edges in ogive.histogramdd(extremes, bins, ranges)[1]]


def _even_bins(count: int, limits: list[Any], extremes: NDArray[Any]) -> int | ogive.Edges:
    """Returns `count`, or integer edges if the limits are so large that float64 edges would coincide."""
    lo, hi = limits
    if isinstance(lo, int) and isinstance(hi, int) and -(2**63) <= lo <= hi < 2 ** (63 if lo < 0 else 64):
        try:
            ogive.histogram_bin_edges(extremes, count, limits)
        except ValueError as error:
            if "Too many bins for data range" not in str(error):
                raise
            edges = [lo + (hi - lo) * i // count for i in range(count + 1)]
            return ogive.Edges(np.array(edges, np.int64 if lo < 0 else np.uint64))
    return count


def _range(name: str, given: list[Any], extremes: NDArray[Any], log: bool) -> Any:
    has_times = extremes.dtype.kind == "M"
    if log and has_times:
        raise ValueError(f"--log: expected numbers, found times in column {name!r}; --diff gives their gaps")
    check_limits(name, given, extremes.dtype)
    if log and any(limit is not None and limit <= 0 for limit in given):
        raise ValueError("--range: expected limits above 0 with --log, found 0 or less")
    limits = list(given)
    for end in (end for end in (0, 1) if given[end] is None):
        if not extremes.size:
            raise ValueError(f"--log: expected some numbers above 0, found none in column {name!r}")
        if np.isinf(extremes[end]):
            raise ValueError(f"column {name!r}: expected finite numbers, found {extremes[end]}; pass --range")
        limits[end] = extremes[end] if has_times else extremes[end].item()
    check_limits(name, limits, extremes.dtype)
    return limits


def _log_axis(bins: int, lo: float, hi: float) -> ogive.Edges:
    lo, hi = automatic_limits(lo, hi, np.dtype(np.float64))
    return ogive.Log(bins, lo / 2, hi * 2) if lo == hi else ogive.Log(bins, lo, hi)
