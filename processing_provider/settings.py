"""What the user can set on Tidewood's page of QGIS's options."""

from dataclasses import dataclass

from qgis.core import QgsSettings


@dataclass(frozen=True, eq=False, repr=False)
class Setting:
    key: str
    default: str = ""

    def get(self) -> str:
        return str(QgsSettings().value(self.key) or self.default)

    def set(self, value: str) -> None:
        QgsSettings().setValue(self.key, value)


INTERPRETER = Setting("tidewood/interpreter")
DEVICE = Setting("tidewood/device", "auto")
DEVICES = ("auto", "cpu", "gpu")
# 0 leaves the number to the engine.
THREADS = Setting("tidewood/threads", "0")
MOST_THREADS = 256
MODEL_FOLDER = Setting("tidewood/model_folder")
