"""The adapter for JAX, which does not expose its streams: a call waits for its inputs and for its own work.

Results are allocated at full precision whatever `jax_enable_x64` says, and narrowed only by `as_result`.
"""

import contextlib
import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._arrays.dtypes import is_narrow_float
from ogive._arrays.libraries.base import Library, queue_on
from ogive._core import ArrayView, DType, Queue, in_ieee_mode
from ogive._errors import bad_type, bad_value

#: Ogive's device name for each DLPack device type.
_DEVICES = {1: "cpu", 2: "cuda:{}", 10: "hip:{}"}


class Jax(Library):
    mutable = False

    def __init__(self) -> None:
        self._jax = sys.modules["jax"]

    @contextlib.contextmanager
    def computing(self) -> Iterator[None]:
        """Also evaluates eagerly, since a function that is being traced may call Ogive on a constant."""
        with self._jax.ensure_compile_time_eval(), self._jax.enable_x64(True):
            yield

    def accept(self, argument: str, array: Any) -> Any:
        if isinstance(array, self._jax.core.Tracer):
            raise bad_type(
                argument,
                "a JAX array that holds values",
                "a tracer",
                "inside jit, grad and vmap, use ogive.jax",
            )
        if array.is_deleted():
            raise bad_value(argument, "a JAX array that holds values", "a deleted one")
        if len(array.devices()) > 1:
            raise bad_value(
                argument,
                "a JAX array on one device",
                f"one on {len(array.devices())}",
                "gather it with jax.device_put, or fill a Histogram with each shard",
            )
        if not isinstance(array.dtype, np.dtype):
            raise bad_type(argument, "numbers", str(array.dtype))
        if array.device.platform == "tpu" or array.__dlpack_device__()[0] not in _DEVICES:
            raise bad_type(
                argument,
                "a JAX array in the memory of a CPU or of a CUDA or ROCm GPU",
                f"one in {array.sharding.memory_kind} memory of {array.device}",
            )
        return array.block_until_ready()

    def view(self, array: Any, dtype: DType, *, writable: bool = False) -> ArrayView:
        order = array.format.layout.major_to_minor
        strides = [
            math.prod(array.shape[minor] for minor in order[order.index(dimension) + 1 :]) * array.itemsize
            for dimension in range(array.ndim)
        ]
        address = array.unsafe_buffer_pointer() if array.size else 0
        return ArrayView.of_pointer(address, dtype, array.shape, strides, _device(array), writable, array)

    def view_to_fill(self, array: Any, dtype: DType) -> ArrayView:
        return self.view(array, dtype, writable=True)

    def queue(self, array: Any, threads: int) -> Queue:
        return queue_on(_device(array), 0, threads)

    def empty(self, like: Any, shape: int | tuple[int, ...], dtype: Any) -> Any:
        """Writing to new zeros is safe: no other array shares their buffer, as JAX's donation requires."""
        with self.computing(), self._jax.default_device(like.device):
            return self._jax.device_put(self._jax.numpy.zeros(shape, dtype), like.device).block_until_ready()

    def from_host(self, like: Any, values: NDArray[Any]) -> Any:
        with self.computing():
            return self._jax.device_put(values.copy(), like.device).block_until_ready()

    def to_host(self, array: Any) -> NDArray[Any]:
        values = np.asarray(array)
        return values.astype(np.float32) if is_narrow_float(values.dtype) else values

    def to_float64(self, array: Any) -> Any:
        return self.converted(array, np.float64)

    def converted(self, array: Any, dtype: Any) -> Any:
        if _device(array) == "cpu":  # JAX's own cast flushes denormals to zero on the CPU
            return self.from_host(array, self.to_host(array).astype(dtype))
        with self.computing():
            return array.astype(dtype).block_until_ready()

    def as_result(self, name: str, array: Any) -> Any:
        dtype = self._jax.dtypes.canonicalize_dtype(array.dtype)
        if dtype == array.dtype:
            return array
        if dtype.kind in "iu" and _device(array) != "cpu":  # may be as large as the input: stay on the GPU
            narrow = self.converted(array, dtype)
            with self.computing():
                if (narrow.astype(array.dtype) == array).all():
                    return narrow
        return self.from_host(array, in_ieee_mode(_narrowed, name, self.to_host(array), dtype))


def _device(array: Any) -> str:
    kind, index = array.__dlpack_device__()
    return _DEVICES[kind].format(index)


def _narrowed(name: str, values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    with np.errstate(all="ignore"):
        narrow = values.astype(dtype)
    changed = np.zeros(values.shape, bool)
    for part in (np.real, np.imag) if dtype.kind == "c" else (np.real,):
        changed |= (part(narrow) != part(values)) & ~np.isnan(part(values))
    if changed.any():
        raise bad_value(
            name,
            f"values that JAX's {dtype} holds",
            f"the {values.dtype} {values.flat[changed.argmax()]}",
            "call jax.config.update('jax_enable_x64', True) first",
        )
    return narrow
