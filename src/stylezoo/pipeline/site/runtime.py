"""onnxruntime-web. npm fetches it, so that the user's registry, proxy and login apply."""

import base64
import gzip
import hashlib
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from stylezoo.errors import StylezooError
from stylezoo.files import write_bytes
from stylezoo.locations import cache_folder
from stylezoo.progress import say

PACKAGE, VERSION = "onnxruntime-web", "1.31.1"
# As `npm view onnxruntime-web@VERSION dist.integrity` prints it.
INTEGRITY = (
    "sha512-5GeH+bWQ+HxM10z7erGlsWqryrwMbSvm/1tkIsKTT48g"
    "0fI19VXVVC435t4t7VsPdSQeS7NmuZPXrQ73k82URw=="
)
# Some hosts give .mjs a type that browsers refuse, and some refuse files over 25 MiB, so the
# binaries are gzipped. Under the name .gz, some would tell the browser to unpack them first.
FILES = {
    "ort.wasm.bundle.min.mjs": "wasm.js",
    "ort-wasm-simd-threaded.wasm": "wasm.bin",
    "ort.webgpu.bundle.min.mjs": "webgpu.js",
    "ort-wasm-simd-threaded.asyncify.wasm": "webgpu.bin",
}


def archive_path() -> Path:
    return cache_folder() / f"{PACKAGE}-{VERSION}.tgz"


def _is_pinned(archive: Path) -> bool:
    digest = hashlib.sha512(archive.read_bytes()).digest() if archive.is_file() else b""
    return f"sha512-{base64.b64encode(digest).decode()}" == INTEGRITY


def fetch() -> Path:
    """The package's archive in the cache, checked against its hash."""
    archive, wanted = archive_path(), f"{PACKAGE}@{VERSION}"
    if _is_pinned(archive):
        return archive
    by_hand = f"or copy what `npm pack {wanted}` gives elsewhere to {archive}"
    if not (npm := shutil.which("npm")):
        raise StylezooError(f"the site needs {wanted}: install Node.js with its npm, {by_hand}")
    say(f"Fetching {wanted} with npm")
    with tempfile.TemporaryDirectory() as scratch:
        command = [npm, "pack", wanted, "--loglevel=error", f"--pack-destination={scratch}"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            why = done.stderr.strip().partition("\n")[0]
            raise StylezooError(f"npm could not fetch {wanted} ({why}); try again, {by_hand}")
        if not _is_pinned(fetched := Path(scratch, archive.name)):
            raise StylezooError(f"npm's {wanted} does not match its sha512; check npm's registry")
        write_bytes(archive, fetched.read_bytes())
    return archive


def runtime_files(archive: Path) -> dict[str, bytes]:
    files = {}
    with tarfile.open(archive) as tar:
        for member in tar:
            name = FILES.get(member.name.removeprefix("package/dist/"))
            if name and (file := tar.extractfile(member)):
                data = file.read()
                files[name] = gzip.compress(data, 6, mtime=0) if name.endswith(".bin") else data
    return files


if __name__ == "__main__":  # before the tests, which reach no registry
    print(fetch())
