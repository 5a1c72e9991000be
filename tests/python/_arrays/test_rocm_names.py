"""PyTorch for ROCm calls an AMD GPU "cuda". A stand-in for it shows which back end Ogive then opens."""

import sys
import types

import pytest

import ogive


@pytest.mark.skipif(
    {"cuda:0", "hip:0"} & set(ogive.devices()) != set(),
    reason="needs a machine with no GPU, whose error names the back end",
)
@pytest.mark.parametrize(("hip", "back_end"), [("6.4", "hip"), (None, "cuda")])
@pytest.mark.parametrize("device", ["cuda", "cuda:1"])
def test_cuda_names_the_gpu_that_pytorch_was_built_for(monkeypatch, device, hip, back_end):
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(version=types.SimpleNamespace(hip=hip)))
    with pytest.raises(ogive.DeviceError, match=f"(?i){back_end}"):
        ogive.histogram([1.0, 2.0], device=device)
