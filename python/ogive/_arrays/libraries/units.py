"""Physical units of astropy, unyt and pint, and conversions between them."""

import contextlib
import math
import re
import sys
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

#: How a value converts. Only a position takes an offset (0 degC is 273.15 K). A variance is in squared units.
Role = Literal["position", "width", "variance"]
Conversion = Callable[[Any], Any]

#: Unit text from a file is parsed only if it is arithmetic on names, since unyt's parser evaluates Python.
_SAFE_TO_PARSE = re.compile(r"([\w */()^+%°-]|\.\d){0,200}")
#: The value at which a conversion's slope is measured: so large that an offset costs no precision.
_SLOPE_PROBE = 2.0**64


class Unit:
    """A unit known only by its text, from a `units` attribute or a saved histogram.

    Subclasses also hold a unit library's own object, and so can convert values.
    """

    def __init__(self, text: str, library: str = "") -> None:
        self.text, self.library = text, library

    def __str__(self) -> str:
        return self.text or "dimensionless"

    def stored(self) -> str:
        """The text "library:unit", which axes, pickles and files store. Reading it needs no unit library."""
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

    def to_native(self, unit: Unit) -> Any:
        """This library's object for `unit`, parsed from its text if it came from elsewhere."""
        if isinstance(unit, type(self)):
            return unit.native
        if not _SAFE_TO_PARSE.fullmatch(unit.text):
            raise ValueError(unit.text)
        return self.parse(unit.text)


class AstropyUnit(_LibraryUnit):
    def __init__(self, native: Any) -> None:
        self._units = units = sys.modules["astropy.units"]
        text = str(native)
        if isinstance(native, units.CompositeUnit) and native.scale != 1:  # str() keeps only 6 digits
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
        return getattr(unit, "function_unit", unit)  # the difference of two mag(AB) is in mag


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
        if difference != unit and difference.dimensionless:  # logarithmic, such as dB or octaves
            raise ValueError(unit)
        return difference


def units_differ(ours: str | None, theirs: str | None) -> bool:
    """Compares two results of `Unit.stored`. None, which means no unit, agrees with any unit."""
    if ours is None or theirs is None:
        return False
    return Unit.from_stored(ours).text != Unit.from_stored(theirs).text


def unchanged(values: Any) -> Any:
    """The conversion between equal units. Callers test for it with `is`."""
    return values


def find_conversion(source: Unit, target: Unit, role: Role = "position") -> Conversion | None:
    """The function that converts values from `source` to `target` (squared, for a variance), or None.

    Two libraries may give one name different meanings, so between libraries only equal units are accepted.
    """
    if source.text == target.text and role != "variance":
        return unchanged
    mixed = len({source.library, target.library} - {""}) > 1
    for system in (target, source):
        if isinstance(system, _LibraryUnit):
            with contextlib.suppress(Exception):  # the libraries' errors have no other common base
                found = _conversion(system, system.to_native(source), system.to_native(target), role)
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
        zero, one, far = convert([0, 1, _SLOPE_PROBE]).tolist()
    if not one < far:  # a decreasing conversion, such as magnitude to flux, would reverse every interval
        return None
    slope = (far - zero) / _SLOPE_PROBE
    if math.isclose(one, zero + slope) and (zero == 0 or role != "position"):
        return _scaling(slope)
    return convert if role == "position" else None


def _scaling(factor: float) -> Conversion:
    """Multiplies by `factor`, or divides if `1 / factor` is whole: 700 / 1000 == 0.7 != 700 * 0.001."""
    ratio = max(factor, 1 / factor)
    if not math.isclose(ratio, round(ratio), rel_tol=1e-15):
        return lambda values: values * np.float64(factor)
    whole = np.float64(round(ratio))
    if whole == 1:
        return unchanged
    return (lambda values: values * whole) if factor > 1 else (lambda values: values / whole)
