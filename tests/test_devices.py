"""GPUs, by faking what torch reports, and `doctor` on real CPU ranks."""

import re
import signal
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch
from helpers import free_port, planned, run, start, wait_for

from stylezoo import StylezooError, parallel
from stylezoo.pipeline.doctor import Examination
from stylezoo.pipeline.launch import Placement, count_processes, run_on_ranks
from stylezoo.pipeline.sweep import slots
from stylezoo.tracking.record import Run
from stylezoo.training import devices
from stylezoo.training.graph import Graphed
from stylezoo.training.ranks import Ranks


def with_gpus(monkeypatch, count):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)


@pytest.mark.parametrize(
    ("error", "message"),
    [
        ("The NVIDIA driver on your system is too old (found version 11040).", "driver is too old"),
        ("CUDA driver version is insufficient for CUDA runtime version", "driver is too old"),
        (
            "CUDA error: no kernel image is available for execution",
            r"Tesla V100 \(sm_70\); install",
        ),
        ("CUDA unknown error\nmore lines", "CUDA unknown error more lines; check `nvidia-smi`"),
    ],
)
def test_a_gpu_that_is_counted_but_cannot_run_stops_the_job(monkeypatch, error, message):
    def fail(_):
        raise RuntimeError(error)

    with_gpus(monkeypatch, 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Tesla V100")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (7, 0))
    monkeypatch.setattr(devices, "_run_kernel", fail)
    with pytest.raises(StylezooError, match=f"^GPU 0 cannot be used: .*{message}"):
        Ranks(1, None)


def test_a_slurm_job_with_gpus_that_torch_cannot_see_stops(monkeypatch):
    with_gpus(monkeypatch, 0)
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setenv("SLURM_GPUS_ON_NODE", "2")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    with pytest.raises(StylezooError, match="torch sees 0; this torch has no CUDA"):
        count_processes(Placement())
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert count_processes(Placement()) == 1


def test_no_more_gpus_are_taken_than_a_batch_can_use(monkeypatch):
    with_gpus(monkeypatch, 8)
    assert [count_processes(Placement(), most) for most in (None, 6, 16)] == [8, 6, 8]
    assert count_processes(Placement(machines=2), most=7) == 6


@pytest.mark.parametrize(
    ("jobs", "models", "shares"),
    [(None, 9, "2 5 6 7"), (None, 3, "2,7 5 6"), (None, 1, "2,5,6,7"), (5, 9, "2 5 6 7 2")],
)
def test_styles_share_all_of_a_machines_gpus(monkeypatch, jobs, models, shares):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5,6,7")
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    found = slots(4, jobs, models)
    assert [slot["CUDA_VISIBLE_DEVICES"] for slot in found] == shares.split()
    assert {slot["OMP_NUM_THREADS"] for slot in found} == {"3"}


def test_cores_are_shared_among_models_and_their_ranks(monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 24)
    for name, value in (slots(4, None, 2)[0] | {"LOCAL_WORLD_SIZE": "2"}).items():
        monkeypatch.setenv(name, value)
    assert parallel.own_cores() == 6


def test_training_goes_on_eagerly_if_no_graph_can_be_captured(monkeypatch, capsys):
    def refuse(*_, **__):
        raise RuntimeError("operation not permitted when stream is capturing")

    stream, seen = SimpleNamespace(wait_stream=lambda _: None), []
    fakes = {"Stream": lambda _: stream, "current_stream": lambda: stream, "graph": refuse}
    for name, fake in (fakes | {"stream": nullcontext, "CUDAGraph": object}).items():
        monkeypatch.setattr(torch.cuda, name, fake)
    step = Graphed(lambda pixels, _: seen.append(pixels.item()), torch.device("cuda"))
    for number in torch.arange(6):
        step(number, number)
    assert seen == [0, 1, 2, 3, 4, 5]
    assert capsys.readouterr().err.count("no CUDA graph could be captured") == 1


def test_windows_is_pointed_to_wsl(monkeypatch, tmp_path):
    monkeypatch.setattr("stylezoo.pipeline.launch.sys", SimpleNamespace(platform="win32"))
    with pytest.raises(StylezooError, match="WSL"):
        run_on_ranks(print, [], tmp_path, Placement(), 1)


def test_sigterm_to_a_sweep_saves_and_stops(workspace):
    ready = planned(workspace, steps=4000)
    with start("stylezoo", "train", cwd=workspace, CUDA_VISIBLE_DEVICES="") as sweep:
        wait_for(lambda: any(len(each.events()) > 2 for each in Run.all(ready.runs)))
        sweep.send_signal(signal.SIGTERM)
        output = sweep.communicate(timeout=60)[0]
    assert sweep.returncode == 75 and "stopped and saved" in output
    assert Run.all(ready.runs)[0].checkpoint.exists()


def test_doctor_names_each_fault_and_keeps_credentials_out(workspace, tmp_path):
    params = workspace / "params.yaml"
    params.write_text(params.read_text().replace("tracking: false", "tracking: true"))
    faults = {
        "MLFLOW_TRACKING_URI": f"http://me:secret@127.0.0.1:{free_port()}/?token=secret",
        "STYLEZOO_TRUNKS": "none",
    }
    report = run("stylezoo", "doctor", cwd=workspace, status=1, **faults)
    assert re.findall(r"FAIL (\w+)", report) == ["tracking", "trunks"]
    assert "ok   locks in the workspace" in report and "secret" not in report
    assert not list(workspace.glob(".doctor*"))


def test_doctor_finds_a_folder_whose_locks_do_not_hold(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("fcntl.flock", lambda *_: None)  # as a mount without flock behaves
    monkeypatch.setattr("stylezoo.pipeline.doctor.LEAST_FREE_BYTES", 1)
    Examination(None, SimpleNamespace(main=True, gather=lambda x: [x])).folder("here", tmp_path)
    assert "FAIL locks in here: it is not shared" in capsys.readouterr().out
