from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import ROOT, gap, photo
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from PIL import Image
from torch.utils._python_dispatch import TorchDispatchMode

import stylezoo
from stylezoo import StylezooError
from stylezoo.config.architectures import ARCHITECTURES
from stylezoo.evaluation.metrics import bare_saved_model
from stylezoo.evaluation.previews import starter_photo
from stylezoo.hardware import pick_device
from stylezoo.images.color import grain
from stylezoo.images.io import color_statistics
from stylezoo.images.tensors import to_dtype, to_float, to_tensor
from stylezoo.inference.options import Options
from stylezoo.inference.scale import enlarged, working_size
from stylezoo.inference.stylizer import Stylizer
from stylezoo.models import dump_network, load_network
from stylezoo.models.layers import Network, conv
from stylezoo.models.noise import Noise
from stylezoo.zoo.store import Zoo

PHOTO_MODELS = [name for name, each in ARCHITECTURES.items() if not each.texture]
STYLES = [*PHOTO_MODELS, "coarse+fine", "fire+fine", "coarse+fine-texture"]


@cache
def exact(style, zoo, tile=None):
    paint = stylezoo.load(style, zoo, "cpu", "float32")
    if tile:
        paint.tilings = [replace(each, side=tile, largest_untiled=0) for each in paint.tilings]
        paint.finishing = replace(paint.finishing, side=tile)
    return paint


@settings(max_examples=40)
@given(
    style=st.sampled_from(STYLES),
    size=st.sampled_from([(1, 1), (33, 1), (1, 70)])
    | st.tuples(st.integers(1, 130), st.integers(1, 130)),
    mode=st.sampled_from(["RGB", "L", "P", "CMYK", "RGBA", "1"]),
    color=st.sampled_from([None, "style", "content"]),
    scale=st.sampled_from([1, 1, 0.7, 3]),
)
def test_the_output_has_the_inputs_size(zoo, style, size, mode, color, scale):
    picture = exact(style, zoo)(photo(*size).convert(mode), color=color, scale=scale)
    assert (picture.size, picture.mode) == (size, "RGB")


@pytest.mark.parametrize("style", STYLES)
@settings(max_examples=3, phases=[Phase.generate])
@given(
    long=st.integers(700, 900),
    short=st.integers(15, 130),
    upright=st.booleans(),
    tile=st.integers(64, 100),
    color=st.sampled_from([None, "style", "content"]),
)
def test_tiles_match_the_whole(zoo, style, long, short, upright, tile, color):
    image = to_tensor(photo(*((short, long) if upright else (long, short))))
    whole, tiled = (exact(style, zoo, side)(image, color=color, seed=5) for side in (None, tile))
    torch.testing.assert_close(tiled, whole, atol=2e-3, rtol=0)


