import copy
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
from kde_oracle import correlated
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import ogive

DATASET = correlated(40, 3).T
WEIGHTS = np.random.default_rng(8).integers(0, 9, 40)


@pytest.fixture(params=[None, WEIGHTS], ids=["unweighted", "weighted"])
def pair(request, place):
    """Ogive's estimate and SciPy's, of the first `d` dimensions."""

    def make(d, **options):
        weights = None if request.param is None else place.put(request.param)
        ours = ogive.gaussian_kde(place.put(DATASET[:d]), None, weights, device=place.device, **options)
        return ours, stats.gaussian_kde(DATASET[:d], None, request.param)

    return make


def fetched(place, result):
    """An array on the host, once it is seen to be of the library and on the device of `place`."""
    probe = place.put([0])
    assert type(result) is type(probe)
    assert result.device == probe.device
    return place.get(result)


@pytest.mark.parametrize("method", [None, "silverman", 0.3, lambda kde: 4 / kde.n])
def test_the_attributes_are_scipys(place, pair, method):
    ours, theirs = pair(3)
    for kde in (ours, theirs):
        kde.set_bandwidth(method)
    for name in ("d", "n", "neff", "factor", "covariance", "cho_cov", "inv_cov", "log_det"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-12, err_msg=name)
    for name in ("dataset", "weights"):
        assert_allclose(fetched(place, getattr(ours, name)), getattr(theirs, name), rtol=1e-14, strict=True)


@pytest.mark.parametrize(
    ("d", "shape"), [(1, ()), (1, (5,)), (3, (3,)), (3, (1, 3)), (3, (3, 4)), (3, (3, 0))]
)
def test_points_may_have_any_shape_that_scipy_takes(place, pair, d, shape):
    ours, theirs = pair(d)
    points = np.random.default_rng(9).normal(size=shape)
    assert_allclose(fetched(place, ours(place.put(points))), theirs(points), rtol=1e-11, strict=True)
    assert_allclose(fetched(place, ours.logpdf(points)), theirs.logpdf(points), rtol=1e-11, strict=True)


def test_float32_is_computed_in_float64(place):
    narrow = DATASET.astype("f4")
    found = ogive.gaussian_kde(place.put(narrow), device=place.device)(place.put(narrow))
    wide = narrow.astype("f8")
    assert_allclose(fetched(place, found), stats.gaussian_kde(wide)(wide), rtol=1e-11, strict=True)


@pytest.mark.parametrize("d", [1, 2])
def test_the_integrals_are_scipys(place, pair, d):
    ours, theirs = pair(d)
    other = stats.gaussian_kde(correlated(9, d, seed=1).T, weights=np.arange(9))
    mean, cov = np.full(d, 0.5), np.eye(d) + 0.5
    found = ours.integrate_gaussian(place.put(mean), place.put(cov))
    assert_allclose(found, theirs.integrate_gaussian(mean, cov), rtol=1e-11)
    assert_allclose(ours.integrate_kde(other), theirs.integrate_kde(other), rtol=1e-11)
    assert_allclose(ours.integrate_kde(ours), theirs.integrate_kde(theirs), rtol=1e-11)
    box = [-1, -math.inf][:d], [0.5, 1][:d]
    assert_allclose(ours.integrate_box(*box, rng=1), theirs.integrate_box(*box), rtol=1e-4)


def test_an_interval_may_be_empty_reversed_or_nan(pair):
    ours, theirs = pair(1)
    for ends in [(-1, 2), (2, -1), (1, 1), (math.inf, math.inf), (-math.inf, math.inf), (0, math.nan)]:
        assert_allclose(ours.integrate_box_1d(*ends), theirs.integrate_box_1d(*ends), rtol=1e-12)


@pytest.mark.parametrize("source", [int, np.random.RandomState, np.random.default_rng])
def test_resample_draws_what_scipy_draws(place, pair, source):
    ours, theirs = pair(3)
    found = fetched(place, ours.resample(25, source(5)))
    assert_allclose(found, theirs.resample(25, source(5)), rtol=0, atol=1e-11, strict=True)


def test_resample_draws_as_many_as_there_are_unweighted_samples():
    assert [ogive.gaussian_kde(np.arange(n)).resample().shape for n in range(2, 12)] == [
        (1, n) for n in range(2, 12)
    ]


def test_a_marginal_keeps_the_factor_and_the_options(place, pair):
    ours, theirs = pair(3, tolerance=1e-6, threads=1)
    dimensions = np.array([-1, 0])
    marginal, expected = ours.marginal(dimensions), theirs.marginal([2, 0])(DATASET[:2])
    assert dimensions.tolist() == [-1, 0]
    assert (marginal.device, marginal.threads, marginal.tolerance) == (place.device, 1, 1e-6)
    assert_allclose(fetched(place, marginal(DATASET[:2])), expected, rtol=0, atol=2e-6 * expected.max())


@pytest.mark.parametrize("rule", ["isj", "loo"])
def test_the_rules_that_scipy_lacks_are_those_of_kde(device, rule):
    x = np.random.default_rng(4).normal(np.tile([0, 50], 100), 1)
    expected = ogive.kde_bandwidth(x, rule, weights=np.arange(200), device=device)
    assert_allclose(
        ogive.gaussian_kde(x, rule, np.arange(200), device=device).covariance, expected, rtol=1e-6
    )


