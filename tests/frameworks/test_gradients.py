"""Gradients against central differences of the function itself, and in far tails against the formula."""

import kde_oracle
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def check(fw, function, *arrays, transform=lambda function: function):
    """Compares the gradient of a random sum of the results by each array, along two random directions."""
    rng, placed = np.random.default_rng(1), [fw.put(each) for each in arrays]
    factors = fw.put(rng.normal(size=function(*placed).shape))

    def loss(*inputs):
        return (function(*inputs) * factors).sum()

    gradients = transform(fw.grad(loss, tuple(range(len(arrays)))))(*placed)
    for i, gradient in [*enumerate(gradients)] * 2:
        step = 1e-7 * rng.normal(size=np.shape(arrays[i]))
        above, below = (
            float(loss(*placed[:i], fw.put(arrays[i] + s), *placed[i + 1 :])) for s in (step, -step)
        )
        assert gradient.shape == placed[i].shape
        assert (fw.get(gradient) * step).sum() == pytest.approx((above - below) / 2, rel=1e-5, abs=1e-13)


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("kernel", kde_oracle.PROFILES)
def test_kde_by_data_points_weights_and_bandwidth(fw64, rng, kernel, log):
    def kde(data, points, weights, bandwidth):
        return fw64.ops.kde(data, points, weights=weights, bandwidth=bandwidth, kernel=kernel, log=log)

    check(
        fw64,
        kde,
        rng.normal(size=(150, 3)),
        rng.uniform(-1, 1, (19, 3)),
        rng.random(150),
        np.array([0.8, 1, 1.3]),
    )


@pytest.mark.parametrize("bandwidth", [0.4, [[0.5, 0.1], [0.1, 0.3]]], ids=["number", "matrix"])
def test_kde_at_its_samples_leaving_one_out(fw64, rng, bandwidth):
    def kde(data, weights, width):
        return fw64.ops.kde(data, weights=weights, bandwidth=width, leave_one_out=True, log=True)

    check(fw64, kde, rng.normal(size=(40, 2)), rng.random(40), np.array(bandwidth))


@pytest.mark.parametrize("d", [1, 2])
def test_kde_through_a_rule_and_a_batch(fw64, rng, d):
    check(
        fw64,
        lambda data, points: fw64.ops.kde(data, points),
        rng.normal(size=(3, 30, d)),
        rng.normal(size=(5, d)),
    )


def test_a_sample_with_no_weight_still_has_a_gradient_by_it(fw):
    data, point = fw.put(np.float32([0, 1])), fw.put(np.float32([1]))
    gradient = fw.grad(lambda w: fw.ops.kde(data, point, weights=w, bandwidth=1).sum())(
        fw.put(np.float32([1, 0]))
    )
    assert_allclose(fw.get(gradient), [0, (1 - np.exp(-0.5)) / np.sqrt(2 * np.pi)], atol=1e-6)


@pytest.mark.parametrize("distance", [1e2, 1e4, 1e10])
def test_in_far_tails_the_nearest_sample_takes_the_whole_gradient(fw, distance):
    data = np.float32([-1, -0.25, 0]) * np.float32(distance)
    arrays = map(fw.put, (data, np.float32([distance]), np.float32([0.3, 0.5, 0.2]), np.float32(0.5)))

    def log_density(x, y, w, h):
        return fw.ops.kde(x, y, weights=w, bandwidth=h, log=True).sum()

    by_data, by_point, by_weights, by_width = map(fw.get, fw.grad(log_density, (0, 1, 2, 3))(*arrays))
    assert_allclose(by_data, [0, 0, 4 * distance], rtol=1e-6)
    assert_allclose(by_point, [-4 * distance], rtol=1e-6)
    assert_allclose(by_weights, [-1, -1, 4], rtol=1e-5)
    assert_allclose(by_width, 8 * distance**2 - 2, rtol=1e-6)


