"""Bandwidths, kernels, bounds, leave_one_out, tolerance and masks."""

import datetime
import math

import kde_oracle as oracle
import numpy as np
import pytest
from kde_oracle import correlated
from numpy.testing import assert_allclose, assert_array_equal

import ogive

WEIGHTS = np.random.default_rng(3).uniform(0, 2, 60)
START = np.datetime64("2026-01-01T00:00:00", "s")


@pytest.mark.parametrize(
    ("bandwidth", "covariance"),
    [
        ([0.5, 2], [[0.25, 0], [0, 4]]),
        (np.array([0.5, 2]), [[0.25, 0], [0, 4]]),
        ([[1, 0.5], [0.5, 2]], [[1, 0.5], [0.5, 2]]),
        (np.array([[1, 0.5], [0.5, 2]]), [[1, 0.5], [0.5, 2]]),
    ],
)
def test_a_bandwidth_is_a_deviation_for_each_axis_or_a_covariance(place, bandwidth, covariance):
    data, points = correlated(60, 2), correlated(9, 2, seed=1)
    found = place.call(ogive.kde, data, points, bandwidth=bandwidth)
    assert_allclose(found, oracle.density(data, points, covariance), rtol=1e-11)
    assert_allclose(ogive.kde_bandwidth(data, bandwidth), covariance, rtol=1e-15)


@pytest.mark.parametrize("d", [1, 3])
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_the_default_is_scotts_rule_with_a_full_covariance(place, d, weights):
    data = correlated(60, d)
    expected = oracle.scott(data, weights)
    found = place.call(ogive.kde, data, weights=weights)
    assert_allclose(found, oracle.density(data, data, expected, weights), rtol=1e-11)
    silverman = ogive.kde_bandwidth(place.put(data), "silverman", weights=weights, device=place.device)
    assert type(silverman) is np.ndarray
    assert_allclose(silverman, expected * (4 / (d + 2)) ** (2 / (d + 4)), rtol=1e-12, strict=True)


@pytest.mark.parametrize(("rule", "alias"), [("isj", "sheather-jones"), ("loo", "leave-one-out")])
def test_a_rule_that_follows_sharp_peaks_can_be_read_and_passed_back(device, rule, alias):
    data = np.random.default_rng(4).normal(np.tile([0, 50], 100), 1)
    chosen = ogive.kde_bandwidth(data, rule, device=device)
    assert 0.1 < math.sqrt(chosen[0, 0]) < 1  # Scott's is 8.7
    found = ogive.kde(data, bandwidth=alias, device=device)
    assert_allclose(found, ogive.kde(data, bandwidth=chosen, device=device), rtol=1e-12)


@pytest.mark.parametrize("kernel", oracle.PROFILES)
@pytest.mark.parametrize("d", [1, 3])
def test_each_kernel_matches_its_definition(place, kernel, d):
    data, points = correlated(60, d), correlated(20, d, seed=1)
    found = place.call(ogive.kde, data, points, weights=WEIGHTS, kernel=kernel)
    expected = oracle.density(data, points, oracle.scott(data, WEIGHTS), WEIGHTS, kernel)
    assert_allclose(found, expected, rtol=1e-10, atol=1e-13)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
@pytest.mark.parametrize(
    ("bounds", "per_axis"),
    [
        ((0, None), [(0, None)]),
        ([(None, 1)], [(None, 1)]),
        ((0, 1), [(0, 1)]),
        ([(0, None), None], [(0, None), None]),
        ([(-math.inf, 1), (0, math.inf)], [(None, 1), (0, None)]),
        (np.array([0, 1.0]), [(0, 1), (0, 1)]),
    ],
)
def test_bounds_add_the_mirror_images_and_are_zero_outside(place, kernel, bounds, per_axis):
    random, d = np.random.default_rng(5), len(per_axis)
    data, points = random.uniform(0, 1, (30, d)), random.uniform(-0.2, 1.2, (20, d))
    found = place.call(ogive.kde, data, points, bandwidth=0.08, kernel=kernel, bounds=bounds)
    expected = oracle.density(data, points, np.eye(d) * 0.08**2, None, kernel, per_axis)
    assert_allclose(found, expected, rtol=1e-10, atol=1e-12)


