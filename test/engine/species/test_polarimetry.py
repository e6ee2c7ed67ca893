import numpy as np
import pytest

from tidewood.species import polarimetry

NAMES = (*polarimetry.CHANNELS, *polarimetry.DECOMPOSITIONS)
COS, SIN = np.cos(np.radians(60)), np.sin(np.radians(60))


def speckle(shape, seed=0):
    real, imaginary = np.random.default_rng(seed).normal(size=(2, 4, *shape))
    return real + 1j * imaginary


@pytest.mark.parametrize(
    ("target", "pauli", "krogager"),
    [
        pytest.param((1, 0, 0, 1), (2, 0, 0), (1, 0, 0), id="sphere"),
        pytest.param((1, 0, 0, -1), (0, 2, 0), (0, 1, 0), id="diplane"),
        pytest.param((COS, SIN, SIN, -COS), (0, 0.5, 1.5), (0, 1, 0), id="turned diplane"),
        pytest.param((0.5, 0.5j, 0.5j, -0.5), (0, 0.5, 0.5), (0, 0, 1), id="left helix"),
        pytest.param((0.5, -0.5j, -0.5j, -0.5), (0, 0.5, 0.5), (0, 0, 1), id="right helix"),
    ],
)
def test_ideal_targets(target, pauli, krogager):
    channels = np.reshape(target, (4, 1, 1)) * np.exp(0.7j)
    powers = polarimetry.powers(polarimetry.planes_from_channels(channels)).ravel()
    np.testing.assert_allclose(powers, [*np.abs(target) ** 2, *pauli, *krogager], atol=1e-3)


def test_a_t3_matrix_gives_the_same_planes_as_its_channels():
    hh, hv, _, vv = speckle((5, 5))
    vector = np.array([hh + vv, hh - vv, 2 * hv]) / np.sqrt(2)
    t3 = vector[:, None] * vector.conj()
    elements = [t3[0, 0].real, t3[1, 1].real, t3[2, 2].real, t3[0, 1].real, t3[1, 2].imag]
    np.testing.assert_allclose(
        polarimetry.planes_from_t3(np.array(elements)),
        polarimetry.planes_from_channels(np.array([hh, hv, hv, vv])),
        atol=1e-5,
    )


def test_multilook_averages_whole_blocks():
    looked = polarimetry.multilook(np.arange(20.0).reshape(1, 5, 4), 2, 4)
    np.testing.assert_array_equal(looked, [[[3.5], [11.5]]])


def test_refined_lee_smooths_speckle_and_nearly_keeps_the_mean():
    planes = polarimetry.planes_from_channels(speckle((90, 90)))
    filtered = polarimetry.refined_lee(planes, 1)
    assert filtered[0].std() < planes[0].std() / 4
    assert filtered[0].mean() == pytest.approx(planes[0].mean(), rel=0.05)


@pytest.mark.parametrize("normal", [(0, 1), (1, 0), (1, 1), (1, -1), (-1, -1), (-1, 1)])
def test_refined_lee_keeps_an_edge_that_a_box_would_blur(normal):
    distance = np.tensordot(normal, np.mgrid[-12:12, -12:12], 1)
    planes = np.where(distance > 0, 10, 1) * np.ones((8, 1, 1), "float32")
    near = np.s_[:, 4:-4, 4:-4]
    beside = np.abs(distance - 0.5)[near[1:]] < 2
    filtered = polarimetry.refined_lee(planes, 1)
    np.testing.assert_allclose(filtered[near][:, beside], planes[near][:, beside], rtol=1e-5)


def test_refined_lee_neither_fills_nor_spreads_a_gap():
    planes = np.full((8, 12, 12), 3, "float32")
    planes[:, 4:7, 2:9] = np.nan
    np.testing.assert_allclose(polarimetry.refined_lee(planes, 1), planes, rtol=1e-6)
