"""The kinds of file and figure that an algorithm can give back."""

import functools
import json
import operator
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from qgis.core import (
    QgsProcessing,
    QgsProcessingAlgorithm,
    QgsProcessingOutputFile,
    QgsProcessingOutputMultipleLayers,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameters,
    QgsProcessingParameterVectorDestination,
    QgsProcessingUtils,
)

from ..i18n import tr
from .engine import Result
from .field import Field, Parameter, Run
from .styling import Style, style_when_loaded


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Destination(Parameter):
    """A path that the engine writes. An optional one is skipped unless it is `usual`."""

    usual: bool = False
    # The warning for an output that is too dear to be lost with QGIS's temporary files.
    if_temporary: str = ""

    def destination(self) -> QgsProcessingParameterDefinition:
        raise NotImplementedError

    def path(self, run: Run) -> str:
        return run.read(self.name, QgsProcessingParameters.parameterAsFileOutput)

    def definition(self) -> QgsProcessingParameterDefinition:
        definition = self.destination()
        definition.setCreateByDefault(self.usual or not self.optional)
        return definition

    def values(self, run: Run) -> list[str]:
        # Kept, because QGIS makes up a new temporary name each time that it is asked.
        if path := self.path(run):
            run.destinations[self.name] = path
        return [path] if path else []

    def outputs(self, run: Run, result: Result) -> dict[str, object]:
        if not (path := run.destinations.get(self.name)):
            return {}
        if self.if_temporary and is_temporary(path, run):
            run.feedback.pushWarning(self.if_temporary.format(path=path))
        return {self.name: path}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FileOutput(Destination):
    """QGIS offers a file whose `filter` is HTML in its Results Viewer."""

    filter: str

    def destination(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterFileDestination(self.name, self.label, self.filter)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ModelOutput(FileOutput):
    if_temporary: str = tr(
        "The model is a temporary file, which QGIS deletes when it closes; to keep it, "
        "copy {path} to a folder of your own."
    )


class FolderOutput(Destination):
    def destination(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterFolderDestination(self.name, self.label)

    def path(self, run: Run) -> str:
        # The engine would take a new folder named like maps.2025 for a file. It reports failures.
        path = super().path(run)
        with suppress(OSError):
            os.makedirs(path, exist_ok=True)
        return path


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LayerOutput(Destination):
    style: Style | None = None

    def path(self, run: Run) -> str:
        return run.read(self.name, QgsProcessingParameters.parameterAsOutputLayer)

    def outputs(self, run: Run, result: Result) -> dict[str, object]:
        path = run.destinations.get(self.name)
        if path and run.context.willLoadLayerOnCompletion(path):
            details = run.context.layerToLoadOnCompletionDetails(path)
            # QGIS names other layers after their files, but would give all of these one name.
            if details.name == self.label and is_temporary(path, run) and run.input_files:
                details.name += f" ({Path(run.input_files[0]).stem})"
            if self.style:
                style_when_loaded(details, self.style, result)
        return super().outputs(run, result)


class RasterOutput(LayerOutput):
    def destination(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterRasterDestination(self.name, self.label)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class VectorOutput(LayerOutput):
    geometry: object = QgsProcessing.SourceType.TypeVectorPolygon
    # The first is that of temporary outputs.
    extensions: Sequence[str] = ("gpkg", "shp", "geojson")

    def destination(self) -> QgsProcessingParameterDefinition:
        return _VectorFile(self.name, self.label, self.geometry, self.extensions)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TableOutput(VectorOutput):
    geometry: object = QgsProcessing.SourceType.TypeVector
    extensions: Sequence[str] = ("csv", "xlsx")


class _VectorFile(QgsProcessingParameterVectorDestination):
    """Offers only the formats that the engine writes, whatever the user's default format is."""

    def __init__(self, name: str, label: str, geometry: object, extensions: Sequence[str]) -> None:
        super().__init__(name, label, geometry)
        self.extensions = list(extensions)

    def defaultFileExtension(self) -> str:
        return self.extensions[0]

    def supportedOutputVectorLayerExtensions(self) -> list[str]:
        return self.extensions


def is_temporary(path: str, run: Run) -> bool:
    return Path(path).is_relative_to(QgsProcessingUtils.tempFolder(run.context))


@dataclass(frozen=True, eq=False, repr=False)
class Figure(Field):
    """An entry of the command's result. Dots in `key` lead into nested entries."""

    name: str
    key: str
    label: str
    kind: ClassVar[Any]

    def declare(self, algorithm: QgsProcessingAlgorithm) -> None:
        algorithm.addOutput(self.kind(self.name, self.label))

    def lookup(self, result: Result) -> object:
        return functools.reduce(operator.getitem, self.key.split("."), result)

    def outputs(self, run: Run, result: Result) -> dict[str, object]:
        return {self.name: self.lookup(result)}


class NumberResult(Figure):
    kind = QgsProcessingOutputNumber


class FileResult(Figure):
    kind = QgsProcessingOutputFile


class LayersResult(Figure):
    kind = QgsProcessingOutputMultipleLayers


class TextResult(Figure):
    """Lists and mappings become JSON, which `from_json` reads in an expression."""

    kind = QgsProcessingOutputString

    def lookup(self, result: Result) -> str:
        value = super().lookup(result)
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
