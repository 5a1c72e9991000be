"""`density=True`: divides the totals on their own device, in NumPy's order and with the same bits everywhere.

C++ gives the bin widths and the exact sum of the totals. Only the divisions are left to the array's library.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ogive import _core
from ogive._arrays.call import Call, Operand, to_numpy
from ogive._arrays.dtypes import find_dtype, require_dtype
from ogive._arrays.libraries import library_of
from ogive._axes.axes import Edges
from ogive._core import DType


def density_of(totals: Any, axes: Sequence[Edges], threads: int | None) -> Any:
    """Divide float64, complex128 or integer totals by the widths on each axis, then by their sum.

    The axes are those of the last dimensions. `totals` may be overwritten.
    """
    library, dtype = library_of(totals.__class__), find_dtype(totals.dtype)
    if not library.mutable or (dtype is DType.complex128 and not isinstance(totals, np.ndarray)):
        # Each library rounds a complex quotient in its own way, and JAX may multiply by a reciprocal.
        return library.from_host(totals, density_of(library.to_host(totals).copy(), axes, threads))
    values = library.to_float64(totals) if dtype in (DType.int64, DType.uint64) else totals
    return _core.in_ieee_mode(_divided, Operand("totals", values), axes, threads)


def _divided(totals: Operand, axes: Sequence[Edges], threads: int | None) -> Any:
    values, batches = totals.array, totals.view.shape[: -len(axes)]
    call = Call([totals], None, threads)
    sums, view = call.empty(batches + (1,) * len(axes), values.dtype)
    call.finish(_core.sum_cells(call.queue, totals.view, view, len(batches)))
    with np.errstate(all="ignore"), totals.library.on_device_of(values):
        for later, axis in zip(reversed(range(len(axes))), axes, strict=True):
            dtype = require_dtype("bins", axis.edges.dtype, _core.histogram_dtypes)
            widths = to_numpy(_core.bin_widths(axis._axis, dtype))
            values /= totals.library.from_host(values, widths.reshape(-1, *[1] * later))
        values /= sums
    return values
