"""The `Histogram` class. C++ holds the cells; this adds units, times, saving and plots."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from ogive import _core
from ogive._api.binned import Binned, Flow
from ogive._api.metadata_rules import for_fill
from ogive._arrays.call import Operand, from_host, to_host, to_numpy
from ogive._arrays.dtypes import is_time, number_dtypes
from ogive._arrays.libraries.units import Unit, units_differ
from ogive._arrays.libraries.wrappers import all_plain, any_wrapped
from ogive._axes.axes import Edges, pickled_state
from ogive._histogram.arguments import fill_columns
from ogive._histogram.cells import Cells, cells_on_host, counts_of, storage_of, values_of, variances_of
from ogive._histogram.storage import flow_of
from ogive._histogram.units import describe_units
from ogive._io import writer_info
from ogive._plot.plot import plot
from ogive._plot.preview import preview

_PICKLE_FORMAT = 2


class Histogram(Binned[_core.Histogram]):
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
    _TOTALLED = "weights"

    def __init__(self, *axes: Edges, device: Any = None, threads: int | None = None) -> None:
        super().__init__(axes, _core.Histogram, device, threads)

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
            samples, (weights,), where, units = for_fill(samples, self.ndim, {"weights": weights}, where)
        self._fill(
            fill_columns(samples, len(self._axes), weights, where),
            weights,
            where,
            units,
            _core.Histogram.fill,
        )
        return self

    def values(self, flow: Flow = False) -> Any:
        """A copy of the counts, or of the sums of weights, in the library and on the device of the data.

        With `flow=True` each axis has underflow, the bins, overflow. With `flow="all"`, NaN follows.
        """
        return values_of(self._storage, flow_of(flow))

    def variances(self, flow: Flow = False) -> Any:
        """The sums of squared weights, as float64. With no weights these are the counts.

        None if they are unknown, as for a histogram that was loaded with sums of weights but no variances.
        """
        return variances_of(self._storage, flow_of(flow))

    def counts(self, flow: Flow = False) -> Any:
        """The counts. With weights these are the effective ones, `values**2 / variances`, or 0 if empty.

        None if the variances are unknown.
        """
        return counts_of(self._storage, flow_of(flow))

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
        return plot(self._axes, cells_on_host(self._storage), ax, errors, style)

    def _to_uhi_(self) -> dict[str, Any]:
        cells = cells_on_host(
            self._storage, unrounded=True
        )  # before the units, so that no fill's cells lack theirs
        return writer_info.to_record(self._axes, cells, self._unit)

    def _read_uhi(self, record: dict[str, Any]) -> None:
        self._restore(*writer_info.from_record(record))

    def __getstate__(self) -> tuple[Any, ...]:
        cells = cells_on_host(self._storage, unrounded=True)
        return _PICKLE_FORMAT, self._axes, *cells, self._unit

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        axes, values, variances, *more = pickled_state(state, _PICKLE_FORMAT)
        digits = more.pop(0) if state[0] > 1 else None  # format 1 has only the rounded sums
        self._restore(axes, Cells(values, variances, digits), *more)

    def _restore(self, axes: Sequence[Edges], cells: Cells, weight_unit: str | None = None) -> None:
        self._unit = weight_unit
        self._axes, self._storage = tuple(axes), storage_of([axis._axis for axis in axes], cells)

    def __eq__(self, other: object) -> bool:
        """Equal axes, and equal values and variances in every cell. NaN equals NaN."""
        if not isinstance(other, Histogram):
            return NotImplemented
        if units_differ(self._unit, other._unit):
            return False
        return self._axes == other._axes and self._storage.copy()._cells.equals(other._storage.copy()._cells)

    def __repr__(self) -> str:
        text = self._call_text()
        with contextlib.suppress(ValueError):  # cells that fit their dtype may have a sum that does not
            text += f"  # sum: {self.sum()} ({self.sum('all')} with flow)"
        return text + describe_units(self._units(), self._TOTALLED)

    def _repr_html_(self) -> str | None:
        if self.ndim > 2:
            return None
        return preview(
            repr(self), self._axes, cells_on_host(self._storage).values[(slice(1, -2),) * self.ndim]
        )
