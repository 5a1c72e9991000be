"""What `Histogram` and `Profile` share: axes, units, indexing, adding and saving."""

import builtins
import functools
import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

import numpy as np

from ogive import _core
from ogive._api.fill_arguments import Fill, needs_care
from ogive._api.indexing import Cut, axis_number, cuts_of
from ogive._arrays.call import Operand
from ogive._axes.axes import Edges, checked_text, require_same_times
from ogive._axes.category import Category
from ogive._axes.tags import rebin
from ogive._errors import bad_type, bad_value
from ogive._histogram.arguments import TIMES, call_axes
from ogive._histogram.storage import Storage
from ogive._histogram.units import StoredUnits, axes_for_fill, require_same_units
from ogive._io import json_file, plottable
from ogive._io.uhi_fields import read_texts

if TYPE_CHECKING:
    from typing_extensions import Self

Flow = bool | Literal["all"]
_Cells = TypeVar("_Cells", _core.Histogram, _core.Profile)


class Axes(tuple[Edges, ...]):
    """The axes of a `Histogram` or a `Profile`, by number or by name."""

    def __getitem__(self, index: Any) -> Any:
        return super().__getitem__(axis_number(self, index) if isinstance(index, str) else index)

    @property
    def name(self) -> tuple[str, ...]:
        return tuple(axis.name for axis in self)

    @property
    def centers(self) -> tuple[Any, ...]:
        """Each axis's centers, shaped to broadcast against the values."""
        return np.ix_(*(axis.centers for axis in self))

    @property
    def widths(self) -> tuple[Any, ...]:
        """Each axis's widths, shaped likewise."""
        return np.ix_(*(axis.widths for axis in self))


