import geopandas
import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from affine import Affine
from rasterio.crs import CRS

from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.inference.jobs import MapOutputs
from tidewood.inference.patches import refine
from tidewood.rasters import class_raster, legend, read_legend, read_provenance
from tidewood.vectors import VectorSource

# On its central meridian, UTM shrinks lengths by 0.9996.
PIXEL_HECTARES = 0.01 / 0.9996**2
LEFT, TOP = 500_000, 9_640_000


@pytest.mark.parametrize("shape", [(1, 1), (37, 5000), (64, 64), (65, 113), (300, 1)])
def test_every_pixel_is_mapped_in_its_place(shape, blobs, write_image, run_map):
    truth = blobs(*shape) | (shape == (1, 1))
    result = run_map(write_image(truth))
    assert (result["map"] == truth).all()
    assert result["hectares"] == pytest.approx(truth.sum() * PIXEL_HECTARES, rel=1e-4)
    expected = 1 / (1 + np.exp(-40 * (np.where(truth, 0.31, 0.024) - 0.15)))
    np.testing.assert_allclose(result["probability"], expected, atol=1e-3)


def test_the_map_describes_itself(tmp_path, blobs, write_image, run_map):
    image = write_image(blobs(80, 80))
    run_map(image)
    with rasterio.open(tmp_path / "map.tif") as made, rasterio.open(image) as given:
        assert (made.crs, made.transform, made.shape) == (given.crs, given.transform, given.shape)
        assert (made.dtypes, made.nodata, made.compression.name) == (("uint8",), 255, "deflate")
        assert [entry.name for entry in read_legend(made)] == ["other", "mangrove"]
        assert len(read_provenance(made)["model"]["sha256"]) == 64


def test_an_image_with_no_data_is_not_observed(write_image, run_map, events):
    result = run_map(write_image(np.full((70, 70), 255)))
    assert (result["map"] == 255).all() and np.isnan(result["probability"]).all()
    assert result["hectares"] == 0
    assert result["unobserved_hectares"] == pytest.approx(4900 * PIXEL_HECTARES, rel=1e-4)
    assert any(event["event"] == "warning" for event in events)


@pytest.mark.parametrize(("cover", "nodata"), [(1, 0), (0, 65535)])
def test_nodata_does_not_leak_into_its_neighbours(cover, nodata, make_model, write_image, run_map):
    truth = np.full((120, 120), cover)
    truth[20:70, 30:90] = truth[100, 7] = 255
    result = run_map(write_image(truth, nodata=nodata), make_model(reach=5))
    inner = np.s_[2:-2, 2:-2]  # This network pads the image's own edge with zeros.
    assert (result["map"] == truth)[inner].all()
    assert np.nanstd(result["probability"][inner]) < 1e-3


def test_a_south_up_image_keeps_its_row_order(blobs, write_image, run_map):
    truth = blobs(130, 90)
    truth[:9] = 255
    result = run_map(write_image(truth, transform=Affine(10, 0, LEFT, 0, 10, TOP)))
    assert (result["map"] == truth).all()


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:32717", Affine(30, 0, LEFT, 0, -30, TOP)),
        ("EPSG:32717", Affine(5, 0, LEFT, 0, -5, TOP)),
        ("EPSG:4326", Affine(1e-4, 0, -4.5, 0, -1e-4, 48.4)),
    ],
)
def test_other_pixel_sizes_come_back_on_their_own_grid(
    crs, transform, write_image, run_map, events
):
    truth = np.zeros((200, 160), np.uint8)
    truth[40:160, 20:100] = 1
    truth[180:] = 255
    result = run_map(write_image(truth, transform=transform, crs=crs))
    assert any("Resampling" in event.get("message", "") for event in events)
    assert (result["map"] == truth).mean() > 0.998
    assert ((result["map"] == 255) == (truth == 255)).all()


def test_an_area_of_interest_limits_the_map(tmp_path, write_image, run_map):
    outline = shapely.box(LEFT + 700, TOP - 1500, LEFT + 1500, TOP - 900)
    geopandas.GeoSeries([outline], crs=32717).to_crs(4326).to_file(tmp_path / "area.gpkg")
    result = run_map(write_image(np.ones((200, 200))), area=VectorSource(tmp_path / "area.gpkg"))
    expected = np.full((200, 200), 255)
    expected[90:150, 70:150] = 1
    assert (result["map"] == expected).all()
    assert result["hectares"] == pytest.approx(4800 * PIXEL_HECTARES, rel=1e-4)
    assert result["unobserved_hectares"] == 0


def test_an_area_with_islands_and_holes_takes_the_pixels_whose_centres_it_holds(
    tmp_path, write_image, run_map
):
    rng = np.random.default_rng(0)
    centres = shapely.points(rng.uniform((LEFT, TOP - 2000), (LEFT + 2000, TOP), (40, 2)))
    rings = shapely.difference(shapely.buffer(centres, 170), shapely.buffer(centres, 90))
    geopandas.GeoSeries(rings, crs=32717).to_file(tmp_path / "area.gpkg")
    result = run_map(write_image(np.ones((200, 200))), area=VectorSource(tmp_path / "area.gpkg"))
    rows, columns = np.indices((200, 200)) * 10 + 5
    inside = shapely.contains_xy(shapely.union_all(rings), LEFT + columns, TOP - rows)
    assert ((result["map"] == 1) == inside).all()


