"""Give the engine the features that QGIS shows: the file itself if it is the same, else a copy."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsFeatureRequest,
    QgsProcessingException,
    QgsProcessingFeatureSource,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingParameters,
    QgsProviderRegistry,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from ..i18n import tr
from .field import Run


def vector_source(name: str, features: QgsProcessingFeatureSource, run: Run) -> str:
    """`features` is the value of the parameter `name`."""
    value: Any = run.parameters.get(name)
    # This is how "selected features only", a feature limit and a filter expression arrive.
    is_part = isinstance(value, QgsProcessingFeatureSourceDefinition)
    layer = QgsProcessingParameters.parameterAsVectorLayer(
        run.algorithm.parameterDefinition(name), value.source if is_part else value, run.context
    )
    if layer is not None:
        run.note_input(layer)
    if (
        layer is not None
        and not is_part
        and _is_as_stored(layer)
        and not _uses_feature_id(name, layer, run)
    ):
        parts = QgsProviderRegistry.instance().decodeUri("ogr", layer.source())
        if _is_plain_file(parts):
            layer_name = parts.get("layerName")
            return f"{parts['path']}|layername={layer_name}" if layer_name else parts["path"]
    path = run.copy_path(features.sourceName(), "gpkg")
    run.copies.append(_copier(features, path, run))
    return path


def _is_as_stored(layer: QgsVectorLayer) -> bool:
    provider = layer.dataProvider()
    return (
        layer.providerType() == "ogr"
        and not layer.subsetString()
        and not layer.isModified()
        and layer.crs() == provider.crs()
        and layer.fields().names() == provider.fields().names()
    )


def _uses_feature_id(name: str, layer: QgsVectorLayer, run: Run) -> bool:
    """QGIS lists a GeoPackage's `fid` among the columns, and the engine's reader does not."""
    keys = {layer.fields()[index].name() for index in layer.primaryKeyAttributes()}
    return any(
        keys.intersection(run.read(other.name(), QgsProcessingParameters.parameterAsStrings))
        for other in run.algorithm.parameterDefinitions()
        if name in other.dependsOnOtherParameters()
    )


def _is_plain_file(parts: dict[str, str]) -> bool:
    path = Path(parts["path"])
    # Without a .cpg, only the layer knows how a Shapefile's text is encoded.
    readable = path.suffix.lower() in (".gpkg", ".geojson") or path.with_suffix(".cpg").is_file()
    extras = {key for key, value in parts.items() if value} - {"path", "layerName"}
    return readable and path.is_file() and not extras


def _copier(
    features: QgsProcessingFeatureSource, path: str, run: Run
) -> Callable[[QgsProcessingFeedback], None]:
    """As in QGIS's own export task: the iterator outlives its layer, and any thread can read it."""
    name, transforms = features.sourceName(), run.context.transformContext()
    form = features.fields(), features.wkbType(), features.sourceCrs()
    # The engine repairs invalid polygons, which Processing would refuse or leave out.
    unchecked = QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks
    iterator = features.getFeatures(QgsFeatureRequest(), unchecked)

    # The iterator of a selection comes out empty once its source has been freed.
    def copy(feedback: QgsProcessingFeedback, _kept: object = features) -> None:
        options = QgsVectorFileWriter.SaveVectorOptions()
        options.driverName = "GPKG"
        options.layerName = "features"
        # A column named `fid` need not be unique, as after a merge.
        options.layerOptions = ["FID=tidewood_fid"]
        writer = QgsVectorFileWriter.create(path, *form, transforms, options)
        for feature in iterator:
            if feedback.isCanceled():
                raise QgsProcessingException(tr("Cancelled."))
            if writer.hasError() or not writer.addFeature(feature):
                message = tr(
                    "{layer} could not be copied ({reason}); save it as a GeoPackage first."
                )
                raise QgsProcessingException(
                    message.format(layer=name, reason=writer.errorMessage())
                )
        # The file is whole only once the writer is gone.
        del writer

    return copy
