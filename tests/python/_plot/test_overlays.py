"""Labels, overlays, stacks and ratio panels."""

import io
import re

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

from ogive import Category, Even, Histogram, Integer

TRICKY = ["_hidden", r"$\frac{$", "<b>$5 or $6</b>"]


@pytest.fixture
def model():
    h = Histogram(Even(2, 0, 2, name="m", label="mass"), Category(["a", "b"], name="sample"))
    return h.fill([0, 0, 1, 1], list("abab"), weights=[1, 3, 2, 2])


def new_axes():
    return Figure(layout="constrained").subplots()


def heights(ax):
    return {steps.get_label(): steps.get_data().values.tolist() for steps in ax.patches}


def test_a_category_is_overlaid_or_stacked(model):
    ax = model.plot(new_axes(), color=["red", "blue"])
    assert heights(ax) == {"a": [1, 2], "b": [3, 2]}
    assert (ax.get_xlabel(), ax.get_legend().get_title().get_text()) == ("mass", "sample")
    assert ax.patches[1].get_edgecolor() == (0, 0, 1, 1)
    stacked = model.plot(new_axes(), stack=True)
    assert heights(stacked) == {"a": [1, 2], "b": [4, 4]}
    assert stacked.patches[1].get_data().baseline.tolist() == [1, 2]
    assert heights(model.plot(new_axes(), overlay="m")) == {"0 to 1": [1, 3], "1 to 2": [2, 2]}


def test_a_ratio_panel_is_below_the_data_and_the_model(model):
    data = Histogram(model.axes[0], label="data").fill([0, 0, 1, 1, 1, 1])
    top, bottom = data.plot(new_axes(), ratio=model, stack=True)
    top.figure.draw_without_rendering()
    assert [text.get_text() for text in top.get_legend().get_texts()] == ["a", "b", "data"]
    assert [ax.containers[0][0].get_ydata().tolist() for ax in (top, bottom)] == [[2, 4], [0.5, 1]]
    assert (top.get_xlabel(), bottom.get_xlabel()) == ("", "mass")
    assert bottom.get_position().y1 < top.get_position().y0


def test_a_ratio_plot_matches_the_bins_of_axes_that_grew_apart():
    data, model = (Histogram(Even(2, 0, 2, grow=True)).fill(x) for x in ([0, 1, 1], [-1, 0, 1]))
    top, _ = data.plot(new_axes(), ratio=model)
    assert top.containers[0][0].get_xydata().tolist() == [[-0.5, 0], [0.5, 1], [1.5, 2]]
    data, model = (Histogram(Category(grow=True)).fill(list(x)) for x in ("aab", "caaab"))
    top, _ = data.plot(new_axes(), ratio=model)
    assert [label.get_text() for label in top.figure.axes[1].get_xticklabels()] == ["a", "b", "c"]
    assert top.patches[0].get_data().values.tolist() == [3, 1, 1]


def test_integers_are_drawn_on_their_values():
    assert Histogram(Integer(1, 3)).plot(new_axes()).patches[0].get_data().edges.tolist() == [0.5, 1.5, 2.5]


@pytest.mark.parametrize("overlaid", [False, True])
def test_labels_stay_text(overlaid):
    h = Histogram(Category(TRICKY, label="$a$"), Even(1, 0, 1, label="<i>$b$")).fill(TRICKY, 0)
    shown = h if overlaid else h.project(0)
    picture = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        shown.plot(new_axes()).figure.savefig(picture, format="svg")
    texts = {text.strip() for text in re.findall(r">([^<]*)</text>", picture.getvalue())}
    assert {"_hidden", r"$\frac{$", "&lt;b&gt;$5 or $6&lt;/b&gt;", "$a$"} <= texts
    assert not re.search("<[bi]>", shown._repr_html_())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda h: h.project(0).plot(new_axes(), stack=True), "stack: expected a second axis"),
        (lambda h: h.project(0).plot(new_axes(), overlay=0), "overlay: expected a histogram of 2 axes"),
        (lambda h: h.plot(new_axes(), ratio=h), "ratio: expected one axis in both"),
        (lambda h: h.project(0).plot(new_axes(), ratio=h[1:]), "other: expected axis 0 to have 2 bins"),
        (lambda h: h.project(0).plot(new_axes(), ratio=np.ones(2)), "ratio: expected a Histogram"),
    ],
)
def test_bad_input_is_named(model, call, message):
    with pytest.raises((TypeError, ValueError), match=f"^{message}"):
        call(model)
