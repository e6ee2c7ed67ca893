"""The algorithms in the modeller and in the batch dialog."""

import json
from pathlib import Path

import pytest
from osgeo import gdal
from qgis.core import (
    QgsApplication,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
)
from qgis.PyQt.QtTest import QTest
from tidewood_qgis.processing_provider.interpreter import PLUGIN_FOLDER

EXAMPLE = "processing_provider/examples/train_and_map_spartina.model3"

static = QgsProcessingModelChildParameterSource.fromStaticValue
output_of = QgsProcessingModelChildParameterSource.fromChildOutput


def add_step(model, name, algorithm, sources, kept):
    """`kept` gives a name to each output that becomes an output of the model."""
    child = QgsProcessingModelChildAlgorithm(algorithm)
    child.setChildId(name)
    for parameter, source in sources.items():
        child.addParameterSources(parameter, [source])
    outputs = {label: QgsProcessingModelOutput(label, label) for label in kept.values()}
    for output, label in kept.items():
        outputs[label].setChildId(name)
        outputs[label].setChildOutputName(output)
    child.setModelOutputs(outputs)
    model.addChildAlgorithm(child)
    model.updateDestinationParameters()


def test_a_model_passes_the_map_on_and_styles_it(run_and_load, estuary, tmp_path):
    model = QgsProcessingModelAlgorithm("test")
    mapping = {"INPUT": static(str(estuary)), "MODEL": static("fast")}
    add_step(model, "map", "tidewood:mapmangroveextent", mapping, {"OUTPUT": "mangroves"})
    counting = {"INPUT": output_of("map", "OUTPUT"), "BAND": static(1)}
    add_step(model, "count", "native:rasterlayerstatistics", counting, {})
    results = run_and_load(model, mangroves=tmp_path / "map.tif")

    steps = results["CHILD_RESULTS"]
    assert steps["map"]["HECTARES"] == pytest.approx(steps["count"]["SUM"] / 100, rel=0.001)
    assert steps["map"]["HECTARES"] > 0
    assert results["mangroves"].renderer().classes()[1].label == "mangrove"


def test_the_example_model_trains_and_then_maps_spartina_and_species(
    run, estuary, feedback, tmp_path
):
    """On a simulated scene, whose drawn mangrove stands in for the plant."""
    image, height = str(tmp_path / "cir.tif"), str(tmp_path / "height.tif")
    truth = str(estuary.with_name("truth.tif"))
    scaling = {"outputType": gdal.GDT_Byte, "scaleParams": [[0, 4000, 1, 255]]}
    gdal.Translate(image, str(estuary), bandList=[4, 3, 2], **scaling).Close()
    gdal.Translate(height, truth, width=100, height=100, outputType=gdal.GDT_Float32).Close()
    labels, surveyed = str(tmp_path / "labels.gpkg"), str(tmp_path / "surveyed.gpkg")
    gdal.Footprint(labels, truth, srcNodata=0, maxPoints="unlimited").Close()
    gdal.Footprint(surveyed, truth).Close()

    model = QgsProcessingModelAlgorithm()
    assert model.fromFile(str(PLUGIN_FOLDER / EXAMPLE))
    in_miniature = {
        "NETWORK": "unet-small",
        "STEPS": 40,
        "SETTINGS": "patch_size=64\n\nbatch_size=4\n",
    }
    for name, value in in_miniature.items():
        model.childAlgorithm("train").addParameterSources(name, [static(value)])
    sources = {
        "INPUT": static(image),
        "HEIGHT": static(height),
        "MODEL": output_of("train", "OUTPUT"),
    }
    add_step(model, "species", "tidewood:mapspecies", sources, {"PROBABILITY": "probability"})
    results = run(
        model,
        INPUT=image,
        HEIGHT=height,
        LABELS=labels,
        SURVEYED=surveyed,
        model="TEMPORARY_OUTPUT",
        report=tmp_path / "report.html",
        spartina=tmp_path / "map.tif",
        probability=tmp_path / "p.tif",
    )

    steps = results["CHILD_RESULTS"]
    drawn_hectares = gdal.Open(truth).ReadAsArray().sum() / 100
    assert steps["train"]["IOU"] > 0.7
    assert json.loads(steps["train"]["CLASS_NAMES"]) == ["other", "spartina"]
    assert steps["map"]["HECTARES"] == pytest.approx(drawn_hectares, rel=0.15)
    assert json.loads(steps["species"]["CLASS_HECTARES"])["spartina"] == steps["map"]["HECTARES"]
    with gdal.Open(results["probability"]) as probability:
        assert probability.GetRasterBand(2).GetDescription() == "spartina"
    assert "IoU" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert any(0 < percentage < 33 for percentage in feedback.percentages)
    assert any("The model is a temporary file" in warning for warning in feedback.warnings)


def test_many_estuaries_into_a_new_folder_with_a_dot_in_its_name(run, estuary, tmp_path):
    folder = tmp_path / "maps.2025"
    results = run("tidewood:mapmanyestuaries", INPUT=[str(estuary)], MODEL="fast", OUTPUT=folder)
    assert results["MAPS"] == [str(folder / "estuary_map.tif")]
    assert "estuary_map.tif" in Path(results["TABLE"]).read_text(encoding="utf-8")


def test_a_batch_maps_each_estuary_and_goes_on_after_a_bad_one(estuary, project, tmp_path):
    from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog

    windows = {"north": (0, 0, 256, 100), "south": (0, 100, 256, 156)}
    for name, window in windows.items():
        gdal.Translate(str(tmp_path / f"{name}.tif"), str(estuary), srcWin=window).Close()
    images = [tmp_path / "north.tif", estuary.with_name("truth.tif"), tmp_path / "south.tif"]
    registry = QgsApplication.processingRegistry()
    dialog = BatchAlgorithmDialog(registry.createAlgorithmById("tidewood:mapmangroveextent"))
    panel = dialog.mainWidget()
    panel.checkLoadLayersOnCompletion.setChecked(True)
    rows = [
        {
            panel.PARAMETERS: {"INPUT": str(image), "MODEL": "fast"},
            panel.OUTPUTS: {"OUTPUT": str(tmp_path / f"{image.stem}_map.tif")},
        }
        for image in images
    ]
    panel.load_batch_file_3_40_version({panel.ROWS: rows})

    dialog.runAlgorithm()
    while not dialog.runButton().isEnabled():
        QTest.qWait(50)

    layers = {Path(layer.source()).stem: layer for layer in project.mapLayers().values()}
    assert {name: layer.height() for name, layer in layers.items()} == {
        "north_map": 100,
        "south_map": 156,
    }
    assert all(layer.renderer().classes()[1].label == "mangrove" for layer in layers.values())
    assert not (tmp_path / "truth_map.tif").exists()
