"""Histograms of Dask arrays: a pass for the extremes if a range is automatic, then one for the totals."""

import dataclasses
import functools
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.arguments import is_sequence
from ogive._arrays.call import Operand
from ogive._arrays.dtypes import as_samples
from ogive._arrays.libraries.dask import any_dask, refuse_dask
from ogive._axes.axes import Edges
from ogive._dask.graph import constant, item, mapped, merged
from ogive._dask.inputs import aligned, as_lazy, stand_in, whole_rows
from ogive._errors import arguments_named, bad_value
from ogive._histogram.arguments import Tally
from ogive._histogram.bins import axis_of
from ogive._histogram.density import density_of
from ogive._histogram.joint_bins import axes_of, column_count, per_dimension


@dataclasses.dataclass(frozen=True)
class _Job:
    """All of a call but its arrays. `joint` asks for the edges and dtypes of `histogramdd`."""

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

    def tally(self, weights: Any, where: Any, *columns: Any) -> Tally:
        operands = [
            Operand(name, column, _core.histogram_dtypes, masked=True)
            for name, column in zip(self.names, columns, strict=True)
        ]
        return Tally(operands, weights, self.axis, where, None, self.device, self.threads)

    def here(self, axis: Any = None) -> "_Job":
        """For small arrays, in a process that may lack the device."""
        return dataclasses.replace(self, axis=axis, device=None)

    def dtype(self, tally: Tally) -> np.dtype[Any]:
        wide = self.density or self.joint
        return tally.result_dtype(wide_counts=wide, wide_sums=wide)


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
    job = _Job(["a"], [bins], [range], axis, bool(density), False, device, threads)
    totals, edges = _histogram(job, [a], weights, where, out)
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
    job = _Job(list(columns), each_bins, each_range, None, bool(density), True, device, threads)
    return _histogram(job, list(columns.values()), weights, where, out)


def lazy_histogram2d(x: Any, y: Any, *arguments: Any) -> tuple[Any, Any, Any]:
    totals, edges = lazy_histogramdd({"x": x, "y": y}, *arguments)
    return totals, edges[0], edges[1]


def _columns_of(sample: Any) -> dict[str, Any]:
    if isinstance(sample, list | tuple) and sample and is_sequence(sample[0]):
        column_count((0, len(sample)))
        return {f"sample[{i}]": column for i, column in enumerate(sample)}
    points = whole_rows("sample", as_lazy("sample", sample))
    if points.ndim < 2:
        return {"sample": points}
    return {f"sample[:, {i}]": points[:, i] for i in range(column_count(points.shape))}


def _histogram(job: _Job, columns: list[Any], weights: Any, where: Any, out: Any) -> tuple[Any, list[Any]]:
    if out is not None:
        raise bad_value("out", "None with Dask arrays", "an array", "add the computed totals to it")
    arrays = weights, _, *columns = _arrays_of(job, columns, weights, where)
    chunks, dimensions = columns[0].chunks, columns[0].ndim
    trial = job.here(job.axis).tally(*(stand_in(array, [0] * dimensions) for array in arrays))
    usual = _axes([stand_in(column, [2]) for column in columns], job)
    reduced = range(dimensions) if job.axis is None else normalize_axis_tuple(job.axis, dimensions)
    kept = [i for i in range(dimensions) if i not in reduced]

    if any(map(job.is_automatic, range(len(columns)))):
        parts = mapped(_extremes, arrays, chunks, job=job)
        axes = mapped(_axes, [merged(functools.partial(_widest, job=job), parts)], [], job=job)
    else:
        axes = constant(usual)
    totals = merged(_sum, mapped(_totals, [axes, *arrays], chunks, job=job), kept)

    dtype = job.dtype(trial)
    if job.density and dtype.kind in "iu":
        dtype = np.dtype(np.float64)
    result_chunks = [*totals.chunks, *([len(axis)] for axis in usual)]
    edges = mapped(_edges, [axes], [])
    return (
        mapped(_result, [totals, axes], result_chunks, dtype, job=job),
        [item(edges, i, len(axis) + 1, axis.edges.dtype) for i, axis in enumerate(usual)],
    )


