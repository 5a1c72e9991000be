import bisect
import concurrent.futures
import copy
import decimal
import doctest
import math
import pathlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ogive
from ogive import Edges, Even, Histogram, Log

AXES = (Even(6, 0, 6), Edges([0, 1, 4, 4, 9], closed=False))


def cell_by_search(x, axis):
    edges = axis.edges.tolist()
    if math.isnan(x):
        return len(edges) + 1
    return bisect.bisect_right(edges, x) - (axis.closed and x == edges[-1])


def sums_one_by_one(axes, columns, weights):
    cells = np.zeros([len(axis) + 3 for axis in axes])
    for *point, weight in zip(*(column.tolist() for column in (*columns, weights)), strict=True):
        cells[tuple(map(cell_by_search, point, axes))] += weight
    return cells


def piece(seed, n=500):
    """Two columns, and weights whose sums and squares never round."""
    random = np.random.default_rng(seed)
    x = (random.integers(-2, 16, n) / 2).astype(np.float32)
    x[::50] = np.nan
    return x, random.integers(-1, 11, n), random.integers(-8, 40, n) / 4


def one_bin(**options):
    return Histogram(Even(1, 0, 1), **options)


def test_the_examples_give_what_the_page_shows():
    page = pathlib.Path(__file__).parents[3] / "docs/histogram-class.md"
    failed, attempted = doctest.testfile(str(page), module_relative=False)
    assert attempted > 0
    assert failed == 0


@given(st.integers(1, 40), st.floats(1e-300, 1e100), st.floats(1.001, 1e200))
def test_log_edges_are_the_nearest_to_the_true_ones(bins, lo, ratio):
    edges = Log(bins, lo, lo * ratio).edges
    if float(f"{lo:.0e}") == lo:  # perhaps whole decades, which are pinned
        edges = Log(bins, math.nextafter(lo, 0), lo * ratio).edges
    with decimal.localcontext(decimal.Context(prec=60)):
        first, last = map(decimal.Decimal, edges[[0, -1]].tolist())
        true = [first * (last / first) ** (decimal.Decimal(i) / bins) for i in range(bins + 1)]
    assert edges.tolist() == [float(edge) for edge in true]


def test_log_edges_are_exact_on_whole_decades():
    assert Log(1800, 1e-300, 1e300).edges[::3].tolist() == [float(f"1e{n}") for n in range(-300, 301)]
    assert repr(Log(2, 1, 100, closed=False)) == "Log(2, 1.0, 100.0, closed=False)"


def test_pieces_with_and_without_weights_add_up(place):
    h = Histogram(*AXES, device=place.device)
    values = variances = 0
    for seed, weighted in enumerate([False, False, True, False, True]):
        x, y, w = piece(seed)
        h.fill(place.put(x), place.put(y), weights=place.put(w) if weighted else None)
        values += sums_one_by_one(AXES, (x, y), w**weighted)
        variances += sums_one_by_one(AXES, (x, y), w ** (2 * weighted))
        np.testing.assert_array_equal(place.get(h.values("all")), values)
        np.testing.assert_array_equal(place.get(h.variances("all")), variances)
    np.testing.assert_array_equal(place.get(h.values(flow=True)), values[:-1, :-1])
    np.testing.assert_array_equal(place.get(h.values()), values[1:-2, 1:-2])
    assert (h.underflow(0), h.overflow(-1), h.nan()) == (
        values[0].sum(),
        values[:, -2].sum(),
        values[-1].sum(),
    )


def test_results_are_like_the_data(place):
    x = place.put([0.5, 1.5, 1.5])
    h = Histogram(Even(2, 0, 2), device=place.device)
    assert type(h.values()) is np.ndarray
    h.fill(x).fill([0.5])
    total = Histogram(*h.axes, device=place.device)
    total += h
    results = [h.values(), h.variances(), h.counts(), h.density(), h.cdf(), h.quantile([0.5])]
    results += [other.values() for other in (h[:], h.project(0), h.copy(), total, sum([h]))]
    assert all(type(result) is type(x) and result.device == x.device for result in results)
    assert place.get(total.values()).tolist() == [2, 2]


def test_points_and_selections(place):
    x, y, w = piece(5)
    keep = w > 2
    h = Histogram(*AXES, device=place.device)
    h.fill(place.put(np.stack([x, y], axis=1)), weights=place.put(w), where=place.put(keep))
    np.testing.assert_array_equal(place.get(h.values("all")), sums_one_by_one(AXES, (x, y), w * keep))


