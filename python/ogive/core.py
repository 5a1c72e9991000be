"""The C++ library's own interface, for callers who manage queues and events themselves.

Operations take views and write into one. They return an `Event`, and do not block on a GPU queue.
"""

from typing import Any

from ogive import _core
from ogive._call import Operand
from ogive._core import (
    ArrayView,
    Axis,
    Bandwidth,
    BandwidthRule,
    BinaryOp,
    BinRule,
    DType,
    Event,
    GridAxis,
    Interval,
    KdeOptions,
    Kernel,
    Queue,
    Selection,
    Side,
    adjacent_difference,
    bincount,
    bincount_length,
    choose_bandwidth,
    choose_bins,
    covering_grid,
    diff,
    diff_shape,
    digitize,
    histogram,
    histogram_shape,
    histogramdd,
    kde,
    kde_grid,
    kde_mass,
    sample_range,
    sample_spread,
    sum_dtype,
)
from ogive._dtypes import Supported

__all__ = [
    "ArrayView",
    "Axis",
    "Bandwidth",
    "BandwidthRule",
    "BinRule",
    "BinaryOp",
    "DType",
    "Event",
    "GridAxis",
    "Interval",
    "KdeOptions",
    "Kernel",
    "Queue",
    "Selection",
    "Side",
    "adjacent_difference",
    "bincount",
    "bincount_length",
    "choose_bandwidth",
    "choose_bins",
    "covering_grid",
    "diff",
    "diff_shape",
    "digitize",
    "histogram",
    "histogram_shape",
    "histogramdd",
    "kde",
    "kde_grid",
    "kde_mass",
    "sample_range",
    "sample_spread",
    "sum_dtype",
    "supported_dtypes",
    "view",
]

_SUPPORTED: dict[str, Supported] = {
    "histogram": _core.histogram_dtypes,
    "weights": _core.weight_dtypes,
    "bincount": _core.bincount_dtypes,
    "digitize": _core.histogram_dtypes,
    "kde": _core.kde_dtypes,
    "adjacent_difference": _core.adjacent_difference_dtypes,
    "diff": _core.diff_dtypes,
}


def view(array: Any) -> ArrayView:
    """A view of an array of any supported library, which keeps the array alive until its work has ended."""
    operand = Operand("array", array)
    found = operand.view
    if operand.on_host:
        return found
    return ArrayView.of_pointer(
        found.address, found.dtype, found.shape, found.strides, found.device, found.writable, array
    )


def supported_dtypes(operation: str) -> list[str]:
    """The element types that an operation takes, or with "weights" those of a histogram's weights.

    "time64" stands for datetime64 and timedelta64.
    """
    if operation not in _SUPPORTED:
        raise ValueError(
            f"operation: expected one of {', '.join(map(repr, _SUPPORTED))}; found {operation!r}"
        )
    return [dtype.name for dtype in _SUPPORTED[operation]()]
