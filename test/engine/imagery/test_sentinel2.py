"""Against a STAC server on loopback. The live service is never contacted."""

import os
from dataclasses import replace

import numpy as np
import pytest
import shapely
from affine import Affine
from rasterio.crs import CRS
from rasterio.warp import transform, transform_bounds

from benchmarks.imagery_catalogue import BREAK_OFF, serving
from benchmarks.imagery_items import write_item
from tidewood.imagery.preparation import catalogue, sentinel2


@pytest.fixture
def server(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(catalogue, "FIRST_WAIT_SECONDS", 0.001)
    with serving(tmp_path / "catalogue") as running:
        yield running


@pytest.fixture
def small(scene):
    return replace(scene, counts=scene.counts[:, :96, :128])


@pytest.fixture
def fetch(server, small, tmp_path, run, outline):
    """By default, the small scene's ground in 2021."""

    def call(*options, box=None, crs=None, fails=None):
        box = box or (*small.transform @ (0, 96), *small.transform @ (128, 0))
        area = ["--area", outline(shapely.box(*box), crs or small.crs)]
        arguments = [*area * ("--extent" not in options), "--start=2021-01-01", "--end=2021-12-31"]
        arguments += ["--catalogue", server.url, "-o", tmp_path / "a.tif"]
        return run("sentinel2", *arguments, *options, fails=fails)

    return call


def plus(scene, counts):
    return replace(scene, counts=((scene.counts + counts) * scene.valid).astype("uint16"))


def band_requests(server):
    return [(path, size) for _, path, size in server.requests if "/B" in path]


def test_median_of_the_clear_looks_over_several_pages(small, server, fetch, written, tmp_path):
    cloud = small.classes
    cloud[:40] = 9
    for day, added, classes in [
        ("2021-01-01", 0, None),
        ("2021-03-01", 20, None),
        ("2021-06-01", 90, cloud),
        ("2021-12-31", 300, None),
        ("2021-08-01", 900, cloud * 0 + 9),
        ("2022-01-01", 900, None),
    ]:
        write_item(plus(small, added), server.folder, day, classes=classes)
    result = fetch().result
    assert result["dates"] == ["2021-01-01", "2021-03-01", "2021-06-01", "2021-12-31"]
    assert result["bands"] == ["blue", "green", "red", "nir", "swir1", "swir2"]
    assert len(server.searches) == 2
    values, profile = written(tmp_path / "a.tif")
    assert profile["transform"] == small.transform
    assert np.allclose(values[:5], (small.counts + np.where(cloud == 9, 20, 55)) / 10000)


def test_only_the_needed_scenes_bands_and_blocks_are_downloaded(scene, server, fetch):
    large = replace(scene, counts=np.tile(scene.counts[:, :128], (1, 8, 4)))
    write_item(large, server.folder, "2021-01-01", **{"eo:cloud_cover": 5})
    hidden = large.classes[:256, :256].copy()
    hidden[:100] = 9
    corner = replace(large, counts=large.counts[:, :256, :256])
    write_item(corner, server.folder, "2021-02-01", classes=hidden, **{"eo:cloud_cover": 1})
    write_item(corner, server.folder, "2021-03-01", **{"eo:cloud_cover": 30})
    assert fetch("--looks=1", "--keep=red,nir").result["dates"] == ["2021-01-01"]
    paths, sizes = zip(*band_requests(server), strict=True)
    assert {path.split("_2021")[1] for path in paths} == {
        f"0101T153621_L2A/B0{n}.tif" for n in "48"
    }
    whole = sum((server.folder / path[1:]).stat().st_size for path in set(paths))
    assert sum(sizes) < whole / 4
    assert fetch("--max-cloud=10").result["images"] == 1
    assert fetch().result["images"] == 2


def test_the_older_collection_fills_gaps_whatever_its_flags_say(
    small, server, fetch, written, tmp_path
):
    older = {"collection": "sentinel-2-l2a"}
    write_item(small, server.folder, "2021-01-01")
    write_item(plus(small, 500), server.folder, "2021-01-01", **older)
    for day, shifted, flag in (("02", False, True), ("03", False, False), ("04", True, True)):
        flags = {"earthsearch:boa_offset_applied": flag}
        write_item(small, server.folder, f"2021-{day}-01", shifted=shifted, **older, **flags)
    assert fetch().result["images"] == 4
    for month in ("01", "02", "03", "04"):
        fetch(f"--start=2021-{month}-01", f"--end=2021-{month}-01", "--keep=green,red,nir,swir1")
        assert np.allclose(written(tmp_path / "a.tif")[0], small.counts[1:] / 10000)
    assert fetch("--collection=sentinel-2-c1-l2a").result["images"] == 1


@pytest.mark.parametrize(("longitude", "zones"), [(-78, (32717, 32718)), (180, (32760, 32701))])
def test_an_outline_across_tiles_and_zones(
    longitude, zones, scene, server, fetch, written, tmp_path
):
    """Each zone's tile holds its own side, and a strip of the other's."""
    crs = CRS.from_epsg(zones[0])
    (x,), (y,) = transform("EPSG:4326", crs, [longitude], [-16.8])
    corner = Affine(10, 0, round(x, -1) - 1280, 0, -10, round(y, -1))
    ground = replace(scene, counts=scene.counts[:, :140], crs=crs, transform=corner)
    east = replace(
        ground, counts=ground.counts[..., 110:], transform=corner @ Affine.translation(110, 0)
    )
    write_item(replace(ground, counts=ground.counts[..., :146]), server.folder, "2021-01-01", "A")
    write_item(east.warped(f"EPSG:{zones[1]}"), server.folder, "2021-01-01", "B")
    box = (*corner @ (10, 130), *corner @ (210, 10))
    if longitude == 180:
        result = fetch("--extent", str(transform_bounds(crs, "EPSG:4326", *box))).result
    else:
        result = fetch(box=box, crs=crs).result
    assert (result["images"], result["mean_looks"]) == (2, 1)
    assert result["unobserved_percent"] < 0.2
    values, profile = written(tmp_path / "a.tif")
    left, top = map(round, ~corner @ (profile["transform"].c, profile["transform"].f))
    nir = ground.counts[3, top : top + profile["height"], left : left + profile["width"]] / 10000
    seen = np.isfinite(values[3])
    assert np.corrcoef(values[3][seen], nir[seen])[0, 1] > 0.995


def test_busy_servers_and_broken_transfers_are_tried_again(small, server, fetch, written, tmp_path):
    write_item(small, server.folder, "2021-01-01")
    faults = {"search": [503, 429], "SCL.tif": [503, 502], "B04.tif": [BREAK_OFF]}

    def fault(method, path):
        left = faults.get(path.rsplit("/")[-1])
        return left.pop() if left and method != "HEAD" else None

    server.fault = fault
    fetch()
    assert not any(faults.values())
    assert np.allclose(written(tmp_path / "a.tif")[0][:5], small.counts / 10000)


def test_one_dead_link_is_left_out_but_a_dead_network_is_an_error(small, server, fetch):
    for month in range(1, 5):
        write_item(small, server.folder, f"2021-0{month}-01")
    next(server.folder.glob("*/*20210201*/B08.tif")).unlink()
    ran = fetch("--keep=nir")
    assert ran.result["images"] == 3 and "20210201T153621_L2A could not be downloaded" in ran.log
    server.fault = lambda method, path: 403 if "/B" in path else None
    fetch("--keep=nir", fails="could not be downloaded")
    server.fault = lambda method, path: 500
    fetch(fails="did not answer")


def test_the_search_and_the_files_go_through_the_proxy(small, server, fetch, monkeypatch):
    write_item(small, server.folder, "2021-01-01")
    with serving(server.folder) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        fetch()
    assert proxy.searches and band_requests(proxy) and not server.requests


def test_requests_that_cannot_be_met_are_explained(small, server, fetch, tmp_path):
    write_item(small, server.folder, "2021-01-01", classes=small.classes * 0 + 9)
    (server.folder / "login").write_text("<html>Log in</html>")
    for options, cause in [
        ([], "has no scene"),
        (["--max-cloud=100"], "Cloud hides the area"),
        (["--max-cloud=100", "--keep=rededge1"], "no open download of rededge1"),
        (["--max-cloud=100", "-o", tmp_path / "a.png"], "extension .tif"),
        (["--end=2020-01-01"], "comes before"),
        (["--extent", "-90,-10,-70,10"], "km across"),
        (["--extent", "577280,9621760,596480,9634560"], "in degrees"),
        (["--catalogue", f"{server.url}/login"], "does not answer as a STAC catalogue"),
        (["--catalogue", f"{server.url}/absent"], "HTTP 404"),
        (["--catalogue", "catalogue.json"], "not a web address"),
    ]:
        fetch(*options, fails=cause)
    assert not (tmp_path / "a.tif").exists() and not band_requests(server)


def test_the_zone_does_not_depend_on_which_scene_is_clearest(
    small, server, fetch, written, tmp_path
):
    write_item(small.warped("EPSG:32718"), server.folder, "2021-01-01", "18MSB")
    write_item(small, server.folder, "2021-02-01", **{"eo:cloud_cover": 20})
    assert fetch().result["images"] == 2
    assert written(tmp_path / "a.tif")[1]["transform"] == small.transform


def test_a_wrong_flag_is_caught_whichever_bands_are_kept(small, server, fetch, written, tmp_path):
    write_item(small, server.folder, "2021-01-01", **{"earthsearch:boa_offset_applied": True})
    assert fetch("--keep=green").result["bands"] == ["green"]
    assert np.allclose(written(tmp_path / "a.tif")[0], small.counts[1] / 10000)


def test_cloudy_scenes_do_not_excuse_failed_downloads(small, server, fetch):
    for day in range(1, 10):
        classes = None if day > 7 else small.classes * 0 + 9
        write_item(
            small, server.folder, f"2021-01-0{day}", classes=classes, **{"eo:cloud_cover": 1}
        )
    next(server.folder.glob("*/*20210109*/B08.tif")).unlink()
    fetch(fails="1 of 2 scenes could not be downloaded")


def test_reaching_the_limit_of_scenes_is_said(small, server, fetch, monkeypatch):
    monkeypatch.setattr(sentinel2, "MOST_IMAGES", 1)
    for month in "12":
        write_item(small, server.folder, f"2021-0{month}-01")
    assert "limit of 1 scenes" in fetch().log
