"""A KDE by its definition, with each kernel's height and variance found by quadrature."""

import itertools
import math

import numpy as np

#: Each kernel as a function of the radius, and a radius past which it is nothing.
PROFILES = {
    "gaussian": (lambda r: np.exp(-(r**2) / 2), 14),
    "epanechnikov": (lambda r: (1 - r**2) * (r < 1), 1),
    "tophat": (lambda r: 1.0 * (r < 1), 1),
    "triangular": (lambda r: (1 - r) * (r < 1), 1),
    "cosine": (lambda r: np.cos(np.pi * r / 2) * (r < 1), 1),
    "exponential": (lambda r: np.exp(-r), 60),
}
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(80)
_PERIODS = 8


def rows(x):
    return np.asarray(x, float).reshape(len(x), -1)


def scott(data, weights=None):
    data = rows(data)
    effective = len(data) if weights is None else weights.sum() ** 2 / (weights**2).sum()
    return np.atleast_2d(np.cov(data.T, aweights=weights)) * effective ** (-2 / (data.shape[1] + 4))


def unit_kernel(name, d):
    """The density, by radius, of the kernel of this shape whose covariance is the identity."""
    profile, reach = PROFILES[name]
    r = (_NODES + 1) * reach / 2
    shells = profile(r) * r ** (d - 1) * _NODE_WEIGHTS * reach * math.pi ** (d / 2) / math.gamma(d / 2)
    deviation = math.sqrt(shells @ r**2 / shells.sum() / d)
    return lambda radius: profile(radius * deviation) * deviation**d / shells.sum()


def mirror_images(x, limits):
    low, high = limits or (None, None)
    if low is None or high is None:
        return [x] + [2 * wall - x for wall in (low, high) if wall is not None]
    return [y + 2 * k * (high - low) for k in range(-_PERIODS, _PERIODS + 1) for y in (x, 2 * low - x)]


def density(data, points, covariance, weights=None, kernel="gaussian", bounds=None, leave_one_out=False):
    data, points = rows(data), rows(points)
    n, d = data.shape
    shares = np.ones((len(points), n)) * (1 if weights is None else weights)
    if leave_one_out:
        np.fill_diagonal(shares, 0)
    shares /= shares.sum(axis=1, keepdims=True)
    bounds = bounds or [None] * d
    height, precision = unit_kernel(kernel, d), np.linalg.inv(covariance)
    total = np.zeros(len(points))
    for image in itertools.product(*map(mirror_images, points.T, bounds)):
        offsets = np.transpose(image)[:, None] - data
        total += (shares * height(np.sqrt((offsets @ precision * offsets).sum(axis=2)))).sum(axis=1)
    for x, limits in zip(points.T, bounds, strict=True):
        low, high = limits or (None, None)
        total[(x < (-math.inf if low is None else low)) | (x > (math.inf if high is None else high))] = 0
    return total / math.sqrt(np.linalg.det(covariance))


def correlated(n, d, seed=0):
    """Samples with a covariance that is far from diagonal."""
    return np.random.default_rng(seed).normal(size=(n, d)).cumsum(axis=1)
