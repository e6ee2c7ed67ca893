"""From an outline and dates to a composite, through a STAC catalogue."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.imagery import names
from tidewood.imagery.preparation import compositing, prepare
from tidewood.imagery.preparation.catalogue import Item, search
from tidewood.imagery.preparation.coverage import Coverage
from tidewood.imagery.preparation.download import DownloadError, download
from tidewood.imagery.preparation.inputs import MOST_IMAGES, open_inputs
from tidewood.imagery.preparation.outline import Outline
from tidewood.imagery.preparation.prepare import PrepareSettings, StackPaths
from tidewood.imagery.source import ImageSource
from tidewood.outputs import staged_outputs

USUAL_BANDS = ("blue", "green", "red", "nir", "swir1", "swir2")
# These show whether a catalogue is right about the offset.
OFFSET_BANDS = ("red", "nir")
SCENE_CLASSES = "scl"
CONNECTIONS = 6
# Catalogues have a few dead links. More failures than this share are a fault of the network.
MOST_FAILED = 0.25


@dataclass(frozen=True)
class Query:
    outline: Outline
    start: date
    end: date
    catalogue: str
    collections: tuple[str, ...]
    max_cloud: float
    looks: int


def get_composite(query: Query, paths: StackPaths, settings: PrepareSettings) -> dict[str, Any]:
    settings = replace(settings, keep=settings.keep or USUAL_BANDS, outline=query.outline)
    compositing.check_bands(settings.method, settings.bands)
    bands = list(dict.fromkeys([*settings.bands, *OFFSET_BANDS]))
    coverage = Coverage(query.outline, query.looks)
    with ExitStack() as stack:
        staged = paths.staged(stack.enter_context(staged_outputs([query.outline.file])))
        # Inside the staging folder, it is on the output's disk and goes even if the run is killed.
        scratch = Path(stack.enter_context(TemporaryDirectory(dir=staged.stack.parent)))
        items = _find(query, coverage, bands)
        with feedback.stage(0, 0.8):
            folders = _Fetcher(coverage, bands, scratch).fetch(items)
        sources = [ImageSource(folder, sensor="sentinel2") for _, folder in folders]
        images = zip(folders, open_inputs(sources, settings.bands, stack), strict=True)
        passes = defaultdict(list)
        # The first image sets the grid, which should be the same for the outline in every year.
        zone = coverage.grid.crs
        for (item, _), image in sorted(images, key=lambda pair: pair[1].scene.grid.crs != zone):
            passes[item.overpass].append(image)
        record = {
            # Only the host, since an address may hold a password or a key.
            "catalogue": urlsplit(query.catalogue).hostname,
            "dates": [query.start, query.end],
            "items": [item.id for item, _ in folders],
            "credit": "Contains modified Copernicus Sentinel data",
        }
        with feedback.stage(0.8, 1):
            figures = prepare.write_composite(list(passes.values()), staged, settings, record)
    return prepare.result(paths, {**figures, "dates": sorted({day for day, _ in passes})})


def _find(query: Query, coverage: Coverage, bands: Sequence[str]) -> list[Item]:
    if query.end < query.start:
        raise TidewoodError(
            "The last date ({end}) comes before the first ({start}); swap them.",
            start=query.start,
            end=query.end,
        )
    found = search(query.catalogue, query.collections, coverage.region(), (query.start, query.end))
    items = [item for item in found if item.cloud_percent <= query.max_cloud]
    feedback.info(
        "The catalogue has {found} scenes, {clear} of them with at most {limit:g}% cloud.",
        found=len(found),
        clear=len(items),
        limit=query.max_cloud,
    )
    if not items:
        raise TidewoodError(
            "The catalogue has no scene of the area from {start} to {end} with at most {limit:g}% "
            "cloud; widen the dates, raise --max-cloud, or check --collection.",
            start=query.start,
            end=query.end,
            limit=query.max_cloud,
        )
    needed = {*bands, SCENE_CLASSES}
    if whole := [item for item in items if needed <= item.assets.keys()]:
        return whole
    raise TidewoodError(
        "The scenes have no open download of {bands}; check the bands, and choose a Level 2A "
        "collection that needs no account.",
        bands=", ".join(sorted(needed - items[0].assets.keys())),
    )


class _Fetcher:
    """Downloads the small scene classes first, and the bands only of the scenes that help."""

    def __init__(self, coverage: Coverage, bands: Sequence[str], scratch: Path) -> None:
        self._coverage, self._bands, self._scratch = coverage, bands, scratch
        self._pool, self._stop = ThreadPoolExecutor(CONNECTIONS), Event()
        self._tried = self._failed = 0

    def fetch(self, items: Sequence[Item]) -> list[tuple[Item, Path]]:
        """Each chosen item, with a folder that holds a file for each of its bands."""
        try:
            with feedback.stage(0, 0.2):
                chosen = list(islice(self._choose(items), MOST_IMAGES))
            if len(chosen) == MOST_IMAGES:
                feedback.warn(
                    "The limit of {limit} scenes is reached, so some places may have too few "
                    "looks; fetch the area in parts.",
                    limit=MOST_IMAGES,
                )
            self._check(MOST_FAILED * self._tried)
            # The scenes that were passed over must not hide how many of these fail.
            self._tried, self._failed = len(chosen), 0
            jobs = [
                [self._submit(item, folder, band, cells) for band in self._bands]
                for item, folder, cells in chosen
            ]
            folders = []
            for number, ((item, folder, _), job) in enumerate(zip(chosen, jobs, strict=True), 1):
                if self._arrived(item, job):
                    folders.append((item, folder))
                feedback.progress(0.2 + 0.8 * number / len(chosen))
        finally:
            self._stop.set()
            self._pool.shutdown(cancel_futures=True)
        self._check(MOST_FAILED * self._tried)
        if not folders:
            raise TidewoodError("Cloud hides the area on every date; widen the dates.")
        return folders

    def _choose(self, items: Sequence[Item]) -> Iterator[tuple[Item, Path, np.ndarray]]:
        coverage = self._coverage
        useful = ((n, item) for n, item in enumerate(items) if coverage.could_use(item))
        while batch := list(islice(useful, CONNECTIONS)):
            # A catalogue's ids are not trusted as paths.
            folders = [self._scratch / f"{n}_{names.plain(item.id)[:60]}" for n, item in batch]
            jobs = [
                self._submit(item, folder, SCENE_CLASSES, coverage.wanted)
                for (_, item), folder in zip(batch, folders, strict=True)
            ]
            for (number, item), folder, job in zip(batch, folders, jobs, strict=True):
                self._tried += 1
                if self._arrived(item, [job]):
                    cells = coverage.take(item, folder / f"{SCENE_CLASSES}.tif")
                    if cells is not None:
                        yield item, folder, cells
                feedback.progress(number / len(items))

    def _submit(self, item: Item, folder: Path, band: str, cells: np.ndarray) -> Future[bool]:
        folder.mkdir(exist_ok=True)
        needed, area = partial(self._coverage.touches, cells), self._coverage.grid
        path = folder / f"{band}.tif"
        return self._pool.submit(download, item.assets[band], path, area, needed, self._stop)

    def _arrived(self, item: Item, jobs: Sequence[Future[bool]]) -> bool:
        try:
            return all(job.result() for job in jobs)
        except DownloadError:
            self._failed += 1
        self._check(max(2, MOST_FAILED * self._tried))
        feedback.warn("{name} could not be downloaded, and is left out.", name=item.id)
        return False

    def _check(self, most_failed: float) -> None:
        if self._failed > most_failed:
            raise TidewoodError(
                "{failed} of {tried} scenes could not be downloaded; check the connection, the "
                "proxy and the free disk space, or try again later.",
                failed=self._failed,
                tried=self._tried,
            )
