"""The stage `check`, which comes before all work."""

from stylezoo.config.workspace import PARAMS, Workspace
from stylezoo.errors import StylezooError
from stylezoo.locations import link_package
from stylezoo.pipeline.costs import costs_of
from stylezoo.pipeline.staleness import write_checked
from stylezoo.zoo.pages import foreign_pages


def check_zoo(workspace: Workspace) -> None:
    if foreign := foreign_pages(workspace.zoo):
        raise StylezooError(
            f"{foreign[0]} is not stylezoo's, and publishing would replace it; "
            f"move it, or name another folder as `zoo` in {PARAMS}"
        )


def check(workspace: Workspace) -> None:
    if not (workspace.root / "src" / "stylezoo").exists():  # a clone, or a trial's own folder
        link_package(workspace.root)
    workspace.check_files()
    check_zoo(workspace)
    costs_of(workspace, workspace.models(None)).refuse_small_disks()
    write_checked(workspace)
