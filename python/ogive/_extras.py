"""Imports optional dependencies when a feature first needs them."""

import importlib
from typing import Any


def require(module: str, extra: str, purpose: str) -> Any:
    """Imports `module`, or raises an ImportError that names the pip extra that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(f"{purpose} needs {package}: pip install 'ogive[{extra}]'") from error
