"""Matches the numbers that are assigned to a histogram, or that scale it, with its bins."""

import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._api.indexing import Span
from ogive._arrays.libraries.wrappers import labels_of, unnamed, widest_named
from ogive._axes.axes import Edges
from ogive._axes.category import Category
from ogive._errors import bad_value
from ogive._histogram.cells import Cells
from ogive._histogram.given_cells import are_counts, host_numbers
from ogive._io.labelled import dimensions_of


def has_names(numbers: Any) -> bool:
    """Whether it is one of xarray's arrays, with other names for its dimensions than the defaults."""
    return widest_named(numbers) is not None and numbers.dims != tuple(map(unnamed, range(numbers.ndim)))


def numbers_for(axes: Sequence[Edges], name: str, numbers: Any) -> NDArray[Any]:
    """The numbers on the host, with any named dimensions arranged to broadcast against the axes."""
    if not has_names(numbers) or not any(axis.name for axis in axes):
        return host_numbers(name, numbers)
    dimensions = dimensions_of(axes)
    if not set(numbers.dims) <= set(dimensions):
        advice = "rename them, or pass the plain values to pair by position"
        raise bad_value(name, f"dimensions among {tuple(dimensions)}", str(numbers.dims), advice)
    for dimension, labels in labels_of(numbers).items():
        axis = axes[dimensions.index(str(dimension))]
        if isinstance(axis, Category) and tuple(labels) != axis.labels:
            expected = f"the labels of {dimension!r} as {reprlib.repr(axis.labels)}"
            raise bad_value(name, expected, reprlib.repr(tuple(labels)), "select them with sel")
    lacking = [each for each in dimensions if each not in numbers.dims]
    return host_numbers(name, numbers.expand_dims(lacking).transpose(*dimensions))


def block_of_numbers(spans: Sequence[Span], values: NDArray[Any]) -> tuple[list[int], Cells]:
    """The first bins and the cells of a block. Each variance is the size of its value, as for a count."""
    sliced = [span for span in spans if not span.is_single]
    if values.ndim > len(sliced):
        raise bad_value(
            "value", f"at most {len(sliced)} dimensions, one for each slice", f"shape {values.shape}"
        )
    lengths = iter([1] * (len(sliced) - values.ndim) + list(values.shape))
    first, shape, given = [], [], []
    for span in spans:
        bins, flow = span.stop - span.start, span.open_below + span.open_above
        length = 1 if span.is_single else next(lengths)
        if length not in (1, bins, bins + flow):
            with_flow = f", or {bins + flow} with flow bins" if flow else ""
            raise bad_value("value", f"a length of {bins}{with_flow}", f"{length} in shape {values.shape}")
        has_flow = length not in (1, bins)
        first.append(span.start - (has_flow and span.open_below))
        shape.append(length if has_flow else bins)
        given.append(length)
    values = np.broadcast_to(values.reshape(given), shape)
    is_count = values.dtype == np.int64 and are_counts(values)
    return first, Cells(values, None if is_count else np.abs(values.astype(np.float64)))


def require_shape(spans: Sequence[Span], shape: tuple[int, ...]) -> None:
    if shape != (wanted := tuple(span.stop - span.start for span in spans if not span.is_single)):
        raise bad_value("value", f"a histogram of shape {wanted}", str(shape))


def block_of_cells(spans: Sequence[Span], cells: Cells) -> tuple[list[int], Cells]:
    """The first bins and the block for another histogram's cells. Flow bins are written only at open ends."""
    part = tuple(
        None if span.is_single else slice(0 if span.open_below else 1, None if span.open_above else -2)
        for span in spans
    )
    variances = None if cells.variances is None else cells.variances[part]
    return [span.start - span.open_below for span in spans], Cells(cells.values[part], variances)
