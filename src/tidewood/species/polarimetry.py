"""Quad-pol radar arithmetic: the coherency matrix, speckle filters and two decompositions."""

import numpy as np

# The real planes that the features need. All are linear in the coherency matrix, so they can be
# averaged and filtered like it.
PLANES = ("HH", "HV", "VH", "VV", "T11", "T22", "T33", "T23_imag")
CHANNELS = PLANES[:4]
DECOMPOSITIONS = (
    *("Pauli_odd", "Pauli_even", "Pauli_volume"),
    *("Krogager_sphere", "Krogager_diplane", "Krogager_helix"),
)
T3_ELEMENTS = ("T11", "T22", "T33", "T12_real", "T23_imag")

LEE_REACH = 3
_DOWN, _ACROSS = np.mgrid[-LEE_REACH : LEE_REACH + 1, -LEE_REACH : LEE_REACH + 1]
# The normal (down, across) of each edge that the refined Lee filter looks for.
_NORMALS = ((0, 1), (1, 0), (1, 1), (1, -1))
# The half window on the normal's side of each edge, then the one on the other side.
_HALF_WINDOWS = np.array(
    [side * (down * _DOWN + across * _ACROSS) >= 0 for down, across in _NORMALS for side in (1, -1)]
)
# The row, first column and last column of each row of each half window.
_RUNS = [
    [(row, *np.flatnonzero(cells)[[0, -1]]) for row, cells in enumerate(window) if cells.any()]
    for window in _HALF_WINDOWS
]


def planes_from_channels(channels: np.ndarray) -> np.ndarray:
    """From the complex scattering amplitudes HH, HV, VH and VV."""
    hh, hv, vh, vv = channels
    pauli = np.array([hh + vv, hh - vv, hv + vh]) * 0.5**0.5
    helicity = (pauli[1] * pauli[2].conj()).imag
    return np.array([*np.abs(channels) ** 2, *np.abs(pauli) ** 2, helicity], dtype=np.float32)


def planes_from_t3(elements: np.ndarray) -> np.ndarray:
    """From `T3_ELEMENTS`. That matrix assumes reciprocity, so HV and VH come out equal."""
    t11, t22, t33, t12_real, t23_imag = elements
    co_polar = (t11 + t22) / 2
    channels = [co_polar + t12_real, t33 / 2, t33 / 2, co_polar - t12_real]
    return np.array([*channels, t11, t22, t33, t23_imag], dtype=np.float32)


def powers(planes: np.ndarray) -> np.ndarray:
    """The linear power of each of `CHANNELS` and `DECOMPOSITIONS`."""
    t11, t22, t33, t23_imag = planes[4:]
    # Krogager's components come from the amplitudes in the circular basis.
    right, left = (np.sqrt(np.maximum((t22 + t33) / 2 + s * t23_imag, 0)) for s in (1, -1))
    return np.array([*planes[:7], t11 / 2, np.minimum(right, left) ** 2, (right - left) ** 2])


def multilook(planes: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The mean of each block of whole looks. One missing (NaN) look makes the block missing."""
    count, height, width = planes.shape
    whole = planes[:, : height - height % rows, : width - width % columns]
    return whole.reshape(count, height // rows, rows, width // columns, columns).mean(axis=(2, 4))


def refined_lee(planes: np.ndarray, looks: float) -> np.ndarray:
    """Lee's 7 x 7 polarimetric filter. Missing (NaN) pixels stay missing, and do not count.

    The total power chooses the half window on the pixel's own side of the strongest edge, and one
    weight for all planes, so that they stay a coherency matrix.
    """
    valid = np.isfinite(planes).all(axis=0)
    known = np.where(valid, planes, 0)
    span = known[4:7].sum(axis=0)
    # In units of the brightest pixel, the square of an uncalibrated span fits float32.
    span /= span.max() or 1
    margins = ((0, 0), (LEE_REACH, LEE_REACH), (LEE_REACH, LEE_REACH))
    padded = np.pad(np.array([valid, span, span**2, *known], dtype=np.float32), margins)
    choice = _half_window_choice(padded[1], padded[0])

    # Each pixel's place among the eight sums of a plane.
    rows, columns = np.indices(span.shape, sparse=True)
    places = (choice * len(span) + rows) * padded.shape[2] + columns
    sums = np.array([_half_window_sums(plane).take(places) for plane in padded])
    means = sums[1:] / np.maximum(sums[0], 1)
    variance = means[1] - means[0] ** 2
    signal = (variance - means[0] ** 2 / looks) / (1 + 1 / looks)
    weight = np.divide(signal, variance, out=np.zeros_like(signal), where=signal > 0)
    return np.where(valid, means[2:] + weight * (known - means[2:]), np.nan)


def _half_window_sums(plane: np.ndarray) -> np.ndarray:
    """The sum over each of `_HALF_WINDOWS`, from a plane padded by `LEE_REACH`, as one long row.

    It only adds: differences of running sums would lose dark pixels beside a bright one.
    """
    stride = plane.shape[1]
    size = (len(plane) - 2 * LEE_REACH) * stride
    # End to end, rows are added faster. The last columns of each are of no use.
    flat = np.append(plane, np.zeros(2 * LEE_REACH, np.float32))
    # A half window's rows are all runs of neighbours, and `runs[n]` adds up n + 1 of them.
    runs = [flat]
    for last in range(1, 2 * LEE_REACH + 1):
        runs.append(runs[-1][:-1] + flat[last:])
    sums = np.empty((len(_HALF_WINDOWS), size), np.float32)
    for total, rows in zip(sums, _RUNS, strict=True):
        terms = [runs[last - first][row * stride + first :][:size] for row, first, last in rows]
        np.add(terms[0], terms[1], out=total)
        for term in terms[2:]:
            total += term
    return sums


def _half_window_choice(span: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Index into `_HALF_WINDOWS` for each pixel, from arrays padded by `LEE_REACH`."""

    def box_sum(plane: np.ndarray) -> np.ndarray:
        rows = plane[:-2] + plane[1:-1] + plane[2:]
        return rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]

    count = box_sum(valid)
    means = box_sum(span) / np.maximum(count, 1)
    height, width = means.shape[0] - 4, means.shape[1] - 4
    centre = means[2:-2, 2:-2]
    # The nine 3 x 3 subwindows, less the central one. An empty one shows no edge.
    contrast = {}
    for row, column in np.ndindex(3, 3):
        part = np.s_[2 * row : 2 * row + height, 2 * column : 2 * column + width]
        contrast[row - 1, column - 1] = np.where(count[part] > 0, means[part] - centre, 0)

    strengths, far_side = [], []
    for down, across in _NORMALS:
        gradient = sum(int(np.sign(down * r + across * c)) * d for (r, c), d in contrast.items())
        ahead, behind = contrast[down, across], contrast[-down, -across]
        strengths.append(np.abs(gradient))
        far_side.append(np.abs(behind) < np.abs(ahead))
    edge = np.argmax(strengths, axis=0)
    return 2 * edge + np.choose(edge, far_side)
