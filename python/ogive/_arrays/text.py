"""Turns a column of strings from any library into integer codes and a dictionary. C++ does the looping."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._arrays.call import Operand, view_to_fill
from ogive._arrays.libraries import library_of
from ogive._arrays.libraries.arrow import Arrow, imported, read_chunk
from ogive._arrays.libraries.arrow_interface import Chunk, Field
from ogive._arrays.libraries.numpy import split_mask
from ogive._arrays.libraries.pandas import Pandas
from ogive._core import ArrayView, DictionaryEncoder
from ogive._errors import argument_error

#: Arrow's formats for strings, with the dtype of their offsets. Views have none.
_OFFSETS: dict[str, Any] = {"u": np.dtype(np.int32), "U": np.dtype(np.int64), "vu": None}
_NUMPY_UNICODE = "utf-32-le" if sys.byteorder == "little" else "utf-32-be"

#: Codes, which are negative where a string is missing, and their dictionary.
_Encoded = tuple[NDArray[Any], list[str]]


def encoded_text(name: str, array: Any) -> tuple[Any, list[str] | None]:
    """Codes that are masked where a string is missing, and the dictionary. Or else `(array, None)`."""
    library = library_of(array.__class__)
    if isinstance(library, Arrow):
        array = imported(name, array)  # a stream can be read only once
    try:
        found = _from_any(name, array)
    except UnicodeError as error:
        raise argument_error(name, f"expected Unicode text: {error}") from None
    if found is None:
        return array, None
    codes, dictionary = found
    return np.ma.masked_less(codes, 0, copy=False) if codes.min(initial=0) < 0 else codes, dictionary


def _from_any(name: str, array: Any) -> _Encoded | None:
    library = library_of(array.__class__)
    if isinstance(array, str):
        return np.zeros((), np.int8), [array.encode().decode()]
    if isinstance(library, Pandas):
        return _from_pandas(name, array)
    if isinstance(library, Arrow):
        return _from_arrow(name, array)
    if isinstance(array, list | tuple):
        first: Any = array
        while isinstance(first, list | tuple) and first:
            first = next((item for item in first if item is not None), "")
        return _from_numpy(name, np.array(array, object)) if isinstance(first, str) else None
    if not isinstance(array, np.ndarray):
        return None
    values, mask = split_mask(array)
    found = _from_numpy(name, values)
    return found if found is None or mask is None else (np.where(mask, -1, found[0]), found[1])


def _from_numpy(name: str, array: NDArray[Any]) -> _Encoded | None:
    if array.dtype.kind not in "USOT":
        return None
    encoder, codes = DictionaryEncoder(), np.empty(array.shape, np.int32)
    if array.dtype.kind in "OT":
        other_missing = getattr(sys.modules.get("pandas"), "NA", None)
        encoder.encode_objects(name, array.ravel().tolist(), other_missing, view_to_fill(codes))
        return codes, _texts(encoder)
    native = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    encoder.encode_padded(_view(native.reshape(-1).view(np.uint8)), view_to_fill(codes))
    if array.dtype.kind == "S":
        return codes, _texts(encoder)
    return codes, [(text + bytes(-len(text) % 4)).decode(_NUMPY_UNICODE) for text in encoder.dictionary()]


def _from_pandas(name: str, column: Any) -> _Encoded | None:
    pandas = sys.modules["pandas"]
    if isinstance(column, pandas.DataFrame):
        return None
    array = column.array if isinstance(column, pandas.Series | pandas.Index) else column
    if isinstance(array, pandas.Categorical):
        if array.categories.empty:  # every label is missing, and pandas could not tell their type
            return array.codes, []
        labels = array.categories  # from pandas.cut, they are intervals
        categories = _from_pandas(
            name, labels.astype(str) if isinstance(labels, pandas.IntervalIndex) else labels
        )
        return categories and (_looked_up(array.codes, categories[0]), categories[1])
    if isinstance(array, pandas.arrays.ArrowExtensionArray):
        return _from_arrow(name, array.__arrow_array__())
    return _from_numpy(name, np.asarray(array)) if column.dtype.kind == "O" else None


def _from_arrow(name: str, column: Any) -> _Encoded | None:
    field, chunks, parents = imported(name, column)
    if (field.dictionary or field).format not in _OFFSETS:
        return None
    encoder = DictionaryEncoder()
    parts = [_encoded_chunk(encoder, field, chunk) for chunk in chunks]
    for i, parent in enumerate(parents or ()):
        parts[i] = _with_nulls(parts[i], parent.nulls())
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, np.int32), *parts]), _texts(encoder)


def _encoded_chunk(encoder: DictionaryEncoder, field: Field, chunk: Chunk) -> NDArray[Any]:
    if field.dictionary:
        codes, nulls = read_chunk(field._replace(dictionary=None), chunk)
        return _with_nulls(
            _looked_up(codes, _encoded_chunk(encoder, field.dictionary, chunk.dictionary())), nulls
        )
    codes = np.empty(chunk.length, np.int32)
    if not chunk.length:
        return codes
    if (dtype := _OFFSETS[field.format]) is None:
        views, buffers = chunk.string_views()
        encoder.encode_views(_view(views), list(map(_view, buffers)), view_to_fill(codes))
    else:
        offsets, text = chunk.strings(dtype)
        encoder.encode_with_offsets(_view(offsets), _view(text), view_to_fill(codes))
    return _with_nulls(codes, chunk.nulls())


def _looked_up(codes: NDArray[Any], table: NDArray[Any]) -> NDArray[Any]:
    """`table[codes]`, which is usually `codes` itself. A negative code stays so."""
    if np.array_equal(table, np.arange(len(table))):
        return codes
    return np.where(codes < 0, -1, table.take(codes, mode="clip"))


def _with_nulls(codes: NDArray[Any], nulls: NDArray[np.bool_] | None) -> NDArray[Any]:
    return codes if nulls is None else np.where(nulls, -1, codes.astype(np.int32, copy=False))


def _texts(encoder: DictionaryEncoder) -> list[str]:
    return list(map(bytes.decode, encoder.dictionary()))


def _view(array: NDArray[Any]) -> ArrayView:
    return Operand("samples", array).view
