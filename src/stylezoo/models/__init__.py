"""The networks, by the architecture names that recipes and zoo entries use."""

import pkgutil
from collections.abc import Callable

from safetensors import SafetensorError
from safetensors.torch import load, save

from stylezoo.config import architectures
from stylezoo.errors import StylezooError, reason
from stylezoo.models.layers import Network

ARCHITECTURES: dict[str, Callable[[], Network]] = {
    name: pkgutil.resolve_name(f"{__name__}.{each.network}")
    for name, each in architectures.ARCHITECTURES.items()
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


def inherit(network: Network, parent: bytes) -> None:
    """Take the weights of every layer that the parent has by the same name."""
    network.load_state_dict(load(parent), strict=False)


def dump_network(network: Network) -> bytes:
    return save({key: value.cpu().contiguous() for key, value in network.state_dict().items()})
