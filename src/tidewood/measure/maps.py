"""Read anyone's class or probability raster by window, on its own grid or on another."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.io import DatasetReader
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from tidewood import rasters
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery import files
from tidewood.measure.runs import Runs, run_starts
from tidewood.rasters import NOT_OBSERVED, OTHER, MapClass

# Other people's rasters may use 255, or any other small number, as a class.
UNOBSERVED = int(np.iinfo(np.int32).min)
# Files lose their nodata tag on the way, but nobody numbers a class so. 255 can be either.
FILLS = {-9999, -32768, 65535}
LARGEST_CLASS = 1 << 30
WINDOW_SIZE = 512
PROBABILITY_TOLERANCE = 0.02
ALIGNED_PIXELS = 1e-3

Values = NDArray[np.int32]


@dataclass(frozen=True)
class MapSource:
    path: str  # as GDAL takes it
    crs: str | None = None
    nodata: float | None = None
    band: int | None = None
    names: Mapping[int, str] = field(default_factory=dict)
    # The stored value that means certainty, for probabilities kept as 0-100 or 0-255.
    probability_scale: float | None = None


@contextmanager
def open_map(source: MapSource) -> Iterator["Map"]:
    with ExitStack() as stack:
        yield Map(source, stack.enter_context(files.open_raster(source.path)), stack)


def read_runs(maps: Sequence["Map"], window: Window) -> list[Runs]:
    """Of maps on one grid, cut so that they have the same runs."""
    layers = [each._layers(window) for each in maps]
    starts = run_starts(*(layer for own in layers for layer in own))
    return [
        Runs(own[0].shape, starts, each._classes_of(*(layer.take(starts) for layer in own)))
        for each, own in zip(maps, layers, strict=True)
    ]


class Map:
    """Class values, with `UNOBSERVED` for nodata. Probabilities give their likeliest class."""

    def __init__(self, source: MapSource, dataset: DatasetReader, stack: ExitStack) -> None:
        self.source = source
        self.name = files.display_name(source.path)
        crs = files.parse_crs(source.crs) if source.crs else files.stated_crs(dataset)
        self.grid = Grid.checked(source.path, crs, dataset.transform, *dataset.shape[::-1])
        self.files = files.files_behind(dataset)
        self.provenance = rasters.read_provenance(dataset)
        self.made_from = [entry.get("name", "") for entry in self.provenance.get("inputs", [])]
        self._dataset, self._stack = dataset, stack
        self._offset = (0, 0)
        self._recoding: dict[int, int] = {}
        self._bands = self._choose_bands()
        # A value that the user names is a class, even if the file calls it nodata.
        tagged = {dataset.nodatavals[self._bands[0] - 1]} - source.names.keys()
        self._nodata = {value for value in (*tagged, source.nodata) if value is not None}
        # Not so once a user has hidden a class, as QGIS's transparency settings do.
        self.is_as_written = (
            bool(self.provenance) and dataset.driver == "GTiff" and self._nodata == {NOT_OBSERVED}
        )
        # The value to name "other" in a mask. In our maps and QGIS's VRTs, nodata is cloud too.
        is_plain = not self.provenance and dataset.driver != "VRT" and source.nodata is None
        nameable = (int(value) for value in self._nodata if abs(value) < LARGEST_CLASS)
        self.likely_background = next(nameable, OTHER) if is_plain else OTHER
        self._scale = dataset.scales[self._bands[0] - 1]
        if source.probability_scale:
            self._scale = 1 / source.probability_scale
        self.is_probability = self._holds_probabilities()
        self._palette = {}
        with suppress(ValueError):
            self._palette = dataset.colormap(self._bands[0])
        self.legend = {entry.value: entry for entry in self._stored_legend()}
        self._band_values = np.array(list(self.legend), np.int32)
        if not self.is_probability:
            self._nodata |= (FILLS | {NOT_OBSERVED} if self.legend else FILLS) - source.names.keys()
        for value, name in source.names.items():
            self.legend[value] = MapClass(value, name, self.describe(value).colour)

    def describe(self, value: int) -> MapClass:
        if value in self.legend:
            return self.legend[value]
        if value in self._palette:
            colour = "#" + bytes(self._palette[value][:3]).hex()
        else:
            colours = rasters.CLASS_COLOURS
            colour = colours[(value - 1) % len(colours)] if value else rasters.OTHER_COLOUR
        return MapClass(value, f"class {value}", colour)

    def classes(self, found: Iterable[int]) -> list[MapClass]:
        """The named classes and those `found` in the pixels, in order."""
        return [self.describe(value) for value in sorted({*self.legend, *found} - {UNOBSERVED})]

    def read(self, window: Window) -> Values:
        return self.runs(window).pixels()

    def runs(self, window: Window) -> Runs:
        return read_runs([self], window)[0]

    def read_probabilities(self, window: Window) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """One layer for each class of the legend, 0 where not observed; and where is observed."""
        stored, observed = self._read(window)
        observed &= self._is_data(stored)
        layers = np.where(observed, stored, 0).astype(np.float32) * np.float32(self._scale)
        if len(layers) == 1:
            layers = np.stack([observed - layers[0], layers[0]])
        else:
            observed &= layers.any(axis=0)
        total = layers.sum(axis=0)
        if layers.min() < -PROBABILITY_TOLERANCE or (
            np.abs(total - observed).max() > PROBABILITY_TOLERANCE
        ):
            raise TidewoodError(
                "{path} holds neither whole class numbers nor probabilities that add up to 1; "
                "choose a classified map, or give its band, nodata value or probability scale.",
                path=self.source.path,
            )
        return layers.clip(0) / np.where(observed, total, 1), observed

    def on(self, grid: Grid) -> "Map":
        """This map on another grid, by nearest neighbour, and unobserved beyond its edges."""
        moved = copy.copy(self)
        moved.grid = grid
        if offset := self.offset_of(grid):
            moved._offset = offset
            return moved
        moved._dataset = self._stack.enter_context(
            WarpedVRT(
                self._dataset,
                src_crs=self.grid.crs,
                src_nodata=None,
                crs=grid.crs,
                transform=grid.transform,
                width=grid.width,
                height=grid.height,
                dtype="float64",
                nodata=np.nan,
                tolerance=0.01,
            )
        )
        return moved

    def recoded(self, recoding: Mapping[int, int], legend: Mapping[int, MapClass]) -> "Map":
        changed = copy.copy(self)
        changed.legend = dict(legend)
        holds_only_its_legend = self.legend and not self.source.names
        if not holds_only_its_legend or any(old != new for old, new in recoding.items()):
            changed._recoding = dict(recoding)
        return changed

    def unnamed_value(self, value: int) -> TidewoodError:
        return TidewoodError(
            "{name} holds the value {value}, which has no class; make it nodata, or name it, as in "
            "{value}=mangrove.",
            name=self.name,
            value=value,
        )

    def offset_of(self, grid: Grid) -> tuple[int, int] | None:
        """Where `grid` starts in this map, if its pixels are this map's own."""
        if grid.crs != self.grid.crs:
            return None
        corners = np.array([[0, grid.width, 0], [0, 0, grid.height]])
        shifts = np.array(~self.grid.transform @ grid.transform @ tuple(corners)) - corners
        offset = shifts[:, :1].round()
        if np.abs(shifts - offset).max() > ALIGNED_PIXELS:
            return None
        return int(offset[0, 0]), int(offset[1, 0])

    def _recoded(self, values: Values) -> Values:
        """Naming only 95 "mangrove" in a land-cover map says that all the rest is "other"."""
        is_open = (values == UNOBSERVED) | (values == NOT_OBSERVED) | (OTHER in self._recoding)
        recoded = np.where(is_open, UNOBSERVED, OTHER).astype(np.int32)
        for old, new in self._recoding.items():
            recoded[values == old] = new
        if (strays := values[(recoded == UNOBSERVED) & (values != UNOBSERVED)]).size:
            raise self.unnamed_value(int(strays[0]))
        return recoded

    def _layers(self, window: Window) -> list[np.ndarray]:
        """The pixels that decide the classes; and their mask, if it hides any."""
        if self.is_probability:
            layers, observed = self.read_probabilities(window)
            return [self._band_values[layers.argmax(axis=0)], observed]
        stored, unmasked = self._read(window)
        return [stored[0]] if unmasked.all() else [stored[0], unmasked]

    def _classes_of(self, stored: np.ndarray, unmasked: np.ndarray | bool = True) -> Values:
        observed = unmasked & (self.is_probability or self._is_data(stored[None]))
        with np.errstate(invalid="ignore"):
            values = np.where(observed, stored.astype(np.int32), UNOBSERVED)
        return self._recoded(values) if self._recoding else values

    def _is_data(self, stored: np.ndarray) -> np.ndarray:
        """False for nodata, NaN, and fills like -3.4e38. Bands come first in `stored`."""
        is_data = np.logical_and.reduce((stored > -LARGEST_CLASS) & (stored < LARGEST_CLASS))
        for nodata in self._nodata:
            # As an integer, the comparison does not turn every value into a float first.
            exact = int(nodata) if stored.dtype.kind != "f" and nodata % 1 == 0 else nodata
            with np.errstate(over="ignore"):
                is_data &= (stored != exact).any(axis=0)
        return is_data

    def _read(self, window: Window) -> tuple[np.ndarray, NDArray[np.bool_]]:
        """The stored bands, and where they lie inside the raster and its mask."""
        left, top = window.col_off + self._offset[0], window.row_off + self._offset[1]
        rows = np.clip([top, top + window.height], 0, self._dataset.height)
        columns = np.clip([left, left + window.width], 0, self._dataset.width)
        shape = (window.height, window.width)
        if rows[0] == rows[1] or columns[0] == columns[1]:
            return np.zeros((len(self._bands), *shape), np.uint8), np.zeros(shape, bool)
        stored, observed = self._read_inside(Window.from_slices(tuple(rows), tuple(columns)))
        if observed.shape == shape:
            return stored, observed
        padding = [
            (rows[0] - top, top + window.height - rows[1]),
            (columns[0] - left, left + window.width - columns[1]),
        ]
        return np.pad(stored, [(0, 0), *padding]), np.pad(observed, padding)

    def _read_inside(self, window: Window) -> tuple[np.ndarray, NDArray[np.bool_]]:
        dataset, band = self._dataset, self._bands[0]
        with files.reading(self.source.path):
            stored = dataset.read(self._bands, window=window)
            if MaskFlags.per_dataset in dataset.mask_flag_enums[band - 1]:
                return stored, dataset.read_masks(band, window=window) > 0
        return stored, np.ones(stored.shape[1:], bool)

    def _choose_bands(self) -> list[int]:
        dataset, band = self._dataset, self.source.band
        if band is None:
            kinds = zip(dataset.indexes, dataset.colorinterp, strict=True)
            return [index for index, kind in kinds if kind != ColorInterp.alpha]
        if band not in dataset.indexes:
            raise TidewoodError(
                "{path} has no band {band}; choose one from 1 to {count}.",
                path=self.source.path,
                band=band,
                count=dataset.count,
            )
        return [band]

    def _holds_probabilities(self) -> bool:
        if len(self._bands) > 1 or self._scale != 1 or self.source.probability_scale:
            return True
        if np.dtype(self._dataset.dtypes[self._bands[0] - 1]).kind != "f":
            return False
        # Raster calculators store class numbers as floats.
        windows = (self._read(window) for window in self.grid.windows(WINDOW_SIZE))
        return any((each[0][kept & self._is_data(each)] % 1).any() for each, kept in windows)

    def _stored_legend(self) -> list[MapClass]:
        if not self.is_probability:
            return rasters.read_legend(self._dataset)
        names = [self._dataset.descriptions[band - 1] for band in self._bands]
        if len(names) == 1:
            return rasters.legend(["other", names[0] or "class 1"])
        if names[0] in ("other", None):
            return rasters.legend([name or f"class {i}" for i, name in enumerate(names)])
        # Species probabilities have no background.
        return rasters.legend(["", *(name or f"class {i}" for i, name in enumerate(names, 1))])[1:]
