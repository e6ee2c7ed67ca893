"""Names, scale and offset: right, or refused with the setting that settles it."""

from dataclasses import replace

import numpy as np
import pytest
from affine import Affine

from benchmarks.imagery_forms import COMMON, band_files, browser, landsat, safe
from tidewood.cli.imagery_options import parse_bands
from tidewood.errors import TidewoodError
from tidewood.imagery import names


@pytest.mark.parametrize(
    ("labels", "file_name", "expected"),
    [
        ("B2 B3 B4 B8 B11", "a.tif", "blue green red nir swir1"),
        ("b02 B8A Band_11 B12", "a.tif", "blue nir08 swir1 swir2"),
        ("B4_median B8_median B11_median", "a.tif", "red nir swir1"),
        ("Red NIR SWIR-1 swir22 Red-Edge-2", "a.tif", "red nir swir1 swir2 rededge2"),
        ("SR_B2 SR_B4 SR_B5 SR_B6", "a.tif", "blue red nir swir1"),
        ("SR_B1 SR_B3 SR_B4 SR_B5 SR_B7", "a.tif", "blue red nir swir1 swir2"),
        ("SR_B1 SR_B4 SR_B5 ST_B6", "a.tif", "blue nir swir1 thermal"),
        ("B2 B4 B5 B6 B11", "LC08_L1TP_011062.tif", "blue red nir swir1 thermal2"),
        ("B02 B04 B05 B06", "HLS.L30.T17MNS.tif", "blue red nir swir1"),
        ("LT05_B1 LT05_B2 LT05_B3 LT05_B4", "LT05_B1", "blue green red nir"),
        ("B2 B3 B4 B5 B6 B7", "a.tif", "? ? ? ? ? ?"),
        ("SR_B2 SR_B3 SR_B4 SR_B5", "sentinel2.tif", "? ? ? ?"),
        ("Band_1 Band_2 Band_3 Band_4", "S2A_estuary.tif", "? ? ? ?"),
    ],
)
def test_spellings_and_whose_numbers_they_are(labels, file_name, expected):
    sensor = names.guess_sensor(labels.split(), file_name)
    assert [names.canonical(label, sensor) or "?" for label in labels.split()] == expected.split()


def test_numbers_that_fit_two_satellites_need_the_sensor(scene, tmp_path, read):
    path = scene.write(tmp_path / "a.tif", names=["B2", "B3", "B4", "B5", "B6"])
    with pytest.raises(TidewoodError, match="--sensor"):
        read(path)
    assert np.allclose(read(path, sensor="landsat8")[0], scene.counts / 10000)


def test_the_sensor_is_not_blamed_for_bands_that_none_would_give(scene, tmp_path, read):
    path = scene.write(tmp_path / "a.tif", scene.counts[:3], names=["B2", "B3", "B4"])
    with pytest.raises(TidewoodError, match=r"no band named nir, swir1 \(its bands: B2, B3, B4"):
        read(path)


@pytest.mark.parametrize("text", ["swir1,nir,red,green,blue", "B2=5; B3=4; Red: 3, nir=2 B11=1"])
def test_unnamed_bands_need_their_numbers(text, scene, tmp_path, read):
    path = scene.write(tmp_path / "a.tif", scene.counts[::-1], None)
    with pytest.raises(TidewoodError, match="--bands"):
        read(path)
    assert np.allclose(read(path, bands=parse_bands(text))[0], scene.counts / 10000)


def test_the_narrow_near_infrared_stands_in_only_for_a_missing_one(scene, tmp_path, read):
    path = scene.write(tmp_path / "a.tif", names=["blue", "green", "red", "nir08", "swir16"])
    assert np.allclose(read(path)[0], scene.counts / 10000)
    with pytest.raises(TidewoodError, match="no band named nir"):
        read(path, ["nir", "nir08"])


def test_an_untagged_offset_is_removed_with_a_warning_unless_kept(scene, tmp_path, read, log):
    path = scene.write(tmp_path / "a.tif", scene.shifted)
    assert np.allclose(read(path)[0], scene.counts / 10000, atol=1e-6)
    assert any("offset of 1000" in line for line in log if line.startswith("warning"))
    assert np.allclose(read(path, offset=0, keep_clouds=True)[0], scene.shifted / 10000)


def test_over_corrected_water_neither_hides_an_offset_nor_undoes_one(scene, tmp_path, read):
    counts = scene.shifted
    counts[0][scene.valid & (scene.counts[3] < 600)] = 350
    for tags in ({}, {"scale": 1e-4, "offset": -0.1}):
        values, _ = read(scene.write(tmp_path / "a.tif", counts, **tags))
        assert np.allclose(values[1:], scene.counts[1:] / 10000, atol=1e-6)


def test_haze_that_could_be_an_offset_is_asked_about(shared_data, read):
    hazy = shared_data / "no-mangrove/congo-cloud/T33NZA_r0c0.tif"
    with pytest.raises(TidewoodError, match="set --offset"):
        read(hazy, assumed_pixel_size=10)
    assert read(hazy, assumed_pixel_size=10, offset=0)[1].any()


def test_tiles_with_and_without_the_offset_are_not_taken_for_one_image(scene, tmp_path, read):
    scene.write(tmp_path / "west.tif")
    east = replace(scene, transform=scene.transform @ Affine.translation(256, 0))
    east.write(tmp_path / "east.tif", east.shifted)
    with pytest.raises(TidewoodError, match=r"east\.tif seem to carry"):
        read(tmp_path)


