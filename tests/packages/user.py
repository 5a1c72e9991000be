"""Someone who has a folder outside the checkout, and none of its settings but the compiler cache."""

import json
import os
import pathlib
import shutil
import statistics
import subprocess

import pytest

ROOT = pathlib.Path(__file__).parents[2]
GIT_URL = ROOT.as_uri()
SEARCH_PATHS = {"CMAKE_PREFIX_PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "VIRTUAL_ENV"}


class User:
    def __init__(self, home):
        self.home = home
        shutil.copytree(ROOT / "tests/packages", home / "project")
        self.environment = {name: value for name, value in os.environ.items() if name not in SEARCH_PATHS}
        # ccache makes the paths under its base relative, and pip builds under TMPDIR.
        self.environment |= {"CCACHE_BASEDIR": str(home), "TMPDIR": str(home)}

    def run(self, *command, fails=False):
        """What the command printed: its output, or its errors if it is meant to fail."""
        done = subprocess.run(command, cwd=self.home, env=self.environment, capture_output=True, text=True)
        assert (done.returncode != 0) == fails, done.stdout + done.stderr
        return done.stderr if fails else done.stdout

    def check_job(self, *command):
        gaps, counts, density = json.loads(self.run(*command))
        assert gaps == [0.5, 0.5, 1.5, 0.25, 1.75, 0.5]
        assert counts == [4, 2]
        expected = statistics.fmean(statistics.NormalDist(gap, 0.25).pdf(0.5) for gap in gaps)
        assert density == pytest.approx(expected, rel=1e-11)
