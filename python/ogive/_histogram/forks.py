"""Makes `os.fork` wait for other threads to finish with their histograms.

A child process has none of the other threads. A histogram that one of them was using would stay locked in the
child, perhaps with half of a fill in it. So each thread holds a lock of its own while it uses any histogram,
and a thread that forks first takes the locks of all threads.
"""

import contextlib
import os
import threading
import weakref

_thread_locks: "weakref.WeakSet[threading.RLock]" = weakref.WeakSet()
_thread_locks_guard = threading.RLock()
_held_for_fork = contextlib.ExitStack()


class _ThisThread(threading.local):
    def __init__(self) -> None:
        self.lock = threading.RLock()
        with _thread_locks_guard:
            _thread_locks.add(self.lock)


_this_thread = _ThisThread()


def holding_off_forks() -> "threading.RLock":
    """A context manager. While a thread is inside it, a fork by any other thread waits."""
    return _this_thread.lock


def _before_fork() -> None:
    _held_for_fork.enter_context(_thread_locks_guard)
    for lock in _thread_locks:
        _held_for_fork.enter_context(lock)


def _after_fork() -> None:
    _held_for_fork.pop_all().close()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
