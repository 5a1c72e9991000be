"""Exact histograms, statistics of each bin, quantiles, kernel density estimates and adjacent differences."""

from ogive import checks, core
from ogive import xarray as xarray  # not in __all__, where it would hide the package of that name
from ogive._api.adjacent_difference import adjacent_difference
from ogive._api.bincount import bincount
from ogive._api.binned_statistic import binned_statistic, binned_statistic_2d, binned_statistic_dd
from ogive._api.density import Density
from ogive._api.diff import diff
from ogive._api.digitize import digitize
from ogive._api.gaussian_kde import gaussian_kde
from ogive._api.histogram import histogram, histogram2d, histogram_bin_edges, histogramdd
from ogive._api.histogram_class import Histogram
from ogive._api.kde import kde, kde_bandwidth, kde_grid
from ogive._api.profile import Profile
from ogive._api.quantile import median, nanmedian, nanpercentile, nanquantile, percentile, quantile
from ogive._api.summarize import summarize
from ogive._arrays.dtypes import supported_dtypes
from ogive._axes.axes import Edges, Even, Integer, Log
from ogive._axes.category import Category
from ogive._axes.tags import loc, overflow, rebin, underflow
from ogive._core import DeviceError, devices

__version__ = "0.1.0"

__all__ = [
    "Category",
    "Density",
    "DeviceError",
    "Edges",
    "Even",
    "Histogram",
    "Integer",
    "Log",
    "Profile",
    "adjacent_difference",
    "bincount",
    "binned_statistic",
    "binned_statistic_2d",
    "binned_statistic_dd",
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
    "loc",
    "median",
    "nanmedian",
    "nanpercentile",
    "nanquantile",
    "overflow",
    "percentile",
    "quantile",
    "rebin",
    "summarize",
    "supported_dtypes",
    "underflow",
]


# A pickle records its class's module. Make that `ogive`, so that private modules can be renamed.
for _class in (Category, Density, DeviceError, Edges, Even, Histogram, Integer, Log, Profile, gaussian_kde):
    _class.__module__ = __name__


def __getattr__(name: str) -> object:
    """Imports `ogive.jax`, `ogive.sklearn` or `ogive.torch`, and so that library, only when it is used."""
    if name in ("jax", "sklearn", "torch"):
        import importlib

        return importlib.import_module(f"ogive.{name}")
    raise AttributeError(f"module 'ogive' has no attribute {name!r}")
