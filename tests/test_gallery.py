"""The pages in a zoo's own folder, as a visitor uses them."""

import hashlib
import re
import shutil
import sys
from pathlib import Path
from urllib.parse import urljoin

import pytest
from helpers import ROOT, Server, add_version, gap, photo, run, tree
from markupsafe import escape

import stylezoo
from stylezoo.images.io import load_image
from stylezoo.pipeline.gallery import refresh_gallery
from stylezoo.zoo import writing
from stylezoo.zoo.pages import gallery_files, grid, pictures, sample
from stylezoo.zoo.rendering import markdown_text, model_card
from stylezoo.zoo.store import Zoo

SHIPPED = Zoo(ROOT / "zoo")
TITLE = '<script>alert(1)</script> "x" | [a](b) {{ 7 }} ' + "long" * 30
LOADED = """Promise.all([...document.images].map(
    image => (image.loading = "eager") && image.decode()))"""


@pytest.fixture(scope="module")
def shipped():
    """The shipped zoo's address, under a sub-path."""
    with Server(ROOT) as server:
        yield f"{server.url}/zoo"


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """A zoo whose every text is markup, in a folder whose name a shell would mangle."""
    folder = tmp_path_factory.mktemp("odd") / "Zoë's $HOME #1"
    add_version(folder, "coarse", "coarse", title=TITLE, training={"hardware": TITLE})
    for seed in (0, 1):
        add_version(folder, "fine", seed=seed, title=TITLE)
    refresh_gallery(folder)
    return folder


def test_the_shipped_pages_are_current():
    for name, data in gallery_files(SHIPPED).items():
        assert (ROOT / "zoo" / name).read_bytes() == data, "run `stylezoo gallery --zoo zoo`"
    assert all((ROOT / "zoo" / each.path).is_file() for each in pictures(SHIPPED.index))
    assert (ROOT / "zoo/.nojekyll").exists()


def test_cards_and_pages_name_the_photos_that_were_used():
    for entry in SHIPPED.index.entries:
        config = SHIPPED.config(entry)
        credit, stored = config["data"]["credit"], SHIPPED.read(entry, "README.md").decode()
        page = (ROOT / f"zoo/_gallery/{entry.name}.html").read_text()
        card = model_card(config | {"terms": SHIPPED.terms(config)})
        assert all(markdown_text(credit) in text for text in (stored, card))
        assert escape(credit) in page
        assert not re.search(r"\b1 threads", page + card)
        if config["recipe"]["data"] == "div2k" and "DIV2K" not in credit:  # only a key
            assert "div2k" not in (stored + card).lower() and "div2k" not in page


@pytest.mark.parametrize("width", [390, 1400])
def test_pages_fit_the_screen_and_titles_and_credits_stay_text(page, odd, width):
    page.set_viewport_size({"width": width, "height": 800})
    for name in ("index.html", "_gallery/coarse.html", "_gallery/fine.html"):
        page.goto((odd / name).as_uri())
        page.evaluate(LOADED)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert TITLE in page.locator("h1, article h3").last.inner_text()
        assert page.locator("script").count() == 1
        widths = [each.bounding_box()["width"] for each in page.locator("img:visible").all()]
        assert min(widths) > 0.9 * 390
    assert f"Photos. {TITLE}" in page.inner_text("#sources")
    assert page.title().startswith(TITLE)
    assert "not settled" in page.inner_text(".terms")
    for name in ("README.md", "fine/v1/README.md"):
        assert not re.search(r'<script|"x" \||\[a\]', (odd / name).read_text())


def test_every_link_stays_in_the_zoo_and_leads_to_a_file():
    for name in gallery_files(SHIPPED):
        text = (ROOT / "zoo" / name).read_text() if name.endswith(".html") else ""
        for link in re.findall(r'(?:href|src)="(?!data:|#)([^"]*)"', text):
            target = urljoin(f"/zoo/{name}", link)
            assert target.startswith("/zoo/") and (ROOT / target[1:]).is_file(), (name, link)
            assert not target.endswith(".md")  # a browser would show it raw


