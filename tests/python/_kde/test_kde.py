import datetime
import math

import numpy as np
import pytest
from scipy.special import logsumexp

import ogive


def log_density_by_definition(data, points, bandwidth, weights=None):
    data, points = (np.asarray(x, float).reshape(len(x), -1) for x in (data, points))
    weights = np.ones(len(data)) if weights is None else np.asarray(weights, float)
    exponents = (((points[:, None] - data) / bandwidth) ** 2).sum(axis=2) / 2
    norm = data.shape[1] * math.log(bandwidth * math.sqrt(2 * math.pi))
    return logsumexp(-exponents, b=weights / weights.sum(), axis=1) - norm


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-5), ("f8", 1e-12)])
@pytest.mark.parametrize("shape", [(), (3,), (300,)])
def test_density_and_log_density_match_the_definition(place, dtype, tolerance, shape):
    random = np.random.default_rng(1)
    data, points = (random.normal(size=(n, *shape)).astype(dtype) for n in (500, 70))
    weights = random.integers(0, 5, 500)
    arguments = {"bandwidth": 0.5, "weights": place.put(weights), "device": place.device}
    expected = log_density_by_definition(data, points, 0.5, weights)
    found = place.get(ogive.kde(place.put(data), place.put(points), log=True, **arguments))
    assert found.dtype == dtype
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
    found = place.get(ogive.kde(place.put(data), place.put(points), **arguments))
    np.testing.assert_allclose(found, np.exp(expected), rtol=10 * tolerance, atol=1e-37)


def test_points_default_to_the_data_and_may_come_from_the_host(place):
    data = np.array([[0.0, 1.0, 5.0], [2.0, 1.0, 0.0]])
    expected = np.exp(log_density_by_definition(data.T, data.T, 2))
    for points in (None, data.T.tolist()):
        found = ogive.kde(place.put(data).T, points, bandwidth=2, device=place.device)
        np.testing.assert_allclose(place.get(found), expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("data", "points", "result"),
    [("f4", "f2", "f4"), ("i2", "u1", "f4"), ("f4", "f8", "f8"), ("i4", "f4", "f8")],
)
def test_float32_is_used_only_if_it_holds_data_and_points(data, points, result):
    assert ogive.kde(np.ones(2, data), np.ones(2, points), bandwidth=1).dtype == result


@pytest.mark.parametrize(
    "bandwidth", [1000, np.timedelta64(1, "us"), np.array(1, "m8[us]"), datetime.timedelta(microseconds=1)]
)
def test_times_keep_every_tick(device, bandwidth):
    ticks = np.array([0, 700, 2500])
    times = np.datetime64("2026-01-01", "ns") + ticks.astype("m8[ns]")
    found = ogive.kde(times, bandwidth=bandwidth, log=True, device=device)
    np.testing.assert_allclose(found, log_density_by_definition(ticks, ticks, 1000), rtol=1e-12)


def test_the_bits_do_not_depend_on_threads():
    data = np.random.default_rng(2).normal(size=300_000)
    assert len({ogive.kde(data, [0.1, 3.0], bandwidth=0.1, threads=n).tobytes() for n in (1, 2, 7)}) == 1


def test_an_error_in_the_data_is_raised_by_the_call(place):
    with pytest.raises(ValueError, match=r"^data: expected finite values"):
        ogive.kde(place.put([0.0, math.nan]), bandwidth=1, device=place.device)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"data": []}, ValueError, "data: expected a size of at least 1"),
        ({"data": np.ones((2, 2, 2, 2))}, ValueError, r"data: expected shape \(n,\), "),
        ({"data": [1j]}, TypeError, "data: expected one of the dtypes"),
        ({"points": np.ones((4, 2))}, ValueError, r"points: expected shape \(m, 1\)"),
        ({"points": np.ones(1, "M8[s]")}, TypeError, "points: expected the dtype of data"),
        ({"bandwidth": -1}, ValueError, "bandwidth: expected a positive finite number"),
        ({"bandwidth": [1, 2]}, ValueError, "bandwidth: expected one for 1 dimensions"),
        ({"bandwidth": None}, TypeError, "bandwidth: expected a real number"),
        ({"bandwidth": 10**400}, ValueError, "bandwidth: expected a positive finite number"),
        (
            {"data": np.ones(2, "M8[D]"), "bandwidth": np.timedelta64(1, "M")},
            TypeError,
            "bandwidth: expected a unit",
        ),
        ({"weights": np.ones(2, "m8[s]")}, TypeError, "weights: expected one of the dtypes"),
        ({"weights": [1]}, ValueError, "weights: expected a size of 2"),
        ({"weights": [1, -1]}, ValueError, "weights: expected finite values that are not negative"),
    ],
)
def test_bad_input_is_named(arguments, error, message):
    with pytest.raises(error, match=f"^{message}"):
        ogive.kde(**{"data": [0.0, 1.0], "bandwidth": 1, **arguments})
