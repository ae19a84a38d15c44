"""The schemas of params.yaml, of profiles, and of pointers to downloads."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from stylezoo.config.architectures import Kind
from stylezoo.config.schema import Strict, validate
from stylezoo.config.yaml import read_yaml

POINTER_SUFFIXES = (".yaml", ".yml")
# DVC reads a dot in a stage's name as a path into the parameters.
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]*$", max_length=64)]


class Dataset(Strict):
    train: str
    held_out: str
    held_out_count: int = Field(default=32, ge=1, le=1024)
    size: int = Field(default=288, ge=32, le=4096)
    credit: str | None = None
    commercial: bool | None = None


class Label(Strict):
    """The keys of a model's entry that describe it without changing what it learns."""

    style: str
    title: str | None = None
    credit: str | None = None
    commercial: bool | None = None  # whether the style's terms allow it


class Launch(Strict):
    processes: Literal["auto"] | Annotated[int, Field(ge=1)] = "auto"
    checkpoint_seconds: float = Field(default=45, ge=0)
    tracking: bool = True


class Params(Strict):
    profile: Name
    zoo: str
    runs: str = "runs"
    downloads: str = "downloads"
    launch: Launch = Launch()
    data: dict[Name, Dataset]
    train: Annotated[dict[str, Any], BeforeValidator(lambda value: value or {})]  # a bare `train:`
    models: dict[Name, dict[str, Any]]


class Profile(Strict):
    data: dict[Name, dict[str, Any]]
    train: dict[Kind, dict[str, Any]] = Field(default_factory=dict)
    models: dict[Name, dict[str, Any]]


class _Described(Strict):
    """A YAML file that stands for other files, so that DVC can depend on it with no network."""

    credit: str | None = None
    bytes: int | None = Field(default=None, ge=1)  # these two only tell the cost in advance
    photos: int | None = Field(default=None, ge=1)


class Pointer(_Described):
    url: str = Field(pattern=r"^https?://")
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")


class ShardPointer(_Described):
    shards: str  # a path or URL with braces, or a glob

    @property
    def remote(self) -> bool:
        return "://" in self.shards

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if self.remote and not self.shards.startswith(("http://", "https://")):
            raise ValueError("shards must be local or at an http or https address")
        return self


def read_pointer(path: Path) -> Pointer | ShardPointer | None:
    if path.suffix not in POINTER_SUFFIXES:
        return None
    if isinstance(values := read_yaml(path), dict) and "shards" in values:
        return validate(ShardPointer, values, path)
    return validate(Pointer, values, path, also=ShardPointer)
