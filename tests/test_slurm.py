import json
import os
import re
import shlex
import shutil
import tempfile
import time
from pathlib import Path

import pytest
import slurm_cluster
from helpers import STYLE, make_workspace, photo, run, wait_for

from stylezoo import StylezooError
from stylezoo.config.editing import editing
from stylezoo.files import sha256_file
from stylezoo.pipeline.prefetch import fetch_trunks
from stylezoo.pipeline.slurm.scripts import read_cluster
from stylezoo.tracking.record import Run
from stylezoo.zoo.store import Zoo

KEPT = ("PYTHONPATH", "HF_HOME", "HF_HUB_CACHE", "OMP_NUM_THREADS")
CONFIG = """\
preamble: echo preamble ran
prepare: {partition: main, time: "10", cpus: 1, options: [--hold]}
train: {partition: main, time: "10", cpus: 1, nodes: NODES}
publish: {time: "10", cpus: 1}
"""


@pytest.fixture(scope="module")
def login():
    if reason := slurm_cluster.why_unavailable():
        pytest.skip(reason)
    fetch_trunks(["vgg16", "resnet18"], None)  # the cluster is offline
    with tempfile.TemporaryDirectory() as folder, slurm_cluster.cluster(Path(folder)) as login:
        yield login


def submit(login, root, nodes=1):
    """Submit, with the first job held; return the three jobs' ids."""
    (root / "cluster/slurm.yaml").write_text(CONFIG.replace("NODES", str(nodes)))
    return re.search(r"as jobs (.*);", login("stylezoo", "submit", cwd=root))[1].split(", ")


def drain(login):
    wait_for(lambda: time.sleep(1) or not login("squeue", "--noheader"), 600)


def test_a_two_node_job_is_requeued_and_builds_a_zoo(login, tmp_path):
    root = make_workspace(tmp_path / "it's a $zoo")
    with editing(root) as values:
        values["train"]["steps"] = 150
        values["launch"]["tracking"] = True
    prepare, array, _ = submit(login, root, nodes=2)
    assert "already submitted" in login("stylezoo", "submit", cwd=root, status=1)
    login("scontrol", "release", prepare)
    wait_for(lambda: any(len(each.events()) > 2 for each in Run.all(root / "runs")))
    login("scancel", "--batch", "--signal=USR1", array)  # what Slurm sends near the time limit
    wait_for(
        lambda: time.sleep(0.5) or "PENDING" in login("squeue", f"--jobs={array}", "--format=%T")
    )
    assert re.search(r"toy +pending +step \d+ of 150", login("stylezoo", "jobs", cwd=root))
    login("scontrol", "update", f"JobId={array}", "StartTime=now")
    drain(login)

    log = next(root.glob("build/slurm/*/logs/train-0.log")).read_text()
    assert re.search(r"(?s)preamble ran.*saved at step (\d+).*resuming at step \1 ", log), log
    assert re.search("toy +published +toy@v1", login("stylezoo", "jobs", cwd=root))
    zoo = Zoo(root / "zoo")
    assert zoo.config(zoo.index.find("toy"))["training"]["processes"] == 2
    assert "up to date" in run("dvc", "status", "dvc.yaml", cwd=root)
    assert not (root / "mlflow.db").exists()
    assert "nothing was submitted" in login("stylezoo", "submit", cwd=root)


def test_edits_while_waiting_change_nothing_and_a_failed_style_is_named(login, workspace):
    shutil.copy(workspace / STYLE, workspace / "art.jpg")
    with editing(workspace) as values:
        values["models"] = {
            "bad": {"style": STYLE, "learning_rate": 1e30},
            "good": {"style": "art.jpg"},
        }
    prepare, *_ = submit(login, workspace)
    photo().save(workspace / "art.jpg")
    with editing(workspace) as values:
        values["train"]["steps"] = 31
    login("scontrol", "release", prepare)
    drain(login)

    zoo = Zoo(workspace / "zoo")
    (config,) = map(zoo.config, zoo.index.entries)
    assert (config["name"], config["recipe"]["steps"]) == ("good", 30)
    assert config["style"]["sha256"] == sha256_file(workspace / STYLE)
    assert "train@good" in run("dvc", "status", "dvc.yaml", cwd=workspace)
    log = re.search("bad +failed +see (.*)", login("stylezoo", "jobs", cwd=workspace))[1]
    assert "NaN" in Path(log).read_text()

    submit(login, workspace)
    assert re.search("good +cancelled", login("stylezoo", "jobs", "--cancel", cwd=workspace))
    drain(login)


