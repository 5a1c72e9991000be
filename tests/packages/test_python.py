"""Each way to install the Python package. `make test-packages` builds the wheel and the sdist first."""

import email
import json
import pathlib
import re
import sys
import tarfile
import zipfile

import nanobind
import pytest
from user import GIT_URL, ROOT, User

# With these a build from source finds its objects in ccache: the same relative paths, and a nanobind that is
# not in a new temporary folder each time.
FROM_SOURCE = [
    "-Ccmake.define.OGIVE_CUDA=OFF",
    "-Cbuild-dir=build/main",
    f"-Ccmake.define.nanobind_DIR={nanobind.cmake_dir()}",
]


def built(pattern):
    (path,) = (ROOT / "build/dist").glob(pattern)
    return path


def pip(user, *arguments):
    return user.run(sys.executable, "-m", "pip", "--python", "env/bin/python", *arguments)


def install(home, *arguments):
    user = User(home)
    user.run(sys.executable, "-m", "venv", "--without-pip", "env")
    pip(user, "install", "--no-compile", *arguments)
    return user


@pytest.fixture(scope="module")
def wheel_user(tmp_path_factory):
    return install(tmp_path_factory.mktemp("wheel"), built("*.whl"))


def test_the_wheel_runs_the_job(wheel_user):
    wheel_user.check_job("env/bin/python", "project/job.py")


def test_the_wheel_brings_only_numpy(wheel_user):
    packages = json.loads(pip(wheel_user, "list", "--format=json"))
    assert {package["name"] for package in packages} == {"numpy", "ogive"}


def test_the_wheel_loads_its_own_highway(wheel_user):
    assert "manylinux" in built("*.whl").name
    maps = wheel_user.run("env/bin/python", "-c", "import ogive; print(open('/proc/self/maps').read())")
    files = {pathlib.Path(line.split(maxsplit=5)[-1]) for line in maps.splitlines() if line}
    ours = [file for file in files if file.name.startswith(("libogive", "libhwy"))]
    assert "libogive.so" in [file.name for file in ours]
    assert [file for file in ours if not file.is_relative_to(wheel_user.home / "env")] == []


def test_the_wheel_has_types_and_licences_and_no_cpp_files():
    with zipfile.ZipFile(built("*.whl")) as wheel:
        names = set(wheel.namelist())
        (info,) = (name.removesuffix("/METADATA") for name in names if name.endswith("/METADATA"))
        metadata = email.message_from_bytes(wheel.read(f"{info}/METADATA"))
    assert {
        "ogive/py.typed",
        "ogive/_core.pyi",
        f"{info}/licenses/LICENSE",
        f"{info}/licenses/NOTICE",
    } <= names
    assert metadata["License-Expression"] == "Apache-2.0"
    assert {name.partition("/")[0] for name in names} <= {"ogive", "ogive.libs", info}


def test_the_command_lists_devices_with_no_extras(wheel_user):
    assert "cpu" in wheel_user.run("env/bin/ogive", "devices").split()


def test_the_command_says_what_to_install_for_a_table(wheel_user):
    (wheel_user.home / "table.csv").write_text("x\n1\n2\n")
    message = wheel_user.run("env/bin/ogive", "hist", "table.csv", "-c", "x", fails=True)
    assert "pip install 'ogive[cli]'" in message
    assert "Traceback" not in message


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="the oldest DuckDB has no wheel for this Python")
def test_the_command_passes_its_tests_with_the_oldest_duckdb_declared(tmp_path):
    [oldest] = re.findall(r'"duckdb>=([\d.]+)"', (ROOT / "pyproject.toml").read_text())
    user = install(tmp_path, f"{built('*.whl')}[cli]", f"duckdb=={oldest}", "pyarrow", "pytest")
    tests = [
        ROOT / "tests/python/_cli" / name
        for name in ("test_cli.py", "test_cli_files.py", "test_cli_layouts.py")
    ]
    options = ["-q", "--noconftest", "-pno:cacheprovider", "-opythonpath=tests/python"]
    report = user.run("env/bin/python", "-m", "pytest", *options, *tests)
    assert "duckdb" not in report  # as it would be if the tests were skipped for want of it


def test_the_sdist_is_small_and_has_nothing_built():
    assert built("*.tar.gz").stat().st_size < 2**21
    with tarfile.open(built("*.tar.gz")) as sdist:
        assert [name for name in sdist.getnames() if name.endswith((".so", ".o", ".pyc"))] == []


def test_the_sdist_runs_the_job(tmp_path):
    install(tmp_path, built("*.tar.gz"), *FROM_SOURCE).check_job("env/bin/python", "project/job.py")


def test_a_git_url_runs_the_job(tmp_path):
    install(tmp_path, f"git+{GIT_URL}", *FROM_SOURCE).check_job("env/bin/python", "project/job.py")
