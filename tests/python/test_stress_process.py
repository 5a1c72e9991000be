"""A cap on memory, changing input, fork and exit, each in a process of its own."""

import os

import pytest
import stress_programs as programs

CLEAN = (0, "")
capped = pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="ASan aborts under a cap")


@capped
@pytest.mark.parametrize("name", ["counts", "sums", "fill", "add", "kde"])
def test_running_out_of_memory_changes_nothing_and_a_later_call_works(name):
    assert programs.run(programs.run_out_of_memory, name) == CLEAN


@capped
def test_a_call_does_without_the_threads_that_cannot_start():
    assert programs.run(programs.count_without_room_for_threads) == CLEAN


def test_weights_that_another_thread_rewrites_cause_no_crash():
    assert programs.run(programs.rewrite_weights_during_calls) == CLEAN


def test_a_forked_child_has_threads_of_its_own():
    assert programs.run(programs.fork_after_threaded_calls) == CLEAN


def test_a_forked_child_can_use_an_axis_that_another_thread_was_using():
    assert programs.run(programs.fork_during_calls) == CLEAN


def test_a_forked_child_can_use_a_histogram_that_other_threads_were_filling():
    assert programs.run(programs.fork_during_fills) == CLEAN


def test_the_interpreter_exits_quietly_with_work_pending(device):
    assert programs.run(programs.leave_work_pending, device) == CLEAN


@pytest.mark.usefixtures("torch_on_gpu")
def test_the_interpreter_exits_quietly_with_work_behind_a_slow_producer():
    assert programs.run(programs.leave_work_behind_a_slow_producer) == CLEAN
