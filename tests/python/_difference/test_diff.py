import tracemalloc

import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from oracle import assert_same

import ogive
from ogive._difference import diff as _diff_parts

DTYPES = ["?", "i1", "u2", ">i4", "i8", "u8", "f2", "f4", ">f8", "c8", ">c16", "M8[s]", ">m8[ms]"]


def numpy_diff(*arguments, **options):
    with np.errstate(all="ignore"):
        return np.diff(*arguments, **options)


def assert_matches_numpy(problem):
    try:
        expected = numpy_diff(**problem)
    except OverflowError:  # some releases of NumPy refuse a difference of times that others wrap
        reject()
    assert_same(ogive.diff(**problem), expected)


@st.composite
def problems(draw, dtypes, other_dtypes=None, elements=None):
    """The arguments of a call, on an array in any order of dimensions and with any steps."""
    dtype = np.dtype(draw(st.sampled_from(dtypes)))
    shape = arrays.array_shapes(max_dims=3, min_side=0, max_side=7)
    a = draw(arrays.arrays(dtype, shape, elements=elements, fill=st.nothing()))
    a = a.transpose(draw(st.permutations(range(a.ndim))))
    a = a[tuple(slice(None, None, draw(st.sampled_from([1, 1, -1, 2]))) for _ in a.shape)]
    problem = {"a": a, "n": draw(st.integers(1, 4)), "axis": draw(st.integers(-a.ndim, a.ndim - 1))}
    for name in draw(st.sets(st.sampled_from(["prepend", "append"]))):
        beside = list(a.shape)
        beside[problem["axis"]] = draw(st.integers(0, 3))
        own = draw(st.sampled_from(other_dtypes or [dtype]))
        problem[name] = draw(arrays.arrays(own, st.sampled_from([(), tuple(beside)]), elements=elements))
    return problem


@given(problems(DTYPES))
def test_any_layout_and_dtype_gives_numpys_result(problem):
    assert_matches_numpy(problem)


@given(
    problems(["i1", "u8", "f4"], ["u1", "i8", "f2", "c8"], st.integers(0, 127)), st.sampled_from([1, 9, 999])
)
def test_dtypes_are_promoted_as_numpys_are_across_blocks(problem, block):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_diff_parts, "_BLOCK", block)
        assert_matches_numpy(problem)


@given(problems(["i2", "f4"], ["i2", "f8"], st.integers(0, 9)), st.sampled_from(["a", "prepend", "append"]))
def test_masks_spread_as_numpys_do(problem, name):
    for masked in {"a", name} & problem.keys():
        if problem[masked].ndim:
            problem[masked] = np.ma.masked_less(problem[masked], 2)
    found, expected = ogive.diff(**problem), np.ma.diff(problem.pop("a"), **problem)
    assert_same(np.ma.getmaskarray(found), np.ma.getmaskarray(expected))
    assert_same(found.filled(0), expected.filled(0))


def test_a_masked_scalar_masks_its_neighbour(device):
    found = ogive.diff(np.float32([1, 3, 7]), prepend=np.ma.array(0, "f4", mask=True), device=device)
    assert found.tolist() == [None, 2, 4]


@pytest.mark.parametrize("dtype", ["?", "u1", "i4", "f2", "f4", "c8"])
def test_the_result_stays_with_the_array(place, dtype):
    x = np.random.default_rng(1).integers(0, 9, (5, 40, 3)).astype(dtype)
    a = place.put(x)
    for n, axis in [(1, 0), (1, 2), (3, 1), (9, 0)]:
        found = ogive.diff(a, n, axis, device=place.device)
        assert type(found) is type(a)
        assert getattr(found, "device", None) == getattr(a, "device", None)
        assert_same(place.get(found), np.diff(x, n, axis))


def test_prepend_and_append_may_be_scalars_or_arrays_of_any_library(place):
    x = np.arange(12, dtype="i2").reshape(3, 4) ** 2
    a = place.put(x)
    found = ogive.diff(a, prepend=7, append=a[:, :2], device=place.device)
    assert_same(place.get(found), np.diff(x, prepend=7, append=x[:, :2]))
    found = ogive.diff(a.T, 2, 0, np.float32(0.5), x.T[:1], device=place.device)
    assert_same(place.get(found), np.diff(x.T, 2, 0, np.float32(0.5), x.T[:1]))


