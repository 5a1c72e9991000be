"""`diff` of arrays in memory: promotes the dtypes and combines the masks. C++ takes the differences."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ogive import _core
from ogive._arrays.arguments import integer, on_host
from ogive._arrays.call import Call, Operand, view_to_fill
from ogive._arrays.dtypes import difference_dtype, find_dtype
from ogive._arrays.libraries import as_result, is_masked_array
from ogive._core import ArrayView, DType
from ogive._errors import bad_type, bad_value

#: The parts of the array to difference: `a` and whichever of `prepend` and `append` are given, by name
#: and in their order along the axis.
_Parts = dict[str, Operand]

#: How many elements are converted at a time when the dtypes differ. It bounds the temporary memory.
_BLOCK = 2**20


def diff_in_memory(
    a: Any, n: int, axis: Any, prepend: Any, append: Any, device: Any, threads: int | None
) -> Any:
    source = Operand("a", a, masked=is_masked_array(a))
    axis = _axis_number(source, axis)
    given = {"prepend": prepend, "a": a, "append": append}
    parts = {
        name: source if name == "a" else end_operand(source, name, value)
        for name, value in given.items()
        if value is not None or name == "a"
    }
    n = min(n, 2**63 - 1)
    shape = _core.diff_shape(n=n, axis=axis, **_views(parts))
    call = Call([source, *parts.values()], device, threads)
    dtype = common_dtype(call, parts)
    out = _empty_like(source, shape, difference_dtype(dtype))
    if all(_has_dtype(part, dtype) for part in parts.values()):
        _fill(call, parts, view_to_fill(out), n, axis)
    else:
        for block, results in _blocks(parts, view_to_fill(out), n, axis):
            converted = {name: _converted(part, dtype) for name, part in block.items()}
            _fill(Call([converted["a"], *converted.values()], device, threads), converted, results, n, axis)
    if isinstance(out, np.ndarray) and any(is_masked_array(value) for value in given.values()):
        return _masked(call, parts, out, n, axis)
    return as_result("result", out)


def _axis_number(a: Operand, axis: Any) -> int:
    shape, number = a.view.shape, integer("axis", axis)
    if not shape:
        raise bad_value("a", "an array that is at least one dimensional", "shape ()")
    if not -len(shape) <= number < len(shape):
        raise np.exceptions.AxisError(
            f"axis: expected {-len(shape)} to {len(shape) - 1} for shape {shape}, found {number}"
        )
    return number % len(shape)


def end_operand(a: Operand, name: str, value: Any) -> Operand:
    """`prepend` or `append`. A Python integer beside uint64 is uint64: NumPy's int64 would give float64."""
    if a.view.dtype is DType.uint64 and type(value) is int and 0 <= value < 2**64:
        return Operand(name, a.library.from_host(a.array, np.array(value, np.uint64)))
    if a.view.dtype is DType.time64 and not is_masked_array(value):
        value = on_host(name, value)
    part = Operand(name, value, masked=isinstance(a.array, np.ndarray) and is_masked_array(value))
    if not a.on_host and isinstance(value, int | float | complex):
        return Operand(name, a.library.from_host(a.array, part.array))  # so that the call need not wait
    if a.on_host and not part.on_host:
        raise bad_value(name, "an array on cpu, where a lies", f"one on {part.view.device}")
    return part


def _numpy_dtype(part: Operand) -> np.dtype[Any]:
    """The dtype to promote, in native byte order. NumPy has no bfloat16, so float32 stands for it."""
    if part.view.dtype is DType.time64:
        times: np.dtype[Any] = part.array.dtype
        return times.newbyteorder("=")
    return np.dtype("float32" if part.view.dtype is DType.bfloat16 else part.view.dtype.name)


def _has_dtype(part: Operand, dtype: Any) -> bool:
    if part.array.dtype is dtype:
        return True
    kind = part.view.dtype
    return kind is find_dtype(dtype) and (kind is not DType.time64 or _numpy_dtype(part) == dtype)


