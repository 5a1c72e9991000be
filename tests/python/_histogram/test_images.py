"""Images and masks as OpenCV holds them."""

import numpy as np
import pytest

import ogive

RNG = np.random.default_rng(0)
IMAGE = RNG.integers(0, 256, (70, 90, 3), np.uint8)
MASK = RNG.choice(np.uint8([0, 1, 255]), IMAGE.shape[:2])
KEPT = IMAGE[MASK != 0]


def test_one_8_bit_mask_selects_pixels_in_every_channel(place):
    found, _ = place.call(ogive.histogram, IMAGE, 256, (0, 256), axis=(0, 1), where=MASK)
    assert found.tolist() == [np.bincount(channel, minlength=256).tolist() for channel in KEPT.T]


def test_one_mask_serves_a_stack_of_images():
    found, _ = ogive.histogram(np.stack([IMAGE, IMAGE]), 4, (0, 256), where=MASK)
    assert found.tolist() == (2 * np.bincount(KEPT.ravel() // 64)).tolist()


def test_a_mask_that_broadcasts_keeps_numpys_meaning():
    cube, mask = IMAGE[:3, :3], np.triu(np.ones((3, 3), bool))
    found, _ = ogive.histogram(cube, 256, (0, 256), where=mask)
    assert found.tolist() == np.bincount(cube[:, mask].ravel(), minlength=256).tolist()


def test_the_channels_are_the_coordinates_of_a_colour_cube(place):
    expected, _ = np.histogramdd(KEPT, 4, [(0, 256)] * 3)
    found, _ = place.call(ogive.histogramdd, IMAGE, 4, [(0, 256)] * 3, where=MASK)
    assert found.tolist() == expected.tolist()
    h = ogive.Histogram(*[ogive.Even(4, 0, 256)] * 3, device=place.device)
    assert place.get(h.fill(place.put(IMAGE), where=place.put(MASK)).values()).tolist() == expected.tolist()


def test_a_fill_takes_one_mask_for_every_channel():
    h = ogive.Histogram(ogive.Even(4, 0, 256)).fill(IMAGE, where=MASK)
    assert h.values().tolist() == np.bincount(KEPT.ravel() // 64).tolist()


def test_an_image_in_chunks_takes_the_same_masks():
    image = pytest.importorskip("dask.array").from_array(IMAGE, (30, 50, 2))
    cube, _ = ogive.histogramdd(image, 4, [(0, 256)] * 3, where=MASK)
    assert cube.compute().tolist() == np.histogramdd(KEPT, 4, [(0, 256)] * 3)[0].tolist()
    channels, _ = ogive.histogram(image, 4, (0, 256), axis=(0, 1), where=MASK)
    assert channels.compute().tolist() == [np.bincount(channel // 64).tolist() for channel in KEPT.T]


def test_a_mask_of_another_size_is_refused():
    with pytest.raises(ValueError, match=r"^where: expected a shape that broadcasts to \(70, 90, 3\)"):
        ogive.histogram(IMAGE, where=MASK.T)
