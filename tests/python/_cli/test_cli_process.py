"""The command as a process: its manual, terminals, pipes, signals and memory."""

import contextlib
import json
import os
import pathlib
import re
import shlex
import signal
import subprocess
import sys

import numpy as np
import pytest
from platforms import linux_only, posix_only

pytest.importorskip("duckdb")

OGIVE = [sys.executable, "-m", "ogive"]
MANUAL = pathlib.Path(__file__).parents[3] / "docs" / "command-line.md"
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in {"TMPDIR": str(tmp_path), "COLUMNS": "80", "TERM": "xterm", "PYTHONUTF8": "1"}.items():
        monkeypatch.setenv(name, value)


@posix_only
def test_the_examples_give_what_the_manual_shows():
    pytest.importorskip("matplotlib.font_manager")  # which announces the making of its cache
    sessions = "".join(re.findall(r"```console\n(.*?)```", MANUAL.read_text(), re.DOTALL))
    examples = re.findall(r"^\$ (.*\n(?:> .*\n)*)((?:[^$].*\n)*)", sessions, re.MULTILINE)
    assert len(examples) > 5
    for command, shown in examples:
        script = f'ogive() {{ {shlex.join(OGIVE)} "$@"; }}\n' + command.replace("\n> ", "\n")
        done = subprocess.run(["sh", "-c", script], capture_output=True, encoding="utf-8")
        assert done.stdout + done.stderr == shown, command
        assert (done.returncode != 0) == shown.startswith("ogive: ")
    assert pathlib.Path("quakes.png").read_bytes().startswith(b"\x89PNG")


@posix_only
def test_progress_shows_on_a_terminal_and_leaves_the_output_clean():
    pytest.importorskip("rich")
    pathlib.Path("t.csv").write_text("x\n1\n2\n")
    ours, theirs = os.openpty()
    arguments = [*OGIVE, "hist", "t.csv", "--bins", "1", "--format", "json"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # a terminal ends with an error
            while piece := os.read(ours, 4096):
                shown += piece
        os.close(ours)
        assert json.load(process.stdout)["counts"] == [2]
    assert b"Counting" in shown
    assert b"100%" in shown


def test_a_closed_pipe_is_quiet():
    np.save("a.npy", np.arange(5))
    with subprocess.Popen([*OGIVE, "hist", "a.npy", "--bins", "20000"], **PIPES) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


@linux_only
def test_ctrl_c_leaves_one_line_and_no_file():
    listening = ["env", "--default-signal=INT"]  # a background job inherits it as ignored
    with subprocess.Popen([*listening, *OGIVE, "hist", "-"], stdin=subprocess.PIPE, **PIPES) as process:
        process.stdin.write(b"1\n" * 2**20)  # more than a pipe holds, so the command is now reading
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.communicate() == (b"", b"ogive: interrupted\n")
    assert process.returncode == 130
    assert os.listdir() == []


def test_bars_fall_back_to_ascii(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    done = subprocess.run([*OGIVE, "hist", "-", "--bins", "1"], input="é\n1\n2\n".encode(), **PIPES)
    assert done.stdout.decode("ascii") == f"?       count{os.linesep}[1, 2]      2  {'#' * 65}{os.linesep}"


#: Unlike getrusage, this leaves out what the parent held when it forked.
MEASURED = """
import os
from ogive._cli.main import main
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])  # each core holds a block of the file
main()
print(open("/proc/self/status").read())
"""


@linux_only
@pytest.mark.parametrize("kind", ["csv", "json", "npy"])
def test_memory_does_not_grow_with_the_file(kind):
    peaks = []
    for megabytes in (32, 160):
        if kind == "npy":
            np.save("t.npy", np.ones((megabytes * 2**17, 1)))
        elif kind == "json":
            pathlib.Path("t.json").write_text(json.dumps([[1, "a" * 1017]] * (megabytes * 1024)))
        else:
            pathlib.Path("t.csv").write_text("x,note\n" + f"1,{'a' * 1021}\n" * (megabytes * 1024))
        arguments = [sys.executable, "-c", MEASURED, "hist", f"t.{kind}", "-c", "x" if kind == "csv" else "0"]
        status = subprocess.run(arguments, capture_output=True, text=True)
        assert status.stderr == ""
        peaks.append(int(re.search(r"VmHWM:\s*(\d+) kB", status.stdout)[1]) / 1024)
    assert peaks[1] < peaks[0] + 64  # half of what the file grew by: threads make the peak vary by some 30 MB
