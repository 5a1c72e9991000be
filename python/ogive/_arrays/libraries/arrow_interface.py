"""Imports arrays through the Arrow C data interface and its PyCapsule protocol, with no Arrow library.

The structures are those of https://arrow.apache.org/docs/format/CDataInterface.html.
"""

import ctypes
import os
import sys
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_int64, c_void_p
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive._errors import argument_error

_Release = CFUNCTYPE(None, c_void_p)
_Fetch = CFUNCTYPE(c_int, c_void_p, c_void_p)
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _ArrowStructure(ctypes.Structure):
    """An Arrow structure that calls its release callback when deleted, if Python allocated the structure."""

    def __del__(self, is_finalizing: Any = sys.is_finalizing) -> None:
        # Any other instance points into a capsule or a parent structure, which does the releasing.
        if self._b_needsfree_ and not is_finalizing() and self.release:
            self.release(byref(self))


class _ArrowSchema(_ArrowStructure):
    pass


class _ArrowArray(_ArrowStructure):
    pass


_ArrowSchema._fields_ = [
    ("format", c_char_p),
    ("name", c_char_p),
    ("metadata", c_void_p),
    ("flags", c_int64),
    ("n_children", c_int64),
    ("children", POINTER(POINTER(_ArrowSchema))),
    ("dictionary", POINTER(_ArrowSchema)),
    ("release", _Release),
    ("private_data", c_void_p),
]
_ArrowArray._fields_ = [
    ("length", c_int64),
    ("null_count", c_int64),
    ("offset", c_int64),
    ("n_buffers", c_int64),
    ("n_children", c_int64),
    ("buffers", POINTER(c_void_p)),
    ("children", POINTER(POINTER(_ArrowArray))),
    ("dictionary", POINTER(_ArrowArray)),
    ("release", _Release),
    ("private_data", c_void_p),
]


class _ArrowArrayStream(ctypes.Structure):
    _fields_ = (
        ("get_schema", _Fetch),
        ("get_next", _Fetch),
        ("get_last_error", CFUNCTYPE(c_char_p, c_void_p)),
        ("release", _Release),
        ("private_data", c_void_p),
    )


class Field(NamedTuple):
    """A column's name and type. `format` is Arrow's type code. `dictionary` is the type of any categories."""

    name: str
    format: str
    extension: str | None
    children: list["Field"]
    dictionary: "Field | None"


class Chunk:
    """Consecutive rows of a column, in one `ArrowArray`. `owner` keeps their memory alive."""

    def __init__(self, array: _ArrowArray, owner: Any, start: int = 0, length: int | None = None) -> None:
        self._array, self._owner = array, owner
        self._start: int = array.offset + start
        self.length: int = array.length if length is None else length

    def child(self, index: int, width: int = 1) -> "Chunk":
        """The same rows of a child column, which has `width` elements for each row."""
        return Chunk(self._array.children[index][0], self._owner, self._start * width, self.length * width)

    def dictionary(self) -> "Chunk":
        return Chunk(self._array.dictionary[0], self._owner)

    def values(self, dtype: np.dtype[Any]) -> NDArray[Any]:
        """A read-only view of the values. Bools are copied, since Arrow packs them into bits."""
        if not self.length or not self._array.buffers[1]:  # a wholly null column may have no memory
            return np.zeros(self.length, dtype)
        if dtype.kind == "b":
            return self._bits(1)
        return self._buffer(1, self._start * dtype.itemsize, self.length, dtype)

    def strings(self, offset_dtype: np.dtype[Any]) -> tuple[NDArray[Any], NDArray[np.uint8]]:
        """Where each of at least one string starts and the last ends, and the bytes that hold them."""
        offsets = self._buffer(1, self._start * offset_dtype.itemsize, self.length + 1, offset_dtype)
        return offsets, self._bytes(2, int(offsets[-1]))

    def string_views(self) -> tuple[NDArray[np.uint8], list[NDArray[np.uint8]]]:
        """The 16 bytes of each of at least one view, and the buffers of the long strings."""
        last = self._array.n_buffers - 1  # it has the sizes of those
        sizes = self._buffer(last, 0, last - 2, np.dtype(np.int64)).tolist() if last > 2 else []
        views = self._buffer(1, 16 * self._start, 16 * self.length, np.dtype(np.uint8))
        return views, [self._bytes(index, size) for index, size in enumerate(sizes, 2)]

    def _bytes(self, index: int, size: int) -> NDArray[np.uint8]:
        return self._buffer(index, 0, size, np.dtype(np.uint8)) if size else np.empty(0, np.uint8)

    def nulls(self) -> NDArray[np.bool_] | None:
        if not (self.length and self._array.null_count and self._array.buffers[0]):
            return None
        valid = self._bits(0)
        return np.logical_not(valid, out=valid)

    def _bits(self, index: int) -> NDArray[np.bool_]:
        first_byte, skipped = divmod(self._start, 8)
        count = skipped + self.length
        packed = self._buffer(index, first_byte, -(-count // 8), np.dtype(np.uint8))
        return np.unpackbits(packed, count=count, bitorder="little")[skipped:].view(bool)

    def _buffer(self, index: int, offset: int, length: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        return np.asarray(_Memory(self._array.buffers[index] + offset, length, dtype, self._owner))


class _Memory:
    """Exposes an address to NumPy. As the array's `base`, it keeps the owner of the memory alive."""

    def __init__(self, address: int, length: int, dtype: np.dtype[Any], owner: Any) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (address, True),
            "shape": (length,),
            "typestr": dtype.str,
        }


def import_chunks(argument: str, source: Any) -> tuple[Field, list[Chunk]]:
    """Imports an object with `__arrow_c_array__` or `__arrow_c_stream__`. A stream is read to its end."""
    if hasattr(source, "__arrow_c_array__"):
        schema_capsule, capsule = source.__arrow_c_array__()
        field = _field(_ArrowSchema.from_address(_capsule_pointer(schema_capsule, b"arrow_schema")))
        return field, [Chunk(_ArrowArray.from_address(_capsule_pointer(capsule, b"arrow_array")), capsule)]

    capsule = source.__arrow_c_stream__()
    stream = _ArrowArrayStream.from_address(_capsule_pointer(capsule, b"arrow_array_stream"))

    def fetch(callback: Any, result: Any) -> Any:
        if code := callback(byref(stream), byref(result)):
            cause = (stream.get_last_error(byref(stream)) or b"").decode(errors="replace")
            raise argument_error(argument, f"its Arrow stream failed: {cause or os.strerror(code)}")
        return result

    field, chunks = _field(fetch(stream.get_schema, _ArrowSchema())), []
    while (array := fetch(stream.get_next, _ArrowArray())).release:
        chunks.append(Chunk(array, array))
    return field, chunks


def _field(schema: _ArrowSchema) -> Field:
    return Field(
        (schema.name or b"").decode(),
        schema.format.decode(),
        _metadata(schema.metadata).get(b"ARROW:extension:name", b"").decode() or None,
        [_field(schema.children[i][0]) for i in range(schema.n_children)],
        _field(schema.dictionary[0]) if schema.dictionary else None,
    )


def _metadata(address: int | None) -> dict[bytes, bytes]:
    """Decodes schema metadata: an int32 count of pairs, then each key and value after its int32 length."""
    if not address:
        return {}
    texts, position = [], address + 4
    for _ in range(2 * ctypes.c_int32.from_address(address).value):
        length = ctypes.c_int32.from_address(position).value
        texts.append(ctypes.string_at(position + 4, length))
        position += 4 + length
    return dict(zip(texts[::2], texts[1::2], strict=True))
