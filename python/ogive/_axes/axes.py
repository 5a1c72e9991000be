"""Axes for `Histogram` and `bins=`. Each wraps a C++ Axis and adds its edges' dtype and physical unit."""

import dataclasses
import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.arguments import integer, positive_int32, real_number, scalar
from ogive._arrays.call import Operand, to_host, to_numpy, view_to_fill
from ogive._arrays.dtypes import is_time, number_dtypes
from ogive._arrays.libraries import Library
from ogive._arrays.libraries.units import Conversion, Unit, unchanged, units_differ
from ogive._arrays.libraries.wrappers import any_wrapped
from ogive._arrays.metadata import Metadata
from ogive._axes.times import as_times, even_time_edges, floored, ticks_up
from ogive._errors import argument_error, bad_type, bad_value

if TYPE_CHECKING:
    from typing_extensions import Self

_PICKLE_FORMAT = 2


@dataclasses.dataclass(frozen=True)
class _Traits:
    """What plotters that follow the UHI protocol ask about an axis."""

    circular: bool = False
    discrete: bool = False
    underflow: bool = True
    overflow: bool = True
    growth: bool = False


class Edges:
    """Bins between given edges, which may repeat or be infinite. It is the base of every kind of axis.

    A sample is in bin i when `edges[i] <= x < edges[i + 1]`. An axis made from quantities keeps their unit,
    and converts to that of the samples. Reusing an axis saves time, since it caches its bin plans.

    Args:
        edges: Numbers or times that do not decrease.
        closed: Whether the last bin also takes the last edge. By default it does, unless the axis is circular
            or grows.
        circular: Whether samples wrap round, as angles do. An infinity then counts as NaN.
        name: What `fill`, indexing and `axis=` call it.
        label: The text for plots. By default, the name.
    """

    _KIND = _core.AxisKind.edges
    _uploaded: tuple[Library, _core.Queue, Any] | None = None
    #: The physical unit of the edges, as `Unit.stored` gives it.
    _unit: str | None = None

    def __init__(
        self,
        edges: Any,
        *,
        closed: bool | None = None,
        circular: bool = False,
        name: str = "",
        label: str = "",
    ) -> None:
        (edges,) = self._strip_unit(edges=edges)
        first = scalar("edges", edges[0]) if isinstance(edges, list | tuple) and edges else None
        if isinstance(first, np.datetime64 | np.timedelta64):
            edges = as_times("edges", edges, first.dtype)
        self._set_edges(to_host(Operand("edges", edges, _core.histogram_dtypes)), closed)
        self._set_options(closed, circular, False, name, label)

    def _set_edges(self, edges: NDArray[Any], closed: bool | None) -> None:
        self._edges = edges.astype(edges.dtype.newbyteorder("="))
        self._edges.flags.writeable = False
        self._timed = is_time(edges.dtype)
        view = Operand("edges", self._edges).view
        self._axis = _core.Axis.from_edges(view, closed is None or bool(closed))._of_kind(self._KIND)

    def _set_options(self, closed: bool | None, circular: bool, grow: bool, name: str, label: str) -> None:
        if closed and (circular or grow):
            raise bad_value("closed", "False for an axis that is circular or grows", "True")
        if circular:
            self._axis = self._axis._circular()
        if grow:
            self._axis = self._axis._growing()
        if name != "" or label != "":
            self._axis = self._axis._named(checked_text("name", name), checked_text("label", label))

    def _adopt(self, axis: _core.Axis, dtype: np.dtype[Any]) -> None:
        self._axis, self._edges, self._uploaded = axis, to_numpy(axis.edges()).astype(dtype), None
        self._edges.flags.writeable = False
        self._timed = is_time(dtype)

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
    def centers(self) -> NDArray[Any]:
        """Halfway between the edges of each bin. On a `Log` axis, their geometric mean."""
        return self._edges[:-1] + self.widths // 2 if self._timed else to_numpy(self._axis._centers())

    @property
    def widths(self) -> NDArray[Any]:
        return np.diff(self._edges) if self._timed else to_numpy(self._axis._widths())

    @property
    def closed(self) -> bool:
        return self._axis._closed

    @property
    def circular(self) -> bool:
        return self._axis._is_circular

    @property
    def grow(self) -> bool:
        return self._axis._grows

    @property
    def name(self) -> str:
        return self._axis._name

    @property
    def label(self) -> str:
        return self._axis._label or self._axis._name

    @property
    def traits(self) -> _Traits:
        return _Traits(self.circular, self._is_discrete, growth=self.grow)

    @property
    def _is_discrete(self) -> bool:
        return False

    def index(self, value: Any) -> Any:
        """The bin of one sample or of each. Underflow is -1, overflow `len`, and NaN `len + 1`."""
        if any_wrapped(value):
            metadata = Metadata({None: Unit.from_stored(self._unit)} if self._unit else None)
            value = metadata.in_sample_units("value", value)
        if self._timed:
            times = as_times("value", value, self._edges.dtype, with_nat=True)
            ticks = floored("value", times, self._edges.dtype)
            # A time within the tick of a closed last edge is past it.
            is_past = self.closed & (times > self._edges[-1])
            found = np.where(np.isnat(times), len(self) + 1, self._bins_of(ticks.view(np.int64)))
            found = np.where(is_past, len(self), found)
        else:
            found = self._bins_of(to_host(Operand("value", value, number_dtypes)))
        return found if found.ndim else int(found)

    def _bins_of(self, numbers: NDArray[Any]) -> NDArray[np.int64]:
        found = np.empty(numbers.shape, np.int64)
        self._axis._index_each(Operand("value", numbers).view, view_to_fill(found))
        return found

    def __len__(self) -> int:
        return self._axis.bins

    def __getitem__(self, index: int) -> Any:
        """The two edges of a bin, as Python numbers or NumPy times. On a discrete axis, its one value."""
        try:
            number = range(len(self))[operator.index(index)]
        except TypeError:
            raise bad_type("index", "a bin number", repr(index)) from None
        except IndexError:
            raise IndexError(f"index: expected {-len(self)} to {len(self) - 1}, found {index}") from None
        return self._item(number)

    def _item(self, number: int) -> Any:
        pair = self._edges[number : number + 2]
        low, high = pair if self._timed else pair.tolist()
        return low if self._is_discrete else (low, high)

    def __iter__(self) -> Iterator[Any]:
        return map(self._item, range(len(self)))

    def __eq__(self, other: object) -> bool:
        """Equal names, and the same bin for every sample."""
        if not isinstance(other, Edges):
            return NotImplemented
        if units_differ(self._unit, other._unit):
            return False
        timed = self._timed or other._timed
        return self._axis == other._axis and not (timed and self._edges.dtype != other._edges.dtype)

    def __getstate__(self) -> tuple[Any, ...]:
        origin = self._axis._origin if self.grow else None
        return (
            _PICKLE_FORMAT,
            self._edges,
            self.closed,
            self._unit,
            self.circular,
            origin,
            self.name,
            self._axis._label,
        )

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._restore(*pickled_state(state))

    def _restore(
        self,
        edges: NDArray[Any],
        closed: bool,
        unit: str | None = None,
        circular: bool = False,
        origin: Sequence[int] | None = None,
        name: str = "",
        label: str = "",
    ) -> None:
        """Sets up an object that has not been initialised. A growing axis began with the bins `origin`."""
        self._set_edges(edges, closed)
        self._set_options(closed, circular, False, name, label)
        self._unit = unit
        if origin is not None:
            self._axis = self._axis._growing_from(*origin)

    def __hash__(self) -> int:
        return hash((len(self), self.closed))

    def __repr__(self) -> str:
        return self._call_text(
            np.array2string(self._edges, separator=", ", threshold=8), f"closed={self.closed}"
        )

    def _call_text(self, *arguments: Any) -> str:
        options = {
            "circular": self.circular,
            "grow": self.grow,
            "name": self.name,
            "label": self._axis._label,
        }
        given = [f"{key}={value!r}" for key, value in options.items() if value]
        return f"{self._KIND.name.capitalize()}({', '.join([*map(str, arguments), *given])})"

    def _range_text(self) -> str:
        limits = (repr(edge) if self._timed else edge for edge in self._edges[[0, -1]])
        return self._call_text(
            len(self), *limits, *[] if self.circular or self.grow else [f"closed={self.closed}"]
        )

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
        axis = _core.Axis.from_edges(Operand("edges", ticks).view, self.closed and bool(whole[-1]))
        if self.circular and not whole[[0, -1]].all():
            raise bad_type("samples", "a unit that divides the limits of a circular axis", str(dtype))
        return axis._circular() if self.circular else axis

    def _copy(self) -> "Self":
        made = object.__new__(type(self))
        vars(made).update(vars(self))
        return made

    def _resized(self, axis: _core.Axis) -> "Self":
        """Wraps an axis that C++ made from this one, with this one's kind, dtype and unit."""
        if axis.bins == len(self) and axis == self._axis:
            return self
        made = self._copy()
        made._adopt(axis, self._edges.dtype)
        return made

    def _open(self) -> "Edges":
        """The same edges with two open ends."""
        if not (self.closed or self.circular):
            return self
        axis = Edges(self._edges, closed=False)
        axis._unit = self._unit
        return axis

    def _converted(self, convert: Conversion) -> "Edges":
        """The same bins in another unit."""
        if convert is unchanged:
            return self
        return Edges(convert(self._edges), closed=self.closed, circular=self.circular)

    def _with_unit(self, unit: str | None) -> "Edges":
        """This axis if it has a unit already, and otherwise a copy in `unit`."""
        if unit is None or self._unit is not None:
            return self
        axis = self._copy()
        axis._unit = unit
        return axis


