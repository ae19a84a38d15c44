"""MLflow's way into a stylezoo model. This file is copied into each registered version."""

import sys
from pathlib import Path


def _load_pyfunc(path: str) -> object:
    # Last, so that it serves only where stylezoo is not installed.
    sys.path.append(str(Path(__file__).with_name("stylezoo.zip")))
    from stylezoo.serving import ServedModel

    return ServedModel(Path(path))
