"""Builds the task graphs for KDEs of Dask arrays. `kde_chunks` has the tasks.

A bandwidth rule needs a first pass, which merges the moments of the chunks. Then each chunk of samples is
evaluated at each chunk of points, or on the whole grid, and the results are added.
"""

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
from ogive._dask.kde_chunks import Options as Options
from ogive._dask.weighted_mean import mean_of_means
from ogive._errors import bad_value
from ogive._kde.arguments import parse_bandwidth, parse_limits, parse_tolerance
from ogive._kde.estimate import Estimate, refuse_other_points, refuse_transposed
from ogive._kde.grid import grid_lengths


class _Estimate:
    """A KDE's checked arguments, with the lazy `chunks` of samples and the lazy `options` for them all."""

    def __init__(
        self, data: Any, weights: Any, options: Options, points: Any = None, leave_one_out: bool = False
    ) -> None:
        options = dataclasses.replace(options, tolerance=parse_tolerance(options.tolerance))
        data, weights = _rows_and_weights(data, weights)
        self.data, self.weights, self.log = data, weights, options.log
        self.d = data.shape[1] if data.ndim == 2 else 1
        self.row = stand_in(data, (1, *data.shape[1:]))
        self._check(options, points)
        self.chunks = mapped(kde_chunks.samples, [data, weights], data.chunks[:1])
        if not options.log:
            # Each chunk's error is a fraction of its own peak, which may be as high as the overall peak.
            options = dataclasses.replace(options, tolerance=options.tolerance / data.numblocks[0])
        if isinstance(options.bandwidth, str) or leave_one_out:
            parts = mapped(kde_chunks.moments, [self.chunks], self.chunks.chunks, options=options)
            whole = merged(kde_chunks.merge_moments, parts)
            self.options = mapped(
                kde_chunks.resolve_options, [whole], [], options=options, leave_one_out=leave_one_out
            )
        else:
            self.options = constant(options)

    def _check(self, options: Options, points: Any) -> None:
        """Refuse bad arguments before anything is computed, by trying one row of zeros. Sets `dtype`."""
        refuse_dask("bandwidth", options.bandwidth)
        refuse_dask("bounds", options.bounds)
        refuse_dask("period", options.period)
        Operand("data", self.row, _core.kde_dtypes)
        rule = parse_bandwidth(options.bandwidth, self.row.dtype).rule
        if rule not in (None, _core.BandwidthRule.scott, _core.BandwidthRule.silverman):
            raise bad_value(
                "bandwidth",
                "numbers, 'scott' or 'silverman' for a Dask array",
                repr(options.bandwidth),
                "apply that rule to a computed subsample with kde_bandwidth",
            )
        if rule is not None and options.period is not None:
            raise bad_value(
                "bandwidth",
                "numbers for a Dask array with a period",
                repr(options.bandwidth),
                "apply that rule to a computed subsample with kde_bandwidth",
            )
        n = self.data.shape[0]
        if self.data.ndim == 2 and n > 0:
            confirmed = is_sequence(options.bandwidth) or (
                points is not None and points.shape != self.data.shape
            )
            refuse_transposed(n, self.d, under_rule=rule is not None, confirmed=confirmed)
        if rule is not None and self.d > _core.max_covariance_dimensions:
            raise bad_value(
                "data",
                f"at most {_core.max_covariance_dimensions} dimensions for a rule",
                str(self.d),
                "give the bandwidth as a number",
            )
        options.on_cpu().estimate(self.row)
        queries = self.row[:0] if points is None else stand_in(points, (0, *points.shape[1:]))
        ones = None if self.weights is None else np.ones(1, self.weights.dtype)
        width = 1 if rule is not None else options.bandwidth
        trial = Estimate(
            self.row, width, ones, "gaussian", None, points=Operand("points", queries, _core.kde_dtypes)
        )
        self.dtype = trial.density(None, None).dtype

    def density(self, sums: Any, chunks: Any, own: Any = None) -> Any:
        """The density, from sums with a block for each chunk of samples along their last dimension."""
        whole = merged(functools.partial(mean_of_means, log=self.log), sums, range(sums.ndim - 1))
        return layer(
            functools.partial(kde_chunks.density, result=self.dtype),
            lambda index: [block_at(whole, index), block_at(own, index)],
            chunks,
            self.dtype,
            masked=own is not None and has_masks(self.data, self.weights),
        )


def refuse_adaptive(adaptive: Any) -> None:
    if is_sequence(adaptive) or adaptive:
        raise bad_value(
            "adaptive", "False with Dask arrays", "an adaptive estimate", "compute the arrays first"
        )


def _rows_and_weights(data: Any, weights: Any) -> tuple[Any, Any]:
    rows = whole_rows("data", as_lazy("data", data))
    if weights is None:
        return rows, None
    given_weights = as_lazy("weights", weights)
    if not any_dask(data) and given_weights.shape == rows.shape[:1]:
        rows = aligned("data", rows, [*given_weights.chunks, *rows.chunks[1:]], "weights")
    return rows, aligned("weights", given_weights, rows.chunks[:1], "data")


def lazy_kde(data: Any, points: Any, weights: Any, options: Options, leave_one_out: bool) -> Any:
    given = None if points is None or points is data else whole_rows("points", as_lazy("points", points))
    if leave_one_out and given is not None:
        refuse_other_points()
    estimate = _Estimate(data, weights, options, given, leave_one_out)
    queries = estimate.chunks if given is None else given

    def pair(index: Index) -> list[Block | bool | None]:
        j, i = index
        same_chunk = leave_one_out and i == j
        return [Block(estimate.options), Block(estimate.chunks, (i,)), block_at(queries, (j,)), same_chunk]

    sums = layer(kde_chunks.at_points, pair, [queries.chunks[0], estimate.chunks.chunks[0]])
    return estimate.density(sums, queries.chunks[:1], estimate.chunks if given is None else None)


def lazy_kde_grid(data: Any, shape: Any, range: Any, weights: Any, options: Options) -> tuple[Any, list[Any]]:
    refuse_dask("shape", shape)
    refuse_dask("range", range)
    estimate = _Estimate(data, weights, options)
    row, chunks = estimate.row, estimate.chunks
    lengths: list[float] = list(grid_lengths(shape, options.on_cpu().estimate(row)[0]))
    if any(None in pair for pair in parse_limits("range", range, estimate.d, row.dtype)):
        bounding_box = functools.partial(kde_chunks.bounding_box, threads=options.threads)
        box = merged(bounding_box, mapped(bounding_box, [chunks], chunks.chunks))
        coordinates = mapped(kde_chunks.coordinates, [estimate.options, box], [], shape=shape, range=range)
        if is_time(row.dtype) and shape is None:
            lengths = [math.nan] * estimate.d  # the default length shrinks if the range has fewer times
    else:
        known = kde_chunks.coordinates(options, kde_chunks.Samples(row, None, None), shape, range)
        coordinates, lengths = constant(known), list(map(len, known))

    sums = mapped(kde_chunks.on_grid, [estimate.options, chunks, coordinates], chunks.chunks)
    dtype = row.dtype.newbyteorder("=") if is_time(row.dtype) else np.float64
    return (
        estimate.density(sums, [[length] for length in lengths]),
        [item(coordinates, i, length, dtype) for i, length in enumerate(lengths)],
    )


def lazy_kde_bandwidth(data: Any, weights: Any, options: Options) -> Any:
    estimate = _Estimate(data, weights, options)
    return mapped(kde_chunks.covariance, [estimate.options], [[estimate.d]] * 2, np.float64, row=estimate.row)
