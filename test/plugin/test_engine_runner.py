"""Cancelling, and an engine that dies or cannot start."""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from osgeo import gdal
from qgis.core import (
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsSettings,
)
from tidewood_qgis.processing_provider import child, environments, interpreter, settings

MAP = "tidewood:mapmangroveextent"


@pytest.fixture
def long_job(estuary, tmp_path):
    """Parameters that would keep the engine busy for minutes, and replace an older map."""
    image = str(estuary.with_name("long.vrt"))
    bounds = (500_000, 9_700_000, 700_000, 9_500_000)
    gdal.Translate(image, str(estuary), width=20_000, height=20_000, outputBounds=bounds).Close()
    output = tmp_path / "map.tif"
    output.write_text("last year's map")
    yield {"INPUT": image, "MODEL": "fast", "OUTPUT": output, "POLYGONS": tmp_path / "map.gpkg"}
    assert list(tmp_path.iterdir()) == [output]
    assert output.read_text() == "last year's map"


@pytest.fixture
def children(monkeypatch):
    started, start = [], child._start
    monkeypatch.setattr(child, "_start", lambda *how: started.append(start(*how)) or started[-1])
    return started


def test_cancel_stops_within_a_second_and_leaves_nothing(run, long_job, feedback, children):
    cancelled = []

    def cancel(percentage):
        if percentage > 0 and not cancelled:
            assert list(long_job["OUTPUT"].parent.glob(".tidewood-*"))
            cancelled.append(time.monotonic())
            feedback.cancel()

    feedback.progressChanged.connect(cancel)
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run(MAP, **long_job)
    assert time.monotonic() - cancelled[0] < 1
    assert children[0].returncode is not None


def test_cancel_works_before_the_engine_has_said_anything(run, long_job, feedback):
    threading.Timer(0.1, feedback.cancel).start()
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run(MAP, **long_job)
    assert not any(feedback.percentages)


def test_a_killed_engine_is_reported_and_leaves_nothing(run, long_job, feedback, children):
    feedback.progressChanged.connect(lambda percentage: percentage and children[0].kill())
    with pytest.raises(QgsProcessingException, match="stopped before it had finished"):
        run(MAP, **long_job)


def test_a_second_run_into_the_same_file_is_refused(run, long_job, estuary, feedback, plugin):
    second = QgsProcessingFeedback()

    def start_another(percentage):
        if percentage > 0 and not feedback.isCanceled():
            values = {"INPUT": str(estuary), "MODEL": "fast", "OUTPUT": str(long_job["OUTPUT"])}
            plugin.provider.algorithm("mapmangroveextent").run(
                values, QgsProcessingContext(), second
            )
            feedback.cancel()

    feedback.progressChanged.connect(start_another)
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run(MAP, **long_job)
    assert "Another run is writing" in second.textLog()


def test_the_engine_stops_and_tidies_up_when_qgis_dies(long_job):
    command = [interpreter.PLUGIN_FOLDER / "scripts/with_qgis.sh", "qgis_process", "run", MAP, "--"]
    command += [f"{name}={value}" for name, value in long_job.items()]

    def wait_for_staging(is_expected):
        deadline = time.monotonic() + 60
        while any(long_job["OUTPUT"].parent.glob(".tidewood-*/*")) != is_expected:
            assert time.monotonic() < deadline
            time.sleep(0.05)

    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as qgis:
        try:
            wait_for_staging(True)
        finally:
            qgis.kill()
    wait_for_staging(False)
    time.sleep(0.2)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("", "not set up yet"),
        ("no-such-folder/python", "cannot be started"),
        (sys.executable, "lacks a package"),
    ],
)
def test_a_missing_engine_is_explained(run, long_job, monkeypatch, setting, message):
    monkeypatch.delenv(interpreter.INTERPRETER_VARIABLE)
    QgsSettings().setValue(settings.INTERPRETER.key, setting)
    try:
        with pytest.raises(QgsProcessingException, match=message):
            run(MAP, **long_job)
    finally:
        QgsSettings().remove(settings.INTERPRETER.key)


def test_the_engine_is_the_plugins_own_and_sees_none_of_qgis(engine_python, monkeypatch, tmp_path):
    for name in ("PYTHONHOME", "PYTHONEXECUTABLE", "PROJ_LIB", "GDAL_DATA", "GDAL_DRIVER_PATH"):
        monkeypatch.setenv(name, "of-qgis")
    monkeypatch.setenv("HTTPS_PROXY", "the-proxy")
    (tmp_path / "tidewood.py").write_text("raise SystemExit('imported from the working folder')")
    monkeypatch.chdir(tmp_path)

    code = "import os, tidewood; print(tidewood.__file__, *os.environ.values(), sep='\\n')"
    file, *values = engine_python("-c", code).splitlines()

    assert os.path.samefile(file, interpreter.PLUGIN_FOLDER / "src/tidewood/__init__.py")
    assert "of-qgis" not in values
    assert "the-proxy" in values


def test_the_command_line_fits_windows_whatever_the_inputs(run, estuary, children, tmp_path):
    tiles = [tmp_path / f"{'红树林 ' * 20}{number}.tif" for number in range(300)]
    for tile in tiles:
        tile.symlink_to(estuary.with_name("truth.tif"))
    paths = list(map(str, tiles))
    assert len("".join(paths)) > 32_767
    results = run("tidewood:summarizearea", INPUT=paths, OUTPUT=tmp_path / "table.csv")
    assert tiles[-1].stem in Path(results["OUTPUT"]).read_text(encoding="utf-8")
    assert len(subprocess.list2cmdline(children[0].args)) < 1000


def test_a_few_packages_in_qgis_do_not_pass_for_an_engine(monkeypatch, tmp_path):
    monkeypatch.delenv(interpreter.INTERPRETER_VARIABLE)
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("onnxruntime", "rasterio", "onnx"):
        (tmp_path / f"{name}.py").touch()
    with pytest.raises(interpreter.NotSetUp):
        interpreter.find_interpreter()

    for pin in environments.read_pins("engine"):
        (tmp_path / f"{pin.partition('==')[0].replace('-', '_')}-1.dist-info").mkdir(exist_ok=True)
    os.utime(tmp_path, (0, 0))
    assert interpreter.find_interpreter() == interpreter.qgis_interpreter()


def test_qgis_has_none_of_the_engines_libraries():
    for name in ("rasterio", "onnxruntime", "torch"):
        with pytest.raises(ModuleNotFoundError):
            __import__(name)
