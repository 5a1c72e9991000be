"""`density=True`, computed where the totals lie and with the same bits everywhere."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive import _core
from ogive._arrays.call import Call, Operand, broadcast
from ogive._arrays.dtypes import find_dtype
from ogive._arrays.libraries import library_of
from ogive._axes.axes import Edges
from ogive._core import DType
from ogive._errors import bad_value

_ONE_BIN = _core.Axis.even(1, 0, 1)


def refuse_density_into(out: Any) -> None:
    if out is not None:
        raise bad_value("out", "None with density=True", "an array", "densities do not add up")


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
    values, whole = totals.array, _sum_of_cells(totals, len(axes), threads)
    with np.errstate(all="ignore"), totals.library.on_device_of(values):
        for later, axis in zip(reversed(range(len(axes))), axes, strict=True):
            values /= totals.library.from_host(values, _widths(axis.edges).reshape(-1, *[1] * later))
        values /= whole
    return values


def _sum_of_cells(totals: Operand, dimensions: int, threads: int | None) -> Any:
    """For each batch, as the weights of a one-bin histogram: a library's own sum depends on its order."""
    shape = totals.view.shape
    batches = shape[:-dimensions]
    zero = Operand("zero", totals.library.from_host(totals.array, np.zeros(1, np.uint8)))
    call = Call([totals, zero], None, threads)
    whole, view = call.empty(batches + (1,) * dimensions, totals.array.dtype)
    call.finish(
        _core.histogram(
            call.queue,
            broadcast(zero, shape),
            _ONE_BIN,
            view,
            weights=totals.view,
            batch_dimensions=len(batches),
        )
    )
    return whole


def _widths(edges: NDArray[Any]) -> NDArray[np.float64]:
    """NumPy's, which are rounded to the dtype of the edges, except where they would wrap or overflow."""
    if edges.dtype.kind in "biumM":
        exact = edges.astype(np.uint64)  # modulo 2**64, where no difference of rising edges wraps
        return (exact[1:] - exact[:-1]).astype(np.float64)
    own, wide = edges[1:] - edges[:-1], edges.astype(np.float64)
    return np.where(np.isfinite(own), own, wide[1:] - wide[:-1])
