"""NumPy's quantile functions."""

from typing import Any

import numpy as np

from ogive._api.metadata_rules import for_quantile
from ogive._arrays.libraries.dask import any_dask
from ogive._arrays.libraries.wrappers import all_plain, any_wrapped, named_axis
from ogive._errors import argument_names
from ogive._histogram.arguments import Dimensions
from ogive._statistics.quantile import Quantiles, quantile_in_memory


def quantile(
    a: Any,
    q: Any,
    axis: Dimensions = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Any = None,
    where: Any = None,
    device: Any = None,
    threads: int | None = None,
) -> Any:
    """The quantiles of an array, from its true order statistics. The array is neither sorted nor copied.

    Args:
        a: Values of any shape, strides and real or time dtype. A NaN makes the quantiles of its row NaN.
        q: A number from 0 to 1, or an array of them.
        axis: The dimensions to reduce, by default all.
        out: An array of the result's shape to write to.
        overwrite_input: Ignored, since `a` is never changed.
        method: Any of NumPy's, such as "nearest" or "median_unbiased".
        keepdims: Keep the reduced dimensions, with length 1.
        weights: Finite and not negative, in the shape of `a` or of its `axis`. Only for "inverted_cdf".
        where: Take only the values where this is not 0. It broadcasts to the shape of `a`.
        device: Where to run host arrays, such as "cuda". Device arrays stay on their own device.
        threads: The most CPU threads to use. By default, one for each core.

    Returns:
        The dimensions of `q` and then those that `axis` leaves, with NumPy's dtype, in the library and on the
        device of `a`. A row with no values gives NaN, or an error if the dtype has none.
    """
    wanted = Quantiles.of(q, method, skip_nan=False, weighted=weights is not None)
    return _quantile(a, wanted, axis, out, keepdims, weights, where, device, threads)


def nanquantile(
    a: Any,
    q: Any,
    axis: Dimensions = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Any = None,
    where: Any = None,
    device: Any = None,
    threads: int | None = None,
) -> Any:
    """`quantile` of the values that are not NaN or NaT."""
    wanted = Quantiles.of(q, method, skip_nan=True, weighted=weights is not None)
    return _quantile(a, wanted, axis, out, keepdims, weights, where, device, threads)


def percentile(
    a: Any,
    q: Any,
    axis: Dimensions = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Any = None,
    where: Any = None,
    device: Any = None,
    threads: int | None = None,
) -> Any:
    """`quantile` for `q` from 0 to 100."""
    wanted = Quantiles.of(q, method, skip_nan=False, weighted=weights is not None, percent=True)
    return _quantile(a, wanted, axis, out, keepdims, weights, where, device, threads)


def nanpercentile(
    a: Any,
    q: Any,
    axis: Dimensions = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Any = None,
    where: Any = None,
    device: Any = None,
    threads: int | None = None,
) -> Any:
    """`percentile` of the values that are not NaN or NaT."""
    wanted = Quantiles.of(q, method, skip_nan=True, weighted=weights is not None, percent=True)
    return _quantile(a, wanted, axis, out, keepdims, weights, where, device, threads)


def median(
    a: Any,
    axis: Dimensions = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
    *,
    where: Any = None,
    device: Any = None,
    threads: int | None = None,
) -> Any:
    """The middle value, or the mean of the two in the middle. The arguments are those of `quantile`."""
    return _quantile(a, Quantiles.median(skip_nan=False), axis, out, keepdims, None, where, device, threads)


def nanmedian(
    a: Any,
    axis: Dimensions = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
    *,
    where: Any = None,
    device: Any = None,
    threads: int | None = None,
) -> Any:
    """`median` of the values that are not NaN or NaT."""
    return _quantile(a, Quantiles.median(skip_nan=True), axis, out, keepdims, None, where, device, threads)


@argument_names(values="a", samples="a")
def _quantile(
    a: Any,
    wanted: Quantiles,
    axis: Any,
    out: Any,
    keepdims: Any,
    weights: Any,
    where: Any,
    device: Any,
    threads: int | None,
) -> Any:
    keepdims = bool(keepdims) and keepdims is not getattr(np, "_NoValue")  # noqa: B009
    if not all_plain(a, weights, where, out):
        if any_wrapped(a, weights, where, out):
            axis = named_axis(axis, a)
            a, weights, where = for_quantile(a, weights, where, out)
        if any_dask(a, weights, where):
            from ogive._dask.quantile import lazy_quantile

            return lazy_quantile(a, wanted, axis, out, keepdims, weights, where, device, threads)
    result = quantile_in_memory(a, wanted, axis, out, keepdims, weights, where, device, threads)
    return result if out is None else out
