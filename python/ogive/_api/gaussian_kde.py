"""The class `gaussian_kde`, a replacement for SciPy's."""

import functools
import math
import operator
import types
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._api.metadata_rules import for_gaussian_kde, for_gaussian_kde_points
from ogive._arrays.arguments import is_sequence
from ogive._arrays.libraries import as_result, library_of, namespace_of
from ogive._arrays.libraries.units import Unit
from ogive._arrays.libraries.wrappers import any_wrapped
from ogive._arrays.metadata import Metadata, one_unit
from ogive._core import Bandwidth, Interval, KdeOptions
from ogive._errors import argument_names, arguments_named, bad_value, mismatch_error
from ogive._extras import require
from ogive._kde.arguments import RULES, host_numbers, parse_tolerance
from ogive._kde.estimate import density_at
from ogive._kde.fit import evaluated, fitted
from ogive._kde.gaussian_kde_arguments import (
    Samples,
    as_rows,
    normalised_weights,
    parse_dataset,
    parse_dimensions,
    parse_factor,
    parse_points,
    parse_size,
    random_source,
)

_own_names = argument_names(samples="dataset", queries="points", bandwidth="bw_method")


class _Fit(NamedTuple):
    """A fitted density, and what it was fitted from."""

    density: _core.Density
    arrays: tuple[Any, ...]
    settings: tuple[Any, ...]


