"""The style of a validation sample, which sets it up for labelling."""

from typing import Any

from qgis.core import QgsEditorWidgetSetup, QgsVectorLayer

from ..i18n import tr
from .styles import categorise

REFERENCE = "reference"
# Someone who sees the mapped class tends to agree with it.
HIDDEN = ("stratum", "stratum_ha")
READ_ONLY = ("fid", "point", "longitude", "latitude")
UNLABELLED_COLOUR = "#ff00ff"


def validation_sample(layer: QgsVectorLayer, result: dict[str, Any]) -> None:
    classes = [{**entry, "value": entry["name"]} for entry in result["classes"]]
    unlabelled = {"value": None, "name": tr("not labelled yet"), "colour": UNLABELLED_COLOUR}
    categorise(layer, REFERENCE, [*classes, unlabelled])

    fields = layer.fields()
    choices = {"map": [{entry["name"]: entry["name"]} for entry in classes]}
    layer.setEditorWidgetSetup(fields.indexOf(REFERENCE), QgsEditorWidgetSetup("ValueMap", choices))
    form, table = layer.editFormConfig(), layer.attributeTableConfig()
    for index, name in enumerate(fields.names()):
        form.setReadOnly(index, name in READ_ONLY + HIDDEN)
        if name in HIDDEN:
            layer.setEditorWidgetSetup(index, QgsEditorWidgetSetup("Hidden", {}))
            table.setColumnHidden(index, True)
    layer.setEditFormConfig(form)
    layer.setAttributeTableConfig(table)
    layer.setDisplayExpression('"point"')
