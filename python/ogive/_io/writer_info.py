"""A UHI record with what the schema cannot hold under `writer_info`, as docs/saving.md lays it out."""

import re
import reprlib
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._arrays.dtypes import is_time
from ogive._axes.axes import Edges, Even, Log
from ogive._errors import bad_value, refusal
from ogive._histogram.storage import Cells
from ogive._io import uhi
from ogive._io.uhi import Record, field

FORMAT = "1"

_AXES: dict[str, type[Edges]] = {"Even": Even, "Log": Log, "Edges": Edges}
_EDGE_DTYPES = r"bool|u?int(8|16|32|64)|float(16|32|64)|(datetime|timedelta)64(\[\d{0,9}[A-Za-z]{1,2}\])?"


def to_record(axes: Sequence[Edges], cells: Cells, weight_unit: str | None) -> Record:
    totals = uhi.write_totals(cells, uhi.storage_type(cells))
    storage = totals["storage"]
    info = {"format": FORMAT, "bins": _text([len(axis) for axis in axes]), "dtype": cells.values.dtype.name}
    info |= _unit_note(weight_unit)
    for key, exact in zip(cells._fields, cells, strict=True):
        if exact is not None and key in storage:
            rough = _rough(np.pad(storage[key], (0, 1)), exact.dtype)
            places = np.flatnonzero(rough.view(np.uint64) != exact.view(np.uint64))
            info[f"{key}_at"], info[key] = _text(places), _text(exact.ravel()[places])
    return {
        "uhi_schema": 1,
        "writer_info": {"ogive": info},
        "axes": [{**uhi.write_axis(axis), "writer_info": {"ogive": _axis_info(axis)}} for axis in axes],
        **totals,
    }


def from_record(record: Any) -> tuple[Sequence[Edges], Cells, str | None]:
    """Another program may change a record and keep the notes, so they count only if they agree with it."""
    info = _info_of(record)
    if info is not None and (version := field(info, "writer_info.ogive", "format", str)) != FORMAT:
        raise bad_value(
            "writer_info.ogive.format", repr(FORMAT), reprlib.repr(version), "a newer Ogive may read it"
        )
    shown = uhi.read(record)
    if info is None:
        return *shown, None
    exact = _restore(record, info, *shown)
    if exact is None:
        warnings.warn(
            "writer_info no longer agrees with the axes and storage, and is ignored: "
            "the last edges are open and NaN is in overflow",
            stacklevel=2,
        )
        return *shown, None
    return *exact, _noted_unit(info, "writer_info.ogive")


def _unit_note(unit: str | None) -> dict[str, str]:
    return {} if unit is None else {"unit": unit}


def _noted_unit(info: Any, where: str) -> str | None:
    return _one_of(info, where, "unit", "(?s)[a-z]*:.*") if "unit" in info else None


def _info_of(record: Any) -> Any:
    writers = record.get("writer_info") if isinstance(record, Mapping) else None
    return writers.get("ogive") if isinstance(writers, Mapping) else None


def _axis_info(axis: Edges) -> dict[str, str]:
    edges = axis.edges.astype(np.float32) if axis.edges.dtype.name == "bfloat16" else axis.edges
    return {
        "class": next(name for name, kind in _AXES.items() if isinstance(axis, kind)),
        "dtype": edges.dtype.name,
        "edges": _text(edges.astype(np.int64) if edges.dtype.kind in "bmM" else edges),
        "last_edge": "closed" if axis.closed else "open",
        **_unit_note(axis._unit),
    }


