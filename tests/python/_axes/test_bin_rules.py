import numpy as np
import pytest
from oracle import assert_same

import ogive

RULES = ["auto", "fd", "doane", "scott", "stone", "rice", "sturges", "sqrt"]
X = np.random.default_rng(11).gamma(4, 100, 777)

pytestmark = pytest.mark.filterwarnings("ignore:.*suboptimal:RuntimeWarning")


def seeded_samples(dtype):
    random = np.random.default_rng(1)
    for size in [2, 3, 10, 49, 64, 1000]:
        yield random.normal(0, 20, size).astype(dtype)
        yield random.exponential(300, size).astype(dtype)
        yield random.integers(-3, 9, size).astype(dtype)


def bins_of(samples, rule, **options):
    return len(ogive.histogram_bin_edges(samples, rule, **options)) - 1


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("dtype", "span"), [("f8", None), ("f4", (100, 900.5)), ("i4", (50, 1000))])
def test_each_rule_gives_numpys_edges(place, rule, dtype, span):
    x = X.astype(dtype)
    assert_same(place.call(ogive.histogram_bin_edges, x, rule, span), np.histogram_bin_edges(x, rule, span))


def test_rules_see_times_as_ticks_and_all_batches_together(device):
    ticks = X.astype(int).reshape(7, -1)
    counts, _ = ogive.histogram(ticks.astype("M8[s]"), "fd", axis=1, device=device)
    assert counts.shape == (7, len(np.histogram_bin_edges(ticks, "fd")) - 1)
    assert counts.sum() == ticks.size
    span = np.array([100, 900], "M8[s]")
    edges = ogive.histogram_bin_edges(ticks.astype("M8[s]"), "scott", span, device=device)
    assert len(edges) == len(np.histogram_bin_edges(ticks, "scott", (100, 900)))


@pytest.mark.parametrize("function", [ogive.histogram, ogive.histogram_bin_edges])
def test_stones_rule_warns_its_caller_when_it_reaches_its_limit(function):
    with pytest.warns(RuntimeWarning, match="may be suboptimal") as caught:
        function(np.tile(np.arange(9.0), 100), "stone")
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    ("dtype", "limits"),
    [("i2", None), ("i8", (-10, 250.5)), ("f4", None), ("f8", None), ("f8", (-10, 250.5))],
)
def test_small_and_tied_samples_give_numpys_edges(rule, dtype, limits):
    for x in seeded_samples(dtype):
        assert_same(ogive.histogram_bin_edges(x, rule, limits), np.histogram_bin_edges(x, rule, limits))


@pytest.mark.parametrize("rule", [rule for rule in RULES if rule != "doane"])
def test_a_width_that_divides_the_range_is_rounded_as_numpys_is(rule):
    """Not Doane's rule, where NumPy's count for symmetric samples follows the noise in its skewness."""
    for size in [8, 27, 49, 100, 125, 961, 1000]:
        for hi in [1, 0.7, 13.1]:
            x = np.linspace(0, hi, size)
            assert bins_of(x, rule) == len(np.histogram_bin_edges(x, rule)) - 1


@pytest.mark.parametrize("rule", RULES)
def test_scale_and_offset_change_nothing(device, rule):
    x = np.random.default_rng(3).integers(-1000, 1000, 300) * np.arange(300)
    expected = len(np.histogram_bin_edges(x, rule)) - 1
    assert bins_of(x * 2.0**1005, rule, device=device) == expected
    assert bins_of(x * 2.0**-1050, rule, device=device) == expected
    assert bins_of((x + 2**62).view("M8[ns]"), rule, device=device) == bins_of(x.view("M8[ns]"), rule)


@pytest.mark.parametrize("rule", RULES)
def test_masked_samples_are_left_out(rule):
    x = np.ma.masked_greater(np.random.default_rng(4).normal(size=500), 1)
    assert bins_of(x, rule) == len(np.histogram_bin_edges(x.compressed(), rule)) - 1


def test_stones_rule_finds_a_best_count_beyond_its_first_batch():
    """The samples fill every other one of 1,499 bins, and 1,500 are tried."""
    x = np.arange(1500**2) % 750 * 2 + np.linspace(0, 1, 1500**2)
    assert bins_of(x, "stone") == 1499


def test_a_rule_that_asks_for_too_many_bins_is_named():
    x = np.array([-900.0] + [1.0] * 10 + [1 + 2.0**-40] * 10 + [900.0])
    with pytest.raises(ValueError, match=r"^bins: expected at most \d+ bins, found that the rule 'fd' asks"):
        ogive.histogram_bin_edges(x, "fd")
    assert bins_of(x, "auto") == 10
