"""Draws a histogram or a profile of one or two axes with matplotlib."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ogive._arrays.dtypes import is_time
from ogive._axes.axes import Edges, Log
from ogive._errors import bad_type, bad_value
from ogive._extras import require
from ogive._histogram.cells import Cells

# matplotlib's dates are float64 days in the years 1 to 9999, too coarse for a span under a second.
_FIRST_DATE, _LAST_DATE = np.datetime64("0002", "Y"), np.datetime64("9998", "Y")
_MIN_DATE_SECONDS = 1
# Integer edges whose span is below this fraction of their magnitude are drawn as offsets from the first.
_MIN_RELATIVE_SPAN = 1e-9


@dataclasses.dataclass
class _PlotAxis:
    """A histogram axis in plot coordinates: its finite edges, scale and label."""

    edges: NDArray[np.float64]
    scale: Literal["linear", "log", "date"] = "linear"
    label: str = ""
    first_bin: int = 0

    @property
    def cells(self) -> slice:
        """The slice of the bins between `edges`, in an array whose index 0 is the underflow bin."""
        return slice(self.first_bin + 1, self.first_bin + self.edges.size)

    @property
    def centres(self) -> NDArray[np.float64]:
        low, high = self.edges[:-1], self.edges[1:]
        return np.sqrt(low) * np.sqrt(high) if self.scale == "log" else low / 2 + high / 2

    def configure(self, ax: Any, name: str) -> None:
        side = getattr(ax, f"{name}axis")
        if self.scale == "log":
            ax.set(**{f"{name}scale": "log"})
        if self.scale == "date":
            side.axis_date()
            side.set_major_formatter(_matplotlib("dates").ConciseDateFormatter(side.get_major_locator()))
        if self.label:
            side.set_label_text(self.label)


def plot(axes: Sequence[Edges], cells: Cells, ax: Any, errors: bool, style: dict[str, Any]) -> Any:
    ax, plot_axes, shown = _prepared(axes, ax)
    values = _finite_or_nan(cells.values[shown])
    if len(plot_axes) == 2:
        return _mesh(ax, plot_axes, values, style)
    steps = ax.stairs(values, plot_axes[0].edges, **style)
    if errors and cells.variances_known:
        deviations = np.sqrt(values if cells.variances is None else _finite_or_nan(cells.variances[shown]))
        colour = "black" if steps.get_fill() else steps.get_edgecolor()
        ax.errorbar(plot_axes[0].centres, values, deviations, fmt="none", color=colour, elinewidth=0.8)
    return ax


def plot_points(
    axes: Sequence[Edges], values: NDArray[Any], errors: NDArray[Any] | None, ax: Any, style: dict[str, Any]
) -> Any:
    """Draws a point with an error bar in each bin, or a mesh. Both arrays start with the underflow bin."""
    ax, plot_axes, shown = _prepared(axes, ax)
    if len(plot_axes) == 2:
        return _mesh(ax, plot_axes, _finite_or_nan(values[shown]), style)
    bars = None if errors is None else _finite_or_nan(errors[shown])
    defaults = {"fmt": "o", "markersize": 3, "elinewidth": 0.8}
    ax.errorbar(plot_axes[0].centres, _finite_or_nan(values[shown]), bars, **defaults | style)
    return ax


def _prepared(axes: Sequence[Edges], ax: Any) -> tuple[Any, list[_PlotAxis], tuple[slice, ...]]:
    """The matplotlib Axes with their scales set, the axes in plot coordinates, and the cells to draw."""
    if len(axes) > 2:
        raise bad_value("plot", "1 or 2 axes", str(len(axes)), "choose some with project(0, 1)")
    plot_axes = [_plot_axis(number, axis) for number, axis in enumerate(axes)]
    if ax is None:
        ax = _matplotlib("pyplot").gca()
    elif not isinstance(ax, _matplotlib("axes").Axes):
        raise bad_type("ax", "matplotlib Axes", type(ax).__name__)
    for plot_axis, name in zip(plot_axes, "xy", strict=False):
        plot_axis.configure(ax, name)
    return ax, plot_axes, tuple(plot_axis.cells for plot_axis in plot_axes)


def _mesh(ax: Any, plot_axes: Sequence[_PlotAxis], values: NDArray[Any], style: dict[str, Any]) -> Any:
    # As vectors, a fine mesh would make a PDF or SVG of many megabytes.
    mesh = ax.pcolormesh(*(each.edges for each in plot_axes), values.T, **{"rasterized": True, **style})
    ax.figure.colorbar(mesh, ax=ax)
    return ax


def _matplotlib(module: str) -> Any:
    return require(f"matplotlib.{module}", "plot", "Histogram.plot")


def _finite_or_nan(totals: NDArray[Any]) -> NDArray[np.float64]:
    return np.where(np.isfinite(totals), totals, np.nan)


def _plot_axis(number: int, axis: Edges) -> _PlotAxis:
    if is_time(axis.edges.dtype):
        return _time_axis(axis.edges)
    edges = axis.edges.astype(np.float64)
    if axis.edges.dtype.kind in "iu" and edges[-1] - edges[0] < _MIN_RELATIVE_SPAN * abs(edges[0]):
        return _PlotAxis(_offsets_from_first(axis.edges), label=f"offset from {axis.edges[0]}")
    finite = edges[np.isfinite(edges)]
    if finite.size < 2:
        raise bad_value("plot", f"a bin of finite width on axis {number}", f"none in {axis!r}")
    logarithmic = isinstance(axis, Log) or _is_geometric(finite)
    return _PlotAxis(finite, "log" if logarithmic else "linear", first_bin=int(np.isneginf(edges).sum()))


def _time_axis(times: NDArray[Any]) -> _PlotAxis:
    name, count = np.datetime_data(times.dtype)
    unit = name if count == 1 else f"{count} {name}"
    if times.dtype.kind == "m":
        return _PlotAxis(times.view(np.int64).astype(np.float64), label=f"time ({unit})")
    if name not in ("ps", "fs", "as"):  # NumPy cannot convert these to years
        first, last = times[[0, -1]].astype("M8[Y]")
        if first >= _FIRST_DATE and last <= _LAST_DATE:
            days = _matplotlib("dates").date2num(times)
            if (days[-1] - days[0]) * 86_400 >= _MIN_DATE_SECONDS:
                return _PlotAxis(days, "date")
    return _PlotAxis(_offsets_from_first(times.view(np.int64)), label=f"time since {times[0]} ({unit})")


def _offsets_from_first(integers: NDArray[Any]) -> NDArray[np.float64]:
    wrapped = integers.astype(np.uint64)
    offsets: NDArray[np.uint64] = wrapped - wrapped[0]
    return offsets.astype(np.float64)


def _is_geometric(edges: NDArray[np.float64]) -> bool:
    """Whether edges are geometric over a decade or more, as from `numpy.geomspace` or a sliced `Log` axis."""
    if edges.size < 3 or not 0 < edges[0] <= edges[-1] / 10:
        return False
    steps = np.diff(np.log(edges))
    return bool(np.allclose(steps, steps[0], rtol=1e-3, atol=0))
