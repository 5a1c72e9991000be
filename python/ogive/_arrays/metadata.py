"""Reconciles the units and dimension names of one call's arguments, and strips them off the arrays.

Values are converted to the samples' unit, and named dimensions are transposed to the samples' order.
"""

import functools
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ogive._arrays.libraries.dask import is_dask_class
from ogive._arrays.libraries.numpy import split_mask
from ogive._arrays.libraries.units import Conversion, Role, Unit, find_conversion, unchanged
from ogive._arrays.libraries.wrappers import (
    LISTS,
    Contents,
    any_wrapped,
    contents_of,
    labels_of,
    unnamed,
    widest_named,
)
from ogive._errors import bad_value

#: The indices that lead to an array inside nested lists.
Path = tuple[int, ...]
#: The index of one coordinate (x, y, ...) of the samples, or None for all coordinates.
Coordinate = int | None
#: Tells which coordinate an array in a nested list belongs to, given the array's path and ndim.
Layout = Callable[[Path, int], Coordinate]


def one_unit(path: Path, ndim: int) -> Coordinate:
    return None


def by_entry(path: Path, ndim: int) -> Coordinate:
    """For a list with one entry for each coordinate."""
    return path[0] if path else None


def by_row(path: Path, ndim: int) -> Coordinate:
    """For a list with one row for each coordinate. A flat list of scalars has one unit."""
    return path[0] if path and len(path) + ndim > 1 else None


def by_column(path: Path, ndim: int) -> Coordinate:
    """For a list of points, each a list with one entry for each coordinate."""
    return path[1] if len(path) > 1 else None


class Dimensions(NamedTuple):
    """The named dimensions of the argument `owner`, to which other arguments are aligned."""

    owner: str
    names: tuple[Hashable, ...]
    shape: tuple[int, ...]
    labels: Mapping[Hashable, Any]
    in_list: bool

    def only(self, axis: int) -> "Dimensions":
        return self._replace(names=(self.names[axis],), shape=(self.shape[axis],))

    def of_points(self) -> "Dimensions":
        """Without the last dimension, which has the coordinates unless it is the only one."""
        return self._replace(names=self.names[:-1] or self.names, shape=self.shape[:-1] or self.shape)


