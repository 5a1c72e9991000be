import ctypes
import functools
import inspect
import pathlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.libraries.base import Library
from ogive._core import ArrayView, DType, Queue
from ogive._errors import bad_type

#: sycl::platform::get_platforms(), which every release of the runtime has.
_RUNTIME_FUNCTION = "_ZN4sycl3_V18platform13get_platformsEv"


def _runtime_of(library: str) -> int | None:
    """The address of a function in the SYCL runtime that a shared library is linked to."""
    return ctypes.cast(getattr(ctypes.CDLL(library), _RUNTIME_FUNCTION, 0), ctypes.c_void_p).value


@functools.cache
def _shares_our_runtime(queue_class: type) -> bool:
    """A sycl::queue that one runtime made crashes any other, so this comes before a queue is passed on."""
    ours = pathlib.Path(_core.__file__).with_name("libogive_sycl.so")
    if not ours.exists():
        return True  # opening a queue then says that there is no SYCL back end
    compiled = next(base for base in queue_class.__mro__ if base.__module__.startswith("dpctl."))
    return _runtime_of(inspect.getfile(compiled)) == _runtime_of(str(ours))


class Usm(Library):
    """dpctl and dpnp, through __sycl_usm_array_interface__. A call waits for the queue, then for itself.

    Where the device has no float64, such results are NumPy arrays, since rounded ones would not be exact.
    """

    stream_ordered = False

    def accept(self, argument: str, array: Any) -> Any:
        if not hasattr(array, "__array_namespace__") or not hasattr(array, "sycl_queue"):
            raise bad_type(argument, "a dpctl or dpnp array", str(type(array).__name__), "wrap it in one")
        if not _shares_our_runtime(array.sycl_queue.__class__):
            raise _core.DeviceError(
                f"{argument}: expected an array of a dpctl that uses the same SYCL runtime as Ogive, "
                "found one that uses another libsycl; install the release of dpctl that goes with the "
                "compiler that built Ogive, such as dpctl 0.21 for DPC++ 2025.3"
            )
        return array

    def view(self, array: Any, dtype: DType) -> ArrayView:
        facts = array.__sycl_usm_array_interface__
        width = array.itemsize
        address = facts["data"][0] + facts.get("offset", 0) * width
        strides = [stride * width for stride in facts.get("strides") or ()]
        device = self._open(array, 0).device
        return ArrayView.of_pointer(
            address, dtype, facts["shape"], strides, device, array.flags.writable, array
        )

    def _open(self, array: Any, threads: int) -> Queue:
        return Queue("sycl", array.sycl_queue.addressof_ref(), threads)

    def stream(self, array: Any) -> Any:
        return array.sycl_queue

    def queue(self, array: Any, threads: int) -> Queue:
        array.sycl_queue.wait()
        return self._open(array, threads)

    def empty(self, like: Any, shape: int | tuple[int, ...], dtype: Any) -> Any:
        if not self._holds(like, dtype):
            return np.empty(shape, dtype)
        return like.__array_namespace__().empty(
            shape, dtype=dtype, usm_type=like.usm_type, sycl_queue=like.sycl_queue
        )

    def from_host(self, like: Any, values: NDArray[Any]) -> Any:
        if not self._holds(like, values.dtype):
            return values.copy()
        return like.__array_namespace__().asarray(values, usm_type=like.usm_type, sycl_queue=like.sycl_queue)

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array.__array_namespace__().asnumpy(array))

    def to_float64(self, array: Any) -> Any:
        if not self._holds(array, np.float64):
            return self.to_host(array).astype(np.float64)
        return array.__array_namespace__().astype(array, np.float64)

    def _holds(self, like: Any, dtype: Any) -> bool:
        return dtype not in (np.float64, np.complex128) or bool(like.sycl_device.has_aspect_fp64)
