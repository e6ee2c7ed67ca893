"""One job, as a command, as a Processing algorithm, and as its baseline does it."""

import json
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from benchmarks.timing import WITH_QGIS, WORK, Measured, measure

INPUTS = WORK / "algorithms"
# Emptied before each run, so that none resumes or skips what another made.
OUT = INPUTS / "out"

Step = tuple[str, dict[str, object]]


@dataclass(frozen=True)
class Run:
    command: tuple[str, ...]
    times_itself: bool = False

    def median(self, repeats: int) -> Measured:
        return _median(self, repeats)


@dataclass(frozen=True)
class Job:
    algorithm: str
    detail: str
    parameters: dict[str, object]
    command: Sequence[object] | None
    baseline: Run
    repeated: bool = True


def process(*command: object) -> Run:
    return Run(tuple(map(str, command)))


def script(name: str, *arguments: object) -> Run:
    return process(sys.executable, "-m", f"benchmarks.baselines.{name}", *arguments)


def console(*steps: Step, variables: Sequence[str] = ()) -> Run:
    """In a QGIS that is already running: its start is not counted."""
    runner = Path(__file__).with_name("in_qgis.py")
    run = process(WITH_QGIS, "env", *variables, "python", runner, json.dumps(steps, default=str))
    return replace(run, times_itself=True)


def made_once(path: Path, make: Callable[[Path], object]) -> Path:
    """A file or folder that later runs reuse, provided that it was finished."""
    receipt = path.with_name(f"{path.name}.made")
    if not receipt.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        make(path)
        receipt.touch()
    return path


@cache  # Several jobs share a baseline.
def _median(run: Run, repeats: int) -> Measured:
    results = []
    for _ in range(repeats):
        shutil.rmtree(OUT, ignore_errors=True)
        OUT.mkdir(parents=True)
        result = measure(run.command)
        if run.times_itself:
            result = replace(result, seconds=float(result.output.split("Seconds:")[1].split()[0]))
        results.append(result)
    return sorted(results, key=lambda result: result.seconds)[(repeats - 1) // 2]
