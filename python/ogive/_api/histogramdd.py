from typing import Any

from ogive import _core
from ogive._api.metadata_rules import for_histogramdd
from ogive._arrays.arguments import is_sequence
from ogive._arrays.call import Operand, table_columns
from ogive._arrays.libraries import as_result
from ogive._arrays.libraries.dask import any_dask
from ogive._arrays.libraries.wrappers import any_wrapped
from ogive._errors import argument_names, bad_value
from ogive._histogram.arguments import Tally
from ogive._histogram.density import density_of, refuse_density_into
from ogive._histogram.joint_bins import MAX_DIMENSIONS, axes_of, column_count, is_listed, per_dimension


@argument_names(totals="out")
def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Any = None,
    *,
    where: Any = None,
    out: Any = None,
    device: Any = None,
    threads: int | None = None,
) -> tuple[Any, list[Any]]:
    """The exact histogram of points in d dimensions.

    Args:
        sample: An (n, d) array, or a table, list or tuple of d columns of one shape and any mix of dtypes. A
            point is in no bin if any of its coordinates is NaN, masked, null or outlying.
        bins: A number of even bins or an axis for all dimensions, or for each a number, edges or an axis.
        range: For each dimension, `(min, max)` or None for the range of its samples.
        density: Divide each total by the volume of its bin and by the sum of the totals.
        weights: Real or complex, one for each point. A bin is the true sum of its weights, rounded once.
        where: Take only the points where this bool array is true. It broadcasts to the shape of a column.
        out: An array of the result's shape to add the totals to. An error leaves it unchanged.
        device: Where to run host arrays, such as "cuda". Arrays on a device are computed on there.
        threads: The most CPU threads to use. By default, one for each core.

    Returns:
        The totals and a list of each dimension's edges. The totals are float64, but complex128 for complex
        weights and int64 or uint64 for bool and integer ones.
    """
    if any_wrapped(sample, bins, range, weights, where, out):
        sample, bins, range, weights, where = for_histogramdd(sample, bins, range, weights, where, out)  # noqa: A001
    if any_dask(sample, weights, where):
        from ogive._dask.histogram import lazy_histogramdd

        return lazy_histogramdd(sample, bins, range, density, weights, where, out, device, threads)
    if density:
        refuse_density_into(out)
    tally = Tally(_columns_of(sample), weights, None, where, out, device, threads)
    return _histogram_of(tally, bins, range, density, threads)


@argument_names(totals="out")
def histogram2d(
    x: Any,
    y: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Any = None,
    *,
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
        (x, y), bins, range, weights, where = for_histogramdd(  # noqa: A001
            {"x": x, "y": y}, bins, range, weights, where, out
        )
    if any_dask(x, y, weights, where):
        from ogive._dask.histogram import lazy_histogram2d

        return lazy_histogram2d(x, y, bins, range, density, weights, where, out, device, threads)
    if density:
        refuse_density_into(out)
    tally = Tally([_column("x", x), _column("y", y)], weights, None, where, out, device, threads)
    totals, edges = _histogram_of(tally, bins, range, density, threads)
    return totals, edges[0], edges[1]


def _column(name: str, array: Any) -> Operand:
    return Operand(name, array, _core.histogram_dtypes, masked=True)


def _columns_of(sample: Any) -> list[Operand]:
    if isinstance(sample, list | tuple) and sample and is_sequence(sample[0]):
        if len(sample) > MAX_DIMENSIONS:
            raise bad_value(
                "sample",
                f"at most {MAX_DIMENSIONS} columns",
                str(len(sample)),
                "pass a list of points as an array",
            )
        return [_column(f"sample[{i}]", column) for i, column in enumerate(sample)]
    if columns := table_columns("sample", sample, _core.histogram_dtypes):
        column_count((*columns[0].view.shape, len(columns)))
        return columns
    points = _column("sample", sample)
    shape = points.view.shape
    return [points] if len(shape) < 2 else [points.column(i) for i in range(column_count(shape))]


def _histogram_of(
    tally: Tally, bins: Any, ranges: Any, density: bool | None, threads: int | None
) -> tuple[Any, list[Any]]:
    each_bins, each_range = per_dimension(bins, ranges, len(tally.columns))
    axes = _core.in_ieee_mode(axes_of, each_bins, each_range, tally)
    edges = [tally.edges(axis) for axis in axes]  # first, since an error must leave `out` unchanged
    totals = tally.histogram(axes, tally.result_dtype(wide_counts=True, wide_sums=True))
    return as_result("result", density_of(totals, axes, threads) if density else totals), edges