def test_a_sample_on_a_bound_that_float64_would_round_is_inside(device):
    data = 2**60 + np.array([129, 50_000, 99_999])
    assert ogive.kde(data, bandwidth=1000, bounds=(data[0], data[-1]), device=device).min() > 0


@pytest.mark.parametrize("low", [START, "2026-01-01", datetime.date(2026, 1, 1), START.astype(int)])
def test_times_take_times_as_bounds_and_bandwidths(device, low):
    ticks = np.array([0, 70, 250])
    bandwidth = [np.timedelta64(1, "m")]
    found = ogive.kde(START + ticks.astype("m8[s]"), bandwidth=bandwidth, bounds=(low, None), device=device)
    assert_allclose(found, oracle.density(ticks, ticks, [[3600]], bounds=[(0, None)]), rtol=1e-11)


@pytest.mark.parametrize("kernel", ["gaussian", "exponential"])
def test_leave_one_out_scores_each_sample_by_the_others(place, kernel):
    data = correlated(60, 4)
    data[7] = data[8]  # a twin still counts
    found = place.call(ogive.kde, data, weights=WEIGHTS, kernel=kernel, leave_one_out=True, log=True)
    expected = oracle.density(data, data, oracle.scott(data, WEIGHTS), WEIGHTS, kernel, leave_one_out=True)
    assert_allclose(found, np.log(expected), rtol=1e-10)


def test_leave_one_out_takes_the_data_as_points():
    data = correlated(9, 2)
    for given, points in [(data, data[:]), (listed := data.tolist(), listed)]:
        assert_array_equal(ogive.kde(given, points, leave_one_out=True), ogive.kde(data, leave_one_out=True))


@pytest.mark.parametrize("tolerance", [1e-2, 1e-8])
@pytest.mark.parametrize("d", [1, 2, 5])
def test_a_tolerance_bounds_the_error_on_heavy_tails(place, tolerance, d):
    data = np.random.default_rng(6).standard_t(2, (400, d))
    expected = oracle.density(data, data, np.eye(d) / 4)
    found = place.call(ogive.kde, data, bandwidth=0.5, tolerance=tolerance)
    assert found.min() >= 0
    assert_allclose(found, expected, rtol=1e-11, atol=tolerance * expected.max())
    found = place.call(ogive.kde, data, bandwidth=0.5, tolerance=tolerance, log=True)
    assert_allclose(found, np.log(expected), rtol=1e-11, atol=tolerance)


@pytest.mark.parametrize("options", [{"bandwidth": 1}, {}, {"tolerance": 1e-4}, {"kernel": "tophat"}])
def test_a_nan_query_spoils_only_itself(place, options):
    data, points = correlated(60, 2), np.array([[0.0, 0], [math.nan, 0], [1, 1]])
    found = place.call(ogive.kde, data, points, **options)
    assert math.isnan(found[1])
    assert_allclose(found[::2], ogive.kde(data, points[::2], **options), rtol=1e-3)


def test_rows_with_a_masked_value_or_weight_are_left_out(device):
    data, weights = correlated(60, 2), WEIGHTS.copy()
    data[3, 1] = weights[5] = math.nan
    kept = ~np.isin(np.arange(60), [3, 5])
    expected = ogive.kde(data[kept], weights=weights[kept], device=device)
    options = {"weights": np.ma.masked_invalid(weights), "device": device}
    found = ogive.kde(np.ma.masked_invalid(data), **options)
    assert_array_equal(found.mask, ~kept)
    assert_array_equal(found.compressed(), expected)
    assert_array_equal(ogive.kde(np.ma.masked_invalid(data), data[kept], **options), expected)


