"""Stack optical and radar features, each named, on one grid."""

import warnings
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.errors import NotGeoreferencedWarning
from rasterio.io import DatasetWriter
from rasterio.windows import Window

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.grid import Grid
from tidewood.imagery import ImageSource, Scene, open_scene
from tidewood.imagery.resampling import footprint, resample
from tidewood.language import translated
from tidewood.outputs import staged_outputs
from tidewood.rasters import float_raster
from tidewood.species import optical
from tidewood.species.radar import Radar, Speckle, open_quad_pol, open_sentinel1, require_geocoded
from tidewood.species.threads import using_threads

WINDOW_SIZE = 512
ESSENTIAL_BANDS = ("green", "red", "nir")
# -60 dB, far below any sensor's noise. Noise removal leaves powers of 0 and less.
WEAKEST_POWER = 1e-6


@dataclass(frozen=True)
class FeatureSources:
    optical: ImageSource | None = None
    sentinel1: Sequence[str] = ()
    quad_pol: Sequence[str] = ()
    speckle: Speckle = field(default_factory=Speckle)


def build_features(
    sources: FeatureSources, output: Path, threads: int | None = None
) -> dict[str, Any]:
    """The grid is that of the optical imagery, or without any, of the first radar."""
    with ExitStack() as stack:
        stack.enter_context(using_threads(threads))
        scene = _open_optical(sources.optical, stack) if sources.optical else None
        radars = [open_sentinel1(sources.sentinel1, stack)] if sources.sentinel1 else []
        if sources.quad_pol:
            radars.append(open_quad_pol(sources.quad_pol, sources.speckle, stack))
        grid = _common_grid(scene, radars)
        names = [*scene.bands, *optical.possible_indices(scene.bands)] if scene else []
        names += [name for radar in radars for name in radar.features]
        provenance = {
            "imagery": scene.description if scene else None,
            "radar": [radar.description for radar in radars],
        }
        inputs = [file for radar in radars for file in radar.files]
        inputs += map(str, scene.files if scene else [])
        staging = stack.enter_context(staged_outputs(inputs))
        stack.enter_context(
            warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning)
        )
        with float_raster(staging.path(output), grid, names, provenance) as raster:
            complete = _write(raster, scene, radars, grid)
        if not complete:
            raise TidewoodError(
                "No pixel is observed in all the inputs; choose clear imagery of one place."
            )
    fraction = complete / (grid.width * grid.height)
    return {
        "summary": translated(
            "{count} features, all observed on {fraction:.0%} of the pixels: {names}",
            count=len(names),
            fraction=fraction,
            names=", ".join(names),
        ),
        "features": names,
        "observed_fraction": fraction,
        "outputs": {"features": str(output)},
    }


def _open_optical(source: ImageSource, stack: ExitStack) -> Scene:
    with open_scene(source, log=False) as whole:
        bands = [band for band in optical.BANDS if band in (*whole.bands, *ESSENTIAL_BANDS)]
        if "nir" not in whole.bands and "nir08" in bands:
            bands.remove("nir08")  # It stands in for the broad band, as in 20 m products.
    # The model is fitted on these very features, so haze does it no special harm.
    source = replace(source, allow_top_of_atmosphere=True)
    scene = stack.enter_context(open_scene(source, bands, "reflectance"))
    made = {*bands, *optical.possible_indices(bands)}
    if missing := [name for name in (*optical.BANDS, *optical.INDICES) if name not in made]:
        feedback.warn(
            "{name} lacks some of Sentinel-2's bands, so these features are left out: {missing}.",
            name=scene.name,
            missing=", ".join(missing),
        )
    return scene


def _common_grid(scene: Scene | None, radars: list[Radar]) -> Grid:
    if not scene and not radars:
        raise TidewoodError("There is nothing to stack; give Sentinel-2 imagery, radar or both.")
    if not scene and len(radars) == 1:
        if not radars[0].grid.crs:
            feedback.warn(
                "{name} is not geocoded, so these features stay in radar geometry; terrain-correct "
                "it before fitting a model.",
                name=radars[0].name,
            )
        return radars[0].grid
    grid = scene.grid if scene else radars[0].grid
    for radar in radars:
        require_geocoded(radar.name, radar.grid)
        if not footprint(grid, radar.grid):
            raise TidewoodError(
                "{name} does not overlap the other imagery; choose radar of the same place.",
                name=radar.name,
            )
    return grid


def _write(raster: DatasetWriter, scene: Scene | None, radars: list[Radar], grid: Grid) -> int:
    """Returns how many pixels all the inputs observe."""
    windows, complete = list(grid.windows(WINDOW_SIZE)), 0
    written: Future[None] | None = None
    # Compressing a window takes longer than making the next, so the two go on side by side.
    with ThreadPoolExecutor(1) as writer:
        for done, window in enumerate(windows, start=1):
            parts = [_optical_features(scene, window)] if scene else []
            parts += [_decibels(radar, grid, window) for radar in radars]
            values = np.concatenate(parts)
            complete += int(np.isfinite(sum(part[0] for part in parts)).sum())
            if written:
                written.result()
            written = writer.submit(raster.write, values, window=window)
            feedback.progress(done / len(windows))
    if written:
        written.result()
    return complete


def _optical_features(scene: Scene, window: Window) -> np.ndarray:
    reflectance, valid = scene.read(window)
    return np.where(valid, optical.with_indices(scene.bands, reflectance), np.nan)


def _decibels(radar: Radar, grid: Grid, window: Window) -> np.ndarray:
    """Radar is resampled as linear power, since a mean of decibels is too low."""
    if radar.grid == grid:
        power, valid = radar.read(window)
    else:
        count = len(radar.features)
        power, valid = resample(radar.read, count, radar.grid, grid, window, repeat=False)
    return np.where(valid, 10 * np.log10(np.maximum(power, WEAKEST_POWER)), np.nan)
