"""UHI records in JSON files."""

import json
import os
import reprlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ogive._errors import bad_type, bad_value, refusal
from ogive._io.files import replace_file

_T = TypeVar("_T")
PathLike = str | os.PathLike[str]


def save(path: PathLike, record: dict[str, Any]) -> None:
    text = json.dumps(record, default=np.ndarray.tolist, allow_nan=False)
    replace_file(_as_path(path), f"{text}\n".encode())


def load(path: PathLike, name: str | None, build: Callable[[Any], _T]) -> _T:
    """What `build` makes of the file's record. Its errors are given the file's name."""
    file = _as_path(path)
    try:
        content = json.loads(file.read_text(encoding="utf-8-sig"))
    except (RecursionError, ValueError) as error:
        raise bad_value(str(file), "JSON", f"a damaged or different file: {error}") from None
    try:
        return build(_choose(content, name))
    except ValueError as error:
        raise refusal(str(file), str(error)) from None


def _as_path(path: Any) -> Path:
    try:
        return Path(path)
    except TypeError:
        raise bad_type("path", "a file name", str(type(path).__name__)) from None


def _choose(content: Any, name: str | None) -> Any:
    """A file holds one histogram, or an object of named ones."""
    members = content.items() if isinstance(content, dict) else ()
    names = [key for key, value in members if isinstance(value, dict) and "uhi_schema" in value]
    if name is None and len(names) <= 1:
        return content[names[0]] if names else content
    if name not in names:
        expected = f"one of {reprlib.repr(names)}" if names else "None, as no histogram here is named"
        raise bad_value("name", str(expected), repr(name))
    return content[name]
