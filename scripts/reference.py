"""Print docs/algorithms.md, from the algorithms as QGIS sees them. `make reference` runs it."""

import os
import sys
from collections.abc import Iterator

from qgis.core import (
    QgsApplication,
    QgsProcessingAlgorithm,
    QgsProcessingParameterDefinition,
    QgsProcessingProvider,
)

INTRODUCTION = """\
# Algorithm reference

Generated from the code by `make reference`. Each algorithm runs from the Processing Toolbox, the
modeller, the Python console and `qgis_process`. Parameters in *italics* are under Advanced.
"""


def reference(provider: QgsProcessingProvider) -> str:
    algorithms = sorted(provider.algorithms(), key=lambda a: (a.group(), a.displayName()))
    lines = [INTRODUCTION, "| Group | Algorithm | Purpose |", "|---|---|---|"]
    for algorithm in algorithms:
        name = algorithm.displayName()
        link = f"[{name}](#{name.lower().replace(' ', '-')})"
        lines.append(_row(algorithm.group(), link, algorithm.shortDescription()))
    for algorithm in algorithms:
        lines += _section(algorithm)
    return "\n".join(lines) + "\n"


def _section(algorithm: QgsProcessingAlgorithm) -> Iterator[str]:
    declared = algorithm.declaration
    command = f", or `tidewood {' '.join(declared.command)}`" if declared.command else ""
    yield f"\n## {declared.name}\n\n`{algorithm.id()}`{command}\n\n{declared.help}\n"
    yield f"```python\nprocessing.run({algorithm.id()!r}, {dict(declared.example)!r})\n```\n"
    yield "| Parameter | Label | Takes | Default | Meaning |\n|---|---|---|---|---|"
    for parameter in algorithm.parameterDefinitions():
        label = parameter.description()
        if parameter.flags() & parameter.Flag.FlagAdvanced:
            label = f"*{label}*"
        cells = label, _takes(parameter), _default(parameter), parameter.help()
        yield _row(f"`{parameter.name()}`", *cells)
    outputs = algorithm.outputDefinitions()
    if figures := [o for o in outputs if not algorithm.parameterDefinition(o.name())]:
        yield "\n| Result | Meaning |\n|---|---|"
        yield from (_row(f"`{figure.name()}`", figure.description()) for figure in figures)


def _takes(parameter: QgsProcessingParameterDefinition) -> str:
    if parameter.type() == "enum":
        return ", ".join(parameter.options())
    kind = QgsApplication.processingRegistry().parameterType(parameter.type())
    return str(kind.name()).lower()


def _default(parameter: QgsProcessingParameterDefinition) -> str:
    if parameter.defaultValue() is not None:
        return f"`{parameter.defaultValue()}`"
    return "" if parameter.flags() & parameter.Flag.FlagOptional else "required"


def _row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


if __name__ == "__main__":
    application = QgsApplication([], False)
    application.setTranslation("en")
    sys.path.append(os.environ["QGIS_PLUGINPATH"])
    from tidewood_qgis.processing_provider.provider import TidewoodProvider

    tidewood = TidewoodProvider()
    application.processingRegistry().addProvider(tidewood)
    print(reference(tidewood), end="")
