import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from oracle import assert_same, sum_by_search

import ogive

EDGES = np.array([0.0, 1, 2, 4])
SAMPLES = st.sampled_from([-1, 0, 0.5, 1, 4, math.nan])


def spread_weights(dtype, size):
    """Of both signs, over most exponents of a float dtype or most values of an integer one."""
    rng, dtype = np.random.default_rng(3), np.dtype(dtype)
    if dtype.kind == "c":
        return spread_weights(f"f{dtype.itemsize // 2}", 2 * size).view(dtype)
    if dtype.kind == "f":
        facts = np.finfo(dtype)
        exponents = rng.integers(facts.minexp - facts.nmant, facts.maxexp - 12, size)
        return np.ldexp(rng.uniform(-1, 1, size), exponents).astype(dtype)
    return rng.integers(-(2**50), 2**50, size).astype(dtype) if dtype.kind != "b" else rng.random(size) < 0.5


@pytest.mark.parametrize(
    ("weight_type", "sum_type", "wide_type"),
    [
        ("?", "i8", "i8"),
        ("i1", "i8", "i8"),
        ("i8", "i8", "i8"),
        ("u1", "u8", "u8"),
        ("f2", "f4", "f8"),
        ("f4", "f4", "f8"),
        ("f8", "f8", "f8"),
        ("c8", "c8", "c16"),
        ("c16", "c16", "c16"),
    ],
)
def test_each_function_rounds_the_true_sum_once_into_its_dtype(place, weight_type, sum_type, wide_type):
    x = np.random.default_rng(4).integers(0, 4, 500)
    weights, edges = spread_weights(weight_type, x.size), np.arange(5)
    narrow, wide = (sum_by_search([x], [edges], weights, dtype) for dtype in (sum_type, wide_type))
    assert_same(place.call(ogive.histogram, x, edges, weights=weights)[0], narrow)
    assert_same(place.call(ogive.histogramdd, [x], [edges], weights=weights)[0], wide)
    assert_same(place.call(ogive.bincount, x, weights), wide)


@given(st.sampled_from(["f2", "f4", "f8", "c8", "c16"]), st.integers(0, 30), st.data())
def test_any_float_weights_give_the_true_sum_rounded_once(dtype, size, data):
    x = data.draw(arrays.arrays("f8", size, elements=SAMPLES))
    weights = data.draw(arrays.arrays(dtype, size))
    expected = sum_by_search([x], [EDGES], weights, "f4" if dtype == "f2" else dtype)
    assert_same(ogive.histogram(x, EDGES, weights=weights)[0], expected)


@given(arrays.arrays(st.sampled_from(["?", "i1", "i4", "i8", "u2", "u8"]), st.integers(0, 12)))
def test_any_integer_weights_give_the_true_sum_or_say_that_it_does_not_fit(weights):
    total, limits = sum(weights.tolist()), np.iinfo("u8" if weights.dtype.kind == "u" else "i8")
    if limits.min <= total <= limits.max:
        assert ogive.histogram(np.zeros(weights.size), 1, weights=weights)[0].tolist() == [total]
    else:
        with pytest.raises(ValueError, match=r"^weights: "):
            ogive.histogram(np.zeros(weights.size), 1, weights=weights)


def test_sums_equal_fsum_for_any_order_and_number_of_threads(device):
    rng = np.random.default_rng(5)
    x, weights = rng.integers(0, 3, 300_000), spread_weights("f8", 300_000)
    expected = [math.fsum(weights[x == value]) for value in range(3)]
    for threads in (1, 2, 5):
        order = rng.permutation(x.size)
        assert ogive.bincount(x[order], weights[order], device=device, threads=threads).tolist() == expected


def test_an_integer_sum_that_does_not_fit_is_raised_by_the_call_and_leaves_out_unchanged(place):
    x, weights = place.put([0.5, 1.5, 1.5]), place.put([1, 2**62, 2**62])
    with pytest.raises(ValueError, match=r"^weights: "):
        ogive.histogram(x, EDGES, weights=weights, device=place.device)
    out = place.put([7, 2**62, 7])
    with pytest.raises(ValueError, match=r"^(weights|out): "):
        ogive.histogram(x[:2], EDGES, weights=weights[:2], out=out, device=place.device)
    assert place.get(out).tolist() == [7, 2**62, 7]


def test_weights_may_be_lists_swapped_strided_or_broadcast(device):
    x = np.array([[0.5, 1.5], [1.5, 3.0]])
    for weights, expected in [
        ([[1, 2], [3, 4]], [1, 5, 4]),
        (np.array([[1, 3], [2, 4]], ">f8").T, [1, 5, 4]),
        (np.array([[1j, 2], [3, 4 + 1j]], ">c16"), [1j, 5, 4 + 1j]),
        (np.broadcast_to(0.25, (2, 2)), [0.25, 0.5, 0.25]),
    ]:
        assert ogive.histogram(x, EDGES, weights=weights, device=device)[0].tolist() == expected


def test_host_weights_may_accompany_placed_samples(place):
    totals, _ = ogive.histogram(place.put([0.5, 3.0]), EDGES, weights=[2.0, 8.0], device=place.device)
    assert place.get(totals).tolist() == [2, 0, 8]
