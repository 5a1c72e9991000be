"""The start of every binned call on Dask arrays: arrays in the same chunks, and axes for the whole data."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.arguments import is_sequence
from ogive._arrays.call import Operand
from ogive._arrays.dtypes import as_samples
from ogive._arrays.libraries.dask import any_dask
from ogive._arrays.libraries.numpy import split_mask
from ogive._axes.axes import Edges
from ogive._core import HistogramArguments
from ogive._dask.graph import constant, da, item, mapped, merged
from ogive._dask.inputs import aligned, as_lazy, stand_in, whole_points
from ogive._errors import arguments_named, bad_value
from ogive._histogram.arguments import samples_operand
from ogive._histogram.bins import axes_of, axis_of, column_count
from ogive._histogram.exact_sums import PartialSums


@dataclasses.dataclass(frozen=True)
class Options:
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

    def arguments(
        self, weights: Any, where: Any, *columns: Any, values: Operand | None = None
    ) -> HistogramArguments:
        operands = [samples_operand(name, column) for name, column in zip(self.names, columns, strict=True)]
        return HistogramArguments(
            operands, weights, self.axis, where, None, self.device, self.threads, None, values
        )

    def on_cpu(self, axis: Any = None) -> "Options":
        """The options for work on small arrays, which may run in a process that lacks the device."""
        return dataclasses.replace(self, axis=axis, device=None)

    def on_device(self, axis: Any) -> "Options":
        return dataclasses.replace(self, axis=axis)

    def dtype(self, args: HistogramArguments) -> np.dtype[Any]:
        dtype: np.dtype[Any] = args.result_dtype(self.density or self.joint)
        return dtype


def lazy_columns(sample: Any) -> dict[str, Any]:
    if isinstance(sample, list | tuple) and sample and is_sequence(sample[0]):
        column_count((0, len(sample)))
        return {f"sample[{i}]": column for i, column in enumerate(sample)}
    points = whole_points("sample", as_lazy("sample", sample, any_chunks=True))
    if points.ndim < 2:
        return {"sample": points}
    return {f"sample[:, {i}]": points[..., i] for i in range(column_count(points.shape))}


def arrays_of(
    options: Options, columns: list[Any], weights: Any, where: Any, values: Mapping[str, Any] | None = None
) -> list[Any]:
    """The weights, `where`, the columns and any values, chunked like the first whole Dask array among them.

    The weights and `where` keep a length of 1 where they broadcast.
    """
    full = dict(zip(options.names, columns, strict=True)) | dict(values or {})
    given = full | {
        name: value for name, value in (("weights", weights), ("where", where)) if value is not None
    }
    arrays = {name: as_lazy(name, _without_repeats(value), any_chunks=True) for name, value in given.items()}
    shapes = {
        name: value.shape if isinstance(value, np.ndarray) else arrays[name].shape
        for name, value in given.items()
    }
    lead = options.names[0]
    for name in full:
        if (
            len(shapes[name]) > 1
            and not _can_broadcast(shapes[name], shapes[lead])
            and _can_broadcast(shapes[lead], shapes[name])
        ):
            lead = name
    shape = shapes[lead]
    lazy = [name for name, value in given.items() if any_dask(value) and _can_broadcast(shapes[name], shape)]
    whole = [name for name in lazy if _can_broadcast(shape, shapes[name])]
    lead = whole[0] if whole else lead
    chunks = arrays[lead].chunks if whole else tuple((length,) for length in shape)
    if where is not None and _lacks_channels(shapes["where"], shape):
        arrays["where"] = arrays["where"][..., None]
    arrays = {name: _broadcastable(name, array, chunks, lead) for name, array in arrays.items()}
    for name in full:
        if arrays[name].numblocks != tuple(map(len, chunks)) or not _can_broadcast(shape, arrays[name].shape):
            arrays[name] = _repeated(arrays[name], chunks)
    return [arrays.pop("weights", None), arrays.pop("where", None), *arrays.values()]


def _without_repeats(array: Any) -> Any:
    """Undoes the broadcasting of a NumPy array, which Dask would otherwise copy whole."""
    if type(array) is not np.ndarray or array.size == 0 or array.ndim < 2:
        return array
    return array[tuple(slice(None) if stride else slice(1) for stride in array.strides)]


def _repeated(array: Any, chunks: Any) -> Any:
    """Broadcasts each block to its place in `chunks`. Unlike Dask's `broadcast_to`, this keeps masks."""
    places = da.empty(tuple(map(sum, chunks)), chunks=chunks, dtype=[])  # its elements have no bytes
    return mapped(_block_like, [array, places], chunks, array.dtype)


