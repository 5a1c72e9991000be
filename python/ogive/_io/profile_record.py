"""Converts a `Profile` to and from a UHI record of storage "mean" or "weighted_mean" (docs/saving.md)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.call import Operand, view_to_fill
from ogive._axes.axes import Edges
from ogive._core import Flow, Statistic
from ogive._errors import bad_value
from ogive._io import uhi, writer_info
from ogive._io.uhi_fields import Record
from ogive._statistics.pieces import SavedValues

_ARRAYS = {
    "mean": ["counts", "values", "variances"],
    "weighted_mean": ["sum_of_weights", "sum_of_weights_squared", "values", "variances"],
}
_SUMS = ("weights", "squared_weights", "values", "squares")


class ProfileCells(NamedTuple):
    cells: _core.Profile
    #: False if they came from a "weighted_mean" storage, which has no counts.
    has_counts: bool


def to_record(axes: Sequence[Edges], profile: ProfileCells, unit: str | None) -> Record:
    saved = SavedValues.from_core(profile.cells.saved())
    # Counts are written as digits are, in two rows of 32 bits.
    halves = saved.counts.astype("<i8").reshape(-1, 1).view("<i4").T
    notes = {"counts_digits": writer_info.digits_text((0, halves))} if profile.has_counts else {}
    for name, digits in zip(_SUMS, saved.sums, strict=True):
        if digits is not None:
            notes[f"{name}_digits"] = writer_info.digits_text(digits)
    return writer_info.with_notes(axes, {"storage": _storage(axes, profile.cells)}, notes, unit)


def from_record(record: Any) -> tuple[Sequence[Edges], ProfileCells, str | None]:
    return writer_info.read_with_notes(record, _read, _restore)


def _storage(axes: Sequence[Edges], cells: _core.Profile) -> Record:
    """JSON has no infinity or NaN, so a cell with such a mean has 0, and the largest finite variance."""
    weights, squares, means, variances = (np.empty(cells.shape(Flow.outliers)) for _ in range(4))
    cells.copy_weights(view_to_fill(weights), False, Flow.outliers).wait()
    cells.copy_weights(view_to_fill(squares), True, Flow.outliers).wait()
    cells.copy_statistic(Statistic.mean, view_to_fill(means), 0, Flow.outliers).wait()
    cells.copy_statistic(Statistic.var, view_to_fill(variances), 1, Flow.outliers).wait()
    spoiled = ~np.isfinite(means) & (weights != 0)
    arrays = [weights, squares, np.where(spoiled, 0, means), np.where(spoiled, np.inf, variances)]
    kind = "weighted_mean" if cells.weighted() else "mean"
    finite = (np.nan_to_num(uhi.stored_part(axes, array)) for array in arrays[-len(_ARRAYS[kind]) :])
    return {"type": kind, **dict(zip(_ARRAYS[kind], finite, strict=True))}


def _read(record: Any) -> tuple[list[Edges], ProfileCells]:
    axes, kind, arrays = uhi.read_arrays(record, _ARRAYS)
    weights, squares, means, variances = arrays[0], *arrays[-3:]
    counts = np.zeros(weights.shape, np.int64)
    if kind == "mean":
        if not (whole := (weights >= 0) & (weights < 2**53) & (weights == np.floor(weights))).all():
            raise bad_value("storage.counts", "whole numbers from 0 to 2**53", str(weights[~whole][0]))
        counts = weights.astype(np.int64)
    with np.errstate(all="ignore"):
        divisors = weights - squares / weights
        # boost-histogram gives one sample a variance of NaN.
        deviations = np.where((np.abs(divisors) > 0) & ~np.isnan(variances), variances * divisors, 0)
    means = np.where(np.isfinite(deviations), np.where(weights != 0, means, 0), np.nan)
    cells = _core.Profile.of_means(
        [axis._axis for axis in axes],
        _view(counts),
        _view(weights),
        None if kind == "mean" else _view(squares),
        _view(means),
        _view(deviations),
    )
    return axes, ProfileCells(cells, kind == "mean")


def _restore(record: Record, info: Any, axes: list[Edges], standard: ProfileCells) -> ProfileCells | None:
    shape = standard.cells.shape(Flow.all)
    counts = np.zeros(shape, np.int64)
    if "values_digits" not in info or "squares_digits" not in info:
        return None
    if has_counts := "counts_digits" in info:
        _, halves = writer_info.read_digits(info, "counts_digits", counts.size)
        if len(halves) != 2 or (halves[1] < 0).any():
            raise bad_value(f"{writer_info.NOTES}.counts_digits", "two rows that give counts", "others")
        counts = halves.T.copy().view("<i8").reshape(shape)
    keys = [f"{name}_digits" for name in _SUMS]
    sums = [writer_info.read_digits(info, key, counts.size) if key in info else None for key in keys]
    cells = _core.Profile.of_saved(
        [axis._axis for axis in axes], SavedValues(counts, sums[0] is not None, sums, None).to_core()
    )
    stored = record["storage"]
    agree = all(np.array_equal(array, stored.get(key)) for key, array in _storage(axes, cells).items())
    return ProfileCells(cells, has_counts) if agree else None


def _view(array: NDArray[Any]) -> _core.ArrayView:
    return Operand("storage", array).view
