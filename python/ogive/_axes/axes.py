"""Axes for `Histogram` and `bins=`. Each wraps a C++ Axis and adds its edges' dtype and physical unit."""

import copy
import dataclasses
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.arguments import positive_int32, real_number, scalar
from ogive._arrays.call import Operand, to_host, to_numpy
from ogive._arrays.dtypes import is_time
from ogive._arrays.libraries import Library
from ogive._arrays.libraries.units import Conversion, unchanged, units_differ
from ogive._arrays.libraries.wrappers import any_wrapped
from ogive._arrays.metadata import Metadata
from ogive._axes.times import as_times, even_time_edges, ticks_up
from ogive._errors import bad_type, bad_value

_PICKLE_FORMAT = 1


@dataclasses.dataclass(frozen=True)
class _Traits:
    """What plotters that follow the UHI protocol ask about an axis."""

    circular: bool = False
    discrete: bool = False
    underflow: bool = True
    overflow: bool = True


class Edges:
    """Bins between given edges, which may repeat or be infinite.

    A sample is in bin i when `edges[i] <= x < edges[i + 1]`. With `closed`, the last bin also takes
    the last edge. An axis made from quantities keeps their unit, and converts to that of the samples.
    Reusing an axis saves time, since it caches its bin plans.
    """

    _uploaded: tuple[Library, _core.Queue, Any] | None = None
    #: The physical unit of the edges, as `Unit.stored` gives it.
    _unit: str | None = None

    def __init__(self, edges: Any, *, closed: bool = True) -> None:
        (edges,) = self._strip_unit(edges=edges)
        first = scalar("edges", edges[0]) if isinstance(edges, list | tuple) and edges else None
        if isinstance(first, np.datetime64 | np.timedelta64):
            edges = as_times("edges", edges, first.dtype)
        given = Operand("edges", edges, _core.histogram_dtypes)
        values = to_host(given)
        self._edges = values.astype(values.dtype.newbyteorder("="))
        self._closed = bool(closed)
        self._axis = _core.Axis.from_edges(Operand("edges", self._edges).view, self._closed)
        self._edges.flags.writeable = False
        self._timed = is_time(self._edges.dtype)

    def _strip_unit(self, **arguments: Any) -> list[Any]:
        """The arguments as plain numbers in the first unit among them, which becomes the axis's unit."""
        if not any_wrapped(*arguments.values()):
            return list(arguments.values())
        metadata = Metadata()
        plain = [metadata.samples(name, value) for name, value in arguments.items()]
        if unit := metadata.unit("edges"):
            self._unit = unit.stored()
        return plain

    @property
    def edges(self) -> NDArray[Any]:
        return self._edges

    @property
    def closed(self) -> bool:
        return self._closed

    @property
    def traits(self) -> _Traits:
        return _Traits()

    def __len__(self) -> int:
        return self._axis.bins

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        """The two edges of a bin, as Python numbers or NumPy times."""
        try:
            number = range(len(self))[operator.index(index)]
        except TypeError:
            raise bad_type("index", "a bin number", repr(index)) from None
        except IndexError:
            raise IndexError(f"index: expected {-len(self)} to {len(self) - 1}, found {index}") from None
        pair = self._edges[number : number + 2]
        low, high = pair if is_time(pair.dtype) else pair.tolist()
        return low, high

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return (self[index] for index in range(len(self)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Edges):
            return NotImplemented
        if units_differ(self._unit, other._unit):
            return False
        timed = is_time(self._edges.dtype) or is_time(other._edges.dtype)
        return self._axis == other._axis and not (timed and self._edges.dtype != other._edges.dtype)

    def __getstate__(self) -> tuple[Any, ...]:
        return _PICKLE_FORMAT, self._edges, self._closed, *([] if self._unit is None else [self._unit])

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        edges, closed, *unit = pickled_state(state)
        Edges.__init__(self, edges, closed=closed)
        self._unit = unit[0] if unit else None

    def __hash__(self) -> int:
        return hash((len(self), self._closed))

    def __repr__(self) -> str:
        return f"Edges({np.array2string(self._edges, separator=', ', threshold=8)}, closed={self._closed})"

    def _edges_on_device(self, library: Library, like: Any, queue: _core.Queue) -> Any:
        """A new array of the edges on the device of `like`. Copying a cached upload beats a new upload."""
        cached = self._uploaded
        if cached is None or cached[0] is not library or cached[1] is not queue:
            cached = self._uploaded = library, queue, library.from_host(like, self._edges)
        return library.copy(cached[2])

    def _axis_for(self, dtype: Any) -> _core.Axis:
        """The C++ axis for samples of `dtype`. For times, its edges are in the samples' ticks."""
        if not is_time(dtype):
            if self._timed:
                raise bad_type("edges", f"numbers like the samples' {dtype}", str(self._edges.dtype))
            return self._axis
        if self._edges.dtype == dtype:
            return self._axis
        ticks, whole = ticks_up("edges", as_times("edges", self._edges, dtype), dtype)
        return _core.Axis.from_edges(Operand("edges", ticks).view, self._closed and bool(whole[-1]))

    def _coarsened(self, coarse: _core.Axis) -> "Edges":
        """Wraps an axis that C++ made from some of these edges, with this axis's dtype and unit."""
        if coarse.bins == len(self):
            return self
        axis = Edges(to_numpy(coarse.edges()).astype(self._edges.dtype), closed=coarse._closed)
        axis._unit = self._unit
        return axis

    def _converted(self, convert: Conversion) -> "Edges":
        """The same bins in another unit."""
        return self if convert is unchanged else Edges(convert(self._edges), closed=self._closed)

    def _with_unit(self, unit: str | None) -> "Edges":
        """This axis if it has a unit already, and otherwise a copy in `unit`."""
        if unit is None or self._unit is not None:
            return self
        axis = copy.copy(self)
        axis._unit = unit
        return axis


class Even(Edges):
    """`bins` bins of equal width from `lo` to `hi`, with float64 edges whatever the samples' type.

    If `lo` is a time or a duration, the edges are whole ticks of the finer unit of the two limits.
    """

    def __init__(self, bins: int, lo: Any, hi: Any, *, closed: bool = True) -> None:
        count = positive_int32("bins", bins)
        lo, hi = self._strip_unit(lo=lo, hi=hi)
        lo, hi = scalar("lo", lo), scalar("hi", hi)
        if isinstance(lo, np.datetime64 | np.timedelta64):
            _core.Axis._check_bins(count)
            limits = as_times("range", [lo, hi], lo.dtype)
            first, last = limits.view(np.int64).tolist()
            if first >= last:
                raise bad_value("range", "a minimum below the maximum", f"[{lo}, {hi}]")
            edges = even_time_edges(count, first, last, limits.dtype)
        else:
            edges = to_numpy(_core.Axis.even(count, *_real_limits(lo, hi)).edges())
        super().__init__(edges, closed=closed)

    def __repr__(self) -> str:
        return _describe_range("Even", self)


class Log(Edges):
    """`bins` bins of equal ratio from `lo` to `hi`, with float64 edges that are the same on every machine.

    If the limits are powers of ten, so is each edge that falls on a decade.
    """

    def __init__(self, bins: int, lo: float, hi: float, *, closed: bool = True) -> None:
        lo, hi = self._strip_unit(lo=lo, hi=hi)
        axis = _core.log_axis(positive_int32("bins", bins), *_real_limits(lo, hi))
        super().__init__(to_numpy(axis.edges()), closed=closed)

    def __repr__(self) -> str:
        return _describe_range("Log", self)


def pickled_state(state: tuple[Any, ...], newest: int = _PICKLE_FORMAT) -> tuple[Any, ...]:
    """Checks the format number in the pickle of an axis or a histogram, and returns what follows it."""
    if state[0] not in range(1, newest + 1):
        raise bad_value(
            "pickle",
            f"format {' or '.join(map(str, range(1, newest + 1)))}",
            str(state[0]),
            "a newer Ogive may read it",
        )
    return state[1:]


def require_same_times(ours: Sequence[Edges], theirs: Sequence[Edges]) -> None:
    """Refuses time axes that differ. C++ compares the other axes, but sees times only as ticks."""
    if len(ours) != len(theirs):
        return
    for number, (own, other) in enumerate(zip(ours, theirs, strict=True)):
        a, b = own.edges, other.edges
        if not (is_time(a.dtype) or is_time(b.dtype)):
            continue
        start = f"axis {number} to have"
        if a.dtype != b.dtype:
            raise bad_value("other", f"{start} edges of {a.dtype}", str(b.dtype))
        if a.size == b.size and (a != b).any():
            i = np.argmax(a != b)
            raise bad_value("other", f"{start} edge {i} at {a[i]}", f"it at {b[i]}")


def _real_limits(lo: Any, hi: Any) -> tuple[float, float]:
    return float(real_number("lo", lo)), float(real_number("hi", hi))


def _describe_range(kind: str, axis: Edges) -> str:
    lo, hi = (repr(edge) if is_time(edge.dtype) else str(edge) for edge in axis.edges[[0, -1]])
    return f"{kind}({len(axis)}, {lo}, {hi}, closed={axis.closed})"
