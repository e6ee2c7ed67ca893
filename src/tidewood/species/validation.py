"""Predict each plot from a model that never saw it, and judge the result against the baseline."""

from copy import copy
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.special import stdtrit

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.species import bare_learner
from tidewood.species.learners.base import Learner, Standardised
from tidewood.species.measures import kl, mean_measures

# Leaving one out costs the square of the plots, and past this many tells no more than groups do.
MOST_LEFT_OUT_SINGLY = 200
GROUPS = 20
SPATIAL_BLOCKS = 5
CONFIDENCE = 0.95


@dataclass(frozen=True)
class Validation:
    predicted: np.ndarray
    measures: dict[str, float]
    # Its KL is lower than the mean share's by more than the scatter between plots explains.
    beats_baseline: bool


def workflow_learner(name: str) -> Standardised:
    """The learner as "Fit species probability model" uses it: tuned on its training plots alone."""
    learner = bare_learner(name)
    if hasattr(learner, "penalty"):
        learner.penalty = "auto"
    return Standardised(learner)


def leave_one_out_folds(plots: int) -> np.ndarray:
    if plots <= MOST_LEFT_OUT_SINGLY:
        return np.arange(plots)
    return np.random.default_rng(0).permutation(plots) % GROUPS


def spatial_folds(metres: np.ndarray, block_size: float | None = None) -> np.ndarray:
    """Keep neighbours together: in square blocks of the given size, else in compact clusters."""
    if block_size is None:
        return fcluster(ward(metres), SPATIAL_BLOCKS, "maxclust")
    cells = (metres - metres.min(axis=0)) // block_size
    blocks = np.unique(cells, axis=0, return_inverse=True)[1].ravel()
    if blocks.max() == 0:
        raise TidewoodError(
            "All the plots lie in one block of {size:g} m; choose a smaller block size.",
            size=block_size,
        )
    # Shuffled, so that the blocks of one fold do not line up.
    return np.random.default_rng(0).permutation(blocks.max() + 1)[blocks] % GROUPS


def predict_held_out(
    learner: Learner, features: np.ndarray, shares: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    predicted = np.empty(shares.shape)
    numbers = np.unique(folds)
    for done, number in enumerate(numbers, start=1):
        held_out = folds == number
        fitted = copy(learner).fit(features[~held_out], shares[~held_out])
        predicted[held_out] = fitted.predict(features[held_out])
        feedback.progress(done / len(numbers))
    return predicted


def validate(
    learner: Learner, features: np.ndarray, shares: np.ndarray, folds: np.ndarray
) -> Validation:
    predicted = predict_held_out(learner, features, shares, folds)
    gain = kl(shares, _held_out_means(shares, folds)) - kl(shares, predicted)
    # A one-sided paired t-test. The small term keeps rounding from counting as a gain.
    margin = stdtrit(len(gain) - 1, CONFIDENCE) * gain.std(ddof=1) / np.sqrt(len(gain)) + 1e-9
    return Validation(predicted, mean_measures(shares, predicted), bool(gain.mean() > margin))


def validate_baseline(shares: np.ndarray, folds: np.ndarray) -> Validation:
    predicted = _held_out_means(shares, folds)
    return Validation(predicted, mean_measures(shares, predicted), beats_baseline=False)


def _held_out_means(shares: np.ndarray, folds: np.ndarray) -> np.ndarray:
    numbers, members = np.unique(folds, return_inverse=True)
    return np.array([shares[folds != number].mean(axis=0) for number in numbers])[members]
