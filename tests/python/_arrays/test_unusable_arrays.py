"""Tensors and SYCL arrays whose memory or queue Ogive cannot use: each is refused, and none crashes."""

import sys
import types

import numpy as np
import pytest
from conftest import require_device

import ogive

CALLS = {
    "a": lambda x: ogive.histogram(x, 2, (0, 4)),
    "weights": lambda x: ogive.histogram(np.zeros(x.shape), weights=x),
    "x": lambda x: ogive.digitize(x, [1, 2]),
    "data": lambda x: ogive.kde(x, bandwidth=1.0),
    "samples": lambda x: ogive.Histogram(ogive.Even(2, 0, 4)).fill(x),
}


@pytest.fixture(params=["cpu", "cuda"])
def tensor(request):
    if request.param == "cuda":
        require_device("cuda")
    return pytest.importorskip("torch").arange(8.0, device=request.param)


def refused_everywhere(x):
    for argument, call in CALLS.items():
        with pytest.raises(TypeError, match=f"^{argument}: expected a tensor with memory of its own"):
            call(x)
    return x


@pytest.mark.parametrize("offset", [0, 4])
def test_a_wrapper_subclass_is_refused(tensor, offset):
    torch = sys.modules["torch"]

    class Wrapper(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, *arguments):
            return NotImplemented

    place = {"dtype": tensor.dtype, "device": tensor.device}
    refused_everywhere(Wrapper._make_wrapper_subclass(Wrapper, (4,), (1,), offset, **place))


def test_a_dtensor_is_refused_and_its_local_part_is_taken(tensor):
    distributed = pytest.importorskip("torch.distributed")
    tensors = pytest.importorskip("torch.distributed.tensor")
    fake = pytest.importorskip("torch.testing._internal.distributed.fake_pg")
    distributed.init_process_group("fake", store=fake.FakeStore(), rank=0, world_size=1)
    try:
        mesh = tensors.init_device_mesh(tensor.device.type, (1,))
        x = refused_everywhere(tensors.DTensor.from_local(tensor, mesh)[2:])
        assert ogive.histogram(x.to_local(), 2)[0].tolist() == [3, 3]
    finally:
        distributed.destroy_process_group()


def test_a_tensor_whose_storage_was_freed_is_refused(tensor):
    part = tensor[4:]
    tensor.untyped_storage().resize_(0)
    refused_everywhere(part)


def test_a_tensor_inside_vmap_is_refused(tensor):
    sys.modules["torch"].vmap(refused_everywhere)(tensor.reshape(2, 4))


def test_a_subclass_with_memory_and_an_empty_tensor_are_taken(tensor):
    class Labelled(sys.modules["torch"].Tensor):
        pass

    assert ogive.histogram(tensor[2:].as_subclass(Labelled), 2)[0].tolist() == [3, 3]
    assert ogive.histogram(tensor.new_empty(0), 2)[0].tolist() == [0, 0]


def test_a_sycl_array_of_another_runtime_is_refused_before_its_queue_is_touched(monkeypatch):
    """The stand-in for dpctl is a compiled module that is not linked to Ogive's SYCL runtime."""
    require_device("sycl")
    module = types.ModuleType("dpctl._another_queue")
    module.__file__ = np.random.bit_generator.__file__
    monkeypatch.setitem(sys.modules, module.__name__, module)

    class Array:
        __sycl_usm_array_interface__ = __array_namespace__ = None
        sycl_queue = type("SyclQueue", (), {"__module__": module.__name__})()

    with pytest.raises(ogive.DeviceError, match=r"^a: expected an array of a dpctl that uses the same SYCL"):
        ogive.histogram(Array())


def test_a_usm_array_with_no_dimensions_is_a_number(usm):
    x = usm.asarray([1.0, 2.0, 4.0], dtype="f4")
    assert usm.asnumpy(ogive.histogram(x, usm.asarray(2), (usm.min(x), usm.max(x)))[0]).tolist() == [2, 1]
    assert ogive.Even(2, usm.min(x), usm.max(x)) == ogive.Even(2, 1, 4)
    assert ogive.kde([1.0], [1.0], bandwidth=x[1]) == ogive.kde([1.0], [1.0], bandwidth=2.0)
