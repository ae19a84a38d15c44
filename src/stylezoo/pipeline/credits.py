"""Whom a model card credits for its style and its photos. No credit holds a path."""

import csv
from pathlib import Path

from stylezoo.config.params import read_pointer
from stylezoo.files import sha256_file
from stylezoo.locations import STARTER


def style_credit(source: Path, sha256: str) -> str:
    if (pointer := read_pointer(source)) and pointer.credit:
        return pointer.credit
    with (STARTER / "CREDITS.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if row["file"].startswith("styles/") and sha256_file(STARTER / row["file"]) == sha256:
                return f"{row['creator']}, {row['source']}. {row['licence']}"
    return "No credit given"


def data_credit(source: Path) -> str:
    if (pointer := read_pointer(source)) and pointer.credit:
        return pointer.credit
    if source.parts[-3:] == ("stylezoo", "starter", "photos"):
        return "stylezoo's starter photos. Public domain or CC0"
    return "No source or terms given"