class Binned(Generic[_Cells]):
    #: The argument of `fill` whose unit the totals have.
    _TOTALLED: str
    #: That unit, as `Unit.stored` gives it. Each axis has its own.
    _unit: str | None = None
    #: What other libraries call it.
    name = ""
    #: Its text in a plot's legend.
    label = ""
    # Indexing by bin number would otherwise make it iterable, and NumPy would take it for an array.
    __iter__ = __array_ufunc__ = None

    def __init__(
        self,
        axes: Sequence[Edges],
        kind: type[_Cells],
        device: Any,
        threads: int | None,
        name: str,
        label: str,
    ) -> None:
        self._axes = checked_axes(axes)
        self.name, self.label = checked_text("name", name), checked_text("label", label)
        self._storage: Storage[_Cells] = Storage(
            functools.partial(kind, [axis._axis for axis in axes]), device, threads
        )

    @property
    def axes(self) -> Axes:
        return Axes(self._axes)

    @property
    def ndim(self) -> int:
        return len(self._axes)

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of bins on each axis."""
        return tuple(len(axis) for axis in self._axes)

    @property
    def device(self) -> str:
        """Where the cells are."""
        return self._storage.device

    def project(self, *axes: int | str) -> "Self":
        """Keep the axes with these numbers or names, in this order, and sum over every cell of the others."""
        kept = [self._number(axis) for axis in axes]
        with self._storage.reading() as (cells, _):
            return self._derived(cells.project(kept), kept)

    def slice(self, start: int | None = None, stop: int | None = None, *, axis: int | str = 0) -> "Self":
        """Keep the bins `[start:stop]` of one axis. The others go to its underflow and overflow."""
        sliced: Self = self._selected({self._number(axis): builtins.slice(start, stop)})
        return sliced

    def rebin(self, factor: int, *, axis: int | str = 0) -> "Self":
        """Merge each run of `factor` bins of one axis. Any that are left over go to its overflow."""
        merged: Self = self._selected({self._number(axis): rebin(factor)})
        return merged

    def __getitem__(self, key: Any) -> Any:
        """UHI's indexing: bins, `loc(value)`, labels, and slices with `rebin(n)` or `sum` as their step.

        A dict gives them by axis. If no axis remains, the result is a number, as `values` has them.
        """
        return self._selected(key)

    def _selected(self, key: Any) -> Any:
        cuts: list[Cut]
        # An index may run the user's code, so it is read outside the lock. Meanwhile an axis may grow.
        while True:
            axes = self._axes
            cuts = cuts_of(axes, key)
            sums = [cut for cut in cuts if isinstance(cut, _core.BinSum)]
            kept = [i for i, cut in enumerate(cuts) if not isinstance(cut, _core.BinSum)]
            with self._storage.reading() as (cells, _):
                if axes is self._axes:
                    return self._derived(cells.select(cuts), kept) if kept else cells.value(sums)

    def reset(self) -> "Self":
        """Empty every cell, and return this object. The axes keep any bins that they have gained."""
        with self._storage.reading() as (cells, _):
            cells.reset()
            self._storage.is_whole = True
        return self

    def save(self, path: json_file.PathLike) -> None:
        """Write UHI JSON, which `load` reads back exactly. An existing file is replaced atomically."""
        json_file.save(path, self._to_uhi_())

    @classmethod
    def load(cls, path: json_file.PathLike, name: str | None = None) -> "Self":
        """Read UHI JSON from any writer onto the CPU. `name` chooses among several in one file."""
        return json_file.load(path, name, cls._from_uhi_)

    def _to_uhi_(self) -> dict[str, Any]:
        record = self._still()._record()
        if texts := self._texts():
            record["metadata"] = record.get("metadata", {}) | texts
        return record

    def _record(self) -> dict[str, Any]:
        raise NotImplementedError

    def _read_uhi(self, record: dict[str, Any]) -> None:
        """Sets up an object that has not been initialised."""
        raise NotImplementedError

    @classmethod
    def _from_uhi_(cls, record: dict[str, Any], /) -> "Self":
        made = cls.__new__(cls)
        made._read_uhi(record)
        made._set_texts(read_texts(record))
        checked_axes(made._axes)
        return made

    @classmethod
    def from_uhi(cls, other: Any) -> "Self":
        """Copy a histogram of hist, boost-histogram or uproot, or a UHI record, onto the CPU."""
        if hasattr(other, "_to_uhi_"):
            return cls._from_uhi_(other._to_uhi_())
        if isinstance(other, dict):
            return cls._from_uhi_(other)
        return cls._from_plottable(other)

    @classmethod
    def _from_plottable(cls, other: Any) -> "Self":
        return cls._from_uhi_(plottable.to_record(other))

    def _to_boost_histogram_(self) -> Any:
        """What `boost_histogram.Histogram(h)` and `hist.Hist(h)` call."""
        return importlib.import_module("boost_histogram").Histogram._from_uhi_(self._to_uhi_())

    def copy(self) -> "Self":
        with self._storage.reading() as (cells, call):
            return self._assemble(self._axes, self._storage.with_cells(cells.copy(call.queue)))

    def _still(self) -> "Self":
        """This object, or a copy if another thread could give it more bins while it is read."""
        return self.copy() if any(axis.grow or isinstance(axis, Category) for axis in self._axes) else self

    def __copy__(self) -> "Self":
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Self":
        return self.copy()

    def __iadd__(self, other: "Self") -> "Self":
        if not isinstance(other, self._public_class()):
            return NotImplemented
        return self._combine(other, lambda ours, theirs: ours.add(theirs))

    def _combine(
        self,
        other: "Self",
        operation: Callable[[_Cells, _Cells], None],
        unit_of: Callable[[str | None, str | None], str | None] | None = None,
    ) -> "Self":
        """Runs `operation` on both sets of cells. Without `unit_of` the result, their units must agree."""
        require_same_times(self._axes, other._axes)

        def with_units(ours: _Cells, theirs: _Cells) -> None:
            units = [*other._units()[:-1], None if unit_of else other._unit]
            require_same_units(self._units(), units, self._TOTALLED)
            unit = unit_of(self._unit, other._unit) if unit_of else self._unit
            operation(ours, theirs)
            self._unit = unit
            self._follow(ours)
            if any(units):
                self._adopt_units(units)

        self._storage.combine(other._storage, with_units)
        return self

    def __add__(self, other: "Self") -> "Self":
        return self.copy().__iadd__(other) if isinstance(other, self._public_class()) else NotImplemented

    def __radd__(self, other: int) -> "Self":
        """The built-in `sum` starts from 0."""
        return self.copy() if isinstance(other, int) and other == 0 else NotImplemented

    def _call_text(self) -> str:
        arguments = [repr(axis) for axis in self._axes]
        arguments += [f"{key}={text!r}" for key, text in self._texts().items()]
        if self.device != "cpu":
            arguments.append(f"device={self.device!r}")
        return f"{self._public_class().__name__}({', '.join(arguments)})"

    def _texts(self) -> dict[str, str]:
        return {
            key: checked_text(key, text) for key, text in (("name", self.name), ("label", self.label)) if text
        }

    def _set_texts(self, texts: Mapping[str, str]) -> None:
        self.name, self.label = texts.get("name", ""), texts.get("label", "")

    @classmethod
    def _public_class(cls) -> Any:
        """`Histogram` or `Profile`, also for a subclass of one."""
        return next(kind for kind in cls.__mro__ if Binned in kind.__bases__)

    @functools.cached_property
    def _needs_care(self) -> bool:
        """Whether even plain arrays must pass through `prepared_fill`."""
        return any(needs_care(axis) or axis.name for axis in self._axes)

    @functools.cached_property
    def _is_fixed(self) -> bool:
        """Whether every fill of plain numbers can use the axes as they are, and leaves them so."""
        return not any(axis._timed or axis.grow for axis in self._axes)

    def _fill(
        self,
        fill: Fill,
        add: Callable[[_Cells, _core.HistogramArguments, list[_core.Axis] | None], _core.Event],
        values: Operand | None = None,
    ) -> None:
        """Calls `add` with the locked cells, the arguments, and axes to suit the columns if they need any."""
        columns, totalled, where, units, coded = fill

        def fill_cells(cells: _Cells, args: _core.HistogramArguments) -> _core.Event:
            if self._is_fixed and not (units or coded or TIMES in args.dtypes):
                return add(cells, args, None)
            # The storage's lock also guards the axes and the units.
            axes = axes_for_fill(self._axes, self._unit, units, self._TOTALLED) if units else self._axes
            suited = [coded.get(i, axis) for i, axis in enumerate(axes)]
            done = add(cells, args, _core.in_ieee_mode(call_axes, args, suited).core)
            self._follow(cells)
            if units:
                self._adopt_units([unit.stored() if unit else None for unit in units])
            return done

        self._storage.fill(columns, totalled["weights"], where, fill_cells, values)

    def _follow(self, cells: _Cells) -> None:
        """Adopts any bins that the axes of the locked cells have gained."""
        now = cells.axes()
        if any(len(own) != axis.bins for own, axis in zip(self._axes, now, strict=True)):
            self._axes = tuple(own._resized(axis) for own, axis in zip(self._axes, now, strict=True))

    def _units(self) -> StoredUnits:
        return [*(axis._unit for axis in self._axes), self._unit]

    def _adopt_units(self, units: StoredUnits) -> None:
        """Gives these units to the axes and totals that have none. A unit never changes afterwards."""
        self._axes = tuple(axis._with_unit(unit) for axis, unit in zip(self._axes, units[:-1], strict=True))
        self._unit = self._unit or units[-1]

    def _number(self, axis: Any) -> int:
        return axis_number(self._axes, axis)

    def _derived(self, cells: _Cells, kept: Sequence[int]) -> "Self":
        """Wraps cells whose axes come from the axes numbered `kept`. The caller holds the lock."""
        axes = [self._axes[i]._resized(axis) for i, axis in zip(kept, cells.axes(), strict=True)]
        return self._assemble(axes, self._storage.with_cells(cells))

    def _assemble(self, axes: Sequence[Edges], storage: Storage[_Cells]) -> "Self":
        made: Self = object.__new__(self._public_class())
        made._axes, made._storage, made._unit = tuple(axes), storage, self._unit
        made.name, made.label = self.name, self.label
        return made


def checked_axes(axes: Sequence[Edges]) -> tuple[Edges, ...]:
    names = set()
    for axis in axes:
        if not isinstance(axis, Edges):
            raise bad_type("axes", "Even, Log, Edges, Integer or Category", type(axis).__name__)
        if axis.name and axis.name in names:
            raise bad_value("axes", "names that differ", f"{axis.name!r} twice")
        names.add(axis.name)
    return tuple(axes)
