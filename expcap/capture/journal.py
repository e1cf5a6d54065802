"""The task journal's three commands. They record and propose; none of them can approve."""

from __future__ import annotations

import os

from expcap.base import clock
from expcap.base.errors import ExpcapError, UsageError
from expcap.base.types import Json
from expcap.capture.corrections.cues import is_about_looks
from expcap.capture.propose import Draft, Proposer
from expcap.govern import approval, candidates
from expcap.govern.candidates import Candidate
from expcap.govern.standing import standing
from expcap.model import journal, lessonfile
from expcap.model.journal import TYPES as TYPES
from expcap.model.journal import WORKING_ONLY, JournalEntry
from expcap.model.lesson import CANDIDATE_PREFIX
from expcap.store import files, tasks
from expcap.store.tasks import Task
from expcap.store.workspace import PROPOSALS
from expcap.text import frame, markdown
from expcap.text.redact import redact, sanitize
from expcap.text.strings import by_prefix, choice, clip, digest, is_safe_name, one_line, printable, slug

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.store.store import Store

MAX_FIELD = 2000
_MOST_LISTED = 50
_MOST_OTHER_TASKS = 5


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
) -> Json:
    """Add an entry to the task's journal, and its constraint to the active ones. Repeating a call adds nothing."""
    kind = choice("type", type, TYPES)
    given = {"expected": expected, "actual": actual, "cause": cause, "prevention": prevention, "evidence": evidence}
    fields = {name: one_line(sanitize(frame.strip(value), MAX_FIELD)) for name, value in given.items()}
    entry = JournalEntry(type=kind, day=clock.today(), **fields)
    if not entry.constraint:
        raise UsageError("there is nothing to keep to; give --expected, --prevention or --actual")
    with store.lock("tasks"):
        task = _joined(store, tasks.read(store, _folder_name(task_id)) if task_id else _task_to_write(store))
        constraints = tuple(dict.fromkeys((*task.active_constraints, entry.constraint)))
        task = task.replace(active_constraints=constraints, status=task.status if task.is_open else Task.status)
        text = tasks.read_file(store, task.task_id, tasks.JOURNAL) or "# Correction journal\n"
        tasks.save(store, task)
        if entry.render() not in text:
            tasks.write_file(store, task.task_id, tasks.JOURNAL, f"{text.rstrip()}\n\n{entry.render()}")
    return {
        "task_id": task.task_id,
        "type": kind,
        "active_constraints": list(constraints),
        "path": tasks.location(task.task_id),
    }


def resume_context(store: Store, task_id: str = "") -> Json:
    """What has authority, then what the agent believes. Naming a task makes it this conversation's own."""
    found = _tasks_to_read(store, task_id)
    if task_id and not found:
        store.warn(f"no task has the id {_folder_name(task_id)!r} yet; `correction-capture` starts it")
    if task_id and found and store.caller.conversation:
        with store.lock("tasks"):
            tasks.save(store, _joined(store, tasks.read(store, found[0].task_id)))
    assets, asset_count = _lesson_index(store)
    others = [task for task in tasks.at_hand(store, tasks.open_tasks(store)) if task.task_id not in _ids(found)]
    return {
        "rules": _stable_rules(store),
        "assets": assets,
        "asset_count": asset_count,
        "task_id": found[0].task_id if found else task_id and _folder_name(task_id),
        "title": found[0].title if found else "",
        "status": found[0].status if found else "",
        "path": tasks.location(found[0].task_id) if found else "",
        "active_constraints": tasks.constraints_of(found),
        "open_questions": [question for task in found for question in task.open_questions],
        "other_tasks": _ids(others[:_MOST_OTHER_TASKS]),
    }


def propose_lessons(store: Store, task_id: str = "", candidate_ids: Sequence[str] = (), finish: bool = False) -> Json:
    """Write a proposal file for each named candidate or, with none named, for each keeper in the task's journal."""
    catalog = store.lessons
    named = [candidates.require(store, name) for name in candidate_ids]
    found = _tasks_to_read(store, task_id) if task_id or finish or not named else []
    if task_id and not found:
        raise ExpcapError(f"no task has the id {task_id!r}; `expcap resume-context` lists the open ones")
    with store.lock("tasks"):
        filed = {item.id: item for item in candidates.all_candidates(store) if item.file}
        outcomes = [_write_proposal(store, item) for item in named]
        for task in found if task_id or not named else ():
            outcomes += _propose_keepers(store, Proposer(store, catalog), task, filed)
        for task in found if finish else ():
            tasks.save(store, tasks.read(store, task.task_id).replace(status="done"))
    return {
        "task_id": found[0].task_id if found else "",
        "candidates": list({item["candidate_id"]: item for item in outcomes if "path" in item}.values()),
        "skipped": [item for item in outcomes if "path" not in item],
    }


