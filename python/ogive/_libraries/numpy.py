"""NumPy arrays, masked ones, and whatever `numpy.asarray` takes."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._core import ArrayView, DType, Queue
from ogive._libraries.base import Library
from ogive._libraries.dask import refuse_dask
from ogive._libraries.exchanged import from_exchange_protocols


def is_masked_array(array: Any) -> bool:
    """Importing numpy.ma is slow, and until someone has there are no masked arrays."""
    return "numpy.ma" in sys.modules and isinstance(array, np.ma.MaskedArray)


def _refuse_rounded_integers(argument: str, items: Any, converted: NDArray[Any]) -> None:
    large = abs(converted) >= 2.0**53
    for item in np.asarray(items, dtype=object)[large] if large.any() else ():
        if isinstance(item, int | np.integer) and float(item) != int(item):
            raise ValueError(
                f"{argument}: expected numbers that one dtype holds, found {item}, which float64 would "
                "round; pass an int64 or uint64 array"
            )


class NumPy(Library):
    stream_ordered = False

    def unmask(self, argument: str, array: Any) -> tuple[Any, Any]:
        if type(array) is np.ndarray or not is_masked_array(array):
            return array, None
        return array.data, None if array.mask is np.ma.nomask else np.asarray(array.mask)

    def accept(self, argument: str, array: Any) -> Any:
        if type(array) is np.ndarray:
            return array
        refuse_dask(argument, array)
        if is_masked_array(array) and np.ma.is_masked(array):
            raise TypeError(
                f"{argument}: expected no masked values, found some; pass {argument}.compressed()"
            )
        if (exported := from_exchange_protocols(argument, array)) is not None:
            return exported
        try:
            converted = np.asarray(array)
        except ValueError as error:
            raise ValueError(f"{argument}: expected an array of numbers: {error}") from None
        if isinstance(array, list | tuple) and converted.dtype == np.float64:
            _refuse_rounded_integers(argument, array, converted)
        return converted

    def view(self, array: Any, dtype: DType) -> ArrayView:
        return ArrayView.of_buffer(array, dtype, not array.dtype.isnative)

    def stream(self, array: Any) -> Any:
        return None

    def queue(self, array: Any, threads: int) -> Queue:
        return Queue("cpu", 0, threads)

    def empty(self, like: Any, shape: int | tuple[int, ...], dtype: Any) -> Any:
        return np.empty(shape, dtype)

    def from_host(self, like: Any, values: NDArray[Any]) -> Any:
        return values.copy()

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array)
