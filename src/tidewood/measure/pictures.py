"""Draw a class map over its imagery."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from affine import Affine
from PIL import Image
from rasterio import warp
from rasterio.windows import Window

from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery import ImageSource, open_scene
from tidewood.imagery.files import DEGREES
from tidewood.measure import pages
from tidewood.measure.layout import NOT_OBSERVED_CLASS
from tidewood.measure.maps import UNOBSERVED, Map, Values
from tidewood.measure.runs import Runs
from tidewood.measure.tally import windows_with_progress
from tidewood.measure.zones import Zones
from tidewood.rasters import OTHER, MapClass

LONGEST_SIDE = 1400
OPACITY = 0.8
# Green classes do not show on green imagery, so it is washed out.
SATURATION = 0.35
MOST_LEGEND_ENTRIES = 20
MOST_ZONE_LABELS = 30
TRUE_COLOUR = ("red", "green", "blue")


@dataclass(frozen=True)
class Backdrop:
    image: ImageSource | None
    zones: Zones | None
    _photographs: dict[Grid, Image.Image] = field(default_factory=dict)

    def photograph(self, grid: Grid) -> Image.Image | None:
        if self.image and grid not in self._photographs:
            self._photographs[grid] = _photograph(self.image, grid)
        return self._photographs.get(grid)


class Overview:
    """Every so-manyth pixel of a map, gathered by window so that memory stays flat."""

    def __init__(self, full: Grid) -> None:
        self._step = step = math.ceil(max(full.width, full.height) / LONGEST_SIDE)
        width, height = math.ceil(full.width / step), math.ceil(full.height / step)
        transform = full.transform @ Affine.scale(step)
        self.values = self._as_stored = np.empty((height, width), np.int32)
        if transform.determinant > 0:  # Its rows run north, which would show it mirrored.
            transform, self.values = transform @ Affine(1, 0, 0, 0, -1, height), self.values[::-1]
        self.grid = Grid(full.crs, transform, width, height)

    @classmethod
    def of(cls, source: Map) -> "Overview":
        overview = cls(source.grid)
        for window in windows_with_progress(source.grid):
            overview.add(window, source.runs(window))
        return overview

    def add(self, window: Window, runs: Runs) -> None:
        rows, columns = (
            np.arange(math.ceil(start / self._step), math.ceil(end / self._step))
            for start, end in window.toranges()
        )
        row_starts = (rows * self._step - window.row_off) * window.width
        pixels = row_starts[:, None] + columns * self._step - window.col_off
        self._as_stored[np.ix_(rows, columns)] = runs.at(pixels)


def map_picture(
    overview: Overview, classes: Sequence[MapClass], backdrop: Backdrop, caption: str
) -> pages.MapPicture:
    grid, values = overview.grid, overview.values
    photograph = backdrop.photograph(grid)
    drawn = [c for c in (*classes, NOT_OBSERVED_CLASS) if not photograph or c.value != OTHER]
    colours = _coloured(values, drawn, OPACITY if photograph else 1)
    canvas = photograph.copy() if photograph else Image.new("RGB", colours.size, "white")
    canvas.paste(colours, mask=colours)
    across, down = grid.ground_pixel_size()
    outlines, labels = _zones(backdrop.zones, grid) if backdrop.zones else ([], [])
    place, north = _place(grid)
    return pages.MapPicture(
        pages.Picture.of_image(canvas, f"{caption} {place}", photograph is not None),
        size=canvas.size,
        aspect=grid.width * across / (grid.height * down),
        legend=[(entry.name, entry.colour) for entry in drawn[:MOST_LEGEND_ENTRIES]],
        outlines=outlines,
        labels=labels,
        scale=_scale(grid.width * across),
        north=north,
    )


def _coloured(values: Values, classes: Sequence[MapClass], opacity: float) -> Image.Image:
    runs = Runs.of(values)
    colours = np.zeros((len(runs.values), 4), np.uint8)
    for entry in classes:
        colours[runs.values == entry.value] = (*bytes.fromhex(entry.colour[1:]), 255 * opacity)
    pixels = np.repeat(colours, runs.lengths, axis=0).reshape(*values.shape, 4)
    # Stripes tell ground that was not observed from grey water and mud.
    rows, columns = np.nonzero(values == UNOBSERVED)
    period = max(values.shape) // 80 + 2
    striped = (rows + columns) % period <= period // 5
    pixels[rows[striped], columns[striped]] = 255
    return Image.fromarray(pixels)


def _photograph(image: ImageSource, grid: Grid) -> Image.Image:
    """In true colour, or else in the first bands."""
    with open_scene(image, log=False) as scene:
        names = TRUE_COLOUR if set(TRUE_COLOUR) <= set(scene.bands) else scene.bands[:3]
    with open_scene(image, names if len(names) == 3 else names[:1], log=False) as scene:
        bands, valid = scene.read(grid.window, grid)
    if not valid.any():
        raise TidewoodError(
            "{path} shows none of the map's ground; choose the imagery of this map.",
            path=image.path,
        )
    some = np.flatnonzero(valid)[:: 1 + valid.sum() // 50_000]
    dark, bright = np.percentile(bands.reshape(len(bands), -1)[:, some], [0.5, 98]).tolist()
    stretched = ((bands - dark) / (bright - dark or 1)).clip(0, 1) ** 0.7
    grey = stretched.mean(axis=0)
    washed = 0.15 + 0.85 * (grey + SATURATION * (stretched - grey))
    levels = (255 * np.where(valid, washed, 1)).astype(np.uint8)
    return Image.merge("RGB", [Image.fromarray(band) for band in levels] * (3 // len(levels)))


def _zones(zones: Zones, grid: Grid) -> tuple[list[list[float]], list[tuple[float, float, str]]]:
    """Rings, and where to write each name, in pixels."""
    import shapely

    shapes = zones.in_pixels(grid)
    rings = shapely.get_rings(shapely.get_parts(shapely.simplify(shapes, 0.3)))
    on_map = np.flatnonzero(~shapely.is_empty(shapes))
    labelled = on_map if len(on_map) <= MOST_ZONE_LABELS else on_map[:0]
    middles = {index: shapes[index].point_on_surface() for index in labelled}
    labels = [(middle.x, middle.y, zones.names[index][:30]) for index, middle in middles.items()]
    return [shapely.get_coordinates(ring).round(1).ravel().tolist() for ring in rings], labels


def _scale(width_metres: float) -> tuple[float, str]:
    most = width_metres / 4
    power = 10 ** math.floor(math.log10(most))
    metres = max(factor * power for factor in (1, 2, 5) if factor * power <= most)
    return metres / width_metres, f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"


def _place(grid: Grid) -> tuple[str, float]:
    """Where the map is, and the degrees clockwise from its top to north."""
    middle = (grid.width / 2, grid.height / 2)
    steps = [grid.transform @ (middle[0] + x, middle[1] - y) for x, y in ((0, 0), (1, 0), (0, 1))]
    longitudes, latitudes = warp.transform(grid.crs, DEGREES, *zip(*steps, strict=True))
    rightward, upward = (np.array(latitudes[1:]) - latitudes[0]) / grid.ground_pixel_size()
    longitude, latitude = (longitudes[0] + 180) % 360 - 180, latitudes[0]
    return (
        f"Centred on {abs(latitude):.3f}°{'NS'[latitude < 0]}, "
        f"{abs(longitude):.3f}°{'EW'[longitude < 0]}."
    ), math.degrees(math.atan2(rightward, upward))
