"""Small inputs of the kinds that histogram libraries get wrong."""

import functools
import tracemalloc
from fractions import Fraction
from math import fsum, inf, nan

import numpy as np
import pytest
from oracle import count_by_search
from platforms import wide_long_double_only

import ogive


@pytest.fixture
def counts(place):
    """The first result of a function, which is `histogram` unless one is named, as a list."""

    def count(*arguments, function=ogive.histogram, **options):
        result = place.call(function, *arguments, **options)
        return (result if function is ogive.bincount else result[0]).tolist()

    return count


@pytest.fixture
def even_counts(place):
    """The counts in even bins, once the edges are seen to be near the ideal ones and to explain them."""

    def count(x, bins, span=None):
        found, edges = place.call(ogive.histogram, x, bins, span)
        lo, hi = map(Fraction, span or (x.min().item(), x.max().item()))
        slack = 4 * Fraction(float(np.finfo(edges.dtype).eps)) * max(abs(lo), abs(hi))
        assert len(edges) == bins + 1
        for i, edge in enumerate(edges.tolist()):
            assert abs(Fraction(edge) - (lo + (hi - lo) * i / bins)) <= slack
        assert found.tolist() == count_by_search(x, edges)
        return found.tolist()

    return count


@pytest.mark.parametrize(("bins", "span"), [(14, (0.3, 1.7)), (23, (-2.1, 4.8)), (60, (1e3 / 7, 1e3 / 3))])
def test_values_on_and_beside_inner_edges_fall_on_their_own_side(even_counts, bins, span):
    inner = np.linspace(*span, bins + 1)[1:-1]
    x = np.concatenate([inner, np.nextafter(inner, -inf), np.nextafter(inner, inf)])
    assert even_counts(x, bins, span) == [1] + [3] * (bins - 2) + [2]


def test_the_last_edge_is_closed_and_sharp(counts):
    x = np.array([0.0, 6.0, np.nextafter(6.0, inf), 6.000001, -1e-300])
    assert counts(x, 3, (0, 6)) == [1, 0, 1]
    assert counts(x, np.full(5, 0.5), (3, 1), [(0, 6), (0, 1)], function=ogive.histogram2d) == [[1], [0], [1]]


def test_float32_samples_meet_float64_edges_unrounded(counts, even_counts):
    x = np.array([0.7, 0.9, 1.0, 1.1], np.float32)  # just under 0.7 and 0.9, just over 1.1
    assert even_counts(x, 4, (0.7, 1.1)) == [1, 0, 1, 2]
    assert even_counts(x, 4, (np.float64(0.7), np.float64(1.1))) == [0, 1, 0, 1]
    assert counts(x, np.array([0.7, 0.9, 1.1])) == [1, 1]


def test_bins_of_integers_may_have_a_fractional_width(counts):
    assert counts(np.arange(20, dtype=np.int32), 8, (0, 20)) == [3, 2] * 4


