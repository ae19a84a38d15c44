"""Where float32 inference spends its time, against what the processor can do."""

from functools import partial

import torch
from torch.utils.flop_counter import FlopCounterMode

import stylezoo
from benchmarks import reference
from benchmarks.common import Inputs, header, row, seconds

SIDE = 1024


@torch.no_grad()
def arithmetic(_: Inputs) -> None:
    photo, matrix = torch.rand(1, 3, SIDE, SIDE), torch.rand(2048, 2048)
    peak = 2 * len(matrix) ** 3 / seconds(lambda: matrix @ matrix) / 1e9
    header(f"{SIDE}×{SIDE} on the CPU", "GFLOP", "Time", "In convolutions", "GFLOP/s")
    for title, network in {
        "Reference": reference.network().eval(),
        "stylezoo, float32": stylezoo.load("starry-night", device="cpu", precision="float32"),
    }.items():
        work = partial(network, photo)
        took = seconds(work)
        with FlopCounterMode(display=False) as counter:
            work()
        with torch.autograd.profiler.profile() as profile:
            work()
        times = {each.key: each.self_cpu_time_total for each in profile.key_averages()}
        share = sum(time for name, time in times.items() if "conv" in name) / sum(times.values())
        total = counter.get_total_flops() / 1e9
        row(title, f"{total:.0f}", f"{1000 * took:.0f} ms", f"{share:.0%}", f"{total / took:.0f}")
    row("A large matrix product", "", "", "", f"{peak:.0f}")
