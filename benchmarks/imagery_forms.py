"""One Sentinel-2 scene, written again in the forms that people download or export."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from rasterio.crs import CRS
from rasterio.enums import Resampling
from rasterio.warp import calculate_default_transform, reproject
from rasterio.windows import Window

from benchmarks.timing import SHARED_DATA

JAMBELI = SHARED_DATA / "evaluation" / "jambeli_2021.tif"
SAFE_METADATA = SHARED_DATA / "as-downloaded" / "sentinel2-metadata"
NAMES = ("B2", "B3", "B4", "B8", "B11")
PADDED = ("B02", "B03", "B04", "B08", "B11")
COMMON = ("blue", "green", "red", "nir", "swir1")
VEGETATION = 4  # a scene class
JPEG2000 = {"driver": "JP2OpenJPEG", "quality": 100, "reversible": True, "tiled": None}


@dataclass(frozen=True)
class Original:
    counts: np.ndarray  # reflectance x 10000 in NAMES, and 0 for no data
    crs: CRS
    transform: Affine

    @classmethod
    def read(cls, path: Path = JAMBELI, window: Window | None = None) -> "Original":
        with rasterio.open(path) as dataset:
            corner = (
                Affine.translation(window.col_off, window.row_off) if window else Affine.identity()
            )
            counts = dataset.read([1, 2, 3, 4, 5], window=window)
            return cls(counts, dataset.crs, dataset.transform @ corner)

    @property
    def valid(self) -> np.ndarray:
        return self.counts.all(axis=0)

    @property
    def shifted(self) -> np.ndarray:
        return np.where(self.valid, self.counts + 1000, 0).astype("uint16")

    @property
    def classes(self) -> np.ndarray:
        return (self.valid * VEGETATION).astype("uint8")

    def floats(self, values: np.ndarray, fill: float = np.nan) -> np.ndarray:
        return np.where(self.valid, values, fill).astype("float32")

    def write(
        self,
        path: Path,
        values: np.ndarray | None = None,
        names: Sequence[str] | None = NAMES,
        scale: float = 1,
        offset: float = 0,
        coarser: int = 1,
        **options: object,
    ) -> Path:
        """A tiled, compressed GeoTIFF, unless the options say otherwise; None takes one away."""
        values = (self.counts if values is None else values)[..., ::coarser, ::coarser]
        values = values.reshape(-1, *values.shape[-2:])
        profile = dict(zip(("count", "height", "width"), values.shape, strict=True))
        profile |= {"dtype": values.dtype, "driver": "GTiff", "crs": self.crs}
        profile["transform"] = self.transform @ Affine.scale(coarser)
        if "driver" not in options:
            profile |= {"tiled": True, "compress": "deflate", "zlevel": 1, "interleave": "band"}
        profile = {key: value for key, value in (profile | options).items() if value is not None}
        path.parent.mkdir(parents=True, exist_ok=True)
        with rasterio.open(path, "w", **profile) as dataset:
            dataset.write(values)
            if names:
                dataset.descriptions = tuple(names)
            if (scale, offset) != (1, 0):
                dataset.scales, dataset.offsets = [scale] * len(values), [offset] * len(values)
        return path

    def warped(
        self,
        crs: CRS | str,
        transform: Affine | None = None,
        size: int = 0,
        kernel: str = "bilinear",
    ) -> "Original":
        height, width = self.valid.shape
        if transform is None:
            bounds = rasterio.transform.array_bounds(height, width, self.transform)
            transform, width, height = calculate_default_transform(
                self.crs, crs, width, height, *bounds
            )
        counts = np.zeros((len(NAMES), size or height, size or width), "uint16")
        reproject(
            self.counts,
            counts,
            src_transform=self.transform,
            src_crs=self.crs,
            dst_transform=transform,
            dst_crs=crs,
            nodata=0,
            src_nodata=0,
            resampling=Resampling[kernel],
        )
        return Original(counts, CRS.from_user_input(crs), transform)


def shuffled(scene: Original, folder: Path) -> Path:
    order = [4, 2, 0, 3, 1]
    return scene.write(folder / "a.tif", scene.counts[order], [PADDED[i] for i in order], nodata=0)


def earth_engine_with_masks(scene: Original, folder: Path) -> Path:
    """The usual script divides every band by 10000, the quality bands too."""
    planes = np.concatenate([scene.counts, [scene.classes], [scene.classes * 0]])
    return scene.write(folder / "a.tif", scene.floats(planes / 10000), (*NAMES, "SCL", "QA60"))


def earth_engine_tiles(scene: Original, folder: Path) -> Path:
    side = max(scene.valid.shape) // 2
    for top in range(0, scene.valid.shape[0], side):
        for left in range(0, scene.valid.shape[1], side):
            counts = scene.counts[:, top : top + side, left : left + side]
            tile = Original(counts, scene.crs, scene.transform @ Affine.translation(left, top))
            tile.write(folder / f"estuary-{top:010}-{left:010}.tif", tile.floats(counts / 10000))
    return folder


def safe(scene: Original, folder: Path, baseline: str, classes: np.ndarray | None = None) -> Path:
    """Real metadata of that baseline, around these pixels."""
    real = next(SAFE_METADATA.glob(f"*_N{baseline}_*"))
    product = folder / real.name
    for file in filter(Path.is_file, real.rglob("*")):
        (product / file.relative_to(real)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, product / file.relative_to(real))
    images = next(product.glob("GRANULE/*")) / "IMG_DATA"
    _, _, time, _, _, tile, _ = real.name.split("_")
    counts = scene.shifted if baseline >= "0400" else scene.counts
    classes = scene.classes if classes is None else classes
    # A real product repeats its 10 m bands at 20 m.
    files = [*zip(PADDED, counts, (10, 10, 10, 10, 20), strict=True), ("B02", counts[0], 20)]
    for band, plane, metres in (*files, ("SCL", classes, 20)):
        path = images / f"R{metres}m" / f"{tile}_{time}_{band}_{metres}m.jp2"
        scene.write(path, plane, None, coarser=metres // 10, **JPEG2000)
    return product


def safe_zip(scene: Original, folder: Path) -> Path:
    product = safe(scene, folder / "unpacked", "0511")
    return Path(shutil.make_archive(str(folder / product.name), "zip", product.parent))


def safe_sub_layer(scene: Original, folder: Path) -> str:
    archive = safe_zip(scene, folder)
    return f"SENTINEL2_L2A:/vsizip/{archive}/{archive.stem}/MTD_MSIL2A.xml:10m:EPSG_32717"


def browser(scene: Original, folder: Path, day: str = "2021-06-01") -> Path:
    raw = np.rint(np.minimum(scene.counts / 10000, 1) * 65535)
    for band, plane in zip(PADDED, raw, strict=True):
        name = f"{day}-00_00_{day}-23_59_Sentinel-2_L2A_{band}_(Raw).tiff"
        planes = np.stack([plane, scene.valid]).astype("uint16")
        scene.write(folder / name, planes, None, tiled=None, interleave="pixel")
    return folder


def band_files(scene: Original, folder: Path) -> Path:
    """As Planetary Computer's: the offset is in the pixels, and nothing says so."""
    for band, plane in zip((*PADDED, "SCL"), (*scene.shifted, scene.classes), strict=True):
        coarser = 2 if band in ("B11", "SCL") else 1
        scene.write(folder / f"{band}.tif", plane, None, coarser=coarser, nodata=0)
    return folder


