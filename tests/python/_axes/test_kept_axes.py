"""Recent axes are cached, which must never show in a result."""

import numpy as np
import pytest

import ogive


@pytest.mark.parametrize("number", [float, np.float64, np.float32])
@pytest.mark.parametrize(("bins", "options"), [(2, {}), (2, {"threads": 1}), (2**17 + 1, {})])
def test_a_zero_limit_keeps_its_sign_whatever_was_called_before(number, bins, options):
    for zero in map(number, [0.0, -0.0, 0.0]):
        x = np.array([-1, zero], number)
        for limits in ((-1, zero), (zero, 1), None):
            expected = np.histogram_bin_edges(x, bins, limits)
            assert ogive.histogram(x, bins, limits, **options)[1].tobytes() == expected.tobytes()
