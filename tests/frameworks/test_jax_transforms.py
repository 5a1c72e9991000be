"""What only JAX has: `scan`, `shard_map`, 32-bit mode and the lowered program."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, PartitionSpec
from numpy.testing import assert_allclose, assert_array_equal

import ogive
import ogive.jax as oj


@pytest.fixture
def put(kind):
    return lambda values: jax.device_put(np.asarray(values, np.float32), jax.devices(kind)[0])


def test_a_mapped_call_is_one_custom_call_with_no_callback_or_loop(put):
    text = jax.jit(jax.vmap(lambda x: oj.histogram(x, 5))).lower(put(np.ones((9, 30)))).as_text()
    assert text.count("custom_call @ogive") == 1
    assert "callback" not in text
    assert "while" not in text


def test_results_have_32_bits_by_default(put):
    x = put([1, 2, 4])
    results = [
        *oj.histogram(x.astype(int), 2),
        oj.digitize(x, x),
        oj.quantile(x.astype(int), 0.5),
        oj.kde(x.astype(int)),
    ]
    assert [each.dtype.name for each in results] == ["int32", "float32", "int32", "float32", "float32"]
    with pytest.raises(ValueError, match="jax_enable_x64"):
        jax.eval_shape(oj.histogram, jax.ShapeDtypeStruct((2**16, 2**15), np.uint8))


def test_scan_adds_up_counts_and_has_a_gradient(put, rng):
    x = rng.normal(size=(6, 100)).astype(np.float32)

    def step(carry, row):
        return carry + oj.histogram(row, 8, (-2, 2))[0], oj.quantile(row, 1)

    counts, _ = jax.lax.scan(step, jnp.zeros(8, int), put(x))
    assert_array_equal(counts, np.histogram(x, 8, (-2, 2))[0])
    gradient = jax.grad(lambda x: jax.lax.scan(step, jnp.zeros(8, int), x)[1].sum())(put(x))
    assert_array_equal(gradient, x == x.max(1, keepdims=True))


def over_shards(function, *specs):
    mesh = Mesh(np.array(jax.devices("cpu")), ("shard",))
    assert mesh.size > 1
    return jax.jit(jax.shard_map(function, mesh=mesh, in_specs=specs, out_specs=PartitionSpec()))


def test_counts_of_shards_add_up_to_those_of_the_whole(rng):
    x = rng.normal(size=4000).astype(np.float32)

    def in_a_given_range(x):
        return jax.lax.psum(oj.histogram(x, 16, (-2, 2))[0], "shard")

    def in_the_whole_range(x):
        limits = jax.lax.pmin(x.min(), "shard"), jax.lax.pmax(x.max(), "shard")
        return jax.lax.psum(oj.histogram(x, 16, limits)[0], "shard")

    assert_array_equal(
        over_shards(in_a_given_range, PartitionSpec("shard"))(x), np.histogram(x, 16, (-2, 2))[0]
    )
    assert_array_equal(over_shards(in_the_whole_range, PartitionSpec("shard"))(x), np.histogram(x, 16)[0])
    with pytest.raises(ValueError, match="replicat"):
        over_shards(lambda x: oj.histogram(x, 16, (-2, 2))[0], PartitionSpec("shard"))(x)


def test_the_gradient_by_an_array_that_shards_share_is_summed(rng):
    data, points = rng.normal(size=50).astype(np.float32), rng.normal(size=40).astype(np.float32)

    def score(points, bandwidth):
        return oj.kde(data, points, bandwidth=bandwidth, log=True).sum()

    sharded = over_shards(
        lambda *a: jax.lax.psum(score(*a), "shard"), PartitionSpec("shard"), PartitionSpec()
    )
    assert_allclose(
        jax.grad(sharded, 1)(points, 0.5), jax.grad(score, 1)(points, jnp.float32(0.5)), rtol=1e-5
    )


def test_no_rank_is_promoted(put, rng):
    x = put(rng.normal(size=(30, 2)))
    with jax.numpy_rank_promotion("raise"):
        found = oj.kde(x), oj.histogramdd(x, density=True)[0]
    assert_allclose(found[0], ogive.kde(np.asarray(x), np.asarray(x)), rtol=1e-5)
    assert_allclose(found[1], np.histogramdd(np.asarray(x), density=True)[0], rtol=1e-5)


def test_what_needs_values_refuses_a_tracer(put):
    with pytest.raises(TypeError, match=r"^length: "):
        jax.jit(oj.bincount)(put([1, 2]).astype(int))
    with pytest.raises(TypeError, match=r"^q: "):
        jax.jit(oj.quantile)(put([1, 2]), 0.5)


@pytest.mark.parametrize("limits", [None, (-1, 2.5)])
def test_a_small_plain_call_has_the_results_of_numpy(put, rng, limits):
    x = rng.normal(size=30_001).astype(np.float32)
    for found, expected in zip(ogive.histogram(put(x), 64, limits), np.histogram(x, 64, limits), strict=True):
        assert_array_equal(found, expected)
    with pytest.raises(ValueError, match="a: an automatic range needs finite samples"):
        ogive.histogram(put([1, np.nan]), 64)
