"""The packet that a model reads: instructions, and a page of evidence."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import Any, TypedDict

from expcap.base.errors import UsageError
from expcap.base.types import Json
from expcap.curation import progress
from expcap.curation.evidence import REMARK_PREFIX, Sources
from expcap.curation.items import Item, items
from expcap.curation.progress import Offer
from expcap.govern.standing import in_force
from expcap.mining.traps.portable import without_home
from expcap.store import resources
from expcap.text import frame
from expcap.text.redact import redact
from expcap.text.strings import clip, plural

MAX_BYTES = 40_000
MOST_PAGES = 3  # What a fourth would hold is seldom worth reading. It waits for the next run.
_MAX_TITLE = 100
_BYTES_OF_TITLES = 2500  # For each list.
_SLACK = 300  # For the keys and counts.


class Packet(TypedDict):
    instructions: list[str]
    page: int
    pages: int
    left_for_later: int
    lessons: list[str]
    proposed: list[str]
    rejected: list[str]
    items: list[Json]


def packet(sources: Sources, page: int, *, again: bool = False) -> Packet:
    """Page 1 plans the pages afresh. With `again`, it also offers what a model has read and passed over."""
    store = sources.store
    state = progress.load(store)
    offered = {item.id: item.replace(shown=_as_data(item.shown)) for item in items(sources)}
    head = _head(sources)
    if page == 1 or not state.plan:
        # Answers to the first pages add titles to the later ones.
        room = MAX_BYTES - _SLACK - len(dumps(head).encode()) - _room_for_titles(head["proposed"])
        state = state.replace(plan=_plan(offered.values(), () if again else state.answered, room), pages_read=())
    pages = min(MOST_PAGES, max((offer.page for offer in state.plan), default=1))
    if page > pages:
        raise UsageError(f"the packet has {plural(pages, 'page')}; `expcap curate` starts a new one")
    progress.save(store, state.replace(pages_read=tuple(sorted({*state.pages_read, page}))))
    head.update({"page": page, "pages": pages, "left_for_later": sum(offer.page > pages for offer in state.plan)})
    head["items"] = [offered[offer.id].shown for offer in state.plan if offer.page == page and offer.id in offered]
    while len(dumps(head).encode()) > MAX_BYTES:  # Its items may have grown since the plan.
        head["items"].pop()
    return head


def dumps(document: Packet) -> str:
    """Return JSON with an item on each line, since an agent's tools cut long lines short."""
    parts = []
    for key, value in document.items():
        if isinstance(value, list) and value:
            parts.append(f'"{key}": [\n' + ",\n".join(map(_compact, value)) + "\n]")
        else:
            parts.append(f'"{key}": {_compact(value)}')
    return "{\n" + ",\n".join(parts) + "\n}\n"


def _head(sources: Sources) -> Packet:
    catalog = sources.store.lessons
    lessons = [entry for entry in catalog.all() if entry.source != "personal" and in_force(catalog.index, entry)]
    every = list(reversed(sources.candidates.values()))
    return {
        "instructions": resources.text("templates/curation/instructions.md").strip().split("\n"),
        "page": 1,
        "pages": 1,
        "left_for_later": 0,
        "lessons": _titles(entry.lesson.title for entry in lessons),
        "proposed": _titles(
            item.lesson.title for item in every if (item.status, item.origin) == ("unreviewed", "curated")
        ),
        "rejected": _titles(item.lesson.title for item in every if item.status == "rejected"),
        "items": [],
    }


def _titles(titles: Iterable[str]) -> list[str]:
    kept: list[str] = []
    room = _BYTES_OF_TITLES
    for title in titles:
        title = _as_data(clip(title, _MAX_TITLE))
        room -= _size(title)
        if room < 0:
            break
        kept.append(title)
    return kept


def _room_for_titles(titles: Sequence[str]) -> int:
    return _BYTES_OF_TITLES - sum(map(_size, titles))


def _plan(offered: Iterable[Item], answered: Sequence[Offer], room: int) -> tuple[Offer, ...]:
    """What is new comes first. A trap that was passed over still recurs, so it follows; words that were do not."""
    read_at = {offer.id: offer.conversations for offer in answered}

    def is_new(item: Item) -> bool:
        return item.conversations > read_at.get(item.id, 0)

    wanted = [item for item in offered if is_new(item) or not item.id.startswith(REMARK_PREFIX)]
    plan = []
    page, used = 1, 0
    for item in sorted(wanted, key=lambda item: (not is_new(item), item.worth, -item.conversations)):
        size = _size(item.shown)
        if used + size > room:
            page, used = page + 1, 0
        used += size
        plan.append(Offer(id=item.id, conversations=item.conversations, page=page))
    return tuple(plan)


def _as_data(value: Any) -> Any:
    """Return a JSON value without secrets or home folders, and with nothing that could pass for a host's own tag."""
    if isinstance(value, str):
        return frame.quote(without_home(redact(value))).replace("\n    ", "\n")
    if isinstance(value, dict):
        return {key: item if key == "id" else _as_data(item) for key, item in value.items()}
    return [_as_data(item) for item in value] if isinstance(value, list) else value


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _size(value: object) -> int:
    return len(f"{_compact(value)},\n".encode())
