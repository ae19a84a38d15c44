import importlib

import pytest
from helpers import ROOT, run


@pytest.fixture
def ablation(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "pipelines" / "experiments")
    return importlib.import_module("ablation")


def test_an_arm_meets_the_control_at_its_own_style_distance_or_not_at_all(ablation):
    controls = [{"style_left": 0.4, "error": 1.0}, {"style_left": 0.1, "error": 3.0}]
    assert ablation.control_at("style_left", 0.2, controls, "error") == pytest.approx(2)
    assert ablation.control_at("style_left", 0.5, controls, "error") is None


def test_dvc_has_a_stage_for_every_arm(ablation):
    listed = run("dvc", "stage", "list", "--name-only", "pipelines/experiments/dvc.yaml", cwd=ROOT)
    assert all(f"arm@{arm}" in listed for arm in ablation.PARAMS["arms"])
