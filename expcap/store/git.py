"""What expcap needs from git. The hot path reads files, because starting git costs a third of a hook's budget."""

from __future__ import annotations

import os
import time

from expcap.base.errors import ExpcapError
from expcap.base.record import Record
from expcap.store import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

# Git sets these for its own hooks and aliases. Each would point a command at another repository's data.
_REDIRECTING_VARIABLES = (
    *("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_NAMESPACE", "GIT_PREFIX"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_SHALLOW_FILE"),
    *("GIT_GRAFT_FILE", "GIT_CEILING_DIRECTORIES", "GIT_REFERENCE_BACKEND"),
    *("GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"),
)
_LEAST_SECONDS = 0.5  # Git gets this long even when a hook's time is nearly up.
_REFTABLE_HEAD = ".invalid"  # What HEAD names when the real one is in a reftable.
_SHORTEST_COMMIT_ID = 40
_REGULAR_FILE = "100"  # How its mode starts.


class GitError(ExpcapError):
    """Git could not answer. That is not the same as "no", and must never be remembered."""


class FileChange(Record):
    commit: str
    path: str
    blob: str  # What the commit left there or, if it deleted the file, found there.


class Repository:
    def __init__(self, root: str, environ: Mapping[str, str], deadline: float | None = None) -> None:
        self.root = root
        self._environ = environ
        self._deadline = deadline
        self._user_name: str | None = None
        self._remotes: list[str] | None = None
        self.folder = os.path.join(root, ".git")
        if os.path.isfile(self.folder):
            self.folder = os.path.join(root, _first_line(self.folder).removeprefix("gitdir:").strip())
        # Worktrees share this folder.
        self.common = os.path.normpath(os.path.join(self.folder, _first_line(os.path.join(self.folder, "commondir"))))

    @classmethod
    def find(cls, start: str, environ: Mapping[str, str], deadline: float | None = None) -> Repository | None:
        root = nearest(start, ".git")
        if not root:
            return None
        repository = cls(root, environ, deadline)
        return repository if os.path.isfile(os.path.join(repository.folder, "HEAD")) else None

    # Answered from git's files

    @property
    def is_submodule(self) -> bool:
        is_worktree = self.common != os.path.normpath(self.folder)
        return not is_worktree and "modules" in self.common.partition(".git" + os.sep)[2].split(os.sep)

    @property
    def is_shallow(self) -> bool:
        return os.path.exists(os.path.join(self.common, "shallow"))

    def relative(self, path: str) -> str:
        return os.path.relpath(path, self.root).replace(os.sep, "/")

    def branch(self) -> str:
        """Return the branch that is checked out or being rebased, else the commit, or "" if git cannot say."""
        name = _first_line(os.path.join(self.folder, "HEAD")).removeprefix("ref: refs/heads/")
        if name == _REFTABLE_HEAD:
            name = self.text("branch", "--show-current") or self.text("rev-parse", "HEAD")
        is_detached = len(name) >= _SHORTEST_COMMIT_ID and name.isalnum()
        return (self.rebased_branch() or name) if is_detached else name

    def rebased_branch(self) -> str:
        """Return the branch whose rebase is under way, or ""."""
        for folder in ("rebase-merge", "rebase-apply"):
            if name := _first_line(os.path.join(self.folder, folder, "head-name")):
                return name.removeprefix("refs/heads/")
        return ""

    def head_stamp(self) -> str:
        """Return a stamp that changes whenever HEAD may have moved."""
        names = ("HEAD", "logs/HEAD", "reftable/tables.list")
        return " ".join(files.stamp(os.path.join(self.folder, name)) for name in names)

    def ref_stamp(self, ref: str) -> str:
        """Return a stamp that changes whenever `ref` may have moved."""
        stamps = [files.stamp(os.path.join(self.common, name)) for name in ("packed-refs", "reftable/tables.list")]
        for name in ("{}", "refs/{}", "refs/tags/{}", "refs/heads/{}", "refs/remotes/{}", "refs/remotes/{}/HEAD"):
            path = os.path.join(self.common, name.format(ref))
            stamps.append(files.stamp(path))
            if stamps[-1] and (line := _first_line(path)).startswith("ref: "):
                stamps.append(files.stamp(os.path.join(self.common, line.removeprefix("ref: "))))
        if ref.startswith(("HEAD", "@")):
            stamps.append(self.head_stamp())
        return " ".join(stamps)

    # Answered by git

    def output(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """Run git and return what it prints. Raise GitError if it fails."""
        import subprocess

        command = ["git", "--no-replace-objects", "-c", "core.fsmonitor=false", "-C", self.root, *arguments]
        environ = {name: value for name, value in self._environ.items() if name not in _REDIRECTING_VARIABLES}
        timeout = max(_LEAST_SECONDS, self._deadline - time.monotonic()) if self._deadline else None
        try:
            done = subprocess.run(command, input=stdin, env=environ, capture_output=True, timeout=timeout, check=False)
        except subprocess.TimeoutExpired:
            raise GitError("git did not answer in time; run `expcap doctor` if this keeps happening") from None
        except (OSError, ValueError) as error:
            raise GitError(f"git cannot be run ({error}); put it on PATH") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().partition("\n")[0] or f"exit code {done.returncode}"
            raise GitError(f"git failed ({said}); mend that and try again")
        return done.stdout

    def run(self, *arguments: str) -> bytes | None:
        """Return git's output, or None if it fails. Use it only where a failure may be taken for "no"."""
        try:
            return self.output(*arguments)
        except GitError:
            return None

    def text(self, *arguments: str) -> str:
        return os.fsdecode(self.run(*arguments) or b"").strip()

    def user_name(self) -> str:
        if self._user_name is None:
            self._user_name = self.text("config", "user.name")
        return self._user_name

    def remotes(self) -> list[str]:
        if self._remotes is None:
            self._remotes = self.text("remote").split()
        return self._remotes

    def resolve(self, ref: str) -> str:
        """Return the commit that `ref` names, or "" if it names none."""
        is_commit_id = len(ref) >= _SHORTEST_COMMIT_ID and ref.isalnum()
        name = ref if is_commit_id or ref == "HEAD" else self._full_name(ref)
        return self.commits([name])[0] if name else ""

    def commits(self, names: Sequence[str]) -> list[str]:
        """Return the commit that each name stands for, or "" for one that is not here."""
        question = "".join(f"{name}^{{commit}}\n" for name in names)
        answers = self.output("cat-file", "--batch-check", stdin=os.fsencode(question)).splitlines()
        if len(answers) != len(names):
            raise GitError("git gave no answer; check which `git` is on PATH")
        return [answer.split()[0].decode() if b" commit " in answer else "" for answer in answers]

    def root_commits(self) -> list[str]:
        """Return the first commits of this history. A shallow clone does not know them."""
        return [] if self.is_shallow else self.text("rev-list", "--max-parents=0", "HEAD", "--").split()

    def fetch_command(self, ref: str) -> str:
        """Return a command that brings a branch here. In a clone of one branch, a plain `git fetch` does not."""
        from expcap.shell import quoting

        remotes = self.remotes()
        remote, _, branch = ref.removeprefix("refs/remotes/").partition("/")
        target = f"refs/remotes/{remote}/{branch}"
        if remote not in remotes:
            remote = "origin" if "origin" in remotes or not remotes else remotes[0]
            branch = target = ref if ref.startswith("refs/") else f"refs/heads/{ref}"
        depth = ["--depth=1"] if self.is_shallow else []
        return quoting.line(["git", "-C", self.root, "fetch", *depth, "--", remote, f"{branch}:{target}"])

    def is_ancestor(self, earlier: str, later: str) -> bool:
        return self.run("merge-base", "--is-ancestor", earlier, later) is not None

    def file_changes(self, commit: str, folders: Sequence[str], after: str = "") -> list[FileChange]:
        """Return what was done to regular files in these folders, oldest first, on every branch that was merged."""
        paths = [self._pathspec(folder) for folder in folders]
        span = f"{after}..{commit}" if after else commit
        commits = self.output("rev-list", "--full-history", "--topo-order", "--reverse", span, "--", *paths)
        if not commits:
            return []
        report = self.output("diff-tree", "--stdin", "--root", "-r", "-z", "--no-renames", "--", *paths, stdin=commits)
        changes = []
        fields = iter(os.fsdecode(report).split("\0"))
        for field in fields:
            if not field.startswith(":"):
                commit = field
                continue
            old_mode, new_mode, old_blob, new_blob, status = field[1:].split()
            mode, blob = (old_mode, old_blob) if status == "D" else (new_mode, new_blob)
            path = next(fields)
            if mode.startswith(_REGULAR_FILE):
                changes.append(FileChange(commit=commit, path=path, blob=blob))
        return changes

    def ever_committed(self, path: str) -> bool:
        """Return whether any commit or stash here has had this file, even one that is now abandoned."""
        return bool(self.output("rev-list", "-1", "--all", "--reflog", "--full-history", "--", self._pathspec(path)))

    def last_commit_touching(self, path: str) -> str:
        return self.output("rev-list", "-1", "HEAD", "--", self._pathspec(path)).decode().strip()

    def renames(self, commit: str, *, since: bool = False) -> dict[str, str]:
        """Return the new name of each file that a commit renamed or, with `since`, that has been renamed after it."""
        comparison = ("diff-index",) if since else ("diff-tree", "-r", "-m", "--no-commit-id")
        report = self.output(*comparison, "-M", "-z", "--name-status", "--diff-filter=R", commit, "--")
        fields = os.fsdecode(report).split("\0")
        return dict(zip(fields[1::3], fields[2::3]))

    def staged(self, paths: Sequence[str]) -> list[str]:
        """Return those of the paths whose change is staged as it stands, from the repository's root."""
        report = os.fsdecode(self.output("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no"))
        wanted = set(map(self.relative, paths))
        return [line[3:] for line in report.split("\0") if line[1:2] == " " and line[3:] in wanted]

    def tracks(self, path: str) -> bool:
        try:
            with open(os.path.join(self.folder, "index"), "rb") as index:
                listed = index.read().lower()
        except OSError:
            return False
        # The index may abbreviate the start of a path, but not its end. A split one has a "link" to the rest.
        if os.fsencode(os.path.basename(path)[-8:]) not in listed and b"link\0" not in listed:
            return False
        return bool(self.output("ls-files", "--", f":(icase,literal){self.relative(path)}"))

    def tree(self, commit: str, folder: str) -> dict[str, str]:
        """Return the blob id of each regular file in a committed folder, by the file's name."""
        listing = self.output("ls-tree", "-z", "--full-tree", commit, "--", f"{self.relative(folder)}/")
        blobs = {}
        for row in listing.split(b"\0"):
            if row.startswith(_REGULAR_FILE.encode()):
                details, _, path = os.fsdecode(row).partition("\t")
                blobs[path.rpartition("/")[2]] = details.split()[2]
        return blobs

    def committed(self, commit: str, path: str) -> bytes:
        """Return a file as a commit holds it, or nothing if it holds no such file."""
        folder, name = os.path.split(path)
        blob = self.tree(commit, folder).get(name)
        return self.blobs([blob])[0] if blob else b""

    def blobs(self, ids: Sequence[str]) -> list[bytes]:
        output = self.output("cat-file", "--batch", stdin="".join(f"{blob}\n" for blob in ids).encode())
        found = []
        position = 0
        for blob in ids:
            start = output.find(b"\n", position) + 1
            header = output[position:start].split()
            if len(header) != 3:
                raise GitError(f"git cannot read object {blob[:12]}; run `git fetch`")
            end = start + int(header[2])
            found.append(output[start:end])
            position = end + 1
        return found

    def _pathspec(self, path: str) -> str:
        return f":(literal){self.relative(path)}"

    def _full_name(self, ref: str) -> str:
        """Git itself would prefer a tag, which anyone may push under a protected branch's name."""
        existing = os.fsdecode(self.output("for-each-ref", "--format=%(refname)")).split("\n")
        names = [ref] if ref.startswith("refs/") else [f"refs/remotes/{ref}"]
        remote, slash, _ = ref.partition("/")
        if not (slash and os.fsencode(remote) in self.output("remote").split()):
            names.append(f"refs/heads/{ref}")
        on_a_remote = any(name.startswith("refs/remotes/") and name.endswith(f"/{ref}") for name in existing)
        if not (slash or on_a_remote):
            names.append(f"refs/tags/{ref}")
        return next((name for name in names if name in existing), "")


def nearest(start: str, *markers: str) -> str:
    """Return the closest folder at or above `start` that holds one of `markers`, or ""."""
    while not any(os.path.lexists(os.path.join(start, marker)) for marker in markers):
        start, name = os.path.split(start)
        if not name:
            return ""
    return start


def _first_line(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(4096)).strip()
    except (OSError, ValueError):
        return ""
