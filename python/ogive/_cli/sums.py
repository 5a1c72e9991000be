"""Sums of float weights that stay exact from one batch to the next."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ogive


class ExactSums:
    """`Histogram` rounds once for each fill, which would make a file's result depend on its batches.

    Here each cell's true sum is carried as terms: the rounded sum, the rounded rest, and so on. They enter
    the next batch as weights of their own.
    """

    def __init__(self, axes: Sequence[ogive.Edges]) -> None:
        self._edges = [axis.edges for axis in axes]
        self._shape = [len(axis) for axis in axes]
        self._terms = [np.zeros(np.prod(self._shape))]

    def add(self, columns: list[NDArray[Any]], weights: NDArray[Any]) -> None:
        size = len(self._terms[0])
        cells, inside = np.zeros(len(weights), np.int64), np.ones(len(weights), bool)
        for column, edges, bins in zip(columns, self._edges, self._shape, strict=True):
            after = ogive.digitize(column, edges[:-1])
            inside &= (after > 0) & (ogive.digitize(column, edges[-1:], right=True) == 0)
            cells = cells * bins + after - 1
        cells, weights = cells[inside], weights[inside]

        terms: list[NDArray[Any]] = []
        while True:
            carried = self._terms + [-term for term in terms]
            places = np.concatenate([cells, np.tile(np.arange(size), len(carried))])
            rest = ogive.bincount(places, np.concatenate([weights, *carried]), size)
            if not np.isfinite(rest).all():
                raise ValueError("--weights: expected sums that fit float64, found larger")
            if terms and not rest.any():
                break
            terms.append(rest)
        self._terms = terms

    def values(self) -> NDArray[Any]:
        return self._terms[0].reshape(self._shape)
