"""`axis=`, `where=`, masked arrays and `out=`."""

import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from oracle import assert_same, sum_by_search

import ogive

IMAGE = np.random.default_rng(6).integers(0, 256, (20, 30, 4), np.uint8)


def each_batch(x, reduced, edges, weights):
    """The sums for each index of the other dimensions."""
    kept = np.setdiff1d(range(x.ndim), np.mod(reduced, x.ndim)).tolist()
    x, weights = (np.moveaxis(array, kept, range(len(kept))) for array in (x, weights))
    totals = np.empty((*x.shape[: len(kept)], len(edges) - 1), weights.dtype)
    for index in np.ndindex(totals.shape[:-1]):
        totals[index] = sum_by_search([x[index]], [edges], weights[index], weights.dtype)
    return totals


@pytest.mark.parametrize("axis", [(0, 1), -1, 0, (2, 0), (0, 1, 2)])
def test_a_cropped_image_gives_a_histogram_for_each_kept_index(place, axis):
    crop = np.s_[2:-3, 1::2, :3]
    counts, edges = ogive.histogram(place.put(IMAGE)[crop], 7, axis=axis, device=place.device)
    assert_same(place.get(edges), np.histogram_bin_edges(IMAGE[crop], 7))
    assert_same(
        place.get(counts), each_batch(IMAGE[crop], axis, place.get(edges), np.ones(IMAGE[crop].shape, int))
    )


@given(arrays.array_shapes(min_side=0, max_side=4), st.data())
def test_any_axes_condition_and_masks_agree_with_zero_weights(shape, data):
    x = data.draw(arrays.arrays("i2", shape, elements=st.integers(-1, 4)))
    weights = data.draw(arrays.arrays("f8", shape, elements=st.floats(-1e30, 1e30)))
    hidden, weightless = (data.draw(arrays.arrays(bool, shape)) for _ in range(2))
    repeated = [data.draw(st.sampled_from([1, length])) for length in shape]
    where = data.draw(arrays.arrays(bool, tuple(repeated[data.draw(st.integers(0, len(shape))) :])))
    axis = data.draw(arrays.valid_tuple_axes(len(shape)))
    totals, edges = ogive.histogram(
        np.ma.array(x, mask=hidden),
        3,
        (0, 3),
        weights=np.ma.array(weights, mask=weightless),
        axis=axis,
        where=where,
    )
    assert_same(totals, each_batch(x, axis, edges, np.where(where & ~hidden & ~weightless, weights, 0)))


@pytest.mark.parametrize("bins", [4, "auto"])
def test_unselected_samples_are_left_out_before_the_range_and_the_rules(place, bins):
    x = np.random.default_rng(7).normal(size=200)
    x[::7], x[1::7] = math.nan, 1e9
    assert_same(place.call(ogive.histogram, x, bins, where=x < 100), np.histogram(x[x < 100], bins))


def test_a_condition_broadcasts_over_channels(place):
    opaque = IMAGE[..., 3:] > 127
    counts = place.call(ogive.bincount, IMAGE, minlength=256, axis=(0, 1), where=opaque)
    expected = [np.bincount(channel, minlength=256) for channel in IMAGE[opaque[..., 0]].T]
    assert_same(counts, np.array(expected))


def test_a_scalar_condition_takes_all_or_nothing(place):
    x = np.array([2.0, 4.0])
    assert_same(place.call(ogive.histogram, x, 2, where=True), np.histogram(x, 2))
    assert_same(place.call(ogive.histogram, x, 2, where=False), np.histogram([], 2))


def test_masks_of_samples_weights_and_condition_all_count(device):
    x = np.ma.array([math.nan, 1, 2, 3, 50, 90], mask=[1, 0, 0, 0, 0, 0])
    weights = np.ma.array([1.0, 2, 4, 8, 16, 32], mask=[0, 0, 0, 0, 1, 0])
    where = np.ma.masked_greater(x, 60) > 0
    found = ogive.histogram(x, 2, weights=weights, where=where, device=device)
    assert_same(found, (np.array([2.0, 12]), np.array([1.0, 2, 3])))
    assert_same(ogive.histogram_bin_edges(x[:4], "sturges", device=device), np.linspace(1, 3, 4))


def test_a_masked_coordinate_hides_its_whole_point(device):
    points = np.ma.array([[0.0, 0], [1, 2], [99, 1], [1, 99]], mask=[[0, 0], [0, 0], [0, 1], [1, 0]])
    expected = np.histogramdd(points.data[:2], 2)
    assert_same(ogive.histogramdd(points, 2, device=device), expected)
    assert_same(ogive.histogramdd(list(points.T), 2, device=device), expected)


def test_operations_that_cannot_leave_values_out_refuse_masked_ones():
    x = np.ma.array([1.0, 2], mask=[0, 1])
    for call in (
        ogive.adjacent_difference,
        lambda x: ogive.kde([0.0], x, bandwidth=1),
        ogive.gaussian_kde,
        lambda x: ogive.digitize(x, [0]),
    ):
        with pytest.raises(TypeError, match="expected no masked values"):
            call(x)


def test_out_is_added_to_and_returned(place):
    x = place.put([0, 1, 1])
    for function, arguments, before, after in [
        (ogive.histogram, (x, 2), [10, 20], [11, 22]),
        (ogive.histogram, (x, 2, None, None, place.put([0.5, 1, 2])), [0.25, 1], [0.75, 4]),
        (ogive.histogram2d, (x, x, 2), [[1.0, 1], [1, 1]], [[2, 1], [1, 3]]),
        (ogive.histogramdd, ([x], 2), [1, 1], [2, 3]),
        (ogive.bincount, (x,), [5, 5, 5], [6, 7, 5]),
    ]:
        out = place.put(before)
        result = function(*arguments, out=out, device=place.device)
        assert (result if function is ogive.bincount else result[0]) is out
        assert place.get(out).tolist() == after


def test_out_may_be_strided_but_not_overlap_the_samples(device):
    table = np.zeros((2, 2), int)
    ogive.histogram([0, 1, 1], 2, out=table[:, 1], device=device)
    assert table.tolist() == [[0, 1], [0, 2]]
    with pytest.raises(ValueError, match=r"^out: expected memory apart from"):
        ogive.histogram(table, 2, out=table[0], device=device)
    assert table.tolist() == [[0, 1], [0, 2]]


def test_batches_masks_and_columns_are_not_copied():
    image = np.ma.array(np.zeros((1000, 1000, 3), np.uint8), mask=False)[10:, :-10]
    points = np.zeros((1_000_000, 3), ">i2")
    tracemalloc.start()
    ogive.histogram(image, axis=(0, 1), where=np.ones((990, 1), bool))
    ogive.histogramdd(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000
