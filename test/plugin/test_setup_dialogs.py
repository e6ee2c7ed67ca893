"""The options page, the note in the mapping dialogs, the icons and the reference."""

import gc
import runpy
import shutil
import time
from pathlib import Path

import pytest
from osgeo import gdal
from qgis.core import QgsApplication, QgsRasterLayer, QgsSettings
from qgis.gui import QgsProcessingAlgorithmDialogBase
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QEventLoop, QTimer
from tidewood_qgis.processing_provider.field import Run
from tidewood_qgis.ui import model_match

ROOT = Path(__file__).parents[2]


@pytest.fixture
def page(plugin):
    yield plugin.desktop.options.createWidget()
    QgsSettings().remove("tidewood")


@pytest.fixture
def dialog(qgis_iface, project, estuary, monkeypatch):
    import processing

    monkeypatch.setattr(qgis_iface, "browserModel", lambda: None)
    opened = []

    def open_dialog(name, image=estuary, **values):
        layer = project.addMapLayer(QgsRasterLayer(str(image), "imagery"))
        opened.append(processing.createAlgorithmDialog(name, {"INPUT": layer, **values}))
        gc.collect()
        return opened[-1].findChild(model_match.ModelMatch)

    yield open_dialog
    for window in opened:
        sip.delete(window)


def settled(note):
    deadline = time.monotonic() + 120
    while note.text().startswith("Checking") and time.monotonic() < deadline:
        loop = QEventLoop()
        QTimer.singleShot(50, loop.quit)
        loop.exec()
    return note.text()


def test_the_note_names_the_bands_and_follows_the_dialog(dialog, estuary, tmp_path):
    unnamed = gdal.Translate(tmp_path / "unnamed.tif", str(estuary), bandList=[1, 2, 3, 4, 5])
    for band in range(1, 6):
        unnamed.GetRasterBand(band).SetDescription(f"layer {band}")
    unnamed.Close()
    note = dialog("tidewood:mapmangroveextent", tmp_path / "unnamed.tif", MODEL="fast")
    assert "expects blue, green, red, nir, swir1 in surface reflectance" in settled(note)
    assert "⚠" in note.text() and "&quot;Band numbers&quot;" in note.text()

    note.wrappers["BANDS"].wrappedWidget().setText("blue,green,red,nir,swir1")
    assert "nir = layer 4" in settled(note)
    assert "The bands match the model." in note.text() and "⚠" not in note.text()


def test_the_note_refuses_the_pixel_size_that_a_run_would(dialog, estuary, tmp_path):
    coarse = (500_000, 9_700_000, 628_000, 9_572_000)
    gdal.Translate(tmp_path / "coarse.tif", str(estuary), outputBounds=coarse).Close()
    text = settled(dialog("tidewood:mapmangroveextent", tmp_path / "coarse.tif", MODEL="fast"))
    assert "in pixels of 500 m" in text and "⚠" in text


def test_the_note_asks_for_a_model_and_for_an_engine(dialog, monkeypatch):
    assert settled(dialog("tidewood:mapspartina")) == "Choose a model to see what it expects."
    monkeypatch.setenv("TIDEWOOD_PYTHON", "no-such-folder/python")
    assert "cannot be started" in settled(dialog("tidewood:mapmangroveextent"))
    monkeypatch.delenv("TIDEWOOD_PYTHON")
    assert "not set up yet" in settled(dialog("tidewood:mapmangroveextent"))


def test_the_note_in_a_panel_that_lists_its_wrappers_as_qgis_4_does(dialog, monkeypatch):
    class Panel:
        def __init__(self, panel):
            self.wrappers = lambda: list(panel.wrappers.values())
            self.setParameters = panel.setParameters

    panel_of = QgsProcessingAlgorithmDialogBase.mainWidget
    create = model_match.processing.createAlgorithmDialog

    def create_as_qgis_4(*arguments):
        window = create(*arguments)
        window.mainWidget = lambda: Panel(panel_of(window))
        return window

    monkeypatch.setattr(model_match.processing, "createAlgorithmDialog", create_as_qgis_4)
    assert settled(dialog("tidewood:mapspartina")) == "Choose a model to see what it expects."


def test_closing_the_dialog_while_the_engine_reads(dialog):
    note = dialog("tidewood:mapmangroveextent")
    note.timer.timeout.emit()
    assert note.process.waitForStarted()


def test_an_untouched_dialog_asks_the_engine_for_what_a_script_does(dialog, plugin, feedback):
    """Widgets have their own ways to say "not set", and a spin box rounds its default."""
    import processing

    for algorithm in plugin.provider.algorithms():
        window = processing.createAlgorithmDialog(algorithm.id())
        shown = {name: w.parameterValue() for name, w in window.mainWidget().wrappers.items()}
        for field in algorithm.declaration.parameters():
            definition = algorithm.parameterDefinition(field.name)
            has_default = field.optional or definition.defaultValue() is not None
            if has_default and not definition.isDestination():
                in_dialog, in_script = (
                    field.arguments(Run(algorithm, values, processing.createContext(), feedback))
                    for values in (shown, {})
                )
                assert in_dialog == in_script, (algorithm.id(), field.name)
        sip.delete(window)


def test_options_reach_the_engine(page, run, feedback, estuary, tmp_path, dialog):
    shutil.copy(ROOT / "models/fast.onnx", tmp_path / "my estuary.onnx")
    page.device.setCurrentText("cpu")
    page.threads.setValue(1)
    page.model_folder.setFilePath(str(tmp_path))
    page.apply()
    run("tidewood:mapspecies", INPUT=estuary, MODEL="my estuary.onnx", OUTPUT=tmp_path / "map.tif")
    for argument in ("--device=cpu", "--threads=1", f"--model={tmp_path / 'my estuary.onnx'}"):
        assert argument in feedback.textLog()
    browser = dialog("tidewood:mapspecies").wrappers["MODEL"].wrappedWidget()
    assert browser.defaultRoot() == str(tmp_path)


def test_the_interpreter_is_kept_without_its_quotes(page, plugin, monkeypatch):
    from tidewood_qgis.processing_provider.interpreter import find_interpreter

    monkeypatch.delenv("TIDEWOOD_PYTHON")
    page.interpreter.lineEdit().setText('"/my python/python" ')
    page.apply()
    assert find_interpreter() == Path("/my python/python")
    assert plugin.desktop.options.createWidget().interpreter.filePath() == "/my python/python"


def test_every_algorithm_has_an_icon_that_draws(plugin):
    for owner in (plugin.provider, *plugin.provider.algorithms()):
        image = owner.icon().pixmap(24, 24).toImage()
        assert any(image.pixelColor(x, 12).alpha() for x in range(24)), owner.svgIconPath()


def test_the_reference_is_that_of_the_code():
    reference = runpy.run_path(ROOT / "scripts/reference.py")["reference"]
    page = ROOT / "docs/algorithms.md"
    provider = QgsApplication.processingRegistry().providerById("tidewood")
    assert page.read_text(encoding="utf-8") == reference(provider), "run `make reference`"
