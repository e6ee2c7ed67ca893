"""Time the species algorithms on simulated sites: `python -m benchmarks.species [SITE...]`."""

import sys
from pathlib import Path

from benchmarks.timing import WORK, Measured, measure, print_row, qgis_process, tidewood
from scripts.simulated_stands import write_stands

# Pixels along each side, at 10 m, and how often each command is run.
SITES = {"park": (1225, 3), "delta": (2450, 3)}
EXTRAS = ("dominant", "community", "uncertainty", "outside")


def prepare(site: str) -> Path:
    folder = WORK / f"species-{site}"
    if not (folder / "ready").exists():
        write_stands(folder, SITES[site][0], seed=1)
        (folder / "ready").touch()
    return folder


def time_site(site: str) -> None:
    folder, (size, repeats) = prepare(site), SITES[site]
    optical, radar, quad, extent, features, shares = (
        folder / f"{name}.tif"
        for name in ("sentinel2", "sentinel1", "quad_pol", "extent", "features", "shares")
    )
    plots, model = folder / "plots.csv", folder / "model.onnx"
    extras = {name: folder / f"{name}.tif" for name in EXTRAS}

    def copy(outputs: str, *inputs: Path) -> Measured:
        command = [sys.executable, "-m", "benchmarks.species_copy", folder, outputs, *inputs]
        return measure(list(map(str, command)), repeats)

    def row(step: str, command: list[str], in_qgis: list[str], baseline: Measured | None) -> None:
        ours = measure(command, repeats)
        ratio = baseline and f"{baseline.seconds:.2f} s ({ours.seconds / baseline.seconds:.2f})"
        cells = (f"{ours.seconds:.2f} s", f"{ours.peak_megabytes:.0f} MB", ratio or "")
        print_row(step, f"{size**2 / 100:,.0f} ha", *cells, f"{measure(in_qgis).seconds:.1f} s")

    build = tidewood("species", "features", optical, "--sentinel1", radar, "--quad-pol", quad)
    inputs = {"INPUT": optical, "SENTINEL1": radar, "QUAD_POL": quad}
    build += ["-o", str(features)]
    if not features.exists():
        measure(build)
    row(
        "29 features",
        build,
        qgis_process("tidewood:buildspeciesfeatures", **inputs, OUTPUT=features),
        copy("29", features),
    )
    fit = tidewood("species", "fit", features, "--plots", plots, "-o", model)
    row(
        "Fit, 55 plots",
        fit,
        qgis_process("tidewood:fitspeciesmodel", INPUT=features, PLOTS=plots, OUTPUT=model),
        None,
    )
    if site == "park":
        report = measure([*fit, f"--report={folder / 'report.html'}"])
        print_row("Fit with the report", "", f"{report.seconds:.1f} s", "", "", "")
    inputs = {"INPUT": features, "MODEL": model, "EXTENT_MAP": extent, "OUTPUT": shares}
    row(
        "Map, five rasters",
        tidewood("species", "map", features, "--model", model, "--extent", extent, "-o", shares)
        + [f"--{name}={path}" for name, path in extras.items()],
        qgis_process(
            "tidewood:mapspeciesprobability", **inputs, **{k.upper(): v for k, v in extras.items()}
        ),
        copy("5,2,0,0,0", features, extent),
    )


if __name__ == "__main__":
    print_row("Step", "Site", "Command", "Peak memory", "Read and write (ratio)", "qgis_process")
    for name in sys.argv[1:] or SITES:
        time_site(name)
