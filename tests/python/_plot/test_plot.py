import pathlib
import re
import runpy
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from ogive import Edges, Even, Histogram, Log

dates = pytest.importorskip("matplotlib.dates")
Figure = pytest.importorskip("matplotlib.figure").Figure
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def drawn(h, **options):
    ax = Figure().subplots()
    assert h.plot(ax, **options) is ax
    ax.figure.draw_without_rendering()
    return ax


def steps(ax):
    values, edges, _ = ax.patches[0].get_data()
    return values.tolist(), edges.tolist()


def bars(ax):
    return [segment.tolist() for segment in ax.collections[0].get_segments()]


def test_one_axis_is_steps_with_the_root_of_each_count_as_its_error(place):
    h = Histogram(Edges([0, 1, 3]), device=place.device).fill(place.put([-1, 0, 2, 2, 2, 2, 9, np.nan]))
    ax = drawn(h)
    assert steps(ax) == ([1, 4], [0, 1, 3])
    assert bars(ax) == [[[0.5, 0], [0.5, 2]], [[2, 2], [2, 6]]]
    assert ax.get_xscale() == "linear"


def test_weighted_errors_are_the_root_of_the_squared_weights():
    h = Histogram(Even(1, 0, 2)).fill([1, 1], weights=[3, -4])
    assert bars(drawn(h)) == [[[1, -6], [1, 4]]]
    assert not drawn(h, errors=False).collections


def test_each_histogram_has_one_colour_and_one_legend_entry():
    h = Histogram(Even(2, 0, 2)).fill([0, 1])
    ax = h.plot(drawn(h, label="first"), label="second")
    assert ax.get_legend_handles_labels()[1] == ["first", "second"]
    colours = [patch.get_edgecolor() for patch in ax.patches]
    assert colours == [tuple(lines.get_color()[0]) for lines in ax.collections]
    assert colours[0] != colours[1]


def test_edges_in_equal_ratios_get_a_log_scale():
    h = Histogram(Log(3, 1, 1e6)).fill([5])
    assert [bar[0][0] for bar in bars(drawn(h))] == pytest.approx([10, 1e3, 1e5])
    assert drawn(h).get_xscale() == drawn(h[1:]).get_xscale() == "log"
    assert drawn(Histogram(Even(9, 1, 100))).get_xscale() == "linear"


@pytest.mark.parametrize("unit", ["M", "D", "ns"])
def test_datetimes_are_drawn_as_dates(unit):
    edges = np.array(["2026-01", "2026-02", "2026-04"], f"M8[{unit}]")
    ax = drawn(Histogram(Edges(edges)).fill(edges))
    values, days = steps(ax)
    assert values == [1, 2]
    assert [f"{day:%F}" for day in dates.num2date(days)] == ["2026-01-01", "2026-02-01", "2026-04-01"]
    assert "Feb" in [label.get_text() for label in ax.get_xticklabels()]


@pytest.mark.parametrize(
    ("first", "label"),
    [
        (np.datetime64("2026-01-01", "ns"), "time since 2026-01-01T00:00:00.000000000 (ns)"),
        (np.datetime64("20000-01-01"), "time since 20000-01-01 (D)"),
        (np.datetime64(0, "as"), "time since 1970-01-01T00:00:00.000000000000000000 (as)"),
        (np.timedelta64(0, "ms"), "time (ms)"),
        (np.int64(2**62), f"offset from {2**62}"),
    ],
)
def test_durations_and_edges_too_fine_for_matplotlib_are_drawn_as_ticks(first, label):
    edges = (first.view(np.int64) + np.array([0, 1, 3])).view(first.dtype)
    ax = drawn(Histogram(Edges(edges)).fill(edges))
    assert (steps(ax), ax.get_xlabel()) == (([1, 2], [0, 1, 3]), label)


def test_infinite_bins_are_left_out_and_infinite_sums_are_gaps():
    h = Histogram(Edges([-np.inf, 0, 1, 2, np.inf])).fill([-1, 0, 1, 5], weights=[7, np.inf, 2, 9])
    np.testing.assert_equal(steps(drawn(h)), ([np.nan, 2], [0, 1, 2]))
    with pytest.raises(ValueError, match=r"^plot: expected a bin of finite width on axis 0"):
        drawn(h[:1])


