"""TAHRNet: HRNet-W18, axial attention, and object-contextual representations (OCR)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tidewood.training.networks.attention import AxialAttention, TripletAttention
from tidewood.training.networks.blocks import conv_block

BRANCH_CHANNELS = (18, 36, 72, 144)
AXIAL_HEADS = 2
MID_CHANNELS = 256
KEY_CHANNELS = 128


class TAHRNet(nn.Module):
    """Gives logits at a quarter of the input's resolution. Sides are multiples of 32."""

    def __init__(self, bands: int, classes: int, axial: bool = True, triplet: bool = True) -> None:
        import timm

        super().__init__()
        self.encoder = timm.create_model(
            "hrnet_w18",
            in_chans=bands,
            features_only=True,
            feature_location="",
            out_indices=(1, 2, 3, 4),
        )
        # One block a branch keeps the paper's head width of C / h and its parameter count.
        self.axial = nn.ModuleList(
            AxialAttention(channels, AXIAL_HEADS) if axial else nn.Identity()
            for channels in BRANCH_CHANNELS
        )
        stacked = sum(BRANCH_CHANNELS)
        self.regions = nn.Sequential(
            conv_block(stacked, stacked, 1), nn.Conv2d(stacked, classes, 1)
        )
        self.pixels = conv_block(stacked, MID_CHANNELS, 3)
        self.context = ObjectContext()
        self.triplet = TripletAttention() if triplet else nn.Identity()
        self.fuse = conv_block(2 * MID_CHANNELS, MID_CHANNELS, 1)
        self.classify = nn.Conv2d(MID_CHANNELS, classes, 1)

    def forward(self, bands: Tensor) -> Tensor:
        finest, *coarser = (
            attend(branch) for attend, branch in zip(self.axial, self.encoder(bands), strict=True)
        )
        upsampled = [
            functional.interpolate(branch, scale_factor=2.0**level, mode="bilinear")
            for level, branch in enumerate(coarser, start=1)
        ]
        stacked = torch.cat([finest, *upsampled], dim=1)
        regions, pixels = self.regions(stacked), self.pixels(stacked)
        context = self.context.expand(self.triplet(self.context(pixels, regions)))
        # The coarse logits join the output, so that the one loss also supervises OCR's regions.
        return self.classify(self.fuse(torch.cat([context, pixels], dim=1))) + regions


class ObjectContext(nn.Module):
    """Describes each pixel by the soft class regions that it resembles."""

    def __init__(self) -> None:
        super().__init__()
        self.query = nn.Sequential(
            conv_block(MID_CHANNELS, KEY_CHANNELS, 1), conv_block(KEY_CHANNELS, KEY_CHANNELS, 1)
        )
        self.key = nn.Sequential(
            conv_block(MID_CHANNELS, KEY_CHANNELS, 1), conv_block(KEY_CHANNELS, KEY_CHANNELS, 1)
        )
        self.value = conv_block(MID_CHANNELS, KEY_CHANNELS, 1)
        self.expand = conv_block(KEY_CHANNELS, MID_CHANNELS, 1)

    def forward(self, pixels: Tensor, regions: Tensor) -> Tensor:
        _, _, height, width = pixels.shape
        objects = (regions.flatten(2).softmax(-1) @ _as_rows(pixels)).transpose(1, 2).unsqueeze(3)
        keys = self.key(objects).squeeze(3) * KEY_CHANNELS**-0.5
        likeness = (_as_rows(self.query(pixels)) @ keys).softmax(-1)
        context = likeness @ _as_rows(self.value(objects))
        return context.reshape(-1, height, width, KEY_CHANNELS).permute(0, 3, 1, 2)


def _as_rows(features: Tensor) -> Tensor:
    """(batch, pixel, channel), which costs no copy in the channels-last layout."""
    return features.permute(0, 2, 3, 1).flatten(1, 2)
