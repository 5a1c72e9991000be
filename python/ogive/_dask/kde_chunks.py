"""The tasks of a Dask KDE. Its density is the mean of the chunks' densities, weighted by their weights."""

import dataclasses
import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.call import Call, Operand
from ogive._arrays.dtypes import as_samples
from ogive._core import Moments
from ogive._errors import argument_names, bad_value
from ogive._kde.arguments import RULES, parse_bandwidth
from ogive._kde.estimate import (
    Estimate,
    check_fits_float64,
    density_at,
    with_masked_rows,
    without_masked_rows,
)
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
    factor: NDArray[np.float64] | None = None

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
            estimate.options.bandwidth = _core.Bandwidth.from_factor(self.factor.ravel().tolist())
        elif not isinstance(self.bandwidth, str):
            estimate.options.bandwidth = parse_bandwidth(self.bandwidth, rows.dtype)
        return estimate, Call(estimate.operands, self.device, self.threads)


class Samples(NamedTuple):
    """A chunk without its masked rows. `kept` marks the unmasked rows, or is None if none is masked."""

    rows: NDArray[Any]
    weights: NDArray[Any] | None
    kept: NDArray[np.bool_] | None
    total: Any = None  # the sum of the weights, in long double


class Sums(NamedTuple):
    """A total weight, and densities times that weight (or their logs), in long double to avoid overflow."""

    weight: Any
    values: Any


def samples(data: Any, weights: Any) -> Samples:
    if weights is not None and weights.shape != data.shape[:1]:
        raise bad_value("weights", f"a chunk of shape {data.shape[:1]}", str(weights.shape))
    kept, rows, per_row = without_masked_rows(data, {"weights": weights})
    weights = per_row["weights"]
    if weights is None:
        return Samples(np.asarray(rows), None, kept, np.longdouble(len(rows)))
    weights = np.asarray(weights)
    return Samples(np.asarray(rows), weights, kept, _total_of(weights))


def _total_of(weights: NDArray[Any]) -> Any:
    if not weights.any():
        return np.longdouble(0)
    view = Operand("weights", weights, _core.kde_dtypes).view
    return np.frombuffer(_core.total_weight(_core.Queue(threads=1), view), np.longdouble)[0]


@argument_names(samples="data")
def moments(chunk: Samples, options: Options) -> Moments | None:
    rows = chunk.rows
    if not len(rows):
        return None
    data = Operand("data", rows, _core.kde_dtypes)
    weighted = chunk.weights is not None and chunk.total > 0
    weights = Operand("weights", chunk.weights, _core.kde_dtypes).view if weighted else None
    # This runs for a chunk of no weight too, to refuse samples that are not finite.
    found = _core.sample_moments(Call([data], options.device, options.threads).queue, data.view, weights)
    return found if chunk.total > 0 else None


def merge_moments(*parts: Moments | None) -> Moments | None:
    present = [part for part in parts if part is not None]
    return functools.reduce(_core.merge_moments, present) if present else None


def resolve_options(whole: Moments | None, options: Options, leave_one_out: bool) -> Options:
    """Fill in the options that depend on the moments of the whole data."""
    if whole is None:
        raise _no_weight()
    if isinstance(options.bandwidth, str):
        options = dataclasses.replace(options, factor=_factor_by_rule(whole, options.bandwidth))
    if leave_one_out and not whole.has_pairs:
        raise bad_value("leave_one_out", "at least two samples of positive weight", "one")
    if leave_one_out and not options.log:  # dividing by the other samples' weight magnifies the error
        options = dataclasses.replace(options, tolerance=options.tolerance * whole.weight_without_largest)
    return options


def _factor_by_rule(whole: Moments, rule: str) -> NDArray[np.float64]:
    try:
        entries = np.frombuffer(whole.factor_by_rule(RULES[rule]), np.longdouble)
    except ValueError:
        advice = "drop any constant or collinear axis, or give the bandwidth as a number"
        raise bad_value("data", "spread in every direction", "a singular covariance", advice) from None
    factor = entries.reshape(math.isqrt(entries.size), -1)
    check_fits_float64("data", "a bandwidth", factor.diagonal())
    return factor.astype(np.float64)


def covariance(options: Options, row: NDArray[Any]) -> NDArray[np.float64]:
    estimate, _ = options.on_cpu().estimate(row)
    return np.reshape(estimate.options.bandwidth.covariance(estimate.d), (estimate.d, estimate.d))


@argument_names(samples="data", queries="points")
def at_points(options: Options, chunk: Samples, points: Any, leave_one_out: bool) -> Sums:
    """One chunk's contribution at `points`. With `leave_one_out`, they are this chunk's own samples."""
    queries = Operand("points", points.rows if isinstance(points, Samples) else points, _core.kde_dtypes)
    if not len(chunk.rows):
        return _sums(np.zeros(len(queries.array)), chunk.total, options)
    weights = np.ones(len(chunk.rows)) if leave_one_out and chunk.weights is None else chunk.weights
    weight, several = chunk.total, False
    if leave_one_out and weights is not None:
        weight, several = _weight_of_others(weights), bool(np.count_nonzero(weights) > 1)
    estimate, call = options.estimate(chunk.rows, chunk.weights, several)
    return _sums(density_at(call, estimate.rows, queries.view, estimate.options), weight, options)


def _weight_of_others(weights: NDArray[Any]) -> Any:
    """For each sample, the weights before it plus those after. Subtracting from the total could cancel."""
    padded = np.pad(weights.astype(np.longdouble), 1)
    return padded.cumsum()[:-2] + padded[::-1].cumsum()[::-1][2:]


@argument_names(samples="data")
def on_grid(options: Options, chunk: Samples, coordinates: list[Any]) -> Sums:
    if not len(chunk.rows):
        return _sums(np.zeros([len(each) for each in coordinates]), chunk.total, options)
    return _sums(
        density_on_grid(coordinates, *options.estimate(chunk.rows, chunk.weights)), chunk.total, options
    )


def _sums(density: NDArray[Any], weight: Any, options: Options) -> Sums:
    values = density.astype(np.longdouble)
    with np.errstate(all="ignore"):
        return Sums(weight, values + np.log(weight) if options.log else values * weight)


def add_sums(*parts: Sums, log: bool) -> Sums:
    weight, values = parts[0]
    with np.errstate(all="ignore"):
        for part in parts[1:]:
            weight, values = weight + part.weight, (np.logaddexp if log else np.add)(values, part.values)
    return Sums(weight, values)


def density(sums: Sums, own: Samples | None, log: bool, result: np.dtype[Any]) -> Any:
    """Divide by the total weight. If the points are a chunk of samples, `own` is it, and gives the mask."""
    if not np.all(sums.weight):
        raise _no_weight()
    with np.errstate(all="ignore"):
        values = (sums.values - np.log(sums.weight) if log else sums.values / sums.weight).astype(result)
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
