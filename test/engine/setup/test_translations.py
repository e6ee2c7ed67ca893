import ast
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from tidewood.language import CATALOGUE_VARIABLE, translated

ROOT = Path(__file__).parents[3]
tool = SimpleNamespace(**runpy.run_path(ROOT / "scripts/translations.py"))
# They pass on the templates of others.
RELAYS = {"error.template", "event['template']"}


@pytest.fixture(scope="module")
def texts():
    return tool.messages()


@pytest.mark.parametrize("language", ["fr", "vi", "zh"])
def test_every_text_is_translated_and_compiled(language, texts):
    path = ROOT / f"i18n/{language}.po"
    catalogue = tool.read(path)
    assert tool.faults(catalogue, texts) == [], "run `make translations`"
    assert path.with_suffix(".mo").read_bytes() == tool.compiled(catalogue)
    assert "MACHINE TRANSLATION" in catalogue.header_comment


def test_every_template_is_a_literal():
    assert [
        f"{file}:{argument.lineno}"
        for file, argument in tool.templates()
        if not isinstance(argument, ast.Constant) and ast.unparse(argument) not in RELAYS
    ] == []


def test_each_kind_of_fault_is_listed():
    catalogue = tool.Catalog()
    catalogue.add("Gone", "Parti")
    catalogue.add("Unsure", "Douteux", flags=["fuzzy"])
    catalogue.add("{size:.1f} ha", "{size} ha")
    catalogue.add("Set --bands.", "Indiquez --bandes.")
    wanted = dict.fromkeys(["New", "Unsure", "{size:.1f} ha", "Set --bands."], "")
    kinds = [fault.split()[0] for fault in tool.faults(catalogue, wanted)]
    assert kinds == ["obsolete:", "missing:", "missing:", "its", "its"]


def test_the_engine_words_a_summary_in_the_language_that_it_is_given(monkeypatch):
    template = "The engine works, on {device}."
    assert translated(template, device="CPU") == "The engine works, on CPU."
    monkeypatch.setenv(CATALOGUE_VARIABLE, str(ROOT / "i18n/fr.mo"))
    assert translated(template, device="CPU") == "Le moteur fonctionne, sur CPU."
