"""Refuse the outputs that QGIS knows to be in use, and that the engine cannot know about."""

import os
from collections.abc import Mapping
from pathlib import Path

from qgis.core import QgsProcessingContext, QgsProcessingException

from ..i18n import tr
from .field import Run, layer_file


def open_layers(context: QgsProcessingContext) -> dict[str, str]:
    """The name of a layer of the project for each file that it has open."""
    layers = context.project().mapLayers().values() if context.project() else ()
    return {layer_file(layer): layer.name() for layer in layers}


def require_unused_outputs(run: Run, layers: Mapping[str, str]) -> None:
    for path in filter(os.path.isfile, run.destinations.values()):
        _require_unused(Path(path), run.input_files, layers)


def _require_unused(path: Path, inputs: list[str], layers: Mapping[str, str]) -> None:
    def is_output(file: str) -> bool:
        return os.path.isfile(file) and path.samefile(file)

    if any(map(is_output, inputs)):
        message = tr("{path} is an input of this run; choose another name for the output.")
        raise QgsProcessingException(message.format(path=path))
    # Windows cannot replace an open file. Elsewhere the layer would go on showing the old one.
    for file, name in layers.items():
        if is_output(file):
            message = tr(
                "{path} is open in QGIS as the layer {layer}; remove that layer, or choose "
                "another name for the output."
            )
            raise QgsProcessingException(message.format(path=path, layer=name))
