"""NumPy's histogram functions."""

from typing import Any

import numpy as np

from ogive._api.metadata_rules import for_histogram, for_histogramdd
from ogive._arrays.call import Operand, output
from ogive._arrays.libraries import as_result
from ogive._arrays.libraries.dask import any_dask
from ogive._arrays.libraries.wrappers import all_plain, any_wrapped, named_axis
from ogive._axes.category import Category
from ogive._core import HistogramArguments
from ogive._errors import argument_names, bad_value
from ogive._histogram.arguments import Dimensions, copied_edges, samples_operand
from ogive._histogram.bins import axes_for, columns_of, has_category, is_listed, with_codes
from ogive._histogram.density import density_of
from ogive._operators.plain import try_small_histogram


@argument_names(samples="a", edges="bins", totals="out")
def histogram(
    a: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Any = None,
    *,
    axis: Dimensions = None,
    where: Any = None,
    out: Any = None,
    device: Any = None,
    threads: int | None = None,
) -> tuple[Any, Any]:
    """Count the samples in each bin, or sum their weights, exactly.

    Args:
        a: Samples of any shape, strides and real or time dtype. Those that are NaN, masked or out of
            range are in no bin.
        bins: A number of even bins, a rule that chooses one (see `histogram_bin_edges`), a sequence of
            edges, or an axis such as `Even`.
        range: `(min, max)` for even bins. By default it is the range of the samples.
        density: Divide each total by the width of its bin and by the sum of the totals.
        weights: Real or complex, which broadcast to `a`. A bin is the true sum of its weights, rounded once.
        axis: The dimensions to reduce, by number or by xarray's names, and by default all. There is a
            histogram for each index of the others, and all have the same edges.
        where: Take only the samples where this bool or uint8 array is not 0. It broadcasts to the shape of
            `a`, or is (H, W) for every channel of (H, W, C) images.
        out: An array of the result's shape to add the totals to. An error leaves it unchanged.
        device: Where to run host arrays, such as "cuda". Device arrays stay on their own device.
        threads: The most CPU threads to use. By default, one for each core.

    Returns:
        The totals and the edges, as arrays of the library and on the device of `a`. Counts are int64. Sums
        have the dtype of the weights, widened to int64, uint64 or float32 if it is narrower.
    """
    is_bare = weights is axis is where is out is device is threads is None and not density
    if (
        is_bare
        and type(a) is not np.ndarray
        and type(bins) is int
        and (found := try_small_histogram(a, bins, range))
    ):
        return found
    if not all_plain(a, bins, range, weights, where, out):
        if any_wrapped(a, bins, range, weights, where, out):
            axis = named_axis(axis, a)
            lazy = out is None
            a, bins, range, weights, where = for_histogram("a", a, bins, range, weights, where, out, lazy)  # noqa: A001
        if any_dask(a, weights, where):
            from ogive._dask.histogram import lazy_histogram

            return lazy_histogram(a, bins, range, density, weights, axis, where, out, device, threads)
    if isinstance(bins, Category):
        a, bins = bins._encoded("a", a)
    columns = [samples_operand("a", a)]
    totals, edges = _in_memory(
        columns, bins, range, density, weights, axis, where, out, device, threads, False
    )
    return totals, edges[0]


@argument_names(samples="a", edges="bins")
def histogram_bin_edges(
    a: Any,
    bins: Any = 10,
    range: Any = None,
    weights: Any = None,
    *,
    where: Any = None,
    device: Any = None,
    threads: int | None = None,
) -> Any:
    """The edges that `histogram` uses for the same arguments.

    The rules for `bins` are NumPy's: "auto", "fd", "doane", "scott", "stone", "rice", "sturges" and "sqrt".
    They look at the selected samples within `range`, and take no weights.
    """
    if any_wrapped(a, bins, range, weights, where):
        a, bins, range, weights, where = for_histogram("a", a, bins, range, weights, where, None, True)  # noqa: A001
    if any_dask(a, weights, where):
        from ogive._dask.histogram import lazy_histogram

        return lazy_histogram(a, bins, range, None, weights, None, where, None, device, threads)[1]
    args = HistogramArguments([samples_operand("a", a)], weights, None, where, None, device, threads)
    return copied_edges(args, axes_for(bins, range, args, False).edges[0])


