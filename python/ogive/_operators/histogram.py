"""`histogram`, `histogramdd` and `bincount`.

The histogram operator's settings are the dimensions, `reduced_bits`, the number of axes, the bins of each,
the source of each one's edges, and the flags of `weights_and_mask`. Its arrays are each axis's samples and
any given edges, and its numbers each given range. Its results are the totals, and the edges that were not
given.

bincount's settings are the dimensions, `reduced_bits`, the length and those flags.
"""

import builtins
import math
from collections.abc import Sequence
from typing import Any

from ogive import _core
from ogive._errors import bad_value
from ogive._operators.arguments import (
    INTEGER_DTYPES,
    Axis,
    checked_array,
    float_dtype,
    kept_shape,
    reduced_bits,
    weights_and_mask,
    whole_number,
)
from ogive._operators.digitize import AS_HISTOGRAM, given_edges
from ogive._operators.framework import Call, Framework, Operator, Result

#: `EdgeSource` of src/operators/set_edges.hpp.
RANGE, AUTOMATIC, GIVEN, GIVEN_EVEN = range(4)
_MAX_BINS = _core.Axis.max_bins
_MAX_AXES = 16


def _axes(call: Call) -> list[tuple[Any, int, int]]:
    """For each axis: its bins, the source of its edges, and the number of the array that has its samples."""
    count, axes, number = int(call.settings[2]), [], 0
    for i in range(count):
        source = int(call.settings[3 + count + i])
        axes.append((call.settings[3 + i], source, number))
        number += 2 if source >= GIVEN else 1
    return axes


def _weights_number(call: Call) -> int:
    return len(call.arrays) - 1 - int(call.settings[-1])


def _totals(call: Call, bins: Sequence[Any]) -> Result:
    dtype = float_dtype(call.dtype(_weights_number(call))) if call.settings[-2] else "int64"
    return (*kept_shape(call), *bins), dtype


def _histogram_results(call: Call) -> list[Result]:
    axes = _axes(call)
    edges = [
        ((*call.sets, bins + 1), float_dtype(call.dtype(i))) for bins, source, i in axes if source < GIVEN
    ]
    return [_totals(call, [bins for bins, _, _ in axes]), *edges]


def _by_weights(call: Call, incoming: Any, indices: Sequence[Any], bins: Sequence[Any]) -> dict[int, Any]:
    """A weight's gradient is that of its sample's cell. `indices` has the samples' bins on each axis."""
    framework, xp, sets = call.framework, call.framework.xp, call.sets
    cells, counted = 0, call.arrays[-1] if call.settings[-1] else True
    for index, count in zip(indices, bins, strict=True):
        cells, counted = cells * count + index, counted & (index >= 0) & (index < count)
    shape = (*sets, *call.shape())
    kept = [i for i in range(len(shape)) if i < len(sets) or not call.settings[1] >> i - len(sets) & 1]
    front = tuple(range(len(kept)))
    moved = framework.moveaxis(
        xp.broadcast_to(xp.where(counted, cells, math.prod(bins)), shape), tuple(kept), front
    )
    rows, reduced = moved.shape[: len(kept)], moved.shape[len(kept) :]
    # A sample in no cell takes the zero after the last.
    zero = framework.full((*rows, 1), 0, incoming, framework.dtype_name(incoming))
    by_cell = xp.concatenate([incoming.reshape(*rows, math.prod(bins)), zero], -1)
    taken = framework.take(by_cell, moved.reshape(*rows, math.prod(reduced)))
    gradient = framework.moveaxis(taken.reshape(moved.shape), front, tuple(kept))
    return {_weights_number(call): call.gradient_of(_weights_number(call), gradient)}


def _histogram_gradients(
    call: Call, results: Sequence[Any], incoming: Any, needed: Sequence[bool]
) -> dict[int, Any]:
    if not (call.settings[-2] and needed[_weights_number(call)]):
        return {}
    axes, made, indices = _axes(call), list(results), []
    for _, source, i in axes:
        arrays = [call.arrays[i], call.arrays[i + 1] if source >= GIVEN else made.pop(0)]
        arrays = [call.framework.detached(each) for each in arrays]
        indices.append(call.framework.call("digitize", arrays, [call.settings[0], AS_HISTOGRAM], [])[0] - 1)
    return _by_weights(call, incoming, indices, [bins for bins, _, _ in axes])


