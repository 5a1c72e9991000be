import inspect
import tracemalloc

import numpy as np
import pytest

import ogive
from ogive._core import QuantileMethod

METHODS = [name for name in QuantileMethod.__members__ if name != "median"]
NAMES = ["quantile", "nanquantile", "percentile", "nanpercentile", "median", "nanmedian"]
Q = [0, 0.1, 0.25, 1 / 3, 0.5, 0.75, 0.999, 1]
RNG = np.random.default_rng(0)


def assert_as_numpy(name, *arguments, device=None, **options):
    found, expected = (
        getattr(ogive, name)(*arguments, device=device, **options),
        getattr(np, name)(*arguments, **options),
    )
    assert (type(found), found.dtype, found.shape) == (type(expected), expected.dtype, expected.shape)
    if found.dtype in ("f2", "f4"):  # NumPy interpolates in that dtype
        np.testing.assert_allclose(found, expected, 2 * np.finfo(found.dtype).eps)
    else:
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("name", NAMES)
def test_the_signature_starts_as_numpys(name):
    theirs = list(inspect.signature(getattr(np, name)).parameters)
    assert list(inspect.signature(getattr(ogive, name)).parameters)[: len(theirs)] == theirs


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_numpys_bits(device, method):
    for n in (1, 2, 3, 4, 10, 12, 101, 5000, 150_001):
        assert_as_numpy("quantile", RNG.normal(size=n), Q, method=method, device=device)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u4", "i8", "u8", "f2", "f4", "f8", "M8[s]", "m8[ms]"])
def test_every_dtype_gives_numpys_result_type(device, dtype):
    a = RNG.integers(1, 100, (7, 40)).astype(dtype)
    for q in (0.3, [0.3, 0.6], np.float64(0.3), 1, np.array([[0, 1]])):
        for method in ("linear", "nearest"):
            assert_as_numpy("quantile", a, q, 1, method=method, device=device)
    assert_as_numpy("percentile", a, 50, device=device)
    if dtype != "M8[s]":  # NumPy has no median of dates
        assert_as_numpy("median", a - a[0, 0] if dtype == "m8[ms]" else a, 1, device=device)


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), (2, 1, 0), ()])
def test_any_axes_and_layout(device, axis):
    a = RNG.normal(size=(6, 14, 9)).astype(">f8")[::-1, ::2].transpose(1, 0, 2)
    found = ogive.quantile(a, Q, axis, keepdims=True, device=device)
    np.testing.assert_array_equal(found, np.quantile(a.astype("f8"), Q, axis, keepdims=True), strict=True)


