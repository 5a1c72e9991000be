"""Draws docs/bins.svg: throughput against bin count on a GPU, beside CUB and PyTorch."""

import argparse
import csv
import functools
import math
import subprocess
import sys
from pathlib import Path

from timing import attempt, finish, rival

SAMPLES = 1 << 28
#: These colours have enough contrast on both white and dark pages.
INK = "#7d8590"
LINES = {"Ogive": ("#2f81f7", "o"), "CUB": ("#d9730d", "s"), "torch.histc": ("#1f9e6e", "^")}


def measure(program: str) -> str:
    """Runs the benchmarks. Returns the GPU's name on one line, then a CSV table of GB/s."""
    output = ""
    with attempt(program):
        run = subprocess.run([program, "chart"], stdout=subprocess.PIPE, text=True)
        output = run.stdout
        run.check_returncode()
    if output.count("\n") < 3:
        sys.exit(f"{program} gave no figures")
    card, names, *rows = output.splitlines()
    speeds = histc_speeds([int(line.partition(",")[0]) for line in rows])
    rows = [f"{line},{speed:.1f}" for line, speed in zip(rows, speeds, strict=True)]
    return "\n".join([card, f"{names},torch.histc", *rows, ""])


def histc_speeds(bin_counts: list[int]) -> list[float]:
    speeds = [math.nan] * len(bin_counts)
    if not (torch := rival("torch")):
        print("PyTorch: missing")
        return speeds
    with attempt("torch.histc"):
        from libraries import PyTorch  # imported late, so that drawing from --csv needs no Ogive

        library = PyTorch()
        x = torch.rand(SAMPLES, device=library.device) * 7 - 3
        for i, bins in enumerate(bin_counts):
            with attempt(f"torch.histc, {bins} bins"):
                speeds[i] = x.nbytes / library.seconds(functools.partial(torch.histc, x, bins, -3, 4)) / 1e9
    return speeds


def draw(figures: str, picture: Path) -> None:
    if not (plt := rival("matplotlib.pyplot")):
        print("matplotlib: missing, so nothing was drawn")
        return
    card, *lines = figures.splitlines()
    columns = {name: list(map(float, values)) for name, *values in zip(*csv.reader(lines), strict=True)}
    inked = ["text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color", "grid.color"]
    plt.rcParams.update(dict.fromkeys(inked, INK) | {"svg.fonttype": "none", "svg.hashsalt": "ogive"})
    figure, axes = plt.subplots(figsize=(7, 3.6), layout="constrained")
    for name, (colour, marker) in LINES.items():
        if not all(map(math.isnan, columns[name])):
            axes.plot(columns["bins"], columns[name], color=colour, marker=marker, markersize=4, label=name)
    axes.axhline(columns["ceiling"][0], color=INK, linestyle="--", linewidth=1, label="Read ceiling")
    axes.set_xscale("log", base=2)
    axes.set_xticks(
        [2, 16, 256, 4096, 1 << 16, 1 << 20, 1 << 24], ["2", "16", "256", "4,096", "65,536", "2²⁰", "2²⁴"]
    )
    axes.set(xlabel="Even bins", ylabel="GB/s", ylim=(0, 1.1 * columns["ceiling"][0]))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.set_title(f"Histogram of 1 GiB of uniform float32, {card}", loc="left", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.2)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(picture, transparent=True, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", nargs="?", help="the path of ogive_bench_cuda")
    parser.add_argument("--csv", type=Path, help="where to save the figures, or with no program to read them")
    parser.add_argument("--picture", type=Path, default=Path(__file__).resolve().parents[1] / "docs/bins.svg")
    arguments = parser.parse_args()
    if not (arguments.program or arguments.csv):
        parser.error("expected a program or --csv")
    figures = measure(arguments.program) if arguments.program else arguments.csv.read_text()
    print(figures, end="")
    if arguments.program and arguments.csv:
        arguments.csv.write_text(figures)
    draw(figures, arguments.picture)
    finish()


if __name__ == "__main__":
    main()
