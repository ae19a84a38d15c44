"""Real processes: one rank and several, left alone, stopped and killed."""

import math
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial

import psutil
import pytest
import torch
from helpers import TOY, add_version, free_port, make_workspace, planned, run, start, tree, wait_for
from safetensors.torch import load_file

from stylezoo import StylezooError
from stylezoo.config.editing import editing
from stylezoo.config.plan import read_plan
from stylezoo.config.recipe import Recipe, with_defaults
from stylezoo.config.schema import merged
from stylezoo.config.workspace import Workspace
from stylezoo.data.stream import Photos, Stream
from stylezoo.evaluation.metrics import refuse_degenerate
from stylezoo.models import ARCHITECTURES
from stylezoo.pipeline.evaluate import evaluate
from stylezoo.pipeline.workspaces import add_models
from stylezoo.tracking.record import Run
from stylezoo.tracking.replay import replay
from stylezoo.tracking.store import Store
from stylezoo.training.crops import jittered, painting_crops
from stylezoo.training.optimizer import Optimizer, orthogonalize
from stylezoo.training.sharing import Team
from stylezoo.training.step import Trainer, batches, new_network

TRAIN = ("env", "CUDA_VISIBLE_DEVICES=", "stylezoo", "stage", "train", "toy")  # on CPU ranks


def run_of(workspace):
    return Run.of(workspace.runs, "toy", read_plan(workspace.plan("toy")))


def weights(workspace):
    return load_file(workspace.model("toy") / "model.safetensors")


def launch_settings(root, **settings):
    with editing(root) as values:
        values["launch"].update(settings)


def trainer_for(workspace, device, **settings):
    recipe = Recipe.model_validate(with_defaults(merged(TOY, {"precision": "float32"}, settings)))
    photos = Photos(planned(workspace).shards("coco"), "train")
    trainer = Trainer(recipe, photos.squares(64, 1).to(device), photos)
    return trainer, trainer.stream


def test_adam_is_torchs():
    ours, theirs = torch.nn.Linear(4, 3), torch.nn.Linear(4, 3)
    theirs.load_state_dict(ours.state_dict())
    mine = Optimizer(ours, muon=False, dtype=torch.float32)
    reference = torch.optim.Adam(theirs.parameters(), 0.01, (0.9, 0.99), 1e-6)
    for _ in range(5):
        for parameter in theirs.parameters():
            parameter.grad = torch.randn_like(parameter)
        mine.step(torch.cat([theirs.weight.grad.flatten(), theirs.bias.grad]), torch.tensor(0.01))
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_weight_decay_shrinks_muons_kernels_alone():
    layer = torch.nn.Conv2d(8, 8, 1)
    weight, bias = layer.weight.clone(), layer.bias.clone()
    Optimizer(layer, True, torch.float32, weight_decay=0.5).step(torch.zeros(72), torch.tensor(0.1))
    torch.testing.assert_close((layer.weight, layer.bias), (weight * (1 - 0.4 * 0.5), bias))


@pytest.mark.parametrize("muon", [True, False])
def test_a_centered_step_keeps_each_wide_filters_answer_to_a_level_input(muon):
    torch.manual_seed(0)
    layers = torch.nn.ModuleList([torch.nn.Conv2d(n, 8, 3, bias=False) for n in (8, 3)])
    before = [layer.weight.detach().clone() for layer in layers]
    optimizer = Optimizer(layers, muon, torch.float32, centered=True)
    optimizer.step(torch.randn(8 * 11 * 9) + 1, torch.tensor(0.1))
    wide, narrow = (layer.weight.detach() - old for layer, old in zip(layers, before, strict=True))
    assert wide.norm() > 0.5
    assert wide.sum((1, 2, 3)).abs().max() < 1e-5
    assert narrow.sum((1, 2, 3)).abs().min() > 0.1  # brightness is a feature of an image


def test_crops_are_cut_where_the_dice_say():
    image = torch.rand(1, 3, 40, 40)
    assert torch.equal(jittered(image, 32, torch.tensor([0.3, 0.99])), image[..., 2:34, 7:39])
    corner, mirrored = painting_crops(image, 32, torch.tensor([[0.5, 0, 1, 1], [0.5, 1, 0, 0]]))
    torch.testing.assert_close(corner, image[0, :, 8:, :32], atol=1e-4, rtol=0)
    torch.testing.assert_close(mirrored, image[0, :, :32, 8:].flip(2), atol=1e-4, rtol=0)


