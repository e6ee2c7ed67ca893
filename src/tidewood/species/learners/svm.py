"""PT-SVM: an RBF machine for each pair of species, Platt's sigmoids, and pairwise coupling."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import expit, log_expit
from sklearn.svm import SVC

from tidewood.species.learners.base import Learner

if TYPE_CHECKING:
    from tidewood.species.graph import Graph

# Keeps the odds within float32.
LARGEST_LOG_ODDS = 30.0


class PTSVM(Learner):
    """An SVM's cost grows with the square of its examples, so past `max_examples` it draws some."""

    def __init__(self, C: float = 1.0, max_examples: int = 2000, random_state: int = 0) -> None:
        self.C = C
        self.max_examples = max_examples
        self.random_state = random_state

    def _fit(self, features: np.ndarray, shares: np.ndarray) -> None:
        self.gamma_ = 1 / (features.var(axis=0).sum() or 1.0)
        samples, species, weights = self._examples(shares)
        machines = SVC(C=self.C, gamma=self.gamma_).fit(features[samples], species, weights)
        used, support = np.unique(samples[machines.support_], return_inverse=True)
        self.support_ = features[used]

        first, second = np.triu_indices(shares.shape[1], 1)
        coefficients = np.zeros((len(used), len(first)))
        owners = species[machines.support_]
        for pair, (one, other) in enumerate(zip(first, second, strict=True)):
            # libsvm keeps a vector's coefficient against each other species in a row of its own.
            for owner, row in ((one, other - 1), (other, one)):
                owned = owners == owner
                coefficients[support[owned], pair] += machines.dual_coef_[row, owned]

        decisions = self._kernel(features) @ coefficients
        slope, offset = _fit_sigmoids(decisions, shares[:, first], shares[:, second])
        # The log odds against a pair's first species, then those against its second.
        self.weights_ = np.hstack([-coefficients * slope, coefficients * slope])
        self.bias_ = np.concatenate([-offset, offset])
        self.opposed_ = np.eye(shares.shape[1])[np.concatenate([first, second])]

    def _predict(self, features: np.ndarray) -> np.ndarray:
        log_odds = self._kernel(features) @ self.weights_ + self.bias_
        # Price's coupling: a species' share is 1 / (1 + the sum of the odds against it).
        coupled = 1 / (1 + np.exp(np.minimum(log_odds, LARGEST_LOG_ODDS)) @ self.opposed_)
        return coupled / coupled.sum(axis=1, keepdims=True)

    def add_to(self, graph: "Graph", features: str) -> str:
        distances = graph.squared_distances(features, self.support_)
        kernel = graph.node("Exp", graph.node("Mul", distances, -self.gamma_))
        log_odds = graph.affine(kernel, self.weights_, self.bias_)
        odds = graph.node("Exp", graph.node("Min", log_odds, LARGEST_LOG_ODDS))
        against = graph.affine(odds, self.opposed_, np.ones(self.opposed_.shape[1]))
        return graph.normalise(graph.node("Reciprocal", against))

    def _kernel(self, features: np.ndarray) -> np.ndarray:
        return np.exp(-self.gamma_ * cdist(features, self.support_, "sqeuclidean"))

    def _examples(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if np.count_nonzero(shares) <= self.max_examples:
            return _weighted_examples(shares)
        random = np.random.default_rng(self.random_state)
        drawn = random.multinomial(self.max_examples, shares.ravel() / shares.sum())
        counts = drawn.reshape(shares.shape).astype(float)
        # No species may be lost in the draw.
        counts[shares.argmax(axis=0), np.arange(shares.shape[1])] += 1
        return _weighted_examples(counts)


def _weighted_examples(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Problem transformation: the sample, species and weight of each single-label example."""
    samples, species = np.nonzero(shares)
    return samples, species, shares[samples, species]


def _fit_sigmoids(
    decisions: np.ndarray, first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Slope and offset of each pair's log odds for its first species."""
    # Platt's prior: one made-up example on each side keeps a separable pair from 0 and 1.
    doubt_first, doubt_second = first / (first.sum(axis=0) + 2), second / (second.sum(axis=0) + 2)
    total = (first + second).sum(axis=0)
    wins = (first - doubt_first + doubt_second) / total
    losses = (second - doubt_second + doubt_first) / total
    centre = ((wins + losses) * decisions).sum(axis=0)
    spread = np.sqrt(((wins + losses) * (decisions - centre) ** 2).sum(axis=0)) + 1e-6
    standard = (decisions - centre) / spread

    def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        slope, offset = parameters.reshape(2, -1)
        log_odds = standard * slope + offset
        error = (wins + losses) * expit(log_odds) - wins
        loss = (losses * log_odds - (wins + losses) * log_expit(log_odds)).sum()
        return loss, np.concatenate([(error * standard).sum(axis=0), error.sum(axis=0)])

    start = np.zeros(2 * decisions.shape[1])
    fitted = minimize(objective, start, jac=True, method="L-BFGS-B", options={"gtol": 1e-4})
    slope, offset = fitted.x.reshape(2, -1)
    return slope / spread, offset - slope * centre / spread
