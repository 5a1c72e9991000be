"""Makes uproot's model of a ROOT histogram, and reads one back (docs/saving.md).

ROOT relies on its axes being named "xaxis", "yaxis" and "zaxis". So their own names, and what else ROOT has
no place for, go in a note among the histogram's functions.
"""

import contextlib
import itertools
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._axes.axes import Edges
from ogive._errors import bad_value
from ogive._extras import require
from ogive._histogram.cells import Cells
from ogive._io import uhi, writer_info
from ogive._io.uhi_axes import read_axis, read_extent
from ogive._io.uhi_fields import Record

_LETTERS = "xyz"
_NOTE = "ogive axes: "


def to_model(axes: Sequence[Edges], cells: Cells, name: str, title: str) -> Any:
    if len(axes) > len(_LETTERS) or not all(map(len, axes)):
        found = f"shape {tuple(map(len, axes))}"
        raise bad_value("to_uproot", "1 to 3 axes with some bins", found, "choose some with project")
    identify = require("uproot.writing.identify", "root", "to_uproot")
    records = list(map(writer_info.noted_record, axes))
    values = uhi.nan_in_overflow(cells.values.astype(np.float64))
    has_variances = cells.variances is not None and cells.variances_known
    variances = (
        uhi.nan_in_overflow(cells.variances) if cells.variances is not None and has_variances else values
    )
    inner = (slice(1, -1),) * len(axes)
    made = [_root_axis(identify, *each) for each in zip(_LETTERS, axes, records, strict=False)]
    note = identify.to_TObjString(_NOTE + json.dumps(records, default=np.ndarray.tolist))
    with np.errstate(all="ignore"):
        return getattr(identify, f"to_TH{len(axes)}x")(
            fName=name or None,
            fTitle=title,
            data=_in_root_order(values),
            fEntries=values.sum() ** 2 / (variances.sum() or 1) if has_variances else values.sum(),
            fTsumw=values[inner].sum(),
            fTsumw2=variances[inner].sum(),
            fSumw2=_in_root_order(variances) if has_variances else None,
            fFunctions=[note],
            **_moments(values[inner], [axis.centers() for axis in made]),
            **{f"f{letter.upper()}axis": axis for letter, axis in zip(_LETTERS, made, strict=False)},
        )


def _in_root_order(cells: NDArray[Any]) -> NDArray[Any]:
    return cells.T.astype(">f8").ravel()


def _moments(values: NDArray[Any], centers: list[NDArray[Any]]) -> dict[str, float]:
    """The sums from which ROOT finds means and spreads, as if each sample were at its bin's center."""
    grids = dict(zip(_LETTERS, np.ix_(*centers), strict=False))
    sums = {f"fTsumw{a}": (values * grid).sum() for a, grid in grids.items()}
    for a, b in itertools.combinations_with_replacement(grids, 2):
        sums[f"fTsumw{a}{2 if a == b else b}"] = (values * grids[a] * grids[b]).sum()
    return sums


def _root_axis(identify: Any, letter: str, axis: Edges, record: Record) -> Any:
    edges = np.asarray(record.get("edges", []), ">f8")
    low, high = edges[[0, -1]] if edges.size else (record.get("lower", 0), record.get("upper", len(axis)))
    labels = None
    if "categories" in record:
        texts = [identify.to_TObjString(str(label)) for label in record["categories"]]
        for number, text in enumerate(texts, 1):
            text._bases[0]._members["@fUniqueID"] = number  # ROOT finds a label's bin by this
        labels = identify.to_THashList(texts)
    return identify.to_TAxis(f"{letter}axis", axis.label, len(axis), low, high, edges, fLabels=labels)


def noted_axes(model: Any, standard: Sequence[Edges]) -> Sequence[Edges]:
    """The axes in a ROOT histogram's note, if it has one that still describes its `standard` axes."""
    functions = model.member("fFunctions", none_if_missing=True) if hasattr(model, "member") else None
    for note in (each for each in functions or () if isinstance(each, str) and each.startswith(_NOTE)):
        with contextlib.suppress(TypeError, ValueError):
            records = json.loads(note.removeprefix(_NOTE))
            return [_noted_axis(*pair) for pair in zip(records, standard, strict=True)]
    return standard


def _noted_axis(record: Any, standard: Edges) -> Edges:
    read_extent(record, "axes")
    rounded = read_axis(record, "axes")
    if "categories" in record:
        agrees = list(map(str, rounded)) == list(standard)
    else:
        agrees = np.array_equal(rounded.edges, standard.edges)
    if not agrees:
        raise ValueError("another program has changed the axis")
    label = standard.label if standard.label != rounded.label else rounded._axis._label
    return writer_info.noted_axis(record, "axes", rounded, label)
