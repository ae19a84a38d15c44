"""Other people's shards as a source, ours in the stock reader, and the cost before the work."""

import io
import re
import shutil
import tarfile
from types import SimpleNamespace

import pytest
import webdataset
from helpers import encoded, gap, photo, run, stages_run, start, tree

from stylezoo import StylezooError
from stylezoo.config.editing import editing
from stylezoo.config.workspace import Workspace
from stylezoo.data.manifest import read_manifest
from stylezoo.data.stream import Photos
from stylezoo.pipeline.check import check
from stylezoo.pipeline.costs import costs_of
from stylezoo.pipeline.prepare import prepare
from stylezoo.pipeline.slurm.snapshot import Submission, take_snapshot
from stylezoo.pipeline.slurm.steps import prepare_submission
from stylezoo.zoo.store import Zoo

FORMATS = {"jpg": "JPEG", "png": "PNG", "webp": "WEBP"}
WIDTHS = range(70, 82)  # each photo's tells it from the others


def img2dataset(folder):
    folder.mkdir(exist_ok=True)
    for shard in range(3):
        with tarfile.open(folder / f"{shard:05d}.tar", "w") as tar:
            for width in WIDTHS[4 * shard : 4 * shard + 4]:
                suffix = [*FORMATS][width % 3]
                fields = {"json": b"{}", "mask.png": encoded(photo(40, 40), "PNG"), "txt": b"a cat"}
                for field, data in (
                    fields | {suffix: encoded(photo(width), FORMATS[suffix])}
                ).items():
                    member = tarfile.TarInfo(f"{width:09d}.{field}")
                    member.size = len(data)
                    tar.addfile(member, io.BytesIO(data))
        (folder / f"{shard:05d}.parquet").write_bytes(b"PAR1")
        (folder / f"{shard:05d}_stats.json").write_text("{}")
    photo(50, 50).save(folder / "preview.jpg")
    return folder


def with_source(root, source, shards=None):
    if shards:
        (root / source).write_text(f"shards: '{shards}'\n")
    with editing(root) as values:
        values["data"]["coco"] = {"train": source, "held_out": source, "held_out_count": 2}
    return Workspace(root)


def widths(workspace):
    splits = (Photos(workspace.shards("coco"), split) for split in ("held_out", "train"))
    return [photos[index].width for photos in splits for index in range(len(photos))]


def test_a_folder_a_glob_braces_and_urls_give_the_same_shards(workspace, server):
    img2dataset(workspace / "cc")
    img2dataset(server.folder)
    prepare(ready := with_source(workspace, "cc"), "coco")
    assert widths(ready) == list(WIDTHS)
    expected = tree(ready.shards("coco"))
    remote = f"{server.url}/{{00000..00002}}.tar"
    for pattern in ("cc/*", "cc/0000{0..2}.tar", remote, remote):
        prepare(with_source(workspace, "cc.yaml", pattern), "coco")
        assert tree(ready.shards("coco")) == expected
    assert len(server.requests) == 3


def test_a_backup_among_photos_is_no_webdataset(workspace):
    prepare(ready := Workspace(workspace), "coco")
    before = tree(ready.shards("coco"))
    backup = shutil.make_archive("backup", "tar", workspace / "photos")
    shutil.move(backup, workspace / "photos")
    prepare(ready, "coco")
    assert tree(ready.shards("coco")) == before


@pytest.mark.parametrize("cut", ["in a file", "at a header", "in a header", "to nothing"])
def test_a_truncated_shard_is_named(workspace, cut):
    path = img2dataset(workspace / "cc") / "00001.tar"
    with tarfile.open(path) as tar:
        header = tar.getmembers()[7].offset
    length = {"in a file": header + 600, "at a header": header, "in a header": header + 9}
    path.write_bytes(path.read_bytes()[: length.get(cut, 0)])
    with pytest.raises(StylezooError, match=r"00001\.tar is truncated"):
        prepare(ready := with_source(workspace, "cc"), "coco")
    assert not ready.shards("coco").exists()


