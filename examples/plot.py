"""The README's picture: `Histogram.plot()` in one and two dimensions, of matplotlib's elevation model."""

import sys

import numpy as np
from matplotlib import cbook
from matplotlib.figure import Figure

import ogive


def main(picture: str) -> None:
    elevation = cbook.get_sample_data("jacksboro_fault_dem.npz")["elevation"]
    h = ogive.Histogram(ogive.Even(43, 230, 1090), ogive.Edges(np.arange(-67.5, 58, 3)))
    h.fill(elevation[:, 1:], ogive.diff(elevation))

    figure = Figure(figsize=(10, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    h.project(1).plot(left).set(xlabel="rise per step east (m)", ylabel="steps", yscale="log")
    h.plot(right, norm="log").set(xlabel="elevation (m)", ylabel="rise per step east (m)")
    figure.savefig(picture, dpi=90)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "plot.png")
