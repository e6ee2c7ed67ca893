"""Every network by name, and the pretrained weights of its encoder."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.torch import load_file
from timm.models import adapt_input_conv
from torch import Tensor, nn

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.training.networks.compact import CompactNet
from tidewood.training.networks.mhagfnet import MHAGFNet
from tidewood.training.networks.small_unet import SmallUNet
from tidewood.training.networks.tahrnet import TAHRNet

WEIGHTS_FILE = "model.safetensors"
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


def find_encoder_weights(name: str, folder: Path | None) -> Path | None:
    """The file of pretrained weights: in `folder`, or else from the model hub or its cache."""
    repository = architecture(name).repository
    if repository is None:
        return None
    if folder:
        subfolder = folder / repository.split("/")[1]
        for path in (subfolder / WEIGHTS_FILE, folder / WEIGHTS_FILE, folder):
            if path.is_file():
                return path
        raise TidewoodError(
            "{folder} holds no {file}; put the one from {repository} there.",
            folder=folder,
            file=WEIGHTS_FILE,
            repository=repository,
        )
    # No revision is pinned: safetensors hold no code, and every shape is checked on loading.
    try:
        return Path(hf_hub_download(repository, WEIGHTS_FILE, local_files_only=True))  # nosec B615
    except OSError:
        feedback.info("Downloading the pretrained encoder {name}.", name=repository)
    try:
        return Path(hf_hub_download(repository, WEIGHTS_FILE))  # nosec B615
    except Exception as error:  # The hub's client lets its HTTP library's errors through.
        raise TidewoodError(
            "The pretrained encoder {repository} could not be downloaded; give a folder with its "
            "{file} as --encoder-weights, or pass --from-scratch.",
            repository=repository,
            file=WEIGHTS_FILE,
        ) from error


def load_encoder(network: nn.Module, path: Path) -> None:
    """Fill the whole encoder from `path`, spreading its RGB filters over the network's bands."""
    encoder = network.get_submodule("encoder")
    # segmentation-models-pytorch wraps timm's encoders.
    encoder = getattr(encoder, "model", encoder)
    try:
        stored = load_file(path)
        weights = {
            name: _for_bands(stored[name], own) for name, own in encoder.state_dict().items()
        }
        encoder.load_state_dict(weights)
    except (SafetensorError, KeyError, RuntimeError) as error:
        raise TidewoodError(
            "{path} does not hold this network's encoder; choose the weights that belong to it.",
            path=path,
        ) from error


def _for_bands(stored: Tensor, own: Tensor) -> Tensor:
    takes_rgb = stored.ndim == 4 and stored.shape[1] == 3
    return adapt_input_conv(own.shape[1], stored) if takes_rgb and own.shape[1] != 3 else stored
