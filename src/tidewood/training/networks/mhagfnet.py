"""MHAGFNet, from the equations of "Efficient Coastal Mangrove Species Recognition Using
Multi-Scale Features Enhanced by Multi-Head Attention". Numbers in brackets are its equations.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tidewood.training.networks.blocks import conv_block

ENCODER_CHANNELS = (64, 256, 512, 1024, 2048)
HEADS = 4
REDUCTION = 16
GROUPS = 16
STRIP_KERNEL = 7
FUSED_CHANNELS = 256
DETAIL_CHANNELS = 48
HEAD_CHANNELS = 64


def _two_layers(channels: int) -> nn.Sequential:
    """Fully connected across channels, at each position."""
    hidden = channels // REDUCTION
    return nn.Sequential(nn.Conv2d(channels, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, channels, 1))


def _strip_attention(channels: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv1d(channels, channels, STRIP_KERNEL, padding="same", groups=channels, bias=False),
        nn.GroupNorm(GROUPS, channels),
        nn.Sigmoid(),
    )


class GlobalSpatialEnhancement(nn.Module):
    """MHGSEM: channel attention averaged over four heads, times spatial attention (6-11)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.heads = nn.ModuleList(_two_layers(channels) for _ in range(HEADS))
        self.spatial = nn.Conv2d(2, 1, STRIP_KERNEL, padding=STRIP_KERNEL // 2)
        self.fusion = nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        average, peak = x.mean((2, 3), keepdim=True), x.amax((2, 3), keepdim=True)
        channel = sum(head(average) + head(peak) for head in self.heads) / HEADS
        spatial = self.spatial(torch.cat([x.mean(1, keepdim=True), x.amax(1, keepdim=True)], 1))
        return self.fusion(x * channel * spatial.sigmoid())


class HolisticAttention(nn.Module):
    """MHAM: attention by row, column and channel, plus local texture and Sobel edges (12-23)."""

    sobel: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.rows = _strip_attention(channels)
        self.columns = _strip_attention(channels)
        self.whole = _two_layers(channels)
        self.texture = nn.Sequential(
            nn.Conv2d(channels, channels, 3, padding=1), _two_layers(channels), nn.Sigmoid()
        )
        self.edge_norm = nn.GroupNorm(GROUPS, channels)
        across = torch.tensor([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]])
        # Channels take the two directions in turn, which keeps this one convolution.
        kernels = torch.stack([across, across.T]).repeat(channels // 2, 1, 1)[:, None]
        self.register_buffer("sobel", kernels, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        rows = self.rows(x.mean(3)).unsqueeze(3)
        columns = self.columns(x.mean(2)).unsqueeze(2)
        whole = self.whole(x.mean((2, 3), keepdim=True)).sigmoid()
        edges = functional.conv2d(x, self.sobel, padding=1, groups=len(self.sobel))
        return x * rows * columns * whole + self.texture(x) + self.edge_norm(edges)


class AttentionGuide(nn.Module):
    """MHAGM (1-5). It keeps the number of channels, so the shortcut is the identity."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.separable = nn.Sequential(
            nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False),
            conv_block(channels, channels, 1),
        )
        self.enhancement = GlobalSpatialEnhancement(channels)
        self.holistic = HolisticAttention(channels)

    def forward(self, x: Tensor) -> Tensor:
        local = self.separable(x)
        enhanced = local * self.enhancement(local).sigmoid()
        attended = local * self.holistic(enhanced).sigmoid()
        return functional.relu(attended * x + x)


class MHAGFNet(nn.Module):
    """ResNet-50 and the MSFFM. The paper's C1 to C6 run from the deepest map to the stem's."""

    def __init__(self, bands: int, classes: int) -> None:
        import timm

        super().__init__()
        self.encoder = timm.create_model("resnet50", in_chans=bands, features_only=True)
        stem, *middle, deepest = ENCODER_CHANNELS
        self.deepest = conv_block(deepest, FUSED_CHANNELS, 1)
        self.guides = nn.ModuleList(AttentionGuide(channels) for channels in middle)
        self.fusion = conv_block(FUSED_CHANNELS + sum(middle) + stem, FUSED_CHANNELS, 1)
        self.detail = conv_block(stem, DETAIL_CHANNELS, 1)
        self.head = conv_block(FUSED_CHANNELS + DETAIL_CHANNELS, HEAD_CHANNELS, 3)
        self.classifier = nn.ConvTranspose2d(HEAD_CHANNELS, classes, 4, stride=2, padding=1)

    def forward(self, bands: Tensor) -> Tensor:
        stem, *middle, deepest = self.encoder(bands)
        quarter, eighth, sixteenth = (
            guide(features) for guide, features in zip(self.guides, middle, strict=True)
        )
        at_an_eighth = [
            _enlarged(self.deepest(deepest), 4),
            _enlarged(sixteenth, 2),
            eighth,
            functional.avg_pool2d(quarter, 2),
            functional.max_pool2d(stem, 4),
        ]
        fused = _enlarged(self.fusion(torch.cat(at_an_eighth, 1)), 4)
        return self.classifier(self.head(torch.cat([fused, self.detail(stem)], 1)))


def _enlarged(features: Tensor, factor: int) -> Tensor:
    return functional.interpolate(features, scale_factor=factor, mode="bilinear")
