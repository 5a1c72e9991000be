"""The adapter for dense PyTorch tensors, on the CPU, CUDA or ROCm."""

import functools
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._arrays.dtypes import is_narrow_float
from ogive._arrays.libraries.base import Library, capture_error, queue_on
from ogive._core import ArrayView, DType, Queue, current_tensor_stream, use_tensors, view_directly
from ogive._errors import bad_type, bad_value


def _has_memory(tensor: Any) -> bool:
    """False for wrapper subclasses, fake and freed tensors (null address), and in `vmap` (no storage)."""
    try:
        storage_address = tensor.data_ptr() - tensor.storage_offset() * tensor.element_size()
    except RuntimeError:
        return False
    return bool(storage_address > 0 or tensor.numel() == 0)


class Torch(Library):
    stream_ordered = True

    def __init__(self) -> None:
        self._torch = sys.modules["torch"]
        self._gpu = "hip" if self._torch.version.hip else "cuda"
        view_directly(self._torch.Tensor, self, by_buffer=False, accepts=self._accepts)
        dtypes = self._torch.int64, self._torch.float32, self._torch.float64
        self._has_c_exchange = use_tensors(self._torch.Tensor, *dtypes)

    def _accepts(self, array: Any, address: int) -> bool:
        """Whether `accept` would pass a tensor whose memory PyTorch has just described."""
        return not (
            array.requires_grad
            or array.is_neg()
            or array.is_conj()
            or address <= array.storage_offset() * array.itemsize
            or (array.is_cuda and self._torch.cuda.is_current_stream_capturing())
        )

    def without_gradient(self, array: Any) -> Any:
        return array.detach() if array.requires_grad else array

    def accept(self, argument: str, array: Any) -> Any:
        if array.requires_grad and self._torch.is_grad_enabled():
            raise bad_value(
                argument, "a tensor that needs no gradient", "one that does", "detach it, or use ogive.torch"
            )
        if array.layout is not self._torch.strided or array.is_nested or not (array.is_cuda or array.is_cpu):
            layout = "a nested one" if array.is_nested else array.layout
            raise bad_type(argument, "a dense CPU or CUDA tensor", f"{layout} on {array.device}")
        if array.is_neg() or array.is_conj():
            raise bad_value(
                argument,
                "a tensor that holds its values",
                "a lazy negation or conjugate",
                "resolve_neg or resolve_conj it",
            )
        if not _has_memory(array):
            raise bad_type(
                argument,
                "a tensor with memory of its own",
                f"a {type(array).__name__} with none",
                "pass the plain tensor that it wraps, such as a DTensor's to_local() or full_tensor()",
            )
        self.refuse_capture(argument, array)
        return array

    def refuse_capture(self, argument: str, array: Any) -> None:
        if array.is_cuda and self._torch.cuda.is_current_stream_capturing():
            raise capture_error(argument)

    def view(self, array: Any, dtype: DType) -> ArrayView:
        width = array.element_size()
        strides = [stride * width for stride in array.stride()]
        device, owner = (f"{self._gpu}:{array.get_device()}", None) if array.is_cuda else ("cpu", array)
        return ArrayView.of_pointer(array.data_ptr(), dtype, array.shape, strides, device, True, owner)

    def stream(self, array: Any) -> Any:
        # current_stream() builds a Stream object, which costs a fifth of a small call's time.
        if self._has_c_exchange:
            return current_tensor_stream(f"{self._gpu}:{array.get_device()}")
        return self._torch.cuda.current_stream(array.device).cuda_stream

    def queue(self, array: Any, threads: int) -> Queue:
        return queue_on(f"{self._gpu}:{array.get_device()}", self.stream(array), threads)

    def empty(self, like: Any, shape: int | tuple[int, ...], dtype: Any) -> Any:
        return like.new_empty(shape, dtype=self._own_dtype(dtype))

    @functools.cache  # noqa: B019 - there is one instance, which lives as long as the process
    def _own_dtype(self, dtype: Any) -> Any:
        return getattr(self._torch, dtype.name) if isinstance(dtype, np.dtype) else dtype

    def from_host(self, like: Any, values: NDArray[Any]) -> Any:
        return self._torch.from_numpy(values.copy()).to(like.device, non_blocking=True)

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray((array.float() if is_narrow_float(array.dtype) else array).detach().cpu())

    def to_float64(self, array: Any) -> Any:
        return array.to(self._torch.float64)

    def namespace(self, array: Any) -> Any:
        return self._torch

    def copy(self, array: Any) -> Any:
        return array.clone()

    def mark_written(self, array: Any) -> None:
        if not array.is_inference():
            self._torch.autograd.graph.increment_version(array)
