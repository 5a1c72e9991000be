"""Makes a UHI record from a histogram that has only UHI's protocol for plotting, as those of uproot do."""

from typing import Any

import numpy as np

from ogive._errors import bad_type, bad_value
from ogive._histogram.given_cells import are_counts
from ogive._io.uhi_fields import Record


def to_record(other: Any) -> Record:
    if not all(hasattr(other, name) for name in ("axes", "kind", "values", "variances")):
        raise bad_type(
            "other", "a histogram of a library that follows UHI, or a UHI record", type(other).__name__
        )
    if other.kind != "COUNT":
        raise bad_value(
            "other", "counts or sums of weights", "means that have no UHI record", "call its to_hist()"
        )
    is_root = hasattr(other, "member")
    values, variances = (
        (other.values(True), other.variances(True)) if is_root else (other.values(), other.variances())
    )
    if variances is not None and (other.weighted if is_root else not np.array_equal(values, variances)):
        storage = {"type": "weighted", "values": np.asarray(values), "variances": np.asarray(variances)}
    else:
        storage = {"type": "int" if _are_small_counts(values) else "double", "values": np.asarray(values)}
    axes = [_axis_record(axis, is_root) for axis in other.axes]
    for number, axis in enumerate(axes):
        if is_root and "categories" in axis:  # ROOT gives labelled bins an underflow too
            storage |= {key: _without_underflow(storage[key], number) for key in storage.keys() - {"type"}}
    texts = {
        "name": getattr(other, "name", None),
        "label": getattr(other, "title" if is_root else "label", None),
    }
    return {
        "uhi_schema": 1,
        "axes": axes,
        "storage": storage,
        "metadata": texts | {"_variance_known": variances is not None},
    }


def _are_small_counts(values: Any) -> bool:
    return are_counts(values) and bool(np.all(values < 2**53))


def _without_underflow(cells: Any, number: int) -> Any:
    along = cells.swapaxes(0, number).copy()
    along[-1] += along[0]
    return along[1:].swapaxes(0, number)


def _axis_record(axis: Any, is_root: bool) -> Record:
    if is_root:
        name = axis.member("fName")
        texts = {"name": "" if name in ("xaxis", "yaxis", "zaxis") else name, "label": axis.member("fTitle")}
    else:
        texts = {key: getattr(axis, key, None) for key in ("name", "label")}
    if axis.traits.discrete:
        labels = list(axis)
        kind = "category_str" if all(isinstance(label, str) for label in labels) else "category_int"
        return {"type": kind, "categories": labels, "flow": is_root, "metadata": texts}
    shared = {
        "underflow": is_root,
        "overflow": is_root,
        "circular": bool(axis.traits.circular),
        "metadata": texts,
    }
    pairs = np.array(list(axis), np.float64)
    edges = np.append(pairs[:, 0], pairs[-1, 1])
    if np.isfinite(edges).all() and np.array_equal(edges, np.linspace(edges[0], edges[-1], len(edges))):
        return {"type": "regular", "lower": edges[0], "upper": edges[-1], "bins": len(pairs), **shared}
    return {"type": "variable", "edges": edges, **shared}
