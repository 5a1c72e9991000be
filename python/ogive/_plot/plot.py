"""Draws a histogram of one or two axes with matplotlib."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ogive._arrays.dtypes import is_time
from ogive._axes.axes import Edges, Log
from ogive._errors import bad_type, bad_value
from ogive._extras import require
from ogive._histogram.storage import Cells

# matplotlib's dates are float64 days from year 1 to 9999, so a short span has too few of them.
_FIRST_DATE, _LAST_DATE = np.datetime64("0002", "Y"), np.datetime64("9998", "Y")
_SHORTEST_SECONDS = 1
# Integers whose span is a smaller share of their size than this are drawn from their first edge.
_NARROWEST = 1e-9


@dataclasses.dataclass
class _Ruler:
    """Where the finite edges of an axis go on the page."""

    edges: NDArray[np.float64]
    scale: Literal["linear", "log", "date"] = "linear"
    label: str = ""
    first_bin: int = 0

    @property
    def cells(self) -> slice:
        """The bins between these edges, among cells that start with underflow."""
        return slice(self.first_bin + 1, self.first_bin + self.edges.size)

    @property
    def centres(self) -> NDArray[np.float64]:
        low, high = self.edges[:-1], self.edges[1:]
        return np.sqrt(low) * np.sqrt(high) if self.scale == "log" else low / 2 + high / 2

    def mark(self, ax: Any, name: str) -> None:
        side = getattr(ax, f"{name}axis")
        if self.scale == "log":
            ax.set(**{f"{name}scale": "log"})
        if self.scale == "date":
            side.axis_date()
            side.set_major_formatter(_matplotlib("dates").ConciseDateFormatter(side.get_major_locator()))
        if self.label:
            side.set_label_text(self.label)


def plot(axes: Sequence[Edges], cells: Cells, ax: Any, errors: bool, style: dict[str, Any]) -> Any:
    rulers = [_ruler(number, axis) for number, axis in enumerate(axes)]
    if ax is None:
        ax = _matplotlib("pyplot").gca()
    elif not isinstance(ax, _matplotlib("axes").Axes):
        raise bad_type("ax", "matplotlib Axes", str(type(ax).__name__))
    for ruler, name in zip(rulers, "xy", strict=False):
        ruler.mark(ax, name)

    shown = tuple(ruler.cells for ruler in rulers)
    values = _with_gaps(cells.values[shown])
    if len(rulers) == 2:
        # As vectors, a fine mesh would make a PDF or SVG of many megabytes.
        mesh = ax.pcolormesh(rulers[0].edges, rulers[1].edges, values.T, **{"rasterized": True, **style})
        ax.figure.colorbar(mesh, ax=ax)
        return ax
    steps = ax.stairs(values, rulers[0].edges, **style)
    if errors and cells.variances_known:
        deviations = np.sqrt(values if cells.variances is None else _with_gaps(cells.variances[shown]))
        colour = "black" if steps.get_fill() else steps.get_edgecolor()
        ax.errorbar(rulers[0].centres, values, deviations, fmt="none", color=colour, elinewidth=0.8)
    return ax


def _matplotlib(module: str) -> Any:
    return require(f"matplotlib.{module}", "plot", "Histogram.plot")


def _with_gaps(totals: NDArray[Any]) -> NDArray[np.float64]:
    return np.where(np.isfinite(totals), totals, np.nan)


def _ruler(number: int, axis: Edges) -> _Ruler:
    if is_time(axis.edges.dtype):
        return _time_ruler(axis.edges)
    edges = axis.edges.astype(np.float64)
    if axis.edges.dtype.kind in "iu" and edges[-1] - edges[0] < _NARROWEST * abs(edges[0]):
        return _Ruler(_from_first(axis.edges), label=f"offset from {axis.edges[0]}")
    finite = edges[np.isfinite(edges)]
    if finite.size < 2:
        raise bad_value("plot", f"a bin of finite width on axis {number}", f"none in {axis!r}")
    logarithmic = isinstance(axis, Log) or _in_equal_ratios(finite)
    return _Ruler(finite, "log" if logarithmic else "linear", first_bin=int(np.isneginf(edges).sum()))


def _time_ruler(times: NDArray[Any]) -> _Ruler:
    name, count = np.datetime_data(times.dtype)
    unit = name if count == 1 else f"{count} {name}"
    if times.dtype.kind == "m":
        return _Ruler(times.view(np.int64).astype(np.float64), label=f"time ({unit})")
    if name not in ("ps", "fs", "as"):  # NumPy cannot convert these to years
        first, last = times[[0, -1]].astype("M8[Y]")
        if first >= _FIRST_DATE and last <= _LAST_DATE:
            days = _matplotlib("dates").date2num(times)
            if (days[-1] - days[0]) * 86_400 >= _SHORTEST_SECONDS:
                return _Ruler(days, "date")
    return _Ruler(_from_first(times.view(np.int64)), label=f"time since {times[0]} ({unit})")


def _from_first(integers: NDArray[Any]) -> NDArray[np.float64]:
    wrapped = integers.astype(np.uint64)
    offsets: NDArray[np.uint64] = wrapped - wrapped[0]
    return offsets.astype(np.float64)


def _in_equal_ratios(edges: NDArray[np.float64]) -> bool:
    """As those of a `Log` that was sliced or rebinned, or of `numpy.geomspace`, over a decade or more."""
    if edges.size < 3 or not 0 < edges[0] <= edges[-1] / 10:
        return False
    steps = np.diff(np.log(edges))
    return bool(np.allclose(steps, steps[0], rtol=1e-3, atol=0))
