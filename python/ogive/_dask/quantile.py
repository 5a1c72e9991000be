"""Exact quantiles of Dask arrays. Each pass counts every chunk, and the merged counts narrow the search.

The graph has as many passes as the dtype could need. Each reads its own copy of the chunks' tasks, which
waits for the pass before, so that Dask need not keep the chunks in between.
"""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ogive import _core
from ogive._arrays.dtypes import is_time
from ogive._arrays.libraries import library_of
from ogive._core import HistogramArguments, QuantileMethod, QuantileSearch
from ogive._dask.binning import Options, arrays_of
from ogive._dask.graph import Block, Index, after, block_at, layer, mapped, merged
from ogive._dask.inputs import as_lazy, stand_in
from ogive._errors import arguments_named, bad_value
from ogive._statistics.pieces import PartialTally, written
from ogive._statistics.quantile import Quantiles, quantile_in_memory, reduced_dimensions, weighted_dimensions

#: The counters of a pass are kept near this many, if that leaves a pass at least `_MIN_BITS` of a key.
_COUNTERS = 1 << 20
_MIN_BITS, _MAX_BITS = 8, 16
#: With more rows than this in a chunk, rows of up to `_ROW_BYTES` are gathered whole instead.
_MAX_SEARCHED_ROWS = 256
_ROW_BYTES = 1 << 23

#: Makes one chunk's arguments and axes, from the block that all chunks share and the chunk's arrays.
Piece = Callable[..., tuple[HistogramArguments, Sequence[_core.Axis]] | None]


@dataclasses.dataclass(frozen=True)
class Search:
    q: tuple[float, ...]
    method: QuantileMethod
    skip_nan: bool
    piece: Piece


def lazy_search(
    search: Search, shared: Any, arrays: Sequence[Any], kept: Sequence[int], dtype: Any, bins: int = 1
) -> Any:
    """The finished search, as bytes, for each block of the `kept` dimensions. The last array has every chunk.

    A block is None if `search.piece` gives None.
    """
    chunks = arrays[-1].chunks
    brackets = 2 * len(search.q) * bins * math.prod(max(chunks[i]) for i in kept)
    bits = int(math.log2(_COUNTERS / brackets)) if 0 < brackets < _COUNTERS else 0
    passes = math.ceil(8 * dtype.itemsize / min(max(bits, _MIN_BITS), _MAX_BITS))
    count = functools.partial(_tally, search=search, bits=math.ceil(8 * dtype.itemsize / passes))
    state = None
    for _ in range(passes):
        own = after(arrays, shared if state is None else state)

        def arguments(index: Index, own: Sequence[Any] = own, state: Any = state) -> list[Block | None]:
            before = block_at(state, tuple(index[i] for i in kept))
            return [before, block_at(shared, ()), *(block_at(array, index) for array in own)]

        tallies = merged(_merged, layer(count, arguments, chunks), kept)
        state = mapped(_advanced, [tallies], tallies.chunks)
    return state


def _tally(state: bytes | None, shared: Any, *arrays: Any, search: Search, bits: int) -> PartialTally | None:
    if (piece := search.piece(shared, *arrays)) is None:
        return None
    args, axes = piece
    if state is not None:
        return PartialTally.of(QuantileSearch.from_bytes(state), args, axes)
    return PartialTally.of(
        QuantileSearch.like(args.queue, args, axes, search.q, search.method, search.skip_nan, bits),
        args,
        axes,
    )


def _merged(first: PartialTally | None, *others: Any) -> PartialTally | None:
    return first and first.merged(*others)


def _advanced(tally: PartialTally | None) -> bytes | None:
    return tally and tally.advanced()


def lazy_results(state: Any, shape: tuple[int, ...], dtype: Any) -> Any:
    """The results of `lazy_search`, with dimensions for its quantiles, those kept, and `shape[1:]` bins."""

    def arguments(index: Index) -> list[Block | int | None]:
        return [block_at(state, index[1:]), *index[1 : 1 + state.ndim]]

    write = functools.partial(_results, chunks=state.chunks, shape=shape, dtype=dtype)
    return layer(write, arguments, [shape[:1], *state.chunks, *([n] for n in shape[1:])], dtype)


