"""Keeps the cells of a `Histogram` or `Profile` on its data's device, in order with the caller's stream."""

import contextlib
import copy
import os
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from ogive import _core
from ogive._arrays.call import Call, Operand
from ogive._arrays.libraries import as_result
from ogive._errors import bad_value

_NAME = "the histogram"
_NO_DATA = Operand(_NAME, np.empty(1))

# A forked child has none of its parent's other threads. A histogram that one of them was using would stay
# locked in the child, perhaps with half of a fill in it. So each thread holds a lock of its own while it uses
# any histogram, and a thread that forks first takes the locks of all threads.
_fork_locks: "weakref.WeakSet[threading.RLock]" = weakref.WeakSet()
_fork_locks_guard = threading.RLock()
_held_for_fork = contextlib.ExitStack()


class _ThisThread(threading.local):
    def __init__(self) -> None:
        self.fork_lock = threading.RLock()
        with _fork_locks_guard:
            _fork_locks.add(self.fork_lock)


def _before_fork() -> None:
    _held_for_fork.enter_context(_fork_locks_guard)
    for lock in _fork_locks:
        _held_for_fork.enter_context(lock)


def _after_fork() -> None:
    _held_for_fork.pop_all().close()


_this_thread = _ThisThread()
if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)


_Cells = TypeVar("_Cells", _core.Histogram, _core.Profile)


class Storage(Generic[_Cells]):
    """A C++ Histogram or Profile that one thread uses at a time, on that thread's current queue.

    The queue of an earlier call is never used again, since its stream may have been destroyed.
    """

    __slots__ = ("_cells", "_device", "_like", "_lock", "_queue", "_threads", "is_whole")

    def __init__(
        self,
        make: Callable[[_core.Queue], _Cells],
        device: Any,
        threads: int | None,
        *,
        is_whole: bool = True,
    ) -> None:
        self._device = device
        self._threads = threads
        self._like = _NO_DATA  # a small array of the library and on the device of the data
        self._lock = threading.Lock()
        #: False if the cells came from a file that lacks a histogram's variances or a profile's counts.
        self.is_whole = is_whole
        queue = Call([_NO_DATA], device, threads).queue
        self._queue: _core.Queue | None = queue  # the one that the cells are on, if that is known
        self._cells: _Cells = make(queue)

    @contextlib.contextmanager
    def reading(self) -> Iterator[tuple[_Cells, Call]]:
        """Locks the cells. Yields them, and a call that makes results in the data's library and device."""
        with _this_thread.fork_lock, self._lock:
            self._like.library.refuse_capture(_NAME, self._like.array)
            call = Call([self._like], self._device, self._threads)
            self._cells.move_to(call.queue)
            self._queue = call.queue
            yield self._cells, call

    def fill(
        self,
        columns: list[Operand],
        weights: Any,
        where: Any,
        fill_cells: Callable[[_Cells, _core.HistogramArguments], _core.Event],
        values: Operand | None = None,
    ) -> None:
        """Locks the cells, and calls `fill_cells` with them on the device for these arrays."""
        with _this_thread.fork_lock, self._lock:
            args = _core.HistogramArguments(
                columns, weights, None, where, None, self._device, self._threads, self._like, values
            )
            call = args.call
            if (
                call.queue is self._queue
                and self._like is not _NO_DATA
                and (call.primary.on_host or not self._like.on_host)
            ):
                done = fill_cells(self._cells, args)
            else:
                with self._moved(call, call.primary) as cells:
                    done = fill_cells(cells, args)
        call.finish(done)

    @contextlib.contextmanager
    def _moved(self, call: Call, lead: Operand) -> Iterator[_Cells]:
        """Yields the locked cells on the queue of a call with the data `lead`. An error undoes the move."""
        like = self._like
        if lead is not _NO_DATA and (like is _NO_DATA or (like.on_host and not lead.on_host)):
            like = Operand(_NAME, lead.library.placeholder(lead.array))
        self._queue = None
        cells = self._cells if self._cells.device() == call.queue.device else self._cells.copy(call.queue)
        cells.move_to(call.queue)
        yield cells
        self._cells, self._like, self._queue = cells, like, call.queue

    def combine(self, other: "Storage[_Cells]", operation: Callable[[_Cells, _Cells], None]) -> None:
        """Calls `operation` with the locked cells and a copy of those of `other`.

        The cells move to its device as for a fill, except that no device is refused.
        """
        addend = other.copy()
        free = self._like.on_host and self._device is None
        follows = free or addend._like.on_host or addend.device == self.device
        lead = addend._like if follows else self._like
        with _this_thread.fork_lock, self._lock:
            like = self._like
            stays = not like.on_host and lead.device != like.device
            call = Call([like, lead] if stays else [lead], self._device, self._threads)
            with self._moved(call, lead) as cells:
                operation(cells, addend._cells)
                self.is_whole &= addend.is_whole

    @property
    def device(self) -> str:
        with _this_thread.fork_lock:
            return self._cells.device()

    def copy(self) -> "Storage[_Cells]":
        with self.reading() as (cells, call):
            return self.with_cells(cells.copy(call.queue))

    def with_cells(self, cells: _Cells) -> "Storage[_Cells]":
        """A storage with this one's device and options, for cells that were derived from its cells."""
        other = copy.copy(self)
        other._cells, other._lock, other._queue = cells, threading.Lock(), None
        return other


def flow_of(flow: Any) -> _core.Flow:
    if isinstance(flow, bool | np.bool_):
        return _core.Flow.outliers if flow else _core.Flow.none
    if isinstance(flow, str) and flow == "all":
        return _core.Flow.all
    raise bad_value("flow", "False, True or 'all'", repr(flow))


def copied(
    name: str, call: Call, shape: Sequence[int], dtype: str, copy_to: Callable[[_core.ArrayView], _core.Event]
) -> Any:
    """A new result of the call, which `copy_to` fills."""
    array, view = call.empty(tuple(shape), np.dtype(dtype))
    call.finish(copy_to(view))
    return as_result(name, array)
