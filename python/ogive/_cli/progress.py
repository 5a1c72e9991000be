"""Shows a progress bar on standard error, if that is a terminal."""

import contextlib
import sys
from typing import Any

from ogive._extras import require


class Progress:
    def __init__(self) -> None:
        self._bar: Any = None
        self._task: Any = None
        if sys.stderr.isatty():
            with contextlib.suppress(ImportError):  # .npy files must work without the "cli" extra
                self._bar = _new_bar()
                self._bar.start()

    def begin(self, description: str) -> None:
        """Starts a new bar, which is indeterminate until `update` is called."""
        if self._bar is not None:
            if self._task is not None:
                self._bar.remove_task(self._task)
            self._task = self._bar.add_task(description, total=None)

    def update(self, fraction: float) -> None:
        if self._bar is not None:
            self._bar.update(self._task, total=1, completed=fraction)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()


def _new_bar() -> Any:
    console = require("rich.console", "cli", "showing progress").Console(stderr=True)
    bars = require("rich.progress", "cli", "showing progress")
    return bars.Progress(console=console, transient=True, redirect_stdout=False, redirect_stderr=False)
