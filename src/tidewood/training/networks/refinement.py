"""What surrounds every network: normalisation before it, and full-resolution logits after it."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from tidewood.training.networks.blocks import conv_block

# Added before the logarithm, so that noise in dark water does not swamp the features.
REFLECTANCE_FLOOR = 0.01
# Normalised differences for vegetation, open water and canopy moisture.
INDICES = (("nir", "red"), ("green", "swir1"), ("nir", "swir1"))
HEAD_CHANNELS = 16


class Features(nn.Module):
    """Physical bands to standardised features. `spectral` takes logs, and adds indices."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, bands: Sequence[str], spectral: bool) -> None:
        super().__init__()
        self.spectral = spectral
        self.pairs = [
            (bands.index(first), bands.index(second))
            for first, second in INDICES
            if spectral and first in bands and second in bands
        ]
        self.count = len(bands) + len(self.pairs)
        self.register_buffer("mean", torch.zeros(1, self.count, 1, 1))
        self.register_buffer("deviation", torch.ones(1, self.count, 1, 1))

    @torch.no_grad()
    def fit(self, bands: Tensor) -> None:
        """Fix the statistics from training pixels, shaped (batch, band, row, column)."""
        features = self._derive(bands)
        self.mean.copy_(features.mean((0, 2, 3), keepdim=True))
        self.deviation.copy_(features.std((0, 2, 3), keepdim=True).clamp(min=1e-3))

    def forward(self, bands: Tensor) -> Tensor:
        return (self._derive(bands) - self.mean) / self.deviation

    def _derive(self, bands: Tensor) -> Tensor:
        if not self.spectral:
            return bands
        lifted = bands.relu() + REFLECTANCE_FLOOR
        planes = lifted.split(1, dim=1)
        indices = [(planes[a] - planes[b]) / (planes[a] + planes[b]) for a, b in self.pairs]
        return torch.cat([lifted.log(), *indices], dim=1)


class Segmenter(nn.Module):
    """Physical bands in, logits on the same pixels out. `network` takes `features.count` bands."""

    class_offsets: Tensor

    def __init__(self, features: Features, network: nn.Module, classes: int, refine: bool) -> None:
        super().__init__()
        self.features = features
        self.network = network
        self.refinement = RefinementHead(features.count, classes) if refine else None
        # Set after training, to take the bias out of mapped area.
        self.register_buffer("class_offsets", torch.zeros(classes))

    def forward(self, bands: Tensor) -> Tensor:
        features = self.features(bands).contiguous(memory_format=torch.channels_last)
        logits = self.network(features)
        if logits.shape[2:] != bands.shape[2:]:
            logits = functional.interpolate(logits, size=bands.shape[2:], mode="bilinear")
        if self.refinement is not None:
            logits = self.refinement(features, logits)
        return logits + self.class_offsets.view(1, -1, 1, 1)


class RefinementHead(nn.Module):
    """Redraws coarse logits from the bands: at 10 m, creeks and fringes are one pixel wide."""

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.mix = conv_block(features + classes, HEAD_CHANNELS, 3)
        self.correct = nn.Conv2d(HEAD_CHANNELS, classes, 3, padding=1)

    def forward(self, features: Tensor, logits: Tensor) -> Tensor:
        # Bounded, so that logits and features can share one int8 scale.
        opinion = (logits / 4).tanh() * 2
        return logits + self.correct(self.mix(torch.cat([features, opinion], dim=1)))
