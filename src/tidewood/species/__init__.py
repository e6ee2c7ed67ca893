"""Species shares from field plots, by label distribution learning."""

import importlib
from typing import TYPE_CHECKING, Any

from tidewood.errors import TidewoodError

if TYPE_CHECKING:
    from tidewood.species.learners.base import Learner

# Module and class of each learner. Each imports its own parts of scikit-learn, so only on use.
LEARNERS = {
    "pt-bayes": ("bayes", "PTBayes"),
    "pt-svm": ("svm", "PTSVM"),
    "aa-knn": ("neighbours", "AAKNN"),
    "aa-bp": ("network", "AABP"),
    "sa-iis": ("maximum_entropy", "SAIIS"),
    "sa-bfgs": ("maximum_entropy", "SABFGS"),
}
DEFAULT_LEARNER = "sa-bfgs"


def make_learner(name: str, **options: Any) -> "Learner":
    """A scikit-learn estimator: `fit(X, D)` takes a row of shares a sample, `predict` gives one."""
    if name.lower() not in LEARNERS:
        raise TidewoodError(
            "There is no learner called {name}; choose one of {names}.",
            name=name,
            names=", ".join(LEARNERS),
        )
    module, learner = LEARNERS[name.lower()]
    return getattr(importlib.import_module(f"{__name__}.learners.{module}"), learner)(**options)
