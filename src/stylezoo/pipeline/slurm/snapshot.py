"""A submission's own copy of the code, parameters and styles, which no later edit can reach."""

import os
import shutil
from pathlib import Path

from stylezoo.config.params import ShardPointer, read_pointer
from stylezoo.config.schema import Strict, validate
from stylezoo.config.workspace import PARAMS, Workspace
from stylezoo.config.yaml import dump_yaml
from stylezoo.files import read_json, sha256_json, write_json, write_text
from stylezoo.locations import PACKAGE
from stylezoo.pipeline.planning import find_parent
from stylezoo.pipeline.staleness import unseen_files
from stylezoo.zoo.writing import download

SUBMISSION = "submission.json"


class Submission(Strict):
    workspace: str
    models: list[str]
    training: list[str]  # in the order of the array's tasks
    settings: dict[str, str]  # each model's, as `settings_sha256` gave them
    sources: dict[str, str]  # the fingerprints of those that still need sharding
    jobs: dict[str, str]

    def save(self, snapshot: Path) -> None:
        write_json(snapshot / SUBMISSION, self.model_dump())


def read_submission(snapshot: Path) -> Submission:
    return validate(Submission, read_json(snapshot / SUBMISSION), snapshot / SUBMISSION)


def settings_sha256(workspace: Workspace, name: str) -> str:
    recipe = workspace.recipes[name]
    parts = (recipe, workspace.labels[name], workspace.params.data[recipe.data])
    return sha256_json([*(part.model_dump() for part in parts), str(workspace.zoo)])


def fingerprint(workspace: Workspace, source: Path) -> str:
    paths = {source, *source.rglob("*"), *unseen_files(workspace, source)}
    files = sorted(path for path in paths if path.is_file())
    return sha256_json(
        [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    )


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)  # safe, since shards are replaced and never edited
    except OSError:
        shutil.copyfile(source, target)


def take_snapshot(
    workspace: Workspace, folder: Path, names: list[str], fresh_data: set[str]
) -> dict[str, str]:
    """Make `folder` a workspace for these models; return the fingerprints of unsharded sources."""
    skip = shutil.ignore_patterns("__pycache__", "_home")
    shutil.copytree(PACKAGE, folder / "src" / "stylezoo", ignore=skip)
    for part in ("pipelines/profiles", "cluster"):
        shutil.copytree(workspace.root / part, folder / part)
    (folder / "logs").mkdir()

    def copied(path: Path, owner: str) -> str:
        (folder / "inputs" / owner).mkdir(parents=True)
        return str(shutil.copyfile(path, folder / "inputs" / owner / path.name))

    values = workspace.params.model_dump()
    values |= {key: str(getattr(workspace, key)) for key in ("zoo", "runs", "downloads")}
    values["models"] = {name: values["models"][name] for name in names}
    for name, entry in values["models"].items():
        entry["style"] = copied(workspace.path(entry["style"]), name)
        if workspace.model(name).is_dir():  # it may need only to be published
            shutil.copytree(workspace.model(name), folder / "build/models" / name)
        if parent := workspace.recipes[name].parent:
            zoo, found = find_parent(workspace, parent, workspace.recipes[name].parent_sha256)
            for ancestor in zoo.lineage(found):  # the card gives the terms of them all
                download(zoo, ancestor, folder / "zoo")  # the snapshot's shipped zoo
    sources: dict[str, str] = {}
    values["data"] = {
        data: values["data"][data] for data in {workspace.recipes[name].data for name in names}
    }
    for data, entry in values["data"].items():
        if data in fresh_data:
            shutil.copytree(
                workspace.shards(data), folder / "build/data" / data, copy_function=_link_or_copy
            )
        for split in ("train", "held_out"):
            source = workspace.path(entry[split])
            pointer = read_pointer(source)
            entry[split] = copied(source, f"{data}.{split}") if pointer else str(source)
            if isinstance(pointer, ShardPointer) and not pointer.remote:  # relative to our root
                anchored = pointer.model_dump() | {"shards": str(workspace.path(pointer.shards))}
                write_text(Path(entry[split]), dump_yaml(anchored))
            if data not in fresh_data:  # a pointer has its original, and the copy that is read
                sources |= {x: fingerprint(workspace, Path(x)) for x in {str(source), entry[split]}}
    write_text(folder / PARAMS, dump_yaml(values))
    return sources
