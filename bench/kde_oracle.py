"""The KDE benchmarks' reference: a direct log-sum-exp in float64, for a few points."""

import math

import numpy as np

#: ln f(r), and an r past which f is nothing.
LOG_PROFILES = {
    "gaussian": (lambda r: -r * r / 2, 40),
    "epanechnikov": (lambda r: np.log(np.maximum(1 - r * r, 0)), 1),
    "tophat": (lambda r: np.log(1.0 * (r < 1)), 1),
    "triangular": (lambda r: np.log(np.maximum(1 - r, 0)), 1),
    "cosine": (lambda r: np.log(np.cos(np.pi * np.minimum(r, 1) / 2) * (r < 1)), 1),
    "exponential": (lambda r: -r, 80),
}


def unit_kernel(kernel: str, d: int) -> tuple[float, float]:
    """The standard deviation of f along an axis, and the logarithm of its integral, by quadrature."""
    if kernel == "gaussian":
        return 1, d * math.log(2 * math.pi) / 2
    log_profile, reach = LOG_PROFILES[kernel]
    nodes, weights = np.polynomial.legendre.leggauss(200)
    r = (nodes + 1) * reach / 2
    shells = np.exp(log_profile(r)) * r ** (d - 1) * weights * reach * math.pi ** (d / 2) / math.gamma(d / 2)
    return math.sqrt(shells @ r**2 / shells.sum() / d), math.log(shells.sum())


@np.errstate(divide="ignore")
def log_density(
    data: np.ndarray, points: np.ndarray, covariance: np.ndarray, kernel: str = "gaussian"
) -> np.ndarray:
    d = len(covariance)
    deviation, log_integral = unit_kernel(kernel, d)
    whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T * deviation
    log_norm = np.linalg.slogdet(whitening)[1] - log_integral - math.log(len(data))
    whitened = data.reshape(-1, d).astype(float) @ whitening
    sums = []
    for point in points.reshape(-1, d).astype(float) @ whitening:
        offsets = whitened - point
        terms = LOG_PROFILES[kernel][0](np.sqrt(np.einsum("ij,ij->i", offsets, offsets)))
        top = max(terms.max(), -1e300)
        sums.append(top + np.log(np.exp(terms - top).sum()))
    return np.array(sums) + log_norm
