"""The commands in the manual and in `--help`. test/plugin runs the algorithms' examples."""

import glob
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import geopandas
import numpy as np
import pytest
import rasterio
import shapely
from click.testing import CliRunner

from tidewood.cli import main

DOCS = Path(__file__).parents[3] / "docs"


@pytest.fixture(autouse=True)
def study_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("study.toml").touch()


def commands(group):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield from commands(command) if isinstance(command, click.Group) else [command]


def examples(text):
    return re.findall(r"^ *tidewood (.*)", text.replace("\\\n", " "), re.MULTILINE)


def parse(example):
    command, words = main, shlex.split(example, comments=True)
    while isinstance(command, click.Group):
        command = command.get_command(None, words.pop(0))
    return command.make_context("tidewood", words).command


def test_every_command_has_examples_that_it_accepts():
    for command in commands(main):
        assert command in map(parse, examples(command.help)), command.name
        assert any("--json" in parameter.opts for parameter in command.params), command.name


@pytest.mark.parametrize(
    "example", [line for page in DOCS.glob("*.md") for line in examples(page.read_text("utf-8"))]
)
def test_the_manuals_commands_are_accepted(example):
    assert parse(example).name in example


def simulate(script, *arguments):
    subprocess.run([sys.executable, DOCS.parent / "scripts" / script, *arguments], check=True)


def run_page(page, *parts):
    """Run the page's commands, or only those that hold one of `parts`."""
    lines = examples((DOCS / page).read_text("utf-8"))
    lines = [line for line in lines if any(part in line for part in parts or [""])]
    assert lines
    for line in lines:
        given = shlex.split(line, comments=True)
        words = [path for word in given for path in sorted(glob.glob(word)) or [word]]
        result = CliRunner().invoke(main, words)
        assert result.exit_code == 0, result.output
        assert "-o" not in words or Path(words[words.index("-o") + 1]).exists()


def test_the_manual_runs_from_imagery_to_a_report():
    simulate("simulated_estuary.py", "estuary.tif", "truth.tif", "128")
    with rasterio.open("estuary.tif") as image:
        outline = geopandas.GeoSeries([shapely.box(*image.bounds)], crs=image.crs)
    for name in ("reserve.gpkg", "estuaries.gpkg"):
        outline.to_file(name)
    Path("coast").mkdir()
    for name in ("coast/a.tif", "coast/b.tif"):
        shutil.copy("estuary.tif", name)
    run_page("mapping.md", "estuary.tif", "coast")

    for name in ("north", "south", "2019", "2021", "2025", "map_2021", "map_2025"):
        shutil.copy("map.tif", f"{name}.tif")
    for year in (2021, 2025):
        shutil.copy("p.tif", f"probability_{year}.tif")
    with (
        rasterio.open("truth.tif") as truth,
        rasterio.open("worldcover.tif", "w", **truth.profile) as cover,
    ):
        cover.write(np.where(truth.read() == 1, 95, 80))
    run_page("measuring.md")
    run_page("change.md")

    run_page("accuracy.md", "sample map.tif")
    sample = geopandas.read_file("sample.gpkg")
    with rasterio.open("truth.tif") as truth:
        found = truth.sample(sample.to_crs(truth.crs).get_coordinates().to_numpy())
        labels = ["mangrove" if value == 1 else "other" for (value,) in found]
    sample.assign(reference=labels).to_file("sample.gpkg")
    run_page("accuracy.md", "assess")
    run_page("reports.md")


def test_the_manuals_species_commands_run():
    simulate("simulated_stands.py", ".", "60")
    run_page("species.md")


def test_the_species_library_example():
    page = (DOCS / "species-methods.md").read_text("utf-8")
    random = np.random.default_rng(0)
    names = {"X": random.normal(size=(30, 3)), "D": random.dirichlet([1, 1, 1], 30)}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["shares"].sum(axis=1) == pytest.approx(1)
