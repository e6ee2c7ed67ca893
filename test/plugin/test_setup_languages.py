import pytest
from qgis.core import QgsProcessingException
from tidewood_qgis import i18n
from tidewood_qgis.processing_provider import interpreter


@pytest.mark.parametrize(
    ("code", "language"),
    [
        ("fr", "fr"),
        ("fr_CA", "fr"),
        ("vi", "vi"),
        ("zh-Hans", "zh"),
        ("zh_CN", "zh"),
        ("zh-Hant", None),
        ("zh_TW", None),
        ("en_US", None),
        ("de", None),
        ("", None),
    ],
)
def test_the_catalogue_of_each_locale(code, language):
    assert i18n.catalogue_for(code) == (language and i18n.FOLDER / f"{language}.mo")


def test_an_engine_error_arrives_in_chinese(run, estuary, tmp_path, monkeypatch):
    monkeypatch.setattr(interpreter, "catalogue", lambda: i18n.FOLDER / "zh.mo")
    with pytest.raises(QgsProcessingException, match="onnx 处没有模型"):
        run("tidewood:mapspartina", INPUT=estuary, MODEL="missing.onnx", OUTPUT=tmp_path / "m.tif")


def test_no_text_of_an_algorithm_escapes_translation(plugin):
    french = i18n._translations(i18n.FOLDER / "fr.mo")._catalog
    for algorithm in plugin.provider.algorithms():
        texts = [algorithm.displayName(), algorithm.group(), algorithm.declaration.help]
        for field in algorithm.declaration.fields:
            texts += [field.label, getattr(field, "tooltip", field.label)]
        assert set(texts) - set(french) <= {"IoU", "F1"}, algorithm.id()