@argument_names(totals="out")
def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Any = None,
    *,
    axis: Dimensions = None,
    where: Any = None,
    out: Any = None,
    device: Any = None,
    threads: int | None = None,
) -> tuple[Any, list[Any]]:
    """The exact histogram of points in d dimensions.

    Args:
        sample: An array whose last dimension has the d coordinates, such as (n, d) points or an (H, W, 3)
            image. Or a table, list or tuple of d columns of one shape and any mix of dtypes. A
            point is in no bin if any of its coordinates is NaN, masked, null or out of range.
        bins: A number of even bins or an axis for all dimensions, or for each a number, edges or an axis.
        range: For each dimension, `(min, max)` or None for the range of its samples.
        density: Divide each total by the volume of its bin and by the sum of the totals.
        weights: Real or complex, which broadcast to a column. A bin is the true sum of them, rounded once.
        axis: The dimensions of a column to reduce, as for `histogram`.
        where: Take only the points where this bool or uint8 array is not 0. It broadcasts to a column.
        out: An array of the result's shape to add the totals to. An error leaves it unchanged.
        device: Where to run host arrays, such as "cuda". Device arrays stay on their own device.
        threads: The most CPU threads to use. By default, one for each core.

    Returns:
        The totals and a list of each dimension's edges. The totals are float64, but complex128 for complex
        weights and int64 or uint64 for bool and integer ones.
    """
    if not all_plain(sample, bins, range, weights, where, out):
        if any_wrapped(sample, bins, range, weights, where, out):
            axis = named_axis(axis, *sample if isinstance(sample, list | tuple) else [sample])
            sample, bins, range, weights, where = for_histogramdd(sample, bins, range, weights, where, out)  # noqa: A001
        if any_dask(sample, weights, where):
            from ogive._dask.histogram import lazy_histogramdd

            return lazy_histogramdd(sample, bins, range, density, weights, axis, where, out, device, threads)
    if has_category(bins):
        sample, bins = with_codes(sample, bins)
    return _in_memory(
        columns_of(sample), bins, range, density, weights, axis, where, out, device, threads, True
    )


@argument_names(totals="out")
def histogram2d(
    x: Any,
    y: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Any = None,
    *,
    axis: Dimensions = None,
    where: Any = None,
    out: Any = None,
    device: Any = None,
    threads: int | None = None,
) -> tuple[Any, Any, Any]:
    """`histogramdd` of the columns `x` and `y`. `bins` may also be three or more edges that both share.

    Returns:
        The totals, with `x` along their first dimension, then the edges of `x` and those of `y`.
    """
    if is_listed(bins) and len(bins) > 2:
        bins = [bins, bins]
    if any_wrapped(x, y, bins, range, weights, where, out):
        axis = named_axis(axis, x, y)
        (x, y), bins, range, weights, where = for_histogramdd(  # noqa: A001
            {"x": x, "y": y}, bins, range, weights, where, out
        )
    if any_dask(x, y, weights, where):
        from ogive._dask.histogram import lazy_histogramdd

        columns = {"x": x, "y": y}
        totals, edges = lazy_histogramdd(
            columns, bins, range, density, weights, axis, where, out, device, threads
        )
    else:
        if has_category(bins):
            (x, y), bins = with_codes({"x": x, "y": y}, bins)
        operands = [samples_operand("x", x), samples_operand("y", y)]
        totals, edges = _in_memory(
            operands, bins, range, density, weights, axis, where, out, device, threads, True
        )
    return totals, edges[0], edges[1]


def _in_memory(
    columns: list[Operand],
    bins: Any,
    range: Any,
    density: bool | None,
    weights: Any,
    axis: Any,
    where: Any,
    out: Any,
    device: Any,
    threads: int | None,
    joint: bool,
) -> tuple[Any, list[Any]]:
    """`joint` selects the edges and dtypes of `histogramdd`."""
    if density and out is not None:
        raise bad_value("out", "None with density=True", "an array", "densities do not add up")
    target = None if out is None else output("out", out)
    args = HistogramArguments(columns, weights, axis, where, target, device, threads)
    axes = axes_for(bins, range, args, joint)
    # The edges are copied while a GPU is already at work, unless an error there must leave `out` unchanged.
    totals = args.histogram(axes.core, joint or bool(density)) if out is None else out
    in_numpy = out is None and type(totals) is np.ndarray
    edges = []
    for each in axes.edges:
        edges.append(each._edges.copy() if in_numpy else copied_edges(args, each))
    if out is not None:
        args.histogram(axes.core, joint)
    if density:
        totals = density_of(totals, axes.edges, threads)
    return totals if in_numpy else as_result("result", totals), edges
