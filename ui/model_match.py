"""The note in a mapping dialog that says what the model expects, and how the layer matches it."""

import html
from dataclasses import replace
from typing import Any

from qgis import processing
from qgis.core import QgsProcessingException, QgsProcessingFeedback
from qgis.PyQt.QtCore import QProcess, QProcessEnvironment, Qt, QTimer
from qgis.PyQt.QtWidgets import QFrame, QLabel, QWidget

from ..i18n import tr
from ..processing_provider import settings
from ..processing_provider.algorithm import EngineAlgorithm
from ..processing_provider.child import cannot_start
from ..processing_provider.engine import Report, engine_call
from ..processing_provider.field import Run
from ..processing_provider.imagery_fields import HEIGHT, IMAGERY_OVERRIDES, Imagery
from ..processing_provider.interpreter import engine_environment, find_interpreter
from ..processing_provider.setting_fields import ModelFile

# Typing a path changes the value at every key.
QUIET_MILLISECONDS = 400


def dialog_with_match(algorithm: EngineAlgorithm) -> QWidget:
    """QGIS's own dialog, with the note below the model."""
    plain = EngineAlgorithm(replace(algorithm.declaration, shows_match=False))
    plain.setProvider(algorithm.provider())
    dialog = processing.createAlgorithmDialog(plain)
    wrappers = dialog.mainWidget().wrappers
    # Later releases of QGIS 4 have a method in place of the dictionary.
    if callable(wrappers):
        wrappers = {wrapper.parameterDefinition().name(): wrapper for wrapper in wrappers()}
    # The layout keeps only its C++ half alive.
    dialog.model_match = ModelMatch(dialog.algorithm(), wrappers)
    return dialog


class ModelMatch(QLabel):
    """The engine does the reading, so that the note and the run cannot disagree."""

    def __init__(self, algorithm: EngineAlgorithm, wrappers: dict[str, Any]) -> None:
        super().__init__()
        self.algorithm = algorithm
        self.wrappers = wrappers
        self.process: QProcess | None = None
        self.setTextFormat(Qt.TextFormat.RichText)
        self.setWordWrap(True)
        self.setFrameShape(QFrame.Shape.StyledPanel)
        self.setMargin(6)
        # A long path in a message must not widen the dialog.
        self.setMinimumWidth(1)
        self.timer = QTimer(self)
        self.timer.setSingleShot(True)
        self.timer.timeout.connect(self._ask_engine)

        self.parameters = algorithm.declaration.parameters()
        self.models = [field for field in self.parameters if field.flag == "--model"]
        self.imagery = [
            field
            for field in self.parameters
            if isinstance(field, Imagery) or field in (HEIGHT, *IMAGERY_OVERRIDES)
        ]
        for field in (*self.models, *self.imagery):
            wrappers[field.name].widgetValueHasChanged.connect(self._refresh)
            if isinstance(field, ModelFile):
                wrappers[field.name].wrappedWidget().setDefaultRoot(settings.MODEL_FOLDER.get())
        above = wrappers[self.models[-1].name].wrappedWidget()
        layout = above.parentWidget().layout()
        layout.insertWidget(layout.indexOf(above) + 1, self)
        self._refresh()

    def _refresh(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process = None
        self.setText(tr("Checking the model and the imagery…"))
        self.timer.start(QUIET_MILLISECONDS)

    def _ask_engine(self) -> None:
        values = {f.name: self.wrappers[f.name].parameterValue() for f in self.parameters}
        run = Run(self.algorithm, values, processing.createContext(), QgsProcessingFeedback())
        try:
            interpreter = find_interpreter()
            model, imagery = (
                [argument for field in fields for argument in field.arguments(run)]
                for fields in (self.models, self.imagery)
            )
        except QgsProcessingException as error:
            self.setText(_fault(str(error)))
            return
        if not model:
            self.setText(tr("Choose a model to see what it expects."))
            return
        environment = QProcessEnvironment()
        for name, value in engine_environment(interpreter).items():
            environment.insert(name, value)
        self.process = QProcess(self)
        self.process.setProcessEnvironment(environment)
        self.process.setProcessChannelMode(QProcess.ProcessChannelMode.MergedChannels)
        self.process.finished.connect(self._show_answer)
        self.process.errorOccurred.connect(self._show_failure)
        (program, *arguments), given = engine_call(interpreter, ["match", *model, *imagery])
        self.process.start(program, arguments)
        self.process.write(given.encode())
        self.process.closeWriteChannel()

    def _show_failure(self, error: QProcess.ProcessError) -> None:
        if error == QProcess.ProcessError.FailedToStart and self.process is not None:
            self.setText(_fault(cannot_start(self.process.program(), self.process.errorString())))

    def _show_answer(self, exit_code: int) -> None:
        if self.process is None or self.sender() is not self.process:
            return
        lines = _Lines()
        report = Report(self.algorithm.declaration.labels(), lines)
        for line in self.process.readAll().data().decode(errors="replace").splitlines(True):
            report.hear(line)
        if report.result is None:
            verdict = _fault(report.failure(exit_code))
        else:
            verdict = f"<b>{html.escape(report.result['summary'])}</b>"
        self.setText("<br>".join([verdict, *lines.shown]))


class _Lines(QgsProcessingFeedback):
    def __init__(self) -> None:
        super().__init__(logFeedback=False)
        self.shown: list[str] = []

    def pushInfo(self, info: str) -> None:
        self.shown.append(html.escape(info))

    def pushWarning(self, warning: str) -> None:
        self.shown.append(_fault(warning))


def _fault(text: str) -> str:
    # This orange can be read on light and dark themes, and the sign needs no colour.
    return f'<b style="color: #d55e00">⚠ {html.escape(text)}</b>'
