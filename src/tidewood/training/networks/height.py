"""Features for imagery that comes with height."""

from collections.abc import Sequence

import torch
from torch import Tensor

from tidewood.imagery.names import HEIGHT
from tidewood.training.networks.refinement import Features


class FeaturesWithHeight(Features):
    """Height on a signed logarithmic scale, or tall trees would flatten the first few metres."""

    def __init__(self, bands: Sequence[str], spectral: bool) -> None:
        super().__init__(bands, spectral)
        self.plane = bands.index(HEIGHT)

    def _derive(self, bands: Tensor) -> Tensor:
        features, metres = super()._derive(bands), bands[:, self.plane : self.plane + 1]
        height = metres.sign() * (metres.abs() + 1).log()
        parts = features[:, : self.plane], height, features[:, self.plane + 1 :]
        return torch.cat([part for part in parts if part.shape[1]], dim=1)