def _arrays_of(job: _Job, columns: list[Any], weights: Any, where: Any) -> list[Any]:
    """The weights, `where` and the columns, in the chunks of the first that was given as a Dask array."""
    given = dict(zip(job.names, columns, strict=True)) | ({} if weights is None else {"weights": weights})
    arrays = {name: as_lazy(name, value) for name, value in given.items()}
    lead = next((name for name, value in given.items() if any_dask(value)), job.names[0])
    chunks = arrays[lead].chunks
    if where is not None:
        where = as_lazy("where", where)
        if not any_dask(*given.values()) and where.shape == arrays[lead].shape:
            chunks = where.chunks
        where = _broadcastable(where, chunks, lead)
    arrays = {name: aligned(name, array, chunks, lead) for name, array in arrays.items()}
    return [arrays.pop("weights", None), where, *arrays.values()]


def _broadcastable(where: Any, chunks: Any, lead: str) -> Any:
    shape = tuple(map(sum, chunks))
    added = len(shape) - where.ndim
    if added < 0 or any(n != 1 and abs(n - m) > 0 for n, m in zip(where.shape, shape[added:], strict=True)):
        raise bad_value("where", f"a shape that broadcasts to {shape}", str(where.shape))
    where = where[(None,) * added] if added else where
    wanted = [(1,) if length == 1 else each for length, each in zip(where.shape, chunks, strict=True)]
    return aligned("where", where, wanted, lead)


def _extremes(*arrays: Any, job: _Job) -> list[NDArray[Any]]:
    """For each column, its least and greatest sample, or none. Zeros stand for those that are not needed."""
    tally = job.tally(*arrays)
    extremes = []
    for i, (column, view) in enumerate(zip(tally.columns, tally.views, strict=True)):
        with arguments_named({"samples": column.name}):
            found = job.is_automatic(i) and _core.sample_range(tally.call.queue, view, (), tally.selection)
        if found is None:
            return [np.empty(0, each.array.dtype) for each in tally.columns]
        extremes.append(as_samples(found or (0, 0), column.array.dtype))
    return extremes


def _widest(*parts: list[NDArray[Any]], job: _Job) -> list[NDArray[Any]]:
    return _extremes(None, None, *map(np.concatenate, zip(*parts, strict=True)), job=job.here())


def _axes(extremes: list[NDArray[Any]], job: _Job) -> list[Edges]:
    """Those of the whole data, since they depend on nothing but its extremes and dtypes."""
    tally = job.here().tally(None, None, *extremes)
    axes: list[Edges]
    with arguments_named({"samples": job.names[0], "edges": "bins"}):
        if job.joint:
            axes = _core.in_ieee_mode(axes_of, job.bins, job.ranges, tally)
        else:
            axes = [_core.in_ieee_mode(axis_of, job.bins[0], job.ranges[0], tally)]
        for axis, column in zip(axes, extremes, strict=True):
            axis._axis_for(column.dtype)
    return axes


def _edges(axes: list[Edges]) -> list[NDArray[Any]]:
    return [axis.edges for axis in axes]


def _totals(axes: list[Edges], *arrays: Any, job: _Job) -> Any:
    tally = job.tally(*arrays)
    tally.check_size([len(axis) for axis in axes])
    return tally.histogram(axes, job.dtype(tally))


def _sum(*parts: NDArray[Any]) -> NDArray[Any]:
    total = parts[0]
    wraps = np.zeros(total.shape, np.int8)  # up less down, since a sum may leave the range and return
    for part in parts[1:]:
        with np.errstate(all="ignore"):
            before, total = total, total + part
        if total.dtype.kind in "iu":
            wraps += (part > 0) & (total < before)
            wraps -= (part < 0) & (total > before)
    if wraps.any():
        raise bad_value("weights", f"sums that fit {total.dtype}", "one that does not")
    return total


def _result(totals: NDArray[Any], axes: list[Edges], job: _Job) -> Any:
    return density_of(totals.copy(), axes, job.threads) if job.density else totals
