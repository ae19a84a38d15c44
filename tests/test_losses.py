import numpy as np
import pytest
import torch
import torchvision
from helpers import photo

from stylezoo import StylezooError
from stylezoo.config.recipe import Loss, Weights
from stylezoo.evaluation.judges import Judges
from stylezoo.evaluation.likeness import Likeness, frechet
from stylezoo.files import read_json, sha256_file
from stylezoo.images.io import resize_short_side
from stylezoo.images.tensors import to_tensor
from stylezoo.losses.equations import gram
from stylezoo.losses.heads import FITTED
from stylezoo.losses.objective import Objective
from stylezoo.losses.pretrained import trunk_file
from stylezoo.losses.terms import Lesson
from stylezoo.losses.terms.palette import cell_colors
from stylezoo.losses.trunks import VGG
from stylezoo.losses.winograd import Winograd
from stylezoo.pipeline.prefetch import fetch_trunks

PHOTO, STYLE = to_tensor(photo(64, 64)), to_tensor(photo(64, 64, "jaguar"))


def test_gram_and_its_gradient_match_the_formula():
    x, weights = torch.randn(2, 5, 4, 3, requires_grad=True), torch.randn(2, 5, 5)
    ours, formula = gram(x), torch.einsum("nchw,ndhw->ncd", x, x) / 60
    torch.testing.assert_close(ours, formula)
    torch.testing.assert_close(*(torch.autograd.grad(g, x, weights)[0] for g in (ours, formula)))


@pytest.mark.parametrize(
    ("name", "config", "indices"),
    [
        ("vgg16", "D", {"relu1_2": 3, "relu3_2": 13, "relu4_3": 22, "relu5_3": 29}),
        ("vgg19", "E", {"relu1_1": 1, "relu2_1": 6, "relu3_1": 11, "relu4_1": 20, "relu5_1": 29}),
    ],
)
def test_vgg_layers_are_torchvisions(name, config, indices):
    theirs = torchvision.models.vgg.make_layers(torchvision.models.vgg.cfgs[config])
    ours = VGG(name, first_padding="constant")
    ours.load_torchvision(theirs.state_dict(prefix="features."))
    features = ours(PHOTO, indices)
    for layer, index in indices.items():
        torch.testing.assert_close(
            features[layer], theirs[: index + 1]((PHOTO - ours.mean) / ours.std)
        )


@pytest.mark.parametrize("settings", [{}, {"grain_only": True}, {"whiten": 0.5, "pool": 0.6}])
def test_the_style_term_is_the_share_of_the_gap_left(settings):
    objective = Objective(Loss(**settings), STYLE, [PHOTO], torch.float32)
    untouched, style = (objective(x, objective.targets(PHOTO)) for x in (PHOTO, STYLE))
    assert (untouched["style"].item(), untouched["content"].item()) == pytest.approx((1, 0))
    assert style["style"] == 0 < style["content"]


def test_whitening_weighs_each_pair_of_eigenvectors_by_their_eigenvalues():
    loss = Loss(whiten=0.5, style_layers=["relu1_2"])
    objective = Objective(loss, STYLE, [PHOTO], torch.float32)
    blend = PHOTO.lerp(STYLE, 0.5)
    goal, *grams = (
        gram(objective.vgg(x, ["relu1_2"])["relu1_2"])[0].double().numpy()
        for x in (STYLE, blend, PHOTO)
    )
    # (λi + λj)^-½ is the inverse root of the Kronecker sum, which acts on the flattened matrix.
    floored, eye = goal + 0.01 * np.trace(goal) / 64 * np.eye(64), np.eye(64)
    values, vectors = np.linalg.eigh(floored)
    weights = np.diag(np.kron(np.diag(values), eye) + np.kron(eye, np.diag(values))) ** -0.5
    ours, photos = (
        (np.kron(vectors, vectors).T @ (x - goal).ravel()) ** 2 @ weights for x in grams
    )
    assert objective(blend, objective.targets(PHOTO))["style"] == pytest.approx(ours / photos, 1e-3)


