"""examples/dimuons.py, on made-up events, and the manual's page about it."""

import pathlib
import re
import runpy
import textwrap

import numpy as np
import pandas as pd
from matplotlib.image import imread

import ogive

ROOT = pathlib.Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/dimuons.py"


def test_it_subtracts_the_sidebands_and_draws_the_picture(tmp_path):
    rng = np.random.default_rng(0)
    columns = {"M": 91 + 3 * rng.standard_cauchy(2000)}
    for muon in "12":
        px, py, eta = rng.normal(0, [[25], [25], [1]], (3, 2000))
        own = {"px": px, "py": py, "pt": np.hypot(px, py), "eta": eta, "Q": rng.choice([-1, 1], 2000)}
        columns |= {name + muon: column for name, column in own.items()}
    events = pd.DataFrame(columns)
    events.to_csv(tmp_path / "events.csv")
    runpy.run_path(EXAMPLE)["main"](tmp_path / "events.csv", tmp_path / "new.png", tmp_path / "new.json")

    e = events.query("pt1 > 20 and pt2 > 20 and Q1 != Q2 and abs(eta1) <= 1.2 and abs(eta2) <= 1.2")
    sign = e.M.between(76, 106) - 1.5 * (e.M.between(60, 70) | e.M.between(110, 120))
    weights = sign / (0.98 - 0.02 * np.maximum(e.eta1.abs(), e.eta2.abs()))
    barrel = ogive.Histogram.load(tmp_path / "new.json")[:, "barrel"]
    for found, power in (barrel.values(), 1), (barrel.variances(), 2):
        expected, _ = np.histogram(
            np.hypot(e.px1 + e.px2, e.py1 + e.py2), 15, (0, 60), weights=weights**power
        )
        np.testing.assert_allclose(found, expected, atol=1e-12)
    assert imread(tmp_path / "new.png").shape == imread(ROOT / "docs/dimuons.png").shape


def test_the_manual_quotes_it():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/analysis.md").read_text(), re.DOTALL)
    assert [textwrap.indent(block, "    ") in EXAMPLE.read_text() for block in blocks] == [True] * 3
