"""What Ogive needs from each array library. It imports none of them itself."""

import functools
import sys
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ogive._core import ArrayView, DType, Queue

#: The CPU's own, and that which CUDA and ROCm have pinned.
_DLPACK_HOST_MEMORY = (1, 3, 11)
#: A CUDA or HIP queue holds no more than its stream's address, so one can outlive the stream.
_queue_on = functools.lru_cache(maxsize=64)(Queue)


def is_masked_array(array: Any) -> bool:
    """Importing numpy.ma is slow, and until someone has there are no masked arrays."""
    return "numpy.ma" in sys.modules and isinstance(array, np.ma.MaskedArray)


def _refuse_rounded_integers(argument: str, items: Any, converted: NDArray[Any]) -> None:
    large = abs(converted) >= 2.0**53
    for item in np.asarray(items, dtype=object)[large] if large.any() else ():
        if isinstance(item, int | np.integer) and float(item) != int(item):
            raise ValueError(
                f"{argument}: expected numbers that one dtype holds, found {item}, which float64 would "
                "round; pass an int64 or uint64 array"
            )


class Library(Protocol):
    #: Whether later work on its arrays, and reuse of their memory, follows Ogive's without a wait.
    stream_ordered: bool

    def unmask(self, array: Any) -> tuple[Any, Any]:
        """The values of an array, and its mask or None."""
        return array, None

    def accept(self, argument: str, array: Any) -> Any:
        """The array to read, or an error if reading its memory would not give its values."""

    def view(self, array: Any, dtype: DType) -> ArrayView: ...

    def stream(self, array: Any) -> Any:
        """Something that is equal for arrays whose work is ordered together."""

    def queue(self, array: Any, threads: int) -> Queue:
        """A queue for a device array, whose work follows what is pending on that array."""

    def empty(self, like: Any, shape: int | tuple[int, ...], dtype: Any) -> Any:
        """A new array where `like` is. `dtype` is NumPy's or the library's own."""

    def from_host(self, like: Any, values: NDArray[Any]) -> Any:
        """A copy of `values` where `like` is."""

    def to_host(self, array: Any) -> NDArray[Any]: ...

    def to_float64(self, array: Any) -> Any:
        """A rounded copy, in the same place."""
        return array.astype(np.float64)

    def namespace(self, array: Any) -> Any:
        """The module with the functions for its arrays."""
        return array.__array_namespace__()

    def copy(self, array: Any) -> Any:
        return array.copy()

    def mark_written(self, array: Any) -> None:
        """Tell a library that tracks changes about one."""
        return


class NumPy(Library):
    stream_ordered = False

    def unmask(self, array: Any) -> tuple[Any, Any]:
        if type(array) is np.ndarray or not is_masked_array(array):
            return array, None
        return array.data, None if array.mask is np.ma.nomask else np.asarray(array.mask)

    def accept(self, argument: str, array: Any) -> Any:
        if type(array) is np.ndarray:
            return array
        if is_masked_array(array) and np.ma.is_masked(array):
            raise TypeError(
                f"{argument}: expected no masked values, found some; pass {argument}.compressed()"
            )
        if hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] not in _DLPACK_HOST_MEMORY:
            raise TypeError(
                f"{argument}: expected a device array of PyTorch, CuPy, dpctl or dpnp, "
                f"found {type(array).__name__}"
            )
        try:
            converted = np.asarray(array)
        except ValueError as error:
            raise ValueError(f"{argument}: expected an array of numbers: {error}") from None
        if isinstance(array, list | tuple) and converted.dtype == np.float64:
            _refuse_rounded_integers(argument, array, converted)
        return converted

    def view(self, array: Any, dtype: DType) -> ArrayView:
        return ArrayView.of_buffer(array, dtype, not array.dtype.isnative)

    def stream(self, array: Any) -> Any:
        return None

    def queue(self, array: Any, threads: int) -> Queue:
        return Queue("cpu", 0, threads)

    def empty(self, like: Any, shape: int | tuple[int, ...], dtype: Any) -> Any:
        return np.empty(shape, dtype)

    def from_host(self, like: Any, values: NDArray[Any]) -> Any:
        return values.copy()

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array)


