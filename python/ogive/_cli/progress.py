"""A bar on standard error while a command works, if that is a terminal."""

import contextlib
import sys
from typing import Any

from ogive._extras import require


class Progress:
    def __init__(self) -> None:
        self._bar: Any = None
        self._task: Any = None
        if sys.stderr.isatty():
            with contextlib.suppress(ImportError):  # a .npy file needs no extra
                self._bar = _new_bar()
                self._bar.start()

    def begin(self, stage: str) -> None:
        """A stage whose length is unknown until `reach` is called."""
        if self._bar is not None:
            if self._task is not None:
                self._bar.remove_task(self._task)
            self._task = self._bar.add_task(stage, total=None)

    def reach(self, share: float) -> None:
        if self._bar is not None:
            self._bar.update(self._task, total=1, completed=share)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()


def _new_bar() -> Any:
    console = require("rich.console", "cli", "showing progress").Console(stderr=True)
    bars = require("rich.progress", "cli", "showing progress")
    return bars.Progress(console=console, transient=True, redirect_stdout=False, redirect_stderr=False)
