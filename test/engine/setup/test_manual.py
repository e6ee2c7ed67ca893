"""The commands in the manual and in `--help`. test/plugin runs the algorithms' examples."""

import re
import shlex
from pathlib import Path

import click
import numpy as np
import pytest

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


def test_the_species_library_example():
    page = (DOCS / "species-methods.md").read_text("utf-8")
    random = np.random.default_rng(0)
    names = {"X": random.normal(size=(30, 3)), "D": random.dirichlet([1, 1, 1], 30)}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["shares"].sum(axis=1) == pytest.approx(1)
