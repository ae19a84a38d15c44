"""`stylezoo gallery -o` and `--serve`, and painting in Chromium from a plain static host."""

import json
import os
import re
import shutil
import signal
import socket
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pytest
from helpers import ROOT, Server, add_version, gap, photo, run, start, tree
from PIL import Image, ImageCms, ImageDraw

import stylezoo
from stylezoo import StylezooError
from stylezoo.images.io import load_image
from stylezoo.pipeline.site import runtime
from stylezoo.pipeline.site.hosting import RECORD, check_site, install
from stylezoo.zoo import writing
from stylezoo.zoo.store import Zoo

SHIPPED = Zoo(ROOT / "zoo")
REFS = ("starry-night@v3", "gravel-fine@v1", "starry-fine@v2", "brick-texture-coarse@v1")
ARCHIVE = runtime.archive_path()  # in the real cache, which tests otherwise never see
TITLE = "</option><script>alert(1)</script>"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with a `zoo`, the `cache` of its build, and its site as `www/a b/site`."""
    if not ARCHIVE.exists():
        pytest.skip(f"onnxruntime-web is not fetched: run `python -m {runtime.__name__}`")
    root = tmp_path_factory.mktemp("built")
    for ref in REFS:
        writing.download(SHIPPED, SHIPPED.index.find(ref), root / "zoo")
    add_version(root / "zoo", "odd", title=TITLE)
    (root / "cache").mkdir()
    shutil.copy(ARCHIVE, root / "cache")
    command = ("stylezoo", "gallery", "--zoo=zoo", "-o", "www/a b/site")
    run(*command, cwd=root, STYLEZOO_CACHE=str(root / "cache"))
    return root


@pytest.fixture
def site(built):
    with Server(built / "www") as server:
        yield f"{server.url}/a%20b/site"


def saved(page):
    """The picture that the Save button gives, once there is one."""
    page.locator("#save:visible, .failed").wait_for()
    assert page.inner_text("#status").startswith("Painted"), page.inner_text("#status")
    with page.expect_download() as download:
        page.press("#save", "Enter")
    download.value.save_as(name := download.value.suggested_filename)
    return name, Image.open(name)


def painted(page, path):
    page.set_input_files("#photo", path)
    return saved(page)[1]


def library(built, style, image):
    return stylezoo.load(style, built / "zoo", "cpu", "float32")(image)


def test_a_visitor_gets_the_librarys_picture_and_nothing_leaves_the_site(page, site, built):
    requests = []
    page.context.on("request", lambda request: requests.append(request))
    photo(333, 217, "bison").save("my bison.jpg")
    page.goto(f"{site}/_gallery/starry-night.html")
    page.evaluate("""async () => {
        while (!(await navigator.serviceWorker.getRegistration("../_try/"))?.active)
            await new Promise(done => setTimeout(done, 20));
    }""")
    page.click("#use a.main")
    with page.expect_file_chooser() as chooser:
        page.press("#photo", "Space")
    chooser.value.set_files("my bison.jpg")
    name, picture = saved(page)
    assert name == "my bison-starry-night.png" and "WebAssembly" in page.inner_text("#status")
    assert gap(picture.convert("RGB"), library(built, "starry-night", "my bison.jpg")).mean() < 1
    assert page.evaluate("crossOriginIsolated")  # so it has threads, on a host with no headers
    assert page.inner_text(".terms:visible").startswith("The Starry Night. Not for commercial")

    # Each change comes while the last is being painted. Both modules share one traced graph.
    for fine in ("gravel-fine", "starry-fine"):
        page.select_option("#fine", fine)
    pair = library(built, "starry-night+starry-fine", "my bison.jpg")
    assert gap(saved(page)[1].convert("RGB"), pair).mean() < 3
    assert any(each.url.endswith("wasm.bin") for each in requests)  # workers' are seen too
    assert all(each.url.startswith((f"{site}/", "blob:")) for each in requests)
    assert {each.method for each in requests} == {"GET"}

    run("sh", "-c", page.inner_text("#command pre").replace("photo.jpg", "'my bison.jpg'"))
    assert gap(load_image("styled.jpg"), pair).mean() < 8  # JPEG's own loss


def test_a_phone_photo_is_upright_and_has_the_default_strokes(page, site, built):
    exif = Image.Exif()
    exif[0x0112] = 6
    photo(2000, 1500, "bison").save("phone.jpg", exif=exif, quality=95)
    page.goto(f"{site}/_try/index.html#gravel-fine")
    picture = painted(page, "phone.jpg").convert("RGB")
    assert picture.size == (750, 1000)
    upright = load_image("phone.jpg").resize(picture.size, Image.Resampling.BICUBIC)
    assert gap(picture, library(built, "gravel-fine", upright)).mean() < 1


def test_ordinary_files_give_the_librarys_picture(page, site, built):
    cut_out, mask = photo(200, 150), Image.new("L", (200, 150))
    ImageDraw.Draw(mask).ellipse((40, 20, 160, 130), 255)
    cut_out.putalpha(mask)
    cut_out.save("cut-out.png")
    photo().convert("L").save("grey.jpg")
    photo(33, 1).save("line.webp")
    photo(1, 1).save("dot.jpg", "PNG")
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = re.sub(rb"[rg]XYZ", lambda m: b"gXYZ" if m[0] == b"rXYZ" else b"rXYZ", profile)
    photo().save("profiled.png", icc_profile=swapped)
    page.goto(f"{site}/_try/index.html#starry-fine")
    for name in ("cut-out.png", "grey.jpg", "line.webp", "dot.jpg", "profiled.png"):
        picture = np.asarray(painted(page, name).convert("RGBA"))
        expected = np.asarray(library(built, "starry-fine", name).convert("RGBA"))
        assert (picture[..., 3] == expected[..., 3]).all(), name
        assert gap(picture, expected)[expected[..., 3] > 0, :3].mean() < 1.5, name


def test_a_file_that_is_no_image_gets_a_message_and_a_dropped_photo_then_works(page, site):
    page.goto(f"{site}/_try/index.html#gravel-fine")
    assert page.locator("option[value=odd]").inner_text() == f"{TITLE} (odd)"
    assert not page.locator("option[value=brick-texture-coarse]").count()
    Path("<b>notes.jpg").write_text("Not a photo")
    page.set_input_files("#photo", "<b>notes.jpg")
    assert "<b>notes.jpg is not an image" in page.inner_text(".failed")
    assert page.is_hidden("#save")
    photo().save("dropped.png")
    files = page.evaluate_handle(
        """bytes => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], "dropped.png"));
            return transfer;
        }""",
        list(Path("dropped.png").read_bytes()),
    )
    page.dispatch_event("#empty", "drop", {"dataTransfer": files})
    name, picture = saved(page)
    assert (name, picture.size) == ("dropped-gravel-fine.png", photo().size)


@pytest.mark.parametrize(
    ("fault", "backend"),
    [
        ("", "WebGPU"),
        ("GPUAdapter.prototype.requestDevice = async () => { throw Error() };", "WebAssembly"),
        ("GPUQueue.prototype.submit = () => ort.env.webgpu.device.destroy();", "WebAssembly"),
    ],
    ids=["works", "refused", "lost"],
)
def test_webgpu_paints_the_same_or_hands_over(page, site, built, fault, backend):
    disguise = "Object.defineProperty(GPUAdapterInfo.prototype, 'isFallbackAdapter', {value: 0});"
    script = disguise + fault + (built / "www/a b/site/_try/painter.js").read_text()
    page.context.route(
        "**/painter.js", lambda r: r.fulfill(body=script, content_type="text/javascript")
    )
    page.goto(f"{site}/_try/index.html#gravel-fine")
    if not page.evaluate("navigator.gpu?.requestAdapter().then(Boolean)"):
        pytest.skip("this Chromium has no WebGPU")
    photo(64, 48).save("small.png")
    picture = painted(page, "small.png").convert("RGB")
    assert backend in page.inner_text("#status")
    assert gap(picture, library(built, "gravel-fine", "small.png")).mean() < 1


def test_the_site_is_a_whole_zoo_that_names_no_path_and_leaves_its_source_alone(site, built):
    assert "all 5 versions" in run("stylezoo", "verify", "--zoo", site)
    files = tree(built / "www/a b/site")
    assert Path(".nojekyll") in files and max(map(len, files.values())) < 25 * 2**20
    assert not any(str(ROOT).encode() in data for data in files.values())
    assert not list(built.glob("zoo/_*"))


def test_serving_is_on_loopback_and_a_second_build_is_the_same(built):
    command = ("stylezoo", "gallery", "--zoo", built / "www/a b/site", "--serve", "-o", "again")
    with start(*command, "--port=0", STYLEZOO_CACHE=str(built / "cache")) as process:
        try:
            line = next(line for line in process.stdout if "http" in line)
            url, port = re.search(r"http://127\.0\.0\.1:(\d+)/", line).group(0, 1)
            assert b"Try it on your photo" in urlopen(f"{url}_try/").read()
            socket.create_server(("127.0.0.2", int(port))).close()  # taken, were it on all
            assert "set --port" in run(*command, "--port", port, status=1)
            process.send_signal(signal.SIGTERM)
            process.wait(60)
        finally:
            process.kill()
    assert tree("again") == tree(built / "www/a b/site")


def folder_of(name, files):
    for path, text in files.items():
        Path(name, path).parent.mkdir(parents=True, exist_ok=True)
        Path(name, path).write_text(text)
    return Path(name)


def test_building_again_removes_what_is_gone_and_keeps_what_is_not_ours():
    site = folder_of("site", {"CNAME": "mine"})
    install(folder_of("one", {"index.html": "1", "a/v1/x": "1", "edited": "1"}), site, False)
    folder_of("site", {"edited": "mine"})
    install(folder_of("two", {"index.html": "2"}), site, False)
    assert {path.name for path in site.iterdir()} == {"CNAME", "edited", "index.html", RECORD}
    before, three = tree(site), folder_of("three", {"index.html": "3", "edited": "3"})
    with pytest.raises(StylezooError, match=r"edited exists.*--force"):
        install(three, site, False)
    assert tree(site) == before
    install(three, site, True)
    assert (site / "edited").read_text() == (site / "index.html").read_text() == "3"


def test_a_site_is_refused_before_any_work_in_a_zoo_or_on_another_site(zoo):
    with pytest.raises(StylezooError, match="is the zoo itself"):
        check_site(zoo, Zoo(zoo), force=True)
    with pytest.raises(StylezooError, match=r"index\.json exists"):
        check_site(zoo, SHIPPED, force=False)
    folder_of("site", {"index.html": "Mine"})
    assert "index.html exists" in run("stylezoo", "gallery", "-o", "site", status=1)
    folder_of("site", {RECORD: json.dumps([1])})
    assert "is damaged" in run("stylezoo", "gallery", "-o", "site", status=1)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (None, "install Node.js"),
        ("echo 'npm error code E404' >&2; exit 1", r"could not fetch.*\(npm error code E404\)"),
        (f'echo other > "${{4#*=}}/{ARCHIVE.name}"', "does not match its sha512"),
    ],
)
def test_a_runtime_that_npm_cannot_give_is_one_line(tmp_path, monkeypatch, script, message):
    if script:
        (tmp_path / "npm").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "npm").chmod(0o755)
    monkeypatch.setenv("PATH", os.fspath(tmp_path))
    with pytest.raises(StylezooError, match=message):
        runtime.fetch()
    assert not runtime.archive_path().exists()
