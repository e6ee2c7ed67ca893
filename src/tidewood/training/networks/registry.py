"""Every network by name. Each imports its library only when it is built, which saves seconds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from torch import nn

from tidewood.errors import TidewoodError
from tidewood.training.networks.compact import CompactNet
from tidewood.training.networks.mhagfnet import MHAGFNet
from tidewood.training.networks.small_unet import SmallUNet
from tidewood.training.networks.tahrnet import TAHRNet

HRNET = "timm/hrnet_w18.ms_aug_in1k"
RESNET34 = "timm/resnet34.a1_in1k"
NON_COMMERCIAL = "NVIDIA licenses the pretrained MiT encoder for non-commercial use only."


@dataclass(frozen=True)
class Architecture:
    build: Callable[[int, int], nn.Module]  # from the numbers of bands and classes
    repository: str | None = None
    # With a short reach and no attention, a pixel's class does not depend on the tile's size.
    local: bool = False
    licence: str | None = None


def _from_library(decoder: str, encoder: str, bands: int, classes: int) -> nn.Module:
    import segmentation_models_pytorch

    return segmentation_models_pytorch.create_model(decoder, encoder, None, bands, classes)


NETWORKS = {
    "unet": Architecture(partial(_from_library, "unet", "tu-resnet34"), RESNET34),
    "unet-small": Architecture(SmallUNet, local=True),
    "compact": Architecture(CompactNet, local=True),
    "deeplabv3plus": Architecture(partial(_from_library, "deeplabv3plus", "tu-resnet34"), RESNET34),
    **{
        f"segformer-{size}": Architecture(
            partial(_from_library, "segformer", f"mit_{size}"),
            f"smp-hub/mit_{size}.imagenet",
            licence=NON_COMMERCIAL,
        )
        for size in ("b0", "b1", "b2")
    },
    "tahrnet": Architecture(TAHRNet, HRNET),
    "tahrnet-no-axial": Architecture(partial(TAHRNet, axial=False), HRNET),
    "tahrnet-no-triplet": Architecture(partial(TAHRNet, triplet=False), HRNET),
    "mhagfnet": Architecture(MHAGFNet, "timm/resnet50.a1_in1k"),
}


def architecture(name: str) -> Architecture:
    if name not in NETWORKS:
        raise TidewoodError(
            "There is no network called {name}; choose one of {names}.",
            name=name,
            names=", ".join(NETWORKS),
        )
    return NETWORKS[name]
