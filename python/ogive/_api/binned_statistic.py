"""SciPy's `binned_statistic` functions. Each numbers the samples' bins, and summarizes by that number."""

import builtins
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive._api.digitize import digitize
from ogive._api.histogram import histogram_bin_edges
from ogive._api.metadata_rules import for_summarize
from ogive._api.summarize import summarize
from ogive._arrays.arguments import is_sequence, on_host, positive_int32, real_number
from ogive._arrays.call import Operand, to_host
from ogive._arrays.dtypes import find_dtype, number_dtypes
from ogive._arrays.libraries import library_of
from ogive._arrays.libraries.dask import any_dask
from ogive._arrays.libraries.wrappers import any_wrapped
from ogive._axes.axes import Edges, Even
from ogive._core import DType, histogram_shape
from ogive._errors import arguments_named, bad_type, bad_value
from ogive._histogram.bins import bin_count, given_limits, host_edges, is_listed, per_dimension

_NAMES = ("mean", "std", "median", "count", "sum", "min", "max")
_NUMPY_FUNCTIONS = {getattr(np, name): name for name in _NAMES if name != "count"}


class BinnedStatisticResult(NamedTuple):
    statistic: Any
    bin_edges: Any
    binnumber: Any


class BinnedStatistic2dResult(NamedTuple):
    statistic: Any
    x_edge: Any
    y_edge: Any
    binnumber: Any


class BinnedStatisticddResult(NamedTuple):
    statistic: Any
    bin_edges: list[Any]
    binnumber: Any


def binned_statistic(
    x: Any,
    values: Any,
    statistic: Any = "mean",
    bins: Any = 10,
    range: Any = None,
    *,
    device: Any = None,
    threads: int | None = None,
) -> BinnedStatisticResult:
    """SciPy's function of this name. See `binned_statistic_dd`."""
    if is_listed(bins) and len(bins) != 1:
        bins = [bins]
    limits = [range] if is_sequence(range) and len(range) == 2 else range
    with arguments_named({"sample[0]": "x", "bins[0]": "bins", "range[0]": "range"}):
        found, edges, numbers = binned_statistic_dd(
            [x], values, statistic, bins, limits, device=device, threads=threads
        )
    return BinnedStatisticResult(found, edges[0], numbers)


def binned_statistic_2d(
    x: Any,
    y: Any,
    values: Any,
    statistic: Any = "mean",
    bins: Any = 10,
    range: Any = None,
    expand_binnumbers: bool = False,
    *,
    device: Any = None,
    threads: int | None = None,
) -> BinnedStatistic2dResult:
    """SciPy's function of this name. See `binned_statistic_dd`."""
    if is_listed(bins) and len(bins) > 2:
        bins = [bins, bins]
    with arguments_named({"sample[0]": "x", "sample[1]": "y"}):
        found, edges, numbers = binned_statistic_dd(
            [x, y], values, statistic, bins, range, expand_binnumbers, device=device, threads=threads
        )
    return BinnedStatistic2dResult(found, edges[0], edges[1], numbers)


