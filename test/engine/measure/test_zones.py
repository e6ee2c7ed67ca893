import geopandas
import numpy as np
import pyproj
import pytest
import shapely
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st

from tidewood.measure import zonal
from tidewood.measure.coverage import Outlines


def by_zone(rows, name="mangrove", column="hectares"):
    return {row["zone"]: float(row[column]) for row in rows if row["class"] == name}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(*[st.integers(0, 48).map(lambda n: n / 4)] * 2), min_size=3, max_size=9))
def test_cover_is_the_area_of_each_pixel_inside(corners):
    shape = shapely.make_valid(shapely.Polygon(corners), method="structure", keep_collapsed=False)
    cover = np.zeros((12, 12))
    outlines = Outlines(np.array([shapely.box(1, 1, 7.5, 9), shape]))
    for top in (0, 6):
        for left, spans in outlines.spans(top, top + 6).by_block(5):
            for index, row, start, end, share in zip(*spans, strict=True):
                cover[top + row, left + start : left + end] += share * index
    rows, columns = np.indices((12, 12))
    pixels = shapely.box(columns, rows, columns + 1, rows + 1)
    np.testing.assert_allclose(cover, shapely.area(shapely.intersection(pixels, shape)), atol=1e-9)


@pytest.mark.parametrize("crs", ["EPSG:32717", "EPSG:4326", "EPSG:3857"])
def test_zones_that_partition_a_map_sum_to_its_total(shop, crs):
    random = np.random.default_rng(1)
    shop.map("map.tif", random.choice([0, 1, 255], (110, 130)).repeat(5, 0).repeat(5, 1))
    seeds = shapely.multipoints(random.uniform(0, 550, (40, 2)))
    frame = shapely.box(0, 0, 650, 550)
    cells = shapely.get_parts(shapely.voronoi_polygons(seeds, extend_to=frame)) & frame
    shop.in_pixels("utm.gpkg", shapely.segmentize(cells, 10))
    geopandas.read_file("utm.gpkg").to_crs(crs).to_file("zones.gpkg")

    whole = shop.run("area", "map.tif")
    shop.run("area", "map.tif", "--zones", "zones.gpkg", "-o", "table.csv")

    rows = shop.rows("table.csv")
    assert sum(by_zone(rows).values()) == pytest.approx(whole["hectares"], rel=1e-6)
    unobserved = sum(by_zone(rows, column="unobserved_hectares").values())
    assert unobserved == pytest.approx(whole["unobserved_hectares"], rel=1e-5)


def test_overlaps_holes_invalid_rings_slivers_and_ground_off_the_map(shop):
    values = np.ones((20, 20))
    values[:, 15:] = 0
    values[19] = 255
    shop.map("map.tif", values)
    zones = {
        "square": shapely.box(0, 0, 10, 10),
        "overlap": shapely.box(5, 0, 20, 10),
        "hole": shapely.box(0, 10, 8, 18) - shapely.box(2, 12, 4.5, 14),
        "bow tie": shapely.Polygon([(10, 10), (14, 14), (14, 10), (10, 14)]),
        "sliver": shapely.box(9.1, 15.1, 9.3, 15.6),
        "overhang": shapely.box(10, 18, 12, 25),
        "far away": shapely.box(900, 0, 910, 10),
        "no shape": None,
    }
    shop.in_pixels("zones.gpkg", zones.values(), name=list(zones))

    result = shop.run("area", "map.tif", "--zones", "zones.gpkg", "-o", "table.csv")

    rows = shop.rows("table.csv")
    pixels = dict(zip(zones, [100, 100, 59, 8, 0.1, 2, 0, 0], strict=True))
    assert by_zone(rows) == pytest.approx({z: n * shop.pixel for z, n in pixels.items()}, abs=2e-6)
    unobserved = by_zone(rows, column="unobserved_hectares")
    assert unobserved["overhang"] == pytest.approx(12 * shop.pixel, rel=1e-4)
    assert unobserved["far away"] == pytest.approx(100 * shop.pixel, rel=1e-4)
    assert "(1, such as no shape)" in shop.warnings
    assert float(rows[3]["share"]) == pytest.approx(2 / 3, abs=1e-5)
    assert result["hectares"] == pytest.approx((sum(pixels.values()) - 50) * shop.pixel, rel=1e-5)


