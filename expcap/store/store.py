"""Everything one project has on disk, opened lazily so that each caller pays only for what it uses."""

from __future__ import annotations

import os

from expcap.base.errors import ExpcapError
from expcap.store import files
from expcap.store.git import Repository
from expcap.store.settings import read_caller, read_settings
from expcap.store.workspace import LESSONS, LOCAL_RUNTIME, Workspace
from expcap.text.strings import clip, digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from expcap.store.evidence.ledger import Ledger
    from expcap.store.lessons.catalog import Catalog
    from expcap.store.lessons.index import Index
    from expcap.store.lessons.sources import Source

DEFAULT_CONTEXT_BUDGET = 2000
CONTEXT_BUDGET_RANGE = (600, 8000)  # The frame needs the least; hosts cut off more than the most.
# Up to this many lessons, every file is looked at each time. Beyond it, only the folder, HEAD and the shortlist.
RESCAN_IN_HOOKS = 200
RESCAN_IN_RECALL = 2000
_MOST_WARNINGS = 10
_CHOOSE_THE_STORE = ("EXPCAP_HOME", "EXPCAP_PROJECT_ID", "EXPCAP_STORAGE_PROFILE", "EXPCAP_TRUSTED_REF")
INDEX_LAYOUT = 3  # Raise it with any change to the index's tables, terms or triggers.


