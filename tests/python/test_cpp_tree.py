"""What docs/architecture.md and docs/cpp.md say of the C++ tree."""

import pathlib
import re

import pytest

ROOT = pathlib.Path(__file__).parents[2]
OPERATIONS = (
    r"(adjacent_difference|bin_rules|bincount|diff|digitize|histogram\w*|kde|kde_statistics|ogive)\.hpp"
)
BUILT_ON_HISTOGRAMS = r"(bin_rules|histogram_class)/.*"
FRONT_DOORS = (
    rf"ogive/{OPERATIONS}|ogive/generic/.*|{BUILT_ON_HISTOGRAMS}|difference/.*|histogram/call\.hpp"
    r"|kde/(arguments|estimate|frame|grids|nearby|workspace)\.hpp"
)
BACK_ENDS = r"(cpu|gpu|cuda|sycl)/.*|runtime\.hpp"
NOT_INSTALLED = r"(?!ogive/).*"

FORBIDDEN_INCLUDES = {
    "include/ogive/**/*": NOT_INSTALLED,
    "include/ogive/gpu/*": FRONT_DOORS,
    "include/ogive/detail/*": rf"{FRONT_DOORS}|ogive/gpu/.*",
    "src/cpu/*": rf"{FRONT_DOORS}|(ogive/)?gpu/.*",
    "src/gpu/*": rf"{FRONT_DOORS}|cpu/.*",
    "src/cuda/*": rf"{FRONT_DOORS}|cpu/.*",
    "src/sycl/*": rf"{FRONT_DOORS}|cpu/.*",
    "src/*": rf"{BACK_ENDS}|{BUILT_ON_HISTOGRAMS}|kde/.*|difference/.*",
    "src/histogram/*": rf"{BACK_ENDS}|{BUILT_ON_HISTOGRAMS}|kde/.*",
    "src/difference/*": BACK_ENDS,
    "src/bin_rules/*": BACK_ENDS,
    "src/histogram_class/*": BACK_ENDS,
    "src/kde/*": BACK_ENDS,
    "python/bindings/*": BACK_ENDS,
}


@pytest.mark.parametrize(("files", "forbidden"), FORBIDDEN_INCLUDES.items(), ids=FORBIDDEN_INCLUDES)
def test_includes_go_down_the_layers_only(files, forbidden):
    includes = [
        (path.name, header)
        for path in ROOT.glob(files + ".?pp")
        for header in re.findall(r'#include "(.*)"', path.read_text())
    ]
    assert includes
    assert [(name, header) for name, header in includes if re.fullmatch(forbidden, header)] == []


def test_the_cpp_reference_has_every_public_name():
    code = "".join(path.read_text() for path in (ROOT / "tests/cpp/public_names").iterdir())
    code = re.sub(r"(//|#).*|std::\w+|sycl::\w+", "", code)
    names = set(re.findall(r"(?:\.|::)([A-Za-z]\w*)", code))
    quoted = " ".join(re.findall(r"`([^`]+)`", (ROOT / "docs/cpp.md").read_text().replace("```", "")))
    assert len(names) > 200
    assert names - set(re.findall(r"\w+", quoted)) == set()
