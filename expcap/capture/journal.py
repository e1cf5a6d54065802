"""The task journal's three commands. They record and propose; none of them can approve."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TypedDict, Union, final

from expcap.base import clock
from expcap.base.errors import ExpcapError, UsageError
from expcap.capture.propose import Draft, Proposer
from expcap.govern import candidates, lookup
from expcap.govern.candidates import Candidate
from expcap.govern.standing import standing
from expcap.model import journal, lessonfile
from expcap.model.journal import TYPES, WORKING_ONLY, JournalEntry
from expcap.model.lesson import CANDIDATE_PREFIX, Kind
from expcap.recall.pipeline import Recall
from expcap.recall.query import Query
from expcap.store import files, tasks
from expcap.store.store import Store
from expcap.store.tasks import Task
from expcap.store.workspace import PROPOSALS
from expcap.text import frame, markdown
from expcap.text.redact import redact, sanitize
from expcap.text.strings import by_prefix, choice, clip, digest, is_safe_name, one_line, printable, slug

MAX_FIELD = 2000
_MOST_LISTED = 50
_MOST_OTHER_TASKS = 5
_LONGEST_TITLE = 160
_PROPOSED_HEADER = """\
# Candidate lessons

Written by `expcap lesson-propose`. None has authority until a person approves it.
"""


class CapturedCorrection(TypedDict):
    task_id: str
    type: str
    active_constraints: list[str]
    path: str


class LessonTitle(TypedDict):
    asset_id: str
    title: str
    knowledge_kind: Kind
    path: str


class ResumedContext(TypedDict):
    rules: list[str]
    brief: list[str]
    assets: list[LessonTitle]
    asset_count: int
    task_id: str
    title: str
    status: str
    path: str  # Empty if there is no task.
    active_constraints: list[str]
    open_questions: list[str]
    other_tasks: list[str]


@final
class ProposalFile(TypedDict):
    candidate_id: str
    title: str
    tier: str
    compact_hint: str
    knowledge_kind: Kind
    path: str


@final
class SkippedCandidate(TypedDict):
    candidate_id: str
    title: str
    tier: str
    reason: str


@final
class SkippedEntry(TypedDict):
    title: str
    tier: str
    reason: str


class ProposedLessons(TypedDict):
    task_id: str
    candidates: list[ProposalFile]
    skipped: list[SkippedCandidate | SkippedEntry]


_ProposalOutcome = Union[ProposalFile, SkippedCandidate, SkippedEntry]


def capture_correction(
    store: Store,
    *,
    type: str,
    expected: str = "",
    actual: str = "",
    cause: str = "",
    prevention: str = "",
    evidence: str = "",
    task_id: str = "",
) -> CapturedCorrection:
    """Add an entry to the task's journal, and its constraint to the active ones. Repeating a call adds nothing."""
    kind = choice("type", type, TYPES)
    given = {"expected": expected, "actual": actual, "cause": cause, "prevention": prevention, "evidence": evidence}
    fields = {name: one_line(sanitize(frame.strip(value), MAX_FIELD)) for name, value in given.items()}
    entry = JournalEntry(type=kind, day=clock.today(), **fields)
    if not entry.constraint:
        raise UsageError("there is nothing to keep to; give --expected, --prevention or --actual")
    with store.lock("tasks"):
        task = _joined(store, _task_to_write(store, task_id))
        task = task.replace(active_constraints=tuple(dict.fromkeys((*task.active_constraints, entry.constraint))))
        if not task.is_open:
            task = task.replace(status=tasks.IN_PROGRESS)
        text = tasks.read_file(store, task.task_id, tasks.JOURNAL) or "# Correction journal\n"
        tasks.save(store, task)
        tasks.note_as_own(store, task.task_id, redact(entry.constraint), entry.render())
        if entry.render() not in text:
            tasks.write_file(store, task.task_id, tasks.JOURNAL, f"{text.rstrip()}\n\n{entry.render()}")
    return CapturedCorrection(
        task_id=task.task_id,
        type=kind,
        active_constraints=list(tasks.trusted(store, task).active_constraints),
        path=tasks.location(task.task_id),
    )


