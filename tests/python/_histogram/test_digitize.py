import math
import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from oracle import REAL_DTYPES, assert_same

import ogive


def edges_before(x, edges, right):
    falling = bool(edges) and edges[0] > edges[-1]
    if math.isnan(x):
        return 0 if falling else len(edges)
    below = sum(map(operator.lt if right else operator.le, edges, [x] * len(edges)))
    return len(edges) - below if falling else below


@pytest.mark.parametrize("right", [False, True])
@pytest.mark.parametrize("step", [1, -1])
def test_indices_are_numpys(place, right, step):
    x = np.array([[-math.inf, -1, 0], [0.5, 1, 2], [3, math.inf, math.nan]])
    edges = np.array([0, 1, 1, 2.5, math.inf])[::step].copy()
    assert_same(place.call(ogive.digitize, x, edges, right), np.digitize(x, edges, right))


@given(
    arrays.arrays(st.sampled_from(REAL_DTYPES), st.integers(0, 20)),
    arrays.arrays(st.sampled_from(REAL_DTYPES), st.integers(0, 8), elements={"allow_nan": False}),
    st.sampled_from([1, -1]),
    st.booleans(),
)
def test_any_values_and_any_edges_agree_with_exact_comparison(x, edges, step, right):
    edges = np.sort(edges)[::step]
    expected = [edges_before(value, edges.tolist(), right) for value in x.tolist()]
    assert ogive.digitize(x, edges, right).tolist() == expected


@given(st.lists(st.integers(-3000, 3000), min_size=1, max_size=4), st.booleans(), st.booleans())
def test_time_edges_in_a_finer_unit_are_not_rounded(milliseconds, falling, right):
    edges = sorted(milliseconds, reverse=falling)
    found = ogive.digitize(np.array([*range(-3, 4), "NaT"], "m8[s]"), np.array(edges, "m8[ms]"), right)
    assert found.tolist() == [edges_before(x, edges, right) for x in [*range(-3000, 4000, 1000), math.nan]]


def test_a_scalar_gives_a_scalar_and_dates_may_be_text():
    index = ogive.digitize(np.datetime64("2026-02-03"), ["2026-01", "2026-02", "2026-03"])
    assert type(index) is np.int64
    assert index == 2


@pytest.mark.parametrize(
    ("x", "bins", "error", "message"),
    [
        ([1j], [0], TypeError, "x: expected one of the dtypes"),
        ([1], [0, 2, 1], ValueError, "bins: expected .*monotonically"),
        ([1], [0, math.nan], ValueError, "bins: expected .*NaN"),
        ([1], [[0]], ValueError, "bins: expected edges, which must be 1d"),
        ([1], np.array([0], "m8[s]"), TypeError, "bins: expected numbers"),
        (np.array([0], "m8[s]"), [1], TypeError, "bins: expected times"),
        (np.array([0], "m8[s]"), np.array([1, 3, 2], "m8[ms]"), ValueError, "bins: expected .*monotonically"),
    ],
)
def test_bad_input_is_named(x, bins, error, message):
    with pytest.raises(error, match=f"^{message}"):
        ogive.digitize(x, bins)
