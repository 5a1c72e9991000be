import numpy as np
import pytest
from statistics_oracle import (
    ALL,
    KINDS,
    assert_same_results,
    assert_within_an_ulp,
    exact_moments,
    hard_values,
)

import ogive

RNG = np.random.default_rng(0)
X, V, W = RNG.uniform(-0.2, 4.2, 3000), RNG.normal(size=3000), RNG.integers(0, 5, 3000)


def one_bin(values, statistics, **options):
    found, _ = ogive.summarize(np.zeros(len(values)), values, statistics, 1, (0, 1), **options)
    return [found[key][0] for key in statistics]


@pytest.mark.parametrize("weights", [None, "normal", "float32", "every exponent", "uint64"])
@pytest.mark.parametrize("kind", KINDS)
def test_moments_are_those_of_rational_arithmetic(device, kind, weights):
    rng = np.random.default_rng(1)
    x, v = rng.integers(0, 3, 120), hard_values(kind, 120, rng)
    x[0] = 3  # a bin with one sample, and one with none
    w = weights and np.abs(hard_values(weights, 120, rng))
    keys = ["mean", "var", "std"] + ["sum"] * (v.dtype.kind == "f")
    for ddof in (0, 1):
        found, _ = ogive.summarize(x, v, keys, 5, (0, 5), w, ddof, device=device)
        for i in range(5):
            expected = exact_moments(v[x == i], None if w is None else w[x == i], ddof)
            assert_within_an_ulp([found[key][i] for key in keys], [expected[key] for key in keys])
            assert "sum" not in keys or found["sum"][i] == expected["sum"]


@pytest.mark.parametrize("weights", [None, W, W / 7])
def test_every_library_and_device_gives_the_bits_of_the_cpu(place, weights):
    expected, edges = ogive.summarize(X, V, ALL, 4, (0, 4), weights, 1, threads=1)
    arrays = [array if array is None else place.put(array) for array in (X, V, weights)]
    found, own_edges = ogive.summarize(*arrays[:2], ALL, 4, (0, 4), arrays[2], 1, device=place.device)
    assert {type(array) for array in [*found.values(), *own_edges]} == {type(arrays[0])}
    assert_same_results({key: place.get(array) for key, array in found.items()}, expected)
    assert place.get(own_edges[0]).tolist() == edges[0].tolist()


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", ">i4", "u8", "f2", "f4", "f8", "M8[s]"])
def test_counts_extremes_and_quantiles_are_numpys(device, dtype):
    v = (50 + 15 * V).astype("i8" if dtype[0] == "M" else "f8").clip(0).astype(dtype)
    found, _ = ogive.summarize(X, v, ["count", "min", "max", "median", 0.25], 4, (0, 4), device=device)
    assert found["min"].dtype == v.dtype.newbyteorder("=")
    for i in range(4):
        own = v[np.floor(X) == i]
        wide = own if dtype[0] == "M" else own.astype(float)
        expected = [len(own), own.min(), own.max(), np.quantile(wide, 0.5), np.quantile(wide, 0.25)]
        assert [array[i] for array in found.values()] == expected


def test_weighted_quantiles_are_those_of_repeated_values(device):
    found, _ = ogive.summarize(X, V, ["median", 0, 0.1, 1], 4, (0, 4), W, device=device)
    for i in range(4):
        repeated = np.repeat(V[np.floor(X) == i], W[np.floor(X) == i])
        expected = np.quantile(repeated, [0.5, 0, 0.1, 1], method="inverted_cdf")
        assert [array[i] for array in found.values()] == expected.tolist()


def test_several_columns_values_rows_and_a_mask(device):
    x, y, v = X.reshape(3, -1), X[::-1].reshape(3, -1), V.reshape(3, -1)
    mask, how = W[:1000] > 0, {"bins": [4, [0, 1, 4]], "range": [(0, 4), None]}
    found, _ = ogive.summarize([x, y], [v, 2 * v], ALL, **how, axis=1, where=mask, device=device)
    for i, row in np.ndindex(2, 3):
        expected, _ = ogive.summarize([x[row, mask], y[row, mask]], (i + 1) * v[row, mask], ALL, **how)
        assert_same_results({key: array[i, row] for key, array in found.items()}, expected)


