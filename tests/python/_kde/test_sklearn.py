import subprocess
import sys

import numpy as np
import pytest
from kde_oracle import correlated
from sklearn import neighbors
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from ogive.sklearn import KernelDensity

X, POINTS = correlated(400, 3), correlated(50, 3, seed=1) / 2
WEIGHTS = np.random.default_rng(2).random(400)
KERNELS = ["gaussian", "tophat", "epanechnikov", "exponential", "linear", "cosine"]


@parametrize_with_checks([KernelDensity(), KernelDensity(kernel="linear", bandwidth=3.0, rtol=1e-9)])
def test_scikit_learns_own_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("bandwidth", [1.5, "scott", "silverman"])
def test_scores_are_scikit_learns(kernel, bandwidth):
    ours, theirs = (
        kind(kernel=kernel, bandwidth=bandwidth).fit(X, sample_weight=WEIGHTS)
        for kind in (KernelDensity, neighbors.KernelDensity)
    )
    assert ours.bandwidth_ == pytest.approx(theirs.bandwidth_)
    assert np.exp(ours.score_samples(POINTS)) == pytest.approx(
        np.exp(theirs.score_samples(POINTS)), rel=1e-8, abs=1e-12
    )


@pytest.mark.parametrize("tolerances", [{"atol": 1e-3}, {"rtol": 1e-2}, {"atol": 1e-5, "rtol": 1e-3}])
def test_the_error_is_within_atol_plus_rtol_times_the_density(tolerances):
    rows = correlated(6000, 2)
    exact, found = (
        np.exp(KernelDensity(bandwidth=0.3, kernel="exponential", **options).fit(rows).score_samples(rows))
        for options in ({}, tolerances)
    )
    assert (found != exact).any()
    assert np.allclose(found, exact, **{"atol": 0, "rtol": 0} | tolerances)


def test_a_grid_search_chooses_scikit_learns_bandwidth():
    ours, theirs = (
        GridSearchCV(kind(), {"bandwidth": np.geomspace(0.1, 2, 7)}).fit(X)
        for kind in (KernelDensity, neighbors.KernelDensity)
    )
    assert ours.best_params_ == theirs.best_params_
    assert ours.best_score_ == pytest.approx(theirs.best_score_)


def test_draws_stay_within_the_bandwidth_of_a_compact_kernel():
    estimator = KernelDensity(kernel="linear", bandwidth=2).fit([[0, 0]])
    draws = estimator.sample(2000, random_state=0)
    assert 1.9 < np.hypot(*draws.T).max() < 2
    assert estimator.sample(random_state=0).tolist() == draws[:1].tolist()


@pytest.mark.parametrize(
    "option",
    [{"metric": "haversine"}, {"metric_params": {"p": 1}}, {"kernel": "box"}, {"bandwidth": 0}, {"rtol": -1}],
)
def test_bad_parameters_are_named(option):
    with pytest.raises(ValueError, match=f"^{next(iter(option))}: "):
        KernelDensity(**option).fit(X)


def test_scikit_learn_is_imported_only_when_it_is_used():
    program = "import sys, ogive; assert 'sklearn' not in sys.modules; ogive.sklearn.KernelDensity()"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("bandwidth", [0.1, 2])
def test_scores_stay_finite_with_atol_where_densities_leave_float64(bandwidth):
    rows = np.random.default_rng(0).normal(size=(50, 768)) / 28
    exact, found = (
        KernelDensity(bandwidth=bandwidth, atol=atol).fit(rows).score_samples(rows) for atol in (0, 1e-6)
    )
    assert found == pytest.approx(exact, abs=0.5)
