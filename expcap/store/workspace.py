"""A project's checkout: where it is, which project it is, and which of its control files have authority."""

from __future__ import annotations

import os
import sys

from expcap.base.errors import ExpcapError, FormatError, UsageError
from expcap.base.record import Record
from expcap.base.versions import parse_json, upgrade, versioned
from expcap.model.hosts import HOSTS
from expcap.store import files
from expcap.store.git import GitError, Repository, nearest
from expcap.store.settings import Settings, checked, default_home, named_settings, read_caller, safe_id
from expcap.text.strings import decode, digest, is_safe_name, slug

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

CONTROL = ".expcap/control"
CONFIG = f"{CONTROL}/config.json"
LESSONS = f"{CONTROL}/lessons"
REJECTIONS = f"{CONTROL}/rejected"
PROPOSALS = ".expcap/state/candidates"
TASKS = ".expcap/state/tasks"
PROJECT_PROMPT = "PROJECT_PROMPT.md"
VENDORED = ".expcap/vendor"
GUIDE = "AGENTS.expcap.md"  # Present exactly when expcap is installed.
LOCAL_RUNTIME = ".agent-memory"
CHECKOUT_NOTE = "expcap.json"
_SPARE_NOTE = "expcap-spare.json"
SYSTEMS = {"darwin": "macos", "win32": "windows"}  # By Python's names for them.
SYSTEM_NAMES = ("linux", *SYSTEMS.values())


class ProjectConfig(Record):
    """All that a repository's own files may set. None of it names an endpoint, a credential or a path."""

    project_id: str = ""
    project_status: str = ""
    trusted_ref: str = ""
    unreviewed: str = ""
    context_budget: int = 0
    storage_profile: str = ""  # Only `local` has an effect: the project is never sent to a team's store.


class LocalStop(Record):
    """A person took a lesson out of use, and the trusted ref does not say so yet. It holds until that file changes."""

    blob: str  # Git's id for the lesson's file.
    status: str


class CheckoutNote(Record):
    """Kept in git's own folder, so it follows a moved checkout, serves every worktree, and is never cloned."""

    project_id: str = ""
    provisional: bool = False  # Made up here, before any config named the project.
    named_ids: tuple[str, ...] = ()  # Each id that a config gave, a space, and the id that this repository goes by.
    pinned_ref: str = ""
    stops: tuple[LocalStop, ...] = ()
    followed: str = ""  # The project's folder and the ref that the rest describes, which spares hooks from running git.
    ref_stamp: str = ""
    commit: str = ""
    config: str = ""
    project_prompt: str = ""


class Checkout:
    """A project's folder. Finding it reads no settings, so it works when they are broken."""

    def __init__(self, start: str, environ: Mapping[str, str], deadline: float | None = None) -> None:
        self.root = find_root(os.path.realpath(start), environ)
        self.checkout_id = checkout_id(self.root)
        self.repository = Repository.find(self.root, environ, deadline)
        if self.repository and self.repository.root != self.root and is_too_wide(self.repository.root, environ):
            self.repository = None  # A repository of dotfiles would give every folder below it one id.
        self.system = environ.get("EXPCAP_OS", "").lower() or SYSTEMS.get(sys.platform, sys.platform)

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
        """Return a path in the project. Raise an error if a link leads out of it."""
        path = os.path.join(self.root, *relative.split("/"))
        if not files.is_inside(self.root, path):
            raise ExpcapError(f"{relative} leads outside the project; replace the link with a real file or folder")
        return path

    def holds(self, relative: str) -> bool:
        """Return whether the project itself has this file or folder, rather than a link that leads outside."""
        path = os.path.join(self.root, relative)
        return files.is_inside(self.root, path) and os.path.exists(path)

    def relative(self, path: str, cwd: str = "") -> str:
        """Return `path` from the project's root, with forward slashes. One outside the project stays absolute."""
        full = os.path.normpath(os.path.join(cwd or self.root, path.replace("\0", "")))
        for form in (full, os.path.realpath(full)):
            if (form + os.sep).startswith(self.root.rstrip(os.sep) + os.sep):
                return os.path.relpath(form, self.root).replace(os.sep, "/")
        return full

    def given(self, path: str, cwd: str) -> str:
        """Do as `relative` for a typed path, which people and agents give from either the root or `cwd`."""
        path = path.replace("\\", "/")
        return self.relative(path, cwd if os.path.lexists(os.path.join(cwd, path)) else "")

    def read(self, relative: str) -> str:
        """Return a file of the working tree, or "" if it does not exist."""
        try:
            return files.read_text(self.path(relative))
        except (FileNotFoundError, NotADirectoryError):
            return ""
        except (FormatError, OSError) as error:
            raise files.located(relative, error) from None


