"""NumPy's own tests, from the installed package, with Ogive's functions in place of NumPy's."""

import contextlib
import functools
import gc
import importlib
import pathlib
import sys

import numpy as np
import pytest
from platforms import LONG_DOUBLE_IS_WIDE

import ogive

NAMES = ["histogram", "histogram2d", "histogramdd", "histogram_bin_edges", "bincount", "digitize"]
MODULES = histograms, function_base, twodim_base = [
    importlib.import_module(f"numpy.lib.tests.test_{name}")
    for name in ("histograms", "function_base", "twodim_base")
]

TestHistogram = histograms.TestHistogram
TestHistogramOptimBinNums = histograms.TestHistogramOptimBinNums
TestHistogramdd = histograms.TestHistogramdd
TestHistogram2d = twodim_base.TestHistogram2d
TestBincount = function_base.TestBincount
TestDigitize = function_base.TestDigitize

TestDigitize.test_large_integers_decreasing.pytestmark = []  # NumPy expects to fail it, and Ogive must pass

#: The tests that must fail, with what they raise and why.
DIFFERENCES = {
    "TestHistogram.test_bool_conversion": ((AssertionError, pytest.fail.Exception), "bool gives no warning"),
    "TestHistogram.test_exotic_weights": (TypeError, "object arrays are refused"),
    "TestHistogram2d.test_bad_length": (AssertionError, "the error is worded differently"),
    "TestHistogram2d.test_dispatch": (TypeError, "Ogive does not hand work to __array_function__"),
}
if LONG_DOUBLE_IS_WIDE:
    DIFFERENCES["TestHistogram.test_precision"] = (TypeError, "long double is refused")
#: The same for tests of what NumPy did before a release.
OUTDATED = {
    "TestHistogramOptimBinNums.test_small": ("2.1.0", AssertionError, "bins of integers are at least 1 wide"),
    "TestHistogram.test_object_array_of_0d": ("2.2.0", ValueError, "edges that collapse are refused"),
    "TestHistogramOptimBinNums.test_limited_variance": ("2.3.0", AssertionError, "the auto rule has changed"),
}
DIFFERENCES |= {
    test: (raises, reason)
    for test, (release, raises, reason) in OUTDATED.items()
    if np.lib.NumpyVersion(np.__version__) < release
}


@contextlib.contextmanager
def packages_called():
    """Those in which a function of one of NAMES starts, by whatever name it was reached."""
    folders = {package: pathlib.Path(package.__file__).parent for package in (np, ogive)}
    called = set()

    def note(frame, event, _):
        if event == "call" and frame.f_code.co_name in NAMES:
            parents = pathlib.Path(frame.f_code.co_filename).parents
            called.update(package for package, folder in folders.items() if folder in parents)

    previous = sys.getprofile()
    sys.setprofile(note)
    try:
        yield called
    finally:
        sys.setprofile(previous)


@pytest.fixture
def _ogive_for_numpy(request, monkeypatch, device):
    if difference := DIFFERENCES.get(f"{request.cls.__name__}.{request.node.originalname}"):
        request.applymarker(pytest.mark.xfail(raises=difference[0], reason=difference[1], strict=True))
    for name in NAMES:
        for module in (np, *MODULES):
            monkeypatch.setattr(
                module, name, functools.partial(getattr(ogive, name), device=device), raising=False
            )
    np.random.seed(0)  # noqa: NPY002 - the tests draw from the global generator
    # One test counts references to dtypes, which a first call caches and earlier tests' garbage holds.
    ogive.bincount([1], [1], device=device)
    if "reference" in request.node.name:
        gc.collect()
    with packages_called() as called:
        yield
    assert called == {ogive}


for suite in (
    TestHistogram,
    TestHistogramOptimBinNums,
    TestHistogramdd,
    TestHistogram2d,
    TestBincount,
    TestDigitize,
):
    pytest.mark.usefixtures("_ogive_for_numpy")(suite)


@pytest.mark.parametrize("name", NAMES)
def test_a_call_of_numpys_own_function_would_be_noticed(name):
    with packages_called() as called:
        getattr(np, name)([0, 1], 2 if name == "histogramdd" else [0, 1])
    assert called == {np}
