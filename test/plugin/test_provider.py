"""What must hold for every algorithm."""

import configparser
from pathlib import Path

import pytest
from qgis.core import QgsApplication

import tidewood


@pytest.fixture
def algorithms(plugin):
    assert plugin.provider.algorithms()
    return plugin.provider.algorithms()


def test_every_parameter_has_a_tooltip(algorithms):
    for algorithm in algorithms:
        for parameter in algorithm.parameterDefinitions():
            assert parameter.help() and parameter.help() in parameter.toolTip()


def test_every_field_is_declared_under_a_name_of_its_own(algorithms):
    for algorithm in algorithms:
        declared = [*algorithm.parameterDefinitions(), *algorithm.outputDefinitions()]
        names = [field.name for field in algorithm.declaration.fields]
        assert sorted(names) == sorted({definition.name() for definition in declared})


def test_every_help_has_an_example_that_gives_the_required_parameters(algorithms):
    for algorithm in algorithms:
        assert f"processing.run('{algorithm.id()}'" in algorithm.shortHelpString()
        example = algorithm.declaration.example
        assert all(map(algorithm.parameterDefinition, example)), algorithm.id()
        for parameter in algorithm.parameterDefinitions():
            if parameter.name() not in example and parameter.defaultValue() is None:
                assert parameter.flags() & parameter.Flag.FlagOptional, parameter.name()


def test_every_flag_is_an_option_of_its_command(algorithms, engine_python):
    wanted = [
        (list(a.declaration.command), [getattr(f, "flag", "") for f in a.declaration.fields])
        for a in algorithms
        if a.declaration.command
    ]
    code = f"""
from tidewood.cli import main
for words, flags in {wanted!r}:
    command = main
    for word in words:
        command = command.get_command(None, word)
    known = ["", *(name for p in command.params for name in p.opts + p.secondary_opts)]
    for flag in flags:
        if flag.partition("=")[0] not in known:
            print(words, flag)
"""
    assert engine_python("-c", code) == ""


def test_unloading_and_loading_again(plugin):
    registry = QgsApplication.processingRegistry()
    plugin.unload()
    assert registry.algorithmById("tidewood:mapmangroveextent") is None
    plugin.initGui()
    plugin.initProcessing()
    assert registry.algorithmById("tidewood:mapmangroveextent").name() == "mapmangroveextent"


def test_plugin_and_engine_have_one_version():
    metadata = configparser.ConfigParser()
    metadata.read(Path(__file__).parents[2] / "metadata.txt")
    assert metadata["general"]["version"] == tidewood.__version__
