"""Time every algorithm beside its baseline: `python -m benchmarks.algorithms [AREA] [SIZE]`."""

import sys

from benchmarks.algorithms import engine, imagery, mapping, measuring, species, training
from benchmarks.algorithms.job import OUT, Job, Run, console, process
from benchmarks.timing import print_header, print_row, qgis_process, tidewood

AREAS = {
    module.__name__.rpartition(".")[2]: module.jobs
    for module in (mapping, measuring, imagery, species, training, engine)
}
REPEATS = {"small": 3, "large": 1}
# A profile of its own, where Set up engine leaves the checkout's as it is.
PROFILE = [f"QGIS_CUSTOM_CONFIG_PATH={OUT / 'profile'}"]


def time_job(job: Job, size: str) -> None:
    repeats = REPEATS[size] if job.repeated else 1
    algorithm = f"tidewood:{job.algorithm}"
    baseline = job.baseline.median(repeats).seconds

    def timed(run: Run | None) -> str:
        seconds = run and run.median(repeats).seconds
        return f"{seconds:.2f} ({baseline / seconds:.1f}x)" if seconds else ""

    command = job.command and process(*tidewood(*job.command))
    # Starting QGIS costs the same for any input, so one size shows it.
    afresh = command and size == "small" and process(*qgis_process(algorithm, **job.parameters))
    print_row(
        f"`{job.algorithm}`",
        job.detail,
        f"{baseline:.2f}",
        timed(command),
        timed(console((algorithm, job.parameters), variables=PROFILE)),
        f"{command.median(repeats).peak_megabytes:.0f}" if command else "",
        *[f"{afresh.median(repeats).seconds:.2f}" if afresh else ""] * (size == "small"),
    )


def main(*chosen: str) -> None:
    if unknown := set(chosen) - {*AREAS, *REPEATS}:
        sys.exit(f"{', '.join(unknown)}: choose among {', '.join([*AREAS, *REPEATS])}.")
    for size in [size for size in REPEATS if size in chosen] or REPEATS:
        columns = ["Algorithm", "Input", "Baseline", "Command", "Processing", "MB"]
        print_header(*columns, *["`qgis_process`"] * (size == "small"))
        for area in [area for area in AREAS if area in chosen] or AREAS:
            for job in AREAS[area](size):
                time_job(job, size)


if __name__ == "__main__":
    main(*sys.argv[1:])
