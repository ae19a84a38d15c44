"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Style = Annotated[str, Argument(metavar="STYLE", help="NAME, NAME@vN or COARSE+FINE.")]
Ref = Annotated[str, Argument(metavar="NAME[@vN]")]
Names = Annotated[list[str] | None, Argument(help="Models in params.yaml; all by default.")]
Out = Annotated[Path, Option("--out", "-o", help="Where to write.")]
ZooLocation = Annotated[
    str | None, Option("--zoo", help="A zoo's folder or URL; also $STYLEZOO_ZOO.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1...; a GPU if there is one.")]
Precision = Annotated[str, Option(help="auto, float32 or bfloat16.")]
Color = Annotated[str | None, Option(metavar="style|content|IMAGE", help="Whose colours to use.")]
Scale = Annotated[float, Option(help="The size of the strokes: 2 doubles them.")]
Seed = Annotated[
    int, Option(min=0, max=2**32 - 1, help="For the noise of coarse and fine modules.")
]
Force = Annotated[bool, Option("--force", help="Replace files that stylezoo didn't write.")]
