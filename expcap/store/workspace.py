"""A project's checkout: where it is, which project it is, and which of its control files have authority."""

from __future__ import annotations

import os

from expcap.base.errors import ExpcapError, FormatError, UsageError
from expcap.base.record import Record
from expcap.base.types import Json
from expcap.base.versions import parse_json, upgrade, versioned
from expcap.store import files
from expcap.store.git import Repository, nearest
from expcap.store.settings import Settings, checked, setting_name
from expcap.text.strings import decode, digest, slug

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

CONTROL = ".expcap/control"
CONFIG = f"{CONTROL}/config.json"
LESSONS = f"{CONTROL}/lessons"
PROPOSALS = ".expcap/state/candidates"
TASKS = ".expcap/state/tasks"
PROJECT_PROMPT = "PROJECT_PROMPT.md"
GUIDE = "AGENTS.expcap.md"  # Present exactly when expcap is installed.
LOCAL_RUNTIME = ".agent-memory"
CHECKOUT_NOTE = "expcap.json"


class ProjectConfig(Record):
    """All that a repository's own files may set. None of it names an endpoint, a credential or a path."""

    project_id: str = ""
    project_status: str = ""
    trusted_ref: str = ""
    unreviewed: str = ""
    context_budget: int = 0


class CheckoutNote(Record):
    """Kept in git's own folder, so it follows a moved checkout, serves every worktree, and is never cloned."""

    project_id: str = ""
    provisional: bool = False  # Made up here, before any config named the project.
    pinned_ref: str = ""
    ref_stamp: str = ""  # This and the rest spare hooks from running git.
    commit: str = ""
    config: str = ""
    project_prompt: str = ""


