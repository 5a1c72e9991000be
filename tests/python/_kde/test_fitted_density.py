import copy
import pickle

import kde_oracle
import numpy as np
import pytest
from kde_oracle import correlated
from matplotlib.figure import Figure
from scipy import stats

import ogive

LINE, PLANE = correlated(200, 1)[:, 0], correlated(200, 2)
WEIGHTS = np.random.default_rng(1).random(200)
HOUR = np.timedelta64(1, "h")


@pytest.mark.parametrize("kernel", kde_oracle.PROFILES)
def test_it_is_the_estimate_by_definition_on_the_datas_device(place, kernel):
    bounds = [(-4, None), None]
    density = ogive.Density(
        place.put(PLANE), weights=place.put(WEIGHTS), kernel=kernel, bounds=bounds, device=place.device
    )
    points = place.put(PLANE[:9] + 0.1)
    expected = kde_oracle.density(
        PLANE, PLANE[:9] + 0.1, kde_oracle.scott(PLANE, WEIGHTS), WEIGHTS, kernel, bounds
    )
    for found in density.pdf(points), density.gradient(points), density.sample(3), density.grid(8)[0]:
        assert type(found) is type(points)
        assert found.device == points.device
    assert place.get(density.pdf(points)) == pytest.approx(expected, rel=1e-10)
    assert place.get(density.logpdf(points)) == pytest.approx(np.log(expected), rel=1e-10)


def test_results_have_the_leading_shape_of_the_points():
    line, plane = ogive.Density(LINE), ogive.Density(PLANE)
    for shape, expected in [((), ()), ((3,), (3,)), ((3, 1), (3,)), ((3, 4), (3, 4)), ((0,), (0,))]:
        assert np.shape(line.pdf(np.zeros(shape))) == np.shape(line.cdf(np.zeros(shape))) == expected
        assert np.shape(line.gradient(np.zeros(shape))) == shape
    mesh = correlated(12, 2).reshape(3, 4, 2)
    assert plane.pdf(mesh)[2, 1] == plane([*mesh[2, 1]]) == plane.pdf(mesh[2])[1]
    assert plane.gradient(mesh)[2, 1].tolist() == plane.gradient(mesh[2, 1]).tolist()
    assert (line.sample(5).shape, plane.sample(5).shape, plane.sample(0).shape) == ((5,), (5, 2), (0, 2))


def test_float32_stays_float32_unless_the_points_are_wider():
    narrow = PLANE.astype(np.float32)
    density = ogive.Density(narrow)
    results = density.pdf(narrow), density.gradient(narrow), density.sample(2), density.grid()[0]
    assert {each.dtype.name for each in results} == {"float32"}
    assert density.pdf(PLANE) == pytest.approx(
        kde_oracle.density(narrow, PLANE, density.covariance), rel=1e-11
    )


def test_cdf_and_quantile_are_those_of_a_mixture_of_normals():
    density = ogive.Density(LINE, 0.3, weights=WEIGHTS)
    x = np.linspace(-6, 4, 11)
    expected = stats.norm.cdf(x[:, None], LINE, 0.3) @ WEIGHTS / WEIGHTS.sum()
    assert density.cdf(x) == pytest.approx(expected, rel=1e-11, abs=0)
    assert density.quantile(expected[:-1]) == pytest.approx(x[:-1], abs=1e-8)
    assert density.quantile([0, 1]).tolist() == [-np.inf, np.inf]
    assert density.cdf([-np.inf, np.inf, np.nan]).tolist() == pytest.approx([0, 1, np.nan], nan_ok=True)


def test_the_hdi_holds_its_mass_and_has_the_same_density_at_both_ends():
    density = ogive.Density(np.random.default_rng(0).gamma(4, size=500), 0.8)
    ends = density.hdi(0.9)
    assert np.diff(density.cdf(ends)) == pytest.approx(0.9, abs=1e-10)
    assert density.pdf(ends[0]) == pytest.approx(density.pdf(ends[1]), rel=1e-3)
    parts = ogive.Density(np.r_[LINE, LINE + 30], 0.5).hdi(0.8, split=True)
    assert parts[1] - parts[0] == pytest.approx([30, 30], abs=1e-4)


@pytest.mark.parametrize("options", [{}, {"kernel": "epanechnikov", "adaptive": True}, {"period": [3, None]}])
def test_contours_at_the_levels_hold_their_masses(options):
    density = ogive.Density(PLANE, weights=WEIGHTS, **options)
    cells = density.grid(400, range=[None, (-9, 9)] if "period" in options else (-9, 9))[0][1:]
    masses = [0.2, 0.5, 0.95]
    found = [cells[cells >= level].sum() / cells.sum() for level in density.levels(masses)]
    assert found == pytest.approx(masses, abs=0.005)


