"""Converts axes and cells to and from the standard members of a UHI record, which any program can read."""

import math
import operator
import reprlib
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive._arrays.dtypes import is_time
from ogive._axes.axes import Edges, Even
from ogive._core import Axis
from ogive._errors import argument_error, bad_value
from ogive._histogram.cells import Cells

Record = dict[str, Any]

_MAX_CELLS = 2**30
_FLOAT_MAX = np.finfo(np.float64).max
#: A key of a record's metadata. boost-histogram sets it to False for sums of weights with no variances.
_VARIANCES_KNOWN = "_variance_known"
_STORAGE_ARRAYS = {"int": ["values"], "double": ["values"], "weighted": ["values", "variances"]}
_TYPE_NAMES: dict[Any, str] = {
    Mapping: "an object",
    list: "a list",
    str: "a string",
    bool: "true or false",
    int: "an integer",
    int | float: "a number",
    list | np.ndarray: "a list of numbers",
}


def write_axis(axis: Edges) -> Record:
    edges = _increasing_floats(axis.edges)
    lower, upper = edges[[0, -1]].tolist()
    flow = {"underflow": True, "overflow": True, "circular": False}
    if isinstance(axis, Even) and not is_time(axis.edges.dtype) and math.isfinite(upper - lower):
        return {"type": "regular", "lower": lower, "upper": upper, "bins": len(axis), **flow}
    return {"type": "variable", "edges": edges, **flow}


def _increasing_floats(edges: NDArray[Any]) -> NDArray[np.float64]:
    """Edges as finite, strictly increasing float64, which the schema and JSON require."""
    floats = np.nan_to_num((edges.view(np.int64) if is_time(edges.dtype) else edges).astype(np.float64))
    # Adjacent floats have adjacent ranks, so a running maximum of (rank - index) separates equal edges.
    ranks = np.abs(floats).view(np.int64) * np.where(floats < 0, -1, 1)
    steps = np.arange(ranks.size)
    ranks = np.minimum(np.maximum.accumulate(ranks - steps), _FLOAT_MAX.view(np.int64) - steps[-1]) + steps
    rising: NDArray[np.float64] = np.copysign(np.abs(ranks).view(np.float64), ranks)
    return rising


def storage_type(cells: Cells) -> str:
    return "int" if cells.variances is None else "weighted" if cells.variances_known else "double"


def write_totals(cells: Cells, kind: str) -> Record:
    """The record's `storage` of type `kind`, and its `metadata` if the variances are unknown."""
    if kind == "double":
        values = np.nan_to_num(_nan_in_overflow(cells.values.astype(np.float64)))
        return {"storage": {"type": "double", "values": values}, "metadata": {_VARIANCES_KNOWN: False}}
    if cells.variances is None:
        return {"storage": {"type": "int", "values": _nan_in_overflow(cells.values)}}
    values, variances = _nan_in_overflow(cells.values.astype(np.float64)), _nan_in_overflow(cells.variances)
    # JSON has no infinity or NaN. A NaN sum is written as 0 with the largest finite variance.
    variances[np.isnan(values)] = _FLOAT_MAX
    values, variances = np.nan_to_num(values), np.nan_to_num(variances, nan=_FLOAT_MAX)
    return {"storage": {"type": "weighted", "values": values, "variances": variances}}


def _nan_in_overflow(cells: NDArray[Any]) -> NDArray[Any]:
    """Adds the NaN bin of each axis to its overflow bin and removes it, since the schema has no NaN bin."""
    cells = cells.copy()
    for axis in range(cells.ndim):
        along = cells.swapaxes(0, axis)
        with np.errstate(all="ignore"):
            along[-2:-1] += along[-1:]
        if cells.dtype.kind == "i" and along[-2].min() < 0:
            raise argument_error(
                f"axes[{axis}]", "cannot save overflow and NaN counts that together exceed int64"
            )
        cells = along[:-1].swapaxes(0, axis)
    return np.ascontiguousarray(cells)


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


def read(record: Any) -> tuple[list[Edges], Cells]:
    """The axes and cells of a histogram's record."""
    axes, kind, arrays = read_arrays(record, _STORAGE_ARRAYS)
    values = arrays[0]
    if kind == "weighted":
        return axes, Cells(values, arrays[1])
    # "int" and "double" hold counts, unless the metadata or a value that is not a count implies weights.
    metadata = record.get("metadata")
    marked_weighted = isinstance(metadata, Mapping) and metadata.get(_VARIANCES_KNOWN) is False
    if marked_weighted or not (np.isfinite(values) & (values >= 0) & (values == np.floor(values))).all():
        return axes, Cells(values, np.full(values.shape, np.nan))
    return axes, Cells(values, None if kind == "int" else values.copy())