class Metadata:
    """The units and dimension names of a call's samples. Methods that take a `value` return plain arrays.

    Attributes:
        units: The unit of each coordinate. Samples with no unit assume the first that another argument has.
        assumed: For each coordinate with an assumed unit, the argument that supplied the unit.
        dimensions: The dimensions of the first array that had names, unless `lead_with` chose another.
        lazy: Whether samples, weights and masks that xarray keeps in Dask arrays stay there.
    """

    def __init__(self, units: Mapping[Coordinate, Unit] | None = None, *, lazy: bool = False) -> None:
        self.lazy = lazy
        self.units = dict(units or {})
        self.assumed: dict[Coordinate, str] = {}
        self.dimensions: Dimensions | None = None
        self._conversions: dict[tuple[str, str, Role], Conversion | None] = {}

    def lead_with(self, arrays: Mapping[str, Any]) -> None:
        """Aligns everything to the array with the most named dimensions, so that the others may broadcast."""
        lead = widest_named(*arrays.values())
        for name, array in arrays.items():
            if array is lead and lead is not None and self.dimensions is None:
                self.dimensions = Dimensions(name, lead.dims, lead.shape, labels_of(lead), False)

    def samples(self, name: str, value: Any, layout: Layout = one_unit) -> Any:
        """Strips samples. The first unit seen for a coordinate, and the first dimension names, are kept."""

        def visit(array: Contents, path: Path) -> Any:
            coordinate = layout(path, np.ndim(array.values))
            if array.unit and self.unit(name, coordinate) is None:
                self.units[coordinate] = array.unit
            values = self._converted(name, array, coordinate, "position")
            return self._aligned(name, array._replace(values=values), path)

        return _walk(name, value, visit, self.lazy)

    def per_sample(self, name: str, value: Any) -> tuple[Any, Unit | None]:
        """Strips weights or `where`, and also returns their unit. Only dimensions are matched to samples."""
        own = Metadata(lazy=self.lazy)
        own.dimensions = self.dimensions
        values = own.samples(name, value)
        self.dimensions = own.dimensions
        return values, own.units.get(None)

    def in_sample_units(
        self, name: str, value: Any, layout: Layout = one_unit, role: Role = "position"
    ) -> Any:
        """Converts edges, limits, points or widths to the unit of the samples."""

        def visit(array: Contents, path: Path) -> Any:
            return self._converted(name, array, layout(path, np.ndim(array.values)), role)

        return _walk(name, value, visit)

    def points(self, name: str, value: Any, layout: Layout, axis: int) -> Any:
        """Converts queries, and transposes them if their names show that coordinates are not on `axis`."""

        def visit(array: Contents, path: Path) -> Any:
            values = self._converted(name, array, layout(path, np.ndim(array.values)), "position")
            samples = self.dimensions
            if path or not array.dims or not samples or len(samples.names) != 2:
                return values
            _refuse_reordered_labels(name, array, samples.only(axis))
            named = samples.names[axis] != unnamed(axis)
            return values.T if named and array.dims[1 - axis :][:1] == (samples.names[axis],) else values

        return _walk(name, value, visit)

    def concatenated(self, name: str, value: Any, axis: int) -> Any:
        """Converts and aligns values that are concatenated to the samples on `axis`, as `prepend` is."""

        def visit(array: Contents, path: Path) -> Any:
            values = self._converted(name, array, None, "position")
            samples = self.dimensions
            if path or not array.dims or not samples or samples.in_list:
                return values
            joined = samples.names[axis] if -len(samples.names) <= axis < len(samples.names) else None
            labels = {dim: index for dim, index in array.labels.items() if dim != joined}
            return _transposed_like(name, Contents(values, None, array.dims, labels), samples, strict=True)

        return _walk(name, value, visit)

    def to_state(self, coordinate_axis: int = 0) -> dict[str, Any]:
        """The state for `from_state`. Units are stored as text, so that the state can be pickled."""
        kept: dict[str, Any] = {"units": {key: unit.stored() for key, unit in self.units.items()}}
        if (samples := self.dimensions) and len(samples.names) == 2 and not samples.in_list:
            name = samples.names[coordinate_axis]
            kept["dimensions"] = samples.names
            kept["labels"] = {name: samples.labels[name]} if name in samples.labels else {}
        return kept

    @staticmethod
    def from_state(name: str, kept: Mapping[str, Any]) -> "Metadata":
        """Restores the metadata of the 2-D samples `name`, to check the queries of a later call."""
        metadata = Metadata({key: Unit.from_stored(unit) for key, unit in kept.get("units", {}).items()})
        if "dimensions" in kept:
            metadata.dimensions = Dimensions(name, kept["dimensions"], (0, 0), kept["labels"], False)
        return metadata

    def unit(self, name: str, coordinate: Coordinate = None) -> Unit | None:
        """The unit of `coordinate`. For None, the unit that all coordinates share: raises if they differ."""
        if coordinate is not None or None in self.units or not self.units:
            return self.units.get(coordinate) or self.units.get(None)
        first, *others = self.units.values()
        for other in others:
            if find_conversion(other, first) is not unchanged:
                raise bad_value(
                    name,
                    f"a list with an entry for each coordinate, since their units differ ({first} "
                    f"and {other})",
                    "one unit for all",
                )
        return first

    def conversion(self, name: str, unit: Unit, coordinate: Coordinate, role: Role) -> Conversion:
        """The conversion from `unit` to the samples' unit. Samples with no unit assume `unit`."""
        target = self.unit(name, coordinate)
        if target is None:
            self.assumed[coordinate] = name
            if role != "variance":
                self.units[coordinate] = unit
            return unchanged
        key = unit.stored(), target.stored(), role
        if key not in self._conversions:
            self._conversions[key] = find_conversion(unit, target, role)
        found = self._conversions[key]
        expected = f"the square of {target}" if role == "variance" else target
        if self.assumed and found is not unchanged:
            owner = self.assumed.get(coordinate) or self.assumed.get(None)
            if owner or coordinate is None:
                raise bad_value(
                    name,
                    f"{expected}, as {owner or next(iter(self.assumed.values()))} has, since "
                    "the samples have no unit to convert to",
                    str(unit),
                )
        if found is None:
            raise bad_value(name, f"a unit that converts to {expected}", str(unit))
        return found

    def _converted(self, name: str, array: Contents, coordinate: Coordinate, role: Role) -> Any:
        if array.unit is None:
            return array.values
        convert = self.conversion(name, array.unit, coordinate, role)
        if convert is unchanged:
            return array.values
        if is_dask_class(array.values.__class__):
            return array.values.map_blocks(functools.partial(_convert_keeping_mask, convert))
        return _convert_keeping_mask(convert, array.values)

    def _aligned(self, name: str, array: Contents, path: Path) -> Any:
        """The values of `array`, transposed and broadcast by name to the samples' dimensions."""
        samples = self.dimensions
        if not array.dims:
            return array.values
        if samples is None:
            self.dimensions = Dimensions(name, array.dims, array.values.shape, array.labels, bool(path))
            return array.values
        # Arrays in a list may be pooled into one set of samples, so their names need not match.
        values = _transposed_like(name, array, samples, strict=not path and not samples.in_list)
        if not set(array.dims) < set(samples.names) or path:
            return values
        if any(own not in (1, full) for own, full in zip(values.shape, samples.shape, strict=True)):
            return values  # the caller reports the mismatched shape
        data, mask = split_mask(values)
        repeated = np.broadcast_to(data, samples.shape)
        return repeated if mask is None else np.ma.MaskedArray(repeated, np.broadcast_to(mask, samples.shape))


