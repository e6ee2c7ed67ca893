from ...i18n import tr
from ..algorithm import Declaration
from ..outputs import NumberResult, TextResult
from ..setting_fields import DEVICE, THREADS

ALGORITHM = Declaration(
    id="checkengine",
    name=tr("Check engine"),
    group="setup",
    command=["check"],
    tags=tr("diagnose,test,versions,gpu,speed").split(","),
    help=tr(
        "Tests the engine, and reports its versions, the device that really ran and its speed.\n\n"
        "It loads every library and runs each shipped model on test tiles. Each fault comes with "
        "its remedy. Copy the log into any report of a problem."
    ),
    example={"DEVICE": "auto"},
    fields=[
        DEVICE,
        THREADS,
        TextResult("DEVICE_USED", "device", tr("The device that ran")),
        NumberResult("SPEED", "megapixels_per_second.accurate", tr("Megapixels a second")),
        TextResult("VERSIONS", "versions", tr("Versions (JSON)")),
    ],
)
