"""Run a scene's tiles on Dask workers. They read the imagery themselves, from a shared disk."""

import functools
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from tidewood.errors import TidewoodError
from tidewood.imagery import ImageSource, open_scene
from tidewood.inference.jobs import MapSettings
from tidewood.inference.model import Model
from tidewood.inference.provenance import absolute
from tidewood.inference.runtime import Runtime, open_runtime
from tidewood.inference.tiling import Tile, Tiler, in_order

CONNECT_SECONDS = 10
WAIT_FOR_WORKER_SECONDS = 120
# Opening a scene samples it, so each task takes enough tiles to pay for that.
RUNS_PER_TASK = 4


def predict_on_cluster(
    source: ImageSource, tiler: Tiler, model: Model, settings: MapSettings, first_row: int
) -> Generator[list[Tile], None, None]:
    try:
        from distributed import Client
    except ImportError as error:
        raise TidewoodError(
            "--cluster needs Dask; install Tidewood with its cluster extra."
        ) from error
    with _reaching(settings.cluster):
        client = Client(settings.cluster, timeout=CONNECT_SECONDS, set_as_default=False)
        client.wait_for_workers(1, timeout=WAIT_FOR_WORKER_SECONDS)
    # Workers have their own working folders.
    source = replace(
        source, path=absolute(source.path), height=source.height and absolute(source.height)
    )
    if settings.area:
        settings = replace(settings, area=replace(settings.area, path=settings.area.path.resolve()))
    runs = list(tiler.runs(first_row))
    with client:
        # A task, unlike scattered data, is made again if the worker that holds it dies.
        shared_model = client.submit(_same, model)
        tasks = (
            client.submit(
                _predict_runs,
                source,
                shared_model,
                settings,
                runs[i : i + RUNS_PER_TASK],
                pure=False,
            )
            for i in range(0, len(runs), RUNS_PER_TASK)
        )
        watched = (_Watched(task, client) for task in tasks)
        yield from in_order(watched, ahead=2 * sum(client.nthreads().values()))


@dataclass
class _Watched:
    """A task that does not wait for ever once the last worker has gone."""

    task: Any
    client: Any

    def result(self) -> list[Tile]:
        while True:
            try:
                return list(self.task.result(timeout=CONNECT_SECONDS))
            except TimeoutError:
                with _reaching(self.client.scheduler.address):
                    self.client.wait_for_workers(1, timeout=WAIT_FOR_WORKER_SECONDS)


@contextmanager
def _reaching(address: str | None) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise TidewoodError(
            "No Dask scheduler with a worker answers at {address}; check the address, and start "
            "its workers.",
            address=address,
        ) from error


def _predict_runs(
    source: ImageSource, model: Model, settings: MapSettings, runs: list[tuple[int, range]]
) -> list[Tile]:
    runtime, tiles = _runtime(model, settings), []
    with open_scene(source, model.card.bands, model.card.units, log=False) as scene:
        tiler = Tiler(scene, model.card, settings.area)
        for run in runs:
            tiles += tiler.predict(tiler.read(*run), runtime)
    return tiles


@functools.lru_cache(maxsize=1)
def _runtime(model: Model, settings: MapSettings) -> Runtime:
    return open_runtime(model, settings.device, settings.threads or 1, settings.exact)


def _same(model: Model) -> Model:
    return model
