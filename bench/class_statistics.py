"""The classes of work for statistics of each bin and for quantiles. Their checks count, and do not select."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from class_inputs import CHUNK, DTYPES, Axis, Draw, NumPyArrays, Problem
from class_jobs import Job, Rival, WorkClass, boost_axes, boost_histogram, selected, with_trial
from class_oracle import cell_chunks, check_totals, nominal_edges, require, result_shape
from timing import rival

import ogive

cupy, scipy_stats = rival("cupy"), rival("scipy.stats")


def sample_count(draw: Draw) -> int:
    """A CPU job has a sample for every 4 bytes. For a GPU, 0 leaves the number to the bytes."""
    return draw.size // 4 | 1 if draw.arrays.device == "cpu" else 0


def threads(draw: Draw) -> dict[str, int]:
    return {"threads": 1} if draw.arrays.device == "cpu" else {}


# Statistics of each bin. A problem's `weights` serve as its values.


def binned_values(draw: Draw) -> Problem:
    problem = draw.columns(10, 4096, weighted=True, samples=sample_count(draw))
    return dataclasses.replace(problem, description=problem.description.replace("weights", "values"))


def check_bins(arrays: NumPyArrays, problem: Problem, found: dict[str, Any], edges: Sequence[Any]) -> None:
    xp, cells = arrays.xp, math.prod(result_shape(problem, False))
    flat = {key: arrays.cast(each, "float64").reshape(-1) for key, each in found.items()}
    edges = [arrays.cast(ends, "float64") for ends in edges]
    if "count" in found:
        check_totals(arrays, dataclasses.replace(problem, weights=None), edges, found["count"])
    sums: dict[str, Any] = {}
    copies = 256  # atomic additions to one address are slow
    for cell, narrow in cell_chunks(arrays, problem, edges, False):
        values, terms = arrays.cast(narrow, "float64"), {"n": None}
        for key in flat.keys() & {"min", "median", "max"}:
            terms |= {f"below {key}": values < flat[key][cell], f"above {key}": values > flat[key][cell]}
        if "mean" in flat:
            terms |= {"sum": values, "squares": (values - flat["mean"][cell]) ** 2}
        spread = cell * copies + arrays.arange(0, len(cell)) % copies
        for name, term in terms.items():
            weights = None if term is None else arrays.cast(term, "float64")
            total = xp.bincount(spread, weights=weights, minlength=cells * copies).reshape(cells, -1).sum(1)
            sums[name] = sums.get(name, 0) + arrays.cast(total, "float64")
    filled = sums["n"] > 0
    flat, sums = ({key: each[filled] for key, each in named.items()} for named in (flat, sums))
    n = sums["n"]
    for key, outer, inner in ("min", "below", "above"), ("max", "above", "below"):
        if key in flat:
            require((sums[f"{outer} {key}"] == 0).all() and (sums[f"{inner} {key}"] < n).all(), key)
    if "median" in flat:
        require((xp.maximum(sums["below median"], sums["above median"]) <= n / 2).all(), "median")
    if "mean" in flat:
        require(xp.allclose(flat["mean"], sums["sum"] / n, rtol=1e-9, atol=1e-12), "mean")
    if "std" in flat:
        require(xp.allclose(flat["std"] ** 2, sums["squares"] / n, rtol=1e-9, atol=1e-12), "std")


def summary_job(draw: Draw, problem: Problem, statistics: list[str], rivals: list[Rival]) -> Job:
    bins = [axis.irregular or axis.bins for axis in problem.axes]
    ranges = [None if axis.irregular else axis.range for axis in problem.axes]
    sample = problem.columns if problem.table is None else problem.table
    return Job(
        f"{', '.join(statistics)} of {problem.description}",
        lambda: ogive.summarize(
            sample, problem.weights, statistics, bins, ranges, where=problem.where, **threads(draw)
        ),
        lambda result: check_bins(draw.arrays, problem, *result),
        problem.input_bytes + 8 * len(statistics) * math.prod(result_shape(problem, False)),
        rivals,
    )


def with_ready_cells(arrays: NumPyArrays, problem: Problem) -> Problem:
    """A head start for a rival: the cell index and the value of each sample that counts."""
    cell, values = zip(*cell_chunks(arrays, problem, nominal_edges(arrays, problem), False), strict=True)
    return Problem("", [arrays.xp.concatenate(cell)], [], 0, arrays.xp.concatenate(values))


def gpu_statistics(draw: Draw, statistics: list[str]) -> Job:
    arrays, problem = draw.arrays, binned_values(draw)
    cells, dtype = math.prod(result_shape(problem, False)), f"float{8 * problem.weights.itemsize}"

    def theirs(part: Problem) -> list[Any]:
        cell, values = part.columns[0], part.weights
        if "min" in statistics:
            return [arrays.zeros(cells, dtype).scatter_reduce_(0, cell, values, f) for f in ("amin", "amax")]
        return [arrays.zeros(cells, dtype).index_add_(0, cell, each) for each in (values, values * values)]

    name = f"two {'scatter_reduce_' if 'min' in statistics else 'index_add_'} of ready indices"
    # These rivals are so slow on few cells that they are timed on a part.
    ready = with_ready_cells(arrays, problem)
    head = ready.part(0, max(1, len(ready.weights) // 64))
    share = len(head.weights) / len(ready.weights)
    tensors = Rival(name, functools.partial(theirs, ready), functools.partial(theirs, head), share)
    return summary_job(draw, problem, statistics, [Rival(name, None) if arrays.xp is np else tensors])


def gpu_bin_median(draw: Draw) -> Job:
    arrays, problem = draw.arrays, binned_values(draw)

    def by_sorting(part: Problem) -> Any:
        cell, values = cupy.from_dlpack(part.columns[0]), cupy.from_dlpack(part.weights)
        by_value = cupy.argsort(values)
        return values[by_value[cupy.argsort(cell.astype("int16")[by_value])]]

    name, ready = "CuPy's sorts of ready indices", with_ready_cells(arrays, problem)
    sorting = with_trial(name, by_sorting, ready) if cupy and arrays.device != "cpu" else Rival(name, None)
    return summary_job(draw, problem, ["median"], [sorting])


def scipy_rival(arrays: NumPyArrays, problem: Problem, statistics: list[str]) -> Rival:
    def call(part: Problem) -> None:
        sample, values = [selected(part, x) for x in part.columns], selected(part, part.weights)
        earlier = None
        for name in statistics:  # the bin numbers are found once
            earlier = scipy_stats.binned_statistic_dd(
                sample, values, name, nominal_edges(arrays, part), binned_statistic_result=earlier
            )

    return with_trial("SciPy", call, problem) if scipy_stats else Rival("SciPy", None)


def cpu_statistics(draw: Draw, choices: list[list[str]]) -> Job:
    problem, statistics = binned_values(draw), draw.in_turn(choices)
    return summary_job(draw, problem, statistics, [scipy_rival(draw.arrays, problem, statistics)])


def cpu_means(draw: Draw) -> Job:
    problem, bh = binned_values(draw), boost_histogram

    def call() -> None:
        bh.Histogram(*boost_axes(problem), storage=bh.storage.Mean()).fill(
            *(selected(problem, x) for x in problem.columns), sample=selected(problem, problem.weights)
        )

    return summary_job(
        draw, problem, ["count", "mean", "std"], [Rival("boost-histogram's Mean", bh and call)]
    )


# Quantiles of whole arrays and of rows.


def one_array(draw: Draw) -> Problem:
    dtype, distribution = draw.dtype(), draw.distribution()
    step = draw.choice([1, 1, 1, 2])
    width = step * DTYPES[dtype][0]
    n, axis = sample_count(draw) or draw.size // width | 1, Axis(1000, DTYPES[dtype][2])
    x = draw.samples(draw.arrays.zeros(n * step, dtype)[::step], distribution, axis)
    return Problem(f"{n:,} {distribution} {dtype}, stride {step}", [x], [axis], n * width)


def quantiles_job(draw: Draw) -> Job:
    arrays, problem, count = draw.arrays, one_array(draw), draw.in_turn([1, 3, 9, 2, 5])
    xp, (x,), q = arrays.xp, problem.columns, [0.5] if count == 1 else draw.random.random(count).tolist()

    def check(results: Any) -> None:
        for share, found in zip(q, results.tolist(), strict=True):
            # A result is rounded to the dtype of float samples, which moves it past no other sample.
            below = above = 0
            for start in range(0, len(x), CHUNK):
                part = arrays.cast(x[start : start + CHUNK], "float64")
                below, above = below + int((part < found).sum()), above + int((part > found).sum())
            rank = share * (len(x) - 1)
            require(below <= math.ceil(rank) and len(x) - above > math.floor(rank), "quantile")

    if xp is np:
        rivals = [Rival("numpy.quantile", lambda: np.quantile(x, q))]
    else:  # torch.quantile refuses arrays this large
        rivals = [with_trial("torch.sort", lambda part: part.columns[0].sort(), problem)]
        rivals += [with_trial("torch.median", lambda part: part.columns[0].median(), problem)] * (count == 1)
    call = functools.partial(ogive.quantile, x, q, **threads(draw))
    return Job(f"{count} quantiles of {problem.description}", call, check, problem.input_bytes, rivals)


def auto_bins_job(draw: Draw) -> Job:
    arrays, problem = draw.arrays, one_array(draw)
    (x,) = problem.columns

    def check(result: Any) -> None:
        counts, edges = result
        found = dataclasses.replace(problem, axes=[Axis(len(counts), (0, 1))])
        check_totals(arrays, found, [arrays.cast(edges, "float64")], counts)
        if arrays.xp is np and x.dtype.kind == "f":
            require(len(edges) == len(np.histogram_bin_edges(x, "auto")), "number of bins")

    return Job(
        f'histogram with bins="auto" of {problem.description}',
        lambda: ogive.histogram(x, "auto", **threads(draw)),
        check,
        problem.input_bytes,
        [Rival("numpy.histogram", lambda: np.histogram(x, "auto"))] if arrays.xp is np else [],
    )


def row_median_job(draw: Draw) -> Job:
    arrays, length, dtype = draw.arrays, draw.between(30, 100_000), draw.dtype()
    rows = max(1, (sample_count(draw) or draw.size // DTYPES[dtype][0]) // length)
    problem = draw.batch((rows, length), 0, dtype, Axis(1000, DTYPES[dtype][2]))
    (x,) = problem.columns

    def check(medians: Any) -> None:
        step = max(1, CHUNK // length)
        for start in range(0, rows, step):
            part = arrays.cast(x[start : start + step], "float64")
            found = arrays.cast(medians[start : start + step], "float64").reshape(-1, 1)
            require(
                (arrays.xp.maximum((part < found).sum(1), (part > found).sum(1)) <= length / 2).all(),
                "median",
            )

    name = f"{arrays.xp.__name__}.median"
    return Job(
        f"median of each row of {problem.description.rpartition(', ')[0]}",
        lambda: ogive.median(x, 1, **threads(draw)),
        check,
        problem.input_bytes + rows * x.itemsize,
        [Rival(name, lambda: arrays.xp.median(x, 1))],
    )


GPU_CLASSES = {
    "extremes": WorkClass(
        "Count, minimum and maximum in up to 4,096 cells",
        lambda draw: gpu_statistics(draw, ["count", "min", "max"]),
        True,
    ),
    "moments": WorkClass(
        "Mean and standard deviation in up to 4,096 cells",
        lambda draw: gpu_statistics(draw, ["mean", "std"]),
        True,
    ),
    "quantiles": WorkClass("Up to 9 quantiles of one array", quantiles_job, True),
    "auto-bins": WorkClass('A histogram with `bins="auto"`', auto_bins_job, True),
    "row-median": WorkClass("Rows of 30 to 100,000 values", row_median_job),
    "bin-median": WorkClass("The median in up to 4,096 cells", gpu_bin_median),
}
CPU_CLASSES = {
    "statistics": WorkClass(
        "Mean, standard deviation or extremes in up to 4,096 cells",
        lambda draw: cpu_statistics(draw, [["mean"], ["mean", "std"], ["min", "max"]]),
    ),
    "moments": WorkClass("Count, mean and standard deviation", cpu_means),
    "quantiles": WorkClass("Up to 9 quantiles of one array", quantiles_job),
    "auto-bins": WorkClass('A histogram with `bins="auto"`', auto_bins_job),
    "row-median": WorkClass("Rows of 30 to 100,000 values", row_median_job),
    "bin-median": WorkClass(
        "The median in up to 4,096 cells", lambda draw: cpu_statistics(draw, [["median"]])
    ),
}
