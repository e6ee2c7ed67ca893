"""The measuring algorithms, in QGIS."""

import json

import numpy as np
import pytest
from osgeo import gdal, osr
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsGeometry,
    QgsProcessingException,
    QgsRasterLayer,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.gui import QgsGui

WEST, NORTH = 500_000, 9_630_000
PIXEL = 0.01 / 0.9996**2
NAMES = "0=other,1=mangrove"


@pytest.fixture
def write_map(tmp_path):
    """Mangrove in so many of the top rows of 100 x 100 pixels; the last row is nodata."""

    def write(name, rows):
        values = np.zeros((100, 100), np.uint8)
        values[:rows], values[-1] = 1, 255
        with gdal.GetDriverByName("GTiff").Create(str(tmp_path / name), 100, 100) as dataset:
            dataset.SetGeoTransform((WEST, 10, 0, NORTH, 0, -10))
            dataset.SetProjection(osr.GetUserInputAsWKT("EPSG:32717"))
            dataset.GetRasterBand(1).SetNoDataValue(255)
            dataset.WriteArray(values)
        return str(tmp_path / name)

    return write


@pytest.fixture
def zones():
    layer = QgsVectorLayer("Polygon?crs=EPSG:32717&field=code:string", "zones", "memory")
    feature = QgsFeature(layer.fields())
    feature["code"] = "007"
    feature.setGeometry(QgsGeometry.fromRect(QgsRectangle(WEST, NORTH - 1000, WEST + 255, NORTH)))
    layer.dataProvider().addFeature(feature)
    return layer


def test_area_of_the_jambeli_labels(qgis_process, shared_data, tmp_path):
    labels = shared_data / "evaluation" / "jambeli_2021_labels.tif"
    results = qgis_process("tidewood:summarizearea", INPUT=labels, OUTPUT=tmp_path / "table.csv")
    assert results["HECTARES"] == pytest.approx(4253.0, rel=5e-4)


@pytest.mark.parametrize("table", ["table.csv", "table.xlsx"])
def test_area_in_the_zones_of_a_memory_layer(run_and_load, write_map, zones, tmp_path, table):
    results = run_and_load(
        "tidewood:summarizearea",
        INPUT=write_map("map.tif", 40),
        ZONES=zones,
        ZONE_FIELD="code",
        NAMES=NAMES,
        OUTPUT=tmp_path / table,
        OUTPUT_HTML_FILE=tmp_path / "page.html",
    )
    _, row = results["OUTPUT"].getFeatures()
    assert (row["zone"], row["class"]) == ("007", "mangrove")
    assert row["hectares"] == pytest.approx(results["HECTARES"], abs=1e-6)
    assert json.loads(results["CLASS_HECTARES"])["mangrove"] == pytest.approx(40 * 25.5 * PIXEL)
    assert results["UNOBSERVED_HECTARES"] == pytest.approx(25.5 * PIXEL)


def test_a_crs_set_on_the_layer_counts(run, write_map):
    layer = QgsRasterLayer(write_map("map.tif", 40))
    layer.setCrs(QgsCoordinateReferenceSystem("EPSG:3857"))
    results = run("tidewood:summarizearea", INPUT=layer, OUTPUT="TEMPORARY_OUTPUT")
    assert results["HECTARES"] == pytest.approx(40 / np.cosh(NORTH / 6_378_137) ** 2, rel=0.01)


def test_change_is_styled_and_has_a_series(run_and_load, write_map, tmp_path):
    results = run_and_load(
        "tidewood:mapchange",
        EARLIER=write_map("2019.tif", 40),
        BETWEEN=[write_map("2021.tif", 38)],
        LATER=write_map("2025.tif", 30),
        OUTPUT=tmp_path / "change.tif",
        SERIES=tmp_path / "series.csv",
    )
    assert results["LOSS_HECTARES"] == -results["NET_HECTARES"] == pytest.approx(1000 * PIXEL)
    assert results["OUTPUT"].renderer().classes()[3].label == "loss"
    series = [(row["date"], round(row["hectares"])) for row in results["SERIES"].getFeatures()]
    assert series[1::2] == [("2019", 40), ("2021", 38), ("2025", 30)]


def test_from_a_sample_to_a_report(run, run_and_load, write_map, tmp_path):
    given = {"INPUT": write_map("map.tif", 40), "NAMES": NAMES}
    path = tmp_path / "sample.gpkg"
    sample = run_and_load("tidewood:drawvalidationsample", **given, POINTS=200, OUTPUT=path)[
        "OUTPUT"
    ]
    column = sample.fields().indexOf("reference")

    for layer in (sample, QgsVectorLayer(str(path))):
        widget = QgsGui.editorWidgetRegistry().findBest(layer, "reference")
        assert widget.type() == "ValueMap" and "mangrove" in str(widget.config())
    assert sample.editorWidgetSetup(sample.fields().indexOf("stratum")).type() == "Hidden"

    # Edits that are not saved yet count too.
    sample.startEditing()
    for point in sample.getFeatures():
        is_mangrove = point.geometry().asPoint().y() > NORTH - 350
        sample.changeAttributeValue(point.id(), column, "mangrove" if is_mangrove else "other")
    assessed = run("tidewood:assessaccuracy", **given, REFERENCE=sample, OUTPUT=tmp_path / "a.csv")
    assert sample.commitChanges()
    report = run("tidewood:writereport", **given, REFERENCE=sample, OUTPUT=tmp_path / "report.html")

    assert assessed["LOWER_HECTARES"] < 3500 * PIXEL < assessed["UPPER_HECTARES"] < 4000 * PIXEL
    assert report["ESTIMATED_HECTARES"] == assessed["HECTARES"]
    assert report["MARGIN_HECTARES"] == assessed["MARGIN_HECTARES"]


def test_a_temporary_sample_comes_with_a_warning(run, write_map, feedback):
    run("tidewood:drawvalidationsample", INPUT=write_map("map.tif", 40), OUTPUT="TEMPORARY_OUTPUT")
    assert "temporary file" in feedback.warnings[0]


def test_a_reference_raster(run, write_map):
    given = {"INPUT": write_map("map.tif", 40), "OUTPUT": "TEMPORARY_OUTPUT"}
    results = run("tidewood:assessaccuracy", **given, REFERENCE_RASTER=write_map("truth.tif", 50))
    assert (results["IOU"], results["AREA_BIAS"]) == pytest.approx((0.8, -0.2))
    assert results["MARGIN_HECTARES"] is None
    with pytest.raises(QgsProcessingException, match="Reference points or polygons"):
        run("tidewood:assessaccuracy", **given)
