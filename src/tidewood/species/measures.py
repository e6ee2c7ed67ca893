"""How far predicted shares lie from true ones: the six measures, and the rank-order test."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# KL is infinite when a species that is present gets a share of 0, so that share is raised to this.
SMALLEST_SHARE = 1e-6
PURE_SHARE = 0.7


def chebyshev(true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.abs(true - predicted).max(axis=-1)


def clark(true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.linalg.norm(_relative_error(true, predicted), axis=-1)


def canberra(true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return _relative_error(true, predicted).sum(axis=-1)


def kl(true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    ratio = np.where(true > 0, true / np.maximum(predicted, SMALLEST_SHARE), 1.0)
    return (true * np.log(ratio)).sum(axis=-1)


def cosine(true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(true, axis=-1) * np.linalg.norm(predicted, axis=-1)
    return (true * predicted).sum(axis=-1) / lengths


def intersection(true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.minimum(true, predicted).sum(axis=-1)


MEASURES = {m.__name__: m for m in (chebyshev, clark, canberra, kl, cosine, intersection)}
HIGHER_IS_BETTER = ("cosine", "intersection")


def mean_measures(true: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    return {name: float(measure(true, predicted).mean()) for name, measure in MEASURES.items()}


def _relative_error(true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """A species that is absent, and predicted to be, is no error."""
    total = true + predicted
    return np.abs(true - predicted) / np.where(total > 0, total, 1.0)


# Indices of species, the most abundant first. A pure stand has one.
Ranking = tuple[int, ...]


@dataclass(frozen=True)
class RankAccuracy:
    by_class: dict[Ranking, float]
    overall: float
    average: float


def rank_accuracy(rankings: Sequence[Ranking], predicted: np.ndarray) -> RankAccuracy:
    """Score pixels that are known only by the order of their species."""
    hits = {
        ranking: _has_ranking(predicted[[other == ranking for other in rankings]], ranking)
        for ranking in sorted(set(rankings), key=lambda ranking: (len(ranking), ranking))
    }
    by_class = {ranking: float(hit.mean()) for ranking, hit in hits.items()}
    overall = float(np.concatenate(list(hits.values())).mean())
    return RankAccuracy(by_class, overall, float(np.mean(list(by_class.values()))))


def _has_ranking(predicted: np.ndarray, ranking: Ranking) -> np.ndarray:
    if len(ranking) == 1:
        return predicted[:, ranking[0]] > PURE_SHARE
    best_of_the_rest = np.delete(predicted, ranking, axis=1).max(axis=1, initial=0.0)
    ordered = np.column_stack([predicted[:, ranking], best_of_the_rest])
    return np.diff(ordered, axis=1).max(axis=1) < 0
