"""Inputs at which a rounding, a cast or a cancellation in the framework would change a result."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ogive


def float32(*values):
    return np.array(values, np.float32)


def test_a_density_keeps_the_mark_of_bad_edges(fw):
    found = fw.ops.histogram(fw.put(float32(0.5, 1.5)), fw.put(float32(0, 2, 1, 3)), density=True)[0]
    assert np.isnan(fw.get(found)).all()


def test_an_empty_bin_of_no_width_has_no_density(fw):
    found = fw.ops.histogram(fw.put(float32(0.5, 1.5)), fw.put(float32(0, 1, 1, 2)), density=True)[0]
    assert_array_equal(fw.get(found), [0.5, 0, 0.5])


@pytest.mark.parametrize("convert", [int, lambda limit: limit], ids=["host", "device"])
@pytest.mark.parametrize("wide", [False, True])
def test_a_range_holds_integer_limits_that_its_edges_round(fw, convert, wide):
    def count(values):
        x = fw.put(values)
        return fw.get(fw.ops.histogram(x, 2, (convert(x.min()), convert(x.max())))[0]).sum()

    if wide:
        with fw.wide():
            assert count(17 * 10**17 + np.array([-1, 5 * 10**8, 10**9 + 1])) == 3
    else:
        assert count(2**30 + np.array([-1, 500, 1025], np.int32)) == 3


def test_counts_are_for_the_edges_returned_when_those_came_from_numpy(fw):
    x = float32(0.7, 0.1)
    counts, edges = fw.ops.histogram(fw.put(x), np.array([0, 0.7, 1]))
    assert_array_equal(fw.get(counts), np.histogram(x, fw.get(edges))[0])


@pytest.mark.parametrize("a", [np.array([5, 2], np.uint8), np.array([True, False])], ids=str)
def test_a_number_before_narrow_integers_widens_them(fw, a):
    assert_array_equal(fw.get(fw.ops.diff(fw.put(a), prepend=2)), np.diff(a, prepend=2))


def test_quantiles_may_be_a_numpy_array(fw):
    assert_array_equal(fw.get(fw.ops.quantile(fw.put(float32(0, 4, 8)), np.array([0.25, 1]))), [2, 8])


@pytest.mark.parametrize(
    "weights", [float32(1e9, 1, 1), float32(1, 1e-8, 1e-8), float32(3e38, 3e38, 1)], ids=str
)
@pytest.mark.parametrize("options", [{"bandwidth": 1.0, "leave_one_out": True}, {}], ids=["left out", "rule"])
def test_a_kde_with_weights_that_outweigh_the_rest(fw, weights, options):
    x = float32(0, 1, 2)
    expected = ogive.kde(x.astype(float), None if options else x, weights=weights.astype(float), **options)
    assert_allclose(fw.get(fw.ops.kde(fw.put(x), weights=fw.put(weights), **options)), expected, rtol=1e-5)


def test_a_covariance_keeps_the_digits_of_float32_clusters_far_apart(fw64, rng):
    near = rng.normal(size=(100, 2)).astype(np.float32)
    x = np.concatenate([near, near + 10_000, [float32(1e8, 1e8)]])
    found = fw64.get(fw64.ops.kde(fw64.put(x), bandwidth=fw64.put(np.eye(2) / 100)))
    assert found.dtype == np.float32
    assert_allclose(found, ogive.kde(x.astype(float), x.astype(float), bandwidth=0.1), rtol=1e-6)


def test_a_far_sample_with_no_weight_changes_nothing(fw, rng):
    near = rng.normal(size=(200, 2)).astype(np.float32)
    x, weights = np.concatenate([near, [float32(1e9, 1e9)]]), float32(*[1] * 200, 0)
    found = fw.ops.kde(fw.put(x), fw.put(near[:3]), weights=fw.put(weights))
    assert_allclose(fw.get(found), ogive.kde(near, near[:3]), rtol=1e-5)


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("scale", [1e-23, 1e20])
def test_a_rule_on_data_whose_squares_leave_float32(fw, rng, scale, d):
    x = rng.normal(size=(50, d))
    found = fw.ops.kde(fw.put((x * scale).astype(np.float32)), log=True)
    assert_allclose(fw.get(found), ogive.kde(x, x, log=True) - d * np.log(scale), rtol=1e-6)


def test_an_infinite_point_has_no_density_and_spoils_no_gradient(fw, rng):
    x, points = fw.put(rng.normal(size=(20, 2)).astype(np.float32)), fw.put(float32([0, 0], [np.inf, 0]))
    assert fw.get(fw.ops.kde(x, points))[1] == 0
    found, expected = (fw.grad(lambda x, p=p: fw.ops.kde(x, p).sum())(x) for p in (points, points[:1]))
    assert_allclose(fw.get(found), fw.get(expected), atol=1e-8)


def test_no_points_give_a_gradient_of_zero(fw):
    found = fw.grad(lambda x: fw.ops.kde(x, fw.put(float32()), bandwidth=1.0).sum())(fw.put(float32(1, 2)))
    assert_array_equal(fw.get(found), [0, 0])


def test_linear_functions_have_second_derivatives(fw):
    indices = fw.put(np.array([0, 0, 1], np.int32))

    def first_row_of_hessian(function):
        gradient = fw.grad(lambda x: (function(x) ** 2).sum())
        return fw.get(fw.grad(lambda x: gradient(x)[0])(fw.put(float32(1, 2, 4))))

    assert_array_equal(first_row_of_hessian(fw.ops.diff), [2, -2, 0])
    assert_array_equal(first_row_of_hessian(lambda w: fw.ops.bincount(indices, w, length=2)), [2, 2, 0])
    with pytest.raises(NotImplementedError, match="only first derivatives"):
        first_row_of_hessian(lambda x: fw.ops.kde(x, bandwidth=1.0))