def _walk(
    name: str, value: Any, visit: Callable[[Contents, Path], Any], lazy: bool = False, path: Path = ()
) -> Any:
    """Replaces each wrapped array in `value`, which may be nested lists, with the result of `visit`."""
    if not any_wrapped(value):
        return value
    if isinstance(value, LISTS):
        return [_walk(name, each, visit, lazy, (*path, i)) for i, each in enumerate(value)]
    if not is_dask_class(value.__class__):
        return visit(contents_of(name, value, lazy), path)
    empty = contents_of(name, getattr(value, "_meta", None))  # an empty array of the chunks' type
    if empty.unit is None:
        return value
    plain = value.map_blocks(functools.partial(_plain_chunk, name, empty.unit.stored()), meta=empty.values)
    return visit(Contents(plain, empty.unit), path)


def _plain_chunk(name: str, unit: str, chunk: Any) -> Any:
    return Metadata({None: Unit.from_stored(unit)}).in_sample_units(name, chunk)


def _convert_keeping_mask(convert: Conversion, values: Any) -> Any:
    data, mask = split_mask(values)
    with np.errstate(all="ignore"):  # masked values may overflow
        converted = convert(data)
    return converted if mask is None else np.ma.MaskedArray(converted, mask)


def _transposed_like(name: str, array: Contents, samples: Dimensions, *, strict: bool) -> Any:
    """Transposes `array` to the samples' order of dimensions, and gives missing dimensions length 1."""
    own, wanted = array.dims or (), samples.names
    _refuse_reordered_labels(name, array, samples)
    if own == wanted:
        return array.values
    if len(set(wanted)) == len(wanted) and len(set(own) & set(wanted)) == len(own):
        if len(own) < len(wanted) and (not strict or _are_unnamed(own)):
            return array.values
        moved = array.values.transpose([own.index(dim) for dim in wanted if dim in own])
        return moved[tuple(slice(None) if dim in own else None for dim in wanted)]
    if strict and not (_are_unnamed(own) or _are_unnamed(wanted)):
        raise bad_value(
            name,
            f"dimensions among those of {samples.owner}, {wanted}",
            str(own),
            "rename them, or pass the plain values to pair by position",
        )
    return array.values


def _are_unnamed(dims: tuple[Hashable, ...]) -> bool:
    return all(dim == unnamed(axis) for axis, dim in enumerate(dims))


def _refuse_reordered_labels(name: str, array: Contents, samples: Dimensions) -> None:
    """Raises if the labels are a permutation of the samples'. Other labels pass, as a lagged series has."""
    for dim in samples.names:
        own, wanted = array.labels.get(dim), samples.labels.get(dim)
        if own is None or wanted is None or own.equals(wanted):
            continue
        if len(own) == len(wanted) and own.isin(wanted).all() and wanted.isin(own).all():
            raise bad_value(
                name,
                f"the labels of {dim!r} in the order that {samples.owner} has",
                "another",
                "use reindex_like, or pass the plain values to pair by position",
            )
