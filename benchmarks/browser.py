"""Painting on the gallery's site, in headless Chromium, from a host that adds no headers."""

import shutil
import threading
import time

import numpy as np
from PIL import Image

import stylezoo
from benchmarks.common import Inputs, header, row
from stylezoo.images.io import load_image
from stylezoo.locations import STARTER
from stylezoo.pipeline.site.building import build
from stylezoo.pipeline.site.hosting import loopback_server
from stylezoo.zoo import writing
from stylezoo.zoo.store import BUNDLED, Zoo

CASES = (
    ("starry-night@v3", (1000, 750)),
    ("udnie@v2", (1000, 750)),
    ("composition-coarse@v2+gravel-fine@v1", (1000, 750)),
    ("starry-night@v3", (4000, 3000)),
)
WATCH = """() => {
    let last = performance.now();
    window.stall = 0;
    setInterval(() => {
        stall = Math.max(stall, performance.now() - last);
        last = performance.now();
    }, 10);
}"""


def measure(url: str, inputs: Inputs) -> None:
    from playwright.sync_api import sync_playwright

    header("Style", "Photo", "One thread, s", "Threads, s", "Longest stall, ms", "Grey levels")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for style, size in CASES:
            photo = inputs.scratch / "photo.jpg"
            load_image(STARTER / "photos/bison.jpg").resize(size).save(photo, quality=92)
            names = "+".join(ref.partition("@")[0] for ref in style.split("+"))
            times, stalls = [], []
            with chromium.new_context() as context:
                for _ in range(2):  # the first visit starts the service worker that gives threads
                    (page := context.new_page()).goto(f"{url}/_try/index.html#{names}")
                    page.evaluate(WATCH)
                    began = time.perf_counter()
                    page.set_input_files("#photo", photo)
                    page.wait_for_function("() => !document.getElementById('save').hidden")
                    times.append(f"{time.perf_counter() - began:.1f}")
                    stalls.append(page.evaluate("stall"))
                with page.expect_download() as download:
                    page.click("#save")
                picture = load_image(download.value.path()).convert("RGB")
            reduced = load_image(photo).resize(picture.size, Image.Resampling.BICUBIC)
            expected = stylezoo.load(style, BUNDLED, precision="float32")(reduced)
            gap = np.abs(np.asarray(picture, float) - np.asarray(expected)).mean()
            row(style, f"{size[0]}×{size[1]}", *times, f"{max(stalls):.0f}", f"{gap:.2f}")


def browser(inputs: Inputs) -> None:
    """From choosing a photo, as soon as the page opens, until its picture can be saved."""
    shipped, zoo, site = Zoo(BUNDLED), inputs.scratch / "some", inputs.scratch / "site"
    for ref in {ref for style, _ in CASES for ref in style.split("+")}:
        writing.download(shipped, shipped.index.find(ref), zoo)
    build(Zoo(zoo), site)
    with loopback_server(site, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        measure(f"http://127.0.0.1:{server.server_port}", inputs)
        server.shutdown()
