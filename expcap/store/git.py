"""What expcap needs from git. The hot path reads files, because starting git costs a third of a hook's budget."""

from __future__ import annotations

import os

from expcap.base.errors import ExpcapError
from expcap.store import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence


class Repository:
    def __init__(self, root: str, environ: Mapping[str, str]) -> None:
        self.root = root
        self._environ = environ
        self._user_name: str | None = None
        self.folder = os.path.join(root, ".git")
        if os.path.isfile(self.folder):
            self.folder = os.path.join(root, _first_line(self.folder).removeprefix("gitdir:").strip())
        # Worktrees share this folder.
        self.common = os.path.normpath(os.path.join(self.folder, _first_line(os.path.join(self.folder, "commondir"))))

    @classmethod
    def find(cls, start: str, environ: Mapping[str, str]) -> Repository | None:
        root = nearest(start, ".git")
        repository = cls(root, environ) if root else None
        return repository if repository and os.path.isfile(os.path.join(repository.folder, "HEAD")) else None

    def branch(self) -> str:
        return _first_line(os.path.join(self.folder, "HEAD")).removeprefix("ref: refs/heads/")

    def head_stamp(self) -> str:
        return " ".join(files.stamp(os.path.join(self.folder, name)) for name in ("HEAD", "logs/HEAD"))

    def ref_stamp(self, ref: str) -> str:
        """Changes whenever `ref` may have moved."""
        loose = [f"{prefix}{ref}" for prefix in ("", "refs/", "refs/tags/", "refs/heads/", "refs/remotes/")]
        paths = [os.path.join(self.common, name) for name in (*loose, f"refs/remotes/{ref}/HEAD")]
        paths += [os.path.join(self.common, name) for name in ("packed-refs", "reftable/tables.list")]
        stamps = [files.stamp(path) for path in paths]
        for line in [_first_line(path) for path, stamp in zip(paths[:-2], stamps) if stamp]:
            if line.startswith("ref: "):
                stamps.append(files.stamp(os.path.join(self.common, line[5:])))
        return " ".join([ref, *stamps, self.head_stamp() if ref.startswith(("HEAD", "@")) else ""])

    def run(self, *arguments: str, stdin: bytes = b"") -> bytes | None:
        """The command's output, or None if it fails or git is not installed."""
        import subprocess

        command = ["git", "--no-replace-objects", "-C", self.root, *arguments]
        try:
            done = subprocess.run(command, input=stdin, env=self._environ, capture_output=True, check=False)
        except (OSError, ValueError):
            return None
        return None if done.returncode else done.stdout

    def text(self, *arguments: str) -> str:
        return os.fsdecode(self.run(*arguments) or b"").strip()

    def user_name(self) -> str:
        if self._user_name is None:
            self._user_name = self.text("config", "user.name")
        return self._user_name

    def resolve(self, ref: str) -> str:
        """Git would prefer a tag, which anyone may push under a protected branch's name."""
        is_exact = ref.startswith("refs/") or ref == "HEAD" or (len(ref) >= 40 and ref.isalnum())
        names = [ref] if is_exact else [f"refs/remotes/{ref}", f"refs/heads/{ref}"]
        if "/" in ref and not is_exact and ref.partition("/")[0] in self.text("remote").split():
            del names[1]
        elif "/" not in ref and not is_exact and not self.text("branch", "--remotes", "--list", f"*/{ref}"):
            names.append(f"refs/tags/{ref}")
        exact = (name for name in names if not name.startswith("refs/") or self.run("show-ref", "--verify", name))
        return next((self.text("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}") for name in exact), "")

    def relative(self, path: str) -> str:
        return os.path.relpath(path, self.root).replace(os.sep, "/")

    def tracks(self, path: str) -> bool:
        try:
            with open(os.path.join(self.folder, "index"), "rb") as index:
                # The index may abbreviate the start of a path, but not its end.
                if os.fsencode(os.path.basename(path)[-8:]) not in index.read().lower():
                    return False
        except OSError:
            return False
        return bool(self.run("ls-files", "--", f":(icase,literal){self.relative(path)}"))

    def tree(self, commit: str, folder: str) -> dict[str, str]:
        """The blob id of each regular file in a committed folder."""
        listing = self.run("ls-tree", "-z", "--full-tree", commit, "--", f"{self.relative(folder)}/")
        if listing is None:
            raise ExpcapError(f"git cannot read commit {commit[:12]}; run `git fetch`")
        rows = (os.fsdecode(row).partition("\t") for row in listing.split(b"\0") if row.startswith(b"100"))
        return {path.rpartition("/")[2]: details.split()[2] for details, _, path in rows}

    def blobs(self, ids: Sequence[str]) -> list[bytes]:
        output = self.run("cat-file", "--batch", stdin="".join(f"{blob}\n" for blob in ids).encode()) or b""
        found, position = [], 0
        for blob in ids:
            start = output.find(b"\n", position) + 1
            header = output[position:start].split()
            if len(header) != 3:
                raise ExpcapError(f"git cannot read object {blob[:12]}; run `git fetch`")
            position = start + int(header[2]) + 1
            found.append(output[start : position - 1])
        return found


def nearest(start: str, *markers: str) -> str:
    """The closest folder at or above `start` that holds one of `markers`."""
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
