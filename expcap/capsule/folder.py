"""A capsule on disk: its layout, and its notes as they stand."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Literal, TypedDict

from expcap.base.errors import ExpcapError, FormatError, UsageError
from expcap.base.record import Record
from expcap.shell import quoting
from expcap.store import files, resources
from expcap.store.git import Repository
from expcap.store.lessons import notes
from expcap.store.lessons.notes import Note
from expcap.store.lessons.project_key import Here, ProjectKey
from expcap.store.settings import read_settings
from expcap.store.workspace import CONTROL, TolerantWorkspace, is_too_wide
from expcap.text.redact import redact
from expcap.text.strings import printable

MANIFEST = "agent-memory-core.json"
MANIFEST_SCHEMA = "schema/agent-memory-core.schema.json"
RULES = "config/rules.json"
STARTUP = (MANIFEST, "AGENTS.md")
REQUIRED = (*STARTUP, "adapters/generic.md", *notes.FILE_OF_KIND.values(), RULES)
STATE = "state/current"
RUNTIME = f"{STATE}/runtime"
INDEX = f"{STATE}/index"
MANIFESTS = f"{STATE}/manifests"
VENDORED = "expcap"
_MOST_CACHED = 1024

LeakRule = Literal[
    "secret", "credential-file", "agent-log", "browser-profile", "memory", "private-path", "private-handle",
    "vendor-term", "cache",
]  # fmt: skip
VolatileRule = Literal["timestamp", "working-directory", "id", "inventory"]
FindingRule = Literal[
    LeakRule, VolatileRule, "size", "unread", "unsafe-note", "missing", "format", "schema", "stale", "conflict"
]


class Finding(Record):
    """Something wrong at a place. The message never quotes what stands there."""

    file: str
    line: int = 1
    rule: FindingRule
    message: str

    @classmethod
    def of_error(cls, file: str, rule: FindingRule, error: FormatError | OSError) -> Finding:
        if isinstance(error, FormatError):
            return cls(file=shown(file), line=error.line, rule=rule, message=str(error))
        return cls(file=shown(file), rule=rule, message=f"{(error.strerror or 'unreadable').lower()}; check it")


class ReportedFinding(TypedDict):
    file: str
    line: int
    rule: FindingRule
    message: str


class Verdict(TypedDict):
    """What the result of every check holds."""

    ok: bool
    findings: list[ReportedFinding]


def reported(findings: Iterable[Finding]) -> list[ReportedFinding]:
    return [ReportedFinding(file=item.file, line=item.line, rule=item.rule, message=item.message) for item in findings]


class Memory(Record):
    """One reading of the notes."""

    texts: dict[str, str]  # The safe files.
    notes: tuple[Note, ...]
    skipped: tuple[Finding, ...]

    @classmethod
    def of(cls, texts: dict[str, str], skipped: Iterable[Finding]) -> Memory:
        found = notes.distinct(note for file, text in texts.items() for note in parsed(file, text))
        return cls(texts=texts, notes=tuple(found), skipped=tuple(skipped))

    @property
    def revision(self) -> str:
        return sha256("".join(f"{file}\0{sha256(text)}\n" for file, text in self.texts.items()))

    def warnings(self) -> list[str]:
        return [f"skipped {finding.file}:{finding.line}: {finding.message}" for finding in self.skipped]

    def conflicts(self) -> list[Finding]:
        cure = "a conflict is unsettled; remove the wrong note or, if both hold, delete this line"
        return [
            Finding(file=file, line=line, rule="conflict", message=cure)
            for file, text in self.texts.items()
            for line in notes.conflict_lines(text)
        ]

    def in_doubt(self) -> set[str]:
        """Return the ids of the notes that are marked as conflicting, and of those that a person disputes."""
        ids = set()
        for note in self.notes:
            if note.conflict_lines:
                ids.add(note.id)
                if not note.by_agent:  # An agent cannot silence another note.
                    ids.update(note.disputes)
        return ids


class Capsule:
    def __init__(self, root: str) -> None:
        self.root = os.path.realpath(root)

    @classmethod
    def open(cls, root: str) -> Capsule:
        capsule = cls(root)
        if not capsule.exists():
            raise UsageError(f"{root} is not a capsule; `{quoting.line(['expcap', 'init', capsule.root])}` creates one")
        return capsule

    def exists(self) -> bool:
        """Tell whether this is a capsule. One that lost its manifest counts, so that `validate` can say so."""
        present = {file for file in REQUIRED if os.path.lexists(os.path.join(self.root, file))}
        return MANIFEST in present or {RULES, notes.FILE_OF_KIND["user"]} <= present

    def path(self, relative: str) -> str:
        path = os.path.join(self.root, *relative.split("/"))
        if not files.is_inside(self.root, path):
            raise ExpcapError(f"{relative} leads outside the capsule; replace the link with a real file or folder")
        return path

    def lock(self) -> files.Lock:
        """Return the lock that every writer holds. Refuse a newer format, which this version could damage."""
        files.read_document(self.path(MANIFEST), "capsule")
        return files.Lock(self.path("state/.lock"))

    def read(self) -> Memory:
        texts = {}
        skipped = []
        for file in notes.walk(self.root):
            try:
                texts[file] = notes.read_safe(self.root, file)
            except (FormatError, OSError) as error:
                skipped.append(Finding.of_error(file, "unsafe-note", error))
        return Memory.of(texts, skipped)

    def is_committed(self, relative: str, environ: Mapping[str, str]) -> bool:
        """Tell whether git holds a file or a folder just as it stands."""
        repository = Repository.find(self.root, environ)
        path = f":(literal){self.path(relative)}"
        if not (repository and repository.run("ls-files", "--", path)):
            return False
        return repository.run("--no-optional-locks", "status", "--porcelain", "-uall", "--", path) == b""

    def project_at(self, start: str, environ: Mapping[str, str]) -> Here | None:
        """Return the project that holds a folder, if any does. The capsule itself is none."""
        settings = read_settings(environ)
        workspace = TolerantWorkspace(start, settings, environ, read_only=True)
        is_project = (workspace.repository or workspace.holds(CONTROL)) and not is_too_wide(workspace.root, environ)
        if settings.project_id or (is_project and not files.is_inside(self.root, start)):
            return Here(workspace, bool(settings.project_id))
        return None

    def key_at(self, start: str, environ: Mapping[str, str]) -> ProjectKey:
        """Return the key to write into a note of the project that holds a folder."""
        if not self.project_at(start, environ):
            raise UsageError(f"{start} is in no project; run this in the project, or name that with --workspace")
        settings = read_settings(environ)
        # This one stores the id that it makes up, which then follows the checkout if it moves.
        return Here(TolerantWorkspace(start, settings, environ), bool(settings.project_id)).key()

    def command(self, environ: Mapping[str, str], name: str, /, *positional: str, **options: str | bool) -> str:
        """Return a command on this capsule that works as pasted, in any folder.

        Put no backticks round it: a command in those is given the caller's folder as its project.
        """
        program = resources.program(environ.get("PATH", ""))
        return quoting.line([*program, name, *quoting.arguments((self.root, *positional), options)])


@lru_cache(maxsize=_MOST_CACHED)  # One command reads the notes again after each change to a file.
def parsed(file: str, text: str) -> tuple[Note, ...]:
    return tuple(notes.parse(file, text))


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def shown(file: str) -> str:
    return redact(printable(file))
