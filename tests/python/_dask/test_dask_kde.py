import kde_oracle
import numpy as np
import pytest
from dask_support import computed, cut, da, most_inputs_of_a_task, of_unknown_size
from kde_oracle import correlated
from numpy.testing import assert_allclose
from oracle import assert_same

import ogive


def some_weights(n):
    weights = np.random.default_rng(2).exponential(size=n)
    weights[: n // 3] = 0
    return weights


@pytest.mark.parametrize("kernel", kde_oracle.PROFILES)
@pytest.mark.parametrize("d", [1, 3])
def test_the_density_is_that_of_the_whole_data(kernel, d):
    data, points, weights = np.sort(correlated(90, d), axis=0), correlated(20, d, 1), some_weights(90)
    expected = kde_oracle.density(data, points, kde_oracle.scott(data, weights), weights, kernel)
    found = ogive.kde(cut(data, 11), cut(points, 3), weights=cut(weights, 4, 1), kernel=kernel)
    assert_allclose(computed(found), expected, rtol=1e-9, atol=1e-14)


@pytest.mark.parametrize("bandwidth", ["silverman", 0.4, [0.3, 0.5], [[1, 0.2], [0.2, 0.5]]], ids=str)
def test_any_one_argument_may_be_the_dask_array(bandwidth):
    arrays = {"data": correlated(40, 2), "points": correlated(9, 2, 1), "weights": some_weights(40)}
    expected = ogive.kde(**arrays, bandwidth=bandwidth)
    for name, array in arrays.items():
        assert_allclose(
            computed(ogive.kde(**arrays | {name: cut(array)}, bandwidth=bandwidth)), expected, 1e-11
        )


@pytest.mark.parametrize("rule", ["scott", "silverman"])
@pytest.mark.parametrize(
    "data",
    [
        correlated(60, 2) + 1e12,
        correlated(60, 1) * 1e140,
        (correlated(60, 2) * 50).astype("i8") + 2**62,
        ((correlated(60, 1)[:, 0] * 50).astype("i8") + 2**60).astype("M8[ns]"),
    ],
    ids=["offset", "huge", "int64", "times"],
)
def test_a_rule_keeps_its_digits_though_each_chunk_is_singular(data, rule):
    for weights in (None, some_weights(60) * 1e300):
        found = ogive.kde_bandwidth(da.from_array(data, 1), rule, weights=weights)
        assert_allclose(computed(found), ogive.kde_bandwidth(data, rule, weights=weights), 1e-13)


def test_log_densities_stay_finite_in_far_tails():
    data, points = np.sort(correlated(50, 1)[:, 0]), np.array([-900, 0.1, 500])
    exponents = -((points[:, None] - data) ** 2) / 2
    expected = np.logaddexp.reduce(exponents, axis=1) - np.log(50 * np.sqrt(2 * np.pi))
    assert_allclose(computed(ogive.kde(cut(data), points, bandwidth=1, log=True)), expected, 1e-13)


@pytest.mark.parametrize("log", [False, True])
def test_bounds_reflect_and_nan_points_stay_nan(log):
    data, points = np.random.default_rng(0).random(50), np.array([-1, 0, 0.4, 1, np.nan])
    found = computed(ogive.kde(cut(data), points, bounds=(0, 1), log=log))
    expected = kde_oracle.density(data, points, kde_oracle.scott(data), bounds=[(0, 1)])
    assert_allclose(np.exp(found) if log else found, expected, 1e-10)


@pytest.mark.parametrize("leave_one_out", [False, True])
@pytest.mark.parametrize(
    "weights", [None, some_weights(13), np.r_[1e30, np.ones(12)]], ids=["no", "some", "heavy"]
)
def test_points_default_to_the_data(weights, leave_one_out):
    data = correlated(13, 2)
    expected = kde_oracle.density(data, data, np.eye(2), weights, leave_one_out=leave_one_out)
    lazy = da.from_array(data, ((1, 0, 4, 1, 7), 1))
    found = ogive.kde(lazy, bandwidth=1, weights=weights, leave_one_out=leave_one_out)
    assert_allclose(computed(found), expected, 1e-10)


def test_masked_rows_are_left_out_and_masked_in_the_result():
    data = np.ma.masked_greater(correlated(40, 2), 1)
    data[:12] = np.ma.masked
    weights = np.ma.masked_greater(some_weights(40), 2)
    found, expected = computed(ogive.kde(cut(data, 7), weights=weights)), ogive.kde(data, weights=weights)
    assert_same(found.mask, expected.mask)
    assert_allclose(found.compressed(), expected.compressed(), 1e-11)


def test_one_point_may_be_a_scalar():
    data = correlated(30, 1)[:, 0]
    assert_allclose(computed(ogive.kde(cut(data), 0.5)), ogive.kde(data, 0.5), 1e-11, strict=True)


@pytest.mark.parametrize("data", [correlated(30, 2), correlated(30, 1)[:, 0]], ids=["rows", "1-D"])
def test_chunk_sizes_may_be_unknown(data):
    weights = some_weights(30)
    found = ogive.kde(of_unknown_size(data), weights=of_unknown_size(weights))
    assert_allclose(computed(found), ogive.kde(data, weights=weights), 1e-11)


def test_float32_and_times_keep_their_rules():
    narrow, days = correlated(30, 1).astype("f4"), (np.arange(30) ** 2).astype("M8[D]")
    assert_allclose(computed(ogive.kde(cut(narrow))), ogive.kde(narrow), 1e-4, strict=True)
    options = {"bandwidth": np.timedelta64(9, "W"), "bounds": ("1970-01-01", None)}
    assert_allclose(computed(ogive.kde(cut(days), **options)), ogive.kde(days, **options), 1e-11, strict=True)


def test_short_chunks_of_many_columns_do_not_look_transposed():
    data = correlated(12, 20)
    assert_allclose(
        computed(ogive.kde(da.from_array(data, (2, 20)), bandwidth=3)), ogive.kde(data, bandwidth=3)
    )


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("kernel", ["gaussian", "exponential"])
def test_a_tolerance_holds_for_the_whole_estimate_when_chunks_lie_apart(kernel, log):
    data, points = np.sort(np.random.default_rng(0).random(20_000)), np.linspace(-0.1, 1.1, 1500)
    options = {"bandwidth": 0.01, "kernel": kernel, "log": log}
    exact = ogive.kde(data, points, **options)
    error = abs(
        computed(ogive.kde(da.from_array(data, 2000), points, tolerance=1e-2, **options)) - exact
    ).max()
    assert 1e-11 < error <= 1e-2 * (1 if log else exact.max())


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (correlated(80, 1)[:, 0], {}),
        (correlated(80, 1).astype("f4"), {"shape": 9, "range": (-1, 1), "log": True}),
        (correlated(80, 2), {"shape": (7, 5), "range": [(-1, None), None], "weights": some_weights(80)}),
        (abs(correlated(80, 3)), {"shape": 4, "bounds": [(0, None), None, None], "kernel": "cosine"}),
        (np.arange(80).astype("M8[D]"), {"bandwidth": 2}),
        (correlated(80, 2).astype(">f8"), {"shape": 4, "bandwidth": 1}),
    ],
)
def test_a_grid_is_that_of_one_process(data, options):
    density, coordinates = computed(ogive.kde_grid(cut(data), **options))
    expected, expected_coordinates = ogive.kde_grid(data, **options, tolerance=None)
    assert_allclose(density, expected, 0, 1e-4 * (1 if options.get("log") else expected.max()), strict=True)
    for found, wanted in zip(coordinates, expected_coordinates, strict=True):
        assert found.dtype == wanted.dtype
        assert_allclose(found.astype(float), wanted.astype(float), 0, 1e-13)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([0, 1, np.nan, 2], {}, "^data: .*finite"),
        ([0, 1, np.inf, 2], {"bandwidth": 1, "weights": [1, 1, 0, 1]}, "^data: .*finite"),
        ([0, 1, 2, 3], {"weights": [1, -1, 1, 1]}, "^weights: "),
        ([0, 1, 2, 3], {"weights": [0, 0, 0, 0]}, "^data: .*positive weight"),
        ([0, 1, 2, 3], {"weights": [0, 0, 0, 0], "bandwidth": 1}, "^data: .*positive weight"),
        ([0, 1, 2, 3], {"bounds": (1, 5)}, "^data: .*within the bounds"),
        ([2, 2, 2, 2], {}, "^data: .*singular"),
        ([[0, 0], [0.1, 0.3], [0.2, 0.6], [0.7, 2.1]], {}, "^data: .*singular"),
    ],
)
def test_bad_data_is_an_error_when_it_is_computed(data, options, message):
    data = da.from_array(np.array(data), 1)
    for result in (ogive.kde(data, **options), ogive.kde_grid(data, 4, **options)):
        with pytest.raises(ValueError, match=message):
            computed(result)


def test_many_chunks_are_merged_in_a_tree():
    assert most_inputs_of_a_task(ogive.kde_grid(da.arange(100, chunks=1))[0]) == 8


def test_a_period_works_with_numbers_and_the_rest_is_refused():
    angles = np.random.default_rng(0).normal(0, 40, 300)
    lazy = da.from_array(angles, 70)
    expected = ogive.kde(angles, [0, 200], bandwidth=30, period=360)
    assert ogive.kde(lazy, [0, 200], bandwidth=30, period=360).compute() == pytest.approx(expected, rel=1e-11)
    for call, name in [
        (lambda: ogive.kde(lazy, period=360), "bandwidth"),
        (lambda: ogive.kde_grid(lazy, adaptive=True), "adaptive"),
        (lambda: ogive.Density(lazy), "data"),
    ]:
        with pytest.raises((ValueError, TypeError), match=f"^{name}: "):
            call()
