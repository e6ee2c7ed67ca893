from collections.abc import Mapping, Sequence

from qgis.core import QgsProcessingFeedback, QgsProcessingParameterDefinition

from ...i18n import tr
from .. import environments
from ..algorithm import Declaration
from ..engine import Result
from ..inputs import File, Folder, Switch, Text
from ..outputs import TextResult


class Part(Switch):
    """Ticked if the engine in use has it, so that a repair does not remove it."""

    def definition(self) -> QgsProcessingParameterDefinition:
        definition = super().definition()
        if in_use := environments.newest():
            definition.setDefaultValue(getattr(in_use[1], self.name.lower()))
        return definition


def set_up(
    arguments: Sequence[str], labels: Mapping[str, str], feedback: QgsProcessingFeedback
) -> Result:
    from ..installer.build import build_engine
    from ..installer.tools import Source

    given = {flag: value.strip() for flag, _, value in (a.partition("=") for a in arguments)}
    source = Source(given.get("--mirror", ""), given.get("--wheels", ""))
    python = given.get("--python", "")
    return build_engine("--gpu" in given, "--training" in given, source, python, feedback)


ALGORITHM = Declaration(
    id="setupengine",
    name=tr("Set up engine"),
    group="setup",
    command=[],
    runner=set_up,
    tags=tr("install,dependencies,python,gpu").split(","),
    help=tr(
        "Downloads the Python packages that Tidewood needs into a folder of its own.\n\n"
        "Just press Run. It downloads about 300 MB, needs no administrator rights, uses QGIS's "
        "proxy and leaves QGIS's own packages as they are.\n\n"
        "Run it again to repair the engine or to add an option. If you cancel it, or it fails, "
        "the engine that you had stays in use."
    ),
    example={"TRAINING": True},
    fields=[
        Part(
            "TRAINING",
            "--training",
            tr("Also train models (needed for Spartina and drone species)"),
            tr("Adds PyTorch: about 150 MB more to download, or 3 GB on Linux."),
        ),
        Part(
            "GPU",
            "--gpu",
            tr("Use an NVIDIA GPU"),
            tr("Adds the CUDA 13 libraries: about 1.5 GB more to download. Mapping needs no GPU."),
        ),
        Text(
            "MIRROR",
            "--mirror",
            tr("Package mirror"),
            tr("The address of your organisation's or country's Python package index."),
            optional=True,
            advanced=True,
        ),
        Folder(
            "WHEELS",
            "--wheels",
            tr("Folder of wheels"),
            tr("For a computer with no connection: the .whl files, downloaded on another one."),
            optional=True,
            advanced=True,
        ),
        File(
            "PYTHON",
            "--python",
            tr("Python to build on"),
            tr("Python 3.11 to 3.14, to use instead of QGIS's. Nothing is installed into it."),
            filter="Python (python*)",
            optional=True,
            advanced=True,
        ),
        TextResult("INTERPRETER", "interpreter", tr("The engine's Python")),
    ],
)