def landsat(
    scene: Original, folder: Path, satellite: str = "LC08", flags: np.ndarray | None = None
) -> Path:
    stem = f"{satellite}_L2SP_011062_20210601_20210608_02_T1"
    counts = (np.rint((scene.counts / 10000 + 0.2) / 2.75e-5) * scene.valid).astype("uint16")
    first = 2 if satellite in ("LC08", "LC09") else 1
    for number, plane in enumerate(counts, first):
        scene.write(folder / f"{stem}_SR_B{number}.TIF", plane, None, nodata=0)
    flags = np.where(scene.valid, 21824, 1) if flags is None else flags
    scene.write(folder / f"{stem}_QA_PIXEL.TIF", flags.astype("uint16"), None, nodata=1)
    return folder


def virtual_stack(scene: Original, folder: Path) -> Path:
    """As QGIS's Build virtual raster writes it, with no band names."""
    bands = ""
    for number, (band, plane) in enumerate(zip(PADDED, scene.counts, strict=True), 1):
        scene.write(folder / f"{band}.tif", plane, None, nodata=0)
        bands += (
            f'<VRTRasterBand dataType="UInt16" band="{number}"><NoDataValue>0</NoDataValue>'
            f'<ComplexSource><SourceFilename relativeToVRT="1">{band}.tif</SourceFilename>'
            "<SourceBand>1</SourceBand><NODATA>0</NODATA></ComplexSource></VRTRasterBand>"
        )
    height, width = scene.valid.shape
    (folder / "a.vrt").write_text(
        f'<VRTDataset rasterXSize="{width}" rasterYSize="{height}"><SRS>{scene.crs}</SRS>'
        f"<GeoTransform>{str(scene.transform.to_gdal())[1:-1]}</GeoTransform>{bands}</VRTDataset>"
    )
    return folder / "a.vrt"


