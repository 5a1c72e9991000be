"""What `Histogram` and `Profile` share: axes, units, reshaping, adding and saving."""

import builtins
import contextlib
import functools
import importlib
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from ogive import _core
from ogive._arrays.arguments import integer, positive_int32
from ogive._arrays.call import Operand
from ogive._arrays.libraries.units import Unit
from ogive._axes.axes import Edges, require_same_times
from ogive._errors import bad_type, bad_value
from ogive._histogram.arguments import TIMES, call_axes
from ogive._histogram.storage import Storage
from ogive._histogram.units import StoredUnits, axes_for_fill, require_same_units
from ogive._io import json_file

if TYPE_CHECKING:
    from typing_extensions import Self

Flow = bool | Literal["all"]
_Cells = TypeVar("_Cells", _core.Histogram, _core.Profile)


class Binned(Generic[_Cells]):
    #: The argument of `fill` whose unit the totals have.
    _TOTALLED: str
    #: That unit, as `Unit.stored` gives it. Each axis has its own.
    _unit: str | None = None

    def __init__(self, axes: tuple[Edges, ...], kind: type[_Cells], device: Any, threads: int | None) -> None:
        for axis in axes:
            if not isinstance(axis, Edges):
                raise bad_type("axes", "Even, Log or Edges", type(axis).__name__)
        self._axes = axes
        self._storage: Storage[_Cells] = Storage(
            functools.partial(kind, [axis._axis for axis in axes]), device, threads
        )

    @property
    def axes(self) -> tuple[Edges, ...]:
        return self._axes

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

    def project(self, *axes: int) -> "Self":
        """Keep the axes with these numbers, in this order, and sum over every cell of the others."""
        kept = [self._number(axis) for axis in axes]
        return self._derive(lambda cells: cells.project(kept), kept)

    def slice(self, start: int | None = None, stop: int | None = None, *, axis: int = 0) -> "Self":
        """Keep the bins `[start:stop]` of one axis. The others go to its underflow and overflow."""
        number = self._number(axis)
        bins = self.shape[number]
        try:
            kept = range(bins)[start:stop]
        except TypeError:
            raise bad_type("start, stop", "bin numbers", f"{start!r} and {stop!r}") from None
        if not kept:
            raise bad_value("start, stop", f"some of the {bins} bins", f"none in [{start}:{stop}]")
        return self._derive(lambda cells: cells.slice(number, kept.start, kept.stop), range(self.ndim))

    def rebin(self, factor: int, *, axis: int = 0) -> "Self":
        """Merge each run of `factor` bins of one axis. Any that are left over go to its overflow."""
        number, step = self._number(axis), positive_int32("factor", factor)
        return self._derive(lambda cells: cells.rebin(number, step), range(self.ndim))

    def __getitem__(self, key: builtins.slice | tuple[builtins.slice, ...]) -> "Self":
        """`h[a:b, c:d]` slices the leading axes."""
        parts = key if isinstance(key, tuple) else (key,)
        if not all(isinstance(part, slice) and part.step is None for part in parts):
            raise bad_type("index", "slices with no step", repr(key), "see values() and rebin()")
        if not 1 <= len(parts) <= self.ndim:
            raise IndexError(f"index: expected 1 to {self.ndim} slices, found {len(parts)}")
        result = self
        for axis, part in enumerate(parts):
            result = result.slice(part.start, part.stop, axis=axis)
        return result

    def save(self, path: json_file.PathLike) -> None:
        """Write UHI JSON, which `load` reads back exactly. An existing file is replaced atomically."""
        json_file.save(path, self._to_uhi_())

    @classmethod
    def load(cls, path: json_file.PathLike, name: str | None = None) -> "Self":
        """Read UHI JSON from any writer onto the CPU. `name` chooses among several in one file."""
        return json_file.load(path, name, cls._from_uhi_)

    def _to_uhi_(self) -> dict[str, Any]:
        raise NotImplementedError

    def _read_uhi(self, record: dict[str, Any]) -> None:
        """Sets up an object that has not been initialised."""
        raise NotImplementedError

    @classmethod
    def _from_uhi_(cls, record: dict[str, Any], /) -> "Self":
        made = cls.__new__(cls)
        made._read_uhi(record)
        return made

    def _to_boost_histogram_(self) -> Any:
        """What `boost_histogram.Histogram(h)` and `hist.Hist(h)` call."""
        return importlib.import_module("boost_histogram").Histogram._from_uhi_(self._to_uhi_())

    def copy(self) -> "Self":
        storage = self._storage.copy()
        return self._assemble(self._axes, storage)

    def __copy__(self) -> "Self":
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Self":
        return self.copy()

    def __iadd__(self, other: "Self") -> "Self":
        if not isinstance(other, self._public_class()):
            return NotImplemented
        require_same_times(self._axes, other._axes)
        self._storage.add(other._storage, self._merging_units(other))
        return self

    def __add__(self, other: "Self") -> "Self":
        return self.copy().__iadd__(other) if isinstance(other, self._public_class()) else NotImplemented

    def __radd__(self, other: int) -> "Self":
        """The built-in `sum` starts from 0."""
        return self.copy() if isinstance(other, int) and other == 0 else NotImplemented

    def _call_text(self) -> str:
        arguments = [repr(axis) for axis in self._axes]
        if self.device != "cpu":
            arguments.append(f"device={self.device!r}")
        return f"{self._public_class().__name__}({', '.join(arguments)})"

    @classmethod
    def _public_class(cls) -> Any:
        """`Histogram` or `Profile`, also for a subclass of one."""
        return next(kind for kind in cls.__mro__ if Binned in kind.__bases__)

    @functools.cached_property
    def _timed(self) -> bool:
        return any(axis._timed for axis in self._axes)

    def _fill(
        self,
        columns: list[Operand],
        weights: Any,
        where: Any,
        units: list[Unit | None],
        add: Callable[[_Cells, _core.HistogramArguments, list[_core.Axis] | None], _core.Event],
        values: Operand | None = None,
    ) -> None:
        """Calls `add` with the locked cells, the arguments, and the axes in their `units` if those differ."""

        def fill_cells(cells: _Cells, args: _core.HistogramArguments) -> _core.Event:
            if not (units or self._timed or TIMES in args.dtypes):
                return add(cells, args, None)
            # The storage's lock also guards the units.
            in_units = axes_for_fill(self._axes, self._unit, units, self._TOTALLED) if units else self._axes
            done = add(cells, args, _core.in_ieee_mode(call_axes, args, in_units).core)
            if units:
                self._adopt_units([unit.stored() if unit else None for unit in units])
            return done

        self._storage.fill(columns, weights, where, fill_cells, values)

    def _units(self) -> StoredUnits:
        return [*(axis._unit for axis in self._axes), self._unit]

    def _adopt_units(self, units: StoredUnits) -> None:
        """Gives these units to the axes and totals that have none. A unit never changes afterwards."""
        self._axes = tuple(axis._with_unit(unit) for axis, unit in zip(self._axes, units[:-1], strict=True))
        self._unit = self._unit or units[-1]

    @contextlib.contextmanager
    def _merging_units(self, other: "Self") -> Iterator[None]:
        """Wraps the addition of `other`: checks its units before, and adopts them after."""
        theirs = other._units()
        require_same_units(self._units(), theirs, self._TOTALLED)
        yield
        if any(theirs):
            self._adopt_units(theirs)

    def _number(self, axis: Any) -> int:
        number = integer("axis", axis)
        if not -self.ndim <= number < self.ndim:
            raise bad_value("axis", f"{-self.ndim} to {self.ndim - 1}", str(number))
        return number % self.ndim

    def _derive(self, make: Callable[[_Cells], _Cells], kept: Sequence[int]) -> "Self":
        """Wraps the result of `make`, whose axes come from the axes numbered `kept`."""
        with self._storage.reading() as (cells, _):
            made = make(cells)
            axes = [self._axes[i]._coarsened(axis) for i, axis in zip(kept, made.axes(), strict=True)]
            return self._assemble(axes, self._storage.with_cells(made))

    def _assemble(self, axes: Sequence[Edges], storage: Storage[_Cells]) -> "Self":
        made: Self = object.__new__(self._public_class())
        made._axes, made._storage, made._unit = tuple(axes), storage, self._unit
        return made