class Even(Edges):
    """`bins` bins of equal width from `lo` to `hi`, with float64 edges whatever the samples' type.

    If `lo` is a time or a duration, the edges are whole ticks of the finer unit of the two limits. With
    `grow`, a `Histogram` or `Profile` adds bins of that width for any finite sample outside them. The other
    options are those of `Edges`.
    """

    _KIND = _core.AxisKind.even

    def __init__(
        self,
        bins: int,
        lo: Any,
        hi: Any,
        circular: bool = False,
        grow: bool = False,
        *,
        closed: bool | None = None,
        name: str = "",
        label: str = "",
    ) -> None:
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
        self._set_edges(edges, closed)
        self._set_options(closed, circular, grow, name, label)

    def __repr__(self) -> str:
        return self._range_text()


class Log(Edges):
    """`bins` bins of equal ratio from `lo` to `hi`, with float64 edges that are the same on every machine.

    If the limits are powers of ten, so is each edge that falls on a decade.
    """

    _KIND = _core.AxisKind.log

    def __init__(
        self, bins: int, lo: float, hi: float, *, closed: bool = True, name: str = "", label: str = ""
    ) -> None:
        lo, hi = self._strip_unit(lo=lo, hi=hi)
        axis = _core.log_axis(positive_int32("bins", bins), *_real_limits(lo, hi))
        super().__init__(to_numpy(axis.edges()), closed=bool(closed), name=name, label=label)

    def __repr__(self) -> str:
        return self._range_text()