def _bincount_gradients(
    call: Call, _: Sequence[Any], incoming: Any, needed: Sequence[bool]
) -> dict[int, Any]:
    if not (call.settings[-2] and needed[1]):
        return {}
    return _by_weights(call, incoming, [call.framework.cast(call.arrays[0], "int64")], [call.settings[2]])


HISTOGRAM = Operator("histogram", _histogram_results, _histogram_gradients, True)
BINCOUNT = Operator("bincount", lambda call: [_totals(call, [call.settings[2]])], _bincount_gradients, True)


def _is_listed(value: Any) -> bool:
    if isinstance(value, int | float):
        return False
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def _host_limit(framework: Framework, limit: Any, outward: float, samples: Any) -> float:
    """For integer samples, a limit that no edge can equal is rounded outward, so that the range holds it."""
    if isinstance(limit, int) and abs(limit) > 2**24 and "int" in framework.dtype_name(samples):
        digits = 53 if framework.dtype_name(framework.full((), 0, samples, "float64")) == "float64" else 24
        step = 1 << max(limit.bit_length() - digits, 0)
        return float(limit - limit % step if outward < 0 else limit + -limit % step)
    return float(limit)


def _device_limit(framework: Framework, limit: Any, outward: float, samples: Any) -> Any:
    """`_host_limit` in the dtype of the edges."""
    dtype, xp = float_dtype(framework.dtype_name(samples)), framework.xp
    if not framework.is_array(limit):
        return framework.full((), _host_limit(framework, limit, outward, samples), samples, dtype)
    own, near = framework.dtype_name(limit), framework.detached(framework.cast(limit, dtype))
    if "int" in own:
        beyond = xp.nextafter(near, xp.full_like(near, outward))
        near = xp.where(framework.cast(near, own) == limit, near, beyond)
    return near.reshape(())


def _edges_between(framework: Framework, samples: Any, bins: Any, limits: Sequence[Any]) -> Any:
    """Even edges between limits that are on the device: the automatic edges of those two values."""
    xp = framework.xp
    lo = _device_limit(framework, limits[0], -math.inf, samples)
    hi = _device_limit(framework, limits[1], math.inf, samples)
    ends = xp.where(lo <= hi, xp.stack([lo, hi]), math.nan)
    return framework.call("histogram", [ends], [1, -1, 1, bins, AUTOMATIC, 0, 0], [])[1]


def _plan_axis(
    framework: Framework, samples: Any, bins: Any, limits: Any
) -> tuple[Any, int, Any, list[float]]:
    """The number of bins, the source of the edges, those edges or None, and the numbers of a range."""
    if _is_listed(bins):
        edges = given_edges(framework, bins, samples)
        return whole_number("bins", edges.shape[0] - 1, 1, _MAX_BINS), GIVEN, edges, []
    count = whole_number("bins", bins, 1, _MAX_BINS)
    if limits is None:
        return count, AUTOMATIC, None, []
    if not _is_listed(limits) or len(limits) != 2 or _is_listed(limits[0]) or _is_listed(limits[1]):
        raise bad_value("range", "(min, max)", repr(limits), "for a range for each row, use vmap")
    if framework.is_device_value(limits[0]) or framework.is_device_value(limits[1]):
        return count, GIVEN_EVEN, _edges_between(framework, samples, count, [limits[0], limits[1]]), []
    lo = _host_limit(framework, limits[0], -math.inf, samples)
    hi = _host_limit(framework, limits[1], math.inf, samples)
    if not -math.inf < lo <= hi < math.inf:
        raise bad_value("range", "finite limits, the lower one first", f"[{lo}, {hi}]")
    return count, RANGE, None, [lo, hi]


