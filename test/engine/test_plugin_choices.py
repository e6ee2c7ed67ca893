"""The plugin cannot import the engine, so its lists of the engine's names are checked here."""

import ast
from pathlib import Path

import pytest

from tidewood.inference.model import SHIPPED
from tidewood.training.networks.registry import NETWORKS
from tidewood.training.recipe import NAMED

PROVIDER = Path(__file__).resolve().parents[2] / "processing_provider"


@pytest.mark.parametrize(
    ("file", "name", "known"),
    [
        ("mapping_fields.py", "SHIPPED_MODELS", SHIPPED),
        ("training_fields.py", "NETWORKS", NETWORKS),
        ("training_fields.py", "RECIPES", NAMED),
    ],
)
def test_the_dialogs_offer_what_the_engine_has(file, name, known):
    statements = ast.parse((PROVIDER / file).read_text(encoding="utf-8")).body
    [listed] = [
        s.value for s in statements if isinstance(s, ast.Assign) and s.targets[0].id == name
    ]
    assert {node.value for node in ast.walk(listed) if isinstance(node, ast.Constant)} == set(known)