class Workspace(Checkout):
    """A checkout with its config, its project's id and its trusted ref."""

    def __init__(
        self,
        start: str,
        settings: Settings,
        environ: Mapping[str, str],
        deadline: float | None = None,
        *,
        read_only: bool = False,
    ) -> None:
        self._read_only = read_only
        if not os.path.isdir(start):
            raise UsageError(f"{start} is not a folder; give --workspace an existing one")
        super().__init__(start, environ, deadline)
        self.system = settings.os or self.system
        self.problems: list[str] = []
        self.git_error: GitError | None = None  # Why the trusted ref could not be read this time.
        self._settings = settings
        self._environ = environ
        self._note = CheckoutNote()
        self._read_note()
        self.trusted_ref = settings.trusted_ref or self._note.pinned_ref
        if not self.trusted_ref:
            self.config = self._parse_config(self.read(CONFIG))
            self.trusted_ref = self.config.trusted_ref
        if self.trusted_ref:
            self._follow_trusted_ref()
            self.config = self._parse_config(self._note.config)
        self.project_id = safe_id(settings.project_id) or self._named_id() or self._own_id()
        if deadline is None and not read_only:  # Hooks have no time for it.
            self._sweep()

    @property
    def given_id(self) -> str:
        """The id as a person wrote it. `project_id` is its form for folders and keys."""
        given = self._settings.project_id or self.config.project_id
        return given if safe_id(given) == self.project_id else self.project_id

    @property
    def trusted_commit(self) -> str:
        """Empty if `trusted_ref` is unset or names nothing."""
        return self._note.commit if self.trusted_ref else ""

    @property
    def stops(self) -> dict[str, str]:
        """The status that a person here gave to a committed lesson, by its file's blob id."""
        return {stop.blob: stop.status for stop in self._note.stops}

    def set_stop(self, blob: str, status: str) -> None:
        """Override a committed lesson's status in this repository. `active` ends the override."""
        stops = [stop for stop in self._note.stops if stop.blob != blob]
        if status != "active":
            stops.append(LocalStop(blob=blob, status=status))
        self._save_note(stops=tuple(stops))

    def stable_rules(self) -> str:
        """Return PROJECT_PROMPT.md, as far as it has authority."""
        return self._note.project_prompt if self.trusted_ref else self.read(PROJECT_PROMPT)

    def require_project_folder(self) -> None:
        """Refuse to make a project of a folder that holds other projects."""
        if is_too_wide(self.root, self._environ) or self.root == os.path.realpath(self._settings.home):
            cure = "run this in a project's folder, or name one with --workspace"
            raise UsageError(f"{self.root} is a home folder, or lies above one, so it cannot be a project; {cure}")
        if self.repository or self.holds(CONTROL):
            return
        below = [name for name in files.names(self.root) if os.path.lexists(os.path.join(self.root, name, ".git"))]
        if len(below) > 1:
            cure = "run this in each of them or, if this folder is a project too, run `git init` here first"
            raise UsageError(f"{self.root} holds {len(below)} repositories, which are separate projects; {cure}")

    def ensure_config(self) -> None:
        """Name the project in a tracked file, so that clones agree on it."""
        self.require_project_folder()
        if not os.path.lexists(self.path(CONFIG)):
            files.write_json(self.path(CONFIG), versioned({"project_id": self.given_id}))

    def prepare_for_decision(self) -> None:
        """Make the folder a project. A clone is not named yet, since a teammate may be choosing another id just now."""
        self.require_project_folder()
        if not (os.path.lexists(self.path(CONFIG)) or (self.repository and self.repository.remotes())):
            self.ensure_config()

    def keep_derived(self, path: str, text: str) -> None:
        """Save, in git's own folder, what could be worked out from git again."""
        if not self._read_only:
            try:
                files.write(path, text, durable=False)
            except OSError:
                pass  # A sandbox may make that folder read-only.

    def provisional_id(self) -> str:
        """Return the id under which this checkout kept evidence before a teammate's config arrived, or ""."""
        is_named = self.config.project_id and not self._settings.project_id
        return self._note.project_id if is_named and self._note.provisional else ""

    def former_ids(self) -> list[str]:
        """Return the other ids that configs have given this repository, as before a merge chose between two."""
        if self._settings.project_id or not self.config.project_id:
            return []
        ids = [pair.partition(" ")[2] for pair in self._note.named_ids]
        return [name for name in ids if name != self.project_id and is_safe_name(name)]

    def settle_id(self) -> None:
        self._save_note(project_id=self.project_id, provisional=False)

    def missing_ref_cure(self) -> str:
        fetch = self.repository.fetch_command(self.trusted_ref) if self.repository else "git init"
        return f"run `{fetch}`, or correct the name and run `expcap doctor --unpin`"

    def unpin(self) -> str:
        """Forget the pinned ref, and return it."""
        pinned = self._note.pinned_ref
        self._save_note(pinned_ref="")
        return pinned

    def _parse_config(self, text: str) -> ProjectConfig:
        return parse_config(text, self.problems)

    def _sweep(self) -> None:
        """Remove what killed commands left where git would add it."""
        instructions = [host.instruction_files[0] for host in HOSTS.values()]
        files.sweep(self.root, PROJECT_PROMPT, GUIDE, ".gitignore", *instructions)
        depths = {CONTROL: 1, PROPOSALS: 0, TASKS: 0}
        for host in HOSTS.values():
            depths |= {host.folder: 0, f"{host.folder}/hooks": 0, f"{host.folder}/skills": 1}
        for folder, depth in depths.items():
            if os.path.isdir(os.path.join(self.root, folder)) and self.holds(folder):
                files.sweep(os.path.join(self.root, folder), depth=depth)
        for location in (self._settings.shared_asset_store_uri, self._settings.capsule):
            if os.path.isabs(location):
                files.sweep(location, depth=1)

    def _named_id(self) -> str:
        """Return the config's id, unless the config was only copied here from an unrelated repository."""
        named = safe_id(self.config.project_id)
        if not (named and self.repository) or self._settings.storage_profile == "local":
            return named
        known = dict(pair.split(" ", 1) for pair in self._note.named_ids if " " in pair)
        if named in known:
            return known[named]
        from expcap.store.identity import own_id

        runtime = os.path.join(self._settings.home, "projects", named)
        project_id = own_id(named, runtime, self.repository, self._environ)
        if project_id:
            self._save_note(named_ids=(*self._note.named_ids, f"{named} {project_id}"))
        return project_id or named

    def _own_id(self) -> str:
        if self._note.project_id:
            return self._note.project_id
        main = os.path.dirname(self.repository.common) if self.repository else self.root
        name = slug(os.path.basename(main), 32) or "project"
        project_id = f"{name}-{digest(main, length=10)}"
        if not self.repository:
            return project_id
        # By path only if evidence predates `git init`: another checkout may take this path after a move.
        if not os.path.isdir(os.path.join(self._settings.home, "projects", project_id)):
            project_id = f"{name}-{digest(main, str(os.stat(self.repository.common).st_ino), length=10)}"
        self._save_note(project_id=project_id, provisional=True)
        return project_id

    def _follow_trusted_ref(self) -> None:
        """Read the ref again if it may have moved. If git fails, what was last read from that ref still holds."""
        repository = self.repository
        if not repository:
            return
        if not self._settings.trusted_ref and self._note.pinned_ref != self.trusted_ref:
            self._save_note(pinned_ref=self.trusted_ref)
        followed = f"{repository.relative(self.root)} {self.trusted_ref}"
        stamp = repository.ref_stamp(self.trusted_ref)
        if self._note.commit and (self._note.followed, self._note.ref_stamp) == (followed, stamp):
            return
        try:
            commit = repository.resolve(self.trusted_ref)
            config, rules = (self._committed(repository, commit, name) for name in (CONFIG, PROJECT_PROMPT))
        except GitError as error:
            self.git_error = GitError(f"cannot read trusted_ref {self.trusted_ref}: {error}")
            if self._note.followed != followed:
                self._note = self._note.replace(commit="", config="", project_prompt="")
            return
        self._save_note(followed=followed, ref_stamp=stamp, commit=commit, config=config, project_prompt=rules)

    def _committed(self, repository: Repository, commit: str, relative: str) -> str:
        if not commit:
            return ""
        try:
            return decode(repository.committed(commit, os.path.join(self.root, relative)))
        except FormatError as error:
            raise files.located(f"{self.trusted_ref}:{relative}", error) from None

    def _read_note(self) -> None:
        """A damaged note is rebuilt from its spare, since losing it would lift the pinned ref."""
        if not self.repository:
            return
        if note := _load_note(os.path.join(self.repository.common, CHECKOUT_NOTE)):
            self._note = note
        elif os.path.exists(os.path.join(self.repository.common, CHECKOUT_NOTE)):
            self._note = _load_note(os.path.join(self.repository.common, _SPARE_NOTE)) or CheckoutNote()
            self._write_note()

    def _save_note(self, **changes: object) -> None:
        note = self._note.replace(**changes)
        if note != self._note:
            self._note = note
            self._write_note()

    def _write_note(self) -> None:
        if self._read_only or not self.repository:
            return
        document = versioned(self._note.to_json(sparse=True))
        try:
            files.write_json(os.path.join(self.repository.common, _SPARE_NOTE), document, durable=False)
            files.write_json(os.path.join(self.repository.common, CHECKOUT_NOTE), document)
        except OSError:
            pass  # A sandbox may make git's folder read-only. The next run works it all out again.


