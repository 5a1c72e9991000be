import subprocess
import sys

import pytest
from platforms import ctrl_c_after

# Each call would run for minutes at least.
CALLS = {
    "counts": "ogive.histogram(x, 4, (0, 1), out=out)",
    "range": "ogive.histogram(x, 4, out=out)",
    "sums": "ogive.histogram(x, 4, (0, 1), weights=x, out=sums, threads=1)",
    "rows": "ogive.histogram(x.reshape(2**16, -1), 4, (0, 1), axis=1)",
    "fill": "h.fill(x)",
    "weighted fill": "h.fill(x, weights=x)",
}
PROGRAM = """
import numpy as np, ogive
x = np.broadcast_to(0.5, 2**40)
out, sums, h = np.ones(4, int), np.ones(4), ogive.Histogram(ogive.Even(4, 0, 1)).fill([0.1])
{ctrl_c}
try:
    {call}
except KeyboardInterrupt:
    print(out.sum(), sums.sum(), h.sum())
"""


@pytest.mark.parametrize("call", CALLS)
def test_an_interrupt_stops_a_histogram_and_changes_no_total(call):
    command = [sys.executable, "-c", PROGRAM.format(call=CALLS[call], ctrl_c=ctrl_c_after(0.3))]
    assert subprocess.run(command, capture_output=True, text=True, timeout=100).stdout == "4 4.0 1\n"


GPU_PROGRAM = """
import torch, ogive
x = torch.tensor(0.5, device="cuda").expand(2**42)
out, sums = torch.ones(4, dtype=torch.int64, device="cuda"), torch.ones(4, device="cuda")
h = ogive.Histogram(ogive.Even(4, 0, 1)).fill(x[:1])
{ctrl_c}
try:
    {call}
except KeyboardInterrupt:
    print(out.sum().item(), sums.sum().item(), h.sum())
"""


@pytest.mark.usefixtures("torch_on_gpu")
@pytest.mark.parametrize("call", CALLS)
def test_an_interrupt_stops_a_histogram_on_a_gpu(call):
    command = [sys.executable, "-c", GPU_PROGRAM.format(call=CALLS[call], ctrl_c=ctrl_c_after(0.3))]
    assert subprocess.run(command, capture_output=True, text=True, timeout=100).stdout == "4 4.0 1\n"