class Integer(Edges):
    """A bin for each integer in `range(lo, hi)`, or for each run of `step` of them. Floats round down.

    The options are those of `Even`.
    """

    _KIND = _core.AxisKind.integer

    def __init__(
        self,
        lo: int,
        hi: int,
        step: int = 1,
        *,
        circular: bool = False,
        grow: bool = False,
        name: str = "",
        label: str = "",
    ) -> None:
        self._adopt(
            _core.Axis._integer(*map(_int64, ("lo", "hi", "step"), (lo, hi, step))), np.dtype(np.int64)
        )
        self._set_options(None, circular, grow, name, label)

    @property
    def step(self) -> int:
        return int(self._edges[1]) - int(self._edges[0])

    @property
    def _is_discrete(self) -> bool:
        return self.step == 1

    def __repr__(self) -> str:
        return self._call_text(*self._edges[[0, -1]], *[] if self.step == 1 else [self.step])


def checked_text(argument: str, text: Any) -> str:
    if not isinstance(text, str):
        raise bad_type(argument, "a string", repr(text))
    try:
        return text.encode().decode()
    except UnicodeError as error:
        raise argument_error(argument, f"expected Unicode text: {error}") from None


def _int64(name: str, value: Any) -> int:
    if abs(number := integer(name, value)) >= 2**63:
        raise bad_value(name, "an integer that fits int64", str(number))
    return number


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
        if a.size == b.size and not (own.grow and other.grow) and (a != b).any():
            i = np.argmax(a != b)
            raise bad_value("other", f"{start} edge {i} at {a[i]}", f"it at {b[i]}")


def _real_limits(lo: Any, hi: Any) -> tuple[float, float]:
    return float(real_number("lo", lo)), float(real_number("hi", hi))
