"""`digitize`. Its settings are the dimensions and the side, and its arrays the values and the edges."""

from typing import Any

from ogive._errors import bad_value
from ogive._operators.arguments import checked_array
from ogive._operators.framework import Framework, Operator

#: `EdgeSide` of src/operators/set_edges.hpp.
LEFT, RIGHT, AS_HISTOGRAM = range(3)

DIGITIZE = Operator("digitize", lambda call: [((*call.sets, *call.shape()), "int64")])


def given_edges(framework: Framework, bins: Any, like: Any) -> Any:
    edges = bins if framework.is_device_value(bins) else framework.constant("bins", bins, like)
    if edges.ndim != 1:
        raise bad_value("bins", "edges, which must be 1d", f"shape {tuple(edges.shape)}")
    return checked_array(framework, "bins", edges)


def digitize(framework: Framework, x: Any, bins: Any, right: bool) -> Any:
    arrays = [checked_array(framework, "x", x), given_edges(framework, bins, x)]
    settings = [x.ndim, RIGHT if right else LEFT]
    return framework.call("digitize", [framework.detached(each) for each in arrays], settings, [])[0]
