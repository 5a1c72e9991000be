"""The adapter for columns and tables with the Arrow C data interface, such as pyarrow, Polars and DuckDB."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive._arrays.libraries.arrow_interface import Chunk, Field, import_chunks
from ogive._arrays.libraries.tables import Column, Tables, decoded_categories, refuse_column

_STRUCT, _FIXED_SIZE_LIST, _NULL, _DATE32 = "+s", "+w", "n", "tdD"
_TIME_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
#: NumPy's dtype for each of Arrow's format codes, without the parameters that follow a colon.
_DTYPES = {
    **dict(
        zip("cCsSiIlLefg", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"], strict=True)
    ),
    **{f"ts{code}": f"M8[{unit}]" for code, unit in _TIME_UNITS.items()},
    **{f"tD{code}": f"m8[{unit}]" for code, unit in _TIME_UNITS.items()},
    **{"b": "bool", _NULL: "bool", _DATE32: "M8[D]", "tdm": "M8[ms]"},
}
#: Names of common unsupported types for error messages, by the prefixes of their format codes.
_REFUSED = {("u", "U", "vu"): "text", ("d",): "decimals", ("+l", "+L"): "lists", ("tt",): "times of day"}


class ArrowColumn(NamedTuple):
    """An imported column. `parents` are the chunks of its table, whose null rows apply to it too."""

    field: Field
    chunks: list[Chunk]
    parents: list[Chunk] | None = None


class Arrow(Tables):
    def columns(self, argument: str, array: Any) -> list[tuple[Any, Any]] | None:
        field, chunks, parents = imported(argument, array)
        if field.format != _STRUCT or field.extension or parents is not None:
            return None
        return [
            (child.name, ArrowColumn(child, [chunk.child(i) for chunk in chunks], chunks))
            for i, child in enumerate(field.children)
        ]

    def unmask(self, argument: str, array: Any) -> Column:
        values, nulls = super().unmask(argument, imported(argument, array))  # a stream can be read only once
        if hasattr(array, "as_py"):
            return values[0, ...], None if nulls is None else nulls[0, ...]
        return values, nulls

    def read(self, argument: str, column: Any) -> Column:
        field, chunks, parents = imported(argument, column)
        dtype = _row_dtype(argument, field)
        parts = [read_chunk(field, chunk) for chunk in chunks] or [(np.empty(0, dtype), None)]
        if parents:
            parts = [_with_parent_nulls(parent, *part) for parent, part in zip(parents, parts, strict=True)]
        values, nulls = parts[0] if len(parts) == 1 else _concatenated(parts)
        return values, nulls if nulls is not None and nulls.any() else None


def has_arrow_interface(kind: type) -> bool:
    """False for a GPU column, which is read in place even if it offers Arrow a copy on the host."""
    exports = hasattr(kind, "__arrow_c_array__") or hasattr(kind, "__arrow_c_stream__")
    return kind is ArrowColumn or (exports and not hasattr(kind, "__cuda_array_interface__"))


def imported(argument: str, array: Any) -> ArrowColumn:
    if isinstance(array, ArrowColumn):
        return array
    if hasattr(array, "as_py"):  # pyarrow's scalars lack the interface
        array = sys.modules["pyarrow"].repeat(array, 1)
    return ArrowColumn(*import_chunks(argument, array))


def _row_dtype(argument: str, field: Field) -> np.dtype[Any]:
    """The dtype of one row: a subarray dtype if the rows are fixed-size lists."""
    code, _, size = field.format.partition(":")
    if field.extension:
        refuse_column(argument, field.extension)
    if field.dictionary and not field.dictionary.children:
        return _row_dtype(argument, field.dictionary)
    if field.dictionary:
        refuse_column(argument, "nested categories")
    if code == _FIXED_SIZE_LIST:
        return np.dtype((_row_dtype(argument, field.children[0]), (int(size),)))
    if code not in _DTYPES:
        kinds = (kind for starts, kind in _REFUSED.items() if code.startswith(starts))
        refuse_column(argument, next(kinds, f"Arrow's format {field.format!r}"))
    return np.dtype(_DTYPES[code])


def read_chunk(field: Field, chunk: Chunk) -> Column:
    code, _, size = field.format.partition(":")
    if code == _NULL:
        return np.zeros(chunk.length, bool), np.ones(chunk.length, bool)
    if code == _FIXED_SIZE_LIST:
        values, nulls = read_chunk(field.children[0], chunk.child(0, int(size)))
        shape = (chunk.length, int(size), *values.shape[1:])
        return _with_parent_nulls(
            chunk, values.reshape(shape), None if nulls is None else nulls.reshape(shape)
        )
    if code == _DATE32:
        return chunk.values(np.dtype(np.int32)).astype(_DTYPES[code]), chunk.nulls()
    column = chunk.values(np.dtype(_DTYPES[code])), chunk.nulls()
    if field.dictionary:
        return decoded_categories(column, read_chunk(field.dictionary, chunk.dictionary()))
    return column


def _with_parent_nulls(parent: Chunk, values: NDArray[Any], nulls: NDArray[np.bool_] | None) -> Column:
    """Adds to `nulls` the null rows of `parent`, the table or list column that contains the values."""
    rows = parent.nulls()
    if rows is None:
        return values, nulls
    null_rows = np.broadcast_to(rows.reshape(-1, *[1] * (values.ndim - 1)), values.shape)
    return values, null_rows if nulls is None else null_rows | nulls


def _concatenated(parts: list[Column]) -> Column:
    whole = np.concatenate([values for values, _ in parts])
    if all(nulls is None for _, nulls in parts):
        return whole, None
    masks = [np.broadcast_to(False, values.shape) if nulls is None else nulls for values, nulls in parts]
    return whole, np.concatenate(masks)
