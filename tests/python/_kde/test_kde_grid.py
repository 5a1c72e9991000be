import functools
import math

import kde_oracle as oracle
import numpy as np
import pytest
from kde_oracle import correlated
from numpy.testing import assert_allclose, assert_array_equal

import ogive


def on_grid(data, coordinates, covariance, **options):
    points = np.stack(np.meshgrid(*coordinates, indexing="ij"), axis=-1)
    found = oracle.density(data, points.reshape(-1, len(coordinates)), covariance, **options)
    return found.reshape(points.shape[:-1])


@pytest.mark.parametrize("tolerance", [1e-4, None])
@pytest.mark.parametrize("shape", [(40,), (12, 9), (5, 6, 7)])
def test_the_grid_covers_the_samples_and_is_indexed_as_their_columns(place, shape, tolerance):
    data, weights = correlated(200, len(shape)), np.arange(200.0)
    covariance = oracle.scott(data, weights)
    found, coordinates = place.call(ogive.kde_grid, data, shape, weights=weights, tolerance=tolerance)
    margins = 3 * np.sqrt(np.diagonal(covariance))
    for axis, length, column, margin in zip(coordinates, shape, data.T, margins, strict=True):
        assert_allclose(axis, np.linspace(column.min() - margin, column.max() + margin, length), atol=1e-11)
    peak = oracle.density(data, data, covariance, weights).max()
    expected = on_grid(data, coordinates, covariance, weights=weights)
    assert_allclose(found, expected, rtol=0, atol=(tolerance or 1e-11) * peak, strict=True)


@pytest.mark.parametrize(("d", "length"), [(1, 1024), (2, 256), (3, 64)])
def test_the_default_grid_integrates_to_one(d, length):
    found, coordinates = ogive.kde_grid(correlated(100, d).astype("f4"))
    assert (found.shape, found.dtype) == ((length,) * d, np.float32)
    assert found.sum() * math.prod(axis[1] - axis[0] for axis in coordinates) == pytest.approx(1, abs=2e-3)


@pytest.mark.parametrize(
    ("span", "ends"),
    [
        ((0, 0.5), [(0, 0.5), (0, 0.5)]),
        ([(1, 1), None], [(1, 1), (-4, 7)]),
        ([(None, 0), (2, None)], [(-3, 0), (2, 7)]),
    ],
)
def test_samples_outside_a_zoomed_range_still_count(place, span, ends):
    data = np.array([[0.0, -1], [2, 4], [1, 1]])
    found, coordinates = place.call(ogive.kde_grid, data, 4, range=span, bandwidth=1, log=True)
    assert_array_equal(coordinates, [np.linspace(*each, 4) for each in ends])
    assert_allclose(found, np.log(on_grid(data, coordinates, np.eye(2))), rtol=0, atol=1e-4)


@pytest.mark.parametrize("kernel", ["gaussian", "triangular"])
def test_a_bounded_grid_starts_at_the_bound_and_keeps_the_mass(place, kernel):
    data = np.random.default_rng(7).exponential(size=100)
    found, (x,) = place.call(ogive.kde_grid, data, 300, bounds=(0, None), kernel=kernel)
    assert x[0] == 0
    expected = on_grid(data, [x], oracle.scott(data), kernel=kernel, bounds=[(0, None)])
    assert_allclose(found, expected, rtol=0, atol=1e-4 * expected.max())
    assert np.trapezoid(found, x) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("span", [None, ("2026-01-01", "2026-01-01T00:00:00.000003")])
def test_times_have_whole_ticks_as_coordinates(device, span):
    start, ticks = np.datetime64("2026-01-01", "ns"), np.array([0, 700, 2500])
    times, bandwidth = start + ticks.astype("m8[ns]"), np.timedelta64(1, "us")
    found, (at,) = ogive.kde_grid(times, 8, range=span, bandwidth=bandwidth, device=device)
    assert at.dtype == times.dtype
    offsets = (at - start).astype(int)
    assert_allclose(offsets[[0, -1]], [0, 3000] if span else [-3000, 5500], atol=0 if span else 256)
    assert np.ptp(np.diff(offsets)) <= 1
    expected = oracle.density(ticks, offsets, [[1e6]])
    assert_allclose(found, expected, rtol=0, atol=1e-4 * expected.max())


