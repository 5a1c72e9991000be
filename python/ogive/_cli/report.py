"""A command's result, and how it is printed as bars, JSON or CSV."""

import csv
import dataclasses
import itertools
import json
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._cli import terminal
from ogive._cli.samples import Samples
from ogive._cli.table import Options


@dataclasses.dataclass
class Result:
    """A histogram or a density, with what is needed to present it.

    Attributes:
        key, heading: The name of the values in JSON, and in charts.
        axes: The edges of a histogram, or the grid points of a density.
        details: The other members of the JSON object.
        notes: Remarks for the user, such as how many rows were skipped.
        draw: Draws it on matplotlib Axes. A density has none.
        statistics: Those of each bin, by name, which are printed in place of the values.
        step: The stride between the grid points that the terminal shows.
    """

    key: str
    heading: str
    values: NDArray[Any]
    axes: list[NDArray[Any]]
    labels: list[str]
    details: dict[str, Any] = dataclasses.field(default_factory=dict)
    notes: list[str] = dataclasses.field(default_factory=list)
    draw: Callable[..., Any] | None = None
    statistics: dict[str, Any] = dataclasses.field(default_factory=dict)
    step: int = 1

    @property
    def has_bins(self) -> bool:
        return len(self.axes[0]) > len(self.values)

    def by_axis(self, entries: list[Any]) -> Any:
        """Returns `entries`, which has one for each axis, or its only entry if there is one axis."""
        return entries[0] if len(self.axes) == 1 else entries


def describe(
    samples: Samples, options: Options, key: str, values: NDArray[Any], axes: list[NDArray[Any]]
) -> Result:
    """Builds a `Result` with the labels, row counts and notes of `samples`."""
    labels = [
        ("difference in " if options.diff else "") + terminal.printable(name) + (f" ({unit})" if unit else "")
        for name, unit in zip(samples.names, samples.units, strict=True)
    ]
    result = Result(key, key, values, axes, labels)
    result.details = {
        "column": result.by_axis(samples.names),
        "unit": result.by_axis(samples.units),
        "weights": samples.weights,
        "rows": samples.rows,
        "skipped": samples.skipped,
        "missing": samples.missing,
    }
    result.notes += samples.table.notes
    if samples.skipped:
        counts = ", ".join(f"{n} in {terminal.printable(name)}" for name, n in samples.missing.items() if n)
        skipped = f"{samples.skipped} of {samples.rows} rows"
        result.notes.append(f"Skipped {skipped} for empty or NA cells: {counts}")
    return result


def write(result: Result, form: str) -> None:
    if form == "bars":
        shown = slice(None, None, result.step)
        values, axes = result.values[(shown,) * len(result.axes)], [axis[shown] for axis in result.axes]
        lines = terminal.draw(values, axes, result.labels, result.heading, result.statistics)
        terminal.show([*lines, *result.notes])
        return
    (_write_json if form == "json" else _write_csv)(result)
    terminal.show_notes(result.notes)


def statistic_name(key: str | float) -> str:
    """A quantile is named as a percentage."""
    return key if isinstance(key, str) else f"{100 * key:.13g}%"


def plain(value: Any) -> Any:
    """A statistic, or nested lists of them, for JSON: NaN is None, and infinities and times are text."""
    if isinstance(value, list):
        return list(map(plain, value))
    if isinstance(value, np.datetime64 | np.timedelta64):
        return str(value)
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def _write_json(result: Result) -> None:
    axes = result.by_axis([_to_list(axis) for axis in result.axes])
    statistics = {name: plain(each.tolist()) for name, each in result.statistics.items()}
    fields = {
        result.key: statistics or result.values.tolist(),
        "edges" if result.has_bins else "points": axes,
    }
    print(json.dumps(fields | result.details, allow_nan=False))


def _write_csv(result: Result) -> None:
    """Writes a row for each cell or grid point. The last axis varies fastest."""
    axes = [_to_list(axis) for axis in result.axes]
    positions: list[Any]
    if result.has_bins:
        header = ["low", "high"] if len(axes) == 1 else ["x_low", "x_high", "y_low", "y_high"]
        positions = [itertools.pairwise(axis) for axis in axes]
    else:
        header, positions = [*"xy"[: len(axes)]], [zip(axis) for axis in axes]
    columns = {name: plain(each.ravel().tolist()) for name, each in result.statistics.items()}
    columns = columns or {"count" if result.has_bins else "density": result.values.ravel().tolist()}
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([*header, *columns])
    for position, *values in zip(itertools.product(*positions), *columns.values(), strict=True):
        writer.writerow([*itertools.chain(*position), *values])


def _to_list(axis: NDArray[Any]) -> list[Any]:
    return list((np.datetime_as_string(axis) if axis.dtype.kind == "M" else axis).tolist())
