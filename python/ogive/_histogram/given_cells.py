"""Makes cells from a user's arrays of totals, factors or values to assign."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._arrays.call import Operand, to_host
from ogive._arrays.dtypes import number_dtypes
from ogive._errors import bad_value
from ogive._histogram.cells import Cells


def host_numbers(name: str, numbers: Any) -> NDArray[Any]:
    """An array of any library as int64, uint64 or float64 on the host."""
    array = to_host(Operand(name, numbers, number_dtypes))
    if array.dtype == np.uint64 and array.max(initial=0) >= 2**63:
        return array
    return array.astype(np.int64 if array.dtype.kind in "biu" else np.float64, copy=False)


def with_flow(name: str, array: NDArray[Any], bins: Sequence[int], filler: int = 0) -> NDArray[Any]:
    """Gives every flow bin to an array that has the shape of `values(flow)` for some `flow`."""
    for added, padding in {0: (1, 2), 2: (0, 1), 3: (0, 0)}.items():
        if array.shape == tuple(length + added for length in bins):
            return np.pad(array, padding, constant_values=filler)
    expected = f"shape {tuple(bins)}, or {tuple(length + 2 for length in bins)} with flow bins"
    raise bad_value(name, expected, str(array.shape), comma=";")


def are_counts(values: NDArray[Any]) -> bool:
    return bool((np.isfinite(values) & (values >= 0) & (values == np.floor(values))).all())


def cells_of(values: NDArray[Any], variances: NDArray[Any] | None = None) -> Cells:
    """With no variances, totals that could be counts are taken as such, and others have unknown variances."""
    if variances is not None:
        if (variances < 0).any():
            raise bad_value("variances", "no negative number", str(variances[variances < 0][0]))
        return Cells(values, variances.astype(np.float64, copy=False))
    if not are_counts(values):
        return Cells(values, np.full(values.shape, np.nan))
    return Cells(values, None if values.dtype == np.int64 else values.astype(np.float64))