def test_probabilities_in_nested_zones_that_are_added_up_in_turns(shop, monkeypatch):
    monkeypatch.setattr(zonal, "MOST_RUNS_AT_ONCE", 50)
    chance = np.random.default_rng(0).random((40, 600), np.float32)
    shop.raster("chance.tif", chance, descriptions=["mangrove"])
    shop.in_pixels("zones.gpkg", [shapely.box(3, 2, right, 30) for right in (20, 300, 590)])

    result = shop.run("area", "chance.tif", "--zones", "zones.gpkg", "-o", "table.csv")

    expected = [chance[2:30, 3:right].sum() * shop.pixel for right in (20, 300, 590)]
    assert list(by_zone(shop.rows("table.csv")).values()) == pytest.approx(expected, rel=1e-5)
    assert result["hectares"] == pytest.approx(expected[-1], rel=1e-5)


FIJI_ZONES = {
    "jumping": shapely.Polygon(
        [(179.98, -16.52), (-179.97, -16.52), (-179.97, -16.55), (179.98, -16.55)]
    ),
    "past 180": shapely.box(179.98, -16.55, 180.03, -16.52),
    "split": shapely.box(179.98, -16.55, 180, -16.52) | shapely.box(-180, -16.55, -179.97, -16.52),
}


@pytest.mark.parametrize(
    ("crs", "west", "size"),
    [
        (32760, 179.95, 100),
        (3460, 179.95, 100),
        (3857, 179.95, 100),
        (4326, 179.95, 1e-3),
        (4326, -180.05, 1e-3),
    ],
)
def test_zones_across_the_antimeridian(shop, crs, west, size):
    x, y = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform(west, -16.5)
    transform = Affine(size, 0, x, 0, -size, y)
    shop.raster("map.tif", np.ones((90, 120), np.uint8), f"EPSG:{crs}", transform)
    shop.layer("zones.gpkg", FIJI_ZONES.values(), 4326, name=list(FIJI_ZONES))

    result = shop.run("area", "map.tif", "--zones", "zones.gpkg", "-o", "table.csv")

    box = FIJI_ZONES["past 180"].segmentize(1e-3)
    expected = abs(pyproj.Geod(ellps="WGS84").geometry_area_perimeter(box)[0]) / 1e4
    assert by_zone(shop.rows("table.csv"), "class 1") == pytest.approx(
        dict.fromkeys(FIJI_ZONES, expected), rel=1e-4
    )
    assert result["hectares"] == pytest.approx(expected, rel=1e-4)
    assert result["unobserved_hectares"] < 1e-3


def test_the_field_that_names_zones(shop):
    shop.map("map.tif", np.ones((4, 4)))
    boxes = [shapely.box(0, 0, 2, 2)] * 2
    shop.in_pixels("zones.gpkg", boxes, owner=["a", "b"], NOM=["Ría", None], code=[7, None])

    def names(*options):
        shop.run("area", "map.tif", "--zones", "zones.gpkg", "-o", "table.csv", *options)
        return list(by_zone(shop.rows("table.csv")))

    assert names() == ["Ría", "zone 2"]
    assert names("--zone-field", "CODE") == ["7", "zone 2"]
    refusal = shop.refusal("area", "map.tif", "--zones", "zones.gpkg", "--zone-field", "x")
    assert "owner, NOM, code" in refusal


def test_with_several_maps_each_gets_the_zones_that_it_reaches(shop):
    shop.map("north.tif", np.ones((10, 10)))
    shop.map("south.tif", np.ones((10, 10)), transform=shop.origin @ Affine.translation(0, 500))
    boxes = [shapely.box(0, top, 5, top + 5) for top in (0, 500, 900)]
    shop.in_pixels("zones.gpkg", boxes, name=["N", "S", "unmapped"])

    result = shop.run("area", "north.tif", "south.tif", "--zones", "zones.gpkg", "-o", "t.csv")

    assert {(row["map"], row["zone"]) for row in shop.rows("t.csv")} == {
        ("north.tif", "N"),
        ("south.tif", "S"),
    }
    assert result["hectares"] == pytest.approx(50 * shop.pixel)
    assert result["unobserved_hectares"] == 0
    assert "unmapped" in shop.warnings


@pytest.mark.parametrize(
    ("shape", "crs", "cause"),
    [
        (shapely.Point(500_010, 9_629_990), 32717, "no polygons"),
        (shapely.box(0, 0, 1, 1), 4326, "observed ground"),
        (shapely.box(500_000, 9_629_900, 500_100, 9_630_000), 4326, "do not fit their CRS"),
    ],
)
def test_zones_that_cannot_be_meant_are_refused(shop, shape, crs, cause):
    shop.map("map.tif", np.ones((10, 10)))
    shop.layer("zones.gpkg", [shape], crs)
    assert cause in shop.refusal("area", "map.tif", "--zones", "zones.gpkg", "-o", "table.csv")
    assert not (shop.folder / "table.csv").exists()
