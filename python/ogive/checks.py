"""Argument checks for authors of other kernels.

Pass arrays by keyword, as in `checks.same_size(x=x, weights=weights)`: errors use the keyword as the name.
None passes every check. A failure is a ValueError (TypeError for a dtype) saying what was expected and found.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ogive import _core
from ogive._arrays.call import Operand, output, plain_operand
from ogive._arrays.dtypes import every_dtype, is_narrow_float, require_dtype
from ogive._arrays.libraries.base import device_name
from ogive._errors import bad_type

__all__ = [
    "c_contiguous",
    "common",
    "dtype",
    "max_ndim",
    "min_size",
    "ndim",
    "no_overlap",
    "on_device",
    "same_dtype",
    "same_size",
    "writable",
]


def _views(
    arrays: Mapping[str, Any], operand: Callable[[str, Any], Operand] = plain_operand
) -> list[tuple[str, _core.ArrayView | None]]:
    return [
        (name, array if array is None or isinstance(array, _core.ArrayView) else operand(name, array).view)
        for name, array in arrays.items()
    ]


def _same_representation(expected: Any, arrays: Mapping[str, Any]) -> None:
    """Compares byte order and time unit, which NumPy's dtypes have and `DType` lacks."""
    for name, array in arrays.items():
        if isinstance(expected, np.dtype) and isinstance(array, np.ndarray) and array.dtype != expected:
            raise bad_type(name, f"dtype {expected}", str(array.dtype))


def _queue(queue: _core.Queue | str) -> _core.Queue:
    return queue if isinstance(queue, _core.Queue) else _core.Queue(device_name(queue))


def writable(**arrays: Any) -> None:
    """Checks that each array is writable, and that no two of its elements share memory."""
    _core.check_writable(_views(arrays, output))


def c_contiguous(**arrays: Any) -> None:
    """Checks that each array is C-contiguous."""
    _core.check_c_contiguous(_views(arrays))


def on_device(queue: _core.Queue | str, /, **arrays: Any) -> None:
    """Checks that each array is on the device of `queue`, which may also be a device name."""
    _core.check_on_device(_queue(queue), _views(arrays))


def ndim(dimensions: int, /, **arrays: Any) -> None:
    """Checks that each array has exactly this many dimensions."""
    _core.check_ndim(_views(arrays), dimensions)


def max_ndim(dimensions: int, /, **arrays: Any) -> None:
    """Checks that each array has at most this many dimensions."""
    _core.check_max_ndim(_views(arrays), dimensions)


def min_size(elements: int, /, **arrays: Any) -> None:
    """Checks that each array has at least this many elements."""
    _core.check_min_size(_views(arrays), elements)


def dtype(expected: Any, /, **arrays: Any) -> None:
    """Checks that each array has this dtype, given as a name or as a NumPy or PyTorch dtype."""
    if isinstance(expected, type) or (
        isinstance(expected, str) and expected != "time64" and not is_narrow_float(expected)
    ):
        expected = np.dtype(expected)
    _core.check_dtype(_views(arrays), require_dtype("expected", expected, every_dtype))
    _same_representation(expected, arrays)


def same_dtype(**arrays: Any) -> None:
    """Checks that all arrays have the same dtype."""
    _core.check_same_dtype(_views(arrays))
    _same_representation(next((x.dtype for x in arrays.values() if isinstance(x, np.ndarray)), None), arrays)


def same_size(**arrays: Any) -> None:
    """Checks that all arrays have the same number of elements."""
    _core.check_same_size(_views(arrays))


def no_overlap(inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> None:
    """Checks that no output overlaps an input or another output. Exact in 1-D, and conservative otherwise."""
    _core.check_no_overlap(_views(inputs), _views(outputs, output))


def common(queue: _core.Queue | str, inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> None:
    """Runs `c_contiguous`, `on_device`, `writable` and `no_overlap`, and checks alignment and byte order."""
    _core.check_common(_queue(queue), _views(inputs), _views(outputs, output))
