"""The `Histogram` class. C++ holds the cells; this adds units, times, exchange and plots."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from ogive import _core
from ogive._api.assignment import block_of_cells, block_of_numbers, has_names, numbers_for, require_shape
from ogive._api.binned import Binned, Flow, checked_axes
from ogive._api.fill_arguments import prepared_fill
from ogive._api.indexing import spans_of
from ogive._arrays.call import Operand, from_host, to_host, to_numpy
from ogive._arrays.dtypes import is_time, number_dtypes
from ogive._arrays.libraries.units import units_differ
from ogive._arrays.libraries.wrappers import all_plain, any_wrapped
from ogive._axes.axes import Edges, checked_text, pickled_state
from ogive._axes.category import Category
from ogive._errors import arguments_named, bad_type, bad_value
from ogive._histogram.arguments import fill_columns
from ogive._histogram.cells import Cells, cells_on_host, counts_of, storage_of, values_of, variances_of
from ogive._histogram.given_cells import cells_of, with_flow
from ogive._histogram.storage import flow_of
from ogive._histogram.units import describe_units, require_same_units, unit_of_product, unit_of_ratio
from ogive._io import labelled, root, writer_info
from ogive._plot.plot import Drawing, plot, plot_ratio
from ogive._plot.preview import preview

_PICKLE_FORMAT = 2


class Histogram(Binned[_core.Histogram]):
    """A histogram that is filled in any number of calls.

    Each axis also has three flow bins: underflow, overflow and NaN. Sums of weights are rounded only when
    they are read, so they do not depend on how the samples were divided. An operation that fails changes
    nothing, and threads may share one object. An axis with no unit takes that of the first samples that have
    one, and so do the weights.

    Args:
        *axes: An `Even`, `Log`, `Edges`, `Integer` or `Category` for each dimension.
        device: Where to keep the cells, such as "cuda". By default, on the device of the data.
        threads: The most CPU threads to use. By default, one for each core.
        name: What files and other libraries call it.
        label: Its text in a plot's legend.
    """

    kind = "COUNT"
    _TOTALLED = "weights"

    def __init__(
        self, *axes: Edges, device: Any = None, threads: int | None = None, name: str = "", label: str = ""
    ) -> None:
        super().__init__(axes, _core.Histogram, device, threads, name, label)

    @classmethod
    def from_values(
        cls,
        axes: Edges | Sequence[Edges],
        values: Any,
        variances: Any = None,
        *,
        name: str = "",
        label: str = "",
    ) -> "Histogram":
        """A histogram on the CPU with these totals, which have the shape of `values(flow)` for some `flow`.

        With no `variances`, whole numbers from 0 up are counts, and other totals have unknown variances.
        """
        made = cls.__new__(cls)
        each = checked_axes([axes] if isinstance(axes, Edges) else list(axes))
        bins = [len(axis) for axis in each]
        totals = with_flow("values", numbers_for(each, "values", values), bins)
        if variances is not None:
            variances = with_flow("variances", numbers_for(each, "variances", variances), bins)
        made._restore(each, cells_of(totals, variances))
        made.name, made.label = checked_text("name", name), checked_text("label", label)
        return made

    def fill(self, /, *samples: Any, weights: Any = None, where: Any = None, **named: Any) -> "Histogram":
        """Add samples, and return this histogram.

        Args:
            *samples: An array or a scalar for each axis, which broadcast together. Or one table, whose
                columns are matched to the axes by name, or one array whose last dimension has them all.
            weights: Real numbers that broadcast to the samples. With jagged Awkward samples there may be one
                for each event, as there may of every other argument.
            where: Bools or uint8 that broadcast to that shape, or are (H, W) for (H, W, C) images. Samples
                where it is false or 0 are left out, and so are those that are masked in any argument.
            **named: The samples of axes, by name.
        """
        if (
            named
            or self._needs_care
            or (not all_plain(samples, weights, where) and any_wrapped(*samples, weights, where))
        ):
            fill = prepared_fill(self._axes, samples, named, {"weights": weights}, where)
        else:
            fill = fill_columns(samples, len(self._axes), weights, where), {"weights": weights}, where, (), {}
        self._fill(fill, _core.Histogram.fill)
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

    def underflow(self, axis: int | str = 0) -> float:
        """The total of the samples below the first edge of one axis, summed over the other axes."""
        with self._storage.reading() as (cells, _):
            return cells.underflow(self._number(axis))

    def overflow(self, axis: int | str = 0) -> float:
        """The total of the samples past the last bin of one axis, summed over the other axes."""
        with self._storage.reading() as (cells, _):
            return cells.overflow(self._number(axis))

    def nan(self, axis: int | str = 0) -> float:
        """The total of the samples that are NaN or NaT on one axis, summed over the other axes."""
        with self._storage.reading() as (cells, _):
            return cells.nan(self._number(axis))

    def density(self) -> Any:
        """Each bin's share of the total of the bins, over its volume. An empty or infinite bin has 0."""
        with self._storage.reading() as (cells, call):
            return from_host(call, to_numpy(cells.density()).reshape(self.shape), "density")

    def cdf(self, *, axis: int | str = 0, flow: bool = True) -> Any:
        """The share of the samples that are before each edge of one axis.

        NaN samples are left out, and with `flow=False` so are underflow and overflow.
        """
        with self._storage.reading() as (cells, call):
            return from_host(call, to_numpy(cells.cdf(self._number(axis), bool(flow))), "cdf")

    def quantile(self, q: Any, *, axis: int | str = 0, flow: bool = True) -> Any:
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

    def __setitem__(self, key: Any, value: Any) -> None:
        """Overwrite bins with another histogram's cells, or with numbers, whose variances are their sizes.

        An array may include the flow bins at the open ends of a slice.
        """
        spans = spans_of(self._axes, key)
        if isinstance(value, Histogram):
            require_shape(spans, value.shape)
            with arguments_named({"other": "value"}):
                require_same_units([self._unit], [value._unit], self._TOTALLED)
                matched = value._on_axes(self[key]._axes)
            if matched.shape != value.shape:
                raise bad_value("value", "the bins that it replaces", "some others")
            first, block = block_of_cells(spans, cells_on_host(matched._storage))
        else:
            axes = getattr(self[key], "axes", ()) if has_names(value) else ()
            first, block = block_of_numbers(spans, numbers_for(axes, "value", value))
        variances = None if block.variances is None else Operand("value", block.variances).view
        with self._storage.reading() as (cells, _):
            cells.assign(first, Operand("value", block.values).view, variances)

    def __isub__(self, other: "Histogram") -> "Histogram":
        """The exact difference of the totals, with the sum of the variances."""
        return (
            self._combine(other, _core.Histogram.subtract) if isinstance(other, Histogram) else NotImplemented
        )

    def __imul__(self, other: Any) -> "Histogram":
        """Multiply by a number, an array that broadcasts to the bins, or an independent histogram."""
        return self._scale(
            "factor", other, _core.Histogram.multiply, _core.Histogram.multiply_by, unit_of_product
        )

    def __itruediv__(self, other: Any) -> "Histogram":
        """Divide likewise. A bin that is empty in both histograms becomes NaN."""
        return self._scale("divisor", other, _core.Histogram.divide, _core.Histogram.divide_by, unit_of_ratio)

    def _scale(self, name: str, other: Any, by_cells: Any, by_number: Any, unit_of: Any) -> "Histogram":
        if isinstance(other, Histogram):
            return self._combine(other, by_cells, unit_of)
        if isinstance(other, Binned):
            raise bad_type(name, "numbers or a Histogram", type(other).__name__)
        axes = self._axes
        numbers = numbers_for(axes, name, other).astype(np.float64)
        if numbers.ndim == 0:
            with self._storage.reading() as (cells, _):
                by_number(cells, float(numbers))
            return self
        with contextlib.suppress(ValueError):
            numbers = np.broadcast_to(numbers, self.shape)
        factors = with_flow(name, numbers, self.shape, 1)
        return self._combine(Histogram.from_values(axes, factors, np.zeros(factors.shape)), by_cells, unit_of)

    def __sub__(self, other: "Histogram") -> "Histogram":
        return self.copy().__isub__(other)

    def __mul__(self, other: Any) -> "Histogram":
        return self.copy().__imul__(other)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> "Histogram":
        return self.copy().__itruediv__(other)

    def __neg__(self) -> "Histogram":
        return self.copy().reset() - self

    def to_numpy(self, flow: bool = False) -> tuple[Any, ...]:
        """NumPy arrays of the values and then of each axis's edges, as `numpy.histogram` returns them.

        With `flow`, the values have underflow and overflow, and the edges end in infinities or NaT.
        """
        still = self._still()
        values = cells_on_host(still._storage).values[(slice(0, -1) if flow else slice(1, -2),) * self.ndim]
        return values.copy(), *(
            _with_outer_edges(axis) if flow else axis.edges.copy() for axis in still._axes
        )

    def to_xarray(self) -> Any:
        """The values as an `xarray.DataArray`, with the bins as its coordinates and the variances as one."""
        still = self._still()
        return labelled.of_histogram(still._axes, cells_on_host(still._storage), self._texts(), self._unit)

    def to_uproot(self) -> Any:
        """A ROOT histogram of up to three axes, for uproot to write: `file["mass"] = h.to_uproot()`."""
        still = self._still()
        return root.to_model(still._axes, cells_on_host(still._storage), self.name, self.label)

    @classmethod
    def _from_plottable(cls, other: Any) -> "Histogram":
        made = super()._from_plottable(other)
        if (noted := root.noted_axes(other, made._axes)) is not made._axes:
            made._restore(noted, cells_on_host(made._storage))
        return made

    def plot(
        self,
        ax: Any = None,
        *,
        errors: bool = True,
        overlay: int | str | None = None,
        stack: bool = False,
        ratio: "Histogram | None" = None,
        **style: Any,
    ) -> Any:
        """Draw one axis as steps, or two as a mesh with a colour bar, and return the matplotlib Axes.

        Args:
            ax: Where to draw. By default, pyplot's current Axes.
            errors: Whether steps get bars of one standard deviation.
            overlay: One of two axes, to draw steps for each of its bins. By default, a lone `Category`.
            stack: Pile those steps up, filled.
            ratio: Another histogram, such as a model. This one is drawn over it as points, and a panel below
                has their ratio. `overlay` and `stack` then apply to the other, and both Axes are returned.
            **style: For `Axes.stairs` or `Axes.pcolormesh`, such as `label=` or `norm="log"`.
        """
        if ratio is None:
            return plot(_drawing(*self._to_draw(overlay)), ax, errors, stack, style)
        if not isinstance(ratio, Histogram):
            raise bad_type("ratio", "a Histogram", type(ratio).__name__)
        model, is_overlaid = ratio._to_draw(overlay)
        if self.ndim != 1 or model.ndim - is_overlaid != 1:
            found = f"{self.ndim} and {ratio.ndim} axes"
            raise bad_value("ratio", "one axis in both, beside any to overlay in the other", found)
        data = self._still()
        ratios = data / (model[0:len:sum, :] if is_overlaid else model)
        # The axis of the ratios has the bins of both.
        data, model = (each._on_axes([*each._axes[:-1], *ratios._axes]) for each in (data, model))
        drawings = _drawing(data), _drawing(model, is_overlaid), _drawing(ratios)
        return plot_ratio(*drawings, ax, errors, stack, style)

    def _on_axes(self, axes: Sequence[Edges]) -> "Histogram":
        """A copy on the CPU with these axes, whose bins are matched as `+` matches them."""
        return Histogram(*axes, device="cpu", name=self.name, label=self.label).__iadd__(self)

    def _overlaid(self, overlay: int | str | None) -> int | None:
        if overlay is not None and self.ndim != 2:
            raise bad_value("overlay", "a histogram of 2 axes", str(self.ndim), "choose two with project")
        categories = [i for i, axis in enumerate(self._axes) if isinstance(axis, Category)]
        if overlay is None:
            return categories[0] if self.ndim == 2 and len(categories) == 1 else None
        return self._number(overlay)

    def _to_draw(self, overlay: int | str | None) -> tuple["Histogram", bool]:
        """This histogram with any axis to overlay first, and whether there is one."""
        number = self._overlaid(overlay)
        return (self._still(), False) if number is None else (self.project(number, 1 - number), True)

    def _record(self) -> dict[str, Any]:
        # The cells are read before the units, so that no fill's cells lack theirs.
        cells = cells_on_host(self._storage, unrounded=True)
        return writer_info.to_record(self._axes, cells, self._unit)

    def _read_uhi(self, record: dict[str, Any]) -> None:
        self._restore(*writer_info.from_record(record))

    def __getstate__(self) -> tuple[Any, ...]:
        still = self._still()
        cells = cells_on_host(still._storage, unrounded=True)
        return _PICKLE_FORMAT, still._axes, *cells, still._unit, self._texts()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        axes, values, variances, *more = pickled_state(state, _PICKLE_FORMAT)
        # Format 1 has only the rounded sums, and any unit.
        digits, unit, texts = more if state[0] > 1 else (None, more[0] if more else None, {})
        self._restore(axes, Cells(values, variances, digits), unit)
        self._set_texts(texts)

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
        still = self._still()
        if self.ndim > 2 or 0 in still.shape:
            return None
        return preview(repr(still), still._axes, still.to_numpy()[0])


def _drawing(shown: Histogram, is_overlaid: bool = False) -> Drawing:
    return Drawing(shown._axes, cells_on_host(shown._storage), shown.label or shown.name, is_overlaid)


def _with_outer_edges(axis: Edges) -> Any:
    low, high = np.array(["NaT", "NaT"], axis.edges.dtype) if axis._timed else (-np.inf, np.inf)
    return np.concatenate([[low], axis.edges, [high]])