def _restore(
    record: Record, info: Any, shown_axes: Sequence[Edges], shown: Cells
) -> tuple[Sequence[Edges], Cells] | None:
    """The histogram of the notes, if writing it would give the axes and storage that the record has."""
    where = "writer_info.ogive"
    notes = [_info_of(axis) for axis in record["axes"]]
    kind = "weighted" if "variances" in info else "int" if shown.variances_known else "double"
    same_bins = field(info, where, "bins", str) == _text([len(axis) for axis in shown_axes])
    if None in notes or not same_bins or record["storage"]["type"] != kind:
        return None

    axes = [_exact_axis(note, f"axes[{number}].{where}") for number, note in enumerate(notes)]
    if kind == "int":
        cells = Cells(_patched(shown.values, info, "values", _one_of(info, where, "dtype", "int64")), None)
    else:
        dtype = _one_of(info, where, "dtype", "int64|uint64|float64")
        cells = shown._replace(values=_patched(shown.values, info, "values", dtype))
    if kind == "weighted":
        cells = cells._replace(variances=_patched(shown.variances, info, "variances", "float64"))
    if [len(axis) for axis in axes] != [len(axis) for axis in shown_axes]:
        return None
    again = {"uhi_schema": 1, "axes": [*map(uhi.write_axis, axes)], **uhi.write_totals(cells, kind)}
    again_axes, again_cells = uhi.read(again)
    agree = again_axes == shown_axes and np.array_equal(again_cells.values, shown.values)
    if kind == "weighted":
        agree = agree and np.array_equal(again_cells.variances, shown.variances)  # type: ignore[arg-type]
    return (axes, cells) if agree else None


def _exact_axis(info: Any, where: str) -> Edges:
    kind = _AXES[_one_of(info, where, "class", "|".join(_AXES))]
    closed = _one_of(info, where, "last_edge", "closed|open") == "closed"
    name, text = _one_of(info, where, "dtype", _EDGE_DTYPES), field(info, where, "edges", str)
    axis = kind.__new__(kind)
    try:
        dtype = np.dtype(name)
        edges = _parse(text, np.dtype(np.int64) if is_time(dtype) or dtype.kind == "b" else dtype)
        Edges.__init__(axis, edges.astype(dtype), closed=closed)
    except (ArithmeticError, TypeError, ValueError) as error:
        raise refusal(where, f"expected edges of {name}: {str(error)[:200]}") from None
    axis._unit = _noted_unit(info, where)
    return axis


def _one_of(info: Any, where: str, key: str, pattern: str) -> str:
    text: str = field(info, where, key, str)
    if not re.fullmatch(pattern, text):
        raise bad_value(f"{where}.{key}", "one that Ogive writes", reprlib.repr(text))
    return text


def _rough(shown: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """The cells as far as the storage tells them. A float out of range is cast differently on each CPU."""
    if shown.dtype != dtype:
        fits = (np.abs(shown) < 2**53) & (shown >= np.iinfo(dtype).min)
        shown = np.where(fits, shown, 0)
    return shown.astype(dtype)


def _patched(shown: Any, info: Any, key: str, dtype: str) -> NDArray[Any]:
    where = "writer_info.ogive"
    places, totals = field(info, where, f"{key}_at", str), field(info, where, key, str)
    cells = _rough(shown, np.dtype(dtype))
    try:
        at, exact = _parse(places, np.dtype(np.uint32)), _parse(totals, cells.dtype)
        if at.size != exact.size:
            raise ValueError(f"found {exact.size} for {at.size} places")
        cells.put(at, exact)
    except (ArithmeticError, IndexError, ValueError) as error:
        raise refusal(f"{where}.{key}", f"expected a total for each place: {str(error)[:200]}") from None
    return cells


def _text(numbers: Any) -> str:
    """Python's shortest form of a float reads back exactly. A NaN is written as its bits."""
    array = np.asarray(numbers)
    words = list(map(repr, array.tolist()))
    for place in np.flatnonzero(np.isnan(array)):
        words[place] = hex(array.view(np.uint64)[place])
    return " ".join(words)


def _parse(text: str, dtype: np.dtype[Any]) -> NDArray[Any]:
    with np.errstate(over="raise"):
        return np.array(list(map(_float if dtype.kind == "f" else int, text.split())), dtype)


def _float(word: str) -> float:
    return np.uint64(int(word, 16)).view(np.float64).item() if word.startswith("0x") else float(word)