def test_the_part_of_an_area_off_the_image_is_not_observed(tmp_path, write_image, run_map):
    outline = shapely.box(LEFT - 1, TOP - 400, LEFT + 300, TOP)
    geopandas.GeoSeries([outline], crs=32717).to_file(tmp_path / "area.gpkg")
    result = run_map(write_image(np.ones((50, 50))), area=VectorSource(tmp_path / "area.gpkg"))
    assert result["unobserved_hectares"] == pytest.approx(4 * PIXEL_HECTARES, rel=1e-3)


@pytest.mark.parametrize("suffix", [".gpkg", ".shp"])
def test_polygons_follow_pixel_edges_and_carry_hectares(
    suffix, tmp_path, blobs, write_image, run_map, monkeypatch
):
    monkeypatch.setattr("tidewood.inference.patches.BATCH_VERTICES", 100)
    truth = blobs(150, 150)
    truth[60:64] = 255
    result = run_map(write_image(truth), polygons=tmp_path / f"patches{suffix}")
    patches = geopandas.read_file(tmp_path / f"patches{suffix}")
    assert patches.is_valid.all() and set(patches["class"]) == {"mangrove"}
    assert patches.area.sum() == (truth == 1).sum() * 100
    assert patches["hectares"].sum() == pytest.approx(result["hectares"], rel=1e-6)
    geod = pyproj.Geod(ellps="WGS84")
    areas = [abs(geod.geometry_area_perimeter(p)[0]) / 1e4 for p in patches.to_crs(4326).geometry]
    np.testing.assert_allclose(patches["hectares"], areas, rtol=1e-5)


@pytest.mark.parametrize("crs", [3857, 4326])
@pytest.mark.parametrize("pixel_metres", [10, 50, 5000])
def test_patches_of_any_width_have_the_area_of_their_pixels(crs, pixel_metres, tmp_path, blobs):
    unit, top = (1, 3_000_000) if crs == 3857 else (1 / 111_320, 26)
    size = pixel_metres * unit
    grid = Grid(CRS.from_epsg(crs), Affine(size, 0, 0, 0, -size, top), 200, 200)
    truth = blobs(200, 200).astype("uint8")
    paths = MapOutputs(tmp_path / "map.tif", polygons=tmp_path / "patches.gpkg")
    with class_raster(paths.classes, grid, legend(["other", "mangrove"]), {}) as dataset:
        dataset.write(truth, 1)
    refine(paths, 0, ["other", "mangrove"])
    patches = geopandas.read_file(paths.polygons)
    outlines = patches.segmentize(size).to_crs(4326)
    geod = pyproj.Geod(ellps="WGS84")
    areas = [abs(geod.geometry_area_perimeter(p.normalize())[0]) / 1e4 for p in outlines]
    np.testing.assert_allclose(patches["hectares"], areas, rtol=1e-5)


def test_geojson_polygons_lie_in_place_whatever_the_crs(tmp_path, write_image, run_map):
    local = "+proj=tmerc +lon_0=-80.1 +x_0=500000 +y_0=10000000 +datum=WGS84"
    run_map(write_image(np.ones((40, 40)), crs=local), polygons=tmp_path / "patches.geojson")
    bounds = geopandas.read_file(tmp_path / "patches.geojson").to_crs(local).total_bounds
    np.testing.assert_allclose(bounds, [LEFT, TOP - 400, LEFT + 400, TOP], atol=0.01)


def test_a_map_with_no_patches_gives_an_empty_layer(tmp_path, write_image, run_map):
    run_map(write_image(np.zeros((40, 40))), polygons=tmp_path / "patches.gpkg")
    assert geopandas.read_file(tmp_path / "patches.gpkg").empty


def test_the_minimum_patch_size_drops_only_smaller_patches(tmp_path, write_image, run_map):
    kept = np.zeros((100, 100), np.uint8)
    kept[40:60, 40:60] = 1
    kept[50, 50] = 0
    truth = kept.copy()
    truth[5:10, 5:10] = 1
    polygons = tmp_path / "patches.gpkg"
    result = run_map(write_image(truth), polygons=polygons, min_patch_hectares=0.5)
    assert (result["map"] == kept).all()
    assert result["hectares"] == pytest.approx(399 * PIXEL_HECTARES, rel=1e-4)
    assert len(geopandas.read_file(polygons)) == 1


def test_progress_rises_to_the_end(blobs, write_image, run_map, events):
    run_map(write_image(blobs(200, 200)))
    fractions = [event["fraction"] for event in events if event["event"] == "progress"]
    assert len(fractions) > 10 and fractions == sorted(fractions) and fractions[-1] == 1


def test_a_failed_run_leaves_the_old_map_and_nothing_else(
    tmp_path, make_model, blobs, write_image, run_map
):
    image = write_image(blobs(100, 100))
    run_map(image)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(TidewoodError, match="not numbers"):
        run_map(image, make_model(gain=np.nan), exact=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
