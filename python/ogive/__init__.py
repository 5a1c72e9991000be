"""Exact histograms, kernel density estimates and adjacent differences on CPU SIMD and GPUs."""

from ogive import checks, core
from ogive._axes import Edges, Even
from ogive._core import DeviceError, devices
from ogive._difference import adjacent_difference
from ogive._histogram import histogram
from ogive._kde import kde
from ogive.core import supported_dtypes

__all__ = [
    "DeviceError",
    "Edges",
    "Even",
    "adjacent_difference",
    "checks",
    "core",
    "devices",
    "histogram",
    "kde",
    "supported_dtypes",
]
