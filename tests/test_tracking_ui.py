"""`stylezoo ui` in Chromium, on a run that was really trained."""

import re
import socket

import pytest
import requests
from helpers import add_version, free_port, make_workspace, planned, run, start


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    root = make_workspace(tmp_path_factory.mktemp("ui") / "work space")
    planned(root, steps=104)  # previews come at least 100 steps apart
    run("stylezoo", "stage", "train", "toy", cwd=root, CUDA_VISIBLE_DEVICES="")
    add_version(root / "zoo", "a", title="Wheat <b>field</b>")
    port = free_port()
    with start("stylezoo", "ui", "--port", port, cwd=root) as ui:
        try:
            assert any(f"Open http://127.0.0.1:{port} " in line for line in ui.stdout)
            yield root, f"http://127.0.0.1:{port}"
        finally:
            ui.terminate()


def test_it_opens_on_the_runs_and_a_runs_page_shows_its_previews(served, browser):
    with browser.new_context() as context:
        context.set_default_timeout(180_000)
        context.route(lambda url: not url.startswith(served[1]), lambda route: route.abort())
        page = context.new_page()
        page.goto(served[1])
        page.get_by_role("link", name=re.compile(r"^toy [0-9a-f]{6}$")).click()
        page.get_by_text("Step 104").wait_for()
        previews = page.locator("img[src*='previews/']").all()
        assert [each.locator("..").text_content().strip() for each in previews] == [
            "Step 104",
            "Step 100",
        ]
        for each in previews:
            assert each.evaluate("image => image.decode().then(() => image.naturalHeight)") >= 150
        assert page.get_by_role("link", name="Model registry").is_visible()  # the training view

        page.goto(f"{served[1]}/#/models/a/versions/1")
        page.get_by_text("a@v1: Wheat <b>field</b>. Commercial use: not stated.").wait_for()


def test_it_keeps_mlflows_guard_against_other_sites(served):
    url = f"{served[1]}/api/2.0/mlflow/registered-models/search"
    assert requests.get(url, timeout=120).json()["registered_models"][0]["name"] == "a"
    assert requests.get(url, headers={"Host": "other.example"}, timeout=120).status_code == 403


def test_a_port_in_use_is_one_line(served):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        output = run("stylezoo", "ui", "--port", taken.getsockname()[1], cwd=served[0], status=1)
    assert re.search(r"^stylezoo: .*in use; give another --port\n\Z", output, re.MULTILINE)
