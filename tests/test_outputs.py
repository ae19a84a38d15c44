import os
import sys
from pathlib import Path

import pytest
from helpers import run, start, wait_for

from stylezoo import StylezooError
from stylezoo.outputs import protect, remember


def test_an_output_is_replaceable_wherever_it_moves_until_someone_edits_it():
    result = Path("a.jpg")
    result.write_bytes(b"painted")
    with pytest.raises(StylezooError, match=r"a\.jpg exists.*--force"):
        protect([result])
    remember(result)
    moved = result.rename("b.jpg")
    protect([moved])
    moved.write_bytes(b"retouch")
    with pytest.raises(StylezooError, match=r"b\.jpg exists"):
        protect([moved])
    protect([moved], force=True)


def test_force_replaces_neither_an_input_nor_a_folder():
    Path("a.jpg").write_bytes(b"photo")
    os.link("a.jpg", "b.jpg")
    with pytest.raises(StylezooError, match="also an input"):
        protect([Path("b.jpg")], [Path("a.jpg")], force=True)
    Path("c.jpg").mkdir()
    with pytest.raises(StylezooError, match="folder"):
        protect([Path("c.jpg")], force=True)


def test_the_next_run_clears_a_killed_ones_draft_but_not_a_live_ones(tmp_path):
    prelude = "import pathlib, time, stylezoo.files as f\n"
    slow = prelude + "with f.atomic(pathlib.Path('a')) as d: d.write_text('x'); time.sleep(99)"
    quick = prelude + "f.write_text(pathlib.Path('b'), 'y')"
    with start(sys.executable, "-c", slow) as writer:
        (draft,) = wait_for(lambda: list(tmp_path.glob(".*.partial")))
        run(sys.executable, "-c", quick)
        survived = draft.exists()
        writer.kill()
    old, users = tmp_path / ".0123456789ab.partial", tmp_path / ".notes.partial"
    for path in (old, users):
        path.touch()
        os.utime(path, (0, 0))
    run(sys.executable, "-c", quick)
    assert survived and list(tmp_path.glob(".*.partial")) == [users]
