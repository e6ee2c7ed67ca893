"""The Python that the private environment is built on."""

import sys
from pathlib import Path

from qgis.core import QgsProcessingFeedback

from ...i18n import tr
from .. import environments
from ..interpreter import in_mac_bundle, qgis_interpreter
from .tools import Source, pip_install, run_tool

# Those that the pins have wheels for.
VERSIONS = ("3.11", "3.12", "3.13", "3.14")
STANDALONE_VERSION = "3.12"


def base_python(source: Source, folder: Path, feedback: QgsProcessingFeedback) -> Path:
    # The Python in QGIS.app is signed so that it refuses to load the libraries in wheels.
    if f"3.{sys.version_info.minor}" in VERSIONS and not in_mac_bundle():
        return qgis_interpreter()
    return _standalone() or _download(source, folder, feedback)


def _standalone() -> Path | None:
    program = "python.exe" if sys.platform == "win32" else "bin/python3"
    return max(environments.home().glob(f"python/cpython-*/{program}"), default=None)


def _download(source: Source, folder: Path, feedback: QgsProcessingFeedback) -> Path:
    feedback.pushInfo(tr("QGIS's Python cannot run the engine, so a private one is downloaded."))
    tools = folder / "uv"
    pins = environments.read_pins("uv")
    pip_install(qgis_interpreter(), pins, [f"--target={tools}"], source, folder, feedback)
    command = [str(tools / "bin" / "uv"), "python", "install", STANDALONE_VERSION]
    private = [f"--install-dir={environments.home() / 'python'}", "--no-bin", "--no-registry"]
    run_tool([*command, *private, "--no-cache", "--system-certs"], folder, feedback)
    (python,) = filter(None, [_standalone()])
    return python
