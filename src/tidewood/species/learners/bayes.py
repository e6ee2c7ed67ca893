"""PT-Bayes: Bayes' rule on one Gaussian a species, from examples weighted by their shares.

The species have one covariance between them. Naive Bayes would count thirty correlated features
as thirty pieces of evidence, and a species seen once has no spread of its own.
"""

import numpy as np

from tidewood.species.learners.base import LinearLearner, mean_and_scale


class PTBayes(LinearLearner):
    """`smoothing` is the part of each feature's variance that is added to the covariance."""

    def __init__(self, smoothing: float = 0.1) -> None:
        self.smoothing = smoothing

    def _fit(self, features: np.ndarray, shares: np.ndarray) -> None:
        mean, scale = mean_and_scale(features)
        standard = (features - mean) / scale
        priors = shares.mean(axis=0)
        centres = shares.T @ standard / shares.sum(axis=0)[:, None]
        within = standard.T @ standard / len(standard) - centres.T * priors @ centres
        slopes = np.linalg.solve(within + self.smoothing * np.eye(len(within)), centres.T).T
        self.coef_ = slopes / scale
        self.intercept_ = np.log(priors) - (slopes * centres).sum(axis=1) / 2 - self.coef_ @ mean