class Store:
    def __init__(
        self,
        start: str,
        environ: Mapping[str, str],
        deadline: float | None = None,
        warnings: list[str] | None = None,
        *,
        scratch: str = "",
    ) -> None:
        """`deadline`, on the monotonic clock, is when a hook must stop waiting for locks and indexes.

        Given a `scratch` folder, it writes nothing in the project, and works there unless evidence is stored.
        """
        self.start = start  # The caller's folder, from which it may name files.
        self.environ = environ
        self.deadline = deadline
        self._is_visiting = bool(scratch)
        problems: list[str] = []
        self.settings = read_settings(environ, problems)
        self.caller = read_caller(environ)
        self.workspace = Workspace(start, self.settings, environ, deadline, read_only=bool(scratch))
        self.workspace.problems += problems
        self.warnings = [] if warnings is None else warnings
        self._ledger: Ledger | None = None
        self._lessons: Catalog | None = None
        self._indexes: dict[str, Index] = {}
        self.files_replaced: dict[str, bytes | None] = {}  # What each held before. With the next, it makes an undo.
        self.decisions_made: list[str] = []
        for problem in self.workspace.problems:
            self.warn(problem)
        if self.workspace.git_error:
            self.warn(str(self.workspace.git_error))
        if scratch and not self._has_evidence():
            self.runtime = scratch
        elif self.settings.storage_profile == "local":
            self.runtime = self._local_folder(create=True, root=self.workspace.main_root)
        else:
            files.make_private(self.settings.home)
            self.runtime = os.path.join(self.settings.home, "projects", self.workspace.project_id)
        self.writable = files.make_private(self.runtime)

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def ledger(self) -> Ledger:
        if not self._ledger:
            from expcap.store.evidence.inbox import Evidence
            from expcap.store.evidence.ledger import Ledger

            self._ledger = Ledger(self.runtime, Evidence(self.runtime, self._spool), self.warn, self.deadline)
            if self.writable and not self._is_visiting:
                self._register(self._ledger)
        return self._ledger

    @property
    def lessons(self) -> Catalog:
        """The approved lessons, brought up to date on first use and again after `expire_lessons`."""
        return self.open_lessons(RESCAN_IN_HOOKS if self.deadline else float("inf"))

    def open_lessons(self, rescan_up_to: float) -> Catalog:
        """Return `lessons`. Among more than `rescan_up_to` of them, do not look for files that were edited in place."""
        from expcap.store.lessons.catalog import Catalog

        if not self._lessons:
            catalog = Catalog(self.index("lessons"), self.lesson_sources(), self.deadline)
            catalog.refresh(rescan_up_to)
            if not self.deadline:
                for problem in catalog.index.problems()[:_MOST_WARNINGS]:
                    self.warn(f"skipped {problem}")
            if self.workspace.trusted_ref:
                self._warn_of_untrusted(catalog.index, thorough=rescan_up_to > RESCAN_IN_RECALL)
            self._lessons = catalog
        return self._lessons

    @property
    def proposed_lessons(self) -> Catalog:
        """The lessons as this checkout's files have them. Under a trusted ref, they have no authority yet."""
        from expcap.store.lessons.catalog import Catalog

        if not self.workspace.trusted_ref:
            return self.lessons
        catalog = Catalog(self.index("proposed"), self.lesson_sources(proposed=True))
        catalog.refresh()
        return catalog

    def try_proposed(self) -> None:
        """Have `lessons` be the proposed ones, for a command that only looks."""
        self._lessons = self.proposed_lessons

    def replace_file(self, path: str, content: str | bytes | None) -> None:
        """Write a file that a decision changes, or with None remove it."""
        self.files_replaced.setdefault(path, files.read_bytes(path) if os.path.isfile(path) else None)
        if content is None:
            files.remove(path)
        else:
            files.write(path, content)
        self.expire_lessons()

    def expire_lessons(self) -> None:
        """Call this after changing a lesson's file."""
        self._lessons = None

    @property
    def context_budget(self) -> int:
        wanted = self.settings.context_budget or self.workspace.config.context_budget or DEFAULT_CONTEXT_BUDGET
        return min(max(wanted, CONTEXT_BUDGET_RANGE[0]), CONTEXT_BUDGET_RANGE[1])

    @property
    def delivers_unreviewed(self) -> bool:
        return "never" not in (self.settings.unreviewed, self.workspace.config.unreviewed)

    @property
    def library(self) -> str:
        """The folder of team and organization lessons, or nothing. A remote library is read from its local mirror."""
        location = self.settings.shared_asset_store_uri
        if "://" in location:
            return os.path.join(self.settings.home, "libraries", digest(location))
        nested = os.path.join(location, "lessons")
        return nested if location and os.path.isdir(nested) else location

    def index(self, name: str) -> Index:
        """Return one of this checkout's indexes. Worktrees share evidence, but each has its own branch's lessons."""
        from expcap.store.lessons.index import Index

        if name not in self._indexes:
            file = f"{name}-{INDEX_LAYOUT}-{self.workspace.checkout_id}.sqlite3"
            wait = 1 if self.deadline else 60
            self._indexes[name] = Index(os.path.join(self.runtime, file), self.warn, wait, self.workspace.root)
        return self._indexes[name]

    def lesson_sources(self, *, proposed: bool = False) -> list[Source]:
        """Return where approved lessons live. Of two with one id, the earlier source wins."""
        from expcap.store.lessons.sources import CommittedLessons, LessonFolder

        workspace = self.workspace
        sources: list[Source] = []
        if workspace.trusted_ref and not proposed:
            sources.append(CommittedLessons(workspace))
        else:
            sources.append(LessonFolder("project", workspace.path(LESSONS), LESSONS, workspace.repository))
        if self.library:
            sources.append(LessonFolder("library", self.library))
        if self.settings.capsule:
            from expcap.store.lessons.notes import CapsuleNotes
            from expcap.store.lessons.project_key import Here

            sources.append(CapsuleNotes(self.settings.capsule, Here(workspace, bool(self.settings.project_id))))
        return sources

    def output_path(self, *parts: str) -> str:
        """Return a private, derived file's path: in the runtime root or, if that is read-only, in the project."""
        return os.path.join(self.runtime if self.writable else self._local_folder(create=True), *parts)

    def command(self, name: str, /, *positional: str, any_shell: bool = False, **options: str | bool) -> str:
        """Return a command on this project that works as pasted, in any folder: `command("retire", id, reason=why)`.

        It repeats the variables that chose this store. With `any_shell`, it does not rely on the caller's PATH either.
        """
        from expcap.shell import quoting
        from expcap.store import resources

        program = resources.program("" if any_shell else self.environ.get("PATH", ""))
        chosen = [f"{name}={self.environ[name]}" for name in _CHOOSE_THE_STORE if self.environ.get(name)]
        if chosen and os.name == "posix":
            program = ["/usr/bin/env", *chosen, *program]
        arguments = quoting.arguments(positional, {**options, "workspace": self.workspace.root})
        return quoting.line([*program, name, *arguments])

    def lock(self, name: str, timeout: float = 60) -> files.Lock:
        return files.Lock(self.output_path("locks", name), min(timeout, 1) if self.deadline else timeout)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def close(self) -> None:
        self.expire_lessons()
        for owner in (self._ledger, *self._indexes.values()):
            if owner:
                owner.database.close()

    def _has_evidence(self) -> bool:
        if self.settings.storage_profile == "local":
            return os.path.isdir(os.path.join(self.workspace.main_root, LOCAL_RUNTIME))
        return os.path.isdir(os.path.join(self.settings.home, "projects", self.workspace.project_id))

    def _warn_of_untrusted(self, index: Index, *, thorough: bool) -> None:
        ref = self.workspace.trusted_ref
        if self.workspace.git_error:
            return
        if not self.workspace.trusted_commit:
            self.warn(f"trusted_ref {ref} is missing, so no lesson has authority; {self.workspace.missing_ref_cure()}")
        elif thorough:
            on_disk = set(files.names(self.workspace.path(LESSONS), ".md"))
            if new := sorted(on_disk - {*index.stamps("project"), "README.md"}):
                self.warn(f"no authority until committed on {ref}: {clip(', '.join(new), 200)}")

    def _local_folder(self, *, create: bool, root: str = "") -> str:
        folder = os.path.join(root or self.workspace.root, LOCAL_RUNTIME)
        repository = Repository.find(root, self.environ) if root else self.workspace.repository
        if os.path.islink(folder) or (repository and repository.tracks(folder)):
            raise ExpcapError(f"{LOCAL_RUNTIME} is a link or is tracked by git, so it is not trusted; `git rm -r` it")
        if create:
            files.make_private(folder, ignored=True)
        return folder

    def _spool(self, create: bool) -> str:
        if not (create or files.names(os.path.join(self.workspace.root, LOCAL_RUNTIME, "spool"))):
            return ""
        try:
            return os.path.join(self._local_folder(create=create), "spool")
        except ExpcapError as error:
            if create:
                raise
            self.warn(str(error))
            return ""

    def _register(self, ledger: Ledger) -> None:
        """Say which checkout this runtime root serves, and take over what it learned under an earlier id."""
        workspace = self.workspace
        marker = os.path.join(self.runtime, "checkouts", f"{workspace.checkout_id}.json")
        try:
            if not os.path.exists(marker):
                from expcap.store.identity import register

                register(marker, workspace.root, workspace.repository)
            if earlier := workspace.provisional_id():
                if earlier != workspace.project_id:
                    ledger.evidence.adopt(os.path.join(self.settings.home, "projects", earlier))
                workspace.settle_id()
            for former in workspace.former_ids():
                self._take_over(os.path.join(self.settings.home, "projects", former), ledger)
        except OSError as error:
            self.warn(f"cannot write to {self.runtime} ({error.strerror}); free space or set EXPCAP_HOME")

    def _take_over(self, former: str, ledger: Ledger) -> None:
        if os.path.isdir(os.path.join(former, "checkouts")) and self.settings.storage_profile != "local":
            from expcap.store.evidence.succession import is_heir

            if is_heir(self.workspace, former, self.runtime, self.environ):
                ledger.evidence.adopt(former)
