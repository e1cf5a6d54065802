"""Stable rules: lessons so well proven that they live in PROJECT_PROMPT.md, where every task reads them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from expcap.base.errors import ExpcapError, FormatError, NeedsPerson
from expcap.base.types import TypedDict
from expcap.govern.authority import require_person
from expcap.govern.deciding import undo
from expcap.govern.standing import RULE_MARKER, rule_line, rule_wording, standing
from expcap.model.lesson import ROLES, Lesson
from expcap.store import files, resources
from expcap.store.edits import Edits
from expcap.store.lessons.index import Entry
from expcap.store.store import Store
from expcap.store.workspace import PROJECT_PROMPT
from expcap.text import managed, markdown
from expcap.text.strings import by_prefix

MAX_RULE = 400
LEAST_HELPED = 3
REWORDED = "its lesson has been reworded"
_RULE = re.compile(r"^- (?P<wording>.*) " + RULE_MARKER.format("(?P<id>.+?)") + r"[ \t]*$", re.MULTILINE)


class SuggestedRule(TypedDict):
    asset_id: str
    rule: str


class StableRule(SuggestedRule):
    stale: str  # Why it should be archived, or "".


class RuleChange(NamedTuple):
    lesson_id: str
    action: Literal["apply", "archive"]
    wording: str  # Empty for a rule that is to go.
    reason: str


def applied(text: str) -> dict[str, str]:
    """Return the wording of each managed rule in the text of a PROJECT_PROMPT.md, by lesson id."""
    return {rule["id"]: rule["wording"] for rule in _RULE.finditer(managed.read(text) or "")}


def current(store: Store) -> dict[str, StableRule]:
    """Return the project's managed rules, by lesson id."""
    catalog = store.lessons
    try:
        wordings = applied(store.workspace.read(PROJECT_PROMPT))
    except FormatError as error:
        raise files.located(PROJECT_PROMPT, error) from None
    rules: dict[str, StableRule] = {}
    for name, wording in wordings.items():
        rules[name] = {"asset_id": name, "rule": wording, "stale": _why_stale(store, catalog.get(name), wording)}
    return rules


def suggest(store: Store) -> list[SuggestedRule]:
    """Return the project's lessons that are ready to become rules."""
    rules = current(store)
    with_feedback = store.ledger.revisions()
    suggestions: list[SuggestedRule] = []
    for entry in store.lessons.all():
        lesson = entry.lesson
        if entry.source != "project" or lesson.id in rules:
            continue
        if with_feedback.keys() & set(lesson.subjects) and _is_ready(store, entry):
            suggestions.append({"asset_id": lesson.id, "rule": rule_wording(lesson)})
    return suggestions


def to_apply(store: Store, prefixes: Sequence[str], reason: str = "") -> list[RuleChange]:
    """Return the changes that make rules of these lessons or, if none is named, of the suggested and the reworded."""
    stale = {name: rule["stale"] for name, rule in current(store).items()}
    if prefixes:
        lessons = [_require_eligible(store, prefix) for prefix in prefixes]
        wordings = {lesson.id: rule_wording(lesson) for lesson in lessons}
    else:
        wordings = {rule["asset_id"]: rule["rule"] for rule in suggest(store)}
        wordings |= {
            name: rule_wording(store.lessons.require(name).lesson) for name in stale if stale[name] == REWORDED
        }
    return [RuleChange(name, "apply", wording, reason or stale.get(name, "")) for name, wording in wordings.items()]


def to_archive(store: Store, prefixes: Sequence[str], reason: str = "") -> list[RuleChange]:
    """Return the changes that remove these rules or, if none is named, the stale ones."""
    rules = current(store)
    if prefixes:
        names = [_require_rule(rules, prefix) for prefix in prefixes]
    else:
        names = [name for name, rule in rules.items() if rule["stale"]]
    return [RuleChange(name, "archive", "", reason or rules[name]["stale"]) for name in dict.fromkeys(names)]


def plan(store: Store, changes: Sequence[RuleChange]) -> Edits:
    """Plan the edit of PROJECT_PROMPT.md. The caller may add other files' edits before `carry_out` writes them all."""
    current(store)  # Report a damaged block or lesson by file and line, before another edit stumbles on it.
    if markdown.unfinished_merges(store.workspace.read(PROJECT_PROMPT)):
        sync = store.command("project-prompt", "sync")
        cure = f"keep the rules that should stay, delete git's markers, and run `{sync}`"
        raise ExpcapError(f"{PROJECT_PROMPT} holds an unfinished merge; {cure}")
    edits = Edits(store.workspace.root)
    if changes:
        template = resources.text(f"templates/project/{PROJECT_PROMPT}")
        edits.change(store.workspace.path(PROJECT_PROMPT), lambda text: _with_changes(text or template, changes))
    return edits


def carry_out(store: Store, changes: Sequence[RuleChange], edits: Edits) -> None:
    """Write the planned edits, and record a decision for each change."""
    require_person(store, "change the stable rules")
    edits.apply()
    for change in changes:
        undo.record(store, change.lesson_id, change.action, change.reason)


def _require_eligible(store: Store, prefix: str) -> Lesson:
    entry = store.lessons.require(prefix)
    if entry.source != "project":
        promote = store.command("promote", asset_id=entry.lesson.id)
        raise ExpcapError(f"{entry.lesson.id} is not this project's own; run `{promote}` first")
    if blocker := standing(store, entry).blocker:
        raise NeedsPerson(f"{entry.lesson.id} is withheld ({blocker.reason}); settle that first")
    return entry.lesson


def _require_rule(rules: dict[str, StableRule], prefix: str) -> str:
    if name := by_prefix(prefix, rules):
        return name
    raise ExpcapError(f"{prefix!r} does not name one stable rule; `expcap project-prompt status` lists them")


def _is_ready(store: Store, entry: Entry) -> bool:
    """Return whether the lesson is proven, untroubled, short, and meant for every task with no end date."""
    lesson = entry.lesson
    if lesson.valid_until or any(ROLES[key].narrows == "tasks" for key in lesson.scope_keys()):
        return False
    now = standing(store, entry)
    is_proven = now.health.proven and now.health.helped_count >= LEAST_HELPED
    return is_proven and not now.concerns and len(rule_wording(lesson)) <= MAX_RULE


def _why_stale(store: Store, entry: Entry | None, rule: str) -> str:
    """Return why a rule no longer says what a lesson in good standing says, or ""."""
    if not entry:
        return "its lesson is gone"
    if concerns := standing(store, entry).serious_concerns:
        return concerns[0].reason
    if rule != rule_wording(entry.lesson):
        return REWORDED
    return ""


def _with_changes(text: str, changes: Sequence[RuleChange]) -> str:
    """Add, reword and remove rules. Any other line that a person put in the block stays."""
    changed_ids = {change.lesson_id for change in changes}
    unwritten = {
        change.lesson_id: rule_line(change.lesson_id, change.wording) for change in changes if change.action == "apply"
    }
    lines = []
    for line in (managed.read(text) or "").splitlines():
        rule = _RULE.match(line)
        if not rule or rule["id"] not in changed_ids:
            lines.append(line)
        elif rule["id"] in unwritten:
            lines.append(unwritten.pop(rule["id"]))
    lines += unwritten.values()
    return managed.write(text, "\n".join(lines)) if lines else managed.remove(text)
