"""The experiments' inputs, figures and tables. Run as a script, it shards their photos."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from PIL import Image, ImageDraw
from torch import Tensor

from stylezoo.config.yaml import read_yaml
from stylezoo.data.download import local_file
from stylezoo.data.sharding import make_shards
from stylezoo.data.stream import Photos
from stylezoo.evaluation.metrics import SIZE
from stylezoo.evaluation.previews import sheet
from stylezoo.files import write_text
from stylezoo.hardware import pick_device
from stylezoo.images.io import save_image
from stylezoo.images.tensors import to_tensor
from stylezoo.locations import HOME
from stylezoo.pipeline.shipped import painting_of
from stylezoo.zoo.store import BUNDLED, Zoo

HERE, OUT = Path(__file__).parent, HOME / "build" / "experiments"
PARAMS = read_yaml(HERE / "params.yaml")
ZOO, DEVICE = Zoo(BUNDLED), pick_device()


def style_of(ref: str) -> Tensor:
    """A shipped model's style image, at the size that it was trained on."""
    entry = ZOO.index.find(ref)
    size = ZOO.config(entry)["recipe"]["loss"]["style_size"]
    return to_tensor(painting_of(entry.name, size)).to(DEVICE)


def held_out(limit: int | None = None) -> Tensor:
    return Photos(OUT / "shards", "held_out").squares(SIZE, limit).to(DEVICE)


def write_figure(path: Path, rows: Sequence[Sequence[tuple[str, Image.Image]]]) -> None:
    """A sheet of pictures, each with its caption in the corner."""

    def captioned(caption: str, picture: Image.Image) -> Image.Image:
        picture = picture.convert("RGB")
        draw = ImageDraw.Draw(picture)
        if caption:
            draw.rectangle((0, 0, draw.textlength(caption, font_size=15) + 10, 22), "white")
            draw.text((5, 2), caption, "black", font_size=15)
        return picture

    save_image(sheet([[captioned(*cell) for cell in row] for row in rows]), path, quality=80)


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [header, ["---", *("---:" for _ in header[1:])], *rows]
    write_text(path, "".join(f"| {' | '.join(line)} |\n" for line in lines))


if __name__ == "__main__":
    data = PARAMS["data"]
    make_shards(
        local_file(HERE / data["train"], HOME / "downloads"),
        local_file(HERE / data["held_out"], HOME / "downloads"),
        OUT / "shards",
        held_out_count=data["held_out_count"],
        short_side=288,
        credit="",
    )
