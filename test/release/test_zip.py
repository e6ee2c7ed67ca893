"""The zip in a clean profile of real QGIS: install, set up the engine, map, and start again."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import rasterio

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("newcomer") / "Nguyễn 红树林"
    folder.mkdir()
    images = [folder / "estuary.tif", folder / "truth.tif"]
    subprocess.run(
        [sys.executable, ROOT / "scripts/simulated_estuary.py", *images, "256"], check=True
    )
    with (
        rasterio.open(images[0]) as image,
        rasterio.open(folder / "three_bands.tif", "w", **image.profile | {"count": 3}) as three,
    ):
        three.write(image.read([1, 2, 3]))
        three.descriptions = image.descriptions[:3]
    yield folder
    shutil.rmtree(folder / "profiles")


def visit(folder, plugin_zip, which, language):
    unset = ["QGIS_CUSTOM_CONFIG_PATH", "QGIS_PLUGINPATH", "TIDEWOOD_PYTHON"]
    unset += ["PYTHONDONTWRITEBYTECODE"]
    command = [ROOT / "scripts/with_qgis.sh", "env", *(f"--unset={name}" for name in unset)]
    command += ["qgis", "--nologo", "--noversioncheck", "--profiles-path", folder]
    command += ["--globalsettingsfile", ROOT / "scripts/screenshot.ini"]
    command += ["--lang", language, "--code", Path(__file__).with_name("newcomer.py")]
    variables = {
        # QGIS insists on this variable, even where Qt draws off screen.
        "DISPLAY": "unused",
        "QT_QPA_PLATFORM": "offscreen",
        "NEWCOMER_FOLDER": str(folder),
        "NEWCOMER_ZIP": str(plugin_zip),
        "NEWCOMER_VISIT": which,
        "TIDEWOOD_CACHE": str(folder / "cache"),
    }
    done = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads((folder / "seen.json").read_text())


@pytest.fixture(scope="module")
def first(folder, plugin_zip):
    return visit(folder, plugin_zip, "first", "en_US")


@pytest.fixture(scope="module")
def second(folder, plugin_zip, first):
    return visit(folder, plugin_zip, "next", "fr")


def test_the_first_run_offers_one_button_until_the_engine_is_set_up(first, second):
    assert first["offer"] == ["Set up engine"]
    assert first["offer afterwards"] == second["offer"] == []


def test_the_engine_is_private_and_outside_the_plugin(first, folder):
    assert Path(first["set-up"]["INTERPRETER"]).is_relative_to(folder / "profiles/default/tidewood")
    assert "torch" not in {path.name for path in folder.glob("profiles/**/site-packages/*")}
    assert first["heavy modules"] == []


def test_the_map_is_that_of_the_checkout(first, folder):
    command = [sys.executable, "-m", "tidewood", "map", "estuary.tif", "-o", "map.tif", "--json"]
    lines = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout.splitlines()
    hectares = json.loads(lines[-1])["result"]["hectares"]
    assert float(first["map"]["HECTARES"]) == pytest.approx(hectares)
    assert len(first["layers"]) == 2
    assert "The bands match the model." in first["note"]


def test_loading_does_nothing_that_could_wait(second):
    """What keeps the load short; benchmarks/plugin_load.py times it."""
    modules = second["modules at the start"]
    packages = {name.partition(".")[0] for name in modules}
    assert packages - sys.stdlib_module_names - {"qgis", "PyQt5"} == {"tidewood_qgis"}
    assert [name for name in modules if "installer" in name or "model_match" in name] == []
    assert not second["examples at the start"]
    assert second["examples"] > 0


def test_menu_options_and_engine_errors_follow_the_language_of_qgis(second):
    assert second["menu"][0] == "Cartographier l'étendue des mangroves…"
    assert any("traduction automatique" in text for text in second["options"])
    assert "aucune bande nommée nir, swir1" in second["note"]


def test_unloading_leaves_nothing_behind(second):
    assert second["menu after unloading"] == second["modules after unloading"] == []
    assert second["provider after unloading"] is None
