"""NumPy's and SciPy's own tests, from the installed packages, with Ogive's functions in place of theirs."""

import importlib
import re

import numpy as np
import pytest

import ogive

function_base, nanfunctions = (
    importlib.import_module(f"numpy.lib.tests.test_{name}") for name in ("function_base", "nanfunctions")
)
binned = importlib.import_module("scipy.stats.tests.test_binned_statistic")
#: Where the tests look up each function.
NAMES = {
    np: ["quantile", "percentile", "median", "nanquantile", "nanpercentile", "nanmedian"],
    binned: ["binned_statistic", "binned_statistic_2d", "binned_statistic_dd"],
}

TestMedian = function_base.TestMedian
TestPercentile = function_base.TestPercentile
TestQuantile = function_base.TestQuantile
TestNanMedian = nanfunctions.TestNanFunctions_Median
TestNanPercentile = nanfunctions.TestNanFunctions_Percentile
TestNanQuantile = nanfunctions.TestNanFunctions_Quantile
TestBinnedStatistic = binned.TestBinnedStatistic


#: For each deliberate difference, the tests that it may fail, and what they then raise.
DIFFERENCES = {
    "objects, long double and complex order are refused": (
        r"test_(object|\w*[Ff]raction|linear_nan_1D|lower_higher|midpoint|nearest|nan_err|dd_all)",
        TypeError,
    ),
    "no warning of an empty or all-NaN row": (
        r"test_(allnans|empty)",
        (AssertionError, IndexError, pytest.fail.Exception),
    ),
    "results are plain arrays": (r"test_subclass2?", AssertionError),
    "the error is worded differently": (
        r"test_(nan_q|quantile_weights_raises_\w+|dd_range_errors)",
        AssertionError,
    ),
    "weights whose sum overflows are taken": (
        r"test_inf_zeroes_err",
        (AssertionError, TypeError, pytest.fail.Exception),
    ),
    "edges need only differ": (r"test_dd_zero_dedges", pytest.fail.Exception),
}


@pytest.fixture(autouse=True)
def _ogive_for_rivals(request, monkeypatch):
    for reason, (tests, raises) in DIFFERENCES.items():
        if re.fullmatch(tests, request.node.originalname):
            request.applymarker(pytest.mark.xfail(raises=raises, reason=reason, strict=False))
    for module, names in NAMES.items():
        for name in names:
            monkeypatch.setattr(module, name, getattr(ogive, name))


def test_the_suites_reach_ogive():
    assert (function_base.np.median, binned.binned_statistic) == (ogive.median, ogive.binned_statistic)
