"""A total is the true sum rounded once, however the samples were divided."""

import json
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest

import ogive
from ogive import Even, Histogram

BINS = 5


def cancelling(size=400, seed=0):
    """Samples, and weights in which each large one later meets its negative."""
    rng = np.random.default_rng(seed)
    x, large = rng.random(size), rng.normal(size=size) * 10.0 ** rng.integers(0, 30, size)
    return np.concatenate([x, x, x]), np.concatenate([large, rng.normal(size=size), -large])


def true_sums(x, weights):
    return [math.fsum(weights[np.floor(x * BINS) == i]) for i in range(BINS)]


def pieces(x, weights, count=7):
    return zip(np.array_split(x, count), np.array_split(weights, count), strict=True)


def test_fills_and_sums_on_any_device_give_the_true_sums(place):
    x, weights = cancelling()
    filled, parts = Histogram(Even(BINS, 0, 1), device=place.device), []
    for some, their_weights in pieces(x, weights):
        filled.fill(place.put(some), weights=place.put(their_weights))
        parts.append(Histogram(Even(BINS, 0, 1)).fill(some, weights=their_weights))
    filled = pickle.loads(pickle.dumps(filled))
    for h in (filled, sum(parts), sum(reversed(parts))):
        assert h.values().tolist() == true_sums(x, weights)
        assert h.variances().tolist() == true_sums(x, weights**2)
        assert h.sum() == h.rebin(BINS).values()[0] == math.fsum(weights)


def test_a_projection_sums_the_weights_and_not_the_rounded_cells():
    x, weights = cancelling()
    h = Histogram(Even(BINS, 0, 1), Even(3, 0, len(x))).fill(x, np.arange(len(x)), weights=weights)
    assert h.project(0).values().tolist() == true_sums(x, weights)


@pytest.mark.parametrize("through", ["file", "pickle"])
def test_saving_between_fills_rounds_nothing(through, tmp_path):
    x, weights = cancelling()
    h = Histogram(Even(BINS, 0, 1))
    for some, their_weights in pieces(x, weights):
        h.fill(some, weights=their_weights).save(tmp_path / "h.json")
        h = Histogram.load(tmp_path / "h.json") if through == "file" else pickle.loads(pickle.dumps(h))
    assert h.values().tolist() == true_sums(x, weights)


def test_digits_are_dropped_once_another_program_has_changed_the_values():
    record = Histogram(Even(1, 0, 1)).fill([0, 0], weights=[1e30, 1.0])._to_uhi_()
    record = json.loads(json.dumps(record, default=np.ndarray.tolist))
    record["storage"]["values"][1] = 5.0
    assert Histogram._from_uhi_(record).fill([0], weights=[1.0]).values().tolist() == [6.0]


@pytest.mark.parametrize("digits", ["31 AAAA", "999 " + "A" * 22 + "==", "x"])
def test_damaged_digits_are_refused(digits):
    record = Histogram(Even(1, 0, 1)).fill([0], weights=[0.5])._to_uhi_()
    record["writer_info"]["ogive"]["values_digits"] = digits
    with pytest.raises(ValueError, match="digits: expected"):
        Histogram._from_uhi_(record)


def test_counts_and_weights_of_every_kind_mix_exactly():
    h = Histogram(Even(1, 0, 1))
    fills = [np.array([2**62 + 1]), np.float32([0.1]), None, np.array([-(2**62)]), np.uint8([200]), None]
    for weights in fills:
        h.fill([0.5], weights=weights)
    assert h.values()[0] == float(1 + Fraction(float(np.float32(0.1))) + 2 + 200)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
@pytest.mark.parametrize("chunk", [7, 500])
def test_dask_gives_the_bits_of_one_call_for_any_chunks(dtype, chunk):
    da = pytest.importorskip("dask.array")
    x, real = cancelling(100)
    weights = (real + 1j * real[::-1] if dtype == "c16" else real).astype(dtype)
    found = ogive.histogram(da.from_array(x, chunk), BINS, (0, 1), weights=weights)[0].compute()
    assert found.dtype == dtype
    assert found.tobytes() == ogive.histogram(x, BINS, (0, 1), weights=weights)[0].tobytes()
    if dtype == "f8":
        assert found.tolist() == true_sums(x, weights)


def test_dask_takes_cupy_chunks():
    da, cupy = pytest.importorskip("dask.array"), pytest.importorskip("cupy")
    x, weights = cancelling()
    samples, lazy_weights = (da.from_array(cupy.asarray(each), 170, asarray=False) for each in (x, weights))
    assert ogive.histogram(samples, BINS, (0, 1), weights=lazy_weights)[0].compute().tolist() == true_sums(
        x, weights
    )
    assert ogive.histogram(samples, BINS)[0].compute().tolist() == np.histogram(x, BINS)[0].tolist()
