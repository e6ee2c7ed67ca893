"""Which Python runs the engine, and with which environment variables."""

import importlib.util
import os
import sys
from pathlib import Path

from qgis.core import QgsProcessingException

from ..i18n import catalogue, tr
from . import environments, settings
from .environments import PLUGIN_FOLDER
from .proxy import proxy_variables

INTERPRETER_VARIABLE = "TIDEWOOD_PYTHON"
ENGINE_PYTHON_MINOR = 11

# These point at QGIS's own Python, PROJ and GDAL, and would break another Python's.
QGIS_VARIABLES = ("PYTHON", "PROJ_", "GDAL_DATA", "GDAL_DRIVER_PATH")


class NotSetUp(QgsProcessingException):
    """Set up engine is the remedy."""


def chosen_interpreter() -> str:
    return os.environ.get(INTERPRETER_VARIABLE) or settings.INTERPRETER.get()


def find_interpreter() -> Path:
    if chosen := chosen_interpreter():
        return Path(chosen)
    if private := environments.newest():
        folder, receipt = private
        if not receipt.is_current():
            raise NotSetUp(
                tr("The engine was set up for another QGIS or Tidewood; run Set up engine again.")
            )
        return environments.python_in(folder)
    if _qgis_has_the_packages():
        return qgis_interpreter()
    raise NotSetUp(tr("The engine is not set up yet; run Plugins > Tidewood > Set up engine."))


def _qgis_has_the_packages() -> bool:
    """All of them: other plugins install ONNX Runtime and rasterio, but not the rest."""
    if sys.version_info.minor < ENGINE_PYTHON_MINOR or not importlib.util.find_spec("onnxruntime"):
        return False
    from importlib.metadata import distributions

    names = (pin.partition("==")[0] for pin in environments.read_pins("engine") if ";" not in pin)
    return all(any(distributions(name=name)) for name in names)


def qgis_interpreter() -> Path:
    """Not `sys.executable`, which is QGIS itself on macOS, and a stray copy in OSGeo4W's bin."""
    prefix = Path(os.path.normpath(sys.base_exec_prefix))
    if os.name == "nt":
        return prefix / "python.exe"
    if in_mac_bundle():
        # A script that tells the bundle's Python where its library is.
        return prefix.parent / "MacOS" / "python"
    return prefix / "bin" / f"python3.{sys.version_info.minor}"


def in_mac_bundle() -> bool:
    return os.path.normpath(sys.base_exec_prefix).endswith(".app/Contents/Frameworks")


def child_environment(without: tuple[str, ...] = QGIS_VARIABLES) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(without)}
    return inherited | proxy_variables() | {"PYTHONSAFEPATH": "1", "PYTHONUTF8": "1"}


def engine_environment(interpreter: Path) -> dict[str, str]:
    inherited = child_environment(() if interpreter == qgis_interpreter() else QGIS_VARIABLES)
    # The plugin's own copy of the engine comes first, so that the two cannot drift apart.
    search_path = [str(PLUGIN_FOLDER / "src"), inherited.get("PYTHONPATH")]
    return inherited | {
        "PYTHONPATH": os.pathsep.join(filter(None, search_path)),
        "TIDEWOOD_CATALOGUE": str(catalogue() or ""),
        "TIDEWOOD_PARENT_PID": str(os.getpid()),
    }