def test_a_models_page_gives_its_terms_first_and_every_version(page, shipped):
    page.goto(f"{shipped}/index.html")
    page.click("#udnie a")
    assert page.inner_text("h1 + p").startswith("Not for commercial use.")
    assert "COCO" in page.inner_text("#sources")
    assert re.search(r"Edge map SSIM\s+How well outlines are kept", page.inner_text(".metrics"))
    for entry in SHIPPED.index.versions("udnie"):
        version = page.locator(f"#v{entry.version}")
        with page.expect_download() as download:
            version.get_by_role("link", name="safetensors").click()
        assert download.value.suggested_filename == f"udnie-v{entry.version}.safetensors"
        assert hashlib.sha256(download.value.path().read_bytes()).hexdigest() == entry.sha256
        assert entry.sha256 in version.inner_text()


def test_snippets_work_when_pasted_from_a_page_opened_as_a_file(page, odd):
    page.goto((odd / "_gallery/fine.html").as_uri())
    photo().save("photo.jpg")
    shell, python, alone = page.locator("#use pre").all_inner_texts()
    assert "--zoo" not in alone
    expected = stylezoo.load("fine", odd)("photo.jpg")
    for command in (("sh", "-c", shell), (sys.executable, "-c", python), ("sh", "-c", alone)):
        run(*command)
        assert gap(load_image("styled.jpg"), expected).mean() < 8  # JPEG's own loss
        Path("styled.jpg").unlink()


def test_a_download_works_with_its_snippet_though_the_file_has_no_description(page, server):
    writing.download(SHIPPED, SHIPPED.index.find("brick-texture-coarse@v1"), server.folder)
    refresh_gallery(server.folder)
    page.goto(f"{server.url}/_gallery/brick-texture-coarse.html")
    with page.expect_download() as download:
        page.click("#use a.button")
    download.value.save_as(download.value.suggested_filename)
    snippet = page.locator("#use pre").last.inner_text()
    assert "-v1.safetensors " in snippet and snippet.endswith(f" --zoo {server.url}")
    run("sh", "-c", snippet)
    assert load_image("texture.png").width > 100


def test_the_slider_and_the_grid_work_by_keyboard(page, shipped):
    page.goto(f"{shipped}/_gallery/udnie.html")
    for _ in range(3):
        page.keyboard.press("Tab")
    entry = SHIPPED.index.find("udnie")
    for key, shown in (("Home", sample(entry)), ("End", sample())):
        page.keyboard.press(key)
        Path("seen.png").write_bytes(page.locator(".slider").screenshot())
        seen, stored = load_image("seen.png"), load_image(ROOT / "zoo" / shown.path)
        assert gap(seen.resize((96, 72)), stored.resize((96, 72))).mean() < 3

    page.goto(f"{shipped}/index.html")
    pair = grid(SHIPPED.index)[1][2].style
    page.get_by_role("button", name=pair.replace("+", " + ")).press("Enter")
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    page.get_by_text("Copied").wait_for()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == f"stylezoo apply photo.jpg -s {pair} -o styled.jpg --zoo {shipped}"
    page.keyboard.press("Escape")
    assert not page.get_by_role("dialog").count()


def test_the_command_renews_a_zoos_pages_and_removes_only_its_own(odd):
    zoo = Path(shutil.copytree(odd, "zoo"))
    (zoo / "_gallery/mine.webp").write_text("My picture")
    gone = Zoo(zoo).index.find("coarse")
    writing.withdraw(zoo, gone.ref)
    (zoo / "fine/v1/config.json").write_text("damaged")
    (zoo / "fine/v2/model.safetensors").write_text("damaged")
    (zoo / sample(Zoo(zoo).index.find("fine")).path).unlink()
    assert "does not match its sha256" in run("stylezoo", "gallery")
    assert not [path for path in tree(zoo) if re.search(rf"coarse\.|{gone.sha256[:12]}", str(path))]
    assert (zoo / "_gallery/mine.webp").exists()
    (zoo / "_gallery/fine.html").write_text("My page")
    assert "fine.html exists" in run("stylezoo", "gallery", status=1)
    assert "no zoo at" in run("stylezoo", "gallery", "--zoo", "nowhere", status=1)
