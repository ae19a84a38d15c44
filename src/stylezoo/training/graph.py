"""A training step as a CUDA graph. Launched one by one, its kernels would leave a GPU idle."""

from collections.abc import Callable

import torch
from torch import Tensor

from stylezoo.errors import reason
from stylezoo.progress import say

WARM_UP_STEPS = 3
Update = Callable[[Tensor, Tensor], None]


class Graphed:
    """Runs a few steps eagerly, so that cuDNN can pick its kernels, then replays one CUDA graph.

    NCCL's all-reduces are captured with the work around them. Capturing runs nothing, so a rank
    that fails at it still meets the others in the same all-reduces.
    """

    def __init__(self, update: Update, device: torch.device) -> None:
        self.update, self.calls = update, 0
        self.side = torch.cuda.Stream(device)
        self.graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, pixels: Tensor, noise: Tensor) -> None:
        self.calls += 1
        if self.calls == WARM_UP_STEPS + 1:
            self._capture(pixels, noise)
        if self.graph:
            self.pixels.copy_(pixels)
            self.noise.copy_(noise)
            self.graph.replay()
            return
        self.side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.side):
            self.update(pixels, noise)
        torch.cuda.current_stream().wait_stream(self.side)

    def _capture(self, pixels: Tensor, noise: Tensor) -> None:
        graph, self.pixels, self.noise = torch.cuda.CUDAGraph(), pixels.clone(), noise.clone()
        try:
            # A failed capture leaves its stream current, and the outer block restores ours. The
            # loader's pinning thread calls CUDA meanwhile, which the default mode forbids.
            with (
                torch.cuda.stream(self.side),
                torch.cuda.graph(graph, stream=self.side, capture_error_mode="thread_local"),
            ):
                self.update(self.pixels, self.noise)
            self.graph = graph
        except RuntimeError as error:
            say(
                f"no CUDA graph could be captured ({reason(error)[:160]}); training on, more slowly"
            )
