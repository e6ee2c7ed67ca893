"""Score one learner on one set of features, in every way that the survey allows."""

from copy import copy
from dataclasses import dataclass

import numpy as np

from tidewood import feedback
from tidewood.species import LEARNERS, bare_learner
from tidewood.species.feature_sets import feature_sets
from tidewood.species.learners.base import Learner
from tidewood.species.measures import RankAccuracy, rank_accuracy
from tidewood.species.plots import Plots
from tidewood.species.sites import Sites
from tidewood.species.validation import Validation, validate, validate_baseline, workflow_learner

UNREGULARISED = "sa-bfgs, no penalty"


@dataclass(frozen=True)
class Trial:
    left_out: Validation
    blocked: Validation
    ranks: RankAccuracy | None


@dataclass(frozen=True)
class Survey:
    bands: list[str]
    plots: Plots
    sites: Sites | None
    # The fold of each plot, in the two kinds of validation.
    left_out: np.ndarray
    blocks: np.ndarray

    def trial(self, learner: Learner, columns: list[int] | None = None) -> Trial:
        columns = columns or list(range(len(self.bands)))
        features, shares = self.plots.features[:, columns], self.plots.shares
        with feedback.stage(0, 0.9):
            left_out = validate(learner, features, shares, self.left_out)
        with feedback.stage(0.9, 1):
            blocked = validate(learner, features, shares, self.blocks)
        if self.sites is None:
            return Trial(left_out, blocked, None)
        predicted = copy(learner).fit(features, shares).predict(self.sites.features[:, columns])
        return Trial(left_out, blocked, rank_accuracy(self.sites.rankings, predicted))

    def baseline(self) -> Trial:
        shares, ranks = self.plots.shares, None
        if self.sites is not None:
            mean = np.tile(shares.mean(axis=0), (len(self.sites.rankings), 1))
            ranks = rank_accuracy(self.sites.rankings, mean)
        left_out = validate_baseline(shares, self.left_out)
        return Trial(left_out, validate_baseline(shares, self.blocks), ranks)


@dataclass(frozen=True)
class Comparison:
    learners: dict[str, Trial]
    feature_sets: dict[str, Trial]


def compare(survey: Survey, name: str, chosen: Trial) -> Comparison:
    """Every learner on all the survey's features, and the chosen one on each set of them."""
    learners: dict[str, Learner] = {label: workflow_learner(label) for label in LEARNERS}
    learners[UNREGULARISED] = bare_learner("sa-bfgs")
    sets = feature_sets(survey.bands)
    steps = len(learners) + len(sets)

    def trial(step: int, label: str, columns: list[int] | None) -> Trial:
        if label == name and (columns is None or len(columns) == len(survey.bands)):
            return chosen
        with feedback.stage(step / steps, (step + 1) / steps):
            return survey.trial(learners[label], columns)

    return Comparison(
        {label: trial(step, label, None) for step, label in enumerate(learners)},
        {label: trial(step, name, sets[label]) for step, label in enumerate(sets, len(learners))},
    )
