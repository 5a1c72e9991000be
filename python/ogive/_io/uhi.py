"""Converts cells to and from the standard members of a UHI record, which any program can read."""

import operator
import reprlib
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._axes.axes import Edges
from ogive._errors import argument_error, bad_value
from ogive._histogram.cells import Cells
from ogive._histogram.given_cells import cells_of
from ogive._io.uhi_axes import FLOAT_MAX, Extent, read_axis, read_extent
from ogive._io.uhi_fields import Record, field, integers, member, numbers

_MAX_CELLS = 2**30
#: A key of a record's metadata. boost-histogram sets it to False for sums of weights with no variances.
_VARIANCES_KNOWN = "_variance_known"
_STORAGE_ARRAYS = {"int": ["values"], "double": ["values"], "weighted": ["values", "variances"]}


def storage_type(cells: Cells) -> str:
    return "int" if cells.variances is None else "weighted" if cells.variances_known else "double"


def write_totals(axes: Sequence[Edges], cells: Cells, kind: str) -> Record:
    """The record's `storage` of type `kind`, and its `metadata` if the variances are unknown."""

    def written(array: NDArray[Any]) -> NDArray[Any]:
        return stored_part(axes, nan_in_overflow(array))

    if kind == "double":
        values = np.nan_to_num(written(cells.values.astype(np.float64)))
        return {"storage": {"type": "double", "values": values}, "metadata": {_VARIANCES_KNOWN: False}}
    if cells.variances is None:
        return {"storage": {"type": "int", "values": written(cells.values)}}
    values, variances = written(cells.values.astype(np.float64)), written(cells.variances)
    # JSON has no infinity or NaN. A NaN sum is written as 0 with the largest finite variance.
    variances[np.isnan(values)] = FLOAT_MAX
    values, variances = np.nan_to_num(values), np.nan_to_num(variances, nan=FLOAT_MAX)
    return {"storage": {"type": "weighted", "values": values, "variances": variances}}


def stored_part(axes: Sequence[Edges], cells: NDArray[Any]) -> NDArray[Any]:
    return np.ascontiguousarray(cells[tuple(Extent.of(axis).stored for axis in axes)])


def nan_in_overflow(cells: NDArray[Any]) -> NDArray[Any]:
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
    return cells


def read(record: Any) -> tuple[list[Edges], Cells]:
    """The axes and cells of a histogram's record."""
    axes, kind, arrays = read_arrays(record, _STORAGE_ARRAYS)
    values = arrays[0]
    if kind == "weighted":
        return axes, Cells(values, arrays[1])
    # "int" and "double" hold counts, unless the metadata or a value that is not a count implies weights.
    if member(record, "metadata", _VARIANCES_KNOWN) is False:
        return axes, Cells(values, np.full(values.shape, np.nan))
    return axes, cells_of(values)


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
    extents = [read_extent(axis, where) for where, axis in given.items()]
    if any(size > _MAX_CELLS for size in accumulate((extent.bins + 3 for extent in extents), operator.mul)):
        bins = reprlib.repr([extent.bins for extent in extents])
        raise bad_value("axes", "at most 2**30 cells with flow", f"axes of {bins} bins")
    kind, arrays = _read_storage(field(record, "", "storage", Mapping), extents, kinds)
    return [read_axis(axis, where) for where, axis in given.items()], kind, arrays


def _read_storage(
    storage: Record, extents: Sequence[Extent], kinds: Mapping[str, Sequence[str]]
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
        given = numbers(storage, "storage", key)
        if given.size == 0 and 0 in expected:  # JSON loses the shape of an empty array
            given = given.reshape(expected)
        if given.shape != expected:
            raise bad_value(f"storage.{key}", f"shape {expected}", str(given.shape))
        if key == "variances" and kind == "weighted" and (given < 0).any():
            raise bad_value("storage.variances", "no negative number", str(given[given < 0][0]))
        given = integers(given, "storage.values") if kind == "int" else given.astype(np.float64)
        cells = np.zeros([extent.bins + 3 for extent in extents], given.dtype)
        cells[tuple(extent.stored for extent in extents)][... if index is None else tuple(index)] = given
        arrays.append(cells)
    return kind, arrays


def _read_index(storage: Record, shape: tuple[int, ...]) -> NDArray[np.int64]:
    """The bin indices of a sparse storage's values, with a row for each axis."""
    index = integers(numbers(storage, "storage", "index"), "storage.index")
    if index.ndim != 2 or len(index) != len(shape):
        raise bad_value("storage.index", f"shape ({len(shape)}, n)", str(index.shape))
    if (index < 0).any() or (shape <= index.T).any():
        raise bad_value("storage.index", f"places within shape {shape}", "some outside")
    if np.unique(np.ravel_multi_index(tuple(index), shape)).size < index.shape[1]:
        raise bad_value("storage.index", "each place once", "one repeated")
    return index
