"""Physical units of astropy, unyt and pint, and conversions between them."""

import contextlib
import math
import re
import sys
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

#: What a value measures. A position may have an offset, as 0 degC is 273.15 K, and the other two have none.
Role = Literal["position", "width", "variance"]
Conversion = Callable[[Any], Any]

#: Text from a file is parsed only if it is arithmetic on names, since unyt's parser evaluates Python.
_ARITHMETIC = re.compile(r"([\w */()^+%°-]|\.\d){0,200}")
#: A value so large that the offset of a temperature costs the slope no precision.
_FAR = 2.0**64


class Unit:
    """A unit known only by its text: a `units` attribute, or one that a histogram has stored.

    The subclasses also hold their library's object, and can convert.
    """

    def __init__(self, text: str, library: str = "") -> None:
        self.text, self.library = text, library

    def __str__(self) -> str:
        return self.text or "dimensionless"

    def stored(self) -> str:
        """The form that axes, pickles and files keep, which needs no library to read."""
        return f"{self.library}:{self.text}"

    @staticmethod
    def from_stored(stored: str) -> "Unit":
        library, _, text = stored.partition(":")
        return Unit(text, library)


DIMENSIONLESS = Unit("")


class _LibraryUnit(Unit):
    def __init__(self, native: Any, text: str, library: str) -> None:
        super().__init__(text, library)
        self.native = native

    def parse(self, text: str) -> Any:
        raise NotImplementedError

    def convert(self, values: Any, source: Any, target: Any) -> Any:
        raise NotImplementedError

    def difference(self, unit: Any) -> Any:
        """The unit of the difference of two values, such as delta_degC for degC."""
        return (1 * unit - 1 * unit).units

    def adopt(self, unit: Unit) -> Any:
        """This library's object for any unit."""
        if isinstance(unit, type(self)):
            return unit.native
        if not _ARITHMETIC.fullmatch(unit.text):
            raise ValueError(unit.text)
        return self.parse(unit.text)


class AstropyUnit(_LibraryUnit):
    def __init__(self, native: Any) -> None:
        self._units = units = sys.modules["astropy.units"]
        text = str(native)
        if isinstance(native, units.CompositeUnit) and native.scale != 1:  # which str() rounds to 6 digits
            text = f"{float(native.scale)!r} {units.CompositeUnit(1, native.bases, native.powers)}".strip()
        super().__init__(native, text, "astropy")

    def parse(self, text: str) -> Any:
        with self._units.imperial.enable():
            return self._units.Unit(text)

    def convert(self, values: Any, source: Any, target: Any) -> Any:
        return source.to(target, values, self._units.temperature())

    def difference(self, unit: Any) -> Any:
        if unit == self._units.deg_C:
            return self._units.K
        return getattr(unit, "function_unit", unit)  # mag for mag(AB)


class UnytUnit(_LibraryUnit):
    def __init__(self, native: Any) -> None:
        super().__init__(native, repr(native), "unyt")

    def parse(self, text: str) -> Any:
        return type(self.native)(text, registry=self.native.registry)

    def convert(self, values: Any, source: Any, target: Any) -> Any:
        return sys.modules["unyt"].unyt_array(values, source).to_value(target)


class PintUnit(_LibraryUnit):
    def __init__(self, native: Any) -> None:
        super().__init__(native, format(native, "D"), "pint")

    def parse(self, text: str) -> Any:
        return type(self.native)(text)

    def convert(self, values: Any, source: Any, target: Any) -> Any:
        return type(1 * self.native)(values, source).m_as(target)

    def difference(self, unit: Any) -> Any:
        difference = super().difference(unit)
        if difference != unit and difference.dimensionless:  # pint subtracts decibels and octaves alike
            raise ValueError(unit)
        return difference


def units_differ(ours: str | None, theirs: str | None) -> bool:
    """For two stored units. Plain numbers agree with any unit."""
    if ours is None or theirs is None:
        return False
    return Unit.from_stored(ours).text != Unit.from_stored(theirs).text


def unchanged(values: Any) -> Any:
    """The conversion between equal units."""
    return values


def find_conversion(source: Unit, target: Unit, role: Role = "position") -> Conversion | None:
    """From values in `source` to values in `target`, or its square for a variance. None if there is none.

    Two libraries may mean different units by one name, so between them only equal units are accepted.
    """
    if source.text == target.text and role != "variance":
        return unchanged
    mixed = len({source.library, target.library} - {""}) > 1
    for system in (target, source):
        if isinstance(system, _LibraryUnit):
            with contextlib.suppress(Exception):  # the libraries' errors have no other common base
                found = _conversion(system, system.adopt(source), system.adopt(target), role)
                if found is unchanged or (found and not mixed):
                    return found
    return None


def _conversion(system: _LibraryUnit, source: Any, target: Any, role: Role) -> Conversion | None:
    if role == "variance":
        target = system.difference(target) ** 2
    elif role == "width":
        source, target = system.difference(source), system.difference(target)

    def convert(values: Any) -> Any:
        return system.convert(np.asarray(values, np.float64), source, target)

    with np.errstate(all="ignore"):
        zero, one, far = convert([0, 1, _FAR]).tolist()
    if not one < far:  # as from magnitudes to fluxes, which would swap the ends of every interval
        return None
    slope = (far - zero) / _FAR
    if math.isclose(one, zero + slope) and (zero == 0 or role != "position"):
        return _scaling(slope)
    return convert if role == "position" else None


def _scaling(factor: float) -> Conversion:
    """Whole ratios round once, so that 700 m is exactly the float 0.7 km. A product with 0.001 is not."""
    ratio = max(factor, 1 / factor)
    if not math.isclose(ratio, round(ratio), rel_tol=1e-15):
        return lambda values: values * np.float64(factor)
    whole = np.float64(round(ratio))
    if whole == 1:
        return unchanged
    return (lambda values: values * whole) if factor > 1 else (lambda values: values / whole)
