"""The command that makes a zoo's pages, or its site."""

import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from stylezoo.cli.curating import folder_to_change
from stylezoo.cli.options import Force, ZooLocation
from stylezoo.errors import StylezooError
from stylezoo.zoo.index import INDEX
from stylezoo.zoo.store import open_zoo

commands = Typer()


@commands.command()
def gallery(
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="SITE", help="Write the site to this folder.")
    ] = None,
    serve: Annotated[bool, Option("--serve", help="Show the site on this computer.")] = False,
    port: Annotated[int, Option(min=0, max=65535, help="For --serve; 0 is any free one.")] = 8000,
    zoo: ZooLocation = None,
    force: Force = False,
) -> None:
    """Build a site where visitors try styles on their photos. Alone, renew a zoo's own pages."""
    source = open_zoo(zoo)
    if out is None and not serve:
        from stylezoo.pipeline.gallery import refresh_gallery

        folder = folder_to_change(source, force)
        if not (folder / INDEX).exists():
            raise StylezooError(f"there is no zoo at {folder}; give --zoo, -o SITE or --serve")
        refresh_gallery(folder)
        print(folder / "index.html")
        return
    from stylezoo.pipeline.site.hosting import check_site, install, loopback_server

    if out:
        check_site(out, source, force)
    with ExitStack() as stack:
        built = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(loopback_server(built, port)) if serve else None
        from stylezoo.pipeline.site.building import build

        build(source, built)
        if out:
            install(built, out, force)
            print(f"the site is in {out}; copy that folder to any static host")
        if server:
            print(f"Open http://127.0.0.1:{server.server_port}/ (Ctrl-C stops it)", flush=True)
            with suppress(KeyboardInterrupt):
                server.serve_forever()
