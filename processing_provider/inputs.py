"""The kinds of value that an algorithm can ask for."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsProcessing,
    QgsProcessingException,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterCrs,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterExtent,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameters,
    QgsProcessingParameterString,
    QgsProcessingUtils,
    QgsRasterLayer,
)

from ..i18n import tr
from .field import Parameter, Run
from .raster_export import crs_text, raster_source
from .vector_export import vector_source

POLYGONS = QgsProcessing.SourceType.TypeVectorPolygon
POINTS = QgsProcessing.SourceType.TypeVectorPoint
ANY_TABLE = QgsProcessing.SourceType.TypeVector


class Raster(Parameter):
    """A layer, or any path: the engine reads folders and archives that QGIS cannot."""

    def definition(self) -> QgsProcessingParameterDefinition:
        return _LayerOrPath(self.name, self.label)

    def source(self, run: Run) -> QgsRasterLayer | str | None:
        path = _bare_path(run.parameters.get(self.name), run)
        return path or run.layer(self.name, QgsProcessingParameters.parameterAsRasterLayer)

    def values(self, run: Run) -> list[str]:
        source = self.source(run)
        if isinstance(source, QgsRasterLayer):
            return [raster_source(source, run)]
        return [source] if source else []


class Rasters(Parameter):
    """Several layers or paths; the flag is repeated for each."""

    def definition(self) -> QgsProcessingParameterDefinition:
        return _LayersOrPaths(self.name, self.label, QgsProcessing.SourceType.TypeRaster)

    def values(self, run: Run) -> list[str]:
        sources = []
        for value in _listed(run.parameters.get(self.name)):
            if path := _bare_path(value, run):
                sources.append(path)
            else:
                alone = replace(run, parameters={self.name: value})
                layers = alone.layer(self.name, QgsProcessingParameters.parameterAsLayerList)
                sources += [raster_source(layer, run) for layer in layers]
        return sources


class _LayerOrPath(QgsProcessingParameterRasterLayer):
    def checkValueIsAcceptable(self, value: object, context: object = None) -> bool:
        return _is_path(value) or super().checkValueIsAcceptable(value, context)


class _LayersOrPaths(QgsProcessingParameterMultipleLayers):
    def checkValueIsAcceptable(self, value: object, context: object = None) -> bool:
        return any(map(_is_path, _listed(value))) or super().checkValueIsAcceptable(value, context)


def _is_path(value: object) -> bool:
    return isinstance(value, str) and os.path.exists(value)


def _bare_path(value: Any, run: Run) -> str | None:
    """A path that is not a layer yet. QGIS would scan it, and leave an .aux.xml beside it."""
    if not _is_path(value) or QgsProcessingUtils.mapLayerFromString(value, run.context, False):
        return None
    run.input_files.append(value)
    return str(value)


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Vector(Parameter):
    """Reaches the engine as `path` or `path|layername=NAME`."""

    geometry: object = POLYGONS

    def definition(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterFeatureSource(self.name, self.label, [self.geometry])

    def values(self, run: Run) -> list[str]:
        features = run.layer(self.name, QgsProcessingParameters.parameterAsSource)
        return [] if features is None else [vector_source(self.name, features, run)]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Text(Parameter):
    default: str | None = None
    separator: ClassVar[str] = ","

    def definition(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterString(self.name, self.label, self.default)

    def values(self, run: Run) -> list[str]:
        # QGIS accepts these from a script, and then reads them as left out.
        given = run.parameters.get(self.name)
        if isinstance(given, dict):
            given = [f"{key}={value}" for key, value in given.items()]
        if isinstance(given, list | tuple):
            text = self.separator.join(map(str, given))
        else:
            text = run.read(self.name, QgsProcessingParameters.parameterAsString)
        return [text] if text else []


class Lines(Text):
    """The flag is repeated for each line."""

    separator = "\n"

    def definition(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterString(self.name, self.label, self.default, multiLine=True)

    def values(self, run: Run) -> list[str]:
        lines = (line.strip() for text in super().values(run) for line in text.splitlines())
        return list(filter(None, lines))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Choice(Text):
    """The options are the engine's own words, so saved models survive a change in their order."""

    options: Sequence[str]

    def definition(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterEnum(
            self.name,
            self.label,
            list(self.options),
            defaultValue=self.default or (None if self.optional else self.options[0]),
            usesStaticStrings=True,
        )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class File(Text):
    filter: str = ""

    def definition(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterFile(self.name, self.label, fileFilter=self.filter)


class Folder(Text):
    def definition(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterFile(
            self.name, self.label, QgsProcessingParameterFile.Behavior.Folder
        )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Column(Text):
    """A field of the `Vector` named `parent`. With `multiple`, the flag is repeated for each."""

    parent: str
    multiple: bool = False

    def definition(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterField(
            self.name, self.label, self.default, self.parent, allowMultiple=self.multiple
        )

    def values(self, run: Run) -> list[str]:
        return list(filter(None, run.read(self.name, QgsProcessingParameters.parameterAsStrings)))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Number(Parameter):
    default: float | None = None
    minimum: float | None = None
    maximum: float | None = None
    # Of the dialog's spin box; 0 makes the number a whole one.
    decimals: int = 2

    def definition(self) -> QgsProcessingParameterDefinition:
        kinds = QgsProcessingParameterNumber.Type
        definition = QgsProcessingParameterNumber(
            self.name, self.label, kinds.Double if self.decimals else kinds.Integer, self.default
        )
        if self.minimum is not None:
            definition.setMinimum(self.minimum)
        if self.maximum is not None:
            definition.setMaximum(self.maximum)
        definition.setMetadata({"widget_wrapper": {"decimals": self.decimals}})
        return definition

    def values(self, run: Run) -> list[str]:
        # Read as text, because QGIS reads a number that is not set as 0.
        text = run.read(self.name, QgsProcessingParameters.parameterAsString)
        return [text] if text else []


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Switch(Parameter):
    """Passes `flag` when it is ticked, and `off_flag`, if there is one, when it is not."""

    default: bool = False
    off_flag: str = ""

    def definition(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterBoolean(self.name, self.label, self.default)

    def arguments(self, run: Run) -> list[str]:
        ticked = run.read(self.name, QgsProcessingParameters.parameterAsBoolean)
        flag = self.flag if ticked else self.off_flag
        return [flag] if flag else []


class Crs(Parameter):
    def definition(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterCrs(self.name, self.label)

    def values(self, run: Run) -> list[str]:
        crs = run.read(self.name, QgsProcessingParameters.parameterAsCrs)
        if crs.isValid():
            return [crs_text(crs)]
        if (given := run.parameters.get(self.name)) and isinstance(given, str | int):
            message = tr("QGIS knows no CRS named {name}; give a code such as EPSG:32648.")
            raise QgsProcessingException(message.format(name=given))
        return []


class Extent(Parameter):
    """Reaches the engine as `west,south,east,north` in degrees."""

    def definition(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterExtent(self.name, self.label)

    def values(self, run: Run) -> list[str]:
        degrees = QgsCoordinateReferenceSystem("EPSG:4326")
        box = run.algorithm.parameterAsExtent(run.parameters, self.name, run.context, degrees)
        edges = (box.xMinimum(), box.yMinimum(), box.xMaximum(), box.yMaximum())
        return [] if box.isNull() else [",".join(map(str, edges))]
