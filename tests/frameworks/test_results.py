"""What the operators return, called directly, compiled and mapped, against NumPy and the KDE's definition."""

import kde_oracle
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ogive

NARROW = [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]


@pytest.fixture(params=["direct", "compiled"])
def mode(request, fw):
    return fw.compile if request.param == "compiled" else lambda function: function


def normal(rng, *shape):
    return rng.normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("limits", [None, (-1, 2.5), (1, 1)])
def test_histogram_has_the_counts_and_edges_of_numpy(fw, mode, rng, limits):
    function = mode(lambda x: fw.ops.histogram(x, 37, limits))
    for size in (1000, 70_001):
        x = normal(rng, size)
        for found, expected in zip(function(fw.put(x)), np.histogram(x, 37, limits), strict=True):
            assert_array_equal(fw.get(found), expected)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int64, np.float64])
def test_other_dtypes_have_float64_edges(fw64, rng, dtype):
    x = rng.uniform(0, 200, 999).astype(dtype)
    for found, expected in zip(fw64.ops.histogram(fw64.put(x), 13), np.histogram(x, 13), strict=True):
        assert_array_equal(fw64.get(found), expected, strict=True)


@pytest.mark.parametrize("dtype", [np.float16, *NARROW])
def test_narrow_floats_are_taken_as_their_values(fw, rng, dtype):
    x = (3 * normal(rng, 2000)).astype(dtype)
    wide, placed = x.astype(np.float32), fw.put(x)
    for found, expected in zip(fw.ops.histogram(placed, 50), np.histogram(wide, 50), strict=True):
        assert_array_equal(fw.get(found), expected)
    assert_array_equal(fw.get(fw.ops.digitize(placed, [-1.0, 0.0, 2.0])), np.digitize(wide, [-1, 0, 2]))
    assert float(fw.ops.quantile(placed, 0.9, method="lower")) == np.quantile(wide, 0.9, method="lower")
    expected = kde_oracle.density(wide, wide[:5], [[0.25]])
    assert_allclose(fw.get(fw.ops.kde(placed, placed[:5], bandwidth=0.5)), expected, rtol=1e-5)


def test_an_automatic_range_holds_integers_that_its_edges_round(fw):
    x = np.array([-(2**24) - 1, 5, 2**24 + 1], np.int32)
    assert fw.get(fw.ops.histogram(fw.put(x), 2)[0]).sum() == 3


def test_no_samples_give_zeros_over_the_unit_range(fw):
    counts, edges = fw.ops.histogram(fw.put(np.empty((3, 0), np.float32)), 2, axis=1)
    assert_array_equal(fw.get(counts), np.zeros((3, 2)))
    assert_array_equal(fw.get(edges), [0, 0.5, 1])


def test_weights_a_mask_and_an_axis(fw, mode, rng):
    x, weights, where = (
        normal(rng, 4, 3, 50),
        rng.integers(-9, 9, 50).astype(np.float32),
        normal(rng, 4, 1, 50) > 0,
    )
    function = mode(lambda x, w, m: fw.ops.histogram(x, 6, weights=w, where=m, axis=(0, -1)))
    sums, edges = map(fw.get, function(fw.put(x), fw.put(weights), fw.put(where)))
    assert_array_equal(edges, np.histogram_bin_edges(x[np.broadcast_to(where, x.shape)], 6))
    assert_array_equal(
        sums, [np.histogram(x[:, c], edges, weights=weights * where[:, 0])[0] for c in range(3)]
    )


def test_integer_weights_and_a_density(fw, rng):
    x, weights = normal(rng, 300), rng.integers(0, 9, 300, np.int32)
    found, _ = fw.ops.histogram(fw.put(x), [-2.0, 0.0, 0.5, 3.0], None, True, fw.put(weights))
    assert_allclose(fw.get(found), np.histogram(x, [-2, 0, 0.5, 3], None, True, weights)[0], rtol=1e-6)


