import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from oracle import REAL_DTYPES, assert_same, sum_by_search

import ogive

POINTS = np.random.default_rng(9).uniform(0, 100, (400, 3))


@pytest.mark.parametrize("dtype", ["i4", "f4", "f8"])
@pytest.mark.parametrize("span", [None, [(10, 90.3), None, (np.float32(0.7), np.float32(99.1))]])
def test_an_array_of_points_gives_numpys_result_bit_for_bit(place, dtype, span):
    points = POINTS.astype(dtype)
    assert_same(
        place.call(ogive.histogramdd, points, (3, 7, 11), span), np.histogramdd(points, (3, 7, 11), span)
    )


@pytest.mark.parametrize(
    "dtypes", [("f4", "f4"), ("f4", "f8"), ("i1", "f2"), ("u1", "i1"), ("?", "i4"), (">f4", "i4")]
)
@pytest.mark.parametrize("bins", [7, (3, [0, 20, 90]), [1.5, 2, 50, 70]])
def test_columns_of_different_dtypes_get_the_edges_that_numpy_would_stack_them_for(dtypes, bins):
    x, y = (column.astype(dtype) for column, dtype in zip(POINTS.T, dtypes, strict=False))
    assert_same(ogive.histogram2d(x, y, bins), np.histogram2d(x, y, bins))


@pytest.mark.parametrize("sample", [[1, 2, 4], np.array([1.0, 4]), [[1, 2], [3, 5]], np.empty((0, 2), "f4")])
def test_samples_are_told_from_columns_as_in_numpy(sample):
    assert_same(ogive.histogramdd(sample, 2), np.histogramdd(sample, 2))


@given(st.integers(1, 4), st.integers(0, 20), st.data())
def test_any_columns_and_any_edges_agree_with_exact_comparison(dimensions, size, data):
    dtypes = st.sampled_from(REAL_DTYPES)
    columns = [data.draw(arrays.arrays(dtypes, size)) for _ in range(dimensions)]
    edges = [
        np.sort(
            data.draw(arrays.arrays(dtypes, st.integers(2, 5), elements={"allow_nan": False}, unique=True))
        )
        for _ in range(dimensions)
    ]
    assert_same(
        ogive.histogramdd(columns, edges), (sum_by_search(columns, edges, np.ones(size), "f8"), edges)
    )


def test_axes_counts_and_edges_mix_in_any_position(place):
    x, y = np.array([0.0, 1, 2]), np.array([0, 1, 2])
    open_axis = ogive.Even(2, 0, 2, closed=False)
    for bins, expected in [
        (open_axis, [[1, 0], [0, 1]]),
        (ogive.Edges([0, 1, 2, 3]), np.eye(3).tolist()),
        ([open_axis, 1], [[1], [1]]),
        ([np.array([0, 1, 2]), ogive.Edges([0, 5])], [[1], [2]]),
    ]:
        assert place.call(ogive.histogram2d, x, y, bins)[0].tolist() == expected
        assert place.call(ogive.histogramdd, [x, y], bins)[0].tolist() == expected


def test_columns_may_be_images_and_take_weights_and_a_condition(place):
    x, y, weights = POINTS.T.reshape(3, 20, 20)
    totals, *edges = place.call(ogive.histogram2d, x, y, 4, weights=weights, where=x[0] > 30)
    assert_same(totals, sum_by_search([x, y], edges, weights * (x[0] > 30), "f8"))


def test_a_column_of_times_goes_beside_one_of_numbers(device):
    days = np.array(["2026-01-01", "2026-01-02", "2026-01-05"], "M8[D]")
    counts, day_edges, edges = ogive.histogram2d(days, np.array([1, 3, 3], "f4"), 2, device=device)
    assert counts.tolist() == [[1, 1], [0, 1]]
    assert_same([day_edges, edges], [days[0] + np.array([0, 2, 4], "m8[D]"), np.array([1, 2, 3], "f4")])


def test_an_automatic_range_counts_large_integers_beside_floats():
    x = 2**60 + np.array([255, 2**14 + 1])
    assert ogive.histogram2d(x, [0.5, 1.5], 2)[0].tolist() == [[1, 0], [0, 1]]


def test_too_many_cells_are_refused_before_any_edges_are_made():
    tracemalloc.start()
    with pytest.raises(ValueError, match=r"^bins: "):
        ogive.histogram2d([0.0], [0.0], 2**24)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"sample": np.ones((2, 2, 65))}, ValueError, r"sample: expected shape \(n, d\)"),
        ({"sample": np.ones((2, 0))}, ValueError, r"sample: expected shape \(n, d\)"),
        ({"sample": [(0, 1)] * 100}, ValueError, "sample: expected at most 64 columns"),
        ({"sample": [[1, 2], [1]]}, ValueError, r"sample\[1\]: expected the same shape as sample\[0\]"),
        ({"sample": [[1], [1j]]}, TypeError, r"sample\[1\]: expected one of the dtypes"),
        ({"sample": np.array([[0, np.nan]])}, ValueError, r"sample\[:, 1\]: an automatic range needs finite"),
        ({"bins": [1, 2, 3]}, ValueError, "bins: expected an entry for each of 2 dimensions, found 3"),
        ({"bins": [1, 0]}, ValueError, r"bins\[1\]: expected a positive integer"),
        ({"bins": "auto"}, TypeError, r"bins\[0\]: expected an integer"),
        ({"bins": [1, [2, 1]]}, ValueError, r"bins\[1\]: expected values that increase"),
        ({"range": 3}, ValueError, "range: expected an entry for each of 2 dimensions"),
        ({"range": (0, 1)}, ValueError, r"range\[0\]: expected \(min, max\)"),
        ({"range": [None, (0, np.inf)]}, ValueError, r"range\[1\]: expected finite"),
        ({"weights": [1]}, ValueError, "weights: expected the same shape as"),
        ({"out": np.zeros(100)}, ValueError, r"out: expected shape \(10, 10\)"),
        ({"out": np.zeros((10, 10)), "density": True}, ValueError, "out: expected None"),
    ],
)
def test_bad_input_is_named(arguments, error, message):
    with pytest.raises(error, match=f"^{message}"):
        ogive.histogramdd(**{"sample": np.eye(2), **arguments})


def test_histogram2d_names_its_own_columns():
    with pytest.raises(ValueError, match=r"^y: expected the same shape as x"):
        ogive.histogram2d([1], [1, 2])
    with pytest.raises(ValueError, match=r"^y: an automatic range needs finite"):
        ogive.histogram2d([1], [np.inf])
