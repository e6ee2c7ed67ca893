"""Drive real QGIS through the tutorial, and save its pictures. `make screenshot` starts it."""

import os
import re
import shutil
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path

import processing
from console import console
from osgeo import gdal
from processing.gui.AlgorithmDialog import AlgorithmDialog
from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
from processing.modeler.ModelerDialog import ModelerDialog
from qgis.core import (
    QgsApplication,
    QgsContrastEnhancement,
    QgsMultiBandColorRenderer,
    QgsProcessingModelAlgorithm,
    QgsProject,
    QgsRasterLayer,
    QgsRasterMinMaxOrigin,
    QgsVector,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QEventLoop, Qt, QTimer
from qgis.PyQt.QtWidgets import QAction, QDialog, QDockWidget, QLabel, QSplitter, QWidget
from qgis.utils import iface, loadPlugin, startPlugin

MAP = "tidewood:mapmangroveextent"
DATA = Path("../shared/data").resolve()
PICTURES = Path("docs/images").resolve()
MOST_SECONDS = 600
# The scene is a long strip; this is where, in degrees from its centre, the forest meets the fields.
FOREST_EDGE, SCALE = QgsVector(-0.001, -0.033), 37_000


def tour(folder: Path) -> None:
    loadPlugin("tidewood_qgis")
    startPlugin("tidewood_qgis")
    toolbox = arrange_window()
    estuary = load_sundarbans(folder)
    add_view_of_imagery(estuary)
    map_in_dialog(estuary, folder)
    iface.messageBar().clearWidgets()
    toolbox.algorithmTree.clearSelection()
    save(iface.mainWindow(), "qgis")
    map_in_batch(estuary, folder)
    map_in_console()
    run_in_modeller(estuary)
    fill_in_training()
    save(open_in_modeller("train_and_map_spartina"), "qgis-modeller")


def arrange_window() -> QDockWidget:
    window = iface.mainWindow()
    window.setGeometry(0, 0, 1400, 820)
    window.findChild(QDockWidget, "Browser").hide()
    toolbox = window.findChild(QDockWidget, "ProcessingToolbox")
    toolbox.show()
    toolbox.searchBox.setText("tidewood")
    return toolbox


def load_sundarbans(folder: Path) -> QgsRasterLayer:
    download, path = DATA / "as-downloaded/sundarbans-eo-browser", folder / "sundarbans.tif"
    processing.run("tidewood:prepareimagery", {"FOLDER": str(download), "OUTPUT": str(path)})
    layer = QgsRasterLayer(str(path), path.stem)
    provider = layer.dataProvider()
    numbers = {provider.bandDescription(n): n for n in range(1, layer.bandCount() + 1)}
    layer.setRenderer(
        QgsMultiBandColorRenderer(provider, *(numbers[name] for name in ("red", "green", "blue")))
    )
    layer.setContrastEnhancement(
        QgsContrastEnhancement.ContrastEnhancementAlgorithm.StretchToMinimumMaximum,
        QgsRasterMinMaxOrigin.Limits.CumulativeCut,
    )
    layer.brightnessFilter().setGamma(1.5)
    QgsProject.instance().addMapLayer(layer)
    pause()
    iface.layerTreeView().collapseAllNodes()
    return layer


def add_view_of_imagery(estuary: QgsRasterLayer) -> None:
    """A second map view, which goes on showing only the imagery, beside the main one."""
    project, window = QgsProject.instance(), iface.mainWindow()
    themes = project.mapThemeCollection()
    tree = project.layerTreeRoot(), iface.layerTreeView().layerTreeModel()
    themes.insert("imagery", themes.createThemeFromCurrentState(*tree))
    view = iface.createNewMapCanvas("Sentinel-2")
    view.setTheme("imagery")
    dock = dock_of(view)
    layers, toolbox = (window.findChild(QDockWidget, n) for n in ("Layers", "ProcessingToolbox"))
    dock.setFloating(False)
    window.splitDockWidget(layers, dock, Qt.Orientation.Horizontal)
    window.resizeDocks([layers, dock, toolbox], [200, 430, 310], Qt.Orientation.Horizontal)
    pause()
    for canvas in (iface.mapCanvas(), view):
        canvas.setCenter(estuary.extent().center() + FOREST_EDGE)
        canvas.zoomScale(SCALE)
    credit = QLabel("Contains modified Copernicus Sentinel data 2020", view)
    credit.setStyleSheet("background: white; color: black; padding: 2px")
    credit.adjustSize()
    credit.move(4, view.height() - 26)
    credit.show()


def map_in_dialog(estuary: QgsRasterLayer, folder: Path) -> None:
    values = {"INPUT": estuary, "OUTPUT": str(folder / "mangroves.tif")}
    dialog = processing.createAlgorithmDialog(MAP, values)
    show(dialog, 1000, 730)
    wait_until(lambda: not any("Checking" in label.text() for label in dialog.findChildren(QLabel)))
    save(dialog, "qgis-dialog")
    press_run(dialog)
    save(dialog, "qgis-log")
    dialog.close()


def map_in_batch(estuary: QgsRasterLayer, folder: Path) -> None:
    dialog = BatchAlgorithmDialog(QgsApplication.processingRegistry().createAlgorithmById(MAP))
    panel, rows = dialog.mainWidget(), []
    half = estuary.height() // 2
    for name, row in (("north", 0), ("south", half)):
        image, output = str(folder / f"{name}.tif"), str(folder / f"{name}_map.tif")
        gdal.Translate(image, estuary.source(), srcWin=(0, row, estuary.width(), half)).Close()
        rows.append({panel.PARAMETERS: {"INPUT": image}, panel.OUTPUTS: {"OUTPUT": output}})
    panel.load_batch_file_3_40_version({panel.ROWS: rows})
    panel.tblParameters.setColumnWidth(0, 360)
    show(dialog, 1400, 330)
    save(dialog, "qgis-batch")
    press_run(dialog)
    if len(list(folder.glob("*_map.tif"))) != len(rows):
        raise RuntimeError("The batch did not write a map for each row.")
    dialog.close()


def map_in_console() -> None:
    page = Path("docs/qgis.md").read_text(encoding="utf-8")
    example = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0]
    panel = console.show_console()
    dock = dock_of(panel.console)
    dock.setFloating(True)
    dock.resize(960, 300)
    for line in example.splitlines():
        panel.console.shell.runCommand(line)
    save(panel.console, "qgis-console")
    dock.hide()


