import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._libraries.tables import Column, Tables, refuse_column


class Arrow(Tables):
    def __init__(self) -> None:
        self._arrow = sys.modules["pyarrow"]

    def columns(self, array: Any) -> list[tuple[Any, Any]] | None:
        if not isinstance(array, self._arrow.Table | self._arrow.RecordBatch):
            return None
        return list(zip(array.column_names, array.columns, strict=True))

    def read(self, argument: str, column: Any) -> Column:
        if isinstance(column, self._arrow.Scalar):
            value, null = self.read(argument, self._arrow.repeat(column, 1))
            return value.reshape(()), None if null is None else null.reshape(())
        dtype, length = self._numpy_dtype(argument, column.type), len(column)
        if column.null_count == length:  # which may have no buffers
            return np.zeros(length, dtype), np.ones(length, bool) if length else None
        if isinstance(column, self._arrow.ChunkedArray):
            column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        validity, data = column.buffers()
        start = column.offset
        values: NDArray[Any]
        if dtype.kind == "b":
            values = _bits(data, start, length)
        elif self._arrow.types.is_date32(column.type):
            values = np.frombuffer(data, np.int32, length, start * 4).astype(dtype)
        else:
            values = np.frombuffer(data, dtype, length, start * dtype.itemsize)
        if not column.null_count:
            return values, None
        valid = _bits(validity, start, length)
        return values, np.logical_not(valid, out=valid)

    def _numpy_dtype(self, argument: str, kind: Any) -> np.dtype[Any]:
        types = self._arrow.types
        if types.is_integer(kind):
            name = str(kind)
        elif types.is_floating(kind):
            name = f"float{kind.bit_width}"
        elif types.is_boolean(kind) or types.is_null(kind):
            name = "bool"
        elif types.is_timestamp(kind):
            name = f"datetime64[{kind.unit}]"
        elif types.is_date(kind):
            name = "datetime64[D]" if types.is_date32(kind) else "datetime64[ms]"
        elif types.is_duration(kind):
            name = f"timedelta64[{kind.unit}]"
        else:
            refuse_column(argument, kind)
        return np.dtype(name)


def _bits(buffer: Any, start: int, length: int) -> NDArray[np.bool_]:
    """A byte for each of Arrow's bits."""
    whole_bytes, rest = divmod(start, 8)
    packed = np.frombuffer(buffer, np.uint8, offset=whole_bytes)
    return np.unpackbits(packed, count=rest + length, bitorder="little")[rest:].view(bool)
