import csv
import json
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import QgsProcessingException, QgsVectorLayer

SPECIES = ["SC", "KO", "AC", "RS", "AM"]


def pixels(path):
    return gdal.Open(str(path)).ReadAsArray()


@pytest.fixture(scope="module")
def stands(engine_python, tmp_path_factory):
    import processing

    folder = tmp_path_factory.mktemp("stands")
    engine_python(Path(__file__).parents[2] / "scripts/simulated_stands.py", folder, "120")
    inputs = {"INPUT": str(folder / "sentinel2.tif"), "SENTINEL1": [str(folder / "sentinel1.tif")]}
    processing.run("tidewood:buildspeciesfeatures", inputs | {"OUTPUT": str(folder / "f.tif")})
    return folder


def test_the_chain_recovers_known_shares_and_styles_every_output(
    stands, run, run_and_load, tmp_path
):
    # Excel in French, with a title: QGIS's own reader takes that for the header.
    plots = tmp_path / "plots.csv"
    rows = (stands / "plots.csv").read_text().replace(",", ";").replace(".", ",")
    plots.write_text("Inventaire 2024\n\n" + rows)
    fitted = run(
        "tidewood:fitspeciesmodel", INPUT=stands / "f.tif", PLOTS=plots, OUTPUT=tmp_path / "m.onnx"
    )
    assert (fitted["PLOT_COUNT"], fitted["BEATS_BASELINE"]) == (55, 1)
    assert fitted["KL"] < fitted["BASELINE_KL"] / 5
    assert json.loads(fitted["SPECIES_NAMES"]) == SPECIES

    rasters = ("OUTPUT", "DOMINANT", "COMMUNITY", "UNCERTAINTY", "OUTSIDE")
    mapped = run_and_load(
        "tidewood:mapspeciesprobability",
        INPUT=stands / "f.tif",
        MODEL=fitted["OUTPUT"],
        EXTENT_MAP=stands / "extent.tif",
        TABLE=tmp_path / "hectares.csv",
        **{name: tmp_path / f"{name}.tif" for name in rasters},
    )
    shares, truth = pixels(tmp_path / "OUTPUT.tif"), pixels(stands / "truth.tif")
    land = pixels(stands / "extent.tif") == 1
    assert np.isnan(shares[:, ~land]).all()
    # The scene is a linear mixture, so least squares on every true pixel shows what noise leaves.
    bands = np.column_stack([*pixels(stands / "sentinel2.tif")[:, land], np.ones(land.sum())])
    true = truth[:, land].T
    noise = np.abs(bands @ np.linalg.lstsq(bands, true)[0] - true).mean()
    error = np.abs(shares[:, land].T - true).mean()
    assert error < 1.2 * noise and error < np.abs(true - true.mean(axis=0)).mean() / 3
    hectares = json.loads(mapped["SPECIES_HECTARES"])
    true_hectares = truth.sum(axis=(1, 2)) / 100
    assert list(hectares.values()) == pytest.approx(true_hectares, abs=0.015 * land.sum() / 100)
    with (tmp_path / "hectares.csv").open(encoding="utf-8-sig") as file:
        table = {row["class"]: float(row["hectares"]) for row in csv.DictReader(file)}
    assert table == pytest.approx(hectares)

    def labels(name):
        return [entry.label for entry in mapped[name].renderer().classes()]

    assert mapped["OUTPUT"].renderer().usesBands() == [true_hectares.argmax() + 1]
    assert mapped["UNCERTAINTY"].renderer().classificationMax() == 1
    assert labels("DOMINANT") == ["other", *SPECIES]
    assert labels("COMMUNITY") == ["other", *json.loads(mapped["COMMUNITY_HECTARES"])]
    assert "KO > AC" in labels("COMMUNITY")
    assert labels("OUTSIDE") == ["like the plots", "unlike any plot"]


def test_a_filtered_layer_gives_only_its_plots(stands, run, tmp_path):
    address = f"{(stands / 'plots.csv').as_uri()}?xField=easting&yField=northing&crs=EPSG:32648"
    plots = QgsVectorLayer(address, "plots", "delimitedtext")
    plots.setSubsetString("plot <= 'P20'")
    fitted = run(
        "tidewood:fitspeciesmodel",
        INPUT=stands / "f.tif",
        PLOTS=plots,
        SITES=stands / "sites.gpkg",
        LEARNER="aa-knn",
        FEATURES="VIs",
        OUTPUT=tmp_path / "m.onnx",
        REPORT=tmp_path / "report.html",
    )
    assert fitted["PLOT_COUNT"] == 20
    assert "Overall (OA)" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_t3_folder_is_shown_as_a_pauli_composite(shared_data, run_and_load, tmp_path):
    built = run_and_load(
        "tidewood:buildspeciesfeatures",
        T3=shared_data / "radar/T3",
        LOOK_ROWS=2,
        OUTPUT=tmp_path / "f.tif",
    )
    layer, names = built["OUTPUT"], json.loads(built["FEATURE_NAMES"])
    assert (layer.width(), layer.height()) == (101, 100)
    assert names[layer.renderer().redBand() - 1] == "Pauli_even"
    assert layer.renderer().redContrastEnhancement().maximumValue() < 10


def test_radar_that_is_not_geocoded_is_refused(stands, shared_data, run, tmp_path):
    with pytest.raises(QgsProcessingException, match="not geocoded"):
        run(
            "tidewood:buildspeciesfeatures",
            INPUT=stands / "sentinel2.tif",
            QUAD_POL=[str(shared_data / "radar/alos_HH_HV_VH_VV.tif")],
            OUTPUT=tmp_path / "f.tif",
        )
    assert not list(tmp_path.iterdir())