def test_a_mask_on_any_argument_leaves_the_sample_out(device):
    def masked(values, index):
        array = np.ma.array(values)
        array[index] = np.ma.masked
        return array

    h = Histogram(Even(1, 0, 1), Even(1, 0, 1), device=device)
    weights, where = masked([1, 2, 4, 8, 16], 1), masked([True] * 5, 2)
    h.fill(masked(np.zeros((5, 2)), (0, 1)), weights=weights, where=where)
    assert h.sum("all") == 24


def test_one_axis_takes_samples_of_any_shape():
    h = one_bin().fill(0.5).fill([]).fill(np.zeros((2, 3)), where=[True, False, True])
    assert h.sum() == 5
    h.fill(np.zeros((2, 1)), weights=[10, 20]).fill(np.zeros((2, 1)), weights=[[100], [200]])
    assert h.fill([0, 0], weights=1000).sum() == 2335


def test_totals_widen_as_weights_of_other_kinds_arrive(device):
    h = one_bin(device=device).fill([0])
    for weight, total in [
        (np.uint64(2**60), np.uint64(2**60 + 1)),
        (np.int64(-(2**60)), np.int64(1)),
        (np.True_, np.int64(2)),
        (np.float32(2**-30), np.float64(2 + 2**-30)),
        (np.int64(3), np.float64(5 + 2**-30)),
    ]:
        values = h.fill([0], weights=[weight]).values()
        assert (values.dtype, values[0]) == (total.dtype, total)


def test_a_total_that_does_not_fit_changes_nothing(place):
    h = Histogram(Even(2, 0, 2), device=place.device)
    x = place.put([0.0, 1.0])
    h.fill(x, weights=place.put([2**63 - 1, 5]))
    before = h.copy()
    for fail in (lambda: h.fill(x), lambda: h.fill(x, weights=place.put([1, 1])), lambda: h.__iadd__(h)):
        with pytest.raises(ValueError, match="fit"):
            fail()
        assert h == before
    assert repr(h).startswith("Histogram(Even(2, 0.0, 2.0")


def test_counts_with_weights_are_the_effective_ones():
    h = Histogram(Even(3, 0, 3)).fill([0, 0, 1, 1], weights=[7.0, 7, 1, 3])
    assert h.counts().tolist() == [2, 1.6, 0]
    assert h.kind == "COUNT"


def test_sums_of_histograms_equal_one_of_all_the_data(place):
    pieces = [piece(seed) for seed in range(3)]
    parts = [Histogram(*AXES, device=place.device) for _ in pieces]
    whole = Histogram(*AXES)
    for part, (x, y, w) in zip(parts, pieces, strict=True):
        part.fill(place.put(x), place.put(y), weights=place.put(w))
        whole.fill(x, y, weights=w)
    assert sum(parts) == whole != parts[0]
    on_cpu = Histogram(*AXES, device="cpu") + parts[0] + parts[1] + parts[2]
    assert (on_cpu, on_cpu.device) == (whole, "cpu")
    assert parts[0] + whole == whole + parts[0]


def days(*numbers, unit="D"):
    return Edges(np.array(numbers, f"M8[{unit}]"))


@pytest.mark.parametrize(
    ("ours", "theirs", "message"),
    [
        ([Even(2, 0, 2)], AXES, "1 axis, found 2"),
        (AXES, [AXES[0], Even(2, 0, 2)], "axis 1 to have 4 bins, found 2"),
        ([Even(2, 0, 2)], [Even(2, 0, 3)], "axis 0 to have edge 1 at 1, found it at 1.5"),
        (
            [Even(2, 0, 2)],
            [Even(2, 0, 2, closed=False)],
            "axis 0 to have its last edge closed, found it open",
        ),
        ([days(0, 1)], [days(0, 1, unit="s")], "axis 0 to have edges of datetime64[D], found datetime64[s]"),
        ([Edges([0, 1])], [days(0, 1)], "axis 0 to have edges of int64, found datetime64[D]"),
        ([days(0, 1)], [days(0, 2)], "axis 0 to have edge 1 at 1970-01-02, found it at 1970-01-03"),
    ],
)
def test_adding_other_axes_says_how_they_differ(ours, theirs, message):
    with pytest.raises(ValueError, match=r"^other") as error:
        Histogram(*ours) + Histogram(*theirs)
    assert str(error.value) == f"other: expected {message}"
    assert Histogram(*ours) != Histogram(*theirs)


