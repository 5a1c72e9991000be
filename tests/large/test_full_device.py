"""Calls on a GPU whose memory is full. Nothing else should be using it."""

import contextlib

import numpy as np
import pytest

import ogive

MIB = 2**20
BINS = 2**22
COPIES = 16


def allocate(size):
    """From Ogive's own pool, so that what the pool has kept goes too."""
    return ogive.core.Queue("cuda").allocate(ogive.core.DType.uint8, [size])


def all_the_memory():
    """Blocks to give back from the end, where they are small."""
    small = [allocate(16 * MIB) for _ in range(32)]
    rest = []
    for size in (1024 * MIB, 32 * MIB, MIB):
        with contextlib.suppress(MemoryError):
            while True:
                rest.append(allocate(size))
    return rest + small


def trial(torch, name):
    """A call, a way to read what it changes, and what that is afterwards."""
    x = torch.arange(BINS, dtype=torch.float32, device="cuda").repeat(COPIES)
    halves = torch.full_like(x, 0.5)
    axis = ogive.Even(BINS, 0, BINS)
    if name in ("counts", "sums"):
        weights, dtype, added = (None, torch.int64, 16) if name == "counts" else (halves, torch.float32, 8)
        out = torch.full((BINS,), 7, dtype=dtype, device="cuda")
        return lambda: ogive.histogram(x, axis, weights=weights, out=out), lambda: [out], [7 + added]
    if name == "difference":
        y = torch.arange(2**24, dtype=torch.int32, device="cuda")[
            1:
        ]  # out of line, so it goes through blocks
        return lambda: ogive.adjacent_difference(y, out=y), lambda: [y], [1]
    if name == "kde":
        found = torch.zeros(1, device="cuda")
        middle = found + BINS / 2
        options = {"bandwidth": 1000.0, "tolerance": 1e-4}
        return (
            lambda: found.copy_((ogive.kde(x, middle, **options) * BINS * 100).round()),
            lambda: [found],
            [100],
        )
    h = ogive.Histogram(axis).fill(x)
    other = h.copy().fill(x, weights=halves)
    call, after = {
        "fill": (lambda: h.fill(x, weights=halves), [24, 20]),
        "add": (lambda: h.__iadd__(other), [40, 36]),
    }[name]
    return call, lambda: [h.values(), h.variances()], after


def free_memory(torch):
    """Ogive lets go of finished work at its next call."""
    torch.cuda.synchronize()
    ogive.histogram([0.0], device="cuda")
    torch.cuda.synchronize()
    return torch.cuda.mem_get_info()[0]


@pytest.mark.parametrize("name", ["counts", "sums", "difference", "kde", "fill", "add"])
def test_running_out_changes_nothing_and_a_later_call_works(torch, name):
    torch.cuda.empty_cache()
    trial(torch, name)[0]()  # loads the kernels
    call, state, after = trial(torch, name)
    probe = torch.zeros(1, device="cuda")
    assert probe.add_(1).item() == 1
    # PyTorch keeps these once they are dropped, so its own allocations go on working.
    [torch.empty(size, dtype=torch.uint8, device="cuda") for size in [1024 * MIB] + [MIB // 2] * 32]
    before = [array.cpu().numpy() for array in state()]
    level = free_memory(torch)

    blocks, messages = all_the_memory(), []
    try:
        while True:
            try:
                call()
                break
            except MemoryError as error:
                messages.append(str(error))
            assert probe.add_(1).item() == 1 + len(messages)
            assert all(np.array_equal(now.cpu(), then) for now, then in zip(state(), before, strict=True))
            blocks.pop()
            torch.cuda.synchronize()
    finally:
        blocks.clear()
    assert messages
    assert all(message.startswith("cuda") and "out of memory" in message for message in messages)
    assert all((now.cpu() == value).all() for now, value in zip(state(), after, strict=True))
    assert level - free_memory(torch) < 256 * MIB  # the pool keeps 128, and weights make a Histogram larger
