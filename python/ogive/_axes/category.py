"""`Category`: an axis of labels."""

import reprlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from ogive import _core
from ogive._arrays.arguments import scalar
from ogive._arrays.libraries.units import Conversion, unchanged
from ogive._arrays.text import encoded_text
from ogive._axes.axes import Edges, checked_text
from ogive._errors import argument_error, bad_type, bad_value


class Category(Edges):
    """A bin for each of some distinct integers or strings. Samples with any other label go to overflow.

    With `grow`, a new label gets a new bin instead. Histograms are added by label, whatever their order.
    """

    _KIND = _core.AxisKind.category

    def __init__(
        self, labels: Iterable[Any] = (), grow: bool = False, *, name: str = "", label: str = ""
    ) -> None:
        self._adopt(_core.Axis._category(_plain_labels(labels)), np.dtype(np.int64))
        self._set_options(None, False, grow, name, label)

    def _adopt(self, axis: _core.Axis, dtype: np.dtype[Any]) -> None:
        super()._adopt(axis, dtype)
        self._labels: tuple[Any, ...] = tuple(axis._labels())

    @property
    def labels(self) -> tuple[Any, ...]:
        return self._labels

    @property
    def _is_discrete(self) -> bool:
        return True

    def index(self, value: Any) -> Any:
        """The bin of a label, or an array of bins for many. An unknown label raises KeyError."""
        if not isinstance(value, str) and np.ndim(value):
            return np.vectorize(self.index, [np.int64])(value)
        known = (
            checked_text("value", value) if isinstance(value, str) else _python_number(scalar("value", value))
        )
        if (number := self._axis._index(known)) == len(self):
            raise argument_error(
                "value", f"expected one of {reprlib.repr(self._labels)}, found {known!r}", KeyError
            )
        return number

    def _item(self, number: int) -> Any:
        return self._labels[number]

    def __repr__(self) -> str:
        shown = [*map(repr, self._labels[:8]), *["..."] * (len(self) > 8)]
        return self._call_text(f"[{', '.join(shown)}]")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._labels, self.grow), (self.name, self._axis._label, self._unit)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        name, label, self._unit = state
        self._set_options(None, False, False, name, label)

    def _converted(self, convert: Conversion) -> Edges:
        if convert is not unchanged:
            raise bad_value("samples", "the unit of a category's earlier labels", "another")
        return self

    def _axis_for(self, dtype: Any) -> _core.Axis:
        return self._axis

    def _encoded(self, name: str, samples: Any) -> tuple[Any, "Category"]:
        """Replaces strings with codes, and gives the same bins for those. Other samples pass."""
        if isinstance(samples, list | tuple) and not samples:  # NumPy would make it float64
            samples = np.empty(0, str if self._labels and isinstance(self._labels[0], str) else np.int64)
        codes, dictionary = encoded_text(name, samples)
        if dictionary is None:
            return codes, self
        if self._labels and not isinstance(self._labels[0], str):
            if not dictionary:
                return codes, self
            raise bad_type(name, "integers, as the labels are", "strings")
        coded = self._copy()
        coded._axis = self._axis._with_dictionary(dictionary)
        return codes, coded


def _python_number(value: Any) -> Any:
    if not isinstance(value, int | float | np.integer | np.floating | np.bool_):
        raise bad_type("value", "a string or an integer", repr(value))
    return (
        int(value)
        if isinstance(value, np.integer | np.bool_ | int) and -(2**63) <= int(value) < 2**63
        else float(value)
    )


def _plain_labels(labels: Any) -> list[Any]:
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        raise bad_type("labels", "a list of strings or integers", reprlib.repr(labels))
    listed = labels.to_pylist() if hasattr(labels, "to_pylist") else labels
    given = [each if isinstance(each, str) else scalar("labels", each) for each in listed]
    plain: list[Any]
    if all(isinstance(each, str) for each in given):
        plain = [checked_text("labels", each) for each in given]
    else:
        for each in given:
            if not isinstance(each, int | np.integer | np.bool_) or not -(2**63) <= int(each) < 2**63:
                raise bad_type("labels", "only strings, or only integers that fit int64", reprlib.repr(each))
        plain = list(map(int, given))
    return sorted(plain) if isinstance(labels, set | frozenset) else plain
