"""A training step as a CUDA graph. Launched one by one, its kernels would leave a GPU idle."""

from collections.abc import Callable

import torch
from torch import Tensor

WARM_UP_STEPS = 3


class Graphed:
    """Runs a few steps eagerly, so that cuDNN can pick its kernels, then replays one CUDA graph."""

    def __init__(self, update: Callable[[Tensor, Tensor], None], device: torch.device) -> None:
        self.update, self.calls = update, 0
        self.graph, self.side = torch.cuda.CUDAGraph(), torch.cuda.Stream(device)

    def __call__(self, pixels: Tensor, noise: Tensor) -> None:
        self.calls += 1
        if self.calls <= WARM_UP_STEPS:
            self.side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.side):
                self.update(pixels, noise)
            torch.cuda.current_stream().wait_stream(self.side)
            return
        if self.calls == WARM_UP_STEPS + 1:
            self.pixels, self.noise = pixels.clone(), noise.clone()
            # The loader's pinning thread calls CUDA meanwhile, which the default mode forbids.
            with torch.cuda.graph(self.graph, stream=self.side, capture_error_mode="thread_local"):
                self.update(self.pixels, self.noise)
        self.pixels.copy_(pixels)
        self.noise.copy_(noise)
        self.graph.replay()