def envi(scene: Original, folder: Path) -> Path:
    path = scene.write(folder / "a.dat", names=None, driver="ENVI")
    with path.with_suffix(".hdr").open("a") as header:
        header.write("wavelength units = Nanometers\nwavelength = {492, 560, 665, 833, 1614}\n")
    return path


def south_up(scene: Original, folder: Path) -> Path:
    flip = Affine.translation(0, len(scene.valid)) @ Affine.scale(1, -1)
    flipped = replace(scene, counts=scene.counts[:, ::-1], transform=scene.transform @ flip)
    return flipped.write(folder / "a.tif", nodata=0)


def reprojected(scene: Original, folder: Path, crs: str, kernel: str) -> Path:
    return scene.warped(crs, kernel=kernel).write(folder / "a.tif", nodata=0)


def rotated(scene: Original, folder: Path, kernel: str) -> Path:
    height, width = scene.valid.shape
    size = round(0.94 * max(height, width) + 0.35 * min(height, width))
    turn = Affine.translation(width / 2, height / 2) @ Affine.rotation(20)
    transform = scene.transform @ turn @ Affine.translation(-size / 2, -size / 2)
    return scene.warped(scene.crs, transform, size, kernel).write(folder / "a.tif", nodata=0)


Form = Callable[[Original, Path], Path | str]


def _stack(values: Callable[[Original], np.ndarray], name: str = "a.tif", **options) -> Form:
    return lambda scene, folder: scene.write(folder / name, values(scene), **options)


def _counts(scene: Original) -> np.ndarray:
    return scene.counts


LOSSLESS: dict[str, Form] = {
    "Tiled GeoTIFF": _stack(_counts, nodata=0),
    "Shuffled bands named B04": shuffled,
    "Bands named red, no nodata tag": _stack(_counts, names=COMMON),
    "Spaces, accents and Chinese": _stack(_counts, "湛江 marée (1)/红树林 #2.tif", nodata=0),
    "Striped": _stack(_counts, nodata=0, tiled=None, interleave="pixel"),
    "Not compressed": _stack(_counts, nodata=0, tiled=None, compress=None),
    "Float 0-1 with NaN": _stack(lambda s: s.floats(s.counts / 10000)),
    "Float with SCL and QA60": earth_engine_with_masks,
    "Earth Engine tiles": earth_engine_tiles,
    "Nodata -9999": _stack(lambda s: s.floats(s.counts, -9999).astype("int16"), nodata=-9999),
    "Float with untagged -9999": _stack(lambda s: s.floats(s.counts / 10000, -9999)),
    "Offset with tags": _stack(lambda s: s.shifted, scale=1e-4, offset=-0.1, nodata=0),
    "Offset without tags": _stack(lambda s: s.shifted, nodata=0),
    "Offset in floats": _stack(lambda s: s.floats(s.shifted / 10000)),
    "Offset on the fill too": _stack(lambda s: s.counts + 1000),
    "Offset tags, offset removed": _stack(_counts, scale=1e-4, offset=-0.1, nodata=0),
    "JPEG 2000": _stack(_counts, "a.jp2", **JPEG2000),
    "ENVI with wavelengths": envi,
    "VRT of band files": virtual_stack,
    "South-up": south_up,
    "EO Browser folder": browser,
    "Landsat 8 Level 2": landsat,
    "Landsat 5 Level 2": partial(landsat, satellite="LT05"),
    "Band files at 10 and 20 m": band_files,
    "SAFE 02.12": partial(safe, baseline="0212"),
    "SAFE 04.00": partial(safe, baseline="0400"),
    "SAFE 05.11, zipped": safe_zip,
    "QGIS sub-layer of that zip": safe_sub_layer,
}
RESAMPLED: dict[str, Form] = {
    f"{name}, {kernel}": partial(form, kernel=kernel)
    for name, form in (
        ("Rotated 20 degrees", rotated),
        ("Degrees", partial(reprojected, crs="EPSG:4326")),
        ("Web Mercator", partial(reprojected, crs="EPSG:3857")),
    )
    for kernel in ("nearest", "bilinear")
}
