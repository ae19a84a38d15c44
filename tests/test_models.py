import pytest
import torch
import torch.nn.functional as F
from helpers import photo, random_network

import stylezoo
from stylezoo.evaluation.steadiness import steadiness
from stylezoo.images.color import luminance
from stylezoo.images.statistics import tiler
from stylezoo.images.tensors import to_tensor
from stylezoo.models import ARCHITECTURES
from stylezoo.models.brush import WindowNorm
from stylezoo.models.generators import Notch
from stylezoo.models.noise import Noise


@pytest.mark.parametrize(
    ("name", "count"), [("coarse", 110e3), ("fine", 45e3), ("johnson", 1.68e6)]
)
def test_sizes_are_the_papers(name, count):
    parameters = sum(each.numel() for each in ARCHITECTURES[name]().parameters())
    assert parameters == pytest.approx(count, rel=0.06)


@pytest.mark.parametrize("name", ["brush", "shapes", "fire", "johnson"])
def test_a_flat_photo_gets_no_grid_and_no_frame(name):
    network = random_network(name)
    for parameter in network.parameters():
        parameter.data += 0.02 * torch.randn_like(parameter)
    flat = torch.full((1, 3, 64, 64), 0.7)
    assert network(flat, flat[:, :1]).std((2, 3)).max() < 1e-3


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_no_pixel_depends_on_input_beyond_the_stated_reach(name):
    network, seen = random_network(name), []
    inputs = [torch.rand(1, channels, 32, 1536, requires_grad=True) for channels in (3, 1)]
    token = tiler.set(lambda statistic, x: statistic(x).detach())
    output = network(*inputs)
    tiler.reset(token)
    for grad in torch.autograd.grad(output[..., 736:768].square().sum(), inputs, allow_unused=True):
        seen += [] if grad is None else grad.abs().sum((0, 1, 2)).nonzero().flatten().tolist()
    assert 736 - network.reach <= min(seen) < max(seen) < 768 + network.reach


def test_a_window_norm_is_instance_norm_on_even_texture_and_ignores_what_is_far_away():
    cell = torch.randn(1, 8, 4, 4) * 3 + 1
    near, norm = cell.repeat(1, 1, 8, 12), WindowNorm(8)
    expected = F.instance_norm(near, eps=WindowNorm.eps)
    beside = norm(torch.cat([near, 50 * torch.randn(1, 8, 32, 48)], 3))
    torch.testing.assert_close(beside[..., :12], expected[..., :12], atol=1e-4, rtol=0)


def test_a_brush_paints_flat_areas_from_its_noise():
    network, flat = random_network("brush"), torch.full((1, 3, 64, 64), 0.7)
    first, second = (network(flat, noise) for noise in torch.randn(2, 1, 1, 64, 64))
    assert (first - second).std() > 0.5 * first.std((2, 3)).mean() > 1 / 255


def test_a_fine_module_adds_grain_and_keeps_tones_and_colours():
    image = to_tensor(photo(128, 128))
    change = random_network("fine")(image, torch.randn(1, 1, 128, 128)) - image
    torch.testing.assert_close(change, luminance(change).expand_as(change), atol=1e-6, rtol=0)
    assert F.avg_pool2d(change, 32).std() < 0.02 * change.std()


def test_noise_is_white_seeded_and_the_same_in_any_window():
    cpu = torch.device("cpu")
    field = Noise(1, cpu)(0, 0, 300, 300)
    assert torch.equal(Noise(1, cpu)(50, 70, 20, 30), field[..., 50:70, 70:100])
    assert (field.mean().item(), field.std().item()) == pytest.approx((0, 1), abs=0.03)
    for other in (field.roll(1, 2), field.roll(1, 3), Noise(2, cpu)(0, 0, 300, 300)):
        assert (field * other).mean().abs() < 0.02


def test_the_notch_removes_a_grid_and_keeps_the_picture():
    picture = to_tensor(photo(16, 16).resize((128, 128)))
    grid = 0.1 * torch.randn(1, 3, 2, 2).repeat(1, 1, 64, 64)
    filtered = Notch()(picture + grid - grid.mean((2, 3), keepdim=True))
    assert (filtered - picture)[..., 11:-11, 11:-11].abs().max() < 1 / 255


@pytest.mark.parametrize("architecture", ["fire", "brush"])
@pytest.mark.parametrize("band_bytes", [40_000, 150_000])
def test_bands_of_rows_give_the_plain_result(monkeypatch, architecture, band_bytes):
    network, image = random_network(architecture), to_tensor(photo(48, 432))
    images, noise = torch.cat([image, image.flip(2)]), torch.randn(2, 1, 432, 48)
    plain, given = network(images, noise), (images.clone(), noise.clone())
    monkeypatch.setattr("stylezoo.models.bands.BAND_BYTES", band_bytes)
    monkeypatch.setattr("stylezoo.models.bands.ROWS_PER_REACH", 1)
    seen = []
    network.stem.register_forward_hook(lambda _, inputs, __: seen.append(inputs[0].shape[2]))
    with torch.no_grad():
        torch.testing.assert_close(network(*given), plain, atol=1e-5, rtol=0)
    assert max(seen) < 432
    assert torch.equal(given[0], images)
    assert torch.equal(given[1], noise)


def test_the_notch_passes_its_true_gradient_at_the_border():
    """Any other lets a network learn a grid that shows only there, as a dotted frame."""
    x, step, weights = torch.randn(3, 1, 2, 24, 24)
    (grad,) = torch.autograd.grad(Notch()(x.requires_grad_()), x, weights)
    assert (grad * step).sum().item() == pytest.approx(
        (Notch()(step) * weights).sum().item(), abs=1e-3
    )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_window_norm_has_the_same_gradient_on_a_gpu():
    x, weights = torch.randn(2, 2, 8, 68, 68).unbind()

    def gradient(device):
        leaf = x.to(device, memory_format=torch.channels_last).requires_grad_()
        return torch.autograd.grad(WindowNorm(8).to(device)(leaf), leaf, weights.to(device))[0]

    torch.testing.assert_close(gradient("cuda").cpu(), gradient("cpu"), atol=1e-4, rtol=0)


def test_the_shipped_brush_is_steady_and_fits_float16():
    paint = stylezoo.load("starry-night@v3", precision="float32")
    worst = steadiness(paint, to_tensor(photo(960, 160, "berlin-cathedral")))
    assert 0.5 < worst.growth <= 2 and 0 < worst.flat <= 6
    assert worst.far_corner <= 0.5 and 1 < worst.activation <= 16_000
