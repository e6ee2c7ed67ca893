"""Many images, resuming after a kill, and a Dask cluster."""

import csv
import sqlite3
import subprocess
import sys
from contextlib import closing

import geopandas
import numpy as np
import pytest
import rasterio
import shapely

from tidewood import feedback
from tidewood.cache import cache_folder
from tidewood.errors import TidewoodError
from tidewood.imagery import ImageSource
from tidewood.inference import journal
from tidewood.inference.batch import map_images
from tidewood.inference.jobs import MapOutputs, MapSettings
from tidewood.vectors import VectorSource

KILLED_HALF_WAY = """
import os, sys
from tidewood import feedback
from tidewood.cli import main
from tidewood.inference import journal

journal.SMALLEST_JOURNALLED_PIXELS = 0
with feedback.listening(lambda event: event.get("fraction", 0) > 0.5 and os._exit(9)):
    main(sys.argv[1:])
"""


def said(events, words):
    return sum(words in event.get("message", "") for event in events)


def assert_same(first, second):
    np.testing.assert_array_equal(first["map"], second["map"])
    np.testing.assert_array_equal(first["probability"], second["probability"])
    assert first["class_hectares"] == pytest.approx(second["class_hectares"])


def test_a_bad_image_stops_no_other_and_a_rerun_skips_the_finished(
    tmp_path, threshold, blobs, write_image, events
):
    truths = {"2021": blobs(70, 70, 1), "2025": blobs(70, 70, 2)}
    first, last = (write_image(truth, f"{year}/estuary.tif") for year, truth in truths.items())
    (tmp_path / "broken.tif").write_text("not a raster")
    sources = [ImageSource(path) for path in (first, tmp_path / "broken.tif", last)]
    job = sources, MapOutputs(tmp_path / "maps"), MapSettings(threshold)
    with pytest.raises(TidewoodError, match="1 of 3"):
        map_images(*job)
    for year, truth in truths.items():
        with rasterio.open(tmp_path / "maps" / f"{year}_estuary_map.tif") as made:
            assert (made.read(1) == truth).all()
    with open(tmp_path / "maps" / "hectares.csv", encoding="utf-8-sig") as table:
        rows = list(csv.DictReader(table))
    assert [bool(row["error"]) for row in rows] == [False, True, False]
    assert float(rows[0]["mangrove_hectares"]) == pytest.approx(truths["2021"].sum() / 100, 1e-3)

    write_image(blobs(70, 70, 3), "broken.tif")
    write_image(blobs(70, 70, 4), "2025/estuary.tif")
    map_images(*job)
    assert said(events, "up to date") == 1


def test_folders_keep_their_whole_names_in_a_batch(tmp_path, threshold, blobs, write_image):
    folders = [write_image(blobs(70, 70), f"site.{year}/e.tif").parent for year in (2021, 2025)]
    sources = [ImageSource(folder) for folder in folders]
    result = map_images(sources, MapOutputs(tmp_path / "maps"), MapSettings(threshold))
    assert result["maps"] == [str(tmp_path / "maps" / f"{f.name}_map.tif") for f in folders]


def test_a_batch_keeps_other_maps_and_its_warnings(tmp_path, threshold, blobs, write_image):
    def run(*images):
        sources = [ImageSource(image) for image in images]
        map_images(sources, MapOutputs(tmp_path / "maps"), MapSettings(threshold))

    images = write_image(blobs(70, 70), "2021/e.tif"), write_image(np.full((9, 9), 255), "gap.tif")
    for _ in range(2):
        run(*images)
        assert "No pixel was observed" in (tmp_path / "maps" / "hectares.csv").read_text("utf-8")
    earlier = (tmp_path / "maps" / "e_map.tif").read_bytes()
    with pytest.raises(TidewoodError, match="1 of 1"):
        run(write_image(blobs(70, 70, 1), "2025/e.tif"))
    assert (tmp_path / "maps" / "e_map.tif").read_bytes() == earlier


def test_an_area_edited_in_an_open_geopackage_is_mapped_again(
    tmp_path, threshold, write_image, events
):
    area = tmp_path / "area.gpkg"
    halves = [shapely.box(x, 9_639_000, x + 200, 9_640_000) for x in (500_000, 500_200)]
    geopandas.GeoSeries(halves, crs=32717).to_file(area, SPATIAL_INDEX="NO")
    settings = MapSettings(threshold, area=VectorSource(area))
    job = [ImageSource(write_image(np.ones((40, 40))))], MapOutputs(tmp_path / "maps"), settings
    with closing(sqlite3.connect(area, isolation_level=None)) as editing:
        editing.execute("PRAGMA journal_mode=WAL")
        map_images(*job)
        editing.execute("DELETE FROM area WHERE fid = 2")
        map_images(*job)
    assert not said(events, "up to date")


def test_a_killed_run_resumes_to_the_same_map(
    tmp_path, monkeypatch, make_model, blobs, write_image, run_map, events
):
    image, model = write_image(blobs(400, 300)), make_model(reach=5)
    outputs = ["-o", tmp_path / "map.tif", "--probability", tmp_path / "probability.tif"]
    command = [sys.executable, "-c", KILLED_HALF_WAY, "map", image, "--model", model, *outputs]
    assert subprocess.run(command, cwd=tmp_path).returncode == 9
    assert not (tmp_path / "map.tif").exists()
    monkeypatch.setattr(journal, "SMALLEST_JOURNALLED_PIXELS", 0)
    resumed = run_map(image, model)
    assert said(events, "Resuming") == 1
    assert not list((cache_folder() / "unfinished").iterdir())
    assert not list(tmp_path.glob(".tidewood-*"))
    assert_same(resumed, run_map(image, model))
    assert said(events, "Resuming") == 1


def test_a_cluster_that_loses_a_worker_gives_the_same_map(
    tmp_path, make_model, blobs, write_image, run_map
):
    from distributed import LocalCluster

    image, model = write_image(blobs(2400, 300)), make_model(reach=5)
    with LocalCluster(
        n_workers=0, host="127.0.0.1", processes=False, protocol="tcp", dashboard_address=None
    ) as cluster:
        address = cluster.scheduler_address
        start = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--nthreads=1"]
        options = ["--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
        workers = [subprocess.Popen([*start, *options], cwd=tmp_path) for _ in range(2)]
        try:
            cluster.wait_for_workers(2, timeout=120)

            def kill_one(event):
                if event.get("fraction", 0) > 0.2:
                    workers[0].kill()

            with feedback.listening(kill_one):
                on_cluster = run_map(image, model, cluster=address)
            assert workers[0].wait(5) and workers[1].poll() is None
        finally:
            for worker in workers:
                worker.kill()
    assert_same(on_cluster, run_map(image, model))


def test_a_scheduler_with_no_worker_is_named(monkeypatch, blobs, write_image, run_map):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=0, host="127.0.0.1", processes=False, protocol="tcp", dashboard_address=None
    ) as cluster:
        monkeypatch.setattr("tidewood.inference.cluster.WAIT_FOR_WORKER_SECONDS", 0.3)
        with pytest.raises(TidewoodError, match="No Dask scheduler with a worker"):
            run_map(write_image(blobs(70, 70)), cluster=cluster.scheduler_address)
