import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tidewood.inference.blending import Axis, Blender, Layout
from tidewood.inference.gaps import fill_tile

quick = settings(max_examples=120, derandomize=True, deadline=None, database=None)


@st.composite
def axes(draw, resampled):
    tile = draw(st.sampled_from([32, 64]))
    length = draw(st.integers(1, 200))
    scale = draw(st.floats(1 / 6, 5)) if resampled else 1
    overlap = draw(st.sampled_from([0, 8, 16]))
    return Axis(length, max(1, round(length * scale)), tile, overlap)


def blended(layout, field):
    """Also counts how often each pixel of the map was given."""
    shape = (layout.rows.map_length, layout.columns.map_length)
    blender, result, given_times = Blender(layout), np.zeros(shape), np.zeros(shape, int)
    for row, columns in layout.runs(3):
        for column in columns:
            tile = field[None, *layout.window(row, column, column).toslices()].astype(np.float32)
            place = layout.finished_window(row, column).toslices()
            result[place] = blender.add(row, column, layout.contribution(row, column, tile))[0]
            given_times[place] += 1
    return result, given_times


@quick
@given(axes(False), axes(False))
def test_tiles_that_agree_blend_back_into_the_whole(rows, columns):
    field = np.random.default_rng(0).random((rows.length, columns.length))
    result, given_times = blended(Layout(rows, columns), field)
    assert (given_times == 1).all()
    np.testing.assert_allclose(result, field, atol=1e-5)


@quick
@given(axes(True), axes(True))
def test_resampled_tiles_give_what_one_large_tile_would(rows, columns):
    field = np.random.default_rng(0).random((rows.length, columns.length))
    result, given_times = blended(Layout(rows, columns), field)
    whole = Layout(*(Axis(axis.length, axis.map_length, 256, 0) for axis in (rows, columns)))
    assert (given_times == 1).all()
    np.testing.assert_allclose(result, blended(whole, field)[0], atol=1e-5)


def test_a_coarser_map_takes_the_mean_of_the_pixels_that_it_covers():
    field = np.random.default_rng(0).random((150, 90))
    result, _ = blended(Layout(Axis(150, 50, 64, 16), Axis(90, 45, 64, 16)), field)
    np.testing.assert_allclose(result, field.reshape(50, 3, 45, 2).mean((1, 3)), atol=1e-5)


def test_tiles_that_disagree_fade_into_each_other():
    layout = Layout(Axis(1, 1, 64, 16), Axis(112, 112, 64, 16))
    blender = Blender(layout)
    parts = [
        blender.add(0, i, layout.contribution(0, i, np.full((1, 1, 64), i, np.float32)))
        for i in (0, 1)
    ]
    steps = np.diff(np.concatenate(parts, axis=2).ravel())
    assert steps.min() >= 0 and steps.max() < 0.1 and np.isclose(steps.sum(), 1)


@quick
@given(st.integers(1, 32), st.integers(1, 32), st.floats(0, 1), st.integers(0, 99))
def test_a_filled_tile_holds_only_observed_values(height, width, gaps, seed):
    rng = np.random.default_rng(seed)
    valid = rng.random((height, width)) >= gaps
    valid[rng.integers(height), rng.integers(width)] = True
    values = np.where(valid, rng.random((1, height, width)), np.nan).astype(np.float32)
    tile = np.empty((1, 32, 32), np.float32)
    fill_tile(tile, values, valid, mirror=True)
    assert np.isin(tile, values[:, valid]).all()
    assert (tile[:, :height, :width][:, valid] == values[:, valid]).all()
