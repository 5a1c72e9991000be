"""The mass of a Gaussian KDE in a box of two or more dimensions, which is all that Ogive asks of SciPy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._extras import require


def box_masses(
    low: NDArray[np.float64],
    high: NDArray[np.float64],
    covariance: NDArray[np.float64],
    maxpts: int | None,
    rng: Any,
) -> Any:
    """That of a centred normal distribution in each box, whose corners are the rows of `low` and `high`."""
    stats = require("scipy.stats", "scipy", "integrate_box in 2 or more dimensions")
    # SciPy would take axes of very different units for a singular covariance.
    deviations = np.sqrt(np.diagonal(covariance))
    correlation = covariance / deviations / deviations[:, None]
    normal = stats.multivariate_normal(cov=correlation, allow_singular=True, seed=rng, maxpts=maxpts)
    return normal.cdf(high / deviations, lower_limit=low / deviations)
