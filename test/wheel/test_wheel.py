"""The wheel as a user gets it. `make test-wheel` builds it first, and needs a package index."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import tidewood

ROOT = Path(__file__).resolve().parents[2]
WHEEL = ROOT / "dist" / f"tidewood-{tidewood.__version__}-py3-none-any.whl"


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    """Runs a program of a new environment that has the wheel and only what the wheel asks for."""
    folder = tmp_path_factory.mktemp("outside")

    def run(program, *arguments):
        command = [folder / "venv/bin" / program, *arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    run("pip", "install", "--no-compile", "--constraint", ROOT / "pins/engine.txt", WHEEL)
    run("python", ROOT / "scripts/simulated_estuary.py", "estuary.tif", "truth.tif", "128")
    return run


def assert_maps_with_its_own_models(outside):
    package = outside("python", "-c", "import tidewood; print(tidewood.__file__)")
    assert not Path(package.strip()).is_relative_to(ROOT)
    for model in ("accurate", "fast"):
        events = outside(
            "tidewood", "map", "estuary.tif", "-o", "m.tif", "--model", model, "--json"
        )
        assert json.loads(events.splitlines()[-1])["result"]["hectares"] > 10


def test_the_wheel_holds_every_file_of_the_engine_and_nothing_of_the_plugin():
    with zipfile.ZipFile(WHEEL) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    homes = {ROOT / "src/tidewood": "tidewood", ROOT / "models": "tidewood/models"}
    assert names == {
        f"{home}/{file.relative_to(folder).as_posix()}"
        for folder, home in homes.items()
        for file in folder.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }


def test_the_wheel_maps_outside_the_checkout(outside):
    assert_maps_with_its_own_models(outside)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_an_install_from_the_git_url_maps_too(outside):
    outside("pip", "install", "--force-reinstall", "--no-deps", f"git+{ROOT.as_uri()}")
    assert_maps_with_its_own_models(outside)
