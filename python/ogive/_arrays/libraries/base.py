"""`Library`, the interface that the adapter for each array library implements."""

import contextlib
import functools
import sys
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ogive._arrays.dtypes import NARROW_FLOATS
from ogive._core import ArrayView, DeviceError, DType, Queue, devices, in_float32

#: Opens a queue for (device, stream, threads). Caching is safe: a queue holds only the stream's address.
queue_on = functools.lru_cache(maxsize=64)(Queue)


def device_name(device: Any) -> str:
    """Ogive's name for a `device=`. PyTorch for ROCm calls an AMD GPU "cuda", so its users may too."""
    name, version = str(device), getattr(sys.modules.get("torch"), "version", None)
    if name.startswith("cuda") and getattr(version, "hip", None) and "cuda:0" not in devices():
        return "hip" + name.removeprefix("cuda")
    return name


def download(queue: Queue, view: ArrayView, dtype: Any) -> NDArray[Any]:
    """A NumPy copy of a device array of NumPy's `dtype`. A narrow float becomes float32."""
    if view.dtype in NARROW_FLOATS:
        narrow = queue_on("cpu", 0, 0).allocate(view.dtype, view.shape)
        queue.copy(view, narrow).wait()
        return download(queue_on("cpu", 0, 0), in_float32(narrow), np.dtype(np.float32)).reshape(view.shape)
    host = np.empty(view.shape, np.int64 if view.dtype is DType.time64 else view.dtype.name)
    queue.copy(view, ArrayView.of_buffer(host, view.dtype)).wait()
    return host.view(dtype.newbyteorder("=")) if view.dtype is DType.time64 else host


def capture_error(argument: str) -> DeviceError:
    return DeviceError(
        f"{argument}: expected a stream that is not being captured into a graph, found one that is; "
        "call Ogive before or after the capture"
    )


class Library(Protocol):
    """The defaults suit a library with no streams, whose results are NumPy arrays."""

    #: True if Ogive runs on the library's stream, which orders later work and reuse of memory without a wait.
    stream_ordered: bool = False
    #: False if Ogive may write only to arrays that it has just allocated.
    mutable: bool = True

    def columns(self, argument: str, array: Any) -> list[tuple[Any, Any]] | None:
        """The name and values of each column, or None if `array` is not a table."""
        return None

    def unmask(self, argument: str, array: Any) -> tuple[Any, Any]:
        """Splits an array into its values and its mask (True where a value is missing) or None."""
        return array, None

    def without_gradient(self, array: Any) -> Any:
        """The same values, for a result that cannot depend on their gradient."""
        return array

    def accept(self, argument: str, array: Any) -> Any:
        """Returns the array to pass to `view`. Raises if its memory does not hold its values."""
        return array

    def view(self, array: Any, dtype: DType) -> ArrayView: ...

    def view_to_fill(self, array: Any, dtype: DType) -> ArrayView:
        """A writable view of an array from `empty`."""
        return self.view(array, dtype)

    def stream(self, array: Any) -> Any:
        """An identifier of the stream that orders work on `array`, to compare with that of other arrays."""
        return None

    def queue(self, array: Any, threads: int) -> Queue:
        """A queue on the device of `array`, whose work runs after any pending work on `array`."""

    def empty(self, like: Any, shape: int | tuple[int, ...], dtype: Any) -> Any:
        """A new array on the device of `like`. `dtype` is NumPy's or the library's own."""
        return np.empty(shape, dtype)

    def placeholder(self, like: Any) -> Any:
        """A tiny array that records the library and device of `like`, without keeping `like` alive."""
        return self.empty(like, 1, np.dtype(np.int64))

    def from_host(self, like: Any, values: NDArray[Any]) -> Any:
        """A copy of `values` on the device of `like`."""
        return values.copy()

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array)

    def to_float64(self, array: Any) -> Any:
        """A copy rounded to float64, on the same device if it supports float64."""
        return array.astype(np.float64)

    def converted(self, array: Any, dtype: Any) -> Any:
        """A copy cast to `dtype`, on the same device."""
        copy = self.empty(array, tuple(array.shape), dtype)
        with np.errstate(invalid="ignore"):
            copy[...] = array
        return copy

    def as_result(self, name: str, array: Any) -> Any:
        """Converts a finished array to the form that the caller gets. Raises if a value would change."""
        return array

    def computing(self) -> contextlib.AbstractContextManager[None]:
        """A context in which the library's own operations do not narrow 64-bit dtypes, as JAX's would."""
        return contextlib.nullcontext()

    def refuse_capture(self, argument: str, array: Any) -> None:
        """Raises if the stream of `array` is being captured into a CUDA graph.

        The C++ library checks too, but only after a copy to or from the host could have broken the capture.
        """
        return

    def on_device_of(self, array: Any) -> contextlib.AbstractContextManager[object]:
        """A context in which the library's own operations run on the device of `array`."""
        return contextlib.nullcontext()

    def namespace(self, array: Any) -> Any:
        """The module of array functions, such as `numpy` or `torch`."""
        return array.__array_namespace__()

    def copy(self, array: Any) -> Any:
        return array.copy()

    def mark_written(self, array: Any) -> None:
        """Reports that Ogive wrote to `array`, if the library tracks changes, as PyTorch's autograd does."""
        return
