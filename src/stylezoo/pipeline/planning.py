"""The stage `style@<model>`: pin down everything that a model will learn from.

`train@<model>` depends on the plan alone, so it reruns exactly when the weights could change.
"""

import hashlib
import shutil

from PIL import Image

from stylezoo.config.architectures import ARCHITECTURES
from stylezoo.config.plan import (
    LABEL,
    PAINTING,
    PAINTING_SIDE,
    PARENT,
    PLAN,
    STYLE,
    TRAINING_VERSION,
    Plan,
    read_plan,
)
from stylezoo.config.recipe import Recipe
from stylezoo.config.workspace import Workspace
from stylezoo.data.download import local_file
from stylezoo.data.manifest import read_manifest
from stylezoo.data.styles import load_style
from stylezoo.errors import StylezooError
from stylezoo.files import atomic, sha256_file, write_json
from stylezoo.images.io import color_statistics, load_image, save_image
from stylezoo.pipeline.credits import style_credit
from stylezoo.zoo.index import WEIGHTS, Entry
from stylezoo.zoo.store import LayeredZoo, Zoo


def find_parent(workspace: Workspace, ref: str, sha256: str | None = None) -> tuple[Zoo, Entry]:
    """A model to start from, in the workspace's zoo or else among the shipped ones."""
    zoo = LayeredZoo(workspace.zoo)
    try:
        entry = zoo.with_weights(sha256) or zoo.index.find(ref)
        if sha256 not in (None, entry.sha256):
            raise StylezooError(f"its sha256 is {entry.sha256}, not the pinned {sha256}")
    except StylezooError as error:
        raise StylezooError(f"cannot start from {ref}: {error}") from error
    return zoo, entry


def _with_parent(workspace: Workspace, name: str) -> tuple[Recipe, bytes | None]:
    recipe = workspace.recipes[name]
    if not recipe.parent:
        return recipe, None
    zoo, entry = find_parent(workspace, recipe.parent, recipe.parent_sha256)
    found = zoo.config(entry)["architecture"]
    if found not in (recipe.architecture, ARCHITECTURES[recipe.architecture].inherits_from):
        raise StylezooError(
            f"{name} is a {recipe.architecture} network and its parent {entry.ref} a {found} one; "
            f"set models.{name}.architecture to {found}, or name another parent"
        )
    return recipe.model_copy(update={"parent_sha256": entry.sha256}), zoo.read(entry, WEIGHTS)


def _pixels_sha256(image: Image.Image) -> str:
    return hashlib.sha256(str(image.size).encode() + image.tobytes()).hexdigest()


def make_plan(workspace: Workspace, name: str) -> None:
    label, (recipe, parent) = workspace.labels[name], _with_parent(workspace, name)
    source = workspace.path(label.style)
    file = local_file(source, workspace.downloads)
    style = load_style(file, recipe.loss.style_size)
    manifest = read_manifest(workspace.shards(recipe.data))
    plan = Plan(
        recipe=recipe,
        style_sha256=_pixels_sha256(style),
        data_sha256=manifest.sha256,
        training_version=TRAINING_VERSION,
    )
    sha256 = sha256_file(file)
    described = {
        "title": label.title or name,
        "style": {
            "credit": label.credit or style_credit(source, sha256),
            "sha256": sha256,
            "pixels_sha256": plan.style_sha256,
            "colors": color_statistics(style),
        },
        "data": {
            "credit": manifest.credit,
            "photos": sum(shard.photos for shard in manifest.train),
            "sha256": manifest.sha256,
        },
    }
    with atomic(workspace.plan(name)) as draft:
        write_json(draft / PLAN, plan.model_dump())
        write_json(draft / LABEL, described)
        save_image(style, draft / STYLE)
        save_image(load_style(file, PAINTING_SIDE), draft / PAINTING)
        if parent:
            (draft / PARENT).write_bytes(parent)
        shutil.rmtree(workspace.plan(name), ignore_errors=True)


def checked_plan(workspace: Workspace, name: str) -> Plan:
    """The model's plan, provided that it describes the parameters and files at hand."""
    folder = workspace.plan(name)
    plan = read_plan(folder)
    pinned = workspace.recipes[name].parent_sha256 or plan.recipe.parent_sha256
    agreed = {
        "recipe": workspace.recipes[name].model_copy(update={"parent_sha256": pinned})
        == plan.recipe,
        "style": _pixels_sha256(load_image(folder / STYLE)) == plan.style_sha256,
        "parent": not plan.recipe.parent or sha256_file(folder / PARENT) == pinned,
        "data": read_manifest(workspace.shards(plan.recipe.data)).sha256 == plan.data_sha256,
    }
    if changed := [part for part, same in agreed.items() if not same]:
        raise StylezooError(
            f"{name}'s {changed[0]} is not what its plan records; run `stylezoo stage style {name}`"
        )
    return plan
