"""Each algorithm's example, as its help and docs/algorithms.md print it, on simulated files."""

import shutil
from pathlib import Path

import pytest
from osgeo import gdal, ogr
from tidewood_qgis.processing_provider.interpreter import PLUGIN_FOLDER

# The first two need the network, and all three have tests of their own.
NOT_RUN_HERE = {"getsentinel2", "setupengine", "checkengine"}


@pytest.fixture
def example(plugin, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_example(name, **more):
        results = run(
            f"tidewood:{name}", **plugin.provider.algorithm(name).declaration.example, **more
        )
        assert Path(results["OUTPUT"]).exists()
        return results

    return run_example


def test_mapping_and_measuring(example, estuary):
    for name in ("sentinel2", "north", "south"):
        shutil.copy(estuary, f"{name}.tif")
    gdal.Footprint("estuaries.gpkg", str(estuary)).Close()
    hectares = example("mapmangroveextent")["HECTARES"]
    example("mapmanyestuaries")
    assert example("summarizearea")["HECTARES"] == pytest.approx(hectares)

    example("drawvalidationsample")
    with ogr.Open("sample.gpkg", update=True) as sample:
        sample.ExecuteSQL(f"UPDATE {sample.GetLayer().GetName()} SET reference = 'mangrove'")
    example("assessaccuracy")

    for year in (2021, 2025):
        shutil.copy("mangroves.tif", f"map_{year}.tif")
    assert example("mapchange")["LOSS_HECTARES"] == 0
    example("writereport")


def test_preparing(example, estuary):
    Path("downloads").mkdir()
    for date in ("20240105", "20240305"):
        shutil.copy(estuary, f"downloads/{date}.tif")
    example("prepareimagery")
    gdal.Translate("colour.tif", str(estuary), width=64, height=64, resampleAlg="average").Close()
    gdal.Translate("pan.tif", str(estuary), bandList=[4]).Close()
    example("pansharpen")


def test_training(example, estuary):
    truth, scaling = str(estuary.with_name("truth.tif")), [[0, 4000, 1, 255]]
    gdal.Translate(
        "irc.tif", str(estuary), bandList=[4, 3, 2], outputType=gdal.GDT_Byte, scaleParams=scaling
    ).Close()
    gdal.Footprint("spartina.gpkg", truth, srcNodata=0).Close()
    gdal.Footprint("surveyed.gpkg", truth).Close()
    example("trainmodel", NETWORK="unet-small", STEPS=2, SETTINGS={"patch_size": 64})
    example("mapspartina")
    shutil.copy("irc.tif", "mosaic.tif")
    shutil.copy("spartina.onnx", "species.onnx")
    example("mapspecies")


def test_species(example, engine_python, tmp_path):
    engine_python(PLUGIN_FOLDER / "scripts/simulated_stands.py", tmp_path, "60")
    shutil.copy("sentinel1.tif", "vv_vh.tif")
    shutil.copy("extent.tif", "mangrove.tif")
    example("buildspeciesfeatures")
    example("fitspeciesmodel")
    example("mapspeciesprobability")


def test_no_example_is_left_out(plugin):
    source = Path(__file__).read_text(encoding="utf-8")
    names = [algorithm.name() for algorithm in plugin.provider.algorithms()]
    assert {name for name in names if f'example("{name}"' not in source} == NOT_RUN_HERE
