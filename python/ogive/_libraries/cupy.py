import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._core import ArrayView, DType, Queue
from ogive._libraries.base import Library, queue_on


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
        return queue_on(self._device(array), self.stream(array), threads)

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
