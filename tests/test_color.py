import numpy as np
import pytest
import torch
from helpers import photo
from hypothesis import given
from hypothesis import strategies as st

from stylezoo.images.color import guided_filter, keep_colors, match_colors
from stylezoo.images.tensors import to_tensor

MEAN = torch.tensor([[0.3, 0.5, 0.6]])
COVARIANCE = torch.tensor([[[0.04, 0.01, 0.0], [0.01, 0.03, 0.01], [0.0, 0.01, 0.02]]])


@given(st.integers(0, 1000))
def test_the_colour_layer_hits_the_requested_mean_and_covariance(seed):
    torch.manual_seed(seed)
    mean, root = torch.rand(1, 3), 0.15 * torch.randn(1, 3, 3)
    images = torch.cat([to_tensor(photo()), torch.rand(1, 3, 64, 96)])
    for image in match_colors(images, mean, root @ root.mT):
        pixels = image.flatten(1).numpy()
        np.testing.assert_allclose(pixels.mean(1), mean[0], atol=1e-4)
        np.testing.assert_allclose(np.cov(pixels, ddof=0), (root @ root.mT)[0], atol=3e-4)


@pytest.mark.parametrize("kind", ["black", "flat", "grey", "pixel"])
def test_grey_and_flat_images_stay_finite_with_finite_gradients(kind):
    image = {
        "black": torch.zeros(1, 3, 8, 8),
        "flat": torch.full((1, 3, 300, 300), 0.987),
        "grey": to_tensor(photo().convert("L").convert("RGB")),
        "pixel": torch.rand(1, 3, 1, 1),
    }[kind].requires_grad_()
    for covariance in (COVARIANCE, torch.zeros(1, 3, 3), torch.ones(1, 3, 3) / 4):
        matched = match_colors(image, MEAN, covariance)
        torch.testing.assert_close(matched.mean((2, 3)), MEAN, atol=1e-3, rtol=0)
        assert torch.autograd.grad(matched.square().sum(), image)[0].isfinite().all()
    assert keep_colors(image, image).isfinite().all()


def test_the_guided_filter_agrees_with_a_regression_in_each_window():
    rng, radius, epsilon = np.random.default_rng(0), 2, 0.01
    guide, values = rng.random((2, 11, 14))

    def windows(x):
        return np.lib.stride_tricks.sliding_window_view(np.pad(x, radius, "edge"), (5, 5))

    slope, offset = np.zeros((2, 11, 14))
    for at in np.ndindex(11, 14):
        g, v = windows(guide)[at].ravel(), windows(values)[at].ravel()
        slope[at] = np.cov(g, v, ddof=0)[0, 1] / (g.var() + epsilon)
        offset[at] = v.mean() - slope[at] * g.mean()
    expected = windows(slope).mean((2, 3)) * guide + windows(offset).mean((2, 3))
    tensors = (torch.tensor(x, dtype=torch.float32)[None, None] for x in (guide, values))
    np.testing.assert_allclose(guided_filter(*tensors, radius, epsilon)[0, 0], expected, atol=1e-5)


def test_kept_colours_are_the_strokes_on_the_photos_tone_and_chrominance():
    strokes = 0.1 * torch.tensor([1.0, -1.0]).repeat(1, 3, 32, 16)
    orange = torch.tensor([0.7, 0.4, 0.2]).view(1, 3, 1, 1).expand_as(strokes)
    torch.testing.assert_close(
        keep_colors(0.2 + strokes, orange), orange + strokes, atol=1e-4, rtol=0
    )
