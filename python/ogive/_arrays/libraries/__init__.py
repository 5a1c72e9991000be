"""The array libraries, one to a file. Ogive imports none of them: an array shows that its caller has."""

import functools
import operator
import sys
from typing import Any

from ogive._arrays.libraries.arrow import Arrow, has_arrow_interface
from ogive._arrays.libraries.base import Library
from ogive._arrays.libraries.containers import Lists, Wrapped
from ogive._arrays.libraries.cupy import CuPy
from ogive._arrays.libraries.exchanged import DeviceArray, Exchanged
from ogive._arrays.libraries.jax import Jax
from ogive._arrays.libraries.numpy import NumPy, is_masked_array
from ogive._arrays.libraries.pandas import Pandas
from ogive._arrays.libraries.torch import Torch
from ogive._arrays.libraries.usm import Usm
from ogive._arrays.libraries.wrappers import LISTS, unwrapper_of

__all__ = ["DeviceArray", "Library", "as_result", "is_masked_array", "library_of", "namespace_of"]

#: Each library's module, and the classes in it that the library serves.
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


@functools.lru_cache(maxsize=256)
def library_of(kind: type) -> Library:
    """The library of arrays of this class. NumPy takes whatever no other does."""
    if kind is DeviceArray:
        return _instance(Exchanged)
    if unwrapper_of(kind):
        return _instance(Wrapped)
    # By name first, since another thread may be half way through importing a module that `kind` is not from.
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
    """What a public function returns for an array that it has finished. An error calls it `name`."""
    return library_of(array.__class__).as_result(name, array)
