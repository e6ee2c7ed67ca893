"""These tests take the zip that `make zip` built. `make test-release` runs them."""

import zipfile
from pathlib import Path

import pytest

import tidewood


@pytest.fixture(scope="session")
def plugin_zip():
    return Path(__file__).parents[2] / "dist" / f"tidewood_qgis-{tidewood.__version__}.zip"


@pytest.fixture(scope="session")
def unpacked(plugin_zip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    with zipfile.ZipFile(plugin_zip) as archive:
        archive.extractall(folder)
    return folder / "tidewood_qgis"
