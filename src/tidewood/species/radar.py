"""Sentinel-1 and quad-pol radar as linear power, read by window."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from affine import Affine
from rasterio.io import DatasetReader
from rasterio.windows import Window

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery.files import display_name, open_raster, reading
from tidewood.imagery.resampling import Pixels
from tidewood.imagery.sampling import spread_windows
from tidewood.language import translated
from tidewood.species import polarimetry

SENTINEL1_FEATURES = ("S1_VV", "S1_VH")
QUAD_POL_FEATURES = (*polarimetry.CHANNELS, *polarimetry.DECOMPOSITIONS)
T3_SUFFIXES = (".bin", ".img", ".tif", ".tiff")
# Calibrated backscatter has its median in this range, in dB.
PLAUSIBLE_DECIBELS = (-50.0, 5.0)
# Beyond these, a value in dB stands for nodata.
DECIBEL_LIMITS = (-90.0, 60.0)
FILTER_WINDOW = 256


@dataclass(frozen=True)
class Speckle:
    # Rows and columns that are averaged into one pixel.
    multilook: tuple[int, int] = (1, 1)
    refined_lee: bool = True
    # Of the input, before `multilook`.
    looks: float = 1.0


@dataclass(frozen=True)
class Radar:
    name: str
    features: Sequence[str]
    # Its CRS is None while the radar is in its own geometry.
    grid: Grid
    read: Callable[[Window], Pixels]
    files: list[str]
    description: Mapping[str, object]


@dataclass(frozen=True)
class _Band:
    dataset: DatasetReader
    index: int

    @property
    def is_complex(self) -> bool:
        return bool(self.dataset.dtypes[self.index - 1].startswith("complex"))

    def read(self, window: Window) -> np.ndarray:
        """NaN where there is no data."""
        with reading(self.dataset.name):
            stored = self.dataset.read(self.index, window=window, masked=True)
        values = stored.astype(np.complex64 if self.is_complex else np.float32).filled(np.nan)
        return values * self.dataset.scales[self.index - 1] + self.dataset.offsets[self.index - 1]


def open_sentinel1(paths: Sequence[str], stack: ExitStack) -> Radar:
    """One raster with VV and VH, or one for each; in linear power or dB."""
    bands = _bands_of(paths, stack)
    name = display_name(paths[0])
    named = _by_polarisation(bands)
    if any(band.is_complex for band in bands) or not (
        {"VV", "VH"} <= set(named) or (len(bands) == 2 and not named)
    ):
        raise TidewoodError(
            "{name} does not hold Sentinel-1 backscatter in VV and VH; give one raster with both "
            "bands, or two rasters with VV and VH in their names.",
            name=name,
        )
    chosen = [named["VV"], named["VH"]] if named else bands
    grid = _common_grid(chosen)
    require_geocoded(name, grid)
    in_decibels, medians = zip(*(_units(band) for band in chosen), strict=True)
    # A file called vv_vh.tif need not hold them in that order.
    if not named or (len(paths) == 1 and not any(bands[0].dataset.descriptions)):
        if medians[0] < medians[1]:
            chosen, in_decibels = chosen[::-1], in_decibels[::-1]
        feedback.info("The bands of {name} have no names, so the stronger is VV.", name=name)
    units = "dB" if in_decibels[0] else "linear power"
    feedback.info(
        "{name} is read as {units}.",
        name=name,
        units=units if in_decibels[0] else translated("linear power"),
    )

    def read(window: Window) -> Pixels:
        pairs = zip(chosen, in_decibels, strict=True)
        return _observed(np.array([_power(band.read(window), db) for band, db in pairs]))

    description = {"name": name, "units": units}
    return Radar(name, SENTINEL1_FEATURES, grid, read, _files(chosen), description)


def open_quad_pol(paths: Sequence[str], speckle: Speckle, stack: ExitStack) -> Radar:
    """Complex HH, HV, VH and VV in one raster or four; or a T3 folder, or any file in one."""
    first = Path(paths[0])
    to_planes: Callable[[np.ndarray], np.ndarray]
    if first.is_dir() or re.fullmatch(r"T[123]{2}(_real|_imag)?", first.stem, re.IGNORECASE):
        folder = first if first.is_dir() else first.parent
        if any(folder not in (Path(path), Path(path).parent) for path in paths):
            raise TidewoodError("Two quad-pol scenes were given; keep the T3 folder or the other.")
        name, to_planes = folder.name, polarimetry.planes_from_t3
        bands = _bands_of([_t3_file(folder, element) for element in polarimetry.T3_ELEMENTS], stack)
    else:
        name, to_planes = display_name(paths[0]), polarimetry.planes_from_channels
        bands = _channels(name, _bands_of(paths, stack))
    source = _common_grid(bands)
    rows, columns = speckle.multilook
    transform = source.transform @ Affine.scale(columns, rows)
    grid = Grid(source.crs, transform, source.width // columns, source.height // rows)
    if not (grid.width and grid.height):
        raise TidewoodError("{name} is smaller than one multi-look; use fewer looks.", name=name)

    def filtered(window: Window) -> np.ndarray:
        reach = polarimetry.LEE_REACH
        left, top, width, height = map(int, window.flatten())
        wider = Window(left - reach, top - reach, width + 2 * reach, height + 2 * reach)
        x, y, across, down = map(int, wider.intersection(grid.window).flatten())
        looked_at = Window(x * columns, y * rows, across * columns, down * rows)
        planes = to_planes(np.array([band.read(looked_at) for band in bands]))
        # Radar processors fill the ground outside the swath with zeros.
        planes[:, ~planes.any(axis=0)] = np.nan
        planes = polarimetry.multilook(planes, rows, columns)
        if speckle.refined_lee:
            planes = polarimetry.refined_lee(planes, speckle.looks * rows * columns)
        return planes[:, top - y : top - y + height, left - x : left - x + width]

    def read(window: Window) -> Pixels:
        # In pieces, so that memory does not grow with the number of looks.
        planes = np.empty((len(polarimetry.PLANES), window.height, window.width), np.float32)
        for part in grid.crop(window).windows(max(FILTER_WINDOW // max(rows, columns), 32)):
            left, top = window.col_off + part.col_off, window.row_off + part.row_off
            planes[:, *part.toslices()] = filtered(Window(left, top, part.width, part.height))
        return _observed(polarimetry.powers(planes))

    return Radar(
        name, QUAD_POL_FEATURES, grid, read, _files(bands), {"name": name, **vars(speckle)}
    )


def require_geocoded(name: str, grid: Grid) -> None:
    if not grid.crs:
        raise TidewoodError(
            "{name} is not geocoded, so it cannot be stacked with other imagery; terrain-correct "
            "it first, for example in SNAP.",
            name=name,
        )


def _bands_of(paths: Sequence[str], stack: ExitStack) -> list[_Band]:
    datasets = [stack.enter_context(open_raster(path)) for path in paths]
    return [_Band(dataset, index) for dataset in datasets for index in dataset.indexes]


def _by_polarisation(bands: Sequence[_Band]) -> dict[str, _Band]:
    """By a band's description, or else by its file's name if that lists one for each band."""

    def listed(text: str) -> list[str]:
        return re.findall(r"(?<![A-Z])[HV]{2}(?![A-Z])", text.upper())

    named: dict[str, _Band] = {}
    for band in bands:
        found = listed(band.dataset.descriptions[band.index - 1] or "")
        in_name = listed(display_name(band.dataset.name))
        if not any(band.dataset.descriptions) or band.dataset.count == 1:
            found = found or (
                [in_name[band.index - 1]] if len(in_name) == band.dataset.count else []
            )
        if len(found) == 1 and named.setdefault(found[0], band) is not band:
            raise TidewoodError(
                "The radar has several {polarisation} bands; keep one date and one calibration.",
                polarisation=found[0],
            )
    return named


def _channels(name: str, bands: list[_Band]) -> list[_Band]:
    named = _by_polarisation(bands)
    if len(named) < len(polarimetry.CHANNELS) or not all(b.is_complex for b in named.values()):
        raise TidewoodError(
            "{name} does not hold complex channels named HH, HV, VH and VV, whose phase the "
            "decompositions need; give those, named in the bands or the files, or a T3 folder.",
            name=name,
        )
    return [named[channel] for channel in polarimetry.CHANNELS]


def _t3_file(folder: Path, element: str) -> str:
    files = {file.name.casefold(): file for file in folder.glob("*")}
    for suffix in T3_SUFFIXES:
        file = files.get(element.casefold() + suffix)
        headers = {f"{element.casefold()}{ending}.hdr" for ending in ("", suffix)}
        if file and (suffix.startswith(".tif") or headers & set(files)):
            return str(file)
    raise TidewoodError(
        "{path} has no {element}.bin with its .hdr header; choose a whole T3 folder, as PolSARpro "
        "or SNAP writes it.",
        path=folder,
        element=element,
    )


def _common_grid(bands: Sequence[_Band]) -> Grid:
    first = bands[0].dataset
    for band in bands:
        if band.dataset.shape != first.shape or band.dataset.transform != first.transform:
            raise TidewoodError(
                "{first} and {second} are on different grids; give the channels of one scene.",
                first=display_name(first.name),
                second=display_name(band.dataset.name),
            )
    # PolSARpro gives ungeocoded images a made-up UTM position: 1 m pixels from the origin.
    step = first.transform
    if not first.crs or (step.c, step.f, abs(step.a)) == (0, 0, 1):
        return Grid(None, Affine.identity(), first.width, first.height)
    return Grid.of(first)


def _units(band: _Band) -> tuple[bool, float]:
    """Whether the band is in dB, and its median in dB."""
    sample = np.empty(0, np.float32)
    for window in spread_windows(band.dataset):
        values = band.read(window)
        sample = np.append(sample, values[(values != 0) & (values > DECIBEL_LIMITS[0])])
        if sample.size > 1 << 18:
            break
    median = float(np.median(sample)) if sample.size else np.nan
    decibels = median if not median > 0 else 10 * np.log10(median)
    if not PLAUSIBLE_DECIBELS[0] < decibels < PLAUSIBLE_DECIBELS[1]:
        raise TidewoodError(
            "{name} has a median of {median:.4g}, which is neither calibrated linear power nor "
            "dB; calibrate it to sigma or gamma nought first.",
            name=display_name(band.dataset.name),
            median=median,
        )
    return median < 0, decibels


def _power(values: np.ndarray, in_decibels: bool) -> np.ndarray:
    low, high = DECIBEL_LIMITS
    # SNAP writes 0 for nodata in either unit, and does not always declare it.
    values = np.where((values != 0) & (values > low), values, np.nan)
    return 10 ** (np.where(values < high, values, np.nan) / 10) if in_decibels else values


def _observed(power: np.ndarray) -> Pixels:
    valid = np.isfinite(power).all(axis=0)
    return np.where(valid, power, 0).astype(np.float32), valid


def _files(bands: Sequence[_Band]) -> list[str]:
    return [file for band in bands for file in band.dataset.files]
