"""A bandwidth rule for a Dask array merges the moments of the chunks, and is otherwise the one in memory."""

import pickle

import numpy as np
import pytest
from dask_support import computed, da
from kde_oracle import correlated
from numpy.testing import assert_allclose

import ogive
from ogive import _core


def moments(data, weights=None):
    def view(array):
        return None if array is None else ogive.core.view(array)

    return _core.sample_moments(_core.Queue(), view(data), view(weights))


@pytest.mark.parametrize("rule", ["scott", "silverman"])
@pytest.mark.parametrize("d", [1, 4])
def test_one_chunk_gives_the_bits_of_an_array_in_memory(rule, d):
    data = correlated(200, d) + 1e6
    found = computed(ogive.kde_bandwidth(da.from_array(data, -1), rule))
    assert found.tobytes() == ogive.kde_bandwidth(data, rule).tobytes()


def test_moments_keep_their_range_through_a_pickle():
    data, weights = correlated(50, 3) * 1e200, np.linspace(1, 2, 50) * 1e300
    parts = [moments(data[:20], weights[:20]), moments(data[20:], weights[20:])]
    merged = _core.merge_moments(*pickle.loads(pickle.dumps(parts)))
    found, expected = (
        each.factor_by_rule(_core.BandwidthRule.scott) for each in (merged, moments(data, weights))
    )
    assert_allclose(found, expected, rtol=1e-13)


def test_moments_of_different_dimensions_do_not_merge():
    with pytest.raises(ValueError, match="expected 2 dimensions in every part, found 3"):
        _core.merge_moments(moments(correlated(9, 2)), moments(correlated(9, 3)))


@pytest.mark.parametrize(
    ("data", "cause"), [([0, 5e-324, 1e-323, 0], "underflows"), ([-1.7e308, 1.7e308], "overflows")]
)
def test_a_bandwidth_outside_float64_is_refused(data, cause):
    with pytest.raises(
        ValueError, match=f"^data: .* range of float64, found that .* for axis 0, .*, {cause}"
    ):
        computed(ogive.kde(da.from_array(np.array(data), 1)))