@pytest.mark.parametrize(
    ("source", "shards", "message"),
    [
        ("cc/{00000..00002}.tar", None, r'a \.yaml file that holds `shards: "cc/\{00000'),
        ("cc.yaml", "cc/{00000..00003}.tar", r"there is no shard .*00003\.tar"),
        ("cc.yaml", "cc/{0..999999999999}.tar", "over 100,000 shards"),
        ("cc.yaml", "pipe://cat a.tar", "local or at an http"),
    ],
)
def test_a_wrong_pattern_names_its_fix(workspace, source, shards, message):
    img2dataset(workspace / "cc")
    with pytest.raises(StylezooError, match=message):
        check(with_source(workspace, source, shards))


def test_dvc_publishes_from_shards_and_notices_a_new_one(workspace):
    shutil.move(img2dataset(workspace / "cc") / "00002.tar", "later.tar")
    ready = with_source(workspace, "cc.yaml", "cc/*.tar")
    run("dvc", "repro", cwd=workspace)
    zoo = Zoo(ready.zoo)
    assert zoo.config(zoo.index.find("toy"))["data"]["photos"] == 6
    shutil.move("later.tar", workspace / "cc/00002.tar")
    assert "prepare@coco" in stages_run(run("dvc", "repro", "prepare@coco", cwd=workspace))
    assert widths(ready) == list(WIDTHS)


def test_a_submission_notices_a_shard_that_was_added_meanwhile(workspace, tmp_path):
    shutil.move(img2dataset(workspace / "cc") / "00002.tar", "later.tar")
    ready, folder = with_source(workspace, "cc.yaml", "cc/*.tar"), tmp_path / "snapshot"
    sources = take_snapshot(ready, folder, ["toy"], set())
    Submission(workspace="", models=[], training=[], settings={}, sources=sources, jobs={}).save(
        folder
    )
    prepare_submission(Workspace(folder))
    assert widths(Workspace(folder)) == list(WIDTHS[:8])
    shutil.move("later.tar", workspace / "cc/00002.tar")
    with pytest.raises(StylezooError, match="has changed since it was submitted"):
        prepare_submission(Workspace(folder))


def test_the_stock_reader_takes_our_shards(workspace, monkeypatch):
    prepare(ready := Workspace(workspace), "coco")
    monkeypatch.chdir(ready.shards("coco"))
    files = [shard.file for shard in read_manifest(ready.shards("coco")).train]
    theirs = list(webdataset.WebDataset(files, shardshuffle=False).decode("pil").to_tuple("jpg"))
    ours = Photos(ready.shards("coco"), "train")
    assert [gap(ours[n], image).max() for n, (image,) in enumerate(theirs)] == [0] * len(ours)


def test_the_estimate_of_the_shards_is_near_their_size(workspace):
    ready = Workspace(workspace)
    estimate = costs_of(ready, ["toy"]).disk[workspace] / 2
    prepare(ready, "coco")
    assert 0.3 < estimate / sum(map(len, tree(ready.shards("coco")).values())) < 3
    assert costs_of(ready, ["toy"]).disk[workspace] == 0


def test_the_full_profile_tells_its_cost_and_a_small_disk_is_refused(workspace, monkeypatch):
    with editing(workspace) as values:
        values["models"], values["data"] = {}, {}
    with start("stylezoo", "profile", "full", cwd=workspace) as process:
        told = process.communicate()[0]  # its status depends on this machine's disk
    assert re.search(r"to download: 24\.\d GB\ndisk needed: about 3\d\.\d GB\n.*udnie", told)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**10))
    with pytest.raises(StylezooError, match=r"needs about 3\d\.\d GB .* has 10\.0 GB free"):
        check(Workspace(workspace))
    assert not (workspace / "downloads").exists()


def test_a_download_of_uncounted_photos_still_reserves_room_for_their_shards(workspace):
    (workspace / "far.yaml").write_text(
        f"{{url: http://127.0.0.1/a.zip, sha256: {'a' * 64}, bytes: 900}}"
    )
    costs = costs_of(ready := with_source(workspace, "far.yaml"), ["toy"])
    assert (costs.disk[ready.downloads], costs.disk[workspace]) == (900, 1800)
