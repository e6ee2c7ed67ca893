"""Find an encoder's pretrained weights, and load them."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from tidewood import feedback
from tidewood.errors import TidewoodError

WEIGHTS_FILE = "model.safetensors"


def find_encoder_weights(repository: str, folder: Path | None) -> Path:
    """The file of pretrained weights: in `folder`, or else from the model hub or its cache."""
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
    from huggingface_hub import hf_hub_download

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
    from timm.models import adapt_input_conv

    takes_rgb = stored.ndim == 4 and stored.shape[1] == 3
    return adapt_input_conv(own.shape[1], stored) if takes_rgb and own.shape[1] != 3 else stored
