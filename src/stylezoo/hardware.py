"""Which device and precision to compute in."""

import ctypes
import os
import platform

import torch

from stylezoo.errors import StylezooError, reason


def pick_device(name: str | torch.device | None = None) -> torch.device:
    if name is None:
        if torch.cuda.is_available():
            return torch.device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        return torch.empty(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        why = reason(error).split(". ")[0]
        raise StylezooError(f"cannot use device {name!r} ({why}); try cpu") from error


def pick_dtype(device: torch.device, precision: str = "auto") -> torch.dtype:
    """`auto` is bfloat16 where the hardware has instructions for it; emulated, it is slow."""
    if precision not in ("auto", "float32", "bfloat16"):
        raise StylezooError(f"precision must be auto, float32 or bfloat16, not {precision!r}")
    if precision != "auto":
        return torch.float32 if precision == "float32" else torch.bfloat16
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def describe(device: torch.device) -> str:
    """The hardware behind a timing, without naming the host."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    if device.type == "mps":
        return "Apple GPU"
    threads = torch.get_num_threads()
    return f"CPU ({torch.backends.cpu.get_cpu_capability()}), {threads} thread{'s' * (threads > 1)}"


def synchronize(device: torch.device) -> None:
    if device.type != "cpu":
        torch.accelerator.synchronize(device)


def reuse_freed_memory(largest: int | None = None) -> None:
    """Have glibc keep freed blocks for the next tensor, or only those of up to `largest` bytes.

    By default it returns each large block to the kernel, and faulting the pages in again takes a
    quarter of a training step. Blocks that are never needed again only raise the peak, though.
    This is process-wide, so only stylezoo's own commands call it.
    """
    if platform.libc_ver()[0] == "glibc":
        m_trim_threshold, m_mmap_threshold, m_mmap_max = -1, -3, -4
        mallopt = ctypes.CDLL(None).mallopt
        if not largest or not mallopt(m_mmap_threshold, largest):  # older ones refuse over 32 MiB
            mallopt(m_mmap_max, 0)
        mallopt(m_trim_threshold, -1)  # never


def forget_old_kernels() -> None:
    """Shrink oneDNN's two caches of compiled convolutions, before the first one runs.

    Each shape has its own entries, and a clip's patches come in endless shapes: by default, memory
    grows for minutes. This, too, is process-wide.
    """
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "64")
