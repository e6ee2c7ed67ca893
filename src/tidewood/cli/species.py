"""`tidewood species features`, `fit` and `map`."""

import re
from pathlib import Path
from typing import Any

import click

from tidewood.cli import measure_options
from tidewood.cli.device_options import threads_option
from tidewood.cli.imagery_options import SourceMaker, imagery_options_without
from tidewood.cli.running import Result, reported
from tidewood.species import DEFAULT_LEARNER, LEARNERS

OUTPUT = click.Path(path_type=Path)
LOOKS = click.IntRange(1, 64)
stored_values_options = imagery_options_without("scale", "offset", "allow_top_of_atmosphere")


@click.group("species")
def command() -> None:
    """Map the shares of species, from field plots."""


@command.command("features")
@click.argument("image", required=False, metavar="[SENTINEL2]")
@click.option("-o", "--output", required=True, type=OUTPUT, help="The features (.tif).")
@click.option(
    "--sentinel1",
    multiple=True,
    metavar="RASTER",
    help="Geocoded VV and VH, linear or in dB. Repeat it if each has its own file.",
)
@click.option(
    "--quad-pol",
    multiple=True,
    metavar="PATH",
    help="A T3 folder, or complex HH, HV, VH and VV. Repeat it if each has its own file.",
)
@click.option("--look-rows", type=LOOKS, default=1, help="Quad-pol rows to average into one.")
@click.option("--look-columns", type=LOOKS, default=1, help="Quad-pol columns to average into one.")
@click.option("--refined-lee/--no-refined-lee", default=True, help="Filter quad-pol speckle.")
@click.option(
    "--looks",
    type=click.FloatRange(1, 1000),
    default=1.0,
    help="The looks that the quad-pol input already has; 1 for complex channels.",
)
@threads_option
@reported
@imagery_options_without("height", "allow_top_of_atmosphere")
def features(
    image: str | None,
    output: Path,
    sentinel1: tuple[str, ...],
    quad_pol: tuple[str, ...],
    look_rows: int,
    look_columns: int,
    refined_lee: bool,
    looks: float,
    threads: int | None,
    imagery: SourceMaker,
) -> Result:
    """Stack Sentinel-2 bands, vegetation indices and radar on one grid.

    \b
    Example:
      tidewood species features sentinel2.tif --sentinel1 vv_vh.tif -o features.tif
    """
    from tidewood.species.features import FeatureSources, build_features
    from tidewood.species.radar import Speckle

    speckle = Speckle((look_rows, look_columns), refined_lee, looks)
    sources = FeatureSources(imagery(image) if image else None, sentinel1, quad_pol, speckle)
    return build_features(sources, output, threads)


