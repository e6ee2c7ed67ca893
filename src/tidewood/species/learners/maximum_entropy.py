"""SA-BFGS and SA-IIS: one maximum entropy model, and two ways to its optimum.

Both work on the principal axes of the standardised features. That changes neither the model nor
its penalty, but correlated features no longer slow the search.
"""

from abc import abstractmethod
from typing import Literal

import numpy as np
from scipy.optimize import fmin_l_bfgs_b
from scipy.special import softmax

from tidewood.species.learners.base import LinearLearner, mean_and_scale
from tidewood.species.measures import SMALLEST_SHARE, kl

PENALTIES = 4.0 ** np.arange(1, -8, -1)
INNER_FOLDS = 5
# The search for a penalty ends after this many in a row that are worse than the best.
PATIENCE = 2
# Enough to rank penalties.
SEARCH_TOLERANCE = 3e-3
SEARCH_ITERATIONS = 50
# An axis with less than this part of the largest variance is only rounding.
NEGLIGIBLE_VARIANCE = 1e-12


class _Likelihood:
    """Mean cross-entropy plus the penalty, of several fits at once: one for each training subset.

    Coefficients are (subset, species, term). The last term, the intercept, is not penalised.
    """

    def __init__(self, terms: np.ndarray, shares: np.ndarray, subsets: np.ndarray) -> None:
        self.terms = terms
        self.weights = (subsets / subsets.sum(axis=1, keepdims=True))[:, None, :]
        self.observed = (shares.T * self.weights) @ terms
        self.mean_shares = np.maximum(self.observed[..., -1:], SMALLEST_SHARE)
        self.penalised = np.append(np.ones(terms.shape[1] - 1), 0.0)
        self.squares = (terms**2).mean(axis=0)

    def start(self) -> np.ndarray:
        """The coefficients that predict the mean share."""
        return np.log(self.mean_shares) * (1 - self.penalised)

    def unit(self, penalty: float) -> np.ndarray:
        """The step in each coefficient over which the loss has a curvature of about 1."""
        return 1 / np.sqrt(self.mean_shares * self.squares + penalty * self.penalised)

    def evaluate(
        self, coefficients: np.ndarray, penalty: float
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """The loss, its gradient, and the predicted shares times their samples' weights."""
        logits = coefficients @ self.terms.T
        largest = logits.max(axis=1, keepdims=True)
        logits -= largest
        predicted = np.exp(logits, out=logits)
        total = predicted.sum(axis=1, keepdims=True)
        predicted *= self.weights / total
        shrinkage = coefficients * (penalty * self.penalised)
        loss = np.vdot(self.weights, np.log(total) + largest)
        loss += np.vdot(coefficients, shrinkage / 2 - self.observed)
        return loss, predicted @ self.terms - self.observed + shrinkage, predicted

    def bfgs(self, start: np.ndarray, penalty: float, tol: float, max_iter: int) -> np.ndarray:
        unit = self.unit(penalty)

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient, _ = self.evaluate(flat.reshape(unit.shape) * unit, penalty)
            return loss, (gradient * unit).ravel()

        found, _, _ = fmin_l_bfgs_b(objective, (start / unit).ravel(), pgtol=tol, maxiter=max_iter)
        return found.reshape(unit.shape) * unit

    def iis(self, start: np.ndarray, penalty: float, tol: float, max_iter: int) -> np.ndarray:
        sizes = np.abs(self.terms) / np.sqrt(self.squares)
        totals = sizes.sum(axis=1, keepdims=True)
        bound = sizes * totals * self.squares
        # Within this reach, one Newton step on each scaling equation is sure to lower the loss.
        reach = 1 / (totals.max() * np.sqrt(self.squares))
        unit = self.unit(penalty)
        current, ahead, run = start, start, 0
        for _ in range(max_iter):
            _, gradient, predicted = self.evaluate(ahead, penalty)
            if np.abs(gradient * unit).max() < tol:
                return ahead
            curvature = predicted @ bound + penalty * self.penalised + np.finfo(float).eps
            scaled = ahead - np.clip(gradient / curvature, -reach, reach)
            # Plain IIS creeps, so its steps gather momentum for as long as they lead downhill.
            run = run + 1 if np.vdot(gradient, scaled - current) < 0 else 0
            current, ahead = scaled, scaled + run / (run + 3) * (scaled - current)
        return current


class _MaximumEntropy(LinearLearner):
    """`penalty` weighs half the squared coefficients of standardised features against the mean KL.

    The paper's model has none. With "auto", cross-validation on the training samples chooses it.
    """

    def __init__(
        self, penalty: float | Literal["auto"] = 0.0, tol: float = 1e-5, max_iter: int = 1000
    ) -> None:
        self.penalty = penalty
        self.tol = tol
        self.max_iter = max_iter

    def _fit(self, features: np.ndarray, shares: np.ndarray) -> None:
        mean, scale = mean_and_scale(features)
        standard = (features - mean) / scale
        variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
        axes = axes[:, variances > NEGLIGIBLE_VARIANCE * max(variances[-1], 1.0)]
        terms = np.column_stack([standard @ axes, np.ones(len(standard))])
        self.penalty_ = _choose_penalty(terms, shares) if self.penalty == "auto" else self.penalty
        likelihood = _Likelihood(terms, shares, np.ones((1, len(terms))))
        coefficients = self._solve(likelihood)[0]
        self.coef_ = coefficients[:, :-1] @ axes.T / scale
        self.intercept_ = coefficients[:, -1] - self.coef_ @ mean

    @abstractmethod
    def _solve(self, likelihood: _Likelihood) -> np.ndarray: ...


class SABFGS(_MaximumEntropy):
    def _solve(self, likelihood: _Likelihood) -> np.ndarray:
        return likelihood.bfgs(likelihood.start(), self.penalty_, self.tol, self.max_iter)


class SAIIS(_MaximumEntropy):
    def _solve(self, likelihood: _Likelihood) -> np.ndarray:
        return likelihood.iis(likelihood.start(), self.penalty_, self.tol, self.max_iter)


def _choose_penalty(terms: np.ndarray, shares: np.ndarray) -> float:
    """The penalty with the least held-out KL. Each fit starts where the stronger one's ended."""
    if len(terms) < 2:
        return float(PENALTIES[0])
    samples = np.arange(len(terms))
    folds = samples % INNER_FOLDS
    likelihood = _Likelihood(terms, shares, folds != np.unique(folds)[:, None])
    coefficients = likelihood.start()
    losses: list[float] = []
    for penalty in PENALTIES:
        coefficients = likelihood.bfgs(coefficients, penalty, SEARCH_TOLERANCE, SEARCH_ITERATIONS)
        held_out = softmax((coefficients @ terms.T)[folds, :, samples], axis=1)
        losses.append(kl(shares, held_out).mean())
        if len(losses) - np.argmin(losses) > PATIENCE:
            break
    return float(PENALTIES[np.argmin(losses)])