def binned_statistic_dd(
    sample: Any,
    values: Any,
    statistic: Any = "mean",
    bins: Any = 10,
    range: Any = None,
    expand_binnumbers: bool = False,
    binned_statistic_result: Any = None,
    *,
    device: Any = None,
    threads: int | None = None,
) -> BinnedStatisticddResult:
    """SciPy's function of this name, with exact bins and sums. `summarize` is faster.

    Args:
        sample: (n, d) points, or a list of d columns.
        values: One for each sample, or several rows of them. They may be complex for a sum, mean or "std".
        statistic: "mean", "std", "median", "count", "sum", "min", "max", or a function of a bin's values,
            which gets NumPy arrays on the host.
        bins: A number of even bins for all dimensions, or for each a number or edges.
        range: For each dimension `(min, max)`. By default, the range of the samples.
        expand_binnumbers: Give each sample's bin on each axis, and not one number for them all.
        binned_statistic_result: An earlier result for these samples, whose edges and bin numbers are used.
        device: Where to run host arrays, such as "cuda". Device arrays stay on their own device.
        threads: The most CPU threads to use. By default, one for each core.

    Returns:
        The statistic as float64, the edges, and each sample's bin. That is numbered in C order, with a bin
        before and after those of each axis. A NaN coordinate is in the one after.
    """
    if not callable(statistic) and (not isinstance(statistic, str) or statistic not in _NAMES):
        raise bad_value(
            "statistic",
            f"a function or one of {', '.join(map(repr, _NAMES))}",
            f"the invalid statistic {statistic!r}",
            comma=";",
        )
    statistic = (
        _NUMPY_FUNCTIONS.get(statistic, statistic)
        if callable(statistic) and statistic.__hash__
        else statistic
    )
    if any_wrapped(sample, values, bins, range):
        sample, named, bins, range, *_ = for_summarize(sample, {"values": values}, bins, range, None, None)  # noqa: A001
        values = named["values"]
    columns = _columns_of(sample)
    rows, is_stacked = _rows_of(values, columns[0], statistic)
    where = {"device": device, "threads": threads}
    if binned_statistic_result is None:
        edges, numbers = _binned(columns, bins, range, where)
    else:
        edges, numbers = _reused(binned_statistic_result, len(columns))
    extents = tuple(len(each) + 1 for each in edges)

    if callable(statistic):
        found = _by_function(statistic, numbers, rows, extents)
    else:
        found = _by_name(statistic, numbers, rows, math.prod(extents), where)
    found = _namespace(found).reshape(found, (len(rows), *extents))[
        (slice(None) if is_stacked else 0, *[slice(1, -1)] * len(extents))
    ]
    if expand_binnumbers and len(extents) > 1:
        strides = [math.prod(extents[i + 1 :]) for i in builtins.range(len(extents))]
        numbers = _namespace(numbers).stack(
            [numbers // stride % n for stride, n in zip(strides, extents, strict=True)]
        )
    return BinnedStatisticddResult(found, edges, numbers)


def _namespace(array: Any) -> Any:
    """NumPy's functions hand a Dask array to Dask."""
    return np if any_dask(array) else library_of(array.__class__).namespace(array)


def _as_array(name: str, array: Any, *, any_dtype: bool = False) -> Any:
    """An array of its own library. A list or a column becomes NumPy's, with its nulls masked."""
    if any_dask(array):
        from ogive._dask.inputs import as_lazy

        return as_lazy(name, array)
    values, nulls = library_of(array.__class__).unmask(name, array)
    if nulls is not None and not any_dtype and nulls.any():
        raise bad_value(
            name, "no masked or null samples, which have no bin number", "some", "summarize takes them"
        )
    accepted = Operand(name, values, None if any_dtype else number_dtypes).array
    return accepted if nulls is None or not any_dtype else np.ma.MaskedArray(accepted, nulls)


def _columns_of(sample: Any) -> list[Any]:
    if isinstance(sample, list | tuple) and sample and is_sequence(sample[0]):
        columns = [_as_array(f"sample[{i}]", each) for i, each in enumerate(sample)]
    elif table := library_of(sample.__class__).columns("sample", sample):
        columns = [_as_array(f"sample[{label!r}]", each) for label, each in table]
    else:
        points = _as_array("sample", sample)
        columns = [points[:, i] for i in range(points.shape[1])] if points.ndim == 2 else [points]
    for i, column in enumerate(columns):
        if column.ndim != 1 or abs(column.shape[0] - columns[0].shape[0]) > 0:
            raise bad_value(
                f"sample[{i}]",
                "a 1-D array, as long as the other coordinates",
                f"shape {tuple(column.shape)}",
            )
    return columns


def _rows_of(values: Any, like: Any, statistic: Any) -> tuple[list[Any], bool]:
    """The arrays of values, and whether they give the result a leading dimension."""
    if values is None and statistic == "count":
        return [like], False
    if isinstance(values, list | tuple) and values and is_sequence(values[0]):
        rows, is_stacked = (
            [_as_array(f"values[{i}]", each, any_dtype=True) for i, each in enumerate(values)],
            True,
        )
    else:
        array = _as_array("values", values, any_dtype=True)
        is_stacked = array.ndim == 2
        rows = [array[i] for i in range(array.shape[0])] if is_stacked else [array]
    if statistic == "count":
        return [like] * len(rows), is_stacked
    for row in rows:
        if row.ndim != 1 or abs(row.shape[0] - like.shape[0]) > 0:
            raise bad_value("values", f"one for each of {like.shape[0]} samples", f"shape {tuple(row.shape)}")
    return rows, is_stacked


def _binned(columns: Sequence[Any], bins: Any, limits: Any, where: dict[str, Any]) -> tuple[list[Any], Any]:
    """Each axis's edges, and each sample's bin number."""
    kinds = {find_dtype(column.dtype) for column in columns}
    dtype = np.dtype(np.float32 if kinds == {DType.float32} else np.float64)
    each_bins, each_range = per_dimension(bins, limits, len(columns))
    histogram_shape(
        [], [bin_count(each) + 2 for each in each_bins]
    )  # refuses too many before any edges are made
    all_edges, numbers = [], None
    for i, column in enumerate(columns):
        with arguments_named(
            {
                "a": f"sample[{i}]",
                "x": f"sample[{i}]",
                "bins": f"bins[{i}]",
                "edges": f"bins[{i}]",
                "range": f"range[{i}]",
            }
        ):
            edges = _edges(column, each_bins[i], each_range[i], dtype, where)
            if any_dask(column):
                from ogive._dask.summary import lazy_bin_numbers

                index = lazy_bin_numbers(_bin_numbers, column, edges, where)
            else:
                index = _bin_numbers(column, edges, **where)
                edges = library_of(index.__class__).from_host(index, edges)
        all_edges.append(edges)
        numbers = index if numbers is None else numbers * (len(edges) + 1) + index
    return all_edges, numbers


def _edges(column: Any, bins: Any, limits: Any, dtype: np.dtype[Any], where: dict[str, Any]) -> Any:
    if is_sequence(bins):
        return Edges(bins.edges if isinstance(bins, Edges) else host_edges(bins)).edges.astype(dtype)
    count = positive_int32("bins", bins)
    if limits is not None:
        ends = histogram_bin_edges(
            np.empty(0), 1, [float(real_number("range", each)) for each in given_limits(limits)]
        )
    else:
        ends = histogram_bin_edges(column, 1, **where)
    if any_dask(ends):
        return ends.map_blocks(_even_edges, count, dtype, chunks=((count + 1,),), meta=np.empty(0, dtype))
    return _even_edges(on_host("range", ends), count, dtype)


def _even_edges(ends: NDArray[Any], count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    edges = Even(count, *ends.tolist()).edges
    narrow = edges.astype(dtype)
    return narrow if (narrow[1:] > narrow[:-1]).all() else edges


def _bin_numbers(column: Any, edges: NDArray[Any], **where: Any) -> Any:
    closed = edges.astype(np.float64)
    closed[-1] = np.nextafter(closed[-1], np.inf)
    return digitize(column, closed, **where)


def _reused(earlier: Any, dimensions: int) -> tuple[list[Any], Any]:
    edges, numbers = getattr(earlier, "bin_edges", None), getattr(earlier, "binnumber", None)
    if not isinstance(edges, list | tuple) or len(edges) != dimensions or numbers is None:
        raise bad_value(
            "binned_statistic_result",
            f"a result of binned_statistic_dd in {dimensions} dimensions",
            type(earlier).__name__,
        )
    if numbers.ndim == 2:
        expanded, numbers = numbers, numbers[0]
        for each, index in zip(edges[1:], expanded[1:], strict=True):
            numbers = numbers * (len(each) + 1) + index
    return list(edges), numbers


def _by_name(name: str, numbers: Any, rows: Sequence[Any], cells: int, where: dict[str, Any]) -> Any:
    def of(arrays: Sequence[Any], statistic: str) -> Any:
        keys = [statistic, "count"] if statistic in ("min", "max") else [statistic]
        found, _ = summarize([numbers], list(arrays), keys, [Even(cells, 0, cells)], **where)
        result = found[statistic]
        if find_dtype(result.dtype) is not DType.float64:
            result = (
                result.astype(np.float64)
                if any_dask(result)
                else library_of(result.__class__).to_float64(result)
            )
        return _namespace(result).where(found["count"] > 0, result, math.nan) if len(keys) > 1 else result

    if not any(find_dtype(row.dtype) in (DType.complex64, DType.complex128) for row in rows):
        return of(rows, name)
    if name not in ("sum", "mean", "std"):
        raise bad_type("values", f"real numbers for the statistic {name!r}", "complex ones")
    real, imaginary = (
        of([getattr(row, part) for row in rows], name.replace("std", "var")) for part in ("real", "imag")
    )
    return (real + imaginary) ** 0.5 if name == "std" else real + 1j * imaginary


def _by_function(
    function: Callable[..., Any], numbers: Any, rows: Sequence[Any], extents: tuple[int, ...]
) -> Any:
    if any_dask(numbers, list(rows)):
        raise bad_value("statistic", "a name for Dask arrays", "a function", "compute the arrays first")
    with np.errstate(invalid="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            empty = function([])
        except Exception:
            empty = math.nan
    bins = to_host(Operand("sample", numbers))
    order = np.argsort(bins, kind="stable")
    filled, starts = np.unique(bins[order], return_index=True)
    is_inner = np.pad(np.ones([n - 2 for n in extents], bool), 1).ravel()
    results = []
    for row in rows:
        groups = np.split(
            (row if np.ma.isMaskedArray(row) else to_host(Operand("values", row)))[order], starts[1:]
        )
        results.append(
            [function(group) for number, group in zip(filled, groups, strict=False) if is_inner[number]]
        )
    is_complex = any(map(np.iscomplexobj, [empty, *results]))
    found = np.full((len(rows), is_inner.size), empty, np.complex128 if is_complex else np.float64)
    found[:, filled[is_inner[filled]]] = results
    return library_of(numbers.__class__).from_host(numbers, found)
