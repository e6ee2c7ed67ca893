"""Outputs appear whole or not at all, from one run at a time, and never replace an input."""

import os
import platform
import shutil
import sqlite3
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import psutil

from tidewood import feedback
from tidewood.errors import TidewoodError

# These describe the file that is being replaced: GDAL would go on showing its overviews,
# statistics and mask for the new one, OGR would search with its spatial index, and SQLite would
# replay its log.
STALE_APPENDED = (".aux.xml", ".ovr", ".msk", ".vat.dbf", "-wal", "-shm")
STALE_SHAPEFILE = (".qix", ".sbn", ".sbx")


class Staging:
    """Hands out a temporary path for each output, on the same disk so that a rename is atomic."""

    def __init__(self, inputs: Iterable[str | Path | None]) -> None:
        self._inputs = [Path(path) for path in inputs if path and os.path.exists(path)]
        self._folders: dict[Path, Path] = {}

    def path(self, destination: str | Path, layer: str | None = None) -> Path:
        """Where to write `destination`. Sidecars written beside that path move with it.

        A GeoPackage is replaced only if it holds nothing but `layer`, by default its own name.
        """
        destination = Path(destination).resolve()
        self._check(destination, layer or destination.stem)
        # Not mkdtemp: on Windows its owner-only rights would stay on the finished files.
        prefix = f".tidewood-{zlib.crc32(os.fsencode(platform.node() + destination.name)):08x}"
        # Process numbers are used again, so the time of its start goes with this one's.
        owner = f"{psutil.Process().create_time():.0f}-{os.getpid()}"
        folder = destination.parent / f"{prefix}-{uuid.uuid4().hex[:6]}-{owner}"
        # A killed engine cannot tidy up, so the plugin is told what to remove.
        feedback.emit("staging", path=str(folder))
        try:
            folder.mkdir(parents=True)
        except OSError as error:
            raise _unwritable(destination, error.strerror) from error
        self._folders[destination] = folder
        # After making its own, so that of two runs at least one sees the other's.
        for other in set(destination.parent.glob(f"{prefix}-*")) - {folder}:
            if _is_in_use(other):
                raise TidewoodError(
                    "Another run is writing {path}; wait for it, or choose another name.",
                    path=destination,
                )
            shutil.rmtree(other, ignore_errors=True)
        return folder / destination.name

    def commit(self) -> None:
        moves = [
            (file, destination.parent / file.name)
            for destination, folder in self._folders.items()
            for file in folder.iterdir()
        ]
        for _, target in moves:
            _check_replaceable(target)
        for destination in self._folders:
            for sidecar in _stale_sidecars(destination):
                sidecar.unlink(missing_ok=True)
        for file, target in moves:
            os.replace(file, target)

    def discard(self) -> None:
        for folder in self._folders.values():
            shutil.rmtree(folder, ignore_errors=True)

    def _check(self, destination: Path, layer: str) -> None:
        if destination in self._folders:
            raise TidewoodError(
                "Two outputs are both named {path}; give each its own name.", path=destination
            )
        if destination.is_dir():
            raise TidewoodError(
                "{path} is a folder; give the output a file name.", path=destination
            )
        if destination.exists() and any(destination.samefile(path) for path in self._inputs):
            raise TidewoodError(
                "{path} is an input of this run; choose another name for the output.",
                path=destination,
            )
        if destination.suffix.lower() == ".gpkg" and _layers(destination) - {layer, "layer_styles"}:
            raise TidewoodError(
                "{path} holds other layers, which would be lost; give the output a new file.",
                path=destination,
            )
        _check_replaceable(destination)


@contextmanager
def staged_outputs(inputs: Iterable[str | Path | None] = ()) -> Iterator[Staging]:
    """Publish every staged file if the block ends normally, and none of them otherwise."""
    staging = Staging(inputs)
    try:
        yield staging
        staging.commit()
    finally:
        staging.discard()


def _is_in_use(folder: Path) -> bool:
    """Otherwise a killed run on this computer has left it."""
    try:
        started, pid = map(int, folder.name.split("-")[-2:])
        process = psutil.Process(pid)
        return abs(process.create_time() - started) < 2 and process.status() != psutil.STATUS_ZOMBIE
    except (ValueError, psutil.Error):
        return False


def _layers(geopackage: Path) -> set[str]:
    if not geopackage.exists():
        return set()
    try:
        with closing(sqlite3.connect(geopackage)) as database:
            return {name for (name,) in database.execute("SELECT table_name FROM gpkg_contents")}
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_ERROR"):  # Not a GeoPackage.
            return set()
        raise _unwritable(geopackage, str(error)) from error


def _stale_sidecars(destination: Path) -> list[Path]:
    stale = [destination.with_name(destination.name + suffix) for suffix in STALE_APPENDED]
    if destination.suffix.lower() == ".shp":
        stale += [destination.with_suffix(suffix) for suffix in STALE_SHAPEFILE]
    return stale


def _check_replaceable(path: Path) -> None:
    if path.exists():
        try:
            # Changes nothing, but fails on Windows while another program holds the file open.
            os.rename(path, path)
        except OSError as error:
            raise _unwritable(path, error.strerror) from error


def _unwritable(path: Path, reason: str | None) -> TidewoodError:
    return TidewoodError(
        "{path} cannot be written ({reason}); close it in other programs or choose another folder.",
        path=path,
        reason=reason,
    )
