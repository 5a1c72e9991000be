"""JAX without its 64-bit types. With them, `place` runs the other files' tests on it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ogive

jax = pytest.importorskip("jax")

X = np.random.default_rng(0).normal(size=500).astype(np.float32)
WHOLE = np.int32([0, 3, 3, 7, 1, 8, 2, 2])
NEEDS_X64 = r"expected values that JAX's \w+ holds, found .*jax_enable_x64"


def fetched(result, like):
    assert isinstance(result, jax.Array)
    assert result.device == like.device
    return np.asarray(result)


def test_an_ordinary_histogram_needs_no_64_bit_types(on_jax):
    x = on_jax(X)
    for arguments in [(17,), (17, (-1.1, 2.3)), ("auto",), ([-1, 0, 0.5, 3],)]:
        counts, edges = (fetched(each, x) for each in ogive.histogram(x, *arguments))
        expected, expected_edges = np.histogram(X, *arguments)
        assert_array_equal(counts, expected.astype(np.int32), strict=True)
        assert_array_equal(edges, expected_edges.astype(np.float32), strict=True)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (ogive.bincount, np.bincount),
        (lambda x: ogive.Histogram(ogive.Even(9, 0, 9)).fill(x).values(), np.bincount),
        (lambda x: ogive.Histogram(ogive.Even(9, 0, 9)).fill(x).counts(), np.bincount),
        (lambda x: ogive.bincount(x, x), lambda x: np.bincount(x, x).astype(int)),
        (lambda x: ogive.digitize(x, [1, 3]), lambda x: np.digitize(x, [1, 3])),
        (lambda x: ogive.histogram2d(x, x, 2)[0], lambda x: np.histogram2d(x, x, 2)[0]),
        (lambda x: ogive.histogram(x, 2, density=True)[0], lambda x: np.histogram(x, 2, density=True)[0]),
        (lambda x: ogive.histogram_bin_edges(x, 4), lambda x: np.histogram_bin_edges(x, 4)),
        (lambda x: ogive.diff(x, 2, prepend=5), lambda x: np.diff(x, 2, prepend=5)),
        (ogive.adjacent_difference, lambda x: np.diff(x, prepend=0)),
    ],
)
def test_results_that_narrowing_keeps_are_narrowed(on_jax, function, expected):
    x = on_jax(WHOLE)
    found = fetched(function(x), x)
    assert found.itemsize == 4
    assert_array_equal(found, expected(WHOLE))


@pytest.mark.parametrize(
    "call",
    [
        lambda x, whole: ogive.histogram(x, [0, 0.1, 1]),
        lambda x, whole: ogive.histogram(x, density=True),
        lambda x, whole: ogive.histogram(whole, 1, weights=whole * 0 + 2**28),
        lambda x, whole: ogive.histogram_bin_edges(whole, 3),
        lambda x, whole: ogive.histogram2d(x, x, weights=x),
        lambda x, whole: ogive.bincount(whole, x[:8]),
        lambda x, whole: ogive.bincount(whole, x[:8] * 1j),
        lambda x, whole: ogive.diff(whole, prepend=2**31 + 1),
        lambda x, whole: ogive.diff(x, append=1e300),
        lambda x, whole: ogive.kde(whole),
        lambda x, whole: ogive.kde_grid(x),
        lambda x, whole: ogive.gaussian_kde(x)(x),
        lambda x, whole: ogive.gaussian_kde(x).logpdf(x),
        lambda x, whole: ogive.gaussian_kde(x).resample(3, 0),
        lambda x, whole: ogive.gaussian_kde(x).weights,
        lambda x, whole: ogive.Histogram(ogive.Even(3, -1, 1)).fill(x).density(),
        lambda x, whole: ogive.Histogram(ogive.Even(3, -1, 1)).fill(x, weights=x).variances(),
    ],
)
def test_a_result_that_narrowing_would_change_is_refused_until_x64_is_on(on_jax, call):
    x, whole = on_jax(X), on_jax(WHOLE)
    with pytest.raises(ValueError, match=NEEDS_X64):
        call(x, whole)
    with jax.enable_x64(True):
        found = jax.tree.leaves(call(x, whole))
    assert any(fetched(each, x).itemsize >= 8 for each in found)


def test_refused_edges_leave_a_host_out_unchanged(on_jax):
    out = np.zeros(1, np.int64)
    with pytest.raises(ValueError, match=NEEDS_X64):
        ogive.histogram(on_jax(X), [0, 0.1], out=out)
    assert not out.any()


def test_the_greatest_total_that_fits_is_kept(on_jax):
    weights = on_jax(np.int32([2**31 - 2, 1]))
    assert ogive.histogram(on_jax(X[:2]), 1, weights=weights)[0].tolist() == [2**31 - 1]


def test_nan_infinity_and_denormals_survive_narrowing(on_jax):
    weights = np.float32([np.nan, np.inf, 1e-42])
    assert_array_equal(ogive.bincount(on_jax(np.int32([0, 1, 2])), on_jax(weights)), weights)


def test_a_float32_kde_needs_no_64_bit_types(on_jax):
    x = on_jax(X)
    grid, (points,) = ogive.kde_grid(x, 5, range=(-2, 2), bandwidth=0.5)
    assert fetched(points, x).tolist() == [-2, -1, 0, 1, 2]
    expected = np.exp(-2 * (np.arange(-2, 3)[:, None] - X) ** 2).mean(axis=1) / np.sqrt(np.pi / 2)
    assert_allclose(fetched(grid, x), expected, atol=1e-4)
    assert_allclose(fetched(ogive.kde(x, points, bandwidth=0.5), x), expected, rtol=1e-4)


def test_integrals_keep_their_float64_precision(on_jax):
    ours, on_host = ogive.gaussian_kde(on_jax(X), weights=on_jax(X**2)), ogive.gaussian_kde(X, weights=X**2)
    assert_allclose(ours.integrate_gaussian(0, 1), on_host.integrate_gaussian(0, 1), rtol=1e-11)
    assert_allclose(ours.integrate_kde(ours), on_host.integrate_kde(on_host), rtol=1e-11)


def test_samples_are_read_in_place_in_their_own_layout(on_jax):
    from jax.experimental.layout import Format, Layout

    values = np.arange(24, dtype=np.float32).reshape(2, 3, 4) ** 2
    x = on_jax(values)
    x = jax.device_put(x, Format(Layout((2, 0, 1)), x.sharding))
    view = ogive.core.view(x)
    assert (view.address, view.strides, view.writable) == (x.unsafe_buffer_pointer(), (12, 4, 24), False)
    assert_array_equal(fetched(ogive.diff(x, axis=1), x), np.diff(values, axis=1))


def test_bfloat16_and_empty_arrays_work(on_jax):
    x = on_jax(WHOLE.astype(jax.numpy.bfloat16))
    assert ogive.histogram(x, x[np.array([0, 1, 5])])[0].tolist() == [4, 4]
    assert ogive.diff(x).dtype == x.dtype
    assert ogive.histogram(on_jax(X[:0]), 2)[0].tolist() == [0, 0]
    assert ogive.diff(x[:1]).shape == (0,)


@pytest.mark.parametrize("shape", [(), (1,), (1000,)])
def test_results_share_no_memory(on_jax, shape):
    with jax.enable_x64(True):
        results = [ogive.digitize(on_jax(np.full(shape, i)), [1, 2]) for i in range(3)]
        assert [np.unique(np.asarray(each)).tolist() for each in results] == [[0], [1], [2]]
        assert not jax.numpy.zeros(shape, np.int64, device=results[0].device).any()


def test_out_is_refused(on_jax):
    x = on_jax(WHOLE)
    for call in (lambda: ogive.adjacent_difference(x, out=x), lambda: ogive.histogram(x, 8, out=x)):
        with pytest.raises(
            TypeError, match=r"^out: expected an array that can be written, found an immutable"
        ):
            call()
    assert_array_equal(x, WHOLE)


@pytest.mark.parametrize("transform", [jax.jit, jax.grad, jax.vmap])
@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("a", lambda x: ogive.histogram(x, 2, (0, 1))),
        ("weights", lambda x: ogive.histogram(X, weights=x)),
        ("range", lambda x: ogive.histogram(X, 2, (0, x.max()))),
        ("points", lambda x: ogive.kde(X, x)),
        ("bandwidth", lambda x: ogive.kde(X, bandwidth=x.sum())),
    ],
)
def test_tracers_are_refused(transform, name, call):
    with pytest.raises(TypeError, match=f"^{name}: expected a JAX array that holds values, found a tracer"):
        transform(call)(jax.numpy.asarray(X))


def test_a_traced_function_may_count_a_constant(on_jax):
    x = on_jax(WHOLE)
    assert_array_equal(jax.jit(lambda k: k * ogive.bincount(x))(2), 2 * np.bincount(WHOLE))


def test_sharded_deleted_and_random_key_arrays_are_refused():
    mesh = jax.sharding.Mesh(jax.devices("cpu")[:2], "x")
    sharded = jax.device_put(X, jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("x")))
    with pytest.raises(ValueError, match=r"^a: expected a JAX array on one device, found one on 2"):
        ogive.histogram(sharded)
    whole = ogive.Histogram(ogive.Even(1, -9, 9))
    for shard in sharded.addressable_shards:
        whole.fill(shard.data)
    assert whole.sum() == X.size
    sharded.delete()
    with pytest.raises(ValueError, match=r"^a: expected a JAX array that holds values, found a deleted one"):
        ogive.histogram(sharded)
    with pytest.raises(TypeError, match=r"^a: expected numbers, found key"):
        ogive.histogram(jax.random.key(0))
