"""The C++ library's main operations, for callers who manage queues and events themselves.

Operations read views and write to an output view. They return an `Event`, and do not block on a GPU queue.
"""

from typing import Any

from ogive._arrays.call import plain_operand
from ogive._core import (
    ArrayView,
    Axis,
    Bandwidth,
    BandwidthRule,
    BinaryOp,
    DType,
    Event,
    Interval,
    KdeOptions,
    Kernel,
    Queue,
    Selection,
    Side,
    adjacent_difference,
    diff,
    diff_shape,
    histogram,
    histogram_shape,
    histogramdd,
    kde,
    sum_dtype,
)

__all__ = [
    "ArrayView",
    "Axis",
    "Bandwidth",
    "BandwidthRule",
    "BinaryOp",
    "DType",
    "Event",
    "Interval",
    "KdeOptions",
    "Kernel",
    "Queue",
    "Selection",
    "Side",
    "adjacent_difference",
    "diff",
    "diff_shape",
    "histogram",
    "histogram_shape",
    "histogramdd",
    "kde",
    "sum_dtype",
    "view",
]


def view(array: Any) -> ArrayView:
    """A view of an array of any supported library. It keeps the array alive until its work has ended."""
    operand = plain_operand("array", array)
    found = operand.view
    if operand.on_host:
        return found
    return ArrayView.of_pointer(
        found.address, found.dtype, found.shape, found.strides, found.device, found.writable, operand.array
    )
