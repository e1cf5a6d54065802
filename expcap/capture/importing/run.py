"""Bring notes and archives in. Without a person's `approve`, everything arrives as a candidate."""

from __future__ import annotations

import os

from expcap.base import clock
from expcap.base.errors import ExpcapError, FormatError
from expcap.base.types import Json
from expcap.capture.importing import lessonbook, notes
from expcap.capture.importing.notes import ImportedNote
from expcap.capture.propose import Draft, Proposer
from expcap.govern import approval, candidates
from expcap.govern.authority import require_person
from expcap.govern.candidates import Candidate
from expcap.model import lessonfile
from expcap.model.events import Decision, Event, Proposal
from expcap.model.lesson import CANDIDATE_PREFIX, Lesson
from expcap.store import archive, files
from expcap.store.evidence.ledger import tombstone_name
from expcap.store.lessons.catalog import Catalog
from expcap.store.lessons.docs import walk
from expcap.store.lessons.sources import is_lesson_file, parse_lesson
from expcap.store.workspace import LESSONS, PROJECT_PROMPT, PROPOSALS
from expcap.text.redact import redact, redacted
from expcap.text.strings import decode, digest, plural, printable
from expcap.text.words import content_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.store.store import Store

MAX_NOTES = 20_000
_HIDDEN_FOLDERS = (".agents", ".claude", ".cursor", ".github", ".lessonbook", ".agent-lessonbook")
_EVENT_BATCH = 500
_TWIN_BATCH = 200  # A proposer compares each draft with all before it, so a new one takes over this often.


def import_paths(store: Store, paths: Sequence[str], *, approve: bool = False, dry_run: bool = False) -> Json:
    """Everything is read before anything is written. Running it again adds nothing twice."""
    if approve:
        require_person(store, "approve what is imported")
    run = _Import(store, approve, dry_run)
    archives = [archive.Archive(path) for path in paths if archive.is_archive(path)]
    found = [note for path in paths if not archive.is_archive(path) for note in run.read(path)]
    if len(found) > MAX_NOTES:
        raise ExpcapError(f"that is {len(found):,} notes, and the limit is {MAX_NOTES:,}; import them in parts")
    with store.lock("import"):
        for packed in archives:
            run.restore(packed)
        run.add(found)
    if approve and not dry_run:
        _warn_of_standing(store, [entry["asset_id"] for entry in run.imported if "asset_id" in entry])
    return {"imported": run.imported, "skipped": run.skipped, "records": run.records, "dry_run": dry_run}