def test_reshaping_equals_filling_the_new_axes(place):
    x, y, w = piece(6)
    h = Histogram(*AXES, device=place.device).fill(place.put(x), place.put(y), weights=place.put(w))
    for found, axes, columns in [
        (h[2:4], [Edges([2, 3, 4], closed=False), AXES[1]], (x, y)),
        (h[-2:, 1:], [Edges([4, 5, 6]), Edges([1, 4, 4, 9], closed=False)], (x, y)),
        (h.slice(stop=1, axis=-1), [AXES[0], Edges([0, 1], closed=False)], (x, y)),
        (h.rebin(3), [Edges([0, 3, 6]), AXES[1]], (x, y)),
        (h.rebin(4), [Edges([0, 4], closed=False), AXES[1]], (x, y)),
        (h.project(1), AXES[1:], (y,)),
        (h.project(1, 0), AXES[::-1], (y, x)),
    ]:
        assert found == Histogram(*axes).fill(*columns, weights=w)
        np.testing.assert_array_equal(place.get(found.values("all")), sums_one_by_one(axes, columns, w))


def test_density_cdf_and_quantiles_agree_with_numpy(place):
    points = np.random.default_rng(7).uniform(-1, 9, (2000, 2))
    axes = (Even(6, 0, 6), Log(3, 1, 8))
    h = Histogram(*axes, device=place.device).fill(place.put(points))
    density, _ = np.histogramdd(points, [axis.edges for axis in axes], density=True)
    np.testing.assert_allclose(place.get(h.density()), density, rtol=1e-14)
    cdf = [np.mean(points[:, 1] < edge) for edge in axes[1].edges]
    np.testing.assert_allclose(place.get(h.cdf(axis=1)), cdf, rtol=1e-14)
    q = np.array([[0.3, 0.5], [0.7, 0.8]])
    np.testing.assert_allclose(place.get(h.quantile(place.put(q), axis=1)), np.interp(q, cdf, axes[1].edges))


def test_times_of_any_unit_fill_a_time_axis(device):
    h = Histogram(Even(2, np.datetime64("2024-01-01"), "2024-01-05"), device=device)
    h.fill(np.array(["2023-12-31", "2024-01-03", "NaT"], "M8[D]"))
    h.fill(np.array(["2024-01-02T23:59:59", "2024-01-05T00:00:00", "2024-01-05T00:00:01"], "M8[s]"))
    h.fill(np.array(["2024-01", "2024-02"], "M8[M]"))
    assert h.values("all").tolist() == [1, 2, 2, 2, 1]
    assert h[1:].axes[0].edges.tolist() == h.axes[0].edges[1:].tolist()
    assert np.isnat(h.quantile(0))
    assert eval(repr(h.axes[0])) == h.axes[0]
    with pytest.raises(TypeError, match="expected numbers like the samples"):
        h.fill([1.0])


def test_quantiles_of_times_keep_their_nanoseconds():
    start = np.datetime64("2024-01-01T00:00:00.000000001")
    ticks = np.array([0, 3, 10], "m8[ns]")
    h = Histogram(Edges(start + ticks[::2])).fill(start + ticks)
    assert h.quantile(0.3) == start + ticks[1]


def test_copies_are_independent():
    h = one_bin().fill([0])
    copies = [h.copy(), copy.copy(h), copy.deepcopy(h), h[:], sum([h])]
    h.values()[0] = 7
    h.fill([0])
    assert [each.sum() for each in (h, *copies)] == [2, 1, 1, 1, 1, 1]