def test_the_critic_learns_to_tell_pictures_from_the_painting(workspace):
    trainer, _ = trainer_for(workspace, "cpu", steps=12)
    *_, last = (trainer.take_means() for _ in trainer.steps())
    assert last["critic_own"] < math.log(4) / 2  # guessing costs ln 2 for each of the two


def test_a_draft_trains_as_if_the_refining_terms_had_no_weight(workspace):
    drafting, stream = trainer_for(workspace, "cpu", preset="balanced", steps=4, draft=0.5)
    plain, _ = trainer_for(workspace, "cpu", steps=4, draft=0, loss={"steady": 0})
    for trainer in (drafting, plain):
        trainer.step(0, *stream[0])
    assert drafting.take_means() == plain.take_means()
    torch.testing.assert_close(drafting.state(), plain.state(), atol=0, rtol=0)


def test_a_term_is_averaged_over_the_steps_that_had_it(workspace):
    (each, _), (whole, _) = (
        trainer_for(workspace, "cpu", preset="balanced", steps=3, draft=0.7) for _ in range(2)
    )
    steps = [each.take_means() for _ in each.steps()]
    assert [{"edge", "depth", "steady"} <= step.keys() for step in steps] == [False, False, True]
    list(whole.steps())
    means = whole.take_means()
    assert means["depth"] == steps[2]["depth"]
    assert means["style"] == pytest.approx(sum(step["style"] for step in steps) / 3)


def test_batch_norm_with_steady_is_refused_on_several_ranks(workspace, monkeypatch):
    trainer, stream = trainer_for(workspace, "cpu")
    monkeypatch.setitem(ARCHITECTURES, "brush", ARCHITECTURES["fine"])
    with pytest.raises(StylezooError, match=r"set loss\.steady to 0"):
        Trainer(trainer.recipe, stream.photos.squares(64, 1), stream.photos, team=Team(0, 2))


def test_the_stream_magnifies_some_crops_and_flattens_others(workspace):
    photos = Photos(planned(workspace).shards("coco"), "train")

    def detail(**variety):
        stream = Stream(photos, batch=16, crop=64, seed=0, noisy=False, **variety)
        return stream[0][0].float().diff(dim=3).abs().mean((1, 2, 3))

    plain, half_flat = detail(), detail(flat=0.5)
    assert detail(zoom=4).mean() < 0.8 * plain.mean()
    assert 4 <= (half_flat == plain).sum() <= 12 and half_flat[half_flat != plain].max() < 2


@pytest.mark.parametrize("shape", [(2, 8, 40), (2, 40, 8)])
def test_muon_is_near_the_polar_factor(shape):
    torch.manual_seed(0)
    matrices = torch.randn(shape)
    u, _, vt = torch.linalg.svd(matrices, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalize(matrices) - u @ vt, 2).max() < 0.35


@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "balanced"},
        {"kind": "coarse"},
        {"kind": "coarse", "preset": "durand"},
        {"kind": "fine"},
    ],
)
def test_a_step_never_reads_a_value_on_the_host(workspace, settings, monkeypatch):
    """The meta device holds no values, so any read would raise. CUDA graphs need the same."""
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # meta has none
    trainer, stream = trainer_for(workspace, "meta", **settings)
    for step in (0, trainer.recipe.steps - 1):  # in the draft, and after it
        trainer.step(step, *stream[step])
    assert trainer.sums.is_meta


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_cuda_graph_takes_the_same_steps_as_eager_mode(workspace):
    (graphed, stream), (eager, _) = (
        trainer_for(workspace, "cuda", preset="balanced", crop=80, steps=16) for _ in range(2)
    )
    for step in range(16):
        graphed.step(step, *stream[step])
        eager.step(step, *stream[step])
        eager.release()
    assert graphed.graphed and not eager.graphed
    torch.testing.assert_close(graphed.sums, eager.sums, rtol=0.02, atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "ranks"),
    [
        ({"batch": 3, "jitter": 16}, 2),
        ({"batch": 2, "kind": "fine", "data": "coco", "preset": "durand", "zoom": 1}, 3),
    ],
    ids=["uneven shares", "batch norm and a spare rank"],
)
def test_several_ranks_give_the_weights_of_one(tmp_path, settings, ranks):
    alone, shared = (
        planned(
            make_workspace(tmp_path / name),
            steps=3,
            precision="float32",
            learning_rate=1e-3,
            **settings,
        )
        for name in ("alone", "shared")
    )
    run(*TRAIN, cwd=alone.root)
    launch_settings(shared.root, processes=ranks)
    run(*TRAIN, cwd=shared.root)
    assert run_of(shared).events()[1]["tags"]["processes"] == ranks
    untrained = new_network(alone.recipes["toy"], torch.rand(1, 3, 8, 8)).state_dict()
    ours, theirs = weights(shared), weights(alone)
    torch.testing.assert_close(ours, theirs, atol=5e-4, rtol=1e-4)
    for key in (key for key, x in theirs.items() if x.ndim == 4):
        assert (ours[key] - theirs[key]).norm() < 0.02 * (theirs[key] - untrained[key]).norm()


