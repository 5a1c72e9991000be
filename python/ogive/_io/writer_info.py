"""Writes and reads whole UHI records, with Ogive's notes under `writer_info` (format in docs/saving.md).

The notes hold what the schema cannot: exact edges, dtypes, units, corrections to the stored cells, and
the unrounded sums.
"""

import base64
import re
import reprlib
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ogive._arrays.dtypes import is_narrow_float, is_time
from ogive._axes.axes import Edges, Even, Integer, Log
from ogive._axes.category import Category
from ogive._errors import argument_error, bad_value
from ogive._histogram.cells import Cells
from ogive._histogram.exact_sums import Digits
from ogive._io import uhi
from ogive._io.uhi_axes import Extent, read_axis, write_axis
from ogive._io.uhi_fields import Record, field, member

#: The formats that can be read. The last is written.
_FORMATS = ("1", "2")
_Totals = TypeVar("_Totals")
_SUMS = ("values", "variances")

NOTES = "writer_info.ogive"  # where the notes are in a record, for errors
_AXES: dict[str, type[Edges]] = {kind.__name__: kind for kind in (Even, Log, Integer, Category, Edges)}
_EDGE_DTYPES = r"bool|u?int(8|16|32|64)|float(16|32|64)|(datetime|timedelta)64(\[\d{0,9}[A-Za-z]{1,2}\])?"


def to_record(axes: Sequence[Edges], cells: Cells, weight_unit: str | None) -> Record:
    totals = uhi.write_totals(axes, cells, uhi.storage_type(cells))
    storage = totals["storage"]
    info = {"dtype": cells.values.dtype.name}
    for key, exact in zip(_SUMS, (cells.values, cells.variances), strict=True):
        if exact is not None and key in storage:
            uncorrected = _uncorrected(
                np.pad(storage[key], [(1 - Extent.of(axis).underflow, 1) for axis in axes]), exact.dtype
            )
            indices = np.flatnonzero(uncorrected.view(np.uint64) != exact.view(np.uint64))
            info[f"{key}_at"], info[key] = _text(indices), _text(exact.ravel()[indices])
    for key, digits in zip(_SUMS, cells.digits or (), strict=False):
        info[f"{key}_digits"] = digits_text(digits)
    return with_notes(axes, totals, info, weight_unit)


def with_notes(axes: Sequence[Edges], totals: Record, notes: dict[str, str], unit: str | None) -> Record:
    """The whole record, for the members that hold its `totals`."""
    info = {"format": _FORMATS[-1], "bins": _text([len(axis) for axis in axes]), **notes, **_unit_note(unit)}
    return {
        "uhi_schema": 1,
        "writer_info": {"ogive": info},
        "axes": list(map(noted_record, axes)),
        **totals,
    }


def from_record(record: Any) -> tuple[Sequence[Edges], Cells, str | None]:
    """A histogram's axes, cells and weight unit."""
    return read_with_notes(record, uhi.read, _restore)


def read_with_notes(
    record: Any,
    read: Callable[[Any], tuple[list[Edges], _Totals]],
    restore: Callable[[Record, Any, list[Edges], _Totals], _Totals | None],
) -> tuple[Sequence[Edges], _Totals, str | None]:
    """The axes, totals and unit. Notes are ignored if another program's edit made them stale.

    `read` gives the standard members. `restore(record, notes, exact axes, standard totals)` gives the exact
    totals, or None if saving them would not reproduce the record.
    """
    info = _info_of(record)
    if info is not None and (version := field(info, NOTES, "format", str)) not in _FORMATS:
        raise bad_value(
            f"{NOTES}.format",
            " or ".join(map(repr, _FORMATS)),
            reprlib.repr(version),
            "a newer Ogive may read it",
        )
    standard_axes, standard = read(record)
    if info is None:
        return standard_axes, standard, None
    axes = _exact_axes(record, info, standard_axes)
    if axes is None or (exact := restore(record, info, axes, standard)) is None:
        warnings.warn(
            "writer_info no longer agrees with the axes and storage, and is ignored: "
            "the last edges are open and NaN is in overflow",
            stacklevel=3,
        )
        return standard_axes, standard, None
    return axes, exact, _noted_unit(info, NOTES)


def _unit_note(unit: str | None) -> dict[str, str]:
    return {} if unit is None else {"unit": unit}


def _noted_unit(info: Any, where: str) -> str | None:
    return matching_field(info, where, "unit", "(?s)[a-z]*:.*") if "unit" in info else None


def _info_of(record: Any) -> Any:
    return member(record, "writer_info", "ogive")


def noted_record(axis: Edges) -> Record:
    """The record of an axis, with its notes."""
    info = {
        "class": next(name for name, kind in _AXES.items() if isinstance(axis, kind)),
        **_unit_note(axis._unit),
    }
    if axis.grow:
        info["origin"] = _text(axis._axis._origin)
    if not isinstance(axis, Category):
        edges = axis.edges.astype(np.float32) if is_narrow_float(axis.edges.dtype) else axis.edges
        info["dtype"] = edges.dtype.name
        info["edges"] = _text(edges.astype(np.int64) if edges.dtype.kind in "bmM" else edges)
        info["last_edge"] = "closed" if axis.closed else "open"
    record = write_axis(axis)
    return record | {"writer_info": record.get("writer_info", {}) | {"ogive": info}}


