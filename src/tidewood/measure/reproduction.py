"""The checksums and commands with which someone else can make a report again."""

import glob
import hashlib
import os
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from tidewood.measure.maps import Map
from tidewood.measure.tables import Table

SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")


def checksums(files: Iterable[str | Path]) -> Table:
    rows = []
    for path in dict.fromkeys(part.absolute() for file in files for part in _parts(Path(file))):
        with path.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        rows.append([str(path), path.stat().st_size, digest])
    return Table(["File", "Bytes", "SHA-256"], rows, "Input files", {"Bytes": ","})


def commands(rasters: Sequence[Map], report: Sequence[tuple[str, str]]) -> str:
    """Commands that map the imagery again into the current folder, and report on those maps.

    `report` has the flag and the value of each argument; either may be empty.
    """
    names: dict[str, str] = {}
    runs: dict[tuple[str, ...], dict[str, str]] = {}
    for each in rasters:
        command = tuple(map(str, each.provenance.get("command", ())))
        if command[:2] == ("tidewood", "map") and command[-2] == "-o":
            outputs = runs.setdefault(command[:-2], {})
            number = list(runs).index(command[:-2]) + 1
            outputs["--output"] = name = f"map_{number}.tif"
            if each.is_probability:
                outputs["--probability"] = name = f"probability_{number}.tif"
            names[os.path.abspath(each.source.path)] = name
    lines = [[*run, *map("=".join, outputs.items())] for run, outputs in runs.items()]
    words = ["=".join(filter(None, (flag, names.get(value, value)))) for flag, value in report]
    lines.append(["tidewood", "report", *words, "--output=report.html"])
    return "\n".join(" ".join(map(_quoted, line)) for line in lines)


def _parts(path: Path) -> list[Path]:
    if path.suffix.lower() != ".shp":
        return [path] if path.is_file() else []
    siblings = sorted(path.parent.glob(glob.escape(path.stem) + ".???"))
    return [file for file in siblings if file.suffix.lower() in SHAPEFILE_PARTS]


def _quoted(word: str) -> str:
    if os.name != "nt":
        return shlex.quote(word)
    # subprocess.list2cmdline leaves & and | bare, which the Command Prompt would act on.
    return word if re.fullmatch(r"[\w=:./\\-]+", word) else '"' + word.replace('"', '""') + '"'