def test_pooled_crops_may_each_hold_a_part_of_the_painting():
    parts = torch.cat([STYLE, to_tensor(photo(64, 64, "red-pyramid"))])
    painting, photos = torch.cat(parts.split(1), 3), PHOTO.expand(2, -1, -1, -1)
    alone, pooled = (
        Objective(Loss(pool=pool, style_layers=["relu1_2"]), painting, [photos], torch.float32)
        for pool in (0.0, 1.0)
    )
    targets = alone.targets(photos)
    assert pooled(parts, targets)["style"] < 0.05 * alone(parts, targets)["style"]


def test_every_weight_has_its_term_and_one_vgg_pass_serves_them_all():
    loss = Loss(**dict.fromkeys(Weights.model_fields, 1))
    objective, passes = Objective(loss, STYLE, [PHOTO], torch.float32, training=True), []
    assert list(objective.terms) == list(Weights.model_fields)
    crops = objective.view_of_painting(lambda painting: painting)
    targets = objective.targets(PHOTO)
    noise = torch.randn(1, 1, 64, 64)
    lesson = Lesson(PHOTO, noise, lambda x, _: 3 * x, range(1), 1, lambda x: x, crops)
    with objective.vgg.register_forward_hook(lambda *_: passes.append(1)):
        terms, own = objective.teach(3 * PHOTO, targets, lesson)
    assert len(passes) == 1 and list(own) == ["critic"]
    assert terms["total"].item() == pytest.approx(sum(terms[n].item() for n in objective.terms))
    assert terms["steady"].item() == pytest.approx(
        9 * (1 + noise[0, 0, 0, 0].item() ** 2 / 4), rel=0.1
    )


def test_a_score_does_not_depend_on_a_critic():
    totals = []
    for seed, critic, training in ((0, 0, False), (1, 1, False), (2, 1, True)):
        torch.manual_seed(seed)
        objective = Objective(Loss(critic=critic), STYLE, [PHOTO], torch.float32, training)
        totals.append(objective(PHOTO.lerp(STYLE, 0.5), objective.targets(PHOTO))["total"].item())
    assert len(set(totals)) == 1


def test_frechet_distance_matches_its_closed_form_for_rotated_diagonal_gaussians():
    a, b, shift = torch.rand(3, 6, dtype=torch.double)
    turn = torch.linalg.qr(torch.randn(6, 6, dtype=torch.double))[0]
    found = frechet((0 * shift, turn @ a.diag() @ turn.T), (shift, turn @ b.diag() @ turn.T))
    assert found == pytest.approx(((a.sqrt() - b.sqrt()).square() + shift**2).sum().item())


def test_likeness_is_1_for_the_photo_and_0_for_the_painting_at_any_of_its_sizes():
    painting, image = photo(256, 256, "jaguar"), to_tensor(photo(256, 256))
    likeness = Likeness(Judges(torch.device("cpu")).trunk, painting)
    assert likeness.distance(image, image) == pytest.approx(1)
    for side in (256, 384):
        picture = to_tensor(resize_short_side(painting, side))
        assert likeness.distance(picture, image) == pytest.approx(0, abs=1e-3)


def test_structure_terms_pull_towards_the_photo_in_either_precision():
    loss, totals = Loss(edge=0.5, depth=0.6), []
    for dtype in (torch.float32, torch.bfloat16):
        objective = Objective(loss, STYLE, [PHOTO], dtype)
        targets, picture = objective.targets(PHOTO), PHOTO.lerp(STYLE, 0.6).requires_grad_()
        terms = objective(picture, targets)
        totals.append(terms["total"].item())
        for name in ("edge", "depth"):
            assert objective(PHOTO, targets)[name] < 1e-6 < terms[name]
            (grad,) = torch.autograd.grad(terms[name], picture, retain_graph=True)
            assert objective(picture - 0.002 * grad / grad.std(), targets)[name] < terms[name]
    assert totals[1] == pytest.approx(totals[0], rel=0.03)


def _halves(left, right):
    return (
        torch.tensor([left, right]).T[None, :, None].repeat_interleave(32, 3).expand(1, 3, 64, 64)
    )


