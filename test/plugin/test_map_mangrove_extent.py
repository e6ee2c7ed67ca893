"""With the shipped models, which must also find the mangrove drawn in the simulated estuary."""

import json
import shutil

import pytest
from osgeo import gdal
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsGeometry,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsRasterLayer,
    QgsRasterRange,
    QgsRectangle,
    QgsVectorLayer,
)

MAP = "tidewood:mapmangroveextent"
WEST, NORTH, SIDE = 500_000, 9_700_000, 2560
# UTM shrinks lengths by 0.9996 on its central meridian, where the estuary lies.
PIXEL_HECTARES = 0.01 / 0.9996**2


def pixels(path):
    return gdal.Open(str(path)).ReadAsArray()


def iou(mapped, labels):
    known = labels != 255
    mapped, labels = mapped[known] == 1, labels[known] == 1
    return (mapped & labels).sum() / (mapped | labels).sum()


def test_jambeli_through_qgis_process_agrees_with_its_labels(qgis_process, shared_data, tmp_path):
    image = shared_data / "evaluation/jambeli_2021.tif"
    results = qgis_process(MAP, INPUT=image, OUTPUT=tmp_path / "map.tif")
    labels = pixels(image.with_name("jambeli_2021_labels.tif"))
    assert iou(pixels(results["OUTPUT"]), labels) >= 0.85
    assert results["HECTARES"] == pytest.approx(4253, rel=0.03)


def test_from_the_console(run, estuary, feedback, tmp_path):
    output = tmp_path / "bãi triều 红树林 [1]" / "map.tif"
    results = run(MAP, INPUT=estuary, OUTPUT=output)

    mapped = pixels(output)
    assert iou(mapped, pixels(estuary.with_name("truth.tif"))) > 0.7
    assert results["OUTPUT"] == str(output)
    assert results["HECTARES"] == pytest.approx((mapped == 1).sum() * PIXEL_HECTARES, rel=1e-5)
    assert json.loads(results["CLASS_HECTARES"])["mangrove"] == pytest.approx(results["HECTARES"])
    assert results["UNOBSERVED_HECTARES"] == 0
    assert list(output.parent.iterdir()) == [output]
    assert feedback.percentages[-1] == 100
    assert "CPU" in feedback.textLog() or "GPU" in feedback.textLog()


def test_every_output_is_loaded_with_its_style(run_and_load, estuary):
    temporary = dict.fromkeys(("OUTPUT", "PROBABILITY", "POLYGONS"), "TEMPORARY_OUTPUT")
    results = run_and_load(MAP, INPUT=estuary, MODEL="fast", MIN_PATCH=0.5, **temporary)

    assert results["OUTPUT"].name() == "Class map (estuary)"
    classes = results["OUTPUT"].renderer().classes()
    assert [(entry.value, entry.label) for entry in classes] == [(0, "other"), (1, "mangrove")]
    ramp = results["PROBABILITY"].renderer()
    assert (ramp.usesBands(), ramp.classificationMin(), ramp.classificationMax()) == ([2], 0, 1)
    polygons = results["POLYGONS"]
    assert [(c.value(), c.label()) for c in polygons.renderer().categories()] == [(1, "mangrove")]
    assert polygons.renderer().classAttribute() in polygons.fields().names()
    hectares = [feature["hectares"] for feature in polygons.getFeatures()]
    assert sum(hectares) == pytest.approx(results["HECTARES"], rel=1e-4)
    assert min(hectares) >= 0.5


def test_selected_features_of_a_memory_layer_are_the_area(run, estuary, project, tmp_path):
    halves = QgsVectorLayer("Polygon?crs=EPSG:32717", "halves", "memory")
    for west in (WEST, WEST + SIDE / 2):
        feature = QgsFeature()
        box = QgsRectangle(west, NORTH - SIDE, west + SIDE / 2, NORTH)
        feature.setGeometry(QgsGeometry.fromRect(box))
        halves.dataProvider().addFeature(feature)
    project.addMapLayer(halves)
    halves.selectByIds([2])

    area = QgsProcessingFeatureSourceDefinition(halves.id(), selectedFeaturesOnly=True)
    results = run(MAP, INPUT=estuary, AREA=area, MODEL="fast", OUTPUT=tmp_path / "map.tif")

    mapped = pixels(results["OUTPUT"])
    assert (mapped[:, :128] == 255).all()
    assert (mapped[:, 128:] != 255).all()


