"""Small inputs of the kinds that KDE libraries get wrong."""

import decimal
import math
import tracemalloc
from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ogive

X = np.array([-1.5, -0.25, 0.0, 0.75, 1.0, 2.5])


def log_density(x, points, factor=None, weights=None):
    """To 60 digits, in one dimension. The factor defaults to Scott's."""
    with decimal.localcontext() as context:
        context.prec, context.Emin = 60, decimal.MIN_EMIN
        x, points, weights = (
            np.array([Decimal(float(value)) for value in values])
            for values in (x, points, np.ones(len(x)) if weights is None else weights)
        )
        shares = weights / weights.sum()
        factor = (shares @ shares) ** Decimal("0.2") if factor is None else Decimal(factor)
        variance = factor**2 * (shares @ (x - shares @ x) ** 2) / (1 - shares @ shares)
        sums = np.exp(-((points[:, None] - x) ** 2) / (2 * variance)) @ shares
        return np.array([float((total / (Decimal(math.tau) * variance).sqrt()).ln()) for total in sums])


def density(*arguments):
    return np.exp(log_density(*arguments))


@pytest.fixture
def estimate(place):
    """The density of `gaussian_kde`, or its log, at some points."""

    def evaluate(dataset, points, factor=None, weights=None, log=False):
        weights = None if weights is None else place.put(weights)
        kde = ogive.gaussian_kde(place.put(dataset), factor, weights, device=place.device)
        return place.get((kde.logpdf if log else kde)(place.put(points)))

    return evaluate


def test_the_log_density_is_right_where_the_density_underflows(estimate):
    points = [-3000.0, 60.0, 1e5]
    assert_allclose(estimate(X, points, 0.5, log=True), log_density(X, points, 0.5), rtol=1e-11)


def test_a_low_density_between_samples_is_not_noise(estimate):
    quarter = [(k * 37 % 101 + 1, k * k * 11 % 103) for k in range(60)]
    data = np.array([p for a, b in quarter for p in [(a, b), (-b, a), (-a, -b), (b, -a)]], float)
    variance = (data[:, 0] ** 2).sum() / 239 / 128**2  # by symmetry, the covariance is round
    points = np.mgrid[-90:91:15, -90:91:15].reshape(2, -1).astype(float)
    exponents = -((points.T[:, None] - data) ** 2).sum(axis=2) / (2 * variance)
    expected = np.logaddexp.reduce(exponents, axis=1) - math.log(240 * math.tau * variance)
    assert_allclose(estimate(data.T, points, 1 / 128, log=True), expected, rtol=1e-10)


def test_collinear_data_is_refused_whatever_the_rounding(device):
    for n in range(4, 24):
        t = np.arange(n, dtype=float) ** 2
        with pytest.raises(np.linalg.LinAlgError, match="singular"):
            ogive.gaussian_kde([t, 3 * t + 1], device=device)


def test_mostly_tied_data_has_a_bandwidth(estimate):
    x, points = [2.0] * 14 + [-1.0, 6.0], [-1.0, 2.0, 4.0]
    assert_allclose(estimate(x, points), density(x, points), rtol=1e-11)


def test_transposed_data_is_refused_before_a_covariance_is_made():
    data = np.arange(400_000.0).reshape(-1, 2) ** 0.5
    tracemalloc.start()
    try:
        for function, transposed in [(ogive.gaussian_kde, data), (ogive.kde, data.T)]:
            with pytest.raises(ValueError, match="looks transposed"):
                function(transposed)
        assert tracemalloc.get_traced_memory()[1] < data.nbytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dtype", [float, int])
def test_the_callers_weights_are_left_alone(place, dtype):
    weights = place.put(np.array([3, 1, 4, 1, 5, 9], dtype))
    ogive.gaussian_kde(place.put(X), 0.5, weights, device=place.device)(X)
    assert place.get(weights).tolist() == [3, 1, 4, 1, 5, 9]


@pytest.mark.parametrize("count", [3, 19])
def test_weights_reach_fewer_and_more_points_than_samples(estimate, count):
    weights, points = [5.0, 0, 1, 2, 0, 8], np.linspace(-4, 5, count)
    expected = log_density(X, points, 0.5, weights)
    assert_allclose(estimate(X, points, 0.5, weights), np.exp(expected), rtol=1e-11)
    assert_allclose(estimate(X, points, 0.5, weights, log=True), expected, rtol=1e-11)


@pytest.mark.parametrize("unit", [2.0**-12, 2.0**-600, 2.0**600])
def test_the_default_bandwidth_follows_the_units(estimate, unit):
    assert_allclose(estimate(X * unit, X * unit) * unit, density(X, X), rtol=1e-11)


def test_a_kernel_may_be_narrower_than_the_grid(place, estimate):
    x, points = np.array([-0.11, -0.04, 0.06, 0.13]), np.arange(-4, 5) / 4
    expected = density(x, points, 0.3)
    assert_allclose(estimate(x, points, 0.3), expected, rtol=1e-10)
    found, _ = place.call(ogive.kde_grid, x, 9, range=(-1, 1), bandwidth=0.3 * x.std(ddof=1))
    assert_allclose(found, expected, rtol=0, atol=1e-4 * density(x, x, 0.3).max())


def test_the_ends_of_a_grid_do_not_wrap(place, estimate):
    x = np.array([0.0] * 30 + [5.0, 10.0])
    found, (points,) = place.call(ogive.kde_grid, x, 512, bandwidth=0.5 * x.std(ddof=1), tolerance=1e-8)
    expected = density(x, points[[0, -1]], 0.5)
    assert_allclose(found[[0, -1]], expected, rtol=0, atol=1e-8 * found.max())
    assert_allclose(estimate(x, points, 0.5)[[0, -1]], expected, rtol=1e-11)


def test_a_large_offset_costs_no_digits(estimate):
    assert_allclose(estimate(X + 2.0**44, X + 2.0**44, 0.3), density(X, X, 0.3), rtol=1e-11)
