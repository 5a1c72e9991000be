"""Converts axes to and from the standard members of a UHI record."""

import math
import reprlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive._arrays.dtypes import is_time
from ogive._axes.axes import Edges, Even, Integer, Log
from ogive._axes.category import Category
from ogive._core import Axis
from ogive._errors import argument_error, bad_value
from ogive._io.uhi_fields import Record, field, member, numbers, read_texts

FLOAT_MAX = np.finfo(np.float64).max
#: The schema has no integer, log or growing axis. boost-histogram and hist note them under this name.
_BOOST = "boost-histogram"
_LABEL_TYPES = {"category_str": str, "category_int": int}


class Extent(NamedTuple):
    """The bins of an axis that a record stores."""

    bins: int
    underflow: bool
    overflow: bool

    @classmethod
    def of(cls, axis: Edges) -> "Extent":
        """No sample is below a category or a circular axis, and other libraries give them no underflow."""
        return cls(len(axis), not (axis.circular or isinstance(axis, Category)), True)

    @property
    def stored(self) -> slice:
        """As a slice of Ogive's (underflow, bins..., overflow, NaN)."""
        return slice(1 - self.underflow, 1 + self.bins + self.overflow)


def write_axis(axis: Edges) -> Record:
    texts = {key: text for key, text in (("name", axis.name), ("label", axis._axis._label)) if text}
    return _write_bins(axis) | ({"metadata": texts} if texts else {})


def _write_bins(axis: Edges) -> Record:
    if isinstance(axis, Category):
        kind = "category_str" if all(isinstance(each, str) for each in axis.labels) else "category_int"
        return {"type": kind, "categories": list(axis.labels), "flow": True}
    edges = _increasing_floats(axis.edges)
    lower, upper = edges[[0, -1]].tolist()
    flow = {"underflow": Extent.of(axis).underflow, "overflow": True, "circular": axis.circular}
    regular = {"type": "regular", "lower": lower, "upper": upper, "bins": len(axis), **flow}
    if isinstance(axis, Integer) and max(-lower, upper) < 2**53:
        if (
            axis.step > 1 or axis.circular or max(-lower, upper) >= 2**31
        ):  # boost-histogram has no such Integer
            return regular
        return regular | {
            "lower": int(lower),
            "upper": int(upper),
            "writer_info": {_BOOST: {"orig_type": "Integer"}},
        }
    if isinstance(axis, Even) and not is_time(axis.edges.dtype) and math.isfinite(upper - lower):
        return regular | ({"writer_info": {_BOOST: {"growth": True}}} if axis.grow else {})
    return {"type": "variable", "edges": edges, **flow}


def _increasing_floats(edges: NDArray[Any]) -> NDArray[np.float64]:
    """Edges as finite, strictly increasing float64, which the schema and JSON require."""
    floats = np.nan_to_num((edges.view(np.int64) if is_time(edges.dtype) else edges).astype(np.float64))
    # Adjacent floats have adjacent ranks, so a running maximum of (rank - index) separates equal edges.
    ranks = np.abs(floats).view(np.int64) * np.where(floats < 0, -1, 1)
    steps = np.arange(ranks.size)
    ranks = np.minimum(np.maximum.accumulate(ranks - steps), FLOAT_MAX.view(np.int64) - steps[-1]) + steps
    rising: NDArray[np.float64] = np.copysign(np.abs(ranks).view(np.float64), ranks)
    return rising


def read_extent(axis: Any, where: str) -> Extent:
    """Checks the size of an axis without making it."""
    kind = field(axis, where, "type", str)
    if kind == "boolean":
        return Extent(2, False, False)
    if kind in _LABEL_TYPES:
        return Extent(len(field(axis, where, "categories", list)), False, field(axis, where, "flow", bool))
    if kind not in ("regular", "variable"):
        raise bad_value(where, "a regular, variable, category or boolean axis", reprlib.repr(kind), comma=";")
    bins = field(axis, where, "bins", int) if kind == "regular" else numbers(axis, where, "edges").size - 1
    if not 1 <= bins <= Axis.max_bins:
        raise bad_value(where, f"1 to {Axis.max_bins} bins", reprlib.repr(bins))
    field(axis, where, "circular", bool)
    return Extent(bins, field(axis, where, "underflow", bool), field(axis, where, "overflow", bool))


def read_axis(axis: Record, where: str) -> Edges:
    """The axis must have passed `read_extent`."""
    limits = [field(axis, where, key, int | float) for key in ("lower", "upper") if axis["type"] == "regular"]
    try:
        return _made_axis(axis, where, limits)
    except (TypeError, ValueError) as error:
        raise argument_error(where, str(error)) from None


def _made_axis(axis: Record, where: str, limits: list[Any]) -> Edges:
    kind, texts = axis["type"], read_texts(axis)
    grow = member(axis, "writer_info", _BOOST, "growth") is True
    if kind == "boolean":
        return Category([0, 1], **texts)
    if kind in _LABEL_TYPES:
        for label in axis["categories"]:
            field({"categories": label}, "", "categories", _LABEL_TYPES[kind])
        return Category(axis["categories"], grow, **texts)
    circular = bool(axis["circular"])
    if kind == "variable":
        edges = numbers(axis, where, "edges")
        is_log = (
            member(axis, "writer_info", _BOOST, "transform") == "log" and not circular and (edges > 0).all()
        )
        made = object.__new__(Log if is_log else Edges)
        Edges.__init__(made, edges, closed=False, circular=circular, **texts)
        return made
    lo, hi = limits
    if (
        member(axis, "writer_info", _BOOST, "orig_type") == "Integer"
        and hi - lo == axis["bins"]
        and lo % 1 == 0
    ):
        return Integer(int(lo), int(hi), circular=circular, grow=grow, **texts)
    return Even(axis["bins"], lo, hi, circular, grow, closed=False, **texts)
