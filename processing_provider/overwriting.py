"""Refuse the outputs that QGIS knows to be in use, and that the engine cannot know about."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from qgis.core import QgsProcessingContext, QgsProcessingException

from ..i18n import tr
from .field import Run, layer_file

_being_written: set[Path] = set()
_lock = threading.Lock()


def open_layers(context: QgsProcessingContext) -> dict[str, str]:
    """The name of a layer of the project for each file that it has open."""
    layers = context.project().mapLayers().values() if context.project() else ()
    return {layer_file(layer): layer.name() for layer in layers}


@contextmanager
def reserved_outputs(run: Run, layers: Mapping[str, str]) -> Iterator[None]:
    """Two runs into one file would leave the hectares of one beside the map of the other."""
    paths = {Path(path).resolve() for path in run.destinations.values()}
    for path in filter(os.path.isfile, paths):
        _require_unused(path, run.input_files, layers)
    with _lock:
        if taken := paths & _being_written:
            message = tr("Another run is writing {path}; wait for it, or choose another name.")
            raise QgsProcessingException(message.format(path=min(taken)))
        _being_written.update(paths)
    try:
        yield
    finally:
        with _lock:
            _being_written.difference_update(paths)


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