@pytest.mark.parametrize("factor", [6.5535, 0.01])
def test_an_unknown_scale_is_refused_until_it_is_given(factor, scene, tmp_path, read):
    path = scene.write(tmp_path / "a.tif", scene.floats(scene.counts * factor))
    with pytest.raises(TidewoodError, match="--scale"):
        read(path)
    assert np.allclose(read(path, scale=1e-4 / factor)[0], scene.counts / 10000, atol=1e-6)


def test_an_8_bit_export_is_not_reflectance(scene, tmp_path, read):
    path = scene.write(tmp_path / "a.tif", (scene.counts // 20).astype("uint8"))
    with pytest.raises(TidewoodError, match="8-bit picture"):
        read(path)


def test_crs_and_nodata_can_be_given(scene, tmp_path, read):
    counts = np.where(scene.valid, scene.counts, 9999).astype("uint16")
    path = scene.write(tmp_path / "a.tif", counts, crs=None)
    with pytest.raises(TidewoodError, match="--crs"):
        read(path)
    assert np.array_equal(read(path, crs="EPSG:32717", nodata=9999)[1], scene.valid)


def test_two_dates_in_a_folder_are_never_mixed(scene, tmp_path, read):
    browser(scene, tmp_path, "2021-06-01")
    browser(replace(scene, counts=scene.counts * 2), tmp_path, "2021-07-01")
    with pytest.raises(TidewoodError, match="more than one image"):
        read(tmp_path)
    assert np.allclose(read(next(tmp_path.glob("2021-06*B04*")))[0], scene.counts / 1e4, atol=1e-5)


def test_the_empty_side_of_a_tile_does_not_cover_its_neighbour(scene, tmp_path, read):
    east = scene.counts[..., 100:] * (np.arange(156) >= 20)
    replace(scene, counts=scene.counts[..., :140]).write(tmp_path / "a.tif")
    moved = replace(scene, transform=scene.transform @ Affine.translation(100, 0))
    moved.write(tmp_path / "b.tif", east.astype("uint16"))
    assert np.allclose(read(tmp_path)[0], scene.counts / 10000)


def test_damaged_and_incomplete_downloads_are_named(scene, tmp_path, read):
    whole = scene.write(tmp_path / "a.tif", driver="COG", blocksize=64).read_bytes()
    (tmp_path / "cut.tif").write_bytes(whole[: len(whole) // 2])
    plain = scene.write(tmp_path / "b.tif", tiled=None, compress=None, names=None).read_bytes()
    (tmp_path / "short.tif").write_bytes(plain[: len(plain) // 2])
    with pytest.raises(TidewoodError, match="truncated"):
        read(tmp_path / "short.tif", None, "stored")
    (tmp_path / "cut.zip").write_bytes(b"PK\x03\x04" + bytes(100))
    (tmp_path / "empty").mkdir()
    product = safe(scene, tmp_path / "safe", "0400")
    (product / "MTD_MSIL2A.xml").write_text("<n1:Level-2A")
    next(landsat(scene, tmp_path / "landsat").glob("*SR_B6*")).unlink()
    for path, cause in {
        "cut.tif": "truncated",
        "cut.zip": "truncated",
        "empty": "holds no GeoTIFF",
        "absent.tif": "does not exist",
        "safe": "MTD_MSIL2A.xml is damaged",
        "landsat": f"no band named {COMMON[4]}",
    }.items():
        with pytest.raises(TidewoodError, match=cause):
            read(tmp_path / path)


@pytest.mark.parametrize("bands", [["blue", "green", "red"], ["swir1"], ["red", "B4"]])
def test_a_few_bands_are_judged_with_the_others(bands, scene, tmp_path, read):
    values, _ = read(band_files(scene, tmp_path), bands)
    step = 2 if bands == ["swir1"] else 1
    expected = scene.counts[[COMMON.index(names.canonical(band)) for band in bands]]
    assert np.allclose(values, expected[:, ::step, ::step] / 10000, atol=1e-6)


def test_colour_bands_alone_cannot_hide_an_offset(scene, tmp_path, read):
    colours = COMMON[:3]
    assert read(scene.write(tmp_path / "a.tif", scene.counts[:3], colours), colours)[1].any()
    with pytest.raises(TidewoodError, match="set --offset"):
        read(scene.write(tmp_path / "b.tif", scene.shifted[:3], colours), colours)


@pytest.mark.parametrize("divisor", [1, 10000])
def test_an_index_beside_the_bands_is_not_reflectance(divisor, scene, tmp_path, read, run, written):
    green, swir = np.maximum(scene.counts[[1, 4]], 1.0)
    index = (green - swir) / (green + swir)
    assert (index < -0.5).any()
    planes, bands = scene.floats([*scene.shifted / divisor, index]), [*COMMON, "mndwi"]
    path = scene.write(tmp_path / "a.tif", planes, bands)
    values, valid = read(path, bands)
    assert np.array_equal(valid, scene.valid)
    assert np.allclose(values, [*scene.counts / 10000, index], atol=1e-6)
    run("prepare", path, "--keep=mndwi,red", "-o", tmp_path / "b.tif")
    assert np.allclose(written(tmp_path / "b.tif")[0][0], planes[-1], equal_nan=True)
