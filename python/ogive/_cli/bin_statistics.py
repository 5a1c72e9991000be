"""`ogive hist --value`: statistics of a column in each bin. Quantiles take a few more passes."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ogive
from ogive._cli.report import Result, describe_bins
from ogive._cli.samples import SampleBatch, Samples
from ogive._cli.table import Options
from ogive._errors import argument_names
from ogive._plot.plot import add_legend, plot_points
from ogive._plot.plot_axis import bin_names
from ogive._statistics.pieces import SummaryInPasses
from ogive._statistics.summary import Wanted, statistic_name


@argument_names(values="--value", weights="--weights", q="--statistic", ddof="--ddof")
def compute(
    samples: Samples, options: Options, axes_for: Callable[[SampleBatch], list[ogive.Edges]]
) -> Result:
    wanted = Wanted.of([*options.statistic, "count"], options.ddof or 0)

    def first_pass(batches: Iterator[SampleBatch]) -> SummaryInPasses:
        first = next(batches)
        summary = SummaryInPasses(axes_for(first), wanted, options.device)
        add_all(summary, itertools.chain([first], batches))
        return summary

    def add_all(summary: SummaryInPasses, batches: Iterator[SampleBatch]) -> None:
        for batch in batches:
            summary.add(batch.coordinates, batch.values, batch.weights)
        summary.end_pass()

    summary = samples.read("Summarizing", first_pass)
    while not summary.is_done:
        samples.read("Narrowing down quantiles", lambda batches: add_all(summary, batches))
    found = summary.results()
    # The extremes of an empty bin of integers have no NaN to mark them.
    shown = {
        statistic_name(key): np.ma.masked_array(found[key], key in ("min", "max") and found["count"] == 0)
        for key in options.statistic
    }
    name, *_ = shown
    drawn = np.ma.filled(shown[name].astype(np.float64), np.nan)

    result = describe_bins(samples, options, "statistics", drawn, summary.axes)
    result.heading, result.statistics = f"{name} of {samples.value}", shown
    errors = np.pad(found["std"], 1) if name == "mean" and "std" in shown else None
    result.draw = functools.partial(_draw, summary.axes, np.pad(drawn, 1), errors)
    outside = samples.rows - samples.skipped - options.diff - int(found["count"].sum())
    result.details |= {"value": samples.value, "outside": outside}
    if outside:
        result.notes.append(f"Rows outside the range: {outside}")
    return result


def _draw(axes: Sequence[ogive.Edges], values: NDArray[Any], errors: NDArray[Any] | None, ax: Any) -> None:
    if not isinstance(axes[0], ogive.Category):
        plot_points(axes, values, errors, ax, {})
        return
    for row, name in enumerate(bin_names(axes[0]), 1):
        plot_points(axes[1:], values[row], None if errors is None else errors[row], ax, {"label": name})
    add_legend(ax, axes[0])
