"""Resume checkpoints: one safetensors file, replaced atomically.

They hold no random state, since the stream derives everything from the step.
"""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from stylezoo.errors import StylezooError, reason
from stylezoo.files import write_bytes

FORMAT = 1


def save_checkpoint(path: Path, state: dict[str, Tensor], step: int, seconds: float) -> None:
    tensors = {key: value.cpu().contiguous() for key, value in state.items()}
    metadata = {"format": str(FORMAT), "step": str(step), "seconds": str(seconds)}
    write_bytes(path, save(tensors, metadata))


def load_checkpoint(path: Path, state: dict[str, Tensor]) -> tuple[int, float]:
    """Fill `state` in place; return the steps done and the seconds that they took."""
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata()
            if int(metadata["format"]) > FORMAT:
                raise StylezooError(f"{path} is of a newer format; upgrade stylezoo")
            for key, tensor in state.items():
                tensor.copy_(file.get_tensor(key))
    except SafetensorError as error:
        raise StylezooError(
            f"{path} is damaged ({reason(error)}); delete it to start afresh"
        ) from error
    return int(metadata["step"]), float(metadata["seconds"])
