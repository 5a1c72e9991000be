"""Data whose variance is beyond float64. The oracle is the same data at scale 1, since scaling by a power of
two is exact."""

import numpy as np
import pytest
from kde_oracle import correlated
from numpy.testing import assert_allclose

import ogive

DATA = correlated(60, 2)
WEIGHTS = np.random.default_rng(1).exponential(size=60)
RULES = ["scott", "silverman", "isj", "loo"]
#: About 1e200 and 1e-200.
beyond = pytest.mark.parametrize(("scale", "cause"), [(2.0**664, "overflows"), (2.0**-664, "underflows")])


def lazy(array):
    return pytest.importorskip("dask.array").from_array(array, 25)


@beyond
@pytest.mark.parametrize("rule", RULES)
def test_a_covariance_beyond_float64_is_refused(rule, scale, cause, device):
    for weights in (None, WEIGHTS * scale):
        with pytest.raises(ValueError, match=f"^bandwidth: .* variance of axis 0, .*, {cause}; rescale"):
            ogive.kde_bandwidth(DATA[:, 0] * scale, rule, weights=weights, device=device)


@beyond
def test_so_is_that_of_a_number_of_one_axis_or_of_chunks(scale, cause):
    with pytest.raises(ValueError, match=cause):
        ogive.kde_bandwidth(DATA, scale)
    with pytest.raises(ValueError, match=f"axis 1, .*, {cause}"):
        ogive.kde_bandwidth(DATA * [1, scale])
    with pytest.raises(ValueError, match=f"axis 1, .*, {cause}"):
        ogive.kde_bandwidth(lazy(DATA * [1, scale])).compute()


@pytest.mark.parametrize("scale", [2.0**510, 2.0**-514])
def test_a_covariance_at_the_ends_of_float64_is_given(scale):
    assert_allclose(ogive.kde_bandwidth(DATA * scale) / scale / scale, ogive.kde_bandwidth(DATA), 1e-12)
    assert ogive.kde_bandwidth(DATA[:, 0], 2.0**-537) == 5e-324


def test_a_variance_that_would_keep_few_digits_is_refused():
    with pytest.raises(ValueError, match="underflows"):
        ogive.kde_bandwidth(DATA * 1e-160)


@pytest.mark.parametrize("scale", [2.0**1019, 2.0**664, 2.0**-664, 2.0**-1015])
@pytest.mark.parametrize("rule", RULES)
def test_densities_by_a_rule_hold_at_any_scale(rule, scale, device):
    x = np.sort(DATA[:, 0]) + np.repeat([-4, 4], 30)
    options = {"bandwidth": rule, "weights": WEIGHTS, "device": device}
    assert_allclose(ogive.kde(x * scale, x * scale, **options) * scale, ogive.kde(x, x, **options), 1e-9)
    if scale < 2.0**1019:  # beyond, the grid itself is longer than the largest float64
        found = ogive.kde_grid(x * scale, 9, **options)[0]
        assert_allclose(found * scale, ogive.kde_grid(x, 9, **options)[0], 1e-9, 1e-11)


@pytest.mark.parametrize("scales", [[2.0**664, 2.0**-664], [2.0**1015, 2.0**-1015]])
@pytest.mark.parametrize("wrap", [np.asarray, lazy])
def test_axes_may_be_at_opposite_ends(wrap, scales):
    assert_allclose(ogive.kde(wrap(DATA * scales), DATA * scales), ogive.kde(DATA, DATA), 1e-11)


def test_tiny_samples_of_tiny_weight_still_have_a_spread(device):
    x, weights, scale = DATA[:, 0], np.r_[1, WEIGHTS[1:] * 1e-280], 2.0**-664
    found = ogive.kde(x * scale, x * scale, weights=weights, device=device)
    assert_allclose(found * scale, ogive.kde(x, x, weights=weights), 1e-11)


@pytest.mark.parametrize("wrap", [np.asarray, lazy])
def test_data_at_the_very_ends_of_float64_is_refused_with_the_cause(wrap):
    with pytest.raises(ValueError, match=r"^data: expected a bandwidth within .* underflows"):
        np.asarray(ogive.kde(wrap(DATA[:, 0] * 1e-320), [0.0], log=True))
    with pytest.raises(ValueError, match=r"^data: .* so far apart that theirs overflows"):
        np.asarray(ogive.kde(wrap(np.array([-1.7e308, 1.6e308, 1.7e308])), [0.0], log=True))


@beyond
def test_gaussian_kde_refuses_only_the_matrices_that_do_not_fit(scale, cause):
    scales = np.array([scale, 1 / scale])
    kde, unit = ogive.gaussian_kde((DATA * scales).T), ogive.gaussian_kde(DATA.T)
    with pytest.raises(ValueError, match=f"^covariance: .* axis 0, .*, {cause}"):
        _ = kde.covariance
    with pytest.raises(ValueError, match=r"^inv_cov: .* for axis 0 (over|under)flows"):
        _ = kde.inv_cov
    assert_allclose(kde.cho_cov / scales[:, None], unit.cho_cov, 1e-13)
    assert_allclose(kde.integrate_kde(kde), unit.integrate_kde(unit), 1e-11)
    assert_allclose(kde.integrate_box(-scales, scales, rng=0), unit.integrate_box(-1, 1, rng=0), 1e-4)


@pytest.mark.parametrize("scale", [2.0**664, 2.0**-664])
def test_gaussian_kde_draws_and_integrates_at_any_scale(scale):
    kde, unit = ogive.gaussian_kde(DATA[:, 0] * scale), ogive.gaussian_kde(DATA[:, 0])
    assert_allclose(kde.resample(20, 0) / scale, unit.resample(20, 0), 1e-12)
    # One of the two Gaussians is so much narrower that it is a point.
    expected = unit(0)[0] / scale if scale > 1 else (2 * np.pi) ** -0.5
    assert_allclose(kde.integrate_gaussian(0, 1), expected, 1e-12)
