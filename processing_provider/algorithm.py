"""Turn a declaration of fields into a Processing algorithm that runs one engine command."""

import html
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
)
from qgis.PyQt.QtGui import QIcon

from ..i18n import tr
from ..ui import icon, icon_path
from .engine import Result, run_engine
from .field import Field, Parameter, Run
from .outputs import Destination
from .overwriting import open_layers, require_unused_outputs

GROUPS = {
    "imagery": tr("Imagery"),
    "mapping": tr("Mapping"),
    "measuring": tr("Area, change and accuracy"),
    "setup": tr("Set-up"),
    "species": tr("Species probabilities"),
    "training": tr("Training"),
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Declaration:
    id: str
    name: str
    group: str
    command: Sequence[str]
    # Plain text, with an empty line between paragraphs. The first is the Toolbox's tooltip.
    help: str
    # Parameter values, shown in the help as a call from the Python console.
    example: Mapping[str, object]
    fields: Sequence[Field]
    tags: Sequence[str] = ()
    # Whether the dialog says what the model expects, and how the imagery matches it.
    shows_match: bool = False
    # Takes the command line, the label of each option, and the feedback.
    runner: Callable[[Sequence[str], Mapping[str, str], QgsProcessingFeedback], Result] = run_engine

    def parameters(self) -> list[Parameter]:
        return [field for field in self.fields if isinstance(field, Parameter)]

    def labels(self) -> dict[str, str]:
        """The dialog's name for each option: that of the first field which gives it."""
        return {field.flag: field.label for field in reversed(self.parameters())}


class EngineAlgorithm(QgsProcessingAlgorithm):
    def __init__(self, declaration: Declaration) -> None:
        super().__init__()
        self.declaration = declaration

    def createInstance(self) -> "EngineAlgorithm":
        return EngineAlgorithm(self.declaration)

    def name(self) -> str:
        return self.declaration.id

    def displayName(self) -> str:
        return self.declaration.name

    def groupId(self) -> str:
        return self.declaration.group

    def group(self) -> str:
        return GROUPS[self.declaration.group]

    def icon(self) -> QIcon:
        return icon(self.declaration.group)

    def svgIconPath(self) -> str:
        return icon_path(self.declaration.group)

    def createCustomParametersWidget(self, parent: object = None) -> object:
        if not self.declaration.shows_match:
            return None
        from ..ui.model_match import dialog_with_match

        return dialog_with_match(self)

    def tags(self) -> list[str]:
        return list(self.declaration.tags)

    def shortDescription(self) -> str:
        return self.declaration.help.partition("\n")[0]

    def shortHelpString(self) -> str:
        call = f"processing.run({self.id()!r}, {dict(self.declaration.example)!r})"
        paragraphs = [*self.declaration.help.split("\n\n"), tr("Example, in the Python console:")]
        return "\n".join(html.escape(text, quote=False) for text in [*paragraphs, call])

    def initAlgorithm(self, configuration: object = None) -> None:
        for field in self.declaration.fields:
            field.declare(self)

    def prepareAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> bool:
        """Layers are read only here, on the main thread: the user may remove them during a run."""
        run = Run(self, parameters, context, feedback)
        self.input_files, self.open_layers = run.input_files, open_layers(context)
        try:
            self.inputs, self.refusal = self._arguments(run, of_outputs=False), ""
            self.copies = run.copies
        except QgsProcessingException as error:
            # Raised here, it would reach the console only as "There were errors".
            self.refusal = str(error)
        return True

    def processAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> dict[str, object]:
        if self.refusal:
            raise QgsProcessingException(self.refusal)
        while self.copies:
            self.copies.pop()(feedback)
        # QGIS loads only the outputs that were named in this thread's context.
        run = Run(self, parameters, context, feedback, self.input_files)
        command = [*self.declaration.command, *self.inputs, *self._arguments(run, of_outputs=True)]
        require_unused_outputs(run, self.open_layers)
        result = self.declaration.runner(command, self.declaration.labels(), feedback)
        # Set apart, as these are the lines that the user ran it for.
        feedback.pushInfo(f"\n{result['summary']}\n")
        outputs: dict[str, object] = {}
        for field in self.declaration.fields:
            outputs |= field.outputs(run, result)
        return outputs

    def _arguments(self, run: Run, of_outputs: bool) -> list[str]:
        return [
            argument
            for field in self.declaration.parameters()
            if isinstance(field, Destination) == of_outputs
            for argument in field.arguments(run)
        ]
