"""Histograms of Dask arrays: a pass for the extremes if a range is automatic, then one for the totals."""

import dataclasses
import functools
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.arguments import is_sequence
from ogive._arrays.dtypes import as_samples
from ogive._arrays.libraries.dask import any_dask, refuse_dask
from ogive._axes.axes import Edges
from ogive._core import HistogramArguments
from ogive._dask.graph import constant, item, mapped, merged
from ogive._dask.inputs import aligned, as_lazy, stand_in, whole_points
from ogive._errors import arguments_named, bad_value
from ogive._histogram.arguments import call_axes, samples_operand
from ogive._histogram.bins import axes_of, axis_of, column_count, per_dimension
from ogive._histogram.density import density_of
from ogive._histogram.exact_sums import PartialSums


@dataclasses.dataclass(frozen=True)
class _Options:
    """A call's arguments other than its arrays. `joint` selects the edges and dtypes of `histogramdd`."""

    names: list[str]
    bins: list[Any]
    ranges: list[Any]
    axis: Any
    density: bool
    joint: bool
    device: Any
    threads: int | None

    def is_automatic(self, i: int) -> bool:
        return self.ranges[i] is None and not is_sequence(self.bins[i])

    def arguments(self, weights: Any, where: Any, *columns: Any) -> HistogramArguments:
        operands = [samples_operand(name, column) for name, column in zip(self.names, columns, strict=True)]
        return HistogramArguments(operands, weights, self.axis, where, None, self.device, self.threads)

    def on_cpu(self, axis: Any = None) -> "_Options":
        """The options for work on small arrays, which may run in a process that lacks the device."""
        return dataclasses.replace(self, axis=axis, device=None)

    def dtype(self, args: HistogramArguments) -> np.dtype[Any]:
        dtype: np.dtype[Any] = args.result_dtype(self.density or self.joint)
        return dtype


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
    if isinstance(bins, str):
        raise bad_value(
            "bins",
            "a number, edges or an axis for a Dask array",
            repr(bins),
            "apply a rule to a computed subsample with histogram_bin_edges",
        )
    options = _Options(["a"], [bins], [range], axis, bool(density), False, device, threads)
    totals, edges = _histogram(options, [a], weights, where, out)
    return totals, edges[0]


def lazy_histogramdd(
    sample: Any,
    bins: Any,
    range: Any,
    density: bool | None,
    weights: Any,
    where: Any,
    out: Any,
    device: Any,
    threads: int | None,
) -> tuple[Any, list[Any]]:
    """`sample` may also be a dict, which names its columns."""
    refuse_dask("bins", bins)
    refuse_dask("range", range)
    columns = sample if isinstance(sample, dict) else _columns_of(sample)
    each_bins, each_range = per_dimension(bins, range, len(columns))
    options = _Options(list(columns), each_bins, each_range, None, bool(density), True, device, threads)
    return _histogram(options, list(columns.values()), weights, where, out)


def _columns_of(sample: Any) -> dict[str, Any]:
    if isinstance(sample, list | tuple) and sample and is_sequence(sample[0]):
        column_count((0, len(sample)))
        return {f"sample[{i}]": column for i, column in enumerate(sample)}
    points = whole_points("sample", as_lazy("sample", sample, any_chunks=True))
    if points.ndim < 2:
        return {"sample": points}
    return {f"sample[:, {i}]": points[..., i] for i in range(column_count(points.shape))}


def _histogram(options: _Options, columns: list[Any], weights: Any, where: Any, out: Any) -> tuple[Any, Any]:
    if out is not None:
        raise bad_value("out", "None with Dask arrays", "an array", "add the computed totals to it")
    arrays = weights, _, *columns = _arrays_of(options, columns, weights, where)
    chunks, dimensions = columns[0].chunks, columns[0].ndim
    trial = options.on_cpu(options.axis).arguments(*(stand_in(array, [0] * dimensions) for array in arrays))
    trial_axes = _axes([stand_in(column, [2]) for column in columns], options)
    reduced = range(dimensions) if options.axis is None else normalize_axis_tuple(options.axis, dimensions)
    kept = [i for i in range(dimensions) if i not in reduced]

    if any(map(options.is_automatic, range(len(columns)))):
        parts = mapped(_extremes, arrays, chunks, options=options)
        extremes = merged(functools.partial(_widest, options=options), parts)
        axes = mapped(_axes, [extremes], [], options=options)
    else:
        axes = constant(trial_axes)
    totals = merged(_sum, mapped(_totals, [axes, *arrays], chunks, options=options), kept)

    dtype = total_dtype = options.dtype(trial)
    if options.density and dtype.kind in "iu":
        dtype = np.dtype(np.float64)
    result_chunks = [*totals.chunks, *([len(axis)] for axis in trial_axes)]
    edges = mapped(_edges, [axes], [])
    return (
        mapped(_result, [totals, axes], result_chunks, dtype, options=options, total_dtype=total_dtype),
        [item(edges, i, len(axis) + 1, axis.edges.dtype) for i, axis in enumerate(trial_axes)],
    )


