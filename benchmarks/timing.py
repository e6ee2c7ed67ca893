"""Time a whole process and watch its memory, children included."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"
# Large inputs are made once and kept here.
WORK = ROOT / "build" / "benchmarks"
WITH_QGIS = ROOT / "scripts" / "with_qgis.sh"


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_megabytes: float
    output: str


def tidewood(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "tidewood", *map(str, arguments)]


def qgis_process(algorithm: str, **parameters: object) -> list[str]:
    pairs = [
        f"{name}={value}"
        for name, values in parameters.items()
        for value in (values if isinstance(values, list) else [values])
    ]
    return [str(WITH_QGIS), "qgis_process", "run", algorithm, "--", *pairs]


def print_row(*cells: object) -> None:
    """One row of a Markdown table, ready for the docs."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print("|---" * len(names) + "|")


def measure(command: Sequence[str]) -> Measured:
    with tempfile.TemporaryFile("w+") as log:
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen(command, stdout=log, stderr=log, cwd=ROOT)
        family, polls = [psutil.Process(process.pid)], 0
        while process.poll() is None:
            with suppress(psutil.Error):
                # Listing children reads every process, so it is done seldom.
                if polls % 25 == 0:
                    family = [family[0], *family[0].children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            polls += 1
            time.sleep(0.01)
        seconds = time.perf_counter() - start
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{output}")
    return Measured(seconds, peak / 1e6, output)
