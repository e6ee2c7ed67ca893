"""Prepare imagery, Get Sentinel-2 composite and Pan-sharpen, in QGIS."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import QgsApplication, QgsProcessingException, QgsRasterLayer
from qgis.PyQt.QtCore import QDate

from benchmarks.imagery_catalogue import serving

ROOT = Path(__file__).resolve().parents[2]


def counts(path):
    return gdal.Open(str(path)).ReadAsArray()


def test_layers_and_a_folder_become_a_styled_composite(estuary, tmp_path, run_and_load):
    (tmp_path / "bands").mkdir()
    for number, name in enumerate(("B02", "B03", "B04", "B08", "B11"), 1):
        options = {"bandList": [number], "scaleParams": [[0, 1, 1020, 1021]]}
        gdal.Translate(str(tmp_path / f"bands/{name}.tif"), str(estuary), **options)
    results = run_and_load(
        "tidewood:prepareimagery",
        INPUT=[str(estuary)],
        FOLDER=tmp_path / "bands",
        OUTPUT=tmp_path / "median.tif",
        COUNT=tmp_path / "count.tif",
        THREADS=1,
    )
    assert np.array_equal(counts(tmp_path / "median.tif"), counts(estuary) + 10)
    assert (counts(tmp_path / "count.tif") == 2).all()
    assert (results["IMAGE_COUNT"], results["UNOBSERVED_PERCENT"]) == (2, 0)
    renderer = results["OUTPUT"].renderer()
    assert renderer.usesBands() == [4, 3, 2]
    assert 0.2 < renderer.redContrastEnhancement().maximumValue() < 0.5


def test_a_composite_of_an_extent_from_a_catalogue(
    estuary, tmp_path, run, engine_python, monkeypatch
):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    engine_python(
        "-c",
        f"import sys; sys.path.append({str(ROOT)!r}); from pathlib import Path; "
        "from benchmarks.imagery_items import Original, write_item; "
        f"write_item(Original.read({str(estuary)!r}), Path({str(tmp_path)!r}), '2024-03-05')",
    )
    with serving(tmp_path) as catalogue:
        results = run(
            "tidewood:getsentinel2",
            EXTENT=QgsRasterLayer(str(estuary)),
            START=QDate(2024, 3, 1),
            END="2024-03-05",
            METHOD="low-tide",
            CATALOGUE=catalogue.url,
            OUTPUT=tmp_path / "composite.tif",
            THREADS=1,
        )
    assert json.loads(results["DATES"]) == ["2024-03-05"]
    assert np.array_equal(counts(results["OUTPUT"])[:4], counts(estuary)[:4])


def test_pan_sharpening_restores_detail(estuary, tmp_path, run):
    colour, pan = str(tmp_path / "colour.tif"), str(tmp_path / "sharp.tif")
    gdal.Translate(colour, str(estuary), width=64, height=64, resampleAlg="average")
    gdal.Translate(pan, str(estuary), bandList=[4])
    with pytest.raises(QgsProcessingException, match="Panchromatic band"):
        run("tidewood:pansharpen", INPUT=colour, OUTPUT=tmp_path / "a.tif")
    results = run(
        "tidewood:pansharpen", INPUT=colour, PAN=pan, OUTPUT=tmp_path / "a.tif", THREADS=1
    )
    assert results["PIXEL_SIZE"] == pytest.approx(10, abs=0.01)
    assert np.abs(counts(results["OUTPUT"])[3] - counts(pan)).mean() < 10


def test_the_dialog_opens_on_the_past_year(plugin):
    algorithm = QgsApplication.processingRegistry().algorithmById("tidewood:getsentinel2")
    start, end = (algorithm.parameterDefinition(n).defaultValueForGui() for n in ("START", "END"))
    assert start.daysTo(end) == 365
