"""The stage `evaluate@<model>`, and the contest between a new model and its champion."""

import hashlib
from typing import Any

from stylezoo.config.plan import LABEL, PAINTING, STYLE, Plan, read_plan
from stylezoo.config.recipe import Loss
from stylezoo.config.workspace import Workspace
from stylezoo.errors import StylezooError
from stylezoo.files import read_json, write_bytes, write_json
from stylezoo.images.io import load_image
from stylezoo.progress import say
from stylezoo.tracking.record import TRAINING, Run
from stylezoo.zoo import writing
from stylezoo.zoo.index import PREVIEW, WEIGHTS
from stylezoo.zoo.store import SavedModel

METRICS, MEASURED = "metrics.json", "measured.json"


def trained(workspace: Workspace, name: str) -> tuple[Plan, SavedModel]:
    """The model as it will be published, provided that it was trained on the current plan."""
    plan, folder = read_plan(workspace.plan(name)), workspace.model(name)
    if not folder.is_dir() or (training := read_json(folder / TRAINING))["plan_sha256"] != plan.key:
        raise StylezooError(
            f"{name} has not been trained on its current plan; run `dvc repro train@{name}`"
        )
    config = read_json(workspace.plan(name) / LABEL) | {
        "architecture": plan.recipe.architecture,
        "recipe": plan.recipe.model_dump(),
        "training": training | {"version": plan.training_version},
    }
    return plan, SavedModel(name, config, writing.halved((folder / WEIGHTS).read_bytes()))


def evaluate(workspace: Workspace, name: str) -> None:
    plan, saved = trained(workspace, name)
    from stylezoo.evaluation.metrics import SIZE, Bench, measure
    from stylezoo.evaluation.previews import preview_jpeg
    from stylezoo.hardware import describe, reuse_freed_memory
    from stylezoo.inference.stylizer import Stylizer

    reuse_freed_memory()
    bench = Bench.load(workspace.shards(plan.recipe.data), workspace.plan(name) / STYLE)
    painting, out = load_image(workspace.plan(name) / PAINTING), workspace.evaluation(name)
    metrics = measure(saved, plan.recipe, bench, painting)
    measured = {
        "photos": len(bench.photos),
        "size": SIZE,
        "data_sha256": plan.data_sha256,
        "hardware": describe(bench.device),
        "weights_sha256": hashlib.sha256(saved.weights).hexdigest(),
    }
    write_bytes(out / PREVIEW, preview_jpeg(Stylizer([saved])))
    write_json(out / METRICS, metrics)
    write_json(out / MEASURED, measured)
    run = Run.of(workspace.runs, name, plan)
    if run.finished and all(event["type"] != "evaluation" for event in run.events()):
        run.tidy()
        run.log("evaluation", step=plan.recipe.steps, metrics=metrics)
    say(f"{name}: objective {metrics['objective']:.3f}, style left {metrics['style_left']:.3f}")


def objection(workspace: Workspace, plan: Plan, new: SavedModel, old: SavedModel) -> str | None:
    """Why `new` should not replace the champion. Both are scored now, on the same photos."""

    def aim(config: dict[str, Any]) -> list[Any]:
        recipe = config["recipe"]
        return [recipe["kind"], recipe["texture"], Loss.model_validate(recipe["loss"])]

    if old.config["style"]["pixels_sha256"] != plan.style_sha256:
        return f"its style image differs from {old.name}'s"
    if aim(old.config) != aim(new.config):
        return f"its objective differs from {old.name}'s"
    from stylezoo.evaluation.metrics import Bench
    from stylezoo.inference.stylizer import Stylizer

    bench = Bench.load(workspace.shards(plan.recipe.data), workspace.plan(new.name) / STYLE)
    objective = bench.objective(plan.recipe.loss)
    ours, theirs = (
        bench.terms(objective, bench.paint(Stylizer([each])))["total"] for each in (new, old)
    )
    if ours <= theirs:
        return None
    return f"it scores {ours:.3f} against {old.name}'s {theirs:.3f} (lower is better)"
