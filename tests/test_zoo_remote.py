"""Zoos on web servers that misbehave."""

import itertools
import time
from contextlib import suppress

import pytest
from helpers import add_version, run

from stylezoo import StylezooError
from stylezoo.zoo import remote
from stylezoo.zoo.store import open_zoo


def endless(chunk, pause):
    def reply(handler):
        handler.send_response(200)
        handler.end_headers()
        with suppress(OSError):
            for _ in itertools.count():
                handler.wfile.write(chunk)
                time.sleep(pause)

    return reply


@pytest.mark.parametrize(
    ("reply", "message"),
    [(endless(bytes(2**16), 0), "limit of 2 MB"), (endless(b" ", 0.1), "limit of 1 seconds")],
)
def test_a_reply_that_never_ends_is_cut_off(server, monkeypatch, reply, message):
    monkeypatch.setattr(remote, "OTHER_LIMITS", (2, 1))
    server.replies.append(reply)
    with pytest.raises(StylezooError, match=message):
        open_zoo(server.url).saved_models("a")


def test_a_passing_failure_is_retried(server):
    add_version(server.folder, "a")
    server.replies.append(lambda handler: handler.send_error(503))
    server.cut_after = 10
    assert open_zoo(server.url).saved_models("a")[0].name == "a@v1"


@pytest.mark.parametrize("ending", ["/", "/index.html", "/index.html#a", "/index.json"])
def test_a_zoos_address_may_be_one_of_its_pages(server, ending):
    add_version(server.folder, "a")
    assert open_zoo(server.url + ending).saved_models("a")[0].name == "a@v1"


def test_a_login_page_falls_back_on_the_cache_and_says_so(server, capsys):
    add_version(server.folder, "a")
    online = open_zoo(server.url).saved_models("a")
    (server.folder / "index.json").write_text("<html>Sign in</html>")
    for _ in range(2):
        assert open_zoo(server.url).saved_models("a") == online
        assert "using what was downloaded earlier" in capsys.readouterr().err


def test_another_zoos_escapes_are_shown_as_text(server):
    add_version(server.folder, "a", title="\x1b]0;hello\x07 \x9b2J")
    for command in (["list"], ["info", "a"]):
        output = run("stylezoo", *command, "--zoo", server.url)
        assert r"\x1b]0;hello\x07 \x9b2J" in output and output.replace("\n", "").isprintable()
