import numpy as np
import pandas
import pytest
from openpyxl import Workbook

from tidewood import feedback
from tidewood.errors import TidewoodError
from tidewood.sheets import read_sheet
from tidewood.species.shares import Columns, read_shares
from tidewood.vectors import VectorSource

EXPECTED = [[0.25, 0.75], [1, 0]]


def shares_of(path, **columns):
    return read_shares(read_sheet(VectorSource.parse(path)), Columns(**columns))


@pytest.fixture
def read(tmp_path):
    def parse(text, **columns):
        (tmp_path / "plots.csv").write_text(text, encoding="utf-8")
        return shares_of(tmp_path / "plots.csv", **columns)

    return parse


@pytest.mark.parametrize(
    "text",
    [
        "plot,KO,AC\nA,0.25,0.75\nB,1,0\n",
        "\ufeffPlot ID;KO;AC\r\nA;0,25;0,75\r\n;;\r\nB;1;\r\n",
        "Survey of 2024\n\nplot\tKO\tAC\tnotes\nA\t25%\t75 %\tmuddy\nB\t100%\t-\t\n",
        "plot,year,KO,AC,Total\nA,2024,3,9,12\nB,2024,7,NA,7\nTotal,,10,9,19\n",
        'plot,KO,AC\nA,"1,000.5","3,001.5"\nB,2,0\n',
        "plot,KO,AC\nA,1.125,3.375\nB,2,0\n",
        "plot;KO;AC\nA;1.000;3.000\nB;2,5;0\n",
        "plot,KO,AC\nA,\uff11\uff0e\uff15,4.5\nB,2,0\n",
        "plot;ko;ac\nA;1 000;3 000\nB;2;0\n",
        "plot,KO,AC,swell\nA,25,75,1\nB,100,0,2\n",
        "plot,species,KO,AC\nA,AC,1,3\nB,KO,4,0\n",
        "plot,species\nA,KO\nA,AC\na,ac\nA,AC\nB,KO\n",
        "plot,species,count\nA,KO,2\nA,AC,6\nB,KO,9\n",
        "plot,species,status\nA,KO,alive\nA,AC,\nA,AC,\nA,AC,\nA,KO,Dead\nB,KO,alive\n",
        "plot,species,plot_area\nA,KO,75\nA,AC,25\nB,KO,75\n",
        "plot,KO,AC,TOT\nA,3,9,12\nB,7,0,7\nGrand Total,10,9,19\n",
        "plot,LAT_DD,LON_DD,KO,AC\nA,20.25,106.53,3,9\nB,20.26,106.54,7,0\n",
        "plot,species,count\nA,KO,2\nA,AC,6\nA,Total,8\nB,KO,9\nB,Total,9\n",
        "plot,species,n\nA,KO,2\nA,AC,6\nB,KO,9\n",
        "plot,species,count,status\nA,KO,1,L\nA,AC,3,L\nA,KO,5,D\nB,KO,1,L\nB,AC,1,dead_2\n",
        "plot,species,BA (m2/ha),plot_area\nA,KO,2,75\nA,AC,6,25\nB,KO,9,75\n",
        "plot,species,share,plot_area\nA,KO,0.25,75\nA,AC,0.75,25\nB,KO,1,75\n",
        "plot,species,n,status\nA,KO,1,Live (dead top)\nA,AC,3,\nB,KO,1,\nB,AC,1,standing dead\n",
    ],
)
def test_each_way_of_writing_a_survey_gives_the_same_shares(read, text):
    found = read(text)
    assert found.plots == ["A", "B"]
    order = [[name.upper() for name in found.species].index(name) for name in ("KO", "AC")]
    np.testing.assert_allclose(found.values[:, order], EXPECTED)


