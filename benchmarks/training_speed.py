"""Training's speed against a plain PyTorch loop, and its memory on small and large imagery.

python -m benchmarks.training_speed [throughput] [memory]
"""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window

from benchmarks.timing import SHARED_DATA, WORK, measure, print_row, qgis_process, tidewood
from tidewood import feedback

DATA = SHARED_DATA / "aerial-cir"
FOLDER = WORK / "training"
STEPS = {"unet": 4, "tahrnet": 5, "compact": 30}
REPEATS = (2, 5)


def throughput() -> None:
    """The general recipe, with its reading, augmentation, clipping and weight averaging."""
    from tidewood.imagery import ImageSource
    from tidewood.training.device import choose_device
    from tidewood.training.inputs import TrainingData
    from tidewood.training.lessons import Course
    from tidewood.training.loop import Trainer
    from tidewood.training.models import Origin
    from tidewood.training.patches import CellPatches
    from tidewood.training.preparation import prepared_cells
    from tidewood.training.recipe import load_recipe
    from tidewood.training.schedule import Length

    image = ImageSource(DATA / "site_e_irc.tif", height=DATA / "site_e_height.tif")
    data = TrainingData((image,), (str(DATA / "brushwood.gpkg"),), surveyed="all")
    device = choose_device()
    print_row("Network", "Plain patches/s", device.description, "Ratio", "Waiting for data")
    for network in STEPS:
        origin = Origin(load_recipe("general", {"network": network, "from_scratch": True}))
        recipe = origin.recipe
        with prepared_cells(data, origin, FOLDER, 1) as cells:
            course = Course(CellPatches(cells, cells.labelled), cells.bands, cells.classes, recipe)
            model = origin.model(cells.bands, cells.classes, course.sample)
            batch = course.batch(np.random.default_rng(0))
            plain = steps_a_second(plain_loop(model, *batch, STEPS[network]))
            lesson = course.lesson("run", Length(STEPS[network]), device)
            ends = []
            with feedback.listening(partial(note_step, ends)):
                history = Trainer(model, lesson, recipe, device).fit()
        own = steps_a_second(ends)
        rates = (f"{rate * recipe.batch:.1f}" for rate in (plain, own))
        waiting = history.waiting_seconds / history.seconds
        print_row(network, *rates, f"{own / plain:.2f}", f"{waiting:.1%}")


def note_step(ends: list[float], event: feedback.Event) -> None:
    if event["event"] == "progress":
        ends.append(time.perf_counter())


def steps_a_second(ends: list[float]) -> float:
    """The first step, which prepares the kernels and the optimiser, is left out."""
    return 1 / float(np.median(np.diff(ends)))


def plain_loop(model, bands, targets, steps: int) -> list[float]:
    """The textbook loop in float32. Its one batch is already in memory, so data costs nothing."""
    import torch

    optimizer = torch.optim.AdamW(model.parameters())
    ends = []
    for _ in range(steps):
        optimizer.zero_grad()
        logits = model.network(model.features(bands))
        logits = torch.nn.functional.interpolate(logits, bands.shape[2:], mode="bilinear")
        torch.nn.functional.cross_entropy(logits, targets).backward()
        optimizer.step()
        ends.append(time.perf_counter())
    return ends


def repeated(kind: str, times: int) -> Path:
    """One site laid out `times` by `times`."""
    path = FOLDER / f"{kind}_{times}.tif"
    if path.exists():
        return path
    with rasterio.open(DATA / f"site_e_{kind}.tif") as site:
        side, values = site.width, site.read()
        size = {"width": side * times, "height": side * times, "compress": "none"}
        with rasterio.open(path, "w", **site.profile | size) as large:
            large.descriptions = site.descriptions
            for row, column in np.ndindex(times, times):
                large.write(values, window=Window(column * side, row * side, side, side))
    return path


def memory() -> None:
    """Whole runs with the least training, so that what depends on the imagery shows."""
    print_row("Labelled pixels", "Command", "Peak memory", "qgis_process", "Ratio")
    for times in REPEATS:
        image, labels, model = (
            repeated("irc", times),
            repeated("landcover", times),
            FOLDER / "m.onnx",
        )
        inputs = ["--image", image, "--labels", labels, "--classes", 8]
        run = measure(
            tidewood("train", *inputs, "--network", "compact", "--steps", 10, "-o", model)
        )
        in_qgis = measure(
            qgis_process(
                "tidewood:trainmodel",
                INPUT=image,
                LABEL_RASTERS=labels,
                CLASSES=8,
                OUTPUT=model,
                NETWORK="compact",
                STEPS=10,
            )
        )
        print_row(
            f"{(1536 * times) ** 2 / 1e6:.0f} million",
            f"{run.seconds:.1f} s",
            f"{run.peak_megabytes:.0f} MB",
            f"{in_qgis.seconds:.1f} s",
            f"{in_qgis.seconds / run.seconds:.2f}",
        )


if __name__ == "__main__":
    checks = {"throughput": throughput, "memory": memory}
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[1:] or checks:
        checks[name]()
