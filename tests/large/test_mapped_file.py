"""A file of four times the memory that the process may use. It is sparse, so it takes no disk."""

import json
import os
import resource
import subprocess
import sys

import numpy as np
import pytest

CAP = 2**30
N = 4 * CAP // 8
COUNTS = [N - 3, 1, 1, 1]


def output_under_cap(*arguments):
    """The cap is on private memory, which a mapping that is only read does not take."""
    ended = subprocess.run(
        [sys.executable, *map(str, arguments)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)),
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # it takes a buffer for each core
        capture_output=True,
        text=True,
    )
    return ended.stdout + ended.stderr


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    if "MemoryError" not in output_under_cap("-c", f"bytearray({CAP})"):
        pytest.skip("this system does not enforce RLIMIT_DATA")
    path = tmp_path_factory.mktemp("mapped") / "samples.npy"
    np.lib.format.open_memmap(path, "w+", np.float64, (N,))[[0, N // 2, N - 1]] = [1, 2, 3]
    yield path
    path.unlink()


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("ogive.histogram(x, 4)[0]", COUNTS),
        ("ogive.histogram(x[::-1], 4, (0, 4), weights=x)[0]", [2.0, 3.0, 0.0, 1.0]),  # a 0 takes the 2
        ("ogive.Histogram(ogive.Even(4, 0, 4)).fill(x).values()", COUNTS),
        ("ogive.kde(x, [0.0], bandwidth=1.0).round(6)", [0.398942]),
    ],
)
def test_the_library_reads_it_where_it_lies(path, call, expected):
    program = f"import sys, numpy, ogive; x = numpy.load(sys.argv[1], 'r'); print({call}.tolist())"
    assert output_under_cap("-c", program, path) == f"{expected}\n"


def test_the_command_reads_it(path):
    output = output_under_cap("-m", "ogive", "hist", path, "--bins", 4, "--format", "json")
    assert json.loads(output)["counts"] == COUNTS
