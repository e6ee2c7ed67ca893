"""PyQt6 and QGIS 4 have an enum's members only under the enum's own name."""

import ast
import importlib
from pathlib import Path

from qgis.PyQt import sip

ROOT = Path(__file__).parents[2]
FILES = [
    *ROOT.glob("*.py"),
    *(f for name in ("i18n", "processing_provider", "ui") for f in (ROOT / name).rglob("*.py")),
]
REMOVED = {"exec_", "print_", "QVariant"}


def faults(source):
    nodes = list(ast.walk(ast.parse(source)))
    classes = {
        alias.asname or alias.name: getattr(importlib.import_module(node.module), alias.name, None)
        for node in nodes
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("qgis.")
        for alias in node.names
    }
    for node in nodes:
        if not isinstance(node, ast.Attribute):
            continue
        owner = classes.get(ast.unparse(node.value))
        if node.attr in REMOVED or ast.unparse(node.value) in REMOVED:
            yield ast.unparse(node)
        elif isinstance(owner, sip.wrappertype):
            member = getattr(owner, node.attr)
            if isinstance(member, int) and type(type(member)).__name__ == "enumtype":
                yield ast.unparse(node)


def test_the_check_knows_the_old_spellings():
    source = """
from qgis.core import Qgis
from qgis.PyQt.QtCore import Qt
Qt.AlignLeft, Qt.AlignmentFlag.AlignLeft, Qgis.Warning, Qgis.MessageLevel.Warning, dialog.exec_()
"""
    assert set(faults(source)) == {"Qt.AlignLeft", "Qgis.Warning", "dialog.exec_"}


def test_the_plugin_uses_none():
    assert [(file.name, fault) for file in FILES for fault in faults(file.read_bytes())] == []