def test_bfloat16_is_promoted_as_float32():
    torch = pytest.importorskip("torch")
    found = ogive.diff(torch.tensor([2, 8], dtype=torch.bfloat16), prepend=np.float32(257))
    assert (found.dtype, found.tolist()) == (torch.float32, [-255, 6])


def test_unsigned_integers_wrap_and_bools_differ(device):
    assert_same(ogive.diff(np.uint8([9, 4, 250, 0]), device=device), np.uint8([251, 246, 6]))
    assert_same(ogive.diff([True, True, False, True], device=device), np.array([False, True, True]))


def test_datetimes_give_timedeltas_in_the_finest_unit(device):
    days = np.array(["1970-01-03", "1970-01-10", "NaT"], ">M8[D]")
    assert_same(ogive.diff(days, device=device), np.array([7, "NaT"], "m8[D]"))
    found = ogive.diff(days, prepend=np.datetime64("1970-01-02T23"), device=device)
    assert_same(found, np.array([1, 168, "NaT"], "m8[h]"))


@pytest.mark.parametrize("size", [2, 33, 257, 1025, 4097, 2**16 + 1, 2**21 - 3])
def test_no_seam_between_tiles_shows(device, size):
    i = np.arange(size, dtype=np.int64)
    x = i**3
    assert_same(ogive.diff(x, device=device), (3 * i * i + 3 * i + 1)[:-1])
    assert_same(ogive.diff(x, n=2, device=device), (6 * i + 6)[:-2])
    assert_same(x, i**3)


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u4", "i8", "f2", "f4", "c8"])
@pytest.mark.parametrize("value", [True, 0, -300, 0.1, 1j])
def test_a_python_scalar_is_promoted_as_in_numpy(dtype, value):
    x = np.array([100, 0]).astype(dtype)
    assert_same(ogive.diff(x, append=value), np.diff(x, append=value))


def test_a_prepended_zero_widens_bytes_so_that_they_do_not_wrap():
    assert_same(ogive.diff(np.uint8([200, 100]), prepend=0), np.int64([200, -100]))


def test_large_integers_are_never_rounded(device):
    x = np.uint64([1, 4, 11]) + np.uint64(2**62)
    assert_same(ogive.diff(x, prepend=0, device=device), np.uint64([2**62 + 1, 3, 7]))
    with pytest.raises(ValueError, match=rf"^a: expected integers within 2\*\*53.*found {2**62 + 11}"):
        ogive.diff(x, prepend=[0], device=device)
    with pytest.raises(ValueError, match=r"^append: expected integers within 2\*\*53"):
        ogive.diff([0.5], append=-(2**53) - 1, device=device)


def test_order_zero_returns_the_argument():
    values = [1, 2]
    assert ogive.diff(values, 0, prepend=1) is values


def test_the_result_has_the_memory_order_of_the_array():
    assert ogive.diff(np.ones((4, 5, 6), order="F")).flags.f_contiguous


@pytest.mark.parametrize("prepend", [0, 0.5])
def test_the_array_is_not_copied(prepend):
    x = np.ones(2**23, "i8")
    tracemalloc.start()
    try:
        ogive.diff(x, prepend=prepend)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.5 * x.nbytes


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"a": 1.0}, ValueError, "a: expected an array that is at least one dimensional"),
        ({"a": ["x"]}, TypeError, "a: expected one of the dtypes"),
        ({"a": None}, TypeError, "a: expected one of the dtypes"),
        ({"n": -1}, ValueError, "n: expected a non-negative order, found -1"),
        ({"n": 1.0}, TypeError, "n: expected an integer, found 1.0"),
        ({"axis": -3}, np.exceptions.AxisError, r"axis: expected -2 to 1 for shape \(2, 3\), found -3"),
        ({"axis": None}, TypeError, "axis: expected an integer, found None"),
        ({"prepend": [1, 2]}, ValueError, r"prepend: expected a scalar, or the shape of a, \(2, 3\)"),
        ({"append": "x"}, TypeError, "append: expected one of the dtypes"),
        (
            {"append": np.datetime64(0, "s")},
            TypeError,
            "append: expected a dtype that can be joined to float64",
        ),
        ({"threads": 0}, ValueError, "threads: expected a positive integer"),
    ],
)
def test_bad_input_is_named(arguments, error, message):
    with pytest.raises(error, match=f"^{message}"):
        ogive.diff(**{"a": np.ones((2, 3)), **arguments})
