"""Run algorithms as the Python console does, and print the seconds that they took.

It runs in QGIS's Python. Its argument is JSON: a list of [algorithm, parameters].
"""

import json
import os
import sys
import time

import qgis.utils
from qgis.core import QgsApplication

application = QgsApplication([], False)
application.initQgis()
sys.path += [f"{QgsApplication.pkgDataPath()}/python/plugins", os.environ["QGIS_PLUGINPATH"]]

import processing  # noqa: E402

processing.core.Processing.Processing.initialize()
qgis.utils.updateAvailablePlugins()
qgis.utils.loadPlugin("tidewood_qgis")
qgis.utils.startProcessingPlugin("tidewood_qgis")

start = time.perf_counter()
for algorithm, parameters in json.loads(sys.argv[1]):
    processing.run(algorithm, parameters)
print("Seconds:", time.perf_counter() - start)
application.exitQgis()
