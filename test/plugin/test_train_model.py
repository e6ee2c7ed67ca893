"""Train segmentation model on its own; test_models_and_batches.py chains it to mapping."""

import time

import pytest
from qgis.core import QgsProcessingException

TRAIN = "tidewood:trainmodel"


def test_fine_tuning_shows_progress_and_cancels_within_a_second(run, estuary, feedback, tmp_path):
    output, cancelled = tmp_path / "model.onnx", []
    output.write_text("last year's model")

    def cancel(_):
        if len(feedback.percentages) > 3 and not cancelled:
            cancelled.append(time.monotonic())
            feedback.cancel()

    feedback.progressChanged.connect(cancel)
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run(
            TRAIN,
            INPUT=[str(estuary)],
            LABEL_RASTERS=[str(estuary.with_name("truth.tif"))],
            FINE_TUNE="fast",
            STEPS=200,
            OUTPUT=output,
        )
    assert time.monotonic() - cancelled[0] < 1
    assert feedback.percentages == sorted(feedback.percentages)
    assert output.read_text() == "last year's model"
    assert not list(tmp_path.glob(".tidewood-*"))


def test_settings_that_contradict_each_other_are_named_as_in_the_dialog(run, estuary, tmp_path):
    with pytest.raises(QgsProcessingException, match='leave out "Network"'):
        run(
            TRAIN,
            INPUT=[str(estuary)],
            FINE_TUNE="fast",
            NETWORK="unet",
            OUTPUT=tmp_path / "model.onnx",
        )
