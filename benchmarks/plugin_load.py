"""Time the plugin's load in real QGIS, off screen: `python -m benchmarks.plugin_load`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PLUGIN = "tidewood_qgis"
# The first start may have to compile the plugin.
STARTS = 4


def start_qgis() -> None:
    scripts = Path(__file__).resolve().parents[1] / "scripts"
    variables = os.environ | {"DISPLAY": "unused", "PYTHONDONTWRITEBYTECODE": ""}
    with tempfile.TemporaryDirectory() as profiles:
        command = [scripts / "with_qgis.sh", "qgis", "--nologo", "--profiles-path", profiles]
        command += ["--noversioncheck", "--globalsettingsfile", scripts / "screenshot.ini"]
        for _ in range(STARTS):
            subprocess.run([*command, "--code", __file__], env=variables, check=True, timeout=120)


def load_plugin() -> None:
    from qgis import utils

    start, cpu_start = time.perf_counter(), time.thread_time()
    is_loaded = utils.loadPlugin(PLUGIN) and utils.startPlugin(PLUGIN)
    loaded, cpu = time.perf_counter(), time.thread_time() - cpu_start
    if is_loaded:
        utils.plugins[PLUGIN].initProcessing()
        print(
            f"Load: {1000 * (loaded - start):.0f} ms ({1000 * cpu:.0f} ms of processor time). "
            f"Example models, once QGIS is idle: {1000 * (time.perf_counter() - loaded):.0f} ms.",
            flush=True,
        )
    os._exit(not is_loaded)


if "qgis" in sys.modules:
    load_plugin()
else:
    start_qgis()