def common_dtype(call: Call, parts: _Parts) -> Any:
    """The dtype that numpy.concatenate would give the parts."""
    own = parts["a"].array.dtype
    if all(part.array.dtype is own for part in parts.values()):
        return own.newbyteorder("=") if isinstance(own, np.dtype) and not own.isnative else own
    common = _numpy_dtype(parts["a"])
    joined = [np.empty(0, common)]  # all at once, since promotion is not associative
    for name, part in parts.items():
        joined.append(np.empty(0, _numpy_dtype(part)))
        try:
            common = np.concatenate(joined).dtype
        except (TypeError, OverflowError):
            raise bad_type(name, f"a dtype that can be joined to {common}", str(part.array.dtype)) from None
    if common.kind in "fc":
        for part in parts.values():
            refuse_rounding(call, part, common)
    return common


def refuse_rounding(call: Call, part: Operand, dtype: np.dtype[Any]) -> None:
    if part.view.dtype not in (DType.int64, DType.uint64):
        return
    limits = _core.sample_range(call.queue, part.view, selection=_core.Selection(nulls=part.nulls))
    largest = max(limits or [0], key=abs)
    if abs(largest) > 2**53:
        raise bad_value(
            part.name,
            f"integers within 2**53, since the arguments are promoted to {dtype}",
            str(largest),
            "give a, prepend and append one dtype",
        )


def _converted(part: Operand, dtype: Any) -> Operand:
    return part if _has_dtype(part, dtype) else Operand(part.name, part.library.converted(part.array, dtype))


def _empty_like(a: Operand, shape: tuple[int, ...], dtype: Any) -> Any:
    """A new array with its dimensions in the memory order of `a`, so that the kernel need not transpose."""
    strides = a.view.strides
    order = sorted(range(len(shape)), key=lambda i: -abs(strides[i]))
    if order == sorted(order) or 0 in strides or not a.library.mutable:
        return a.library.empty(a.array, shape, dtype)
    array = a.library.empty(a.array, tuple(shape[i] for i in order), dtype)
    back = tuple(order.index(i) for i in range(len(shape)))
    if hasattr(array, "__array_namespace__"):
        return array.__array_namespace__().permute_dims(array, back)
    return array.permute(back) if hasattr(array, "permute") else array.transpose(back)


def _views(parts: _Parts) -> dict[str, Any]:
    return {name: part.view for name, part in parts.items()}


def _fill(call: Call, parts: _Parts, out: ArrayView, n: int, axis: int) -> None:
    call.finish(_core.diff(call.queue, out=out, n=n, axis=axis, **_views(parts)))


def _blocks(parts: _Parts, out: ArrayView, n: int, axis: int) -> Iterator[tuple[_Parts, ArrayView]]:
    """Slices of the result along its longest dimension, each with the slices of the parts it needs."""
    shape = out.shape
    if 0 in shape:
        return
    cut = shape.index(max(shape))
    overlap = n if cut == axis else 0
    cross_section = math.prod(size + (n if i == axis else 0) for i, size in enumerate(shape) if i != cut)
    step = max(_BLOCK // cross_section, overlap, 1)

    def sliced(part: Operand, start: int, stop: int) -> Operand:
        with part.library.computing():
            return Operand(part.name, part.array[(*[slice(None)] * cut, slice(max(start, 0), max(stop, 0)))])

    for first in range(0, shape[cut], step):
        block = {}
        start, stop = first, first + step + overlap
        for name, part in parts.items():
            if part.view.shape:
                block[name] = sliced(part, start, stop)
            elif cut != axis or start <= 0 < stop:
                block[name] = part
            if cut == axis:
                length = part.view.shape[axis] if part.view.shape else 1
                start, stop = start - length, stop - length
        lengths = (*shape[:cut], min(step, shape[cut] - first), *shape[cut + 1 :])
        yield block, out.restrided(lengths, out.strides, first * out.strides[cut])


def _masked(call: Call, parts: _Parts, out: Any, n: int, axis: int) -> Any:
    if not any(part.nulls for part in parts.values()):
        return np.ma.MaskedArray(out)
    masks: dict[str, Any] = {
        name: part.nulls[0]
        if part.nulls
        else ArrayView.of_buffer(np.broadcast_to(False, part.view.shape), DType.bool)
        for name, part in parts.items()
    }
    mask = np.empty_like(out, bool)
    call.finish(
        _core.diff_mask(call.queue, out=ArrayView.of_buffer(mask, DType.bool), n=n, axis=axis, **masks)
    )
    return np.ma.MaskedArray(out, mask)