def _folder_name(task_id: str) -> str:
    name = redact(printable(task_id)).strip()
    return name if is_safe_name(name) else f"{slug(name) or 'task'}-{digest(name, length=6)}"


def _ids(found: list[Task]) -> list[str]:
    return [task.task_id for task in found]


def _joined(store: Store, task: Task) -> Task:
    conversations = dict.fromkeys((*task.conversations, tasks.mark(store.caller.conversation)))
    return task.replace(conversations=tuple(conversations), branch=tasks.branch(store))


def _task_to_write(store: Store) -> Task:
    conversation = store.caller.conversation
    for task in tasks.current(store, conversation):
        if not conversation or tasks.mark(conversation) in task.conversations:
            return task
    return Task(task_id=f"{clock.today()}-{os.urandom(3).hex()}")


def _tasks_to_read(store: Store, task_id: str) -> list[Task]:
    if task_id:
        name = by_prefix(_folder_name(task_id), tasks.names(store))
        return [tasks.read(store, name)] if name else []
    if store.caller.conversation:
        return tasks.current(store, store.caller.conversation)
    return tasks.at_hand(store, tasks.open_tasks(store))[:1]


def _stable_rules(store: Store) -> list[str]:
    text = markdown.without_comments(redact(printable(store.workspace.stable_rules())))
    return [rule for section in markdown.sections(text) for rule in markdown.items(section.body)]


def _lesson_index(store: Store) -> tuple[list[Json], int]:
    """Titles only, with what binds first. The agent opens the ones that it needs."""
    catalog = store.lessons
    entries = sorted(catalog.all(), key=lambda entry: not entry.lesson.is_protected)
    listed: list[Json] = []
    withheld = 0
    for entry in entries:
        if len(listed) == _MOST_LISTED:
            break
        if standing(store, entry).blocker:
            withheld += 1
            continue
        lesson = entry.lesson
        summary = {"asset_id": lesson.id, "title": clip(lesson.title, 160), "knowledge_kind": lesson.kind}
        listed.append({**summary, "path": catalog.locate(entry)})
    return listed, len(entries) - withheld


def _propose_keepers(store: Store, proposer: Proposer, task: Task, filed: dict[str, Candidate]) -> list[Json]:
    outcomes = []
    for entry in journal.parse(redact(printable(tasks.read_file(store, task.task_id, tasks.JOURNAL)))):
        lesson = entry.lesson()
        if entry.tier == WORKING_ONLY or (not entry.scope and is_about_looks(entry.constraint)):
            outcomes.append({"title": lesson.title, "tier": WORKING_ONLY, "reason": "it holds for this task only"})
            continue
        # The stop hook mines the same correction from the same conversation, which must count once.
        draft = Draft(lesson=lesson, origin="journal", sighting=f"task-{task.task_id}")
        candidate = proposer.propose(draft, occasion=store.caller.conversation or draft.sighting)
        outcomes.append(_write_proposal(store, filed.get(candidate.id, candidate)))
    lines = [f"- {item['title']} ({item['tier']}): {item.get('path') or item['reason']}" for item in outcomes]
    if lines:
        head = (
            "# Candidate lessons\n\nWritten by `expcap lesson-propose`. None has authority until a person approves it."
        )
        tasks.write_file(store, task.task_id, tasks.PROPOSED, "\n".join([head, "", *dict.fromkeys(lines), ""]))
    return outcomes


def _write_proposal(store: Store, candidate: Candidate) -> Json:
    """A file that is already there may have been edited, so it stays."""
    lesson = candidate.lesson
    tier = journal.tier_of(lesson)
    outcome = {"candidate_id": candidate.id, "title": lesson.title, "tier": tier}
    if candidate.status != "unreviewed":
        return {**outcome, "reason": f"a person has already {candidate.status} it"}
    relative = f"{PROPOSALS}/{candidate.file or approval.lesson_id(lesson) + '.md'}"
    path = store.workspace.path(relative)
    if not os.path.lexists(path):
        sources = (*(source for source in lesson.sources if not source.startswith(CANDIDATE_PREFIX)), candidate.id)
        text = lessonfile.render(lesson.replace(sources=sources, approved_by=()))
        files.write(path, text.replace("---\n", f"---\n# Proposed tier: {tier}\n", 1))
    return {**outcome, "compact_hint": lesson.compact_hint, "knowledge_kind": lesson.kind, "path": relative}
