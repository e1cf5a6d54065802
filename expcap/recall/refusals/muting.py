"""Silence warnings for one person. It changes no lesson, so it takes effect at once, whatever `trusted_ref` says."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypedDict

from expcap.base.errors import ExpcapError
from expcap.govern.authority import require_person
from expcap.govern.health import health_of
from expcap.govern.standing import in_force
from expcap.model.lesson import Lesson
from expcap.store.lessons.markers import EVERY_LESSON, Markers
from expcap.store.store import Store

WarningState = Literal["on", "muted", "quiet"]


class ListedWarning(TypedDict):
    asset_id: str
    title: str
    state: WarningState


class WarningList(TypedDict):
    all_muted: bool
    warnings: list[ListedWarning]


def mute(store: Store, prefixes: Sequence[str], *, undo: bool) -> None:
    """Mute the named lessons' warnings or, with none named, all of the project's, also those still to come."""
    require_person(store, "turn a warning on or off")
    markers = Markers(store.workspace, store.environ)
    lessons = [store.lessons.require(prefix).lesson for prefix in prefixes]
    for lesson in lessons:
        if not (lesson.warns or undo):
            raise ExpcapError(f"{lesson.id} has no warning; `expcap mute` lists those that have one")
    if lessons and undo and markers.is_muted(EVERY_LESSON):
        raise ExpcapError("every warning is muted; run `expcap mute --all --undo` first")
    for name in [lesson.id for lesson in lessons] or [EVERY_LESSON]:
        (markers.unmute if undo else markers.mute)(name)


def listing(store: Store) -> WarningList:
    markers = Markers(store.workspace, store.environ)
    catalog = store.lessons
    lessons = [entry.lesson for entry in catalog.all() if entry.lesson.warns and in_force(catalog.index, entry)]
    return {
        "all_muted": markers.is_muted(EVERY_LESSON),
        "warnings": [
            {"asset_id": lesson.id, "title": lesson.title, "state": _state(store, markers, lesson)}
            for lesson in lessons
        ],
    }


def _state(store: Store, markers: Markers, lesson: Lesson) -> WarningState:
    if markers.is_muted(lesson.id):
        return "muted"
    return "quiet" if health_of(store.ledger, lesson).has_quiet_warning(lesson) else "on"
