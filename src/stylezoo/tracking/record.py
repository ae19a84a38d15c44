"""A run's folder, outside DVC's outputs: its record, its checkpoint and at last its result.

The record is the truth about a run; MLflow only mirrors it. This module needs no torch.
"""

import json
import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from stylezoo.config.plan import Plan
from stylezoo.errors import StylezooError, reason

Event = dict[str, Any]
TRAINING, LOSSES = "training.json", "losses.csv"


def current_commit(root: Path) -> str | None:
    if "STYLEZOO_COMMIT" in os.environ:  # a cluster job's snapshot is no repository
        return os.environ["STYLEZOO_COMMIT"] or None
    with suppress(OSError, subprocess.CalledProcessError):
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        return subprocess.check_output(
            command, cwd=root, text=True, stderr=subprocess.DEVNULL
        ).strip()
    return None


def flattened(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings as a run's parameters, such as `loss.style`."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flattened(value, f"{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.record = folder / "record.jsonl"
        self.checkpoint = folder / "checkpoint.safetensors"
        self.result = folder / "result"

    @classmethod
    def of(cls, runs: Path, name: str, plan: Plan) -> Self:
        return cls(runs / f"{name}-{plan.key[:16]}")

    @classmethod
    def all(cls, runs: Path) -> list[Self]:
        return [cls(record.parent) for record in sorted(runs.glob("*/record.jsonl"))]

    @property
    def finished(self) -> bool:
        return self.result.is_dir()

    def events(self) -> list[Event]:
        """The record so far. The first event, of type `start`, holds the run's id."""
        data = self.record.read_bytes() if self.record.exists() else b""
        return [json.loads(line) for line in data.split(b"\n")[:-1]]  # the last may be torn

    def log(self, kind: str, **fields: Any) -> None:
        line = json.dumps({"type": kind, "time": time.time(), **fields}) + "\n"
        try:
            with self.record.open("a") as file:
                file.write(line)
        except OSError as error:
            raise StylezooError(f"cannot write {self.record}: {reason(error)}") from error

    def tidy(self) -> None:
        """Drop what a kill or a full disk left half-written."""
        for draft in self.folder.glob(".*.partial"):
            if draft.is_file():
                draft.unlink()
        if self.record.exists():
            with self.record.open("rb+") as file:
                file.truncate(file.read().rfind(b"\n") + 1)
