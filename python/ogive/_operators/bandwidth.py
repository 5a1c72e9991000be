"""Turns a KDE's bandwidth into the widths that its operator takes, whitening the points if it must.

This uses the framework's own operations, so that gradients pass through a rule or a covariance.
"""

import math
from typing import Any, NamedTuple

from ogive._errors import bad_type, bad_value
from ogive._operators.arguments import checked_array, choice
from ogive._operators.framework import Framework

_RULES = ("scott", "silverman")


class Scaled(NamedTuple):
    samples: Any
    queries: Any
    width: Any  #: a number, or an array with one for each axis
    log_volume: Any = None  #: of a unit cube among whitened points


def others_shares(framework: Framework, shares: Any) -> Any:
    """1 - shares, which would cancel for a share that is nearly all."""
    xp, is_most = framework.xp, shares > 0.75
    return xp.where(is_most, xp.where(is_most, 0, shares).sum(), 1 - shares)


def apply_bandwidth(framework: Framework, bandwidth: Any, samples: Any, queries: Any, shares: Any) -> Scaled:
    """`shares` are the weights over their sum, or None."""
    d, xp = samples.shape[1], framework.xp
    if isinstance(bandwidth, int | float):
        if not 0 < bandwidth < math.inf:
            raise bad_value("bandwidth", "a positive finite number", str(bandwidth))
        return Scaled(samples, queries, float(bandwidth))
    given = None if isinstance(bandwidth, str) else _as_array(framework, bandwidth, samples)
    if given is not None and given.ndim < 2:
        return Scaled(samples, queries, given.reshape(-1))

    points = framework.cast(samples, "float64")
    parts = xp.ones_like(points[:, 0]) / points.shape[0] if shares is None else shares
    centre = framework.detached((parts[:, None] * points).sum(0, keepdims=True))
    if given is None:
        # In units of each axis's span, squares neither overflow nor vanish.
        unit = xp.amax(xp.where(parts[:, None] > 0, abs(framework.detached(points) - centre), 0), 0)
        covariance = _by_rule(framework, bandwidth, (points - centre) / unit[None], parts)
        if d == 1:
            return Scaled(samples, queries, xp.sqrt(covariance[0]) * unit)
    else:
        unit, covariance = xp.ones_like(centre[0]), framework.cast(given + given.T, "float64") / 2

    # Whitened points stay float64: rounding them would move those that are far from the centre.
    wide = framework.cast(queries, "float64")
    is_finite = xp.isfinite(wide)
    centred = [(each - centre) / unit[None] for each in (points, xp.where(is_finite, wide, 0))]
    factor, whitened = framework.whiten(covariance, centred)
    log_volume = (xp.log(xp.diagonal(factor)) + xp.log(unit)).sum()
    return Scaled(whitened[0], xp.where(is_finite, whitened[1], wide), 1.0, log_volume)


def _as_array(framework: Framework, bandwidth: Any, samples: Any) -> Any:
    d = samples.shape[1]
    expected = f"a rule, a number, one for each of {d} axes, or a ({d}, {d}) covariance"
    if not isinstance(bandwidth, list | tuple) and not hasattr(bandwidth, "ndim"):
        raise bad_type("bandwidth", expected, type(bandwidth).__name__, comma=";")
    if not framework.is_device_value(bandwidth):
        bandwidth = framework.constant("bandwidth", bandwidth, samples)
    given = checked_array(framework, "bandwidth", bandwidth)
    if given.ndim > 2 or any(length != d for length in given.shape if given.ndim == 2 or length != 1):
        raise bad_value("bandwidth", expected, f"shape {tuple(given.shape)}", comma=";")
    return given


def _by_rule(framework: Framework, rule: str, points: Any, shares: Any) -> Any:
    """The kernel's covariance."""
    d, is_scott = points.shape[1], choice("bandwidth", rule, _RULES) == 0
    centred = points - (shares[:, None] * points).sum(0, keepdims=True)
    spread = framework.matmul((centred * shares[:, None]).T, centred)
    covariance = spread / (shares * others_shares(framework, shares)).sum()
    effective = (1 if is_scott else (d + 2) / 4) / (shares * shares).sum()
    return covariance * effective ** (-2 / (d + 4))