class Workspace:
    def __init__(self, start: str, settings: Settings, environ: Mapping[str, str]) -> None:
        if not os.path.isdir(start):
            raise UsageError(f"{start} is not a folder; give --workspace an existing one")
        start = os.path.realpath(start)
        self.root = find_root(start)
        self.checkout_id = digest(self.root, length=10)
        self.repository = Repository.find(self.root, environ)
        self.problems: list[str] = []
        self._settings = settings
        self._note = self._read_note()
        self.trusted_ref = settings.trusted_ref or self._note.pinned_ref
        if not self.trusted_ref:
            self.config = parse_config(self.read(CONFIG), self.problems)
            self.trusted_ref = self.config.trusted_ref
        if self.trusted_ref:
            self._follow_trusted_ref()
            self.config = parse_config(self._note.config, self.problems)
        self.project_id = settings.project_id or self.config.project_id or self._own_id()

    @property
    def trusted_commit(self) -> str:
        """Empty if `trusted_ref` is unset or names nothing."""
        return self._note.commit if self.trusted_ref else ""

    @property
    def main_root(self) -> str:
        """The same folder in the main checkout, if this is a worktree."""
        if not self.repository or os.path.basename(self.repository.common) != ".git":
            return self.root
        main = os.path.dirname(self.repository.common)
        return os.path.normpath(os.path.join(main, self.repository.relative(self.root)))

    @property
    def is_installed(self) -> bool:
        return os.path.exists(os.path.join(self.root, GUIDE))

    def path(self, relative: str) -> str:
        """A path in the workspace that no link leads out of."""
        path = os.path.join(self.root, *relative.split("/"))
        if not files.is_inside(self.root, path):
            raise ExpcapError(f"{relative} leads outside the project; replace the link with a real file or folder")
        return path

    def holds(self, relative: str) -> bool:
        """Whether the project itself has this file or folder, rather than a link that leads outside."""
        path = os.path.join(self.root, relative)
        return files.is_inside(self.root, path) and os.path.exists(path)

    def relative(self, path: str, cwd: str = "") -> str:
        """`path` from the project's root, with forward slashes. One outside the project stays absolute."""
        full = os.path.normpath(os.path.join(cwd or self.root, path.replace("\0", "")))
        for form in (full, os.path.realpath(full)):
            if (form + os.sep).startswith(self.root.rstrip(os.sep) + os.sep):
                return os.path.relpath(form, self.root).replace(os.sep, "/")
        return full

    def given(self, path: str, cwd: str) -> str:
        """Like `relative`, for a typed path, which people and agents give from either the root or `cwd`."""
        path = path.replace("\\", "/")
        return self.relative(path, cwd if os.path.lexists(os.path.join(cwd, path)) else "")

    def read(self, relative: str) -> str:
        """A file of the working tree, or nothing if it does not exist."""
        try:
            return files.read_text(self.path(relative))
        except (FileNotFoundError, NotADirectoryError):
            return ""
        except (FormatError, OSError) as error:
            raise files.located(relative, error) from None

    def stable_rules(self) -> str:
        """PROJECT_PROMPT.md, as far as it has authority."""
        return self._note.project_prompt if self.trusted_ref else self.read(PROJECT_PROMPT)

    def ensure_config(self) -> bool:
        """Name the project in a tracked file, so that clones agree on it. True if the file was created."""
        if os.path.lexists(self.path(CONFIG)):
            return False
        files.write_json(self.path(CONFIG), versioned({"project_id": self.project_id}))
        return True

    def provisional_id(self) -> str:
        """The id under which this checkout kept evidence before a teammate's config arrived, if any."""
        named = self.config.project_id and not self._settings.project_id
        return self._note.project_id if named and self._note.provisional else ""

    def settle_id(self) -> None:
        self._save_note(project_id=self.project_id, provisional=False)

    def unpin(self) -> str:
        pinned = self._note.pinned_ref
        self._save_note(pinned_ref="")
        return pinned

    def _own_id(self) -> str:
        if self._note.project_id:
            return self._note.project_id
        main = os.path.dirname(self.repository.common) if self.repository else self.root
        by_path = f"{slug(os.path.basename(main), 32) or 'project'}-{digest(main, length=10)}"
        if not self.repository:
            return by_path
        # By path only if evidence predates `git init`: another checkout may take this path after a move.
        known = os.path.isdir(os.path.join(self._settings.home, "projects", by_path))
        unique = digest(main, str(os.stat(self.repository.common).st_ino), length=10)
        self._save_note(project_id=by_path if known else by_path[:-10] + unique, provisional=True)
        return self._note.project_id

    def _follow_trusted_ref(self) -> None:
        if not self.repository:
            return
        stamp = f"{self.repository.relative(self.root)} {self.repository.ref_stamp(self.trusted_ref)}"
        pinned = self._note.pinned_ref if self._settings.trusted_ref else self.trusted_ref
        if (stamp, pinned) != (self._note.ref_stamp, self._note.pinned_ref):
            commit = self.repository.resolve(self.trusted_ref)
            config, rules = (self._committed(commit, name) for name in (CONFIG, PROJECT_PROMPT))
            self._save_note(pinned_ref=pinned, ref_stamp=stamp, commit=commit, config=config, project_prompt=rules)

    def _committed(self, commit: str, relative: str) -> str:
        if not (commit and self.repository):
            return ""
        name = self.repository.relative(os.path.join(self.root, relative))
        try:
            return decode(self.repository.run("cat-file", "blob", f"{commit}:{name}") or b"")
        except FormatError as error:
            raise files.located(f"{self.trusted_ref}:{relative}", error) from None

    def _read_note(self) -> CheckoutNote:
        if not self.repository:
            return CheckoutNote()
        path = os.path.join(self.repository.common, CHECKOUT_NOTE)
        try:
            return CheckoutNote.from_json(files.read_document(path, "checkout note"))
        except FormatError as error:
            raise files.located(path, error) from None

    def _save_note(self, **changes: object) -> None:
        self._note = self._note.replace(**changes)
        if self.repository:
            try:
                document = versioned(self._note.to_json(sparse=True))
                files.write_json(os.path.join(self.repository.common, CHECKOUT_NOTE), document)
            except OSError:
                pass  # A sandbox may make git's folder read-only. The next run works it all out again.


def find_root(start: str) -> str:
    return nearest(start, CONTROL, ".git") or nearest(start, LOCAL_RUNTIME) or start


def parse_config(text: str, problems: list[str]) -> ProjectConfig:
    """A wrong policy value joins `problems` and gets its cautious default, so that it switches nothing else off."""
    try:
        document: Json = upgrade("project config", parse_json(text.strip() or "{}"))
    except FormatError as error:
        raise files.located(CONFIG, error) from None
    policy = document.get("policy")
    given = {
        setting_name(key): value for key, value in {**(policy if isinstance(policy, dict) else {}), **document}.items()
    }
    given.setdefault("project_status", given.get("status"))
    config = ProjectConfig()
    for name in (name for name in ProjectConfig.FIELDS if given.get(name) not in (None, "")):
        try:
            config = config.replace(**{name: checked(name, given[name], f"{name} in {CONFIG}")})
        except UsageError as error:
            if name in ("project_id", "trusted_ref"):
                raise
            problems.append(str(error))
            config = config.replace(unreviewed="never") if name == "unreviewed" else config
    return config
