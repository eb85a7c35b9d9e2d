"""The commits of a clone.

Git never opens the clone itself, whose settings could name programs to run. It opens a scratch
repository that has our settings, a copy of the clone's branches, and its objects.
"""

import os
import posixpath
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache, partial
from pathlib import Path

from grader.intake import encoding, file_kinds, own_files
from grader.intake.exports import named_files
from grader.intake.exports.attempts import Attempt, Context
from grader.intake.exports.contents import text_of
from grader.intake.file_tree import LINK, Member
from grader.model.batch import Entry
from grader.model.errors import GraderFault, UsageError
from grader.model.text import plain

MAX_COMMITS = 10_000
_SECONDS = 120
_NEEDED = re.compile(
    r"HEAD|packed-refs|shallow|(refs/heads|refs/remotes|reftable|objects/(pack|\w\w))(/[^./\0][^/\0]{0,200})+"
)
_GIT_FOLDER = re.compile(r"((?:[^./][^/]*/)?)\.git(/|$)")  # at the top, or one folder down


def is_among(members: list[Member]) -> bool:
    return _root(members) is not None


def commits(members: list[Member], entry: Entry, context: Context) -> list[Attempt]:
    """Those on the checked-out branch's first-parent line. A broken clone refuses its entry."""
    if not shutil.which("git"):
        raise UsageError("The source holds git clones, but git is not installed.")
    root = _root(members) or ""
    files = {member.path.removeprefix(root): member for member in members}
    try:
        repository = _scratch_copy(files, context.scratch)
        if not _git(repository, "rev-list", "--ignore-missing", "-1", "HEAD", "--"):
            raise UsageError("The clone's checked-out branch has no commit that can be read.")
        options = ("--first-parent", "--timestamp", f"--max-count={MAX_COMMITS}")
        lines = _git(repository, "rev-list", *options, "HEAD", "--").decode().splitlines()
        attempts = [_attempt(repository, context, *line.split()) for line in reversed(lines)]
        entry.notes += _uncommitted(files, _files(repository, "HEAD"), context.wanted_file)
        entry.notes += _on_other_branches(repository, context.wanted_file)
    except UsageError as error:
        entry.refusal = str(error)
        return []
    return attempts


def _root(members: list[Member]) -> str | None:
    """A clone one folder down counts only if there is no code beside it."""
    roots = sorted({match[1] for member in members if (match := _GIT_FOLDER.match(member.path))})
    code = [member.path for member in members if file_kinds.could_hold_code(member.path)]
    return roots[0] if roots and all(path.startswith(roots[0]) for path in code) else None


def _scratch_copy(files: dict[str, Member], scratch: Path) -> Path:
    if ".git/HEAD" not in files:
        raise UsageError("Its .git is incomplete, or points to another folder. Clone it again.")
    inside = {path[5:]: member for path, member in files.items() if path.startswith(".git/")}
    needed = {n: m for n, m in inside.items() if _NEEDED.fullmatch(n) and not m.is_folder}
    folders = {str(parent) for name in needed for parent in Path(name).parents}
    if sum(member.size for member in needed.values()) > own_files.MAX_PACKED_BYTES:
        limit = own_files.MAX_PACKED_BYTES >> 20
        raise UsageError(f"Its .git is over the limit of {limit} MB. Unpack the source first.")
    contents = {name: needed[name].read() for name in needed.keys() - folders}
    contents["config"] = _settings(inside)
    try:
        repository = Path(tempfile.mkdtemp(dir=scratch))
        if objects := inside.get("objects", Member("")).place:
            (repository / "objects").symlink_to(objects)
        for name in ("refs", "objects", *folders):
            (repository / name).mkdir(parents=True, exist_ok=True)
        for name, content in contents.items():
            (repository / name).write_bytes(content)
    except OSError as error:
        raise GraderFault(f"Cannot write in {scratch}: {error.strerror}.") from error
    return repository


def _settings(inside: dict[str, Member]) -> bytes:
    """Of the clone's own settings, only its storage format is copied."""
    theirs = inside.get("config", Member(""))
    text = theirs.read() if theirs.size < 1 << 20 else b""
    storage = re.findall(rb"(?im)^\s*(objectformat\s*=\s*sha256|refstorage\s*=\s*reftable)", text)
    lines = [b"[core]", b"repositoryformatversion = 1", b"bare = true", b"[extensions]", *storage]
    return b"\n".join([*lines, b""])


