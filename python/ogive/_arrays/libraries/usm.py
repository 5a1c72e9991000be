"""The adapter for dpctl and dpnp arrays, which lie in SYCL unified shared memory (USM).

A call waits for the array's queue, and then for its own work. If the device lacks float64, results of that
dtype are NumPy arrays, since rounding them would lose exactness.
"""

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

#: The symbol of sycl::platform::get_platforms(), which every release of the SYCL runtime exports.
_RUNTIME_FUNCTION = "_ZN4sycl3_V18platform13get_platformsEv"


def _runtime_of(library: str) -> int | None:
    """Identifies the SYCL runtime that a shared library links to, by the address of one of its functions."""
    return ctypes.cast(getattr(ctypes.CDLL(library), _RUNTIME_FUNCTION, 0), ctypes.c_void_p).value


@functools.cache
def _shares_our_runtime(queue_class: type) -> bool:
    """Whether dpctl and Ogive use one SYCL runtime. A sycl::queue from one runtime crashes any other."""
    ours = pathlib.Path(_core.__file__).with_name("libogive_sycl.so")
    if not ours.exists():
        return True  # opening the queue will report the missing SYCL back end
    compiled = next(base for base in queue_class.__mro__ if base.__module__.startswith("dpctl."))
    return _runtime_of(inspect.getfile(compiled)) == _runtime_of(str(ours))


class Usm(Library):
    def accept(self, argument: str, array: Any) -> Any:
        if not hasattr(array, "__array_namespace__") or not hasattr(array, "sycl_queue"):
            raise bad_type(argument, "a dpctl or dpnp array", type(array).__name__, "wrap it in one")
        if not _shares_our_runtime(array.sycl_queue.__class__):
            raise _core.DeviceError(
                f"{argument}: expected an array of a dpctl that uses the same SYCL runtime as Ogive, "
                "found one that uses another libsycl; install the release of dpctl that goes with the "
                "compiler that built Ogive, such as dpctl 0.21 for DPC++ 2025.3"
            )
        return array

    def view(self, array: Any, dtype: DType) -> ArrayView:
        info = array.__sycl_usm_array_interface__
        width = array.itemsize
        address = info["data"][0] + info.get("offset", 0) * width
        strides = [stride * width for stride in info.get("strides") or ()]
        device = self._open(array, 0).device
        return ArrayView.of_pointer(
            address, dtype, info["shape"], strides, device, array.flags.writable, array
        )

    def _open(self, array: Any, threads: int) -> Queue:
        return Queue("sycl", array.sycl_queue.addressof_ref(), threads)

    def stream(self, array: Any) -> Any:
        return array.sycl_queue

    def queue(self, array: Any, threads: int) -> Queue:
        array.sycl_queue.wait()
        return self._open(array, threads)

    def empty(self, like: Any, shape: int | tuple[int, ...], dtype: Any) -> Any:
        if not self._supports(like, dtype):
            return np.empty(shape, dtype)
        return like.__array_namespace__().empty(
            shape, dtype=dtype, usm_type=like.usm_type, sycl_queue=like.sycl_queue
        )

    def from_host(self, like: Any, values: NDArray[Any]) -> Any:
        if not self._supports(like, values.dtype):
            return values.copy()
        return like.__array_namespace__().asarray(values, usm_type=like.usm_type, sycl_queue=like.sycl_queue)

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array.__array_namespace__().asnumpy(array))

    def to_float64(self, array: Any) -> Any:
        if not self._supports(array, np.float64):
            return self.to_host(array).astype(np.float64)
        return array.__array_namespace__().astype(array, np.float64)

    def _supports(self, like: Any, dtype: Any) -> bool:
        return dtype not in (np.float64, np.complex128) or bool(like.sycl_device.has_aspect_fp64)
