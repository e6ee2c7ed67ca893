import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[2]


def pinned(*names):
    lines = [line for n in names for line in (ROOT / "pins" / n).read_text().splitlines()]
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    return {pin.name: next(iter(pin.specifier)).version for pin in pins}


def unmet(requirements, pins):
    return [
        str(wanted)
        for wanted in map(Requirement, requirements)
        if (version := pins.get(canonicalize_name(wanted.name))) is None
        or version not in wanted.specifier
    ]


def test_pins_meet_the_declared_dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    assert unmet(project["dependencies"], pinned("engine.txt")) == []
    assert unmet(extras["train"], pinned("engine.txt", "train.txt")) == []
    assert unmet(extras["cluster"], pinned("engine.txt", "dev.txt")) == []


def test_mapping_needs_no_torch():
    assert "torch" not in pinned("engine.txt")
