"""The textbook PyTorch loop in float32, with all pixels in memory and no validation.

Usage: training_loop IMAGE LABELS CLASS STEPS OUTPUT
"""

import sys

import numpy as np
import rasterio
import torch

from tidewood.training.networks.small_unet import SmallUNet

BATCH, SIDE = 8, 128


def main(image: str, labels: str, wanted: str, steps: str, output: str) -> None:
    with rasterio.open(image) as pixels, rasterio.open(labels) as classes:
        bands = torch.from_numpy(pixels.read(out_dtype="float32") / 255)
        targets = torch.from_numpy(classes.read(1) == int(wanted))
    network = SmallUNet(len(bands), 2)
    optimizer = torch.optim.AdamW(network.parameters())
    random = np.random.default_rng(0)
    for _ in range(int(steps)):
        corners = random.integers(0, np.subtract(targets.shape, SIDE), (BATCH, 2))
        crops = [np.s_[..., top : top + SIDE, left : left + SIDE] for top, left in corners]
        logits = network(torch.stack([bands[crop] for crop in crops]))
        answers = torch.stack([targets[crop] for crop in crops]).long()
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits, answers).backward()
        optimizer.step()
    torch.onnx.export(network.eval(), (bands[None, :, :SIDE, :SIDE],), output, dynamo=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
