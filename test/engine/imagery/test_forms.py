"""Every form of a scene gives the same reflectance, and so the same map."""

import numpy as np
import pytest
import rasterio
import rasterio.shutil

from benchmarks.imagery_forms import COMMON, LOSSLESS, RESAMPLED, band_files, browser, landsat, safe
from tidewood.grid import Grid
from tidewood.imagery import ImageSource, open_scene


def on_original_grid(path, scene):
    grid = Grid(scene.crs, scene.transform, *scene.valid.shape[::-1])
    with open_scene(ImageSource(path), COMMON, "reflectance") as opened:
        return opened.read(grid.window, grid)


@pytest.mark.parametrize("form", LOSSLESS)
def test_lossless_forms_read_as_the_original(form, scene, tmp_path):
    values, valid = on_original_grid(LOSSLESS[form](scene, tmp_path), scene)
    assert np.array_equal(valid, scene.valid)
    # Half a count of Landsat's is the coarsest rounding.
    assert np.abs(values - scene.counts / 10000).max() < 1.5e-5


@pytest.mark.parametrize("form", RESAMPLED)
def test_resampled_forms_land_on_the_original(form, scene, tmp_path):
    values, valid = on_original_grid(RESAMPLED[form](scene, tmp_path), scene)
    assert (valid == scene.valid).mean() > 0.99
    nir, original = values[3][scene.valid & valid], scene.counts[3][scene.valid & valid] / 10000
    assert np.corrcoef(nir, original)[0, 1] > 0.99
    assert nir.mean() == pytest.approx(original.mean(), rel=0.005)


@pytest.mark.parametrize(
    ("form", "pattern"),
    [
        (lambda scene, folder: safe(scene, folder, "0511"), "**/*_B04_10m.jp2"),
        (lambda scene, folder: safe(scene, folder, "0400"), "*/MTD_MSIL2A.xml"),
        (lambda scene, folder: safe(scene, folder, "0400"), "."),
        (landsat, "*_SR_B5.TIF"),
        (browser, "*B11*"),
    ],
)
def test_one_file_or_the_parent_folder_stands_for_the_scene(form, pattern, scene, tmp_path, read):
    form(scene, tmp_path)
    values, _ = read(tmp_path if pattern == "." else next(tmp_path.glob(pattern)))
    assert np.allclose(values, scene.counts / 10000, atol=1.5e-5)


def test_landsats_mtl_stands_for_its_own_scene(scene, tmp_path, read):
    landsat(scene, landsat(scene, tmp_path, "LT05"), "LC09")
    sheet = tmp_path / "LC09_L2SP_011062_20210601_20210608_02_T1_MTL.txt"
    sheet.touch()
    assert np.allclose(read(sheet)[0], scene.counts / 10000, atol=1.5e-5)


def test_a_folder_that_holds_only_the_zip(scene, tmp_path, read):
    archive = LOSSLESS["SAFE 05.11, zipped"](scene, tmp_path / "made")
    (tmp_path / "downloads").mkdir()
    archive.rename(tmp_path / "downloads" / archive.name)
    assert np.allclose(read(tmp_path / "downloads")[0], scene.counts / 10000, atol=1e-6)


def test_a_safe_product_gives_the_same_map_as_a_stack(scene, tmp_path, run):
    maps = []
    for form in ("Tiled GeoTIFF", "SAFE 04.00"):
        image = LOSSLESS[form](scene, tmp_path / form)
        run("map", image, "--model=fast", "-o", tmp_path / f"{form}.tif")
        with rasterio.open(tmp_path / f"{form}.tif") as dataset:
            maps.append(dataset.read(1))
    assert (maps[0] == maps[1]).mean() >= 0.999
    assert np.array_equal(maps[1] == 255, ~scene.valid)


def test_the_file_behind_nested_vrts_is_an_input(scene, tmp_path, run):
    image = scene.write(tmp_path / "image.tif", nodata=0)
    rasterio.shutil.copy(image, tmp_path / "inner.vrt", driver="VRT")
    outer = tmp_path / "outer.vrt"
    outer.write_text((tmp_path / "inner.vrt").read_text().replace("image.tif", "inner.vrt"))
    run("prepare", outer, "-o", image, fails="is an input")
    other = ImageSource(scene.write(tmp_path / "other.tif"), height=tmp_path / "height.vrt")
    rasterio.shutil.copy(f"vrt://{outer}?bands=1", other.height, driver="VRT")
    with open_scene(other) as opened:
        assert image in opened.files


def test_the_log_says_how_each_band_was_read(scene, tmp_path, read, log):
    read(safe(scene, tmp_path, "0400"))
    (line,) = (line for line in log if line.startswith("info: swir1"))
    assert "_B11_20m.jp2" in line and "x 0.0001 -0.1, from MTD_MSIL2A.xml" in line


def test_the_hidden_files_of_a_mac_are_not_bands(scene, tmp_path, read):
    (band_files(scene, tmp_path) / "._B04.tif").write_bytes(b"\0\5\26\7")
    assert np.allclose(read(tmp_path / "B02.tif")[0], scene.counts / 10000, atol=1e-6)


def test_a_stack_in_a_folder_is_not_the_band_that_its_name_ends_in(scene, tmp_path, read):
    scene.write(tmp_path / "estuary_with_SCL.tif")
    assert np.allclose(read(tmp_path)[0], scene.counts / 10000)
