import numpy as np
import pytest
import rasterio
from rasterio.transform import from_origin

from tidewood.species import polarimetry

BANDS = ("B2", "B3", "B4", "B5", "B6", "B7", "B8", "B8A", "B11", "B12")
CANOPY = np.array([300, 600, 400, 1000, 2000, 2400, 3600, 3700, 1200, 500], "uint16")
PAULI = ("Pauli_odd", "Pauli_even", "Pauli_volume")


@pytest.fixture
def build(species, read_bands, tmp_path):
    def run(*image, **options):
        species("features", *image, output=tmp_path / "features.tif", **options)
        return read_bands(tmp_path / "features.tif")

    return run


@pytest.fixture
def canopy(write_raster):
    return write_raster("s2.tif", np.tile(CANOPY[:, None, None], (1, 8, 8)), BANDS)


def test_the_seven_indices(build, canopy):
    found = {name: band[0, 0] for name, band in build(canopy, scale=1e-4, offset=0).items()}
    assert dict(list(found.items())[10:]) == pytest.approx(
        {
            "NDVI": 0.8,
            "DVI": 0.32,
            "NDI45": 3 / 7,
            "RVI": 9,
            "SAVI": 0.48 / 0.9,
            "IRECI": 0.4,
            "GNDVI": 5 / 7,
        },
        rel=1e-5,
    )
    assert (found["red"], found["nir08"]) == pytest.approx((0.04, 0.37))


def test_features_that_need_missing_bands_are_named(species, write_raster, tmp_path):
    values = np.tile(CANOPY[[1, 2, 6], None, None], (1, 8, 8))
    image = write_raster("three.tif", values, ("green", "red", "nir"))
    built = species("features", image, scale=1e-4, output=tmp_path / "f.tif")
    assert built["features"] == ["green", "red", "nir", "NDVI", "DVI", "RVI", "SAVI", "GNDVI"]
    assert "NDI45, IRECI" in built.warnings


def test_the_narrow_near_infrared_band_stands_in_for_the_broad_one(build, write_raster):
    values = np.tile(CANOPY[[1, 2, 7], None, None], (1, 8, 8))
    found = build(write_raster("20m.tif", values, ("green", "red", "nir08")), scale=1e-4)
    assert found["DVI"][0, 0] == pytest.approx(0.33)


def test_real_sentinel1_is_the_same_from_db_linear_or_two_files(build, write_raster, shared_data):
    source = shared_data / "radar/spain_s1_vv_vh_db.tif"
    stacked = build(shared_data / "radar/spain_s2_l1c.tif", sentinel1=source)
    assert len(stacked) == 19
    with rasterio.open(source) as raster:
        decibels, grid = raster.read(), {"crs": raster.crs, "transform": raster.transform}
    linear = 10 ** (decibels / 10)
    files = [write_raster(f"s1_{n}.tif", linear[[i]], **grid) for i, n in ((1, "vh"), (0, "vv"))]
    unnamed = write_raster("radar.tif", linear[::-1], **grid)
    misnamed = write_raster("vv_vh.tif", linear[::-1], **grid)
    for found in (stacked, *(build(sentinel1=radar) for radar in (files, unnamed, misnamed))):
        np.testing.assert_allclose([found["S1_VV"], found["S1_VH"]], decibels.clip(-60), atol=1e-3)


def test_finer_radar_is_averaged_as_power(build, canopy, write_raster):
    stripes = np.tile(np.array([-10, -20], "float32"), (2, 24, 6))
    grid = from_origin(660_000 - 20, 2_240_000 + 20, 5, 5)
    radar = write_raster("s1.tif", stripes, ("VV", "VH"), transform=grid)
    found = build(canopy, scale=1e-4, sentinel1=radar)
    np.testing.assert_allclose(found["S1_VV"][:, :3], 10 * np.log10(0.055), atol=0.01)
    assert np.isnan(found["S1_VV"][:, 5:]).all() and np.isfinite(found["NDVI"]).all()


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_the_alos_corner_reflector(build, shared_data):
    alos = shared_data / "radar/alos_HH_HV_VH_VV.tif"
    for options, tolerance in (({"no_refined_lee": True}, 5e-4), ({}, 0.005)):
        found = build(quad_pol=alos, **options)
        powers = np.array([10 ** (found[name][50, 25] / 10) for name in PAULI])
        np.testing.assert_allclose(powers / powers.sum(), [0.928, 0.068, 0.004], atol=tolerance)


def test_a_t3_folder_gives_its_own_diagonal(build, shared_data):
    found = build(quad_pol=shared_data / "radar/T3", no_refined_lee=True)
    for name, element in zip(PAULI, ("T11", "T22", "T33"), strict=True):
        stored = np.fromfile(shared_data / f"radar/T3/{element}.bin", "<f4").reshape(201, 101)
        np.testing.assert_allclose(10 ** (found[name] / 10), stored, rtol=1e-4, atol=1e-6)


def test_filtering_by_window_leaves_no_seams(build, stands, read_bands):
    found = build(quad_pol=stands / "quad_pol.tif", look_rows=2, looks=3)
    channels = np.array(list(read_bands(stands / "quad_pol.tif").values()))
    planes = polarimetry.multilook(polarimetry.planes_from_channels(channels), 2, 1)
    whole = 10 * np.log10(polarimetry.refined_lee(planes, 6)[0])
    assert np.mean(np.abs(found["HH"] - whole) > 1e-3) < 1e-4


@pytest.mark.parametrize(
    ("option", "values", "names", "grid", "cause"),
    [
        ("sentinel1", -9.0, ("VV", "VH"), {"crs": None}, "not geocoded"),
        ("sentinel1", -9.0, ("VV", "VH"), {"crs": 32631}, "does not overlap"),
        ("sentinel1", 180.0, ("VV", "VH"), {}, "calibrate"),
        ("sentinel1", -9.0, ("HH", "HV"), {}, "VV and VH"),
        ("quad_pol", 0.1, polarimetry.CHANNELS, {}, "complex"),
        ("quad_pol", 0.1j, polarimetry.CHANNELS, {"crs": None}, "not geocoded"),
    ],
)
def test_unusable_radar(
    species, canopy, write_raster, tmp_path, option, values, names, grid, cause
):
    radar = write_raster("radar.tif", np.full((len(names), 8, 8), values), names, **grid)
    options = {option: radar, "output": tmp_path / "f.tif", "scale": 1e-4}
    assert cause in species("features", canopy, fails=True, **options).error
    assert not (tmp_path / "f.tif").exists()
