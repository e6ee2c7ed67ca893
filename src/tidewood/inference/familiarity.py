"""Tell imagery that a model knows from unusual scenes, and from wrong units or band order.

The card holds a Gaussian mixture of the training pixels' log spectra. A scene is refused only
when a simple mistake explains it far better than its own values do.
"""

from itertools import combinations, permutations
from typing import Any

import numpy as np

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.inference.card import ModelCard
from tidewood.language import translated

COMPONENTS = 24
FITTED_PIXELS = 30_000
CHECKED_PIXELS = 400
# Fewer pixels than this may all be one odd surface, such as a roof.
FEWEST_PIXELS = 50
# Past this many bands, only swaps of two are tried.
MOST_PERMUTED_BANDS = 5
# In nats for the typical pixel: how much better a mistake has to explain the scene, and how far
# above the familiar level it has to bring it. Over 500 real scenes, none did both.
DECISIVE = 3.3
CONVINCING = 2.0
WRONG_GAINS = (1e-4, 1 / 256, 0.01, 0.1, 10, 100, 256)
# One wild pixel counts for no more than this many nats below the familiar level.
WILDEST = 30.0
BRIGHTEST_CLOUD = 1.5
FLOORS = {"reflectance": 0.01, "byte": 8.0}


def describe(pixels: np.ndarray, card: ModelCard) -> dict[str, Any]:
    """The card's statistics, from training pixels shaped (band, pixel)."""
    from sklearn.mixture import GaussianMixture

    statistics: dict[str, Any] = {"median": np.median(pixels, axis=1).tolist()}
    if not _spectral_bands(card):
        return statistics
    rng = np.random.default_rng(0)
    chosen = pixels[_spectral_bands(card)][:, rng.integers(pixels.shape[1], size=FITTED_PIXELS)]
    statistics["floor"] = FLOORS.get(card.units, float(np.abs(chosen).mean()) / 10 + 1e-6)
    spectra = _log_spectra(chosen, statistics["floor"])
    mixture = GaussianMixture(COMPONENTS, reg_covar=2e-3, tol=1e-2, random_state=0).fit(spectra)
    statistics["weights"] = mixture.weights_.tolist()
    statistics["means"] = mixture.means_.round(4).tolist()
    statistics["precision_roots"] = mixture.precisions_cholesky_.round(4).tolist()
    statistics["familiar"] = float(np.percentile(_log_density(spectra, statistics), 1))
    return statistics


def check_familiar(pixels: np.ndarray, card: ModelCard) -> None:
    """Refuse or warn about a sample of a scene's pixels, shaped (band, pixel)."""
    statistics = card.statistics
    if "means" not in statistics or pixels.shape[1] < FEWEST_PIXELS:
        return
    spread = np.linspace(0, pixels.shape[1] - 1, CHECKED_PIXELS).astype(int)
    pixels = pixels[_spectral_bands(card)][:, spread]
    names = [card.bands[index] for index in _spectral_bands(card)]

    def margins(values: np.ndarray) -> np.ndarray:
        density = _log_density(_log_spectra(values, statistics["floor"]), statistics)
        return np.maximum(density - statistics["familiar"], -WILDEST)

    as_given = margins(pixels)
    to_beat = max(as_given.mean() + DECISIVE, CONVINCING)
    # No reading of the scene can score above the mixture's highest peak.
    peak = _log_density(np.array(statistics["means"]), statistics).max() - statistics["familiar"]
    if to_beat < peak:
        order = max(_orders(len(names)), key=lambda order: margins(pixels[order]).mean())
        # Cloud and haze, dimmed tenfold, pass for water, so only impossible values are too large.
        possible = card.units == "reflectance" and np.percentile(pixels, 95) <= BRIGHTEST_CLOUD
        gains = [gain for gain in WRONG_GAINS if gain > 1 or not possible]
        gain = max(gains, key=lambda g: margins(pixels * g).mean())
        reordered, rescaled = margins(pixels[order]).mean(), margins(pixels * gain).mean()
        if reordered > max(to_beat, rescaled):
            raise TidewoodError(
                "The bands seem to be in the wrong order, as {suspects}; correct the band numbers "
                "(--bands), or skip this check (--trust-imagery).",
                suspects=", ".join(
                    translated("'{given}' looks like {true}", given=names[given], true=names[true])
                    for true, given in enumerate(order)
                    if true != given
                ),
            )
        if rescaled > to_beat:
            raise TidewoodError(
                "The pixel values are about {ratio:.3g} times what this model was trained on; "
                "correct the scale (--scale), or skip this check (--trust-imagery).",
                ratio=1 / gain,
            )
    if (unusual := float((as_given < 0).mean())) > 0.3:
        feedback.warn(
            "{share:.0%} of the image is unlike anything that this model was trained on; check the "
            "map against the imagery before you use its figures.",
            share=unusual,
        )


def _spectral_bands(card: ModelCard) -> list[int]:
    return [index for index, name in enumerate(card.bands) if name != "height"]


def _orders(count: int) -> list[list[int]]:
    if count <= MOST_PERMUTED_BANDS:
        return [list(order) for order in permutations(range(count))]
    return [
        [{first: second, second: first}.get(band, band) for band in range(count)]
        for first, second in combinations(range(count), 2)
    ]


def _log_spectra(pixels: np.ndarray, floor: float) -> np.ndarray:
    """Like a logarithm above the floor, and still defined for decibels and other negatives."""
    return np.arcsinh(pixels.T.astype(np.float64) / (2 * floor))


def _log_density(spectra: np.ndarray, statistics: dict[str, Any]) -> np.ndarray:
    """By the likeliest component, up to a constant."""
    roots, means = np.array(statistics["precision_roots"]), np.array(statistics["means"])
    whitened = (spectra - means[:, None]) @ roots
    heights = np.log(statistics["weights"]) + np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(1)
    return np.asarray((heights[:, None] - np.einsum("kpb,kpb->kp", whitened, whitened) / 2).max(0))
