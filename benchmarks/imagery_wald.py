"""Wald's protocol: coarsen both inputs, sharpen them, and compare with the original bands."""

import numpy as np
import rasterio
from scipy import ndimage

from benchmarks.timing import SHARED_DATA, print_row
from tidewood.imagery import ImageSource, open_scene
from tidewood.imagery.preparation import fusion

# The contrast that the usual sensor keeps at the finest detail that its pixels can hold.
NYQUIST_GAIN = 0.3
RIM = 4


def landsat_pair() -> tuple[np.ndarray, np.ndarray]:
    """Real bands at 30 m, and the real pan band brought to their grid."""
    source = ImageSource(SHARED_DATA / "as-downloaded/landsat8-l1", allow_top_of_atmosphere=True)
    names = ["blue", "green", "red", "nir"]
    with open_scene(source, names, "reflectance") as image, open_scene(source, ["pan"]) as pan:
        bands, sharp = (scene.read(image.grid.window, image.grid)[0] for scene in (image, pan))
    return bands[:, :40, :40], sharp[0, :40, :40]


def simulated_pair(path: str, count: int, rows: slice) -> tuple[np.ndarray, np.ndarray]:
    """Real bands. Their mean stands in for a pan band that spans them, as Gaofen's does."""
    with rasterio.open(SHARED_DATA / path) as dataset:
        bands = dataset.read(out_dtype="float32")[:count, rows]
    return bands, bands.mean(axis=0)


def scores(found: np.ndarray, truth: np.ndarray, ratio: int) -> tuple[float, float]:
    """ERGAS, and the mean spectral angle in degrees."""
    found, truth = (
        x[:, RIM:-RIM, RIM:-RIM].reshape(len(x), -1).astype(float) for x in (found, truth)
    )
    relative = ((found - truth) ** 2).mean(axis=1) / truth.mean(axis=1) ** 2
    lengths = np.linalg.norm(found, axis=0) * np.linalg.norm(truth, axis=0)
    angles = np.arccos(((found * truth).sum(axis=0) / lengths).clip(-1, 1))
    return 100 / ratio * np.sqrt(relative.mean()), np.degrees(angles).mean()


def wald(truth: np.ndarray, pan: np.ndarray, ratio: int) -> dict[str, tuple[float, float]]:
    sigma = ratio * np.sqrt(-2 * np.log(NYQUIST_GAIN)) / np.pi
    blurred = ndimage.gaussian_filter(truth, sigma, axes=(1, 2))
    middle = ((ratio - 1) // 2, ratio // 2)
    bands = np.mean([blurred[:, r::ratio, c::ratio] for r in middle for c in middle], axis=0)
    samples = fusion.Relation.samples(bands, pan, ratio)[:, 1:-1, 1:-1]
    relation = fusion.Relation.fit(samples.reshape(len(samples), -1), ratio)
    found = {name: method(bands, pan, relation) for name, method in fusion.METHODS.items()}
    found["bicubic"] = fusion.bicubic(bands, ratio)
    return {name: scores(sharp, truth, ratio) for name, sharp in found.items()}


def main() -> None:
    # The regression's settings were chosen on the Landsat pair, and on other images than these.
    jambeli = simulated_pair("evaluation/jambeli_2025.tif", 4, slice(0, 512))
    aerial = simulated_pair("aerial-cir/site_d_irc.tif", 3, slice(0, 512))
    print_row("ERGAS / SAM", "Ratio", *fusion.METHODS, "bicubic")
    for name, pair, ratio in (
        ("Landsat 8, real pan band", landsat_pair(), 2),
        ("Jambelí, simulated pan band", jambeli, 4),
        ("Aerial infrared, simulated pan band", aerial, 4),
    ):
        print_row(name, ratio, *(f"{e:.2f} / {s:.2f}" for e, s in wald(*pair, ratio).values()))


if __name__ == "__main__":
    main()
