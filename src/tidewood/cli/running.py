"""What all commands share: `--json`, progress, errors without tracebacks, and exit codes."""

import functools
import json
import os
import shutil
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import click

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.language import translated

PARENT_VARIABLE = "TIDEWOOD_PARENT_PID"
BAR_WIDTH = 30
# GDAL's default block cache is 5% of the machine's memory, which streaming only fills.
GDAL_CACHE_MEGABYTES = "96"

Result = dict[str, Any]


def reported(function: Callable[..., Result]) -> Callable[..., None]:
    """Run a command that returns its result. The result's `summary` is what a terminal shows."""

    @click.option("--json", "as_json", is_flag=True, help="Print events as JSON lines.")
    @functools.wraps(function)
    def run(as_json: bool, **options: object) -> None:
        os.environ.setdefault("GDAL_CACHEMAX", GDAL_CACHE_MEGABYTES)
        # A scheduler's SIGTERM unwinds like Ctrl+C, so that staged files are removed.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with ExitStack() as stack:
            if parent := os.environ.get(PARENT_VARIABLE):
                stack.enter_context(feedback.listening(_exit_with_parent(int(parent))))
            stack.enter_context(feedback.listening(_print_json if as_json else _print_text))
            sys.exit(_outcome(lambda: function(**options)))

    return run


def _outcome(call: Callable[[], Result]) -> int:
    try:
        feedback.emit("result", result=call())
    except TidewoodError as error:
        feedback.say("error", error.template, error.values)
    except click.ClickException:
        raise
    except KeyboardInterrupt:
        return 130
    except MemoryError:
        feedback.say("error", "Memory ran out; close other programs or use a smaller area.", {})
    except OSError as error:
        feedback.say(
            "error",
            "A file could not be read or written ({reason}); check the path and free disk space.",
            {"reason": error.__cause__ or error},
        )
    except Exception as error:
        if os.environ.get("TIDEWOOD_DEBUG"):
            traceback.print_exc()
        feedback.say(
            "error",
            "Tidewood failed unexpectedly ({reason}); set TIDEWOOD_DEBUG=1 for details to report.",
            {"reason": f"{type(error).__name__}: {error}"},
        )
    else:
        return 0
    return 1


def _print_json(event: feedback.Event) -> None:
    if "template" in event:
        event = {**event, "message": translated(event["template"], **event["values"])}
    # One write, so that lines from two threads cannot mix.
    sys.stdout.write(json.dumps(event, default=str) + "\n")
    sys.stdout.flush()


def _print_text(event: feedback.Event) -> None:
    kind = event["event"]
    clear = "\r" + " " * (BAR_WIDTH + 7) + "\r" if sys.stderr.isatty() else ""
    if kind == "progress" and clear:
        done = "#" * int(event["fraction"] * BAR_WIDTH)
        click.echo(f"\r[{done:<{BAR_WIDTH}}] {event['fraction']:4.0%}", nl=False, err=True)
    elif kind == "result":
        click.echo(clear, nl=False, err=True)
        click.echo(event["result"]["summary"])
    elif "message" in event:
        prefix = "" if kind == "info" else f"{kind.capitalize()}: "
        click.echo(clear + prefix + event["message"], err=True)


def _exit_with_parent(pid: int) -> feedback.Listener:
    """If QGIS dies, stop working. The listener notes the staged files to remove first."""
    import psutil

    staged: list[str] = []

    def remember(event: feedback.Event) -> None:
        if event["event"] == "staging":
            staged.append(event["path"])

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(pid)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        for folder in staged:
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    return remember
