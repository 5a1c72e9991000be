"""Holds a density that the C++ library has fitted, for `Density` and `gaussian_kde`."""

from typing import Any

from ogive import _core
from ogive._arrays.call import Call
from ogive._arrays.libraries.base import queue_on
from ogive._core import ArrayView, KdeOptions
from ogive._kde.estimate import new_density


def fitted(call: Call, samples: ArrayView, options: KdeOptions) -> _core.Density:
    """Fits on a queue that outlives the caller's stream, which may be destroyed before the density is."""
    _finish_earlier_work(call)
    is_stream = call.primary.library.stream_ordered and not call.primary.on_host
    return _core.Density(queue_on(call.queue.device, 0, 0) if is_stream else call.queue, samples, options)


def evaluated(
    call: Call, density: _core.Density, method: str, queries: ArrayView, shape: tuple[int, ...], *more: Any
) -> Any:
    """The result of `density.method(queries, result, *more)`, as an array of the call's library."""
    result, view = new_result(call, density.samples, queries, shape)
    getattr(density, method)(queries, view, *more)
    return result


def new_result(
    call: Call, samples: ArrayView, queries: ArrayView, shape: tuple[int, ...]
) -> tuple[Any, ArrayView]:
    """As `new_density`, once the caller's stream has finished with the queries and the result's memory."""
    result = new_density(call, samples, queries, shape)
    _finish_earlier_work(call)
    return result


def _finish_earlier_work(call: Call) -> None:
    if not call.primary.on_host:
        _core.wait_for(call.queue)
