"""`tidewood study`"""

from pathlib import Path

import click

from tidewood.cli.device_options import device_option, threads_option
from tidewood.cli.running import Result, reported
from tidewood.cli.train import FILE, require_training_libraries


@click.command("study")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-o", "--output", type=FILE, required=True, help="The report to write (.html).")
@click.option("--table", type=FILE, help="Every run's scores; by default a CSV beside the report.")
@device_option
@threads_option
@reported
def command(
    file: Path, output: Path, table: Path | None, device: str, threads: int | None
) -> Result:
    """Compare networks and training strategies on your labels, as FILE (.toml) describes.

    Finished runs are kept in a folder beside the report, so the same command goes on after a
    kill, and trains only what you add to the file.

    \b
    tidewood study study.toml -o study.html
    """
    require_training_libraries()
    from tidewood.training.study.runs import run_study

    return run_study(file, output, table, device, threads)
