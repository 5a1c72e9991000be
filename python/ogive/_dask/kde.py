"""KDEs of Dask arrays: a pass for the moments if there is a rule, then one over each chunk of points."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from ogive import _core
from ogive._arrays.arguments import is_sequence
from ogive._arrays.call import Operand
from ogive._arrays.dtypes import is_time
from ogive._arrays.libraries.dask import any_dask, refuse_dask
from ogive._dask import kde_chunks
from ogive._dask.graph import Block, Index, block_at, constant, item, layer, mapped, merged
from ogive._dask.inputs import aligned, as_lazy, has_masks, stand_in, whole_rows
from ogive._dask.kde_chunks import Plan, Samples
from ogive._dask.moments import MAX_DIMENSIONS, merged_moments
from ogive._errors import bad_value
from ogive._kde.arguments import given_bandwidth, given_limits, given_tolerance
from ogive._kde.estimate import Estimate, refuse_other_points, refuse_transposed
from ogive._kde.grid import grid_lengths


class _Estimate:
    """Checked arguments, with the lazy `chunks` of samples and the lazy `plan` that they share."""

    def __init__(
        self, data: Any, weights: Any, options: Plan, points: Any = None, leave_one_out: bool = False
    ) -> None:
        data, weights = _rows_and_weights(data, weights)
        self.data, self.weights, self.log = data, weights, options.log
        self.d = data.shape[1] if data.ndim == 2 else 1
        self.row = stand_in(data, (1, *data.shape[1:]))
        self._check(options, points)
        self.chunks = mapped(kde_chunks.samples, [data, weights], data.chunks[:1])
        if not options.log:
            # A chunk's error is a share of its own peak, and those add up if the chunks lie apart.
            options = dataclasses.replace(options, tolerance=options.tolerance / data.numblocks[0])
        if isinstance(options.bandwidth, str) or leave_one_out:
            parts = mapped(kde_chunks.moments, [self.chunks], self.chunks.chunks, plan=options)
            facts = {"plan": options, "dtype_of_data": data.dtype, "leave_one_out": leave_one_out}
            self.plan = mapped(kde_chunks.settled, [merged(merged_moments, parts)], [], **facts)
        else:
            self.plan = constant(options)

    def _check(self, options: Plan, points: Any) -> None:
        refuse_dask("bandwidth", options.bandwidth)
        refuse_dask("bounds", options.bounds)
        Operand("data", self.row, _core.kde_dtypes)
        rule = given_bandwidth(options.bandwidth, self.row.dtype).rule
        if rule not in (None, _core.BandwidthRule.scott, _core.BandwidthRule.silverman):
            raise bad_value(
                "bandwidth",
                "numbers, 'scott' or 'silverman' for a Dask array",
                repr(options.bandwidth),
                "apply that rule to a computed subsample with kde_bandwidth",
            )
        n = self.data.shape[0]
        if self.data.ndim == 2 and n > 0:
            confirmed = is_sequence(options.bandwidth) or (
                points is not None and points.shape != self.data.shape
            )
            refuse_transposed(n, self.d, under_rule=rule is not None, confirmed=confirmed)
        if rule is not None and self.d > MAX_DIMENSIONS:
            raise bad_value(
                "data",
                f"at most {MAX_DIMENSIONS} dimensions for a rule",
                str(self.d),
                "give the bandwidth as a number",
            )
        options.here().estimate(self.row)
        queries = self.row[:0] if points is None else stand_in(points, (0, *points.shape[1:]))
        ones = None if self.weights is None else np.ones(1, self.weights.dtype)
        width = 1 if rule is not None else options.bandwidth
        trial = Estimate(
            self.row, width, ones, "gaussian", None, points=Operand("points", queries, _core.kde_dtypes)
        )
        self.dtype = trial.density(None, None).dtype

    def density(self, sums: Any, chunks: Any, own: Any = None) -> Any:
        """From sums whose last dimension runs over the chunks of samples."""
        whole = merged(functools.partial(kde_chunks.added, log=self.log), sums, range(sums.ndim - 1))
        return layer(
            functools.partial(kde_chunks.density, log=self.log, result=self.dtype),
            lambda index: [block_at(whole, index), block_at(own, index)],
            chunks,
            self.dtype,
            masked=own is not None and has_masks(self.data, self.weights),
        )


def _rows_and_weights(data: Any, weights: Any) -> tuple[Any, Any]:
    rows = whole_rows("data", as_lazy("data", data))
    if weights is None:
        return rows, None
    weighing = as_lazy("weights", weights)
    if not any_dask(data) and weighing.shape == rows.shape[:1]:
        rows = aligned("data", rows, [*weighing.chunks, *rows.chunks[1:]], "weights")
    return rows, aligned("weights", weighing, rows.chunks[:1], "data")


def lazy_kde(
    data: Any,
    points: Any,
    weights: Any,
    bandwidth: Any,
    kernel: str,
    bounds: Any,
    log: bool,
    leave_one_out: bool,
    tolerance: float | None,
    device: Any,
    threads: int | None,
) -> Any:
    given = None if points is None or points is data else whole_rows("points", as_lazy("points", points))
    if leave_one_out and given is not None:
        refuse_other_points()
    options = Plan(bandwidth, kernel, bounds, device, threads, bool(log), given_tolerance(tolerance))
    estimate = _Estimate(data, weights, options, given, bool(leave_one_out))
    queries = estimate.chunks if given is None else given

    def pair(index: Index) -> list[Block | bool | None]:
        j, i = index
        itself = bool(leave_one_out) and i == j
        return [Block(estimate.plan), Block(estimate.chunks, (i,)), block_at(queries, (j,)), itself]

    sums = layer(kde_chunks.at_points, pair, [queries.chunks[0], estimate.chunks.chunks[0]])
    return estimate.density(sums, queries.chunks[:1], estimate.chunks if given is None else None)


def lazy_kde_grid(
    data: Any,
    shape: Any,
    range: Any,
    weights: Any,
    bandwidth: Any,
    kernel: str,
    bounds: Any,
    log: bool,
    tolerance: float | None,
    device: Any,
    threads: int | None,
) -> tuple[Any, list[Any]]:
    refuse_dask("shape", shape)
    refuse_dask("range", range)
    options = Plan(bandwidth, kernel, bounds, device, threads, bool(log), given_tolerance(tolerance))
    estimate = _Estimate(data, weights, options)
    row, chunks = estimate.row, estimate.chunks
    lengths: list[float] = list(grid_lengths(shape, options.here().estimate(row)[0]))
    if any(None in pair for pair in given_limits("range", range, estimate.d, row.dtype)):
        corners = functools.partial(kde_chunks.corners, threads=threads)
        extremes = merged(corners, mapped(corners, [chunks], chunks.chunks))
        coordinates = mapped(kde_chunks.coordinates, [estimate.plan, extremes], [], shape=shape, range=range)
        if is_time(row.dtype) and shape is None:
            lengths = [math.nan] * estimate.d  # the default shrinks to the ticks in the range
    else:
        known = kde_chunks.coordinates(options, Samples(row, None, None), shape, range)
        coordinates, lengths = constant(known), list(map(len, known))

    sums = mapped(kde_chunks.on_grid, [estimate.plan, chunks, coordinates], chunks.chunks)
    dtype = row.dtype.newbyteorder("=") if is_time(row.dtype) else np.float64
    return (
        estimate.density(sums, [[length] for length in lengths]),
        [item(coordinates, i, length, dtype) for i, length in enumerate(lengths)],
    )


def lazy_kde_bandwidth(
    data: Any, weights: Any, bandwidth: Any, kernel: str, bounds: Any, device: Any, threads: int | None
) -> Any:
    estimate = _Estimate(data, weights, Plan(bandwidth, kernel, bounds, device, threads))
    return mapped(kde_chunks.covariance, [estimate.plan], [[estimate.d]] * 2, np.float64, row=estimate.row)
