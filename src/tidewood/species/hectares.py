"""Add up the expected hectares of each species: its share of each pixel, times the pixel's area."""

from typing import Any

import numpy as np

from tidewood import feedback
from tidewood.inference.card import ModelCard
from tidewood.language import translated
from tidewood.measure.tables import Table
from tidewood.species.communities import Communities

# Of pixels that are just like the plots, about a twentieth are flagged all the same.
WORRYING_PART_OUTSIDE = 0.15
# Less than this is a sliver between two grids.
NOTABLE_PART_BEYOND = 0.005


class Hectares:
    def __init__(self, card: ModelCard, communities: Communities) -> None:
        self._card, self._communities = card, communities
        self.expected = np.zeros(len(card.classes))
        # The part of `expected` on pixels that are unlike any plot.
        self.outside = np.zeros(len(card.classes))
        self.by_community = np.zeros(len(communities.classes))
        self.unobserved = 0.0

    def add(
        self, areas: np.ndarray, shares: np.ndarray, outside: np.ndarray, community: np.ndarray
    ) -> None:
        """`areas` are 0 where nothing is mapped."""
        areas = areas.ravel()
        weights = np.array([areas, areas * outside.ravel()], shares.dtype)
        expected, flagged = weights @ shares.reshape(len(shares), -1).T
        self.expected += expected
        self.outside += flagged
        self.by_community += np.bincount(community.ravel(), areas, len(self.by_community))

    def add_beyond_edge(self, hectares: float) -> None:
        self.unobserved += hectares
        if hectares > NOTABLE_PART_BEYOND * self.expected.sum():
            feedback.warn(
                "{hectares:,.1f} ha of the extent map's stands lie beyond the features, and count "
                "as not observed; build features that cover them, or give an area of interest.",
                hectares=hectares,
            )

    def table(self) -> Table:
        card = self._card
        columns = {
            "value": range(1, len(card.classes) + 1),
            "class": card.classes,
            "hectares": self.expected,
            "percent": 100 * self.expected / self.expected.sum(),
            "hectares_outside_plot_cover": self.outside,
            "plots_with_species": card.statistics["plots_with_species"],
            "held_out_share_error": card.scores["share_errors"],
        }
        return Table(list(columns), list(zip(*columns.values(), strict=True)))

    def warn(self, has_extent: bool) -> None:
        part = self.outside.sum() / self.expected.sum()
        if part > WORRYING_PART_OUTSIDE and has_extent:
            feedback.warn(
                "{part:.0%} of the mapped ground is unlike any plot, so its shares are guesses; "
                "add plots there, and build the features as you did for fitting.",
                part=part,
            )
        elif part > WORRYING_PART_OUTSIDE:
            feedback.warn(
                "{part:.0%} of the mapped ground is unlike any plot, so its shares are guesses; "
                "give an extent map to keep water and dry land out of the hectares.",
                part=part,
            )

    def result(self) -> dict[str, Any]:
        species = self._card.classes
        lines = [
            translated(
                "{name}: {covered:,.1f} ha on ground like the plots, {total:,.1f} ha in all",
                name=name,
                covered=covered,
                total=total,
            )
            for name, covered, total in zip(
                species, self.expected - self.outside, self.expected, strict=True
            )
        ]
        lines.append(
            translated(
                "unlike any plot: {outside:,.1f} of {total:,.1f} ha",
                outside=self.outside.sum(),
                total=self.expected.sum(),
            )
        )
        lines.append(translated("not observed: {hectares:,.1f} ha", hectares=self.unobserved))
        found = zip(self._communities.classes, self.by_community.tolist(), strict=True)
        return {
            "summary": "\n".join(lines),
            "hectares": float(self.expected.sum()),
            "outside_hectares": float(self.outside.sum()),
            "unobserved_hectares": self.unobserved,
            "species_hectares": dict(zip(species, self.expected.tolist(), strict=True)),
            "community_hectares": {entry.name: area for entry, area in found if area},
        }
