import ctypes
import math
import pickle
import platform
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from oracle import REAL_DTYPES, assert_same, count_by_search
from platforms import linux_only

import ogive


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize("span", [None, (10, 90.3), (np.float64(0.7), np.float64(99.1))])
def test_edges_are_numpys_bit_for_bit_and_counts_are_exact_for_them(place, dtype, span):
    x = np.random.default_rng(1).uniform(0, 100, (50, 60)).astype(dtype)
    samples = place.put(x)
    counts, edges = ogive.histogram(samples, 23, span, device=place.device)
    assert type(counts) is type(edges) is type(samples)
    expected = np.histogram_bin_edges(x, 23, span)
    np.testing.assert_array_equal(place.get(edges), expected, strict=True)
    np.testing.assert_array_equal(place.get(counts), np.array(count_by_search(x, expected)), strict=True)


@pytest.mark.parametrize("dtype", ["?", "i2", ">i2", "f2", "f4", "f8"])
@pytest.mark.parametrize("span", [(0, 3), [0.0, 3.0], (np.float32(0), np.float64(3))])
def test_a_call_with_no_options_agrees_with_one_that_has_them(dtype, span):
    x = np.arange(12).reshape(3, 4).astype(dtype)[:, ::-2]
    assert_same(ogive.histogram(x, 7, span), ogive.histogram(x, 7, span, threads=1))


def test_given_edges_may_lie_with_the_samples_and_views_are_read_in_place(place):
    x = np.random.default_rng(2).normal(size=(40, 30))
    edges = np.array([-math.inf, -1, 0, 0, 0.25, math.inf])
    counts, _ = ogive.histogram(place.put(x)[3::2, 1:-4].T, place.put(edges), device=place.device)
    assert place.get(counts).tolist() == count_by_search(x[3::2, 1:-4], edges)


def test_an_axis_can_leave_the_last_edge_open(place):
    x = place.put([0.0, 1.0, 2.0, math.nan])
    for axis, expected in [
        (ogive.Even(2, 0, 2), [1, 2]),
        (ogive.Even(2, 0, 2, closed=False), [1, 1]),
        (ogive.Edges([0, 1, 2], closed=False), [1, 1]),
    ]:
        assert place.get(ogive.histogram(x, axis, device=place.device)[0]).tolist() == expected


@given(arrays.arrays(st.sampled_from(REAL_DTYPES), st.integers(0, 40)), st.data())
def test_any_samples_and_any_edges_agree_with_exact_comparison(x, data):
    edge_type = data.draw(st.sampled_from(REAL_DTYPES))
    edges = np.sort(data.draw(arrays.arrays(edge_type, st.integers(2, 12), elements={"allow_nan": False})))
    assert ogive.histogram(x, edges)[0].tolist() == count_by_search(x, edges)


@given(
    arrays.arrays(
        st.sampled_from(REAL_DTYPES),
        st.integers(1, 20),
        elements={"allow_nan": False, "allow_infinity": False},
    ),
    st.integers(1, 40),
)
def test_an_automatic_range_counts_every_sample_or_says_there_are_too_many_bins(x, bins):
    try:
        counts, edges = ogive.histogram(x, bins)
    except ValueError as error:
        assert "Too many bins" in str(error)  # noqa: PT017
        assert float(x.max()) - float(x.min()) <= 2 * bins * math.ulp(float(x.max()))
    else:
        assert counts.sum() == x.size
        assert counts.tolist() == count_by_search(x, edges)


@pytest.mark.parametrize(
    "x",
    [
        np.array([-49152, -8, 8, 49152], np.float16),
        np.array([-1.5, -0.25, 0.25, 1.5]) * 2.0**1023,
        np.array([-(2**63), -(2**61), 2**61, 2**63 - 1]),
        np.float32(1) + np.arange(4, dtype=np.float32) * np.float32(2**-23),
    ],
)
def test_edges_that_would_overflow_or_collapse_widen_to_float64(device, x):
    counts, edges = ogive.histogram(x, 4, device=device)
    assert edges.dtype == np.float64
    assert counts.tolist() == [1, 1, 1, 1]


def test_swapped_unaligned_bool_and_bfloat16_samples_are_read(device):
    record = np.zeros(4, [("pad", "u1"), ("value", ">f8")])
    record["value"] = [1, 3, 3, 5]
    assert ogive.histogram(record["value"], 3, device=device)[0].tolist() == [1, 2, 1]
    assert ogive.histogram([True, False, True], 2, device=device)[0].tolist() == [1, 2]
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    assert ogive.histogram(np.array([1, 3, 3, 5], bfloat16), 3, device=device)[0].tolist() == [1, 2, 1]


