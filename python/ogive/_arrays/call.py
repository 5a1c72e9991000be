"""The steps that every operation shares: view the arrays, choose the queue, allocate the result, wait."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._arrays.arguments import positive_int32
from ogive._arrays.dtypes import Supported, every_dtype, require_dtype
from ogive._arrays.libraries import DeviceArray, as_result, library_of
from ogive._arrays.libraries.tables import column_name
from ogive._arrays.libraries.wrappers import contents_of
from ogive._core import ArrayView, DType, Event, Queue
from ogive._errors import bad_type, bad_value

CPU_QUEUE = Queue()  # the CPU, with a thread for each core


class Operand:
    """An array argument: its name, library and `ArrayView`. Only input that is no array is copied.

    With `masked`, the list `nulls` holds a view of the array's mask, if any. Otherwise a masked value raises.
    """

    __slots__ = ("array", "library", "name", "nulls", "on_host", "view")

    def __init__(
        self, name: str, array: Any, supported: Supported = every_dtype, *, masked: bool = False
    ) -> None:
        self.name = name
        self.library = library = library_of(array.__class__)
        self.array, mask = library.unmask(name, array) if masked else (array, None)
        self.array = library.accept(name, self.array)
        if type(self.array) is DeviceArray:
            self.library = library = library_of(DeviceArray)
        self.view = library.view(self.array, require_dtype(name, self.array.dtype, supported))
        self.nulls = [] if mask is None else [library.view(mask, DType.bool)]
        self.on_host = self.view.device == "cpu"

    def column(self, index: int) -> "Operand":
        """A copy whose `view` and `nulls` cover one index of the last dimension. `array` stays whole."""
        column = copy.copy(self)
        column.name = f"{self.name}[:, {index}]"
        column.view, *column.nulls = (
            view.restrided(view.shape[:-1], view.strides[:-1], index * view.strides[-1])
            for view in (self.view, *self.nulls)
        )
        return column


def table_columns(name: str, array: Any, supported: Supported) -> list[Operand] | None:
    """An operand for each column of a table such as a DataFrame, or None if `array` is not a table."""
    columns = library_of(array.__class__).columns(name, array)
    if not columns:
        return None
    return [Operand(column_name(name, label), column, supported, masked=True) for label, column in columns]


def view_to_fill(array: Any) -> ArrayView:
    """A writable view of a newly allocated result, even if its library's arrays are immutable."""
    return library_of(array.__class__).view_to_fill(array, require_dtype("result", array.dtype, every_dtype))


def to_numpy(view: ArrayView) -> NDArray[Any]:
    """Copies a 1-D host array that the C++ library allocated."""
    array = np.empty(view.size, view.dtype.name)
    CPU_QUEUE.copy(view, ArrayView.of_buffer(array, view.dtype))
    return array


def can_broadcast(given: tuple[int, ...], shape: tuple[int, ...]) -> bool:
    added = len(shape) - len(given)
    return added >= 0 and all(own in (1, full) for own, full in zip(given, shape[added:], strict=True))


def broadcast(operand: Operand, shape: tuple[int, ...]) -> ArrayView:
    """A view of `operand` broadcast to `shape` by NumPy's rules. Raises if the shapes do not fit."""
    view = operand.view
    if not can_broadcast(view.shape, shape):
        raise bad_value(operand.name, f"a shape that broadcasts to {shape}", str(view.shape))
    return broadcast_view(view, shape)


def broadcast_view(view: ArrayView, shape: tuple[int, ...]) -> ArrayView:
    """`view` broadcast to `shape` with zero strides. The caller has checked that the shapes fit."""
    strides = [0 if length == 1 else stride for length, stride in zip(view.shape, view.strides, strict=True)]
    return view.restrided(shape, [0] * (len(shape) - len(strides)) + strides)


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


class Call:
    """Chooses the queue for one operation: that of its device arrays if any, else `device`, else the CPU.

    Results get the library and device of the operand `primary`.
    """

    __slots__ = ("_must_wait", "primary", "queue")

    def __init__(self, operands: list[Operand], device: Any, threads: int | None) -> None:
        workers = 0 if threads is None else positive_int32("threads", threads)
        on_device = [operand for operand in operands if not operand.on_host]
        # A DeviceArray has no stream and cannot allocate results, so other device arrays take precedence.
        with_stream = on_device and [
            operand for operand in on_device if type(operand.array) is not DeviceArray
        ]
        self.primary = primary = (with_stream or on_device or operands)[0]
        self._must_wait = len(with_stream) < len(operands) or not primary.library.stream_ordered
        if not on_device:
            named = device is not None or workers
            self.queue = Queue("cpu" if device is None else str(device), 0, workers) if named else CPU_QUEUE
            return
        # device="cpu" is allowed if every device array is a DeviceArray, since the results are then NumPy's.
        if (
            device is not None
            and str(device) not in (primary.view.device, primary.view.device.partition(":")[0])
            and (with_stream or str(device) != "cpu")
        ):
            raise bad_value(
                "device", f"{primary.view.device}, where {primary.name} lies", str(device), "move it first"
            )
        for other in on_device:
            if other.view.device != primary.view.device:
                raise bad_value(
                    other.name, f"an array on {primary.view.device}", f"one on {other.view.device}"
                )
        for other in with_stream[1:]:
            if other.library.stream(other.array) != primary.library.stream(primary.array):
                raise bad_value(other.name, f"the queue or stream of {primary.name}", "a different one")
        self.queue = primary.library.queue(primary.array, workers)

    def empty(self, shape: int | tuple[int, ...], dtype: Any) -> tuple[Any, ArrayView]:
        """Allocates a result, and returns it with a writable view. Once filled, it must pass `as_result`."""
        array = self.primary.library.empty(self.primary.array, shape, dtype)
        return array, view_to_fill(array)

    def from_host(self, values: Any, name: str = "result") -> Any:
        """Copies NumPy `values` to a finished result. Dtypes that only NumPy has stay on the host."""
        if values.dtype.kind not in "biufc":
            return values.copy()
        return as_result(name, self.primary.library.from_host(self.primary.array, values))

    def finish(self, event: Event) -> None:
        """Waits for `event`, unless the caller's stream already orders all later use of the arrays."""
        if self._must_wait:
            event.wait()