def orders(n):
    rising = np.arange(n, dtype=float)
    yield from (rising, rising[::-1], np.zeros(n), np.minimum(rising, rising[::-1]), rising % 3 / 10)
    yield np.maximum(RNG.normal(size=n), 0)
    yield np.ldexp(1.0, RNG.integers(-1000, 1000, n))
    yield np.where(np.arange(n) % (n // 1023) == 0, 1e300, 1 + RNG.integers(0, 9999, n) * 2.0**-52)


@pytest.mark.parametrize("n", [3000, 400_000])
def test_ties_sorted_values_and_misleading_subsamples(device, n):
    for a in orders(n):
        before = a.copy()
        assert_as_numpy("quantile", a, Q, device=device)
        assert (a == before).all()


def test_long_columns_and_many_quantiles(device):
    assert_as_numpy("quantile", RNG.normal(size=(140_000, 3)), Q, 0, device=device)
    for n in (500, 140_000):
        assert_as_numpy("quantile", RNG.normal(size=n), np.linspace(0, 1, 201), device=device)


@pytest.mark.parametrize("length", [30, 140_000])
def test_nan_spoils_its_row_or_is_left_out(device, length):
    a = RNG.normal(size=(3, length))
    a[0, ::3], a[1] = np.nan, -np.nan
    assert_as_numpy("median", a, 1, device=device)
    expected = [np.nanquantile(a[0], 0.3), np.nan, np.quantile(a[2], 0.3)]
    np.testing.assert_array_equal(ogive.nanquantile(a, 0.3, 1, device=device), expected)
    np.testing.assert_array_equal(ogive.quantile(a, 0.3, 1, where=~np.isnan(a), device=device), expected)
    np.testing.assert_array_equal(ogive.quantile(np.ma.masked_invalid(a), 0.3, 1, device=device), expected)


def test_nat_is_nan(device):
    days = np.array(["2026-01-01", "NaT", "2026-01-05"], "M8[D]")
    assert np.isnat(ogive.median(days, device=device))
    assert ogive.nanmedian(days, device=device) == np.datetime64("2026-01-03")


def test_interpolation_neither_overflows_nor_gives_nan(device):
    def of(values, q):
        return ogive.quantile(values, q, device=device).tolist()

    assert of([1, 2, np.inf], [0.5, 0.6, 1]) == [2, np.inf, np.inf]
    assert of([-np.inf, np.inf], [0.25, 0.75]) == [-np.inf, np.inf]
    assert of([-1.5e308, 1.5e308], [0.25, 0.5]) == [-0.75e308, 0]
    assert of(np.int8([-100, 100]), 0.5) == 0
    assert of(np.array([-(2**63), 2**63 - 1]), 0.75) == 2**62
    assert ogive.median([1.5e308, 1.7e308], device=device) == 1.6e308


@pytest.mark.parametrize("shape", [(1,), (10,), (200_000,), (5, 300), (5000, 3)])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
def test_whole_weights_give_numpys_values(device, shape, dtype):
    a, w = (100 * RNG.normal(size=shape)).astype(dtype), RNG.integers(0, 4, shape)
    w[..., 0] = 1
    for weights in (w, w / 4, np.ones(shape[-1])):
        assert_as_numpy("quantile", a, Q, -1, method="inverted_cdf", weights=weights, device=device)


def test_weights_are_summed_exactly(device):
    a, w = np.arange(1002.0), np.array([2.0**53, *[1] * 1000, 2.0**53])
    # In floats, the ones would vanish beside the first weight. The share is compared after one rounding.
    assert ogive.quantile(a, 0.5, method="inverted_cdf", weights=w, device=device) in (499, 500)
    assert ogive.quantile([1, 2], 0.6, method="inverted_cdf", weights=[1e308] * 2, device=device) == 2
    assert np.isnan(ogive.quantile([1, np.nan], 0.1, method="inverted_cdf", weights=[1, 0], device=device))
    assert ogive.nanquantile([1, np.nan], 1, method="inverted_cdf", weights=[1, 9], device=device) == 1


def test_results_are_in_the_library_of_the_values(place):
    a = RNG.normal(size=(9, 50)).astype("f4")
    assert place.call(ogive.quantile, a, Q, 1).tolist() == ogive.quantile(a, Q, 1).tolist()
    found = place.get(ogive.median(place.put(a), device=place.device))
    assert (found.dtype, found) == (np.float32, np.median(a))


def test_out_is_written_and_returned():
    a, out = RNG.normal(size=(4, 9)), np.zeros((2, 4), "f4")
    assert ogive.quantile(a, [0, 1], 1, out, method="hazen") is out
    assert (out == np.float32([a.min(1), a.max(1)])).all()


def test_a_large_array_is_not_copied_in_python():
    a = RNG.normal(size=10**6)[::-1]
    tracemalloc.start()
    ogive.median(a)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < a.nbytes / 100


def test_no_values_give_nan_or_an_error():
    assert np.isnan(ogive.median(np.empty((2, 0), int), 1)).all()
    assert ogive.median(np.empty((0, 2)), 1).shape == (0,)
    with pytest.raises(ValueError, match=r"^a: expected a value for every result, since int64 has no NaN"):
        ogive.quantile([[1, 2], [3, 4]], 0.5, 1, method="lower", where=[[True], [False]])


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"q": 1.5}, ValueError, r"q: expected quantiles in the range \[0, 1\], found 1.5"),
        ({"q": [0.5, np.nan]}, ValueError, "q: expected quantiles in the range"),
        ({"method": "best"}, ValueError, "method: expected one of 'inverted_cdf'"),
        ({"weights": [1, 1]}, ValueError, "method: expected 'inverted_cdf'"),
        (
            {"weights": [1, -1], "method": "inverted_cdf"},
            ValueError,
            "weights: expected finite, non-negative",
        ),
        ({"weights": [1, np.inf], "method": "inverted_cdf"}, ValueError, "weights: expected finite"),
        ({"weights": [0, 0], "method": "inverted_cdf"}, ValueError, "weights: expected a positive weight"),
        (
            {"weights": [1], "method": "inverted_cdf", "axis": 0},
            ValueError,
            "weights: expected the shape of a",
        ),
        ({"axis": 1}, np.exceptions.AxisError, "axis: "),
        ({"a": [1j]}, TypeError, "a: "),
        ({"out": np.zeros(3)}, ValueError, r"out: expected shape \(\)"),
        ({"out": np.zeros((), int)}, TypeError, "out: expected a dtype that holds float64"),
    ],
)
def test_bad_input_is_refused_by_name(options, kind, message):
    with pytest.raises(kind, match=f"^{message}"):
        ogive.quantile(**{"a": [1, 2], "q": 0.5, **options})
