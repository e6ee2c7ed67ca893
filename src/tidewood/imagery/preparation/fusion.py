"""Pan-sharpening of one window: bands (band, row, column), and a pan band `ratio` times finer.

Each method needs HALO coarse pixels around the part that it is to get right.
"""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from html import escape

import numpy as np
import rasterio
from affine import Affine
from numpy.lib.stride_tricks import sliding_window_view
from rasterio.io import MemoryFile

HALO = 6
# In the regression over nine coarse pixels, proportion counts as this many of usual contrast.
PRIOR_PIXELS = 1.0
# NNDiffuse's spatial smoothness over the ratio, as its authors set it.
SPATIAL_SMOOTHNESS = 0.62
# Methods that divide by brightness hold it above this share of its mean.
LEAST_BRIGHTNESS = 0.01
# Coarse rows at a time, so that NNDiffuse's many planes stay in the processor's cache.
_DIFFUSED_ROWS = 16
# Coarse pixels that one matrix product interpolates.
_RUN = 8


@dataclass(frozen=True)
class Relation:
    """How the pan band follows the others over the whole image."""

    ratio: int
    # Pan is about weights @ bands + intercept.
    weights: np.ndarray
    intercept: float
    explained: float  # the share of its variance that this accounts for
    means: np.ndarray
    contrast: float  # the mean square of the pan band's detail at the coarse pixel size

    @staticmethod
    def samples(bands: np.ndarray, pan: np.ndarray, ratio: int) -> np.ndarray:
        """The planes that `fit` takes. Each pixel draws on its eight neighbours."""
        coarse_pan = coarsened(pan, ratio)
        return np.concatenate([bands, [coarse_pan, detail(coarse_pan)]])

    @classmethod
    def fit(cls, samples: np.ndarray, ratio: int) -> "Relation":
        """From pixels of `samples`, as (plane, n)."""
        means = samples[:-1].mean(axis=1, dtype=np.float64)
        bands, pan = (samples[:-2] - means[:-1, None]).T, samples[-2] - means[-1]
        weights = _weights(bands, pan)
        return cls(
            ratio,
            weights.astype(np.float32),
            float(means[-1] - weights @ means[:-1]),
            float(1 - np.var(pan - bands @ weights) / np.var(pan)) if pan.any() else 0.0,
            means.astype(np.float32),
            float(np.mean(np.square(samples[-1], dtype=np.float64))) or 1.0,
        )


def _weights(bands: np.ndarray, pan: np.ndarray) -> np.ndarray:
    """Least squares, less any band that would darken the pan band.

    SciPy's nnls takes longer to import than a small image takes to sharpen.
    """
    weights, used = np.zeros(bands.shape[1]), np.ones(bands.shape[1], bool)
    while used.any():
        weights[used] = np.linalg.lstsq(bands[:, used], pan)[0]
        if weights.min() >= 0:
            break
        used[weights.argmin()] = False
        weights[:] = 0
    return weights


def _total(planes: Iterable[np.ndarray]) -> np.ndarray:
    first, second, *others = planes
    total = first + second
    for plane in others:
        total += plane
    return total


def coarsened(fine: np.ndarray, ratio: int) -> np.ndarray:
    rows = _total(fine[offset::ratio] for offset in range(ratio))
    return _total(rows[:, offset::ratio] for offset in range(ratio)) / np.float32(ratio**2)


def box_sums(planes: np.ndarray, radius: int) -> np.ndarray:
    height, width = planes.shape[-2:]
    padded = _rimmed(planes, radius)
    rows = _total(padded[..., top : top + height, :] for top in range(2 * radius + 1))
    return _total(rows[..., left : left + width] for left in range(2 * radius + 1))


def _rimmed(planes: np.ndarray, rim: int, more_columns: int = 0) -> np.ndarray:
    """With the edges repeated. On small planes, np.pad is mostly overhead."""
    *count, height, width = planes.shape
    padded = np.empty((*count, height + 2 * rim, width + 2 * rim + more_columns), planes.dtype)
    rows = padded[..., rim:-rim, :]
    rows[..., rim : rim + width] = planes
    rows[..., :rim], rows[..., rim + width :] = planes[..., :1], planes[..., -1:]
    padded[..., :rim, :], padded[..., -rim:, :] = rows[..., :1, :], rows[..., -1:, :]
    return padded