def test_draws_follow_the_seed_or_the_generator():
    density = ogive.Density(LINE, kernel="triangular", bounds=(-3, 3.5))
    assert stats.kstest(density.sample(5000, 0), density.cdf).pvalue > 1e-3
    assert density.sample(4, 7).tolist() == density.sample(4, np.random.default_rng(7)).tolist()
    source = np.random.RandomState(0)
    assert density.sample(4, source).tolist() != density.sample(4, source).tolist()


def test_the_grid_is_that_of_kde_grid():
    options = {"weights": WEIGHTS, "kernel": "cosine", "period": [None, 5]}
    found, axes = ogive.Density(PLANE, **options).grid((30, 20), log=True)
    expected, expected_axes = ogive.kde_grid(PLANE, (30, 20), log=True, **options)
    assert found.tolist() == expected.tolist()
    assert [each.tolist() for each in axes] == [each.tolist() for each in expected_axes]


def test_times_of_day_wrap_at_midnight():
    nights = (
        np.datetime64("2026-03-01T23:30", "ns") + 24 * HOUR * np.arange(40) + HOUR * (np.arange(40) % 3 - 1)
    )
    density = ogive.Density(nights, np.timedelta64(30, "m"), period=np.timedelta64(1, "D"))
    hours = ogive.Density((np.arange(40) % 3 - 1) + 23.5, 0.5, period=24)
    assert density.pdf(nights[:3]) * 3.6e12 == pytest.approx(hours.pdf([22.5, 23.5, 0.5]), rel=1e-11)
    epoch = np.datetime64(0, "ns")
    assert (density.hdi(0.9) - epoch) / HOUR == pytest.approx(hours.hdi(0.9), abs=1e-3)
    assert density.sample(3).dtype == density.grid()[1][0].dtype == nights.dtype
    assert density.grid()[1][0][[0, -1]].tolist() == [0, 86_400 * 10**9]


def test_it_keeps_its_own_copy_and_leaves_out_masked_rows():
    data = np.ma.array(LINE.copy(), mask=np.arange(200) % 2)
    density = ogive.Density(data, adaptive=WEIGHTS + 0.5)
    data[:] = 0
    assert density.n == 100
    assert density.pdf([0.5]).tolist() == ogive.kde(LINE[::2], [0.5], adaptive=WEIGHTS[::2] + 0.5).tolist()


def test_later_points_are_converted_to_the_datas_unit():
    u = pytest.importorskip("astropy.units")
    density = pickle.loads(pickle.dumps(ogive.Density(LINE * u.deg, period=2 * np.pi * u.rad)))
    assert density.pdf([30] * u.arcmin) == pytest.approx(ogive.Density(LINE, period=360).pdf([0.5]))
    with pytest.raises(ValueError, match="x: expected a unit that converts to deg"):
        density.pdf([1] * u.m)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (PLANE, {"weights": WEIGHTS, "adaptive": True, "bounds": [(-5, 5), None], "period": [None, 9]}),
        (PLANE.astype(">f4"), {"bandwidth": 0.5, "kernel": "tophat", "tolerance": 1e-3}),
        (np.arange(9).astype("M8[D]"), {"bounds": ("1970-01-01", None)}),
    ],
)
def test_a_pickle_gives_the_same_bits(data, options, device):
    density = ogive.Density(data, **options)
    for other in pickle.loads(pickle.dumps(density)), copy.deepcopy(density):
        assert repr(other) == repr(density)
        assert other.logpdf(data).tolist() == density.logpdf(data).tolist()
    moved = pickle.loads(pickle.dumps(ogive.Density(data, device=device, **options)))
    assert moved.logpdf(data) == pytest.approx(density.logpdf(data), abs=1e-5)


@pytest.mark.parametrize("closed", [{"bounds": (0, 200)}, {"period": 200}])
@pytest.mark.parametrize("weight", [0, 1e-30])
def test_a_light_sample_changes_no_adaptive_estimate(closed, weight, device):
    options = {"adaptive": True, "device": device, **closed}
    found = ogive.Density([0, 1, 100.0], 1, weights=[1, 1, weight], **options).pdf([0, 3])
    assert found == pytest.approx(ogive.Density([0, 1.0], 1, **options).pdf([0, 3]), rel=1e-10)


def test_the_default_grid_follows_the_factors():
    density, (x,) = ogive.Density([0.0], 1, adaptive=[10]).grid()
    assert np.trapezoid(density, x) == pytest.approx(0.9973, abs=1e-3)
    with pytest.warns(RuntimeWarning, match="width, 0.001,"):
        ogive.Density([0.0, 1], 1, adaptive=[1e-3, 1e-3]).grid()


