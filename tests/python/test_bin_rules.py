import numpy as np
import pytest
from oracle import assert_same

import ogive

RULES = ["auto", "fd", "doane", "scott", "stone", "rice", "sturges", "sqrt"]
X = np.random.default_rng(11).gamma(4, 100, 777)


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
