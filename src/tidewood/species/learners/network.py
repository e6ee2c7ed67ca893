"""AA-BP: one hidden layer and a softmax, trained on squared error by back-propagation."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from tidewood.species.learners.base import Learner, mean_and_scale

if TYPE_CHECKING:
    from tidewood.species.graph import Graph


class AABP(Learner):
    """`decay` weighs the squared weights against the squared error summed over all samples."""

    def __init__(
        self, hidden: int = 16, decay: float = 0.3, max_iter: int = 100, random_state: int = 0
    ) -> None:
        self.hidden = hidden
        self.decay = decay
        self.max_iter = max_iter
        self.random_state = random_state

    def _fit(self, features: np.ndarray, shares: np.ndarray) -> None:
        self.mean_, self.scale_ = mean_and_scale(features)
        standard = (features - self.mean_) / self.scale_
        inputs, outputs = features.shape[1], shares.shape[1]
        random = np.random.default_rng(self.random_state)
        start = [
            random.normal(0, inputs**-0.5, (inputs, self.hidden)),
            np.zeros(self.hidden),
            random.normal(0, 0.1, (self.hidden, outputs)),
            np.log(shares.mean(axis=0)),
        ]
        ends = np.cumsum([part.size for part in start])[:-1]

        def unpack(flat: np.ndarray) -> list[np.ndarray]:
            return [p.reshape(s.shape) for p, s in zip(np.split(flat, ends), start, strict=True)]

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradients = loss_and_gradients(unpack(flat), standard, shares, self.decay)
            return loss, np.concatenate(gradients, axis=None)

        options = {"maxiter": self.max_iter, "ftol": 1e-6}
        flat = np.concatenate(start, axis=None)
        self.layers_ = unpack(
            minimize(objective, flat, jac=True, method="L-BFGS-B", options=options).x
        )

    def _predict(self, features: np.ndarray) -> np.ndarray:
        return _forward(self.layers_, (features - self.mean_) / self.scale_)[1]

    def add_to(self, graph: "Graph", features: str) -> str:
        standard = graph.standardise(features, self.mean_, self.scale_)
        hidden = graph.node("Tanh", graph.affine(standard, *self.layers_[:2]))
        return graph.softmax(graph.affine(hidden, *self.layers_[2:]))


def loss_and_gradients(
    layers: list[np.ndarray], features: np.ndarray, shares: np.ndarray, decay: float
) -> tuple[float, list[np.ndarray]]:
    inner, _, outer, _ = layers
    hidden, predicted = _forward(layers, features)
    error = predicted - shares
    at_logits = predicted * (error - (error * predicted).sum(axis=1, keepdims=True))
    at_hidden = at_logits @ outer.T * (1 - hidden**2)
    loss = (np.vdot(error, error) + decay * (np.vdot(inner, inner) + np.vdot(outer, outer))) / 2
    return loss, [
        features.T @ at_hidden + decay * inner,
        at_hidden.sum(axis=0),
        hidden.T @ at_logits + decay * outer,
        at_logits.sum(axis=0),
    ]


def _forward(layers: list[np.ndarray], features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    inner, inner_bias, outer, outer_bias = layers
    hidden = np.tanh(features @ inner + inner_bias)
    return hidden, softmax(hidden @ outer + outer_bias, axis=1)
