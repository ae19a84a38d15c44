"""Fit one edge or depth head on a frozen trunk."""

import random
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F
import typer
from pairs import bsds_crop, bsds_photos, redweb_crop, redweb_photos
from safetensors.torch import save
from torch import Tensor

from stylezoo.files import write_bytes
from stylezoo.hardware import pick_device, pick_dtype, reuse_freed_memory
from stylezoo.losses.heads import EDGE_LAYERS, new_head
from stylezoo.losses.trunks import VGG, Dino, Features, ResNet18


def trunk_of(head: str, device: torch.device, dtype: torch.dtype) -> Callable[[Tensor], Features]:
    if head == "edge":
        vgg = VGG.pretrained().frozen(device, dtype)
        return lambda images: vgg(images, EDGE_LAYERS)
    return (Dino() if head == "depth" else ResNet18()).frozen(device, dtype)


def edge_loss(logits: Tensor, share: Tensor) -> Tensor:
    """HED's class-balanced cross-entropy, ignoring pixels that few annotators marked."""
    positive, negative = (share >= 0.3).float(), (share == 0).float()
    weight = positive * negative.mean() + 1.1 * negative * positive.mean()
    return F.binary_cross_entropy_with_logits(logits, positive, weight) / weight.mean()


def depth_loss(predicted: Tensor, truth: Tensor) -> Tensor:
    """L1 between maps freed of scale and shift, plus L1 between their gradients."""

    def standardized(depth: Tensor) -> Tensor:
        centred = depth - depth.mean((2, 3), keepdim=True)
        return centred / (centred.abs().mean((2, 3), keepdim=True) + 1e-3)

    error = standardized(predicted) - standardized(truth)
    return error.abs().mean() + 0.5 * sum(error.diff(dim=axis).abs().mean() for axis in (2, 3))


def main(name: str, data: Path, out: Path, steps: int = 1500, pool: int = 400) -> None:
    """Train on a pool of crops' features, since the trunk costs far more than the head."""
    reuse_freed_memory()
    torch.manual_seed(0)
    rng = random.Random(0)
    device = pick_device()
    dtype = pick_dtype(device)
    trunk = trunk_of(name, device, dtype)
    head = new_head(name).to(device, memory_format=torch.channels_last)
    edges = name.startswith("edge")
    photos = bsds_photos(data, "train", "val") if edges else redweb_photos(data)[0]
    crop, loss_of, batch = (bsds_crop, edge_loss, 6) if edges else (redweb_crop, depth_loss, 16)

    @torch.no_grad()
    def example(index: int) -> Features:
        image, target = crop(photos[index % len(photos)], rng)
        features = trunk(image.to(device))
        return {key: features[key] for key in head.layers} | {"target": target.to(device)}

    examples = [example(index) for index in range(pool)]
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=0.05 if edges else 0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, steps, pct_start=0.05)
    for step in range(steps):
        if pool < 2 * len(photos):  # a small pool is renewed as it is used
            examples[step % pool] = example(pool + step)
        chosen = rng.choices(examples, k=batch)
        features = {key: torch.cat([one[key] for one in chosen]) for key in chosen[0]}
        if not edges:  # so few photos are soon learnt by heart
            features |= {key: F.dropout2d(features[key], 0.3) for key in head.layers}
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            predicted = head(features)
        loss = loss_of(predicted, features["target"])
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(head.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        if step % 100 == 0:
            print(f"{name}: step {step}/{steps}, loss {loss.item():.3f}", flush=True)
    write_bytes(out, save({key: value.contiguous() for key, value in head.state_dict().items()}))


if __name__ == "__main__":
    typer.run(main)
