"""The GPUs that a job was given: proof that they work, or the reason that they don't."""

import os

import torch

from stylezoo.errors import StylezooError, reason

WHEELS = "https://pytorch.org/get-started/locally/"


def promised_gpus() -> int:
    """The GPUs that Slurm gave this job on this node, unless the user hid them all."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return 0 if hidden else int(os.environ.get("SLURM_GPUS_ON_NODE") or 0)


def require_gpus(count: int) -> None:
    if (seen := torch.cuda.device_count()) < count:
        why = (
            "" if torch.version.cuda else f"; this torch has no CUDA, so install one from {WHEELS}"
        )
        raise StylezooError(
            f"this job asked for {count} GPUs on a machine where torch sees {seen}{why}"
        )


def _run_kernel(index: int) -> None:
    ones = torch.ones(8, 8, device=f"cuda:{index}")
    (ones @ ones).sum().item()


def prove_gpu(index: int) -> None:
    """torch counts a GPU even if CUDA can't start, and training would then take the CPU."""
    try:
        _run_kernel(index)
    except (RuntimeError, AssertionError) as error:
        why, built = reason(error), f"torch {torch.__version__} (CUDA {torch.version.cuda})"
        if "no kernel image" in why:
            major, minor = torch.cuda.get_device_capability(index)
            fault = (
                f"{built} has no kernels for the {torch.cuda.get_device_name(index)} "
                f"(sm_{major}{minor}); install a torch built for it from {WHEELS}"
            )
        elif "driver" in why and ("too old" in why or "insufficient" in why):
            fault = (
                f"the NVIDIA driver is too old for {built}; update it, "
                f"or install a torch built for an older CUDA from {WHEELS}"
            )
        else:
            fault = f"{why[:160]}; check `nvidia-smi`, or set CUDA_VISIBLE_DEVICES= to use the CPU"
        raise StylezooError(f"GPU {index} cannot be used: {fault}") from error
