"""The shipped generators' pictures: beside other tools', and under small changes to the photo."""

import torch
from PIL import Image
from torch import Tensor

import stylezoo
from benchmarks.common import DEVICE, Inputs, header, row
from stylezoo.evaluation.judges import Judges
from stylezoo.evaluation.likeness import Likeness
from stylezoo.evaluation.steadiness import steadiness
from stylezoo.images.io import find_images, load_image, opaque
from stylezoo.images.tensors import to_tensor
from stylezoo.locations import STARTER
from stylezoo.pipeline.shipped import painting_of, shipped_models

PHOTOS = ("berlin-cathedral", "eiffel-tower", "rocket", "astronaut")


def _tensor(image: Image.Image, size: tuple[int, int]) -> Tensor:
    return to_tensor(opaque(image).resize(size, Image.Resampling.LANCZOS)).to(DEVICE)


def peers(inputs: Inputs) -> None:
    """`--peers` holds one photo, and other tools' pictures of it named TOOL_MODEL."""
    if not inputs.peers:
        print("\nThe suite `peers` needs --peers FOLDER")
        return
    files = [inputs.peers / path for path in find_images(inputs.peers)]
    originals = [path for path in files if "_" not in path.stem]
    if len(originals) != 1:
        raise SystemExit(f"{inputs.peers} must hold one photo with no _ in its name")
    original, judges = load_image(originals[0]), Judges(DEVICE)
    size = original.width // 16 * 16, original.height // 16 * 16
    photo = _tensor(original, size)
    header(f"{originals[0].name} at {size[0]}×{size[1]}", "Tool", "Style distance", "Depth RMSE")
    for name in shipped_models("generator"):
        named = ((path.stem.partition("_"), path) for path in files)
        pictures = {
            tool: _tensor(load_image(path), size)
            for (tool, _, model), path in named
            if model.replace("_", "-") == name
        }
        if pictures:
            likeness = Likeness(judges.trunk, painting_of(name))
            pictures["stylezoo"] = stylezoo.load(name, precision="float32")(photo)
            for tool, picture in pictures.items():
                depth = judges.compare(picture, photo)["depth_rmse"]
                row(f"`{name}`", tool, f"{likeness.distance(picture, photo):.3f}", f"{depth:.3f}")


def steady(_: Inputs) -> None:
    """The worst over some photos at 960×640, in float32."""
    header("Generator", "Noise grows by", "±1 on flat grey", "Far corner", "Peak activation")
    photos = [_tensor(load_image(STARTER / "photos" / f"{n}.jpg"), (960, 640)) for n in PHOTOS]
    for name in shipped_models("generator"):
        worst = steadiness(stylezoo.load(name, precision="float32"), torch.cat(photos))
        cells = f"{worst.growth:.2f}", f"{worst.flat:.1f}", f"{worst.far_corner:.2f}"
        row(f"`{name}`", *cells, f"{worst.activation:,.0f}")
