"""What all learners share. Features are (sample, feature), and each row of shares sums to 1."""

from abc import ABC, abstractmethod
from copy import copy
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.special import softmax

if TYPE_CHECKING:
    from tidewood.species.graph import Graph


class Learner(ABC):
    """Subclasses see only the species that occur in training; the rest are predicted to be 0."""

    def fit(self, features: np.ndarray, shares: np.ndarray, /) -> Self:
        self.seen_ = shares.max(axis=0) > 0
        if self.seen_.sum() > 1:
            self._fit(features, shares[:, self.seen_])
        return self

    def predict(self, features: np.ndarray, /) -> np.ndarray:
        shares = np.zeros((len(features), len(self.seen_)))
        shares[:, self.seen_] = self._predict(features) if self.seen_.sum() > 1 else 1.0
        return shares

    @abstractmethod
    def _fit(self, features: np.ndarray, shares: np.ndarray) -> None: ...

    @abstractmethod
    def _predict(self, features: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def add_to(self, graph: "Graph", features: str) -> str:
        """Add the ONNX nodes that predict the shares of the species seen in training."""


class LinearLearner(Learner):
    """Shares are the softmax of a linear function of the features."""

    coef_: np.ndarray
    intercept_: np.ndarray

    def _predict(self, features: np.ndarray) -> np.ndarray:
        return softmax(features @ self.coef_.T + self.intercept_, axis=1)

    def add_to(self, graph: "Graph", features: str) -> str:
        return graph.softmax(graph.affine(features, self.coef_.T, self.intercept_))


class Standardised(Learner):
    """A learner on features of mean 0 and variance 1, as found in its own training samples."""

    def __init__(self, learner: Learner) -> None:
        self.learner = learner

    def _fit(self, features: np.ndarray, shares: np.ndarray) -> None:
        self.mean_, self.scale_ = mean_and_scale(features)
        self.learner_ = copy(self.learner).fit((features - self.mean_) / self.scale_, shares)

    def _predict(self, features: np.ndarray) -> np.ndarray:
        return self.learner_._predict((features - self.mean_) / self.scale_)

    def add_to(self, graph: "Graph", features: str) -> str:
        return self.learner_.add_to(graph, graph.standardise(features, self.mean_, self.scale_))


def mean_and_scale(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A feature that varies by no more than rounding is left unscaled."""
    mean, deviation = features.mean(axis=0), features.std(axis=0)
    return mean, np.where(deviation > 1e-9 * np.abs(mean), deviation, 1.0)
