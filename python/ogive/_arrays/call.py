"""The steps that every operation shares: view the arrays, choose the queue, allocate the result, wait."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.arguments import positive_int32
from ogive._arrays.dtypes import Supported, every_dtype, require_dtype
from ogive._arrays.libraries import DeviceArray, Library, as_result, library_of
from ogive._arrays.libraries.base import device_name, queue_on
from ogive._arrays.libraries.tables import column_name
from ogive._arrays.libraries.wrappers import contents_of
from ogive._core import ArrayView, Call, DType, Operand, Queue, view_to_fill
from ogive._errors import bad_type

__all__ = [
    "CPU_QUEUE",
    "Call",
    "Operand",
    "from_host",
    "output",
    "plain_operand",
    "table_columns",
    "to_host",
    "to_numpy",
    "view_to_fill",
]

CPU_QUEUE = Queue()  # the CPU, with a thread for each core


def _adapted(
    name: str, array: Any, supported: Supported | None, masked: bool, detached: bool
) -> tuple[Any, Library, ArrayView, list[ArrayView]]:
    """The fields of an `Operand`, for an array that C++ cannot view by itself."""
    library = library_of(array.__class__)
    array, mask = library.unmask(name, array) if masked else (array, None)
    array = library.accept(name, library.without_gradient(array) if detached else array)
    if type(array) is DeviceArray:
        library = library_of(DeviceArray)
    view = library.view(array, require_dtype(name, array.dtype, supported or every_dtype))
    return array, library, view, [] if mask is None else [library.view(mask, DType.bool)]


def _view_to_fill(array: Any) -> ArrayView:
    return library_of(array.__class__).view_to_fill(array, require_dtype("result", array.dtype, every_dtype))


_core.use_helpers(_adapted, _view_to_fill, queue_on, device_name, positive_int32, DeviceArray)


def table_columns(name: str, array: Any, supported: Supported) -> list[Operand] | None:
    """An operand for each column of a table such as a DataFrame, or None if `array` is not a table."""
    columns = library_of(array.__class__).columns(name, array)
    if not columns:
        return None
    return [Operand(column_name(name, label), column, supported, masked=True) for label, column in columns]


def to_numpy(view: ArrayView) -> NDArray[Any]:
    """Copies a 1-D host array that the C++ library allocated."""
    array = np.empty(view.size, view.dtype.name)
    CPU_QUEUE.copy(view, ArrayView.of_buffer(array, view.dtype))
    return array


def to_host(operand: Operand) -> NDArray[Any]:
    """The operand's array as a NumPy array, which is a copy only if it has to be."""
    library: Library = operand.library
    return library.to_host(operand.array)


def plain_operand(name: str, array: Any, supported: Supported = every_dtype) -> Operand:
    """An operand that ignores the array's unit, for callers that have checked the unit or need none."""
    return Operand(name, array if type(array) is np.ndarray else contents_of(name, array).values, supported)


def output(name: str, array: Any, supported: Supported = every_dtype) -> Operand:
    """An operand to write to. Refuses immutable arrays, and input such as a list, which would be copied."""
    operand = plain_operand(name, array, supported)
    if not operand.library.mutable:
        raise bad_type(name, "an array that can be written", "an immutable one", f"omit {name}")
    if operand.array is not array and not isinstance(array, np.ndarray) and operand.on_host:
        raise bad_type(name, "an array", type(array).__name__)
    return operand


def from_host(call: Call, values: Any, name: str = "result") -> Any:
    """Copies NumPy `values` to a finished result of a call. Dtypes that only NumPy has stay on the host."""
    if values.dtype.kind not in "biufc":
        return values.copy()
    return as_result(name, call.primary.library.from_host(call.primary.array, values))