class gaussian_kde:
    """A Gaussian kernel density estimate with the interface of SciPy's class, computed in float64.

    Args:
        dataset: Finite samples, shaped (n,) or (d, n). They stay on their device, where the first evaluation
            makes a whitened copy that later ones reuse.
        bw_method: As for `set_bandwidth`. By default, Scott's rule.
        weights: One for each sample: finite, none negative, not all zero.
        device: Where to run a host dataset, such as "cuda".
        threads: The most CPU threads to use.
        tolerance: As for `kde`. It applies to densities, log densities and `integrate_kde`.

    Attributes:
        factor: The kernel's width, as a multiple of that of the dataset.
        cho_cov: The lower Cholesky factor of `covariance`, from which densities are computed.
        log_det: The log determinant of 2 pi times `covariance`.
    """

    __class_getitem__: Any = classmethod(types.GenericAlias)

    # Defaults for subclasses that set `dataset`, `d` and `n` themselves and skip __init__.
    device: Any = None
    threads: int | None = None
    tolerance: float | None = None
    _weights: Any = None
    #: The units and dimension names of the dataset, as `Metadata.to_state` gives them.
    _metadata: Mapping[str, Any] = types.MappingProxyType({})

    def __init__(
        self,
        dataset: Any,
        bw_method: Any = None,
        weights: Any = None,
        *,
        device: Any = None,
        threads: int | None = None,
        tolerance: float | None = None,
    ) -> None:
        if any_wrapped(dataset, weights):
            dataset, weights, self._metadata = for_gaussian_kde(dataset, weights)
        matrix = parse_dataset(dataset)
        parse_tolerance(tolerance)
        self.dataset = matrix.array
        self.d, self.n = matrix.view.shape
        self.device, self.threads, self.tolerance = device, threads, tolerance
        if weights is not None:
            self._weights = normalised_weights(weights, matrix)
        self.set_bandwidth(bw_method)

    @property
    def weights(self) -> Any:
        """The weights, scaled to sum to 1, on the dataset's device."""
        library = library_of(self.dataset.__class__)
        if self._weights is not None and library.mutable:
            return self._weights
        library.refuse_capture("dataset", self.dataset)
        return as_result("weights", library.from_host(self.dataset, _host_weights(self)))

    @property
    def neff(self) -> np.float64:
        """The effective number of samples: 1 over the sum of the squared weights."""
        return np.float64(self.n if self._weights is None else self._spread[1])

    @functools.cached_property
    def covariance(self) -> NDArray[Any]:
        """The kernel's covariance, as a NumPy array. A variance outside float64's range is an error."""
        with arguments_named({"bandwidth": "covariance"}):
            return np.reshape(self._kernel().covariance(self.d), (self.d, self.d))

    @property
    def inv_cov(self) -> NDArray[Any]:
        """The inverse of `covariance`. A diagonal outside float64's range is an error."""
        scales = np.diagonal(self.cho_cov)  # axes of very different units would underflow in the inversion
        whitening = np.linalg.inv(self.cho_cov / scales[:, None]) / scales
        for axis, root in enumerate(np.hypot.reduce(whitening, axis=0)):
            if not _core.square_fits_float64(root):
                found = f"that {root} squared for axis {axis} {'overflows' if root > 1 else 'underflows'}"
                raise bad_value(
                    "inv_cov", "a diagonal within the range of float64", found, "rescale the data"
                )
        return np.asarray(whitening.T @ whitening)

    # These two are SciPy's float64 formulas, since subclasses may override them or `neff`.
    def scotts_factor(self) -> Any:
        """The factor by Scott's rule."""
        return self.neff ** (-1 / (self.d + 4))

    def silverman_factor(self) -> Any:
        """The factor by Silverman's rule."""
        return (self.neff * (self.d + 2) / 4) ** (-1 / (self.d + 4))

    #: Gives `factor`. `set_bandwidth` replaces it, and so may a subclass.
    covariance_factor: Any = scotts_factor

    @_own_names
    def set_bandwidth(self, bw_method: Any = None) -> None:
        """Choose `factor`: "scott", "silverman", "isj", "loo", a number, or a function of this estimate.

        None keeps the present method. After an error the estimate is unchanged.
        """
        previous = self.covariance_factor
        if bw_method is not None:
            self.covariance_factor = self._factor_function(bw_method)
        try:
            self._compute_covariance()
        except Exception:
            self.covariance_factor = previous
            raise

    def _factor_function(self, bw_method: Any) -> Any:
        """The `covariance_factor` for a method. It is never a lambda, which could not be pickled."""
        if callable(bw_method):
            return functools.partial(bw_method, self)
        if not isinstance(bw_method, str) and not is_sequence(bw_method):
            return functools.partial(float, parse_factor(bw_method))
        if not isinstance(bw_method, str) or bw_method not in RULES:
            raise bad_value(
                "bw_method",
                f"a number, a function or one of {', '.join(map(repr, RULES))}",
                repr(bw_method),
                "ogive.kde takes other bandwidths",
                comma=";",
            )
        if bw_method in ("scott", "silverman"):
            return self.scotts_factor if bw_method == "scott" else self.silverman_factor
        samples, first_deviation = self._samples(), self._spread[0][0, 0]
        options = KdeOptions(Bandwidth(RULES[bw_method]), samples.weights)
        chosen = _core.choose_bandwidth(samples.call.queue, samples.rows, options)
        return functools.partial(float, chosen.deviations(self.d)[0] / first_deviation)

    def _compute_covariance(self) -> None:
        """Apply `covariance_factor`. This keeps SciPy's private name, which code written for SciPy calls."""
        factor = parse_factor(self.covariance_factor())
        self.cho_cov: NDArray[Any] = self._spread[0] * factor
        self.factor = factor
        vars(self).pop("covariance", None)
        self.log_det = self.d * math.log(2 * math.pi) + 2 * np.log(np.diagonal(self.cho_cov)).sum()

    @functools.cached_property
    @_own_names
    def _spread(self) -> tuple[NDArray[np.float64], float]:
        """The Cholesky factor of the dataset's covariance, and its effective number of samples."""
        samples = self._samples()
        try:
            covariance, effective = _core.sample_spread(samples.call.queue, samples.rows, samples.weights)
        except ValueError as error:
            # The C++ library's advice assumes samples in rows and a bandwidth that is not a factor.
            if "singular" not in getattr(error, "found", ""):
                raise
            raise np.linalg.LinAlgError(
                "dataset: expected samples that vary in every direction, found a singular covariance, as of "
                "constant or collinear ones or too few; drop a dimension, or give ogive.kde a bandwidth"
            ) from None
        return np.reshape(covariance.factor(self.d), (self.d, self.d)), effective

    def _samples(self, points: Any = None) -> Samples:
        return Samples(self.dataset, self._weights, self.device, self.threads, points)

    def _in_dataset_units(self, **points: Any) -> list[Any]:
        """Points or the corners of a box as plain arrays, converted to the units of the dataset."""
        if not any_wrapped(*points.values()):
            return list(points.values())
        metadata = Metadata.from_state("dataset", self._metadata)
        return [for_gaussian_kde_points(metadata, name, value, self.d) for name, value in points.items()]

    @_own_names
    def _density(self, points: Any, method: str) -> Any:
        queries = parse_points(self._in_dataset_units(points=points)[0], self.d)
        samples, tolerance = self._samples(queries), parse_tolerance(self.tolerance)
        # Programs and subclasses may assign to any of these.
        arrays = self.dataset, self._weights
        settings = np.asarray(self.cho_cov).tobytes(), samples.call.queue.device, self.threads
        fit = vars(self).get("_fit")
        if fit is None or any(map(operator.is_not, fit.arrays, arrays)) or fit.settings != settings:
            density = fitted(
                samples.call, samples.rows, KdeOptions(self._kernel(), samples.weights, tolerance=tolerance)
            )
            fit = self._fit = _Fit(density, arrays, settings)
        rows = as_rows(queries)
        return evaluated(samples.call, fit.density.with_tolerance(tolerance), method, rows, rows.shape[:1])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_fit"}

    @_own_names
    def _convolved_density(self, points: Any, bandwidth: Bandwidth, tolerance: Any) -> Any:
        queries = parse_points(self._in_dataset_units(points=points)[0], self.d)
        samples = self._samples(queries)
        options = KdeOptions(bandwidth, samples.weights, tolerance=parse_tolerance(tolerance))
        return density_at(samples.call, samples.rows, as_rows(queries), options)

    def _kernel(self) -> Bandwidth:
        return Bandwidth.from_factor(np.ravel(self.cho_cov).tolist())

    def evaluate(self, points: Any) -> Any:
        """The density at each column of `points`, shaped (d, m), or at one point, shaped (d,)."""
        return as_result("result", self._density(points, "pdf"))

    __call__ = evaluate

    def pdf(self, x: Any) -> Any:
        """The same as `evaluate`."""
        return self.evaluate(x)

    def logpdf(self, x: Any) -> Any:
        """The log of `evaluate`, which stays finite in far tails."""
        return as_result("result", self._density(x, "logpdf"))

    def integrate_gaussian(self, mean: Any, cov: Any) -> np.float64:
        """The integral of the estimate times the normal density of this mean and covariance."""
        if any_wrapped(mean, cov):
            metadata = Metadata.from_state("dataset", self._metadata)
            mean = for_gaussian_kde_points(metadata, "mean", mean, self.d)
            cov = metadata.in_sample_units("cov", cov, one_unit, "variance")
        centre, spread = host_numbers("mean", mean), np.atleast_2d(host_numbers("cov", cov))
        if centre.size != self.d:
            raise bad_value("mean", f"{self.d} numbers, one for each dimension", str(centre.size))
        if spread.shape != (self.d, self.d):
            raise bad_value("cov", f"shape {(self.d, self.d)}", str(spread.shape))
        density = self._convolved_density(
            centre.reshape(self.d, 1), self._convolved("cov", spread, np.ones(self.d)), None
        )
        return np.float64(host_numbers("density", density)[0])

    def integrate_kde(self, other: Any) -> np.float64:
        """The integral of the product of this estimate and another, which may be SciPy's."""
        if other.d != self.d:
            raise bad_value("other", f"dimension {self.d}", str(other.d), "take a marginal first")
        for i in range(self.d):
            if (ours := _unit_of(self, i)) and (theirs := _unit_of(other, i)) and ours.text != theirs.text:
                raise bad_value("other", f"a dataset in {ours}", f"one in {theirs}", "convert it")
        density = self._convolved_density(
            other.dataset, self._convolved("other", *_scaled_covariance(other)), self.tolerance
        )
        return np.float64(host_numbers("density", density) @ _host_weights(other))

    def _convolved(self, name: str, covariance: NDArray[Any], scales: NDArray[Any]) -> Bandwidth:
        """The kernel convolved with another Gaussian, given in the form that `_scaled_covariance` returns."""
        own, own_scales = _scaled_covariance(self)
        common = np.maximum(own_scales, scales)
        total = sum(
            c * np.outer(s / common, s / common) for c, s in [(own, own_scales), (covariance, scales)]
        )
        try:
            factor = Bandwidth.from_covariance(np.ravel(total).tolist()).factor(self.d)
            return Bandwidth.from_factor((factor * common.repeat(self.d)).tolist())
        except ValueError as error:
            facts = vars(error)  # without the advice, which is for a bandwidth
            raise mismatch_error(np.linalg.LinAlgError, name, facts["expected"], facts["found"]) from None

    @_own_names
    def integrate_box_1d(self, low: Any, high: Any) -> np.float64:
        """The integral of an estimate of one dimension from `low` to `high`."""
        if self.d != 1:
            raise bad_value("dataset", "1 dimension", str(self.d), "use integrate_box")
        low, high = self._in_dataset_units(low=low, high=high)
        start, end = float(self._corner("low", low)[0]), float(self._corner("high", high)[0])
        if math.isnan(start) or math.isnan(end):
            return np.float64(math.nan)
        if start == end:
            return np.float64(0)
        samples, deviation = self._samples(), float(self.cho_cov[0, 0])
        queue, between = samples.call.queue, Interval(start, end)
        return np.float64(_core.kde_mass(queue, samples.rows, deviation, between, samples.weights))

    def integrate_box(
        self, low_bounds: Any, high_bounds: Any, maxpts: int | None = None, *, rng: Any = None
    ) -> np.float64:
        """The integral over the box between two corners.

        In 2 or more dimensions SciPy integrates each kernel on the host, and is given `maxpts` and `rng`.
        """
        low_bounds, high_bounds = self._in_dataset_units(low_bounds=low_bounds, high_bounds=high_bounds)
        low, high = self._corner("low_bounds", low_bounds), self._corner("high_bounds", high_bounds)
        if self.d == 1:
            return self.integrate_box_1d(low, high)
        centres = host_numbers("dataset", self.dataset).T
        covariance, scales = _scaled_covariance(self)
        stats = require("scipy.stats", "scipy", "integrate_box in 2 or more dimensions")
        # Standardise the axes. If their units differ greatly, SciPy takes the covariance to be singular.
        deviations = np.sqrt(np.diagonal(covariance))
        correlation = covariance / deviations / deviations[:, None]
        normal = stats.multivariate_normal(cov=correlation, allow_singular=True, seed=rng, maxpts=maxpts)
        lower, upper = ((corner - centres) / scales / deviations for corner in (low, high))
        masses = normal.cdf(upper, lower_limit=lower)
        return np.float64(masses @ _host_weights(self))

    def _corner(self, name: str, given: Any) -> NDArray[np.float64]:
        corner = host_numbers(name, given).ravel()
        if corner.size not in (1, self.d):
            raise bad_value(name, f"a number for each of {self.d} axes", str(corner.size))
        return corner

    def resample(self, size: int | None = None, seed: Any = None) -> Any:
        """Draw a (d, size) array from the estimate, on the dataset's device. `size` defaults to `neff`.

        `seed` is an integer, a Generator, a RandomState, or None for NumPy's global one. The draws are
        SciPy's for the same seed.
        """
        library = library_of(self.dataset.__class__)
        library.refuse_capture("dataset", self.dataset)
        count = int(self.neff) if size is None else parse_size(size)
        random = random_source(seed)
        covariance, scales = _scaled_covariance(self)
        noise = random.multivariate_normal(np.zeros(self.d), covariance, count, check_valid="ignore") * scales
        picks = random.choice(self.n, count, p=_host_weights(self))
        with library.computing(), library.on_device_of(self.dataset):
            centres = library.to_float64(self.dataset[:, library.from_host(self.dataset, picks)])
            draws = centres + library.from_host(self.dataset, noise.T)
        return as_result("result", draws)

    def marginal(self, dimensions: Any) -> "gaussian_kde":
        """The estimate over these dimensions, in this order, with the others integrated out."""
        indices = parse_dimensions(dimensions, self.d)
        library = library_of(self.dataset.__class__)
        library.refuse_capture("dataset", self.dataset)
        with library.computing(), library.on_device_of(self.dataset):
            rows = namespace_of(self.dataset).stack([self.dataset[index] for index in indices])
        marginal = gaussian_kde(
            rows,
            self.covariance_factor(),
            self._weights,
            device=self.device,
            threads=self.threads,
            tolerance=self.tolerance,
        )
        units = enumerate(_unit_of(self, index % self.d) for index in indices)
        marginal._metadata = Metadata({i: unit for i, unit in units if unit}).to_state()
        return marginal


def _unit_of(estimate: Any, coordinate: int) -> Unit | None:
    """The unit of one dimension, if it has one. `estimate` may be SciPy's, which has no units."""
    return Metadata.from_state("dataset", getattr(estimate, "_metadata", {})).unit("dataset", coordinate)


def _scaled_covariance(estimate: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """The kernel's covariance with each axis divided by a scale so that it fits float64, and the scales."""
    try:
        return estimate.covariance, np.ones(estimate.d)
    except ValueError:
        scales = np.abs(estimate.cho_cov).max(axis=1)
        lower = estimate.cho_cov / scales[:, None]
        return lower @ lower.T, scales


def _host_weights(estimate: Any) -> NDArray[np.float64]:
    """The weights of Ogive's estimate or of SciPy's, as a NumPy array that sums to 1."""
    given = estimate._weights if isinstance(estimate, gaussian_kde) else estimate.weights
    return np.full(estimate.n, 1 / estimate.n) if given is None else host_numbers("weights", given)
