"""The release workflow and cibuildwheel's settings, as far as they can be checked without their machines."""

import os
import subprocess
import sys

import pytest
from ruamel.yaml import YAML
from user import ROOT

WORKFLOW = ROOT / ".github/workflows/release.yml"


def run_module(*arguments, **environment):
    command = [sys.executable, "-m", *arguments]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_workflow_follows_githubs_schema():
    assert "ok" in run_module("check_jsonschema", "--builtin-schema", "github-workflows", WORKFLOW)


@pytest.mark.parametrize(
    ("platform", "processor", "tag"),
    [
        ("linux", "x86_64", "manylinux_x86_64"),
        ("linux", "aarch64", "manylinux_aarch64"),
        ("macos", "arm64", "macosx_arm64"),
        ("windows", "AMD64", "win_amd64"),
    ],
)
def test_each_job_builds_one_wheel(platform, processor, tag):
    pythons = YAML(typ="safe").load(WORKFLOW)["jobs"]["wheels"]["strategy"]["matrix"]["python"]
    options = ["--print-build-identifiers", "--platform", platform, "--archs", processor]
    wheels = run_module("cibuildwheel", *options, CIBW_BUILD=" ".join(f"{python}-*" for python in pythons))
    assert wheels.split() == [f"{python}-{tag}" for python in pythons]
