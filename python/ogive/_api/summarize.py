"""`summarize`: several statistics of a value in each bin."""

from typing import Any

from ogive._api.metadata_rules import for_summarize
from ogive._arrays.arguments import is_sequence
from ogive._arrays.libraries import as_result, library_of
from ogive._arrays.libraries.dask import any_dask
from ogive._arrays.libraries.wrappers import all_plain, any_wrapped, named_axis
from ogive._core import HistogramArguments
from ogive._errors import argument_names
from ogive._histogram.arguments import Dimensions, copied_edges, values_operand
from ogive._histogram.bins import axes_for, columns_of, has_category, one_for_each, with_codes
from ogive._statistics.summary import Key, Wanted, summarize_in_memory


@argument_names(samples="sample", q="statistics", totals="values")
def summarize(
    sample: Any,
    values: Any,
    statistics: Any = ("count", "mean", "std"),
    bins: Any = 10,
    range: Any = None,
    weights: Any = None,
    ddof: float = 0,
    skip_nan: bool = False,
    axis: Dimensions = None,
    where: Any = None,
    *,
    device: Any = None,
    threads: int | None = None,
) -> tuple[dict[Key, Any], list[Any]]:
    """Statistics of the values of the samples in each bin, with the same bits on every device.

    Counts and extremes are exact, sums are rounded once, and a mean or spread is within 2 ulp at any offset.

    Args:
        sample: The coordinates that are binned, as for `histogramdd`. An array in the shape of `values` is
            one coordinate.
        values: A value for each sample, or a list of such arrays, which adds a dimension to the results.
        statistics: Any of "count", "sum", "mean", "var", "std", "min", "max", "median", and quantiles
            from 0 to 1.
        bins: As for `histogramdd`. With one coordinate, also just its edges.
        range: As for `histogramdd`. With one coordinate, also just its `(min, max)`.
        weights: They broadcast to the samples, and do not affect "count", "min" or "max". Quantiles are
            NumPy's "linear" without weights, and "inverted_cdf" with them.
        ddof: The variance is divided by `n - ddof`, or with weights by `sum(w) - ddof * sum(w**2) / sum(w)`.
        skip_nan: Leave out the samples whose value is NaN. Otherwise one spoils its own bin.
        axis: The dimensions of the samples to reduce, by default all. The others lead in the results.
        where: Take only the samples where this is not 0. It broadcasts to a coordinate.
        device: Where to run host arrays, such as "cuda". Device arrays stay on their own device.
        threads: The most CPU threads to use. By default, one for each core.

    Returns:
        An array for each statistic, and a list of each dimension's edges. Counts and sums of integers are
        integers, extremes have the dtype of the values, and the rest are float64. An empty bin has count and
        sum 0, and NaN for the rest; for integers, its "min" is the dtype's greatest value and its "max"
        the least.
    """
    wanted = Wanted.of(statistics, ddof, skip_nan)
    is_stacked = isinstance(values, list | tuple) and bool(values) and is_sequence(values[0])
    named = {f"values[{i}]": each for i, each in enumerate(values)} if is_stacked else {"values": values}
    shape = getattr(sample, "shape", ())
    if (
        len(shape) > 1
        and shape == getattr(next(iter(named.values())), "shape", None)
        and not hasattr(sample, "columns")
    ):
        sample = [sample]
    if not all_plain(sample, values, bins, range, weights, where):
        if any_wrapped(sample, values, bins, range, weights, where):
            axis = named_axis(
                axis, *sample if isinstance(sample, list | tuple) else [sample], *named.values()
            )
            sample, named, bins, range, weights, where = for_summarize(  # noqa: A001
                sample, named, bins, range, weights, where
            )
        if any_dask(sample, list(named.values()), weights, where):
            from ogive._dask.summary import lazy_summarize

            return lazy_summarize(
                sample, named, is_stacked, wanted, bins, range, weights, axis, where, device, threads
            )

    if has_category(bins):
        sample, bins = with_codes(sample, bins)
    columns = columns_of(sample)
    operands = [values_operand(name, each) for name, each in named.items()]
    calls = [
        HistogramArguments(columns, weights, axis, where, None, device, threads, None, each)
        for each in operands
    ]
    plain = calls[0]
    if operands[0].nulls:  # a null value leaves its sample out, but does not change the edges
        unmasked = values_operand(operands[0].name, operands[0].array)
        plain = HistogramArguments(columns, weights, axis, where, None, device, threads, None, unmasked)
    axes = axes_for(*one_for_each(bins, range, len(columns)), plain, True)
    results = [
        summarize_in_memory(args, each.array.dtype, axes.core, wanted)
        for args, each in zip(calls, operands, strict=True)
    ]
    joined = map(_stacked, zip(*results, strict=True)) if is_stacked else results[0]
    found = {key: as_result(str(key), array) for key, array in zip(wanted.keys, joined, strict=True)}
    return found, [copied_edges(calls[0], each) for each in axes.edges]


def _stacked(arrays: tuple[Any, ...]) -> Any:
    library = library_of(arrays[0].__class__)
    with library.computing():
        return library.namespace(arrays[0]).stack(arrays)
