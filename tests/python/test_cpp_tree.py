"""What docs/architecture.md and docs/cpp.md say of the source tree."""

import pathlib
import re

import pytest

ROOT = pathlib.Path(__file__).parents[2]
INSTALLED = ROOT / "include"

# From the top down. A file is in the layer with the longest prefix of its path, and may include only the
# files of that layer and of those below.
LAYERS = [
    ["python/bindings/"],
    ["src/runtime/cpu/backend.cpp", "src/runtime/gpu/backend.cpp"],
    ["src/operators/"],
    ["src/kde/", "src/difference/", "src/axis/rules/", "src/histogram/class/", "src/statistics/"],
    ["src/quantile/"],
    ["src/histogram/"],
    ["src/axis/"],
    ["src/runtime/"],
    ["src/core/"],
    ["src/numeric/"],
    ["src/system/"],
    ["include/"],
]
ENTRY_POINTS = re.compile(
    r"include/ogive/(adjacent_difference|bin_rules|bincount|diff|digitize|histogram\w*|kde[\w/]*|ogive|profile)\.hpp"
)


def includes_of(path):
    """The project's files that `path` includes. CUDA's runtime.hpp stands for each back end's."""
    folders = [path.parent, ROOT / "src", INSTALLED, ROOT / "src/runtime/cuda"]
    for header in re.findall(r'#include "(.*)"', path.read_text()):
        yield next(folder / header for folder in folders if (folder / header).exists())


@pytest.fixture(scope="module")
def includes():
    """Each pair of a file and one that it includes, as paths from the root."""
    files = [path for top in ("include", "src", "python/bindings") for path in (ROOT / top).rglob("*.?pp")]
    pairs = [(path, header) for path in files for header in includes_of(path)]
    assert len(pairs) > 500
    return [tuple(path.relative_to(ROOT).as_posix() for path in pair) for pair in pairs]


def layer_of(path):
    """The depth of a file's layer, and the prefix that put it there."""
    matches = [
        (depth, prefix) for depth, row in enumerate(LAYERS) for prefix in row if path.startswith(prefix)
    ]
    return max(matches, key=lambda match: len(match[1]))


def device_of(path):
    """Whose kernels or runtime a file holds: "cpu", "gpu", or None for code that every back end shares."""
    folders = set(path.split("/")[:-1])
    return "cpu" if "cpu" in folders else "gpu" if folders & {"gpu", "cuda", "sycl"} else None


def test_includes_go_down_the_layers_only(includes):
    def allowed(file, header):
        return layer_of(file) == layer_of(header) or layer_of(file)[0] < layer_of(header)[0]

    assert [pair for pair in includes if not allowed(*pair)] == []


def test_cpu_code_gpu_code_and_shared_code_stay_apart(includes):
    compiled = [(file, header) for file, header in includes if not file.startswith("include/")]
    assert [pair for pair in compiled if device_of(pair[1]) not in (None, device_of(pair[0]))] == []


def test_kernels_and_runtimes_do_not_call_entry_points(includes):
    assert [pair for pair in includes if device_of(pair[0]) and ENTRY_POINTS.fullmatch(pair[1])] == []


def test_only_the_system_layer_and_cudas_runtime_include_the_operating_systems_headers():
    header = re.compile(r"#include <(cxxabi|dlfcn|intrin|pthread|sched|sys/\w+|unistd|windows|\w+intrin)\.h>")
    files = [path for top in ("src", "python/bindings") for path in (ROOT / top).rglob("*.?pp")]
    folders = {path.parent.relative_to(ROOT).as_posix() for path in files if header.search(path.read_text())}
    assert folders - {"src/runtime/cuda"} == {"src/system"}


def test_every_installed_header_is_reached_from_a_public_one():
    installed = set(INSTALLED.rglob("*.hpp"))
    reached = {path for path in installed if path.parent.name in ("ogive", "generic")}
    while more := {header for path in reached for header in includes_of(path)} - reached:
        reached |= more
    assert reached == installed


@pytest.mark.parametrize("top", ["include", "src", "python", "tests"])
def test_no_folder_has_more_than_32_source_files(top):
    folders = [
        path.parent for path in (ROOT / top).rglob("*") if re.fullmatch(r"\.(.pp|cuh?|py)", path.suffix)
    ]
    assert folders
    assert {folder for folder in folders if folders.count(folder) > 32} == set()


def test_the_cpp_reference_has_every_public_name():
    code = "".join(path.read_text() for path in (ROOT / "tests/cpp/public_names").iterdir())
    code = re.sub(r"(//|#).*|std::\w+|sycl::\w+", "", code)
    names = set(re.findall(r"(?:\.|::)([A-Za-z]\w*)", code))
    quoted = " ".join(re.findall(r"`([^`]+)`", (ROOT / "docs/cpp.md").read_text().replace("```", "")))
    assert len(names) > 200
    assert names - set(re.findall(r"\w+", quoted)) == set()
