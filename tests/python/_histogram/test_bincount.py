import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from oracle import assert_same

import ogive


@pytest.mark.parametrize("dtype", ["?", "u1", "i4", "i8"])
@pytest.mark.parametrize("minlength", [0, 300])
def test_counts_are_numpys(place, dtype, minlength):
    x = np.random.default_rng(10).integers(0, 256, 2000).astype(dtype)
    assert_same(place.call(ogive.bincount, x, minlength=minlength), np.bincount(x, minlength=minlength))


@given(
    arrays.arrays(
        st.sampled_from(["i1", ">u2", "i4", "u8"]), st.integers(0, 30), elements=st.integers(0, 127)
    ),
    st.integers(0, 200),
)
def test_any_values_are_counted(x, minlength):
    values = x.tolist()
    length = max(minlength, max(values, default=-1) + 1)
    assert ogive.bincount(x, minlength=minlength).tolist() == [values.count(i) for i in range(length)]


def test_no_values_give_no_bins(place):
    assert_same(place.call(ogive.bincount, np.empty(0, int)), np.empty(0, int))
    assert_same(place.call(ogive.bincount, np.empty((2, 0), int), np.empty((2, 0)), axis=1), np.empty((2, 0)))


def test_values_that_are_left_out_may_be_negative_or_large(device):
    x = np.array([-1, 2, 2**40])
    assert ogive.bincount(x, where=x == 2, device=device).tolist() == [0, 0, 1]
    assert ogive.bincount(np.ma.masked_not_equal(x, 2), device=device).tolist() == [0, 0, 1]


def test_an_error_leaves_out_unchanged(place):
    out = place.put([7, 7])
    for x, message in [([0, -1], "x: .*negative"), ([0, 2], r"out: expected shape \(3,\), found \(2,\)")]:
        with pytest.raises(ValueError, match=f"^{message}"):
            ogive.bincount(place.put(x), out=out, device=place.device)
    assert place.get(out).tolist() == [7, 7]


@pytest.mark.parametrize(
    ("x", "options", "error", "message"),
    [
        ([0.0], {}, TypeError, "x: expected one of the dtypes"),
        ([[0]], {}, ValueError, "x: expected a 1-D array"),
        ([2**40], {}, ValueError, "x: expected"),
        (np.array([2**64 - 1], "u8"), {}, ValueError, "x: expected"),
        ([0], {"weights": [1, 2]}, ValueError, "weights: expected the same shape as x"),
        ([0], {"minlength": -1}, ValueError, "minlength: .*must not be negative"),
        ([0], {"minlength": 2**70}, ValueError, "minlength: .*above 268435456"),
        ([0], {"minlength": 1.5}, TypeError, "minlength: expected an integer"),
    ],
)
def test_bad_input_is_named(x, options, error, message):
    with pytest.raises(error, match=f"^{message}"):
        ogive.bincount(x, **options)
