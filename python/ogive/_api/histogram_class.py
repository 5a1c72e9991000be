"""The `Histogram` class. C++ holds the cells; this adds units, times, saving and plots."""

import builtins
import contextlib
import functools
import importlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import numpy as np

from ogive import _core
from ogive._api.metadata_rules import for_fill
from ogive._arrays.arguments import integer, positive_int32
from ogive._arrays.call import Operand, from_host, to_host, to_numpy
from ogive._arrays.dtypes import is_time, number_dtypes
from ogive._arrays.libraries.units import Unit, units_differ
from ogive._arrays.libraries.wrappers import all_plain, any_wrapped
from ogive._axes.axes import Edges, pickled_state, require_same_times
from ogive._errors import bad_type, bad_value
from ogive._histogram.arguments import TIMES, call_axes, fill_columns
from ogive._histogram.storage import Cells, Storage, flow_of
from ogive._histogram.units import StoredUnits, axes_for_fill, describe_units, require_same_units
from ogive._io import json_file, writer_info
from ogive._plot.plot import plot
from ogive._plot.preview import preview

Flow = bool | Literal["all"]
_PICKLE_FORMAT = 2


class Histogram:
    """A histogram that is filled in any number of calls.

    Each axis also has three flow bins: underflow, overflow and NaN. Sums of weights are rounded only when
    they are read, so they do not depend on how the samples were divided. An operation that fails changes
    nothing, and threads may share one object. An axis with no unit takes that of the first samples that have
    one, and so do the weights.

    Args:
        *axes: An `Even`, `Log` or `Edges` for each dimension.
        device: Where to keep the cells, such as "cuda". By default, on the device of the data.
        threads: The most CPU threads to use. By default, one for each core.
    """

    kind = "COUNT"
    #: The physical unit of the weights, as `Unit.stored` gives it. Each axis has its own.
    _weight_unit: str | None = None

    def __init__(self, *axes: Edges, device: Any = None, threads: int | None = None) -> None:
        for axis in axes:
            if not isinstance(axis, Edges):
                raise bad_type("axes", "Even, Log or Edges", type(axis).__name__)
        self._axes = axes
        self._storage = Storage([axis._axis for axis in axes], device, threads)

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

    def fill(self, *samples: Any, weights: Any = None, where: Any = None) -> "Histogram":
        """Add samples, and return this histogram.

        Args:
            *samples: An array for each axis, all of one shape, or one array whose last dimension has the d
                coordinates, such as (n, d) points or an (H, W, 3) image.
            weights: Real numbers in the shape of the samples, or one number for all.
            where: Bools or uint8 that broadcast to that shape, or are (H, W) for (H, W, C) images. Samples
                where it is false or 0 are left out, and so are those that are masked in any argument.
        """
        units: list[Unit | None] = []
        if not all_plain(samples, weights, where) and any_wrapped(*samples, weights, where):
            samples, weights, where, units = for_fill(samples, self.ndim, weights, where)
        columns = fill_columns(samples, len(self._axes), weights, where)

        def fill_cells(cells: _core.Histogram, args: _core.HistogramArguments) -> _core.Event:
            if not (units or self._timed or TIMES in args.dtypes):
                return cells.fill(args, None)
            # The storage's lock also guards the units.
            in_units = axes_for_fill(self._axes, self._weight_unit, units) if units else self._axes
            done = cells.fill(args, _core.in_ieee_mode(call_axes, args, in_units).core)
            if units:
                self._adopt_units([unit.stored() if unit else None for unit in units])
            return done

        self._storage.fill(columns, weights, where, fill_cells)
        return self

    @functools.cached_property
    def _timed(self) -> bool:
        return any(axis._timed for axis in self._axes)

    def values(self, flow: Flow = False) -> Any:
        """A copy of the counts, or of the sums of weights, in the library and on the device of the data.

        With `flow=True` each axis has underflow, the bins, overflow. With `flow="all"`, NaN follows.
        """
        return self._storage.values(flow_of(flow))

    def variances(self, flow: Flow = False) -> Any:
        """The sums of squared weights, as float64. With no weights these are the counts.

        None if they are unknown, as for a histogram that was loaded with sums of weights but no variances.
        """
        return self._storage.variances(flow_of(flow))

    def counts(self, flow: Flow = False) -> Any:
        """The counts. With weights these are the effective ones, `values**2 / variances`, or 0 if empty.

        None if the variances are unknown.
        """
        return self._storage.counts(flow_of(flow))

    def sum(self, flow: Flow = False) -> float:
        """The total of the cells in `values(flow)`: the true sum of their weights, rounded once."""
        with self._storage.reading() as (cells, _):
            return cells.sum(flow_of(flow))

    def underflow(self, axis: int = 0) -> float:
        """The total of the samples below the first edge of one axis, summed over the other axes."""
        with self._storage.reading() as (cells, _):
            return cells.underflow(self._number(axis))

    def overflow(self, axis: int = 0) -> float:
        """The total of the samples past the last bin of one axis, summed over the other axes."""
        with self._storage.reading() as (cells, _):
            return cells.overflow(self._number(axis))

    def nan(self, axis: int = 0) -> float:
        """The total of the samples that are NaN or NaT on one axis, summed over the other axes."""
        with self._storage.reading() as (cells, _):
            return cells.nan(self._number(axis))

    def project(self, *axes: int) -> "Histogram":
        """Keep the axes with these numbers, in this order, and sum over every cell of the others."""
        kept = [self._number(axis) for axis in axes]
        return self._derive(lambda cells: cells.project(kept), kept)

    def slice(self, start: int | None = None, stop: int | None = None, *, axis: int = 0) -> "Histogram":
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

    def rebin(self, factor: int, *, axis: int = 0) -> "Histogram":
        """Merge each run of `factor` bins of one axis. Any that are left over go to its overflow."""
        number, step = self._number(axis), positive_int32("factor", factor)
        return self._derive(lambda cells: cells.rebin(number, step), range(self.ndim))

    def __getitem__(self, key: builtins.slice | tuple[builtins.slice, ...]) -> "Histogram":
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

    def density(self) -> Any:
        """Each bin's share of the total of the bins, over its volume. An empty or infinite bin has 0."""
        with self._storage.reading() as (cells, call):
            return from_host(call, to_numpy(cells.density()).reshape(self.shape), "density")

    def cdf(self, *, axis: int = 0, flow: bool = True) -> Any:
        """The share of the samples that are before each edge of one axis.

        NaN samples are left out, and with `flow=False` so are underflow and overflow.
        """
        with self._storage.reading() as (cells, call):
            return from_host(call, to_numpy(cells.cdf(self._number(axis), bool(flow))), "cdf")

    def quantile(self, q: Any, *, axis: int = 0, flow: bool = True) -> Any:
        """Where `cdf`, linear within each bin, first reaches `q`, which is a number or an array.

        Within the underflow that is -inf, and within the overflow inf. Times are rounded to the unit of the
        edges, and are NaT where a number would not be finite.
        """
        number = self._number(axis)
        given = Operand("q", q, number_dtypes)
        shares = to_host(given).astype(np.float64)
        dtype = self._axes[number].edges.dtype
        with self._storage.reading() as (cells, call):
            found = to_numpy(cells.quantiles(shares.ravel().tolist(), number, bool(flow), is_time(dtype)))
            if is_time(dtype):
                return found.view(dtype).reshape(shares.shape)[()]
            return from_host(call, found.reshape(shares.shape), "quantile") if shares.ndim else found.item()

    def plot(self, ax: Any = None, *, errors: bool = True, **style: Any) -> Any:
        """Draw one axis as steps, or two as a mesh with a colour bar, and return the matplotlib Axes.

        Args:
            ax: Where to draw. By default, pyplot's current Axes.
            errors: Whether steps get bars of one standard deviation.
            **style: For `Axes.stairs` or `Axes.pcolormesh`, such as `label=` or `norm="log"`.
        """
        if self.ndim > 2:
            raise bad_value("plot", "1 or 2 axes", str(self.ndim), "choose some with project(0, 1)")
        return plot(self._axes, self._storage.to_host(), ax, errors, style)

    def save(self, path: json_file.PathLike) -> None:
        """Write UHI JSON, which `load` reads back exactly. An existing file is replaced atomically."""
        json_file.save(path, self._to_uhi_())

    @classmethod
    def load(cls, path: json_file.PathLike, name: str | None = None) -> "Histogram":
        """Read UHI JSON from any writer onto the CPU. `name` chooses among several in one file."""
        return json_file.load(path, name, cls._from_uhi_)

    def _to_uhi_(self) -> dict[str, Any]:
        cells = self._storage.to_host(unrounded=True)  # before the units, so that no fill's cells lack theirs
        return writer_info.to_record(self._axes, cells, self._weight_unit)

    @classmethod
    def _from_uhi_(cls, record: dict[str, Any], /) -> "Histogram":
        histogram = cls.__new__(cls)
        histogram._restore(*writer_info.from_record(record))
        return histogram

    def _to_boost_histogram_(self) -> Any:
        """What `boost_histogram.Histogram(h)` and `hist.Hist(h)` call."""
        return importlib.import_module("boost_histogram").Histogram._from_uhi_(self._to_uhi_())

    def __getstate__(self) -> tuple[Any, ...]:
        cells = self._storage.to_host(unrounded=True)
        return _PICKLE_FORMAT, self._axes, *cells, self._weight_unit

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        axes, values, variances, *more = pickled_state(state, _PICKLE_FORMAT)
        digits = more.pop(0) if state[0] > 1 else None  # format 1 has only the rounded sums
        self._restore(axes, Cells(values, variances, digits), *more)

    def _restore(self, axes: Sequence[Edges], cells: Cells, weight_unit: str | None = None) -> None:
        self._weight_unit = weight_unit
        self._axes, self._storage = tuple(axes), Storage([axis._axis for axis in axes], None, None, cells)

    def copy(self) -> "Histogram":
        storage = self._storage.copy()
        return _assemble(self._axes, storage, self._weight_unit)

    def __copy__(self) -> "Histogram":
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Histogram":
        return self.copy()

    def __iadd__(self, other: "Histogram") -> "Histogram":
        if not isinstance(other, Histogram):
            return NotImplemented
        require_same_times(self._axes, other._axes)
        self._storage.add(other._storage, self._merging_units(other))
        return self

    def __add__(self, other: "Histogram") -> "Histogram":
        return self.copy().__iadd__(other) if isinstance(other, Histogram) else NotImplemented

    def __radd__(self, other: int) -> "Histogram":
        """The built-in `sum` starts from 0."""
        return self.copy() if isinstance(other, int) and other == 0 else NotImplemented

    def __eq__(self, other: object) -> bool:
        """Equal axes, and equal values and variances in every cell. NaN equals NaN."""
        if not isinstance(other, Histogram):
            return NotImplemented
        if units_differ(self._weight_unit, other._weight_unit):
            return False
        return self._axes == other._axes and self._storage.equals(other._storage)

    def __repr__(self) -> str:
        place = [] if self.device == "cpu" else [f"device={self.device!r}"]
        text = f"Histogram({', '.join([*map(repr, self._axes), *place])})"
        with contextlib.suppress(ValueError):  # cells that fit their dtype may have a sum that does not
            text += f"  # sum: {self.sum()} ({self.sum('all')} with flow)"
        return text + describe_units(self._units())

    def _repr_html_(self) -> str | None:
        if self.ndim > 2:
            return None
        return preview(repr(self), self._axes, self._storage.to_host().values[(slice(1, -2),) * self.ndim])

    def _units(self) -> StoredUnits:
        return [*(axis._unit for axis in self._axes), self._weight_unit]

    def _adopt_units(self, units: StoredUnits) -> None:
        """Gives these units to the axes and weights that have none. A unit never changes afterwards."""
        self._axes = tuple(axis._with_unit(unit) for axis, unit in zip(self._axes, units[:-1], strict=True))
        self._weight_unit = self._weight_unit or units[-1]

    @contextlib.contextmanager
    def _merging_units(self, other: "Histogram") -> Iterator[None]:
        """Wraps the addition of `other`: checks its units before, and adopts them after."""
        theirs = other._units()
        require_same_units(self._units(), theirs)
        yield
        if any(theirs):
            self._adopt_units(theirs)

    def _number(self, axis: Any) -> int:
        number = integer("axis", axis)
        if not -self.ndim <= number < self.ndim:
            raise bad_value("axis", f"{-self.ndim} to {self.ndim - 1}", str(number))
        return number % self.ndim

    def _derive(self, make: Callable[[_core.Histogram], _core.Histogram], kept: Sequence[int]) -> "Histogram":
        """Wraps the result of `make`, whose axes come from the axes numbered `kept`."""
        with self._storage.reading() as (cells, _):
            made = make(cells)
            axes = [self._axes[i]._coarsened(axis) for i, axis in zip(kept, made.axes(), strict=True)]
            return _assemble(axes, self._storage.with_cells(made), self._weight_unit)


def _assemble(axes: Sequence[Edges], storage: Storage, weight_unit: str | None) -> Histogram:
    histogram = Histogram.__new__(Histogram)
    histogram._axes, histogram._storage, histogram._weight_unit = tuple(axes), storage, weight_unit
    return histogram
