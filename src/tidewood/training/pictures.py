"""Folders of pictures with their masks, which have no position to match them by."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.imagery import ImageSource
from tidewood.imagery.files import open_raster

PICTURES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".jp2", ".bmp")
MASK_ENDINGS = ("", "_mask", "_label", "_labels", "_gt")
UPRIGHT = "1"


def pictures_and_masks(
    images: Sequence[ImageSource], labels: Sequence[str]
) -> Iterator[tuple[ImageSource, str]]:
    if len(images) != len(labels) or not all(Path(i.path).is_dir() for i in images):
        raise TidewoodError("Give one folder of pictures (--image) for each folder of labels.")
    for source, folder in zip(images, labels, strict=True):
        pictures = [p for p in sorted(Path(source.path).iterdir()) if p.suffix.lower() in PICTURES]
        masks: dict[str, list[Path]] = {}
        for path in sorted(Path(folder).iterdir()):
            if path.suffix.lower() in (*PICTURES, ".json"):
                masks.setdefault(path.stem.casefold(), []).append(path)
        pairs = {
            picture: mask
            for picture in pictures
            for ending in MASK_ENDINGS
            for mask in masks.get(picture.stem.casefold() + ending, [])
            if not mask.samefile(picture)
        }
        if not pairs:
            raise TidewoodError(
                "No file in {labels} is named like a picture in {images}; give each mask or "
                "LabelMe file its picture's name.",
                labels=folder,
                images=source.path,
            )
        if alone := sorted(set(pictures) - pairs.keys() - set(pairs.values())):
            feedback.warn(
                "{count} pictures, such as {name}, have no labels and are left out.",
                count=len(alone),
                name=alone[0].name,
            )
        yield from ((replace(source, path=path), str(mask)) for path, mask in pairs.items())


def is_located(path: str | Path) -> bool:
    if Path(path).suffix.lower() not in PICTURES:
        return True
    with open_raster(str(path)) as dataset:
        if dataset.tags().get("EXIF_Orientation", UPRIGHT) not in ("0", UPRIGHT):
            raise TidewoodError(
                "{path} is stored turned, so its labels would not fit; save it upright.", path=path
            )
        return not dataset.transform.is_identity


def is_black_and_white(path: str) -> bool:
    """Picture editors save the class of a two-class mask as 255, which elsewhere is unlabelled."""
    with open_raster(path) as dataset:
        if not dataset.transform.is_identity or dataset.nodata is not None:
            return False
        colours = dataset.read([1, 2, 3] if dataset.count >= 3 else [1])
    return bool(np.isin(colours, (0, 255)).all() and (colours == colours[0]).all())
