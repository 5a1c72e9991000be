"""Errors about arguments, as data.

Each is a plain ValueError or TypeError whose message is "argument: reason". It has the attributes `argument`,
`reason`, `expected` and `found`, and so have those that the C++ library raises.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import ParamSpec, TypeVar

_P = ParamSpec("_P")
_R = TypeVar("_R")


def refusal(
    argument: str, reason: str, kind: type[Exception] = ValueError, expected: str = "", found: str = ""
) -> Exception:
    """The error for any reason. Most reasons have the form that `bad_value` and `bad_type` give them."""
    error = kind()
    vars(error).update(reason=reason, expected=expected, found=found)
    _name(error, argument)
    return error


def in_usual_form(
    kind: type[Exception], argument: str, expected: str, found: str, advice: str = "", comma: str = ","
) -> Exception:
    reason = f"expected {expected}{comma} found {found}{'; ' if advice else ''}{advice}"
    return refusal(argument, reason, kind, expected, found)


#: Each takes (argument, expected, found, advice). `comma` may be a semicolon, if `expected` is a list.
bad_value = functools.partial(in_usual_form, ValueError)
bad_type = functools.partial(in_usual_form, TypeError)


def _name(error: Exception, argument: str) -> None:
    vars(error)["argument"] = argument
    error.args = (f"{argument}: {vars(error)['reason']}",)


def _use_names(error: Exception, names: Mapping[str, str]) -> None:
    if (argument := getattr(error, "argument", "")) in names:
        _name(error, names[argument])


def argument_names(**names: str) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]:
    """Makes a function's errors use its own names for arguments: `samples="a"` reports `samples` as `a`."""

    def decorate(function: Callable[_P, _R]) -> Callable[_P, _R]:
        @functools.wraps(function)
        def call(*args: _P.args, **kwargs: _P.kwargs) -> _R:
            try:
                return function(*args, **kwargs)
            except (TypeError, ValueError) as error:
                _use_names(error, names)
                raise

        return call

    return decorate


@contextlib.contextmanager
def arguments_named(names: Mapping[str, str]) -> Iterator[None]:
    """The same for a block, where the names depend on the call."""
    try:
        yield
    except (TypeError, ValueError) as error:
        _use_names(error, names)
        raise
