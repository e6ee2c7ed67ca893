import geopandas
import numpy as np
import pandas
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.transform import from_origin
from rasterio.windows import Window

from tidewood.errors import TidewoodError
from tidewood.imagery import ImageSource
from tidewood.species.feature_raster import open_features
from tidewood.species.plots import PlotSource, covered_parts, read_plots
from tidewood.species.shares import Columns
from tidewood.vectors import VectorSource

WEST, NORTH, CRS = 660_000, 2_240_000, "EPSG:32648"
CENTRES = [(n + 0.5, 2 * n + 0.5) for n in range(6)]


def on_ground(shapes):
    return geopandas.GeoSeries(shapes, crs=CRS).affine_transform([10, 0, 0, -10, WEST, NORTH])


@pytest.fixture
def read(write_raster):
    """The two features are each pixel's column and row. Rows from 30 on are under cloud."""
    values = np.mgrid[:40, :40][::-1].astype("float32")
    values[:, 30:] = np.nan
    image = write_raster("features.tif", values, nodata=np.nan)

    def plots(path, shares=None, image=image, **options):
        with open_features(ImageSource(image)) as scene:
            shares = shares and VectorSource(shares)
            return read_plots(PlotSource(VectorSource(path), shares, **options), scene)

    return plots


@pytest.fixture
def layer(tmp_path):
    """Six good plots, then the named shapes, in degrees."""

    def write(empty=(), **shapes):
        shapes = {f"P{n}": shapely.Point(centre) for n, centre in enumerate(CENTRES)} | shapes
        amounts = [0 if name in empty else 1 for name in shapes]
        columns = {"plot": list(shapes), "KO": amounts, "AC": amounts}
        frame = geopandas.GeoDataFrame(columns, geometry=on_ground(list(shapes.values())))
        frame.to_crs(4326).to_file(tmp_path / "plots.gpkg")
        return tmp_path / "plots.gpkg"

    return write


def test_polygons_take_the_area_weighted_mean_of_their_observed_pixels(read, layer):
    found = read(
        layer(
            cut=shapely.box(3.75, 5, 5, 6.5),
            clouded=shapely.box(7, 28, 8, 31),
            transect=shapely.LineString([(10.01, 3.5), (11.5, 3.5), (13.99, 3.5)]),
        )
    )
    np.testing.assert_allclose(found.features[:6], np.floor(CENTRES))
    np.testing.assert_allclose(found.features[6:8], [[3.8, 16 / 3], [7, 28.5]], atol=1e-5)
    np.testing.assert_allclose(found.features[8], [11.5, 3], atol=0.05)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(-3, 15), st.floats(-3, 15)), min_size=3, max_size=6))
def test_covered_parts_are_the_intersections_with_each_pixel(corners):
    polygon = shapely.MultiPoint(corners).convex_hull.buffer(0.01)
    rows, columns = np.mgrid[2:12, 1:12]
    exact = shapely.area(polygon & shapely.box(columns, rows, columns + 1, rows + 1))
    np.testing.assert_allclose(covered_parts(polygon, Window(1, 2, 11, 10)), exact, atol=1e-9)


def test_unusable_plots_are_listed_by_name(read, layer):
    shapes = {"far": shapely.Point(900, 5), "grey": shapely.box(2, 29, 4, 33), "lost": None}
    shapes["Total"] = shapely.Point(3, 3)
    found = read(layer(["bare"], bare=shapely.Point(5, 5), **shapes))
    assert found.left_out == {
        "empty": ["bare"],
        "off the image": ["far"],
        "under cloud or nodata": ["grey"],
        "without a position": ["lost"],
    }
    assert len(found.names) == 6


def minutes(angle):
    return f"{int(angle)} {angle % 1 * 60:.4f}"


def seconds(angle):
    return f"{int(angle)}°{int(angle % 1 * 60)}'{angle * 3600 % 60:.2f}\""


