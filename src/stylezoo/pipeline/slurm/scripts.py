"""The cluster's config, and the sbatch scripts that it fills in."""

import re
import shlex
import sys
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from stylezoo.config.schema import Strict, validate
from stylezoo.config.yaml import read_yaml
from stylezoo.locations import HOME, expanded
from stylezoo.tracking.record import current_commit

# These go on #SBATCH lines, which know nothing of the shell's quoting.
Word = Annotated[str, Field(pattern=r"^[\w.,:/+=&|@\[\]-]+$")]


def _filled_in(text: str) -> str:
    """The scripts quote it, so no node would fill in a variable that is left."""
    if unset := re.search(r"\$\{?[A-Z_][A-Z0-9_]*\}?", text := expanded(text)):
        raise ValueError(f"{unset[0]} is not set here")
    return text


def _rejoined(options: Any) -> Any:
    """YAML splits `[--mail-type=END,FAIL]` at its comma, but only an option starts with a dash."""
    if not isinstance(options, list):
        return options
    return re.split(r",(?=-)", ",".join(map(str, options))) if options else []


Expanded = Annotated[str, AfterValidator(_filled_in)]


class Resources(Strict):
    partition: Word | None = None
    time: Word
    cpus: int = Field(ge=1)
    memory: Word | None = None
    gpus: int = Field(default=0, ge=0)
    options: Annotated[list[Word], BeforeValidator(_rejoined)] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _rejoin_partitions(cls, values: Any) -> Any:
        """YAML reads `{partition: a,b}` as a key `b` with no value."""
        if not isinstance(values, dict) or not values.get("partition"):
            return values
        after = [*values][[*values].index("partition") + 1 :]
        more = [*takewhile(lambda key: values[key] is None and key not in cls.model_fields, after)]
        kept = {key: value for key, value in values.items() if key not in more}
        return kept | {"partition": ",".join(map(str, [values["partition"], *more]))}


class Training(Resources):
    nodes: int = Field(default=1, ge=1)
    cpu_ranks: int = Field(default=1, ge=1)
    at_once: int | None = Field(default=None, ge=1)
    warning_seconds: int = Field(default=180, ge=1)


class Cluster(Strict):
    account: Word | None = None
    scratch: Expanded = "build/slurm"
    trunks: Expanded | None = None
    python: Expanded | None = None
    preamble: str = ""
    wrapper: list[Expanded] = Field(default_factory=list)
    prepare: Resources
    train: Training
    publish: Resources

    @property
    def doctor(self) -> Training:
        return self.train.model_copy(update={"time": "15"})


def read_cluster(path: Path) -> Cluster:
    return validate(Cluster, read_yaml(path), path)


def render(
    root: Path, cluster: Cluster, snapshot: Path, jobs: list[str], **facts: Any
) -> dict[str, str]:
    """Each job's script. The workspace's templates come first, and then the shipped ones."""
    templates = Environment(
        loader=FileSystemLoader([root / "cluster", HOME / "cluster"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["quote"] = lambda value: shlex.quote(str(value))
    stylezoo = [*cluster.wrapper, cluster.python or sys.executable, "-m", "stylezoo"]
    shared = facts | {
        "cluster": cluster,
        "snapshot": snapshot,
        "stylezoo": shlex.join(stylezoo),
        "trunks": cluster.trunks and root / cluster.trunks,
        "commit": current_commit(root) or "",
    }
    return {
        job: templates.get_template(f"{job}.sbatch").render(
            shared, job=job, asks=getattr(cluster, job)
        )
        for job in jobs
    }