def test_times_get_edges_at_whole_ticks_and_nat_is_in_no_bin(device):
    start = np.datetime64("2026-01-01T00:00:00", "ns")
    x = start + np.array([0, 1, 3, 6, 10], "m8[ns]")
    counts, edges = ogive.histogram(x, 3, device=device)
    np.testing.assert_array_equal(edges, start + np.array([0, 3, 6, 10], "m8[ns]"), strict=True)
    assert counts.tolist() == [2, 1, 2]
    x[1] = np.datetime64("NaT", "ns")
    assert ogive.histogram(x, 2, ("2025-12-31", "2026-01-02"), device=device)[0].tolist() == [0, 4]
    assert ogive.histogram(x - start, 2, (np.timedelta64(0, "s"), np.timedelta64(8, "ns")))[0].tolist() == [
        2,
        1,
    ]
    with pytest.raises(ValueError, match=r"^a: .*found NaT"):
        ogive.histogram(x, device=device)


def test_time_edges_in_a_finer_unit_are_not_rounded():
    x = np.array([1, 2, 3, 4], "m8[s]")
    assert ogive.histogram(x, np.array([1001, 2000, 3999], "m8[ms]"))[0].tolist() == [0, 2]
    assert ogive.histogram(x, np.array([999, 2001, 4000], "m8[ms]"))[0].tolist() == [2, 2]


def test_empty_and_constant_samples_follow_numpy():
    for x in (np.empty((0, 3)), np.full(3, 7), np.float32(2)):
        for found, expected in zip(ogive.histogram(x, 4), np.histogram(x, 4), strict=True):
            np.testing.assert_array_equal(found, expected, strict=True)


def test_counts_pass_32_bits():
    x = np.broadcast_to(np.zeros(2**16, np.uint8), (2**16 + 1, 2**16))
    assert ogive.histogram(x, 1, (0, 1))[0].tolist() == [2**32 + 2**16]


