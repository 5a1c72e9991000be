"""Each way to use the library from another CMake project."""

import shutil

import pytest
from user import GIT_URL, ROOT, User


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved, and whose source and build folders are gone."""
    user = User(tmp_path_factory.mktemp("install"))
    user.run("git", "clone", GIT_URL, "ogive")
    user.run("cmake", "-S", "ogive", "-B", "ogive/build/main", "-G", "Ninja", "-DOGIVE_CUDA=OFF")
    user.run("cmake", "--build", "ogive/build/main")
    user.run("cmake", "--install", "ogive/build/main", "--prefix", user.home / "first")
    shutil.rmtree(user.home / "ogive")
    return (user.home / "first").rename(user.home / "moved prefix")


def find_package(user, prefix, *settings, fails=False):
    command = ["cmake", "-S", "project/installed", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}"]
    return user.run(*command, *settings, fails=fails)


def test_find_package_runs_the_job(prefix, tmp_path):
    user = User(tmp_path)
    find_package(user, prefix, "-DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON")
    user.run("cmake", "--build", "build")
    user.check_job("build/job")


@pytest.mark.parametrize(
    ("setting", "message"),
    [("-DVERSION=99", 'requested version "99"'), ("-DBACKENDS=sycl", "built without its sycl back end")],
)
def test_find_package_says_what_is_missing(prefix, tmp_path, setting, message):
    assert message in " ".join(find_package(User(tmp_path), prefix, setting, fails=True).split())


def test_no_installed_header_includes_highway(prefix):
    headers = list(prefix.rglob("*.hpp"))
    assert prefix / "include/ogive/ogive.hpp" in headers
    assert [header for header in headers if "hwy/" in header.read_text()] == []


def test_fetch_content_runs_the_job_and_leaves_the_parent_alone(tmp_path):
    user = User(tmp_path)
    commit = user.run("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    configure = ["cmake", "-S", "project/fetched", "-B", "build", "-G", "Unix Makefiles"]
    user.run(*configure, f"-DURL={GIT_URL}", f"-DCOMMIT={commit}", "-DOGIVE_CUDA=OFF")
    cache = (tmp_path / "build/CMakeCache.txt").read_text()
    assert "\nCMAKE_BUILD_TYPE:STRING=\n" in cache
    assert [name for name in ("Python_", "GTest_", "BUILD_TESTING") if name in cache] == []
    assert not (tmp_path / "build/compile_commands.json").exists()

    user.run(*configure, "-DCMAKE_BUILD_TYPE=Release")
    user.run("cmake", "--build", "build")
    user.check_job("build/job")
