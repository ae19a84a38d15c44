import os
import shutil
import sys
from pathlib import Path

os.environ |= {
    "DVC_NO_ANALYTICS": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    **{f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.com" for role in ("AUTHOR", "COMMITTER")},
    "OMP_NUM_THREADS": "1",  # tests run side by side, and spinning threads would starve each other
    "CUDA_VISIBLE_DEVICES": os.environ.get("CUDA_VISIBLE_DEVICES", "0"),  # so `auto` is one rank
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
}
for variable in (
    "MLFLOW_TRACKING_URI",
    "MLFLOW_REGISTRY_URI",
    "MLFLOW_EXPERIMENT_NAME",
    "STYLEZOO_ZOO",
    "SLURM_JOB_ID",
):
    os.environ.pop(variable, None)

import pytest  # noqa: E402
from helpers import Server, add_version, make_workspace  # noqa: E402
from hypothesis import settings  # noqa: E402

from stylezoo.models import ARCHITECTURES  # noqa: E402

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    monkeypatch.setenv("STYLEZOO_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def zoo(tmp_path_factory):
    """Untrained models of every architecture, each named after it. Tests must not change it."""
    folder = tmp_path_factory.mktemp("zoo")
    for name in ARCHITECTURES:
        add_version(folder, name, architecture=name)
    return folder


@pytest.fixture
def workspace(tmp_path):
    return make_workspace(tmp_path / "work space")


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "served") as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # The flags offer WebGPU on the CPU, which the site takes only if a test disguises it.
        flags = ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def page(browser):
    """A first-time visitor's tab. No script may fail, or break the page's security policy."""
    faults = []
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(180_000)
        context.on("weberror", lambda fault: faults.append(fault.error))
        context.on("console", lambda line: "Security Policy" in line.text and faults.append(line))
        yield context.new_page()
    assert not faults
