"""Making a workspace, and adding a style to one."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from stylezoo.config.editing import editing, set_entries
from stylezoo.config.params import read_pointer
from stylezoo.config.workspace import PARAMS, Workspace, read_profile
from stylezoo.config.yaml import dump_yaml, read_yaml
from stylezoo.data.styles import load_style
from stylezoo.errors import StylezooError
from stylezoo.files import sha256_file, write_bytes
from stylezoo.locations import HOME, WORKSPACE_FILES, link_package
from stylezoo.pipeline.planning import find_parent


def init(root: Path, force: bool = False) -> None:
    """Copy the pipeline to `root`. A workspace only gets its link anew and, by force, dvc.yaml."""
    if not (root / "pipelines" / "profiles").is_dir():
        if taken := [name for name in (*WORKSPACE_FILES, "src") if (root / name).exists()]:
            raise StylezooError(f"{root / taken[0]} exists already; choose an empty folder")
        if not shutil.which("git"):
            raise StylezooError("DVC needs git; install it and run this again")
        for name in WORKSPACE_FILES:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            copy: Any = shutil.copytree if (HOME / name).is_dir() else shutil.copyfile
            copy(HOME / name, root / name)
        with (root / ".gitignore").open("a") as ignore:
            ignore.write("# A link to the installed package; `dvc repro` makes it again.\n/src/\n")
        starter = read_profile(root, "starter")
        with editing(root) as values:  # the checkout that this came from may have its own entries
            values.update(profile="starter", zoo="zoo")
            if values["train"]:
                values["train"].clear()
            set_entries(values, "data", starter.data)
            set_entries(values, "models", starter.models)
        subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
    elif force:
        write_bytes(root / "dvc.yaml", (HOME / "dvc.yaml").read_bytes())
    link_package(root)


def add_model(workspace: Workspace, name: str, image: Path, settings: dict[str, Any]) -> None:
    """Add an entry to params.yaml. An image from outside is copied in, so teammates get it too."""
    if not read_pointer(image):
        load_style(image, 32)
    inside = image.absolute().is_relative_to(workspace.root) and ".." not in image.parts
    # DVC would read ${...} in a path as a reference to a parameter.
    in_place = inside and "$" not in str(image)
    style = (
        image.absolute().relative_to(workspace.root)
        if in_place
        else Path("styles", name + image.suffix)
    )
    copy = workspace.root / style
    if settings.get("parent"):
        parent = find_parent(workspace, str(settings["parent"]))[1]
        settings = settings | {"parent": parent.ref, "parent_sha256": parent.sha256}
    with editing(workspace.root) as values:
        if name in values["models"]:
            raise StylezooError(
                f"{PARAMS} has a model {name} already; edit it there, or choose another name"
            )
        if copy.exists() and sha256_file(copy) != sha256_file(image):
            raise StylezooError(
                f"{style} exists and is another image; move it, or choose another name"
            )
        values["models"][name] = {"kind": settings["kind"], "style": style.as_posix()} | settings
        # This refuses a bad name before it becomes a path.
        Workspace(workspace.root, read_yaml(dump_yaml(values)))
        if not copy.exists():
            write_bytes(copy, image.read_bytes())
