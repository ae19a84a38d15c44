"""What a model learnt from, and whether the terms of all of it allow commercial use."""

import re
from typing import Any

Terms = dict[str, Any]  # {"commercial": True, False or None for not stated, "sources": [...]}

_TRUNK = "torchvision's weights, pretrained on ImageNet-1k. Licensed BSD-3-Clause"
LOSS_NETWORKS = {
    "vgg16": (f"VGG-16, {_TRUNK}", True),
    "vgg19": (f"VGG-19, {_TRUNK}", True),
    "dinov2": ("DINOv2-small. Licensed Apache-2.0", True),
    "edge-head": ("The edge head, fitted on BSDS500. Non-commercial research and education", False),
    "depth-head": ("The depth head, fitted on ReDWeb V1. Research only", False),
}
VERDICTS = {True: "allowed", False: "not allowed", None: "not stated"}
_FORBIDS = re.compile(r"non-?commercial|research only|\bby-nc\b", re.IGNORECASE)
_FREES = re.compile(r"(^|[.,;] )(public domain( or CC0)?|CC0([- ]1\.0)?)\.?$", re.IGNORECASE)


def _allows(described: dict[str, Any]) -> bool | None:
    """What was declared, or else what the credit says. It frees only by its last clause."""
    if described.get("commercial") is not None:
        return bool(described["commercial"])
    if _FORBIDS.search(described["credit"]):
        return False
    return True if _FREES.search(described["credit"]) else None


def work_out(config: dict[str, Any], parent: Terms | None = None) -> Terms:
    """The terms of a model with this config. `parent` is its parent's, if those are known."""
    own = [
        (part, config[key]["credit"], _allows(config[key]))
        for part, key in (("style", "style"), ("photos", "data"))
    ]
    for name in config["training"]["loss_networks"]:
        credit, commercial = LOSS_NETWORKS.get(name, (name, None))
        own.append(("loss network", credit, commercial))
    through: dict[tuple[str, str, bool | None], str | None] = dict.fromkeys(own)
    if ref := config["recipe"]["parent"]:
        if not parent:
            through["sources", "Unknown, since that version is not in this zoo", None] = ref
        for source in parent["sources"] if parent else []:
            key = source["part"], source["credit"], source["commercial"]
            through.setdefault(key, source["through"] or ref)
    answers = {commercial for _, _, commercial in through}
    return {
        "commercial": False if False in answers else None if None in answers else True,
        "sources": [
            {"part": part, "credit": credit, "commercial": commercial, "through": ancestor}
            for (part, credit, commercial), ancestor in through.items()
        ],
    }


def sources(terms: Terms) -> list[tuple[str, str, str]]:
    """Each source's part, credit and verdict, as they are shown."""
    return [
        (
            source["part"].capitalize() + (f" of {source['through']}" if source["through"] else ""),
            source["credit"],
            VERDICTS[source["commercial"]],
        )
        for source in terms["sources"]
    ]
