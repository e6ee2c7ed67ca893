"""Run a program in a child process that Cancel stops at once."""

import queue
import subprocess  # nosec B404
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO, cast

from qgis.core import QgsFeedback, QgsProcessingException

from ..i18n import tr

POLL_SECONDS = 0.05


def run_child(
    command: Sequence[object],
    environment: Mapping[str, str],
    hear: Callable[[str], None],
    feedback: QgsFeedback,
    given: str = "",
) -> int:
    """Send it `given`, give `hear` each line that it prints, and return its exit code."""
    process = _start(list(map(str, command)), environment)
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()
    # Reading blocks, and Cancel must work while the program says nothing.
    reader = threading.Thread(target=_converse, args=(process, given, lines), daemon=True)
    reader.start()
    try:
        while process.poll() is None and not feedback.isCanceled():
            with suppress(queue.Empty):
                hear(lines.get(timeout=POLL_SECONDS))
    finally:
        # On Windows this ends a venv's launcher, whose job object then ends the real Python.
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
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        raise QgsProcessingException(cannot_start(command[0], error.strerror)) from None


def _converse(process: subprocess.Popen[str], given: str, lines: queue.SimpleQueue[str]) -> None:
    # A program that fails as it starts does not read.
    with suppress(OSError), cast(IO[str], process.stdin) as stdin:
        stdin.write(given)
    with cast(IO[str], process.stdout) as stdout:
        for line in stdout:
            lines.put(line)
    process.wait()
    # Wakes the listener now, not at its next poll.
    lines.put("")
