"""The base install, in a process that can import only what it brings."""

import re
import sys
import tomllib
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, packages_distributions, requires
from pathlib import Path

import pytest
from helpers import ROOT, photo, run
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import stylezoo
from stylezoo.images.io import load_image

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def brought_by(requirements, extras=frozenset()):
    """The names of the installed distributions that pip would install for these."""
    names = set()
    for each in map(Requirement, requirements):
        if not each.marker or any(each.marker.evaluate({"extra": x}) for x in ("", *extras)):
            with suppress(PackageNotFoundError):
                names |= brought_by(requires(each.name) or [], each.extras)
                names.add(canonicalize_name(each.name))
    return names


@pytest.fixture(scope="module")
def base():
    brought = brought_by(PROJECT["dependencies"]) | {"stylezoo"}
    assert not brought & {"dvc", "mlflow", "accelerate", "transformers", "webdataset"}
    absent = [
        module
        for module, names in packages_distributions().items()
        if not brought & set(map(canonicalize_name, names))
        and module not in sys.stdlib_module_names
    ]
    script = f"import sys; sys.modules.update(dict.fromkeys({absent})); import stylezoo.__main__"
    return lambda command, status=0: run(
        sys.executable, "-c", script, *command.split(), status=status
    )


def test_it_lists_downloads_promotes_and_applies(base):
    photo().save("a.png")
    assert base("--version") == f"stylezoo {stylezoo.__version__}\n"
    assert "starry-night" in base("list")
    base("download udnie@v1 -o mine")
    assert base("promote udnie@v1 --zoo mine") == "udnie@v1 is the champion\n"
    base("apply a.png -s udnie --zoo mine -o b.png --sheet sheet.jpg")
    assert load_image("b.png").size == photo().size


def test_it_optimizes_pixels(base):
    photo().save("a.png")
    photo(64, 64, "jaguar").save("style.png")
    base("optimize a.png --style style.png --steps 3 -o b.png")
    assert load_image("b.png").size == photo().size
    assert load_image("b.png").tobytes() != load_image("a.png").tobytes()


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("init here", "train"),
        ("ui", "train"),
        ("export udnie -o b.onnx", "onnx"),
        ("apply a.mp4 -s udnie -o b.mp4", "video"),
    ],
)
def test_a_command_names_the_extra_that_it_needs(base, command, extra):
    photo().save("a.png")
    Path("a.mp4").touch()
    assert re.fullmatch(rf'stylezoo: .*pip install "\.\[{extra}\]".*\n', base(command, status=1))
    assert extra in PROJECT["optional-dependencies"]
    assert {path.name for path in Path().iterdir()} <= {"a.png", "a.mp4", "cache"}
