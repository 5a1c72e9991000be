"""Unwraps classes that add a unit, a mask or dimension names to an array, such as xarray's and astropy's.

To support another class, write a function that returns its `Contents`, and list that in `_WRAPPERS`.
"""

import collections
import functools
import itertools
import sys
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ogive._arrays.libraries.dask import is_dask_class
from ogive._arrays.libraries.pandas import Pandas
from ogive._arrays.libraries.units import AstropyUnit, PintUnit, Unit, UnytUnit
from ogive._core import all_of_classes
from ogive._errors import bad_value

#: NumPy's limit on dimensions. It stops the search of a list that contains itself.
_MAX_DEPTH = 64
#: Up to this length, a Python loop searches a list faster than `item_classes` does.
_SHORT_LIST = 16
LISTS = (list, tuple, collections.deque)


class Contents(NamedTuple):
    """The array inside a wrapper, and its metadata.

    Attributes:
        values: The array: a NumPy masked array if there is a mask.
        dims: The name of each dimension.
        labels: By dimension name, a pandas index that labels each position. Not every dimension has one.
    """

    values: Any
    unit: Unit | None = None
    dims: tuple[Hashable, ...] | None = None
    labels: Mapping[Hashable, Any] = {}


def _masked_array(name: str, array: Any) -> Contents:
    if array.baseclass is np.ndarray:
        return Contents(array)
    return _with_mask(_inner(name, array.data), array.mask)


def _astropy_masked(name: str, array: Any) -> Contents:
    return _with_mask(_inner(name, array.unmasked), array.mask)


def _astropy_quantity(name: str, array: Any) -> Contents:
    return Contents(np.asarray(array), _astropy_unit(array))


def _astropy_column(name: str, column: Any) -> Contents:
    return Contents(column.data, _astropy_unit(column))


def _astropy_image(name: str, image: Any) -> Contents:
    inner = _inner(name, image.data)
    inner = inner._replace(unit=inner.unit or _astropy_unit(image))
    return inner if image.mask is None else _with_mask(inner, image.mask)


def _astropy_unit(array: Any) -> Unit | None:
    return None if array.unit is None else AstropyUnit(array.unit)


def _unyt_array(name: str, array: Any) -> Contents:
    return Contents(np.asarray(array), UnytUnit(array.units))


def _pint_quantity(name: str, quantity: Any) -> Contents:
    return _inner(name, quantity.magnitude)._replace(unit=PintUnit(quantity.units))


def _xarray(name: str, array: Any, lazy: bool = False) -> Contents:
    data = array.data
    stays_lazy = lazy and is_dask_class(data.__class__) and not any_wrapped(data._meta)
    inner = Contents(data) if stays_lazy else _inner(name, data)
    written = None if inner.values.dtype.kind in "mM" else array.attrs.get("units")  # the dtype has the unit
    return Contents(inner.values, inner.unit or _attribute_unit(written), array.dims, labels_of(array))


def labels_of(array: Any) -> dict[Hashable, Any]:
    """`Contents.labels` for one of xarray's arrays."""
    indexes = getattr(array, "xindexes", {})
    return {dim: indexes[dim].index for dim in array.dims if hasattr(indexes.get(dim), "index")}


def _netcdf_variable(name: str, variable: Any) -> Contents:
    unit = _attribute_unit(getattr(variable, "units", None))
    return Contents(_masked_if_needed(variable[...]), unit, variable.dimensions)


def _hdf5_dataset(name: str, dataset: Any) -> Contents:
    return Contents(np.asarray(dataset), _attribute_unit(dataset.attrs.get("units")))


def _awkward_array(name: str, array: Any) -> Contents:
    try:
        values = array.to_numpy()
    except ValueError:
        advice = "flatten it with awkward.ravel"
        raise bad_value(name, "lists of one length", str(array.type), advice) from None
    names = {axis % values.ndim: dim for dim, axis in getattr(array, "named_axis", {}).items()}
    dims = tuple(names.get(axis, unnamed(axis)) for axis in range(values.ndim)) if names else None
    return Contents(_masked_if_needed(values), dims=dims)


#: Keyed by (package, class name), to avoid importing the packages. The first matching base class wins.
_WRAPPERS: dict[tuple[str, str], Callable[[str, Any], Contents]] = {
    ("astropy", "Masked"): _astropy_masked,
    ("astropy", "Quantity"): _astropy_quantity,
    ("astropy", "BaseColumn"): _astropy_column,
    ("astropy", "NDData"): _astropy_image,
    ("unyt", "unyt_array"): _unyt_array,
    ("pint", "PlainQuantity"): _pint_quantity,
    ("xarray", "DataArray"): _xarray,
    ("xarray", "Variable"): _xarray,
    ("netCDF4", "Variable"): _netcdf_variable,
    ("h5py", "Dataset"): _hdf5_dataset,
    ("awkward", "Array"): _awkward_array,
    ("numpy", "MaskedArray"): _masked_array,  # last, and needed because its data may have a unit
}
_PACKAGES = tuple({package for package, _ in _WRAPPERS} - {"numpy"})
_PLAIN_CLASSES: frozenset[Any] = frozenset({np.ndarray, type(None), int, float, str, np.int64, np.float64})
#: Those, and others that have proved to be neither wrappers nor Dask's.
_known_plain = set(_PLAIN_CLASSES)
_MAX_KNOWN = 256
#: `all_plain(*values)` is a quick check that `any_wrapped` and `any_dask` are both false. It may miss.
all_plain = functools.partial(all_of_classes, _known_plain)


