"""The mapping algorithms, beside a plain loop over the same network in float32."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from benchmarks.algorithms.job import INPUTS, OUT, Job, Run, made_once, process, script
from benchmarks.algorithms.patchworks import aerial, coast, describe
from benchmarks.algorithms.training import AERIAL, training_arguments
from benchmarks.timing import measure, tidewood
from tidewood.inference.graphs import float_graph
from tidewood.inference.model import SHIPPED, open_model

SCENES = {"small": (1300, 1900), "large": (7900, 8500)}
ESTUARIES = {"small": 3, "large": 12}
MAP, PROBABILITY, POLYGONS = OUT / "map.tif", OUT / "probability.tif", OUT / "patches.gpkg"


def tile_loop(model: str, image: Path) -> Run:
    """The graph is written afresh, in case the model has changed."""
    network = INPUTS / f"{Path(model).stem}-float32.onnx"
    network.write_bytes(float_graph(open_model(model).content).SerializeToString())
    return script("tile_loop", network, image, MAP)


def jobs(size: str) -> Iterator[Job]:
    image, pixels = coast(SCENES[size]), describe(SCENES[size])
    baseline = tile_loop("accurate", image)
    for model in SHIPPED:
        parameters = {"INPUT": image, "MODEL": model, "OUTPUT": MAP}
        command = ["map", image, "--model", model, "-o", MAP]
        yield Job("mapmangroveextent", f"{pixels}, `{model}`", parameters, command, baseline)
    yield Job(
        "mapmangroveextent",
        f"{pixels}, `fast`, probabilities and polygons",
        parameters | {"PROBABILITY": PROBABILITY, "POLYGONS": POLYGONS},
        [*command, "--probability", PROBABILITY, "--polygons", POLYGONS],
        baseline,
    )

    images = [coast(SCENES["small"], seed) for seed in range(ESTUARIES[size])]
    each = " && ".join(shlex.join(tidewood("map", image, "-o", MAP)) for image in images)
    yield Job(
        "mapmanyestuaries",
        f"{len(images)} of {describe(SCENES['small'])}",
        {"INPUT": images, "OUTPUT": OUT / "maps"},
        ["map", *images, "-o", OUT / "maps"],
        process("sh", "-c", each),
        repeated=False,
    )

    trained = made_once(
        INPUTS / "brushwood.onnx",
        lambda path: measure(tidewood(*training_arguments("small"), "-o", path)),
    )
    image, pixels = aerial("irc", AERIAL[size]), describe(AERIAL[size])
    baseline = tile_loop(str(trained), image)
    parameters = {"INPUT": image, "MODEL": trained, "OUTPUT": MAP}
    command = ["map", image, "--model", trained, "-o", MAP]
    yield Job("mapspartina", pixels, parameters, command, baseline)
    yield Job(
        "mapspecies",
        f"{pixels}, probabilities",
        parameters | {"PROBABILITY": PROBABILITY},
        [*command, "--probability", PROBABILITY],
        baseline,
    )
