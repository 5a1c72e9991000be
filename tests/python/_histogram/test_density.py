import math

import numpy as np
import pytest
from oracle import assert_same

import ogive

RNG = np.random.default_rng(8)
X, Y = RNG.normal(size=(2, 1000))


@pytest.mark.parametrize("x", [X, X.astype("f4")], ids=["f8", "f4"])
@pytest.mark.parametrize(
    "weights", [None, np.arange(1000), np.arange(1000).astype("u1"), np.arange(1000) * (1 + 2j)]
)
def test_densities_have_numpys_bits_where_its_sums_are_exact(place, x, weights):
    wide = weights if weights is None else weights + np.int64(0)
    found = place.call(ogive.histogram, x, 13, density=True, weights=weights)
    assert_same(found, np.histogram(x, 13, density=True, weights=wide))


def test_each_dimension_divides_in_numpys_order(place):
    bins = [np.array([-3, -0.7, 0.1, 3]), 7]
    assert_same(
        place.call(ogive.histogram2d, X, Y, bins, density=True), np.histogram2d(X, Y, bins, density=True)
    )


def test_each_batch_is_divided_by_the_exact_sum_of_its_own_totals(place):
    x, weights = X.reshape(4, -1), np.exp(20 * Y).reshape(4, -1)
    totals, edges = ogive.histogram(x, 50, weights=weights, axis=1)
    expected = np.array([row / np.diff(edges) / math.fsum(row) for row in totals])
    assert_same(place.call(ogive.histogram, x, 50, density=True, weights=weights, axis=1)[0], expected)


@pytest.mark.parametrize(
    ("edges", "width"),
    [
        (np.array([-100, 100], "i1"), 200),
        (np.array([-(2**63), 2**63 - 1]), 2.0**64),
        (np.array([-60000, 60000], "f2"), 120000),
        (np.array([False, True]), 1),
    ],
)
def test_widths_neither_wrap_nor_overflow(edges, width):
    assert ogive.histogram([0.5], edges, density=True)[0].tolist() == [1 / width]


def test_the_sum_of_integer_totals_may_pass_64_bits():
    assert ogive.histogram([0, 1], [0, 1, 2], density=True, weights=[2**62, 2**62])[0].tolist() == [0.5, 0.5]


def test_the_density_of_times_is_per_tick_of_the_edges(device):
    hours = np.array([1, 30], "m8[h]")
    assert ogive.histogram(hours, np.array([0, 1, 3], "m8[D]"), density=True, device=device)[0].tolist() == [
        0.5,
        0.25,
    ]


def test_no_samples_have_a_density_of_nan_without_a_warning(place):
    assert np.isnan(place.call(ogive.histogram, X, 2, (50, 60), density=True)[0]).all()
