"""What a model's card says against it. It is said on fitting, and again on every map."""

import numpy as np

from tidewood import feedback
from tidewood.inference.card import ModelCard

# A species in fewer plots than this cannot be both learned and tested.
FEWEST_PLOTS_OF_A_SPECIES = 3


def warn_of_weaknesses(card: ModelCard) -> None:
    if (rare := np.array(card.statistics["plots_with_species"]) < FEWEST_PLOTS_OF_A_SPECIES).any():
        feedback.warn(
            "These species are in fewer than {fewest} plots, too few to trust their maps: {names}.",
            fewest=FEWEST_PLOTS_OF_A_SPECIES,
            names=", ".join(np.array(card.classes)[rare]),
        )
    if not card.scores["beats_baseline"]:
        feedback.warn(
            "The model does not clearly beat predicting the plots' mean share everywhere; do not "
            "rely on the patterns in its maps."
        )
    elif not card.scores["beats_blocked_baseline"]:
        feedback.warn(
            "With whole blocks of plots held out, the model does not clearly beat the mean share; "
            "trust its maps only near the plots."
        )