def test_wide_data_is_taken_when_another_argument_confirms_it():
    data = correlated(2, 50)
    assert ogive.kde(data, bandwidth=[1] * 50).shape == (2,)
    assert ogive.kde(data, data[:1], bandwidth=1).shape == (1,)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": []}, "data: expected a size of at least 1"),
        ({"data": np.ma.masked_all(3)}, "data: expected a size of at least 1"),
        ({"data": [0, 1, math.nan]}, "data: expected finite"),
        ({"data": [0, 1, math.inf], "bandwidth": 1, "tolerance": 0.1}, "data: expected finite"),
        ({"data": [2, 2, 2]}, "data: .*singular"),
        ({"data": [[0, 1], [1, 4], [2, 7], [5, 16]]}, "data: .*singular"),
        ({"data": correlated(2, 3)}, r"data: .*looks transposed; pass data\.T"),
        ({"data": correlated(2, 1000), "bandwidth": 1}, "data: .*looks transposed"),
        (
            {"data": correlated(9, 2), "points": correlated(2, 9)},
            r"points: expected shape \(m, 2\).*transpos",
        ),
        ({"data": correlated(9, 2), "bandwidth": "isj"}, "bandwidth: "),
        ({"bandwidth": 0}, "bandwidth: expected a positive"),
        ({"bandwidth": [math.nan]}, "bandwidth: expected a positive"),
        ({"bandwidth": []}, "bandwidth: expected a number for each axis"),
        ({"bandwidth": "wide"}, "bandwidth: expected numbers or one of 'scott'"),
        ({"bandwidth": [[1, 0, 0, 1]]}, "bandwidth: expected a square"),
        ({"bandwidth": [[1, 2], [2, 1]]}, "bandwidth: expected a positive definite"),
        ({"weights": [1, -1, 1]}, "weights: expected finite values that are not negative"),
        ({"weights": [0, 0, 0]}, "weights: .*zero"),
        ({"weights": np.ma.masked_equal([0, 1], 0)}, r"weights: expected shape \(3,\)"),
        ({"kernel": "box"}, "kernel: expected one of 'gaussian'"),
        ({"bounds": 0}, r"bounds: expected \(low, high\)"),
        ({"bounds": (4, 0)}, "bounds: expected a low limit below"),
        ({"bounds": (0.5, None)}, "data: expected values within the bounds"),
        ({"data": correlated(9, 2), "bounds": (-9, None)}, "bounds: .* for each of the data's 2 columns"),
        ({"data": np.array([1, 2], "M8[D]"), "bounds": ("1970-01-01T12", None)}, "bounds: .*whole ticks"),
        ({"points": [0, 1, 2], "leave_one_out": True}, "points: expected none with leave_one_out"),
        ({"tolerance": 1}, "tolerance: expected a number from 0 to below 1"),
    ],
)
def test_bad_input_is_named(device, arguments, message):
    with pytest.raises(ValueError, match=f"^{message}"):
        ogive.kde(**{"data": [0, 1, 3], "device": device, **arguments})


def test_a_period_sums_the_copies_of_each_sample(place):
    data, points = correlated(40, 2), correlated(7, 2, seed=1)
    copies = np.concatenate([data + np.array([3 * k, 0]) for k in range(-6, 7)])
    expected = 13 * oracle.density(copies, points, np.diag([0.25, 1]))
    found = place.call(ogive.kde, data, points, bandwidth=[0.5, 1], period=[3, None])
    assert found == pytest.approx(expected, rel=1e-11)


def test_a_factor_multiplies_its_samples_bandwidth(place):
    data, points, factors = correlated(5, 2), correlated(7, 2, seed=1), np.array([0.5, 1, 1, 2, 7])
    each = [oracle.density([x], points, np.eye(2) * f**2) for x, f in zip(data, factors, strict=True)]
    found = place.call(ogive.kde, data, points, bandwidth=1, adaptive=factors)
    assert found == pytest.approx(np.mean(each, axis=0), rel=1e-11)


def test_a_batch_gives_each_data_sets_own_estimate(place):
    data, points = correlated(90, 2).reshape(3, 30, 2), correlated(12, 2, seed=1).reshape(3, 4, 2)
    weights = np.random.default_rng(0).random((3, 30))
    expected = [
        oracle.density(x, p, oracle.scott(x, w), w) for x, p, w in zip(data, points, weights, strict=True)
    ]
    assert place.call(ogive.kde, data, points, weights=weights) == pytest.approx(
        np.array(expected), rel=1e-10
    )
    assert place.call(ogive.kde, data, points[0], bandwidth=1).shape == (3, 4)
    assert place.call(ogive.kde, data, leave_one_out=True)[1] == pytest.approx(
        ogive.kde(data[1], leave_one_out=True)
    )
    with pytest.raises(ValueError, match="points: expected a first dimension of 3"):
        ogive.kde(data, points[:2])
