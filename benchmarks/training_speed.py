"""Training's steps beside those of a plain PyTorch loop: `python -m benchmarks.training_speed`."""

import time
from functools import partial

import numpy as np

from benchmarks.timing import SHARED_DATA, WORK, print_header, print_row
from tidewood import feedback

DATA = SHARED_DATA / "aerial-cir"
FOLDER = WORK / "training"
STEPS = {"unet": 4, "tahrnet": 5, "compact": 30}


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
    FOLDER.mkdir(parents=True, exist_ok=True)
    print_header("Network", "Plain patches/s", device.description, "Ratio", "Waiting for data")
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


if __name__ == "__main__":
    throughput()
