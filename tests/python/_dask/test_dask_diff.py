import numpy as np
import pytest
from dask_support import computed, cut, da, of_unknown_size
from oracle import assert_same

import ogive


def values(*shape, dtype="i8", seed=0):
    return np.random.default_rng(seed).integers(0, 99, shape).astype(dtype)


@pytest.mark.parametrize("n", [1, 2, 5, 19, 20, 50])
def test_seams_are_right_though_chunks_are_short_empty_or_of_unknown_size(n):
    a = values(20, dtype="f8") / 7
    ones = da.from_array(a, 1)
    for lazy in (ones, cut(a, 9), cut(a, 14, 1), of_unknown_size(a, 3)):
        assert_same(computed(ogive.diff(lazy, n)), np.diff(a, n))
    assert_same(computed(ogive.diff(ones[ones > 6], n)), np.diff(a[a > 6], n))


def test_each_chunk_of_the_result_has_the_size_that_it_states():
    result = ogive.diff(da.from_array(values(14), ((2, 0, 1, 5, 0, 6),)), 4, append=[1, 2])
    assert result.chunks == ((4, 6, 2),)
    assert [len(block.compute()) for block in result.blocks] == [4, 6, 2]


@pytest.mark.parametrize("dtype", ["?", "u1", ">i4", "f2", "c8", "M8[s]"])
def test_dtypes_are_those_of_one_process(dtype):
    a = values(15, dtype=dtype)
    assert_same(computed(ogive.diff(cut(a), 2)), ogive.diff(a, 2))


@pytest.mark.parametrize("n", [1, 4])
@pytest.mark.parametrize("axis", [0, -1])
def test_prepend_and_append_are_scalars_or_arrays_of_any_chunks(axis, n):
    a, more = values(6, 6, dtype="u1"), values(6, 6, dtype="i2", seed=1)
    for prepend, append in [(0, None), (2.5, more), (cut(more, 4, 1), da.from_array(np.array(3)))]:
        expected = ogive.diff(a, n, axis, *(x if x is None else np.asarray(x) for x in (prepend, append)))
        assert_same(computed(ogive.diff(cut(a, 3), n, axis, prepend, append)), expected)
    assert_same(computed(ogive.diff(a, n, axis, cut(more, 3))), np.diff(a, n, axis, more))
    assert_same(computed(ogive.diff(of_unknown_size(a, 4), n, axis, 0)), np.diff(a, n, axis, 0))


def test_promotion_never_rounds_integers():
    a = np.array([2**63 + 1, 2**63 + 4], "u8")
    assert_same(computed(ogive.diff(da.from_array(a, 1), prepend=1)), np.array([2**63, 3], "u8"))
    with pytest.raises(ValueError, match=r"a: expected integers within 2\*\*53"):
        computed(ogive.diff(da.from_array(a, 1), prepend=0.5))


def test_times_are_promoted_to_the_finer_unit():
    a, start = values(9, dtype="M8[D]"), np.datetime64("1970-01-01T05")
    assert_same(computed(ogive.diff(cut(a), prepend=start)), np.diff(a, prepend=start))


@pytest.mark.parametrize("prepend", [None, 1, np.ma.masked])
def test_masks_cross_the_seams(prepend):
    a = np.ma.masked_less(values(30), 15)
    found, expected = computed(ogive.diff(cut(a, 12), 2, prepend=prepend)), ogive.diff(a, 2, prepend=prepend)
    assert found.tolist() == expected.tolist()


@pytest.mark.parametrize("shape", [(0,), (0, 4), (4, 0)])
def test_arrays_may_be_empty(shape):
    a = values(*shape)
    assert_same(computed(ogive.diff(cut(a), prepend=a)), np.diff(a, prepend=a))


def test_a_chunk_of_the_result_reads_only_its_neighbours():
    read = []

    def source(block_id=None):
        read.append(block_id[0])
        return np.arange(4)

    a = da.map_blocks(source, chunks=((4,) * 9,), meta=np.empty(0, int))
    assert computed(ogive.diff(a).blocks[5]).tolist() == [-3, 1, 1, 1]
    assert sorted(read) == [4, 5]
