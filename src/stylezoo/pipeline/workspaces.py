"""Making a workspace, and adding a style to one."""

import re
import shutil
import subprocess
import unicodedata
from copy import deepcopy
from pathlib import Path
from typing import Any

from stylezoo.config.editing import editing, set_entries
from stylezoo.config.params import read_pointer
from stylezoo.config.workspace import PARAMS, Workspace, read_profile
from stylezoo.config.yaml import dump_yaml, read_yaml
from stylezoo.data.styles import load_style
from stylezoo.errors import StylezooError
from stylezoo.files import sha256_file, write_bytes
from stylezoo.images.io import find_images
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


def paintings_in(folder: Path) -> dict[str, Path]:
    """Each image by the model name that its file's name gives."""
    if not folder.is_dir():
        raise StylezooError(f"{folder} is not a folder; give a NAME and an IMAGE, or a FOLDER")
    images: dict[str, Path] = {}
    for path in find_images(folder):
        letters = unicodedata.normalize("NFKD", path.stem).encode("ascii", "ignore").decode()
        name = "-".join(re.findall(r"[a-z0-9]+", letters.lower()))
        name = (name if name[:1].isalpha() else f"style-{name}")[:64].rstrip("-")
        if (other := images.setdefault(name, folder / path)) != folder / path:
            raise StylezooError(f"{other} and {folder / path} would both be {name}; rename one")
    if not images:
        raise StylezooError(f"{folder} holds no images")
    return images


def _style_path(workspace: Workspace, name: str, image: Path) -> Path:
    inside = image.absolute().is_relative_to(workspace.root) and ".." not in image.parts
    if inside and "$" not in str(image):  # DVC would read ${...} as a reference to a parameter
        return image.absolute().relative_to(workspace.root)
    return Path("styles", name + image.suffix)


def add_models(workspace: Workspace, images: dict[str, Path], settings: dict[str, Any]) -> None:
    """Add all these entries to params.yaml, or none. An image from outside is copied in."""
    for image in images.values():
        if not read_pointer(image):
            load_style(image, 32)
    if settings.get("parent"):
        parent = find_parent(workspace, str(settings["parent"]))[1]
        settings = settings | {"parent": parent.ref, "parent_sha256": parent.sha256}
    copies = {}
    with editing(workspace.root) as values:
        for name, image in images.items():
            style = _style_path(workspace, name, image)
            if name in values["models"]:
                raise StylezooError(
                    f"{PARAMS} has a model {name} already; edit it there, or choose another name"
                )
            if not (copy := workspace.root / style).exists():
                copies[copy] = image
            elif sha256_file(copy) != sha256_file(image):
                raise StylezooError(
                    f"{style} exists and is another image; move it, or choose another name"
                )
            entry = {"kind": settings["kind"], "style": style.as_posix()}
            values["models"][name] = entry | deepcopy(settings)  # shared values would be aliases
        # This refuses a bad name before it becomes a path.
        Workspace(workspace.root, read_yaml(dump_yaml(values)))
        for copy, image in copies.items():
            write_bytes(copy, image.read_bytes())
