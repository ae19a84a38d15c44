"""What the first rank writes down while a run trains, and its result at the end."""

import csv
import os
import uuid
from pathlib import Path

import torch
from torch import Tensor

from stylezoo.config.plan import Plan
from stylezoo.files import atomic, sha256_file, write_json
from stylezoo.hardware import describe
from stylezoo.images.io import save_image
from stylezoo.images.tensors import to_image
from stylezoo.inference.painter import run_network
from stylezoo.losses.heads import FITTED
from stylezoo.losses.pretrained import trunk_sha256
from stylezoo.models import dump_network
from stylezoo.models.noise import Noise
from stylezoo.tracking.record import LOSSES, TRAINING, Run, current_commit, flattened
from stylezoo.training.step import Trainer
from stylezoo.zoo.index import WEIGHTS


class Monitor:
    def __init__(
        self, run: Run, name: str, plan: Plan, trainer: Trainer, held_out: Tensor, ranks: int
    ) -> None:
        self.run, self.plan, self.trainer, self.held_out = run, plan, trainer, held_out
        self.setting = {"hardware": describe(trainer.device), "processes": ranks}
        events = run.events()
        if not events:
            params = flattened(plan.model_dump(exclude={"recipe"}) | plan.recipe.model_dump())
            run.log("start", id=uuid.uuid4().hex, name=name, params=params)
        self.commit = current_commit(Path.cwd())
        tags = self.setting | {"commit": self.commit, "slurm_job": os.environ.get("SLURM_JOB_ID")}
        run.log("status", status="RUNNING", tags=tags)
        # Steps between the last checkpoint and a kill are taken again, but recorded once.
        self._recorded = {(event["type"], event.get("step")) for event in events}

    def losses(self, step: int, values: dict[str, float]) -> None:
        if ("train", step) not in self._recorded:
            self.run.log("train", step=step, metrics=values)

    @torch.no_grad()
    def score(self, step: int) -> None:
        """The objective on held-out photos, and a preview of them."""
        if ("held_out", step) in self._recorded:
            return
        network, objective, photos = self.trainer.network, self.trainer.objective, self.held_out
        pictures = run_network(network.eval(), photos, Noise(0, photos.device))
        network.train()
        terms = objective(pictures, objective.targets(photos))
        preview = f"previews/{step}.jpg"
        save_image(to_image(torch.cat(pictures[:4].split(1), 3)), self.run.folder / preview)
        values = {name: value.item() for name, value in terms.items()}
        self.run.log("held_out", step=step, metrics=values, preview=preview)

    def finish(self, seconds: float) -> None:
        events, loss = self.run.events(), self.plan.recipe.loss
        trunks = [loss.network, *(["dinov2"] if loss.depth else [])]
        networks = {trunk: trunk_sha256(trunk) for trunk in trunks} | {
            f"{head}-head": sha256_file(FITTED / f"{head}.safetensors")
            for head in ("edge", "depth")
            if getattr(loss, head)
        }
        facts = self.setting | {
            "plan_sha256": self.plan.key,
            "run_id": events[0]["id"],
            "commit": self.commit,
            "seconds": round(seconds, 1),
            "precision": str(self.trainer.dtype).removeprefix("torch."),
            "loss_networks": networks,
        }
        with atomic(self.run.result) as draft:
            write_json(draft / TRAINING, facts)
            (draft / WEIGHTS).write_bytes(dump_network(self.trainer.network))
            rows = [{"step": e["step"]} | e["metrics"] for e in events if e["type"] == "train"]
            with (draft / LOSSES).open("w", newline="") as file:
                writer = csv.DictWriter(file, rows[-1])  # a draft has fewer terms
                writer.writeheader()
                writer.writerows(rows)
        self.run.log("status", status="FINISHED")
        self.run.checkpoint.unlink(missing_ok=True)
