import numpy as np
import pytest

import ogive


def test_the_first_or_last_element_is_kept(place):
    x = place.put([1, 2, 3, 4])
    left = ogive.adjacent_difference(x, device=place.device)
    assert type(left) is type(x)
    assert place.get(left).tolist() == [1, 1, 1, 1]
    assert ogive.adjacent_difference(x, side="right", out=x, device=place.device) is x
    assert place.get(x).tolist() == [-1, -1, -1, 4]


@pytest.mark.parametrize("op", ["subtract", "add", "multiply", "minimum", "maximum"])
@pytest.mark.parametrize("dtype", ["u1", "i1", "i4", "f2", "f8"])
def test_operations_are_numpys_ufuncs(place, op, dtype):
    x = (
        np.random.default_rng(1)
        .uniform(-100, 100, 20_001)
        .astype("i1" if dtype == "u1" else dtype)
        .view(dtype)
    )
    found = place.get(ogive.adjacent_difference(place.put(x)[::2], op=op, device=place.device))
    np.testing.assert_array_equal(found, np.append(x[:1], getattr(np, op)(x[2::2], x[:-2:2])), strict=True)


def test_bools_differ_and_datetimes_give_timedeltas(device):
    assert ogive.adjacent_difference([True, True, False], device=device).tolist() == [True, False, True]
    days = np.array(["1970-01-03", "1970-01-10", "NaT", "2000-01-01"], ">M8[D]")
    expected = np.array([2, 7, "NaT", "NaT"], "m8[D]")
    np.testing.assert_array_equal(ogive.adjacent_difference(days, device=device), expected, strict=True)


def test_partial_overlap_is_refused_and_changes_nothing(place):
    x = place.put([1, 2, 4, 8])
    with pytest.raises(ValueError, match=r"^out: expected memory apart from x"):
        ogive.adjacent_difference(x[:-1], out=x[1:], device=place.device)
    assert place.get(x).tolist() == [1, 2, 4, 8]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"x": np.ones((2, 2))}, ValueError, "x: expected a 1-D array"),
        ({"side": "up"}, ValueError, "side: expected one of 'left', 'right'; found 'up'"),
        ({"op": np.add}, ValueError, "op: expected one of 'subtract'"),
        ({"op": "bitwise_xor"}, TypeError, "x: expected one of the dtypes"),
        ({"out": [0.0, 0.0]}, TypeError, "out: expected an array, found list"),
        ({"out": np.ones(3)}, ValueError, "out: expected the size of x, 2, found 3"),
        ({"out": np.ones(2, "f4")}, TypeError, "out: expected the dtype of x, float64, found float32"),
        ({"out": np.broadcast_to(0.0, 2)}, ValueError, "out: expected a writable array"),
        (
            {"x": np.ones(2, "M8[s]"), "out": np.ones(2, "m8[D]")},
            TypeError,
            r"out: expected dtype timedelta64\[s\]",
        ),
    ],
)
def test_bad_input_is_named(arguments, error, message):
    with pytest.raises(error, match=f"^{message}"):
        ogive.adjacent_difference(**{"x": [0.0, 1.0], **arguments})
