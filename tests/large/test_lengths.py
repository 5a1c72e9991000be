"""More than 2^32 elements, each at an address of its own."""

import numpy as np
import pytest

import ogive

N = 2**32 + 1003
#: Where the samples are 1, 2, 3 and so on. All the others are 0.
MARKS = [0, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**32 + 1, N - 1]
ZEROS = N - len(MARKS)
COUNTS = [ZEROS] + [1] * len(MARKS)


def marked(place, dtype):
    x = place.zeros(N, dtype)
    for number, index in enumerate(MARKS, 1):
        x[index] = number
    return x


def repeated(place, period):
    """Whole copies of `period`, as rows."""
    rows = place.empty((N // period.size + 1) * period.size, period.dtype.name).reshape(-1, period.size)
    rows[:] = place.put(period)
    return rows


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
def test_one_bin_counts_past_32_bits(place, dtype):
    counts = ogive.histogram(marked(place, dtype), 8, (0, 8), device=place.device)[0]
    assert place.get(counts).tolist() == COUNTS


def test_an_automatic_range_reads_the_last_sample(place):
    assert place.get(ogive.bincount(marked(place, "uint8"), device=place.device)).tolist() == COUNTS


@pytest.mark.parametrize("bins", [2**17, 2**22, 2**26])
def test_one_of_very_many_bins_counts_past_32_bits(place, bins):
    counts = place.get(ogive.histogram(marked(place, "float32"), bins, (0, 8), device=place.device)[0])
    assert counts[:: bins // 8].tolist() == COUNTS
    assert counts.sum() == N


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_one_cell_of_two_dimensions_counts_past_32_bits(place, dtype):
    x = marked(place, dtype)
    counts = ogive.histogram2d(x, x, 8, [(0, 8)] * 2, device=place.device)[0]
    assert (place.get(counts) == np.diag(COUNTS)).all()


@pytest.mark.parametrize(("dtype", "weight"), [("uint8", 255), ("float32", 1 - 2**-20)])
def test_one_bin_sums_more_than_2_to_the_32_weights_exactly(place, dtype, weight):
    """These weights have nearly every bit set, so a missed carry shows."""
    weights = place.put(np.array([weight], dtype))
    weights = weights.expand(N) if place.device is None else np.broadcast_to(weights, N)
    out = place.put(np.zeros(8))
    ogive.histogram(marked(place, dtype), 8, (0, 8), weights=weights, out=out, device=place.device)
    assert place.get(out).tolist() == [count * weight for count in COUNTS]


def test_each_weight_goes_with_its_sample(place):
    x = marked(place, "float32")
    sums = ogive.histogram(x, 8, (0, 8), weights=x, device=place.device)[0]
    assert place.get(sums).tolist() == list(range(8))


def test_a_histogram_counts_past_32_bits_in_one_fill_and_over_several(place):
    x = marked(place, "uint8")
    h = ogive.Histogram(ogive.Even(6, 1, 7), device=place.device).fill(x)
    assert (h.underflow(), h.sum(flow=True)) == (ZEROS, N)
    h += h.fill(x[: 2**31 - 1])
    assert place.get(h.values(flow=True)).tolist() == [2 * (ZEROS + 2**31 - 2), 4, 2, 2, 2, 2, 4, 0]


@pytest.mark.parametrize(("dtype", "bins"), [("uint8", 251), ("float32", 1_000_003)])
def test_samples_that_fill_every_bin_are_all_counted(place, dtype, bins):
    rows = repeated(place, np.arange(bins, dtype=dtype))
    counts = ogive.histogram(rows.reshape(-1), bins, (0, bins), device=place.device)[0]
    assert (place.get(counts) == len(rows)).all()


@pytest.mark.parametrize(
    ("dtype", "side", "start"), [("uint8", "left", 0), ("uint8", "right", 1), ("float32", "right", 0)]
)
def test_differences_are_taken_in_place(place, dtype, side, start):
    """The period is prime, so an index that wraps reads another value. A `start` of 1 is unaligned."""
    period = np.random.default_rng(1).integers(0, 256, 1009).astype(dtype)
    rows = repeated(place, period)
    x = rows.reshape(-1)[start:]
    ogive.adjacent_difference(x, side=side, out=x, device=place.device)

    middle = period - np.roll(period, 1 if side == "left" else -1)
    first, last = middle.copy(), middle.copy()
    if side == "left":
        first[0] = period[0]
    else:
        last[-1] = period[-1]
    first[:start] = period[:start]
    assert (place.get(rows[0]) == first).all()
    assert (place.get(rows[-1]) == last).all()
    inner, expected = rows[1:-1], place.put(middle)
    wrong = [row for row in range(0, len(inner), 2**16) if (inner[row : row + 2**16] != expected).any()]
    assert wrong == []
