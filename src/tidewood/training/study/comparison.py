"""The paper's statistics: a Friedman test for each network and axis, and paired effect sizes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from tidewood.training.study.design import BANDS_AXIS, REFERENCE

FALSE_DISCOVERY_RATE = 0.05
# Friedman's test is undefined for fewer, the reference included.
FEWEST_STRATEGIES = 3


@dataclass(frozen=True)
class Outcome:
    network: str
    axis: str
    strategy: str
    folds: list[dict[str, Any]]  # The scores of each.
    histories: list[dict[str, Any]]
    worst_area_bias: float | None = None

    @property
    def ious(self) -> np.ndarray:
        """NaN for a fold where the classes are neither labelled nor mapped."""
        return np.array([fold["iou"] for fold in self.folds], float)


@dataclass(frozen=True)
class Effect:
    """`change` and `cohens_d` are against the same network's reference, fold by fold."""

    outcome: Outcome
    mean: float
    deviation: float
    change: float
    cohens_d: float


@dataclass(frozen=True)
class FriedmanTest:
    network: str
    axis: str
    statistic: float
    p: float
    adjusted_p: float

    @property
    def significant(self) -> bool:
        return self.adjusted_p < FALSE_DISCOVERY_RATE


@dataclass(frozen=True)
class Comparison:
    effects: list[Effect]
    tests: list[FriedmanTest]


def compare(outcomes: list[Outcome]) -> Comparison:
    references = {outcome.network: outcome for outcome in outcomes if outcome.axis == REFERENCE}
    families: dict[tuple[str, str], list[Outcome]] = {}
    for outcome in outcomes:
        if outcome.axis not in (REFERENCE, BANDS_AXIS):
            key = outcome.network, outcome.axis
            families.setdefault(key, [references[outcome.network]]).append(outcome)
    found = {
        key: _friedman(_paired(*family))
        for key, family in families.items()
        if len(family) >= FEWEST_STRATEGIES
    }
    adjusted = stats.false_discovery_control([p for _, p in found.values()]).tolist()
    tests = [
        FriedmanTest(*key, *result, adjusted_p)
        for (key, result), adjusted_p in zip(found.items(), adjusted, strict=True)
    ]
    return Comparison([_effect(own, references[own.network]) for own in outcomes], tests)


def _paired(*outcomes: Outcome) -> np.ndarray:
    """(outcome, fold), over the folds in which all of them have a score."""
    ious = np.array([outcome.ious for outcome in outcomes])
    return ious[:, ~np.isnan(ious).any(axis=0)]


def _friedman(ious: np.ndarray) -> tuple[float, float]:
    if (ious == ious[0]).all():  # The statistic would be 0 / 0.
        return 0.0, 1.0
    result = stats.friedmanchisquare(*ious)
    return float(result.statistic), float(result.pvalue)


def _effect(outcome: Outcome, reference: Outcome) -> Effect:
    own, theirs = _paired(outcome, reference)
    change, spread = _mean_and_deviation(own - theirs)
    # Scores have four decimals, so a smaller spread is rounding.
    cohens_d = change / spread if spread > 1e-6 else math.nan
    return Effect(outcome, *_mean_and_deviation(_paired(outcome)[0]), change, cohens_d)


def _mean_and_deviation(values: np.ndarray) -> tuple[float, float]:
    return float(values.mean()), float(values.std(ddof=1)) if len(values) > 1 else math.nan