@pytest.mark.parametrize("style", [*PHOTO_MODELS, "coarse+fine"])
def test_fast_paths_agree_with_the_plain_networks(zoo, style):
    expected = image = to_tensor(photo(101, 75))
    for each in Zoo(zoo).saved_models(style):
        network = load_network(each.config["architecture"], each.weights)
        padded = F.pad(expected, (network.margin,) * 4, "replicate")
        painted = network.paint(padded, Noise(0, image.device)(0, 0, *padded.shape[2:]))
        expected = F.pad(painted, (-network.margin,) * 4).clamp(0, 1)
    torch.testing.assert_close(exact(style, zoo)(image), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("style", ["starry-night@v1", "wave-coarse@v1", "gravel-fine@v1"])
def test_bfloat16_agrees_with_float32_on_trained_models(style):
    fast = stylezoo.load(style, ROOT / "zoo", precision="bfloat16")
    assert gap(fast(photo(301, 255)), exact(style, ROOT / "zoo")(photo(301, 255))).mean() < 2


def test_a_network_need_not_cast_for_half_precision(monkeypatch):
    class Plain(Network):
        multiple = reach = 1

        def __init__(self):
            super().__init__()
            self.out = conv(3, 3, 3)

        def forward(self, images, noise):
            return self.out(images)

    monkeypatch.setitem(stylezoo.models.ARCHITECTURES, "fire", Plain)
    models, image = [bare_saved_model("fire", dump_network(Plain()))], to_tensor(photo())
    fast, slow = (Stylizer(models, "cpu", precision) for precision in ("bfloat16", "float32"))
    torch.testing.assert_close(fast(image), slow(image), atol=0.01, rtol=0)


def test_apple_gpus_are_the_default_and_never_get_float64(zoo, monkeypatch):
    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            result = operator(*args, **kwargs or {})
            dtypes.add(getattr(result, "dtype", None))
            return result

    paint, dtypes = exact("fire+fine", zoo, 64), set()
    with Watch():
        paint(photo(300, 80), color="style")
    assert torch.float32 in dtypes and torch.float64 not in dtypes
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert pick_device().type == "mps"


def test_a_trained_generator_paints_no_frame_around_a_sky():
    painted = stylezoo.load("great-wave@v2", ROOT / "zoo")(starter_photo("eiffel-tower", 512))
    roughness = np.abs(np.diff(np.asarray(painted, float)[:200], axis=1)).mean((0, 2))
    assert max(roughness[:8].max(), roughness[-8:].max()) < 1.5 * roughness[8:200].mean()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_half_precision_tensor_comes_back_as_one(zoo, dtype):
    paint, image = exact("fire", zoo), to_tensor(photo()).to(dtype)
    torch.testing.assert_close(paint(image), paint(image.float()).to(dtype))


@pytest.mark.parametrize("style", [*PHOTO_MODELS, "coarse+fine"])
def test_each_image_of_a_batch_is_styled_as_if_alone(zoo, style):
    batch = torch.cat([to_tensor(photo()), torch.zeros(1, 3, 64, 96)]).double()
    before, styled = batch.clone(), exact(style, zoo)(batch, color="style")
    alone = torch.cat([exact(style, zoo)(image, color="style") for image in batch.split(1)])
    torch.testing.assert_close(styled, alone, atol=2e-3, rtol=0)
    assert styled.dtype == batch.dtype and torch.equal(batch, before)


def test_noise_follows_the_seed(zoo):
    first, again, other = (exact("coarse+fine", zoo)(photo(), seed=seed) for seed in (1, 1, 2))
    assert gap(first, again).max() == 0 < gap(first, other).mean()


def test_strength_and_mask_blend_with_the_photo(zoo):
    paint, image = exact("fire", zoo), to_tensor(photo())
    torch.testing.assert_close(paint(image, strength=0.25), 0.75 * image + 0.25 * paint(image))
    mask = Image.new("L", (48, 32))
    mask.paste(255, (24, 0, 48, 32))
    masked = paint(photo(), mask=mask)
    assert gap(masked, photo())[:, :46].max() == gap(masked, paint(photo()))[:, 50:].max() == 0


def test_a_palette_is_imposed(zoo):
    palette = Image.blend(photo(name="bison"), Image.new("RGB", (96, 64), "teal"), 0.6)
    got, wanted = map(color_statistics, (exact("fire", zoo)(photo(), color=palette), palette))
    np.testing.assert_allclose(got["mean"], wanted["mean"], atol=0.005)
    np.testing.assert_allclose(got["covariance"], wanted["covariance"], atol=5e-4)


def test_scale_keeps_strokes_in_proportion_to_the_picture():
    """On a trained model: an untrained one paints only the fringes that enlarging removes."""
    paint, large = exact("udnie@v2", ROOT / "zoo"), photo(384, 256)
    small = paint(large.resize((96, 64)))
    scaled, plain = (gap(paint(large, scale=s).resize((96, 64)), small).mean() for s in (4, 1))
    assert scaled < plain / 2


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ((3024, 4032), (750, 1000)),
        ((8000, 6000), (1000, 750)),
        ((1000, 12000), (250, 3000)),
        ((1024, 1024), (1024, 1024)),
        ((240, 320), (240, 320)),
    ],
)
def test_auto_reduces_large_photos_to_one_area_and_leaves_the_rest(size, expected):
    assert working_size(size, "auto") == expected


def steepness(image):
    """The contrast between neighbours, across the picture's strongest edges."""
    return np.quantile(np.abs(np.diff(np.asarray(image.convert("L"), float), axis=1)), 0.99)


@pytest.mark.parametrize("style", ["udnie@v2", "composition-coarse@v2+gravel-fine@v1"])
def test_a_large_photo_looks_like_its_small_copy_and_is_crisp(style, monkeypatch):
    monkeypatch.setattr("stylezoo.inference.scale.AUTO_PIXELS", 200 * 150)
    paint, large = exact(style, ROOT / "zoo"), photo(800, 600)
    picture, small = paint(large), paint(large.resize((200, 150)))
    scaled, plain = (
        gap(each.resize((100, 75)), small.resize((100, 75))).mean()
        for each in (picture, paint(large, scale=1))
    )
    assert scaled < plain / 3
    assert steepness(picture) > 1.5 * steepness(small.resize(large.size))