def _attempt(repository: Path, context: Context, seconds: str, commit: str) -> Attempt:
    try:
        time = datetime.fromtimestamp(int(seconds), UTC)
    except (OverflowError, ValueError, OSError) as error:
        raise UsageError(f"Commit {commit[:10]} has an impossible date.") from error
    work = partial(_work, repository, commit, context)
    return Attempt(time, commit=commit, load=partial(_files, repository, commit), work=work)


def _work(repository: Path, commit: str, context: Context) -> list[tuple[str, bytes]]:
    lines = _git(repository, "ls-tree", "-r", "-l", "-z", commit).split(b"\0")[:-1]
    files = {text_of(line.partition(b"\t")[2]): line for line in lines}
    own, named = own_files.own_paths(files), context.named
    mine = [path for path in own if not context.is_other_work(path)]
    # Work that was put in another assignment's folder is still what gets graded.
    is_apart = any(posixpath.basename(path) == context.wanted_file for path in mine)
    members = []
    for path in mine if is_apart else own:
        _, kind, blob, size = files[path].partition(b"\t")[0].decode().split()
        if kind == "blob":
            read = partial(_blob, repository, blob)
            members.append(Member(path, int(size) if size.isdigit() else 0, read))
    kept = [m for m in members if file_kinds.is_wanted(m.path, 0) or named.is_code(m.path)]
    paths = {member.path for member in kept}
    small = [member for member in kept if member.size <= named_files.MAX_INCLUDED_BYTES]
    kept += named_files.included(small, [m for m in members if m.path not in paths], named)
    found = named_files.documents([m for m in members if not context.is_other_work(m.path)], named)
    kept += [member for each in found.values() for member in each.members]
    return sorted({(member.path, files[member.path]) for member in kept})


@lru_cache(maxsize=64)
def _blob(repository: Path, blob: str) -> bytes:
    """Most sources are the same from one commit to the next."""
    return _git(repository, "cat-file", "blob", blob)


def _files(repository: Path, commit: str) -> list[Member]:
    members = []
    for line in _git(repository, "ls-tree", "-r", "-l", "-z", commit).split(b"\0")[:-1]:
        facts, _, name = line.partition(b"\t")
        mode, kind, blob, size = facts.decode().split()
        path = text_of(name).replace("\\", "/")
        if mode == "120000":
            members.append(Member(path, problem=LINK))
        elif kind == "blob":
            read = partial(_git, repository, "cat-file", "blob", blob)
            members.append(Member(path, int(size) if size.isdigit() else 0, read))
    return members


def _uncommitted(files: dict[str, Member], head: list[Member], wanted_file: str) -> list[str]:
    def text(member: Member | None) -> str | None:
        is_small = member and member.size < 1 << 20
        return encoding.decoded(member.read()) if member and is_small else None

    committed = {member.path: member for member in head}
    return [
        f"{plain(path, 200)} has changes that were never committed, and were not graded."
        for path in own_files.own_paths(files)
        if posixpath.basename(path) == wanted_file
        and text(files[path]) != text(committed.get(path))
    ][:1]


def _on_other_branches(repository: Path, wanted_file: str) -> list[str]:
    others = ("--branches", "--remotes", "--not", "HEAD", "--", f":(glob)**/{wanted_file}")
    with suppress(UsageError):  # a broken branch that is not graded harms nobody
        if commit := _git(repository, "rev-list", "-1", *others).decode()[:10]:
            return [f"Commit {commit} changes {wanted_file} on a branch that was not graded."]
    return []


def _git(repository: Path, *arguments: str) -> bytes:
    environment = {
        "PATH": os.environ.get("PATH", os.defpath),
        "GIT_DIR": str(repository),
        "GIT_CONFIG_NOSYSTEM": "1",
        "LC_ALL": "C",
    }
    try:
        return subprocess.run(
            ["git", *arguments],
            env=environment,
            cwd=repository,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=_SECONDS,
        ).stdout
    except subprocess.TimeoutExpired as error:
        raise UsageError(f"Git took over {_SECONDS} s to read the clone.") from error
    except subprocess.CalledProcessError as error:
        said = text_of(error.stderr).replace(str(repository), ".git").partition("\n")[0]
        raise UsageError(f"Git cannot read the clone: {plain(said, 200)}.") from error
    except OSError as error:
        raise GraderFault(f"Cannot run git: {error.strerror}.") from error
