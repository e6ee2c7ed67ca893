"""Style an output once Processing has loaded it. Processing ignores a sidecar `.qml`."""

from collections.abc import Callable

from qgis.core import (
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
)

from .engine import Result

Style = Callable[[QgsMapLayer, Result], None]

# A post-processor does nothing once Python has lost its last reference to it.
_waiting: list["_Styler"] = []


class _Styler(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, style: Style, result: Result) -> None:
        super().__init__()
        self.style = style
        self.result = result

    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        self.style(layer, self.result)
        layer.triggerRepaint()
        # QGIS folds a new raster's legend away.
        if layer.project() and (node := layer.project().layerTreeRoot().findLayer(layer)):
            node.setExpanded(True)


def style_when_loaded(
    details: QgsProcessingContext.LayerDetails, style: Style, result: Result
) -> None:
    _waiting.append(_Styler(style, result))
    details.setPostProcessor(_waiting[-1])
