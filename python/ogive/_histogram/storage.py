"""Keeps the cells of a `Histogram` on the device of its data, in order with the caller's stream."""

import contextlib
import copy
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.call import Call, Operand, from_host, to_numpy
from ogive._arrays.libraries import as_result
from ogive._errors import bad_value
from ogive._histogram.exact_sums import Digits, digits_from_core, digits_to_core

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
os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)


class Cells(NamedTuple):
    """Totals on the host. Each axis has underflow, the bins, overflow, NaN. Counts have no variances."""

    values: NDArray[Any]
    variances: NDArray[Any] | None
    #: The same two sums unrounded, if they are known and were asked for.
    digits: list[Digits] | None = None

    @property
    def variances_known(self) -> bool:
        """False for sums that were loaded without variances. Their variances are then NaN in every cell."""
        return bool(
            self.variances is None or not np.isnan(self.variances).all() or np.isnan(self.values).all()
        )


class Storage:
    """A C++ Histogram that one thread uses at a time, on that thread's current queue.

    The queue of an earlier call is never used again, since its stream may have been destroyed.
    """

    __slots__ = ("_cells", "_device", "_like", "_lock", "_queue", "_threads", "variances_known")

    def __init__(
        self, axes: list[_core.Axis], device: Any, threads: int | None, start: Cells | None = None
    ) -> None:
        self._device = device
        self._threads = threads
        self._like = _NO_DATA  # a small array of the library and on the device of the data
        self._lock = threading.Lock()
        self.variances_known = start is None or start.variances_known
        queue = Call([_NO_DATA], device, threads).queue
        self._queue: _core.Queue | None = queue  # the one that the cells are on, if that is known
        if start is None:
            self._cells = _core.Histogram(axes, queue)
        else:
            variances = None if start.variances is None else Operand(_NAME, start.variances).view
            self._cells = _core.Histogram.from_cells(
                axes, Operand(_NAME, start.values).view, variances, queue
            )
            if start.digits is not None:
                _core.refine(self._cells, digits_to_core(start.digits))

    @contextlib.contextmanager
    def reading(self) -> Iterator[tuple[_core.Histogram, Call]]:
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
        fill_cells: Callable[[_core.Histogram, _core.HistogramArguments], _core.Event],
    ) -> None:
        """Locks the cells, and calls `fill_cells` with them on the device for these arrays."""
        with _this_thread.fork_lock, self._lock:
            args = _core.HistogramArguments(
                columns, weights, None, where, None, self._device, self._threads, self._like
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
    def _moved(self, call: Call, lead: Operand) -> Iterator[_core.Histogram]:
        """Yields the locked cells on the queue of a call with the data `lead`. An error undoes the move."""
        like = self._like
        if lead is not _NO_DATA and (like is _NO_DATA or (like.on_host and not lead.on_host)):
            like = Operand(_NAME, lead.library.placeholder(lead.array))
        self._queue = None
        cells = self._cells if self._cells.device() == call.queue.device else self._cells.copy(call.queue)
        cells.move_to(call.queue)
        yield cells
        self._cells, self._like, self._queue = cells, like, call.queue

    def add(self, other: "Storage", around: contextlib.AbstractContextManager[None]) -> None:
        """Adds `other`. The cells move to its device as for a fill, except that no device is refused.

        The addition runs inside the context `around`, while the cells are locked.
        """
        addend = other.copy()
        free = self._like.on_host and self._device is None
        follows = free or addend._like.on_host or addend.device == self.device
        lead = addend._like if follows else self._like
        with _this_thread.fork_lock, self._lock:
            like = self._like
            stays = not like.on_host and lead.device != like.device
            call = Call([like, lead] if stays else [lead], self._device, self._threads)
            with self._moved(call, lead) as cells, around:
                cells.add(addend._cells)
                self.variances_known &= addend.variances_known

    def equals(self, other: "Storage") -> bool:
        return self.copy()._cells.equals(other.copy()._cells)

    @property
    def device(self) -> str:
        with _this_thread.fork_lock:
            return self._cells.device()

    def values(self, part: _core.Flow) -> Any:
        with self.reading() as (cells, call):
            return _copied("values", cells.copy_values, cells.dtype().name, cells, part, call)

    def variances(self, part: _core.Flow) -> Any:
        with self.reading() as (cells, call):
            if not self.variances_known:
                return None
            dtype = "float64" if cells.weighted() else "int64"
            return _copied("variances", cells.copy_variances, dtype, cells, part, call)

    def counts(self, part: _core.Flow) -> Any:
        with self.reading() as (cells, call):
            if not self.variances_known:
                return None
            if not cells.weighted():
                return _copied("counts", cells.copy_values, "int64", cells, part, call)
            return from_host(
                call, to_numpy(cells.effective_counts(part)).reshape(cells.shape(part)), "counts"
            )

    def to_host(self, *, unrounded: bool = False) -> Cells:
        """The values and variances, read under one lock so that they agree."""
        every = _core.Flow.all
        with self.reading() as (cells, _):
            values = np.empty(cells.shape(every), cells.dtype().name)
            cells.copy_values(Operand(_NAME, values).view, every).wait()
            if not cells.weighted():
                return Cells(values, None)
            variances = np.empty(values.shape)
            cells.copy_variances(Operand(_NAME, variances).view, every).wait()
            return Cells(values, variances, digits_from_core(_core.digits_of(cells)) if unrounded else None)

    def copy(self) -> "Storage":
        with self.reading() as (cells, call):
            return self.with_cells(cells.copy(call.queue))

    def with_cells(self, cells: _core.Histogram) -> "Storage":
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


def _copied(
    name: str,
    copy_to: Callable[..., _core.Event],
    dtype: str,
    cells: _core.Histogram,
    part: _core.Flow,
    call: Call,
) -> Any:
    array, view = call.empty(tuple(cells.shape(part)), np.dtype(dtype))
    call.finish(copy_to(view, part))
    return as_result(name, array)
