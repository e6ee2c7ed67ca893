"""Take a folder of several dates apart into its images."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tidewood.imagery import gaofen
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
        used = set(describe(source).files)
        others = (file for file in folder.absolute().rglob("[!.]*") if file not in used)
        if not archives and not any(is_imagery_file(f) and _is_download(f) for f in others):
            return [source]
    tiles = {entry: Tile.of(str(entry)) for entry in entries if is_imagery_file(entry)}
    found = [replace(source, path=path) for path in (*_loose_images(tiles), *archives)]
    for entry in filter(Path.is_dir, entries):
        if _holds_imagery(inner := replace(source, path=entry)):
            found += images_in(inner)
    # Beside downloads, what Tidewood prepared is an earlier composite and not one more date.
    prepared = [replace(source, path=path) for path, tile in tiles.items() if tile.reflectance]
    return found or prepared or [source]


def _holds_imagery(source: ImageSource) -> bool:
    try:
        with suppress(SeveralImagesError):
            describe(source)
    except NoImageryError:
        return False
    return True


def _is_download(file: Path) -> bool:
    tile = Tile.of(str(file))
    return tile.is_stack and not tile.reflectance and not tile.is_result


def _loose_images(tiles: dict[Path, Tile]) -> list[Path]:
    """One file for each image, since a band file or a Gaofen image stands for its scene."""
    scenes = {
        scene_key(path.stem): path
        for path, tile in tiles.items()
        if is_band_file(path, tile) and not gaofen.IMAGE_FILE.fullmatch(path.name)
    }
    stacks = [
        path
        for path, tile in tiles.items()
        if len(tile.bands) > 2 and not tile.reflectance and not tile.is_result
    ]
    return [*scenes.values(), *(filter(_is_download, stacks) if scenes else stacks)]
