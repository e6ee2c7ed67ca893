"""Who may import what. Imports inside functions count too."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ENGINE = ROOT / "src" / "tidewood"
PLUGIN = [
    *ROOT.glob("*.py"),
    *(f for name in ("i18n", "processing_provider", "ui") for f in (ROOT / name).rglob("*.py")),
]

TORCH = {"torch", "torchvision", "timm", "segmentation_models_pytorch", "kornia"}
# Data flows from imagery, through inference or species, to measure.
DOWNSTREAM = {
    "imagery": {"inference", "species", "measure", "training", "cli"},
    "inference": {"species", "training", "cli"},
    "measure": {"species", "training", "cli"},
    "species": {"training", "cli"},
    "training": {"cli"},
}


def imports(file):
    """Absolute names; a relative import keeps its leading dots."""
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            yield from (f"{module}.{alias.name}" for alias in node.names)


def offences(files, is_forbidden):
    files = list(files)
    assert files
    return [
        f"{file.relative_to(ROOT)}: {name}"
        for file in files
        for name in imports(file)
        if is_forbidden(name.split("."))
    ]


def test_plugin_imports_only_what_qgis_ships_everywhere():
    allowed = {"", "qgis", "osgeo", *sys.stdlib_module_names}
    assert offences(PLUGIN, lambda name: name[0] not in allowed or "src" in name) == []


def test_engine_has_no_qgis_or_qt():
    foreign = ("qgis", "osgeo", "processing", "PyQt", "PySide", "tidewood_qgis")
    assert offences(ENGINE.rglob("*.py"), lambda name: name[0].startswith(foreign)) == []


def test_only_training_imports_torch():
    files = (file for file in ENGINE.rglob("*.py") if not file.is_relative_to(ENGINE / "training"))
    assert offences(files, lambda name: name[0] in TORCH) == []


@pytest.mark.parametrize("package", DOWNSTREAM)
def test_packages_do_not_import_from_downstream(package):
    def is_downstream(name):
        # The model card is the format that all of them share.
        if name[:3] == ["tidewood", "inference", "card"]:
            return False
        return name[0] == "tidewood" and DOWNSTREAM[package].intersection(name[1:2])

    assert offences((ENGINE / package).rglob("*.py"), is_downstream) == []


def test_no_product_code_edits_the_import_path():
    files = [*PLUGIN, *ENGINE.rglob("*.py")]
    assert [file for file in files if "sys.path" in file.read_text(encoding="utf-8")] == []


def test_listing_the_commands_loads_nothing_heavy():
    code = (
        "import sys; from tidewood.cli import main; main(['--help'], standalone_mode=False); "
        "print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-Pc", code], capture_output=True, text=True, check=True)
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "tidewood.cli.train" in loaded
    assert not loaded & {*TORCH, "pandas", "scipy", "sklearn", "matplotlib", "onnxruntime"}
