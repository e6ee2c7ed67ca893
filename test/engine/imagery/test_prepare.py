import shutil
import warnings
from dataclasses import replace

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from rasterio.features import geometry_mask

from benchmarks.imagery_forms import NAMES, band_files, browser, landsat, safe_zip
from tidewood.imagery.preparation import compositing

MUD, WATER = (700, 900, 950, 1250, 1050), (500, 700, 580, 350, 140)


def physical(scene):
    return scene.floats(scene.counts / 10000)


def painted(scene, region, spectrum):
    counts = scene.counts.copy()
    counts[:, *region] = np.array(spectrum)[:, None, None]
    return replace(scene, counts=counts)


def test_one_scene_is_written_as_it_is_read(scene, tmp_path, run, written, read):
    result = run("prepare", band_files(scene, tmp_path / "in"), "-o", tmp_path / "a.tif").result
    values, profile = written(tmp_path / "a.tif")
    assert profile["transform"] == scene.transform
    assert np.allclose(values, physical(scene), equal_nan=True)
    assert np.allclose(read(tmp_path / "a.tif")[0], scene.counts / 10000)
    assert result["unobserved_percent"] == pytest.approx(100 * (1 - scene.valid.mean()))


def test_clipping_keeps_the_grid_and_the_pixels_inside(scene, tmp_path, run, written, outline):
    circle = shapely.Point(scene.transform @ (140.3, 70.1)).buffer(400)
    area = outline(circle, scene.crs)
    run("prepare", scene.write(tmp_path / "in.tif"), "--area", area, "-o", tmp_path / "a.tif")
    values, profile = written(tmp_path / "a.tif")
    assert profile["transform"] == scene.transform @ Affine.translation(100, 30)
    expected = np.where(
        geometry_mask([circle], scene.valid.shape, scene.transform), np.nan, physical(scene)
    )
    assert np.allclose(values, expected[:, 30:111, 100:181], equal_nan=True)


def test_bands_resolution_and_crs_can_be_chosen(scene, tmp_path, run, written):
    image, output = scene.write(tmp_path / "in.tif"), tmp_path / "a.tif"
    ran = run("prepare", image, "--keep=B8, red", "--resolution=20", "-o", output)
    values, profile = written(output)
    assert ran.result["bands"] == ["nir", "red"] and profile["transform"].a == 20
    assert np.nanmean(values[0]) == pytest.approx(np.nanmean(physical(scene)[3]), rel=0.01)
    run("prepare", image, "--output-crs=EPSG:32617", "-o", output)
    values, profile = written(output)
    assert profile["crs"] == "EPSG:32617" and profile["transform"].f == scene.transform.f - 1e7
    assert np.allclose(values, physical(scene), atol=1e-4, equal_nan=True)


@pytest.mark.parametrize("count", [2, 3, 4, 5, 7, 8, 12, 17, 33])
def test_the_median_is_numpys(count):
    random = np.random.default_rng(count)
    looks = random.random((count, 2, 20, 30), np.float32)
    clear = random.random((count, 20, 30)) < np.linspace(0, 1.2, 30)
    with warnings.catch_warnings(action="ignore"):  # of the pixels that are never clear
        expected = np.nanmedian(np.where(clear[:, None], looks, np.nan), axis=0)
    found = compositing.composite(looks, clear, ["red", "nir"], "median", True)
    assert np.allclose(found, np.nan_to_num(expected))


def test_a_folder_of_dates_in_any_form_gives_their_clear_median(scene, tmp_path, run, written):
    folder, cloud = tmp_path / "dates", np.s_[20:60, 100:160]
    darker, brighter = (
        replace(scene, counts=(scene.counts * k).astype("uint16")) for k in (0.9, 1.2)
    )
    band_files(scene, folder / "june")
    browser(darker, folder, "2021-07-01")
    flags = np.full(scene.valid.shape, 21824)
    flags[cloud] = 8
    landsat(painted(brighter, cloud, [6000] * 5), folder / "august", flags=flags)
    (folder / "notes").mkdir()
    for _ in range(2):  # the first output, now among the dates, is not one of them
        ran = run("prepare", folder, "-o", folder / "a.tif", "--count", tmp_path / "count.tif")
        assert ran.result["images"] == 3
    expected, counts = physical(scene), scene.valid * 3
    expected[:, *cloud] *= 0.95
    counts[cloud] = 2
    assert np.allclose(written(folder / "a.tif")[0], expected, atol=1.5e-4, equal_nan=True)
    assert np.array_equal(written(tmp_path / "count.tif")[0][0], counts)


