"""Keeps recent axes with their bin plans, so that a call in a loop plans once."""

import threading
from collections import ChainMap
from typing import Generic, TypeVar

_Value = TypeVar("_Value")

_MAX_ENTRIES = 64
#: An axis and its plans take 20 to 40 bytes for each bin, on the host and again in part on a device.
_MAX_BINS = (1 << 24) + (1 << 20)


class AxisCache(Generic[_Value]):
    """Maps the keys of `_core.cache_key` to values. When it is full, the oldest entries go first."""

    def __init__(self) -> None:
        self._values: dict[bytes | None, _Value] = {}
        self._bins: dict[bytes, dict[int, int]] = {}
        #: A bound on the bins in all, which counts an axis again for each value that holds it.
        self._bound = 0
        self._lock = threading.Lock()
        #: The value for a key, or None.
        self.get = self._values.get

    def keep(self, key: bytes | None, value: _Value, bins: dict[int, int]) -> None:
        """Keeps a value. `bins` has the size of each axis or plan that it holds, by that object's `id`."""
        # It never waits for the lock, which a forked child may have inherited held.
        if key is None or sum(bins.values()) > _MAX_BINS or not self._lock.acquire(blocking=False):
            return
        try:
            self._drop(key)
            self._values[key], self._bins[key] = value, bins
            self._bound += sum(bins.values())
            while len(self._bins) > _MAX_ENTRIES or self._has_too_many_bins():
                self._drop(next(iter(self._bins)))
        finally:
            self._lock.release()

    def _drop(self, key: bytes) -> None:
        self._values.pop(key, None)
        self._bound -= sum(self._bins.pop(key, {}).values())

    def _has_too_many_bins(self) -> bool:
        return self._bound > _MAX_BINS and sum(ChainMap(*self._bins.values()).values()) > _MAX_BINS
