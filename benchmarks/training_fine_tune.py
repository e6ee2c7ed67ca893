"""Fine-tune a shipped model on the western half of Jambelí, and score the eastern half.

python -m benchmarks.training_fine_tune [MODEL [OPTIONS OF TIDEWOOD TRAIN]]
"""

import sys
from pathlib import Path

import rasterio
from rasterio.windows import Window

from benchmarks.timing import SHARED_DATA, WORK, measure, print_row, tidewood
from tidewood.measure.scores import ClassScores, confusion_matrix, score

FOLDER = WORK / "training"


def halves(name: str) -> tuple[Path, Path]:
    """Separate files, so that training cannot see even the eastern imagery."""
    paths = FOLDER / f"west_{name}", FOLDER / f"east_{name}"
    with rasterio.open(SHARED_DATA / "evaluation" / name) as whole:
        width = whole.width // 2
        for path, left in zip(paths, (0, width), strict=True):
            window = Window(left, 0, width, whole.height)
            place = {"width": width, "transform": whole.window_transform(window)}
            with rasterio.open(path, "w", **whole.profile | place) as half:
                half.write(whole.read(window=window))
                half.descriptions, half.scales = whole.descriptions, whole.scales
    return paths


def scored(model: str | Path, image: Path, labels: Path) -> ClassScores:
    measure(tidewood("map", image, "--model", model, "-o", FOLDER / "east_map.tif"))
    with rasterio.open(FOLDER / "east_map.tif") as mapped, rasterio.open(labels) as reference:
        return score(confusion_matrix(mapped.read(1), reference.read(1), 2)).classes[1]


def main(model: str = "accurate", *options: str) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    west, east = zip(halves("jambeli_2021.tif"), halves("jambeli_2021_labels.tif"), strict=True)
    tuned = FOLDER / "tuned.onnx"
    inputs = ["--image", west[0], "--labels", west[1], "--fine-tune", model]
    run = measure(tidewood("train", *inputs, *options or ("--minutes", 5), "-o", tuned))
    before, after = scored(model, *east), scored(tuned, *east)
    print_row("Model", "IoU in the east", "Area error", "Error cut by", "Training time")
    print_row(model, f"{before.iou:.3f}", f"{before.area_bias:+.1%}", "", "")
    cut = (after.iou - before.iou) / (1 - before.iou)
    print_row(
        "fine-tuned",
        f"{after.iou:.3f}",
        f"{after.area_bias:+.1%}",
        f"{cut:.1%}",
        f"{run.seconds:.0f} s",
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
