"""Exact histograms, kernel density estimates and adjacent differences on CPU SIMD and GPUs."""

from ogive import checks, core
from ogive._adjacent_difference import adjacent_difference
from ogive._axes import Edges, Even, Log
from ogive._bincount import bincount
from ogive._core import DeviceError, devices
from ogive._diff import diff
from ogive._digitize import digitize
from ogive._dtypes import supported_dtypes
from ogive._gaussian_kde import gaussian_kde
from ogive._histogram import histogram, histogram_bin_edges
from ogive._histogram_class import Histogram
from ogive._histogramdd import histogram2d, histogramdd
from ogive._kde import kde, kde_bandwidth
from ogive._kde_grid import kde_grid

__version__ = "0.1.0"

__all__ = [
    "DeviceError",
    "Edges",
    "Even",
    "Histogram",
    "Log",
    "adjacent_difference",
    "bincount",
    "checks",
    "core",
    "devices",
    "diff",
    "digitize",
    "gaussian_kde",
    "histogram",
    "histogram2d",
    "histogram_bin_edges",
    "histogramdd",
    "kde",
    "kde_bandwidth",
    "kde_grid",
    "supported_dtypes",
]


# A pickle names its class's module, and the private ones may be renamed.
for _class in (DeviceError, Edges, Even, Histogram, Log, gaussian_kde):
    _class.__module__ = __name__
