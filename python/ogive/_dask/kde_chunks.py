"""The tasks of a KDE. The estimate is the mean of the chunks' own, weighted by their total weights."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.call import Call, Operand
from ogive._arrays.dtypes import as_samples
from ogive._dask.moments import Moments, factor_by_rule, moments_of
from ogive._errors import argument_names, bad_value
from ogive._kde.arguments import given_bandwidth
from ogive._kde.estimate import Estimate, density_at, with_masked_rows, without_masked_rows
from ogive._kde.grid import density_on_grid, grid_coordinates


@dataclasses.dataclass(frozen=True)
class Plan:
    """The options that each chunk gets. `factor` is the bandwidth that a rule chose."""

    bandwidth: Any
    kernel: str
    bounds: Any
    device: Any
    threads: int | None
    log: bool = False
    tolerance: float = 0
    factor: NDArray[np.float64] | None = None

    def here(self) -> "Plan":
        """For small arrays, in a process that may lack the device."""
        return dataclasses.replace(self, device=None)

    def estimate(self, rows: Any, weights: Any = None, leave_one_out: bool = False) -> tuple[Estimate, Call]:
        """Weights that are all zero are left off, so that their samples are still checked."""
        estimate = Estimate(
            rows,
            np.ones(rows.shape[1:]),  # a width for each axis, so that a short chunk does not look transposed
            weights if weights is not None and weights.any() else None,
            self.kernel,
            self.bounds,
            log=self.log,
            leave_one_out=leave_one_out,
            tolerance=self.tolerance,
        )
        if self.factor is not None:
            estimate.options.bandwidth = _core.Bandwidth.from_factor(self.factor.ravel().tolist())
        elif not isinstance(self.bandwidth, str):
            estimate.options.bandwidth = given_bandwidth(self.bandwidth, rows.dtype)
        return estimate, Call(estimate.operands, self.device, self.threads)


class Samples(NamedTuple):
    """A chunk without its masked rows. `kept` marks the others, if there were any."""

    rows: NDArray[Any]
    weights: NDArray[Any] | None
    kept: NDArray[np.bool_] | None
    total: Any = None  # of the weights, for a chunk of the data


class Sums(NamedTuple):
    """Densities times the weight behind them, or the logs of that. Long double holds any such product."""

    weight: Any
    values: Any


def samples(data: Any, weights: Any) -> Samples:
    if weights is not None and weights.shape != data.shape[:1]:
        raise bad_value("weights", f"a chunk of shape {data.shape[:1]}", str(weights.shape))
    kept, rows, weights = without_masked_rows(data, weights)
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
def moments(chunk: Samples, plan: Plan) -> Moments | None:
    rows = chunk.rows
    if not len(rows):
        return None
    weighed = chunk.weights is not None and chunk.weights.any()
    data = Operand("data", rows, _core.kde_dtypes)
    weights = Operand("weights", chunk.weights, _core.kde_dtypes).view if weighed else None
    found = moments_of(Call([data], plan.device, plan.threads).queue, data.view, weights)
    return found if weighed or chunk.weights is None else None  # samples of no weight are still checked


def settled(whole: Moments | None, plan: Plan, dtype_of_data: np.dtype[Any], leave_one_out: bool) -> Plan:
    if whole is None:
        raise _no_weight()
    if isinstance(plan.bandwidth, str):
        plan = dataclasses.replace(plan, factor=factor_by_rule(plan.bandwidth, whole, dtype_of_data))
    if leave_one_out and whole.pairs == 0:
        raise bad_value("leave_one_out", "at least two samples of positive weight", "one")
    if leave_one_out and not plan.log:  # leaving out a heavy sample magnifies an error in the rest
        plan = dataclasses.replace(plan, tolerance=plan.tolerance * float(1 - whole.heaviest / whole.total))
    return plan


def covariance(plan: Plan, row: NDArray[Any]) -> NDArray[np.float64]:
    estimate, _ = plan.here().estimate(row)
    return np.reshape(estimate.options.bandwidth.covariance(estimate.d), (estimate.d, estimate.d))


@argument_names(samples="data", queries="points")
def at_points(plan: Plan, chunk: Samples, points: Any, leave_one_out: bool) -> Sums:
    """With `leave_one_out`, the points are the samples of this chunk."""
    queries = Operand("points", points.rows if isinstance(points, Samples) else points, _core.kde_dtypes)
    if not len(chunk.rows):
        return _sums(np.zeros(len(queries.array)), chunk.total, plan)
    weights = np.ones(len(chunk.rows)) if leave_one_out and chunk.weights is None else chunk.weights
    weight, several = chunk.total, False
    if leave_one_out and weights is not None:
        weight, several = _weight_of_others(weights), bool(np.count_nonzero(weights) > 1)
    estimate, call = plan.estimate(chunk.rows, chunk.weights, several)
    return _sums(density_at(call, estimate.samples.view, queries.view, estimate.options), weight, plan)


def _weight_of_others(weights: NDArray[Any]) -> Any:
    """Those before plus those after, since taking a heavy one from the total would cancel."""
    padded = np.pad(weights.astype(np.longdouble), 1)
    return padded.cumsum()[:-2] + padded[::-1].cumsum()[::-1][2:]


@argument_names(samples="data")
def on_grid(plan: Plan, chunk: Samples, coordinates: list[Any]) -> Sums:
    if not len(chunk.rows):
        return _sums(np.zeros([len(each) for each in coordinates]), chunk.total, plan)
    return _sums(density_on_grid(coordinates, *plan.estimate(chunk.rows, chunk.weights)), chunk.total, plan)


def _sums(density: NDArray[Any], weight: Any, plan: Plan) -> Sums:
    values = density.astype(np.longdouble)
    with np.errstate(all="ignore"):
        return Sums(weight, values + np.log(weight) if plan.log else values * weight)


def added(*parts: Sums, log: bool) -> Sums:
    weight, values = parts[0]
    with np.errstate(all="ignore"):
        for part in parts[1:]:
            weight, values = weight + part.weight, (np.logaddexp if log else np.add)(values, part.values)
    return Sums(weight, values)


def density(sums: Sums, own: Samples | None, log: bool, result: np.dtype[Any]) -> Any:
    """`own` has the samples that are also the points."""
    if not np.all(sums.weight):
        raise _no_weight()
    with np.errstate(all="ignore"):
        values = (sums.values - np.log(sums.weight) if log else sums.values / sums.weight).astype(result)
    return values if own is None or own.kept is None else with_masked_rows(values, own.kept)


def _no_weight() -> Exception:
    return bad_value("data", "at least one sample of positive weight", "none")


@argument_names(samples="data")
def corners(*chunks: Samples, threads: int | None) -> Samples:
    """The least and greatest value on each axis, as two samples, or none."""
    rows = np.concatenate([chunk.rows for chunk in chunks]) if len(chunks) > 1 else chunks[0].rows
    if not len(rows):
        return Samples(rows, None, None)
    table = Operand("data", rows if rows.ndim == 2 else rows[:, None])
    queue = Call([table], None, threads).queue
    ranges = [_core.sample_range(queue, table.column(i).view) for i in range(table.view.shape[1])]
    return Samples(as_samples(ranges, rows.dtype).T.reshape(2, *rows.shape[1:]), None, None)


@argument_names(samples="data")
def coordinates(plan: Plan, extremes: Samples, shape: Any, range: Any) -> list[Any]:
    if not len(extremes.rows):
        raise _no_weight()
    return grid_coordinates(shape, range, *plan.here().estimate(extremes.rows))
