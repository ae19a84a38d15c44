import re

from stylezoo.locations import PACKAGE

LAYERS = [
    "images config",
    "models",
    "zoo",
    "inference losses data tracking",
    "training evaluation",
    "pipeline",
    "cli",
]


def test_imports_run_one_way():
    level = {name: index for index, names in enumerate(LAYERS) for name in names.split()}
    for path in PACKAGE.glob("*/**/*.py"):
        package = path.relative_to(PACKAGE).parts[0]
        imported = set(re.findall(r"from stylezoo\.(\w+)", path.read_text())) & level.keys()
        assert all(level[other] < level[package] for other in imported - {package}), path
