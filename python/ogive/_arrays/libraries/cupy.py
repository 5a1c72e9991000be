"""The adapter for CuPy, on CUDA or ROCm.

CuPy uses the current device and stream wherever an array lies, so methods first select the array's device.
"""

import contextlib
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._arrays.libraries.base import Library, capture_error, queue_on
from ogive._core import ArrayView, DType, Queue


class CuPy(Library):
    stream_ordered = True

    def __init__(self) -> None:
        self._cupy = sys.modules["cupy"]
        self._gpu = "hip" if self._cupy.cuda.runtime.is_hip else "cuda"

    def accept(self, argument: str, array: Any) -> Any:
        self.refuse_capture(argument, array)
        return array

    def refuse_capture(self, argument: str, array: Any) -> None:
        # On ROCm, is_capturing() is unavailable before CuPy 14.
        if self._gpu == "cuda" and self._current_stream(array).is_capturing():
            raise capture_error(argument)

    def view(self, array: Any, dtype: DType) -> ArrayView:
        device = self._device(array)
        return ArrayView.of_pointer(array.data.ptr, dtype, array.shape, array.strides, device, True)

    def _device(self, array: Any) -> str:
        return f"{self._gpu}:{array.data.device_id}"

    def _current_stream(self, array: Any) -> Any:
        return self._cupy.cuda.get_current_stream(array.data.device_id)

    def stream(self, array: Any) -> Any:
        return self._current_stream(array).ptr

    def queue(self, array: Any, threads: int) -> Queue:
        return queue_on(self._device(array), self.stream(array), threads)

    def empty(self, like: Any, shape: int | tuple[int, ...], dtype: Any) -> Any:
        with like.device:
            return self._cupy.empty(shape, dtype)

    def from_host(self, like: Any, values: NDArray[Any]) -> Any:
        with like.device:
            return self._cupy.asarray(values)

    def to_host(self, array: Any) -> NDArray[Any]:
        with array.device:
            return np.asarray(array.get())

    def to_float64(self, array: Any) -> Any:
        with array.device:
            return super().to_float64(array)

    def converted(self, array: Any, dtype: Any) -> Any:
        with array.device:
            return super().converted(array, dtype)

    def on_device_of(self, array: Any) -> contextlib.AbstractContextManager[object]:
        device: contextlib.AbstractContextManager[object] = array.device
        return device

    def namespace(self, array: Any) -> Any:
        return self._cupy

    def copy(self, array: Any) -> Any:
        with array.device:
            return array.copy()
