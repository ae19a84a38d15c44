import io
import zipfile

import pytest
import torch
from helpers import encoded, gap, photo, run, stages_run, tree
from hypothesis import given
from hypothesis import strategies as st
from webdataset.tariterators import group_by_keys, tar_file_expander

from stylezoo import StylezooError
from stylezoo.config.editing import editing
from stylezoo.config.params import Pointer
from stylezoo.config.workspace import Workspace
from stylezoo.data import sharding
from stylezoo.data.download import download
from stylezoo.data.manifest import read_manifest
from stylezoo.data.stream import Photos, Stream
from stylezoo.files import sha256_file
from stylezoo.images.io import load_image
from stylezoo.pipeline.prepare import prepare

FILES = {f"été {n}/img.v{n}.JPG": encoded(photo(100 + 9 * n, 80)) for n in range(9)}


def folder_of(path, files):
    for name, data in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(data)
    return path


def zip_of(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def shard(train, out, held_out=None):
    return sharding.make_shards(
        train, held_out or train, out, held_out_count=2, short_side=72, credit=""
    )


def jpegs(folder, shards):
    """The photos as webdataset's own reader sees them."""
    streams = [
        {"url": "", "stream": io.BytesIO((folder / each.file).read_bytes())} for each in shards
    ]
    return [sample["jpg"] for sample in group_by_keys(tar_file_expander(streams))]


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    shard(folder_of(root / "in", FILES), root / "out")
    return Photos(root / "out", "train")


def test_a_folder_and_its_zip_give_the_same_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(sharding, "PHOTOS_PER_SHARD", 3)
    manifest = shard(folder_of(tmp_path / "in", FILES), tmp_path / "100% #1?")
    shard(zip_of(tmp_path / "in.zip", dict(reversed(FILES.items()))), tmp_path / "b")
    assert tree(tmp_path / "100% #1?") == tree(tmp_path / "b")
    assert [each.photos for each in manifest.train] == [3, 3, 1]
    ours, theirs = Photos(tmp_path / "100% #1?", "train"), jpegs(tmp_path / "b", manifest.train)
    assert [gap(ours[n], load_image(io.BytesIO(x))).max() for n, x in enumerate(theirs)] == [0] * 7


def test_held_out_photos_never_reach_training_under_any_name(tmp_path):
    copies = {f"copy{n}.jpg": data for n, data in enumerate(FILES.values())}
    train, held_out = folder_of(tmp_path / "a", FILES | copies), folder_of(tmp_path / "b", copies)
    manifest = shard(train, tmp_path / "out", held_out)
    trained, held = (jpegs(tmp_path / "out", each) for each in (manifest.train, manifest.held_out))
    assert (len(trained), len(held), set(trained) & set(held)) == (14, 2, set())


def test_broken_photos_are_listed_with_the_reason_and_junk_is_ignored(tmp_path):
    bad = {"cut.jpg": encoded(photo())[:1500], "text.png": b"hi", "dot.png": encoded(photo(1, 1))}
    junk = {".DS_Store": b"", "._a.jpg": b"x", "Thumbs.db": b"x", "__MACOSX/b.jpg": b"x"}
    rejected = shard(folder_of(tmp_path / "in", FILES | bad | junk), tmp_path / "out").rejected
    assert list(rejected) == ["in/cut.jpg", "in/dot.png", "in/text.png"]
    assert "truncated" in rejected["in/cut.jpg"]
    assert "not an image" in rejected["in/text.png"]


@pytest.mark.parametrize("files", [{"notes.txt": b""}, {"a.jpg": b"broken"}])
def test_an_empty_source_is_named_and_leaves_nothing(tmp_path, files):
    with pytest.raises(StylezooError, match=r"holiday .*no .*photo"):
        shard(folder_of(tmp_path / "holiday", files), tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["holiday"]


def test_a_shard_cut_at_a_header_is_named(tmp_path):
    shard(folder_of(tmp_path / "in", FILES), tmp_path / "out")
    offset = Photos(tmp_path / "out", "train").spans[3][1] - 512
    path = tmp_path / "out" / "train-00000.tar"
    path.write_bytes(path.read_bytes()[:offset])
    with pytest.raises(StylezooError, match=r"train-00000\.tar is missing or damaged"):
        Photos(tmp_path / "out", "train")


@given(batch=st.integers(1, 6), ranks=st.integers(1, 8), step=st.integers(0, 50))
def test_any_number_of_ranks_sees_the_same_global_batch(photos, batch, ranks, step):
    settings = {"batch": batch, "crop": 80, "seed": 3, "noisy": True}
    whole = Stream(photos, **settings)[step]
    streams = [Stream(photos, **settings, rank=rank, ranks=ranks) for rank in range(ranks)]
    assert sum(stream.share for stream in streams) == pytest.approx(1)
    for rank, stream in enumerate(streams):
        for part, everything in zip(stream[step], whole, strict=True):
            assert torch.equal(part, everything[rank::ranks] if stream.share else everything[:1])


@pytest.mark.parametrize(
    "layouts",
    [
        {"train2017.zip": "train2017/{:012d}.jpg", "val2017.zip": "val2017/{:012d}.jpg"},
        {f"DIV2K_{split}_HR.zip": f"DIV2K_{split}_HR/{{:04d}}.png" for split in ("train", "valid")},
    ],
)
def test_official_archives_are_downloaded_once_and_sharded(workspace, server, layouts):
    for index, (name, member) in enumerate(layouts.items()):
        files = {
            member.format(n): encoded(photo(99 + n, 70 + index), "PNG") for n in range(4 - index)
        }
        sha256 = sha256_file(zip_of(server.folder / name, files))
        (workspace / f"{index}.yaml").write_text(
            f"url: {server.url}/{name}\nsha256: '{sha256}'\ncredit: Us"
        )
    with editing(workspace) as values:
        values["data"]["coco"] = {"train": "0.yaml", "held_out": "1.yaml"}
    for _ in range(2):
        prepare(Workspace(workspace), "coco")
    manifest = read_manifest(workspace / "build/data/coco")
    assert (manifest.train[0].photos, manifest.held_out[0].photos, manifest.credit) == (4, 3, "Us")
    assert len(server.requests) == 2


def test_a_cut_download_resumes(tmp_path, server):
    (server.folder / "a.zip").write_bytes(bytes(range(256)) * 1000)
    pointer = Pointer(url=f"{server.url}/a.zip", sha256=sha256_file(server.folder / "a.zip"))
    server.cut_after = 2**17
    with pytest.raises(StylezooError, match=r"a\.zip.*run again to resume"):
        download(pointer, tmp_path / "down")
    assert sha256_file(download(pointer, tmp_path / "down")) == pointer.sha256
    assert server.requests[1] == ("/a.zip", "bytes=131072-")


def test_a_download_names_its_own_user_agent(tmp_path, server):
    def reply(handler):
        server.requests.append(handler.headers["User-Agent"])
        handler.send_error(403)

    server.replies.append(reply)
    with pytest.raises(StylezooError, match="403"):
        download(Pointer(url=f"{server.url}/a.jpg", sha256="0" * 64), tmp_path)
    assert server.requests[-1].startswith("stylezoo")


def test_dvc_notices_a_change_inside_a_linked_subfolder(workspace, tmp_path):
    def sharded():
        stages = stages_run(run("dvc", "repro", "prepare@coco", cwd=workspace))
        manifest = read_manifest(workspace / "build/data/coco")
        return stages, sum(shard.photos for shard in manifest.train + manifest.held_out)

    (tmp_path / "trip").mkdir()
    (tmp_path / "trip/loop").symlink_to(workspace / "photos")
    (workspace / "photos/trip").symlink_to(tmp_path / "trip")
    assert sharded() == (["check", "prepare@coco"], 7)
    assert sharded() == (["check"], 7)
    photo(name="owl").save(tmp_path / "trip/owl.png")
    assert sharded() == (["check", "prepare@coco"], 8)


def test_a_wrong_hash_is_named_and_a_users_file_is_kept(tmp_path, server):
    (server.folder / "a.zip").write_text("theirs")
    pointer = Pointer(url=f"{server.url}/a.zip", sha256="0" * 64)
    with pytest.raises(StylezooError, match=r"a\.zip was downloaded with sha256"):
        download(pointer, tmp_path)
    assert not (tmp_path / "a.zip").exists()
    (tmp_path / "a.zip").write_text("mine")
    pointer = Pointer(url=pointer.url, sha256=sha256_file(server.folder / "a.zip"))
    assert download(pointer, tmp_path).read_text() == "theirs"
    assert (tmp_path / "a.zip").read_text() == "mine"