def test_a_range_may_be_computed_on_the_device(fw, mode, rng):
    x = normal(rng, 500)
    found = mode(lambda x: fw.ops.histogram(x, 9, (-1, x.max())))(fw.put(x))
    for array, expected in zip(found, np.histogram(x, 9, (np.float32(-1), x.max())), strict=True):
        assert_array_equal(fw.get(array), expected)


def test_histogramdd_mixes_kinds_of_axes(fw, mode, rng):
    points, given = normal(rng, 2000, 3), np.float32([-1, 0, 0.25, 4])
    function = mode(lambda p, e: fw.ops.histogramdd(p, [4, e, 2], [None, None, (-1, 1)]))
    counts, edges = function(fw.put(points), fw.put(given))
    expected, expected_edges = np.histogramdd(points, [4, given, 2], [None, None, (-1, 1)])
    assert_array_equal(fw.get(counts), expected)
    for found, wanted in zip(edges, expected_edges, strict=True):
        assert_array_equal(fw.get(found), wanted)


def test_bincount_with_a_length_leaves_out_what_does_not_fit(fw, mode):
    x, weights = fw.put(np.int32([[0, 2, 2, -1], [3, 1, 1, 9]])), fw.put(np.float32([1, 2, 4, 8]))
    assert fw.get(mode(lambda x: fw.ops.bincount(x, length=3, axis=1))(x)).tolist() == [[1, 0, 2], [0, 2, 0]]
    assert fw.get(mode(lambda x, w: fw.ops.bincount(x[0], w, length=3))(x, weights)).tolist() == [1, 0, 6]


def test_bincount_finds_its_length_where_it_can_wait(fw):
    assert fw.get(fw.ops.bincount(fw.put(np.int32([4, 1, 1])), minlength=2)).tolist() == [0, 2, 0, 0, 1]
    with pytest.raises(ValueError, match="x: expected no negative values"):
        fw.ops.bincount(fw.put(np.int32([4, -1])))


@pytest.mark.parametrize("right", [False, True])
@pytest.mark.parametrize("edges", [[-1, 0, 0, 2], [2, 0, -1], [1], []])
def test_digitize(fw, mode, right, edges):
    x, edges = np.float32([[-2, -1, 0], [1, 2, np.nan]]), np.float32(edges)
    found = mode(lambda x, e: fw.ops.digitize(x, e, right))(fw.put(x), fw.put(edges))
    assert_array_equal(fw.get(found), np.digitize(x, edges, right))


@pytest.mark.parametrize("method", ["linear", "nearest", "hazen"])
@pytest.mark.parametrize(("shape", "axis"), [((70_001,), None), ((5, 7, 11), (0, 2)), ((3, 40_000), 1)])
def test_quantile(fw64, mode, rng, method, shape, axis):
    x, q = rng.normal(size=shape), [0.9, 0.01, 0.5]
    found = mode(lambda x: fw64.ops.quantile(x, q, axis, method=method, keepdims=True))(fw64.put(x))
    assert_array_equal(fw64.get(found), np.quantile(x, q, axis, method=method, keepdims=True), strict=True)


def test_quantile_with_nan_a_mask_and_integers(fw):
    x = fw.put(np.float32([[1, np.nan, 4], [3, 8, 5]]))
    assert_array_equal(fw.get(fw.ops.quantile(x, 0.5, 1)), [np.nan, 5])
    assert_array_equal(fw.get(fw.ops.quantile(x, 0.5, 1, skip_nan=True)), [2.5, 5])
    assert_array_equal(fw.get(fw.ops.quantile(x, 0.5, 1, where=x > 4)), [np.nan, 6.5])
    whole = fw.put(np.int32([2**24 + 1, 0, 1, 2]))
    assert (int(fw.ops.quantile(whole, 1, method="higher")), float(fw.ops.quantile(whole, 0.5))) == (
        2**24 + 1,
        1.5,
    )


@pytest.mark.parametrize(("n", "axis"), [(0, 0), (1, -1), (2, 0), (5, 1), (30, 1)])
def test_diff(fw, mode, rng, n, axis):
    x = normal(rng, 6, 9)
    found = mode(lambda x: fw.ops.diff(x, n, axis, prepend=0, append=x))(fw.put(x))
    assert_array_equal(fw.get(found), np.diff(x, n, axis, prepend=np.float32(0), append=x))


