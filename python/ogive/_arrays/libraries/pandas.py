"""The adapter for pandas. NA and NaT are nulls, but a NaN in a column of NumPy floats stays a NaN."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._arrays.libraries.arrow import Arrow
from ogive._arrays.libraries.tables import Column, Tables, decoded_categories, refuse_column

_NAT = np.iinfo(np.int64).min


class Pandas(Tables):
    def __init__(self) -> None:
        self._pandas = sys.modules["pandas"]

    def columns(self, argument: str, array: Any) -> list[tuple[Any, Any]] | None:
        return list(array.items()) if isinstance(array, self._pandas.DataFrame) else None

    def unmask(self, argument: str, array: Any) -> Column:
        if isinstance(array, self._pandas.DataFrame):
            dtypes = set(array.dtypes)
            if len(dtypes) == 1 and _is_plain(*dtypes):
                return _with_nat_as_null(array.to_numpy())  # no copy if pandas keeps them in one block
        return super().unmask(argument, array)

    def read(self, argument: str, column: Any) -> Column:
        pandas, arrays, dtype = self._pandas, self._pandas.arrays, column.dtype
        if _is_plain(dtype):
            return _with_nat_as_null(np.asarray(column))
        if dtype.kind == "O" and not isinstance(dtype, pandas.ArrowDtype | pandas.CategoricalDtype):
            refuse_column(argument, dtype)
        array = column.array if isinstance(column, pandas.Series | pandas.Index) else column
        if isinstance(dtype, pandas.CategoricalDtype):
            missing = array.codes < 0
            codes = array.codes, missing if missing.any() else None
            return decoded_categories(codes, self.read(argument, dtype.categories))
        if isinstance(array, arrays.IntegerArray | arrays.FloatingArray | arrays.BooleanArray):
            # The public to_numpy copies a column that has nulls.
            return array._data, array._mask if array._mask.any() else None
        if isinstance(dtype, pandas.ArrowDtype):
            return Arrow().read(argument, array.__arrow_array__())
        if isinstance(dtype, pandas.DatetimeTZDtype):
            return _with_nat_as_null(array.asi8.view(dtype.base))
        return _with_nat_as_null(np.asarray(array))


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biufcmM"


def _with_nat_as_null(values: NDArray[Any]) -> Column:
    if values.dtype.kind in "mM" and values.view(np.int64).min(initial=0) == _NAT:
        return values, np.isnat(values)
    return values, None