class TolerantWorkspace(Workspace):
    """One that takes a broken config for an empty one, to reach the lessons whose `deny` must hold all the same."""

    def _parse_config(self, text: str) -> ProjectConfig:
        try:
            return super()._parse_config(text)
        except ExpcapError:
            return ProjectConfig()


def find_root(start: str, environ: Mapping[str, str] = os.environ) -> str:
    """Return the root of the project that holds `start`. Hooks and commands all ask here.

    That is the nearest folder with a control folder or a repository, unless it is too wide to be one project.
    A submodule with neither a control folder nor evidence of its own is part of the project around it.
    """
    root = nearest_project(start, environ, CONTROL, ".git")
    if not root:
        return nearest_project(start, environ, LOCAL_RUNTIME) or start
    if os.path.lexists(os.path.join(root, CONTROL)):
        return root
    repository = Repository(root, {})
    if repository.is_submodule and not os.path.exists(os.path.join(repository.common, CHECKOUT_NOTE)):
        outer = find_root(os.path.dirname(root), environ)
        if os.path.lexists(os.path.join(outer, CONTROL)) and not is_too_wide(outer, environ):
            return outer
    return root


def is_too_wide(folder: str, environ: Mapping[str, str] = os.environ) -> bool:
    """Return whether a real path is expcap's home, the user's, or a folder above that. None takes in its subfolders."""
    if folder == os.path.dirname(folder):
        return True
    return files.is_inside(folder, read_caller(environ).user_home) or folder == os.path.realpath(default_home(environ))


