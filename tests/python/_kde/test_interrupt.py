import subprocess
import sys

import pytest
from platforms import ctrl_c_after

# Each call would run for minutes at least on a CPU, and for seconds on a GPU.
CALLS = {
    "direct": "ogive.kde(np.broadcast_to(0.5, 2**34), x[:, 0], bandwidth=1.0, **where)",
    "tree": "ogive.kde(x, bandwidth=1.0, kernel='exponential', tolerance=1e-9, **where)",
    "scipy": "ogive.gaussian_kde(x.T)(x.T)",
}
PROGRAM = """
import numpy as np, ogive
x = np.random.default_rng(1).normal(size=(1_000_000, 5))
where = {where}
expected = ogive.kde(x[:100], bandwidth=1.0, **where)
{ctrl_c}
try:
    {call}
except KeyboardInterrupt:
    print("stopped", np.array_equal(ogive.kde(x[:100], bandwidth=1.0, **where), expected))
"""


def output_of(call, **where):
    program = PROGRAM.format(call=CALLS[call], ctrl_c=ctrl_c_after(0.7), where=where)
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=100).stdout


@pytest.mark.parametrize("call", ["direct", "tree"])
def test_an_interrupt_stops_a_kde_and_the_next_call_works(device, call):
    assert output_of(call, device=device) == "stopped True\n"


@pytest.mark.parametrize(("call", "threads"), [("direct", 1), ("tree", 1), ("scipy", None)])
def test_an_interrupt_stops_each_method_on_the_cpu(call, threads):
    assert output_of(call, threads=threads) == "stopped True\n"
