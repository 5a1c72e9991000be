"""Recognises Dask collections without importing Dask. `ogive._dask` computes on them."""

import functools
import sys
from typing import Any

from ogive._errors import bad_type

#: A histogram has no more columns than this, so a longer list holds numbers and need not be searched.
_MAX_SEARCHED = 64


@functools.lru_cache(maxsize=256)
def is_dask_class(kind: type) -> bool:
    return any(base.__module__.partition(".")[0] in ("dask", "dask_expr") for base in kind.__mro__)


def any_dask(*values: Any) -> bool:
    """Whether any value is a Dask collection, or a short list or tuple that contains one."""
    return "dask" in sys.modules and any(
        len(value) <= _MAX_SEARCHED and any_dask(*value)
        if isinstance(value, list | tuple)
        else is_dask_class(value.__class__)
        for value in values
    )


def refuse_dask(name: str, value: Any) -> None:
    """Raises for a Dask collection, which `numpy.asarray` would silently compute and load whole."""
    if any_dask(value):
        raise bad_type(
            name,
            "values in memory",
            "a Dask collection",
            "call its compute() first. The data of histogram, histogram2d, histogramdd, summarize, "
            "the quantile functions, kde, kde_grid and diff may stay lazy",
        )
