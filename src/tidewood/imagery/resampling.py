"""Carry pixels from one grid to another, without letting unobserved ones leak."""

import math
from collections.abc import Callable

import numpy as np
import rasterio
from affine import Affine
from rasterio.enums import Resampling
from rasterio.warp import reproject
from rasterio.warp import transform as transform_points
from rasterio.windows import Window

from tidewood.grid import Grid

# Values (band, row, column), which are 0 where they are not valid, and validity (row, column).
Pixels = tuple[np.ndarray, np.ndarray]

# The share of a new pixel's weight that must come from observed pixels.
MOSTLY_OBSERVED = 0.499
AT_ALL_OBSERVED = 1e-6
# Reading for a much coarser grid is split up, so that memory does not grow with the ratio.
MOST_PIXELS_AT_ONCE = 1 << 22
MUCH_COARSER = 1.25
_ALIGNED = 1e-3  # of a pixel
_EDGE_POINTS = 9


def blank(count: int, grid: Grid) -> Pixels:
    shape = (grid.height, grid.width)
    return np.zeros((count, *shape), np.float32), np.zeros(shape, bool)


def bounds_on(target: Grid, source: Grid) -> tuple[float, float, float, float]:
    """Left, top, right and bottom of `target` in the pixels of `source`; NaN if out of reach."""
    steps = np.linspace(0, 1, _EDGE_POINTS)
    columns, rows = np.meshgrid(steps * target.width, steps * target.height)
    columns, rows = source_positions(target, source, columns.ravel(), rows.ravel())
    known = np.isfinite(columns) & np.isfinite(rows)
    if not known.any():
        return (math.nan,) * 4
    return columns[known].min(), rows[known].min(), columns[known].max(), rows[known].max()


def footprint(target: Grid, source: Grid, margin: int = 0) -> Window | None:
    """The window of `source` under `target`, or None where they do not meet."""
    bounds = bounds_on(target, source)
    if math.isnan(bounds[0]):
        return None
    left, top = (max(math.floor(edge + _ALIGNED) - margin, 0) for edge in bounds[:2])
    right = min(math.ceil(bounds[2] - _ALIGNED) + margin, source.width)
    bottom = min(math.ceil(bounds[3] - _ALIGNED) + margin, source.height)
    return Window(left, top, right - left, bottom - top) if right > left and bottom > top else None


def _can_be_copied(target: Grid, source: Grid, nearest: bool) -> bool:
    """Whether rows go to rows and columns to columns: as they are, unless the nearest will do."""
    step = ~source.transform @ target.transform
    reach = max(target.width, target.height)
    if max(abs(step.b), abs(step.d)) * reach >= _ALIGNED or target.crs != source.crs:
        return False
    return nearest or (
        all(abs(abs(stretch) - 1) * reach < _ALIGNED for stretch in (step.a, step.e))
        and all(abs(shift - round(shift)) < _ALIGNED for shift in (step.c, step.f))
    )


def resample(
    read: Callable[[Window], Pixels],
    count: int,
    source: Grid,
    whole_target: Grid,
    window: Window,
    *,
    repeat: bool,
    observed: float = MOSTLY_OBSERVED,
) -> Pixels:
    """A window of `whole_target`, from the `count` bands that `read` gives on `source`.

    With `repeat`, each pixel copies the nearest, unless the target is much coarser. Otherwise
    values are bilinear, with the kernel widened when the target is coarser, and the same
    whichever window they are asked for in.
    """
    target = whole_target.crop(window)
    across, down = _source_pixels_per_pixel(whole_target, source)
    nearest = repeat and max(across, down) < MUCH_COARSER
    copied = _can_be_copied(whole_target, source, nearest)
    under = footprint(target, source, 0 if copied else math.ceil(max(across, down)) + 1)
    if under is None:
        return blank(count, target)
    if copied:
        return _copied(read(under), source.crop(under), target)
    if under.width * under.height > MOST_PIXELS_AT_ONCE and max(target.width, target.height) > 1:
        axis, halves = _halves(window)
        parts, masks = zip(
            *(
                resample(read, count, source, whole_target, half, repeat=repeat, observed=observed)
                for half in halves
            ),
            strict=True,
        )
        return np.concatenate(parts, axis), np.concatenate(masks, axis)
    values, valid = read(under)
    span = _span(target, source.crop(under))
    if span and count and valid.all():
        return _resized(values, span, target), np.ones((target.height, target.width), bool)
    # Validity is carried as one more band, and dividing by it takes out the zeros that stand for
    # unobserved pixels.
    stack = np.concatenate([values, valid[None]], dtype=np.float32)
    if span:
        carried = _resized(stack, span, target)
    else:
        kernel = Resampling.nearest if nearest else Resampling.bilinear
        carried = _warped(stack, source.crop(under), target, kernel, (across, down))
    weight = carried[-1]
    valid = weight > observed
    carried[:-1] *= np.divide(1, weight, out=np.zeros_like(weight), where=valid)
    return carried[:-1], valid