def resume_context(store: Store, task_id: str = "") -> ResumedContext:
    """Return what has authority, then what the agent believes. Naming a task makes it this conversation's own."""
    found = _tasks_to_read(store, task_id)
    if found:
        task = found[0]
        if task_id and store.caller.conversation:
            with store.lock("tasks"):
                tasks.save(store, _joined(store, tasks.read(store, task.task_id)))
    elif task_id:
        task = Task(task_id=_folder_name(task_id), status="")
        store.warn(f"no task has the id {task.task_id!r} yet; `correction-capture` starts it")
    else:
        task = Task(task_id="", status="")
    lessons, lesson_count = _lesson_titles(store)
    return ResumedContext(
        rules=_stable_rules(store),
        brief=[line.text for line in Recall(store).select(Query(with_priors=False, with_brief=True)).reminders],
        assets=lessons,
        asset_count=lesson_count,
        task_id=task.task_id,
        title=task.title,
        status=task.status,
        path=tasks.location(task.task_id) if found else "",
        active_constraints=tasks.constraints_of(found),
        open_questions=[question for each in found for question in each.open_questions],
        other_tasks=_other_task_ids(store, found),
    )


def propose_lessons(
    store: Store, task_id: str = "", candidate_ids: Sequence[str] = (), finish: bool = False
) -> ProposedLessons:
    """Write a proposal file for each named candidate, and for each lasting entry in the task's journal.

    When candidates are named, the journal is read only if the task is named too.
    """
    named = [candidates.require(store, name) for name in candidate_ids]
    reads_journal = bool(task_id) or not named
    found = _tasks_to_read(store, task_id) if reads_journal or finish else []
    if task_id and not found:
        raise ExpcapError(f"no task has the id {task_id!r}; `expcap resume-context` lists the open ones")
    with store.lock("tasks"):
        outcomes = [_write_proposal(store, candidate) for candidate in named]
        if reads_journal:
            outcomes += _propose_journals(store, found)
        if finish:
            for task in found:
                tasks.save(store, tasks.read(store, task.task_id).replace(status="done"))
    return _proposed_lessons(found, outcomes)


def _folder_name(task_id: str) -> str:
    name = redact(printable(task_id)).strip()
    if is_safe_name(name):
        return name
    return f"{slug(name) or 'task'}-{digest(name, length=6)}"


def _joined(store: Store, task: Task) -> Task:
    """Return the task with the caller's conversation among its own, and on the current branch."""
    conversations = dict.fromkeys((*task.conversations, tasks.conversation_mark(store.caller.conversation)))
    return task.replace(conversations=tuple(conversations), branch=tasks.branch(store))


def _task_to_write(store: Store, task_id: str) -> Task:
    """Return the named task, else the caller's current one, else a new one."""
    if task_id:
        return tasks.read(store, _folder_name(task_id))
    conversation = store.caller.conversation
    for task in tasks.current(store, conversation):
        if not conversation or task.belongs_to(conversation):
            return tasks.read(store, task.task_id)  # Whole, so that saving it drops nothing.
    return Task(task_id=f"{clock.today()}-{os.urandom(3).hex()}")


def _tasks_to_read(store: Store, task_id: str) -> list[Task]:
    if task_id:
        name = by_prefix(_folder_name(task_id), tasks.names(store))
        return [tasks.trusted(store, tasks.read(store, name))] if name else []
    if store.caller.conversation:
        return tasks.current(store, store.caller.conversation)
    return tasks.first_trusted(store, tasks.recent_on_branch(store, tasks.open_tasks(store)))


def _other_task_ids(store: Store, shown: list[Task]) -> list[str]:
    shown_ids = {task.task_id for task in shown}
    recent = tasks.recent_on_branch(store, tasks.open_tasks(store))
    others = [task for task in recent if task.task_id not in shown_ids]
    return [task.task_id for task in tasks.first_trusted(store, others, _MOST_OTHER_TASKS)]


def _stable_rules(store: Store) -> list[str]:
    text = markdown.without_comments(redact(printable(store.workspace.stable_rules())))
    return [rule for section in markdown.sections(text) for rule in markdown.items(section.body)]


def _lesson_titles(store: Store) -> tuple[list[LessonTitle], int]:
    """Return the first lessons' titles, with what binds first, and how many lessons there are at most.

    The agent opens the ones that it needs.
    """
    entries = sorted(store.lessons.all(), key=lambda entry: not entry.lesson.is_protected)
    titles: list[LessonTitle] = []
    withheld = 0
    for entry in entries:
        if len(titles) == _MOST_LISTED:
            break
        if standing(store, entry).blocker:
            withheld += 1
            continue
        titles.append(
            LessonTitle(
                asset_id=entry.lesson.id,
                title=clip(entry.lesson.title, _LONGEST_TITLE),
                knowledge_kind=entry.lesson.kind,
                path=store.lessons.locate(entry),
            )
        )
    return titles, len(entries) - withheld


