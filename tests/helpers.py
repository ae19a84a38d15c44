"""Inputs, workspaces and servers that the tests make for themselves."""

import io
import os
import re
import shutil
import socket
import subprocess
import threading
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import torch

from stylezoo.config import architectures
from stylezoo.config.editing import editing
from stylezoo.config.recipe import Recipe, with_defaults
from stylezoo.config.schema import merged
from stylezoo.config.workspace import Workspace
from stylezoo.images.io import color_statistics, load_image
from stylezoo.locations import STARTER
from stylezoo.models import ARCHITECTURES, dump_network
from stylezoo.pipeline.planning import make_plan
from stylezoo.pipeline.prepare import prepare
from stylezoo.pipeline.workspaces import init
from stylezoo.zoo import writing

ROOT = Path(__file__).resolve().parents[1]
STYLE = "src/stylezoo/starter/styles/cafe-terrace.jpg"
# Shallow layers and a small style keep a training step to a few milliseconds.
TOY_LOSS = {"style_size": 64, "content_layer": "relu1_2", "style_layers": ["relu1_1", "relu2_1"]}
TOY_LOSS |= {"critic_layers": ["relu2_1"]}
TOY = {"steps": 30, "batch": 2, "crop": 64, "jitter": 0, "preset": "abstract", "loss": TOY_LOSS}


def photo(width=96, height=64, name="astronaut"):
    return load_image(STARTER / "photos" / f"{name}.jpg").resize((width, height))


def encoded(image, kind="JPEG", **options):
    data = io.BytesIO()
    image.save(data, kind, **options)
    return data.getvalue()


def gap(a, b):
    """The absolute differences between two images, in grey levels."""
    return np.abs(np.asarray(a, float) - np.asarray(b, float))


def tree(folder):
    """Every file's bytes, to show that a folder didn't change."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder): path.read_bytes() for path in files}


def random_network(architecture, seed=0):
    """Untrained, but with an output that depends plainly on the image and the noise."""
    torch.manual_seed(seed)
    network = ARCHITECTURES[architecture]()
    for name, weight in network.out.named_parameters():
        if name.endswith("weight"):
            torch.nn.init.normal_(weight, std=0.05)
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    network(torch.rand(2, 3, 64, 64), torch.randn(2, 1, 64, 64))
    return network.eval()


def add_version(folder, name, architecture="fine", seed=0, objection=None, title="A title", **more):
    kind = architectures.ARCHITECTURES[architecture].kind
    settings = {"kind": kind, "texture": "texture" in architecture, "architecture": architecture}
    colors = color_statistics(photo(name="bison"))
    config = {
        "title": title,
        "architecture": architecture,
        "recipe": Recipe.model_validate(with_defaults(settings)).model_dump(),
        "style": {"credit": title, "pixels_sha256": "0", "colors": colors},
        "data": {"credit": title, "photos": 1},
        "training": {"seconds": 1, "hardware": "CPU", "loss_networks": {}, "run_id": f"r{seed}"},
        "metrics": {"style_left": 0.5 + seed / 100},
        "measured_on": {"photos": 1, "size": 256, "hardware": "CPU", "data_sha256": "0"},
    }
    weights = dump_network(random_network(architecture, seed))
    return writing.publish(
        folder, name, merged(config, more), weights, encoded(photo()), lambda _: objection
    )


def make_workspace(root):
    """One toy generator, `toy`, on a handful of photos, with tracking off."""
    init(root)
    (root / "photos").mkdir()
    for path in sorted((STARTER / "photos").iterdir())[:7]:
        shutil.copy(path, root / "photos")
    with editing(root) as values:
        values["launch"]["tracking"] = False
        values["train"] = TOY
        values["data"] = {"coco": {"train": "photos", "held_out": "photos", "size": 96}}
        values["models"] = {"toy": {"kind": "generator", "style": STYLE}}
    return root


def planned(root, **settings):
    """Give `toy` these settings, and take the workspace to the point of training."""
    with editing(root) as values:
        values["models"]["toy"].update(settings)
    workspace = Workspace(root)
    if not workspace.shards("coco").exists():
        prepare(workspace, "coco")
    make_plan(workspace, "toy")
    return workspace


def start(*command, cwd=None, **env):
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(list(map(str, command)), cwd=cwd, env=os.environ | env, **output)


def run(*command, cwd=None, status=0, **env):
    """A real process's output, once it has ended with `status`."""
    with start(*command, cwd=cwd, **env) as process:
        try:
            output = process.communicate(timeout=900)[0]
        finally:
            process.kill()
    assert process.returncode == status, output
    return output


def git(root, *arguments, status=0):
    return run("git", *arguments, cwd=root, status=status)


def stages_run(output):
    return re.findall(r"Running stage '(.*)'", output)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server(ThreadingHTTPServer):
    """Serves a folder on loopback, with ranges. `cut_after` drops the next file part-way.

    Each function in `replies` answers one request first, given its handler.
    """

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder, self.requests, self.cut_after = folder, [], None
        self.replies = []
        super().__init__(("127.0.0.1", 0), lambda *args: _Handler(*args, directory=folder))
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        path, wanted = Path(self.translate_path(self.path)), self.headers.get("Range")
        self.server.requests.append((self.path, wanted))
        if self.server.replies:
            return self.server.replies.pop(0)(self)
        if not path.is_file():
            return self.send_error(404)
        data = path.read_bytes()[int(wanted[6:].split("-")[0]) if wanted else 0 :]
        self.send_response(206 if wanted else 200)
        self.send_header("Content-Type", self.guess_type(path))
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        cut, self.server.cut_after = self.server.cut_after, None
        return self.wfile.write(data[:cut])
