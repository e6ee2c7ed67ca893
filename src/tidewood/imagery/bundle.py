"""A folder or an archive, seen as one flat list of files."""

import os
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from tidewood.errors import TidewoodError

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz")
# The LiDAR tiles of a whole department come to about 10,000.
MOST_FILES = 50_000


@dataclass(frozen=True)
class Bundle:
    path: Path
    members: tuple[PurePosixPath, ...]

    @classmethod
    def open(cls, path: Path) -> "Bundle":
        with _unpacking(path):
            found = [PurePosixPath(name) for name in islice(_member_names(path), MOST_FILES + 1)]
        if len(found) > MOST_FILES:
            raise TidewoodError(
                "{path} holds more than {limit} files; choose the folder of one image.",
                path=path,
                limit=MOST_FILES,
            )
        # Hidden files are other programs' leavings, such as macOS's ._ copies of every raster.
        return cls(path, tuple(sorted(m for m in found if not any(p[0] == "." for p in m.parts))))

    def only(self, members: list[PurePosixPath]) -> "Bundle":
        return Bundle(self.path, tuple(members))

    def raster(self, member: PurePosixPath) -> str:
        if self.path.is_dir():
            return str(self.path / member)
        return f"/vsi{'zip' if _is_zip(self.path) else 'tar'}/{{{self.path.resolve()}}}/{member}"

    def file(self, member: PurePosixPath) -> Path:
        """The file on disk that holds the member."""
        return self.path / member if self.path.is_dir() else self.path

    def read(self, member: PurePosixPath) -> bytes:
        if self.path.is_dir():
            return (self.path / member).read_bytes()
        with _unpacking(self.path):
            if _is_zip(self.path):
                with zipfile.ZipFile(self.path) as archive:
                    return archive.read(str(member))
            with tarfile.open(self.path) as tar:
                entry = next(entry for entry in tar if PurePosixPath(entry.name) == member)
                file = tar.extractfile(entry)
                return file.read() if file else b""


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def _member_names(path: Path) -> Iterator[str]:
    if path.is_dir():
        for folder, _, files in os.walk(path):
            yield from (Path(folder, file).relative_to(path).as_posix() for file in files)
    elif _is_zip(path):
        with zipfile.ZipFile(path) as archive:
            yield from (entry.filename for entry in archive.infolist() if not entry.is_dir())
    else:
        with tarfile.open(path) as tar:
            yield from (entry.name for entry in tar if entry.isfile())


@contextmanager
def _unpacking(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError) as error:
        raise TidewoodError(
            "{path} is truncated or is not an archive; download it again.", path=path
        ) from error
