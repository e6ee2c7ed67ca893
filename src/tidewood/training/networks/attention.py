"""TAHRNet's two attention modules."""

import torch
from torch import Tensor, nn


class AxialAttention(nn.Module):
    """Multi-head attention along rows and then along columns (the paper's equations 3 to 5)."""

    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self.rows = _GatedRowAttention(channels, heads)
        self.columns = _GatedRowAttention(channels, heads)

    def forward(self, features: Tensor) -> Tensor:
        by_row = self.rows(features.permute(0, 2, 3, 1))
        return self.columns(by_row.transpose(1, 2)).permute(0, 3, 2, 1)


class _GatedRowAttention(nn.Module):
    """Takes (batch, row, position, channel). The gate starts at zero, as an identity."""

    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.to_qkv = nn.Linear(channels, 3 * channels, bias=False)
        self.to_output = nn.Linear(channels, channels, bias=False)
        self.gate = nn.Parameter(torch.zeros(1))

    def forward(self, features: Tensor) -> Tensor:
        _, _, length, channels = features.shape
        width = channels // self.heads
        qkv = self.to_qkv(features).reshape(-1, length, 3 * self.heads, width).transpose(1, 2)
        query, key, value = qkv.split(self.heads, dim=1)
        weights = (query * width**-0.5 @ key.transpose(2, 3)).softmax(-1)
        attended = (weights @ value).transpose(1, 2).reshape(features.shape)
        return features + self.gate * self.to_output(attended)


class TripletAttention(nn.Module):
    """The mean of three gates, each pooled over one axis (the paper's equations 1 and 2)."""

    def __init__(self) -> None:
        super().__init__()
        self.gates = nn.ModuleList(nn.Conv2d(2, 1, 3, padding=1) for _ in range(3))

    def forward(self, features: Tensor) -> Tensor:
        # Adding the small gates first touches the large tensor once, and never permutes it.
        over_channels, over_rows, over_columns = (
            gate(torch.stack([features.amax(axis), features.mean(axis)], dim=1))
            .sigmoid()
            .squeeze(1)
            .unsqueeze(axis)
            / 3
            for axis, gate in enumerate(self.gates, start=1)
        )
        return features * (over_channels + over_rows + over_columns)
