"""What recall would answer to each of some queries. It records nothing."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator

from expcap.base.errors import FormatError
from expcap.base.record import Record
from expcap.base.types import TypedDict
from expcap.base.versions import parse_json
from expcap.recall.pipeline import Recall
from expcap.recall.query import Query, clean
from expcap.store import files
from expcap.store.store import Store
from expcap.text.strings import decode

_MAX_BATCH_BYTES = 200_000_000


class SearchResult(TypedDict):
    ranked: list[str]  # The best ids, whether or not they would be delivered.
    delivered: list[str]
    backend: str
    titles: dict[str, str]


class NamedQuery(Record):
    id: object  # Whatever the caller gave, which its answer repeats.
    text: str


def search(store: Store, texts: Iterable[str]) -> Iterator[SearchResult]:
    """Yield, for each text, the best lessons and those that an activation would deliver."""
    recall = Recall(store, store.lessons)
    for text in texts:
        selection = recall.select(clean(Query(task=text)))
        if selection.fallback:
            store.warn(selection.fallback)
        ranked = [entry.lesson for entry in selection.ranked]
        delivered = [choice.lesson for choice in selection.chosen]
        yield {
            "ranked": [lesson.id for lesson in ranked],
            "delivered": [lesson.id for lesson in delivered],
            "backend": selection.backend,
            "titles": {lesson.id: lesson.title for lesson in ranked + delivered},
        }


def read_batch(path: str) -> list[NamedQuery]:
    """Read a file of {"id", "text"} lines, or standard input if `path` is "-"."""
    try:
        if path == "-":
            text = decode(sys.stdin.buffer.read(_MAX_BATCH_BYTES))
        else:
            text = files.read_text(path, _MAX_BATCH_BYTES)
        return [_parse_query(line, number) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    except (FormatError, OSError) as error:
        raise files.located(path, error) from None


def _parse_query(line: str, number: int) -> NamedQuery:
    try:
        given = parse_json(line)
    except FormatError as error:
        raise FormatError(str(error), number) from None
    if isinstance(given, dict):
        fields = {key.lower(): value for key, value in given.items()}
        if isinstance(fields.get("text"), str):
            return NamedQuery(id=fields.get("id", str(number)), text=fields["text"])
    raise FormatError('no query text; write each line as {"id": "...", "text": "..."}', number)
