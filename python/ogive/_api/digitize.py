from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._api.metadata_rules import for_histogram
from ogive._arrays.call import Call, Operand
from ogive._arrays.dtypes import is_time
from ogive._arrays.libraries import as_result
from ogive._arrays.libraries.wrappers import any_wrapped
from ogive._axes.cache import AxisCache
from ogive._axes.times import as_times, ticks_up
from ogive._errors import argument_names, bad_type, bad_value
from ogive._histogram.bins import host_edges

_INDEX = np.dtype(np.int64)
_cache = AxisCache[_core.PlannedEdges]()


@argument_names(samples="x", edges="bins")
def digitize(
    x: Any, bins: Any, right: bool = False, *, device: Any = None, threads: int | None = None
) -> Any:
    """For each element of `x`, how many of the edges come before it, compared as real numbers.

    Args:
        x: Values of any shape and real or time dtype. NaN and NaT count as greater than every edge.
        bins: Edges in increasing or decreasing order. They may repeat or be infinite.
        right: Put a value that is on an edge with the values below that edge, instead of those above.
        device: Where to run a host array, such as "cuda". Device arrays stay on their own device.
        threads: The most CPU threads to use. By default, one for each core.

    Returns:
        int64 indices in the shape of `x`, as an array of its library and on its device.
    """
    if any_wrapped(x, bins):
        x, bins, *_ = for_histogram("x", x, bins, None, None, None, None)
    values = Operand("x", x, _core.histogram_dtypes, detached=True)
    call = Call([values], device, threads)
    key = _core.cache_key(type(None), bins, values.view.dtype.value, int(bool(right)))
    planned = _cache.get(key)
    if planned is None:
        edges = _edges_for(values.array.dtype, bins, bool(right))
        view = Operand("bins", edges).view
        # For fewer values than edges, the C++ library may do without a plan. The key lacks a time's unit.
        if values.view.size >= edges.size and not is_time(values.array.dtype):
            planned = _core.PlannedEdges(view, values.view.dtype, bool(right))
            _cache.keep(key, planned, {id(planned): edges.size})
    indices, results = call.empty(values.shape, _INDEX)
    if planned is None:
        call.finish(_core.digitize(call.queue, values.view, view, results, bool(right)))
    else:
        call.finish(planned.digitize(call.queue, values.view, results))
    if isinstance(indices, np.ndarray) and indices.ndim == 0:
        return indices[()]
    return as_result("result", indices)


def _edges_for(dtype: Any, bins: Any, right: bool) -> NDArray[Any]:
    if is_time(dtype):
        return _in_ticks(host_edges(as_times("bins", bins, dtype)), dtype, right)
    edges = host_edges(bins)
    if is_time(edges.dtype):
        raise bad_type("bins", f"numbers like the samples' {dtype}", str(edges.dtype))
    return edges


def _in_ticks(times: NDArray[Any], dtype: np.dtype[Any], right: bool) -> NDArray[np.int64]:
    """Edges in whole ticks of `dtype` that give every value of `dtype` the same index as `times` do."""
    falling = (times[1:] < times[:-1]).any()
    if falling and (times[1:] > times[:-1]).any():
        raise bad_value("bins", "times that increase or decrease monotonically", "both")
    ticks, whole = ticks_up("bins", times, dtype)
    if right:
        ticks -= ~whole
    # Decreasing times may all round to one tick. A last edge below every time keeps the edges decreasing,
    # and changes no index.
    return np.append(ticks, np.iinfo(np.int64).min) if falling else ticks
