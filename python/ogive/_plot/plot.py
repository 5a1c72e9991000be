"""Draws a histogram or a profile of one or two axes with matplotlib."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive._axes.axes import Edges
from ogive._errors import bad_type, bad_value
from ogive._histogram.cells import Cells
from ogive._plot.plot_axis import PlotAxis, as_text, bin_names, matplotlib, plot_axis_of

_POINTS = {"fmt": "o", "markersize": 3, "elinewidth": 0.8}
#: More steps than this cannot be told apart.
_MAX_LEGEND_ENTRIES = 20
_RATIO_HEIGHTS = 3, 1


class Drawing(NamedTuple):
    """A histogram to draw. If it `is_overlaid`, each bin of its first axis has steps along its second."""

    axes: Sequence[Edges]
    cells: Cells
    label: str = ""
    is_overlaid: bool = False

    def values(self, shown: Any) -> NDArray[np.float64]:
        return _finite_or_nan(self.cells.values[shown])

    def variances(self, shown: Any) -> NDArray[np.float64] | None:
        if not self.cells.variances_known:
            return None
        return (
            self.values(shown)
            if self.cells.variances is None
            else _finite_or_nan(self.cells.variances[shown])
        )


def with_label(label: str, style: dict[str, Any]) -> dict[str, Any]:
    """`style`, with a text for the legend unless it has its own."""
    return {"label": as_text(label)} | style if label else style


def plot(drawing: Drawing, ax: Any, errors: bool, stack: bool, style: dict[str, Any]) -> Any:
    if stack and not drawing.is_overlaid:
        raise bad_value("stack", "a second axis that is a category, or is given as overlay=", "none")
    ax, plot_axes, shown = _prepared(drawing.axes[drawing.is_overlaid :], ax)
    if len(plot_axes) == 2:
        return _mesh(ax, plot_axes, drawing.values(shown), style)
    if not drawing.is_overlaid:
        _steps(
            ax,
            plot_axes[0],
            drawing.values(shown),
            drawing.variances(shown) if errors else None,
            with_label(drawing.label, style),
        )
        return ax
    rows = (slice(1, -2), *shown)
    values, variances = drawing.values(rows), drawing.variances(rows) if errors else None
    tops = np.cumsum(values, 0)
    for i, name in enumerate(bin_names(drawing.axes[0])):
        # A list gives each bin's steps their own value of an option.
        own = {
            key: each[i] if isinstance(each, list) and len(each) == len(values) else each
            for key, each in style.items()
        }
        if stack:
            ax.stairs(
                tops[i],
                plot_axes[0].edges,
                **{"baseline": tops[i - 1] if i else 0, "fill": True, "label": name} | own,
            )
        else:
            _steps(
                ax,
                plot_axes[0],
                values[i],
                None if variances is None else variances[i],
                {"label": name} | own,
            )
    if stack and variances is not None and len(values):
        _bars(ax, plot_axes[0], tops[-1], variances.sum(0), "black")
    add_legend(ax, drawing.axes[0])
    return ax


def plot_ratio(
    data: Drawing, model: Drawing, ratio: Drawing, ax: Any, errors: bool, stack: bool, style: dict[str, Any]
) -> tuple[Any, Any]:
    """Divides `ax` into a panel with the data over the model, and one with their ratio. Returns both."""
    ax = checked_axes(ax)
    if ax.get_subplotspec() is None:
        raise bad_value("ax", "a subplot, to divide into two panels", "Axes at a fixed position")
    plot(model, ax, False, stack, style)
    grid = ax.get_subplotspec().subgridspec(2, 1, height_ratios=_RATIO_HEIGHTS, hspace=0.05)
    ax.set_subplotspec(grid[0])
    below, (plot_axis,), shown = _prepared(ratio.axes, ax.figure.add_subplot(grid[1], sharex=ax))
    for panel, drawing, own in (ax, data, with_label(data.label, {})), (below, ratio, {}):
        variances = drawing.variances(shown) if errors else None
        bars = None if variances is None else np.sqrt(variances)
        panel.errorbar(plot_axis.centres, drawing.values(shown), bars, color="black", **_POINTS | own)
    below.axhline(1, color="grey", linewidth=0.8)
    below.set_ylabel("ratio")
    ax.set_xlabel("")
    ax.tick_params(labelbottom=False)
    add_legend(ax, model.axes[0] if model.is_overlaid else None)
    return ax, below


def add_legend(ax: Any, overlaid: Edges | None) -> None:
    if 0 < len(ax.get_legend_handles_labels()[1]) <= _MAX_LEGEND_ENTRIES:
        legend = ax.legend(title=None if overlaid is None else as_text(overlaid.label) or None)
        for text in (*legend.get_texts(), legend.get_title()):
            text.set_usetex(False)


def _steps(
    ax: Any, axis: PlotAxis, values: NDArray[Any], variances: NDArray[Any] | None, style: dict[str, Any]
) -> None:
    steps = ax.stairs(values, axis.edges, **style)
    if variances is not None:
        _bars(ax, axis, values, variances, "black" if steps.get_fill() else steps.get_edgecolor())


def _bars(ax: Any, axis: PlotAxis, values: NDArray[Any], variances: NDArray[Any], colour: Any) -> None:
    ax.errorbar(axis.centres, values, np.sqrt(variances), fmt="none", color=colour, elinewidth=0.8)


def plot_points(
    axes: Sequence[Edges], values: NDArray[Any], errors: NDArray[Any] | None, ax: Any, style: dict[str, Any]
) -> Any:
    """Draws a point with an error bar in each bin, or a mesh. Both arrays start with the underflow bin."""
    ax, plot_axes, shown = _prepared(axes, ax)
    if len(plot_axes) == 2:
        return _mesh(ax, plot_axes, _finite_or_nan(values[shown]), style)
    bars = None if errors is None else _finite_or_nan(errors[shown])
    ax.errorbar(plot_axes[0].centres, _finite_or_nan(values[shown]), bars, **_POINTS | style)
    return ax


def _prepared(axes: Sequence[Edges], ax: Any) -> tuple[Any, list[PlotAxis], tuple[slice, ...]]:
    """The matplotlib Axes with their scales set, the axes in plot coordinates, and the cells to draw."""
    if len(axes) > 2:
        raise bad_value("plot", "1 or 2 axes", str(len(axes)), "choose some with project(0, 1)")
    plot_axes = [plot_axis_of(number, axis) for number, axis in enumerate(axes)]
    ax = checked_axes(ax)
    for plot_axis, name in zip(plot_axes, "xy", strict=False):
        plot_axis.configure(ax, name)
    return ax, plot_axes, tuple(plot_axis.cells for plot_axis in plot_axes)


def _mesh(ax: Any, plot_axes: Sequence[PlotAxis], values: NDArray[Any], style: dict[str, Any]) -> Any:
    # As vectors, a fine mesh would make a PDF or SVG of many megabytes.
    mesh = ax.pcolormesh(*(each.edges for each in plot_axes), values.T, **{"rasterized": True, **style})
    ax.figure.colorbar(mesh, ax=ax)
    return ax


def checked_axes(ax: Any) -> Any:
    if ax is not None and not isinstance(ax, matplotlib("axes").Axes):
        raise bad_type("ax", "matplotlib Axes", type(ax).__name__)
    return matplotlib("pyplot").gca() if ax is None else ax


def _finite_or_nan(totals: NDArray[Any]) -> NDArray[np.float64]:
    return np.where(np.isfinite(totals), totals, np.nan)
