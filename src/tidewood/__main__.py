"""The process behind `tidewood` and `python -m tidewood`, which is how the plugin starts it."""

import gc
import glob
import json
import os
import sys

from tidewood.cli import main


def start() -> None:
    # Commands run threads of their own, which those of NumPy's library would only fight.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Most objects come from imports and live to the end, so sweeping them often is wasted time.
    gc.set_threshold(100_000)
    arguments = sys.argv[1:]
    # Windows limits a command line to 32,767 characters, so `-` takes a JSON list from the input.
    if arguments == ["-"]:
        arguments = json.load(sys.stdin.buffer)
    elif sys.platform == "win32":
        arguments = [path for argument in arguments for path in expanded(argument)]
    try:
        main(arguments)
    except SystemExit as end:
        sys.stdout.flush()
        sys.stderr.flush()
        # Every file is closed by now, and unloading the libraries takes up to a third of a second.
        os._exit(int(end.code or 0))


def expanded(argument: str) -> list[str]:
    """Windows's shells leave wildcards to the program. Click would take scene[1].tif for one."""
    return ("*" in argument and sorted(glob.glob(argument.replace("[", "[[]")))) or [argument]


if __name__ == "__main__":
    start()
