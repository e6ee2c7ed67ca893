"""Which Python runs the engine, and with which environment variables."""

import importlib.util
import os
import sys
from pathlib import Path

from qgis.core import QgsApplication, QgsProcessingException, QgsSettings

from ..i18n import tr

INTERPRETER_SETTING = "tidewood/interpreter"
INTERPRETER_VARIABLE = "TIDEWOOD_PYTHON"
PLUGIN_FOLDER = Path(__file__).resolve().parents[1]

# These point at QGIS's own Python, PROJ and GDAL, and would break another Python's.
QGIS_VARIABLES = ("PYTHON", "PROJ_", "GDAL_DATA", "GDAL_DRIVER_PATH")


def private_environment() -> Path:
    """Outside the plugin's folder, which QGIS deletes on every upgrade."""
    return Path(QgsApplication.qgisSettingsDirPath(), "tidewood", "engine")


def find_interpreter() -> Path:
    if chosen := os.environ.get(INTERPRETER_VARIABLE) or QgsSettings().value(INTERPRETER_SETTING):
        return Path(chosen)
    private = private_environment() / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if private.is_file():
        return private
    if all(importlib.util.find_spec(name) for name in ("onnxruntime", "rasterio")):
        return qgis_interpreter()
    message = tr("Tidewood's engine is not set up yet; follow the steps in {path}.")
    raise QgsProcessingException(message.format(path=PLUGIN_FOLDER / "docs" / "install.md"))


def qgis_interpreter() -> Path:
    """Not `sys.executable`, which is QGIS itself on Windows and macOS."""
    return Path(sys.exec_prefix, "python.exe" if os.name == "nt" else "bin/python3")


def engine_environment(interpreter: Path) -> dict[str, str]:
    is_qgis = interpreter == qgis_interpreter()
    inherited = {
        name: value
        for name, value in os.environ.items()
        if is_qgis or not name.startswith(QGIS_VARIABLES)
    }
    # The plugin's own copy of the engine comes first, so that the two cannot drift apart.
    search_path = [str(PLUGIN_FOLDER / "src"), inherited.get("PYTHONPATH")]
    return inherited | {
        "PYTHONPATH": os.pathsep.join(filter(None, search_path)),
        "PYTHONSAFEPATH": "1",
        "PYTHONUTF8": "1",
        "TIDEWOOD_PARENT_PID": str(os.getpid()),
    }