def _arrays_of(options: _Options, columns: list[Any], weights: Any, where: Any) -> list[Any]:
    """The weights, `where` and the columns, all chunked like the first Dask array among them."""
    given = dict(zip(options.names, columns, strict=True)) | ({} if weights is None else {"weights": weights})
    arrays = {name: as_lazy(name, value, any_chunks=True) for name, value in given.items()}
    lead = next((name for name, value in given.items() if any_dask(value)), options.names[0])
    chunks = arrays[lead].chunks
    if where is not None:
        where = as_lazy("where", where, any_chunks=True)
        if not any_dask(*given.values()) and where.shape == arrays[lead].shape:
            chunks = where.chunks
        where = _broadcastable(where, chunks, lead)
    arrays = {name: aligned(name, array, chunks, lead) for name, array in arrays.items()}
    return [arrays.pop("weights", None), where, *arrays.values()]


def _can_broadcast(given: tuple[Any, ...], shape: tuple[Any, ...]) -> bool:
    """A length that Dask does not know fits any other."""
    pairs = zip(reversed(given), reversed(shape), strict=False)
    return len(given) <= len(shape) and not any(n != 1 and abs(n - m) > 0 for n, m in pairs)


def _lacks_channels(mask: tuple[Any, ...], shape: tuple[Any, ...]) -> bool:
    """Whether a mask is (H, W) for (H, W, C) images, and does not broadcast as it is."""
    return len(mask) >= 2 and mask == shape[-len(mask) - 1 : -1] and not _can_broadcast(mask, shape)


def _broadcastable(where: Any, chunks: Any, lead: str) -> Any:
    shape = tuple(map(sum, chunks))
    if _lacks_channels(where.shape, shape):
        where = where[..., None]
    added = len(shape) - where.ndim
    if not _can_broadcast(where.shape, shape):
        raise bad_value("where", f"a shape that broadcasts to {shape}", str(where.shape))
    where = where[(None,) * added] if added else where
    wanted = [(1,) if length == 1 else each for length, each in zip(where.shape, chunks, strict=True)]
    return aligned("where", where, wanted, lead)


def _extremes(*arrays: Any, options: _Options) -> list[NDArray[Any]]:
    """Each column's least and greatest sample: empty if none is selected, and zeros if not needed."""
    args = options.arguments(*arrays)
    extremes = []
    for i, (column, view) in enumerate(zip(args.columns, args.views, strict=True)):
        with arguments_named({"samples": column.name}):
            found = options.is_automatic(i) and _core.sample_range(args.call.queue, view, (), args.selection)
        if found is None:
            return [np.empty(0, each.array.dtype) for each in args.columns]
        extremes.append(as_samples(found or (0, 0), column.array.dtype))
    return extremes


def _widest(*parts: list[NDArray[Any]], options: _Options) -> list[NDArray[Any]]:
    return _extremes(None, None, *map(np.concatenate, zip(*parts, strict=True)), options=options.on_cpu())


def _axes(extremes: list[NDArray[Any]], options: _Options) -> list[Edges]:
    """The axes for the whole data, which depend only on its extremes and dtypes."""
    args = options.on_cpu().arguments(None, None, *extremes)
    axes: list[Edges]
    with arguments_named({"samples": options.names[0], "edges": "bins"}):
        if options.joint:
            axes = _core.in_ieee_mode(axes_of, options.bins, options.ranges, args)
        else:
            axes = [_core.in_ieee_mode(axis_of, options.bins[0], options.ranges[0], args)]
        for axis, column in zip(axes, extremes, strict=True):
            axis._axis_for(column.dtype)
    return axes


def _edges(axes: list[Edges]) -> list[NDArray[Any]]:
    return [axis.edges for axis in axes]


def _totals(axes: list[Edges], *arrays: Any, options: _Options) -> Any:
    """One chunk's counts or unrounded sums, on the host. Either can be added in any order."""
    args = options.arguments(*arrays)
    core_axes = call_axes(args, axes).core
    if args.weighted:
        return PartialSums.of_samples(args, core_axes)
    return args.call.primary.library.to_host(args.histogram(core_axes, False))


def _sum(first: Any, *others: Any) -> Any:
    return first.merged(*others) if isinstance(first, PartialSums) else sum(others, first)


def _result(exact: Any, axes: list[Edges], options: _Options, total_dtype: np.dtype[Any]) -> Any:
    totals = exact.rounded(total_dtype) if isinstance(exact, PartialSums) else exact.astype(total_dtype)
    return density_of(totals, axes, options.threads) if options.density else totals
