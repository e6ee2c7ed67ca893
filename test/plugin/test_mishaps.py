"""Outputs that cannot or must not be written: the message is clear, and nothing is lost."""

import os
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor

import processing
import pytest
from osgeo import gdal
from qgis.core import (
    QgsApplication,
    QgsFeature,
    QgsGeometry,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsRasterLayer,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.PyQt.QtTest import QSignalSpy

MAP = "tidewood:mapmangroveextent"


@pytest.fixture
def old_map(estuary, tmp_path):
    """Alone in its folder; the test fails unless it still is at the end, and unchanged."""
    original, path = estuary.with_name("truth.tif"), tmp_path / "maps" / "map.tif"
    path.parent.mkdir()
    shutil.copy(original, path)
    yield path
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == original.read_bytes()


@pytest.fixture
def restrict_engine(monkeypatch, tmp_path):
    """Start the real engine from a shell line that ends in `exec` or in another launcher."""

    def restrict(launch):
        wrapper, python = tmp_path / "python", shlex.quote(os.environ["TIDEWOOD_PYTHON"])
        wrapper.write_text(f'#!/usr/bin/env bash\n{launch} {python} -B "$@"\n')
        wrapper.chmod(0o755)
        monkeypatch.setenv("TIDEWOOD_PYTHON", str(wrapper))

    return restrict


def test_an_output_that_is_the_input(run, old_map):
    with pytest.raises(QgsProcessingException, match="is an input of this run"):
        run(MAP, INPUT=old_map, OUTPUT=f"{old_map.parent}/../maps/map.tif")


def test_an_output_that_is_open_in_qgis(run, estuary, old_map, project):
    project.addMapLayer(QgsRasterLayer(str(old_map), "Mangroves 2020"))
    with pytest.raises(QgsProcessingException, match="open in QGIS as the layer Mangroves 2020"):
        run(MAP, INPUT=estuary, OUTPUT=old_map)


@pytest.mark.parametrize("kind", ["memory", "filtered file", "selection"])
def test_layers_removed_as_a_background_run_starts(
    kind, estuary, plugin, project, feedback, tmp_path
):
    image = project.addMapLayer(QgsRasterLayer(str(estuary), "estuary"))
    area = project.addMapLayer(QgsVectorLayer("Polygon?crs=EPSG:32717", "north", "memory"))
    half = QgsFeature()
    half.setGeometry(QgsGeometry.fromRect(QgsRectangle(500_000, 9_698_720, 502_560, 9_700_000)))
    area.dataProvider().addFeature(half)
    if kind == "filtered file":
        saved = processing.run("native:savefeatures", {"INPUT": area, "OUTPUT": "TEMPORARY_OUTPUT"})
        area = project.addMapLayer(QgsVectorLayer(saved["OUTPUT"], "north"))
        assert area.setSubsetString("fid = 1")
    output = str(tmp_path / "map.tif")
    values = {"INPUT": image.id(), "AREA": area.id(), "MODEL": "fast"}
    if kind == "selection":
        area.selectAll()
        values["AREA"] = QgsProcessingFeatureSourceDefinition(area.id(), True)
    values["OUTPUT"] = QgsProcessingOutputLayerDefinition(output, project)
    context = QgsProcessingContext()
    context.setProject(project)

    algorithm = plugin.provider.algorithm("mapmangroveextent")
    task = QgsProcessingAlgRunnerTask(algorithm, values, context, feedback)
    executed = QSignalSpy(task.executed)
    project.removeAllMapLayers()
    QgsApplication.taskManager().addTask(task)

    assert executed.wait(120_000) and executed[0][0], feedback.textLog()
    assert (gdal.Open(output).ReadAsArray() == 255).mean() == 0.5
    assert context.layerToLoadOnCompletionDetails(output).postProcessor()


def test_a_read_only_folder(run, estuary, old_map, restrict_engine):
    if os.geteuid() == 0:
        # Root may write anywhere until it gives up that right.
        restrict_engine("exec setpriv --bounding-set=-dac_override --inh-caps=-dac_override")
    old_map.parent.chmod(0o555)
    with pytest.raises(QgsProcessingException, match=r"map\.tif cannot be written.*another folder"):
        run(MAP, INPUT=estuary, MODEL="fast", OUTPUT=old_map)
    old_map.parent.chmod(0o755)


@pytest.mark.parametrize(
    ("kilobytes", "output", "name"),
    [
        (2, "OUTPUT", "map.tif"),
        (32, "PROBABILITY", "p.tif"),
        (64, "POLYGONS", "patches.gpkg"),
        (24, "POLYGONS", "patches.geojson"),
    ],
)
def test_a_full_disk(run, estuary, old_map, restrict_engine, kilobytes, output, name):
    """Past a limit on the size of files, writes fail as they do on a full disk."""
    restrict_engine(f"ulimit -f {kilobytes}; exec")
    outputs = {"OUTPUT": old_map, output: old_map.with_name(name)}
    with pytest.raises(QgsProcessingException, match="disk"):
        run(MAP, INPUT=estuary, MODEL="fast", **outputs)


def test_two_runs_at_once_agree(estuary, plugin, tmp_path):
    def map_into(name):
        algorithm = plugin.provider.algorithm("mapmangroveextent").create()
        values = {"INPUT": str(estuary), "MODEL": "fast", "OUTPUT": str(tmp_path / name)}
        results, _ = algorithm.run(values, QgsProcessingContext(), QgsProcessingFeedback())
        return results["HECTARES"]

    with ThreadPoolExecutor(2) as pool:
        hectares, again = pool.map(map_into, ["a.tif", "b.tif"])

    assert hectares == again > 0
    first, second = (gdal.Open(str(path)).ReadAsArray() for path in tmp_path.iterdir())
    assert (first == second).all()