def test_an_archive_counts_once_beside_its_unpacked_copy(scene, tmp_path, run):
    small = replace(scene, counts=scene.counts[:, :64, :64])
    archive, folder = safe_zip(small, tmp_path / "made"), tmp_path / "dates"
    band_files(small, folder / "june")
    shutil.copy(archive, folder)
    assert run("prepare", folder, "-o", tmp_path / "a.tif").result["images"] == 2
    shutil.unpack_archive(archive, folder)
    assert run("prepare", folder, "-o", tmp_path / "a.tif").result["images"] == 2


@pytest.mark.parametrize("stack", ["july.tif", "july/stack.tif"])
def test_a_stack_beside_band_files_is_one_more_date(stack, scene, tmp_path, run):
    band_files(scene, tmp_path / "june")
    scene.write(tmp_path / stack)
    for name in ("a.tif", "b.tif"):
        assert run("prepare", tmp_path, "-o", tmp_path / name).result["images"] == 2


def test_low_tide_shows_the_flat_and_ignores_a_missed_cloud(scene, tmp_path, run, written):
    flat, sea = np.s_[10:30, 10:60], np.s_[30:36, 10:16]
    flooded = painted(painted(scene, flat, WATER), sea, WATER)
    dates = [flooded, painted(flooded, flat, MUD), painted(flooded, sea, [2500] * 5), flooded]
    images = [date.write(tmp_path / f"{number}.tif") for number, date in enumerate(dates)]
    for method, expected in (("median", flooded), ("low-tide", dates[1])):
        run("prepare", *images, "--method", method, "-o", tmp_path / "a.tif")
        assert np.allclose(written(tmp_path / "a.tif")[0], physical(expected), equal_nan=True)


def test_tiles_with_different_offsets_join_up(scene, tmp_path, run, written):
    west = replace(scene, counts=scene.counts[..., :150])
    east = replace(
        scene,
        counts=scene.counts[..., 120:],
        transform=scene.transform @ Affine.translation(120, 0),
    )
    images = [west.write(tmp_path / "west.tif"), east.write(tmp_path / "east.tif", east.shifted)]
    run("prepare", *images, "-o", tmp_path / "a.tif")
    assert np.allclose(written(tmp_path / "a.tif")[0], physical(scene), equal_nan=True)


def test_level_1_loses_its_haze_unless_it_is_allowed(scene, tmp_path, run, written, read):
    haze = np.array([800, 550, 350, 200, 0])[:, None, None]
    clear = painted(scene, np.s_[:20, :20], [100] * 5)
    clear = replace(clear, counts=np.maximum(clear.counts, 100) * clear.valid)
    hazy = ((clear.counts + haze) * clear.valid).astype("uint16")
    image, output = scene.write(tmp_path / "S2A_MSIL1C.tif", hazy), tmp_path / "a.tif"
    assert "dark-object" in run("prepare", image, "-o", output).log
    assert np.allclose(read(output)[0], clear.counts / 10000, atol=1e-4)
    run("prepare", image, "--allow-top-of-atmosphere", "-o", output)
    assert np.allclose(written(output)[0], clear.floats(hazy / 10000), equal_nan=True)
    run("map", output, "--model=fast", "-o", tmp_path / "map.tif", fails="top-of-atmosphere")