def detail(planes: np.ndarray) -> np.ndarray:
    return planes - box_sums(planes, 1) / np.float32(9)


def bicubic(planes: np.ndarray, ratio: int) -> np.ndarray:
    return np.concatenate([strip for _, strip in _bicubic_strips(planes, ratio)], axis=-2)


def _bicubic_strips(planes: np.ndarray, ratio: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Fine rows and their values, few enough to be used while in the processor's cache."""
    *count, height, width = planes.shape
    runs = sliding_window_view(_rimmed(planes, 2, -width % _RUN), _RUN + 4, axis=-1)[..., ::_RUN, :]
    wide = runs.reshape(-1, _RUN + 4) @ _cubic_weights(_RUN, ratio)
    wide = wide.reshape(*count, height + 4, -1)[..., : width * ratio]
    for top in range(0, height, _RUN):
        rows = min(_RUN, height - top)
        strip = _cubic_weights(rows, ratio).T @ wide[..., top : top + rows + 4, :]
        yield slice(top * ratio, (top + rows) * ratio), strip


@functools.cache
def _cubic_weights(run: int, ratio: int) -> np.ndarray:
    """Keys's kernel, as in GDAL: (coarse pixel, fine pixel) for a run with two more at each end."""
    fine = (np.arange(run * ratio) + 0.5) / ratio - 0.5
    distances = np.abs(np.arange(-2, run + 2)[:, None] - fine)
    near, far = np.polyval([1.5, -2.5, 0, 1], distances), np.polyval([-0.5, 2.5, -4, 2], distances)
    return np.select([distances < 1, distances < 2], [near, far]).astype(np.float32)


def regression(bands: np.ndarray, pan: np.ndarray, relation: Relation) -> np.ndarray:
    """Add the pan band's detail to each band, as strongly as the two vary together nearby.

    Where they hardly vary, a band takes detail in proportion to its brightness, as in Brovey's.
    """
    # Made from the bands, the coarse pan band is exactly as blurred as they are. What they leave
    # unexplained is put back, smoothed.
    coarse_pan = np.tensordot(relation.weights, bands, 1)
    coarse_pan += box_sums(coarsened(pan, relation.ratio) - coarse_pan, 2) / np.float32(25)
    pan_detail, prior = detail(coarse_pan), np.float32(PRIOR_PIXELS * relation.contrast)
    positive = np.maximum(bands, _least(relation)[:, None, None])
    gains = positive * (prior / np.tensordot(relation.weights, positive, 1))
    gains += box_sums(detail(bands) * pan_detail, 1)
    gains /= box_sums(pan_detail**2, 1) + prior
    sharp, count = np.empty((len(bands), *pan.shape), np.float32), len(bands)
    coarse = np.concatenate([gains, bands, [coarse_pan]])
    for rows, smooth in _bicubic_strips(coarse, relation.ratio):
        smooth[:count] *= pan[rows] - smooth[-1]
        np.add(smooth[:count], smooth[count:-1], out=sharp[:, rows])
    return sharp


def nndiffuse(bands: np.ndarray, pan: np.ndarray, relation: Relation) -> np.ndarray:
    """Sun, Chen and Messinger (2014): each fine pixel mixes the nine coarse spectra around it.

    A spectrum counts for less the more the pan band changes on the way to it, and the farther
    it lies. The mixture is then scaled to the pixel's pan value.
    """
    bands, pan = _positive(bands, pan, relation)
    ratio, (count, height, width) = relation.ratio, bands.shape
    # (place in the coarse pixel, row, column), with a rim of one coarse pixel.
    places = pan.reshape(height, ratio, width, ratio).transpose(1, 3, 0, 2)
    places, spectra = _rimmed(places.reshape(ratio**2, height, width), 1), _rimmed(bands, 1)
    sharp = np.empty((count, height, ratio, width, ratio), np.float32)
    for top in range(0, height, _DIFFUSED_ROWS):
        rows = slice(top, top + _DIFFUSED_ROWS + 2)
        around, colours = _neighbours(places[:, rows]), _neighbours(spectra[:, rows])
        own = around[4]
        differences = np.empty_like(around)
        for place in range(ratio**2):
            row, column = divmod(place, ratio)
            paths, nearness = _geometry(row, column, ratio)
            np.abs(np.subtract(around, own[place], out=differences), out=differences)
            factors = differences.sum(axis=1) + np.tensordot(paths, differences[4], 1)
            # The smallest factor is the paper's adaptive intensity smoothness.
            factors /= -np.maximum(factors.min(axis=0), np.float32(1e-6) * own[place])
            shares = np.exp(np.maximum(factors, -30)) * nearness[:, None, None]
            mixed = np.einsum("nrc,nbrc->brc", shares, colours)
            mixed *= own[place] / np.tensordot(relation.weights, mixed, 1)
            sharp[:, top : top + _DIFFUSED_ROWS, row, :, column] = mixed
    return sharp.reshape(count, height * ratio, width * ratio)


def brovey(bands: np.ndarray, pan: np.ndarray, relation: Relation) -> np.ndarray:
    """GDAL's own weighted Brovey transform, with cubic resampling and the fitted weights."""
    bands, pan = _positive(bands, pan, relation)
    with MemoryFile() as coarse, MemoryFile() as fine:
        for file, planes, size in ((coarse, bands, relation.ratio), (fine, pan[None], 1)):
            count, height, width = planes.shape
            profile = {"count": count, "height": height, "width": width, "interleave": "band"}
            transform = Affine(size, 0, 1, 0, -size, 1)
            with file.open("GTiff", dtype="float32", transform=transform, **profile) as dataset:
                dataset.write(planes)
        spectral = "".join(
            f'<SpectralBand dstBand="{number}"><SourceFilename>{escape(coarse.name)}'
            f"</SourceFilename><SourceBand>{number}</SourceBand></SpectralBand>"
            for number in range(1, len(bands) + 1)
        )
        with rasterio.open(
            '<VRTDataset subClass="VRTPansharpenedDataset"><PansharpeningOptions>'
            f"<AlgorithmOptions><Weights>{','.join(map(str, relation.weights))}</Weights>"
            "</AlgorithmOptions><NumThreads>1</NumThreads>"
            f"<PanchroBand><SourceFilename>{escape(fine.name)}</SourceFilename>"
            f"<SourceBand>1</SourceBand></PanchroBand>{spectral}</PansharpeningOptions></VRTDataset>"
        ) as sharpened:
            return np.asarray(sharpened.read())


def _least(relation: Relation) -> np.ndarray:
    return np.float32(LEAST_BRIGHTNESS) * np.abs(relation.means[:-1]) + np.float32(1e-12)


def _positive(
    bands: np.ndarray, pan: np.ndarray, relation: Relation
) -> tuple[np.ndarray, np.ndarray]:
    """The bands, and the pan band without its intercept, fit to be divided."""
    least = _least(relation)
    pan = np.maximum(pan - np.float32(relation.intercept), relation.weights @ least)
    return np.maximum(bands, least[:, None, None]), pan


def _neighbours(planes: np.ndarray) -> np.ndarray:
    """(9, plane, row, column) from planes with a rim; the pixel itself is the fifth."""
    height, width = planes.shape[1] - 2, planes.shape[2] - 2
    return np.stack([planes[:, r : r + height, c : c + width] for r in range(3) for c in range(3)])


def _geometry(row: int, column: int, ratio: int) -> tuple[np.ndarray, np.ndarray]:
    """For each neighbour: the places of the own pixel on the way to it, and its spatial weight."""
    steps, places = np.arange(-1, 2), np.arange(ratio)
    down, across = (steps[:, None] * (places - place) >= 0 for place in (row, column))
    paths = (down[:, None, :, None] & across[None, :, None, :]).reshape(9, -1)
    paths[4] = False  # the own pixel is already counted whole
    rows, columns = ((steps + 0.5) * ratio - (place + 0.5) for place in (row, column))
    squares = rows[:, None] ** 2 + columns**2
    nearness = np.exp(-squares.ravel() / (SPATIAL_SMOOTHNESS * ratio) ** 2)
    return paths.astype(np.float32), nearness.astype(np.float32)


Method = Callable[[np.ndarray, np.ndarray, Relation], np.ndarray]
METHODS: dict[str, Method] = {"regression": regression, "nndiffuse": nndiffuse, "brovey": brovey}
