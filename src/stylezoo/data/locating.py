"""From a dataset's source in params.yaml to files on this machine."""

import math
import re
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from braceexpand import braceexpand

from stylezoo.config.params import ShardPointer, read_pointer
from stylezoo.config.workspace import Workspace
from stylezoo.data.download import download, download_unchecked
from stylezoo.data.sources import Location
from stylezoo.data.tars import Shards, matching
from stylezoo.errors import StylezooError
from stylezoo.files import sha256_json
from stylezoo.locations import expanded

MOST_SHARDS = 100_000


def _without_braces(pattern: str) -> list[str]:
    ranges = re.findall(r"\{(-?\d+)\.\.(-?\d+)", pattern)  # braceexpand holds each in memory
    if math.prod(abs(int(last) - int(first)) + 1 for first, last in ranges) > MOST_SHARDS:
        raise StylezooError(f"{pattern} names over {MOST_SHARDS:,} shards; take a part of them")
    try:
        return list(braceexpand(pattern))
    except ValueError as error:
        raise StylezooError(f"the braces in {pattern} don't match") from error


def shard_downloads(workspace: Workspace, pointer: ShardPointer) -> dict[str, Path]:
    """Where each URL is kept. A shard keeps its place whichever pattern names it."""
    parts = (
        {url: urlsplit(url) for url in _without_braces(pointer.shards)} if pointer.remote else {}
    )
    return {
        url: workspace.downloads
        / f"{sha256_json([part.hostname, part.port, part.path, part.query])[:12]}"
        f"-{PurePosixPath(part.path).name}"
        for url, part in parts.items()
    }


def local_shards(workspace: Workspace, pointer: ShardPointer) -> list[Path]:
    patterns = [] if pointer.remote else _without_braces(expanded(pointer.shards))
    return matching(patterns, workspace.root)


def locate(workspace: Workspace, source: str) -> Location:
    """The source's files, downloaded first if need be."""
    pointer = read_pointer(path := workspace.path(source))
    if not isinstance(pointer, ShardPointer):
        return download(pointer, workspace.downloads) if pointer else path
    downloads = shard_downloads(workspace, pointer)
    for url, file in downloads.items():
        download_unchecked(url, file)
    return Shards(path.stem, (*downloads.values(), *local_shards(workspace, pointer)))
