"""A command's result, and its three printed forms."""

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
        key: The name of the values in JSON.
        heading: Their name for people.
        axes: The edges of a histogram, or the points of a density.
        facts: The other fields of the JSON.
        notes: What people should know beside the values.
        step: The terminal shows only one point in this many.
    """

    key: str
    heading: str
    values: NDArray[Any]
    axes: list[NDArray[Any]]
    labels: list[str]
    facts: dict[str, Any] = dataclasses.field(default_factory=dict)
    notes: list[str] = dataclasses.field(default_factory=list)
    histogram: ogive.Histogram | None = None
    step: int = 1

    def by_axis(self, entries: list[Any]) -> Any:
        """With one axis, its entry stands alone."""
        return entries[0] if len(self.axes) == 1 else entries


def describe(
    samples: Samples, options: Options, key: str, values: NDArray[Any], axes: list[NDArray[Any]]
) -> Result:
    """The result, with what is known of the samples that it came from."""
    labels = [
        ("difference in " if options.diff else "") + terminal.printable(name) + (f" ({unit})" if unit else "")
        for name, unit in zip(samples.names, samples.units, strict=True)
    ]
    result = Result(key, key, values, axes, labels)
    result.facts = {
        "column": result.by_axis(samples.names),
        "unit": result.by_axis(samples.units),
        "weights": samples.weights,
        "rows": samples.rows,
        "skipped": samples.skipped,
        "missing": samples.missing,
    }
    result.notes += samples.table.notes
    if samples.skipped:
        cells = ", ".join(f"{n} in {terminal.printable(name)}" for name, n in samples.missing.items() if n)
        result.notes.append(
            f"Skipped {samples.skipped} of {samples.rows} rows for empty or NA cells: {cells}"
        )
    return result


def write(result: Result, form: str) -> None:
    if form == "bars":
        some = slice(None, None, result.step)
        values, axes = result.values[(some,) * len(result.axes)], [axis[some] for axis in result.axes]
        lines = terminal.draw(values, axes, result.labels, result.heading)
        terminal.show([*lines, *result.notes])
        return
    (_write_json if form == "json" else _write_csv)(result)
    sys.stdout.flush()
    for note in result.notes:
        print(note, file=sys.stderr)


def _write_json(result: Result) -> None:
    axes = result.by_axis([_plain(axis) for axis in result.axes])
    fields = {result.key: result.values.tolist(), "points" if result.histogram is None else "edges": axes}
    print(json.dumps(fields | result.facts, allow_nan=False))


def _write_csv(result: Result) -> None:
    """A row for each bin or point. The last axis changes fastest."""
    axes = [_plain(axis) for axis in result.axes]
    prefixes = "xy"[: len(axes)]
    places: list[Any]
    if result.histogram is None:
        header, places = [*prefixes, "density"], [zip(axis) for axis in axes]
    else:
        ends = (
            ["low", "high"] if len(axes) == 1 else [f"{p}_{end}" for p in prefixes for end in ("low", "high")]
        )
        header, places = [*ends, "count"], [itertools.pairwise(axis) for axis in axes]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(header)
    for place, value in zip(itertools.product(*places), result.values.ravel().tolist(), strict=True):
        writer.writerow([*itertools.chain(*place), value])


def _plain(axis: NDArray[Any]) -> list[Any]:
    return list((np.datetime_as_string(axis) if axis.dtype.kind == "M" else axis).tolist())
