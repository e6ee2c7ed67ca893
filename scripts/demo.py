"""Map mangroves through `qgis_process` and draw the result: `python -m scripts.demo [IMAGE]`."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import rasterio
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from rasterio.windows import Window

from scripts.simulated_estuary import write_estuary
from tidewood.imagery import ImageSource, open_scene
from tidewood.rasters import read_legend

FOLDER = Path("build/demo")
LONGEST_SIDE = 1000
BRIGHTEST_REFLECTANCE = 0.2


def main(image: str | None) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    title = Path(image).name if image else "Simulated estuary (not a real place)"
    if image is None:
        image = str(FOLDER / "simulated_estuary.tif")
        write_estuary(Path(image), FOLDER / "simulated_truth.tif", size=768)
    classes, picture = FOLDER / "mangroves.tif", FOLDER / "mangroves.png"
    caption = f"{title}: {map_in_qgis(image, classes):,.1f} ha of mangrove"
    draw(image, classes, caption).savefig(picture, dpi=110, bbox_inches="tight")
    print(f"{caption}\nMap: {classes}\nPicture: {picture}")


def map_in_qgis(image: str, classes: Path) -> float:
    command = ["scripts/with_qgis.sh", "qgis_process", "--json", "run"]
    command += ["tidewood:mapmangroveextent", "--", f"INPUT={image}", f"OUTPUT={classes}"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(done.returncode)
    report = json.loads(done.stdout)
    for warning in report["log"].get("warning", []):
        print(f"Warning: {warning}", file=sys.stderr)
    return float(report["results"]["HECTARES"])


def draw(image: str, classes: Path, caption: str) -> Figure:
    colours = true_colour(image)
    with rasterio.open(classes) as dataset:
        values = dataset.read(1, out_shape=colours.shape[:2], masked=True)
        legend = read_legend(dataset)
    figure = Figure(figsize=(12, 0.6 + 6 * min(len(values) / values.shape[1], 2)), layout="tight")
    figure.suptitle(caption)
    left, right = figure.subplots(1, 2)
    left.imshow(colours)
    palette = ListedColormap([entry.colour for entry in legend])
    right.imshow(values, cmap=palette, vmin=0, vmax=len(legend) - 1, interpolation="nearest")
    right.legend(handles=[Patch(color=entry.colour, label=entry.name) for entry in legend])
    left.set_axis_off()
    right.set_axis_off()
    return figure


def true_colour(image: str) -> np.ndarray:
    bands = ["red", "green", "blue"]
    with open_scene(ImageSource(image), bands=bands, units="reflectance") as scene:
        shrink = max(1, max(scene.grid.width, scene.grid.height) / LONGEST_SIDE)
        width, height = (max(1, round(n / shrink)) for n in (scene.grid.width, scene.grid.height))
        values, valid = scene.read(Window(0, 0, width, height), scene.grid.resized(width, height))
    return np.dstack([*np.clip(values / BRIGHTEST_REFLECTANCE, 0, 1) ** 0.7, valid])


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else None)