def test_crs_and_nodata_set_on_the_layer_reach_the_engine(run, estuary, tmp_path):
    copy = shutil.copy(estuary, tmp_path)
    with gdal.Open(copy, gdal.GA_Update) as dataset:
        dataset.SetProjection("")
        for rows, value in ((slice(0, 10), 0), (slice(10, 30), 1234)):
            values = dataset.ReadAsArray()
            values[:, rows] = value
            dataset.WriteArray(values)
    layer = QgsRasterLayer(copy)
    with pytest.raises(QgsProcessingException, match="no coordinate reference system"):
        run(MAP, INPUT=layer, MODEL="fast", OUTPUT=tmp_path / "map.tif")

    layer.setCrs(QgsCoordinateReferenceSystem("EPSG:32648"))
    for band in range(1, 6):
        layer.dataProvider().setUserNoDataValue(band, [QgsRasterRange(1234, 1234)])
    output = run(MAP, INPUT=layer, MODEL="fast", OUTPUT=tmp_path / "map.tif")["OUTPUT"]

    assert QgsRasterLayer(output).crs().authid() == "EPSG:32648"
    assert (pixels(output)[:30] == 255).all()
    assert (pixels(output)[30:] == 255).mean() < 0.01


def test_a_sub_layer_with_unnamed_bands(run, estuary, tmp_path):
    path = tmp_path / "pages.tif"
    source = gdal.Open(str(estuary))
    for values in (source.ReadAsArray() * 0, source.ReadAsArray()[::-1]):
        options = ["APPEND_SUBDATASET=YES"] if path.exists() else []
        driver = gdal.GetDriverByName("GTiff")
        with driver.Create(str(path), 256, 256, 5, gdal.GDT_UInt16, options) as page:
            page.SetGeoTransform(source.GetGeoTransform())
            page.SetProjection(source.GetProjection())
            page.WriteArray(values)

    results = run(
        MAP,
        INPUT=QgsRasterLayer(f"GTIFF_DIR:2:{path}"),
        BANDS="blue=5,green=4,red=3,nir=2,swir1=1",
        OUTPUT=tmp_path / "map.tif",
    )
    assert iou(pixels(results["OUTPUT"]), pixels(estuary.with_name("truth.tif"))) > 0.7


def test_a_download_as_a_folder_a_zip_or_one_of_its_band_files(run, estuary, tmp_path):
    folder = tmp_path / "download"
    folder.mkdir()
    for number, name in enumerate(("B02", "B03", "B04", "B08", "B11"), 1):
        path = folder / f"T17MNS_20210101_{name}.tif"
        gdal.Translate(str(path), str(estuary), bandList=[number]).Close()
    archive = shutil.make_archive(str(folder), "zip", folder)

    first, *others = (
        run(MAP, INPUT=source, MODEL="fast", OUTPUT="TEMPORARY_OUTPUT")["HECTARES"]
        for source in (folder, archive, QgsRasterLayer(str(path)))
    )
    assert first > 100
    assert others == [first, first]


def test_a_truncated_raster_is_explained(run, estuary, tmp_path):
    image = tmp_path / "cut.tif"
    image.write_bytes(estuary.read_bytes()[:100])
    with pytest.raises(QgsProcessingException, match=r"cut\.tif.*; "):
        run(MAP, INPUT=image, OUTPUT=tmp_path / "map.tif")


def test_an_error_is_one_sentence_and_harms_no_file(run, estuary, tmp_path):
    output, model = tmp_path / "map.tif", tmp_path / "notes.onnx"
    output.write_text("last year's map")
    model.write_text("not a model")
    with pytest.raises(QgsProcessingException) as caught:
        run(MAP, INPUT=estuary, MODEL_FILE=model, OUTPUT=output)
    assert str(caught.value).startswith(f"{model} is not a Tidewood model; ")
    assert "\n" not in str(caught.value)
    assert output.read_text() == "last year's map"
    assert sorted(tmp_path.iterdir()) == [output, model]


def test_the_check_of_the_imagery_names_the_switch_that_skips_it(run, estuary, feedback):
    swapped = {"INPUT": estuary, "BANDS": "blue=1,green=2,red=4,nir=3,swir1=5", "MODEL": "fast"}
    with pytest.raises(QgsProcessingException, match='"Skip the check of the imagery"'):
        run(MAP, OUTPUT="TEMPORARY_OUTPUT", **swapped)
    results = run(MAP, OUTPUT="TEMPORARY_OUTPUT", TRUST_IMAGERY=True, EXACT=True, **swapped)
    assert "float32" in feedback.textLog()
    assert pixels(results["OUTPUT"]).shape == (256, 256)


def test_a_path_object_is_not_taken_for_a_model_left_out(estuary, tmp_path):
    import processing

    values = {"INPUT": str(estuary), "OUTPUT": "TEMPORARY_OUTPUT"}
    with pytest.raises(QgsProcessingException, match=r"no model at .*mine\.onnx"):
        processing.run(MAP, values | {"MODEL_FILE": tmp_path / "mine.onnx"})


def test_errors_name_the_dialogs_fields_rather_than_options(run, estuary, tmp_path):
    with pytest.raises(QgsProcessingException, match='"Band numbers"') as caught:
        run(MAP, INPUT=estuary.with_name("truth.tif"), OUTPUT=tmp_path / "map.tif")
    assert "--bands" not in str(caught.value)
