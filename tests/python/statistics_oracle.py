"""Statistics in exact rational arithmetic, and values that are hard for floating point."""

import math
from fractions import Fraction

import numpy as np

ALL = ["count", "sum", "mean", "var", "std", "min", "max", "median", 0.9]


def rounded(number):
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def root(number):
    shift = 2 * 2400
    return rounded(Fraction(math.isqrt((number.numerator << shift) // number.denominator), 1 << shift // 2))


def exact_moments(values, weights=None, ddof=0):
    """The sum, mean, variance and standard deviation of one bin's finite values, each rounded once."""
    v = [Fraction(x) for x in values.tolist()]
    w = [Fraction(1)] * len(v) if weights is None else [Fraction(x) for x in weights.tolist()]
    total, weight = sum(a * b for a, b in zip(w, v, strict=True)), sum(w)
    found = {"sum": rounded(total), "mean": math.nan, "var": math.nan, "std": math.nan}
    if weight != 0:
        mean = total / weight
        found["mean"] = rounded(mean)
        if (divisor := weight - Fraction(ddof) * sum(a * a for a in w) / weight) > 0:
            variance = sum(a * (b - mean) ** 2 for a, b in zip(w, v, strict=True)) / divisor
            found |= {"var": rounded(variance), "std": root(variance)}
    return found


def assert_within_an_ulp(found, expected):
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    with np.errstate(all="ignore"):
        near = (found == expected) | (np.abs(found - expected) <= np.spacing(np.abs(expected)))
    assert (near | (np.isnan(found) & np.isnan(expected))).all(), (found, expected)


def hard_values(kind, n, rng):
    normal = rng.normal(size=n)
    return {
        "normal": lambda: normal,
        "offset": lambda: 2_460_000 + 0.01 * normal,
        "one ulp apart": lambda: 1e15 + rng.integers(0, 2, n) / 8,
        "float32": lambda: (100 + normal).astype("f4"),
        "float16": lambda: normal.astype("f2"),
        "huge": lambda: 1e307 * normal,
        "denormal": lambda: 1e-315 * normal,
        "every exponent": lambda: np.ldexp(normal, rng.integers(-1070, 1020, n)),
        "int8": lambda: rng.integers(-128, 128, n).astype("i1"),
        "int32": lambda: rng.integers(-(2**31), 2**31, n).astype("i4"),
        "timestamps": lambda: 1_700_000_000_000_000_000 + rng.integers(0, 1000, n),
        "int64": lambda: rng.integers(-(2**63), 2**63 - 1, n),
        "uint64": lambda: rng.integers(0, 2**64 - 1, n, "u8"),
    }[kind]()


KINDS = ["normal", "offset", "one ulp apart", "float32", "float16", "huge", "denormal", "every exponent"]
KINDS += ["int8", "int32", "timestamps", "int64", "uint64"]


def assert_same_results(found, expected):
    assert list(found) == list(expected)
    for key, array in expected.items():
        assert (found[key].dtype, found[key].shape) == (array.dtype, array.shape), key
        np.testing.assert_array_equal(found[key], array, err_msg=str(key))
