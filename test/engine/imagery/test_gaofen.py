"""Real Gaofen-2 metadata and RPCs around simulated pixels, since no real ones could be had."""

import re
import shutil

import numpy as np
import pytest
import rasterio
from affine import Affine
from rasterio.transform import RPCTransformer
from rasterio.warp import transform

from tidewood.cli.preparing_options import parse_numbers
from tidewood.errors import TidewoodError

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

GAINS = np.array([0.1374, 0.1784, 0.1723, 0.1894])
WITH_GAINS = ("--gains", ",".join(map(str, GAINS)))
# Sunlight on level ground at the sheet's zenith angle, 1.0101 astronomical units away in May.
SUNLIGHT = np.array([1942, 1854, 1542, 1086]) * np.cos(np.radians(13.5727)) / 1.0101**2 / np.pi
HAZE = np.array([0.07, 0.05, 0.03, 0.015])
UTM, SIDE, GROUND_HEIGHT = "EPSG:32615", 96, 40


def ground(x, y):
    """Reflectance as a function of the map position: waves, with troughs of 1%."""
    waves = np.maximum(np.sin(np.asarray(x) / 17) + np.sin(np.asarray(y) / 23) + 1, 0)
    return 0.01 + np.multiply.outer([0.02, 0.03, 0.04, 0.1], waves)


@pytest.fixture(scope="module")
def product(shared_data, tmp_path_factory):
    """The middle of the scene, as the cameras would have seen `ground`."""
    folder = tmp_path_factory.mktemp("高分二号")
    for sheet in (shared_data / "as-downloaded/gaofen-metadata").glob("GF2*.xml"):
        ratio = 4 if "PAN" in sheet.name else 1
        path = shutil.copyfile(sheet, folder / sheet.name).with_suffix(".tiff")
        path.with_suffix(".rpb").write_text(
            re.sub(
                r"((?:line|samp)Offset = )([\d.]+)",
                lambda found, ratio=ratio: f"{found[1]}{float(found[2]) - 3500 * ratio}",
                sheet.with_suffix(".rpb").read_text(),
            )
        )
        side = SIDE * ratio
        with rasterio.open(path, "w", "GTiff", side, side, 4 // ratio, dtype="uint16"):
            pass
        with rasterio.open(path, "r+") as dataset, RPCTransformer(dataset.rpcs) as camera:
            rows, columns = np.indices((side, side)).reshape(2, -1)
            places = camera.xy(rows, columns, np.full(rows.size, GROUND_HEIGHT))
            counts = (ground(*transform("EPSG:4326", UTM, *places)).T + HAZE) * SUNLIGHT / GAINS
            counts = counts.mean(axis=1, keepdims=True) if ratio > 1 else counts
            dataset.write(counts.T.reshape(-1, side, side).round().astype("uint16"))
    return folder


def errors(values, profile):
    rows, columns = np.indices(values.shape[1:]) + 0.5
    assert profile["crs"] == UTM and np.isfinite(values).mean() > 0.5
    return values - ground(*profile["transform"] @ (columns, rows))


def test_calibrated_orthorectified_and_corrected(product, tmp_path, run, written):
    output = tmp_path / "a.tif"
    run("prepare", product, *WITH_GAINS, "--elevation", GROUND_HEIGHT, "-o", output)
    assert np.nanmean(np.abs(errors(*written(output)))) < 0.001
    # Seen from 15 degrees off nadir, 40 m of height move the ground by 11 m.
    run("prepare", product, *WITH_GAINS, "-o", output)
    assert np.nanmean(np.abs(errors(*written(output)))) > 0.01


def test_biases_and_irradiances_on_the_archive(product, tmp_path, run, written):
    archive = shutil.make_archive(tmp_path / "GF2", "gztar", product)
    options = [
        *WITH_GAINS,
        "--elevation=40,0",
        "--allow-top-of-atmosphere",
        "-o",
        tmp_path / "a.tif",
    ]
    run("prepare", archive, *options, "--biases=5,0,0,0", "--irradiances=1942,1854,1542,2172")
    values, profile = written(tmp_path / "a.tif")
    values[3] *= 2
    expected = HAZE + np.array([5, 0, 0, 0]) / SUNLIGHT
    assert np.allclose(np.nanmean(errors(values, profile), axis=(1, 2)), expected, atol=3e-4)


def test_an_elevation_model(product, tmp_path, run, written):
    place = {"crs": "EPSG:4326", "transform": Affine(0.01, 0, -91.2, 0, -0.01, 17.8)}
    with rasterio.open(
        tmp_path / "dem.tif", "w", "GTiff", 40, 40, 1, dtype="int16", **place
    ) as dem:
        dem.write(np.full((1, 40, 40), GROUND_HEIGHT, "int16"))
    run("prepare", product, *WITH_GAINS, "--elevation", dem.name, "-o", tmp_path / "a.tif")
    values, profile = written(tmp_path / "a.tif")
    rows, columns = np.indices(values.shape[1:]) + 0.5
    assert np.nanmean(np.abs(values - ground(*profile["transform"] @ (columns, rows)))) < 0.001


def test_the_papers_whole_preparation_from_one_file(product, tmp_path, run, written):
    options = [*WITH_GAINS, "--elevation=40", "--method=nndiffuse", "-o", tmp_path / "a.tif"]
    ran = run("pansharpen", next(product.glob("*MSS1.tiff")), *options)
    assert ran.result["pixel_size"] == pytest.approx(0.81, abs=0.001)
    assert np.nanmean(np.abs(errors(*written(tmp_path / "a.tif")))) < 0.002


def test_a_sheet_that_gives_the_suns_elevation_as_its_zenith(product, tmp_path, run, written):
    folder = shutil.copytree(product, tmp_path / "older")
    for sheet in folder.glob("*.xml"):
        sheet.write_bytes(sheet.read_bytes().replace(b"Zenith>13.57", b"Zenith>76.42"))
    run("prepare", folder, *WITH_GAINS, "--elevation", GROUND_HEIGHT, "-o", tmp_path / "a.tif")
    assert np.nanmean(np.abs(errors(*written(tmp_path / "a.tif")))) < 0.001


def test_what_is_missing_is_named(product, tmp_path, run, read):
    with pytest.raises(TidewoodError, match="--gains"):
        read(product)
    output = ("-o", tmp_path / "a.tif")
    run("prepare", product, "--gains=0.19,0.14,0.18,0.17,0.19", *output, fails="give four")
    run("prepare", product, "--gains=1374,1784,1723,1894", *output, fails="--gains")
    run("prepare", product, "--gains=0,0,0,0", *output, fails="--gains")
    bare = shutil.copytree(product, tmp_path / "bare", ignore=shutil.ignore_patterns("*.rpb"))
    run("prepare", bare, *WITH_GAINS, *output, fails="not a whole Gaofen product")


@pytest.mark.parametrize(
    "text", ["0.1,0.25,3", " [0.1, 0.25,3] ", "0,1; 0,25; 3", "0,1 0,25\t3", "0.1\uff0c0.25\uff0c3"]
)
def test_numbers_as_people_type_them(text):
    assert parse_numbers(text, "--gains") == (0.1, 0.25, 3)