def test_what_cannot_be_prepared_is_refused_and_nothing_is_lost(scene, tmp_path, run, outline):
    image, output = scene.write(tmp_path / "in.tif"), tmp_path / "a.tif"
    output.write_text("earlier work")
    unnamed = scene.write(tmp_path / "unnamed.tif", names=None)
    picture = scene.write(tmp_path / "picture.tif", (scene.counts // 20).astype("uint8"))
    far = replace(scene, transform=Affine.translation(-4e5, -4e6) @ scene.transform)
    overcast = np.concatenate([scene.counts, [scene.classes * 0 + 9]])
    for arguments, cause in [
        ([], "No imagery was given"),
        ([unnamed], "--bands"),
        ([image, picture], "different kinds of value"),
        ([image, "--area", outline(shapely.box(5, 5, 6, 6), "EPSG:4326")], "does not overlap"),
        ([image, "--keep=red,nir", "--method=low-tide"], "needs the green band"),
        ([image, "--output-crs=EPSG:4326", "--resolution=10"], "projected"),
        ([image, far.write(tmp_path / "far.tif")], "past the limit"),
        ([scene.write(tmp_path / "cloud.tif", overcast, (*NAMES, "SCL"))], "seen clear"),
    ]:
        run("prepare", *arguments, "-o", output, fails=cause)
    run("prepare", image, "-o", image, fails="is an input")
    assert output.read_text() == "earlier work"
    with rasterio.open(image) as dataset:
        assert np.array_equal(dataset.read(), scene.counts)


def test_each_band_file_of_a_scene_is_the_same_look(scene, tmp_path, run, written):
    june = band_files(scene, tmp_path / "june")
    july = scene.write(tmp_path / "july.tif", (scene.counts + 20) * scene.valid)
    ran = run("prepare", *june.iterdir(), june, july, "--keep=B4,red", "-o", tmp_path / "a.tif")
    assert (ran.result["images"], ran.result["bands"]) == (2, ["red"])
    assert np.allclose(written(tmp_path / "a.tif")[0], physical(scene)[2] + 0.001, equal_nan=True)


def test_another_crs_does_not_blur_the_pixels(scene, tmp_path, run, written):
    """The models read a blurred edge of the forest as more forest."""
    image = scene.write(tmp_path / "in.tif")
    run("prepare", image, "--output-crs=EPSG:32718", "-o", tmp_path / "a.tif")
    values = written(tmp_path / "a.tif")[0]
    spectra = np.rint(values[:, np.isfinite(values[0])].T * 10000).astype(int)
    assert set(map(tuple, spectra)) <= set(map(tuple, scene.counts[:, scene.valid].T))
    assert len(spectra) == pytest.approx(scene.valid.sum(), rel=0.02)


def test_coarser_pixels_do_not_fill_in_the_clouds(scene, tmp_path, run):
    classes = np.where(np.indices(scene.valid.shape)[1] % 16 < 8, scene.classes, 9)
    image = scene.write(tmp_path / "in.tif", np.uint16([*scene.counts, classes]), (*NAMES, "SCL"))
    ran = run("prepare", image, "--resolution=40", "-o", tmp_path / "a.tif")
    assert 50 < ran.result["unobserved_percent"] < 62


def test_landsat_7_level_1_is_reflectance_although_it_has_8_bits(scene, tmp_path, run, written):
    stem, folder = "LE07_L1TP_011062_20020601_20200916_02_T1", tmp_path / "in"
    counts = (np.minimum(scene.counts // 25 + 4, 255) * scene.valid).astype("uint8")
    for band, plane in zip([*"12345", "6_VCID_1", "6_VCID_2"], [*counts, *counts[:2]], strict=True):
        scene.write(folder / f"{stem}_B{band}.TIF", plane, None)
    scaling = {"MULT": "1.25E-03", "ADD": "-0.005"}
    lines = [f"REFLECTANCE_{k}_BAND_{n} = {v}" for n in "12345" for k, v in scaling.items()]
    (folder / f"{stem}_MTL.txt").write_text("\n".join([*lines, "SUN_ELEVATION = 30.0"]))
    run("prepare", folder, "--allow-top-of-atmosphere", "-o", tmp_path / "a.tif")
    assert np.nanmedian(np.abs(written(tmp_path / "a.tif")[0] - physical(scene))) < 0.0025
