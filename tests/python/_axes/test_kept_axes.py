"""Recent axes are cached, which must never show in a result."""

import numpy as np
import pytest
from oracle import assert_same

import ogive
from ogive._axes.cache import AxisCache


@pytest.mark.parametrize("number", [float, np.float64, np.float32])
@pytest.mark.parametrize(("bins", "options"), [(2, {}), (2, {"threads": 1}), (2**17 + 1, {})])
def test_a_zero_limit_keeps_its_sign_whatever_was_called_before(number, bins, options):
    for zero in map(number, [0.0, -0.0, 0.0]):
        x = np.array([-1, zero], number)
        for limits in ((-1, zero), (zero, 1), None):
            expected = np.histogram_bin_edges(x, bins, limits)
            assert ogive.histogram(x, bins, limits, **options)[1].tobytes() == expected.tobytes()


def test_edges_that_are_changed_in_place_are_read_again():
    x, edges = np.arange(10.0), np.array([0.0, 2, 9])
    for middle in (2, 7, 2):
        edges[1] = middle
        assert ogive.histogram(x, edges)[0].tolist() == [middle, 10 - middle]
        assert ogive.digitize(x, edges).tolist() == np.digitize(x, edges).tolist()


def test_equal_arguments_of_other_types_get_their_own_edges():
    for dtype in ("f4", "f8", "i2", "f4"):
        x = np.array([0, 1, 2], dtype)
        for limits in ((0, 3), (0.0, 3.0), (np.float32(0), np.float32(3)), [0, 3]):
            assert_same(ogive.histogram(x, 7, limits), np.histogram(x, 7, limits))
            assert_same(ogive.histogramdd([x], 7, [limits])[1], np.histogramdd([x], 7, [limits])[1])
            for right in (False, True):
                assert ogive.digitize(x, limits, right).tolist() == np.digitize(x, limits, right).tolist()


def test_the_same_times_as_edges_serve_samples_of_each_unit():
    edges = np.array(["2026-01-01", "2026-01-02", "2026-01-04"], "M8[D]")
    for unit in ("D", "s", "ms"):
        x = np.array(["2026-01-01", "2026-01-02", "2026-01-03"], f"M8[{unit}]")
        assert ogive.histogram(x, edges)[0].tolist() == [1, 2]
        assert ogive.digitize(x, edges).tolist() == [1, 2, 2]


def test_an_axis_that_has_been_dropped_is_not_mistaken_for_a_new_one():
    for bins in range(1, 200):
        assert ogive.histogram([0.5], ogive.Even(bins, 0, 1))[0].shape == (bins,)


def test_the_oldest_entries_make_room_for_more_entries_or_more_bins():
    cache = AxisCache()
    for number in range(65):
        cache.keep(bytes([number]), number, {number: 1})
    assert (cache.get(bytes([0])), cache.get(bytes([1]))) == (None, 1)
    cache.keep(b"large", "large", {100: 2**24})
    cache.keep(b"shared", "shared", {100: 2**24})
    assert cache.get(b"large") == "large"
    cache.keep(b"other", "other", {101: 2**24})
    assert [cache.get(key) for key in (b"large", b"shared", b"other")] == [None, None, "other"]
    cache.keep(b"too large", "too large", {102: 2**25})
    assert (cache.get(b"too large"), cache.get(b"other")) == (None, "other")
