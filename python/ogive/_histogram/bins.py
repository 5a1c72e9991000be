"""From the `bins=` and `range=` arguments to an axis for each dimension, by NumPy's conventions.

Call whatever compares limits through `_core.in_ieee_mode`, since the caller may be flushing denormals.
"""

import itertools
import math
import numbers
import sys
import traceback
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.arguments import choice, is_sequence, on_host, positive_int32, real_number, scalar
from ogive._arrays.call import Operand, table_columns, to_host, to_numpy
from ogive._arrays.dtypes import is_time, numpy_dtype, require_dtype
from ogive._arrays.libraries import library_of
from ogive._arrays.libraries.tables import column_name
from ogive._axes.axes import Edges
from ogive._axes.cache import AxisCache
from ogive._axes.category import Category
from ogive._axes.times import as_times, even_time_edges, ticks_up
from ogive._core import HistogramArguments
from ogive._errors import argument_error, arguments_named, bad_type, bad_value
from ogive._histogram.arguments import TIMES, CallAxes, call_axes, samples_operand

#: The most dimensions that a NumPy array, and so the result, can have.
MAX_DIMENSIONS = 64
#: bool loses every promotion, so as the samples' dtype it leaves the dtype of the edges to the limits.
_WEAKEST = np.dtype(bool)
_cache = AxisCache[CallAxes]()


def axes_for(bins: Any, range: Any, args: HistogramArguments, joint: bool) -> CallAxes:
    """The axes of `histogram`, or with `joint` of `histogramdd`. They come from the cache if possible."""
    key = _core.cache_key(Edges, bins, range, args.dtypes, 1 if joint else 0)
    return _cache.get(key) or _new_axes(key, bins, range, args, joint)


def _new_axes(key: bytes | None, bins: Any, range: Any, args: HistogramArguments, joint: bool) -> CallAxes:
    dtypes = args.dtypes
    each_bins, each_range = per_dimension(bins, range, len(dtypes)) if joint else ([bins], [range])
    if any(
        limits is None and not is_sequence(each) for each, limits in zip(each_bins, each_range, strict=True)
    ):
        key = None  # an axis depends on the samples
    axes = call_axes(
        args,
        _core.in_ieee_mode(axes_of, each_bins, each_range, args)
        if joint
        else [_core.in_ieee_mode(axis_of, bins, range, args)],
    )
    if TIMES not in dtypes:  # the key lacks their unit
        _cache.keep(key, axes, {id(axis): len(axis) for axis in axes.edges})
    return axes


def bin_count(bins: Any) -> int:
    """How many bins a number, edges or an axis stand for, without making any edges."""
    if isinstance(bins, Edges):
        if bins.grow:
            raise bad_value(
                "bins", "an axis that does not grow", "one that does", "fill a Histogram or a Profile"
            )
        return len(bins)
    if is_sequence(bins):
        count = max(len(bins if hasattr(bins, "__len__") else on_host("bins", bins)) - 1, 1)
    else:
        count = positive_int32("bins", bins)
    _core.Axis._check_bins(count)
    return count


def axis_of(bins: Any, range: Any, args: HistogramArguments, column: int = 0, stacked: Any = None) -> Edges:
    """The axis for one column of samples.

    numpy.histogram promotes the limits with the samples' dtype to get the dtype of the edges. histogramdd
    uses the limits alone, and finds automatic ones after stacking the columns. Pass the dtype of that stack
    as `stacked` to get histogramdd's edges.
    """
    dtype, view = args.columns[column].array.dtype, args.views[column]
    count, found = _count_by_rule(bins, range, args) if isinstance(bins, str) else (bin_count(bins), None)
    args.result_shape([count])  # refuses a result that is too large, before its edges are made
    if isinstance(bins, Edges):
        return bins
    if is_sequence(bins):
        return _given_axis(as_times("bins", bins, dtype) if is_time(dtype) else bins)

    if range is None:
        found = found or _core.sample_range(args.queue, view, (), args.selection)
    if is_time(dtype):
        first, last = (found or (0, 0)) if range is None else _tick_limits(range, dtype)
        return Edges(even_time_edges(count, int(first), int(last), dtype))
    own = numpy_dtype(view.dtype)
    if range is None:
        lo, hi = automatic_limits(*found, own if stacked is None else stacked) if found else (0, 1)
    else:
        lo, hi = given_limits(range)
    return even_axis(count, lo, hi, own if stacked is None else _WEAKEST)


def rule_and_span(
    name: str, range: Any, args: HistogramArguments
) -> tuple[_core.BinRule, tuple[float, float] | None]:
    """A bin rule, and the limits of the samples that it looks at."""
    rule = choice("bins", name, _core.BinRule)
    if args.weighted:
        raise bad_type("bins", "a number of bins or edges for weighted samples", repr(name))
    if range is None:
        return rule, None
    dtype = args.columns[0].array.dtype
    if is_time(dtype):
        return rule, _tick_limits(range, dtype)
    lo, hi = even_axis(1, *given_limits(range), numpy_dtype(args.views[0].dtype)).edges.tolist()
    return rule, (lo, hi)


