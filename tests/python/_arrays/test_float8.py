"""8-bit floats give the results of their values in float32."""

import pickle

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ogive


@pytest.fixture(params=[ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2])
def dtype(request):
    return request.param


@pytest.fixture
def x(dtype):
    return (20 * np.random.default_rng(0).normal(size=5000)).astype(dtype)


def test_every_byte_is_in_the_bin_of_its_value(device, dtype):
    every = np.arange(256, dtype=np.uint8).view(dtype)
    wide = every.astype(np.float32)
    edges = np.unique(wide[~np.isnan(wide)])
    assert_array_equal(
        ogive.histogram(every, edges, device=device)[0], np.histogram(wide[~np.isnan(wide)], edges)[0]
    )
    assert_array_equal(ogive.digitize(every, edges[::-1], device=device), np.digitize(wide, edges[::-1]))
    for axis in (
        ogive.Even(7, -3, 300),
        ogive.Even(7, -3, 300, circular=True),
        ogive.Even(2, 0, 64, grow=True),
    ):
        assert ogive.Histogram(axis, device=device).fill(every) == ogive.Histogram(axis).fill(wide)


@pytest.mark.parametrize("bins", [100, "auto", "scott", "doane", "stone"])
def test_an_automatic_range_and_rules(device, x, bins):
    for found, expected in zip(
        ogive.histogram(x, bins, device=device), ogive.histogram(x.astype(np.float32), bins), strict=True
    ):
        assert_array_equal(found, expected, strict=True)


def test_quantiles_and_statistics(device, x):
    wide = x.astype(np.float32)
    assert_array_equal(
        ogive.quantile(x[:7], 0.3, device=device),
        np.float32(np.quantile(wide[:7].astype(float), 0.3)),
        strict=True,
    )
    assert_array_equal(
        ogive.quantile(x, [0, 0.9], method="lower", device=device),
        np.quantile(wide, [0, 0.9], method="lower"),
    )
    names = ["sum", "mean", "std", "min", "median"]
    found, expected = (ogive.summarize(each, each, names, 3, device=device)[0] for each in (x, wide))
    for name in names:
        assert_array_equal(found[name], expected[name])


def test_densities(device, x):
    points = np.float32([-5, 0, 30])
    expected = ogive.kde(x.astype(np.float32), points)
    assert_allclose(ogive.kde(x, points, device=device), expected, rtol=1e-5)
    assert_allclose(pickle.loads(pickle.dumps(ogive.Density(x))).pdf(points), expected, rtol=1e-5)


def test_they_are_refused_as_weights_and_in_differences(x):
    for argument, call in {
        "weights": lambda: ogive.histogram(x, weights=x),
        "a": lambda: ogive.diff(x),
    }.items():
        with pytest.raises(TypeError, match=f"^{argument}: .* found float8"):
            call()
