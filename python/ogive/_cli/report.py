"""A command's result, and how it is printed as bars, JSON or CSV."""

import csv
import dataclasses
import itertools
import json
import math
import sys
from collections.abc import Callable, Sequence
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
        draw: Draws it on matplotlib Axes. A density has none.
        statistics: Those of each bin, by name, which are printed in place of the values.
        by, categories: The column of `--by` and its labels. The values then have a first dimension for those.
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
    by: str | None = None
    categories: Sequence[str] = ()
    step: int = 1

    @property
    def has_bins(self) -> bool:
        return bool(len(self.axes[-1]) > self.values.shape[-1])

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


def describe_bins(
    samples: Samples, options: Options, key: str, values: NDArray[Any], axes: Sequence[ogive.Edges]
) -> Result:
    """`describe` for the axes of a histogram, of which the first is the category of any `--by`."""
    result = describe(samples, options, key, values, [axis.edges for axis in axes[-len(samples.names) :]])
    if samples.by is not None:
        result.by, result.categories = samples.by, list(axes[0])
        result.details |= {"by": result.by, "categories": result.categories}
    return result


def _chart(result: Result, category: tuple[int, ...]) -> list[str]:
    shown = slice(None, None, result.step)
    values, axes = (
        result.values[category + (shown,) * len(result.axes)],
        [axis[shown] for axis in result.axes],
    )
    statistics = {name: each[category] for name, each in result.statistics.items()}
    return terminal.draw(values, axes, result.labels, result.heading, statistics)


def write(result: Result, form: str) -> None:
    if form == "bars":
        lines = [] if result.categories else _chart(result, ())
        for number, label in enumerate(result.categories):
            lines += [""] * (number > 0) + [
                terminal.printable(f"{result.by} = {label}"),
                *_chart(result, (number,)),
            ]
        terminal.show([*lines, *result.notes])
        return
    (_write_json if form == "json" else _write_csv)(result)
    terminal.show_notes(result.notes)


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
    if result.by is not None:
        header, positions = [result.by, *header], [zip(result.categories), *positions]
    columns = {name: plain(each.ravel().tolist()) for name, each in result.statistics.items()}
    columns = columns or {"count" if result.has_bins else "density": result.values.ravel().tolist()}
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([*header, *columns])
    for position, *values in zip(itertools.product(*positions), *columns.values(), strict=True):
        writer.writerow([*itertools.chain(*position), *values])


def _to_list(axis: NDArray[Any]) -> list[Any]:
    return list((np.datetime_as_string(axis) if axis.dtype.kind == "M" else axis).tolist())
