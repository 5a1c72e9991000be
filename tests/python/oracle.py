"""Histograms by exact arithmetic, one sample at a time. Python compares ints with floats exactly."""

import bisect
import math
from fractions import Fraction

import numpy as np

REAL_DTYPES = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


def bin_of(x, edges):
    """The index in a list of edges whose last bin is closed, or None."""
    return min(bisect.bisect_right(edges, x), len(edges) - 1) - 1 if edges[0] <= x <= edges[-1] else None


def count_by_search(samples, edges):
    edges = edges.tolist()
    counts = [0] * (len(edges) - 1)
    for x in samples.ravel().tolist():
        if (index := bin_of(x, edges)) is not None:
            counts[index] += 1
    return counts


def rounded_sum(values, dtype):
    """The true sum of floats, rounded once to the nearest of `dtype`."""
    if special := [value for value in values if not math.isfinite(value)]:
        return sum(special)
    total, facts = sum(map(Fraction, values), Fraction()), np.finfo(dtype)
    exponent = total.numerator.bit_length() - total.denominator.bit_length()  # of the leading bit
    step = Fraction(2) ** (max(exponent, facts.minexp) - facts.nmant)
    nearest = round(total / step) * step
    if abs(nearest) > Fraction(float(facts.max)):
        return math.inf if nearest > 0 else -math.inf
    return float(nearest)


def sum_by_search(columns, edges, weights, dtype):
    """The N-D histogram of `weights`, as an array of `dtype`."""
    edges, dtype = [each.tolist() for each in edges], np.dtype(dtype)
    members = {}
    for weight, *point in zip(*(each.ravel().tolist() for each in (weights, *columns)), strict=True):
        cell = tuple(map(bin_of, point, edges))
        if None not in cell:
            members.setdefault(cell, []).append(weight)
    totals = np.zeros([len(each) - 1 for each in edges], dtype)
    for cell, values in members.items():
        if dtype.kind == "c":
            real, imaginary = [z.real for z in values], [z.imag for z in values]
            totals[cell] = complex(rounded_sum(real, dtype), rounded_sum(imaginary, dtype))
        else:
            totals[cell] = rounded_sum(values, dtype) if dtype.kind == "f" else sum(values)
    return totals


def assert_same(found, expected):
    """Equal values, shapes and dtypes, through any nesting of lists and tuples. NaN equals NaN."""
    if isinstance(expected, list | tuple):
        assert type(found) is type(expected)
        for one, other in zip(found, expected, strict=True):
            assert_same(one, other)
    else:
        np.testing.assert_array_equal(found, expected, strict=True)
