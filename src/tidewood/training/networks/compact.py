"""A small convolutional pyramid, shaped for int8 on a laptop's CPU."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from tidewood.training.networks.blocks import conv_block

# At 1/2, 1/4, 1/8 and 1/16 of the input's resolution.
WIDTHS = (16, 32, 64, 96)


class CompactNet(nn.Module):
    """Gives logits at half of the input's resolution. It has no global attention."""

    def __init__(self, bands: int, classes: int) -> None:
        super().__init__()
        self.encoder = nn.ModuleList([conv_block(bands, WIDTHS[0], 3, stride=2)])
        self.encoder.extend(
            nn.Sequential(conv_block(fine, coarse, 3, stride=2), _Residual(coarse))
            for fine, coarse in pairwise(WIDTHS)
        )
        self.narrow = nn.ModuleList(conv_block(c, f, 1) for f, c in pairwise(WIDTHS))
        self.merge = nn.ModuleList(conv_block(width, width, 3) for width in WIDTHS[:-1])
        self.classify = nn.Conv2d(WIDTHS[0], classes, 1)

    def forward(self, bands: Tensor) -> Tensor:
        levels = [bands]
        for stage in self.encoder:
            levels.append(stage(levels[-1]))
        merged = levels.pop()
        for narrow, merge in zip(self.narrow[::-1], self.merge[::-1], strict=True):
            merged = merge(levels.pop() + functional.interpolate(narrow(merged), scale_factor=2.0))
        return self.classify(merged)


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            conv_block(channels, channels, 3), conv_block(channels, channels, 3)[:2]
        )

    def forward(self, features: Tensor) -> Tensor:
        return (features + self.body(features)).relu()
