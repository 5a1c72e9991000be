"""The manual's picture of statistics: is higher land steeper, in matplotlib's elevation model?"""

import sys

import numpy as np
from matplotlib import cbook
from matplotlib.figure import Figure

import ogive


def main(picture: str) -> None:
    elevation = cbook.get_sample_data("jacksboro_fault_dem.npz")["elevation"]
    height, rise = elevation[:, 1:], np.abs(ogive.diff(elevation))
    bands = ogive.Even(28, 240, 1080)
    found, (edges,) = ogive.summarize(height, rise, [0.1, "median", 0.9], bands)
    profile = ogive.Profile(bands).fill(height, values=rise)

    figure = Figure(figsize=(7, 3.6), layout="constrained")
    ax = figure.subplots()
    ax.stairs(found[0.9], edges, baseline=found[0.1], fill=True, alpha=0.2, label="10% to 90%")
    ax.stairs(found["median"], edges, baseline=None, color="C0", label="median")
    profile.plot(ax, color="black", label="mean and its standard error")
    ax.set(xlabel="elevation (m)", ylabel="rise or fall per step east (m)", ylim=(0, 42))
    ax.legend(loc="upper left", ncols=3, frameon=False)
    figure.savefig(picture, dpi=90)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "statistics.png")
