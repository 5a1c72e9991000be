"""Maps NumPy's and PyTorch's dtypes to the C++ library's `DType`, and lists those each operation takes."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._core import DType, refuse_dtype
from ogive._errors import bad_value

Supported = Callable[[], list[DType]]

NARROW_FLOATS = (DType.bfloat16, DType.float8_e4m3fn, DType.float8_e5m2)

_SUPPORTED: dict[str, Supported] = {
    "histogram": _core.histogram_dtypes,
    "weights": _core.weight_dtypes,
    "bincount": _core.bincount_dtypes,
    "digitize": _core.histogram_dtypes,
    "kde": _core.kde_dtypes,
    "adjacent_difference": _core.adjacent_difference_dtypes,
    "diff": _core.diff_dtypes,
}


def every_dtype() -> list[DType]:
    return list(DType)


def number_dtypes() -> list[DType]:
    """Bools and real numbers."""
    return [dtype for dtype in _core.histogram_dtypes() if dtype is not DType.time64]


@functools.lru_cache(maxsize=256)
def find_dtype(dtype: Any) -> DType | None:
    """The `DType` for a NumPy or PyTorch dtype, or None if there is none."""
    if isinstance(dtype, np.dtype):
        return DType.time64 if dtype.kind in "mM" else DType.__members__.get(dtype.name)
    return DType.__members__.get(str(dtype).removeprefix("torch."))


@functools.lru_cache(maxsize=256)
def require_dtype(argument: str, dtype: Any, supported: Supported) -> DType:
    """Like `find_dtype`, but raises a TypeError that lists the `supported` dtypes for any other."""
    found = find_dtype(dtype)
    if found is None or found not in supported():
        refuse_dtype(argument, str(dtype), supported())
    return found


def is_narrow_float(dtype: Any) -> bool:
    """Whether it is a float that NumPy itself lacks. float32 holds all its values."""
    return find_dtype(dtype) in NARROW_FLOATS


def is_time(dtype: Any) -> bool:
    return find_dtype(dtype) is DType.time64


def as_samples(numbers: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """An array of `dtype` from sample values that the C++ library returned, with times as int64 ticks."""
    native = dtype.newbyteorder("=")
    return np.array(numbers, np.int64 if is_time(dtype) else native).view(native)


def difference_dtype(dtype: Any) -> Any:
    return np.dtype(dtype.str.replace("M", "m")) if is_time(dtype) else dtype


@functools.cache
def numpy_dtype(dtype: DType) -> np.dtype[Any]:
    """The NumPy dtype to compute in: `dtype` itself, but uint8 for bool and float32 for a narrow float."""
    return np.dtype("uint8" if dtype is DType.bool else "float32" if dtype in NARROW_FLOATS else dtype.name)


def supported_dtypes(operation: str) -> list[str]:
    """The names of the dtypes that an operation accepts. "weights" gives those of a histogram's weights.

    "time64" stands for datetime64 and timedelta64.
    """
    if operation not in _SUPPORTED:
        raise bad_value("operation", f"one of {', '.join(map(repr, _SUPPORTED))}", repr(operation), comma=";")
    return [dtype.name for dtype in _SUPPORTED[operation]()]
