"""`KernelDensity`, a replacement for scikit-learn's estimator of that name."""

import math
import numbers
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._api.density import Density
from ogive._arrays.arguments import real_number
from ogive._errors import argument_names, bad_value
from ogive._extras import require

__all__ = ["KernelDensity"]

_validation = require("sklearn.utils.validation", "sklearn", "ogive.sklearn")
if TYPE_CHECKING:
    _Estimator = object
else:
    _Estimator = require("sklearn.base", "sklearn", "ogive.sklearn").BaseEstimator

#: Ogive's name for each of scikit-learn's kernels.
_KERNELS = {name: name for name in ("gaussian", "tophat", "epanechnikov", "exponential", "cosine")} | {
    "linear": "triangular"
}
_EUCLIDEAN = ("euclidean", "l2", "minkowski", "p")
#: Far within the error bound, this tolerance still lets a tree skip the samples that do not matter.
_LEAST_TOLERANCE = 1e-13
_MOST_TOLERANCE = 0.5


class KernelDensity(_Estimator):
    """A kernel density estimate with scikit-learn's parameters and their meanings, computed in float64.

    Args:
        bandwidth: The Gaussian's standard deviation, the exponential's decay length, or the radius of the
            other kernels. "scott" and "silverman" give their rules' factors, which ignore the data's spread.
        kernel: "gaussian", "tophat", "epanechnikov", "exponential", "linear" or "cosine".
        metric: Only the Euclidean distance is supported.
        atol: With `rtol`, the error of a density is at most `atol + rtol * density`.
        rtol: See `atol`.
        algorithm: Accepted and not used, as are `breadth_first` and `leaf_size`: Ogive chooses its method.
        device: Where to run, such as "cuda".
        threads: The most CPU threads to use.

    Attributes:
        bandwidth_: The bandwidth as a number.
        density_: The fitted `ogive.Density`.
    """

    def __init__(
        self,
        *,
        bandwidth: float | str = 1.0,
        algorithm: str = "auto",
        kernel: str = "gaussian",
        metric: str = "euclidean",
        atol: float = 0,
        rtol: float = 0,
        breadth_first: bool = True,
        leaf_size: int = 40,
        metric_params: dict[str, Any] | None = None,
        device: Any = None,
        threads: int | None = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.algorithm = algorithm
        self.kernel = kernel
        self.metric = metric
        self.atol = atol
        self.rtol = rtol
        self.breadth_first = breadth_first
        self.leaf_size = leaf_size
        self.metric_params = metric_params
        self.device = device
        self.threads = threads

    @argument_names(data="X", weights="sample_weight")
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "KernelDensity":
        """Fits to the rows of `X`. `y` is ignored."""
        self._check_parameters()
        rows = _validation.validate_data(self, X, dtype=np.float64)
        if sample_weight is not None:
            weights = np.asarray(sample_weight, np.float64)
            sample_weight = np.full(len(rows), weights) if weights.ndim == 0 else weights
        n, d = rows.shape
        bandwidth = self._bandwidth_for(n, d)
        kernel = _KERNELS[self.kernel]
        deviation = bandwidth / _core.kernel_width(_core.Kernel[kernel], d)
        relative = self.rtol
        if self.atol > 0:  # no density exceeds the kernel's height
            height = Density(np.zeros((1, d)), [deviation] * d, kernel=kernel).logpdf(np.zeros((1, d)))[0]
            relative += math.exp(min(math.log(self.atol) - height, 0))
        self.density_ = Density(
            rows,
            [deviation] * d,
            weights=sample_weight,
            kernel=kernel,
            tolerance=min(max(math.log1p(relative), _LEAST_TOLERANCE), _MOST_TOLERANCE),
            device=self.device,
            threads=self.threads,
        )
        self.bandwidth_ = bandwidth
        return self

    def _check_parameters(self) -> None:
        choices = {"kernel": list(_KERNELS), "algorithm": ["auto", "ball_tree", "kd_tree"]}
        for name, allowed in choices.items():
            if getattr(self, name) not in allowed:
                raise bad_value(
                    name, f"one of {', '.join(map(repr, allowed))}", repr(getattr(self, name)), comma=";"
                )
        if self.metric not in _EUCLIDEAN:
            raise bad_value("metric", "'euclidean', the only one that Ogive has", repr(self.metric))
        if self.metric_params not in (None, {}, {"p": 2}):
            raise bad_value("metric_params", "none, as the metric is Euclidean", repr(self.metric_params))
        for name in "atol", "rtol":
            if not real_number(name, getattr(self, name)) >= 0:
                raise bad_value(name, "0 or more", str(getattr(self, name)))

    def _bandwidth_for(self, n: int, d: int) -> float:
        if isinstance(self.bandwidth, str) and self.bandwidth in ("scott", "silverman"):
            return float((n if self.bandwidth == "scott" else n * (d + 2) / 4) ** (-1 / (d + 4)))
        if not (isinstance(self.bandwidth, numbers.Real) and 0 < float(self.bandwidth) < math.inf):
            raise bad_value(
                "bandwidth", "a positive number, 'scott' or 'silverman'", repr(self.bandwidth), comma=";"
            )
        return float(self.bandwidth)

    def score_samples(self, X: Any) -> NDArray[np.float64]:
        """The log density at each row of `X`."""
        _validation.check_is_fitted(self, "density_")
        rows = _validation.validate_data(self, X, dtype=np.float64, reset=False)
        return np.asarray(self.density_.logpdf(rows))

    def score(self, X: Any, y: Any = None) -> float:
        """The log likelihood of all the rows of `X`. `y` is ignored."""
        return float(self.score_samples(X).sum())

    @argument_names(n="n_samples")
    def sample(self, n_samples: int = 1, random_state: Any = None) -> NDArray[np.float64]:
        """Random points, shaped (n_samples, n_features), for any kernel."""
        _validation.check_is_fitted(self, "density_")
        points = self.density_.sample(n_samples, _validation.check_random_state(random_state))
        return np.reshape(points, (n_samples, self.density_.d))