def fill_in_training() -> None:
    project, aerial = QgsProject.instance(), DATA / "aerial-cir"
    project.clear()
    image = aerial / "site_a_irc.tif"
    values = {
        "INPUT": [project.addMapLayer(QgsRasterLayer(str(image), image.stem)).id()],
        "LABELS": project.addMapLayer(QgsVectorLayer(str(aerial / "brushwood.gpkg"), "brushwood")),
        "SURVEYED": project.addMapLayer(QgsVectorLayer(str(aerial / "sites.gpkg"), "sites")),
        "CLASSES": "brushwood",
        "MINUTES": 30,
    }
    dialog = processing.createAlgorithmDialog("tidewood:trainmodel", values)
    show(dialog, 1000, 940)
    save(dialog, "qgis-train")
    dialog.close()


def open_in_modeller(example: str) -> ModelerDialog:
    model = QgsProcessingModelAlgorithm()
    model.fromFile(f"processing_provider/examples/{example}.model3")
    designer = ModelerDialog.create(model)
    designer.setGeometry(0, 0, 1330, 680)
    designer.show()
    return designer


def run_in_modeller(estuary: QgsRasterLayer) -> None:
    designer, results = open_in_modeller("extent_and_hectares"), {}

    def fill_in_and_run() -> None:
        dialog = designer.findChild(AlgorithmDialog)
        dialog.setParameters({"INPUT": estuary, "page": None})
        press_run(dialog)
        results.update(dialog.results())
        dialog.close()

    # The action returns only once its dialog is closed.
    QTimer.singleShot(700, fill_in_and_run)
    designer.findChild(QAction, "mActionRun").trigger()
    if not results.get("hectares"):
        raise RuntimeError("The model wrote no table of hectares.")
    designer.hide()


def dock_of(widget: QWidget) -> QDockWidget:
    return next(d for d in iface.mainWindow().findChildren(QDockWidget) if d.isAncestorOf(widget))


def show(dialog: QDialog, width: int, height: int) -> None:
    dialog.show()
    dialog.setGeometry(0, 0, width, height)
    pause()
    dialog.findChild(QSplitter, "splitter").setSizes([width - 340, 340])


def press_run(dialog: QDialog) -> None:
    dialog.runButton().click()
    wait_until(lambda: not dialog.cancelButton().isEnabled())


def save(widget: QWidget, name: str) -> None:
    pause()
    wait_until(lambda: not iface.mapCanvas().isDrawing())
    widget.grab().save(str(PICTURES / f"{name}.png"))


def wait_until(is_done: Callable[[], bool]) -> None:
    deadline = time.monotonic() + MOST_SECONDS
    while not is_done():
        if time.monotonic() > deadline:
            raise TimeoutError
        pause()


def pause() -> None:
    loop = QEventLoop()
    QTimer.singleShot(700, loop.quit)
    loop.exec()


def main() -> None:
    """QGIS would show an exception in a dialog, and wait there for a click."""
    status = 1
    # The tutorial keeps its files in `mangroves` in the home folder.
    os.environ["HOME"] = home = "/var/tmp/home"
    os.mkdir(home)
    try:
        folder = Path(home, "mangroves")
        folder.mkdir()
        tour(folder)
        status = 0
    except Exception:
        traceback.print_exc(file=sys.__stderr__)
    finally:
        shutil.rmtree(home)
        os._exit(status)


QTimer.singleShot(0, main)
