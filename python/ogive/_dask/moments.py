"""What a bandwidth rule needs to know of the whole data, in a form that merges.

The sums are in long double, as in the C++ rules, so that 64-bit integers and squares of any float64 fit.
"""

import dataclasses
import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._errors import bad_value
from ogive._kde.float64_range import check_range

#: As in spread.cpp: limits on the dimensions, and on the share of a variance that counts as noise.
MAX_DIMENSIONS = 1024
_LEAST_NOISE, _MOST_NOISE = 1e-12, 1e-3


@dataclasses.dataclass(frozen=True)
class Moments:
    """Of samples with some weight. Their mean is `origin + offset`, which keeps its digits far from zero."""

    total: Any
    heaviest: Any
    squares: Any
    pairs: Any  # the sum of w[i] * w[j] over i != j, which total**2 - squares might lose
    origin: Any
    offset: Any
    scatter: Any


def moments_of(queue: _core.Queue, rows: _core.ArrayView, weights: _core.ArrayView | None) -> Moments:
    sums = np.frombuffer(_core.part_moments(queue, rows, weights), np.longdouble)
    total, heaviest, squares, pairs = sums[:4]
    d = rows.shape[1] if len(rows.shape) == 2 else 1
    vectors = sums[4:].reshape(d + 2, d)
    return Moments(total, heaviest, squares, pairs, vectors[0], vectors[1], vectors[2:])


def merged_moments(*parts: Moments | None) -> Moments | None:
    some = [part for part in parts if part]
    return functools.reduce(_joined, some) if some else None


def _joined(a: Moments, b: Moments) -> Moments:
    if b.total > a.total:
        a, b = b, a
    total = a.total + b.total
    step = (b.origin - a.origin) + (b.offset - a.offset)
    return Moments(
        total,
        max(a.heaviest, b.heaviest),
        a.squares + b.squares,
        a.pairs + b.pairs + 2 * a.total * b.total,
        a.origin,
        a.offset + step * (b.total / total),
        a.scatter + b.scatter + np.outer(step, step) * (a.total * b.total / total),
    )


def factor_by_rule(rule: str, moments: Moments, dtype: np.dtype[Any]) -> NDArray[np.float64]:
    """Cholesky's factor of the kernel's covariance, by Scott's rule or Silverman's."""
    spread = np.sqrt(moments.scatter.diagonal())
    if moments.pairs == 0 or not spread.all():
        raise _singular()
    d, count = len(spread), moments.total**2 / moments.squares
    deviations = spread * np.sqrt(moments.total / moments.pairs)
    spacing = np.finfo(dtype).eps if dtype.kind == "f" else 0
    rounding = spacing * np.hypot(1, (moments.origin + moments.offset) / deviations)
    try:
        factor = np.linalg.cholesky((moments.scatter / np.outer(spread, spread)).astype(np.float64))
    except np.linalg.LinAlgError:
        raise _singular() from None
    if (np.linalg.inv(factor) ** 2 @ np.clip(rounding**2, _LEAST_NOISE, _MOST_NOISE) >= 1).any():
        raise _singular()
    multiple = (count * (d + 2) / 4 if rule == "silverman" else count) ** (-1 / np.longdouble(d + 4))
    check_range("data", "a bandwidth", factor.diagonal() * deviations * multiple)
    return np.asarray(factor * (deviations * multiple)[:, None], np.float64)


def _singular() -> Exception:
    return bad_value(
        "data",
        "spread in every direction",
        "a singular covariance",
        "drop any constant or collinear axis, or give the bandwidth as a number",
    )