@pytest.mark.parametrize(
    "x",
    [
        np.array([-49152, -8, 8, 49152], np.float16),
        np.array([-1.5, -0.25, 0.25, 1.5]) * 2.0**1023,
        *(np.array([-(2**b), -(2**b) // 4, 2**b // 4 - 1, 2**b - 1], f"int{b + 1}") for b in (7, 15, 31, 63)),
    ],
    ids=lambda x: x.dtype.name,
)
def test_the_span_may_overflow_the_samples_type(even_counts, x):
    assert even_counts(x, 4) == [1, 1, 1, 1]


@pytest.mark.parametrize(("x", "bins"), [(np.full(6, 3e18), 5), (5 + np.arange(4) * 2.0**-50, 50)])
def test_more_bins_than_the_range_has_floats_are_refused(counts, x, bins):
    with pytest.raises(ValueError, match=r"^bins: .*Too many bins"):
        counts(x, bins)


def test_there_may_be_more_bins_than_the_samples_type_can_number(counts):
    span = (np.float64(-1500), np.float64(1500))
    assert counts(np.arange(-1500, 1500).astype(np.float16), 3000, span) == [1] * 3000
    assert counts(np.arange(-25000, 25000, dtype=np.int16), 50000, (-25000, 25000)) == [1] * 50000


def test_a_rule_sees_the_full_span_of_a_signed_type(place):
    x = np.array([-110, -70, -30, 10, 50, 70, 90, 110], np.int8)
    assert place.call(ogive.histogram_bin_edges, x, "sturges").tolist() == [-110, -55, 0, 55, 110]


def test_bincount_takes_the_greatest_value_of_a_type_and_uint64(counts):
    bincount = functools.partial(counts, function=ogive.bincount)
    assert bincount(np.arange(70001, dtype=np.int32)) == [1] * 70001
    assert bincount(np.array([255, 0, 255], np.uint8)) == [1] + [0] * 254 + [2]
    assert bincount(np.array([3, 0, 3], np.uint64)) == [1, 0, 0, 2]


def test_large_integers_meet_integer_edges_unrounded(counts):
    x, edges = 2**60 + np.arange(6), 2**60 + np.array([0, 1, 3, 5])
    assert counts(x, edges) == [1, 2, 3]
    assert counts(x[:, None], [edges], function=ogive.histogramdd) == [1, 2, 3]


def test_large_integers_meet_even_edges_unrounded(even_counts):
    x = 2**60 + np.array([0, 4095, 4096, 8191, 16384])
    assert even_counts(x, 4, (2**60, 2**60 + 16384)) == [2, 2, 0, 1]


def test_a_float_column_does_not_round_an_integer_one(counts):
    x, y = 2**60 + np.array([0, 10, 20, 30]), np.array([0.5, 1.5, 0.5, 1.5])
    edges = [2**60 + np.array([0, 15, 40]), np.array([0.0, 1, 2])]
    assert counts(x, y, edges, function=ogive.histogram2d) == [[1, 1], [1, 1]]


@wide_long_double_only
def test_long_double_is_refused_instead_of_narrowed():
    with pytest.raises(TypeError, match=r"^a: expected one of the dtypes"):
        ogive.histogram(np.array([np.nextafter(np.longdouble(1), 0), 1], np.longdouble), 2, (0, 2))


def test_limits_and_edges_out_of_order_are_refused_in_any_type(counts):
    x = np.array([2, 5, 7], np.int8)
    with pytest.raises(ValueError, match=r"^range: .*max must be larger"):
        counts(x, 4, (200, 10))
    with pytest.raises(ValueError, match=r"^bins: .*monotonically"):
        counts(x, np.array([0, 9, 4, 12], np.uint32))
    with pytest.raises(ValueError, match=r"^bins: .*NaN"):
        counts(x, np.array([0, 1, nan, 3]))


def test_samples_that_are_not_finite_disturb_no_bin_and_give_no_range(counts):
    x = np.array([nan, 0.5, inf, 2.5, -inf, 2.75])
    assert counts(x, 3, (0, 3)) == [1, 0, 2]
    assert counts(x, [-inf, 0, 1, inf]) == [1, 1, 3]
    for samples in (x, x[1:]):
        with pytest.raises(ValueError, match=r"^a: an automatic range needs finite"):
            counts(samples, 3)


def test_no_samples_have_the_unit_range(place):
    counts, edges = place.call(ogive.histogram, np.empty(0), 4)
    assert counts.tolist() == [0] * 4
    assert edges.tolist() == [0, 0.25, 0.5, 0.75, 1]


def test_each_axis_has_its_own_range(counts):
    x, y = np.array([0.5, 1.5, 1.5]), np.array([-25.0, -5.0, -15.0])
    assert counts(x, y, (2, 3), [(0, 2), (-30, 0)], function=ogive.histogram2d) == [[1, 0, 0], [0, 1, 1]]


@pytest.mark.parametrize("dtype", ["f8", "f4", "i4", "u2"])
def test_swapped_bytes_at_odd_addresses_are_read(device, dtype):
    record = np.zeros(4, [("pad", "u1"), ("value", np.dtype(dtype).newbyteorder())])
    record["value"] = [1, 3, 3, 5]
    assert ogive.histogram(record["value"], 3, (0, 6), device=device)[0].tolist() == [1, 2, 1]


def test_masked_samples_are_not_counted(device):
    x = np.ma.array([0.5, 0.5, 1.5, 1.5], mask=[False, True, True, False])
    assert ogive.histogram(x, 2, (0, 2), device=device)[0].tolist() == [1, 1]


def test_counts_pass_the_precision_of_float32(device):
    x = np.broadcast_to(np.float32(0.25), 2**24 + 3)
    assert ogive.histogram(x, 2, (0, 1), device=device)[0].tolist() == [2**24 + 3, 0]


def test_small_weights_survive_a_large_one(counts):
    x, weights = np.array([0.5, 2.0, 5.0]), np.array([1e20, 3.0, 0.125])
    assert counts(x, [0, 1, 3, 7], weights=weights) == [1e20, 3, 0.125]


def test_a_weight_that_is_not_finite_stays_in_its_bin(counts):
    x, edges = np.array([-4.0, 0.5, 2.0, 5.0]), [0, 1, 3, 7]
    assert counts(x, edges, weights=np.array([nan, 1, 2, 4])) == [1, 2, 4]
    assert counts(x, edges, weights=np.array([1, inf, 2, 4])) == [inf, 2, 4]


def test_sums_of_narrow_integers_do_not_wrap(counts):
    assert counts(np.full(3, 0.5), 1, (0, 1), weights=np.full(3, 200, np.uint8)) == [600]


def test_weighted_sums_repeat(counts):
    i = np.arange(400_000)
    x, weights = (i * 7919 % 5).astype(float), np.sin(i) * 10.0 ** (i % 13)
    expected = [fsum(weights[x == value]) for value in range(5)]
    assert [counts(x, 5, (0, 5), weights=weights) for _ in range(6)] == [expected] * 6


def test_one_outlier_does_not_make_the_default_rule_ask_for_vast_numbers_of_bins(counts):
    assert counts(np.append(np.arange(400) / 400, 1e16), "auto") == [400] + [0] * 39 + [1]


def test_a_tiny_spread_of_the_quartiles_is_refused_by_name(place):
    x = np.array([-900.0] + [1.0] * 10 + [1 + 2.0**-40] * 10 + [900.0])
    with pytest.raises(ValueError, match=r"^bins: "):
        place.call(ogive.histogram_bin_edges, x, "fd")


@pytest.mark.parametrize("bins", [2**16, 2**16 - 2])
def test_a_product_of_bin_counts_that_would_wrap_is_refused(bins):
    with pytest.raises(ValueError, match=r"^bins: "):
        ogive.histogramdd(np.full((2, 4), 0.5), [bins] * 4, [(0, 1)] * 4)


def test_many_bins_take_a_modest_input(place):
    bins, step = 12_000_000, 24
    counts = place.call(ogive.bincount, np.arange(step - 1, bins, step, dtype=np.int32))
    assert counts.shape == (bins,)
    assert counts.sum() == bins // step
    assert (counts[step - 1 :: step] == 1).all()


def test_bytes_are_not_widened_before_they_are_counted():
    x = np.full(2**24, 7, np.uint8)
    tracemalloc.start()
    counts = ogive.bincount(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts.tolist() == [0] * 7 + [2**24]
    assert peak < x.nbytes / 20
