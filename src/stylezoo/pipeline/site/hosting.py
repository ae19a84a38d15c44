"""Copying a built site to its folder, or showing it on loopback."""

from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from stylezoo.errors import StylezooError, reason
from stylezoo.files import check_writable, read_json, sha256_file, write_bytes, write_json
from stylezoo.outputs import protect
from stylezoo.zoo.index import INDEX
from stylezoo.zoo.store import Zoo

# The [path, sha256] of each file that a build wrote. It stays with the site, which may be built
# again on another machine.
RECORD = ".stylezoo-site.json"
Listing = set[tuple[str, str]]


def _recorded(site: Path) -> Listing:
    """The files that an earlier build wrote, and nobody has edited."""
    if not (site / RECORD).exists():
        return set()
    try:
        listed = {(name, sha256) for name, sha256 in read_json(site / RECORD)}
        paths = {name: (site / name).resolve() for name, _ in listed}
    except (TypeError, ValueError) as error:
        raise StylezooError(f"{site / RECORD} is damaged; delete it") from error
    return listed & {
        (name, sha256_file(path))
        for name, path in paths.items()
        if path.is_relative_to(site.resolve()) and path.is_file()
    }


def check_site(site: Path, source: Zoo, force: bool) -> None:
    """Refuse, before the build's minutes, the folders that `install` is sure to refuse."""
    if any(site.resolve() == Path(each.location).expanduser().resolve() for each in source.layers):
        raise StylezooError(f"{site} is the zoo itself; give its site another folder")
    check_writable(site / RECORD)
    own = dict(_recorded(site))
    protect([site / name for name in (INDEX, "index.html") if name not in own], force=force)


def install(built: Path, site: Path, force: bool) -> None:
    """Make `site` hold what `built` does. Files that no build wrote, such as CNAME, stay."""
    files = (path for path in built.rglob("*") if path.is_file())
    new = {(path.relative_to(built).as_posix(), sha256_file(path)) for path in files}
    old = _recorded(site)
    there = {(name, sha256_file(site / name)) for name, _ in new if (site / name).is_file()}
    changed, own = dict(new - there), dict(old)
    protect([site / name for name in sorted(changed) if name not in own], force=force)
    write_json(site / RECORD, sorted(old | new))  # so that a killed run's files are known
    for name in sorted(changed, key=lambda name: name.endswith((".html", INDEX))):
        write_bytes(site / name, (built / name).read_bytes())
    for name in own.keys() - dict(new).keys():
        (site / name).unlink()
        with suppress(OSError):  # the folders that this leaves empty
            for folder in Path(name).parents[:-1]:
                (site / folder).rmdir()
    write_json(site / RECORD, sorted(new))


class _Handler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *arguments: object) -> None:
        pass


def loopback_server(folder: Path, port: int) -> ThreadingHTTPServer:
    """It adds no header that a static host would lack, so the site behaves as it will there."""
    try:
        return ThreadingHTTPServer(("127.0.0.1", port), partial(_Handler, directory=str(folder)))
    except OSError as error:
        raise StylezooError(f"cannot serve on port {port}: {reason(error)}; set --port") from error