def nearest_project(start: str, environ: Mapping[str, str], *markers: str) -> str:
    """Return the closest folder at or above `start` that holds a marker, or "" if that is too wide to take it in."""
    found = nearest(start, *markers)
    if found and found != start and is_too_wide(found, environ):
        return ""
    return found


def checkout_id(root: str) -> str:
    return digest(root, length=10)


def parse_config(text: str, problems: list[str]) -> ProjectConfig:
    """Read a config. A wrong policy value joins `problems` and gets its cautious default, so it lifts nothing."""
    try:
        document = upgrade("project config", parse_json(text.strip() or "{}"))
    except FormatError as error:
        raise files.located(CONFIG, error) from None
    policy = document.pop("policy", None)
    if isinstance(policy, dict):
        document = {**policy, **document}
    if "status" in document:
        document = {"project_status": document.pop("status"), **document}
    config = ProjectConfig()
    for name, value in named_settings(document, ProjectConfig.FIELDS, CONFIG, problems).items():
        try:
            config = config.replace(**{name: checked(name, value, f"{name} in {CONFIG}")})
        except UsageError as error:
            if name in ("project_id", "trusted_ref"):
                raise
            problems.append(str(error))
            if name == "unreviewed":
                config = config.replace(unreviewed="never")
    return config


def _load_note(path: str) -> CheckoutNote | None:
    """Return None if the file is missing or damaged."""
    try:
        document = parse_json(files.read_text(path))
    except (FormatError, OSError):
        return None
    if not isinstance(document, dict):
        return None
    try:
        return CheckoutNote.from_json(upgrade("checkout note", document))
    except FormatError as error:
        raise files.located(path, FormatError(f"{error}, or delete the file")) from None