def test_samples_are_not_copied():
    x = np.zeros((2000, 2000), ">i2")[::2].T
    tracemalloc.start()
    ogive.histogram(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 20


def test_changing_returned_edges_does_not_change_later_calls():
    for x in ([1.0], np.ones(1)):
        ogive.histogram(x, 2, (0, 2))[1][:] = 9
        assert ogive.histogram(x, 2, (0, 2))[1].tolist() == [0, 1, 2]


def test_axes_compare_by_their_edges():
    assert ogive.Even(2, 0, 2) == ogive.Edges([0, 1, 2]) != ogive.Edges([0, 1, 2], closed=False)
    assert ogive.Edges(np.array([0, 1], "m8[s]")) != ogive.Edges([0, 1])


def test_axes_survive_pickling_and_name_their_bad_arguments():
    axis = ogive.Even(2, 0, 2, closed=False)
    assert pickle.loads(pickle.dumps(axis)) == axis
    with pytest.raises(TypeError, match=r"^lo: expected a real number"):
        ogive.Even(2, "a", 1)


@pytest.mark.parametrize("dtype", [bool, "f2", "bfloat16"])
def test_the_samples_own_extremes_serve_as_a_range(dtype):
    pytest.importorskip("ml_dtypes")
    x = np.array([0, 1, 1], dtype)
    assert ogive.histogram(x, 2, (x.min(), x.max()))[0].tolist() == [1, 2]


@pytest.mark.parametrize("limit", [int, np.int64])
def test_a_range_of_large_integers_is_rounded_outward(limit):
    x = 2**60 + np.array([255, 5000, 2**14 + 1])
    counts, edges = ogive.histogram(x, 2, (limit(x.min()), limit(x.max())))
    assert counts.tolist() == [2, 1]
    assert edges[[0, -1]].tolist() == [2**60, 2**60 + 2**14 + 256]


def test_month_edges_part_weeks():
    weeks = np.array(["2026-01-29", "2026-02-05"], "M8[W]")
    assert ogive.histogram(weeks, np.arange("2026-01", "2026-04", dtype="M8[M]"))[0].tolist() == [1, 1]


@linux_only
@pytest.mark.skipif(platform.machine() != "x86_64", reason="sets the x86 denormal mode")
def test_an_automatic_range_holds_when_the_caller_flushes_denormals():
    samples = [np.array([-1e-40, 0.5, 1], np.float32), np.array([-1e-310, 0.5, 1])]
    libm, saved = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    libm.fegetenv(saved)
    libm.fesetenv((ctypes.c_uint32 * 8)(*saved[:7], saved[7] | 0x8040))
    try:
        flushed = samples[1][0] == 0
        counts = [ogive.histogram(x, 3)[0].tolist() for x in samples]
    finally:
        libm.fesetenv(saved)
    assert flushed
    assert counts == [[1, 1, 1]] * 2


class OnAnotherDevice:
    def __dlpack_device__(self):
        return 2, 0


TIMES = np.array([1, 2], "M8[ns]")


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (
            {"a": [1j]},
            TypeError,
            "a: expected one of the dtypes bool, .*float64, time64, .*; found complex128",
        ),
        ({"a": ["x"]}, TypeError, "a: expected one of the dtypes"),
        ({"a": [[1], [1, 2]]}, ValueError, "a: expected an array of numbers"),
        ({"a": [0, math.nan]}, ValueError, "a: an automatic range needs finite samples, found NaN"),
        ({"a": [0, math.inf]}, ValueError, "a: an automatic range needs finite"),
        ({"a": [3e18]}, ValueError, "bins: expected edges that float64 tells apart"),
        ({"bins": 0}, ValueError, "bins: expected a positive integer"),
        ({"bins": 2**29}, ValueError, "bins: expected 1 to 268435456"),
        ({"bins": 2**80}, ValueError, "bins: expected a positive integer"),
        ({"bins": 2.5}, TypeError, "bins: expected an integer"),
        ({"bins": [0, 2, 1]}, ValueError, "bins: expected values that increase"),
        ({"bins": [0, math.nan]}, ValueError, "bins: expected numbers, found NaN"),
        ({"bins": [[0, 1]]}, ValueError, "bins: expected edges, which must be 1d"),
        ({"bins": TIMES}, TypeError, "bins: expected numbers"),
        ({"range": (1, 0)}, ValueError, "range: .*max must be larger than min"),
        ({"range": (2**60 + 2, 2**60 + 1)}, ValueError, "range: .*max must be larger than min"),
        ({"bins": [1]}, ValueError, "bins: expected a size of at least 2"),
        ({"bins": "mad"}, ValueError, "bins: expected one of 'auto', 'fd'"),
        (
            {"bins": "fd", "weights": [1, 1]},
            TypeError,
            "bins: expected a number of bins or edges for weighted",
        ),
        ({"weights": [1]}, ValueError, r"weights: expected the same shape as a, \(2,\), found \(1,\)"),
        ({"weights": ["a", "b"]}, TypeError, "weights: expected one of the dtypes"),
        ({"weights": TIMES}, TypeError, "weights: expected one of the dtypes"),
        ({"where": [1, 0]}, TypeError, "where: expected .*bool"),
        ({"where": [True] * 3}, ValueError, r"where: expected a shape that broadcasts to \(2,\)"),
        ({"axis": 1}, ValueError, "axis: expected dimensions of a 1-D array, found 1"),
        ({"axis": (0, -1)}, ValueError, "axis: expected each dimension at most once"),
        ({"axis": 0.0}, TypeError, "axis: expected an integer"),
        ({"a": np.ones((5, 2)), "axis": 1, "bins": 2**28}, ValueError, "bins: expected .*1073741824"),
        ({"out": [0] * 10}, TypeError, "out: expected an array"),
        ({"out": np.zeros((2, 5), int)}, ValueError, r"out: expected shape \(10,\), found \(2, 5\)"),
        ({"out": np.zeros(10, np.int32)}, TypeError, "out: expected .*int64"),
        ({"out": np.broadcast_to(0, 10)}, ValueError, "out: expected a writable"),
        ({"out": np.zeros(10), "density": True}, ValueError, "out: expected None with density=True"),
        ({"range": (0, math.inf)}, ValueError, "range: expected finite"),
        ({"range": (0, 10**400)}, ValueError, "range: expected finite"),
        ({"range": 3}, ValueError, r"range: expected \(min, max\)"),
        ({"range": ("a", [1])}, TypeError, "range: expected a real number"),
        ({"a": TIMES, "range": (0, 1)}, TypeError, "range: expected times"),
        ({"a": TIMES, "range": ("1000-01-01", "2000-01-01")}, ValueError, "range: expected times that"),
        ({"a": TIMES}, ValueError, "bins: too many bins for the range"),
        ({"bins": [0, 2**60 + 1, math.inf]}, ValueError, "bins: expected numbers that one dtype holds"),
        ({"a": [2**60 + 1, 2**63]}, ValueError, "a: expected numbers that one dtype holds"),
        ({"a": OnAnotherDevice()}, TypeError, "a: expected a device array of PyTorch"),
        (
            {"a": TIMES, "range": ("2020-01-01T00:00:00.000000001", "2700")},
            ValueError,
            "range: expected times that",
        ),
        ({"threads": 0}, ValueError, "threads: expected a positive integer"),
        ({"device": "gpu"}, ValueError, "device: expected 'cpu'"),
        ({"device": "cuda:99"}, ogive.DeviceError, "device: no device cuda:99"),
    ],
)
def test_bad_input_is_named(arguments, error, message):
    with pytest.raises(error, match=f"^{message}"):
        ogive.histogram(**{"a": np.array([0.0, 1.0]), **arguments})


@pytest.mark.parametrize("options", [{}, {"density": False}])
def test_writing_to_the_edges_does_not_change_those_of_a_later_call(place, options):
    samples = place.put(np.float32([0.5, 1.5]))
    for _ in range(3):
        edges = ogive.histogram(samples, 2, (0, 2), device=place.device, **options)[1]
        assert place.get(edges).tolist() == [0, 1, 2]
        edges[...] = 7
