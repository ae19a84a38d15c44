"""A stand-in on loopback for as much of the Hugging Face Hub as a push and a read use."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

WRITER, READER = "hf_writer", "hf_reader"
REPO = r"(?P<name>[^/]+(?:/[^/@]+?)?)"  # older clients also try a name without its owner


@dataclass
class Repository:
    private: bool
    commits: list[dict[str, bytes]] = field(default_factory=lambda: [{".gitattributes": b"#"}])

    @property
    def files(self):
        return self.commits[-1]

    @property
    def sha(self):
        return f"{len(self.commits):040x}"

    def at(self, revision):
        return self.files if revision == "main" else self.commits[int(revision, 16) - 1]

    def commit(self, changes):
        self.commits.append({k: v for k, v in (self.files | changes).items() if v is not None})


class Hub(ThreadingHTTPServer):
    """`before[ROUTE]` is called once, ahead of that route. It may return a status to fail with."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories, self.blobs, self.before, self.calls = {}, {}, {}, []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def environment(self, home, token):
        """All that points the real client here, and away from the user's own login."""
        return {
            "HF_ENDPOINT": self.url,
            "HUGGINGFACE_CO_STAGING": "",
            "HF_HOME": str(home),
            "HF_TOKEN_PATH": str(home / "token"),
            "HF_TOKEN": token,
            "HUGGING_FACE_HUB_TOKEN": "",
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_ETAG_TIMEOUT": "10",
            "HF_HUB_DISABLE_XET": "1",  # large files go by Git LFS's protocol
            "HF_HUB_DISABLE_PROGRESS_BARS": "1",
            "no_proxy": "127.0.0.1",
        }


ROUTES = {
    "create": "POST /api/repos/create",
    "validate": "POST /api/validate-yaml",
    "info": f"GET /api/models/{REPO}(?:/revision/[^/]+)?",
    "tree": f"GET /api/models/{REPO}/tree/(?P<revision>[^/]+)/?(?P<folder>.*)",
    "preupload": f"POST /api/models/{REPO}/preupload/main",
    "commit": f"POST /api/models/{REPO}/commit/main",
    "batch": f"POST /{REPO}\\.git/info/lfs/objects/batch",
    "blob": "PUT /blobs/(?P<oid>.+)",
    "resolve": f"GET /{REPO}/resolve/(?P<revision>[^/]+)/(?P<path>.+)",
}
WRITES = ("create", "preupload", "batch", "commit")


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply = self.answer(f"{self.command} {unquote(urlsplit(self.path).path)}")
        self.send_response(status)
        if isinstance(reply, str):
            self.send_header("X-Error-Code", reply)
            reply = {"error": reply}
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_PUT = do_GET

    def answer(self, request):
        found = [(key, m) for key, x in ROUTES.items() if (m := re.fullmatch(x, request))]
        if not found:
            return 501, {"error": f"the stand-in has no {request}"}
        route, given = found[0][0], found[0][1].groupdict()
        self.server.calls.append(route)
        if status := self.server.before.pop(route, lambda: None)():
            return status, {"error": "it broke"}
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if route in WRITES and token != WRITER:
            return 403 if token == READER else 401, {"error": "not allowed"}
        if "name" in given:
            self.repository = self.server.repositories.get(given.pop("name"))
            if not self.repository or (self.repository.private and token not in (WRITER, READER)):
                return 404 if token else 401, "RepoNotFound"
        return getattr(self, route)(**given)

    def create(self):
        asked = json.loads(self.body)
        name = f"{asked['organization']}/{asked['name']}"
        status = 409 if name in self.server.repositories else 200
        private = asked.get("private") or asked.get("visibility") == "private"
        self.server.repositories.setdefault(name, Repository(private))
        return status, {"url": f"{self.server.url}/{name}"}

    def validate(self):
        return 200, {}

    def info(self):
        files = [{"rfilename": path} for path in self.repository.files]
        facts = {"sha": self.repository.sha, "private": self.repository.private}
        return 200, {"id": "a/repository", "siblings": files} | facts

    def tree(self, revision, folder):
        files = [
            {"type": "file", "path": path, "size": len(data), "oid": "0"}
            for path, data in self.repository.at(revision).items()
            if path.rpartition("/")[0] == folder
        ]
        return (200, files) if files else (404, "EntryNotFound")

    def preupload(self):
        paths = (file["path"] for file in json.loads(self.body)["files"])
        modes = {path: "lfs" if path.endswith(".safetensors") else "regular" for path in paths}
        files = [{"path": k, "uploadMode": v, "shouldIgnore": False} for k, v in modes.items()]
        return 200, {"files": files}

    def batch(self):
        objects = json.loads(self.body)["objects"]
        for each in objects:
            if each["oid"] not in self.server.blobs:
                each["actions"] = {"upload": {"href": f"{self.server.url}/blobs/{each['oid']}"}}
        return 200, {"transfer": "basic", "objects": objects}

    def blob(self, oid):
        assert hashlib.sha256(self.body).hexdigest() == oid
        self.server.blobs[oid] = self.body
        return 200, {}

    def commit(self):
        header, *lines = map(json.loads, self.body.splitlines())
        if header["value"].get("parentCommit", self.repository.sha) != self.repository.sha:
            return 412, {"error": "A commit has happened since."}
        changes = {}
        for line in lines:
            kind, value = line["key"], line["value"]
            if kind == "deletedFile" and value["path"] not in self.repository.files:
                return 404, "EntryNotFound"
            changes[value["path"]] = {
                "file": base64.b64decode(value.get("content", "")),
                "lfsFile": self.server.blobs.get(value.get("oid")),
                "deletedFile": None,
            }[kind]
        self.repository.commit(changes)
        sha = self.repository.sha
        return 200, {"commitOid": sha, "commitUrl": f"{self.server.url}/a/repository/commit/{sha}"}

    def resolve(self, revision, path):
        data = self.repository.at(revision).get(path)
        return (404, "EntryNotFound") if data is None else (200, data)
