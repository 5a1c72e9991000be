"""From the `bins=` and `range=` of `histogramdd` to an axis for each dimension."""

import numbers
from typing import Any

import numpy as np

from ogive import _core
from ogive._arrays.arguments import is_sequence
from ogive._arrays.dtypes import numpy_dtype
from ogive._axes.axes import Edges
from ogive._errors import arguments_named, bad_value
from ogive._histogram.arguments import Tally
from ogive._histogram.bins import axis_of, bin_count

#: The most dimensions that a NumPy array, and so the result, can have.
MAX_DIMENSIONS = 64


def column_count(shape: tuple[int, ...]) -> int:
    if len(shape) > 2 or not 1 <= shape[1] <= MAX_DIMENSIONS:
        raise bad_value("sample", f"shape (n, d) with d from 1 to {MAX_DIMENSIONS}", str(shape))
    return shape[1]


def is_listed(bins: Any) -> bool:
    """An axis has a length too, but is one entry."""
    return is_sequence(bins) and not isinstance(bins, Edges)


def per_dimension(bins: Any, ranges: Any, dimensions: int) -> tuple[list[Any], list[Any]]:
    each_bins = _one_each("bins", bins, dimensions) if is_listed(bins) else [bins] * dimensions
    each_range = [None] * dimensions if ranges is None else _one_each("range", ranges, dimensions)
    return each_bins, each_range


def _one_each(name: str, values: Any, dimensions: int) -> list[Any]:
    if not is_listed(values) or len(values) != dimensions:
        found = len(values) if is_listed(values) else repr(values)
        raise bad_value(name, f"an entry for each of {dimensions} dimensions", str(found))
    return list(values)


def axes_of(each_bins: list[Any], each_range: list[Any], tally: Tally) -> list[Edges]:
    numeric = [numpy_dtype(view.dtype) for view in tally.views if view.dtype is not _core.DType.time64]
    stacked = np.result_type(bool, *numeric)
    names = [
        {"samples": column.name, "bins": f"bins[{i}]", "edges": f"bins[{i}]", "range": f"range[{i}]"}
        for i, column in enumerate(tally.columns)
    ]
    counts, axes = [], []
    for i, bins in enumerate(each_bins):
        with arguments_named(names[i]):
            if isinstance(bins, numbers.Real) and bins < 1:
                raise bad_value("bins", "a positive integer", str(bins))
            counts.append(bin_count(bins))
    tally.check_size(counts)
    for i, (bins, limits) in enumerate(zip(each_bins, each_range, strict=True)):
        with arguments_named(names[i]):
            axes.append(axis_of(bins, limits, tally, i, stacked))
    return axes