def test_a_fine_modules_ranks_find_the_gradients_of_one(workspace):
    """Batch norm with a critic. Weights can't be compared: Adam's first step is a mere sign."""
    alone, stream = trainer_for(workspace, "cpu", kind="fine", batch=3)
    barrier, parts = threading.Barrier(2, timeout=60), {}

    def total(rank, x):
        parts[rank] = x.detach()
        barrier.wait()
        both = parts[0] + parts[1]
        barrier.wait()
        return both

    style, teams = stream.photos.squares(64, 1), (Team(n, 2, partial(total, n)) for n in range(2))
    ranks = [Trainer(alone.recipe, style, stream.photos, team=team) for team in teams]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda rank: rank.step(0, *rank.stream[0]), ranks))
    alone.step(0, *stream[0])

    def momenta(trainer):
        return {key: x for key, x in trainer.state().items() if key.startswith("optimizer.")}

    assert "optimizer.critic.mean" in momenta(alone)
    for key, expected in momenta(alone).items():
        assert (momenta(ranks[1])[key] - expected).norm() < 0.01 * expected.norm(), key


def test_a_job_with_fewer_ranks_than_it_asked_for_stops(workspace):
    planned(workspace)
    one_rank = ["torchrun", f"--master-port={free_port()}", "--no-python", *TRAIN]
    assert "asked for 2 ranks and got 1" in run(*one_rank, "--processes=2", cwd=workspace, status=1)
    assert "asked for 64 GPUs" in run(*TRAIN, "--gpus=64", cwd=workspace, status=1)


def test_a_killed_run_resumes_to_the_same_weights_and_the_same_mlflow_run(tmp_path):
    calm, rough = (planned(make_workspace(tmp_path / name), steps=80) for name in ("calm", "rough"))
    run(*TRAIN, cwd=calm.root)
    launch_settings(rough.root, checkpoint_seconds=0.3)
    with start(*TRAIN, cwd=rough.root) as process:
        wait_for(lambda: run_of(rough).checkpoint.exists() and len(run_of(rough).events()) > 5)
        process.kill()
    with run_of(rough).record.open("a") as record:
        record.write('{"type": "tra')
    store = Store(rough.root)
    replay(store, run_of(rough))

    saved = run_of(rough).checkpoint.read_bytes()
    full_disk = run("bash", "-c", 'ulimit -f 500; exec "$@"', "-", *TRAIN, cwd=rough.root, status=1)
    assert "cannot write" in full_disk and "Traceback" not in full_disk
    assert run_of(rough).checkpoint.read_bytes() == saved

    assert "resuming at step" in run(*TRAIN, cwd=rough.root)
    torch.testing.assert_close(weights(rough), weights(calm), atol=0, rtol=0)
    replay(store, run_of(rough))
    (tracked,) = store.client.search_runs([store.experiment])
    history = store.client.get_metric_history(tracked.info.run_id, "train/total")
    assert (tracked.info.status, sorted(m.step for m in history)) == (
        "FINISHED",
        list(range(4, 81, 4)),
    )
    assert not run_of(planned(rough.root, seed=1)).folder.exists()


@pytest.mark.parametrize("fault", ["rank killed", "stage killed", "stage stopped"])
def test_a_job_ends_promptly_and_leaves_no_orphan(workspace, fault):
    ready = planned(workspace, steps=4000)
    launch_settings(workspace, processes=2, checkpoint_seconds=600 if "stopped" in fault else 0)
    with start(*TRAIN, cwd=workspace) as stage:
        wait_for(lambda: len(run_of(ready).events()) > 2 or run_of(ready).checkpoint.exists())
        family = psutil.Process(stage.pid).children(recursive=True)
        victim = family[-1] if "rank" in fault else stage
        victim.send_signal(signal.SIGTERM if "stopped" in fault else signal.SIGKILL)
        output = stage.communicate(timeout=60)[0]
    wait_for(lambda: not any(p.is_running() and p.status() != "zombie" for p in family), 20)
    assert stage.returncode and run_of(ready).checkpoint.exists() and not run_of(ready).finished
    assert {
        "rank killed": "a rank died",
        "stage killed": "is gone",
        "stage stopped": "stopped and saved",
    }[fault] in output


