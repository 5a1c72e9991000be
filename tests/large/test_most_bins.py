import pytest

import ogive


@pytest.mark.parametrize("place", ["numpy-cpu"], indirect=True)
def test_a_histogram_with_the_most_bins_gives_its_flow_cells(place):
    bins = 2**28
    place.empty(4 * bins, "float64")  # skips if there is no room
    values = ogive.Histogram(ogive.Even(bins, 0, 1)).values(flow=True)
    assert values.shape == (bins + 2,)
    assert not values.any()
