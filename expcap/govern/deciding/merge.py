"""Make one lesson of several that say the same."""

from __future__ import annotations

from collections.abc import Sequence

from expcap.base.errors import ExpcapError, UsageError
from expcap.base.types import TypedDict
from expcap.govern import duplicates
from expcap.govern.authority import require_person
from expcap.govern.deciding import rulings
from expcap.govern.deciding.undo import record
from expcap.govern.standing import RULE_MARKER
from expcap.model import lessonfile
from expcap.model.lesson import BINDING_KINDS, Lesson
from expcap.store.lessons.index import Entry
from expcap.store.store import Store
from expcap.store.workspace import PROJECT_PROMPT

_POOLED_KEYS = (
    *("errors", "commands", "paths", "keywords", "warn", "warn_unless", "warn_paths", "warn_text", "deny"),
    *("examples", "counterexamples", "cites", "fingerprints", "conflicts_with", "compatible_with", "supersedes"),
    *("approved_by", "sources"),
)
_NAMING_LESSONS = ("conflicts_with", "compatible_with", "supersedes")


class Merger(TypedDict):
    asset_id: str
    path: str
    merged: list[str]


def merge_by_id(store: Store, kept_prefix: str, other_prefixes: Sequence[str], reason: str = "") -> Merger:
    """Keep the first lesson's wording, give it the others' triggers and records, and remove their files."""
    require_person(store, "merge lessons")
    catalog = store.proposed_lessons
    kept = catalog.require(kept_prefix)
    others = {entry.key: entry for entry in map(catalog.require, other_prefixes) if entry.key != kept.key}
    if not others:
        raise UsageError(f"{kept.lesson.id} cannot be merged with itself; name its duplicates after it")
    for entry in (kept, *others.values()):
        _require_mergeable(store, kept.lesson, entry)
    lessons = [entry.lesson for entry in others.values()]
    checked = {lesson.check: lesson.id for lesson in (kept.lesson, *lessons) if lesson.check}
    if len(checked) > 1:
        raise ExpcapError(f"{' and '.join(checked.values())} have different checks; make those the same first")
    rulings.amend(store, kept, _pooled(kept.lesson, lessons), appendix=_what_would_be_lost(kept.lesson, lessons))
    for entry in others.values():
        store.replace_file(rulings.path_of(store, entry), None)
        record(store, entry.lesson.id, "retire", reason or f"merged into {kept.lesson.id}")
    rulings.share_change(store, kept)
    return {"asset_id": kept.lesson.id, "path": rulings.path_of(store, kept), "merged": [item.id for item in lessons]}


def _require_mergeable(store: Store, kept: Lesson, entry: Entry) -> None:
    lesson = entry.lesson
    if entry.source != "project":
        raise ExpcapError(f"{lesson.id} is not this project's own; merge only lessons of the project")
    if lesson.status != "active":
        raise ExpcapError(
            f"{lesson.id} is {lesson.status}; leave it out, or run `{store.command('restore', lesson.id)}`"
        )
    if duplicates.scope_of(lesson) != duplicates.scope_of(kept):
        raise ExpcapError(f"{lesson.id} and {kept.id} differ in scope or dates; make those the same first")
    if bool(lesson.paths) != bool(kept.paths):  # Paths both bring a lesson up and confine it, so either would be lost.
        raise ExpcapError(f"only one of {lesson.id} and {kept.id} has paths; make those the same first")
    if lesson.id != kept.id and RULE_MARKER.format(lesson.id) in store.workspace.read(PROJECT_PROMPT):
        raise ExpcapError(f"{lesson.id} is a rule in {PROJECT_PROMPT}; name it first, so that it is the one kept")


def _pooled(kept: Lesson, others: Sequence[Lesson]) -> dict[str, str | Sequence[str]]:
    """Return the keys of the kept lesson that gain something."""
    every = [kept, *others]
    values: dict[str, str | Sequence[str]] = {}
    for key in _POOLED_KEYS:
        items = [item for lesson in every for item in getattr(lesson, key)]
        if key in _NAMING_LESSONS:
            items = [item for item in items if item not in {lesson.id for lesson in every}]
        values[key] = tuple(dict.fromkeys(items))
    values["merged_from"] = kept.with_records_of(others).merged_from
    values["kind"] = next((lesson.kind for lesson in every if lesson.kind in BINDING_KINDS), kept.kind)
    for key in ("check", "owner"):
        values[key] = next(filter(None, (getattr(lesson, key) for lesson in every)), "")
    changes = {key: value for key, value in values.items() if value != getattr(kept, key)}
    if not kept.brief and any(lesson.brief for lesson in others):
        changes["brief"] = "true"
    if any(lesson.priority == "high" for lesson in others):
        changes["priority"] = "high"
    return changes


def _what_would_be_lost(kept: Lesson, others: Sequence[Lesson]) -> str:
    """Quote each lesson that says anything else, since its file may be the only copy. A quote is never delivered."""

    def unpooled(lesson: Lesson) -> Lesson:
        return lesson.replace(id="", merged_from=(), **dict.fromkeys(_POOLED_KEYS, ()))

    parts = []
    for lesson in others:
        if unpooled(lesson) != unpooled(kept):
            quoted = [f"> {line}".rstrip() for line in lessonfile.render(lesson).splitlines()]
            parts.append("\n".join([f"\n## Merged from {lesson.id}\n", *quoted, ""]))
    return "".join(parts)