def _count_by_rule(name: str, range: Any, args: HistogramArguments) -> tuple[int, tuple[float, float] | None]:
    """The number of bins, and the least and greatest sample if there is no `range`."""
    rule, span = rule_and_span(name, range, args)
    queue, view, selection = args.queue, args.views[0], args.selection
    found = _core.sample_range(queue, view, (), selection) if span is None else None
    return chosen_count(*_core.choose_bins(queue, view, rule, span, (), selection, found)), found


def chosen_count(count: int, at_search_limit: bool) -> int:
    if at_search_limit:
        warnings.warn(
            "bins: Stone's rule chose the most bins that it tries, so their number may be suboptimal",
            RuntimeWarning,
            stacklevel=_frames_inside_ogive() + 1,
        )
    return count


def _frames_inside_ogive() -> int:
    """How many of the calls that led to the caller, itself included, are Ogive's own."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))
    return len(
        list(
            itertools.takewhile(
                lambda frame: frame.f_globals.get("__name__", "").startswith("ogive."), frames
            )
        )
    )


def _tick_limits(range: Any, dtype: np.dtype[Any]) -> tuple[int, int]:
    """The limits in ticks of `dtype`, rounded inward, which leaves the same samples inside."""
    ticks, whole = ticks_up("range", as_times("range", given_limits(range), dtype), dtype)
    return int(ticks[0]), int(ticks[1]) - (0 if whole[1] else 1)


def given_limits(range: Any) -> tuple[Any, Any]:
    try:
        lo, hi = range if hasattr(range, "__len__") else on_host("range", range)
    except (TypeError, ValueError):
        raise bad_value("range", "(min, max)", repr(range)) from None
    return scalar("range", _without_gradient(lo)), scalar("range", _without_gradient(hi))


def _without_gradient(limit: Any) -> Any:
    return library_of(limit.__class__).without_gradient(limit)


def automatic_limits(lo: float, hi: float, dtype: np.dtype[Any]) -> tuple[Any, Any]:
    """The least and greatest sample as limits of NumPy's type. Large integers are rounded outward."""
    if not (math.isfinite(lo) and math.isfinite(hi)):
        raise argument_error(
            "samples", f"an automatic range needs finite samples, found [{lo}, {hi}]; give a range"
        )
    low, high = _limit(lo, -math.inf), _limit(hi, math.inf)
    return (dtype.type(low), dtype.type(high)) if dtype.kind == "f" else (low, high)


def _limit(value: Any, outward: float) -> Any:
    """`real_number`, except that an integer, of any size, is rounded to float64 towards `outward`."""
    number = real_number("range", value)
    if not isinstance(value, numbers.Integral):
        return number
    nearest, exact = float(number), int(value)
    if not (nearest > exact if outward < 0 else nearest < exact):
        return number
    further = math.nextafter(nearest, outward)
    return np.float64(further) if isinstance(number, np.generic) else further


def _checked_limits(lo: Any, hi: Any) -> tuple[Any, Any]:
    low, high = _limit(lo, -math.inf), _limit(hi, math.inf)
    if not (math.isfinite(low) and math.isfinite(high)):
        raise bad_value("range", "finite limits", f"[{low}, {high}]")
    integers = isinstance(lo, numbers.Integral) and isinstance(hi, numbers.Integral)
    if int(lo) > int(hi) if integers else float(low) > float(high):
        raise bad_value(
            "range", "(min, max), where max must be larger than min or equal to it", f"[{lo}, {hi}]"
        )
    return low, high


def even_axis(bins: int, lo: Any, hi: Any, dtype: np.dtype[Any]) -> Edges:
    """Even bins for samples of `dtype`, from the cache if possible."""
    key = _core.cache_key(Edges, bins, lo, hi, dtype.char.encode())
    return _cached(key, lambda: _new_even_axis(bins, lo, hi, dtype))


def _cached(key: bytes | None, make: Callable[[], Edges]) -> Edges:
    if known := _cache.get(key):
        return known.edges[0]
    axis = make()
    _cache.keep(key, CallAxes([axis], [axis._axis]), {id(axis): len(axis)})
    return axis


def _new_even_axis(bins: int, lo: Any, hi: Any, dtype: np.dtype[Any]) -> Edges:
    lo, hi = _checked_limits(lo, hi)
    # Equal limits are widened by 0.5, which in NumPy makes integer limits float64.
    first, last = (lo + 0.0, hi + 0.0) if float(lo) == float(hi) else (lo, hi)
    types = _float_type(first), _float_type(last), _float_type(first, last), _float_type(first, last, dtype)
    if found := _core.even_edges(bins, float(lo), float(hi), *types):
        return Edges(to_numpy(found[0]).astype(numpy_dtype(found[1]), copy=False))
    raise bad_value(
        "bins",
        "edges that float64 tells apart",
        f"{bins} bins over [{lo}, {hi}]. Too many bins for data range",
    )


def _float_type(*operands: Any) -> _core.DType:
    """The dtype in which NumPy does floating-point arithmetic on these."""
    return require_dtype("range", np.result_type(*operands, 0.0), _core.histogram_dtypes)