class Torch(Library):
    stream_ordered = True

    def __init__(self) -> None:
        self._torch = sys.modules["torch"]
        self._gpu = "hip" if self._torch.version.hip else "cuda"

    def accept(self, argument: str, array: Any) -> Any:
        if array.requires_grad and self._torch.is_grad_enabled():
            raise ValueError(
                f"{argument}: expected a tensor that needs no gradient, found one that does; detach it"
            )
        if array.layout is not self._torch.strided or not (array.is_cuda or array.is_cpu):
            raise TypeError(
                f"{argument}: expected a dense CPU or CUDA tensor, found {array.layout} on {array.device}"
            )
        if array.is_neg() or array.is_conj():
            raise ValueError(
                f"{argument}: expected a tensor that holds its values, found a lazy negation or conjugate; "
                "resolve_neg or resolve_conj it"
            )
        return array

    def view(self, array: Any, dtype: DType) -> ArrayView:
        width = array.element_size()
        strides = [stride * width for stride in array.stride()]
        device, owner = (f"{self._gpu}:{array.get_device()}", None) if array.is_cuda else ("cpu", array)
        return ArrayView.of_pointer(array.data_ptr(), dtype, array.shape, strides, device, True, owner)

    def stream(self, array: Any) -> Any:
        # The public current_stream makes an object, which takes a fifth of a small call.
        return self._torch._C._cuda_getCurrentRawStream(array.get_device())

    def queue(self, array: Any, threads: int) -> Queue:
        return _queue_on(f"{self._gpu}:{array.get_device()}", self.stream(array), threads)

    def empty(self, like: Any, shape: int | tuple[int, ...], dtype: Any) -> Any:
        return like.new_empty(shape, dtype=self._own_dtype(dtype))

    @functools.cache  # noqa: B019 - there is one instance, which lives as long as the process
    def _own_dtype(self, dtype: Any) -> Any:
        return getattr(self._torch, dtype.name) if isinstance(dtype, np.dtype) else dtype

    def from_host(self, like: Any, values: NDArray[Any]) -> Any:
        return self._torch.from_numpy(values.copy()).to(like.device, non_blocking=True)

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray((array.float() if array.dtype is self._torch.bfloat16 else array).detach().cpu())

    def to_float64(self, array: Any) -> Any:
        return array.to(self._torch.float64)

    def namespace(self, array: Any) -> Any:
        return self._torch

    def copy(self, array: Any) -> Any:
        return array.clone()

    def mark_written(self, array: Any) -> None:
        if not array.is_inference():
            self._torch.autograd.graph.increment_version(array)


class CuPy(Library):
    stream_ordered = True

    def __init__(self) -> None:
        self._cupy = sys.modules["cupy"]
        self._gpu = "hip" if self._cupy.cuda.runtime.is_hip else "cuda"

    def accept(self, argument: str, array: Any) -> Any:
        return array

    def view(self, array: Any, dtype: DType) -> ArrayView:
        return ArrayView.of_pointer(
            array.data.ptr, dtype, array.shape, array.strides, self._device(array), True
        )

    def _device(self, array: Any) -> str:
        return f"{self._gpu}:{array.device.id}"

    def stream(self, array: Any) -> Any:
        return self._cupy.cuda.get_current_stream(array.device.id).ptr

    def queue(self, array: Any, threads: int) -> Queue:
        return _queue_on(self._device(array), self.stream(array), threads)

    def empty(self, like: Any, shape: int | tuple[int, ...], dtype: Any) -> Any:
        with like.device:
            return self._cupy.empty(shape, dtype)

    def from_host(self, like: Any, values: NDArray[Any]) -> Any:
        with like.device:
            return self._cupy.asarray(values)

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array.get())

    def namespace(self, array: Any) -> Any:
        return self._cupy

    def copy(self, array: Any) -> Any:
        with array.device:
            return array.copy()


class Usm(Library):
    """dpctl and dpnp, through __sycl_usm_array_interface__. A call waits for the queue, then for itself.

    Where the device has no float64, such results are NumPy arrays, since rounded ones would not be exact.
    """

    stream_ordered = False

    def accept(self, argument: str, array: Any) -> Any:
        if not hasattr(array, "__array_namespace__") or not hasattr(array, "sycl_queue"):
            raise TypeError(
                f"{argument}: expected a dpctl or dpnp array, found {type(array).__name__}; wrap it in one"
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


@functools.cache
def _instance(library: type[Library]) -> Library:
    return library()


@functools.lru_cache(maxsize=256)
def library_of(kind: type) -> Library:
    """The library of arrays of this class. NumPy takes whatever no other does."""
    if "torch" in sys.modules and issubclass(kind, sys.modules["torch"].Tensor):
        return _instance(Torch)
    if "cupy" in sys.modules and issubclass(kind, sys.modules["cupy"].ndarray):
        return _instance(CuPy)
    return _instance(Usm if hasattr(kind, "__sycl_usm_array_interface__") else NumPy)


def namespace_of(array: Any) -> Any:
    return library_of(array.__class__).namespace(array)
