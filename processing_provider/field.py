"""A field ties one parameter or output of an algorithm to the engine's command line or result."""

import os
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from qgis.core import (
    QgsFileUtils,
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingParameterDefinition,
    QgsProcessingUtils,
    QgsProviderRegistry,
)

from ..i18n import tr
from .engine import Result

# The `flag` of a value that the command takes by position.
POSITIONAL = ""


@dataclass
class Run:
    """One execution of an algorithm."""

    algorithm: QgsProcessingAlgorithm
    parameters: dict[str, Any]
    context: QgsProcessingContext
    feedback: QgsProcessingFeedback
    # The engine sees some of these only as copies, and so cannot protect them itself.
    input_files: list[str] = field(default_factory=list)
    # Prepared on the main thread and made on the run's, since a large layer takes a while.
    copies: list[Callable[[QgsProcessingFeedback], None]] = field(default_factory=list)
    destinations: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # QGIS accepts a `Path` for an optional file, and then reads it as left out.
        self.parameters = {
            name: os.fspath(value) if isinstance(value, os.PathLike) else value
            for name, value in self.parameters.items()
        }

    def read(self, name: str, parameter_as: Any) -> Any:
        """A parameter's value, through one of the `QgsProcessingParameters.parameterAs` family."""
        return parameter_as(self.algorithm.parameterDefinition(name), self.parameters, self.context)

    def layer(self, name: str, parameter_as: Any) -> Any:
        """Like `read`, but a layer that cannot be opened is not taken for one left out."""
        given, opened = self.parameters.get(name), self.read(name, parameter_as)
        if given and opened in (None, []):
            message = tr("A layer cannot be opened ({source}); check its path and its format.")
            raise QgsProcessingException(message.format(source=given))
        return opened

    def note_input(self, layer: QgsMapLayer) -> None:
        if file := layer_file(layer):
            self.input_files.append(file)

    def copy_path(self, name: str, extension: str) -> str:
        """Where to put a stand-in for a layer, named so that the engine's messages make sense."""
        stem = QgsFileUtils.stringToSafeFilename(name)[:80]
        return QgsProcessingUtils.generateTempFilename(f"{stem}.{extension}", self.context)


def layer_file(layer: QgsMapLayer) -> str:
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    return parts.get("path") or ""


class Field:
    def declare(self, algorithm: QgsProcessingAlgorithm) -> None:
        raise NotImplementedError

    def outputs(self, run: Run, result: Result) -> dict[str, object]:
        return {}


# Here and in the subclasses, each generated method would add to the start of QGIS.
@dataclass(frozen=True, eq=False, repr=False)
class Parameter(Field):
    name: str
    flag: str
    label: str
    tooltip: str
    _: KW_ONLY
    optional: bool = False
    advanced: bool = False

    def definition(self) -> QgsProcessingParameterDefinition:
        raise NotImplementedError

    def values(self, run: Run) -> list[str]:
        """What the user gave, as the engine takes it; empty if they gave nothing."""
        raise NotImplementedError

    def arguments(self, run: Run) -> list[str]:
        return [f"{self.flag}={value}" if self.flag else value for value in self.values(run)]

    def declare(self, algorithm: QgsProcessingAlgorithm) -> None:
        definition = self.definition()
        definition.setHelp(self.tooltip)
        flags = QgsProcessingParameterDefinition.Flag
        if self.optional:
            definition.setFlags(definition.flags() | flags.FlagOptional)
        if self.advanced:
            definition.setFlags(definition.flags() | flags.FlagAdvanced)
        algorithm.addParameter(definition)
