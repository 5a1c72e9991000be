"""Brings the arguments of a fill, by name, in a table, jagged or as text, to a plain column for each axis."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ogive._api.metadata_rules import for_fill
from ogive._arrays.call import Operand
from ogive._arrays.dtypes import is_time
from ogive._arrays.jagged import flattened, is_awkward, is_jagged
from ogive._arrays.libraries import library_of
from ogive._arrays.libraries.units import Unit
from ogive._arrays.libraries.wrappers import any_wrapped
from ogive._axes.axes import Edges
from ogive._axes.category import Category
from ogive._axes.times import floored
from ogive._errors import bad_type
from ogive._histogram.arguments import fill_columns, samples_operand

#: The columns; the weights and any values, by name; `where`; the unit of each column and then of the totals,
#: or none at all; and by axis number, the category for a column whose strings have become codes.
Fill = tuple[list[Operand], Mapping[str, Any], Any, Sequence[Unit | None], Mapping[int, Edges]]


def needs_care(axis: Edges) -> bool:
    """Whether even a plain array for this axis must pass through `prepared_fill`."""
    return isinstance(axis, Category) or (axis.grow and axis._timed)


def prepared_fill(
    axes: Sequence[Edges],
    samples: Sequence[Any],
    named: Mapping[str, Any],
    totalled: dict[str, Any],
    where: Any,
) -> Fill:
    names = column_names(axes)
    if len(samples) == 1 and not named:
        samples = _split_table(axes, samples[0])
    elif named:
        samples = _in_order(axes, samples, named)
    is_split = len(samples) == len(axes)
    if is_split and any(map(is_jagged, [*samples, *totalled.values(), where])):
        keys = [f"samples[{i}]" if name in (*totalled, "where") else name for i, name in enumerate(names)]
        flat = flattened(dict(zip(keys, samples, strict=True)) | totalled | {"where": where})
        samples, where = [flat[key] for key in keys], flat["where"]
        totalled = {key: flat[key] for key in totalled}
    units = []
    if any_wrapped(*samples, *totalled.values(), where):
        samples, arrays, where, units = for_fill(samples, len(axes), totalled, where)
        totalled = dict(zip(totalled, arrays, strict=True))

    samples = list(samples)
    coded: dict[int, Edges] = {}
    for i, axis in enumerate(axes if is_split else ()):
        if isinstance(axis, Category):
            samples[i], for_codes = axis._encoded(names[i], samples[i])
            if for_codes is not axis:
                coded[i] = for_codes
        elif needs_care(axis):
            samples[i] = _in_unit_of(axis, names[i], samples[i])
    if is_split and len(axes) > 1:
        columns = list(map(samples_operand, names, samples))
    else:
        columns = fill_columns(samples, len(axes), next(iter(totalled.values())), where)
    return columns, totalled, where, units, coded


def column_names(axes: Sequence[Edges]) -> list[str]:
    """What errors call the samples of each axis."""
    return [axis.name or ("samples" if len(axes) == 1 else f"samples[{i}]") for i, axis in enumerate(axes)]


def _in_order(axes: Sequence[Edges], samples: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
    """The columns that are given by position, and then those of the remaining axes by name."""
    rest = [axis.name for axis in axes[len(samples) :]]
    for name in named:
        if name not in rest or not name:
            twice = any(axis.name == name for axis in axes)
            names = ", ".join(repr(axis.name) for axis in axes if axis.name) or "none has one"
            advice = {"weight": "the argument is weights=", "sample": "a Profile takes values="}.get(name, "")
            found = "it by position too" if twice else repr(name)
            raise bad_type(
                name, "its samples once" if twice else f"the name of an axis ({names})", found, advice
            )
    for number, name in enumerate(rest, len(samples)):
        if name not in named:
            raise bad_type(name or f"samples[{number}]", "samples for every axis", f"none for axis {number}")
    return [*samples, *(named[name] for name in rest)]


def _split_table(axes: Sequence[Edges], table: Any) -> list[Any]:
    """A table's columns, by name if it has any of the axes' names, or else all in order. An array passes."""
    names = [axis.name for axis in axes]
    if not any(names) and not any(map(needs_care, axes)):
        return [table]
    if isinstance(table, Mapping):
        # xarray's Dataset does not list its coordinates.
        columns = [(key, table[key]) for key in dict.fromkeys([*table, *(n for n in names if n in table)])]
    elif fields := _fields_of(table):
        columns = [(field, table[field]) for field in fields]
    elif not (columns := library_of(table.__class__).columns("samples", table) or []):
        return [table]
    by_name = dict(columns)
    if not any(name and name in by_name for name in names) and len(columns) == len(axes):
        return [column for _, column in columns]
    for number, name in enumerate(names):
        if name not in by_name:
            found = ", ".join(map(repr, list(by_name)[:20]))
            raise bad_type("samples", f"a column named {name!r} for axis {number}", f"only {found}")
    return [by_name[name] for name in names]


def _fields_of(table: Any) -> Sequence[str] | None:
    """The names in an Awkward array of records, a structured array, or one of astropy's tables."""
    if is_awkward(table):
        return list(table.fields)
    return table.dtype.names if isinstance(table, np.ndarray) else getattr(table, "colnames", None)


def _in_unit_of(axis: Edges, name: str, samples: Any) -> Any:
    """Times in the unit of a growing axis's edges, which keeps each in its bin."""
    library = library_of(samples.__class__)
    values, mask = library.unmask(name, samples)
    values = library.accept(name, values)
    if is_time(values.dtype):
        values = floored(name, values, axis.edges.dtype, mask)
    return values if mask is None else np.ma.MaskedArray(values, mask)
