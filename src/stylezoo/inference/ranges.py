"""Keeping a generator's activations within float16's range, with no change to its pictures.

A run of Fire modules can grow them into the millions, and the norm after it takes that out again.
The run is positively homogeneous: scaling its input and its biases by s scales its output by s,
which the norm doesn't notice once its epsilon is scaled by s².
"""

import math
from collections.abc import Callable

from torch import Tensor, nn

from stylezoo.models.generators import Fire

PEAK = 32  # low enough that a norm's squares fit too, for runtimes that allow no float32 at all


class _Shrunk(nn.Module):
    def __init__(self, fire: Fire, factor: float) -> None:
        super().__init__()
        self.fire, self.factor = fire, factor

    def forward(self, x: Tensor) -> Tensor:
        return self.fire(x) * self.factor


def measure_peaks(model: nn.Module, run: Callable[[], object]) -> dict[nn.Module, float]:
    """The largest magnitude that each layer gives during `run`."""
    peaks: dict[nn.Module, float] = {}

    def note(layer: nn.Module, _: object, output: Tensor) -> None:
        peaks[layer] = max(peaks.get(layer, 0), output.abs().max().item())

    hooks = [layer.register_forward_hook(note) for layer in model.modules()]
    run()
    for hook in hooks:
        hook.remove()
    return peaks


def shrink_activations(model: nn.Module, peaks: dict[nn.Module, float]) -> None:
    """Follow each Fire module before a norm with the power of two that brings it under `PEAK`."""
    for block in [each for each in model.modules() if isinstance(each, nn.Sequential)]:
        run: list[tuple[int, Fire]] = []
        for index, layer in enumerate(list(block)):
            if type(layer) is Fire:
                run.append((index, layer))
                continue
            if run and isinstance(epsilon := getattr(layer, "eps", None), float):
                scale = 1.0
                for place, fire in run:
                    for conv in (fire.squeeze, fire.expand1, fire.expand3):
                        assert conv.bias is not None
                        conv.bias.mul_(scale)
                    if (excess := scale * peaks[fire] / PEAK) > 1:
                        factor = 2.0 ** -math.ceil(math.log2(excess))
                        block[place], scale = _Shrunk(fire, factor), scale * factor
                layer.eps = epsilon * scale**2  # type: ignore[assignment]
            run = []
