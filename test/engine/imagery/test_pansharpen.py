from dataclasses import replace

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from rasterio.enums import Resampling

from benchmarks.imagery_forms import NAMES
from benchmarks.imagery_wald import landsat_pair, scores, wald
from tidewood.cli.pansharpen import command
from tidewood.imagery.preparation import fusion, pansharpen

WEIGHTS = np.array([0.1, 0.15, 0.25, 0.5], np.float32)


def pair(scene, folder, ratio=4):
    """The scene at a coarser pixel size, and a simulated pan band with a gain and an offset."""
    height, width = (side // ratio * ratio for side in scene.valid.shape)
    counts, valid = scene.counts[:4, :height, :width], scene.valid[:height, :width]
    blocks = (height // ratio, ratio, width // ratio, ratio)
    coarse = counts.reshape(4, *blocks).mean(axis=(2, 4)) * valid.reshape(blocks).all(axis=(1, 3))
    pan = (np.tensordot(WEIGHTS, counts, 1) * 3 + 400) * valid
    image = replace(scene, transform=scene.transform @ Affine.scale(ratio))
    return (
        image.write(folder / "colour.tif", coarse.round().astype("uint16"), NAMES[:4]),
        scene.write(folder / "sharp.tif", pan.round().astype("uint16"), None),
    )


def test_bicubic_is_gdals(scene, tmp_path):
    with rasterio.open(scene.write(tmp_path / "a.tif", scene.counts.astype("float32"))) as dataset:
        expected = dataset.read(out_shape=(5, 192 * 3, 256 * 3), resampling=Resampling.cubic)
    found = fusion.bicubic(scene.counts.astype("float32"), 3)
    assert np.allclose(found[:, 6:-6, 6:-6], expected[:, 6:-6, 6:-6], atol=0.01)


def test_nndiffuse_follows_its_equations_pixel_by_pixel():
    random, ratio = np.random.default_rng(0), 4
    bands = random.uniform(0.1, 0.4, (4, 3, 3)).astype("float32")
    pan = random.uniform(0.1, 0.4, (12, 12)).astype("float32")
    relation = fusion.Relation(ratio, WEIGHTS, 0, 1, np.full(5, 0.25, "float32"), 1)
    found = fusion.nndiffuse(bands, pan, relation)
    for y, x in np.ndindex(4, 4):
        y, x = y + 4, x + 4
        factors, distances = np.zeros((3, 3)), np.zeros((3, 3))
        for u, v in np.ndindex(3, 3):
            region = np.zeros((12, 12), bool)
            region[4 * u : 4 * u + 4, 4 * v : 4 * v + 4] = True
            region[np.s_[4 : y + 1, 4:8, y:8][u], np.s_[4 : x + 1, 4:8, x:8][v]] = True
            factors[u, v] = np.abs(pan - pan[y, x])[region].sum()
            distances[u, v] = np.hypot(4 * u + 1.5 - y, 4 * v + 1.5 - x)
        shares = np.exp(-factors / factors.min()) * np.exp(-((distances / (0.62 * ratio)) ** 2))
        mixed = (bands * shares).sum(axis=(1, 2))
        assert np.allclose(found[:, y, x], mixed * pan[y, x] / (mixed @ WEIGHTS), rtol=1e-4)


def test_the_default_measures_best_on_real_landsat(shared_data):
    measured = wald(*landsat_pair(), ratio=2)
    default = next(option.default for option in command.params if option.name == "method")
    for score in (0, 1):
        assert min(measured, key=lambda method: measured[method][score]) == default


@pytest.mark.parametrize(("method", "ratio"), [("regression", 3), ("nndiffuse", 4), ("brovey", 2)])
def test_each_method_beats_bicubic_up_to_the_nodata(method, ratio, scene, tmp_path, run, written):
    image, pan = pair(scene, tmp_path, ratio)
    run("pansharpen", image, "--pan", pan, "--method", method, "-o", tmp_path / "a.tif")
    values, profile = written(tmp_path / "a.tif")
    assert profile["transform"] == scene.transform
    coarse = np.nan_to_num(written(image)[0]).astype("float32") / 10000
    valid = np.kron(coarse[0] > 0, np.ones((ratio, ratio), bool))
    assert np.array_equal(np.isfinite(values[0]), valid)
    truth = scene.counts[:4, : valid.shape[0], : valid.shape[1]] / 10000
    errors = [
        scores(found[:, :140], truth[:, :140], ratio)[0]
        for found in (values, fusion.bicubic(coarse, ratio))
    ]
    assert errors[0] < 0.9 * errors[1]
    rim = valid & ~np.roll(valid, -2, axis=0)
    assert values[:, rim].mean() == pytest.approx(truth[:, rim].mean(), rel=0.02)


@pytest.mark.parametrize("method", fusion.METHODS)
def test_windows_leave_no_seams(method, scene, tmp_path, run, written, monkeypatch):
    image, pan = pair(scene, tmp_path)
    run("pansharpen", image, "--pan", pan, "--method", method, "-o", tmp_path / "whole.tif")
    monkeypatch.setattr(pansharpen, "BLOCK", 48)
    run("pansharpen", image, "--pan", pan, "--method", method, "-o", tmp_path / "cut.tif")
    whole, cut = (written(tmp_path / name)[0] for name in ("whole.tif", "cut.tif"))
    assert np.allclose(whole, cut, atol=1.1e-4, equal_nan=True)


def test_an_area_is_a_part_of_the_whole(scene, tmp_path, run, written, outline):
    image, pan = pair(scene, tmp_path)
    area = outline(
        shapely.box(*scene.transform @ (50, 90), *scene.transform @ (150, 30)), scene.crs
    )
    run("pansharpen", image, "--pan", pan, "-o", tmp_path / "whole.tif")
    run("pansharpen", image, "--pan", pan, "--area", area, "-o", tmp_path / "part.tif")
    part = written(tmp_path / "part.tif")[0]
    whole = written(tmp_path / "whole.tif")[0]
    assert np.allclose(part[np.isfinite(part)], whole[:, 30:90, 50:150].ravel(), atol=1.1e-4)


def test_landsat_brings_its_own_pan_band(shared_data, tmp_path, run, written, read):
    folder = shared_data / "as-downloaded/landsat8-l1"
    ran = run("pansharpen", next(folder.glob("*_B4.TIF")), "-o", tmp_path / "sharp.tif")
    run("prepare", folder, "-o", tmp_path / "plain.tif")
    (sharp, profile), (plain, _) = written(tmp_path / "sharp.tif"), written(tmp_path / "plain.tif")
    with rasterio.open(next(folder.glob("*_B8.TIF"))) as pan:
        assert (profile["transform"], sharp.shape[1:]) == (pan.transform, pan.shape)
    assert (
        ran.result["explained"] > pansharpen.LEAST_EXPLAINED
        and read(tmp_path / "sharp.tif")[1].all()
    )
    assert np.allclose(sharp.mean(axis=(1, 2)), plain.mean(axis=(1, 2)), rtol=0.02)


def test_unnamed_bands_keep_their_values(scene, tmp_path, run, written):
    image, pan = pair(scene, tmp_path)
    with rasterio.open(image, "r+") as dataset:
        dataset.descriptions = ("",) * 4
    run("pansharpen", image, "--pan", pan, "-o", tmp_path / "a.tif")
    means = np.nanmean(written(tmp_path / "a.tif")[0], axis=(1, 2))
    assert np.allclose(means, scene.counts[:4, scene.valid].mean(axis=1), rtol=0.01)


def test_pairs_that_do_not_belong_together_are_refused(scene, tmp_path, run):
    image, pan = pair(scene, tmp_path)
    other = scene.write(tmp_path / "other.tif", scene.counts[3, :, ::-1], None)
    far = replace(scene, transform=Affine.translation(9000, 0) @ scene.transform)
    for arguments, cause in [
        ([image], "has no panchromatic band"),
        ([pan, "--pan", image], "2 to 8 times finer"),
        ([image, "--pan", other], "does not match"),
        ([image, "--pan", far.write(tmp_path / "far.tif", scene.counts[3], None)], "not overlap"),
    ]:
        run("pansharpen", *arguments, "-o", tmp_path / "a.tif", fails=cause)