def read_arrays(
    record: Any, kinds: Mapping[str, Sequence[str]]
) -> tuple[list[Edges], str, list[NDArray[Any]]]:
    """A record's axes, its type of storage, and the arrays that `kinds` lists for that, with every flow bin.

    Sizes are validated before arrays of those sizes are allocated.
    """
    version = field(record, "", "uhi_schema", int)
    if version != 1:
        raise bad_value("uhi_schema", "1", str(version), "a newer Ogive may read it")
    given = {f"axes[{number}]": axis for number, axis in enumerate(field(record, "", "axes", list))}
    if not given:
        raise bad_value("axes", "at least one", "none")
    extents = [_read_extent(axis, where) for where, axis in given.items()]
    if any(size > _MAX_CELLS for size in accumulate((extent.bins + 3 for extent in extents), operator.mul)):
        bins = reprlib.repr([extent.bins for extent in extents])
        raise bad_value("axes", "at most 2**30 cells with flow", f"axes of {bins} bins")
    kind, arrays = _read_storage(field(record, "", "storage", Mapping), extents, kinds)
    return [read_axis(axis, where) for where, axis in given.items()], kind, arrays


class _Extent(NamedTuple):
    bins: int
    underflow: bool
    overflow: bool

    @property
    def stored(self) -> slice:
        """The bins that the record stores, as a slice of Ogive's (underflow, bins..., overflow, NaN)."""
        return slice(1 - self.underflow, 1 + self.bins + self.overflow)


def _read_extent(axis: Any, where: str) -> _Extent:
    kind = field(axis, where, "type", str)
    if kind not in ("regular", "variable"):
        raise bad_value(where, "a regular or variable axis", reprlib.repr(kind))
    if field(axis, where, "circular", bool):
        raise bad_value(where, "an axis with two ends", "a circular one")
    regular = kind == "regular"
    bins = field(axis, where, "bins", int) if regular else _numbers(axis, where, "edges").size - 1
    if not 1 <= bins <= Axis.max_bins:
        raise bad_value(where, f"1 to {Axis.max_bins} bins", reprlib.repr(bins))
    return _Extent(bins, field(axis, where, "underflow", bool), field(axis, where, "overflow", bool))


def read_axis(axis: Record, where: str) -> Edges:
    regular = axis["type"] == "regular"
    limits = [field(axis, where, key, int | float) for key in ("lower", "upper") if regular]
    try:
        if regular:
            return Even(axis["bins"], *limits, closed=False)
        return Edges(_numbers(axis, where, "edges"), closed=False)
    except (TypeError, ValueError) as error:
        raise argument_error(where, str(error)) from None


def _read_storage(
    storage: Record, extents: Sequence[_Extent], kinds: Mapping[str, Sequence[str]]
) -> tuple[str, list[NDArray[Any]]]:
    kind = field(storage, "storage", "type", str)
    if kind not in kinds:
        *others, last = kinds
        advice = (
            "load it as a Profile" if "mean" in kind else "load it as a Histogram" * (kind in _STORAGE_ARRAYS)
        )
        raise bad_value("storage", f"{', '.join(others)} or {last} storage", reprlib.repr(kind), advice)
    shape = tuple(extent.bins + extent.underflow + extent.overflow for extent in extents)
    if len(storage) == 1:  # the schema's form for an empty histogram
        storage = {"index": [[]] * len(shape), **{key: [] for key in kinds[kind]}}
    index = _read_index(storage, shape) if "index" in storage else None
    expected = shape if index is None else index.shape[1:]

    arrays = []
    for key in kinds[kind]:
        given = _numbers(storage, "storage", key)
        if given.shape != expected:
            raise bad_value(f"storage.{key}", f"shape {expected}", str(given.shape))
        if key == "variances" and kind == "weighted" and (given < 0).any():
            raise bad_value("storage.variances", "no negative number", str(given[given < 0][0]))
        given = _integers(given, "storage.values") if kind == "int" else given.astype(np.float64)
        cells = np.zeros([extent.bins + 3 for extent in extents], given.dtype)
        cells[tuple(extent.stored for extent in extents)][... if index is None else tuple(index)] = given
        arrays.append(cells)
    return kind, arrays


def _read_index(storage: Record, shape: tuple[int, ...]) -> NDArray[np.int64]:
    """The bin indices of a sparse storage's values, with a row for each axis."""
    index = _integers(_numbers(storage, "storage", "index"), "storage.index")
    if index.ndim != 2 or len(index) != len(shape):
        raise bad_value("storage.index", f"shape ({len(shape)}, n)", str(index.shape))
    if (index < 0).any() or (shape <= index.T).any():
        raise bad_value("storage.index", f"places within shape {shape}", "some outside")
    if np.unique(np.ravel_multi_index(tuple(index), shape)).size < index.shape[1]:
        raise bad_value("storage.index", "each place once", "one repeated")
    return index


def _numbers(record: Record, where: str, key: str) -> NDArray[Any]:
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


def _integers(numbers: NDArray[Any], where: str) -> NDArray[np.int64]:
    whole = (numbers == np.floor(numbers)) & (numbers >= -(2**63)) & (numbers < 2**63)
    if not whole.all():
        raise bad_value(where, "integers that fit int64", str(numbers[~whole][0]))
    return numbers.astype(np.int64)