def test_the_palette_term_puts_each_of_the_paintings_colours_where_the_photo_has_its_like():
    red, blue = (0.8, 0.2, 0.1), (0.1, 0.3, 0.8)
    brownish, greyish_blue = (0.55, 0.35, 0.3), (0.3, 0.4, 0.55)
    scene = _halves(greyish_blue, brownish)
    objective = Objective(Loss(palette=1), _halves(red, blue), [scene], torch.float32)
    right, swapped, untouched = (
        objective(x, objective.targets(scene))["palette"]
        for x in (_halves(blue, red), _halves(red, blue), scene)
    )
    assert right < 1e-4
    assert 1 < untouched < swapped


@pytest.mark.parametrize(("saturation", "colored"), [(1.5, False), (8, True)])
def test_saturation_takes_a_faint_tint_to_the_paintings_strong_colour(saturation, colored):
    grey, red = (0.45, 0.45, 0.45), (0.8, 0.3, 0.25)
    painting, scene = _halves(grey, grey).clone(), _halves(grey, (0.5, 0.43, 0.42))
    painting[..., -8:] = torch.tensor(red)[:, None, None]
    objective = Objective(Loss(palette=1, saturation=saturation), painting, [scene], torch.float32)
    expected = cell_colors(_halves(grey, red if colored else grey))
    torch.testing.assert_close(objective.targets(scene)["palette"], expected, atol=0.02, rtol=0)


@pytest.mark.parametrize("level", [0.0, 0.5, 1.0])
def test_a_flat_photo_or_painting_has_a_finite_palette(level):
    flat = torch.full_like(PHOTO, level)

    def recolored(painting, image):
        objective = Objective(Loss(palette=1), painting, [PHOTO], torch.float32)
        return objective.targets(image)["palette"]

    assert recolored(STYLE, flat).std(2).max() < 1e-6
    torch.testing.assert_close(recolored(flat, PHOTO), cell_colors(flat))


def test_the_judges_see_an_edge_and_put_the_ground_before_the_sky():
    judges, square = Judges(torch.device("cpu")), torch.full((1, 3, 128, 128), 0.2)
    square[..., 32:96, 32:96] = 0.8
    edges = judges.maps(square)["edge"][0, 0]
    assert edges[31:33, 40:88].mean() > edges[50:78, 50:78].mean() + 0.4
    depth = judges.maps(to_tensor(photo(256, 192, "red-pyramid")))["depth"][0, 0]
    assert depth[:8].mean() > depth[-8:].mean() + 1
    same = judges.compare(square, square)
    assert (same["depth_ssim"].item(), same["edge_rmse"].item()) == pytest.approx((1, 0), abs=1e-4)


def test_the_shipped_scores_are_of_the_shipped_heads():
    scores = read_json(FITTED / "scores.json")
    assert {name: each["sha256"] for name, each in scores.items()} == {
        path.stem: sha256_file(path) for path in FITTED.glob("*.safetensors")
    }


def test_trunks_load_from_a_prefetched_folder(tmp_path, monkeypatch):
    fetch_trunks(["resnet18"], tmp_path)
    monkeypatch.setenv("STYLEZOO_TRUNKS", str(tmp_path))
    assert trunk_file("resnet18") == tmp_path / "resnet18" / "model.safetensors"
    with pytest.raises(StylezooError, match="stylezoo prefetch vgg16"):
        trunk_file("vgg16")


def test_other_weights_in_a_trunks_place_are_refused(tmp_path, monkeypatch):
    fetch_trunks(["resnet18"], tmp_path)
    with (tmp_path / "resnet18" / "model.safetensors").open("r+b") as file:
        file.seek(-4, 2)
        file.write(bytes(4))
    monkeypatch.setenv("STYLEZOO_TRUNKS", str(tmp_path))
    with pytest.raises(StylezooError, match="not the resnet18 that stylezoo uses; delete it"):
        trunk_file("resnet18")


@pytest.mark.parametrize("size", [(8, 12), (1, 1), (7, 10)])
def test_winograd_equals_the_convolution_and_its_gradient(size):
    torch.manual_seed(0)
    conv, x = torch.nn.Conv2d(5, 7, 3, padding=1), torch.randn(2, 5, *size, requires_grad=True)
    direction = torch.randn(2, 7, *size)
    ours, theirs = (
        (y, *torch.autograd.grad(y, x, direction))
        for y in (Winograd(conv)(x).relu_(), conv(x).relu())
    )
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)
