"""`push` and `--zoo hf://…`, with the real client and a stand-in for the Hub."""

import json
import re
import shutil
import sys
import threading
from pathlib import Path

import pytest
from helpers import add_version, free_port, gap, photo, run, start, tree
from hub_server import READER, WRITER, Hub, Repository
from ruamel.yaml import YAML

import stylezoo
from stylezoo import StylezooError
from stylezoo.images.io import load_image
from stylezoo.zoo import writing
from stylezoo.zoo.hub.card import hub_card
from stylezoo.zoo.hub.merging import Merged
from stylezoo.zoo.index import FILES, Index
from stylezoo.zoo.store import Zoo

NAME = "someone/styles"
ADDRESS = f"hf://{NAME}"
MINE, THEIRS = Path("zoo"), Path("theirs")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with Hub() as running:
        for key, value in running.environment(tmp_path / "hf", WRITER).items():
            monkeypatch.setenv(key, value)
        yield running


def push(*options, status=0, **env):
    """In a process of its own, since the client reads its endpoint when it is imported."""
    output = run("stylezoo", "push", ADDRESS, *options, status=status, **env)
    assert not status or re.fullmatch(r"stylezoo: .*\n", output), output
    return output


def index_on(hub):
    return Index.parse(hub.repositories[NAME].files["index.json"], "the stand-in")


def refs(index):
    return sorted(entry.ref for entry in index.entries)


def front_matter(card):
    return YAML(typ="safe").load(card.split("---\n")[1])


def test_a_pushed_zoo_is_private_holds_no_stray_file_and_paints_the_same(hub):
    add_version(MINE, "a", "fire")
    listed = {path.as_posix(): data for path, data in tree(MINE).items()}
    for stray in (".env", "README.md", "a/v1/holiday.jpg", "a/v7/model.safetensors"):
        (MINE / stray).parent.mkdir(exist_ok=True)
        (MINE / stray).write_text("A secret")
    before = tree(MINE)
    assert "it is private" in push() and tree(MINE) == before
    files = hub.repositories[NAME].files
    assert files.keys() == listed.keys() | {"README.md", ".gitattributes"}  # nor a shipped model
    assert all(files[path] == data for path, data in listed.items())
    card = files["README.md"].decode()
    assert "secret" not in card and front_matter(card)["library_name"] == "stylezoo"

    assert "hf auth login" in run("stylezoo", "list", "--zoo", ADDRESS, status=1, HF_TOKEN="")
    photo().save("photo.jpg")
    snippet = re.search(r"```python\n(.*?)```", card, re.DOTALL)[1].replace("painted.jpg", "b.png")
    run(sys.executable, "-c", snippet, HF_TOKEN=READER)
    assert gap(load_image("b.png"), stylezoo.load("a", MINE)("photo.jpg")).max() == 0


def test_only_a_new_repository_is_made_public_and_only_when_asked(hub):
    add_version(MINE, "a")
    assert "it is public" in push("--public")
    assert "all 1 versions" in run("stylezoo", "verify", "--zoo", ADDRESS, HF_TOKEN="")
    hub.repositories[NAME].private = True
    assert "it is private" in push("--public") and hub.repositories[NAME].private


def test_a_later_push_sends_only_what_changed(hub):
    add_version(MINE, "a")
    push()
    repository = hub.repositories[NAME]
    assert "already up to date" in push() and len(repository.commits) == 2
    add_version(MINE, "a", seed=1)
    repository.commit({"a/v1/preview.jpg": None, "notes.txt": b"Mine"})
    assert "added a@v2\na@v2 is the champion" in push()
    assert hub.calls.count("blob") == 2 and repository.files["notes.txt"] == b"Mine"
    assert "all 2 versions" in run("stylezoo", "verify", "--zoo", ADDRESS)
    pinned = run("stylezoo", "list", "--json", "--zoo", f"{ADDRESS}@{2:040x}")
    assert [model["versions"] for model in json.loads(pinned)] == [[1]]


def test_a_withdrawal_reaches_the_repository_and_a_stale_copy_cannot_undo_it(hub):
    for seed in (0, 1):
        add_version(MINE, "a", seed=seed)
    push()
    shutil.copytree(MINE, THEIRS)
    writing.withdraw(MINE, "a@v2")
    assert "withdrew a@v2" in push()
    assert "a@v2 was withdrawn there" in push("--zoo", THEIRS)
    files = hub.repositories[NAME].files
    assert [path for path in files if "v2" in path] == ["a/v2/withdrawn.json"]
    assert index_on(hub) == Zoo(MINE).index and b"v2" not in files["README.md"]


def test_versions_that_this_zoo_lacks_stay_and_are_on_the_card(hub):
    add_version(THEIRS, "b", title="Their title", data={"commercial": False})
    push("--zoo", THEIRS)
    before = hub.repositories[NAME].files
    add_version(MINE, "a", seed=1)
    push()
    after = hub.repositories[NAME].files
    assert refs(index_on(hub)) == ["a@v1", "b@v1"]
    assert all(after[f"b/v1/{file}"] == before[f"b/v1/{file}"] for file in FILES)
    card = after["README.md"].decode()
    assert "Their title" in card and front_matter(card)["license_name"] == "partly-non-commercial"


def merged():
    return Merged(Zoo(MINE), Zoo(THEIRS))


def test_a_rollback_is_pushed_but_a_champion_unknown_here_stays():
    for seed in (0, 1):
        add_version(MINE, "a", seed=seed)
    shutil.copytree(MINE, THEIRS)
    writing.promote(MINE, "a@v1")
    assert merged().index.champions == {"a": 1}
    add_version(THEIRS, "a", seed=2)
    assert merged().index.champions == {"a": 3} and "a@v3" in merged().notes[0]


