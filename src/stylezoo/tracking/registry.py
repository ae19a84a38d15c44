"""The MLflow model registry as a mirror of a zoo. Each version is a `pyfunc` model."""

import tempfile
import warnings
import zipfile
from contextlib import ExitStack
from functools import cached_property
from importlib.metadata import requires
from pathlib import Path
from typing import TYPE_CHECKING

from stylezoo.locations import PACKAGE
from stylezoo.tracking.replay import summarize
from stylezoo.tracking.store import Store
from stylezoo.zoo.index import Entry
from stylezoo.zoo.rendering import markdown_text
from stylezoo.zoo.store import Zoo
from stylezoo.zoo.terms import VERDICTS

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

LOADER = PACKAGE / "zoo" / "templates" / "stylezoo_pyfunc.py"
# What `predict` takes as `params`. MLflow has no null: an empty colour or a scale of 0 is unset.
PARAMS = {
    "color": ("string", ""),
    "strength": ("double", 1.0),
    "scale": ("double", 0.0),
    "seed": ("long", 0),
}


def _save_wrapper(scratch: Path) -> Path:
    """The files that make any version's folder a model. They hold stylezoo's own code, since a
    requirement of that name would be fetched from a package index."""
    from mlflow.models import ModelSignature
    from mlflow.pyfunc import save_model
    from mlflow.types import ParamSchema, ParamSpec

    with zipfile.ZipFile(scratch / "stylezoo.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(PACKAGE.rglob("*.py")):
            archive.write(path, path.relative_to(PACKAGE.parent))
    warnings.filterwarnings("ignore", ".*An input example was not provided")
    params = ParamSchema([ParamSpec(name, *spec) for name, spec in PARAMS.items()])
    save_model(
        scratch / "model",
        loader_module=LOADER.stem,
        code_paths=[str(LOADER), str(scratch / "stylezoo.zip")],
        signature=ModelSignature(params=params),
        pip_requirements=[each for each in requires("stylezoo") or [] if "extra ==" not in each],
    )
    return scratch / "model"


class Mirror(ExitStack):
    """A version's files are kept by the MLflow run that trained it."""

    def __init__(self, folder: Path, store: Store) -> None:
        super().__init__()
        self.folder, self.zoo, self.store, self.client = folder, Zoo(folder), store, store.client

    @cached_property
    def _wrapper(self) -> Path:
        return _save_wrapper(Path(self.enter_context(tempfile.TemporaryDirectory())))

    def update(self, names: list[str] | None = None) -> None:
        """Register what the registry lacks, drop what was withdrawn, and set `champion`."""
        index = self.zoo.index
        for name in names or {*index.champions, *(r.partition("@")[0] for r in index.withdrawn)}:
            self._update(name)

    def _update(self, name: str) -> None:
        index, known = self.zoo.index, {}
        listed = {(entry.sha256, entry.ref): entry for entry in index.versions(name)}
        ours = {sha256 for sha256, _ in listed}
        ours |= {hashes["sha256"] for hashes in index.withdrawals(name).values()}
        for each in self.client.search_model_versions(f"name = '{name}'"):
            if (key := (each.tags.get("sha256"), each.tags.get("zoo_version"))) in listed:
                known[key] = each
            elif key[0] in ours:  # withdrawn or renumbered; any other may be a teammate's
                self._drop(each)
        for key, entry in listed.items():
            version = self._registered(entry, known.get(key))
            self._describe(entry, version)
            if index.is_champion(entry):
                self.client.set_registered_model_alias(name, "champion", version.version)

    def _describe(self, entry: Entry, version: ModelVersion) -> None:
        """The registry numbers versions in its own way, so each says which of the zoo's it is."""
        run = self.client.get_run(version.run_id)
        summarize(self.store, run, self.zoo, entry)
        self.store.rename(run, entry.name, entry.ref)
        if not version.description:
            verdict = VERDICTS[self.zoo.terms(self.zoo.config(entry))["commercial"]]
            text = f"{entry.ref}: {markdown_text(entry.title)}. Commercial use: {verdict}."
            self.client.update_model_version(entry.name, version.version, text)

    def _files(self, version: ModelVersion) -> list[str] | None:
        """The names of a registered version's files, or None if its run is gone for good."""
        from mlflow.exceptions import MlflowException

        try:
            self.client.get_run(version.run_id)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None
        folder = version.tags["zoo_version"].replace("@", "/")
        return [Path(each.path).name for each in self.client.list_artifacts(version.run_id, folder)]

    def _drop(self, version: ModelVersion) -> None:
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        if self._files(version):
            run = self.client.get_run(version.run_id)
            self.store.rename(run, version.name, version.name)
            repository = get_artifact_repository(run.info.artifact_uri, self.client.tracking_uri)
            repository.delete_artifacts(version.tags["zoo_version"].replace("@", "/"))
        self.client.delete_model_version(version.name, version.version)

    def _upload(self, entry: Entry, run: str) -> None:
        for files in (self.folder / entry.folder, self._wrapper):
            self.client.log_artifacts(run, str(files), entry.folder)

    def _registered(self, entry: Entry, found: ModelVersion | None) -> ModelVersion:
        """The registry's copy of a version, once it is there and loadable."""
        if found:
            if (files := self._files(found)) is not None:
                if "MLmodel" not in files:
                    self._upload(entry, found.run_id)
                return found
            self._drop(found)  # its files went with its run
        if not self.client.search_registered_models(f"name = '{entry.name}'"):
            self.client.create_registered_model(entry.name)
        run = self.store.run_for(self.zoo.config(entry)["training"]["run_id"], entry.name).info
        self._upload(entry, run.run_id)
        source = f"{run.artifact_uri}/{entry.folder}"
        tags = {"sha256": entry.sha256, "zoo_version": entry.ref}
        return self.client.create_model_version(entry.name, source, run.run_id, tags)