@command.command("fit")
@click.argument("image", metavar="FEATURES")
@click.option(
    "--plots", required=True, metavar="PATH", help="Points, polygons or a table with coordinates."
)
@click.option("-o", "--output", required=True, type=OUTPUT, help="The model (.onnx).")
@click.option("--report", type=OUTPUT, help="A page that compares learners and feature sets.")
@click.option("--shares", metavar="TABLE", help="The species, if they are not in the plots' file.")
@click.option("--species", metavar="COLUMNS", help="A column a species, as in KO,AC or *_BA.")
@click.option("--species-column", help="A row a tree: the column that names its species.")
@click.option("--amount-column", help="A row a tree: its count, cover or basal area.")
@click.option("--diameter-column", help="A row a tree: its diameter, for shares of basal area.")
@click.option("--include-dead", is_flag=True, help="Also count the trees marked as dead.")
@click.option("--plot-column", help="The column that names the plots.")
@click.option("--shares-plot-column", help="The same in --shares, if it has another heading.")
@click.option("--plots-crs", help="The CRS of a table's coordinates.")
@click.option(
    "--learner",
    type=click.Choice(list(LEARNERS), case_sensitive=False),
    default=DEFAULT_LEARNER,
    show_default=True,
)
@click.option("--features", default="", help="Groups or bands, as in S2+VIs+Quad4. Default: all.")
@click.option("--sites", metavar="PATH", help='Test sites with an order of species, as "KO > AC".')
@click.option("--site-column", help="The column of --sites with that order.")
@click.option(
    "--block-size",
    type=click.FloatRange(0, min_open=True),
    metavar="METRES",
    help="Validate in square blocks. Default: five clusters of neighbours.",
)
@threads_option
@reported
@stored_values_options
def fit(
    image: str, output: Path, report: Path | None, imagery: SourceMaker, **options: Any
) -> Result:
    """Fit a model of species shares to field plots, and validate it.

    \b
    Examples:
      tidewood species fit features.tif --plots plots.csv -o model.onnx --report model.html
      tidewood species fit features.tif --plots plots.gpkg --shares trees.xlsx -o model.onnx
    """
    from tidewood.species.fitting import FitSettings, fit_model
    from tidewood.species.plots import PlotSource
    from tidewood.species.shares import Columns
    from tidewood.vectors import VectorSource

    plots = VectorSource.parse(options["plots"])
    shares, sites = (options[n] and VectorSource.parse(options[n]) for n in ("shares", "sites"))
    columns = Columns(
        plot=(shares and options["shares_plot_column"]) or options["plot_column"],
        species=list(filter(None, map(str.strip, re.split("[,;]", options["species"] or "")))),
        species_name=options["species_column"],
        amount=options["amount_column"],
        diameter=options["diameter_column"],
        include_dead=options["include_dead"],
    )
    source = PlotSource(plots, shares, columns, options["plots_crs"], options["plot_column"])
    settings = FitSettings(
        options["learner"],
        options["features"],
        sites,
        options["site_column"],
        options["block_size"],
        options["threads"],
    )
    return fit_model(imagery(image), source, output, report, settings)


@command.command("map")
@click.argument("image", metavar="FEATURES")
@click.option("--model", required=True, metavar="FILE", help="What `tidewood species fit` wrote.")
@click.option("-o", "--output", required=True, type=OUTPUT, help="A band for each species (.tif).")
@click.option("--dominant", type=OUTPUT, help="Also write the species with the largest share.")
@click.option("--community", type=OUTPUT, help='Also write the community, such as "KO > AC".')
@click.option("--uncertainty", type=OUTPUT, help="Also write entropy and dissimilarity.")
@click.option("--outside", type=OUTPUT, help="Also flag the pixels that are unlike any plot.")
@click.option("--table", type=OUTPUT, help="Also write expected hectares (.csv or .xlsx).")
@click.option("--extent", metavar="MAP", help="Map only inside this class raster's stands.")
@click.option(
    "--extent-class",
    "extent_classes",
    multiple=True,
    help="A class of --extent to map, by name or value; repeatable. Needed if it has several.",
)
@click.option("--area", metavar="POLYGONS", help="Map only inside these polygons.")
@measure_options.decimal_comma_option
@threads_option
@reported
@stored_values_options
def map_shares(
    image: str,
    output: Path,
    extent: str | None,
    area: str | None,
    imagery: SourceMaker,
    **options: Any,
) -> Result:
    """Map each species' share of every pixel, and print its expected hectares.

    \b
    Example:
      tidewood species map features.tif --model model.onnx --extent mangrove.tif -o shares.tif
    """
    from tidewood.measure.maps import MapSource
    from tidewood.species.mapping import SpeciesOutputs, SpeciesSettings, map_species
    from tidewood.vectors import VectorSource

    extras = ("dominant", "community", "uncertainty", "outside", "table")
    outputs = SpeciesOutputs(output, **{name: options.pop(name) for name in extras})
    settings = SpeciesSettings(
        extent=MapSource(extent) if extent else None,
        area=VectorSource.parse(area) if area else None,
        **options,
    )
    return map_species(imagery(image), outputs, settings)
