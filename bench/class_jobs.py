"""The classes of work. Each turns a `Draw` into a job: a call of Ogive, its check and its rivals."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from class_inputs import CHUNK, DTYPES, Axis, Draw, NumPyArrays, Problem, describe_axis
from class_oracle import (
    cell_chunks,
    cells_of,
    check_histogram,
    check_totals,
    nominal_edges,
    require,
    result_shape,
)
from timing import rival

import ogive

Call = Callable[[], Any]
boost_histogram, fast_histogram = rival("boost_histogram"), rival("fast_histogram")
cv2, ihist = rival("cv2"), rival("ihist")
#: How many calls make up one job of small fills or of image patches.
SMALL_CALLS = 50


@dataclasses.dataclass
class Rival:
    name: str
    #: None if the library is not installed.
    call: Call | None
    #: The same call on a `share` of the samples, from which the time of a slow rival is scaled up.
    trial: Call | None = None
    share: float = 1


@dataclasses.dataclass
class Job:
    description: str
    call: Call
    #: Checks the result of the first call, and raises if it is wrong.
    check: Callable[[Any], None]
    #: The bytes of the inputs and the outputs, each counted once.
    traffic: int
    rivals: list[Rival]
    #: Whether the inputs cross from the host to a GPU, so that the ceiling is an upload.
    uploads: bool = False


@dataclasses.dataclass
class WorkClass:
    title: str
    draw: Callable[[Draw], Job]
    #: Whether the worst job is the one furthest from the ceiling, or else from its rival.
    by_ceiling: bool = False


# Ogive's calls.


def histogram(problem: Problem, **options: Any) -> tuple[Any, list[Any]]:
    """The totals and each axis's edges, by `histogram` for one column and by `histogramdd` for more."""
    bins = [axis.irregular or axis.bins for axis in problem.axes]
    ranges = [None if axis.irregular else axis.range for axis in problem.axes]
    options.update(weights=problem.weights, where=problem.where)
    if len(bins) > 1:
        return ogive.histogramdd(
            problem.columns if problem.table is None else problem.table, bins, ranges, **options
        )
    x = problem.columns[0]
    reduced = None if problem.kept is None else tuple(i for i in range(x.ndim) if i != problem.kept)
    totals, edges = ogive.histogram(x, bins[0], ranges[0], axis=reduced, **options)
    return totals, [edges]


def histogram_job(arrays: NumPyArrays, problem: Problem, rivals: list[Rival], **options: Any) -> Job:
    narrow = problem.weights is not None and len(problem.axes) == 1  # `histogramdd` always returns 8 bytes
    output_bytes = math.prod(result_shape(problem, False)) * (problem.weights.itemsize if narrow else 8)
    return Job(
        f"histogram of {problem.description}",
        functools.partial(histogram, problem, **options),
        lambda result: check_histogram(arrays, problem, *result),
        problem.input_bytes + output_bytes,
        rivals,
    )


def split(problem: Problem, parts: int) -> list[Problem]:
    step = len(problem.columns[0]) // parts
    return [problem.part(i * step, (i + 1) * step) for i in range(parts)]


def fill_job(
    arrays: NumPyArrays, problem: Problem, rivals: list[Rival], fills: int = 1, **options: Any
) -> Job:
    """Adds the samples to a `Histogram` that exists already, in `fills` equal parts."""
    axes, parts = [axis.reusable() for axis in problem.axes], split(problem, fills)
    target = ogive.Histogram(*axes, **options)

    def call() -> None:
        for part in parts:
            samples = part.columns if part.table is None else [part.table]
            target.fill(*samples, weights=part.weights, where=part.where)

    def check(_: None) -> None:
        edges = [arrays.cast(axis.edges, "float64") for axis in axes]
        check_totals(arrays, problem, edges, target.values(True), target.variances(True), flow=True)

    # A fill writes no more cells than it has samples.
    written = min(math.prod(result_shape(problem, True)), len(problem.columns[0]))
    traffic = problem.input_bytes + written * (8 if problem.weights is None else 16)
    name = f"{fills} fills, together of" if fills > 1 else "fill of"
    return Job(f"{name} {problem.description}", call, check, traffic, rivals)


