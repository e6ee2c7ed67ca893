"""Open a model file, by path or by the name of a shipped one. Nothing in it is ever run as code."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from tidewood.errors import TidewoodError
from tidewood.inference.card import CARD_KEY, ModelCard

SHIPPED = ("accurate", "fast")
DEFAULT_MODEL = "accurate"
INPUT_NAME = "bands"
OUTPUT_NAME = "probabilities"

_PACKAGE = Path(__file__).resolve().parents[1]
# The wheel carries the models inside the package; the plugin has them at its root.
_MODELS = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parents[1] / "models"


@dataclass(frozen=True)
class Model:
    path: Path
    card: ModelCard = field(compare=False)
    sha256: str
    content: bytes = field(compare=False, repr=False)


def open_model(name: str | Path) -> Model:
    import onnx
    from google.protobuf.message import DecodeError

    path = _MODELS / f"{str(name).lower()}.onnx" if str(name).lower() in SHIPPED else Path(name)
    if not path.is_file():
        raise TidewoodError(
            "There is no model at {path}; choose accurate, fast or a Tidewood .onnx file.",
            path=path,
        )
    content = path.read_bytes()
    try:
        metadata = {p.key: p.value for p in onnx.load_from_string(content).metadata_props}
    except DecodeError:
        metadata = {}
    if CARD_KEY not in metadata:
        raise TidewoodError(
            "{path} is not a Tidewood model; choose accurate, fast or an .onnx file that Tidewood "
            "trained.",
            path=path,
        )
    card = ModelCard.from_json(metadata[CARD_KEY], path)
    return Model(path, card, hashlib.sha256(content).hexdigest(), content)
