"""Builds errors about arguments, and renames the argument in them to match the public function's signature.

An error is a plain ValueError or TypeError with the message "argument: reason", and the attributes
`argument`, `reason`, `expected` and `found`. Argument errors from the C++ library have the same attributes.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import ParamSpec, TypeVar

_P = ParamSpec("_P")
_R = TypeVar("_R")


def argument_error(
    argument: str, reason: str, kind: type[Exception] = ValueError, expected: str = "", found: str = ""
) -> Exception:
    """An error with a free-form reason. Prefer `bad_value` and `bad_type`: "expected ..., found ..."."""
    error = kind()
    vars(error).update(reason=reason, expected=expected, found=found)
    _set_argument(error, argument)
    return error


def mismatch_error(
    kind: type[Exception], argument: str, expected: str, found: str, advice: str = "", comma: str = ","
) -> Exception:
    reason = f"expected {expected}{comma} found {found}{'; ' if advice else ''}{advice}"
    return argument_error(argument, reason, kind, expected, found)


#: Both take (argument, expected, found, advice). Pass comma=";" if `expected` itself contains commas.
bad_value = functools.partial(mismatch_error, ValueError)
bad_type = functools.partial(mismatch_error, TypeError)


def _set_argument(error: Exception, argument: str) -> None:
    vars(error)["argument"] = argument
    error.args = (f"{argument}: {vars(error)['reason']}",)


def _rename_argument(error: Exception, names: Mapping[str, str]) -> None:
    if (argument := getattr(error, "argument", "")) in names:
        _set_argument(error, names[argument])


def argument_names(**names: str) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]:
    """A decorator that renames arguments in errors: with `samples="a"`, an error in `samples` names `a`."""

    def decorate(function: Callable[_P, _R]) -> Callable[_P, _R]:
        @functools.wraps(function)
        def call(*args: _P.args, **kwargs: _P.kwargs) -> _R:
            try:
                return function(*args, **kwargs)
            except (TypeError, ValueError) as error:
                _rename_argument(error, names)
                raise

        return call

    return decorate


@contextlib.contextmanager
def arguments_named(names: Mapping[str, str]) -> Iterator[None]:
    """Like `argument_names`, but a context manager, for names that depend on the call."""
    try:
        yield
    except (TypeError, ValueError) as error:
        _rename_argument(error, names)
        raise