def test_tensors_stay_at_scale_1_unless_asked(zoo, monkeypatch):
    monkeypatch.setattr("stylezoo.inference.scale.AUTO_PIXELS", 48 * 32)
    paint, image = exact("fire", zoo), to_tensor(photo())
    assert torch.equal(paint(image), paint(image, scale=1))
    assert torch.equal(paint(image, scale="auto"), paint(image, scale=2))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
def test_enlarging_keeps_an_edge_steep_and_adds_no_halo(dtype):
    soft = torch.tensor([60.0] * 6 + [95, 165] + [200] * 6).expand(1, 3, 4, -1) / 255
    large = to_float(enlarged(to_dtype(soft, dtype), (16, 56)))[0, 0, 8]
    plain = F.interpolate(soft, scale_factor=4, mode="bicubic")[0, 0, 8]
    assert (large.min().item(), large.max().item()) == pytest.approx((60 / 255, 200 / 255))
    assert large.diff().max() > 1.5 * plain.diff().max()


def test_enlarging_in_strips_changes_no_pixel(monkeypatch):
    pixels = to_dtype(to_tensor(photo()), torch.uint8)
    whole = enlarged(pixels, (270, 401))
    monkeypatch.setattr("stylezoo.inference.scale.STRIP", 50)
    assert torch.equal(enlarged(pixels, (270, 401)), whole)


@pytest.mark.parametrize("scale", [1, 3])
def test_kept_colours_keep_a_white_backdrop_and_the_subjects_tone(scale):
    product, box = Image.new("RGB", (320, 208), "white"), (104, 56, 216, 152)
    product.paste(photo(112, 96, "bison"), box)
    picture = exact("starry-night@v2", ROOT / "zoo")(product, color="content", scale=scale)
    subject, original = (np.asarray(each.crop(box), float) for each in (picture, product))
    assert subject.mean() == pytest.approx(original.mean(), abs=5)
    assert gap(subject, original).mean() > 8
    picture.paste("white", (box[0] - 4, box[1] - 4, box[2] + 4, box[3] + 4))
    assert np.asarray(picture).min() >= 250


def test_the_origin_moves_the_noise_with_the_picture(zoo):
    paint, image = exact("fine", zoo), to_tensor(photo(120, 100))
    part = paint.paint(image[..., 10:, 20:], Options(origin=(10, 20)))
    torch.testing.assert_close(part[..., 30:, 30:], paint(image)[..., 40:, 50:], atol=1e-4, rtol=0)


def test_alpha_is_carried_through(zoo):
    cut_out = photo()
    cut_out.putalpha(Image.linear_gradient("L").resize(cut_out.size))
    assert gap(exact("fire", zoo)(cut_out).getchannel("A"), cut_out.getchannel("A")).max() == 0


def test_textures_come_at_any_size_and_mix_with_any_fine_module(zoo):
    plain = to_tensor(exact("coarse-texture", zoo).texture((201, 150)))
    assert exact("fine-texture", zoo).texture((3, 1)).size == (3, 1)
    for fine in ("fine", "fine-texture"):
        mixed = to_tensor(exact(f"coarse-texture+{fine}", zoo).texture((201, 150)))
        assert (mixed - plain).mean().abs() < 0.1 * grain(mixed - plain).std()
    with pytest.raises(StylezooError, match="use `stylezoo texture`"):
        exact("coarse-texture", zoo)(photo())
    with pytest.raises(StylezooError, match="needs a photo"):
        exact("fire", zoo).texture((8, 8))


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (torch.rand(3, 8, 8), {}, "N×3×H×W"),
        (255 * torch.rand(1, 3, 8, 8), {}, "from 0 to 1"),
        (torch.full((1, 3, 8, 8), torch.nan), {}, "finite"),
        (torch.zeros(1).expand(1, 3, 30000, 30000), {}, "500 megapixels"),
        (np.zeros((8, 8, 3)), {}, "not ndarray"),
        (photo(), {"strength": 2}, "strength"),
        (photo(), {"scale": 0}, "scale"),
        (photo(), {"color": "contnet"}, "style, content or an image"),
    ],
)
def test_bad_input_names_the_cause(zoo, image, options, message):
    with pytest.raises(StylezooError, match=message):
        exact("fire", zoo)(image, **options)
