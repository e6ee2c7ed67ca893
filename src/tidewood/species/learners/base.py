"""What all learners share: scikit-learn's conventions, and shares that sum to 1."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from tidewood.species.measures import kl

if TYPE_CHECKING:
    from tidewood.species.graph import Graph


class Learner(BaseEstimator, ABC):
    """Subclasses see only the species that occur in training; the rest are predicted to be 0."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """`y` has a row a sample and a column a species, in any unit: rows are scaled to 1."""
        features = validate_data(self, X, dtype=np.float64)
        amounts = np.asarray(y, dtype=np.float64)
        if amounts.ndim != 2 or len(amounts) != len(features):
            raise ValueError("y must have one row of shares for each row of X")
        totals = amounts.sum(axis=1, keepdims=True)
        if not ((amounts >= 0).all() and (totals > 0).all() and np.isfinite(totals).all()):
            raise ValueError("shares must be finite and not negative, with some in every row")
        self.seen_ = amounts.any(axis=0)
        if self.seen_.sum() > 1:
            self._fit(features, amounts[:, self.seen_] / totals)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        features = validate_data(self, X, dtype=np.float64, reset=False)
        shares = np.zeros((len(features), len(self.seen_)))
        shares[:, self.seen_] = self._predict(features) if self.seen_.sum() > 1 else 1.0
        return shares

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Minus the mean KL divergence, since scikit-learn takes higher to be better."""
        amounts = np.asarray(y, dtype=np.float64)
        return -float(kl(amounts / amounts.sum(axis=1, keepdims=True), self.predict(X)).mean())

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
        self.learner_ = clone(self.learner).fit((features - self.mean_) / self.scale_, shares)

    def _predict(self, features: np.ndarray) -> np.ndarray:
        return self.learner_._predict((features - self.mean_) / self.scale_)

    def add_to(self, graph: "Graph", features: str) -> str:
        return self.learner_.add_to(graph, graph.standardise(features, self.mean_, self.scale_))


def mean_and_scale(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A feature that varies by no more than rounding is left unscaled."""
    mean, deviation = features.mean(axis=0), features.std(axis=0)
    return mean, np.where(deviation > 1e-9 * np.abs(mean), deviation, 1.0)
