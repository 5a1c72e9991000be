"""Checks of the arguments that several operators have."""

from collections.abc import Sequence
from typing import Any

from ogive import _core
from ogive._arrays.call import Operand
from ogive._errors import bad_type, bad_value
from ogive._operators.framework import Call, Framework

SAMPLE_DTYPES = tuple(dtype.name for dtype in _core.histogram_dtypes() if dtype is not _core.DType.time64)
INTEGER_DTYPES = tuple(dtype.name for dtype in _core.bincount_dtypes())
_SUMMED_DTYPES = ("float16", "bfloat16", "float32", "float64")

Axis = int | Sequence[int] | None


def checked_array(
    framework: Framework, argument: str, value: Any, dtypes: Sequence[str] = SAMPLE_DTYPES
) -> Any:
    if not framework.is_array(value):
        raise bad_type(argument, f"an array of {framework.xp.__name__}", type(value).__name__)
    if framework.dtype_name(value) not in dtypes:
        raise bad_type(
            argument, f"one of the dtypes {', '.join(dtypes)}", framework.dtype_name(value), comma=";"
        )
    return value


def whole_number(argument: str, value: Any, least: int, most: int) -> Any:
    if not isinstance(value, int) or isinstance(value, bool):
        if isinstance(value, bool) or not hasattr(value, "__index__") or getattr(value, "ndim", 0) > 0:
            raise bad_type(argument, "an integer", type(value).__name__)
        value = value.__index__()
    if value < least or value > most:
        raise bad_value(argument, f"{least} to {most}", str(value))
    return value


def choice(argument: str, value: Any, choices: Sequence[str]) -> int:
    if not isinstance(value, str) or value not in choices:
        raise bad_value(argument, f"one of {', '.join(map(repr, choices))}", repr(value), comma=";")
    return choices.index(value)


def float_dtype(dtype: str) -> str:
    """The dtype of edges, sums and densities for numbers of `dtype`."""
    return "float32" if "float" in dtype and dtype != "float64" else "float64"


def dimension(axis: Any, ndim: int) -> int:
    """An axis from 0. Comparing it with each makes it a constant if `torch.compile` gave a symbol."""
    given = whole_number("axis", axis, -ndim, ndim - 1)
    return next(i for i in range(ndim) if given == i or given == i - ndim)


def reduced_bits(axis: Axis, ndim: int) -> int:
    """A bit for each dimension that is reduced."""
    if axis is None:
        return -1
    bits = 0
    for each in axis if isinstance(axis, list | tuple) else [axis]:
        bit = 1 << dimension(each, ndim)
        if bits & bit:
            raise bad_value("axis", "different dimensions", str(axis))
        bits |= bit
    return bits


def kept_shape(call: Call) -> tuple[Any, ...]:
    """The sets, and the dimensions that are not reduced. The second setting must be `reduced_bits`."""
    return (*call.sets, *(length for i, length in enumerate(call.shape()) if not call.settings[1] >> i & 1))


def weights_and_mask(
    framework: Framework, samples: Any, weights: Any, where: Any
) -> tuple[list[Any], list[int]]:
    """The last arrays and the last two settings of an operator that reduces `samples`."""
    arrays = []
    if weights is not None:
        dtype = framework.dtype_name(checked_array(framework, "weights", weights))
        summed = weights if dtype in _SUMMED_DTYPES else framework.cast(weights, float_dtype(dtype))
        arrays.append(_aligned("weights", summed, samples))
    if where is not None:
        arrays.append(_aligned("where", checked_array(framework, "where", where, ["bool"]), samples))
    return arrays, [int(weights is not None), int(where is not None)]


def bincount_length(x: Any, where: Any) -> int:
    """One more than the greatest selected value. Waits for the device."""
    return _core.HistogramArguments([Operand("x", x)], None, None, where, None, None, None).bincount_length()


def _aligned(argument: str, array: Any, samples: Any) -> Any:
    """The array with as many dimensions as the samples, to which it must broadcast."""
    missing = samples.ndim - array.ndim
    if missing < 0 or any(
        own != samples.shape[missing + i] and own != 1 for i, own in enumerate(array.shape)
    ):
        raise bad_value(
            argument, f"a shape that broadcasts to {tuple(samples.shape)}", str(tuple(array.shape))
        )
    return array[(None,) * missing] if missing else array
