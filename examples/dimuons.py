"""The manual's analysis: the momentum of Z bosons in two regions of the CMS detector.

Give it Zmumu_Run2011A_masses.csv, which docs/analysis.md says where to find.
"""

import sys

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import ogive
from ogive import loc, rebin


def main(file: str, picture: str = "dimuons.png", saved: str = "dimuons.json") -> None:
    events = pd.read_csv(file)
    eta = np.maximum(events.eta1.abs(), events.eta2.abs())

    h = ogive.Histogram(
        ogive.Even(60, 60, 120, name="mass", label="dimuon mass (GeV)"),
        ogive.Even(30, 0, 60, name="pt", label="dimuon transverse momentum (GeV)"),
        ogive.Category(grow=True, name="region"),
    )
    h.fill(
        mass=events.M,
        pt=np.hypot(events.px1 + events.px2, events.py1 + events.py2),
        region=pd.cut(eta, [0, 1.2, np.inf], labels=["barrel", "endcap"]),
        weights=1 / (0.98 - 0.02 * eta),  # a made-up efficiency
        where=(events.pt1 > 20) & (events.pt2 > 20) & (events.Q1 != events.Q2),
    )

    peak = h[loc(76) : loc(106) : sum, :: rebin(2), :]
    sidebands = h[0 : loc(70) : sum, :: rebin(2), :] + h[loc(110) : len : sum, :: rebin(2), :]
    signal = peak - sidebands * (30 / 20)  # the widths of the windows
    barrel, endcap = signal[:, "barrel"], signal[:, "endcap"]
    barrel *= endcap.sum() / barrel.sum()
    barrel.label, endcap.label = "barrel, scaled", "endcap"

    left, right = Figure(figsize=(9, 4), layout="constrained").subplots(1, 2)
    h.project("mass", "region").plot(left, stack=True).set_ylabel("weighted events")
    endcap.plot(right, ratio=barrel)
    left.figure.savefig(picture, dpi=90)
    signal.save(saved)


if __name__ == "__main__":
    main(*sys.argv[1:])
