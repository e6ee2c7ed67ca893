"""AA-kNN: the mean shares of the nearest samples."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.distance import cdist

from tidewood.species.learners.base import Learner

if TYPE_CHECKING:
    from tidewood.species.graph import Graph

SAMPLES_AT_ONCE = 1024


class AAKNN(Learner):
    def __init__(self, k: int = 3) -> None:
        self.k = k

    def _fit(self, features: np.ndarray, shares: np.ndarray) -> None:
        if self.k < 1:
            raise ValueError("k must be at least 1")
        self.features_, self.shares_ = features, shares
        self.k_ = min(self.k, len(features))

    def _predict(self, features: np.ndarray) -> np.ndarray:
        predicted = np.empty((len(features), self.shares_.shape[1]))
        for start in range(0, len(features), SAMPLES_AT_ONCE):
            batch = slice(start, start + SAMPLES_AT_ONCE)
            distances = cdist(features[batch], self.features_, "sqeuclidean")
            nearest = np.argpartition(distances, min(self.k_, len(self.shares_) - 1))[:, : self.k_]
            predicted[batch] = self.shares_[nearest].mean(axis=1)
        return predicted

    def add_to(self, graph: "Graph", features: str) -> str:
        distances = graph.squared_distances(features, self.features_)
        k = np.array([self.k_])
        nearest = graph.node("TopK", distances, k, axis=1, largest=0, outputs=2)
        gathered = graph.node("Gather", self.shares_, nearest)
        mean = graph.node("ReduceMean", gathered, axes=[1], keepdims=0)
        return graph.node("Transpose", mean, perm=[0, 3, 1, 2])
