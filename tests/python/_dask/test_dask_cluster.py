"""Worker processes on loopback."""

import os
import signal

import numpy as np
import pytest
from dask_support import da, dask
from oracle import assert_same

import ogive

distributed = pytest.importorskip("distributed")

DATA = np.random.default_rng(0).normal(size=(6000, 2))
WEIGHTS = np.random.default_rng(1).integers(0, 2**40, 6000)
FLOAT_WEIGHTS = DATA[:, 1] * 10.0 ** (WEIGHTS % 30)
CHUNK = 300


@pytest.fixture(scope="module")
def client():
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def results(rows):
    x = rows[:, 0]
    exact = [
        ogive.histogram(x, 50),
        ogive.histogram(x, ogive.Even(9, -2, 2), weights=WEIGHTS),
        ogive.histogram(x, 9, weights=FLOAT_WEIGHTS),
        ogive.histogramdd(rows, 6),
        ogive.diff(x, 3, prepend=0),
    ]
    return exact, [ogive.kde(rows, DATA[:40]), ogive.kde_grid(x, 40, tolerance=None)[0]]


def assert_as_in_one_process(rows, client):
    exact, rounded = dask.compute(*results(rows), scheduler=client)
    expected_exact, expected_rounded = results(DATA)
    assert_same(exact, expected_exact)
    for found, expected in zip(rounded, expected_rounded, strict=True):
        np.testing.assert_allclose(found, expected, 1e-11)


def test_a_cluster_gives_the_results_of_one_process(client):
    assert_as_in_one_process(da.from_array(DATA, (CHUNK, 2)), client)


def test_a_worker_that_is_killed_in_mid_run_changes_nothing(client, tmp_path):
    def load(block, block_id=None):
        """The first worker to reach its eighth chunk dies, and the work that it holds is lost."""
        with (tmp_path / f"loaded-{os.getpid()}").open("a") as log:
            print(block_id[0], file=log)
        if len((tmp_path / f"loaded-{os.getpid()}").read_text().split()) == 8:
            try:
                (tmp_path / "killed").touch(exist_ok=False)
            except FileExistsError:
                return block
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    before = set(client.run(os.getpid).values())
    assert_as_in_one_process(da.from_array(DATA, (CHUNK, 2)).map_blocks(load, meta=DATA[:0, :0]), client)
    assert len(before - set(client.run(os.getpid).values())) == 1
    loads = [chunk for log in tmp_path.glob("loaded-*") for chunk in log.read_text().split()]
    assert len(loads) > len(set(loads)) == len(DATA) // CHUNK
