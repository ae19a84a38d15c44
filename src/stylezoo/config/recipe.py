"""A recipe: every setting that decides what a model learns. Each kind's defaults are here."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from stylezoo.config.architectures import Kind, architectures_of
from stylezoo.config.schema import Strict, merged

Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1)]
Layer = Annotated[str, Field(pattern=r"^relu([12]_[12]|[345]_[1-4])$")]


class Weights(Strict):
    """Each names a module in losses/terms. A default is what a recipe without that key meant."""

    content: Weight = 1
    style: Weight = Field(default=12, gt=0)
    critic: Weight = 0
    edge: Weight = 0
    depth: Weight = 0
    palette: Weight = 0
    steady: Weight = 0
    tv: Weight = 2
    range: Weight = 10


class Loss(Weights):
    """The objective. Its terms are normalised, so the same weights serve any style."""

    network: Literal["vgg16", "vgg19"] = "vgg16"
    style_size: int = Field(default=384, ge=32, le=2048)
    content_layer: Layer = "relu3_2"
    style_layers: list[Layer] = Field(
        default=["relu1_2", "relu2_2", "relu3_3", "relu4_3"], min_length=1
    )
    critic_layers: list[Layer] = Field(default=["relu2_2", "relu3_3", "relu4_3"], min_length=1)
    grain_only: bool = False
    whiten: Share = 0
    pool: Share = 0
    saturation: Weight = 1.5  # paint is stronger than most photos' colours

    def weights(self) -> dict[str, float]:
        """The terms that count."""
        return {name: getattr(self, name) for name in Weights.model_fields if getattr(self, name)}

    @model_validator(mode="after")
    def _layers_exist(self) -> Self:
        layers = [self.content_layer, *self.style_layers, *self.critic_layers]
        if self.network == "vgg16" and any(layer.endswith("_4") for layer in layers):
            raise ValueError("vgg16 has no layer relu*_4; set network to vgg19")
        if self.edge and self.network != "vgg16":
            raise ValueError("the edge head runs on vgg16; set edge to 0 or network to vgg16")
        return self


class Recipe(Strict):
    kind: Kind = "generator"
    texture: bool = False
    architecture: str
    preset: str
    data: str
    steps: int = Field(ge=1)
    batch: int = Field(ge=1)
    crop: int = Field(ge=64, le=2048)
    draft: float = Field(default=0, ge=0, lt=1)
    jitter: int = Field(default=0, ge=0, le=64)
    zoom: float = Field(default=1, ge=1, le=8)
    flat: Share = 0
    seed: int = Field(default=0, ge=0, lt=2**32)
    optimizer: Literal["muon", "adam"] = "muon"
    learning_rate: float = Field(default=5e-3, gt=0, allow_inf_nan=False)
    weight_decay: Share = 0
    centered: bool = False
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    parent: str | None = Field(default=None, pattern=r"^[a-z][a-z0-9_-]*@v[1-9][0-9]*$")
    parent_sha256: str | None = Field(default=None, pattern=r"^[0-9a-f]{64}$")
    loss: Loss

    @property
    def draft_steps(self) -> int:
        """So many first steps leave out the terms that only refine a picture."""
        return int(self.draft * self.steps)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.texture and self.kind not in ("coarse", "fine"):
            raise ValueError("texture needs kind coarse or fine")
        if self.loss.steady and self.kind != "generator":
            raise ValueError("loss.steady needs kind generator")
        if self.preset not in PRESETS:
            raise ValueError(f"preset must be one of {', '.join(PRESETS)}, not {self.preset!r}")
        allowed = architectures_of(self.kind, self.texture)
        if self.architecture not in allowed:
            raise ValueError(f"architecture must be {' or '.join(allowed)}")
        return self


# Durand et al., section 2.1: L_C, L_F and L_A.
COARSE_LOSS = {"content_layer": "relu3_1", "style_layers": ["relu3_1", "relu4_1", "relu5_1"]}
FINE_LOSS = {
    "content_layer": "relu4_1",
    "style_layers": ["relu1_1", "relu2_1"],
    "grain_only": True,
    "style": 4.0,
    "tv": 0.0,
}
ALL_SCALES_LOSS = {
    "content_layer": "relu4_1",
    "style_layers": ["relu1_1", "relu2_1", "relu3_1", "relu4_1", "relu5_1"],
}


@dataclass(frozen=True)
class Preset:
    """Weights for every kind of model, and further settings for some kinds."""

    weights: dict[str, float]
    kinds: dict[str, dict[str, Any]] = field(default_factory=dict)


_PLAIN = {"critic": 0.0, "palette": 0.0, "steady": 0.0, "whiten": 0.0, "pool": 0.0}
_PYRAMID = {
    "architecture": "coarse",
    "jitter": 0,
    "zoom": 1.0,
    "weight_decay": 0.0,
    "centered": False,
    "loss": COARSE_LOSS | {"style": 4.0, "style_size": 384, "tv": 15.0},
}
PRESETS = {
    "abstract": Preset({"edge": 0.0, "depth": 0.0}),
    "bold": Preset({"edge": 0.2, "depth": 0.2}),
    "balanced": Preset({"edge": 0.5, "depth": 0.5}),
    "faithful": Preset({"edge": 2.0, "depth": 2.0}),
    "portrait": Preset({"edge": 1.0, "depth": 0.5}),
    "landscape": Preset({"edge": 0.25, "depth": 1.0}),
    "cheng": Preset(_PLAIN | {"edge": 0.5, "depth": 0.6}),
    "durand": Preset(
        _PLAIN | {"edge": 0.0, "depth": 0.0}, {"coarse": _PYRAMID, "fine": {"loss": FINE_LOSS}}
    ),
}

USUAL_DATA = {"generator": "coco", "coarse": "div2k", "fine": "div2k"}  # as in the papers
_BRUSH = {"jitter": 16, "zoom": 1.6, "weight_decay": 0.08, "centered": True}
_GENERATOR = _BRUSH | {
    "preset": "balanced",
    "steps": 20000,
    "batch": 8,
    "crop": 256,
    "draft": 0.7,
    "flat": 0.08,
    "loss": {
        "content_layer": "relu3_3",
        "style": 10.0,
        "whiten": 0.5,
        "pool": 0.6,
        "critic": 0.3,
        "palette": 1.0,
        "steady": 0.02,
        "tv": 4.0,
    },
}
_MODULE = {"preset": "abstract", "steps": 4000, "batch": 6, "crop": 356}
_COARSE = _BRUSH | {
    "loss": COARSE_LOSS
    | {
        "content_layer": "relu4_1",
        "style": 12.0,
        "style_size": 640,
        "whiten": 0.5,
        "pool": 0.3,
        "critic": 0.3,
        "palette": 3.0,
        "tv": 8.0,
    },
}
_FINE = {
    "jitter": 8,
    "zoom": 1.6,
    "loss": FINE_LOSS
    | {
        "style": 3.0,
        "style_size": 640,
        "style_layers": ["relu1_1", "relu2_1", "relu3_1"],
        "whiten": 0.5,
        "critic": 0.3,
        "critic_layers": ["relu2_1", "relu3_1"],
    },
}
KINDS: dict[str, dict[str, Any]] = {
    "generator": _GENERATOR,
    "coarse": _MODULE | _COARSE,
    "fine": _MODULE | _FINE,
    "coarse-texture": _MODULE | {"loss": COARSE_LOSS | {"content": 0.0, "style": 8.0}},
    "fine-texture": _MODULE | {"loss": FINE_LOSS | {"content": 0.0, "grain_only": False}},
}


def variant(kind: object, texture: object) -> str:
    return f"{kind}-texture" if texture is True and kind != "generator" else str(kind)


def with_defaults(settings: dict[str, Any]) -> dict[str, Any]:
    """Fill in what `settings` leaves open: first from its preset, then from its kind."""
    kind, texture = settings.get("kind", "generator"), settings.get("texture") is True
    defaults = KINDS.get(variant(kind, texture), _GENERATOR)  # validation names a wrong kind
    preset = PRESETS.get(str(settings.get("preset", defaults["preset"])), Preset({}))
    architecture = next(iter(architectures_of(kind, texture)), "")
    usual = {"architecture": architecture, "data": USUAL_DATA.get(str(kind), "")}
    by_kind = preset.kinds.get(variant(kind, texture), {})
    return merged(defaults, usual, {"loss": preset.weights}, by_kind, settings)
