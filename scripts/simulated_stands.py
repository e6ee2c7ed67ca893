"""Mix a scene from known species shares, and survey it: `simulated_stands.py FOLDER [SIZE]`.

The species' codes are those of Xuan Thuy, but their spectra and backscatter are made up.
"""

import csv
import sys
from contextlib import ExitStack
from pathlib import Path

import geopandas
import numpy as np
import rasterio
import shapely
from rasterio.transform import from_origin
from rasterio.windows import Window

SPECIES = ("SC", "KO", "AC", "RS", "AM")
COMMONNESS = (-0.3, 1.0, 0.5, -0.5, -0.9)
BANDS = ("B2", "B3", "B4", "B5", "B6", "B7", "B8", "B8A", "B11", "B12")
# A row for each species, then one for water. Reflectance x 10000.
SPECTRA = (
    (330, 680, 400, 1150, 2700, 3200, 3350, 3500, 1500, 650),
    (240, 450, 250, 800, 2450, 3250, 3500, 3650, 1000, 400),
    (300, 600, 430, 1100, 2100, 2450, 2550, 2700, 1050, 480),
    (200, 360, 210, 600, 1800, 2400, 2600, 2750, 750, 280),
    (420, 600, 470, 900, 1850, 2350, 2500, 2650, 1600, 850),
    (500, 700, 550, 480, 300, 280, 230, 190, 90, 70),
)
# Linear power of VV and VH.
BACKSCATTER = ((0.2, 0.05), (0.13, 0.03), (0.1, 0.02), (0.07, 0.025), (0.17, 0.02), (0.01, 0.002))
# Linear power of odd-bounce, even-bounce and volume scattering.
PAULI_POWERS = (
    *((0.2, 0.16, 0.1), (0.18, 0.06, 0.06), (0.16, 0.03, 0.04)),
    *((0.08, 0.12, 0.05), (0.26, 0.05, 0.04), (0.02, 0.002, 0.002)),
)
CRS = "EPSG:32648"
TRANSFORM = from_origin(660_000, 2_240_000, 10, 10)
RASTERS = {
    "truth": (SPECIES, "float32"),
    "extent": (("class",), "uint8"),
    "sentinel2": (BANDS, "uint16"),
    "sentinel1": (("VV", "VH"), "float32"),
    "quad_pol": (("HH", "HV", "VH", "VV"), "complex64"),
}
STRIP = 256
PLOTS, SITES = 55, 40


class Stands:
    """The true cover, which can be worked out for any rows and columns."""

    def __init__(self, size: int, random: np.random.Generator) -> None:
        self.size = size
        self._waves = random.normal(0, 14 / min(size, 400), (len(SPECIES) + 1, 12, 2))
        self._phases = random.uniform(0, 2 * np.pi, (len(SPECIES) + 1, 12, 1))

    def cover(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(species and water, row, column). The sea lies to the east."""
        down = np.exp(1j * (self._waves[..., :1] * rows + self._phases))
        fields = 0.4 * (down.swapaxes(1, 2) @ np.exp(1j * self._waves[..., 1:] * columns)).real
        amounts = np.exp(1.4 * fields[:-1] + np.reshape(COMMONNESS, (-1, 1, 1)))
        sea = columns / self.size + 0.04 * fields[-1] > 0.8
        return np.array([*amounts / amounts.sum(axis=0) * ~sea, sea], np.float32)

    def on_land(self, count: int, random: np.random.Generator) -> dict[tuple[int, int], np.ndarray]:
        """The shares at distinct (column, row) positions."""
        found: dict[tuple[int, int], np.ndarray] = {}
        while len(found) < count:
            column, row = random.integers(2, self.size - 2, 2).tolist()
            if not (cover := self.cover(np.array([row]), np.array([column]))[:, 0, 0])[-1]:
                found[column, row] = cover[:-1]
        return found


def write_stands(folder: Path, size: int = 200, seed: int = 0) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(seed)
    stands = Stands(size, random)
    _write_plots(folder / "plots.csv", stands, random)
    _write_sites(folder / "sites.gpkg", stands, random)
    grid = {"width": size, "height": size, "crs": CRS, "transform": TRANSFORM}
    with ExitStack() as stack:
        files = {}
        for name, (bands, dtype) in RASTERS.items():
            file = rasterio.open(folder / f"{name}.tif", "w", count=len(bands), dtype=dtype, **grid)
            files[name] = stack.enter_context(file)
            file.descriptions = bands
            file.update_tags(TIFFTAG_IMAGEDESCRIPTION="Simulated stands, not a real place")
        for top in range(0, size, STRIP):
            cover = stands.cover(np.arange(top, min(top + STRIP, size)), np.arange(size))
            for name, values in _observe(cover, random).items():
                files[name].write(values, window=Window(0, top, size, cover.shape[1]))


def _observe(cover: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
    def mixed(table: object) -> np.ndarray:
        return np.tensordot(np.array(table, np.float32).T, cover, 1)

    def noise(planes: int) -> np.ndarray:
        return random.standard_normal((planes, *cover.shape[1:]), np.float32)

    light = mixed(SPECTRA) * (1 + 0.015 * noise(1)) + 12 * noise(len(BANDS))
    odd, even, volume = np.sqrt(mixed(PAULI_POWERS) / 4) * (noise(3) + 1j * noise(3))
    return {
        "truth": cover[:-1],
        "extent": (cover[-1:] == 0).astype("uint8"),
        "sentinel2": light.clip(1).astype("uint16"),
        "sentinel1": 10 * np.log10(mixed(BACKSCATTER)) + 0.5 * noise(2),
        "quad_pol": np.array([odd + even, volume, volume, odd - even], "complex64"),
    }


def _write_plots(path: Path, stands: Stands, random: np.random.Generator) -> None:
    """Whole percentages, so that rare species are often exactly 0."""
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["plot", "easting", "northing", *SPECIES])
        for number, ((column, row), shares) in enumerate(stands.on_land(PLOTS, random).items(), 1):
            position = TRANSFORM @ (column + 0.5, row + 0.5)
            writer.writerow([f"P{number:02}", *position, *(round(100 * s) for s in shares)])


def _write_sites(path: Path, stands: Stands, random: np.random.Generator) -> None:
    boxes, communities = [], []
    for (column, row), shares in stands.on_land(SITES, random).items():
        boxes.append(shapely.box(*TRANSFORM @ (column, row + 1), *TRANSFORM @ (column + 2, row)))
        order = np.argsort(-shares)[: 1 if shares.max() > 0.7 else 2]
        communities.append(" > ".join(SPECIES[index] for index in order))
    geopandas.GeoDataFrame({"community": communities}, geometry=boxes, crs=CRS).to_file(path)


if __name__ == "__main__":
    write_stands(Path(sys.argv[1]), *map(int, sys.argv[2:]))
