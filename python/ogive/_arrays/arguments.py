"""Checks and converts small arguments: numbers, times, option names and short sequences, from any library."""

import datetime
import enum
import math
import numbers
import operator
from typing import Any, TypeVar

import numpy as np

from ogive._arrays.dtypes import find_dtype
from ogive._arrays.libraries import library_of
from ogive._arrays.libraries.containers import numpy_time
from ogive._core import DType
from ogive._errors import bad_type, bad_value

_Choice = TypeVar("_Choice", bound=enum.Enum)
_NOT_REAL = (None, DType.time64, DType.complex64, DType.complex128)


def is_sequence(value: Any) -> bool:
    if (
        hasattr(value, "__len__")
        or hasattr(value, "__dlpack__")
        or hasattr(value, "__cuda_array_interface__")
    ):
        return getattr(value, "ndim", 1) != 0 and not isinstance(value, str | dict | set)
    return False


def scalar(name: str, value: Any) -> Any:
    """Converts a 0-D array such as `a.min()`, or a time, to a Python or NumPy scalar. Other values pass."""
    if isinstance(value, float | int | np.generic):
        return value
    if isinstance(value, datetime.date | datetime.timedelta):
        return numpy_time(value)
    if getattr(value, "ndim", None) != 0 and not hasattr(value, "as_py"):  # Arrow's scalars have no ndim
        return value
    library = library_of(value.__class__)
    array = library.accept(name, value)
    if isinstance(array, np.ndarray):
        return array[()]
    with library.on_device_of(array):
        return array.item() if hasattr(array, "item") else library.to_host(array).item()


def on_host(name: str, value: Any) -> Any:
    """Converts arrays and scalars of any library to NumPy's, also inside nested lists and tuples."""
    if isinstance(value, list | tuple):
        return [on_host(name, each) for each in value]
    if not is_sequence(value):
        return scalar(name, value)
    library = library_of(value.__class__)
    return library.to_host(library.accept(name, value))


def integer(name: str, value: Any) -> int:
    try:
        return operator.index(value if type(value) is int else scalar(name, value))
    except TypeError:
        raise bad_type(name, "an integer", repr(value)) from None


def positive_int32(name: str, value: Any) -> int:
    number = value if type(value) is int else integer(name, value)
    if not 1 <= number < 2**31:
        raise bad_value(name, "a positive integer below 2**31", str(number))
    return number


def real_number(name: str, value: Any) -> Any:
    """Converts a real number to a float. NumPy numbers pass, since their dtype decides that of the edges."""
    number = scalar(name, value)
    from_numpy = isinstance(number, np.generic)
    if not (find_dtype(number.dtype) not in _NOT_REAL if from_numpy else isinstance(number, numbers.Real)):
        raise bad_type(name, "a real number", repr(number))
    try:
        return number if isinstance(number, np.number) else float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def choice(name: str, value: Any, choices: type[_Choice]) -> _Choice:
    if not isinstance(value, str) or value not in choices.__members__:
        raise bad_value(name, f"one of {', '.join(map(repr, choices.__members__))}", repr(value), comma=";")
    return choices[value]
