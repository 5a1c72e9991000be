"""Makes errors name a function's own arguments, where the C++ library has other names for them."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import ParamSpec, TypeVar

_P = ParamSpec("_P")
_R = TypeVar("_R")


def renaming(**names: str) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]:
    """Each keyword is a name of the library's, and its value the function's."""

    def decorate(function: Callable[_P, _R]) -> Callable[_P, _R]:
        @functools.wraps(function)
        def call(*args: _P.args, **kwargs: _P.kwargs) -> _R:
            try:
                return function(*args, **kwargs)
            except (TypeError, ValueError) as error:
                _rename(error, names)
                raise

        return call

    return decorate


@contextlib.contextmanager
def renamed(names: Mapping[str, str]) -> Iterator[None]:
    """The same for a block, where the names depend on the call."""
    try:
        yield
    except (TypeError, ValueError) as error:
        _rename(error, names)
        raise


def _rename(error: Exception, names: Mapping[str, str]) -> None:
    name, colon, rest = str(error).partition(":")
    if name in names:
        error.args = (names[name] + colon + rest,)
