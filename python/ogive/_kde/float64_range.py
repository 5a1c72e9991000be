"""The check on KDE bandwidths that are worked out in long double and then rounded to float64."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._errors import bad_value


def check_range(name: str, what: str, values: NDArray[Any]) -> None:
    """Refuse a positive value, one for each axis, that does not fit as float64_range.hpp defines."""
    with np.errstate(all="ignore"):
        fits = np.abs(values.astype(np.float64) - values) <= 1e-12 * values
    if not fits.all():
        axis = int(fits.argmin())
        raise bad_value(
            name,
            f"{what} within the range of float64",
            f"that {values[axis]!s} for axis {axis} {'overflows' if values[axis] > 1 else 'underflows'}",
            "rescale the data",
        )
