"""The tasks of a Dask KDE. Its density is the mean of the chunks' densities, weighted by their weights."""

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.call import Call, Operand
from ogive._arrays.dtypes import as_samples
from ogive._core import Moments
from ogive._dask.weighted_mean import Mean, Weight, total_weight, weight_of_others
from ogive._errors import argument_names, bad_value
from ogive._kde.arguments import RULES, parse_bandwidth
from ogive._kde.estimate import Estimate, density_at, with_masked_rows, without_masked_rows
from ogive._kde.grid import density_on_grid, grid_coordinates, warn_if_coarse


@dataclasses.dataclass(frozen=True)
class Options:
    """The options for every chunk. `factor` is the Cholesky factor of the bandwidth that a rule chose."""

    bandwidth: Any
    kernel: str
    bounds: Any
    device: Any
    threads: int | None
    log: bool = False
    tolerance: Any = None
    period: Any = None
    factor: list[float] | None = None

    def on_cpu(self) -> "Options":
        """These options without the device, for small arrays in a process that may not have it."""
        return dataclasses.replace(self, device=None)

    def estimate(self, rows: Any, weights: Any = None, leave_one_out: bool = False) -> tuple[Estimate, Call]:
        """The estimate of one chunk. All-zero weights are dropped, so that the samples are still checked."""
        if weights is not None and not weights.any():
            weights = None
        widths = np.ones(rows.shape[1:])  # one for each axis, so that a short chunk does not look transposed
        estimate = Estimate(
            rows,
            widths,
            weights,
            self.kernel,
            self.bounds,
            self.log,
            self.tolerance,
            None,
            leave_one_out,
            self.period,
        )
        if self.factor is not None:
            estimate.options.bandwidth = _core.Bandwidth.from_factor(self.factor)
        elif not isinstance(self.bandwidth, str):
            estimate.options.bandwidth = parse_bandwidth(self.bandwidth, rows.dtype)
        return estimate, Call(estimate.operands, self.device, self.threads)


class Samples(NamedTuple):
    """A chunk without its masked rows. `kept` marks the unmasked rows, or is None if none is masked."""

    rows: NDArray[Any]
    weights: NDArray[Any] | None
    kept: NDArray[np.bool_] | None
    total: Weight = Weight.of(0)


def samples(data: Any, weights: Any) -> Samples:
    if weights is not None and weights.shape != data.shape[:1]:
        raise bad_value("weights", f"a chunk of shape {data.shape[:1]}", str(weights.shape))
    kept, rows, per_row = without_masked_rows(data, {"weights": weights})
    weights = per_row["weights"]
    if weights is None:
        return Samples(np.asarray(rows), None, kept, Weight.of(len(rows)))
    weights = np.asarray(weights)
    return Samples(np.asarray(rows), weights, kept, total_weight(weights))


@argument_names(samples="data")
def moments(chunk: Samples, options: Options) -> Moments | None:
    rows = chunk.rows
    if not len(rows):
        return None
    data = Operand("data", rows, _core.kde_dtypes)
    weighted = chunk.weights is not None and chunk.total.mantissa > 0
    weights = Operand("weights", chunk.weights, _core.kde_dtypes).view if weighted else None
    # This runs for a chunk of no weight too, to refuse samples that are not finite.
    found = _core.sample_moments(Call([data], options.device, options.threads).queue, data.view, weights)
    return found if chunk.total.mantissa > 0 else None


def merge_moments(*parts: Moments | None) -> Moments | None:
    present = [part for part in parts if part is not None]
    return functools.reduce(_core.merge_moments, present) if present else None


@argument_names(samples="data")
def resolve_options(whole: Moments | None, options: Options, leave_one_out: bool) -> Options:
    """Fill in the options that depend on the moments of the whole data."""
    if whole is None:
        raise _no_weight()
    if isinstance(options.bandwidth, str):
        options = dataclasses.replace(options, factor=whole.factor_by_rule(RULES[options.bandwidth]))
    if leave_one_out and not whole.has_pairs:
        raise bad_value("leave_one_out", "at least two samples of positive weight", "one")
    if leave_one_out and not options.log:  # dividing by the other samples' weight magnifies the error
        options = dataclasses.replace(options, tolerance=options.tolerance * whole.weight_without_largest)
    return options


def covariance(options: Options, row: NDArray[Any]) -> NDArray[np.float64]:
    estimate, _ = options.on_cpu().estimate(row)
    return np.reshape(estimate.options.bandwidth.covariance(estimate.d), (estimate.d, estimate.d))


@argument_names(samples="data", queries="points")
def at_points(options: Options, chunk: Samples, points: Any, leave_one_out: bool) -> Mean:
    """One chunk's contribution at `points`. With `leave_one_out`, they are this chunk's own samples."""
    queries = Operand("points", points.rows if isinstance(points, Samples) else points, _core.kde_dtypes)
    if not len(chunk.rows):
        return Mean(np.zeros(len(queries.array)), chunk.total)
    weights = np.ones(len(chunk.rows)) if leave_one_out and chunk.weights is None else chunk.weights
    weight, several = chunk.total, False
    if leave_one_out and weights is not None:
        weight, several = weight_of_others(weights, chunk.total), bool(np.count_nonzero(weights) > 1)
    estimate, call = options.estimate(chunk.rows, chunk.weights, several)
    return Mean(density_at(call, estimate.rows, queries.view, estimate.options), weight)


@argument_names(samples="data")
def on_grid(options: Options, chunk: Samples, coordinates: list[Any]) -> Mean:
    if not len(chunk.rows):
        return Mean(np.zeros([len(each) for each in coordinates]), chunk.total)
    return Mean(density_on_grid(coordinates, *options.estimate(chunk.rows, chunk.weights)), chunk.total)


def density(mean: Mean, own: Samples | None, result: np.dtype[Any]) -> Any:
    """The result for some points. If they are a chunk of samples, `own` is it, and gives the mask."""
    if not np.all(mean.weight.mantissa):
        raise _no_weight()
    with np.errstate(all="ignore"):
        values = mean.values.astype(result)
    return values if own is None or own.kept is None else with_masked_rows(values, own.kept)


def _no_weight() -> Exception:
    return bad_value("data", "at least one sample of positive weight", "none")


@argument_names(samples="data")
def bounding_box(*chunks: Samples, threads: int | None) -> Samples:
    """The bounding box of the chunks, as two samples. It has no samples if the chunks have none."""
    rows = np.concatenate([chunk.rows for chunk in chunks]) if len(chunks) > 1 else chunks[0].rows
    if not len(rows):
        return Samples(rows, None, None)
    table = Operand("data", rows if rows.ndim == 2 else rows[:, None])
    queue = Call([table], None, threads).queue
    ranges = [_core.sample_range(queue, table.column(i).view) for i in range(table.view.shape[1])]
    return Samples(as_samples(ranges, rows.dtype).T.reshape(2, *rows.shape[1:]), None, None)


@argument_names(samples="data")
def coordinates(options: Options, box: Samples, shape: Any, range: Any) -> list[Any]:
    if not len(box.rows):
        raise _no_weight()
    estimate, call = options.on_cpu().estimate(box.rows)
    axes = grid_coordinates(shape, range, estimate, call.queue)
    if shape is None and (options.factor is not None or not isinstance(options.bandwidth, str)):
        warn_if_coarse(axes, estimate, call.queue)
    return axes
