"""Run a program in a child process that Cancel stops at once."""

import queue
import subprocess  # nosec B404
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO

from qgis.core import QgsFeedback, QgsProcessingException

from ..i18n import tr

POLL_SECONDS = 0.05


def run_child(
    command: Sequence[object],
    environment: Mapping[str, str],
    hear: Callable[[str], None],
    feedback: QgsFeedback,
) -> int:
    """Give `hear` each line that the program prints, and return its exit code."""
    process = _start(list(map(str, command)), environment)
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()
    # Reading blocks, and Cancel must work while the program says nothing.
    reader = threading.Thread(target=_forward, args=(process.stdout, lines), daemon=True)
    reader.start()
    try:
        while process.poll() is None and not feedback.isCanceled():
            with suppress(queue.Empty):
                hear(lines.get(timeout=POLL_SECONDS))
    finally:
        process.kill()
        process.wait()
        # A worker that outlives a killed program may keep the pipe open.
        reader.join(None if process.returncode == 0 else 0.5)
        while not lines.empty():
            hear(lines.get())
    return process.returncode


def cannot_start(program: object, reason: object) -> str:
    return tr(
        "The engine's Python, {path}, cannot be started ({reason}); correct its path or set "
        "the engine up again."
    ).format(path=program, reason=reason)


def _start(command: Sequence[str], environment: Mapping[str, str]) -> subprocess.Popen[str]:
    try:
        return subprocess.Popen(  # nosec B603
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        raise QgsProcessingException(cannot_start(command[0], error.strerror)) from None


def _forward(stream: IO[str], lines: queue.SimpleQueue[str]) -> None:
    with stream:
        for line in stream:
            lines.put(line)
