"""The cluster's config, and the sbatch scripts that it fills in."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from pydantic import Field

from stylezoo.config.schema import Strict, validate
from stylezoo.config.yaml import read_yaml

# These go on #SBATCH lines, which know nothing of the shell's quoting.
Word = Annotated[str, Field(pattern=r"^[\w.,:/+=&|@\[\]-]+$")]


class Resources(Strict):
    partition: Word | None = None
    time: Word
    cpus: int = Field(ge=1)
    memory: Word | None = None
    gpus: int = Field(default=0, ge=0)
    options: list[Word] = Field(default_factory=list)


class Training(Resources):
    nodes: int = Field(default=1, ge=1)
    cpu_ranks: int = Field(default=1, ge=1)
    at_once: int | None = Field(default=None, ge=1)
    warning_seconds: int = Field(default=180, ge=1)


class Cluster(Strict):
    account: Word | None = None
    scratch: str = "build/slurm"
    trunks: str | None = None
    python: str | None = None
    preamble: str = ""
    wrapper: list[str] = Field(default_factory=list)
    prepare: Resources
    train: Training
    publish: Resources


def read_cluster(path: Path) -> Cluster:
    return validate(Cluster, read_yaml(path), path)


def render(root: Path, cluster: Cluster, snapshot: Path, **facts: Any) -> dict[str, str]:
    """Each job's script, in the order in which they run."""
    templates = Environment(
        loader=FileSystemLoader(root / "cluster"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["quote"] = lambda value: shlex.quote(str(value))
    stylezoo = [*cluster.wrapper, cluster.python or sys.executable, "-m", "stylezoo"]
    shared = facts | {"cluster": cluster, "snapshot": snapshot, "stylezoo": shlex.join(stylezoo)}
    return {
        job: templates.get_template(f"{job}.sbatch").render(
            shared, job=job, asks=getattr(cluster, job)
        )
        for job in ("prepare", "train", "publish")
        if job != "train" or facts["training"]
    }
