"""From the element types of array libraries to Ogive's."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ogive._core import DType, refuse_dtype

Supported = Callable[[], list[DType]]


def every_dtype() -> list[DType]:
    return list(DType)


def only_bool() -> list[DType]:
    return [DType.bool]


@functools.lru_cache(maxsize=256)
def find_dtype(dtype: Any) -> DType | None:
    """Ogive's name for a dtype of NumPy or PyTorch, if it has one."""
    if isinstance(dtype, np.dtype):
        return DType.time64 if dtype.kind in "mM" else DType.__members__.get(dtype.name)
    return DType.__members__.get(str(dtype).removeprefix("torch."))


@functools.lru_cache(maxsize=256)
def require_dtype(argument: str, dtype: Any, supported: Supported) -> DType:
    """The same, or a TypeError that lists what the call supports."""
    found = find_dtype(dtype)
    if found is None or found not in supported():
        refuse_dtype(argument, str(dtype), supported())
    return found


def is_time(dtype: Any) -> bool:
    return find_dtype(dtype) is DType.time64
