"""The example models, each through `qgis_process`."""

import csv

import pytest
from osgeo import gdal
from qgis.core import QgsApplication
from tidewood_qgis.processing_provider.interpreter import PLUGIN_FOLDER
from tidewood_qgis.processing_provider.provider import EXAMPLES


@pytest.fixture
def example(qgis_process, tmp_path):
    """Runs a model from the Toolbox, with the outputs that it names in the test's folder."""

    def call(name, outputs, **inputs):
        paths = {key: tmp_path / file for key, file in outputs.items()}
        return qgis_process(f"tidewoodexamples:{name}", MODEL="fast", **inputs, **paths)

    return call


def rows(path, name="mangrove"):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return [row for row in csv.DictReader(file) if name in row.values()]


def hectares(path, value=1):
    return (gdal.Open(str(path)).ReadAsArray() == value).sum() / 100


def test_every_example_is_in_the_toolbox_and_can_run():
    models = QgsApplication.processingRegistry().providerById("tidewoodexamples").algorithms()
    assert len(models) == len(list(EXAMPLES.glob("*.model3"))) >= 4
    for model in models:
        assert model.canExecute()[0] and model.validate() == (True, [])
        assert model.destinationParameterDefinitions()


def test_extent_and_hectares(example, estuary):
    outputs = {"mangroves": "map.tif", "hectares": "table.csv", "page": "page.html"}
    results = example("Extent and hectares", outputs, INPUT=estuary)
    (row,) = rows(results["hectares"])
    assert float(row["hectares"]) == pytest.approx(hectares(results["mangroves"]), rel=0.002)
    assert float(row["hectares"]) > 0


def test_many_estuaries_into_one_table(qgis_process, estuary, tmp_path):
    for name, window in {"north": (0, 0, 256, 100), "south": (0, 100, 256, 156)}.items():
        gdal.Translate(str(tmp_path / f"{name}.tif"), str(estuary), srcWin=window).Close()
    results = qgis_process(
        "tidewoodexamples:Many estuaries into one table",
        INPUT=[tmp_path / "north.tif", tmp_path / "south.tif"],
        MODEL="fast",
        maps=tmp_path / "maps",
        hectares=tmp_path / "table.csv",
    )
    table = {row["map"]: float(row["hectares"]) for row in rows(results["hectares"])}
    maps = {name: hectares(tmp_path / "maps" / name) for name in ("north_map.tif", "south_map.tif")}
    assert table == pytest.approx(maps, rel=0.002)


def test_two_dates_to_change_and_report(example, estuary, tmp_path):
    """The later date is the earlier one with its western half turned to water."""
    with gdal.Translate(str(tmp_path / "scene_2025.tif"), str(estuary)) as later:
        bands = later.ReadAsArray()
        row, column = divmod(bands[3].argmin(), 256)
        bands[:, :, :128] = bands[:, row, column, None, None]
        later.WriteArray(bands)
    maps = {"earlier_map": "a.tif", "later_map": "b.tif", "change": "change.tif"}
    results = example(
        "Two dates to change and report",
        {**maps, "transitions": "change.csv", "report": "report.html"},
        EARLIER=estuary,
        LATER=tmp_path / "scene_2025.tif",
        DATES="2021,2025",
    )
    (loss,) = rows(results["transitions"], "loss")
    cleared = (gdal.Open(results["earlier_map"]).ReadAsArray()[:, :128] == 1).sum() / 100
    assert float(loss["hectares"]) == pytest.approx(cleared, rel=0.1)
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"{float(loss['hectares']):,.1f} ha</strong> <span>lost since 2021" in report
    assert "uncertain" in report


def test_extent_to_species_probabilities(example, engine_python, tmp_path):
    engine_python(PLUGIN_FOLDER / "scripts/simulated_stands.py", tmp_path, "64")
    outputs = {"mangroves": "map.tif", "probabilities": "shares.tif", "hectares": "table.csv"}
    results = example(
        "Extent to species probabilities",
        {**outputs, "species_model": "species.onnx"},
        INPUT=tmp_path / "sentinel2.tif",
        PLOTS=tmp_path / "plots.csv",
    )
    stands = gdal.Open(results["mangroves"]).ReadAsArray() == 1
    total = gdal.Open(results["probabilities"]).ReadAsArray().sum(axis=0)
    assert stands.any() and ((total > 0.99) == stands).all()
    assert float(rows(results["hectares"], "KO")[0]["hectares"]) > 0


def test_outputs_may_be_left_temporary(run_and_load, estuary):
    results = run_and_load(
        "tidewoodexamples:Many estuaries into one table",
        INPUT=[str(estuary)],
        MODEL="fast",
        maps="TEMPORARY_OUTPUT",
        hectares="TEMPORARY_OUTPUT",
    )
    assert [row["class"] for row in results["hectares"].getFeatures()] == ["other", "mangrove"]