@pytest.mark.parametrize("processes", [1, 2])
def test_a_nan_loss_ends_in_one_message_and_saves_nothing_bad(workspace, processes):
    ready = planned(workspace, learning_rate=1e30)
    launch_settings(workspace, checkpoint_seconds=0, processes=processes)
    add_version(ready.zoo, "toy")
    before = tree(ready.zoo)
    output = run(*TRAIN, cwd=workspace, status=1)
    assert output.count("NaN") == 1 and "Traceback" not in output
    assert "learning_rate" in output.splitlines()[-1]
    assert run_of(ready).events()[-1]["status"] == "FAILED"
    for path in ready.runs.rglob("*.safetensors"):
        assert all(x.isfinite().all() for x in load_file(path).values())
    assert "not been trained" in run("stylezoo", "stage", "publish", "toy", cwd=workspace, status=1)
    assert tree(ready.zoo) == before


def test_a_silent_tracking_server_loses_nothing(workspace):
    ready = planned(workspace, steps=5)
    launch_settings(workspace, tracking=True)
    with socket.create_server(("127.0.0.1", 0)) as silent:  # accepts, and never answers
        uri = f"http://127.0.0.1:{silent.getsockname()[1]}"
        output = run(
            *TRAIN, cwd=workspace, MLFLOW_TRACKING_URI=uri, MLFLOW_HTTP_REQUEST_TIMEOUT="1"
        )
    assert "run `stylezoo sync`" in output and run_of(ready).finished
    assert not (workspace / "mlflow.db").exists()
    run("stylezoo", "sync", cwd=workspace)
    store = Store(workspace)
    (tracked,) = store.client.search_runs([store.experiment])
    assert len(store.client.get_metric_history(tracked.info.run_id, "train/style")) == 5


def test_a_model_starts_from_a_pinned_parent(workspace):
    entry, _ = add_version(Workspace(workspace).zoo, "old", architecture="fire", seed=7)
    style = workspace / Workspace(workspace).labels["toy"].style
    add_models(Workspace(workspace), {"child": style}, {"kind": "generator", "parent": "old"})
    recipe = Workspace(workspace).recipes["child"]
    assert (recipe.parent, recipe.parent_sha256) == ("old@v1", entry.sha256)
    handed_down = load_file(Workspace(workspace).zoo / "old/v1/model.safetensors")
    for architecture, layers in (("fire", len(handed_down)), ("brush", 38)):
        ready = planned(workspace, parent="old@v1", architecture=architecture)
        parent = (ready.plan("toy") / "parent.safetensors").read_bytes()
        started = new_network(ready.recipes["toy"], torch.rand(1, 3, 8, 8), parent).state_dict()
        shared = started.keys() & handed_down.keys()
        assert len(shared) == layers
        assert all(torch.equal(started[key], handed_down[key]) for key in shared)
    with pytest.raises(StylezooError, match="johnson network and its parent old@v1 a fire one"):
        planned(workspace, architecture="johnson")
    with pytest.raises(StylezooError, match="not the pinned"):
        planned(workspace, parent_sha256="0" * 64)


def test_a_failed_model_is_not_published(workspace):
    ready = planned(workspace, steps=1, learning_rate=1e-9)
    run(*TRAIN, cwd=workspace)
    with pytest.raises(StylezooError, match="not published: its output is one flat colour"):
        evaluate(ready, "toy")
    with pytest.raises(StylezooError, match="not finite"):
        refuse_degenerate("toy", torch.full((1, 3, 4, 4), torch.nan))


@pytest.mark.filterwarnings("ignore:.*pin_memory")
def test_a_gpus_loader_workers_give_the_streams_batches_in_order(workspace, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    _, stream = trainer_for(workspace, "cpu")
    loader = batches(stream, range(3, 8), torch.device("cuda"))
    assert loader.num_workers > 0
    torch.testing.assert_close([list(x) for x in loader], [list(stream[n]) for n in range(3, 8)])
