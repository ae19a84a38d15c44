"""The networks, by the architecture names that recipes and zoo entries use."""

from collections.abc import Callable
from functools import partial

from safetensors import SafetensorError
from safetensors.torch import load, save

from stylezoo.errors import StylezooError, reason
from stylezoo.models.biscale import CoarseModule, FineModule
from stylezoo.models.generators import FireGenerator, Johnson
from stylezoo.models.layers import Network

# Published checkpoints depend on these: to change a network, add a name.
ARCHITECTURES: dict[str, Callable[[], Network]] = {
    "fire": FireGenerator,
    "johnson": Johnson,
    "coarse": CoarseModule,
    "coarse-texture": partial(CoarseModule, texture=True),
    "fine": FineModule,
    "fine-texture": partial(FineModule, texture=True),
}


def load_network(architecture: str, weights: bytes) -> Network:
    if architecture not in ARCHITECTURES:
        raise StylezooError(f"the architecture {architecture!r} is unknown; upgrade stylezoo")
    network = ARCHITECTURES[architecture]()
    try:
        network.load_state_dict(load(weights))
    except (SafetensorError, RuntimeError) as error:
        why = reason(error)[:160]
        raise StylezooError(
            f"these are not the weights of a {architecture} network: {why}"
        ) from error
    return network.eval()


def dump_network(network: Network) -> bytes:
    return save({key: value.cpu().contiguous() for key, value in network.state_dict().items()})
