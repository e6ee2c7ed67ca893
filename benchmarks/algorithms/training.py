"""A whole training run, with validation and export, beside the textbook loop."""

from collections.abc import Iterator

from benchmarks.algorithms.job import OUT, Job, script
from benchmarks.algorithms.patchworks import aerial, describe

AERIAL = {"small": (1500, 1700), "large": (6100, 6700)}
BRUSHWOOD, NETWORK, STEPS = 8, "unet-small", 150
MODEL = OUT / "model.onnx"


def training_arguments(size: str) -> list[object]:
    return [
        *("train", "--image", aerial("irc", AERIAL[size])),
        *("--labels", aerial("landcover", AERIAL[size]), "--classes", f"{BRUSHWOOD}=brushwood"),
        *("--network", NETWORK, "--steps", STEPS),
    ]


def jobs(size: str) -> Iterator[Job]:
    image, labels = (aerial(kind, AERIAL[size]) for kind in ("irc", "landcover"))
    yield Job(
        "trainmodel",
        f"{describe(AERIAL[size])}, {STEPS} steps of `{NETWORK}`",
        {"INPUT": image, "LABEL_RASTERS": labels, "CLASSES": f"{BRUSHWOOD}=brushwood"}
        | {"NETWORK": NETWORK, "STEPS": STEPS, "OUTPUT": MODEL},
        [*training_arguments(size), "-o", MODEL],
        script("training_loop", image, labels, BRUSHWOOD, STEPS, MODEL),
        repeated=False,
    )