class _Import:
    def __init__(self, store: Store, approve: bool, dry_run: bool) -> None:
        self.imported: list[Json] = []
        self.skipped: list[Json] = []
        self.records = 0
        self._store = store
        self._approve = approve
        self._writes = not dry_run
        self._catalog = store.lessons

    def read(self, path: str) -> list[tuple[str, ImportedNote]]:
        """A named file must be readable. One that was found in a folder is skipped if it is not."""
        workspace = self._store.workspace
        if path.startswith(workspace.root + os.sep):
            workspace.path(os.path.relpath(path, workspace.root))  # A clone's link must not lead out of it.
        found: list[tuple[str, ImportedNote]] = []
        listed = _files_in(path, workspace.root) if os.path.isdir(path) else [path]
        if not listed:
            self._skip(self._shown(path), "it holds no instruction files or notes")
        for file in listed:
            try:
                limit = files.MAX_TEXT_BYTES if notes.is_json(file) else lessonfile.MAX_BYTES
                text = redact(printable(files.read_text(file, limit)))
                read = (lessonbook if lessonbook.owns(file) else notes).read(file, text)
            except (FormatError, OSError) as error:
                if file == path:
                    raise files.located(path, error) from None
                read = [
                    ImportedNote(line=getattr(error, "line", 1), problem=getattr(error, "strerror", "") or str(error))
                ]
            found += [
                (self._shown(file), note) for note in read or [ImportedNote(problem="it holds no rule of its own")]
            ]
        return found

    def add(self, found: Sequence[tuple[str, ImportedNote]]) -> None:
        known = self._known()
        seen: set[str] = set()
        proposals: list[Proposal] = []
        for number, (file, note) in enumerate(found):
            if number % _TWIN_BATCH == 0:
                proposer = Proposer(self._store, self._catalog)
            source = f"{file}:{note.line}"
            if note.problem or len(lessonfile.render(note.lesson).encode()) > lessonfile.MAX_BYTES - 1000:
                self._skip(source, note.problem or f"it is over the limit of {lessonfile.MAX_BYTES:,} bytes")
                continue
            if note.text:
                self._copy(source, f"{note.lesson.id}.md", note.text, known, as_lesson=self._approve)
                continue
            lesson = redacted(note.lesson)
            lesson = lesson.replace(
                sources=(*(name for name in lesson.sources if not name.startswith(CANDIDATE_PREFIX)), source)
            )
            name = self._identify(proposer, lesson, known)
            candidate = known.get(name) or Candidate(id=name, lesson=lesson, proposals=(_proposal(name, lesson),))
            reason = "it repeats an earlier note" if name in seen else self._objection(candidate, name in known)
            if reason:
                self._skip(source, reason, lesson)
                continue
            seen.add(name)
            proposals += [] if name in known else candidate.proposals
            self.imported.append(_entry(source, candidate))
            known[name] = candidate.replace(status="imported")
        if self._writes:
            self._store.ledger.append(*proposals)
        for entry in self.imported if self._approve and self._writes else ():
            if entry.get("candidate_id") in seen:
                entry["asset_id"] = approval.approve(self._store, known[entry["candidate_id"]], "imported").id

    def restore(self, packed: archive.Archive) -> None:
        ledger = self._store.ledger
        known = self._known()
        tomorrow = clock.shifted(clock.now(), days=1)
        batch: list[Event] = []
        arrived: dict[str, Proposal] = {}
        decided: set[str] = set()
        refused = 0
        for event in packed.events():
            if ledger.has(event.id):
                continue
            if not self._approve and (event.at > tomorrow or not _is_harmless(event, known, self._catalog)):
                refused += 1
                continue
            if isinstance(event, Proposal) and event.candidate_id.startswith(CANDIDATE_PREFIX):
                arrived.setdefault(event.candidate_id, event)
            elif isinstance(event, Decision) and event.action in ("reject", "approve"):
                decided.add(event.subject)
            self.records += 1
            if self._writes:
                batch.append(event if self._approve else event.replace(pooled=True))
            if len(batch) == _EVENT_BATCH:
                ledger.append(*batch)
                batch = []
        ledger.append(*batch)
        shown = self._shown(packed.path)
        settled = {*known, *decided}
        for name, data in packed.files.items():
            folder, _, file = name.partition("/")
            try:
                text = redact(printable(decode(data)))
                settled.update(parse_lesson(file, text).subjects)
                self._copy(f"{shown}:{name}", file, text, known, as_lesson=self._approve and folder == "lessons")
            except FormatError as error:
                self._skip(f"{shown}:{name}:{error.line}", str(error))
        waiting = (Candidate(id=name, lesson=first.lesson) for name, first in arrived.items() if name not in settled)
        self.imported += [_entry(shown, candidate) for candidate in waiting]
        if refused:
            self._skip(shown, f"{plural(refused, 'record')} of rulings or outcomes can only be restored with --approve")

    def _known(self) -> dict[str, Candidate]:
        self._catalog.refresh()
        return {item.id: item for item in candidates.all_candidates(self._store)}

    def _identify(self, proposer: Proposer, lesson: Lesson, known: dict[str, Candidate]) -> str:
        """A note may be the twin of what was here before. Those of one import are apart unless they are the same."""
        key = f"import {lesson.id} {' '.join(lesson.compact_hint.lower().split())}"
        own = CANDIDATE_PREFIX + digest(key, length=12)
        if own in known or lesson.id or not content_words(lesson.compact_hint[:200]):
            return own
        twin = proposer.identify(Draft(lesson=lesson, origin="import", key=key))
        is_older = twin in known and known[twin].status != "imported"
        return twin if is_older or self._catalog.get(twin) else own

    def _objection(self, candidate: Candidate, is_known: bool) -> str:
        lesson = candidate.lesson
        same_id = self._catalog.get(lesson.id) if lesson.id else None
        if self._catalog.get(candidate.id) or (same_id and same_id.lesson.compact_hint == lesson.compact_hint):
            return "it is already a lesson"
        if candidate.status != "unreviewed":
            return f"a person has already {candidate.status} it"
        if not is_known and self._store.ledger.has(candidate.proposals[0].id):
            return "a person had it forgotten"
        return "it is already waiting for review" if is_known and not self._approve else ""

    def _copy(self, source: str, file: str, text: str, known: dict[str, Candidate], *, as_lesson: bool) -> None:
        """One of expcap's own files, as it is: a lesson, or a proposal that `git mv` would make one."""
        workspace = self._store.workspace
        lesson = parse_lesson(file, text)
        name = lesson.subjects[-1]
        approved, proposed = (workspace.read(f"{folder}/{file}") for folder in (LESSONS, PROPOSALS))
        if not is_lesson_file(file) or redact(file) != file:
            return self._skip(source, "its name cannot be a lesson's id; rename it", lesson)
        if approved or (proposed and not as_lesson):
            same = "it is already a lesson" if approved else "it is already waiting for review"
            differs = redact(printable(approved or proposed)) != text
            return self._skip(source, f"a different {file} is here already, and stays" if differs else same, lesson)
        if not as_lesson and name in known and known[name].status == "rejected":
            return self._skip(source, "a person has already rejected it", lesson)
        if not as_lesson and any(self._store.ledger.has(tombstone_name(subject)) for subject in lesson.subjects):
            return self._skip(source, "a person had it forgotten")
        if self._writes:
            if as_lesson:
                workspace.ensure_config()
            files.write(workspace.path(f"{LESSONS if as_lesson else PROPOSALS}/{file}"), text)
            self._store.expire_lessons()
            if as_lesson and proposed == text:
                files.remove(workspace.path(f"{PROPOSALS}/{file}"))
        entry = _entry(source, Candidate(id=name, lesson=lesson))
        return self.imported.append({**entry, "asset_id": lesson.id} if as_lesson else entry)

    def _skip(self, source: str, reason: str, lesson: Lesson | None = None) -> None:
        self.skipped.append({"source": source, "reason": reason, **({"title": lesson.title} if lesson else {})})

    def _shown(self, path: str) -> str:
        """It may end up in a committed file, so a path outside the project keeps its name only."""
        relative = self._store.workspace.relative(path)
        return redact(printable(os.path.basename(relative) if os.path.isabs(relative) else relative))