def _exact_axes(record: Record, info: Any, standard: Sequence[Edges]) -> list[Edges] | None:
    """The axes from the notes, or None if saving them would not reproduce the record's."""
    if None in map(_info_of, record["axes"]) or field(info, NOTES, "bins", str) != _text(
        list(map(len, standard))
    ):
        return None
    axes = [
        noted_axis(own, f"axes[{number}]", axis, axis._axis._label)
        for number, (own, axis) in enumerate(zip(record["axes"], standard, strict=True))
    ]
    return axes if [read_axis(write_axis(axis), "axes") for axis in axes] == standard else None


def _restore(record: Record, info: Any, axes: list[Edges], standard: Cells) -> Cells | None:
    kind = "weighted" if "variances" in info else "int" if standard.variances_known else "double"
    if record["storage"]["type"] != kind:
        return None
    dtype = matching_field(info, NOTES, "dtype", "int64" if kind == "int" else "int64|uint64|float64")
    values = _corrected(standard.values, info, "values", dtype)
    cells = Cells(values, None if kind == "int" else standard.variances)
    if kind == "weighted":
        cells = cells._replace(variances=_corrected(standard.variances, info, "variances", "float64"))
    _, new_cells = uhi.read(
        {"uhi_schema": 1, "axes": [*map(write_axis, axes)], **uhi.write_totals(axes, cells, kind)}
    )
    agree = np.array_equal(new_cells.values, standard.values)
    if kind == "weighted":
        agree = agree and np.array_equal(new_cells.variances, standard.variances)  # type: ignore[arg-type]
    if agree and kind != "int" and "values_digits" in info:
        cells = cells._replace(digits=[read_digits(info, f"{key}_digits", values.size) for key in _SUMS])
    return cells if agree else None


def digits_text(digits: Digits) -> str:
    first_limb, rows = digits
    return f"{first_limb} {base64.b64encode(rows.astype('<i4').tobytes()).decode()}"


def read_digits(info: Any, key: str, cells: int) -> Digits:
    first_limb, encoded = matching_field(info, NOTES, key, r"\d{1,3} [A-Za-z0-9+/]+={0,2}").split()
    try:
        return int(first_limb), np.frombuffer(base64.b64decode(encoded), "<i4").reshape(-1, cells)
    except ValueError as error:
        raise argument_error(f"{NOTES}.{key}", f"expected rows of {cells} digits: {error}") from None


def noted_axis(record: Record, where: str, standard: Edges, label: str) -> Edges:
    """The axis in a record's notes. `standard` is what its other members give."""
    info, where = _info_of(record), f"{where}.{NOTES}"
    kind = _AXES[matching_field(info, where, "class", "|".join(_AXES))]
    noted = matching_field(info, where, "origin", r"\d{1,9} \d{1,9}") if "origin" in info else ""
    origin, unit = list(map(int, noted.split())) or None, _noted_unit(info, where)
    if kind is Category:
        labels = standard.labels if isinstance(standard, Category) else ()
        return Category(labels, bool(origin), name=standard.name, label=label)._with_unit(unit)
    closed = matching_field(info, where, "last_edge", "closed|open") == "closed"
    name = matching_field(info, where, "dtype", "int64" if kind is Integer else _EDGE_DTYPES)
    text, axis = field(info, where, "edges", str), object.__new__(kind)
    try:
        dtype = np.dtype(name)
        edges = _parse(text, np.dtype(np.int64) if is_time(dtype) or dtype.kind == "b" else dtype)
        axis._restore(edges.astype(dtype), closed, unit, standard.circular, origin, standard.name, label)
    except (ArithmeticError, TypeError, ValueError) as error:
        raise argument_error(where, f"expected edges of {name}: {str(error)[:200]}") from None
    return axis


def matching_field(info: Any, where: str, key: str, pattern: str) -> str:
    text: str = field(info, where, key, str)
    if not re.fullmatch(pattern, text):
        raise bad_value(f"{where}.{key}", "one that Ogive writes", reprlib.repr(text))
    return text


def _uncorrected(standard: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """The stored cells as `dtype`. Floats that do not fit become 0, since that cast differs between CPUs."""
    if standard.dtype != dtype:
        fits = (np.abs(standard) < 2**53) & (standard >= np.iinfo(dtype).min)
        standard = np.where(fits, standard, 0)
    return standard.astype(dtype)


def _corrected(standard: Any, info: Any, key: str, dtype: str) -> NDArray[Any]:
    indices, totals = field(info, NOTES, f"{key}_at", str), field(info, NOTES, key, str)
    cells = _uncorrected(standard, np.dtype(dtype))
    try:
        at, exact = _parse(indices, np.dtype(np.uint32)), _parse(totals, cells.dtype)
        if at.size != exact.size:
            raise ValueError(f"found {exact.size} for {at.size} places")
        cells.put(at, exact)
    except (ArithmeticError, IndexError, ValueError) as error:
        raise argument_error(
            f"{NOTES}.{key}", f"expected a total for each place: {str(error)[:200]}"
        ) from None
    return cells


def _text(numbers: Any) -> str:
    """Joins numbers with spaces. A float's `repr` reads back exactly; a NaN is written as its bits in hex."""
    array = np.asarray(numbers)
    words = list(map(repr, array.tolist()))
    for index in np.flatnonzero(np.isnan(array)):
        words[index] = hex(array.view(np.uint64)[index])
    return " ".join(words)


def _parse(text: str, dtype: np.dtype[Any]) -> NDArray[Any]:
    with np.errstate(over="raise"):
        return np.array(list(map(_float if dtype.kind == "f" else int, text.split())), dtype)


def _float(word: str) -> float:
    return np.uint64(int(word, 16)).view(np.float64).item() if word.startswith("0x") else float(word)
