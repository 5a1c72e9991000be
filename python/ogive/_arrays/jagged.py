"""Flattens jagged Awkward arrays, and the arrays with one entry for each event that go with them."""

import sys
from typing import Any

import numpy as np

from ogive._arrays.arguments import is_sequence
from ogive._errors import bad_value


def is_awkward(value: Any) -> bool:
    return "awkward" in sys.modules and isinstance(value, sys.modules["awkward"].Array)


def is_jagged(value: Any) -> bool:
    return is_awkward(value) and value.ndim > 1 and not value.layout.purelist_isregular


def flattened(arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments, broadcast by Awkward's rules and made 1-D. Scalars and None stay as they are."""
    ak = sys.modules["awkward"]
    lead = next(name for name, value in arguments.items() if is_jagged(value))
    arrays = {name: value for name, value in arguments.items() if is_sequence(value)}
    # A flat column may have a unit, a mask or categories, so only its row numbers are broadcast.
    by_row = {
        name for name, value in arrays.items() if (value.ndim if is_awkward(value) else np.ndim(value)) == 1
    }
    stand_ins = {name: np.arange(len(value)) if name in by_row else value for name, value in arrays.items()}
    try:
        broadcast = ak.broadcast_arrays(*stand_ins.values())
    except ValueError as error:
        found = ", ".join(f"{ak.type(value)} in {name}" for name, value in stand_ins.items())
        cause = str(error).partition("\n")[0]
        raise bad_value(lead, "arrays that broadcast with its lists", f"{found} ({cause})") from None
    flat = dict(zip(arrays, map(ak.ravel, broadcast), strict=True))
    for name in by_row:
        flat[name] = _rows(arrays[name], ak.fill_none(flat[name], 0).to_numpy())
    return arguments | flat


def _rows(column: Any, numbers: Any) -> Any:
    if isinstance(column, list | tuple):
        return list(map(column.__getitem__, numbers.tolist()))
    return (
        column.take(numbers) if hasattr(column, "iloc") or hasattr(column, "to_pylist") else column[numbers]
    )
