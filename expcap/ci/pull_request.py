"""What a branch's lessons will do, as data and as Markdown for its pull request."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from expcap.base.types import Literal, TypedDict
from expcap.ci.proposed import Base, LessonChange
from expcap.govern import approval
from expcap.govern.approval import Applies
from expcap.model.lesson import ROLES, Lesson
from expcap.text.strings import clip, one_line, plural

_MOST_LISTED = 30
_MOST_VALUES = 8
_LONGEST_TEXT = 300
_WARN_KEYS = ("warn", "warn_paths", "warn_text")
_TOO_SHALLOW = (
    "This clone does not reach back to where the branch began, so a lesson that the base has gained since shows as "
    "removed. Fetch more history to see the branch's own changes."
)

ChangeKind = Literal["added", "changed", "renamed", "withdrawn", "removed"]


class ChangedLesson(TypedDict):
    asset_id: str
    change: ChangeKind
    compact_hint: str
    warns: bool
    denies: bool
    applies: Applies
    dropped: Applies  # What it did on the base, and no longer will.
    lives_on_in: str | None  # The lesson that still gives a removed one's advice.


def describe(change: LessonChange) -> ChangedLesson:
    lesson = change.after or change.before
    assert lesson
    before, after = _effects(change.before), _effects(change.after)
    kept = _effects(change.after or change.heir)
    return {
        "asset_id": lesson.id,
        "change": _kind(change),
        "compact_hint": lesson.compact_hint,
        "warns": any(key in after for key in _WARN_KEYS),
        "denies": "deny" in after,
        "applies": after,
        "dropped": {key: lost for key, value in before.items() if (lost := _without(value, kept.get(key)))},
        "lives_on_in": change.heir.id if change.heir else None,
    }


def markdown(
    base: Base,
    changes: Sequence[ChangedLesson],
    rejections: tuple[int, int],
    findings: Sequence[str],
    notes: Sequence[str],
) -> str:
    """A branch's text goes only into code spans, where it cannot link, mention anyone or pass for expcap's."""
    against = f"against {_code(base.ref)}" if base.commit else "with no base to compare them with"
    heading = f"{plural(len(changes), 'lesson')} {'changed ' if base.commit else ''}{against}"
    by_effect = sorted(changes, key=lambda change: (not _bears_on(change, "deny"), not _bears_on(change, *_WARN_KEYS)))
    parts = [
        f"### expcap: {heading}",
        _list([_item(change) for change in by_effect]),
        _TOO_SHALLOW if base.is_tip and any(change["change"] == "removed" for change in changes) else "",
        _rejections(*rejections) if base.commit else "",
        _list([_code(finding) for finding in findings], f"**{plural(len(findings), 'finding')}**"),
        _list([_code(note) for note in notes], "**Worth a look**"),
    ]
    return "\n\n".join(filter(None, parts))


def _effects(lesson: Lesson | None) -> Applies:
    return approval.applies(lesson) if lesson and lesson.status == "active" else {}


def _without(old: str | bool | list[str], new: str | bool | list[str] | None) -> str | bool | list[str]:
    if isinstance(old, list):
        return [item for item in old if not (isinstance(new, list) and item in new)]
    return old if old != new else ""


def _kind(change: LessonChange) -> ChangeKind:
    before, after = change.before, change.after
    if not after:
        return "removed"
    if after.status != "active":
        return "withdrawn"
    if not before:
        return "added"
    return "renamed" if before.replace(id=after.id) == after else "changed"


def _bears_on(change: ChangedLesson, *keys: str) -> bool:
    return any(key in change["applies"] or key in change["dropped"] for key in keys)


def _item(change: ChangedLesson) -> str:
    head = f"**{change['change'].capitalize()}** {_code(change['asset_id'])}: {_code(change['compact_hint'])}"
    return "\n  - ".join([head, *_doings(change)])


def _doings(change: ChangedLesson) -> Iterator[str]:
    applies = change["applies"]
    refusing = ("deny", *_WARN_KEYS, "warn_unless", "check")
    if heir := change["lives_on_in"]:
        yield f"Its advice is still delivered, by {_code(heir)}."
    elif change["change"] in ("removed", "withdrawn"):
        yield "It is no longer delivered."
    else:
        when = _phrases({key: value for key, value in applies.items() if key not in refusing})
        yield f"Delivered when a task shares its words{'; ' if when else ''}{when}."
        if change["denies"]:
            how = "where its conditions hold" if applies.keys() & {"applies_when", "valid_from"} else "always"
            yield f"**Denies**, {how}: {_values(applies['deny'])}."
        if change["warns"]:
            warning = {key: applies[key] for key in (*_WARN_KEYS, "warn_unless") if key in applies}
            yield f"**Warns**, by refusing once: {_phrases(warning)}."
        if not (change["denies"] or change["warns"]):
            yield "It neither warns nor denies."
        if "check" in applies:
            yield f"`verify` runs {_values(applies['check'])}."
    if lifted := _phrases({key: value for key, value in change["dropped"].items() if key in refusing}):
        yield f"**No longer**: {lifted}."


def _phrases(applies: Applies) -> str:
    labelled = (f"{ROLES[key].label or key.replace('_', ' ')} {_values(value)}" for key, value in applies.items())
    return "; ".join(phrase.strip() for phrase in labelled)


def _values(value: str | bool | list[str]) -> str:
    if isinstance(value, bool):
        return ""
    values = [value] if isinstance(value, str) else value
    more = f" and {len(values) - _MOST_VALUES:,} more" if len(values) > _MOST_VALUES else ""
    return ", ".join(map(_code, values[:_MOST_VALUES])) + more


def _rejections(added: int, withdrawn: int) -> str:
    parts = [f"It adds {plural(added, 'rejection file')}." if added else ""]
    parts.append(f"It takes back {plural(withdrawn, 'rejection file')}." if withdrawn else "")
    return " ".join(filter(None, parts))


def _list(items: Sequence[str], heading: str = "") -> str:
    lines = [f"- {item}" for item in items[:_MOST_LISTED]]
    if len(items) > _MOST_LISTED:
        lines.append(f"- and {len(items) - _MOST_LISTED:,} more")
    return "\n".join([heading, "", *lines]).strip() if items else ""


def _code(text: str) -> str:
    text = clip(one_line(text), _LONGEST_TEXT)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