@pytest.mark.parametrize("kernel", kde_oracle.PROFILES)
@pytest.mark.parametrize("bandwidth", [0.7, [0.5, 0.9], [[0.5, 0.2], [0.2, 0.6]], "scott"], ids=str)
def test_kde_follows_its_definition(fw64, rng, kernel, bandwidth):
    data, points, weights = kde_oracle.correlated(300, 2), rng.normal(size=(21, 2)), rng.random(300)
    if bandwidth == "scott":
        covariance = kde_oracle.scott(data, weights)
    else:
        covariance = bandwidth if np.ndim(bandwidth) == 2 else np.eye(2) * np.square(bandwidth)
    found = fw64.ops.kde(
        fw64.put(data), fw64.put(points), bandwidth=bandwidth, weights=fw64.put(weights), kernel=kernel
    )
    assert_allclose(
        fw64.get(found), kde_oracle.density(data, points, covariance, weights, kernel), 1e-10, 1e-14
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_kde_leaves_one_out(fw, mode, rng, weighted):
    data, weights = normal(rng, 100), rng.random(100, np.float32) if weighted else None
    function = mode(lambda x, w: fw.ops.kde(x, weights=w, leave_one_out=True, log=True))
    expected = kde_oracle.density(data, data, kde_oracle.scott(data, weights), weights, leave_one_out=True)
    found = function(fw.put(data), fw.put(weights) if weighted else None)
    assert_allclose(fw.get(found), np.log(expected), atol=2e-5)


def test_kde_of_a_batch_is_that_of_the_plain_function(fw, mode, rng):
    data, points = normal(rng, 3, 200, 2), normal(rng, 9, 2)
    found = mode(lambda x, y: fw.ops.kde(x, y, bandwidth="silverman"))(fw.put(data), fw.put(points))
    assert_allclose(fw.get(found), ogive.kde(data, points, bandwidth="silverman"), rtol=1e-4)


CALLS = {
    "histogram": lambda ops, x, y: ops.histogram(x, 7),
    "histogram in a range": lambda ops, x, y: ops.histogram(x, 7, (-1, 1), where=y > 0),
    "weighted histogram": lambda ops, x, y: ops.histogram(x, 7, weights=y, axis=0),
    "histogram with edges": lambda ops, x, y: ops.histogram(x, (y * y).reshape(-1).cumsum(0))[:1],
    "histogramdd": lambda ops, x, y: ops.histogramdd([x, y], [3, 4], [None, (-1, 1)])[:1],
    "bincount": lambda ops, x, y: [ops.bincount(x > 0, y, length=2, axis=1)],
    "digitize": lambda ops, x, y: [ops.digitize(x, (y * y).reshape(-1).cumsum(0))],
    "quantile": lambda ops, x, y: [ops.quantile(x, [0.2, 0.7], 0, where=y > 0)],
    "kde": lambda ops, x, y: [ops.kde(x, y, bandwidth=abs(y[0]) + 1)],
    "diff": lambda ops, x, y: [ops.diff(x, 2, 0, append=y)],
}


@pytest.mark.parametrize("mapped", [(0, 0), (1, None), (None, 0)], ids=str)
@pytest.mark.parametrize("name", CALLS)
def test_vmap_gives_what_a_loop_does(fw, rng, name, mapped):
    stacks = [np.round(normal(rng, 4, 30, 2) * 64) / 64 for _ in mapped]
    given = [fw.put(x[0] if i is None else np.moveaxis(x, 0, i)) for x, i in zip(stacks, mapped, strict=True)]
    found = fw.vmap(lambda x, y: CALLS[name](fw.ops, x, y), mapped)(*given)
    for row in range(4):
        own = [fw.put(x[0 if i is None else row]) for x, i in zip(stacks, mapped, strict=True)]
        for array, expected in zip(found, CALLS[name](fw.ops, *own), strict=True):
            assert_allclose(fw.get(array[row]), fw.get(expected), rtol=1e-6 if name == "kde" else 0)


def test_nested_vmap_compiles(fw, rng):
    x = normal(rng, 2, 3, 100)
    counts, edges = fw.compile(fw.vmap(fw.vmap(lambda row: fw.ops.histogram(row, 5))))(fw.put(x))
    for index in np.ndindex(2, 3):
        assert_array_equal(fw.get(counts)[index], np.histogram(x[index], 5)[0])
        assert_array_equal(fw.get(edges)[index], np.histogram(x[index], 5)[1])


def test_bad_data_gives_nan_or_minus_one_in_its_own_row(fw):
    x = fw.put(np.float32([[0, 1, 2], [0, np.inf, 2]]))
    counts, edges = fw.vmap(lambda row: fw.ops.histogram(row, 2))(x)
    assert_array_equal(fw.get(counts), [[1, 2], [-1, -1]])
    assert_array_equal(fw.get(edges), [[0, 1, 2], [np.nan] * 3])
    assert_array_equal(fw.get(fw.vmap(lambda row: fw.ops.digitize(x[0], row))(x)), [[1, 2, 3], [-1] * 3])
    assert np.isnan(fw.get(fw.vmap(lambda row: fw.ops.kde(row, x[0], bandwidth=1))(x))).tolist() == [
        [False] * 3,
        [True] * 3,
    ]
    assert_array_equal(fw.get(fw.ops.histogram(x[0], 2, (x[0, 2], 0))[0]), [-1, -1])
    for options in (
        {"data": x[1], "bandwidth": 1},
        {"weights": x[0] - 0.5},
        {"weights": -x[0]},
        {"bandwidth": x[0, 0]},
    ):
        assert np.isnan(fw.get(fw.ops.kde(**{"data": x[0], "points": x[0], "bandwidth": 1, **options}))).all()
    assert np.isnan(fw.get(fw.ops.kde(fw.put(np.ones((5, 2), np.float32))))).all()


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (TypeError, "a: expected an array", lambda ops, x: ops.histogram([1, 2])),
        (TypeError, "bins: expected an integer", lambda ops, x: ops.histogram(x, "auto")),
        (ValueError, "bins: expected 1 to", lambda ops, x: ops.histogram(x, 0)),
        (ValueError, "range: expected finite limits", lambda ops, x: ops.histogram(x, 3, (1, 0))),
        (
            ValueError,
            "weights: expected a shape that broadcasts",
            lambda ops, x: ops.histogram(x, weights=x.T),
        ),
        (ValueError, "axis: expected -2 to 1", lambda ops, x: ops.histogram(x, axis=2)),
        (TypeError, "where: expected one of the dtypes bool", lambda ops, x: ops.histogram(x, where=x)),
        (ValueError, "bins: expected an entry for each of 3", lambda ops, x: ops.histogramdd(x, [1, 2])),
        (TypeError, "x: expected one of the dtypes", lambda ops, x: ops.bincount(x[0], length=2)),
        (ValueError, "q: expected quantiles in the range", lambda ops, x: ops.quantile(x, [0.5, 2])),
        (ValueError, "method: expected one of", lambda ops, x: ops.quantile(x, 0.5, method="mean")),
        (ValueError, "a: expected at least one value", lambda ops, x: ops.quantile(x[:0], 0.5)),
        (ValueError, r"points: expected shape \(n, 3\)", lambda ops, x: ops.kde(x, x.T)),
        (ValueError, "bandwidth: expected one of", lambda ops, x: ops.kde(x, bandwidth="isj")),
        (ValueError, "bandwidth: expected a positive", lambda ops, x: ops.kde(x, bandwidth=0)),
        (ValueError, "n: expected 0 to", lambda ops, x: ops.diff(x, -1)),
    ],
)
def test_a_bad_argument_is_named(fw, error, message, call):
    with pytest.raises(error, match=message):
        call(fw.ops, fw.put(np.ones((2, 3), np.float32)))
