import itertools

from stylezoo import progress


def test_a_log_gets_the_time_left_at_the_pace_since_the_work_resumed(monkeypatch, capsys):
    clock = itertools.count(step=10)
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": clock.__next__}))
    with progress.progress("clip", 100) as report:
        for done in (50, 51, 52):
            report(done)
    assert capsys.readouterr().err == "clip: 51/100 (0:08:10 left)\n"
