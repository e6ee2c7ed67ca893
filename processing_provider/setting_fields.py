"""The fields that follow Tidewood's page of QGIS's options."""

from pathlib import Path

from qgis.core import QgsProcessingParameterDefinition

from ..i18n import tr
from . import settings
from .field import Run
from .inputs import Choice, File, Number


class _Device(Choice):
    def definition(self) -> QgsProcessingParameterDefinition:
        definition = super().definition()
        definition.setDefaultValue(settings.DEVICE.get())
        return definition


class _Threads(Number):
    def values(self, run: Run) -> list[str]:
        (count,) = super().values(run) or [settings.THREADS.get()]
        return [count] if float(count) else []


class ModelFile(File):
    """A bare file name is looked for in the model folder too."""

    def values(self, run: Run) -> list[str]:
        folder = Path(settings.MODEL_FOLDER.get())
        return [
            str(folder / name) if not Path(name).exists() and (folder / name).exists() else name
            for name in super().values(run)
        ]


DEVICE = _Device(
    "DEVICE",
    "--device",
    tr("Device"),
    tr("auto takes an NVIDIA GPU if one works, else the CPU. gpu is an error where there is none."),
    options=settings.DEVICES,
    advanced=True,
)

THREADS = _Threads(
    "THREADS",
    "--threads",
    tr("CPU threads"),
    tr("Leave it unset to follow Tidewood's options. Fewer threads leave room for other work."),
    minimum=1,
    maximum=settings.MOST_THREADS,
    decimals=0,
    optional=True,
    advanced=True,
)
