"""Take a folder of several dates apart into its images."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tidewood.imagery.band_files import is_band_file, scene_key
from tidewood.imagery.bundle import ARCHIVE_SUFFIXES
from tidewood.imagery.discovery import NoImageryError, describe, is_imagery_file
from tidewood.imagery.mosaic import SeveralImagesError, Tile
from tidewood.imagery.source import ImageSource

# An archive and the folder that it was unpacked to differ only in this.
_UNPACKED = re.compile(r"(\.SAFE)?(\.zip|\.tar|\.tar\.gz|\.tgz)?$", re.IGNORECASE)


def images_in(source: ImageSource) -> list[ImageSource]:
    """The source itself, unless it is a folder that holds more than one image."""
    folder = Path(source.path)
    if not folder.is_dir():
        return [source]
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    unpacked = {_UNPACKED.sub("", entry.name) for entry in entries if entry.is_dir()}
    archives = [
        entry
        for entry in entries
        if entry.name.lower().endswith(ARCHIVE_SUFFIXES)
        and _UNPACKED.sub("", entry.name) not in unpacked
        and _holds_imagery(replace(source, path=entry))
    ]
    with suppress(SeveralImagesError, NoImageryError):
        describe(source)
        if not archives:
            return [source]
    found = [replace(source, path=path) for path in (*_loose_images(entries), *archives)]
    for entry in filter(Path.is_dir, entries):
        if _holds_imagery(inner := replace(source, path=entry)):
            found += images_in(inner)
    return found or [source]


def _holds_imagery(source: ImageSource) -> bool:
    try:
        with suppress(SeveralImagesError):
            describe(source)
    except NoImageryError:
        return False
    return True


def _loose_images(entries: list[Path]) -> list[Path]:
    """One file for each image, since a band file or a Gaofen image stands for its scene."""
    tiles = {
        entry: Tile.of(str(entry))
        for entry in entries
        if is_imagery_file(entry) and "-PAN" not in entry.name
    }
    scenes = {scene_key(path.stem): path for path, t in tiles.items() if is_band_file(path, t)}
    stacks = {path: t for path, t in tiles.items() if len(t.bands) > 2 and not t.is_result}
    # An earlier composite is not one more date, and browsers add pictures to the bands.
    downloaded = [path for path, tile in stacks.items() if not tile.reflectance]
    return list(scenes.values()) or downloaded or list(stacks)