def _histogram_of_columns(
    framework: Framework,
    columns: Sequence[Any],
    each_bins: Sequence[Any],
    each_range: Sequence[Any],
    density: bool | None,
    weights: Any,
    axis: Axis,
    where: Any,
) -> tuple[Any, list[Any]]:
    arrays, counts, sources, edges, numbers = [], [], [], [], []
    for column, bins, limits in zip(columns, each_bins, each_range, strict=True):
        count, source, given, own = _plan_axis(framework, column, bins, limits)
        arrays += [framework.detached(each) for each in (column, given) if each is not None]
        counts.append(count)
        sources.append(source)
        edges.append(given)
        numbers += own
    others, flags = weights_and_mask(framework, columns[0], weights, where)
    ndim = columns[0].ndim
    settings = [ndim, reduced_bits(axis, ndim), len(columns), *counts, *sources, *flags]
    results = list(framework.call("histogram", arrays + others, settings, numbers))
    totals = results.pop(0)
    edges = [framework.detached(results.pop(0)) if each is None else each for each in edges]
    return _density(framework, totals, edges) if density else totals, edges


def _density(framework: Framework, totals: Any, edges: Sequence[Any]) -> Any:
    own, xp = framework.dtype_name(totals), framework.xp
    dtype = float_dtype(framework.dtype_name(edges[0]) if "int" in own else own)
    shares = framework.cast(totals, dtype)
    if "int" in own:
        shares = xp.where(totals < 0, math.nan, shares)  # the mark of bad data
    shares = shares / shares.sum(tuple(range(-len(edges), 0)), keepdims=True)
    for i, each in enumerate(edges):
        ends = framework.cast(each, float_dtype(framework.dtype_name(each)))
        along = (*[None] * (totals.ndim - len(edges) + i), ..., *[None] * (len(edges) - 1 - i))
        widths = framework.cast(ends[1:] - ends[:-1], dtype)[along]
        shares = shares / xp.where((widths == 0) & (shares == 0), 1, widths)
    return shares


def histogram(
    framework: Framework,
    a: Any,
    bins: Any,
    range: Any,
    density: bool | None,
    weights: Any,
    axis: Axis,
    where: Any,
) -> tuple[Any, Any]:
    columns = [checked_array(framework, "a", a)]
    totals, edges = _histogram_of_columns(framework, columns, [bins], [range], density, weights, axis, where)
    return totals, edges[0]


def histogramdd(
    framework: Framework,
    sample: Any,
    bins: Any,
    range: Any,
    density: bool | None,
    weights: Any,
    axis: Axis,
    where: Any,
) -> tuple[Any, list[Any]]:
    if isinstance(sample, list | tuple):
        columns = [checked_array(framework, "sample", each) for each in sample]
    elif checked_array(framework, "sample", sample).ndim < 2:
        columns = [sample]
    else:
        columns = [sample[..., i] for i in builtins.range(min(sample.shape[-1], _MAX_AXES + 1))]
    if not 1 <= len(columns) <= _MAX_AXES:
        raise bad_value("sample", f"1 to {_MAX_AXES} coordinates", "more" if columns else "none")
    for column in columns:
        if column.shape != columns[0].shape:
            shapes = f"{tuple(columns[0].shape)} and {tuple(column.shape)}"
            raise bad_value("sample", "columns of one shape", shapes)
    each_bins = bins if _is_listed(bins) else [bins] * len(columns)
    each_range = [None] * len(columns) if range is None else range
    for name, each in (("bins", each_bins), ("range", each_range)):
        if not _is_listed(each) or len(each) != len(columns):
            raise bad_value(name, f"an entry for each of {len(columns)} dimensions", repr(each))
    return _histogram_of_columns(framework, columns, each_bins, each_range, density, weights, axis, where)


def bincount(
    framework: Framework, x: Any, weights: Any, minlength: int, length: int | None, axis: Axis, where: Any
) -> Any:
    checked_array(framework, "x", x, INTEGER_DTYPES)
    if axis is None and x.ndim != 1:
        raise bad_value("x", "1 dimension, or else axis=", f"shape {tuple(x.shape)}")
    others, flags = weights_and_mask(framework, x, weights, where)
    least = whole_number("minlength", minlength, 0, _MAX_BINS)
    if length is None:
        size = framework.bincount_length(x, None if where is None else others[-1], least)
    else:
        size = max(whole_number("length", length, 0, _MAX_BINS), least)
    return framework.call("bincount", [x, *others], [x.ndim, reduced_bits(axis, x.ndim), size, *flags], [])[0]