def bincount_job(draw: Draw, problem: Problem, **options: Any) -> Job:
    arrays, (x,), bins = draw.arrays, problem.columns, problem.axes[0].bins
    least = bins if draw.chance(0.5) else 0

    def check(totals: Any) -> None:
        length = max(least, int(x.max()) + 1)
        exact = dataclasses.replace(problem, axes=[Axis(length, (0, length))])
        check_totals(arrays, exact, [arrays.arange(0, length + 1, "float64")], totals)

    def theirs(part: Problem) -> Any:
        return arrays.xp.bincount(part.columns[0], weights=part.weights, minlength=least)

    name = f"{arrays.xp.__name__}.bincount"
    return Job(
        f"bincount of {problem.description}{', minlength given' * bool(least)}",
        lambda: ogive.bincount(x, problem.weights, least, **options),
        check,
        problem.input_bytes + 8 * bins,
        [
            Rival(name, lambda: theirs(problem))
            if arrays.device == "cpu"
            else with_trial(name, theirs, problem)
        ],
    )


# The GPU's classes.


def with_trial(name: str, call: Callable[[Problem], Any], problem: Problem) -> Rival:
    length = len(problem.columns[0])
    head = max(1, length // 8)
    return Rival(name, lambda: call(problem), lambda: call(problem.part(0, head)), head / length)


def tensor_rivals(arrays: NumPyArrays, problem: Problem, fill: bool = False) -> list[Rival]:
    """The same job from PyTorch's own operations, and by `histc` where that can do it."""
    xp, x, axis = arrays.xp, problem.columns[0], problem.axes[0]
    wide = any(column.itemsize == 8 for column in problem.columns)
    edges = nominal_edges(arrays, problem, "float64" if wide else "float32")

    def composed(part: Problem) -> list[Any]:
        cell, weights = cells_of(arrays, part, edges, fill)
        terms = [weights, weights * weights] if fill and weights is not None else [weights]
        return [
            xp.bincount(cell, weights=each, minlength=math.prod(result_shape(part, fill))) for each in terms
        ]

    rivals = [with_trial(f"{xp.__name__}.searchsorted + bincount", composed, problem)]
    extras = [problem.weights, problem.where, problem.kept, axis.irregular]
    plain = len(problem.axes) == 1 and not fill and all(extra is None for extra in extras)
    if plain and xp is not np and x.dtype in (xp.float32, xp.float64):
        rivals.append(
            with_trial("torch.histc", lambda p: xp.histc(p.columns[0], axis.bins, *axis.range), problem)
        )
    return rivals


def channels(draw: Draw, interleaved: bool) -> Problem:
    """A histogram for each channel of an (H, W, C) image or of an (N, C, H, W) batch."""
    count = draw.choice([3, 3, 4]) if interleaved else draw.between(3, 64)
    bins = draw.between(16, 256)
    dtype = "uint8" if interleaved and draw.chance(0.6) else draw.dtype(bins)
    axis = draw.axis(256 if dtype == "uint8" else bins, dtype, irregular=False)
    pixels = draw.size // (count * DTYPES[dtype][0])
    if interleaved:
        width = math.isqrt(pixels) | 1
        return draw.batch((max(1, pixels // width), width, count), 2, dtype, axis)
    side = min(draw.between(28, 300), math.isqrt(pixels))
    return draw.batch((pixels // side**2, count, side, side), 1, dtype, axis)


def gpu_counts(draw: Draw) -> Job:
    form = draw.in_turn(["columns", "fill", "NCHW", "columns", "interleaved", "columns"])
    problem = (
        draw.columns(10, 32_768) if form in ("columns", "fill") else channels(draw, form == "interleaved")
    )
    make = fill_job if form == "fill" else histogram_job
    return make(draw.arrays, problem, tensor_rivals(draw.arrays, problem, form == "fill"))


def gpu_many_counts(draw: Draw, low: int, high: int) -> Job:
    # Every third job is one that `histc`, by far the best rival, can do.
    problem = draw.columns(low, high, plain=draw.in_turn([True, False, False]))
    return histogram_job(draw.arrays, problem, tensor_rivals(draw.arrays, problem))


def gpu_weights(draw: Draw, fill: bool) -> Job:
    problem = draw.columns(10, 4096, weighted=True)
    return (fill_job if fill else histogram_job)(
        draw.arrays, problem, tensor_rivals(draw.arrays, problem, fill)
    )


def gpu_many_weights(draw: Draw) -> Job:
    arrays, xp = draw.arrays, draw.arrays.xp
    if draw.in_turn([True, False]):
        return bincount_job(draw, draw.integers(10**4, 10**6, weighted=True))
    problem = draw.columns(10**4, 10**6, weighted=True)
    # The rival has a head start: it is given the int32 cell index of each sample that counts.
    cell, weights = zip(*cell_chunks(arrays, problem, nominal_edges(arrays, problem), False), strict=True)
    ready = Problem("", [arrays.cast(xp.concatenate(cell), "int32")], [], 0, xp.concatenate(weights))
    cells = math.prod(result_shape(problem, False))

    def theirs(part: Problem) -> Any:
        return xp.bincount(part.columns[0], weights=part.weights, minlength=cells)

    return histogram_job(
        arrays, problem, [with_trial(f"{xp.__name__}.bincount of ready indices", theirs, ready)]
    )


def gpu_rows(draw: Draw) -> Job:
    length, bins = draw.between(30, 300), draw.between(5, 64)
    dtype = draw.dtype(bins)
    rows = draw.size // (length * DTYPES[dtype][0] + 8 * bins) | 1  # the counts may outweigh the samples
    problem = draw.batch((rows, length), 0, dtype, draw.axis(bins, dtype, draw.chance(0.3)))
    return histogram_job(draw.arrays, problem, tensor_rivals(draw.arrays, problem))


def gpu_digitize(draw: Draw) -> Job:
    arrays, bins, right = draw.arrays, draw.between(10, 10_000), draw.chance(0.3)
    dtype, distribution, side = draw.dtype(bins), draw.distribution(), "left" if right else "right"
    axis, width = draw.axis(bins, dtype, draw.chance(0.5)), DTYPES[dtype][0] + 8
    n = 2 * draw.size // width | 1
    x, edges = draw.samples(arrays.zeros(n, dtype), distribution, axis), axis.reusable().edges
    exact, narrow = (
        arrays.cast(edges, "float64"),
        arrays.cast(edges, "float64" if x.itemsize == 8 else "float32"),
    )

    def check(indices: Any) -> None:
        require(tuple(indices.shape) == (n,), "shape")
        for start in range(0, n, CHUNK):
            expected = arrays.xp.searchsorted(
                exact, arrays.cast(x[start : start + CHUNK], "float64"), side=side
            )
            require((indices[start : start + CHUNK] == expected).all(), "indices")

    return Job(
        f"digitize of {n:,} {distribution} {dtype}, {describe_axis(axis)} bins{', right' * right}",
        lambda: ogive.digitize(x, edges, right),
        check,
        n * width,
        [Rival(f"{arrays.xp.__name__}.searchsorted", lambda: arrays.xp.searchsorted(narrow, x, side=side))],
    )


def gpu_diff(draw: Draw) -> Job:
    arrays, dtype, dimensions = draw.arrays, draw.dtype(), draw.in_turn([1, 2, 3, 2])
    n = draw.size // DTYPES[dtype][0]
    inner = [draw.between(3, max(3, round(n ** (1 / dimensions)))) for _ in range(dimensions - 1)]
    shape = (n // math.prod(inner) | 1, *inner)
    order, along = 2 if dimensions == 1 else draw.choice([1, 2]), draw.choice(range(dimensions))
    flat = draw.samples(arrays.zeros(math.prod(shape), dtype), "uniform", Axis(1, DTYPES[dtype][2]))
    x, before = flat.reshape(shape), (slice(None),) * along

    def check(result: Any) -> None:
        expected = x
        for _ in range(order):
            expected = expected[(*before, slice(1, None))] - expected[(*before, slice(None, -1))]
        require(result.shape == expected.shape and (result == expected).all(), "differences")

    return Job(
        f"diff of {shape} {dtype}, n = {order}, axis {along}",
        lambda: ogive.diff(x, order, along),
        check,
        x.nbytes + x.nbytes // shape[along] * (shape[along] - order),
        [Rival(f"{arrays.xp.__name__}.diff", lambda: arrays.xp.diff(x, order, along))],
    )


def gpu_pageable(draw: Draw) -> Job:
    """Samples are drawn and checked on the device, and Ogive gets NumPy copies of them."""
    arrays, xp = draw.arrays, draw.arrays.xp
    draw.size //= 4  # the speed of a stream does not depend on its length, and uploads are slow
    draw.dtypes = [name for name in draw.dtypes if name != "bfloat16"]  # NumPy has none
    draw.strided = False
    problem = draw.columns(10, 4096, weighted=draw.chance(0.3))
    optional = {name: getattr(problem, name) for name in ("weights", "where", "table")}
    copies = {name: arrays.download(array) for name, array in optional.items() if array is not None}
    separate = [] if "table" in copies else [arrays.download(column) for column in problem.columns]
    host = dataclasses.replace(problem, columns=separate or list(copies["table"].T), **copies)

    def upload() -> list[Any]:
        return [xp.from_numpy(array).to(arrays.device) for array in [*separate, *copies.values()]]

    job = histogram_job(arrays, problem, [Rival("PyTorch's upload alone", None if xp is np else upload)])
    return dataclasses.replace(job, call=lambda: histogram(host, device=arrays.device), uploads=True)


GPU_CLASSES = {
    "counts": WorkClass("Counts in up to 32,768 cells", gpu_counts, True),
    "weights": WorkClass("Weights in up to 4,096 cells", lambda draw: gpu_weights(draw, False), True),
    "weighted-fill": WorkClass(
        "The same with variances, by `fill`", lambda draw: gpu_weights(draw, True), True
    ),
    "counts-large": WorkClass(
        "Counts in 10^5 to 4 x 10^6 cells", lambda draw: gpu_many_counts(draw, 10**5, 4 * 10**6), True
    ),
    "counts-huge": WorkClass(
        "Counts in 4 x 10^6 to 2^24 cells", lambda draw: gpu_many_counts(draw, 4 * 10**6, 1 << 24)
    ),
    "weights-large": WorkClass("Weights in 10^4 to 10^6 cells", gpu_many_weights),
    "rows": WorkClass("Rows of 30 to 300 samples", gpu_rows, True),
    "digitize": WorkClass("Among 10 to 10,000 edges", gpu_digitize, True),
    "diff": WorkClass("With n = 2 or along any axis", gpu_diff, True),
    "pageable": WorkClass('Pageable NumPy input with `device="cuda"`', gpu_pageable),
}


# The CPU's classes. Every call has one thread, and a job has `size / 4` samples whatever their dtype.


def selected(problem: Problem, array: Any) -> Any:
    """The rivals take no mask, so their time includes copying the samples that it keeps."""
    return array if array is None or problem.where is None else array[problem.where]


def boost_axes(problem: Problem) -> list[Any]:
    kinds = boost_histogram.axis
    return [
        kinds.Variable(axis.irregular.edges) if axis.irregular else kinds.Regular(axis.bins, *axis.range)
        for axis in problem.axes
    ]


def boost_rival(problem: Problem, fills: int = 0) -> Rival:
    """A new histogram for each call, or else `fills` fills of one that exists already."""
    if not (bh := boost_histogram):
        return Rival("boost-histogram", None)
    axes = boost_axes(problem)
    storage = bh.storage.Double() if problem.weights is None else bh.storage.Weight()
    kept, parts = bh.Histogram(*axes, storage=storage), split(problem, fills or 1)

    def call() -> None:
        target = kept if fills else bh.Histogram(*axes, storage=storage)
        for part in parts:
            target.fill(*(selected(part, x) for x in part.columns), weight=selected(part, part.weights))

    return Rival("boost-histogram", call)


def fast_histogram_rival(problem: Problem) -> Rival:
    bins, ranges = [axis.bins for axis in problem.axes], [axis.range for axis in problem.axes]

    def call() -> Any:
        columns = [selected(problem, x) for x in problem.columns]
        if len(columns) == 1:
            return fast_histogram.histogram1d(columns[0], bins[0], ranges[0])
        if len(columns) == 2:
            return fast_histogram.histogram2d(*columns, bins, ranges)
        return fast_histogram.histogramdd(columns, bins, ranges)

    return Rival("fast-histogram", fast_histogram and call)


def cpu_counts(draw: Draw) -> Job:
    problem, fill = draw.columns(10, 10**6, samples=draw.size // 4 | 1), draw.in_turn([False, False, True])
    rivals = [boost_rival(problem, fills=int(fill))]
    if not any(axis.irregular for axis in problem.axes):
        rivals.append(fast_histogram_rival(problem))
    return (fill_job if fill else histogram_job)(draw.arrays, problem, rivals, threads=1)


def cpu_weighted_fill(draw: Draw) -> Job:
    problem = draw.columns(10, 10**5, weighted=True, samples=draw.size // 4 | 1)
    return fill_job(draw.arrays, problem, [boost_rival(problem, 1)], threads=1)


def cpu_small_fills(draw: Draw) -> Job:
    problem = draw.columns(100, 10**6, weighted=True, samples=SMALL_CALLS * draw.between(100, 1000))
    return fill_job(draw.arrays, problem, [boost_rival(problem, SMALL_CALLS)], SMALL_CALLS, threads=1)


def cpu_bincount(draw: Draw, weighted: bool) -> Job:
    return bincount_job(
        draw, draw.integers(10, 10**6, weighted=weighted, samples=draw.size // 4 | 1), threads=1
    )


def image_rivals(images: list[np.ndarray], bits: int, mask: np.ndarray | None) -> list[Rival]:
    """A histogram for each channel of each (H, W, C) image. OpenCV takes a call for each channel."""
    size, span, count = [1 << bits], [0, 1 << bits], images[0].shape[2]

    def interleaved() -> list[Any]:
        return [cv2.calcHist([image], [c], mask, size, span) for image in images for c in range(count)]

    def planar() -> list[Any]:
        return [
            cv2.calcHist([plane], [0], mask, size, span) for image in images for plane in cv2.split(image)
        ]

    def by_ihist() -> list[Any]:
        return [ihist.histogram(image, bits=bits, mask=mask, parallel=False) for image in images]

    rivals = [Rival("OpenCV", cv2 and interleaved), Rival("ihist", ihist and by_ihist)]
    return [*rivals, Rival("OpenCV", cv2 and planar)] if count > 1 else rivals


def cpu_images(draw: Draw) -> Job:
    if cv2:
        cv2.setNumThreads(1)
    arrays, form = draw.arrays, draw.in_turn(["mask", "cube", "uint16", "patches"])
    count = 3 if form == "cube" else draw.choice([1, 3])
    bits = draw.choice([10, 12, 16]) if form == "uint16" or (form == "mask" and draw.chance(0.3)) else 8
    width = int(math.sqrt(draw.size / 4 / count) * draw.random.uniform(1, 1.4)) | 1
    height, axis = draw.size // (4 * count * width) | 1, Axis(1 << bits, (0, 1 << bits))
    problem = draw.batch((height, width, count), 2, "uint8" if bits == 8 else "uint16", axis, outliers=False)
    image, mask = problem.columns[0], None

    if form == "cube":
        bins, table = draw.choice([8, 10, 16, 32, 64]), image.reshape(-1, 3)
        description = f"{problem.description.rpartition(', ')[0]}, colour cube of {bins}^3 bins"
        cube = Problem(description, list(table.T), [Axis(bins, (0, 256))] * 3, image.nbytes, table=table)
        theirs = cv2 and (lambda: cv2.calcHist([image], [0, 1, 2], None, [bins] * 3, [0, 256] * 3))
        return histogram_job(arrays, cube, [Rival("OpenCV", theirs)], threads=1)

    if form == "patches":
        side = min(draw.between(15, 130), height, width)
        corners = draw.random.integers(0, [height - side + 1, width - side + 1], (SMALL_CALLS, 2))
        views = [image[y : y + side, x : x + side] for y, x in corners]
        patches = [dataclasses.replace(problem, columns=[view]) for view in views]

        def check(results: list[Any]) -> None:
            for patch, (counts, edges) in zip(patches, results, strict=True):
                check_histogram(arrays, patch, counts, [edges])

        return Job(
            f"{SMALL_CALLS} histograms of {side} x {side} patches of {problem.description}",
            lambda: [ogive.histogram(view, 256, (0, 256), axis=(0, 1), threads=1) for view in views],
            check,
            SMALL_CALLS * count * (side * side + 8 * 256),
            image_rivals(views, bits, None),
        )

    if form == "mask":
        flat, name = draw.mask(height * width)
        problem.where, mask = flat.reshape(height, width, 1), flat.reshape(height, width) * np.uint8(255)
        problem.description += f", {name}"
        problem.input_bytes += flat.nbytes
    return histogram_job(arrays, problem, image_rivals([image], bits, mask), threads=1)


CPU_CLASSES = {
    "counts": WorkClass("Counts of 1 to 4 columns, by `fill` too", cpu_counts),
    "weighted-fill": WorkClass("Weighted `fill`, with variances", cpu_weighted_fill),
    "small-fills": WorkClass("Weighted fills of 100 to 1,000 samples, in 100 to 10^6 cells", cpu_small_fills),
    "bincount": WorkClass("Counts in 10 to 10^6 bins", lambda draw: cpu_bincount(draw, False)),
    "bincount-weights": WorkClass("The same with weights", lambda draw: cpu_bincount(draw, True)),
    "images": WorkClass("Masks, colour cubes, uint16 and patches", cpu_images),
}