def test_a_point_outside_every_kernel_gives_no_gradient(fw):
    def density(x, y):
        return fw.ops.kde(x, y, bandwidth=0.1, kernel="epanechnikov").sum()

    for gradient in fw.grad(density, (0, 1))(fw.put(np.float32([0, 1])), fw.put(np.float32([5, np.inf]))):
        assert_array_equal(fw.get(gradient), [0, 0])


def test_histograms_by_their_weights(fw64, rng):
    x, ops = fw64.put(rng.normal(size=(4, 3, 20))), fw64.ops
    check(fw64, lambda w: ops.histogram(x, 5, weights=w)[0], rng.random((4, 3, 20)))
    check(
        fw64, lambda w: ops.histogram(x, 5, (-1, 1), True, w, axis=(0, 2), where=x > -0.9)[0], rng.random(20)
    )
    check(
        fw64, lambda w: ops.histogramdd(x[..., :2], [[-1.0, 0.0, 3.0], 3], weights=w)[0], rng.random((4, 3))
    )
    labels = fw64.put(rng.integers(-1, 6, (3, 20)))
    check(fw64, lambda w: ops.bincount(labels, w, length=4, axis=1), rng.random((3, 20)))


def test_counts_pass_no_gradient_to_the_samples(fw, rng):
    x = rng.normal(size=20).astype(np.float32)
    gradient = fw.grad(lambda x: sum(each.sum() for each in fw.ops.histogram(x, 3, weights=x)))(fw.put(x))
    assert_array_equal(fw.get(gradient), np.ones(20))


@pytest.mark.parametrize("method", ["linear", "lower", "weibull"])
@pytest.mark.parametrize(("shape", "axis"), [((50,), None), ((4, 3, 9), (0, 2)), ((2, 300), 0)])
def test_quantiles_by_the_samples_selected(fw64, rng, method, shape, axis):
    check(fw64, lambda x: fw64.ops.quantile(x, [0.1, 0.5, 1], axis, method=method), rng.normal(size=shape))


def test_among_ties_the_first_selected_sample_gets_the_gradient(fw):
    x, where = np.ones(200_000, np.float32), np.arange(200_000) >= 150_001
    gradient = fw.get(fw.grad(lambda x: fw.ops.quantile(x, 0.3, where=fw.put(where)))(fw.put(x)))
    assert (np.flatnonzero(gradient).tolist(), gradient.sum()) == ([150_001], pytest.approx(1))


@pytest.mark.parametrize("n", [0, 1, 3, 20])
def test_diff_by_all_its_arrays(fw64, rng, n):
    check(
        fw64, lambda x, first: fw64.ops.diff(x, n, 0, prepend=first), rng.normal(size=(7, 2)), np.array(0.5)
    )


def mixture(ops, x, w):
    sums = ops.histogram(x, 4, weights=w)[0]
    return sums * ops.kde(x, x[:4], weights=w, bandwidth=w[0]) + ops.quantile(x, 0.3) * ops.diff(x)[:4]


def test_the_gradient_of_a_mapped_function(fw64, rng):
    function = fw64.vmap(lambda x, w: mixture(fw64.ops, x, w), (0, None))
    check(fw64, function, rng.normal(size=(3, 12)), 0.5 + rng.random(12))


def test_mapped_gradients_are_those_of_each_row(fw64, rng):
    x, w = fw64.put(rng.normal(size=(3, 12))), fw64.put(0.5 + rng.random(12))
    gradient = fw64.grad(lambda x, w: (mixture(fw64.ops, x, w) ** 2).sum(), (0, 1))
    found = fw64.vmap(gradient, (0, None))(x, w)
    for row in range(3):
        for array, expected in zip(found, gradient(x[row], w), strict=True):
            assert_allclose(fw64.get(array[row]), fw64.get(expected), rtol=1e-10)


def test_a_compiled_gradient(fw64, rng):
    arrays = rng.normal(size=12), 0.5 + rng.random(12)
    check(fw64, lambda x, w: mixture(fw64.ops, x, w), *arrays, transform=fw64.compile)
