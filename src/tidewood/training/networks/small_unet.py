"""A U-Net small enough to train from scratch in seconds."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from tidewood.training.networks.blocks import conv_block

WIDTHS = (16, 32, 48, 80)


def _two_convolutions(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(conv_block(inputs, outputs, 3, stride), conv_block(outputs, outputs, 3))


class SmallUNet(nn.Module):
    def __init__(self, bands: int, classes: int) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(
            [_two_convolutions(bands, WIDTHS[0])]
            + [_two_convolutions(fine, coarse, stride=2) for fine, coarse in pairwise(WIDTHS)]
        )
        self.decoder = nn.ModuleList(
            _two_convolutions(coarse + fine, fine) for coarse, fine in pairwise(WIDTHS[::-1])
        )
        self.classifier = nn.Conv2d(WIDTHS[0], classes, 1)

    def forward(self, features: Tensor) -> Tensor:
        skips = []
        for stage in self.encoder:
            features = stage(features)
            skips.append(features)
        for stage, skip in zip(self.decoder, skips[-2::-1], strict=True):
            features = stage(torch.cat([functional.interpolate(features, scale_factor=2), skip], 1))
        return self.classifier(features)