@functools.lru_cache(maxsize=256)
def unwrapper_of(kind: type) -> Callable[[str, Any], Contents] | None:
    bases = {(base.__module__.partition(".")[0], base.__name__) for base in kind.__mro__}
    return next((unwrap for key, unwrap in _WRAPPERS.items() if key in bases), None)


def contents_of(name: str, array: Any, lazy: bool = False) -> Contents:
    """With `lazy`, xarray's Dask arrays are not computed."""
    unwrap = unwrapper_of(array.__class__)
    if unwrap is _xarray:
        return _xarray(name, array, lazy)
    return unwrap(name, array) if unwrap else Contents(array)


def widest_named(*arrays: Any) -> Any:
    """The first of xarray's arrays with the most dimensions, or None."""
    named = [array for array in arrays if unwrapper_of(array.__class__) is _xarray]
    return max(named, key=lambda array: array.ndim, default=None)


def named_axis(axis: Any, *arrays: Any) -> Any:
    """`axis=` with a number in place of each name of a dimension of `widest_named(*arrays)`."""
    if isinstance(axis, list | tuple):
        return tuple(named_axis(each, *arrays) for each in axis)
    if not isinstance(axis, str) or (lead := widest_named(*arrays)) is None:
        return axis
    if axis not in lead.dims:
        raise bad_value("axis", f"dimensions among {lead.dims}", repr(axis))
    return lead.dims.index(axis)


def any_wrapped(*values: Any) -> bool:
    """Whether any value or list item may have a unit or dimension names."""
    if all_plain(*values):
        return False
    for value in values:
        if value is None or (kind := value.__class__) in _PLAIN_CLASSES:
            continue
        if not isinstance(value, LISTS):
            found = _may_be_wrapped(kind) and (
                unwrapper_of(kind) is not _masked_array or value.baseclass is not np.ndarray
            )
        elif len(value) <= _SHORT_LIST:
            found = any_wrapped(*value)
        else:
            imported = not sys.modules.keys().isdisjoint(_PACKAGES)
            found = imported and any(map(_may_be_wrapped, item_classes(value)))
        if found:
            return True
    return False


@functools.lru_cache(maxsize=256)
def _may_be_wrapped(kind: type) -> bool:
    may_be = unwrapper_of(kind) is not None or is_dask_class(kind)
    if not may_be and len(_known_plain) < _MAX_KNOWN:
        _known_plain.add(kind)
    return may_be


def item_classes(items: Any) -> set[Any]:
    """The classes of the items in nested lists, except `_PLAIN_CLASSES`. Has no Python loop over numbers."""
    found: set[Any] = set()
    for _ in range(_MAX_DEPTH):
        if _PLAIN_CLASSES.issuperset(map(type, items)):
            break
        kinds = set(map(type, items)) - _PLAIN_CLASSES
        nested = {kind for kind in kinds if issubclass(kind, LISTS)}
        found |= kinds - nested
        if not nested:
            break
        items = list(itertools.chain.from_iterable(each for each in items if type(each) in nested))
    return found


def unnamed(axis: int) -> str:
    """xarray's default name for the dimension `axis`."""
    return f"dim_{axis}"


def _inner(name: str, array: Any) -> Contents:
    """Unwraps the data of a wrapper, and loads it into memory if it is lazy. A GPU array stays on the GPU."""
    if is_dask_class(array.__class__):
        array = array.compute()
    if unwrapper_of(array.__class__) or hasattr(array, "__cuda_array_interface__"):
        return contents_of(name, array)
    if array.__class__.__module__.partition(".")[0] != "pandas":
        return Contents(np.asarray(array))
    values, nulls = Pandas().read(name, array)
    return Contents(values if nulls is None else np.ma.MaskedArray(values, nulls))


def _with_mask(contents: Contents, mask: Any) -> Contents:
    if mask is not np.ma.nomask:
        mask = np.broadcast_to(np.asarray(mask, bool), contents.values.shape)
    return contents._replace(values=np.ma.MaskedArray(contents.values, mask))


def _masked_if_needed(values: Any) -> Any:
    return values if np.ma.is_masked(values) else np.asarray(values)


def _attribute_unit(text: Any) -> Unit | None:
    """The unit in a `units` attribute, as the CF and NeXus conventions define it."""
    text = text.decode(errors="replace") if isinstance(text, bytes) else text
    return Unit(text.strip()) if isinstance(text, str) and text.strip() else None
