"""Task graphs, built a layer at a time. Between layers a block may be any object, such as a partial sum."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ogive._extras import require

dask = require("dask", "dask", "A Dask array")
da = require("dask.array", "dask", "A Dask array")
manipulation = require("dask.graph_manipulation", "dask", "A Dask array")

#: The most blocks that one task merges.
FAN_IN = 8

Index = tuple[int, ...]
Chunks = Sequence[Sequence[float]]


class Block(NamedTuple):
    array: Any
    place: Index = ()


def block_at(array: Any, index: Index) -> Block | None:
    """The block of `array` at `index`. A dimension with only one block is broadcast."""
    if array is None:
        return None
    padded = itertools.chain(index, itertools.repeat(0))
    return Block(
        array, tuple(i if count > 1 else 0 for count, i in zip(array.numblocks, padded, strict=False))
    )


def layer(
    function: Callable[..., Any],
    arguments: Callable[[Index], Sequence[Block | int | None]],
    chunks: Chunks,
    dtype: Any = object,
    *,
    masked: bool = False,
) -> Any:
    """A Dask array whose block at each index is `function(*arguments(index))`."""
    calls = {index: arguments(index) for index in np.ndindex(*map(len, chunks))}
    inputs = {arg.array.name: arg.array for call in calls.values() for arg in call if isinstance(arg, Block)}
    keys = [
        [(arg.array.name, *arg.place) if isinstance(arg, Block) else arg for arg in call]
        for call in calls.values()
    ]
    label = dask.utils.funcname(function).strip("_")
    name = f"ogive-{label}-{dask.base.tokenize(function, chunks, repr(keys))}"
    tasks = {(name, *index): (function, *each) for index, each in zip(calls, keys, strict=True)}
    graph = dask.highlevelgraph.HighLevelGraph.from_collections(name, tasks, list(inputs.values()))
    meta = np.empty((0,) * len(chunks), dtype)
    return da.Array(graph, name, tuple(map(tuple, chunks)), meta=np.ma.array(meta) if masked else meta)


def mapped(
    function: Callable[..., Any], arrays: Sequence[Any], chunks: Chunks, dtype: Any = object, **options: Any
) -> Any:
    """A layer whose block at each index is `function(*blocks of the arrays at that index, **options)`."""
    return layer(
        functools.partial(function, **options),
        lambda index: [block_at(array, index) for array in arrays],
        chunks,
        dtype,
    )


def merged(function: Callable[..., Any], parts: Any, kept: Sequence[int] = ()) -> Any:
    """A tree reduction, by `function(*blocks)`, of the blocks along all but the `kept` dimensions."""
    reduced = [i for i in range(parts.ndim) if i not in kept]
    back = np.argsort([*kept, *reduced])
    places = list(np.ndindex(*(parts.numblocks[i] for i in reduced)))
    chunks = [parts.chunks[i] for i in kept]

    def group(index: Index) -> list[Block]:
        first = index[-1] * FAN_IN if len(index) > len(kept) else 0
        wholes = (index[: len(kept)] + place for place in places[first : first + FAN_IN])
        return [Block(parts, tuple(whole[i] for i in back)) for whole in wholes]

    if len(places) <= FAN_IN:
        return layer(function, group, chunks)
    fewer = layer(function, group, [*chunks, [1] * -(-len(places) // FAN_IN)])
    return merged(function, fewer, range(len(kept)))


def after(arrays: Sequence[Any], earlier: Any) -> Sequence[Any]:
    """The arrays, with chunks made anew once `earlier` is ready, so that Dask need not keep the old ones."""
    if earlier is None:
        return arrays
    copyable = [None if array is None else _with_plain_tasks(array) for array in arrays]
    return manipulation.bind(copyable, earlier, seed=dask.base.tokenize(earlier))  # type: ignore[no-any-return]


def _with_plain_tasks(array: Any) -> Any:
    """The array with tuples for slicing's and rechunking's task objects, whose inputs `bind` cannot see."""

    def plain(task: Any) -> Any:
        if not (callable(task) and hasattr(task, "dependencies")):
            return task
        keys = list(task.dependencies)
        return functools.partial(_run, task, keys), *keys

    layers = {
        name: own if isinstance(own, dask.blockwise.Blockwise) else {key: plain(own[key]) for key in own}
        for name, own in array.dask.layers.items()
    }
    graph = dask.highlevelgraph.HighLevelGraph(layers, array.dask.dependencies)
    return da.Array(graph, array.name, array.chunks, meta=array._meta)


def _run(task: Any, keys: Sequence[Any], *inputs: Any) -> Any:
    return task(dict(zip(keys, inputs, strict=True)))


def constant(value: Any) -> Any:
    """One block that many tasks can share."""
    return mapped(_constant, [], [], value=value)


def _constant(value: Any) -> Any:
    return value


def item(items: Any, i: int, length: float, dtype: Any) -> Any:
    """Item `i` of a lazy list of 1-D arrays."""
    return mapped(_item, [items], [[length]], dtype, i=i)


def _item(items: Sequence[Any], i: int) -> Any:
    return items[i].copy()
