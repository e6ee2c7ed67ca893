"""Reading by window: the same pixels as reading whole, and nothing decoded twice."""

from contextlib import ExitStack

import numpy as np
import psutil
import pytest
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.env import get_gdal_config, set_gdal_config
from rasterio.windows import Window

from benchmarks.imagery_forms import COMMON, Original, band_files
from tidewood.grid import Grid
from tidewood.imagery import ImageSource, block_cache, open_scene
from tidewood.imagery.preparation.inputs import open_inputs
from tidewood.imagery.preparation.prepare import PrepareSettings, StackPaths, write_composite


@pytest.mark.parametrize("step", [Affine.identity(), Affine.scale(1.7), Affine.rotation(10)])
def test_any_window_is_a_part_of_the_whole(step, scene, tmp_path):
    with open_scene(ImageSource(band_files(scene, tmp_path)), COMMON, "reflectance") as opened:
        grid = Grid(scene.crs, scene.transform @ step, 256, 192)
        values, valid = opened.read(grid.window, grid)

        @settings(max_examples=20, derandomize=True, deadline=None, database=None)
        @given(st.integers(0, 190), st.integers(0, 120), st.integers(1, 66), st.integers(1, 66))
        def check(left, top, width, height):
            window = Window(left, top, width, height)
            part, part_valid = opened.read(window, grid)
            assert np.array_equal(part_valid, valid[window.toslices()])
            assert np.allclose(part, values[:, *window.toslices()], atol=1e-5)

        check()


def test_half_a_pixel_is_interpolated_and_not_rounded_away(scene, tmp_path):
    with open_scene(ImageSource(scene.write(tmp_path / "a.tif")), ["nir"]) as opened:
        grid = opened.grid.crop(Window(100.5, 20, 50, 50))
        (values,), _ = opened.read(grid.window, grid)
    nir = scene.counts[3, 20:70].astype(float)
    assert np.allclose(values, (nir[:, 100:150] + nir[:, 101:151]) / 2)


@pytest.mark.skipif(not psutil.LINUX, reason="counts the bytes that the process reads")
def test_wide_strips_are_read_once_and_the_cache_is_given_back(scene, tmp_path):
    wide = Original(np.tile(scene.counts[:, :128], (1, 2, 32)), scene.crs, scene.transform)
    path = wide.write(tmp_path / "a.tif", tiled=None, interleave="pixel")
    usual, small = get_gdal_config("GDAL_CACHEMAX"), 2 << 20
    set_gdal_config("GDAL_CACHEMAX", small)
    try:
        with open_scene(ImageSource(path), COMMON, "reflectance") as opened:
            before = psutil.Process().io_counters().read_chars
            for window in opened.grid.windows(128):
                opened.read(window)
            assert psutil.Process().io_counters().read_chars - before < 1.05 * path.stat().st_size
        assert get_gdal_config("GDAL_CACHEMAX") == small
    finally:
        set_gdal_config("GDAL_CACHEMAX", usual)


@pytest.mark.skipif(not psutil.LINUX, reason="counts the bytes that the process reads")
def test_large_blocks_are_read_once_where_a_row_of_them_cannot_be_kept(
    scene, tmp_path, monkeypatch
):
    wide = Original(np.tile(scene.counts[2:4, :128], (1, 8, 20)), scene.crs, scene.transform)
    layout = {"names": None, "blockxsize": 1024, "blockysize": 1024, "compress": None}
    for plane, name in zip(wide.counts, ("red", "nir"), strict=True):
        path = wide.write(tmp_path / f"{name}.tif", plane, **layout)
    usual, small = get_gdal_config("GDAL_CACHEMAX"), 12 << 20
    monkeypatch.setattr(block_cache, "MOST_BYTES", small)
    set_gdal_config("GDAL_CACHEMAX", small)
    try:
        with ExitStack() as stack:
            looks = [open_inputs([ImageSource(path)], [], stack)]
            before = psutil.Process().io_counters().read_chars
            write_composite(looks, StackPaths(tmp_path / "b.tif"), PrepareSettings(threads=1), {})
            assert (
                psutil.Process().io_counters().read_chars - before < 1.2 * 2 * path.stat().st_size
            )
    finally:
        set_gdal_config("GDAL_CACHEMAX", usual)