def test_doctor_runs_as_a_job_on_two_nodes_of_a_site_that_exports_nothing(login, workspace):
    fetch_trunks(["dinov2"], None)
    kept = [f"export {key}={shlex.quote(os.environ[key])}" for key in KEPT if key in os.environ]
    preamble = json.dumps("\n".join([*kept, "export GLOO_SOCKET_IFNAME=lo CUDA_VISIBLE_DEVICES="]))
    config = CONFIG.replace("NODES", "2").replace("echo preamble ran", preamble)
    (workspace / "cluster/slurm.yaml").write_text(config)
    report = login("stylezoo", "doctor", "--slurm", cwd=workspace, SBATCH_EXPORT="NONE")
    assert "ok   all-reduce: 2 ranks" in report and "ok   locks in the workspace" in report
    assert re.search(r"ok   training: [\d.]+ images/s", report) and "FAIL" not in report


def test_gpus_that_a_batch_cannot_use_are_refused_with_the_better_setting(workspace):
    config = workspace / "cluster/slurm.yaml"
    config.write_text(config.read_text().replace("gpus: 1", "gpus: 8"))
    output = run("stylezoo", "submit", "--dry-run", cwd=workspace, status=1)
    assert "6 of its job's 8 GPUs idle; set train.gpus" in output


def test_settings_are_read_as_they_were_meant(tmp_path, monkeypatch):
    config = CONFIG.replace("NODES", "1, options: [--mail-type=END,FAIL, --qos=a]")
    config = config.replace('partition: main, time: "10"', "partition: a,b, time: 10")
    (tmp_path / "slurm.yaml").write_text(f"{config}account: 0123\nscratch: $SCRATCH/x\npython: ~/p")
    monkeypatch.delenv("SCRATCH", raising=False)
    with pytest.raises(StylezooError, match=r"\$SCRATCH is not set"):
        read_cluster(tmp_path / "slurm.yaml")
    monkeypatch.setenv("SCRATCH", "/fast")
    read = read_cluster(tmp_path / "slurm.yaml")
    assert (read.account, read.scratch, read.python) == ("0123", "/fast/x", f"{Path.home()}/p")
    assert (read.train.partition, read.train.time) == ("a,b", "10")
    assert read.train.options == ["--mail-type=END,FAIL", "--qos=a"]


def test_a_dry_run_prints_valid_scripts_and_leaves_nothing(workspace, tmp_path):
    before = sorted((workspace / "build").rglob("*"))
    scripts = run("stylezoo", "submit", "--dry-run", cwd=workspace)
    assert re.findall(r"-- (\w+)\.sbatch", scripts) == ["prepare", "train", "publish"]
    assert "#SBATCH --gres=gpu:1\n" in scripts
    assert "# to train: toy (60 crops in all)" in scripts
    assert "# sbatch --parsable --dependency=afterany:$TRAIN_ID" in scripts
    (tmp_path / "all.sh").write_text(scripts)
    run("bash", "-n", tmp_path / "all.sh")
    assert sorted((workspace / "build").rglob("*")) == before


def test_a_setting_cannot_become_a_command(tmp_path):
    (tmp_path / "slurm.yaml").write_text(CONFIG.replace("NODES", "1") + 'account: "a\\ntouch x"')
    with pytest.raises(StylezooError, match="account"):
        read_cluster(tmp_path / "slurm.yaml")
