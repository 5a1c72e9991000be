from typing import Any

from ogive._api.metadata_rules import for_diff
from ogive._arrays.arguments import integer
from ogive._arrays.libraries.dask import any_dask
from ogive._arrays.libraries.wrappers import all_plain, any_wrapped
from ogive._difference.diff import diff_in_memory
from ogive._errors import bad_value


def diff(
    a: Any,
    n: int = 1,
    axis: int = -1,
    prepend: Any = None,
    append: Any = None,
    *,
    device: Any = None,
    threads: int | None = None,
) -> Any:
    """The n-th difference along an axis, as `numpy.diff`: `out[i] = a[i + 1] - a[i]`, taken `n` times.

    Args:
        a: The elements. Integers wrap, and on bool the difference is "differs".
        n: How many times. 0 returns `a` itself.
        axis: The axis to take it along.
        prepend: What comes before `a` along the axis: a scalar, or an array of its shape off the axis. Dtypes
            are promoted as in NumPy, except that uint64 stays so beside a Python integer that it holds. A
            promotion that could round 64-bit integers is an error.
        append: The same, after `a`.
        device: Where to run host arrays, such as "cuda". Device arrays stay on their own device.
        threads: The most CPU threads to use. By default, one for each core.

    Returns:
        A new array like `a`, which is masked if any argument is. Differences of datetime64 are timedelta64.
    """
    n = integer("n", n)
    if n < 0:
        raise bad_value("n", "a non-negative order", str(n))
    if n == 0:
        return a
    if any_wrapped(a, prepend, append):
        a, prepend, append = for_diff(a, integer("axis", axis), prepend, append)
    if not all_plain(a, prepend, append) and any_dask(a, prepend, append):
        from ogive._dask.diff import lazy_diff

        return lazy_diff(a, n, axis, prepend, append, device, threads)
    return diff_in_memory(a, n, axis, prepend, append, device, threads)
