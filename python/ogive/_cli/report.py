"""A command's result, and how it is printed as bars, JSON or CSV."""

import csv
import dataclasses
import itertools
import json
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ogive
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
        step: The stride between the grid points that the terminal shows.
    """

    key: str
    heading: str
    values: NDArray[Any]
    axes: list[NDArray[Any]]
    labels: list[str]
    details: dict[str, Any] = dataclasses.field(default_factory=dict)
    notes: list[str] = dataclasses.field(default_factory=list)
    histogram: ogive.Histogram | None = None
    step: int = 1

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
        lines = terminal.draw(values, axes, result.labels, result.heading)
        terminal.show([*lines, *result.notes])
        return
    (_write_json if form == "json" else _write_csv)(result)
    sys.stdout.flush()
    for note in result.notes:
        print(note, file=sys.stderr)


def _write_json(result: Result) -> None:
    axes = result.by_axis([_to_list(axis) for axis in result.axes])
    fields = {result.key: result.values.tolist(), "points" if result.histogram is None else "edges": axes}
    print(json.dumps(fields | result.details, allow_nan=False))


def _write_csv(result: Result) -> None:
    """Writes a row for each cell or grid point. The last axis varies fastest."""
    axes = [_to_list(axis) for axis in result.axes]
    positions: list[Any]
    if result.histogram is None:
        header, positions = [*"xy"[: len(axes)], "density"], [zip(axis) for axis in axes]
    else:
        ends = ["low", "high"] if len(axes) == 1 else ["x_low", "x_high", "y_low", "y_high"]
        header, positions = [*ends, "count"], [itertools.pairwise(axis) for axis in axes]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(header)
    for position, value in zip(itertools.product(*positions), result.values.ravel().tolist(), strict=True):
        writer.writerow([*itertools.chain(*position), value])


def _to_list(axis: NDArray[Any]) -> list[Any]:
    return list((np.datetime_as_string(axis) if axis.dtype.kind == "M" else axis).tolist())
