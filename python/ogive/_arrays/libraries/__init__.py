"""Adapters for array libraries, and `library_of`, which finds the adapter for an array's class.

Adapters take their library from `sys.modules`, so Ogive never imports one. To add a library:

1. Subclass `Library` (base.py) in a new file here. cupy.py is a short example. For data frames, subclass
   `Tables`. A class that only adds a unit, mask or names to an array needs just a function in wrappers.py.
2. List the adapter in `_CLASSES` below.
3. Add the library to the `place` fixture in tests/python/conftest.py, which runs the shared tests on it.
"""

import functools
import operator
import sys
from typing import Any

import numpy as np

from ogive._arrays.libraries.arrow import Arrow, has_arrow_interface
from ogive._arrays.libraries.base import Library
from ogive._arrays.libraries.containers import Lists, Wrapped
from ogive._arrays.libraries.cupy import CuPy
from ogive._arrays.libraries.exchanged import DeviceArray, ExchangeProtocols
from ogive._arrays.libraries.jax import Jax
from ogive._arrays.libraries.numpy import NumPy, is_masked_array
from ogive._arrays.libraries.pandas import Pandas
from ogive._arrays.libraries.torch import Torch
from ogive._arrays.libraries.usm import Usm
from ogive._arrays.libraries.wrappers import LISTS, unwrapper_of
from ogive._core import view_directly

__all__ = ["DeviceArray", "Library", "as_result", "is_masked_array", "library_of", "namespace_of"]

#: For each adapter, the package and the names of the array classes that it handles.
_CLASSES: dict[type[Library], tuple[str, list[str]]] = {
    Torch: ("torch", ["Tensor"]),
    CuPy: ("cupy", ["ndarray"]),
    Jax: ("jax", ["Array", "core.Tracer"]),
    Pandas: ("pandas", ["Series", "Index", "DataFrame", "api.extensions.ExtensionArray"]),
    Arrow: ("pyarrow", ["Scalar"]),
}


@functools.cache
def _instance(library: type[Library]) -> Library:
    return library()


view_directly(np.ndarray, _instance(NumPy), by_buffer=True)


@functools.lru_cache(maxsize=256)
def library_of(kind: type) -> Library:
    """The adapter for arrays of class `kind`. `NumPy` is the fallback."""
    if kind is DeviceArray:
        return _instance(ExchangeProtocols)
    if unwrapper_of(kind):
        return _instance(Wrapped)
    # Compare package names first: an unrelated module may be only half imported, by another thread.
    packages = {base.__module__.partition(".")[0].replace("jaxlib", "jax") for base in kind.__mro__}
    for library, (module, classes) in _CLASSES.items():
        if module in packages and issubclass(kind, operator.attrgetter(*classes)(sys.modules[module])):
            return _instance(library)
    if has_arrow_interface(kind):
        return _instance(Arrow)
    if issubclass(kind, LISTS):
        return Lists(library_of)
    return _instance(Usm if hasattr(kind, "__sycl_usm_array_interface__") else NumPy)


def namespace_of(array: Any) -> Any:
    return library_of(array.__class__).namespace(array)


def as_result(name: str, array: Any) -> Any:
    """Converts a finished array to the form that a public function returns. Errors refer to it as `name`."""
    return library_of(array.__class__).as_result(name, array)
