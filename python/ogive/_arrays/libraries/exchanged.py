"""The adapter for GPU arrays known only through `__dlpack__` or `__cuda_array_interface__`, such as Numba's.

Ogive reads and writes them on their device. Neither protocol can allocate, so results are NumPy arrays.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.dtypes import NARROW_FLOATS, every_dtype, require_dtype
from ogive._arrays.libraries.base import Library, download, queue_on
from ogive._core import ArrayView, DType, Queue
from ogive._errors import bad_type

#: DLPack device types of host memory: ordinary, pinned by CUDA, and pinned by ROCm.
_DLPACK_HOST = (1, 3, 11)
#: DLPack device types of CUDA, ROCm and CUDA managed memory: the back end, and DLPack's default stream.
_DLPACK_GPUS = {2: ("cuda", 1), 10: ("hip", 0), 13: ("cuda", 1)}


class DeviceArray:
    """GPU memory that another library exported, with no work pending on it. `view` keeps the memory alive."""

    def __init__(self, view: ArrayView, dtype: Any) -> None:
        self.view, self.dtype, self.shape = view, dtype, view.shape

    def __getitem__(self, slices: tuple[slice, ...]) -> "DeviceArray":
        """Slices the leading dimensions. Steps are not supported."""
        kept = [range(length)[part] for length, part in zip(self.shape, slices, strict=False)]
        offset = sum(part.start * stride for part, stride in zip(kept, self.view.strides, strict=False))
        shape = [*map(len, kept), *self.shape[len(kept) :]]
        return DeviceArray(self.view.restrided(shape, self.view.strides, offset), self.dtype)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """A copy on the host, for small arguments such as edges."""
        return np.asarray(download(queue_on(self.view.device, 0, 0), self.view, self.dtype), dtype)


def from_exchange_protocols(argument: str, array: Any) -> DeviceArray | NDArray[Any] | None:
    """Imports the memory that `array` exports. Returns None if `numpy.asarray` should convert it instead."""
    if isinstance(array, np.ndarray):
        return None
    if hasattr(array, "__dlpack_device__"):
        device_type = array.__dlpack_device__()[0]
        if device_type not in _DLPACK_HOST:
            return _from_dlpack(argument, array, device_type)
        converts_itself = hasattr(array, "__array__") or hasattr(array, "__array_interface__")
        return None if converts_itself else np.from_dlpack(array)
    interface = getattr(array, "__cuda_array_interface__", None)
    return None if interface is None else _from_cuda_array_interface(argument, array, interface)


def _from_dlpack(argument: str, array: Any, device_type: int) -> DeviceArray:
    if device_type not in _DLPACK_GPUS or not hasattr(array, "__dlpack__"):
        raise bad_type(
            argument,
            "a device array of PyTorch, CuPy, JAX, dpctl or dpnp, or one that exports CUDA or ROCm memory",
            f"{type(array).__name__} on DLPack device type {int(device_type)}",
        )
    kind, default_stream = _DLPACK_GPUS[device_type]
    view = _core.view_of_dlpack(argument, array.__dlpack__(stream=default_stream), kind)
    _wait_for_stream(view, 0)
    return DeviceArray(view, view.dtype.name if view.dtype in NARROW_FLOATS else np.dtype(view.dtype.name))


def _from_cuda_array_interface(argument: str, array: Any, interface: Any) -> DeviceArray | NDArray[Any]:
    if interface.get("mask") is not None:
        raise bad_type(argument, "a device array with no mask", "one", "pass the mask as where=")
    dtype, shape = np.dtype(interface["typestr"]), interface["shape"]
    if not dtype.isnative:
        raise bad_type(argument, "a device array in native byte order", dtype.str)
    if 0 in shape:  # an empty array has no address from which to find its device
        return np.empty(shape, dtype)
    address, read_only = interface["data"]
    view = ArrayView.of_pointer(
        address,
        require_dtype(argument, dtype, every_dtype),
        shape,
        interface.get("strides") or (),
        _core.cuda_device_of(argument, address),
        not read_only,
        array,
    )
    _wait_for_stream(view, interface.get("stream") or 0)
    return DeviceArray(view, dtype)


def _wait_for_stream(view: ArrayView, stream: int) -> None:
    """Waits for the exporter's pending work, so that the array can be used on any other stream."""
    _core.wait_for_queue(queue_on(view.device, stream, 0))


class ExchangeProtocols(Library):
    def view(self, array: DeviceArray, dtype: DType) -> ArrayView:
        return array.view

    def queue(self, array: DeviceArray, threads: int) -> Queue:
        return queue_on(array.view.device, 0, threads)

    def empty(self, like: Any, shape: int | tuple[int, ...], dtype: Any) -> Any:
        if isinstance(dtype, str):
            raise bad_type("result", "a dtype that NumPy has", dtype)
        return super().empty(like, shape, dtype)

    def placeholder(self, like: DeviceArray) -> Any:
        view = ArrayView.of_pointer(0, DType.int64, [0], device=like.view.device)
        return DeviceArray(view, np.dtype(np.int64))

    def converted(self, array: Any, dtype: Any) -> Any:
        with np.errstate(invalid="ignore"):
            return np.asarray(array, dtype)

    def to_float64(self, array: Any) -> Any:
        return self.converted(array, np.float64)
