"""These tests run in QGIS's Python, which has no rasterio: they read and write with `osgeo`."""

import gc
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import qgis.utils
from osgeo import gdal
from qgis.core import QgsMapLayer, QgsProcessingContext, QgsProcessingFeedback, QgsProject
from qgis.PyQt import sip

ROOT = Path(__file__).resolve().parents[2]

gdal.UseExceptions()
os.environ.setdefault("TIDEWOOD_CACHE", str(ROOT / "build" / "test-cache"))
# As QGIS does when it starts, so that tests can import `tidewood_qgis`.
sys.path.append(os.environ["QGIS_PLUGINPATH"])


class RecordingFeedback(QgsProcessingFeedback):
    def __init__(self):
        super().__init__()
        self.percentages = []
        self.warnings = []
        self.progressChanged.connect(self.percentages.append)

    def pushWarning(self, warning):
        self.warnings.append(warning)
        super().pushWarning(warning)


@pytest.fixture(scope="session", autouse=True)
def plugin(qgis_processing):
    from processing.gui import Postprocessing

    # QGIS cannot load results through pytest-qgis's mock of the main window.
    Postprocessing.iface = None
    assert qgis.utils.loadPlugin("tidewood_qgis")
    assert qgis.utils.startPlugin("tidewood_qgis")
    qgis.utils.plugins["tidewood_qgis"].initProcessing()
    yield qgis.utils.plugins["tidewood_qgis"]
    qgis.utils.plugins["tidewood_qgis"].unload()
    # Tracebacks and fixtures keep some layers alive. Closing one after QGIS has exited crashes
    # GDAL, so Python gives up owning them.
    gc.collect()
    for kept in gc.get_objects():
        if issubclass(type(kept), QgsMapLayer | QgsProcessingContext) and sip.ispyowned(kept):
            sip.transferto(kept, None)


@pytest.fixture(autouse=True)
def project():
    yield QgsProject.instance()
    QgsProject.instance().clear()


@pytest.fixture
def feedback():
    """What `run` and `run_and_load` logged: `textLog()`, `warnings` and `percentages`."""
    return RecordingFeedback()


@pytest.fixture
def run(feedback):
    """`run("tidewood:id", INPUT=path, ...)` is `processing.run`, as in the Python console."""
    import processing

    return lambda name, **values: processing.run(name, _plain(values), feedback=feedback)


@pytest.fixture
def run_and_load(feedback, project):
    """Like `run`, but each output that QGIS loads comes back as its styled layer."""
    import processing

    def call(name, **values):
        results = processing.runAndLoadResults(name, _plain(values), feedback=feedback)
        layers = {layer.source().split("|")[0]: layer for layer in project.mapLayers().values()}
        return {key: layers.get(str(value), value) for key, value in results.items()}

    return call


@pytest.fixture(scope="session")
def qgis_process():
    """`qgis_process("tidewood:id", INPUT=path, ...)` gives the results of the real program."""

    def call(name, **values):
        command = [ROOT / "scripts/with_qgis.sh", "qgis_process", "--json", "run", name, "--"]
        for key, value in values.items():
            command += [f"{key}={item}" for item in (value if isinstance(value, list) else [value])]
        return json.loads(_output(command))["results"]

    return call


@pytest.fixture(scope="session")
def engine_python():
    """`engine_python("-m", "tidewood", ...)` or `("-c", code)` gives what that Python printed."""
    from tidewood_qgis.processing_provider.interpreter import engine_environment, find_interpreter

    python = find_interpreter()
    return lambda *arguments: _output([python, *arguments], env=engine_environment(python))


@pytest.fixture(scope="session")
def estuary(engine_python, tmp_path_factory):
    """A simulated Sentinel-2 scene of 256 x 256 pixels at 10 m. `truth.tif` lies beside it."""
    image = tmp_path_factory.mktemp("estuary") / "estuary.tif"
    engine_python(ROOT / "scripts/simulated_estuary.py", image, image.with_name("truth.tif"), "256")
    return image


def _plain(values):
    return {key: str(value) if isinstance(value, Path) else value for key, value in values.items()}


def _output(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
