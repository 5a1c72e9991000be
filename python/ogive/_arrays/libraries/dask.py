"""Recognises Dask's collections without importing it. `_dask` computes on them."""

import functools
import sys
from typing import Any

from ogive._errors import bad_type

#: Longer lists hold samples or edges, and are not searched: a histogram has no more columns than this.
_MAX_SEARCHED = 64


@functools.lru_cache(maxsize=256)
def is_dask_class(kind: type) -> bool:
    return any(base.__module__.partition(".")[0] in ("dask", "dask_expr") for base in kind.__mro__)


def any_dask(*values: Any) -> bool:
    """Whether any is a Dask collection, or a short list or tuple with one inside."""
    return "dask" in sys.modules and any(
        len(value) <= _MAX_SEARCHED and any_dask(*value)
        if isinstance(value, list | tuple)
        else is_dask_class(value.__class__)
        for value in values
    )


def refuse_dask(name: str, value: Any) -> None:
    """For an argument that is needed at once, which NumPy would compute and load whole without a word."""
    if any_dask(value):
        raise bad_type(
            name,
            "values in memory",
            "a Dask collection",
            "call its compute() first. The data of histogram, histogram2d, histogramdd, kde, "
            "kde_grid and diff may stay lazy",
        )
