"""How a note names its project, so that any clone on any machine knows it. No one fact does that alone."""

from __future__ import annotations

import os
import re

from expcap.base.errors import FormatError
from expcap.base.record import Record
from expcap.store import files
from expcap.store.git import GitError, Repository
from expcap.text.strings import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.workspace import Workspace

_DIGEST_LENGTH = 8
_COMMIT_LENGTH = 12
_LONGEST_NAME = 40
_MOST_HOPS = 4
_NETWORK_ADDRESS = r"(?:(?!file:)[\w+]+://(?:[^/]*@)?([^/:]+)(?::\d*)?/|(?:[^/@]+@)?([^/:\\]{2,}):(?!//))(.+)"


class ProjectKey(Record):
    """All but the name and the commit are digests, since an address may hold a password and a path a name."""

    name: str
    given: str = ""  # The id that the person's own settings gave.
    id: str = ""  # The id in its config, or else the one that its checkout made up.
    remote: str = ""  # The network address that it was cloned from.
    path: str = ""  # That address without its host, which an SSH alias or a mirror changes.
    folder: str = ""  # The repository on this machine that it is, or was cloned from.
    root: str = ""  # Its first commit.
    part: str = ""  # Its folder within the repository, if that is not the top.

    @property
    def fingerprint(self) -> str:
        """The same for no two projects, and usually the same for two clones of one."""
        return (self.given or self.remote or self.folder + self.root or self.name) + self.part

    def is_same(self, other: ProjectKey) -> bool:
        if self.given and other.given:
            return self.given == other.given
        if not (self.id and other.id):  # A person wrote only a name.
            return self.name == other.name
        if self.part != other.part:
            return False
        same_id = self.id == other.id
        same_folder = self.folder == other.folder
        if (self.remote and self.remote == other.remote) or (same_id and same_folder):
            return True
        if self.root and other.root and self.root != other.root:
            return False  # A template's copy has its id, and a new project may take an old one's folder.
        if same_id:
            return True
        if self.remote and other.remote:
            # A first commit is not enough, since projects that began as clones of one starter share it.
            return bool(self.root and other.root) and self.path == other.path
        return same_folder or bool(self.root and other.root and self.name == other.name)


class Here:
    """The project that a command or a hook is working in. Git runs only if its files leave a doubt."""

    def __init__(self, workspace: Workspace, is_id_given: bool) -> None:
        self._repository = workspace.repository
        self._has_commit: dict[str, bool] = {}
        source, remote = _source(self._repository) if self._repository else (workspace.root, "")
        part = self._repository.relative(workspace.root) if self._repository else "."
        name = (remote or source) if part == "." else part
        self.rootless_key = ProjectKey(
            name=_name(name),
            given=_digest(workspace.project_id) if is_id_given else "",
            id=_digest(workspace.project_id),
            remote=_digest(remote) if remote else "",
            path=_digest(remote.partition("/")[2]) if remote else "",
            folder=_digest(source),
            part="" if part == "." else _digest(part),
        )

    def key(self) -> ProjectKey:
        """Return the whole key. It walks the history, which a hook has no time for."""
        roots = self._repository.root_commits() if self._repository else []
        return self.rootless_key.replace(root=roots[-1][:_COMMIT_LENGTH] if roots else "")

    def is_named_by(self, key: ProjectKey) -> bool:
        if_related = key.is_same(self.rootless_key.replace(root=key.root))
        if_unrelated = key.is_same(self.rootless_key.replace(root="another"))
        if if_related == if_unrelated:
            return if_related
        if self._repository and not self._repository.is_shallow:
            try:
                if key.root not in self._has_commit:
                    self._has_commit[key.root] = bool(self._repository.commits([key.root])[0])
                return if_related if self._has_commit[key.root] else if_unrelated
            except GitError:
                pass
        return key.is_same(self.rootless_key)


def _source(repository: Repository) -> tuple[str, str]:
    """Follow clones of folders back to the first. Return its folder, and the network address that it came from."""
    git_folder = os.path.realpath(repository.common)
    for _ in range(_MOST_HOPS):
        folder = git_folder.removesuffix(f"{os.sep}.git")
        address = _remote_address(git_folder)
        if match := re.fullmatch(_NETWORK_ADDRESS, address):
            path = match[3].strip("/").removesuffix(".git")
            return folder, f"{match[1] or match[2]}/{path}".lower()
        if not address:
            break
        origin = os.path.realpath(os.path.join(folder, address.removeprefix("file://")))
        git_folder = Repository(origin, {}).common if os.path.exists(os.path.join(origin, ".git")) else origin
    return git_folder.removesuffix(f"{os.sep}.git"), ""


def _remote_address(git_folder: str) -> str:
    """Return the address of `origin`, or else of the only remote."""
    try:
        config = files.read_text(os.path.join(git_folder, "config"))
    except (FormatError, OSError):
        return ""
    addresses = dict(re.findall(r'(?m)^\[remote "(.+)"\]\n(?:[^\[\n].*\n)*?\s*url *= *"?(.*?)"?\s*$', config))
    if len(addresses) == 1:
        return str(*addresses.values())
    return str(addresses.get("origin", ""))


def _name(path: str) -> str:
    last = re.split(r"[/\\]", path)[-1].removesuffix(".git").lower()
    return "-".join(re.findall(r"[\w.]+", last))[:_LONGEST_NAME] or "project"


def _digest(text: str) -> str:
    return digest(text, length=_DIGEST_LENGTH)