def _propose_journals(store: Store, found: list[Task]) -> list[_ProposalOutcome]:
    """Propose each task's entries, and list what became of them in its folder."""
    proposer = Proposer(store)
    with_file = {candidate.id: candidate for candidate in candidates.all_candidates(store) if candidate.file}
    outcomes: list[_ProposalOutcome] = []
    for task in found:
        entries = _trusted_entries(store, task)
        of_task = [_propose_entry(store, proposer, task, entry, with_file) for entry in entries]
        if of_task:
            lines = dict.fromkeys(map(_outcome_line, of_task))
            tasks.write_file(store, task.task_id, tasks.PROPOSED, "\n".join([_PROPOSED_HEADER, *lines, ""]))
        outcomes += of_task
    return outcomes


def _trusted_entries(store: Store, task: Task) -> list[JournalEntry]:
    """Return the entries that may become this machine's own proposals, which can be delivered unreviewed."""

    def parse(text: str) -> list[JournalEntry]:
        return journal.parse(redact(printable(text)))

    is_trusted = tasks.trust_in(
        store, task.task_id, tasks.JOURNAL, lambda text: [item.render() for item in parse(text)]
    )
    entries = parse(tasks.read_file(store, task.task_id, tasks.JOURNAL))
    kept = [entry for entry in entries if is_trusted(entry.render())]
    if kept != entries:
        store.warn(tasks.WITHHELD)
    return kept


def _propose_entry(
    store: Store, proposer: Proposer, task: Task, entry: JournalEntry, with_file: dict[str, Candidate]
) -> _ProposalOutcome:
    lesson = entry.lesson()
    if entry.tier == WORKING_ONLY:
        return SkippedEntry(title=lesson.title, tier=WORKING_ONLY, reason="it holds for this task only")
    draft = Draft(lesson=lesson, origin="journal", sighting=f"task-{task.task_id}")
    # The stop hook mines the same correction from the same conversation, which must count once.
    candidate = proposer.propose(draft, occasion=store.caller.conversation or draft.sighting)
    return _write_proposal(store, with_file.get(candidate.id, candidate))


def _write_proposal(store: Store, candidate: Candidate) -> _ProposalOutcome:
    """Write the candidate's proposal file. One that is already there may have been edited, so it stays."""
    lesson = candidate.lesson
    tier = journal.tier_of(lesson)
    if candidate.status != "unreviewed":
        reason = f"a person has already {candidate.status} it"
        return SkippedCandidate(candidate_id=candidate.id, title=lesson.title, tier=tier, reason=reason)
    file = candidate.file or f"{lookup.proposal_id(candidate)}.md"
    relative = f"{PROPOSALS}/{file}"
    path = store.workspace.path(relative)
    if not os.path.lexists(path):
        sources = [source for source in lesson.sources if not source.startswith(CANDIDATE_PREFIX)]
        text = lessonfile.render(lesson.replace(sources=(*sources, candidate.id), approved_by=()))
        files.write(path, text.replace("---\n", f"---\n# Proposed tier: {tier}\n", 1))
    return ProposalFile(
        candidate_id=candidate.id,
        title=lesson.title,
        tier=tier,
        compact_hint=lesson.compact_hint,
        knowledge_kind=lesson.kind,
        path=relative,
    )


def _outcome_line(outcome: _ProposalOutcome) -> str:
    detail = outcome["path"] if "path" in outcome else outcome["reason"]
    return f"- {outcome['title']} ({outcome['tier']}): {detail}"


def _proposed_lessons(found: list[Task], outcomes: list[_ProposalOutcome]) -> ProposedLessons:
    written: dict[str, ProposalFile] = {}
    skipped: list[SkippedCandidate | SkippedEntry] = []
    for outcome in outcomes:
        if "path" in outcome:
            written[outcome["candidate_id"]] = outcome
        else:
            skipped.append(outcome)
    task_id = found[0].task_id if found else ""
    return ProposedLessons(task_id=task_id, candidates=list(written.values()), skipped=skipped)
