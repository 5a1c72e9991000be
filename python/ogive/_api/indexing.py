"""Reads an index by the rules of UHI: https://uhi.readthedocs.io/en/latest/indexing.html."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ogive._arrays.arguments import integer, positive_int32
from ogive._axes.axes import Edges
from ogive._axes.category import Category
from ogive._axes.tags import loc
from ogive._core import BinList, BinSlice, BinSum
from ogive._errors import bad_type, bad_value

Cut = BinSlice | BinSum | BinList
_WHOLE = slice(None)


class Span(NamedTuple):
    """The bins of one axis that an assignment covers. An open end may take in its flow bins too."""

    start: int
    stop: int
    open_below: bool = False
    open_above: bool = False
    #: Whether it was one bin's index, and so has no dimension in the values.
    is_single: bool = False


def axis_number(axes: Sequence[Edges], axis: Any) -> int:
    """The number of an axis that is given by number or by name."""
    if isinstance(axis, str):
        names = [each.name for each in axes]
        if not axis or axis not in names:
            raise bad_value(
                "axis", f"a number, or a name among {[name for name in names if name]}", repr(axis)
            )
        return names.index(axis)
    number = integer("axis", axis)
    if not -len(axes) <= number < len(axes):
        raise bad_value("axis", f"{-len(axes)} to {len(axes) - 1}", str(number))
    return number % len(axes)


def cuts_of(axes: Sequence[Edges], key: Any) -> list[Cut]:
    return list(map(_cut, axes, _one_for_each(axes, key)))


def spans_of(axes: Sequence[Edges], key: Any) -> list[Span]:
    spans = []
    for axis, part in zip(axes, _one_for_each(axes, key), strict=True):
        if isinstance(part, slice) and part.step is None:
            start, stop = _ends(axis, part, 0)
            spans.append(Span(start, stop, part.start is None, part.stop is None))
        elif isinstance(part, slice | list | np.ndarray) or _is_step(part):
            raise bad_type("index", "bins and slices with no step, to assign to", repr(part))
        else:
            number = _bin(axis, part)
            spans.append(Span(number, number + 1, is_single=True))
    return spans


def _one_for_each(axes: Sequence[Edges], key: Any) -> list[Any]:
    if isinstance(key, Mapping):
        by_number = {axis_number(axes, axis): part for axis, part in key.items()}
        if len(by_number) < len(key):
            raise bad_value("index", "each axis at most once", repr(list(key)))
        return [by_number.get(number, _WHOLE) for number in range(len(axes))]
    parts = list(key) if isinstance(key, tuple) else [key]
    ellipses = [i for i, part in enumerate(parts) if part is ...]
    if not parts or len(parts) - len(ellipses) > len(axes) or len(ellipses) > 1:
        raise IndexError(f"index: expected 1 to {len(axes)} slices or bins, found {len(parts)}")
    gap = ellipses[0] if ellipses else len(parts)
    before, after = parts[:gap], parts[gap + 1 :]
    return [*before, *[_WHOLE] * (len(axes) - len(before) - len(after)), *after]


def _is_step(part: Any) -> bool:
    return part is sum or hasattr(part, "factor")


def _cut(axis: Edges, part: Any) -> Cut:
    if _is_step(part):
        part = slice(None, None, part)
    if isinstance(part, list) or (isinstance(part, np.ndarray) and part.ndim == 1):
        return BinList([_bin(axis, each) for each in part])
    if not isinstance(part, slice):
        number = _bin(axis, part)
        return BinSum(number, number + 1)
    if part.step is sum:
        start, stop = _ends(axis, part, 1)
        return BinSum(None if part.start is None else start, None if part.stop is None else stop)
    factor = _factor(part.step)
    start, stop = _ends(axis, part, 0)
    if start == stop and len(axis):
        raise bad_value("start, stop", f"some of the {len(axis)} bins", f"none in [{part.start}:{part.stop}]")
    return BinSlice(start, stop, factor)


def _factor(step: Any) -> int:
    if isinstance(step, complex) and step.imag.is_integer() and not step.real:
        return positive_int32("factor", int(step.imag))
    if step is not None and not getattr(step, "factor", None):
        raise bad_type("index", "slices with no step, or with rebin(n) or sum as their step", repr(step))
    return 1 if step is None else positive_int32("factor", step.factor)


def _as_locator(part: Any) -> Any:
    """hist's short forms: a string is a label, and 80j is loc(80)."""
    if isinstance(part, complex) and part.real.is_integer():
        return loc(part.imag) + int(part.real)
    return loc(part) if isinstance(part, str) else part


def _bin(axis: Edges, part: Any) -> int:
    """A bin's number, where -1 is underflow. A plain integer counts from the end if it is negative."""
    if callable(locator := _as_locator(part)):
        number = operator.index(locator(axis))
        if not -1 <= number <= len(axis) + 1:
            raise IndexError(f"index: expected a bin or a flow bin of the {len(axis)}, found bin {number}")
        return number
    if isinstance(part, bool | np.bool_) or not hasattr(part, "__index__"):
        raise bad_type("index", "a bin number, a label, loc(value) or a slice", repr(part))
    if not -len(axis) <= (number := operator.index(part)) < len(axis):
        raise IndexError(f"index: expected {-len(axis)} to {len(axis) - 1}, found {number}")
    return number % len(axis)


def _ends(axis: Edges, part: slice, flow: int) -> tuple[int, int]:
    """A slice's first bin and the one past its last, clipped to the bins and `flow` more at each end."""

    def end_at(end: Any, default: int) -> int:
        if end is None:
            return default
        if callable(locator := _as_locator(end)):
            # loc(hi) ends a slice after the last bin, although a sample there is in the last or the first.
            unbent = axis if isinstance(axis, Category) else axis._open()
            number = operator.index(locator(unbent))
            if axis.circular and ((own := locator(axis)) > number or (number - own) % len(axis)):
                raise _crossing_error(part)
            return min(max(number, -flow), len(axis) + flow)
        if not hasattr(end, "__index__"):
            found = f"{part.start!r} and {part.stop!r}"
            raise bad_type("start, stop", "bin numbers", found, "for values, use loc(value)")
        return slice(end).indices(len(axis))[1]

    start, stop = end_at(part.start, -flow), end_at(part.stop, len(axis) + flow)
    if axis.circular and stop < start:
        raise _crossing_error(part)
    return start, max(start, stop)


def _crossing_error(part: slice) -> Exception:
    expected, advice = "a window within the limits of the circular axis", "take its two parts separately"
    return bad_value("start, stop", expected, f"{part.start!r} and {part.stop!r}", advice)
