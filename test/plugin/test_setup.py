"""Set up engine, with real venv and pip, on small wheels from servers on the loopback address."""

import base64
import functools
import http.server
import json
import os
import socket
import sys
import threading
import time
import urllib.request
import zipfile
from pathlib import Path

import pytest
from qgis.core import QgsApplication, QgsNetworkAccessManager, QgsProcessingException, QgsSettings
from tidewood_qgis.processing_provider import engine, environments, interpreter
from tidewood_qgis.processing_provider.installer import base_python, build, tools

SET_UP = "tidewood:setupengine"
ENGINE_PYTHON = os.environ["TIDEWOOD_PYTHON"]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(environments, "home", lambda: tmp_path / "engines")
    monkeypatch.delenv(interpreter.INTERPRETER_VARIABLE)
    return tmp_path / "engines"


@pytest.fixture
def pins(tmp_path, monkeypatch):
    """One pin in place of the real ones, which test/release installs."""
    monkeypatch.setattr(environments, "PINS", tmp_path)
    (tmp_path / "engine.txt").write_text("# A comment.\nborrowed==1\n")
    (tmp_path / "train.txt").write_text("")
    return tmp_path / "engine.txt"


@pytest.fixture
def last_engine(home, pins):
    (home / "1").mkdir(parents=True)
    digest = environments.digest(["borrowed==1"])
    environments.Receipt(False, False, sys.executable, digest).write(home / "1")
    return environments.python_in(home / "1")


def write_wheel(folder, path_entry=""):
    folder.mkdir(parents=True)
    with zipfile.ZipFile(folder / "borrowed-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("borrowed.pth", str(path_entry))
        wheel.writestr("borrowed-1.dist-info/RECORD", "")
        wheel.writestr("borrowed-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        metadata = "Metadata-Version: 2.1\nName: borrowed\nVersion: 1\nRequires-Dist: unpinned\n"
        wheel.writestr("borrowed-1.dist-info/METADATA", metadata)
    return folder


@pytest.fixture
def serve():
    servers = []

    def start(handler):
        servers.append(http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.05,), daemon=True).start()
        return servers[-1].server_port

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def mirror(serve, tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "index")
    return f"http://127.0.0.1:{serve(handler)}/"


@pytest.fixture
def qgis_proxy():
    def use(port, **more):
        values = {"Enabled": True, "Type": "HttpProxy", "Host": "127.0.0.1", "Port": port, **more}
        for name, value in values.items():
            QgsSettings().setValue(f"proxy/proxy{name}", value)
        QgsNetworkAccessManager.instance().setupDefaultProxyAndCache()

    yield use
    QgsSettings().remove("proxy")
    QgsNetworkAccessManager.instance().setupDefaultProxyAndCache()


def pip_install(source, tmp_path, feedback):
    python, target = interpreter.qgis_interpreter(), [f"--target={tmp_path / 'target'}"]
    tools.pip_install(python, ["borrowed==1"], target, source, tmp_path, feedback)


def test_a_mirror_through_the_proxy_of_qgis_replaces_the_last_engine(
    run, feedback, home, last_engine, mirror, serve, qgis_proxy, tmp_path, monkeypatch
):
    (packages,) = Path(ENGINE_PYTHON).parents[1].glob("lib/python3*/site-packages")
    write_wheel(tmp_path / "index/borrowed", packages)
    relayed = {}

    class Proxy(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            assert self.path.startswith(mirror)
            relayed[self.path] = self.headers["Proxy-Authorization"]
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                self.path
            ) as got:
                self.send_response(200)
                self.send_header("Content-Type", got.headers["Content-Type"])
                self.end_headers()
                self.wfile.write(got.read())

    qgis_proxy(serve(Proxy), User="an alyst", Password="p@ss:/1")
    # A user's own pip settings must not send the packages elsewhere.
    monkeypatch.setenv("PIP_TARGET", str(tmp_path / "elsewhere"))
    monkeypatch.setenv("PIP_USER", "1")
    results = run(SET_UP, MIRROR=f" {mirror} ", PYTHON=ENGINE_PYTHON, TRAINING=True)

    login = "Basic " + base64.b64encode(b"an alyst:p@ss:/1").decode()
    assert relayed[f"{mirror}borrowed/borrowed-1-py3-none-any.whl"] == login
    assert "p@ss" not in feedback.textLog() and "p%40ss" not in feedback.textLog()
    assert interpreter.find_interpreter() == Path(results["INTERPRETER"]) != last_engine
    assert [path.name for path in home.iterdir()] == ["2"]
    assert not (tmp_path / "elsewhere").exists()
    assert feedback.percentages == sorted(feedback.percentages)
    assert len(set(feedback.percentages)) > 10
    again = QgsApplication.processingRegistry().createAlgorithmById(SET_UP)
    assert [again.parameterDefinition(n).defaultValue() for n in ("TRAINING", "GPU")] == [1, 0]


def test_an_engine_that_fails_its_check_is_not_put_in_use(run, feedback, last_engine, tmp_path):
    wheels = write_wheel(tmp_path / "clé USB")
    with pytest.raises(QgsProcessingException, match="lacks a package"):
        run(SET_UP, WHEELS=wheels)
    assert "Successfully installed borrowed-1" in feedback.textLog()
    assert interpreter.find_interpreter() == last_engine
    assert len(environments.folders()) == 1


def test_cancel_during_a_stalled_download_keeps_the_last_engine(run, feedback, serve, last_engine):
    cancelled = []

    class Stalling(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            cancelled.append(time.monotonic())
            feedback.cancel()
            self.rfile.read()

    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run(SET_UP, MIRROR=f"http://127.0.0.1:{serve(Stalling)}/")
    assert time.monotonic() - cancelled[0] < 5
    assert interpreter.find_interpreter() == last_engine
    assert len(environments.folders()) == 1


def test_nothing_is_ever_compiled(mirror, tmp_path, feedback):
    (tmp_path / "index/borrowed").mkdir(parents=True)
    (tmp_path / "index/borrowed/borrowed-1.tar.gz").touch()
    with pytest.raises(QgsProcessingException, match="no wheel for this computer"):
        pip_install(tools.Source(mirror), tmp_path, feedback)


def test_a_dead_mirror_and_a_dead_proxy_are_told_apart(mirror, qgis_proxy, tmp_path, feedback):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        with pytest.raises(QgsProcessingException, match="The download failed"):
            pip_install(tools.Source(f"http://127.0.0.1:{port}/"), tmp_path, feedback)
        qgis_proxy(port)
        with pytest.raises(QgsProcessingException, match="The proxy did not let"):
            pip_install(tools.Source(mirror), tmp_path, feedback)
        write_wheel(tmp_path / "index/borrowed")
        QgsSettings().setValue("proxy/noProxyUrls", [mirror])
        qgis_proxy(port)
        pip_install(tools.Source(mirror), tmp_path, feedback)
    assert (tmp_path / "target/borrowed.pth").exists()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"MIRROR": "mirror/simple"}, "must start with https"),
        ({"WHEELS": Path(__file__).parent}, "holds no .whl files"),
        ({"WHEELS": Path(__file__).parent, "MIRROR": "http://127.0.0.1/"}, "not both"),
        ({"PYTHON": "no-such-folder/python"}, "cannot be started"),
    ],
)
def test_bad_values_are_refused(run, last_engine, values, message):
    with pytest.raises(QgsProcessingException, match=message):
        run(SET_UP, **values)
    assert len(environments.folders()) == 1


