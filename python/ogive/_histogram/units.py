"""The physical units of a `Histogram`, which has one for each axis and one for its weights."""

from collections.abc import Iterator, Sequence

from ogive._arrays.libraries.units import Unit, find_conversion, unchanged, units_differ
from ogive._axes.axes import Edges
from ogive._errors import bad_value

#: The unit of each axis, then the unit of the weights, as `Unit.stored` gives them. None is no unit.
StoredUnits = Sequence[str | None]


def axes_for_fill(
    axes: Sequence[Edges], weight_unit: str | None, units: Sequence[Unit | None]
) -> list[Edges]:
    """The axes in the `units` of a fill. Weights are never converted, since that would round each of them."""
    *sample_units, given = units
    if weight_unit and given:
        earlier = Unit.from_stored(weight_unit)
        if find_conversion(given, earlier) is not unchanged:
            raise bad_value("weights", f"the unit of earlier weights, {earlier}", str(given))
    converted = list(axes)
    for i, (axis, unit) in enumerate(zip(axes, sample_units, strict=True)):
        if axis._unit and unit:
            own = Unit.from_stored(axis._unit)
            if (convert := find_conversion(own, unit)) is None:
                name = "samples" if len(axes) == 1 else f"samples[{i}]"
                raise bad_value(name, f"a unit that converts to the axis's {own}", str(unit))
            converted[i] = axis._converted(convert)
    return converted


def require_same_units(ours: StoredUnits, theirs: StoredUnits) -> None:
    """Different numbers of axes are left for the C++ library to refuse."""
    if len(ours) != len(theirs):
        return
    for label, own, other in zip(_labels(ours), ours, theirs, strict=True):
        if own and other and units_differ(own, other):
            raise bad_value("other", f"{label} in {Unit.from_stored(own)}", str(Unit.from_stored(other)))


def describe_units(units: StoredUnits) -> str:
    labelled = zip(_labels(units), units, strict=True)
    return "".join(f"; {label} in {Unit.from_stored(unit)}" for label, unit in labelled if unit)


def _labels(units: StoredUnits) -> Iterator[str]:
    yield from (f"axis {i}" for i in range(len(units) - 1))
    yield "weights"