def _results(state: bytes, *place: int, chunks: Any, shape: tuple[int, ...], dtype: Any) -> Any:
    search = QuantileSearch.from_bytes(state)
    lengths = [each[i] for each, i in zip(chunks, place, strict=True)]
    with arguments_named({"values": "a"}):
        results = written(search, (shape[0], search.cells), dtype)
    return results.reshape(shape[0], *(-1 if math.isnan(n) else n for n in lengths), *shape[1:])


def lazy_quantile(
    a: Any,
    wanted: Quantiles,
    axis: Any,
    out: Any,
    keepdims: bool,
    weights: Any,
    where: Any,
    device: Any,
    threads: int | None,
) -> Any:
    if out is not None:
        raise bad_value("out", "None with Dask arrays", "an array", "store the computed result")
    options = Options(["a"], [], [], axis, False, False, device, threads)
    if weights is not None:
        weights = _spread(
            as_lazy("weights", weights, any_chunks=True), as_lazy("a", a, any_chunks=True), axis
        )
    arrays = arrays_of(options, [a], weights, where)
    values = arrays[-1]
    empty = [stand_in(array, [1] * values.ndim) for array in arrays]
    options.on_cpu(axis).arguments(*empty)  # checks the dtypes and `axis`
    reduced = reduced_dimensions(axis, values.ndim)
    kept = [i for i in range(values.ndim) if i not in reduced]
    computed, dtype = wanted.dtypes(values.dtype)

    many_rows = math.prod(max(values.chunks[i]) for i in kept) > _MAX_SEARCHED_ROWS
    if many_rows and math.prod(values.shape[i] for i in reduced) * values.dtype.itemsize <= _ROW_BYTES:
        chunks = values.rechunk({i: -1 if i in reduced else "auto" for i in range(values.ndim)}).chunks
        arrays = [
            array
            if array is None
            else array.rechunk([each if n != 1 else 1 for n, each in zip(array.shape, chunks, strict=True)])
            for array in arrays
        ]
    if all(arrays[-1].numblocks[i] == 1 for i in reduced):
        flat = _by_whole_rows(arrays, kept, wanted, options, dtype)
    else:
        search = Search(
            tuple(wanted.q.ravel().tolist()),
            wanted.method,
            wanted.skip_nan,
            functools.partial(_values_alone, options=options),
        )
        flat = lazy_results(lazy_search(search, None, arrays, kept, values.dtype), (wanted.q.size,), computed)
        flat = flat if is_time(dtype) else flat.astype(dtype)
    result = (
        flat[0]
        if wanted.q.ndim == 0
        else flat
        if wanted.q.ndim == 1
        else flat.reshape(*wanted.q.shape, *flat.shape[1:])
    )
    return (
        result[(..., *(None if i in reduced else slice(None) for i in range(values.ndim)))]
        if keepdims
        else result
    )


def _spread(weights: Any, values: Any, axis: Any) -> Any:
    if weights.ndim == values.ndim and not any(
        abs(m - n) > 0 for m, n in zip(weights.shape, values.shape, strict=True)
    ):
        return weights
    along = weighted_dimensions(weights.shape, values.shape, axis)
    in_order = weights.transpose(np.argsort(along).tolist())
    return np.broadcast_to(
        in_order[tuple(slice(None) if i in along else None for i in range(values.ndim))], values.shape
    )


def _values_alone(_: None, *arrays: Any, options: Options) -> tuple[HistogramArguments, list[_core.Axis]]:
    return options.arguments(*arrays), []


def _by_whole_rows(
    arrays: Sequence[Any], kept: Sequence[int], wanted: Quantiles, options: Options, dtype: Any
) -> Any:
    values = arrays[-1]

    def arguments(index: Index) -> list[Block | None]:
        place = dict(zip(kept, index[1:], strict=True))
        return [block_at(array, tuple(place.get(i, 0) for i in range(values.ndim))) for array in arrays]

    in_a_row = dataclasses.replace(wanted, q=wanted.q.ravel())
    chunks = [[wanted.q.size], *(values.chunks[i] for i in kept)]
    return layer(functools.partial(_of_rows, wanted=in_a_row, options=options), arguments, chunks, dtype)


def _of_rows(weights: Any, where: Any, values: Any, wanted: Quantiles, options: Options) -> Any:
    with arguments_named({"values": "a"}):
        found = quantile_in_memory(
            values, wanted, options.axis, None, False, weights, where, options.device, options.threads
        )
    return library_of(found.__class__).to_host(found)
