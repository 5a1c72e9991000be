"""Work on device arrays follows a slow producer on the caller's own stream or queue."""

import numpy as np
import pytest

import ogive

N = 1 << 22


def test_pytorch_work_runs_on_the_current_stream_without_waiting(torch_on_gpu):
    torch = torch_on_gpu
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(N, device="cuda")
        for value in (2, 1):  # the first round loads the kernels, which may wait
            torch.cuda._sleep(500_000_000)
            x.fill_(value)
            ogive.adjacent_difference(x, out=x)
            counts, edges = ogive.histogram(x, 2, (0, 2))
            running = not torch.cuda.current_stream().query()
            assert counts.tolist() == [N - 1, 1]
    assert running
    assert counts.device == edges.device == x.device


def test_cupy_work_runs_on_the_current_stream(cupy):
    slow_fill = cupy.ElementwiseKernel(
        "", "float32 x", "for (int k = 0; k < 100; ++k) __nanosleep(50000); x = 1"
    )
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.zeros(N, cupy.float32)
        slow_fill(x)
        assert ogive.histogram(x, 2, (0, 2))[0].get().tolist() == [0, N]


def test_device_arrays_are_not_copied_or_moved(torch_on_gpu):
    torch = torch_on_gpu
    x = torch.ones((2048, 2048), device="cuda", dtype=torch.bfloat16)[:, ::2]
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    assert ogive.histogram(x, 1)[0].tolist() == [x.numel()]
    assert torch.cuda.max_memory_allocated() - before < 10_000
    with pytest.raises(ValueError, match=r"^device: expected cuda:0, where a lies, found cpu"):
        ogive.histogram(x, device="cpu")


def test_a_tensor_that_needs_a_gradient_is_refused():
    torch = pytest.importorskip("torch")
    with pytest.raises(ValueError, match=r"^a: expected a tensor that needs no gradient"):
        ogive.histogram(torch.ones(2, requires_grad=True))


def test_autograd_notices_that_a_saved_tensor_was_overwritten():
    torch = pytest.importorskip("torch")
    x = torch.ones(3)
    loss = (x * torch.ones(3, requires_grad=True)).sum()
    ogive.adjacent_difference(x, out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_host_array_larger_than_a_block_is_streamed_through(device):
    x = np.arange(10_000_000, dtype=np.int32)
    assert ogive.histogram(x, 4, (0, x.size), device=device)[0].tolist() == [x.size // 4] * 4
    ogive.adjacent_difference(x, out=x, device=device)
    assert x[0] == 0
    assert (x[1:] == 1).all()


def test_usm_work_follows_what_is_pending_and_stays_on_its_queue(usm):
    queue = pytest.importorskip("dpctl").SyclQueue()
    x = usm.zeros(N, dtype="f4", sycl_queue=queue)
    for _ in range(50):
        x += 1
    counts, edges = ogive.histogram(x[::-1], [0, 50, 51])
    assert counts.sycl_queue == edges.sycl_queue == queue
    assert usm.asnumpy(counts).tolist() == [0, N]


def test_usm_arrays_on_different_queues_are_refused(usm):
    dpctl = pytest.importorskip("dpctl")
    x, out = (usm.ones(4, sycl_queue=dpctl.SyclQueue()) for _ in range(2))
    with pytest.raises(ValueError, match=r"^out: expected the queue or stream of x, found a different one"):
        ogive.adjacent_difference(x, out=out)
