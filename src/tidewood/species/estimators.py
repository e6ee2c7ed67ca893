"""The learners with scikit-learn's conventions: checked input, parameters, cloning and a score."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from tidewood.species.learners import bayes, maximum_entropy, neighbours, network, svm
from tidewood.species.learners.base import Learner
from tidewood.species.measures import kl


class Estimator(BaseEstimator, Learner):
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """`y` has a row a sample and a column a species, in any unit: rows are scaled to 1."""
        features = validate_data(self, X, dtype=np.float64)
        return super().fit(features, _shares(y, len(features)))

    def predict(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return super().predict(validate_data(self, X, dtype=np.float64, reset=False))

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Minus the mean KL divergence, since scikit-learn takes higher to be better."""
        predicted = self.predict(X)
        return -float(kl(_shares(y, len(predicted)), predicted).mean())


class PTBayes(Estimator, bayes.PTBayes): ...


class PTSVM(Estimator, svm.PTSVM): ...


class AAKNN(Estimator, neighbours.AAKNN): ...


class AABP(Estimator, network.AABP): ...


class SAIIS(Estimator, maximum_entropy.SAIIS): ...


class SABFGS(Estimator, maximum_entropy.SABFGS): ...


def _shares(y: ArrayLike, samples: int) -> np.ndarray:
    amounts = np.asarray(y, dtype=np.float64)
    if amounts.ndim != 2 or len(amounts) != samples:
        raise ValueError("y must have one row of shares for each row of X")
    totals = amounts.sum(axis=1, keepdims=True)
    if not ((amounts >= 0).all() and (totals > 0).all() and np.isfinite(totals).all()):
        raise ValueError("shares must be finite and not negative, with some in every row")
    return amounts / totals