def test_the_default_grid_has_at_most_a_point_for_each_tick():
    found, (days,) = ogive.kde_grid(np.array(["2026-01-04", "2026-01-06"], "M8[D]"), bandwidth=1)
    assert_array_equal(days, np.arange("2026-01-01", "2026-01-10", dtype="M8[D]"), strict=True)
    assert found.shape == days.shape


def test_a_rule_is_applied_once(monkeypatch):
    rules = []

    def noting(function, *arguments):
        rules.append(arguments[-1].bandwidth.rule)
        return function(*arguments)

    for name in ("choose_bandwidth", "covering_grid", "kde_grid"):
        monkeypatch.setattr(ogive._core, name, functools.partial(noting, getattr(ogive._core, name)))
    ogive.kde_grid([0, 1, 3], 4)
    assert rules == [ogive.core.BandwidthRule.scott, None, None]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": []}, "data: expected a size of at least 1"),
        ({"data": [0, math.nan], "bandwidth": 1}, "data: expected finite"),
        ({"data": correlated(2, 9), "bandwidth": 1}, "data: expected 1 to 3 columns.*transposed"),
        ({"data": correlated(2, 900)}, "data: .*looks transposed"),
        ({"shape": 0}, "shape: expected a positive integer"),
        ({"shape": (4, 4)}, "shape: expected a number, or one for each"),
        ({"shape": 2**30}, "shape: expected at most"),
        ({"data": np.array([1, 2], "M8[D]"), "shape": 100}, "shape: .*finer unit"),
        ({"range": (1, 0)}, "range: expected finite limits with the low one first"),
        ({"range": (0, math.inf)}, "range: expected finite limits"),
        ({"range": (0, 1, 2)}, r"range: expected \(low, high\)"),
        ({"leave_one_out": True}, "leave_one_out: expected False on a grid"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=f"^{message}"):
        ogive.kde_grid(**{"data": [0, 1, 3], **arguments})


def test_bounds_on_nanoseconds_are_not_rounded(device):
    ticks = np.arange(0, 1000, 10)
    times = np.datetime64("2026-01-01T00:00:00.000000100") + ticks.astype("m8[ns]")
    found, (at,) = ogive.kde_grid(times, 3, bandwidth=50, bounds=(times[0], times[-1]), device=device)
    assert_array_equal(at[[0, -1]], times[[0, -1]])
    assert_allclose(found, ogive.kde(ticks, [0, 495, 990], bandwidth=50, bounds=(0, 990)), rtol=1e-4)


def test_scotts_bandwidth_suits_a_unit_cube_of_four_dimensions():
    data = np.random.default_rng(0).random((1000, 4))
    assert_allclose(ogive.kde(data, data[:20], bounds=(0, 1)).mean(), 1, atol=0.15)


def test_a_default_grid_that_can_step_over_the_kernel_warns():
    outliers = np.r_[np.random.default_rng(0).normal(size=99), 1e4]
    ridge = np.random.default_rng(0).normal(size=(500, 2)) @ [[1, 1], [0, 0.01]]
    for call in (
        lambda: ogive.kde_grid(outliers, bandwidth=0.3),
        lambda: ogive.Density(outliers, 0.3).grid(),
        lambda: ogive.kde_grid(ridge),
    ):
        with pytest.warns(RuntimeWarning, match="shape: the default grid's step on axis 0") as caught:
            call()
        assert caught[0].filename == __file__
    density, (x,) = ogive.kde_grid(outliers, bandwidth=0.3, range=(-5, 5))
    assert np.trapezoid(density, x) == pytest.approx(0.99, abs=1e-4)
