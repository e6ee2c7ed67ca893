"""Run one engine command in a child process, and relay what it reports to Processing."""

import json
import re
import shutil
import subprocess  # nosec B404
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingException, QgsProcessingFeedback

from ..i18n import tr
from .child import run_child
from .interpreter import engine_environment, find_interpreter

WRONG_USAGE = 2
OPTION = re.compile(r"(?<![^\s(])'?(--[a-z][a-z-]*)'?")

Result = dict[str, Any]

# One for each run in progress, so that Set up engine does not remove it meanwhile.
busy_interpreters: list[Path] = []


def run_engine(
    arguments: Sequence[str],
    labels: Mapping[str, str],
    feedback: QgsProcessingFeedback,
    interpreter: Path | None = None,
) -> Result:
    """`labels` gives the dialog's name for each option that the engine's messages may mention."""
    feedback.pushCommandInfo(subprocess.list2cmdline(["tidewood", *arguments]))
    interpreter = interpreter or find_interpreter()
    command, given = engine_call(interpreter, arguments)
    report = Report(labels, feedback)
    busy_interpreters.append(interpreter)
    try:
        exit_code = run_child(
            command, engine_environment(interpreter), report.hear, feedback, given
        )
    finally:
        busy_interpreters.remove(interpreter)
        for folder in report.staging_folders:
            shutil.rmtree(folder, ignore_errors=True)
    if report.result is None:
        raise QgsProcessingException(report.failure(exit_code))
    return report.result


def engine_call(interpreter: Path, arguments: Sequence[str]) -> tuple[list[str], str]:
    """The command and its input. A few hundred paths would overflow Windows' command line."""
    return [str(interpreter), "-m", "tidewood", "-"], json.dumps([*arguments, "--json"])


class Report:
    """What the engine has said so far."""

    def __init__(self, labels: Mapping[str, str], feedback: QgsProcessingFeedback) -> None:
        self.labels = labels
        self.feedback = feedback
        self.result: Result | None = None
        self.error = ""
        self.staging_folders: list[str] = []
        self.last_plain_line = ""

    def hear(self, line: str) -> None:
        # Libraries write to the same pipe, and may have left a line unfinished.
        plain, start, rest = line.partition('{"event": ')
        if plain.strip():
            self.last_plain_line = plain.strip()
            self.feedback.pushConsoleInfo(plain.rstrip())
        # The last line of a killed engine may be cut short.
        if start and rest.endswith("\n"):
            self._handle(json.loads(start + rest))

    def _handle(self, event: dict[str, Any]) -> None:
        kind = event["event"]
        if kind == "progress":
            self.feedback.setProgress(100 * event["fraction"])
        elif kind == "info":
            self.feedback.pushInfo(self._with_labels(event["message"]))
        elif kind == "warning":
            self.feedback.pushWarning(self._with_labels(event["message"]))
        elif kind == "error":
            self.error = self._with_labels(event["message"])
        elif kind == "staging":
            self.staging_folders.append(event["path"])
        elif kind == "result":
            self.result = event["result"]

    def failure(self, exit_code: int) -> str:
        if self.feedback.isCanceled():
            return tr("Cancelled.")
        if self.error:
            return self.error
        if exit_code == WRONG_USAGE and self.last_plain_line.startswith("Error: "):
            return self._with_labels(self.last_plain_line.removeprefix("Error: "))
        if self.last_plain_line.startswith(("ModuleNotFoundError", "ImportError")):
            message = tr("The engine's Python lacks a package ({reason}); set the engine up again.")
            return message.format(reason=self.last_plain_line)
        return tr(
            "The engine stopped before it had finished (exit code {code}), perhaps for lack of "
            "memory; close other programs and run again."
        ).format(code=exit_code)

    def _with_labels(self, text: str) -> str:
        def label(match: re.Match[str]) -> str:
            return f'"{self.labels[match[1]]}"' if match[1] in self.labels else match[0]

        return OPTION.sub(label, text)
