"""What counts as not observed."""

from dataclasses import replace

import numpy as np
import pytest
import rasterio
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.windows import Window
from scipy import ndimage

from benchmarks.imagery_forms import COMMON, NAMES, landsat, safe
from tidewood.imagery import ImageSource, open_scene


def test_scene_classes_hide_cloud_and_shadow_but_not_wet_mud(scene, tmp_path, read):
    classes = np.broadcast_to(np.arange(256) // 2 % 12, scene.valid.shape).astype("uint8")
    product = safe(scene, tmp_path, "0511", classes)
    values, valid = read(product)
    assert np.array_equal(valid, scene.valid & np.isin(classes, (2, 4, 5, 6, 7, 11)))
    assert not values[:, ~valid].any()
    assert np.array_equal(read(product, keep_clouds=True)[1], scene.valid)


def test_landsat_flags_hide_fill_cloud_cirrus_and_shadow(scene, tmp_path, read):
    bit = np.broadcast_to(np.arange(256) % 8, scene.valid.shape)
    valid = read(landsat(scene, tmp_path, flags=1 << bit))[1]
    assert np.array_equal(valid, scene.valid & (bit > 4))


@pytest.mark.parametrize(("name", "hidden"), [("SCL", 9), ("QA60", 1024), ("cloud_mask", 1)])
@pytest.mark.parametrize("divisor", [1, 10000])
def test_a_mask_band_in_a_stack(name, hidden, divisor, scene, tmp_path, read):
    cloud = np.indices(scene.valid.shape)[0] < 50
    plane = np.where(cloud, hidden, 4 * (name == "SCL"))
    planes = scene.floats(np.concatenate([scene.counts, [plane]]) / divisor)
    valid = read(scene.write(tmp_path / "a.tif", planes, (*NAMES, name)))[1]
    assert np.array_equal(valid, scene.valid & ~cloud)


def test_an_internal_mask(scene, tmp_path, read):
    kept = np.indices(scene.valid.shape)[1] > 30
    with rasterio.open(scene.write(tmp_path / "a.tif"), "r+") as dataset:
        dataset.write_mask(kept)
    assert np.array_equal(read(tmp_path / "a.tif")[1], scene.valid & kept)


@pytest.fixture(scope="module")
def clouded(scene, tmp_path_factory):
    """A soft-edged cloud, a white roof and a patch of bright sand, with no mask."""
    rows, columns = np.indices(scene.valid.shape)
    opacity = np.clip((32 - np.hypot(rows - 70, columns - 150)) / 12, 0, 1)
    counts = (scene.counts * (1 - opacity) + 5500 * opacity).astype("uint16")
    counts[:, 10:14, 10:14] = 6000
    counts[:, 60:90, 20:50] = np.array([3100, 3800, 4400, 5000, 5500])[:, None, None]
    return replace(scene, counts=counts).write(tmp_path_factory.mktemp("cloud") / "a.tif"), counts


def test_opaque_cloud_is_found_without_a_mask(clouded, scene, read):
    path, counts = clouded
    patches, _ = ndimage.label(counts[0] > 2000)
    assert np.array_equal(read(path)[1], scene.valid & (patches != patches[70, 150]))
    assert np.array_equal(read(path, keep_clouds=True)[1], scene.valid)


def test_cloud_is_the_same_in_any_window(clouded):
    with open_scene(ImageSource(clouded[0]), COMMON, "reflectance") as opened:
        values, valid = opened.read(opened.grid.window)

        @settings(max_examples=80, derandomize=True, deadline=None, database=None)
        @given(st.integers(100, 185), st.integers(0, 105), st.integers(1, 70), st.integers(1, 70))
        def check(left, top, width, height):
            window = Window(left, top, width, height)
            assert np.array_equal(opened.read(window)[0], values[:, *window.toslices()])
            assert np.array_equal(opened.valid(window), valid[window.toslices()])

        check()


def test_cloud_is_found_whichever_bands_are_read(clouded, read):
    assert np.array_equal(read(clouded[0], ["red", "nir"])[1], read(clouded[0])[1])


def test_the_ground_between_float_tiles_has_no_value(scene, tmp_path, read):
    for left in (0, 300):
        tile = replace(scene, transform=scene.transform @ Affine.translation(left, 0))
        tile.write(tmp_path / f"{left}.tif", scene.floats(scene.counts))
    assert not read(tmp_path, None, "stored")[1][:, 256:300].any()


def test_untagged_zeros_are_fill_in_tiles_of_float_band_files(scene, tmp_path, read):
    for left in (0, 256):
        tile = replace(scene, transform=scene.transform @ Affine.translation(left, 0))
        for name, band in zip(NAMES, scene.floats(scene.counts / 10000, fill=0), strict=True):
            tile.write(tmp_path / f"{left}_{name}.tif", band, names=None)
    assert np.array_equal(read(tmp_path)[1], np.tile(scene.valid, 2))
