"""A scene: the chosen bands of a product, in physical units, on the grid of its finest band."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import rasterio
from rasterio.windows import Window

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery import block_cache, radiometry
from tidewood.imagery.clouds import HEART, CloudTest
from tidewood.imagery.discovery import describe, describe_height
from tidewood.imagery.files import display_name, grid_of, open_raster, stated_crs
from tidewood.imagery.layer import Layer
from tidewood.imagery.masks import CLASSIFIERS, DATA_MASK
from tidewood.imagery.names import HEIGHT, has_words
from tidewood.imagery.product import Band, Calibration, Mask, Product
from tidewood.imagery.resampling import AT_ALL_OBSERVED, Pixels, footprint, resample
from tidewood.imagery.sampling import spread_windows, windows_within
from tidewood.imagery.selection import named_bands, select
from tidewood.imagery.source import ImageSource
from tidewood.inference.card import Units

# Metres; -999, -9999 and -99999 are all in use for nodata, not always tagged.
HEIGHT_LIMITS = (-500.0, 9000.0)
SAMPLE_SIZE = 1 << 15
# Sampling looks at a 32nd of the scene, kept between these, and in more than this many places.
SAMPLED_PIXELS = (1 << 19, 1 << 22)
SAMPLED_WINDOWS = 4


class Scene:
    """Use it from one thread at a time, as GDAL requires."""

    def __init__(self, product: Product, bands: list[Band], layers: list[Layer]) -> None:
        self.name = product.name
        self.files = product.files
        self.top_of_atmosphere = product.top_of_atmosphere
        self.bands = [band.name for band in bands]
        self.is_picture = all(band.dtype == "uint8" for band in bands if band.name != HEIGHT)
        self.grid = layers[0].grid
        self._sensor = product.sensor
        self._bands = bands
        self._layers = layers
        self._sample: np.ndarray | None = None
        self._clouds: CloudTest | None = None

    def read(self, window: Window, grid: Grid | None = None) -> Pixels:
        """Float32 (band, row, column), 0 where not valid, and validity (row, column).

        On another `grid`, a pixel is valid if any valid pixel of the scene contributes to it.
        """
        if grid is not None and grid != self.grid:
            count = len(self.bands)
            return resample(
                self.read, count, self.grid, grid, window, repeat=False, observed=AT_ALL_OBSERVED
            )
        block_cache.reserve(self.bytes_to_keep(window.width, window.height))
        values, valid = self._read(window)
        if self._clouds and (cloud := self._clouds.find(values, window, self._read)) is not None:
            valid &= ~cloud
            np.copyto(values, 0, where=cloud)
        return values, valid

    def _read(self, window: Window) -> Pixels:
        values = np.empty((len(self.bands), int(window.height), int(window.width)), np.float32)
        masks = [
            self._read_layer(layer, window, [values[self._bands.index(b)] for b in layer.bands])
            for layer in self._layers
        ]
        if len(masks) == 1:
            return values, masks[0]
        valid = np.logical_and.reduce(masks)
        for layer, mask in zip(self._layers, masks, strict=True):
            if layer.bands and (hidden := mask > valid).any():
                for band in layer.bands:
                    np.copyto(values[self._bands.index(band)], 0, where=hidden)
        return values, valid

    def valid(self, window: Window) -> np.ndarray:
        if self._clouds:
            return self.read(window)[1]
        return np.logical_and.reduce([self._read_layer(la, window, []) for la in self._layers])

    def bytes_to_keep(self, width: float, height: float) -> int:
        """The block cache that lets windows of this size decode nothing twice."""
        return sum(
            layer.blocks.bytes_to_keep(
                width * layer.grid.width / self.grid.width,
                height * layer.grid.height / self.grid.height,
            )
            for layer in self._layers
        )

    def sample(self) -> np.ndarray:
        """(band, n) valid pixels from all over the scene; n is 0 only if there are none."""
        if self._sample is None:
            parts, seen = [np.empty((len(self.bands), 0), np.float32)], 0
            pixels = self.grid.width * self.grid.height
            enough = int(np.clip(pixels // 32, *SAMPLED_PIXELS))
            # An odd step does not keep to the same columns of each block.
            step = min(pixels, enough) // SAMPLE_SIZE | 1
            for window in spread_windows(self._layers[0].dataset):
                values, valid = self.read(window)
                if (where := np.flatnonzero(valid)).size:
                    parts.append(values.reshape(len(values), -1)[:, where[::step]])
                    seen += valid.size
                if seen >= enough and len(parts) > SAMPLED_WINDOWS:
                    break
            self._sample = np.concatenate(parts, axis=1)
        return self._sample

    @property
    def description(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "sensor": self._sensor,
            "top_of_atmosphere": self.top_of_atmosphere,
            "bands": {
                band.name: {
                    "file": display_name(band.raster),
                    "band": band.index,
                    "label": band.label,
                    **vars(self._calibration(band)),
                }
                for band in self._bands
            },
            "masks": sorted({mask.rule for layer in self._layers for mask in layer.masks}),
            "cloud_test": self._clouds is not None,
        }

    def _calibration(self, band: Band) -> Calibration:
        layer = next(layer for layer in self._layers if band in layer.bands)
        return layer.calibrations[layer.bands.index(band)]

    def _read_layer(self, layer: Layer, window: Window, planes: list[np.ndarray]) -> np.ndarray:
        if layer.grid == self.grid:
            return layer.read_into(window, planes)
        # Coarser bands repeat their pixels, as in the Earth Engine exports that models learn from.
        repeat = all(band.name != HEIGHT for band in layer.bands)
        values, valid = resample(
            layer.read, len(layer.bands), layer.grid, self.grid, window, repeat=repeat
        )
        for plane, band in zip(planes, values, strict=False):
            plane[:] = band
        return valid

    def _calibrate(self, source: ImageSource, units: Units) -> None:
        """Until this is called, the scene reads stored values."""
        found = {band: band.calibration for band in self._bands if band.name == HEIGHT}
        spectral = [band for band in self._bands if band.name != HEIGHT]
        if units == "reflectance" and spectral:
            stored = self.sample()[[band.name != HEIGHT for band in self._bands]]
            calibrations = radiometry.calibrate(spectral, stored, source, self.name)
            found.update(zip(spectral, calibrations, strict=True))
        elif units == "byte" and spectral:
            self._check_bytes(spectral)
        for layer in self._layers:
            layer.calibrations = [found.get(band) or Calibration() for band in layer.bands]
            if units == "reflectance" and set(layer.bands) & set(spectral):
                layer.limits = radiometry.stored_limits(layer.calibrations)
        if self._sample is not None:
            sample = radiometry.applied([self._calibration(b) for b in self._bands], self._sample)
            low, high = radiometry.REFLECTANCE_LIMITS
            light = sample[[units == "reflectance" and b in spectral for b in self._bands]]
            self._sample = sample[:, ((light >= low) & (light <= high)).all(axis=0)]

    def _test_for_clouds(self) -> None:
        classified = any(mask.rule in CLASSIFIERS for la in self._layers for mask in la.masks)
        if not classified and CloudTest.applies(self.bands, self.grid):
            self._clouds = CloudTest(self.bands, self.grid)
            self._sample = self.sample()[:, self._clouds.whiteness(self.sample()) < HEART]

    def _check_bytes(self, bands: list[Band]) -> None:
        if all(band.dtype == "uint8" for band in bands):
            return
        stored = self.sample()[[band in bands for band in self._bands]]
        if stored.size and not (stored.min() >= 0 and 2 < stored.max() <= 255):
            raise TidewoodError(
                "The model expects 8-bit pictures (0 to 255), but {name} holds {low:.5g} to "
                "{high:.5g}; use imagery like that on which the model was trained.",
                name=self.name,
                low=float(stored.min()),
                high=float(stored.max()),
            )


@contextmanager
def open_scene(
    source: ImageSource,
    bands: Sequence[str] | None = None,
    units: Units = "stored",
    *,
    log: bool = True,
) -> Iterator[Scene]:
    """Open `bands` by name, or all of them. The band `height` is always in metres."""
    with rasterio.Env(), block_cache.restored(), ExitStack() as stack:
        product = describe(source)
        available = named_bands(product, source)
        if source.height and (bands is None or HEIGHT in bands):
            height, files = describe_height(str(source.height))
            available = [*(band for band in available if band.name != HEIGHT), height]
            product.files += files
        elif product.find_height and (bands is None or HEIGHT in bands):
            available = [*available, product.find_height()]
        chosen = list(available) if bands is None else select(available, bands, product)
        if units == "reflectance" and product.top_of_atmosphere:
            _check_top_of_atmosphere(product, source)
        scene = Scene(product, chosen, _open_layers(product, chosen, source, units, stack))
        scene._calibrate(source, units)
        if units == "reflectance" and len(product.tile_bounds) > 1:
            _check_tiles_agree(scene, product, source)
        if units == "reflectance" and not source.keep_clouds:
            scene._test_for_clouds()
        if log:
            log_reading(scene)
            if units == "reflectance" and product.top_of_atmosphere:
                feedback.warn(
                    "{name} is a top-of-atmosphere (Level 1) product, so its values include haze.",
                    name=product.name,
                )
        yield scene


def _check_tiles_agree(scene: Scene, product: Product, source: ImageSource) -> None:
    calibrations = [scene._calibration(band) for band in scene._bands]
    if HEIGHT in scene.bands or not radiometry.may_hide_shift(calibrations, source):
        return
    samples = {}
    for name, bounds in list(product.tile_bounds.items())[:: len(product.tile_bounds) // 32 + 1]:
        pixels = map(scene.read, windows_within(bounds, scene.grid))
        samples[name] = np.concatenate([values[:, valid] for values, valid in pixels], axis=1)
    radiometry.check_same_shift(scene.bands, samples)


def _check_top_of_atmosphere(product: Product, source: ImageSource) -> None:
    if not source.allow_top_of_atmosphere:
        raise TidewoodError(
            "{name} is a top-of-atmosphere (Level 1) product, not surface reflectance; download "
            "Level 2, or correct it with Prepare imagery (tidewood prepare).",
            name=product.name,
        )


def _open_layers(
    product: Product, bands: list[Band], source: ImageSource, units: Units, stack: ExitStack
) -> list[Layer]:
    """A layer for each raster. The first has the finest of the spectral bands."""
    spectral = [band for band in bands if band.name != HEIGHT]
    used = {band.raster for band in bands}
    others = {band.raster for band in product.bands} - used
    masks = [
        mask
        for mask in product.masks
        if (mask.raster not in others if mask.rule == DATA_MASK else not source.keep_clouds)
    ]
    layers = []
    for raster in dict.fromkeys(part.raster for part in (*spectral, *masks)):
        own = [band for band in spectral if band.raster == raster]
        layer = _open_layer(raster, own, [m for m in masks if m.raster == raster], source, stack)
        if units == "reflectance":
            layer.limits = radiometry.STORED_LIMITS
            if len(own) < 3 and not _declares(layer):
                layer.fills.add(0.0)
        layer.dark_is_fill = len(own) >= 3 and (
            units == "reflectance" or (own[0].dtype.startswith("uint") and not _declares(layer))
        )
        layers.append(layer)
    layers.sort(key=lambda layer: (not layer.bands, abs(layer.grid.transform.determinant)))
    for band in bands:
        if band.name == HEIGHT:
            layers.append(_open_height(band, layers, source, stack))
    return layers


def _declares(layer: Layer) -> bool:
    """Whether the raster says where it has no data, so that black pixels are just black."""
    return bool(layer.masks) or layer.dataset.nodata is not None or layer.nodata is not None


def _open_layer(
    raster: str, bands: list[Band], masks: list[Mask], source: ImageSource, stack: ExitStack
) -> Layer:
    dataset = stack.enter_context(open_raster(raster))
    nodata = None if source.nodata is None else float(source.nodata)
    return Layer(dataset, grid_of(dataset, source), bands, masks, nodata)


def _open_height(band: Band, images: list[Layer], source: ImageSource, stack: ExitStack) -> Layer:
    dataset = stack.enter_context(open_raster(band.raster))
    if images and band.raster != images[0].bands[0].raster:
        # The user's overrides describe the imagery; a height raster with no CRS shares its CRS.
        crs = None if stated_crs(dataset) else images[0].grid.crs.to_wkt()
        source = replace(source, crs=crs)
    layer = Layer(dataset, grid_of(dataset, source), [band], [], limits=HEIGHT_LIMITS)
    if band.calibration:
        low, high = ((h - band.calibration.offset) / band.calibration.scale for h in HEIGHT_LIMITS)
        layer.limits = (low, high)
    if images and not footprint(images[0].grid, layer.grid):
        raise TidewoodError(
            "The height raster {name} does not overlap the imagery; choose one of the same place, "
            "and check the CRS of both.",
            name=display_name(band.raster),
        )
    return layer


def log_reading(scene: Scene) -> None:
    description = scene.description
    for name, band in description["bands"].items():
        feedback.info(
            "{name}: {label} (band {band} of {file}) x {scale:.6g} {offset:+.6g}, from {basis}.",
            name=name,
            **band,
        )
        if name == HEIGHT and has_words(band["label"], "mns|dsm"):
            feedback.warn(
                "By its name, {name} gives altitude and not height above ground; check that the "
                "model was trained on the same kind.",
                name=band["file"],
            )
    if description["masks"]:
        feedback.info(
            "Not observed where these say so: {masks}.", masks=", ".join(description["masks"])
        )
    if description["cloud_test"]:
        feedback.info(
            "The imagery has no full cloud mask, so wide white patches count as not observed; "
            "shadows and thin cloud are not found."
        )