def test_threads_fill_and_add_to_one_object(place):
    h, addend = one_bin(device=place.device), one_bin().fill([0])
    x = place.put(np.full(1000, 0.5))
    h.fill(x)
    steps = [lambda: h.fill(x), lambda: h.fill(x, weights=x), lambda: h.__iadd__(addend), h.values] * 20
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda step: step(), steps))
    assert h.sum() == 1000 + 20 * 1501


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda h: Histogram(), ValueError, "axes: expected at least one"),
        (
            lambda h: Histogram([0, 1]),
            TypeError,
            "axes: expected Even, Log, Edges, Integer or Category, found list",
        ),
        (lambda h: Histogram(*[Even(1000, 0, 1)] * 4), ValueError, "bins: expected at most"),
        (lambda h: one_bin(threads=0), ValueError, "threads: expected"),
        (lambda h: one_bin(device="cuda:99"), ogive.DeviceError, "device: "),
        (lambda h: Log(2, 0, 1), ValueError, "range: expected limits above zero"),
        (lambda h: Even(2, *days(1, 1).edges), ValueError, "range: expected a minimum below"),
        (lambda h: h.fill(), TypeError, "samples: expected 2 columns or one .* found 0 arguments"),
        (lambda h: h.fill([1, 2]), ValueError, r"samples: expected 2 columns .* found shape \(2,\)"),
        (
            lambda h: h.fill([1, 2, 3], [1, 2]),
            ValueError,
            r"samples\[1\]: expected the shape of samples\[0\]",
        ),
        (lambda h: h.fill([1], ["a"]), TypeError, r"samples\[1\]: "),
        (lambda h: h.fill([1, 2, 3], [1], weights=[1, 2]), ValueError, "weights: expected the shape"),
        (lambda h: h.fill([1], [1], weights=[1j]), TypeError, "weights: .*complex128"),
        (lambda h: h.fill([1], [1], where=[1]), TypeError, "where: "),
        (lambda h: h.values(flow=2), ValueError, "flow: expected False, True or 'all'"),
        (lambda h: h.project(2), ValueError, "axis: expected -2 to 1, found 2"),
        (lambda h: h.project(0, -2), ValueError, "axes: expected each at most once"),
        (lambda h: h[3:3], ValueError, "start, stop: expected some of the 6 bins"),
        (lambda h: h[0.5:], TypeError, "start, stop: expected bin numbers"),
        (lambda h: h[::2], TypeError, "index: expected slices with no step"),
        (lambda h: h[:, :, :], IndexError, "index: expected 1 to 2 slices"),
        (lambda h: h.rebin(7), ValueError, "factor: expected 1 to 6, found 7"),
        (lambda h: h.quantile(50), ValueError, "q: expected values from 0 to 1, found 50"),
        (lambda h: h + 1, TypeError, "unsupported operand"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, error, message):
    h = Histogram(*AXES)
    with pytest.raises(error, match=f"^{message}"):
        call(h)
    assert h == Histogram(*AXES)
    assert h.values().dtype == np.int64


@pytest.mark.parametrize("weighted", [False, True])
def test_fills_follow_each_other_across_streams_and_wait_only_for_weights(torch_on_gpu, weighted):
    torch = torch_on_gpu
    h = Histogram(Even(2, 0, 2))
    slow, quick = torch.cuda.Stream(), torch.cuda.Stream()
    x, ones = torch.zeros(1 << 20, device="cuda"), torch.ones(1 << 20, device="cuda")
    weights = ones if weighted else None
    for turn in (1, 2, 3):  # the first rounds load the kernels, which may wait
        x.zero_()
        torch.cuda.synchronize()
        with torch.cuda.stream(slow):
            torch.cuda._sleep(500_000_000)
            h.fill(x.fill_(1), weights=weights)
        with torch.cuda.stream(quick):
            values = h.fill(ones, weights=weights).values()
            running = not slow.query()
            assert values.tolist() == [0, 2 * turn * x.numel()]
    assert running or weighted
    assert h.device == "cuda:0"


def test_a_histogram_outlives_the_stream_that_filled_it(cupy):
    h = one_bin().fill([0])
    for _ in range(3):
        with cupy.cuda.Stream(non_blocking=True):
            h.fill(cupy.zeros(1000))
    assert (one_bin() + h).values().get().tolist() == [3001]


def test_gpu_data_does_not_move_a_histogram_that_has_a_device_or_that_it_fails_to_fill(torch_on_gpu):
    x = torch_on_gpu.zeros(1, device="cuda")
    with pytest.raises(ValueError, match=r"^device: expected cuda:0, where samples lies, found cpu"):
        one_bin(device="cpu").fill(x)
    h = one_bin().fill([0], weights=[2**63 - 1])
    with pytest.raises(ValueError, match="fit"):
        h.fill(x)
    assert (h.device, type(h.values())) == ("cpu", np.ndarray)
