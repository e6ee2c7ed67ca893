import numpy as np
import openpyxl
import pytest
import shapely

NAMES = ["=1+1", "007", "Jambelí, 北海", '<script>alert("x")</script>']


@pytest.fixture
def area(shop):
    shop.map("map.tif", np.ones((4, 4)))
    shop.in_pixels("zones.gpkg", [shapely.box(0, 0, 2, 2)] * len(NAMES), name=NAMES)
    return lambda *options: shop.run("area", "map.tif", "--zones", "zones.gpkg", *options)


def test_names_stay_text_in_a_workbook(area):
    area("-o", "table.xlsx")
    header, *rows = openpyxl.load_workbook("table.xlsx").active.iter_rows()
    cells = dict(zip((cell.value for cell in header), zip(*rows[1::2], strict=True), strict=True))
    assert [(cell.value, cell.data_type) for cell in cells["zone"]] == [(n, "s") for n in NAMES]
    assert cells["hectares"][0].value == pytest.approx(0.040032)


def test_a_csv_file_has_no_formulas_and_says_that_it_is_utf8(area, shop):
    area("-o", "table.csv")
    assert (shop.folder / "table.csv").read_bytes().startswith(b"\xef\xbb\xbfmap,zone,")
    assert [row["zone"] for row in shop.rows("table.csv")[::2]] == ["'=1+1", *NAMES[1:]]


def test_decimal_comma(area, shop):
    area("-o", "table.csv", "--decimal-comma")
    assert ";mangrove;0,040032;1,0;" in (shop.folder / "table.csv").read_text(encoding="utf-8")


def test_names_stay_text_on_the_page(area, shop):
    area("--html", "page.html")
    page = (shop.folder / "page.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page
    assert page.count('<div class="bar">') == len(NAMES)


def test_an_unknown_format_is_refused(shop):
    shop.map("map.tif", np.ones((1, 1)))
    assert ".csv or .xlsx" in shop.refusal("area", "map.tif", "-o", "table.ods")
