"""Do in QGIS's own window what a newcomer does, and note what is seen. test_zip.py starts it."""

import json
import os
import sys
import traceback
from pathlib import Path

import pyplugin_installer
import qgis.utils
from qgis.core import QgsApplication, QgsProject, QgsSettings
from qgis.PyQt.QtCore import QEventLoop, QTimer
from qgis.PyQt.QtWidgets import QApplication, QLabel, QPushButton, QTextEdit, QWidget
from qgis.utils import iface

PLUGIN = "tidewood_qgis"
FOLDER = Path(os.environ["NEWCOMER_FOLDER"])
seen = {}


def first_visit():
    iface.mainWindow().resize(1100, 700)
    pyplugin_installer.instance().installFromZipFile(os.environ["NEWCOMER_ZIP"])
    seen["plugin"] = qgis.utils.plugins[PLUGIN].provider.id()
    seen["offer"] = [button.text() for button in offer()]
    picture(iface.mainWindow(), "first-run")
    in_dialog(offer()[0].click, set_up)
    seen["offer afterwards"] = [button.text() for button in offer()]
    iface.addRasterLayer(str(FOLDER / "estuary.tif"), "estuary")
    in_dialog(menu()[0].trigger, map_estuary)
    seen["layers"] = sorted(layer.name() for layer in QgsProject.instance().mapLayers().values())
    heavy = {"rasterio", "onnx", "onnxruntime", "openvino", "torch", "tidewood"}
    seen["heavy modules"] = sorted(heavy.intersection(sys.modules))
    # The next visit loads the plugin itself, to see what that takes.
    QgsSettings().setValue(f"PythonPlugins/{PLUGIN}", False)
    QgsSettings().sync()


def next_visit():
    before = set(sys.modules)
    assert qgis.utils.loadPlugin(PLUGIN) and qgis.utils.startPlugin(PLUGIN)
    seen["modules at the start"] = sorted(set(sys.modules) - before)
    seen["examples at the start"] = bool(qgis.utils.plugins[PLUGIN].examples)
    pause()
    seen["examples"] = len(qgis.utils.plugins[PLUGIN].examples.algorithms())
    seen["offer"] = [button.text() for button in offer()]
    seen["menu"] = [action.text() for action in menu()]
    in_dialog(menu()[-1].trigger, read_options)
    iface.addRasterLayer(str(FOLDER / "three_bands.tif"), "three bands")
    in_dialog(menu()[0].trigger, read_mismatch)
    assert qgis.utils.unloadPlugin(PLUGIN)
    seen["modules after unloading"] = [name for name in sys.modules if PLUGIN in name]
    seen["menu after unloading"] = [action.text() for action in menu()]
    seen["provider after unloading"] = QgsApplication.processingRegistry().providerById("tidewood")


def set_up(dialog):
    seen["set-up"] = press_run(dialog)
    picture(dialog, "set-up")


def map_estuary(dialog):
    dialog.resize(900, 640)
    seen["note"] = note(dialog)
    picture(dialog, "match")
    seen["map"] = press_run(dialog)


def read_mismatch(dialog):
    seen["note"] = note(dialog)
    picture(dialog, "mismatch")


def read_options(dialog):
    page = dialog.findChild(QWidget, "tidewoodOptions")
    seen["options"] = [label.text() for label in page.findChildren(QLabel) if label.isVisible()]
    picture(dialog, "options")


def offer():
    items = [item for item in iface.messageBar().items() if item.title() == "Tidewood"]
    return [button for item in items for button in item.findChildren(QPushButton)]


def menu():
    entries = [entry for entry in iface.pluginMenu().actions() if entry.text() == "Tidewood"]
    return [action for entry in entries for action in entry.menu().actions() if action.text()]


def in_dialog(open_dialog, use):
    """`open_dialog` returns only once the dialog is closed."""

    def use_and_close():
        windows = [window for window in QApplication.topLevelWidgets() if window.isVisible()]
        (dialog,) = (window for window in windows if window.inherits("QDialog"))
        use(dialog)
        dialog.close()

    QTimer.singleShot(0, use_and_close)
    open_dialog()


def press_run(dialog):
    dialog.runButton().click()
    wait_until(dialog.runButton().isEnabled)
    assert dialog.results(), dialog.findChild(QTextEdit, "txtLog").toPlainText()
    return {name: str(value) for name, value in dialog.results().items()}


def note(dialog):
    (label,) = (w for w in dialog.findChildren(QLabel) if type(w).__name__ == "ModelMatch")
    wait_until(lambda: "<b" in label.text())
    return label.text()


def wait_until(is_done):
    while not is_done():
        pause()


def pause():
    loop = QEventLoop()
    QTimer.singleShot(100, loop.quit)
    loop.exec()


def picture(widget, name):
    pause()
    widget.grab().save(str(FOLDER / f"{name}.png"))


def leave(*error):
    if error:
        traceback.print_exception(*error)
    (FOLDER / "seen.json").write_text(json.dumps(seen))
    sys.stderr.flush()
    os._exit(bool(error))


def visit():
    # QGIS would show an error in a dialog, and wait.
    sys.excepthook = leave
    qgis.utils.showException = lambda *error, **_: leave(*error[:3])
    first_visit() if os.environ["NEWCOMER_VISIT"] == "first" else next_visit()
    leave()


QTimer.singleShot(0, visit)
