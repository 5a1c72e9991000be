"""The physical units of a `Histogram` or `Profile`: one for each axis, and one for weights or values."""

from collections.abc import Iterator, Sequence

from ogive._arrays.libraries.units import Unit, find_conversion, unchanged, units_differ
from ogive._axes.axes import Edges
from ogive._errors import bad_value

#: The unit of each axis, then that of the totals, as `Unit.stored` gives them. None is no unit.
StoredUnits = Sequence[str | None]


def axes_for_fill(
    axes: Sequence[Edges], own_unit: str | None, units: Sequence[Unit | None], totalled: str
) -> list[Edges]:
    """The axes in the `units` of a fill. What is `totalled` is never converted, since that would round it."""
    *sample_units, given = units
    if own_unit and given:
        earlier = Unit.from_stored(own_unit)
        if find_conversion(given, earlier) is not unchanged:
            raise bad_value(totalled, f"the unit of earlier {totalled}, {earlier}", str(given))
    converted = list(axes)
    for i, (axis, unit) in enumerate(zip(axes, sample_units, strict=True)):
        if axis._unit and unit:
            own = Unit.from_stored(axis._unit)
            if (convert := find_conversion(own, unit)) is None:
                name = "samples" if len(axes) == 1 else f"samples[{i}]"
                raise bad_value(name, f"a unit that converts to the axis's {own}", str(unit))
            converted[i] = axis._converted(convert)
    return converted


def require_same_units(ours: StoredUnits, theirs: StoredUnits, totalled: str) -> None:
    """Different numbers of axes are left for the C++ library to refuse."""
    if len(ours) != len(theirs):
        return
    for label, own, other in zip(_labels(ours, totalled), ours, theirs, strict=True):
        if own and other and units_differ(own, other):
            raise bad_value("other", f"{label} in {Unit.from_stored(own)}", str(Unit.from_stored(other)))


def unit_of_product(ours: str | None, theirs: str | None) -> str | None:
    if ours and theirs:
        raise bad_value("factor", "totals with no unit", f"some in {Unit.from_stored(theirs)}")
    return ours or theirs


def unit_of_ratio(ours: str | None, theirs: str | None) -> str | None:
    if theirs and (not ours or units_differ(ours, theirs)):
        expected = f"totals in {Unit.from_stored(ours)} or with no unit" if ours else "totals with no unit"
        raise bad_value("divisor", expected, f"some in {Unit.from_stored(theirs)}")
    return None if theirs else ours


def describe_units(units: StoredUnits, totalled: str) -> str:
    labelled = zip(_labels(units, totalled), units, strict=True)
    return "".join(f"; {label} in {Unit.from_stored(unit)}" for label, unit in labelled if unit)


def _labels(units: StoredUnits, totalled: str) -> Iterator[str]:
    yield from (f"axis {i}" for i in range(len(units) - 1))
    yield totalled
