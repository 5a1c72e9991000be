"""Reads the members of a UHI record, and says which one is wrong if it is not as the schema has it."""

import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._errors import bad_value

Record = dict[str, Any]

_TYPE_NAMES: dict[Any, str] = {
    Mapping: "an object",
    list: "a list",
    str: "a string",
    bool: "true or false",
    int: "an integer",
    int | float: "a number",
    list | np.ndarray: "a list of numbers",
}


def field(record: Any, where: str, key: str, kind: Any) -> Any:
    """Returns `record[key]`, checked to be of type `kind`. `where` is the record's path, for errors."""
    if not isinstance(record, Mapping):
        raise bad_value(where or "histogram", "an object", reprlib.repr(record))
    value = record.get(key)
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, kind) or isinstance(value, bool) != (kind is bool):
        found = reprlib.repr(value) if key in record else "nothing"
        raise bad_value(f"{where}{'.' if where else ''}{key}", _TYPE_NAMES[kind], found)
    return value


def numbers(record: Record, where: str, key: str) -> NDArray[Any]:
    given = field(record, where, key, list | np.ndarray)
    if isinstance(given, np.ndarray) and given.dtype.kind in "iuf":
        return given
    # Check types first: NumPy would read true as 1, and pad every item to the length of the longest string.
    objects = np.asarray(given, dtype=object)
    flat = objects.ravel().tolist()
    kinds = set(map(type, flat))
    if list in kinds:
        raise bad_value(f"{where}.{key}", "rows of equal length", "some that differ")
    if not kinds <= {int, float}:
        other = next(value for value in flat if type(value) not in (int, float))
        raise bad_value(f"{where}.{key}", "numbers", reprlib.repr(other))
    exact = kinds == {int} and min(flat) >= -(2**63) and max(flat) < 2**63
    try:
        return objects.astype(np.int64 if exact else np.float64)
    except OverflowError:
        raise bad_value(f"{where}.{key}", "numbers that float64 holds", "a larger one") from None


def integers(given: NDArray[Any], where: str) -> NDArray[np.int64]:
    whole = (given == np.floor(given)) & (given >= -(2**63)) & (given < 2**63)
    if not whole.all():
        raise bad_value(where, "integers that fit int64", str(given[~whole][0]))
    return given.astype(np.int64)


def member(record: Any, *path: str) -> Any:
    """An optional member within nested objects, or None."""
    for key in path:
        record = record.get(key) if isinstance(record, Mapping) else None
    return record


def read_texts(record: Any) -> dict[str, Any]:
    """The name and the label in the metadata of a histogram or an axis, if it has them."""
    return {
        key: text for key in ("name", "label") if isinstance(text := member(record, "metadata", key), str)
    }
