"""Orthophoto tiles, height, and drone mosaics."""

import numpy as np
import pytest
import rasterio
from affine import Affine
from rasterio.windows import Window

from benchmarks.imagery_forms import JPEG2000, Original
from tidewood.errors import TidewoodError

INFRARED = ["nir", "red", "green"]


@pytest.fixture(scope="module")
def photo(shared_data):
    with rasterio.open(shared_data / "aerial-cir/site_a_irc.tif") as dataset:
        return Original(dataset.read(window=Window(0, 0, 200, 200)), dataset.crs, dataset.transform)


def slope(photo, columns, rows):
    """A tilted plane, which bilinear resampling keeps exactly."""
    x, y = photo.transform @ (columns, rows)
    return (x - photo.transform.c) * 0.1 + (photo.transform.f - y) * 0.05


@pytest.fixture
def delivery(photo, tmp_path):
    """BD ORTHO tiles that state no CRS, and LiDAR HD tiles on their own 50 cm grid."""
    for top, left in ((0, 0), (0, 100), (100, 0)):
        tile = Original(
            photo.counts[:, top : top + 100, left : left + 100],
            None,
            photo.transform @ Affine.translation(left, top),
        )
        name = f"34-2021-07{left:03}-6{top:03}-LA93-0M20-IRC-E080.jp2"
        tile.write(tmp_path / "ortho" / name, names=None, **JPEG2000)
    for left in (-3.75, 121.25):
        transform = photo.transform @ Affine.translation(left, -3.75) @ Affine.scale(2.5)
        rows, columns = np.indices((90, 50)) * 2.5 + 1.25
        heights = slope(photo, columns + left, rows - 3.75).astype("float32")
        heights[20:24, 10:14] = -9999 if left < 0 else heights[20:24, 10:14]
        name = f"LHD_FXX_{int(left) + 900:04}_6250_MNH_O_0M50_LAMB93_IGN69.tif"
        Original(heights, photo.crs, transform).write(tmp_path / "lidar" / name, names=None)
    return tmp_path


@pytest.mark.parametrize("together", [True, False])
def test_ortho_and_lidar_tiles_line_up(together, delivery, photo, read):
    height = None if together else delivery / "lidar"
    folder = delivery if together else delivery / "ortho"
    values, valid = read(folder, [*INFRARED, "height"], "byte", height=height)
    assert not valid[100:, 100:].any() and not valid[48:54, 23:29].any()
    assert 0.74 < valid.mean() < 0.75
    assert np.array_equal(values[:3, valid], photo.counts[:, valid])
    rows, columns = np.indices(valid.shape) + 0.5
    assert np.percentile(np.abs(values[3] - slope(photo, columns, rows))[valid], 99) < 1e-4


def test_prepared_tiles_read_back_the_same(delivery, tmp_path_factory, read, run):
    output = tmp_path_factory.mktemp("prepared") / "stack.tif"
    for folder, bands in ((delivery, [*INFRARED, "height"]), (delivery / "ortho", INFRARED)):
        run("prepare", folder, "-o", output)
        for again, first in zip(
            read(output, bands, "byte"), read(folder, bands, "byte"), strict=True
        ):
            assert np.allclose(again, first, atol=1e-5)


def test_missing_or_distant_height_is_refused(delivery, photo, read):
    with pytest.raises(TidewoodError, match="--height"):
        read(delivery / "ortho", [*INFRARED, "height"], "byte")
    far = Original(photo.counts[0], photo.crs, Affine.translation(9000, 0) @ photo.transform)
    height = far.write(delivery / "far.tif", names=None)
    with pytest.raises(TidewoodError, match="does not overlap"):
        read(delivery / "ortho", [*INFRARED, "height"], "byte", height=height)


def test_a_fourth_band_is_alpha_only_if_it_looks_like_one(photo, tmp_path, read):
    flown = np.indices((200, 200)).sum(axis=0) > 80
    options = {"names": None, "interleave": "pixel"}
    drone = photo.write(tmp_path / "drone.tif", np.uint8([*photo.counts, flown * 255]), **options)
    assert np.array_equal(read(drone, ["red", "green", "blue"], "byte")[1], flown)
    fourth = photo.counts[0] * flown
    stack = photo.write(tmp_path / "rgbn.tif", np.uint8([*photo.counts, fourth]), **options)
    with rasterio.open(stack) as dataset:
        assert dataset.colorinterp[3].name == "alpha"
    assert read(stack, ["red", "green", "blue"], "byte")[1].all()
    values, valid = read(stack, ["red", "nir"], "byte", bands={"nir": 4})
    assert valid.all() and np.array_equal(values[1], fourth)


@pytest.mark.parametrize("raised", [np.s_[:, ::3], np.s_[-5:, -5:]])
def test_a_fourth_band_that_is_mostly_zero_is_not_alpha(raised, photo, tmp_path, read):
    """Such as height over a mudflat, or near infrared over water."""
    colours = np.tile(photo.counts, (1, 6, 6))
    fourth = np.zeros_like(colours[0])
    fourth[raised] = np.where(colours[0] > 150, 255, colours[0])[raised]
    path = photo.write(tmp_path / "a.tif", np.uint8([*colours, fourth]), None, interleave="pixel")
    assert read(path, ["red", "green", "blue"], "byte")[1].all()