def test_one_number_for_two_models_is_refused_and_withdrawing_ours_leaves_theirs():
    add_version(MINE, "a")
    add_version(THEIRS, "a", seed=1)
    with pytest.raises(StylezooError, match="a@v1 stands for other weights"):
        merged()
    writing.withdraw(MINE, "a@v1")
    assert merged().index == Zoo(THEIRS).index


def test_a_model_whose_champion_was_withdrawn_there_still_has_one():
    add_version(MINE, "a")
    shutil.copytree(MINE, THEIRS)
    writing.withdraw(THEIRS, "a@v1")
    add_version(MINE, "a", seed=1, objection="it is worse")
    assert merged().index.find("a").ref == "a@v2"


@pytest.mark.parametrize("fault", ["killed", "upload fails", "someone else pushes"])
def test_an_interrupted_push_changes_nothing_and_can_be_repeated(hub, fault):
    add_version(MINE, "a")
    push()
    add_version(MINE, "b", seed=1)
    repository = hub.repositories[NAME]
    before = repository.files
    if fault == "killed":
        uploading = threading.Event()
        hub.before["blob"] = lambda: uploading.set() or (process.wait() and None)
        with start("stylezoo", "push", ADDRESS) as process:
            assert uploading.wait(120)
            process.kill()
    elif fault == "upload fails":
        hub.before["blob"] = lambda: 400
        assert "safe to push again" in push(status=1)
    else:
        hub.before["commit"] = lambda: repository.commit({})
        assert "changed it meanwhile" in push(status=1)
    assert repository.files == before
    assert "added b@v1" in push() and refs(index_on(hub)) == ["a@v1", "b@v1"]


@pytest.mark.parametrize(
    ("token", "message"),
    [("", "hf auth login"), ("hf_expired", "refused your token"), (READER, "write access")],
)
def test_a_push_without_a_good_token_says_how_to_get_one(hub, token, message):
    add_version(MINE, "a")
    assert message in push(status=1, HF_TOKEN=token) and not hub.repositories


def test_a_hub_that_is_down_is_one_line(hub):
    add_version(MINE, "a")
    assert "cannot push" in push(status=1, HF_ENDPOINT=f"http://127.0.0.1:{free_port()}")


def test_what_cannot_be_pushed_is_refused_before_any_request(hub):
    assert "nothing was published" in push(status=1)
    add_version(MINE, "a")
    for address in (NAME, f"hf://datasets/{NAME}", f"{ADDRESS}@main"):
        assert "hf://USER/REPO" in run("stylezoo", "push", address, status=1)
    (MINE / "a/v1/model.safetensors").write_text("A pointer of Git LFS")
    assert "does not match its sha256" in push(status=1) and not hub.calls


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"model.bin": b"1"}, "is no zoo"),
        ({"index.json": b"[]"}, "damaged index.json"),
        ({"index.json": b'{"format": 1, "models": {}}', "a/v1/README.md": b"1"}, "does not list"),
    ],
)
def test_other_peoples_files_are_never_replaced(hub, files, message):
    add_version(MINE, "a")
    hub.repositories[NAME] = Repository(False, [files])
    assert message in push(status=1) and hub.repositories[NAME].commits == [files]


@pytest.mark.parametrize(
    ("answers", "chosen", "licence", "words"),
    [
        ([False], None, "non-commercial", "These models may not"),
        ([False, True], None, "partly-non-commercial", "Some of these models may not"),
        ([None, True], None, "see-each-model", "not stated whether"),
        ([True], None, "see-each-model", "allows commercial use"),
        ([True], "mit", "mit", "allows commercial use"),
        ([True], "mit\nlicense_name: see-each-model", "mit", "allows commercial use"),
        ([True], "other\nlicense_name: non-commercial", "see-each-model", "allows commercial use"),
        ([False], "mit", "non-commercial", "may not"),
        ([False], "cc-by-nc-4.0", "cc-by-nc-4.0", "may not"),
    ],
)
def test_the_cards_licence_is_true_of_every_version(answers, chosen, licence, words):
    for seed, answer in enumerate(answers):
        add_version(MINE, "a", seed=seed, style={"commercial": True}, data={"commercial": answer})
    card = str(hub_card(Zoo(MINE), ADDRESS, f"---\nlicense: {chosen}\n---\n" if chosen else ""))
    facts = front_matter(card)
    assert (facts["license_name"] if facts["license"] == "other" else facts["license"]) == licence
    assert words in card


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_owners_words_stay_on_the_card_and_titles_stay_text(newline):
    add_version(MINE, "a", title="<!-- to here --> | [x](y)")
    first = str(hub_card(Zoo(MINE), ADDRESS, "# Ours\n"))
    edited = first.replace("tags:\n", "thanks: all\ntags:\n- oil\n") + "\nA postscript\n"
    add_version(MINE, "b", seed=1)
    card = str(hub_card(Zoo(MINE), ADDRESS, edited.replace("\n", newline)))
    assert card == str(hub_card(Zoo(MINE), ADDRESS, card))
    facts = front_matter(card)
    assert (facts["thanks"], facts["tags"]) == ("all", ["oil", "style-transfer"])
    assert card.index("# Ours") < card.index("`b`") < card.index("A postscript")
    assert card.count("## Models") == 1 and "[x]" not in card
    card = card.replace("<!-- to here -->", "")
    for _ in range(2):
        card = str(hub_card(Zoo(MINE), ADDRESS, card))
    assert "A postscript" in card


def test_a_zoo_with_every_version_withdrawn_has_a_card():
    add_version(MINE, "a")
    writing.withdraw(MINE, "a@v1")
    assert "holds no model" in str(hub_card(Zoo(MINE), ADDRESS, ""))
