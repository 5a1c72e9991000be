"""Checks a histogram without Ogive: a binary search of the edges in float64, then `bincount`.

It runs in the library and on the device of the samples, a chunk at a time.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from class_inputs import CHUNK, NumPyArrays, Problem


class WrongResult(Exception):
    """Ogive's result differs from the oracle's."""


def require(condition: Any, what: str) -> None:
    if not bool(condition):
        raise WrongResult(what)


def nominal_edges(arrays: NumPyArrays, problem: Problem, dtype: str = "float64") -> list[Any]:
    """The edges that the problem asks for. Ogive may round even ones to the dtype of the samples."""
    return [
        arrays.cast(
            axis.irregular.edges if axis.irregular else np.linspace(*axis.range, axis.bins + 1), dtype
        )
        for axis in problem.axes
    ]


def result_shape(problem: Problem, flow: bool) -> tuple[int, ...]:
    separate = [] if problem.kept is None else [problem.columns[0].shape[problem.kept]]
    return (*separate, *(axis.bins + 2 * flow for axis in problem.axes))


def cells_of(
    arrays: NumPyArrays, problem: Problem, edges: Sequence[Any], flow: bool, first: int = 0
) -> tuple[Any, Any]:
    """The flat cell index and the weight of each sample that counts, compared in the dtype of `edges`.

    `first` is where `problem` starts along the first dimension, if it is a part of a larger one.
    """
    xp, shape = arrays.xp, problem.columns[0].shape
    cell, counted = None, None if problem.where is None else xp.broadcast_to(problem.where, shape)
    if problem.kept is not None:
        start = first if problem.kept == 0 else 0
        along = [-1 if dimension == problem.kept else 1 for dimension in range(len(shape))]
        cell = arrays.arange(start, start + shape[problem.kept]).reshape(along)
    for column, ends in zip(problem.columns, edges, strict=True):
        x, bins = arrays.cast(column, f"float{8 * ends.itemsize}"), len(ends) - 1
        index = xp.searchsorted(ends, x, side="right")  # 0 is underflow, and bins + 1 overflow
        index = xp.where(x == ends[-1], bins, index)  # the last bin is closed
        if not flow:
            inside = (index > 0) & (index <= bins)
            counted = inside if counted is None else counted & inside
            index -= 1
        cell = index if cell is None else cell * (bins + 2 * flow) + index

    def select(array: Any) -> Any:
        return array.reshape(-1) if counted is None else array[counted]

    return select(cell), None if problem.weights is None else select(problem.weights)


def cell_chunks(
    arrays: NumPyArrays, problem: Problem, edges: Sequence[Any], flow: bool
) -> Iterator[tuple[Any, Any]]:
    length, *inner = problem.columns[0].shape
    step = max(1, CHUNK // math.prod(inner))
    for start in range(0, length, step):
        yield cells_of(arrays, problem.part(start, start + step), edges, flow, start)


def check_totals(
    arrays: NumPyArrays,
    problem: Problem,
    edges: Sequence[Any],
    totals: Any,
    variances: Any = None,
    flow: bool = False,
) -> None:
    """Counts must be equal. Sums must agree to within the rounding of the oracle's own float64 sums."""
    xp, shape = arrays.xp, result_shape(problem, flow)
    cells = math.prod(shape)
    # Neighbouring samples add to separate copies of a cell. Atomic additions to one address are slow.
    copies = min(max(1, (1 << 20) // cells), 256)
    found = {"totals": totals} if variances is None else {"totals": totals, "variances": variances}
    expected = {name: arrays.zeros(cells * copies, "float64") for name in found}
    for cell, weights in cell_chunks(arrays, problem, edges, flow):
        if copies > 1:
            cell = cell * copies + arrays.arange(0, len(cell)) % copies
        for name, sums in expected.items():
            terms = None if weights is None else arrays.cast(weights, "float64")
            if terms is not None and name == "variances":
                terms = terms * terms
            sums += xp.bincount(cell, weights=terms, minlength=cells * copies)
    for name, result in found.items():
        require(tuple(result.shape) == shape, f"{name} of shape {tuple(result.shape)}, not {shape}")
        ours, theirs = (
            arrays.cast(result, "float64").reshape(-1),
            expected[name].reshape(cells, copies).sum(1),
        )
        if problem.weights is None:
            require((ours == theirs).all(), name)
        else:
            require(xp.allclose(ours, theirs, rtol=2e-7 if result.itemsize == 4 else 1e-10, atol=1e-6), name)


def check_histogram(arrays: NumPyArrays, problem: Problem, totals: Any, edges: Sequence[Any]) -> None:
    """Checks that the returned edges are those asked for, up to rounding, and then the totals by them."""
    found = [arrays.cast(ends, "float64") for ends in edges]
    for axis, given, ends, asked in zip(
        problem.axes, edges, found, nominal_edges(arrays, problem), strict=True
    ):
        error = {2: 1e-2, 4: 1e-6, 8: 1e-14}[given.itemsize] * (axis.range[1] - axis.range[0])
        require(len(ends) == len(asked) and abs(ends - asked).max() <= error, "edges")
    check_totals(arrays, problem, found, totals)
