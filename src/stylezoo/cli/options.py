"""Options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from stylezoo.errors import StylezooError

STYLE_HELP = "NAME, NAME@vN, COARSE+FINE, a version's folder or a weights file."
Style = Annotated[str, Argument(metavar="STYLE", help=STYLE_HELP)]
Ref = Annotated[str, Argument(metavar="NAME[@vN]")]
Names = Annotated[list[str] | None, Argument(help="Models in params.yaml; all by default.")]
Out = Annotated[Path, Option("--out", "-o", help="Where to write.")]
ZooLocation = Annotated[
    str | None, Option("--zoo", help="A zoo's folder or URL; also $STYLEZOO_ZOO.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1, mps; a GPU if there is one.")]
Precision = Annotated[str, Option(help="auto, float32 or bfloat16.")]
Color = Annotated[str | None, Option(metavar="style|content|IMAGE", help="Whose colours to use.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="For the noise that networks paint from.")]
Force = Annotated[bool, Option("--force", help="Replace files that stylezoo didn't write.")]


def parse_size(size: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d{1,9})[xX×](\d{1,9})", size)):
        raise StylezooError(f"--size takes WIDTHxHEIGHT, such as 1024x768, not {size!r}")
    return int(sides[1]), int(sides[2])
