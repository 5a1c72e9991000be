"""SciPy's own tests of gaussian_kde, from the installed package, with Ogive's class in place of SciPy's."""

import contextlib
import importlib
import inspect
import sys
from unittest import mock

import numpy as np
import pytest
from scipy import stats

import ogive

SCIPYS_CLASS = stats.gaussian_kde
SOURCES = {inspect.getfile(SCIPYS_CLASS): "scipy", inspect.getfile(ogive.gaussian_kde.pdf): "ogive"}


class OnDevice(ogive.gaussian_kde):
    """Takes its device from the class, as do the tests' subclasses that skip __init__."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options, device=type(self).device)


with mock.patch.object(stats, "gaussian_kde", OnDevice):  # the module derives classes from it
    suite = importlib.import_module("scipy.stats.tests.test_kdeoth")
globals().update({name: test for name, test in vars(suite).items() if name.startswith("test_")})

#: The tests that must fail because they match the wording of an error. test_gaussian_kde.py has their cases.
WORDED_DIFFERENTLY = [
    "test_fewer_points_than_dimensions_gh17436",
    "test_marginal_iv",
    "test_pdf_logpdf_validation",
    "test_singular_data_covariance_gh10205",
]


@contextlib.contextmanager
def classes_used():
    """Those of SOURCES in which any function starts, by whatever name it was reached."""
    used = set()

    def note(frame, event, _):
        if event == "call" and frame.f_code.co_filename in SOURCES:
            used.add(SOURCES[frame.f_code.co_filename])

    previous = sys.getprofile()
    sys.setprofile(note)
    try:
        yield used
    finally:
        sys.setprofile(previous)


@pytest.fixture(autouse=True)
def _ogive_for_scipy(request, monkeypatch, device):
    parameters = request.node.callspec.params
    for name in ("float96", "float128"):
        if name in parameters.values() and not hasattr(np, name):
            pytest.skip(f"this platform has no {name}")
    if parameters.get("dtype") == "float128":
        request.applymarker(pytest.mark.xfail(raises=TypeError, reason="long double is refused", strict=True))
    if request.node.originalname in WORDED_DIFFERENTLY:
        reason = "the error is worded differently"
        request.applymarker(pytest.mark.xfail(raises=AssertionError, reason=reason, strict=True))
    monkeypatch.setattr(stats, "gaussian_kde", OnDevice)
    monkeypatch.setattr(OnDevice, "device", device)
    with classes_used() as used:
        yield
    assert used == {"ogive"}


def test_a_use_of_scipys_own_class_would_be_noticed():
    with classes_used() as used:
        SCIPYS_CLASS([0, 1])
    assert used == {"scipy"}
    assert stats.gaussian_kde([0, 1]).n == 2
