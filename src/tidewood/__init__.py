"""Tidewood's engine: mangrove and Spartina mapping, with no QGIS and no Qt."""

import os

__version__ = "0.1.0"

# Both libraries report usage by default, and read these when they are first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
