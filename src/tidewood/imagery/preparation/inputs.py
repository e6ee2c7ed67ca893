"""Open imagery for writing out again: which bands, in which units, less how much haze."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery import names
from tidewood.imagery.opening import log_reading, open_scene
from tidewood.imagery.preparation.haze import haze
from tidewood.imagery.raster_bands import PICTURE, STORED, SURFACE, TOP_OF_ATMOSPHERE
from tidewood.imagery.resampling import Pixels, resample
from tidewood.imagery.scene import Scene
from tidewood.imagery.source import ImageSource

MOST_IMAGES = 200
# The other three are there to measure the atmosphere, in 60 m pixels.
GROUND_BANDS = tuple(b for b in names.REFLECTIVE if b not in ("coastal", "nir09", "cirrus"))


@dataclass(frozen=True)
class Contents:
    name: str
    bands: list[str]
    is_picture: bool
    origin: frozenset[tuple[str, int]]

    @classmethod
    def of(cls, source: ImageSource) -> "Contents":
        with open_scene(source, log=False) as scene:
            bands = scene.bands
            if "nir" not in bands:  # the reader lets the narrow band stand in
                bands = ["nir" if band == "nir08" else band for band in bands]
            return cls(scene.name, bands, scene.is_picture and source.scale is None, scene.origin)

    @property
    def ground_bands(self) -> list[str]:
        return [band for band in GROUND_BANDS if band in self.bands]

    def unnamed(self) -> TidewoodError:
        return TidewoodError(
            "The bands of {name} ({labels}) cannot be told by their names; set --sensor, or "
            "--bands as in blue=1,green=2,red=3,nir=4.",
            name=self.name,
            labels=", ".join(self.bands),
        )


@dataclass(frozen=True)
class Input:
    """Its values are arbitrary where they are not valid."""

    scene: Scene
    kind: str  # what its values are, as `REFLECTANCE_TAG` says it
    haze: np.ndarray | None = None

    def nearest(self, grid: Grid) -> Pixels:
        """Interpolating would blur the forest's edge, which the models read as more forest."""
        scene, count = self.scene, len(self.scene.bands)
        return self._clear(*resample(scene.read, count, scene.grid, grid, grid.window, repeat=True))

    def interpolated(self, grid: Grid) -> Pixels:
        return self._clear(*self.scene.read(grid.window, grid))

    def _clear(self, values: np.ndarray, valid: np.ndarray) -> Pixels:
        if self.haze is not None:
            values -= self.haze[:, None, None]
        return values, valid

    @property
    def description(self) -> dict[str, Any]:
        return {**self.scene.description, "haze": None if self.haze is None else self.haze.tolist()}


def open_input(
    source: ImageSource, contents: Contents, bands: Sequence[str], stack: ExitStack
) -> Input:
    """Level 1 imagery loses its haze, unless the user allows it as it is."""
    feedback.info("Reading {name}.", name=contents.name)
    if contents.is_picture or not contents.ground_bands:
        scene = stack.enter_context(open_scene(source, bands))
        return Input(scene, PICTURE if contents.is_picture else STORED)
    allowed = replace(source, allow_top_of_atmosphere=True)
    scene = stack.enter_context(open_scene(allowed, bands, "reflectance", log=False))
    log_reading(scene)
    if not scene.top_of_atmosphere:
        return Input(scene, SURFACE)
    if source.allow_top_of_atmosphere:
        return Input(scene, TOP_OF_ATMOSPHERE)
    found = haze(scene.bands, scene.sample())
    feedback.info(
        "{name} is a top-of-atmosphere (Level 1) product; dark-object correction takes off {haze}.",
        name=scene.name,
        haze=", ".join(f"{band} {value:.3f}" for band, value in zip(bands, found, strict=True)),
    )
    return Input(scene, SURFACE, found)


def open_inputs(
    sources: Sequence[ImageSource], keep: Sequence[str], stack: ExitStack
) -> list[Input]:
    """With the bands to `keep`, or else the ground bands that all of them have."""
    if len(sources) > MOST_IMAGES:
        raise TidewoodError(
            "{count} images are past the limit of {limit} for one composite; choose fewer dates.",
            count=len(sources),
            limit=MOST_IMAGES,
        )
    _allow_many_open_files()
    # Each band file stands for its scene, and a date that counted twice would pull the median.
    distinct: dict[object, tuple[ImageSource, Contents]] = {}
    for source in sources:
        contents = Contents.of(source)
        distinct.setdefault(contents.origin, (source, contents))
    bands = keep or _common_bands([contents for _, contents in distinct.values()])
    inputs = [open_input(*pair, bands, stack) for pair in distinct.values()]
    if other := next((image for image in inputs if image.kind != inputs[0].kind), None):
        raise TidewoodError(
            "{first} and {second} hold different kinds of value ({kinds}), so they cannot be "
            "combined; prepare each on its own.",
            first=inputs[0].scene.name,
            second=other.scene.name,
            kinds=f"{inputs[0].kind}, {other.kind}",
        )
    return inputs


def _common_bands(contents: Sequence[Contents]) -> list[str]:
    for image in contents:
        if not image.ground_bands:
            raise image.unnamed()
    every = [*contents[0].ground_bands, names.HEIGHT]
    bands = [band for band in every if all(band in image.bands for image in contents)]
    if dropped := {band for image in contents for band in image.ground_bands} - set(bands):
        feedback.warn(
            "Not every image has {bands}, so the composite has none.",
            bands=", ".join(sorted(dropped, key=names.by_wavelength)),
        )
    # With none in common, the reader names the first image that lacks one.
    return bands or contents[0].ground_bands


def _allow_many_open_files() -> None:
    """Each band of each date may be a file, and macOS starts a process with room for 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 16 * MOST_IMAGES
        if 0 <= soft < wanted:
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (min(wanted, hard) if hard > 0 else wanted, hard)
            )
