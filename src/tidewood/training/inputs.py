"""What the user brings, and which labels and height belong to which image."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pyogrio
from pyogrio.errors import DataSourceError
from rasterio.crs import CRS

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery import ImageSource, open_scene
from tidewood.imagery.files import open_raster
from tidewood.imagery.resampling import footprint
from tidewood.training import labels as reading
from tidewood.training.classes import parse_classes
from tidewood.training.labels import Labels, Vocabulary
from tidewood.vectors import VectorSource, read_polygons

EVERYWHERE = "all"
PICTURES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".jp2", ".bmp")
MASK_ENDINGS = ("", "_mask", "_label", "_labels", "_gt")
UPRIGHT = "1"


@dataclass(frozen=True)
class TrainingData:
    images: tuple[ImageSource, ...] = ()
    # Polygon layers, label rasters, LabelMe files, or a folder of them for each of pictures.
    labels: tuple[str, ...] = ()
    heights: tuple[str, ...] = ()
    class_field: str | None = None
    classes: str | None = None
    # Polygons, or "all": where unlabelled ground is background.
    surveyed: str | None = None
    sites: str | None = None
    site_field: str | None = None

    @property
    def surveyed_everywhere(self) -> bool:
        return (self.surveyed or "").casefold() == EVERYWHERE

    @property
    def files(self) -> list[Path]:
        named = [*(image.path for image in self.images), *self.labels, *self.heights]
        return [VectorSource.parse(p).path for p in (*named, self.surveyed, self.sites) if p]


@dataclass(frozen=True)
class LabelledImage:
    source: ImageSource
    grid: Grid
    labels: dict[str, Labels]  # By their path.
    surveyed: Labels | None
    located: bool  # False for a photograph with no position.


def match_inputs(
    data: TrainingData, pixel_size: float | None, vocabulary: Vocabulary
) -> list[LabelledImage]:
    if not (data.images and data.labels):
        raise TidewoodError("Training needs imagery and labels; give --image and --labels.")
    in_folders = all(Path(path).is_dir() and not _is_layer(path) for path in data.labels)
    pairs = list(_pictures_and_masks(data)) if in_folders else []
    sources = [source for source, _ in pairs] or list(data.images)
    grids, located = zip(*(_locate(source, pixel_size) for source in sources), strict=True)
    # Labels normally go wherever they fall. Two dates of one place, or photographs, need pairing.
    if not pairs and len(data.labels) == len(sources) and not (all(located) and _apart(grids)):
        pairs = list(zip(sources, data.labels, strict=True))
    elif not pairs and not all(located):
        raise TidewoodError("Give each photograph its own labels, in the same order.")
    matcher = _Matcher(data, [mask for _, mask in pairs] or data.labels, vocabulary)
    images = []
    for index, (source, grid) in enumerate(zip(sources, grids, strict=True)):
        paths = [pairs[index][1]] if pairs else data.labels
        height = matcher.height(grid, index) if data.heights else source.height
        images.append(
            LabelledImage(
                replace(source, height=height, assumed_pixel_size=pixel_size),
                grid,
                {path: matcher.labels(path, grid) for path in paths},
                matcher.surveyed(grid),
                located[index],
            )
        )
    return images


class _Matcher:
    """Reads each layer once for each CRS, however many images there are."""

    def __init__(self, data: TrainingData, paths: Sequence[str], vocabulary: Vocabulary) -> None:
        self.data = data
        self.vocabulary = vocabulary
        self._layer = cache(self._read_layer)
        self._area = cache(reading.area_labels)
        self._height_grid = cache(_height_grid)
        masks = (p for p in paths if not (reading.is_labelme(Path(p)) or _is_layer(p)))
        self._keeps_255 = "255" in parse_classes(data.classes) or all(
            map(_is_black_and_white, masks)
        )

    def labels(self, path: str, grid: Grid) -> Labels:
        if reading.is_labelme(Path(path)):
            return reading.labelme_labels(Path(path), grid, self.vocabulary)
        if _is_layer(path):
            return self._layer(VectorSource.parse(path), grid.crs)
        return reading.RasterLabels(path, grid, self.vocabulary, self._keeps_255)

    def surveyed(self, grid: Grid) -> Labels | None:
        if not self.data.surveyed or self.data.surveyed_everywhere:
            return None
        return self._area(VectorSource.parse(self.data.surveyed), grid.crs)

    def height(self, grid: Grid, index: int) -> str:
        """The one that covers most of the image; of equals, the one in the image's own place."""
        paths = self.data.heights
        if len(paths) == 1:
            return paths[0]
        turned = paths[index:] + paths[:index]
        return max(turned, key=lambda path: _covered(grid, self._height_grid(path)))

    def _read_layer(self, source: VectorSource, crs: CRS) -> Labels:
        features = read_polygons(source, crs)
        return reading.layer_labels(source, features, self.data.class_field, self.vocabulary)


def _locate(source: ImageSource, pixel_size: float | None) -> tuple[Grid, bool]:
    located = True
    if Path(source.path).suffix.lower() in PICTURES:
        with open_raster(str(source.path)) as dataset:
            located = not dataset.transform.is_identity
            turned = dataset.tags().get("EXIF_Orientation", UPRIGHT) not in ("0", UPRIGHT)
        if turned:
            raise TidewoodError(
                "{path} is stored turned, so its labels would not fit; save it upright.",
                path=source.path,
            )
    if not (located or pixel_size):
        raise TidewoodError(
            "{path} has no position, so give the metres that a pixel covers as --pixel-size.",
            path=source.path,
        )
    with open_scene(replace(source, assumed_pixel_size=pixel_size)) as scene:
        return scene.grid, located


def _height_grid(path: str) -> Grid:
    with open_scene(ImageSource(path, {"height": 1})) as scene:
        return scene.grid


def _covered(image: Grid, by: Grid) -> float:
    window = footprint(by, image)
    return window.width * window.height / (image.width * image.height) if window else 0.0


def _apart(grids: tuple[Grid, ...]) -> bool:
    return all(_covered(a, b) < 0.5 for index, a in enumerate(grids) for b in grids[:index])


def _is_layer(path: str) -> bool:
    source = VectorSource.parse(path)
    if source.path.suffix.lower() in PICTURES:
        return False
    if source.path.is_dir():
        return source.path.suffix.lower() == ".gdb"
    try:
        return len(pyogrio.list_layers(source.path)) > 0
    except DataSourceError:
        return False


def _is_black_and_white(path: str) -> bool:
    """Picture editors save the class of a two-class mask as 255, which elsewhere is unlabelled."""
    with open_raster(path) as dataset:
        if not dataset.transform.is_identity or dataset.nodata is not None:
            return False
        return bool(np.isin(dataset.read(1), (0, 255)).all())


def _pictures_and_masks(data: TrainingData) -> Iterator[tuple[ImageSource, str]]:
    if len(data.images) != len(data.labels) or not all(Path(i.path).is_dir() for i in data.images):
        raise TidewoodError("Give one folder of pictures (--image) for each folder of labels.")
    for source, folder in zip(data.images, data.labels, strict=True):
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
