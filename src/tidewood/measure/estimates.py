"""Area and accuracy from a stratified random sample, with 95% intervals.

The estimators are Stehman's (2014), which hold for any strata. Where the strata are the map's
classes, they are those of Olofsson et al. (2014).
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tidewood.measure.area import Floats, Indices

Z = 1.96
# The usual margin is 0 if each stratum's points all agree. With fewer exceptions than this, it is
# not trusted alone.
FEW_EXCEPTIONS = 5

Marks = NDArray[np.bool_]


@dataclass(frozen=True)
class Estimate:
    value: float
    margin: float  # half the width of the 95% interval


@dataclass(frozen=True)
class StratifiedSample:
    strata: Indices  # of each point, as an index into `hectares`
    hectares: Floats

    @property
    def sizes(self) -> Indices:
        return np.bincount(self.strata, minlength=len(self.hectares))

    @property
    def weights(self) -> Floats:
        """The hectares that each point stands for."""
        return (self.hectares / self.sizes)[self.strata]

    def area(self, is_class: Marks) -> Estimate:
        margin = self._margin(is_class.astype(float))
        hits = np.bincount(self.strata, is_class)
        if np.minimum(hits, self.sizes - hits).sum() < FEW_EXCEPTIONS:
            # Agresti and Caffo's adjustment: one more hit and one more miss in each stratum.
            sizes = self.sizes + 2
            shares = (hits + 1) / sizes
            variance = (self.hectares**2 * shares * (1 - shares) / sizes).sum()
            margin = max(margin, Z * math.sqrt(variance))
        return Estimate(float(self.weights @ is_class), margin)

    def accuracy(self, is_right: Marks, among: Marks) -> Estimate:
        """The share of the ground `among` that is mapped right."""
        whole = float(self.weights @ among)
        if not whole:
            return Estimate(math.nan, math.nan)
        share = float(self.weights @ (is_right & among)) / whole
        margin = self._margin((is_right - share) * among) / whole
        errors = (among & ~is_right).sum()
        if min(errors, among.sum() - errors) < FEW_EXCEPTIONS:
            # Agresti and Coull's adjustment: two more hits and two more misses.
            size = among.sum() + 4
            margin = max(margin, Z * math.sqrt((errors + 2) * (size - errors - 2) / size**3))
        return Estimate(share, margin)

    def unseen_hectares(self, is_class: Marks) -> float:
        """The most of a class that could lie, at 95%, in a stratum where no point met it."""
        unmet = np.bincount(self.strata, is_class) == 0
        return float((self.hectares * (1 - 0.05 ** (1 / self.sizes)))[unmet].max(initial=0))

    def _margin(self, values: Floats) -> float:
        sizes = self.sizes
        means = np.bincount(self.strata, values) / sizes
        squares = np.bincount(self.strata, (values - means[self.strata]) ** 2)
        return Z * math.sqrt((self.hectares**2 * squares / (sizes - 1).clip(1) / sizes).sum())


@dataclass(frozen=True)
class LabelledPoints:
    mapped: Indices
    reference: Indices
    sample: StratifiedSample | None  # None unless they are a probability sample