def _files_in(folder: str, root: str) -> list[str]:
    """In a project, the instruction files. In any other folder, every note as well."""
    is_project = os.path.realpath(folder) == root or os.path.exists(os.path.join(folder, ".git"))
    takes_notes = not (is_project or lessonbook.is_root(folder))
    return [
        file
        for file in walk(folder, _HIDDEN_FOLDERS)
        if lessonbook.owns(file)
        or (notes.is_instruction_file(file[len(folder) :]) and not file.endswith(os.sep + PROJECT_PROMPT))
        or (takes_notes and file.lower().endswith(notes.SUFFIXES) and os.path.basename(file).lower() != "readme.md")
    ]


def _proposal(name: str, lesson: Lesson) -> Proposal:
    """One sighting, however often it is imported. Only a pooled one's errors cannot deliver it unreviewed."""
    proposal = Proposal(
        id=f"prop-{digest(name)}", at=clock.now(), candidate_id=name, lesson=lesson, origin="import", occasion="import"
    )
    return proposal.replace(pooled=bool(lesson.errors))


def _is_harmless(event: Event, known: dict[str, Candidate], catalog: Catalog) -> bool:
    """It says nothing of an approved lesson, and its only ruling is to turn down a candidate that is new here."""
    if isinstance(event, Decision) and (event.action != "reject" or event.subject in known):
        return False
    return not any(map(catalog.get, event.revises()))


def _warn_of_standing(store: Store, asset_ids: list[str]) -> None:
    if asset_ids and store.workspace.trusted_ref:
        store.warn(f"the lessons have no authority until they are committed on {store.workspace.trusted_ref}")
        return
    if withheld := [name for name in asset_ids if approval.outcome(store, name)["conflicts"]]:
        store.warn(
            f"withheld for conflicting with another lesson: {', '.join(withheld[:10])}; `expcap retire` one side"
        )


def _entry(source: str, candidate: Candidate) -> Json:
    lesson = candidate.lesson
    described = {"title": lesson.title, "compact_hint": lesson.compact_hint[:2000], "knowledge_kind": lesson.kind}
    return {"candidate_id": candidate.id, **described, "source": source}
