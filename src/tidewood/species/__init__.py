"""Species shares from field plots, by label distribution learning."""

import importlib
from typing import TYPE_CHECKING, Any

from tidewood.errors import TidewoodError

if TYPE_CHECKING:
    from tidewood.species.estimators import Estimator
    from tidewood.species.learners.base import Learner

# The module of `learners` and the class of each.
LEARNERS = {
    "pt-bayes": ("bayes", "PTBayes"),
    "pt-svm": ("svm", "PTSVM"),
    "aa-knn": ("neighbours", "AAKNN"),
    "aa-bp": ("network", "AABP"),
    "sa-iis": ("maximum_entropy", "SAIIS"),
    "sa-bfgs": ("maximum_entropy", "SABFGS"),
}
DEFAULT_LEARNER = "sa-bfgs"


def make_learner(name: str, **options: Any) -> "Estimator":
    """A scikit-learn estimator: `fit(X, D)` takes a row of shares a sample, `predict` gives one."""
    from tidewood.species import estimators

    return getattr(estimators, _home(name)[1])(**options)


def bare_learner(name: str) -> "Learner":
    """The same without scikit-learn's checks, whose import takes longer than a whole fit."""
    module, learner = _home(name)
    return getattr(importlib.import_module(f"{__name__}.learners.{module}"), learner)()


def _home(name: str) -> tuple[str, str]:
    if name.lower() not in LEARNERS:
        raise TidewoodError(
            "There is no learner called {name}; choose one of {names}.",
            name=name,
            names=", ".join(LEARNERS),
        )
    return LEARNERS[name.lower()]