@pytest.mark.parametrize(
    ("crs", "stated", "columns"),
    [
        (CRS, None, lambda x, y: {"Easting": x, "Northing": y}),
        (3857, "EPSG:3857", lambda x, y: {"X": x, "Y": y}),
        (4326, None, lambda x, y: {"Lat": y, "Lon": x}),
        (4326, CRS, lambda x, y: {"Lat": y, "Lon": x}),
        (4326, None, lambda x, y: {"x": x, "y": y}),
        (4326, None, lambda x, y: {"lon": "E" + x.map(minutes), "lat": "N" + y.map(minutes)}),
        (4326, None, lambda x, y: {"lon": x.map(seconds) + "E", "lat": y.map(seconds)}),
    ],
)
def test_coordinates_in_a_table(read, tmp_path, crs, stated, columns):
    points = on_ground(shapely.points(CENTRES)).to_crs(crs)
    pandas.DataFrame(columns(points.x, points.y) | {"KO": 1, "AC": 2}).to_csv(
        tmp_path / "plots.csv", index=False
    )
    np.testing.assert_allclose(read(tmp_path / "plots.csv", crs=stated).features, np.floor(CENTRES))


def test_swapped_coordinates_are_refused(read, tmp_path):
    (tmp_path / "plots.csv").write_text("lon,lat,KO,AC\n" + "20.25,106.53,1,2\n" * 6)
    with pytest.raises(TidewoodError, match="Only 0 of the 6 plots"):
        read(tmp_path / "plots.csv")


def test_a_table_of_trees_is_joined_by_name_and_not_by_order(read, layer, tmp_path):
    rows = [f"p{n},KO,{n + 1}\np{n},AC,1" for n in (9, 5, 4, 3, 2, 1, 0)]
    (tmp_path / "trees.csv").write_text("\n".join(["stand,species,count", *rows]))
    plots = layer(skipped=shapely.Point(5, 5))
    found = read(plots, tmp_path / "trees.csv", columns=Columns(plot="stand"))
    np.testing.assert_allclose(found.shares[:, 0], 1 / (found.features[:, 0] + 2))
    assert found.left_out == {
        "not in the table of shares": ["skipped"],
        "without a position": ["p9"],
    }


def test_the_two_belize_files_join_as_they_are(read, write_raster, shared_data):
    degrees = from_origin(-89.5, 19, 0.01, 0.01)
    values = np.mgrid[:400, :300].astype("float32")
    image = write_raster("belize.tif", values, crs=4326, transform=degrees)
    plots, trees = (shared_data / f"ldl/belize_{name}.csv" for name in ("plots", "trees"))
    found = read(plots, trees, image)
    latitudes = pandas.read_csv(plots, index_col="plot_id").latitude[found.names]
    assert len(found.names) > 100
    np.testing.assert_allclose(found.features[:, 0], (19 - latitudes) // 0.01)


def test_plots_lie_on_both_sides_of_the_antimeridian(read, write_raster, tmp_path):
    degrees = from_origin(179.97, -16, 0.01, 0.01)
    values = np.mgrid[:2, :6].astype("float32")
    image = write_raster("fiji.tif", values, crs=4326, transform=degrees)
    longitudes = (179.975, 179.985, 179.995, -179.995, -179.985, -179.975)
    rows = [f"{longitude},-16.015,1,2" for longitude in longitudes]
    (tmp_path / "plots.csv").write_text("\n".join(["lon,lat,KO,AC", *rows]))
    assert read(tmp_path / "plots.csv", image=image).features[:, 1].tolist() == list(range(6))


def test_a_plot_on_a_corner_takes_the_pixel_that_gdal_would(read, tmp_path):
    rows = [f"{WEST + 10 * n},{NORTH - 10 * n},1,2" for n in range(20)]
    (tmp_path / "plots.csv").write_text("\n".join(["x,y,KO,AC", *rows]))
    assert read(tmp_path / "plots.csv").features.tolist() == [[n, n] for n in range(20)]
