"""Histograms of Dask arrays: a pass for the extremes if a range is automatic, then one for the totals."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ogive._arrays.libraries.dask import refuse_dask
from ogive._axes.axes import Edges
from ogive._dask.bin_rules import lazy_bin_count
from ogive._dask.binning import Options, add_up, arrays_of, lazy_axes, lazy_columns, lazy_edges
from ogive._dask.graph import after, mapped, merged
from ogive._dask.inputs import stand_in
from ogive._errors import bad_value
from ogive._histogram.arguments import call_axes
from ogive._histogram.bins import per_dimension
from ogive._histogram.density import density_of
from ogive._histogram.exact_sums import PartialSums


def lazy_histogram(
    a: Any,
    bins: Any,
    range: Any,
    density: bool | None,
    weights: Any,
    axis: Any,
    where: Any,
    out: Any,
    device: Any,
    threads: int | None,
) -> tuple[Any, Any]:
    refuse_dask("bins", bins)
    refuse_dask("range", range)
    options = Options(["a"], [bins], [range], axis, bool(density), False, device, threads)
    totals, edges = _histogram(options, [a], weights, where, out)
    return totals, edges[0]


def lazy_histogramdd(
    sample: Any,
    bins: Any,
    range: Any,
    density: bool | None,
    weights: Any,
    axis: Any,
    where: Any,
    out: Any,
    device: Any,
    threads: int | None,
) -> tuple[Any, list[Any]]:
    """`sample` may also be a dict, which names its columns."""
    refuse_dask("bins", bins)
    refuse_dask("range", range)
    columns = sample if isinstance(sample, dict) else lazy_columns(sample)
    each_bins, each_range = per_dimension(bins, range, len(columns))
    options = Options(list(columns), each_bins, each_range, axis, bool(density), True, device, threads)
    return _histogram(options, list(columns.values()), weights, where, out)


def _histogram(options: Options, columns: list[Any], weights: Any, where: Any, out: Any) -> tuple[Any, Any]:
    if out is not None:
        raise bad_value("out", "None with Dask arrays", "an array", "add the computed totals to it")
    arrays = arrays_of(options, columns, weights, where)
    chunks, dimensions = arrays[-1].chunks, arrays[-1].ndim
    trial = options.on_cpu(options.axis).arguments(*(stand_in(array, [0] * dimensions) for array in arrays))
    reduced = range(dimensions) if options.axis is None else normalize_axis_tuple(options.axis, dimensions)
    kept = [i for i in range(dimensions) if i not in reduced]

    by_rule = not options.joint and isinstance(options.bins[0], str)
    axes, trial_axes = lazy_axes(options, arrays, lazy_bin_count if by_rule else None)
    own = after(arrays, axes) if by_rule else arrays
    totals = merged(add_up, mapped(_totals, [axes, *own], chunks, options=options), kept)

    dtype = total_dtype = options.dtype(trial)
    if options.density and dtype.kind in "iu":
        dtype = np.dtype(np.float64)
    result_chunks = [*totals.chunks, *([math.nan if by_rule else len(axis)] for axis in trial_axes)]
    result = mapped(_result, [totals, axes], result_chunks, dtype, options=options, total_dtype=total_dtype)
    return result, lazy_edges(axes, trial_axes, is_known=not by_rule)


def _totals(axes: list[Edges], *arrays: Any, options: Options) -> Any:
    """One chunk's counts or unrounded sums, on the host. Either can be added in any order."""
    args = options.arguments(*arrays)
    core_axes = call_axes(args, axes).core
    if args.weighted:
        return PartialSums.of_samples(args, core_axes)
    return args.call.primary.library.to_host(args.histogram(core_axes, False))


def _result(exact: Any, axes: list[Edges], options: Options, total_dtype: np.dtype[Any]) -> Any:
    totals = exact.rounded(total_dtype) if isinstance(exact, PartialSums) else exact.astype(total_dtype)
    return density_of(totals, axes, options.threads) if options.density else totals
