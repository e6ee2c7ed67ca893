"""The engine must get what QGIS shows, whatever the file behind the layer says."""

import numpy as np
import pytest
from osgeo import gdal, ogr
from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsGeometry,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsRasterLayer,
    QgsRasterRange,
    QgsVectorFileWriter,
    QgsVectorLayer,
)
from tidewood_qgis.processing_provider.field import Run

SQUARE = "POLYGON((0 0, 1 0, 1 1, 0 1, 0 0))"
BOW_TIE = "POLYGON((0 0, 1 1, 1 0, 0 1, 0 0))"


@pytest.fixture
def sent(project, feedback):
    """`sent(LABELS=layer, ...)` is what the engine would be given for the first parameter."""
    algorithm = QgsApplication.processingRegistry().createAlgorithmById("tidewood:trainmodel")
    fields = {field.name: field for field in algorithm.declaration.fields}
    context = QgsProcessingContext()
    context.setProject(project)

    def values(**parameters):
        run = Run(algorithm, parameters, context, feedback)
        [value] = fields[next(iter(parameters))].values(run)
        for copy in run.copies:
            copy(feedback)
        return value

    return values


@pytest.fixture
def memory_layer():
    layer = QgsVectorLayer("Polygon?crs=EPSG:32717&field=name:string", "a/b: plots", "memory")
    for name, shape in (("đước", SQUARE), ("mắm", BOW_TIE)):
        feature = QgsFeature(layer.fields())
        feature.setAttributes([name])
        feature.setGeometry(QgsGeometry.fromWkt(shape))
        layer.dataProvider().addFeature(feature)
    return layer


@pytest.fixture
def file_layer(memory_layer, project, tmp_path):
    path = str(tmp_path / "plots.gpkg")
    options = QgsVectorFileWriter.SaveVectorOptions()
    QgsVectorFileWriter.writeAsVectorFormatV3(
        memory_layer, path, project.transformContext(), options
    )
    return project.addMapLayer(QgsVectorLayer(f"{path}|layername=plots", "plots"))


@pytest.fixture
def raster(tmp_path):
    """Stores 0, 1, 2 and 3, of which 0 is nodata."""
    path = str(tmp_path / "labels.tif")
    with gdal.GetDriverByName("GTiff").Create(path, 4, 1, 1, gdal.GDT_UInt16) as dataset:
        dataset.SetGeoTransform((500_000, 10, 0, 9_700_000, 0, -10))
        dataset.SetProjection("EPSG:32717")
        dataset.SetMetadataItem("NOTE", "kept")
        band = dataset.GetRasterBand(1)
        band.WriteArray(np.array([[0, 1, 2, 3]]))
        band.SetNoDataValue(0)
        band.SetScale(0.5)
        band.SetDescription("B8")
    return QgsRasterLayer(path, "labels")


def column(path, name="name"):
    with ogr.Open(path) as dataset:
        return [feature[name] for feature in dataset.GetLayer()]


def valid(path):
    with gdal.Open(path) as dataset:
        return (dataset.GetRasterBand(1).GetMaskBand().ReadAsArray()[0] > 0).tolist()


def test_plain_files_are_passed_as_they_are(sent, file_layer, raster):
    assert sent(LABELS=file_layer) == file_layer.source()
    assert sent(LABEL_RASTERS=[raster]) == raster.source()


def test_a_memory_layer_keeps_its_text_and_its_invalid_polygons(sent, memory_layer):
    assert column(sent(LABELS=memory_layer)) == ["đước", "mắm"]


def test_a_filter(sent, file_layer):
    file_layer.setSubsetString("name = 'mắm'")
    assert column(sent(LABELS=file_layer)) == ["mắm"]


def test_a_selection(sent, file_layer):
    file_layer.selectByIds([1])
    selection = QgsProcessingFeatureSourceDefinition(file_layer.id(), selectedFeaturesOnly=True)
    assert column(sent(LABELS=selection)) == ["đước"]


def test_edits_that_are_not_saved_yet(sent, file_layer):
    file_layer.startEditing()
    file_layer.deleteFeature(1)
    assert column(sent(LABELS=file_layer)) == ["mắm"]


def test_the_feature_id_can_be_the_chosen_column(sent, file_layer):
    assert column(sent(LABELS=file_layer, CLASS_FIELD="fid"), "fid") == [1, 2]