def test_too_little_disk_and_a_second_set_up_are_refused(run, pins, monkeypatch):
    monkeypatch.setitem(build.GIGABYTES, "engine", 1e9)
    with pytest.raises(QgsProcessingException, match="GB free"):
        run(SET_UP)
    with build._only_set_up(), pytest.raises(QgsProcessingException, match="already running"):
        run(SET_UP)


def test_new_pins_or_a_removed_python_ask_for_a_new_set_up(last_engine, pins, home):
    pins.write_text("borrowed==2")
    with pytest.raises(interpreter.NotSetUp, match="another QGIS or Tidewood"):
        interpreter.find_interpreter()
    digest = environments.digest(["borrowed==2"])
    environments.Receipt(False, False, "removed/python", digest).write(home / "1")
    with pytest.raises(interpreter.NotSetUp, match="another QGIS or Tidewood"):
        interpreter.find_interpreter()


def test_an_emptied_receipt_asks_for_a_new_set_up(last_engine, home):
    (home / "1" / environments.RECEIPT).write_bytes(b"")
    assert QgsApplication.processingRegistry().createAlgorithmById(SET_UP)
    with pytest.raises(interpreter.NotSetUp, match="not set up yet"):
        interpreter.find_interpreter()


def test_a_new_engine_does_not_remove_the_one_that_is_running(last_engine, feedback, home):
    last_engine.parent.mkdir()
    last_engine.write_text('#!/bin/sh\necho \'{"event": "progress", "fraction": 0.5}\'\n')
    last_engine.chmod(0o755)

    def set_up(percentage=None):
        with build._new_folder() as folder:
            environments.newest()[1].write(folder)

    feedback.progressChanged.connect(set_up)
    with pytest.raises(QgsProcessingException, match="stopped"):
        engine.run_engine([], {}, feedback)
    assert environments.folders() == [home / "1", home / "2"]
    set_up()
    assert environments.folders() == [home / "3"]


def test_each_option_adds_its_pins():
    def names(gpu, training):
        return {pin.partition("==")[0] for pin in environments.requirements(gpu, training)}

    runtimes = {"onnxruntime", "onnxruntime-gpu", "torch"}
    assert names(False, False) & runtimes == {"onnxruntime"}
    assert names(True, False) & runtimes == {"onnxruntime-gpu"}
    assert names(False, True) & runtimes == {"onnxruntime", "torch"}


def test_the_python_of_the_mac_bundle_only_fetches_another(monkeypatch, home, feedback):
    monkeypatch.setattr(sys, "base_exec_prefix", "/Applications/QGIS.app/Contents/Frameworks")
    assert interpreter.qgis_interpreter() == Path("/Applications/QGIS.app/Contents/MacOS/python")
    standalone = home / "python/cpython-3.12.12-macos-aarch64-none/bin/python3"
    standalone.parent.mkdir(parents=True)
    standalone.touch()
    assert base_python.base_python(tools.Source(), home, feedback) == standalone


def test_check_engine(run, feedback, monkeypatch, engine_python):
    monkeypatch.setenv(interpreter.INTERPRETER_VARIABLE, ENGINE_PYTHON)
    results = run("tidewood:checkengine", DEVICE="cpu", THREADS=1)
    version = engine_python("-c", "import onnxruntime; print(onnxruntime.__version__)").strip()
    assert json.loads(results["VERSIONS"])["onnxruntime"] == version
    assert results["DEVICE_USED"].startswith("CPU") and results["SPEED"] > 0
    assert f"{results['SPEED']:.2f} megapixels a second" in feedback.textLog()