@pytest.mark.parametrize(
    ("columns", "share"),
    [
        ({}, 1 / 2),
        ({"diameter": "dbh"}, 1 / 5),
        ({"amount": "crown"}, 3 / 4),
        ({"include_dead": True}, 2 / 3),
    ],
)
def test_what_a_tree_counts_for(read, columns, share):
    text = "p,kind,DBH (cm),crown,status\nA,AC,10,3,live\nA,KO,20,1,live\nA,AC,5,1,dead\n"
    found = read(text, plot="p", species_name="kind", **columns)
    assert found.values[0, 0] == pytest.approx(share)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("plot,KO,AC\nA,1,3\nB,some,0\nC,1,1\n", r"Row 3.*some.*KO"),
        ("plot,KO,AC\nA,1,3\nB,-9999,1\n", r"Row 3.*negative"),
        ("plot,KO,AC\nA,1,3\nA,2,1\n", "several rows for plot A"),
        ("plot;KO;AC\nA;1,250;3\nB;2;1\n", "decimals or thousands"),
        ("plot;KO;AC\nA;1.500;3\nB;2;1\n", "decimals or thousands"),
        ("plot,KO,AC,SC\nA,1,3,+\nB,2,1,+\nC,2,1,2\n", r"Row 2.*SC"),
        ("plot,KO,AC,crabs\nA,1,3,9\nB,2,1,8\n", "not clear which columns"),
        ("plot,KO,KO\nA,1,3\n", "two columns called KO"),
        ("plot,species\nA,KO\n,AC\n", "Row 3.*no plot name"),
        ("plot,species,count,cover\nA,KO,1,2\nA,AC,3,1\n", "several columns"),
        ("plot,species,individuals\nA,KO,1\nA,AC,3\n", r"its amount \(individuals"),
        ("plot,number,species\nA,1,KO\nA,2,AC\nA,3,AC\n", "count the trees or number them"),
        ("id,station,species\n1,A,KO\n2,A,AC\n3,B,AC\n", "could name the plots"),
        ("plot,KO,AC,H\nA,1,3,9\nB,2,1,8\n", "not clear which columns"),
        ("plot,KO (n),AC (n),KO (m2),AC (m2)\nA,1,3,9,4\nB,2,1,8,4\n", "not clear which columns"),
        ("plot,KO,AC\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_a_doubtful_sheet_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(TidewoodError, match=cause):
        read(text)


@pytest.mark.parametrize(
    "species", [["A. marina", "A. alba", "S. alba"], ["S_alt", "A_marina", "A_alba"]]
)
def test_species_may_share_a_genus_or_an_epithet(read, species):
    assert read(f"plot,{','.join(species)}\nA,1,3,5\nB,2,0,7\n").species == species


def test_a_heading_that_may_be_soil_or_species_is_settled_by_the_sum(read):
    assert read("plot,KO,AC,PH\nA,20,30,50\nB,70,0,30\n").species == ["KO", "AC", "PH"]
    assert read("plot,KO,AC,PH\nA,25,75,6.5\nB,100,0,7\n").species == ["KO", "AC"]
    with pytest.raises(TidewoodError, match="not clear which columns"):
        read("plot,KO,AC,PH\nA,2,3,5\nB,7,0,3\n")


def test_a_named_column_is_not_mistaken_for_one_with_another_unit(read):
    text = "plot,species,width (crown),width (stem)\nA,AC,1,3\nA,KO,3,1\n"
    assert read(text, amount="Width (stem)").values[0, 0] == 0.75
    with pytest.raises(TidewoodError, match=r"among width \(crown\), width \(stem\)"):
        read(text, amount="width")


def test_a_tally_by_diameter_class_counts_every_tree(read):
    text = "plot,species,dbh,count\nA,AC,10,12\nA,KO,20,1\n"
    assert read(text, diameter="dbh").values[0, 0] == 0.75


def test_options_for_trees_are_not_ignored_on_other_sheets(read):
    with pytest.raises(TidewoodError, match="a row a tree"):
        read("plot,KO,AC,dbh\nA,1,3,9\n", diameter="dbh")


def test_a_plot_that_does_not_add_up_is_named(read):
    rows = "".join(f"P{n},40,60\n" for n in range(8))
    events = []
    with feedback.listening(events.append):
        read(f"plot,KO,AC\n{rows}typo,4,60\n")
    assert [event["values"]["names"] for event in events] == ["typo"]


def test_a_workbook_is_read_by_sheet(tmp_path):
    book = Workbook()
    for row in (["Survey"], [], ["plot", "KO", "AC"], ["A", 1.125, 3.375], ["B", 2, None]):
        book.active.append(row)
    book.create_sheet("Notes").append(["rain"])
    book.save(tmp_path / "plots.xlsx")
    np.testing.assert_allclose(shares_of(tmp_path / "plots.xlsx").values, EXPECTED)
    book.create_sheet("Soil").append(["plot", "pH"])
    book.save(tmp_path / "plots.xlsx")
    with pytest.raises(TidewoodError, match="Sheet, Notes, Soil"):
        shares_of(tmp_path / "plots.xlsx")
    np.testing.assert_allclose(shares_of(f"{tmp_path}/plots.xlsx|layername=Sheet").values, EXPECTED)


def test_the_xuan_thuy_table(shared_data):
    path = shared_data / "ldl/xuan_thuy_plots.csv"
    found = shares_of(path)
    assert found.species == ["SC", "KO", "AC", "RS", "AM"]
    np.testing.assert_allclose(found.values, pandas.read_csv(path, index_col="plot"))


def test_the_columns_of_a_pivot_table_can_be_listed(read):
    found = read("plot,Sum of KO,Sum of AC,Total\nA,1,3,4\nB,2,0,2\n", species=["Sum of *"])
    np.testing.assert_allclose(found.values, EXPECTED)


def test_the_belize_sheet(shared_data):
    path = shared_data / "ldl/belize_trees.csv"
    found = shares_of(path)
    trees = pandas.read_csv(path).query("alive_or_dead != 'dead'")
    density = pandas.crosstab(trees.plot_id, trees.species, 1 / trees.plot_area, aggfunc="sum")
    expected = density.div(density.sum(axis=1), axis=0).reindex(found.plots).fillna(0)
    assert found.species == list(expected.columns)
    assert len(found.plots) > 100
    np.testing.assert_allclose(found.values, expected)


def test_idaho_has_two_measures_so_one_must_be_chosen(shared_data):
    path = shared_data / "ldl/moscow_spp.csv"
    with pytest.raises(TidewoodError, match="wildcard"):
        shares_of(path)
    found = shares_of(path, species=["*_BA"])
    assert len(found.species) == 17 and "Total_BA" not in found.species