def test_a_crs_set_on_a_vector_layer(sent, file_layer):
    file_layer.setCrs(QgsCoordinateReferenceSystem("EPSG:32648"))
    assert QgsVectorLayer(sent(LABELS=file_layer)).crs().authid() == "EPSG:32648"


def test_the_file_behind_a_copied_layer_is_never_replaced(run, file_layer, raster, tmp_path):
    file_layer.setSubsetString("name = 'mắm'")
    with pytest.raises(QgsProcessingException, match="is an input of this run"):
        run(
            "tidewood:mapmangroveextent",
            INPUT=raster,
            AREA=file_layer,
            OUTPUT=tmp_path / "map.tif",
            POLYGONS=tmp_path / "plots.gpkg",
        )


def test_a_crs_set_on_a_raster_keeps_its_metadata(sent, raster):
    raster.setCrs(QgsCoordinateReferenceSystem("EPSG:32648"))
    with gdal.Open(sent(LABEL_RASTERS=[raster])) as dataset:
        band = dataset.GetRasterBand(1)
        assert dataset.GetSpatialRef().GetAuthorityCode(None) == "32648"
        assert dataset.GetMetadataItem("NOTE") == "kept"
        assert (band.GetDescription(), band.GetScale(), band.GetNoDataValue()) == ("B8", 0.5, 0)


@pytest.mark.parametrize("use_file_nodata", [True, False])
@pytest.mark.parametrize("added", [[], [QgsRasterRange(1, 1)]])
def test_nodata_is_what_qgis_shows(sent, raster, use_file_nodata, added):
    provider = raster.dataProvider()
    provider.setUseSourceNoDataValue(1, use_file_nodata)
    provider.setUserNoDataValue(1, added)
    shown = provider.block(1, raster.extent(), 4, 1)
    assert valid(sent(LABEL_RASTERS=[raster])) == [not shown.isNoData(0, x) for x in range(4)]


def test_a_nodata_range_is_refused(sent, raster):
    raster.dataProvider().setUserNoDataValue(1, [QgsRasterRange(1, 2)])
    with pytest.raises(QgsProcessingException, match="range or several"):
        sent(LABEL_RASTERS=[raster])


def test_a_web_map_is_refused_with_a_remedy(run, tmp_path):
    tiles = QgsRasterLayer(f"type=xyz&url={tmp_path.as_uri()}/{{z}}/{{x}}/{{y}}.png", "Map", "wms")
    with pytest.raises(QgsProcessingException, match=r"Map is not a raster file.*download"):
        run("tidewood:mapmangroveextent", INPUT=tiles, OUTPUT=tmp_path / "map.tif")


def test_paths_go_unopened_and_may_be_folders(sent, raster, tmp_path):
    path = str(tmp_path / "copy.tif")
    gdal.Translate(path, raster.source()).Close()
    assert sent(LABEL_RASTERS=[path]) == path
    assert sent(LABEL_RASTERS=str(tmp_path)) == str(tmp_path)
    assert not (tmp_path / "copy.tif.aux.xml").exists()


@pytest.mark.parametrize("given", [["1=mud", "2=reed"], ("1=mud", "2=reed"), {1: "mud", 2: "reed"}])
def test_a_collection_is_not_taken_for_text_left_out(sent, given):
    assert sent(CLASSES=given) == "1=mud,2=reed"


def test_an_unknown_crs_is_not_taken_for_one_left_out(run, raster):
    with pytest.raises(QgsProcessingException, match="no CRS named UTM 48N"):
        run(
            "tidewood:prepareimagery",
            INPUT=[raster],
            TARGET_CRS="UTM 48N",
            OUTPUT="TEMPORARY_OUTPUT",
        )


def test_an_optional_layer_that_cannot_be_opened_is_not_skipped(sent, raster, tmp_path):
    with pytest.raises(QgsProcessingException, match="cannot be opened"):
        sent(SURVEYED=str(tmp_path / "moved.gpkg"))
    with pytest.raises(QgsProcessingException, match="cannot be opened"):
        sent(LABEL_RASTERS=[raster.source(), str(tmp_path / "moved.tif")])


def test_cancel_stops_a_copy(sent, memory_layer, feedback):
    feedback.cancel()
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        sent(LABELS=memory_layer)
