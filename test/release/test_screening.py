"""What plugins.qgis.org checks in an upload."""

import json
import subprocess
import sys


def tool(folder, *command):
    done = subprocess.run(
        [sys.executable, "-m", *command], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_size_and_contents(plugin_zip, unpacked):
    assert plugin_zip.stat().st_size < 25_000_000
    for name in ("LICENSE", "metadata.txt", "models/accurate.onnx", "models/fast.onnx"):
        assert (unpacked / name).is_file()
    # It would set off the qpip plugin, which installs into QGIS's own Python.
    assert not (unpacked / "requirements.txt").exists()


def test_detect_secrets_finds_nothing(unpacked):
    scan = tool(unpacked, "detect_secrets", "scan", "--all-files", "--no-verify")
    assert json.loads(scan)["results"] == {}


def test_nothing_is_used_that_qt6_removed(unpacked):
    """test/plugin/test_qt6.py checks the enums, which takes QGIS."""
    rules = "--select=QGS103,QGS104,QGS4"
    assert tool(unpacked, "flake8", "--isolated", "--jobs=1", rules, "--exclude=src") == ""
