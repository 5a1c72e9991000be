"""A call's arguments as Dask arrays whose chunks line up. A length that Dask does not know is NaN."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ogive._arrays.call import Operand, to_host
from ogive._arrays.libraries import is_masked_array, library_of
from ogive._arrays.libraries.dask import is_dask_class
from ogive._dask.graph import Chunks, da
from ogive._errors import bad_type, bad_value


def as_lazy(name: str, value: Any, *, any_chunks: bool = False) -> Any:
    """`value` as a Dask array. An array in memory becomes one chunk. `any_chunks` allows CuPy's too."""
    if not is_dask_class(value.__class__):
        return da.from_array(_in_numpy(value, name), chunks=-1, asarray=False)
    if hasattr(value.__class__, "to_dask_array"):
        if value.ndim != 1:
            raise bad_type(
                name,
                "an array or a column",
                f"a Dask {type(value).__name__}",
                "pass its columns, or call its to_dask_array()",
            )
        value = value.map_partitions(_in_numpy, name, meta=_in_numpy(value._meta, name))
    if not isinstance(value, da.Array):
        raise bad_type(name, "a Dask array", f"a Dask {type(value).__name__}", "make it one")
    if not any_chunks and not isinstance(value._meta, np.ndarray):
        raise bad_type(name, "NumPy chunks", str(type(value._meta).__name__), "device= takes them to a GPU")
    return value


def _in_numpy(value: Any, name: str) -> Any:
    values, mask = library_of(value.__class__).unmask(name, value)
    given = Operand(name, values)
    if not given.on_host:
        raise bad_value(name, "a host array beside a Dask array", f"one on {given.view.device}")
    array = to_host(given)
    return array if mask is None and not is_masked_array(value) else np.ma.array(array, mask=mask)


def stand_in(array: Any, shape: Sequence[int]) -> Any:
    """Zeros of the array's dtype, so that the in-memory code can check a call and find its dtypes."""
    return None if array is None else np.zeros(shape, array.dtype)


def has_masks(*arrays: Any) -> bool:
    return any(array is not None and is_masked_array(array._meta) for array in arrays)


def aligned(name: str, array: Any, chunks: Chunks, lead: str) -> Any:
    """`array` in the `chunks` of the argument named `lead`. Unknown lengths are checked in the tasks."""
    shape = tuple(map(sum, chunks))
    if array.ndim != len(shape) or any(abs(a - b) > 0 for a, b in zip(array.shape, shape, strict=True)):
        raise bad_value(name, f"shape {shape}, to go with {lead}", str(array.shape))
    changes = {}
    for i, (own, wanted) in enumerate(zip(array.chunks, chunks, strict=True)):
        if not math.isnan(sum(own) + sum(wanted)):
            changes[i] = tuple(wanted)
        elif len(own) != len(wanted):
            raise bad_value(
                name,
                f"the {len(wanted)} chunks of {lead}, since some sizes are unknown",
                str(len(own)),
                "select from both with one mask, or call compute_chunk_sizes()",
            )
    return _rechunked(array, changes)


def whole_rows(name: str, array: Any) -> Any:
    """Points of shape (n,) or (n, d), rechunked so that no row is split."""
    if array.ndim > 2 or math.isnan(sum(array.shape[1:])):
        raise bad_value(name, "shape (n,) or (n, d) with a known d", str(array.shape))
    return whole_points(name, array)


def whole_points(name: str, array: Any) -> Any:
    """Points whose last dimension holds the coordinates, unless it is the only one. It becomes one chunk."""
    if array.ndim < 2:
        return array if array.ndim else array[None]
    if math.isnan(array.shape[-1]):
        raise bad_value(name, "shape (n,) or (n, d) with a known d", str(array.shape))
    return _rechunked(array, {array.ndim - 1: array.shape[-1:]})


def _rechunked(array: Any, changes: dict[int, Any]) -> Any:
    chunks = tuple(changes.get(i, own) for i, own in enumerate(array.chunks))
    if array.size == 0:  # Dask's rechunk ignores an empty array
        return da.empty(array.shape, dtype=array.dtype, chunks=chunks)
    return array.rechunk(changes) if any(array.chunks[i] != changes[i] for i in changes) else array