def test_two_axes_are_a_mesh_with_the_first_across_and_a_colour_bar():
    h = Histogram(Even(3, 0, 3), Log(2, 1, 100)).fill([0, 2, 2, 9], [5, 50, 50, 5])
    ax = drawn(h, norm="log")
    (mesh,) = ax.collections
    assert mesh.get_array().tolist() == [[1, 0, 0], [0, 0, 2]]
    assert (ax.get_xlim(), ax.get_yscale()) == ((0, 3), "log")
    assert ax.get_ylim() == pytest.approx((1, 100))
    assert mesh.colorbar.ax.get_yscale() == "log"


def test_the_default_is_the_current_axes_of_pyplot():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    figure, ax = pyplot.subplots()
    assert Histogram(Even(2, 0, 2)).plot() is ax
    pyplot.close(figure)


def test_what_cannot_be_drawn_is_named():
    with pytest.raises(ValueError, match=r"^plot: expected 1 or 2 axes, found 3; .* project"):
        Histogram(*[Even(2, 0, 2)] * 3).plot()
    with pytest.raises(TypeError, match=r"^ax: expected matplotlib Axes, found Figure"):
        Histogram(Even(2, 0, 2)).plot(Figure())


def test_without_matplotlib_the_preview_works_and_plot_says_what_to_install():
    script = (
        "import sys; sys.modules['matplotlib'] = None; import ogive;"
        "h = ogive.Histogram(ogive.Even(2, 0, 2)); print(h._repr_html_()); h.plot()"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert "<svg" in result.stdout
    assert result.stderr.endswith("plot needs matplotlib: pip install 'ogive[plot]'\n")


def test_the_example_draws_the_picture_of_the_readme(tmp_path):
    root, read = pathlib.Path(__file__).parents[3], pytest.importorskip("matplotlib.image").imread
    runpy.run_path(root / "examples/plot.py")["main"](tmp_path / "plot.png")
    assert read(tmp_path / "plot.png").shape == read(root / "docs/plot.png").shape


def paths(h):
    return [path.attrib for path in ElementTree.fromstring(h._repr_html_()).iterfind(".//{*}path")]


def test_the_preview_has_a_bar_for_each_bin_and_the_text():
    h = Histogram(Even(4, 0, 4)).fill([0, 1, 2, 3, 9], weights=[4, -1, np.nan, 2, 50])
    assert re.findall(r"V(-?\d+)h", paths(h)[0]["d"]) == ["-100", "25", "0", "-50"]
    assert ElementTree.fromstring(h._repr_html_()).find("pre").text == repr(h)


def test_the_preview_of_two_axes_has_the_second_running_up():
    h = Histogram(Even(3, 0, 3), Even(2, 0, 2)).fill([0, 2, 2], [0, 1, 1])
    assert [(path["d"][:4], path["opacity"]) for path in paths(h)] == [("M0 1", "0.5"), ("M2 0", "1.0")]
    assert Histogram(*[Even(2, 0, 2)] * 3)._repr_html_() is None


@pytest.mark.parametrize("shape", [(100_003,), (301, 207)])
def test_the_preview_is_small_and_flat_data_stays_flat(shape):
    h = Histogram(*(Even(bins, 0, bins) for bins in shape))
    assert "<svg" in h._repr_html_()
    h.fill(*np.indices(shape))
    assert len(h._repr_html_()) < 50_000
    assert set(re.findall(r'V(-\d+)h|opacity="([\d.]+)', h._repr_html_())) in ({("-100", "")}, {("", "1.0")})


@pytest.mark.parametrize(
    ("program", "picture"), [("statistics_of_bins", "statistics"), ("density", "density")]
)
def test_the_manuals_pictures_can_be_drawn_again(tmp_path, program, picture):
    root, read = pathlib.Path(__file__).parents[3], pytest.importorskip("matplotlib.image").imread
    runpy.run_path(root / f"examples/{program}.py")["main"](tmp_path / "new.png")
    assert read(tmp_path / "new.png").shape == read(root / f"docs/{picture}.png").shape
