"""Training on five aerial sites, where brushwood stands in for Spartina and land cover for species.

python -m benchmarks.training_sites [brushwood] [land-cover] [study]
"""

import re
import sys
from pathlib import Path

import geopandas

from benchmarks.timing import SHARED_DATA, WORK, measure, print_row, qgis_process, tidewood
from tidewood.inference.model import open_model

DATA = SHARED_DATA / "aerial-cir"
FOLDER = WORK / "training"
RECIPES = Path(__file__).parent / "recipes"
SITES = "abcde"
LAND_COVER = "7=deciduous,8=brushwood,10=grass,5=water,1=building"


def rasters(parameter: str, kind: str) -> list[str]:
    return [f"{parameter}={DATA}/site_{site}_{kind}.tif" for site in SITES]


def train(model: Path, *lists: str, **parameters: object) -> dict:
    call = qgis_process(
        "tidewood:trainmodel", OUTPUT=model, REPORT=model.with_suffix(".html"), **parameters
    )
    run = measure([*call, *rasters("INPUT", "irc"), *rasters("HEIGHT", "height"), *lists])
    print_row(model.stem, f"trained in {run.seconds:.0f} s", f"{run.peak_megabytes:.0f} MB")
    return open_model(model).card.scores


def mapped(algorithm: str, model: Path, site: str, result: str, **parameters: object) -> str:
    call = qgis_process(
        algorithm,
        INPUT=DATA / f"site_{site}_irc.tif",
        HEIGHT=DATA / f"site_{site}_height.tif",
        MODEL=model,
        OUTPUT=FOLDER / f"{model.stem}_{site}.tif",
        **parameters,
    )
    return re.findall(rf"^{result}:\s*(.+)$", measure(call).output, re.MULTILINE)[-1]


def brushwood() -> None:
    model, sites, labels = FOLDER / "brushwood.onnx", DATA / "sites.gpkg", DATA / "brushwood.gpkg"
    scores = train(
        model, LABELS=labels, SURVEYED=sites, SITES=sites, RECIPE_FILE=RECIPES / "brushwood.toml"
    )
    labelled = geopandas.read_file(labels).dissolve("site").area / 10_000
    print_row("Site", "Held-out IoU", "Held-out area bias", "Labelled ha", "Final model's ha")
    for fold in scores["folds"]:
        site = fold["name"]
        hectares = float(mapped("tidewood:mapspartina", model, site, "HECTARES"))
        held_out = f"{fold['iou']:.3f}", f"{fold['area_bias']:+.0%}"
        print_row(site, *held_out, f"{labelled[site]:.2f}", f"{hectares:.2f}")
    print_row("Mean", f"{scores['iou']:.3f}", f"{scores['area_bias']:+.0%}", "", "")


def land_cover() -> None:
    model = FOLDER / "land_cover.onnx"
    labels = rasters("LABEL_RASTERS", "landcover")
    scores = train(model, *labels, CLASSES=LAND_COVER, RECIPE_FILE=RECIPES / "land_cover.toml")
    print_row("mIoU", scores["mean_iou"], "accuracy", scores["accuracy"])
    print_row(*(f"{name} {own['iou']}" for name, own in scores["classes"].items()))
    probability = FOLDER / "land_cover_probability.tif"
    print_row(mapped("tidewood:mapspecies", model, "e", "CLASS_HECTARES", PROBABILITY=probability))


def study() -> None:
    run = measure(tidewood("study", RECIPES / "study.toml", "-o", FOLDER / "study.html"))
    print_row("study", f"{run.seconds:.0f} s", run.output.splitlines()[-3])


if __name__ == "__main__":
    checks = {"brushwood": brushwood, "land-cover": land_cover, "study": study}
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[1:] or checks:
        checks[name]()
