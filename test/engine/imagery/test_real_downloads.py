import numpy as np
import pytest
import rasterio
import rasterio.shutil
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT

from benchmarks.imagery_forms import Original
from benchmarks.imagery_sundarbans import SUNDARBANS, mangrove_shares
from tidewood.errors import TidewoodError


@pytest.fixture
def downloads(shared_data):
    return shared_data / "as-downloaded"


def test_eo_browser_folder_is_read_by_its_convention_and_masks(downloads, read):
    folder = downloads / "sundarbans-eo-browser"
    values, valid = read(folder)
    with rasterio.open(next(folder.glob("*B08*"))) as nir:
        raw, has_data = nir.read()
    with rasterio.open(next(folder.glob("*Scene*"))) as classes:
        cloud = (np.rint(classes.read() / 257) == 192).all(axis=0)
    assert cloud.any() and np.array_equal(valid, (has_data > 0) & ~cloud)
    assert np.allclose(values[3][valid], raw[valid] / 65535)


def test_the_shipped_model_maps_the_sundarbans_with_no_settings(downloads, tmp_path, run):
    """This depends on the shipped model being good."""
    run("map", SUNDARBANS, "-o", tmp_path / "map.tif")
    forest, villages, _ = mangrove_shares(tmp_path / "map.tif")
    assert forest > 0.95 and villages < 0.05


def test_the_ign_pair_aligns(downloads, read, log):
    values, valid = read(downloads / "ign", ["nir", "red", "green", "height"], "byte")
    with (
        rasterio.open(downloads / "ign/irc.tif") as picture,
        rasterio.open(downloads / "ign/mns.tif") as heights,
        WarpedVRT(
            heights,
            transform=picture.transform,
            width=picture.width,
            height=picture.height,
            resampling=Resampling.bilinear,
        ) as warped,
    ):
        assert np.array_equal(values[:3, valid], picture.read()[:, valid])
        expected = warped.read(1, masked=True)
    assert valid.mean() > 0.97 and (valid == ~expected.mask).mean() > 0.995
    assert np.percentile(np.abs(values[3] - expected)[valid].compressed(), 99) < 0.01
    assert any("altitude" in line for line in log if line.startswith("warning"))


def test_level_1_products_are_named_as_such(downloads, shared_data, read, log):
    for path in (downloads / "landsat8-l1", shared_data / "radar/spain_s2_l1c.tif"):
        with pytest.raises(TidewoodError, match="top-of-atmosphere"):
            read(path)
    values, _ = read(downloads / "landsat8-l1", allow_top_of_atmosphere=True)
    assert any("top-of-atmosphere" in line for line in log if line.startswith("warning"))
    # Landsat's near infrared is its band 5, and its MTL gives the sun's elevation.
    with rasterio.open(next(downloads.glob("landsat8-l1/*_B5.TIF"))) as nir:
        expected = (nir.read(1) * 2e-5 - 0.1) / np.sin(np.radians(58.9967518))
    assert np.allclose(values[3], expected, atol=1e-5)


def test_level_1_is_known_by_its_pixels_when_nothing_else_says_so(shared_data, tmp_path, read, run):
    with rasterio.open(shared_data / "radar/spain_s2_l1c.tif") as dataset:
        export = Original(dataset.read([2, 3, 4, 8, 12]), dataset.crs, dataset.transform)
    with pytest.raises(TidewoodError, match="looks like top-of-atmosphere"):
        read(export.write(tmp_path / "export.tif"))
    run("prepare", tmp_path / "export.tif", "-o", tmp_path / "corrected.tif")
    assert np.percentile(read(tmp_path / "corrected.tif")[0][0], 1) < 0.02


def test_an_rgb_photo_is_refused_by_the_sentinel2_model(downloads, tmp_path, run):
    with rasterio.open(downloads / "ign/irc.tif") as source:
        rasterio.shutil.copy(source, tmp_path / "photo.tif")
    arguments = ("map", tmp_path / "photo.tif", "--model=fast", "-o", tmp_path / "map.tif")
    run(*arguments, fails="has no band named nir, swir1")
    assert not (tmp_path / "map.tif").exists()