def test_an_array_in_the_shape_of_the_values_is_one_coordinate():
    found, _ = ogive.summarize(X.reshape(-1, 2), V.reshape(-1, 2), ALL, [0, 1, 4])
    assert_same_results(found, ogive.summarize(X, V, ALL, [[0, 1, 4]])[0])


@pytest.mark.parametrize("key", ALL[1:])
def test_a_nan_value_spoils_its_own_bin_unless_it_is_skipped(device, key):
    def call(values, **options):
        return ogive.summarize([0.5, 0.5, 1.5], values, [key, "count"], 2, (0, 2), device=device, **options)[
            0
        ]

    clean = call(np.ma.array([2.0, 9, 4], mask=[0, 1, 0]))
    assert_same_results(call([2, np.nan, 4], skip_nan=True), clean)
    np.testing.assert_array_equal(call([2, np.nan, 4])[key], [np.nan, clean[key][1]])
    assert clean["count"].tolist() == [1, 1]


def test_infinite_values_follow_ieee_arithmetic(device):
    keys = ["sum", "mean", "max", "std", "median"]
    np.testing.assert_array_equal(one_bin([1, np.inf], keys, device=device), [np.inf] * 3 + [np.nan, np.inf])
    assert one_bin([1, -np.inf], ["mean"], weights=[1, 1e-300], device=device) == [-np.inf]
    assert np.isnan(one_bin([np.inf, -np.inf], ["mean"], device=device))


def test_an_empty_bin(device):
    found, _ = ogive.summarize([9.0], [1.0], ALL, 1, (0, 1), device=device)
    np.testing.assert_array_equal(np.concatenate([*found.values()]), [0, 0] + [np.nan] * 7)
    found, _ = ogive.summarize(
        np.empty(0), np.empty(0, "i2"), ["min", "max", "sum"], 1, (0, 1), device=device
    )
    assert [array.item() for array in found.values()] == [32767, -32768, 0]


def test_integer_sums_are_exact_or_refused(device):
    assert one_bin(np.array([2**62, 1, -5]), ["sum"], device=device) == [2**62 - 4]
    assert one_bin(np.uint8([200, 100]), ["sum"], weights=np.uint64([2**56, 1]), device=device) == [
        200 * 2**56 + 100
    ]
    with pytest.raises(ValueError, match=r"^values: .*fit a 64-bit integer"):
        one_bin(np.array([2**62] * 2), ["sum"], device=device)


def test_columns_with_nulls_units_and_names():
    pd, u, xr = (pytest.importorskip(name) for name in ("pandas", "astropy.units", "xarray"))
    frame = pd.DataFrame({"x": [0.5, 0.5, 1.5], "v": pd.array([1, None, 5], "Int64")})
    assert ogive.summarize(frame.x, frame.v, "mean", 2)[0]["mean"].tolist() == [1, 5]
    found, _ = ogive.summarize([50, 150] * u.cm, [3, 4] * u.kg, "max", 2, (0 * u.m, 2 * u.m))
    assert found["max"].tolist() == [3, 4]
    x = xr.DataArray([[0.5, 0.5], [1.5, 1.5]], dims=("a", "b"))
    assert ogive.summarize(x, (10 * x).T, "mean", 2, (0, 2))[0]["mean"].tolist() == [5, 15]


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"statistics": ["mode"]}, ValueError, "statistics: expected 'count', .*; found 'mode'"),
        ({"statistics": [90]}, ValueError, "statistics: expected .* from 0 to 1; found 90"),
        ({"statistics": []}, ValueError, "statistics: expected at least one"),
        ({"values": V[1:]}, ValueError, "values: expected the same shape as sample"),
        ({"values": [V, V[1:]]}, ValueError, r"values\[1\]: expected the same shape"),
        ({"values": V + 1j}, TypeError, "values: "),
        ({"values": W.astype("M8[s]")}, TypeError, "values: expected numbers for a sum, mean or spread"),
        ({"weights": -W, "statistics": [0.5]}, ValueError, "weights: expected finite, non-negative"),
        ({"weights": W * 1j}, TypeError, "weights: "),
        ({"ddof": np.nan}, ValueError, "ddof: expected a finite number"),
    ],
)
def test_bad_input_is_refused_by_name(options, kind, message):
    with pytest.raises(kind, match=f"^{message}"):
        ogive.summarize(**{"sample": X, "values": V, "statistics": ["mean"], **options})
