"""What Ogive needs from an array library."""

import contextlib
import functools
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ogive._core import ArrayView, DeviceError, DType, Queue

#: A CUDA or HIP queue holds no more than its stream's address, so one can outlive the stream.
queue_on = functools.lru_cache(maxsize=64)(Queue)


def capture_error(argument: str) -> DeviceError:
    return DeviceError(
        f"{argument}: expected a stream that is not being captured into a graph, found one that is; "
        "call Ogive before or after the capture"
    )


class Library(Protocol):
    #: Whether later work on its arrays, and reuse of their memory, follows Ogive's without a wait.
    stream_ordered: bool
    #: Whether its arrays may be written once a caller has them.
    mutable: bool = True

    def columns(self, argument: str, array: Any) -> list[tuple[Any, Any]] | None:
        """The name and values of each column, if `array` is a table."""
        return None

    def unmask(self, argument: str, array: Any) -> tuple[Any, Any]:
        """The values of an array, and its mask or None."""
        return array, None

    def accept(self, argument: str, array: Any) -> Any:
        """The array to read, or an error if reading its memory would not give its values."""

    def view(self, array: Any, dtype: DType) -> ArrayView: ...

    def view_to_fill(self, array: Any, dtype: DType) -> ArrayView:
        """A writable view of an array from `empty`."""
        return self.view(array, dtype)

    def stream(self, array: Any) -> Any:
        """Something that is equal for arrays whose work is ordered together."""

    def queue(self, array: Any, threads: int) -> Queue:
        """A queue for a device array, whose work follows what is pending on that array."""

    def empty(self, like: Any, shape: int | tuple[int, ...], dtype: Any) -> Any:
        """A new array where `like` is. `dtype` is NumPy's or the library's own."""

    def placeholder(self, like: Any) -> Any:
        """A tiny array that stands for the library and device of `like`, without keeping `like` alive."""
        return self.empty(like, 1, np.dtype(np.int64))

    def from_host(self, like: Any, values: NDArray[Any]) -> Any:
        """A copy of `values` where `like` is."""

    def to_host(self, array: Any) -> NDArray[Any]: ...

    def to_float64(self, array: Any) -> Any:
        """A rounded copy, in the same place."""
        return array.astype(np.float64)

    def converted(self, array: Any, dtype: Any) -> Any:
        """A copy of another dtype, in the same place."""
        copy = self.empty(array, tuple(array.shape), dtype)
        with np.errstate(invalid="ignore"):
            copy[...] = array
        return copy

    def as_result(self, name: str, array: Any) -> Any:
        """A finished array in the form that the caller gets, or an error if that would change its values."""
        return array

    def computing(self) -> contextlib.AbstractContextManager[None]:
        """A block in which the library's own operations keep the dtypes of their arrays."""
        return contextlib.nullcontext()

    def refuse_capture(self, argument: str, array: Any) -> None:
        """Raise if work on `array` would now be captured into a CUDA graph.

        The C++ library refuses too, but by then a copy to or from the host could have broken the capture.
        """
        return

    def on_device_of(self, array: Any) -> contextlib.AbstractContextManager[object]:
        """A block in which the library's own operations run on the device of `array`."""
        return contextlib.nullcontext()

    def namespace(self, array: Any) -> Any:
        """The module with the functions for its arrays."""
        return array.__array_namespace__()

    def copy(self, array: Any) -> Any:
        return array.copy()

    def mark_written(self, array: Any) -> None:
        """Tell a library that tracks changes about one."""
        return
