"""A scene: the chosen bands of a product, in physical units, on the grid of its finest band."""

import functools
import operator
from typing import Any

import numpy as np
from rasterio.windows import Window

from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery import block_cache, radiometry
from tidewood.imagery.clouds import HEART, CloudTest
from tidewood.imagery.files import display_name, one_spelling
from tidewood.imagery.layer import Layer, zero_hidden
from tidewood.imagery.masks import CLASSIFIERS
from tidewood.imagery.names import HEIGHT, light_among
from tidewood.imagery.product import Band, Calibration, Product
from tidewood.imagery.resampling import AT_ALL_OBSERVED, Pixels, resample
from tidewood.imagery.sampling import spread_windows
from tidewood.imagery.source import ImageSource
from tidewood.inference.card import Units

SAMPLE_SIZE = 1 << 14
# Sampling looks at a 32nd of the scene, kept between these, and in more than this many places.
SAMPLED_PIXELS = (1 << 19, 1 << 22)
SAMPLED_WINDOWS = 4


class Scene:
    """Use it from one thread at a time, as GDAL requires."""

    def __init__(self, product: Product, bands: list[Band], layers: list[Layer]) -> None:
        self.name = product.name
        self.files = product.files
        self.top_of_atmosphere = bool(product.top_of_atmosphere)
        self.bands = [band.name for band in bands]
        self.is_picture = all(
            band.dtype == "uint8" and not band.calibration for band in bands if band.name != HEIGHT
        )
        # Two scenes with the same origin are one image, however it was pointed at.
        self.origin = frozenset(
            (one_spelling(band.raster), band.index) for band in bands if band.name != HEIGHT
        )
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
        if self._clouds:
            cloud = self._clouds.find(values, window, self._read)
            for plane in (valid, *values):
                plane.put(cloud, 0)
        return values[: len(self.bands)], valid

    def _read(self, window: Window) -> Pixels:
        values = np.empty((len(self._bands), int(window.height), int(window.width)), np.float32)
        planes = [
            [plane for plane, band in zip(values, self._bands, strict=True) if band in layer.bands]
            for layer in self._layers
        ]
        masks = [
            self._read_layer(layer, window, own)
            for layer, own in zip(self._layers, planes, strict=True)
        ]
        valid = functools.reduce(operator.and_, masks)
        for own, mask in zip(planes, masks, strict=True):
            if own and mask is not valid and (mask > valid).any():
                zero_hidden(own, valid)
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
        return self._sample[: len(self.bands)]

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
                for band in self._bands[: len(self.bands)]
            },
            "masks": sorted({mask.rule for layer in self._layers for mask in layer.masks}),
            "cloud_test": self._clouds is not None,
        }

    @property
    def calibrations(self) -> list[Calibration]:
        return [self._calibration(band) for band in self._bands[: len(self.bands)]]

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

    def calibrate(self, source: ImageSource, units: Units) -> None:
        """Until this is called, the scene reads stored values."""
        spectral = [band for band in self._bands if band.name != HEIGHT]
        if units == "reflectance":
            spectral = [band for band in spectral if band.name in light_among(self.bands)]
        found = {band: band.calibration for band in self._bands if band not in spectral}
        if units == "reflectance" and spectral:
            stored = self.sample()[[band in spectral for band in self._bands]]
            calibrations = radiometry.calibrate(spectral, stored, source, self.name)
            found.update(zip(spectral, calibrations, strict=True))
        elif units == "byte" and spectral:
            self._check_bytes(spectral)
        for layer in self._layers:
            layer.calibrations = [found.get(band) or Calibration() for band in layer.bands]
            if units == "reflectance" and set(layer.bands) & set(spectral):
                layer.limits = radiometry.stored_limits(layer.calibrations)
        if self._sample is not None:
            sample = radiometry.applied(self.calibrations, self._sample)
            low, high = radiometry.REFLECTANCE_LIMITS
            light = sample[[units == "reflectance" and b in spectral for b in self._bands]]
            self._sample = sample[:, ((light >= low) & (light <= high)).all(axis=0)]

    def test_for_clouds(self) -> None:
        classified = any(mask.rule in CLASSIFIERS for la in self._layers for mask in la.masks)
        if not classified and CloudTest.applies(self.bands, self.grid):
            self._clouds = CloudTest(self.bands, self.grid)
            self._sample = self.sample()[:, self._clouds.whiteness(self.sample()) < HEART]

    def keep_first(self, count: int) -> None:
        """Give only that many bands. The others are still read if the test for cloud needs them."""
        self.bands, kept = self.bands[:count], set(self._bands[:count])
        if not self._clouds:
            self._layers = [la for la in self._layers if la.masks or kept.intersection(la.bands)]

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
