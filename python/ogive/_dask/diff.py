"""`diff` of a Dask array. Each chunk is differenced with the `n` elements before it prepended."""

import functools
import itertools
import math
from typing import Any

import numpy as np

from ogive._arrays.call import Call, Operand
from ogive._arrays.dtypes import difference_dtype
from ogive._arrays.libraries import is_masked_array
from ogive._arrays.libraries.dask import any_dask
from ogive._dask.graph import Block, Index, layer, mapped
from ogive._dask.inputs import aligned, as_lazy, has_masks, stand_in
from ogive._difference.diff import common_dtype, diff_in_memory, end_operand, refuse_rounding


def lazy_diff(a: Any, n: int, axis: Any, prepend: Any, append: Any, device: Any, threads: int | None) -> Any:
    source = as_lazy("a", a)
    sample = Operand("a", stand_in(source, [0] * source.ndim))
    diff_in_memory(sample.array, 1, axis, None, None, None, threads)  # only to check the arguments
    axis %= source.ndim
    parts = {
        name: source if name == "a" else _part(name, value, source, sample, axis)
        for name, value in {"prepend": prepend, "a": a, "append": append}.items()
        if value is not None
    }
    samples = {name: Operand(name, stand_in(part, [0])) for name, part in parts.items()}
    dtype = common_dtype(Call([sample], None, None), samples)
    arrays = [
        part
        if part.dtype == dtype
        else mapped(_promoted, [part], part.chunks, dtype, name=name, common=dtype)
        for name, part in parts.items()
    ]
    owners = [(array, i) for array in arrays for i in range(array.numblocks[axis])]
    sizes = [array.chunks[axis][i] for array, i in owners]

    def chunk(index: Index) -> Block:
        array, i = owners[index[axis]]
        return Block(array, _along(index, axis, i))

    last = functools.partial(_last, n=n, axis=axis)
    tails = _tails(layer(last, lambda index: [chunk(index)], _along(source.chunks, axis, sizes)), n, axis)
    lengths = _result_lengths(sizes, n)
    nonempty = [i for i, length in enumerate(lengths) if length != 0] or [0]

    def arguments(index: Index) -> list[Block | None]:
        i = nonempty[index[axis]]
        return [chunk(_along(index, axis, i)), Block(tails, _along(index, axis, i - 1)) if i else None]

    return layer(
        functools.partial(_difference, n=n, axis=axis, device=device, threads=threads),
        arguments,
        _along(source.chunks, axis, [lengths[i] for i in nonempty]),
        difference_dtype(dtype),
        masked=has_masks(*parts.values()),
    )


def _along(values: Any, axis: int, value: Any) -> tuple[Any, ...]:
    return (*values[:axis], value, *values[axis + 1 :])


def _part(name: str, value: Any, a: Any, sample: Operand, axis: int) -> Any:
    """`prepend` or `append` as a Dask array, chunked like `a` along the other axes."""
    part = as_lazy(
        name, value if any_dask(value) or is_masked_array(value) else end_operand(sample, name, value).array
    )
    if part.ndim:
        own = part.chunks[axis] if part.ndim == a.ndim else (1,)
        return aligned(name, part, _along(a.chunks, axis, own), "a")
    return layer(
        functools.partial(_repeated, axis=axis),
        lambda index: [Block(part), Block(a, index)],
        _along(a.chunks, axis, (1,)),
        part.dtype,
        masked=has_masks(part),
    )


def _result_lengths(sizes: list[float], n: int) -> list[float]:
    totals = itertools.accumulate(sizes)
    return [
        math.nan if math.isnan(total) else min(max(total - n, 0), size)
        for size, total in zip(sizes, totals, strict=True)
    ]


def _tails(ends: Any, n: int, axis: int, span: int = 1) -> Any:
    """For each chunk, the last `n` elements of the array up to the end of that chunk.

    `ends` has those of them that lie in the last `span` chunks. This is a parallel prefix scan: `span`
    doubles until every run of `span` chunks is known to hold `n` elements.
    """
    sizes = ends.chunks[axis]
    if all(sum(sizes[i - span : i]) >= n for i in range(span + 1, len(sizes))):
        return ends

    def pair(index: Index) -> list[Block]:
        return [Block(ends, _along(index, axis, i)) for i in (index[axis] - span, index[axis]) if i >= 0]

    return _tails(layer(functools.partial(_last, n=n, axis=axis), pair, ends.chunks), n, axis, 2 * span)


def _last(*blocks: Any, n: int, axis: int) -> Any:
    """The last `n` elements of the joined blocks, as a copy so that the blocks can be freed."""
    end = (*[slice(None)] * axis, slice(-n, None))
    join: Any = np.ma.concatenate if any(map(is_masked_array, blocks)) else np.concatenate
    return join([block[end] for block in blocks], axis)[end]


def _promoted(block: Any, name: str, common: np.dtype[Any]) -> Any:
    if common.kind in "fc":
        part = Operand(name, block, masked=True)
        refuse_rounding(Call([part], None, None), part, common)
    with np.errstate(invalid="ignore"):
        return block.astype(common)


def _repeated(scalar: Any, neighbour: Any, axis: int) -> Any:
    shape = _along(neighbour.shape, axis, 1)
    resize: Any = np.ma.resize if is_masked_array(scalar) else np.broadcast_to
    return resize(scalar, shape)


def _difference(block: Any, before: Any, n: int, axis: int, device: Any, threads: int | None) -> Any:
    return diff_in_memory(block, n, axis, before, None, device, threads)
