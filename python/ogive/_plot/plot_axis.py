"""A histogram's axis in matplotlib's terms: its coordinates, scale, ticks and label."""

import dataclasses
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ogive._arrays.dtypes import is_time
from ogive._arrays.libraries.units import Unit
from ogive._axes.axes import Edges, Log
from ogive._axes.category import Category
from ogive._errors import bad_value
from ogive._extras import require

# matplotlib's dates are float64 days in the years 1 to 9999, too coarse for a span under a second.
_FIRST_DATE, _LAST_DATE = np.datetime64("0002", "Y"), np.datetime64("9998", "Y")
_MIN_DATE_SECONDS = 1
# Integer edges whose span is below this fraction of their magnitude are drawn as offsets from the first.
_MIN_RELATIVE_SPAN = 1e-9


@dataclasses.dataclass
class PlotAxis:
    """A histogram axis in plot coordinates: its finite edges, scale and label."""

    edges: NDArray[np.float64]
    scale: Literal["linear", "log", "date"] = "linear"
    label: str = ""
    first_bin: int = 0
    #: The text at the centre of each bin of a category.
    ticks: list[str] | None = None
    has_whole_ticks: bool = False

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
            side.set_major_formatter(matplotlib("dates").ConciseDateFormatter(side.get_major_locator()))
        if self.ticks is not None:
            side.set_ticks(self.centres, self.ticks, usetex=False)
        if self.has_whole_ticks:
            side.set_major_locator(matplotlib("ticker").MaxNLocator(integer=True))
        if self.label:
            side.set_label_text(self.label, usetex=False)


def matplotlib(module: str) -> Any:
    return require(f"matplotlib.{module}", "plot", "plot")


def as_text(text: str) -> str:
    """Keeps matplotlib from reading a user's text as mathematics, or as the mark of a hidden legend entry."""
    visible = "".join(each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in text)
    escaped = visible.replace("$", r"\$")
    return f" {escaped}" if text.startswith("_") else escaped


def bin_names(axis: Edges) -> list[str]:
    if axis.traits.discrete:
        return [as_text(str(value)) for value in axis]
    return [
        " to ".join(f"{edge:g}" if isinstance(edge, float) else str(edge) for edge in pair) for pair in axis
    ]


def plot_axis_of(number: int, axis: Edges) -> PlotAxis:
    placed = _placed(number, axis)
    unit = f" ({Unit.from_stored(axis._unit)})" if axis._unit and axis.label else ""
    placed.label = ", ".join(filter(None, [as_text(axis.label + unit), placed.label]))
    return placed


def _placed(number: int, axis: Edges) -> PlotAxis:
    if is_time(axis.edges.dtype):
        return _time_axis(axis.edges)
    edges = axis.edges.astype(np.float64)
    if isinstance(axis, Category) and len(axis):
        return PlotAxis(edges, ticks=bin_names(axis))
    if axis.edges.dtype.kind in "iu" and edges[-1] - edges[0] < _MIN_RELATIVE_SPAN * abs(edges[0]):
        return PlotAxis(_offsets_from_first(axis.edges), label=f"offset from {axis.edges[0]}")
    if axis.traits.discrete and len(axis):
        return PlotAxis(edges - 0.5, has_whole_ticks=True)
    finite = edges[np.isfinite(edges)]
    if finite.size < 2:
        raise bad_value("plot", f"a bin of finite width on axis {number}", f"none in {axis!r}")
    logarithmic = isinstance(axis, Log) or _is_geometric(finite)
    return PlotAxis(finite, "log" if logarithmic else "linear", first_bin=int(np.isneginf(edges).sum()))


def _time_axis(times: NDArray[Any]) -> PlotAxis:
    name, count = np.datetime_data(times.dtype)
    unit = name if count == 1 else f"{count} {name}"
    if times.dtype.kind == "m":
        return PlotAxis(times.view(np.int64).astype(np.float64), label=f"time ({unit})")
    if name not in ("ps", "fs", "as"):  # NumPy cannot convert these to years
        first, last = times[[0, -1]].astype("M8[Y]")
        if first >= _FIRST_DATE and last <= _LAST_DATE:
            days = matplotlib("dates").date2num(times)
            if (days[-1] - days[0]) * 86_400 >= _MIN_DATE_SECONDS:
                return PlotAxis(days, "date")
    return PlotAxis(_offsets_from_first(times.view(np.int64)), label=f"time since {times[0]} ({unit})")


def _offsets_from_first(integers: NDArray[Any]) -> NDArray[np.float64]:
    wrapped = integers.astype(np.uint64)
    offsets: NDArray[np.uint64] = wrapped - wrapped[0]
    return offsets.astype(np.float64)


def _is_geometric(edges: NDArray[np.float64]) -> bool:
    """Whether edges are geometric over a decade or more, as from `numpy.geomspace`."""
    if edges.size < 3 or not 0 < edges[0] <= edges[-1] / 10:
        return False
    steps = np.diff(np.log(edges))
    return bool(np.allclose(steps, steps[0], rtol=1e-3, atol=0))