def _block_like(block: Any, place: Any) -> Any:
    values, mask = split_mask(block)
    repeated = np.broadcast_to(values, place.shape)
    return repeated if mask is None else np.ma.MaskedArray(repeated, np.broadcast_to(mask, place.shape))


def _can_broadcast(given: tuple[Any, ...], shape: tuple[Any, ...]) -> bool:
    """A length that Dask does not know fits any other."""
    pairs = zip(reversed(given), reversed(shape), strict=False)
    return len(given) <= len(shape) and not any(n != 1 and abs(n - m) > 0 for n, m in pairs)


def _lacks_channels(mask: tuple[Any, ...], shape: tuple[Any, ...]) -> bool:
    """Whether a mask is (H, W) for (H, W, C) images, and does not broadcast as it is."""
    return len(mask) >= 2 and mask == shape[-len(mask) - 1 : -1] and not _can_broadcast(mask, shape)


def _broadcastable(name: str, array: Any, chunks: Any, lead: str) -> Any:
    shape = tuple(map(sum, chunks))
    if not _can_broadcast(array.shape, shape):
        raise bad_value(
            name, f"shape {shape}, to go with {lead}, or a shape that broadcasts to it", str(array.shape)
        )
    array = array[(None,) * added] if (added := len(shape) - array.ndim) else array
    wanted = [
        (1,) if length == 1 != sum(each) else each for length, each in zip(array.shape, chunks, strict=True)
    ]
    return aligned(name, array, wanted, lead)


def lazy_axes(
    options: Options, arrays: Sequence[Any], count_bins: Callable[..., Any] | None = None
) -> tuple[Any, list[Edges]]:
    """A block with the axes, and axes like them that are known now. `count_bins` applies a bin rule."""
    columns = arrays[2:]
    trial_axes = _axes([stand_in(column, [2]) for column in columns], 1 if count_bins else None, options)
    extremes = None
    if any(map(options.is_automatic, range(len(columns)))):
        parts = mapped(_extremes, arrays, columns[0].chunks, options=options)
        extremes = merged(functools.partial(_widest, options=options), parts)
    if extremes is None and count_bins is None:
        return constant(trial_axes), trial_axes
    count = count_bins(options, arrays, extremes) if count_bins else None
    ends = constant([stand_in(columns[0], [2])]) if extremes is None else extremes
    return mapped(_axes, [ends, count], [], options=options), trial_axes


def lazy_edges(axes: Any, trial_axes: Sequence[Edges], *, is_known: bool = True) -> list[Any]:
    """The edges of a block of axes, whose lengths may not be known."""
    edges = mapped(_edges, [axes], [])
    return [
        item(edges, i, len(axis) + 1 if is_known else math.nan, axis.edges.dtype)
        for i, axis in enumerate(trial_axes)
    ]


def _extremes(*arrays: Any, options: Options) -> list[NDArray[Any]]:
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


def _widest(*parts: list[NDArray[Any]], options: Options) -> list[NDArray[Any]]:
    return _extremes(None, None, *map(np.concatenate, zip(*parts, strict=True)), options=options.on_cpu())


def _axes(extremes: list[NDArray[Any]], count: int | None, options: Options) -> list[Edges]:
    """The axes for the whole data. They depend only on its extremes, its dtypes and a bin rule's `count`."""
    args = options.on_cpu().arguments(None, None, *extremes)
    axes: list[Edges]
    with arguments_named({"samples": options.names[0], "edges": "bins"}):
        if options.joint:
            axes = _core.in_ieee_mode(axes_of, options.bins, options.ranges, args)
        else:
            axes = [_core.in_ieee_mode(axis_of, count or options.bins[0], options.ranges[0], args)]
        for axis, column in zip(axes, extremes, strict=True):
            axis._axis_for(column.dtype)
    return axes


def _edges(axes: list[Edges]) -> list[NDArray[Any]]:
    return [axis.edges for axis in axes]


def add_up(first: Any, *others: Any) -> Any:
    """Adds counts, or unrounded sums."""
    return first.merged(*others) if isinstance(first, PartialSums) else sum(others, first)
