"""A zoo as git's revisions hold it. Outside a repository, or without git, it has no history."""

import subprocess
from contextlib import suppress
from pathlib import Path

from stylezoo.errors import StylezooError
from stylezoo.zoo.index import INDEX, Entry
from stylezoo.zoo.store import Zoo

INCOMING = ("MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD")
# What `dvc exp apply` leaves: the trial, and the files as they were, uncommitted and committed.
APPLIED = "refs/exps/exec/EXEC_APPLY"
BEFORE_APPLY = ("refs/exps/apply/stash", "refs/exps/apply/ORIG_HEAD")


def _git(folder: Path, *arguments: str) -> bytes | None:
    with suppress(OSError, subprocess.CalledProcessError):
        return subprocess.check_output(["git", *arguments], cwd=folder, stderr=subprocess.DEVNULL)
    return None


def _words(folder: Path, *arguments: str) -> list[str]:
    return (_git(folder, *arguments) or b"").decode().split()


class Revision(Zoo):
    def __init__(self, folder: Path, revision: str) -> None:
        super().__init__(folder)
        self.folder, self.revision = folder, revision

    def __str__(self) -> str:
        return f"the zoo in git's {self.revision}"

    def _get(self, path: str) -> bytes:
        # With the filters, git-lfs gives the file and not its pointer.
        data = _git(self.folder, "cat-file", "--filters", "--", f"{self.revision}:./{path}")
        if data is None:
            raise StylezooError(f"git has no {path} in {self.revision}")
        return data


def readable(*zoos: Zoo) -> list[Zoo]:
    """Those whose index is there and whole."""
    found = []
    for zoo in zoos:
        with suppress(StylezooError):
            _ = zoo.index
            found.append(zoo)
    return found


def revisions(folder: Path, *names: str) -> list[Zoo]:
    return readable(*(Revision(folder, name) for name in names))


def merge_in_progress(folder: Path) -> tuple[list[Zoo], list[Zoo]]:
    """The zoo that is being merged into HEAD's and the one that both come from, if they exist."""
    for name in INCOMING:
        if incoming := revisions(folder, name):
            return incoming, revisions(folder, *_words(folder, "merge-base", "HEAD", name))
    return [], []


def lost_in_merges(folder: Path) -> list[tuple[Zoo, Entry]]:
    """Each version that a branch had, and that its merge neither kept nor withdrew."""
    lost = []
    for merge in _words(folder, "rev-list", "--merges", "--full-history", "HEAD", "--", INDEX):
        merged = revisions(folder, merge)
        for parent in revisions(folder, *_words(folder, "rev-parse", f"{merge}^@")):
            lost += [
                (parent, entry)
                for entry in parent.index.entries
                if not any(zoo.index.accounts_for(entry) for zoo in merged)
            ]
    return lost


def before_apply(folder: Path) -> list[Zoo]:
    """The zoo as it was, if its index is the one that `dvc exp apply` put back on this branch."""
    applied, here = revisions(folder, APPLIED), readable(Zoo(folder))
    if not applied or not here or applied[0].index != here[0].index:
        return []
    if _git(folder, "merge-base", "--is-ancestor", BEFORE_APPLY[-1], "HEAD") is None:
        return []
    return revisions(folder, *BEFORE_APPLY)
