"""Build an environment, prove that it works, and only then put it in use."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qgis.core import QgsProcessingException, QgsProcessingFeedback, QgsProcessingMultiStepFeedback
from qgis.PyQt.QtCore import QLockFile

from ...i18n import tr
from .. import environments
from ..engine import Result, busy_interpreters, run_engine
from ..interpreter import chosen_interpreter, qgis_interpreter
from .base_python import base_python
from .tools import Source, pip_install, run_tool

# Of free disk, with the downloads.
GIGABYTES = {"engine": 1.5, "gpu": 4, "training": 9 if sys.platform == "linux" else 1.5}

# OSGeo4W keeps the DLLs of ssl and sqlite3 in its bin folder, and registers that in a
# sitecustomize that a venv does not see. The folder also has a C++ runtime that may be too old
# for ONNX Runtime, so the system's, which the plain search order prefers, is loaded first.
WINDOWS_START_UP = """\
import contextlib, ctypes, os

for name in ("vcruntime140_1.dll", "msvcp140.dll", "msvcp140_1.dll"):
    with contextlib.suppress(OSError):
        ctypes.WinDLL(name, winmode=0)
with contextlib.suppress(OSError):
    os.add_dll_directory({libraries!r})
"""


def build_engine(
    gpu: bool, training: bool, source: Source, python: str, feedback: QgsProcessingFeedback
) -> Result:
    if gpu and sys.platform == "darwin":
        raise QgsProcessingException(tr("A Mac has no NVIDIA GPU; leave that option unticked."))
    pins = environments.requirements(gpu, training)
    try:
        with _only_set_up(), _new_folder() as folder:
            _check_room(folder, gpu, training)
            base = Path(python) if python else base_python(source, folder, feedback)
            result = _fill(folder, base, pins, source, feedback)
            receipt = environments.Receipt(gpu, training, str(base), environments.digest(pins))
            receipt.write(folder)
    except OSError as error:
        message = tr("{path} cannot be written ({reason}); check its permissions and free space.")
        raise QgsProcessingException(
            message.format(path=environments.home(), reason=error.strerror)
        ) from None
    if chosen := chosen_interpreter():
        message = tr("Tidewood still uses {path}; clear the interpreter in its options to switch.")
        feedback.pushWarning(message.format(path=chosen))
    return result | {
        "summary": tr("The engine is ready. Next, run Map mangrove extent from the Toolbox."),
        "interpreter": str(environments.python_in(folder)),
    }


def _fill(
    folder: Path, base: Path, pins: list[str], source: Source, feedback: QgsProcessingFeedback
) -> Result:
    python = environments.python_in(folder)
    feedback.pushInfo(tr("Building the engine in {path}.").format(path=folder))
    run_tool([base, "-m", "venv", folder], folder, feedback)
    if base == qgis_interpreter() and (osgeo4w := os.environ.get("OSGEO4W_ROOT")):
        # Written out, because every QGIS on this computer shares the engine.
        start_up = WINDOWS_START_UP.format(libraries=os.path.join(osgeo4w, "bin"))
        (folder / "Lib/site-packages/sitecustomize.py").write_text(start_up, "utf-8")
    # Named outright, in case the user's pip configuration sends packages elsewhere.
    pip_install(python, pins, [f"--prefix={folder}", "--target="], source, folder, feedback)
    feedback.pushInfo(tr("Checking the engine."))
    last_tenth = QgsProcessingMultiStepFeedback(10, feedback)
    last_tenth.setCurrentStep(9)
    return run_engine(["check"], {}, last_tenth, python)


@contextmanager
def _only_set_up() -> Iterator[None]:
    environments.home().mkdir(parents=True, exist_ok=True)
    lock = QLockFile(str(environments.home() / "lock"))
    # However long it takes, the lock is stale only once its process has gone.
    lock.setStaleLockTime(0)
    if not lock.tryLock(0) and lock.error() == QLockFile.LockError.LockFailedError:
        raise QgsProcessingException(tr("Set up engine is already running; wait for it to end."))
    try:
        yield
    finally:
        lock.unlock()


@contextmanager
def _new_folder() -> Iterator[Path]:
    folder = environments.home() / str(max([0, *(int(f.name) for f in environments.folders())]) + 1)
    folder.mkdir()
    try:
        yield folder
    finally:
        in_use = environments.newest()
        for other in environments.folders():
            is_busy = environments.python_in(other) in busy_interpreters
            if not is_busy and (in_use is None or other != in_use[0]):
                shutil.rmtree(other, ignore_errors=True)


def _check_room(folder: Path, gpu: bool, training: bool) -> None:
    needed = GIGABYTES["engine"] + gpu * GIGABYTES["gpu"] + training * GIGABYTES["training"]
    if (free := shutil.disk_usage(folder).free / 1e9) < needed:
        message = tr(
            "The engine needs {needed:g} GB, but the disk of {path} has {free:.1f} GB free; make "
            "room and run again."
        )
        raise QgsProcessingException(message.format(needed=needed, path=folder.parent, free=free))
