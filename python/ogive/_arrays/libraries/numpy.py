"""The adapter for NumPy arrays, and the fallback for anything that `numpy.asarray` accepts."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._arrays.libraries.base import Library
from ogive._arrays.libraries.dask import refuse_dask
from ogive._arrays.libraries.exchanged import DeviceArray, from_exchange_protocols
from ogive._core import ArrayView, DType, Queue
from ogive._errors import argument_error, bad_type


def is_masked_array(array: Any) -> bool:
    """Avoids the slow import of numpy.ma: no masked array can exist until that module is loaded."""
    return "numpy.ma" in sys.modules and isinstance(array, np.ma.MaskedArray)


def split_mask(array: Any) -> tuple[Any, NDArray[np.bool_] | None]:
    """The data and mask of a NumPy masked array, or `(array, None)` for any other array."""
    if not is_masked_array(array):
        return array, None
    return np.asarray(array), None if array.mask is np.ma.nomask else np.asarray(array.mask)


def converted_by_numpy(argument: str, array: Any) -> Any:
    """Uses `asanyarray`, so that a masked array returned by `__array__` keeps its mask."""
    try:
        return np.asanyarray(array)
    except ValueError as error:
        raise argument_error(argument, f"expected an array of numbers: {error}") from None


class NumPy(Library):
    def unmask(self, argument: str, array: Any) -> tuple[Any, Any]:
        if type(array) is np.ndarray:
            return array, None
        refuse_dask(argument, array)
        if (exported := from_exchange_protocols(argument, array)) is not None:
            return exported, None
        if not hasattr(array, "__array__"):
            return array, None
        values, mask = split_mask(converted_by_numpy(argument, array))
        return np.asarray(values), mask

    def accept(self, argument: str, array: Any) -> Any:
        if type(array) is np.ndarray or type(array) is DeviceArray:
            return array
        values, mask = self.unmask(argument, array)
        if mask is not None and mask.any():
            raise bad_type(argument, "no masked values", "some", "drop or fill them")
        return values if type(values) is DeviceArray else converted_by_numpy(argument, values)

    def view(self, array: Any, dtype: DType) -> ArrayView:
        return ArrayView.of_buffer(array, dtype, not array.dtype.isnative)

    def queue(self, array: Any, threads: int) -> Queue:
        return Queue("cpu", 0, threads)
