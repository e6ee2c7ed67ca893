"""The private Python environments that Set up engine builds.

Each is built in a new folder and counts only once it has a receipt, so a set-up that fails or is
cancelled leaves the last one in use.
"""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from qgis.core import QgsApplication

PLUGIN_FOLDER = Path(__file__).resolve().parents[1]
PINS = PLUGIN_FOLDER / "pins"
RECEIPT = "tidewood.json"


@dataclass(frozen=True)
class Receipt:
    gpu: bool
    training: bool
    base_python: str
    pins_digest: str

    def write(self, folder: Path) -> None:
        partial = folder / f"{RECEIPT}.partial"
        partial.write_text(json.dumps(asdict(self)), encoding="utf-8")
        partial.replace(folder / RECEIPT)

    def is_current(self) -> bool:
        """An upgrade of QGIS can remove the base Python; one of the plugin can change the pins."""
        pins = requirements(self.gpu, self.training)
        return Path(self.base_python).exists() and self.pins_digest == digest(pins)


def home() -> Path:
    """Outside the plugin's folder, which QGIS deletes on every upgrade."""
    if os.name == "nt":
        # The profile roams between machines, and lies too deep for paths of 260 characters.
        return Path(os.environ["LOCALAPPDATA"], "tidewood", "engines")
    return Path(QgsApplication.qgisSettingsDirPath(), "tidewood", "engines")


def folders() -> list[Path]:
    """Oldest first, finished or not."""
    return sorted(
        (path for path in home().glob("*") if path.name.isdecimal()), key=lambda p: int(p.name)
    )


def newest() -> tuple[Path, Receipt] | None:
    for folder in reversed(folders()):
        # A receipt that a power cut emptied must not keep the plugin from loading.
        with suppress(OSError, ValueError, TypeError):
            return folder, Receipt(**json.loads((folder / RECEIPT).read_bytes()))
    return None


def python_in(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def requirements(gpu: bool, training: bool) -> list[str]:
    pins = read_pins("engine")
    if gpu:
        # The two builds of ONNX Runtime overwrite each other's files.
        pins = [pin for pin in pins if not pin.startswith("onnxruntime==")] + read_pins("gpu")
    return pins + read_pins("train") if training else pins


def read_pins(name: str) -> list[str]:
    lines = (PINS / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def digest(pins: list[str]) -> str:
    return hashlib.sha256("\n".join(pins).encode()).hexdigest()
