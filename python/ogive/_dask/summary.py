"""Statistics of each bin for Dask arrays: one pass for counts, sums and extremes, more for quantiles."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ogive import _core
from ogive._arrays.call import view_to_fill
from ogive._arrays.dtypes import find_dtype
from ogive._arrays.libraries.dask import any_dask, refuse_dask
from ogive._axes.axes import Edges
from ogive._core import HistogramArguments, Statistic
from ogive._dask.binning import Options, arrays_of, lazy_axes, lazy_columns, lazy_edges
from ogive._dask.graph import constant, da, mapped, merged
from ogive._dask.inputs import stand_in
from ogive._dask.quantile import Search, lazy_results, lazy_search
from ogive._histogram.arguments import call_axes, values_operand
from ogive._histogram.bins import one_for_each, per_dimension
from ogive._statistics.pieces import SavedValues, method_for
from ogive._statistics.quantile import reduced_dimensions
from ogive._statistics.summary import Key, Wanted, kind_of, result_dtype, summarize_in_memory


def lazy_summarize(
    sample: Any,
    values: Mapping[str, Any],
    is_stacked: bool,
    wanted: Wanted,
    bins: Any,
    range: Any,
    weights: Any,
    axis: Any,
    where: Any,
    device: Any,
    threads: int | None,
) -> tuple[dict[Key, Any], list[Any]]:
    refuse_dask("bins", bins)
    refuse_dask("range", range)
    columns = lazy_columns(sample)
    each_bins, each_range = per_dimension(*one_for_each(bins, range, len(columns)), len(columns))
    options = Options(list(columns), each_bins, each_range, axis, False, True, device, threads)
    every = arrays_of(options, list(columns.values()), weights, where, values)
    arrays, numbers = every[: -len(values)], every[-len(values) :]
    axes, trial_axes = lazy_axes(options, arrays)
    results = [_summary(options, axes, trial_axes, [*arrays, each], wanted) for each in numbers]
    found = {
        key: da.stack([each[key] for each in results]) if is_stacked else results[0][key]
        for key in wanted.keys
    }
    return found, lazy_edges(axes, trial_axes)


def _summary(
    options: Options, axes: Any, trial_axes: list[Edges], arrays: list[Any], wanted: Wanted
) -> dict[Key, Any]:
    """The statistics of the last of `arrays`."""
    values = arrays[-1]
    trial, core_axes = _piece(
        trial_axes,
        *(stand_in(array, [0] * values.ndim) for array in arrays),
        options=options.on_cpu(options.axis),
    )
    summarize_in_memory(
        trial, values.dtype, [_core.Axis.even(1, 0, 1) for _ in core_axes], wanted
    )  # checks the call
    dtypes = {key: result_dtype(key, values.dtype, trial.weight_dtype) for key in wanted.keys}
    reduced = reduced_dimensions(options.axis, values.ndim)
    kept = [i for i in range(values.ndim) if i not in reduced]
    bins = tuple(map(len, trial_axes))

    found = {}
    if shares := wanted.quantiles:
        search = Search(
            tuple(shares.values()),
            method_for(trial.weighted),
            wanted.skip_nan,
            functools.partial(_piece, options=options),
        )
        state = lazy_search(search, axes, arrays, kept, values.dtype, math.prod(bins))
        rows = lazy_results(state, (len(shares), *bins), dtypes[next(iter(shares))])
        found = {key: rows[i] for i, key in enumerate(shares)}
    if wanted.accumulated:
        how = {"wanted": wanted, "values": values.dtype}
        parts = mapped(_accumulated, [axes, *arrays], values.chunks, options=options, **how)
        cells = merged(functools.partial(_merged, **how), parts, kept)
        for key in wanted.keys:
            if key not in shares:
                found[key] = mapped(
                    _statistic,
                    [cells],
                    [*cells.chunks, *([n] for n in bins)],
                    dtypes[key],
                    kind=kind_of(key),
                    of=dtypes[key],
                    **how,
                )
    return found


def _piece(axes: list[Edges], *arrays: Any, options: Options) -> tuple[HistogramArguments, list[_core.Axis]]:
    args = options.arguments(*arrays[:-1], values=values_operand("values", arrays[-1]))
    return args, call_axes(args, axes).core


def _accumulated(
    axes: list[Edges], *arrays: Any, options: Options, wanted: Wanted, values: np.dtype[Any]
) -> SavedValues:
    args, core_axes = _piece(axes, *arrays, options=options)
    shape = args.result_shape([axis.bins for axis in core_axes])
    cells = _core.ValueAccumulator(args.queue, shape, wanted.accumulated, _kind(values), wanted.ddof)
    cells.add(args, core_axes, wanted.skip_nan)
    return SavedValues.from_core(cells.saved())


def _kind(dtype: np.dtype[Any]) -> _core.DType:
    kind = find_dtype(dtype)
    assert kind is not None
    return kind


def _restored(saved: SavedValues, wanted: Wanted, values: np.dtype[Any]) -> _core.ValueAccumulator:
    return _core.ValueAccumulator.of_saved(saved.to_core(), wanted.accumulated, _kind(values), wanted.ddof)


def _merged(*parts: SavedValues, wanted: Wanted, values: np.dtype[Any]) -> SavedValues:
    total = functools.reduce(_core.ValueAccumulator.plus, (_restored(part, wanted, values) for part in parts))
    return SavedValues.from_core(total.saved())


def _statistic(
    saved: SavedValues, kind: Statistic, of: np.dtype[Any], wanted: Wanted, values: np.dtype[Any]
) -> Any:
    results = np.empty(saved.counts.shape, of)
    _restored(saved, wanted, values).write(kind, wanted.ddof, view_to_fill(results))
    return results


def lazy_bin_numbers(number: Callable[..., Any], column: Any, edges: Any, where: Mapping[str, Any]) -> Any:
    """`number(chunk, edges, **where)` for each chunk of a column. The edges may be lazy."""
    inputs: Sequence[Any] = [column, edges if any_dask(edges) else constant(edges)]
    return mapped(number, inputs, column.chunks, np.int64, **where)
