import itertools

import pytest

from stylezoo import progress


@pytest.mark.parametrize(("work", "left"), [(float, "0:08:10"), (lambda n: n * n, "0:12:13")])
def test_a_log_gets_the_time_left_at_the_pace_since_the_work_resumed(
    monkeypatch, capsys, work, left
):
    clock = itertools.count(step=10)
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": clock.__next__}))
    with progress.progress("clip", 100, work=work) as report:
        for done in (50, 51, 52):
            report(done)
    assert capsys.readouterr().err == f"clip: 51/100 ({left} left)\n"