def half_scott(kde):
    return kde.scotts_factor() / 2


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda kde: pickle.loads(pickle.dumps(kde))])
@pytest.mark.parametrize("method", [None, "silverman", 0.3, half_scott])
def test_a_copy_has_a_bandwidth_of_its_own(duplicate, method):
    original = ogive.gaussian_kde(DATASET, method, WEIGHTS)
    expected, twin = original(DATASET), duplicate(original)
    original.set_bandwidth(9)
    twin.set_bandwidth()
    assert_array_equal(twin(DATASET), expected)


def test_a_refused_bandwidth_changes_nothing():
    kde = ogive.gaussian_kde(DATASET, 0.3)
    with pytest.raises(ValueError, match=r"^bw_method: expected a positive"):
        kde.set_bandwidth(lambda _: -1)
    assert kde.factor == kde.covariance_factor() == 0.3


def test_a_subclass_may_set_its_own_kernel_for_singular_data():
    class Round(ogive.gaussian_kde):
        def _compute_covariance(self):
            self.covariance = self.cho_cov = np.eye(self.d)

    assert_allclose(Round(np.zeros((2, 3)), weights=[1, 2, 3])([0, 0]), [1 / math.tau], rtol=1e-12)


def test_only_a_box_of_several_dimensions_needs_scipy():
    script = """
import sys
sys.modules["scipy"] = None
import ogive
kde = ogive.gaussian_kde([[0, 1, 3], [1, 0, 2]])
kde.integrate_kde(kde), kde.resample(), kde.marginal(0).integrate_box(0, 1)
try:
    kde.integrate_box([0, 0], [1, 1])
except ImportError as error:
    print(error)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "pip install 'ogive[scipy]'" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"dataset": []}, ValueError, "dataset: expected at least 2 samples"),
        ({"dataset": [0, 1, math.nan]}, ValueError, "dataset: expected finite"),
        ({"dataset": DATASET.T}, ValueError, r"dataset: expected a sample in each column.*dataset\.T"),
        ({"dataset": np.ones((2, 3, 4))}, ValueError, "dataset: expected at most 2 dimensions"),
        ({"dataset": np.ones(3, "M8[s]")}, TypeError, "dataset: expected one of the dtypes"),
        ({"dataset": [1, 1, 1]}, np.linalg.LinAlgError, "dataset: .*singular"),
        ({"dataset": [[0, 1], [1, 3]]}, np.linalg.LinAlgError, "dataset: .*singular"),
        ({"weights": [0, 1, 0]}, np.linalg.LinAlgError, "dataset: .*singular"),
        ({"weights": [1, 1]}, ValueError, "weights: .* each column of dataset"),
        ({"weights": [1, 1, -1]}, ValueError, "weights: .*none negative"),
        ({"weights": [1, 1, math.nan]}, ValueError, "weights: expected finite"),
        ({"weights": [0, 0, 0]}, ValueError, "weights: .*not all zero"),
        ({"bw_method": 0}, ValueError, "bw_method: expected a positive"),
        ({"bw_method": [1, 2]}, ValueError, "bw_method: expected a number, a function"),
        ({"dataset": DATASET, "bw_method": "isj"}, ValueError, "bw_method: "),
        ({"tolerance": 2}, ValueError, "tolerance: expected a number from 0 to below 1"),
    ],
)
def test_bad_input_is_named(device, arguments, error, message):
    with pytest.raises(error, match=f"^{message}"):
        ogive.gaussian_kde(**{"dataset": [0, 1, 3], "device": device, **arguments})


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("logpdf", [DATASET.T], r"points: expected shape \(3, m\).*transposing"),
        ("integrate_gaussian", [[0, 0], np.eye(3)], "mean: expected 3 numbers"),
        ("integrate_gaussian", [[0, 0, 0], 1], r"cov: expected shape \(3, 3\)"),
        ("integrate_gaussian", [[0, 0, 0], -9 * np.eye(3)], "cov: expected a positive definite"),
        ("integrate_box_1d", [0, 1], "dataset: expected 1 dimension"),
        ("integrate_box", [[0, 0], 1], "low_bounds: expected a number for each of 3"),
        ("integrate_kde", [stats.gaussian_kde([0, 1])], "other: expected dimension 3"),
        ("resample", [-1], "size: expected 0 or more"),
        ("resample", [1, "x"], "seed: expected an integer"),
        ("marginal", [[1, 2.5]], "dimensions: expected one or more integers"),
        ("marginal", [[2, -1]], "dimensions: expected each at most once"),
        ("marginal", [[0, -4]], "dimensions: expected indices from -3 to 2"),
    ],
)
def test_a_bad_argument_of_a_method_is_named(method, arguments, message):
    with pytest.raises(ValueError, match=f"^{message}"):
        getattr(ogive.gaussian_kde(DATASET), method)(*arguments)


def test_a_function_may_give_its_factor_as_an_array_of_one():
    kde = ogive.gaussian_kde([1.0, 3.0], lambda estimate: 0.3 / estimate.dataset.std(axis=1))
    assert kde.factor == 0.3
