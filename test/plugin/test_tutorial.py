"""The examples of docs/qgis.md, and the manual's links."""

import re
import subprocess

import pytest
from osgeo import gdal
from tidewood_qgis.processing_provider.interpreter import PLUGIN_FOLDER

DOCS = PLUGIN_FOLDER / "docs"
PAGE = (DOCS / "qgis.md").read_text(encoding="utf-8")


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def crop(estuary, path, top):
    path.parent.mkdir(parents=True, exist_ok=True)
    gdal.Translate(str(path), str(estuary), srcWin=(0, top, 256, 128)).Close()


def test_the_console_examples(estuary, project, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name, top in (("sundarbans", 0), ("estuaries/north", 0), ("estuaries/south", 128)):
        crop(estuary, tmp_path / f"mangroves/{name}.tif", top)

    exec("\n".join(examples("python")), {})

    figure = r"[1-9][\d,]*\.\d ha"
    printed = capsys.readouterr().out
    assert re.fullmatch(f"{figure} of mangrove\nnorth: {figure}\nsouth: {figure}\n", printed)
    assert len(project.mapLayers()) == 4


def test_the_qgis_process_example(estuary, tmp_path):
    crop(estuary, tmp_path / "sundarbans.tif", 0)
    [example] = examples("sh")
    command = [PLUGIN_FOLDER / "scripts/with_qgis.sh", "sh", "-c", example]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert re.search(r"^HECTARES:\s+[1-9]", done.stdout, re.MULTILINE)
    assert (tmp_path / "fast.tif").is_file()


@pytest.mark.parametrize(
    "page", [PLUGIN_FOLDER / "README.md", *DOCS.glob("*.md")], ids=lambda p: p.name
)
def test_every_link_and_picture_leads_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for file, anchor in links:
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]