def _halves(window: Window) -> tuple[int, list[Window]]:
    left, top, width, height = map(int, window.flatten())
    if width > height:
        cut = width // 2
        return -1, [Window(left, top, cut, height), Window(left + cut, top, width - cut, height)]
    cut = height // 2
    return -2, [Window(left, top, width, cut), Window(left, top + cut, width, height - cut)]


def source_positions(
    target: Grid, source: Grid, columns: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where positions in the pixels of `target` lie in those of `source`; NaN if out of reach."""
    with np.errstate(invalid="ignore"):
        xs, ys = _applied(target.transform, columns, rows)
        if target.crs != source.crs:
            try:
                xs, ys = map(np.array, transform_points(target.crs, source.crs, xs, ys))
            except Exception:  # GDAL's error classes are private; the place is outside that CRS
                return np.full_like(columns, np.nan), np.full_like(rows, np.nan)
        return _applied(~source.transform, xs, ys)


def _applied(step: Affine, xs: np.ndarray, ys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return step.a * xs + step.b * ys + step.c, step.d * xs + step.e * ys + step.f


def _source_pixels_per_pixel(target: Grid, source: Grid) -> tuple[float, float]:
    """Measured at the source's centre, so that every window gets the same kernel."""
    columns = source.width / 2 + np.array([0.0, 1, 0])
    rows = source.height / 2 + np.array([0.0, 0, 1])
    xs, ys = source_positions(source, target, columns, rows)
    with np.errstate(invalid="ignore"):
        lengths = np.nan_to_num(np.hypot(xs[1:] - xs[0], ys[1:] - ys[0]), nan=1, posinf=1)
    return 1 / float(lengths[0]), 1 / float(lengths[1])


def _copied(pixels: Pixels, source: Grid, target: Grid) -> Pixels:
    step = ~source.transform @ target.transform
    centre = 0.5 + _ALIGNED  # or rounding would choose between two pixels that are equally near
    columns = np.floor(step.a * (np.arange(target.width) + centre) + step.c).astype(np.intp)
    rows = np.floor(step.e * (np.arange(target.height) + centre) + step.f).astype(np.intp)
    values, valid = pixels
    for axis, indexes, size in ((-1, columns, source.width), (-2, rows, source.height)):
        if np.array_equal(indexes, np.arange(size)):
            continue
        values, valid = (array.take(indexes, axis, mode="clip") for array in (values, valid))
        outside = (indexes < 0) | (indexes >= size)
        for array in (values, valid):
            np.moveaxis(array, axis, 0)[outside] = 0
    return values, valid


def _span(target: Grid, source: Grid) -> Affine | None:
    """Target pixels -> source pixels, if that is a mere stretch and stays within the source."""
    step = ~source.transform @ target.transform
    corners = np.array([step @ (0, 0), step @ (target.width, target.height)])
    within = (corners > -_ALIGNED) & (corners < np.array([source.width, source.height]) + _ALIGNED)
    straight = max(abs(step.b) * target.height, abs(step.d) * target.width) < _ALIGNED
    # GDAL's reader copies, whatever the fraction of a pixel, when the sizes round to the same.
    stretched = (np.abs(np.ptp(corners, axis=0) - (target.width, target.height)) >= 2).any()
    return step if target.crs == source.crs and straight and stretched and within.all() else None


def _resized(stack: np.ndarray, span: Affine, target: Grid) -> np.ndarray:
    """GDAL's reader resizes several times faster than its warper, with the same kernel."""
    count, height, width = stack.shape
    corners = np.array([span @ (0, 0), span @ (target.width, target.height)])
    (left, top), (right, bottom) = np.sort(corners, axis=0).clip(0, [width, height]).tolist()
    profile = {"count": count, "height": height, "width": width, "transform": target.transform}
    with rasterio.open("", "w+", driver="MEM", dtype="float32", **profile) as memory:
        memory.write(stack)
        resized = memory.read(
            window=Window(left, top, right - left, bottom - top),
            out_shape=(count, target.height, target.width),
            resampling=Resampling.bilinear,
        )
    return resized[:, :: 1 if span.e > 0 else -1, :: 1 if span.a > 0 else -1]


def _warped(
    stack: np.ndarray, source: Grid, target: Grid, kernel: Resampling, ratios: tuple[float, float]
) -> np.ndarray:
    warped = np.zeros((len(stack), target.height, target.width), np.float32)
    reproject(
        stack,
        warped,
        src_transform=source.transform,
        src_crs=source.crs,
        dst_transform=target.transform,
        dst_crs=target.crs,
        resampling=kernel,
        warp_mem_limit=1024,
        # Left to itself, GDAL sizes the kernel for each window, which leaves seams.
        XSCALE=1 / ratios[0],
        YSCALE=1 / ratios[1],
    )
    return warped
