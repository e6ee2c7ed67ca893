"""Draw a class map over its imagery."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from affine import Affine

from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery import ImageSource, open_scene
from tidewood.measure import pages
from tidewood.measure.area import earth_of
from tidewood.measure.layout import NOT_OBSERVED_CLASS
from tidewood.measure.maps import UNOBSERVED, WINDOW_SIZE, Map, Values
from tidewood.measure.placement import middle_of
from tidewood.measure.tally import windows_with_progress
from tidewood.measure.zones import Zones
from tidewood.rasters import OTHER, MapClass

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LONGEST_SIDE = 1400
OPACITY = 0.8
# Green classes do not show on green imagery, so it is washed out.
SATURATION = 0.35
MOST_LEGEND_ENTRIES = 20
MOST_ZONE_LABELS = 30
TRUE_COLOUR = ("red", "green", "blue")
_LABEL_BOX = {"facecolor": "white", "alpha": 0.8, "edgecolor": "none", "pad": 1.5}


@dataclass(frozen=True)
class Backdrop:
    image: ImageSource | None
    zones: Zones | None
    _photographs: dict[Grid, np.ndarray] = field(default_factory=dict)

    def photograph(self, grid: Grid) -> np.ndarray | None:
        if self.image and grid not in self._photographs:
            self._photographs[grid] = _photograph(self.image, grid)
        return self._photographs.get(grid)


def map_picture(
    source: Map, classes: Sequence[MapClass], backdrop: Backdrop, caption: str
) -> pages.Picture:
    from matplotlib.patches import Patch

    grid, values = _overview(source)
    photograph = backdrop.photograph(grid)
    drawn = [c for c in (*classes, NOT_OBSERVED_CLASS) if photograph is None or c.value != OTHER]
    canvas = np.ones((*values.shape, 3), np.float32) if photograph is None else photograph.copy()
    opacity = 1 if photograph is None else OPACITY
    for entry in drawn:
        colour = np.array([*bytes.fromhex(entry.colour[1:])], np.float32) / 255
        inside = values == entry.value
        canvas[inside] += opacity * (colour - canvas[inside])
    # Stripes tell ground that was not observed from grey water and mud.
    rows, columns = np.ogrid[: grid.height, : grid.width]
    period = max(values.shape) // 80 + 2
    canvas[(values == UNOBSERVED) & ((rows + columns) % period <= period // 5)] = 1
    across, down = grid.ground_pixel_size()
    height = pages.PAGE_INCHES * grid.height * down / (grid.width * across)
    with pages.plotting(float(np.clip(height, 1.5, 6)) + 0.4) as figure:
        axes = figure.subplots()
        extent = (0, grid.width, grid.height, 0)
        axes.imshow((canvas * 255).astype(np.uint8), extent=extent, aspect=down / across)
        axes.set_axis_off()
        axes.autoscale(False)
        if grid.transform.determinant > 0:  # Its rows run north, which would show it mirrored.
            axes.invert_yaxis()
        if backdrop.zones:
            _draw_zones(axes, backdrop.zones, grid)
        _draw_scale(axes, grid.width, across)
        place = _draw_north(axes, grid)
        handles = [
            Patch(fc=c.colour, ec="white", label=c.name, hatch="////" * (c.value == UNOBSERVED))
            for c in drawn[:MOST_LEGEND_ENTRIES]
        ]
        figure.legend(handles=handles, loc="outside lower center", ncols=6)
        return pages.Picture.of(figure, f"{caption} {place}", photograph is not None)


def _overview(source: Map) -> tuple[Grid, Values]:
    """Every so-manyth pixel, read by window so that memory stays flat."""
    full = source.grid
    step = math.ceil(max(full.width, full.height) / LONGEST_SIDE)
    width, height = math.ceil(full.width / step), math.ceil(full.height / step)
    values = np.empty((height, width), np.int32)
    for window in windows_with_progress(full, max(1, WINDOW_SIZE // step) * step):
        part = source.read(window)[::step, ::step]
        top, left = window.row_off // step, window.col_off // step
        values[top : top + part.shape[0], left : left + part.shape[1]] = part
    return Grid(full.crs, full.transform @ Affine.scale(step), width, height), values


def _photograph(image: ImageSource, grid: Grid) -> np.ndarray:
    """(row, column, colour) from 0 to 1: true colour, or else the first bands."""
    with open_scene(image, log=False) as scene:
        names = TRUE_COLOUR if set(TRUE_COLOUR) <= set(scene.bands) else scene.bands[:3]
    with open_scene(image, names if len(names) == 3 else names[:1], log=False) as scene:
        bands, valid = scene.read(grid.window, grid)
    if not valid.any():
        raise TidewoodError(
            "{path} shows none of the map's ground; choose the imagery of this map.",
            path=image.path,
        )
    dark, bright = np.percentile(bands[:, valid][:, :: 1 + valid.size // 50_000], [0.5, 98])
    stretched = ((bands - np.float32(dark)) / np.float32(bright - dark or 1)).clip(0, 1) ** 0.7
    grey = stretched.mean(axis=0)
    stretched = 0.15 + 0.85 * (grey + SATURATION * (stretched - grey))
    return np.stack([*np.where(valid, stretched, 1)] * (3 // len(bands)), axis=-1)


def _draw_zones(axes: "Axes", zones: Zones, grid: Grid) -> None:
    from matplotlib.collections import LineCollection

    shapes = zones.on(grid).shapes
    rings = shapely.get_rings(shapely.get_parts(shapely.simplify(shapes, 0.3)))
    lines = [shapely.get_coordinates(ring) for ring in rings]
    for colour, width in (("white", 1.4), ("black", 0.6)):
        axes.add_collection(LineCollection(lines, colors=colour, linewidths=width))
    on_map = np.flatnonzero(~shapely.is_empty(shapes))
    for index in on_map if len(on_map) <= MOST_ZONE_LABELS else ():
        middle = shapes[index].point_on_surface()
        name = zones.names[index][:30]
        axes.text(middle.x, middle.y, name, ha="center", size=7, bbox=_LABEL_BOX, clip_on=True)


def _draw_scale(axes: "Axes", width: int, metres_per_pixel: float) -> None:
    from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

    most = width * metres_per_pixel / 4
    power = 10 ** math.floor(math.log10(most))
    metres = max(factor * power for factor in (1, 2, 5) if factor * power <= most)
    label = f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"
    bar = AnchoredSizeBar(axes.transData, metres / metres_per_pixel, label, "lower left", 0.4, 0.6)
    axes.add_artist(bar)


def _draw_north(axes: "Axes", grid: Grid) -> str:
    """Also says where the map is."""
    transform = earth_of(grid).to_degrees.transform
    middle = np.array([grid.width / 2, grid.height / 2])
    longitude, latitude = middle_of(grid)
    northward = ~grid.transform @ transform(longitude, latitude + 1e-4, direction="INVERSE")
    right, down = (northward - middle) * grid.ground_pixel_size()
    angle = math.degrees(math.atan2(-right, -down if axes.yaxis_inverted() else down))
    place: dict[str, Any] = {"ha": "center", "va": "center", "transform": axes.transAxes}
    axes.text(0.96, 0.93, "↑\nN", rotation=angle, weight="bold", bbox=_LABEL_BOX, **place)
    longitude = (longitude + 180) % 360 - 180
    return (
        f"Centred on {abs(latitude):.3f}°{'NS'[latitude < 0]}, "
        f"{abs(longitude):.3f}°{'EW'[longitude < 0]}."
    )
