"""`--plot`: saves the result as an image with matplotlib."""

import io
import os
import pathlib
from typing import Any

from ogive._cli.report import Result
from ogive._extras import require
from ogive._plot.plot_axis import as_text


def check(path: str) -> None:
    """Raises if the image could not be saved, so that this shows before the long work. Changes no file."""
    file_types = _new_figure().canvas.get_supported_filetypes().keys() - {"pgf"}  # pgf would run LaTeX
    if _file_type(path) not in file_types:
        raise ValueError(f"--plot: expected a name that ends as .png, .svg or .pdf do, found {path!r}")
    existed = os.path.lexists(path)
    try:
        open(path, "ab").close()
    except OSError as error:
        raise ValueError(f"--plot: cannot write {path}: {error.strerror}") from None
    if not existed:
        os.remove(path)


def save(result: Result, path: str) -> None:
    matplotlib = require("matplotlib", "plot", "--plot")
    # Escape dollar signs in column names. Mathtext must stay on, since the ticks of a log axis use it.
    x, y, heading = map(as_text, (result.labels[0], result.labels[-1], result.heading))
    with matplotlib.rc_context({"text.usetex": False, "text.parse_math": True, "date.converter": "concise"}):
        figure = _new_figure()
        ax = figure.add_subplot()
        _draw(result, figure, ax)
        for side, label in (ax.xaxis, x), (ax.yaxis, heading if len(result.axes) == 1 else y):
            origin = side.get_label_text()  # set if the axis shows offsets or durations
            side.set_label_text(f"{label}, {origin}" if origin else label)
        for colour_bar in figure.axes[1:]:
            colour_bar.set_ylabel(heading)
        picture = io.BytesIO()
        figure.savefig(picture, format=_file_type(path))
    pathlib.Path(path).write_bytes(picture.getvalue())


def _draw(result: Result, figure: Any, ax: Any) -> None:
    if result.draw is not None:
        result.draw(ax=ax)
    elif len(result.axes) == 1:
        ax.plot(result.axes[0], result.values)
        ax.set_ylim(bottom=0)
    else:
        figure.colorbar(ax.pcolormesh(*result.axes, result.values.T, rasterized=True))


def _new_figure() -> Any:
    """A figure made without pyplot, so that no display is needed."""
    return require("matplotlib.figure", "plot", "--plot").Figure(layout="constrained")


def _file_type(path: str) -> str:
    return pathlib.Path(path).suffix[1:].lower()
