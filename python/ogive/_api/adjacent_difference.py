from typing import Any

import numpy as np

from ogive import _core
from ogive._api.metadata_rules import for_adjacent_difference
from ogive._arrays.arguments import choice
from ogive._arrays.call import Call, Operand, output
from ogive._arrays.dtypes import difference_dtype, is_time
from ogive._arrays.libraries import as_result
from ogive._arrays.libraries.wrappers import any_wrapped
from ogive._errors import bad_type


def adjacent_difference(
    x: Any,
    *,
    side: str = "left",
    op: str = "subtract",
    out: Any = None,
    device: Any = None,
    threads: int | None = None,
) -> Any:
    """Combine each element of the 1-D array `x` with its neighbour's original value.

    Args:
        x: The elements. Integers wrap, and on bool "subtract" means "differs".
        side: "left" gives `op(x[i], x[i - 1])` and keeps the first element. "right" gives
            `op(x[i], x[i + 1])` and keeps the last.
        op: "subtract", "add", "multiply", "minimum", "maximum" or "bitwise_xor".
        out: Where to write: `x` itself, or an array of the result's size and dtype that does not overlap it.
        device: Where to run host arrays, such as "cuda". Device arrays stay on their own device.
        threads: The most CPU threads to use. By default, one for each core.

    Returns:
        `out`, or a new array like `x`. Differences of datetime64 are timedelta64.
    """
    direction = choice("side", side, _core.Side)
    operation = choice("op", op, _core.BinaryOp)
    if any_wrapped(x, out):
        x = for_adjacent_difference(x, op, out)
    source = Operand("x", x, _core.adjacent_difference_dtypes)
    dtype = _result_dtype(source.array.dtype, operation)
    if out is None:
        call = Call([source], device, threads)
        _core.check_ndim([("x", source.view)], 1)
        out, view = call.empty(source.view.size, dtype)
    else:
        target = output("out", out, _core.adjacent_difference_dtypes)
        if is_time(dtype) and is_time(given := target.array.dtype) and given.newbyteorder("=") != dtype:
            raise bad_type("out", f"dtype {dtype}", str(given), f"to work in place, pass x.view('{dtype}')")
        call = Call([source, target], device, threads)
        view = target.view
        target.library.mark_written(out)
    call.finish(_core.adjacent_difference(call.queue, source.view, view, direction, operation))
    return as_result("result", out)


def _result_dtype(dtype: Any, op: _core.BinaryOp) -> Any:
    if not isinstance(dtype, np.dtype):
        return dtype
    if dtype.kind == "M" and op is _core.BinaryOp.add:
        raise bad_type("x", "values that can be added", str(dtype))
    native = dtype if dtype.isnative else dtype.newbyteorder("=")
    return difference_dtype(native) if op is _core.BinaryOp.subtract else native