@pytest.mark.parametrize("period", [7, 2 * np.pi])
def test_points_wrap_from_any_distance(period, device):
    far = np.array([1e9, -3e12, 1e16, -1e18, 1e20])
    density = ogive.Density(LINE, period=period, device=device)
    assert density.pdf(far) == pytest.approx(density.pdf(np.fmod(far, period)), rel=1e-10)


def test_levels_of_float32_data_are_not_coarsened_by_its_spacing(device):
    level = ogive.Density(np.float32([1e6]), 0.01, device=device).levels(0.9)
    assert level == pytest.approx(stats.norm.pdf(stats.norm.ppf(0.95)) / 0.01, rel=0.02)


def test_the_support_ends_with_the_last_kernel_that_has_weight(device):
    options = {"weights": [1, 1, 0], "adaptive": [1, 2, 3], "kernel": "tophat", "device": device}
    assert ogive.Density([0, 5, 100], 1, **options).quantile([0, 1]) == pytest.approx(
        [-(3**0.5), 5 + 2 * 3**0.5]
    )


def test_repr_tells_a_width_from_a_variance():
    assert "standard deviation 200 as given" in repr(ogive.Density(LINE, [200]))
    assert "standard deviation 14.1421 from the given covariance" in repr(ogive.Density(LINE, [[200]]))
    assert "standard deviations (0.405981, 0.597671) by the rule 'scott'" in repr(ogive.Density(PLANE))


def test_plots_show_the_curve_or_labelled_contours():
    left, right = Figure().subplots(1, 2)
    density = ogive.Density(LINE)
    x, y = density.plot(left, color="red").lines[0].get_data()
    assert y == pytest.approx(density.pdf(x), abs=1e-4)
    assert density.plot(left, shape=3, range=(0, 1)).lines[1].get_xdata().tolist() == [0, 0.5, 1]
    assert {text.get_text() for text in ogive.Density(PLANE).plot(right, masses=[0.5, 0.9]).texts} == {
        "50%",
        "90%",
    }


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ogive.Density([1, 2, np.nan]), "data: expected finite"),
        (lambda: ogive.Density([1, 2, np.nan], 1), "data: expected finite"),
        (lambda: ogive.Density(np.zeros((2, 9, 1)), 1), "data: .*only kde takes a batch"),
        (lambda: ogive.Density(LINE, period=0), "period: expected a positive"),
        (lambda: ogive.Density(PLANE, period=[1]), "period: .*2 columns"),
        (lambda: ogive.Density(LINE, period=9, bounds=(-4, 5)), "period: .*no bounds"),
        (lambda: ogive.Density(LINE, adaptive=LINE), "adaptive: expected numbers from 1e-6"),
        (lambda: ogive.Density(LINE, adaptive=[1, 2]), "adaptive: expected a size of 200"),
        (lambda: ogive.Density(LINE, adaptive=0.5), "adaptive: expected True, False or a factor"),
        (lambda: ogive.Density(PLANE).pdf(PLANE.T), r"x: expected shape \(..., 2\)"),
        (lambda: ogive.Density(PLANE).cdf([0, 0]), "data: expected one dimension"),
        (lambda: ogive.Density(LINE).pdf(HOUR), "x: expected the dtype of data"),
        (lambda: ogive.Density(LINE).quantile(50), "q: "),
        (lambda: ogive.Density(LINE).hdi(95), "mass: "),
        (lambda: ogive.Density(LINE).levels([0]), "masses: "),
        (lambda: ogive.Density(LINE).sample(-1), "n: "),
        (lambda: ogive.Density(LINE).sample(1, "seed"), "rng: "),
        (lambda: ogive.Density(correlated(9, 3)).plot(), "data: expected 1 or 2 dimensions"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_gaussian_kde_fits_again_only_after_a_change(monkeypatch):
    fits = []
    original = ogive._core.Density
    monkeypatch.setattr(ogive._core, "Density", lambda *arguments: fits.append(1) or original(*arguments))
    estimate = ogive.gaussian_kde(PLANE.T)
    before = estimate.pdf([0, 0])
    assert estimate.logpdf([0, 0]) == pytest.approx(np.log(before))
    assert len(fits) == 1
    estimate.set_bandwidth(0.9)
    estimate.dataset = estimate.dataset + 1
    assert estimate([1, 1]) == pytest.approx(stats.gaussian_kde(PLANE.T, 0.9)([0, 0]))
    assert pickle.loads(pickle.dumps(estimate))([1, 1]) == estimate([1, 1])
