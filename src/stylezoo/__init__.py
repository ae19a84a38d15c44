"""A zoo of small, fast style-transfer networks, and the pipeline that trains it."""

from typing import TYPE_CHECKING

from stylezoo.errors import StylezooError

if TYPE_CHECKING:
    from pathlib import Path

    import torch

    from stylezoo.inference.stylizer import Stylizer

__version__ = "0.5.0"
__all__ = ["StylezooError", "__version__", "load"]


def load(
    style: str | Path,
    zoo: str | Path | None = None,
    device: str | torch.device | None = None,
    precision: str = "auto",
) -> Stylizer:
    """Load a style, ready to be called on an image or a batch.

    `style` is `NAME`, `NAME@vN`, `COARSE+FINE`, a version's folder or a weights file.
    `zoo` is a folder or URL. The default is `$STYLEZOO_ZOO`, else the workspace's models on top of
    the shipped ones. `precision` is `auto` (bfloat16 where it is faster), `float32` or `bfloat16`.
    """
    from stylezoo.zoo.store import open_zoo

    saved_models = open_zoo(zoo).saved_models(style)  # a wrong name fails before torch is imported

    from stylezoo.inference.stylizer import Stylizer

    return Stylizer(saved_models, device, precision)
