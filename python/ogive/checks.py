"""Argument checks for authors of other kernels.

Arrays are passed by the name that an error should use, as in `checks.same_size(x=x, weights=weights)`.
None passes. A failure is a ValueError, or a TypeError for a dtype, that says what was expected and found.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ogive import _core
from ogive._arrays.call import Operand, memory_of, output
from ogive._arrays.dtypes import every_dtype, require_dtype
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
    arrays: Mapping[str, Any], operand: Callable[[str, Any], Operand] = memory_of
) -> list[tuple[str, _core.ArrayView | None]]:
    return [
        (name, array if array is None or isinstance(array, _core.ArrayView) else operand(name, array).view)
        for name, array in arrays.items()
    ]


def _same_representation(expected: Any, arrays: Mapping[str, Any]) -> None:
    """NumPy's dtypes also have a byte order and a time unit."""
    for name, array in arrays.items():
        if isinstance(expected, np.dtype) and isinstance(array, np.ndarray) and array.dtype != expected:
            raise bad_type(name, f"dtype {expected}", str(array.dtype))


def _queue(queue: _core.Queue | str) -> _core.Queue:
    return queue if isinstance(queue, _core.Queue) else _core.Queue(str(queue))


def writable(**arrays: Any) -> None:
    """Each can be written, and repeats no element."""
    _core.check_writable(_views(arrays, output))


def c_contiguous(**arrays: Any) -> None:
    """Each lies in C order with no gaps."""
    _core.check_c_contiguous(_views(arrays))


def on_device(queue: _core.Queue | str, /, **arrays: Any) -> None:
    """Each lies on the device of `queue`, or on the one that it names."""
    _core.check_on_device(_queue(queue), _views(arrays))


def ndim(dimensions: int, /, **arrays: Any) -> None:
    """Each has exactly this many dimensions."""
    _core.check_ndim(_views(arrays), dimensions)


def max_ndim(dimensions: int, /, **arrays: Any) -> None:
    """Each has at most this many dimensions."""
    _core.check_max_ndim(_views(arrays), dimensions)


def min_size(elements: int, /, **arrays: Any) -> None:
    """Each has at least this many elements."""
    _core.check_min_size(_views(arrays), elements)


def dtype(expected: Any, /, **arrays: Any) -> None:
    """Each has this dtype, given as its name or as NumPy's or PyTorch's object."""
    if isinstance(expected, type) or (isinstance(expected, str) and expected not in ("bfloat16", "time64")):
        expected = np.dtype(expected)
    _core.check_dtype(_views(arrays), require_dtype("expected", expected, every_dtype))
    _same_representation(expected, arrays)


def same_dtype(**arrays: Any) -> None:
    """All have one dtype."""
    _core.check_same_dtype(_views(arrays))
    _same_representation(next((x.dtype for x in arrays.values() if isinstance(x, np.ndarray)), None), arrays)


def same_size(**arrays: Any) -> None:
    """All have one number of elements."""
    _core.check_same_size(_views(arrays))


def no_overlap(inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> None:
    """No output shares a byte with an input or another output. Exact for 1-D views, and cautious beyond."""
    _core.check_no_overlap(_views(inputs), _views(outputs, output))


def common(queue: _core.Queue | str, inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> None:
    """All are plain C arrays on the queue's device; outputs are writable and overlap nothing."""
    _core.check_common(_queue(queue), _views(inputs), _views(outputs, output))
