"""What the user brings, and which labels and height belong to which image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery import ImageSource, open_scene
from tidewood.imagery.resampling import footprint
from tidewood.training.classes import BACKGROUND_LABELS, Vocabulary, parse_classes
from tidewood.training.labelme import is_labelme, labelme_labels
from tidewood.training.labels import Labels, RasterLabels, area_labels, layer_labels, layer_name
from tidewood.training.pictures import PICTURES, is_black_and_white, is_located, pictures_and_masks
from tidewood.vectors import VectorSource

EVERYWHERE = "all"
# Of an image. Height rasters that add less than this to the best one only touch its edge.
NEGLIGIBLE_SHARE = 0.05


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
    sources, paths = data.images, data.labels
    if paired := all(Path(path).is_dir() and not _is_layer(path) for path in paths):
        sources, paths = zip(*pictures_and_masks(sources, paths), strict=True)
    sources = tuple(_with_position(source, pixel_size) for source in sources)
    grids = [_grid(source) for source in sources]
    located = [source.assumed_pixel_size is None for source in sources]
    paired = paired or _paired_in_order(data, grids, all(located))
    matcher = _Matcher(data, paths, vocabulary)
    return [
        LabelledImage(
            replace(source, height=matcher.height(source, grid, index)),
            grid,
            {path: matcher.labels(path, grid) for path in ([paths[index]] if paired else paths)},
            matcher.surveyed(grid),
            located[index],
        )
        for index, (source, grid) in enumerate(zip(sources, grids, strict=True))
    ]


def _paired_in_order(data: TrainingData, grids: list[Grid], located: bool) -> bool:
    """Labels normally go wherever they fall. Two dates of one place, or photographs, cannot."""
    as_many = len(data.labels) == len(grids)
    if not (located or as_many):
        raise TidewoodError("Give each photograph its own labels, in the same order.")
    names = {layer_name(VectorSource.parse(path)).casefold() for path in data.labels}
    by_class = names <= {*parse_classes(data.classes), *BACKGROUND_LABELS}
    if located and (by_class or not as_many or _apart(grids)):
        return False
    for image, labels in zip(data.images, data.labels, strict=True):
        feedback.info("{labels} holds the labels of {image}.", labels=labels, image=image.path)
    return True


class _Matcher:
    """Reads each layer once for each CRS, however many images there are."""

    def __init__(self, data: TrainingData, paths: Sequence[str], vocabulary: Vocabulary) -> None:
        self.data = data
        self.vocabulary = vocabulary
        wanted = parse_classes(data.classes)
        self._layer = cache(
            partial(layer_labels, field=data.class_field, wanted=wanted, vocabulary=vocabulary)
        )
        self._area = cache(area_labels)
        self._height_grid = cache(lambda path: _grid(ImageSource(path, {"height": 1})))
        masks = (path for path in paths if not (is_labelme(Path(path)) or _is_layer(path)))
        self._keeps_255 = "255" in wanted or all(map(is_black_and_white, masks))

    def labels(self, path: str, grid: Grid) -> Labels:
        if is_labelme(Path(path)):
            return labelme_labels(Path(path), grid, self.vocabulary)
        if _is_layer(path):
            return self._layer(VectorSource.parse(path), grid.crs)
        return RasterLabels(path, grid, self.vocabulary, self._keeps_255)

    def surveyed(self, grid: Grid) -> Labels | None:
        if not self.data.surveyed or self.data.surveyed_everywhere:
            return None
        return self._area(VectorSource.parse(self.data.surveyed), grid.crs)

    def height(self, image: ImageSource, grid: Grid, index: int) -> str | Path | None:
        """The one that covers most of the image; of equals, the one in the image's own place."""
        paths = self.data.heights
        if len(paths) <= 1:
            return next(iter(paths), image.height)
        turned = paths[index:] + paths[:index]
        shares = {path: _covered(grid, self._height_grid(path)) for path in turned}
        best = max(shares, key=shares.__getitem__)
        if min(sum(shares.values()), 1) - shares[best] > NEGLIGIBLE_SHARE:
            raise TidewoodError(
                "Several height rasters each cover a part of {image}; merge them into one, or "
                "give the folder that holds them.",
                image=image.path,
            )
        return best


def _with_position(source: ImageSource, pixel_size: float | None) -> ImageSource:
    if is_located(source.path):
        return source
    if not pixel_size:
        raise TidewoodError(
            "{path} has no position, so give the metres that a pixel covers as --pixel-size.",
            path=source.path,
        )
    return replace(source, assumed_pixel_size=pixel_size)


def _grid(source: ImageSource) -> Grid:
    with open_scene(source, log=False) as scene:
        return scene.grid


def _covered(image: Grid, by: Grid) -> float:
    window = footprint(by, image)
    return window.width * window.height / (image.width * image.height) if window else 0.0


def _apart(grids: list[Grid]) -> bool:
    return all(_covered(a, b) < 0.5 for index, a in enumerate(grids) for b in grids[:index])


def _is_layer(path: str) -> bool:
    source = VectorSource.parse(path)
    if source.path.suffix.lower() in PICTURES:
        return False
    if source.path.is_dir():
        return source.path.suffix.lower() == ".gdb"
    import pyogrio  # It brings pandas, which label rasters do without.
    from pyogrio.errors import DataSourceError

    try:
        return len(pyogrio.list_layers(source.path)) > 0
    except DataSourceError:
        return False
