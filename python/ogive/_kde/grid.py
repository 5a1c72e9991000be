"""The coordinates of the grid of `kde_grid`, and the density on it, for arrays in memory."""

import math
import warnings
from typing import Any

import numpy as np

from ogive import _core
from ogive._arrays.arguments import is_sequence, positive_int32
from ogive._arrays.call import Call, Operand
from ogive._arrays.dtypes import is_time
from ogive._arrays.libraries import namespace_of
from ogive._axes.times import even_time_edges
from ogive._core import GridAxis, Queue
from ogive._errors import bad_value
from ogive._kde.arguments import parse_limits
from ogive._kde.estimate import Model, density_at, new_density

#: Points on each axis, by the number of axes.
_DEFAULT_LENGTHS = {1: 1024, 2: 256, 3: 64}
_LAST_TICK = 2**63 - 1
#: With points this many bandwidths apart, the sum over a grid is off by 1.4% for a lone Gaussian kernel.
_COARSEST_STEP = 2
GRID_TOLERANCE = 1e-4


def grid_coordinates(shape: Any, range: Any, estimate: Model, queue: Queue) -> list[Any]:
    """The coordinates of each axis, as a NumPy array."""
    lengths = grid_lengths(shape, estimate)
    axes = zip(lengths, _spans(range, lengths, estimate, queue), strict=True)
    if is_time(estimate.dtype):
        return [_time_coordinates(n, *span, estimate.dtype, may_shorten=shape is None) for n, span in axes]
    return [np.linspace(float(low), float(high), n) for n, (low, high) in axes]


def warn_if_coarse(coordinates: list[Any], estimate: Model, queue: Queue) -> None:
    """Warns if a default grid can step over a kernel. Correlation narrows a kernel along each axis."""
    d, bandwidth, factors = len(coordinates), estimate.resolve_bandwidth(queue), estimate.options.factors
    deviations = np.array(bandwidth.deviations(d))
    inverse = np.linalg.inv(np.reshape(bandwidth.factor(d), (d, d)) / deviations[:, None])
    if factors is not None and (extremes := _core.sample_range(queue, factors)) and extremes[0] > 0:
        deviations *= extremes[0]
    for axis, (each, width) in enumerate(
        zip(coordinates, deviations / np.hypot.reduce(inverse), strict=True)
    ):
        numbers = each.view(np.int64) if is_time(each.dtype) else each
        span = float(numbers[-1]) - float(numbers[0])
        step = span / max(len(each) - 1, 1)
        if step > _COARSEST_STEP * float(width) and not (is_time(each.dtype) and step <= 1):
            warnings.warn(
                f"shape: the default grid's step on axis {axis}, {step:.3g}, is over twice the kernel's "
                f"width, {width:.3g}, so it misses peaks and does not integrate to 1; give a narrower "
                f"range, or a shape of {span / float(width) + 1:,.0f} or more",
                RuntimeWarning,
                stacklevel=4,
            )
            return


def grid_points(coordinates: list[Any]) -> Operand:
    points = np.stack(np.meshgrid(*coordinates, indexing="ij"), axis=-1)
    return Operand("points", points.reshape(-1, len(coordinates)))


def density_on_grid(coordinates: list[Any], estimate: Model, call: Call) -> Any:
    samples, lengths = estimate.rows, tuple(map(len, coordinates))
    if is_time(estimate.dtype):
        density = density_at(call, samples, grid_points(coordinates).view, estimate.options)
        return namespace_of(density).reshape(density, lengths)
    grid = [GridAxis(len(each), each[0], each[-1]) for each in coordinates]
    density, view = new_density(call, samples, samples, lengths)
    _core.kde_grid(call.queue, samples, grid, view, estimate.options).wait()
    return density


def grid_lengths(shape: Any, estimate: Model) -> tuple[int, ...]:
    d = estimate.d
    if d not in _DEFAULT_LENGTHS:
        raise bad_value(
            "data",
            "1 to 3 columns for a grid",
            f"shape {estimate.rows.shape}",
            "pass data.T if it is transposed, or use kde, which takes any dimensions",
        )
    if not is_sequence(shape):
        shape = [_DEFAULT_LENGTHS[d] if shape is None else shape] * d
    lengths = tuple(positive_int32("shape", length) for length in shape)
    if len(lengths) != d:
        raise bad_value("shape", f"a number, or one for each of the data's {d} columns", str(shape))
    _core.grid_size(lengths)
    return lengths


def _spans(range: Any, lengths: tuple[int, ...], estimate: Model, queue: Queue) -> list[tuple[float, float]]:
    """The ends of each axis: those of `range`, and where it is open, of a grid that covers the samples."""
    limits: list[Any] = parse_limits("range", range, estimate.d, estimate.dtype)
    # Before a bandwidth rule, which may take long.
    known = [[end for end in pair if end is not None] for pair in limits]
    _check_spans([(ends[0], ends[-1]) for ends in known if ends])
    if any(None in pair for pair in limits):
        estimate.resolve_bandwidth(queue)
        covering = _core.covering_grid(queue, estimate.rows, lengths, estimate.options)
        bounds = estimate.limits or [(None, None)] * estimate.d
        limits = [
            (_end(low, axis.low, bound[0]), _end(high, axis.high, bound[1]))
            for (low, high), axis, bound in zip(limits, covering, bounds, strict=True)
        ]
    _check_spans(limits)
    return limits


def _check_spans(spans: list[tuple[float, float]]) -> None:
    for low, high in spans:
        if not 0 <= high - low < math.inf:
            raise bad_value("range", "finite limits with the low one first", f"[{low}, {high}]")


def _end(given: float | None, covering: float, bound: float | None) -> float:
    """One end of an axis. At a bound it is the exact bound, since `covering` is rounded to float64."""
    if given is not None:
        return given
    return bound if bound is not None and float(bound) == covering else covering


def _time_coordinates(length: int, low: float, high: float, dtype: Any, *, may_shorten: bool) -> Any:
    """Times that are as evenly spaced as their unit allows."""
    first = min(max(math.floor(low), -_LAST_TICK), _LAST_TICK)
    last = min(max(math.ceil(high), first), _LAST_TICK)
    ticks = last - first + 1
    if length > ticks and not may_shorten:
        raise bad_value(
            "shape",
            f"at most the {ticks} ticks of {dtype} in the range",
            str(length),
            "convert the data to a finer unit",
        )
    steps = min(length, ticks) - 1
    return even_time_edges(steps, first, last, dtype) if steps else np.array([first]).astype(dtype)
