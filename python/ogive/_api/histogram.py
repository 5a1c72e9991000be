from typing import Any

from ogive import _core
from ogive._api.metadata_rules import for_histogram
from ogive._arrays.call import Operand
from ogive._arrays.libraries import as_result
from ogive._arrays.libraries.dask import any_dask
from ogive._arrays.libraries.wrappers import any_wrapped
from ogive._errors import argument_names
from ogive._histogram.arguments import Tally
from ogive._histogram.bins import axis_of
from ogive._histogram.density import density_of, refuse_density_into
from ogive._histogram.plain import plain_histogram


@argument_names(samples="a", edges="bins", totals="out")
def histogram(
    a: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Any = None,
    *,
    axis: int | tuple[int, ...] | None = None,
    where: Any = None,
    out: Any = None,
    device: Any = None,
    threads: int | None = None,
) -> tuple[Any, Any]:
    """Count the samples in each bin, or sum their weights, exactly.

    Args:
        a: Samples of any shape, strides and real or time dtype. NaN, masked and outlying ones are in no bin.
        bins: A number of even bins, a rule that chooses one (see `histogram_bin_edges`), a sequence of
            edges, or an axis such as `Even`.
        range: `(min, max)` for even bins. By default it is the range of the samples.
        density: Divide each total by the width of its bin and by the sum of the totals.
        weights: Real or complex, in the shape of `a`. A bin is the true sum of its weights, rounded once.
        axis: The dimensions to reduce, by default all. The others number histograms that share their edges.
        where: Take only the samples where this bool array is true. It broadcasts to the shape of `a`.
        out: An array of the result's shape to add the totals to. An error leaves it unchanged.
        device: Where to run host arrays, such as "cuda". Arrays on a device are computed on there.
        threads: The most CPU threads to use. By default, one for each core.

    Returns:
        The totals and the edges, as arrays of the library and on the device of `a`. Counts are int64. Sums
        have the dtype of the weights, widened to int64, uint64 or float32 if it is narrower.
    """
    no_options = density is weights is axis is where is out is device is threads is None
    if no_options and (result := plain_histogram(a, bins, range)):
        return result
    if any_wrapped(a, bins, range, weights, where, out):
        a, bins, range, weights, where = for_histogram("a", a, bins, range, weights, where, out)  # noqa: A001
    if any_dask(a, weights, where):
        from ogive._dask.histogram import lazy_histogram

        return lazy_histogram(a, bins, range, density, weights, axis, where, out, device, threads)
    if density:
        refuse_density_into(out)
    samples = Operand("a", a, _core.histogram_dtypes, masked=True)
    tally = Tally([samples], weights, axis, where, out, device, threads)
    axes = [_core.in_ieee_mode(axis_of, bins, range, tally)]
    edges = tally.edges(axes[0])  # first, since an error must leave `out` unchanged
    totals = tally.histogram(axes, tally.result_dtype(wide_counts=bool(density), wide_sums=bool(density)))
    return as_result("result", density_of(totals, axes, threads) if density else totals), edges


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
        a, bins, range, weights, where = for_histogram("a", a, bins, range, weights, where, None)  # noqa: A001
    if any_dask(a, weights, where):
        from ogive._dask.histogram import lazy_histogram

        return lazy_histogram(a, bins, range, None, weights, None, where, None, device, threads)[1]
    samples = Operand("a", a, _core.histogram_dtypes, masked=True)
    tally = Tally([samples], weights, None, where, None, device, threads)
    return tally.edges(_core.in_ieee_mode(axis_of, bins, range, tally))
