"""What Processing adds to the command's time: training, then mapping with the trained model."""

from pathlib import Path

import numpy as np
import rasterio

from benchmarks.timing import SHARED_DATA, WORK, measure, print_row, qgis_process, tidewood

FOLDER = WORK / "plugin"
MODEL, MAP, PROBABILITY = (FOLDER / name for name in ("model.onnx", "map.tif", "probability.tif"))
TRAINING = {"CLASSES": "8=brushwood", "NETWORK": "unet-small", "STEPS": 10, "OUTPUT": MODEL}


def repeated(kind: str, times: int) -> Path:
    """One aerial site, repeated `times` in each direction."""
    path = FOLDER / f"{kind}_{times}.tif"
    with rasterio.open(SHARED_DATA / f"aerial-cir/site_b_{kind}.tif") as site:
        values = np.tile(site.read(), (times, times))
        size = {"height": values.shape[1], "width": values.shape[2]}
        profile = {**site.meta, **size, "tiled": True}
        with rasterio.open(path, "w", **profile) as copy:
            copy.write(values)
            copy.descriptions = site.descriptions
    return path


def options(parameters: dict[str, object]) -> list[str]:
    return [f"--{name.lower()}={value}" for name, value in parameters.items()]


def compare(algorithm: str, pixels: str, command: list[str], **parameters: object) -> None:
    alone = measure(command).seconds
    in_qgis = measure(qgis_process(f"tidewood:{algorithm}", **parameters)).seconds
    print_row(
        f"`{algorithm}`", pixels, f"{alone:.1f} s", f"{in_qgis:.1f} s", f"{in_qgis / alone:.1f}"
    )


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    print_row("Algorithm", "Pixels", "Command", "`qgis_process`", "Ratio")
    for times in (1, 3):
        image, labels = repeated("irc", times), repeated("landcover", times)
        pixels = f"{1536 * times} x {1536 * times}"
        training = tidewood("train", "--image", image, "--labels", labels, *options(TRAINING))
        compare("trainmodel", pixels, training, INPUT=image, LABEL_RASTERS=labels, **TRAINING)
        # The first map with a new model also tunes it for the device.
        measure(tidewood("map", repeated("irc", 1), "--model", MODEL, "-o", MAP))
        for algorithm, more in (("mapspartina", {}), ("mapspecies", {"PROBABILITY": PROBABILITY})):
            values: dict[str, object] = {"MODEL": MODEL, "OUTPUT": MAP, **more}
            mapping = tidewood("map", image, *options(values))
            compare(algorithm, pixels, mapping, INPUT=image, **values)


if __name__ == "__main__":
    main()
