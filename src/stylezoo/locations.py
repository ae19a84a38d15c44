"""Where the package's own files and the user's workspace are."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
USER_AGENT = "stylezoo (a zoo of style-transfer networks)"  # some hosts refuse a library's own
STARTER = PACKAGE / "starter"
# dvc.yaml, pipelines/, cluster/ and zoo/: the checkout's own, or a wheel's copy of them.
HOME = PACKAGE / "_home" if (PACKAGE / "_home").is_dir() else PACKAGE.parents[1]
WORKSPACE_FILES = (
    "dvc.yaml",
    "params.yaml",
    "pipelines/profiles",
    "pipelines/downloads",
    "cluster",
    ".dvc/config",
    ".dvc/.gitignore",
    ".dvcignore",
    ".gitignore",
)


def find_workspace() -> Path | None:
    """The nearest folder, from here upwards, that holds the pipeline."""
    here = Path.cwd()
    markers = ("params.yaml", "pipelines/profiles")
    return next(
        (at for at in (here, *here.parents) if all((at / m).exists() for m in markers)), None
    )


def link_package(root: Path) -> None:
    """Through this link, dvc.lock holds relative paths and still notices an upgrade."""
    link = root / "src" / "stylezoo"
    if link.is_symlink() or not link.exists():
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(PACKAGE, target_is_directory=True)


def expanded(text: str) -> str:
    """A setting, with `~` and `$VARIABLE` read as a shell would."""
    return os.path.expanduser(os.path.expandvars(text))  # noqa: PTH111


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("STYLEZOO_CACHE") or user_cache_path("stylezoo")).expanduser()