def host_edges(bins: Any) -> NDArray[Any]:
    """Given edges of any library as a NumPy array."""
    given = Operand("bins", bins, _core.histogram_dtypes, detached=True)
    if len(given.view.shape) != 1:
        raise bad_value("bins", "edges, which must be 1d", f"shape {given.view.shape}")
    return to_host(given)


def _given_axis(edges: Any) -> Edges:
    values = host_edges(edges)
    return _cached(_core.cache_key(Edges, values), lambda: Edges(values))


def column_count(shape: tuple[int, ...]) -> int:
    """The number of coordinates of points whose last dimension holds them."""
    if not 1 <= shape[-1] <= MAX_DIMENSIONS:
        raise bad_value("sample", f"shape (n, d) with d from 1 to {MAX_DIMENSIONS}", str(shape))
    return shape[-1]


def columns_of(sample: Any) -> list[Operand]:
    """The coordinates in the `sample` of `histogramdd`."""
    if isinstance(sample, list | tuple) and sample and is_sequence(sample[0]):
        if len(sample) > MAX_DIMENSIONS:
            raise bad_value(
                "sample",
                f"at most {MAX_DIMENSIONS} columns",
                str(len(sample)),
                "pass a list of points as an array",
            )
        return [samples_operand(f"sample[{i}]", column) for i, column in enumerate(sample)]
    if columns := table_columns("sample", sample, _core.histogram_dtypes):
        column_count((*columns[0].shape, len(columns)))
        return columns
    points = samples_operand("sample", sample)
    shape = points.shape
    return [points] if len(shape) < 2 else [points.column(i) for i in range(column_count(shape))]


def has_category(bins: Any) -> bool:
    if isinstance(bins, list | tuple):
        return len(bins) <= MAX_DIMENSIONS and Category in map(type, bins)
    return isinstance(bins, Category)


def with_codes(sample: Any, bins: Any) -> tuple[Any, Any]:
    """The `sample` and `bins` of `histogramdd`, with codes in place of a category's strings.

    `sample` may also be a dict, which names its columns.
    """
    if isinstance(sample, dict):
        columns = list(sample.items())
    elif isinstance(sample, list | tuple) and sample and is_sequence(sample[0]):
        columns = [(f"sample[{i}]", column) for i, column in enumerate(sample)]
    elif table := library_of(sample.__class__).columns("sample", sample):
        columns = [(column_name("sample", name), column) for name, column in table]
    elif len(getattr(sample, "shape", ())) < 2:
        columns = [("sample", sample)]
    else:
        return sample, bins
    pairs = [
        each._encoded(*column) if isinstance(each, Category) else (column[1], each)
        for column, each in zip(columns, per_dimension(bins, None, len(columns))[0], strict=True)
    ]
    return [column for column, _ in pairs], [each for _, each in pairs]


def is_listed(bins: Any) -> bool:
    """Whether `bins` is a sequence other than an axis, which has a length too."""
    return is_sequence(bins) and not isinstance(bins, Edges)


def per_dimension(bins: Any, ranges: Any, dimensions: int) -> tuple[list[Any], list[Any]]:
    each_bins = _one_each("bins", bins, dimensions) if is_listed(bins) else [bins] * dimensions
    each_range = [None] * dimensions if ranges is None else _one_each("range", ranges, dimensions)
    return each_bins, each_range


def one_for_each(bins: Any, limits: Any, dimensions: int) -> tuple[Any, Any]:
    """Puts the edges and the range of a lone coordinate in lists, as `histogramdd` takes them."""
    if dimensions == 1 and is_listed(bins) and len(bins) > 1:
        bins = [bins]
    return bins, [limits] if dimensions == 1 and is_sequence(limits) and len(limits) == 2 else limits


def _one_each(name: str, values: Any, dimensions: int) -> list[Any]:
    if not is_listed(values) or len(values) != dimensions:
        found = len(values) if is_listed(values) else repr(values)
        raise bad_value(name, f"an entry for each of {dimensions} dimensions", str(found))
    return list(values)


def axes_of(each_bins: list[Any], each_range: list[Any], args: HistogramArguments) -> list[Edges]:
    """The axes of `histogramdd`. The size of the result is checked before any edges are made."""
    numeric = [numpy_dtype(view.dtype) for view in args.views if view.dtype is not _core.DType.time64]
    stacked = np.result_type(bool, *numeric)
    names = [
        {"samples": column.name, "bins": f"bins[{i}]", "edges": f"bins[{i}]", "range": f"range[{i}]"}
        for i, column in enumerate(args.columns)
    ]
    counts, axes = [], []
    for i, bins in enumerate(each_bins):
        with arguments_named(names[i]):
            if isinstance(bins, numbers.Real) and bins < 1:
                raise bad_value("bins", "a positive integer", str(bins))
            counts.append(bin_count(bins))
    args.result_shape(counts)
    for i, (bins, limits) in enumerate(zip(each_bins, each_range, strict=True)):
        with arguments_named(names[i]):
            axes.append(axis_of(bins, limits, args, i, stacked))
    return axes
