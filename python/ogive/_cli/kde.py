"""`ogive kde`: loads the chosen columns into memory, and estimates their density on a grid."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ogive
from ogive._cli.report import Result, describe
from ogive._cli.samples import SampleBatch, Samples, check_limits
from ogive._cli.table import UNITS, Options

#: By number of axes, a stride through the default grid that fits a terminal and includes both end points.
_TERMINAL_STEPS = {1: 33, 2: 15}


def compute(samples: Samples, options: Options) -> Result:
    columns, weights = samples.read("Reading", _gather)
    samples.progress.begin("Estimating")
    for name, limits, column in zip(samples.names, options.range, columns, strict=True):
        check_limits(name, limits, column.dtype)
    scales = [_TimeScale(column, options.unit) for column in columns]
    data = np.stack([scale.to_numbers(column) for scale, column in zip(scales, columns, strict=True)], axis=1)
    ranges = [
        tuple(None if limit is None else float(scale.to_numbers(limit)) for limit in limits)
        for scale, limits in zip(scales, options.range, strict=True)
    ]
    shape = options.points if options.points[0] else None

    shared = {"weights": weights, "device": options.device}
    covariance = ogive.kde_bandwidth(data, _bandwidth(options.bandwidth), **shared)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        density, grid = ogive.kde_grid(data, shape, range=ranges, bandwidth=covariance, **shared)

    points = [scale.to_column(axis) for scale, axis in zip(scales, grid, strict=True)]
    result = describe(samples, options, "density", density, points)
    result.step = 1 if shape else _TERMINAL_STEPS[len(columns)]
    deviations = np.sqrt(np.diag(covariance)).tolist()
    result.details["bandwidth"] = result.by_axis(deviations)
    result.notes.append(f"Bandwidth: {' and '.join(f'{deviation:.4g}' for deviation in deviations)}")
    if any(column.dtype.kind == "M" for column in columns):
        units = [options.unit if column.dtype.kind == "M" else None for column in columns]
        result.details["unit"] = result.by_axis(units)
        result.heading = f"density per {options.unit}"
        result.notes[-1] += f" (times in {options.unit})"
    if any(str(each.message).startswith("shape:") for each in caught):
        result.notes.append(
            "The grid is too coarse for this bandwidth: give a narrower --range, or more --points"
        )
    return result


def _gather(batches: Iterator[SampleBatch]) -> tuple[list[NDArray[Any]], NDArray[Any] | None]:
    columns, weights, *_ = zip(*batches, strict=True)
    joined = [np.concatenate(parts) for parts in zip(*columns, strict=True)]
    return joined, None if weights[0] is None else np.concatenate(weights)


def _bandwidth(given: list[Any]) -> Any:
    if not any(isinstance(each, str) for each in given):
        return given
    if given[0] != given[-1]:
        raise ValueError(f"--bandwidth: expected one rule or a number for each column, found {given}")
    return given[0]


class _TimeScale:
    """Converts times to numbers of `--unit` since the earliest, and back. Numeric columns pass unchanged."""

    def __init__(self, column: NDArray[Any], unit: str) -> None:
        self._origin = column.min() if column.dtype.kind == "M" else None
        self._unit = np.ones((), f"m8[{UNITS[unit]}]")

    def to_numbers(self, values: Any) -> Any:
        return values if self._origin is None else (values - self._origin) / self._unit

    def to_column(self, numbers: NDArray[Any]) -> Any:
        if self._origin is None:
            return numbers
        tick = np.promote_types((self._origin - self._origin).dtype, "m8[us]")
        return self._origin + np.round(numbers * (self._unit / np.ones((), tick))).astype(tick)
