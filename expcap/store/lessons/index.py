"""The search index: lessons by their words and by their exact triggers. It knows nothing about ranking.

Lessons with the same words share one text, so copies neither crowd a shortlist nor make a word look common.
"""

from __future__ import annotations

import json

from expcap.base.record import Record
from expcap.model.lesson import Lesson, Trigger, TriggerKind
from expcap.store.database import Database, OperationalError
from expcap.text.strings import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from typing import Any, Protocol, TypeVar

    class Closable(Protocol):
        def close(self) -> None: ...

    C = TypeVar("C", bound=Closable)
    Text = tuple[int, str, str, str]  # Key, title terms, body terms and wording, each joined by spaces.

_SCHEMA = (
    "CREATE TABLE files (source TEXT, file TEXT, stamp TEXT, PRIMARY KEY (source, file)) WITHOUT ROWID",
    "CREATE TABLE problems (source TEXT, file TEXT, problem TEXT, PRIMARY KEY (source, file)) WITHOUT ROWID",
    "CREATE TABLE lessons (key INTEGER PRIMARY KEY, id TEXT, source TEXT, file TEXT, text INTEGER, json TEXT)",
    "CREATE INDEX lessons_by_id ON lessons (id)",
    "CREATE INDEX lessons_by_file ON lessons (source, file)",
    "CREATE INDEX lessons_by_text ON lessons (text)",
    "CREATE TABLE texts (key INTEGER PRIMARY KEY, title TEXT, body TEXT, wording TEXT)",
    "CREATE TABLE frequencies (term TEXT PRIMARY KEY, texts INTEGER) WITHOUT ROWID",
    "CREATE TABLE triggers (kind TEXT, anchor TEXT, key INTEGER, pattern TEXT)",
    "CREATE INDEX triggers_by_anchor ON triggers (kind, anchor)",
    "CREATE INDEX triggers_by_lesson ON triggers (key)",
)
_FTS = """CREATE VIRTUAL TABLE IF NOT EXISTS search USING fts5(
    terms, content = '', detail = none, columnsize = 0, tokenize = "ascii tokenchars '_^'")"""
# These files in the runtime root turn on the optional indexes. They are named here so that looking imports nothing.
VECTOR_STATE = "milvus.json"
DOCS_CHOICE = "docs.json"
IN_TITLE = "^"  # Before a term, it makes one that only titles hold.


class Document(Record):
    """A lesson ready to index. Terms hold only letters, digits, underscores and non-ASCII characters."""

    lesson: Lesson
    title_terms: tuple[str, ...]
    body_terms: tuple[str, ...]
    wording: tuple[str, ...] = ()
    triggers: tuple[Trigger, ...] = ()


class Entry(Record):
    """An indexed lesson."""

    key: int
    lesson: Lesson
    source: str
    file: str
    stamp: str


class Change(Record):
    """What one file now holds. An empty `stamp` means that it is gone."""

    file: str
    stamp: str = ""
    documents: tuple[Document, ...] = ()
    problem: str = ""


class _IndexDatabase(Database):
    """What is attached to it is closed with it, so a vector index is not held past the end of a command."""

    def __init__(self, path: str, warn: Callable[[str], None], wait: float) -> None:
        super().__init__(path, _SCHEMA, warn, wait)
        self._attached: dict[str, Any] = {}

    def attach(self, name: str, make: Callable[[], C]) -> C:
        attached: C = self._attached.get(name) or self._attached.setdefault(name, make())
        return attached

    def close(self) -> None:
        while self._attached:
            self._attached.popitem()[1].close()
        super().close()


class Index:
    def __init__(self, path: str, warn: Callable[[str], None], wait: float = 60) -> None:
        self.database = _IndexDatabase(path, warn, wait)

    def stamps(self, source: str) -> dict[str, str]:
        return dict(self.database.rows("SELECT file, stamp FROM files WHERE source = ?", (source,)))

    def problems(self) -> list[str]:
        return [row[0] for row in self.database.rows("SELECT problem FROM problems ORDER BY source, file")]

    def size(self) -> tuple[int, int]:
        """How many different texts there are, and how many terms they hold."""
        meta = self.database.meta()
        return int(meta.get("texts", 0)), int(meta.get("terms", 0))

    def is_empty(self) -> bool:
        texts, _ = self.size()
        return not texts

    def lesson_count(self) -> int:
        """Copies count too, unlike in `size`."""
        return int(self.database.meta().get("lessons", 0))

    def uses_fts(self) -> bool:
        return self.database.meta().get("fts") == "yes"

    def frequencies(self, terms: Iterable[str]) -> dict[str, int]:
        """How many texts hold each term. Terms that none holds are left out."""
        return dict(self.database.rows_among("SELECT term, texts FROM frequencies WHERE term IN ({})", terms))

    def shortlist(self, weights: Mapping[str, float], limit: int) -> list[int]:
        """Keys of the texts whose terms add up to the most weight. Give at most 400 terms."""
        if not weights:
            return []
        query = f"WITH query (term, weight) AS (VALUES {','.join(['(?, ?)'] * len(weights))})"
        if self.uses_fts():
            hits = "SELECT search.rowid AS key, weight FROM query, search WHERE search MATCH '\"' || term || '\"'"
        else:
            text = f"' {IN_TITLE}' || replace(title, ' ', ' {IN_TITLE}') || ' ' || title || ' ' || body || ' '"
            hits = f"SELECT key, weight FROM texts, query WHERE instr({text}, ' ' || term || ' ')"
        sql = f"{query} SELECT key FROM ({hits}) GROUP BY key ORDER BY sum(weight) DESC, key LIMIT {limit}"
        # Whole numbers add up the same in any order.
        parameters = [value for term, weight in weights.items() for value in (term, round(weight * 1000))]
        return [key for (key,) in self.database.rows(sql, parameters)]

    def texts(self, keys: Iterable[int]) -> list[Text]:
        return self.database.rows_among("SELECT * FROM texts WHERE key IN ({})", keys)

    def holders(self, texts: Iterable[int], limit: int) -> dict[int, list[int]]:
        """For each text, the keys of the first lessons that have it."""
        sql = "SELECT key FROM lessons WHERE text = ? ORDER BY key LIMIT ?"
        return {text: [key for (key,) in self.database.rows(sql, (text, limit))] for text in texts}

    def texts_of(self, keys: Iterable[int]) -> dict[int, int]:
        """For each lesson, the key of its text."""
        return dict(self.database.rows_among("SELECT key, text FROM lessons WHERE key IN ({})", keys))

    def keys_of(self, sources: Iterable[str]) -> list[tuple[int, int]]:
        """The key of each lesson of these sources, and that of its text."""
        return self.database.rows_among("SELECT key, text FROM lessons WHERE source IN ({})", sources)

    def triggered(self, kind: TriggerKind, anchors: Iterable[str] = ("",)) -> list[tuple[int, str]]:
        """Key and pattern of each trigger with one of these anchors."""
        sql = "SELECT key, pattern FROM triggers WHERE kind = ? AND anchor IN ({})"
        return sorted(self.database.rows_among(sql, anchors, (kind,)))

    def triggers_of(self, key: int, kind: TriggerKind) -> list[Trigger]:
        rows = self.database.rows("SELECT anchor, pattern FROM triggers WHERE key = ? AND +kind = ?", (key, kind))
        return [Trigger(kind=kind, anchor=anchor, pattern=pattern) for anchor, pattern in rows]

    def has_triggers(self, kind: TriggerKind) -> bool:
        return bool(self.database.rows("SELECT 1 FROM triggers WHERE kind = ? LIMIT 1", (kind,)))

    def entries(self, keys: Iterable[int]) -> dict[int, Entry]:
        return {entry.key: entry for entry in _entries(self.database.rows_among(_ENTRIES + "key IN ({})", keys))}

    def with_prefix(self, prefix: str, limit: int = -1) -> list[Entry]:
        """In order of id. The empty prefix gives every lesson."""
        where = "id >= ?1 AND id < ?1 || x'ff' ORDER BY id, source LIMIT ?2"
        return _entries(self.database.rows(_ENTRIES + where, (prefix, limit)))

    def with_id(self, lesson_id: str) -> list[Entry]:
        return _entries(self.database.rows(_ENTRIES + "id = ?", (lesson_id,)))

    def apply(self, source: str, changes: Sequence[Change]) -> None:
        self.database.write(lambda: self._apply(source, changes))

    def _apply(self, source: str, changes: Sequence[Change]) -> None:
        database = self.database
        if "fts" not in database.meta():
            database.set_meta({"fts": "yes" if self._create_fts() else "no"})
        names = [change.file for change in changes]
        old = database.rows_among("SELECT key, text FROM lessons WHERE source = ? AND file IN ({})", names, (source,))
        for table in ("lessons", "triggers"):
            database.rows_among(f"DELETE FROM {table} WHERE key IN ({{}})", [key for key, _ in old])
        for table in ("files", "problems"):
            database.rows_among(f"DELETE FROM {table} WHERE source = ? AND file IN ({{}})", names, (source,))
        new = []
        for change in changes:
            if change.stamp:
                database.rows("INSERT INTO files VALUES (?, ?, ?)", (source, change.file, change.stamp))
            if change.problem:
                database.rows("INSERT INTO problems VALUES (?, ?, ?)", (source, change.file, change.problem))
            new += [self._insert(source, change.file, number, item) for number, item in enumerate(change.documents)]
        database.set_meta({"lessons": str(self.lesson_count() + len(new) - len(old))})
        sql = "SELECT * FROM texts WHERE key IN ({}) AND NOT EXISTS (SELECT 1 FROM lessons WHERE text = texts.key)"
        unused = database.rows_among(sql, {text for _, text in old})
        self._replace_texts(sorted(unused), sorted(set(new).difference(self.texts(row[0] for row in new))))

    def _insert(self, source: str, file: str, number: int, document: Document) -> Text:
        # Keys that depend on nothing but names and words break ties alike in every rebuild.
        key = _key(source, file, str(number))
        title, body, wording = map(" ".join, (document.title_terms, document.body_terms, document.wording))
        text = _key(title, body, wording)
        lesson = document.lesson
        content = json.dumps(lesson.to_json(sparse=True), ensure_ascii=False)
        row = (key, lesson.id, source, file, text, content)
        self.database.rows("INSERT INTO lessons VALUES (?, ?, ?, ?, ?, ?)", row)
        if document.triggers:
            rows = [(trigger.kind, trigger.anchor, key, trigger.pattern) for trigger in document.triggers]
            self.database.run_many("INSERT INTO triggers VALUES (?, ?, ?, ?)", rows)
        return text, title, body, wording

    def _replace_texts(self, old: list[Text], new: list[Text]) -> None:
        from collections import Counter

        database = self.database
        database.rows_among("DELETE FROM texts WHERE key IN ({})", [row[0] for row in old])
        database.run_many("INSERT INTO texts VALUES (?, ?, ?, ?)", new)
        texts, length = self.size()
        shift: Counter[str] = Counter()
        for sign, rows, sql in (
            (-1, old, "INSERT INTO search (search, rowid, terms) VALUES ('delete', ?, ?)"),
            (1, new, "INSERT INTO search (rowid, terms) VALUES (?, ?)"),
        ):
            searchable = []
            for key, title, body, _ in rows:
                terms = f"{title} {body}".split()
                distinct = {*terms, *(IN_TITLE + term for term in title.split())}
                (shift.update if sign > 0 else shift.subtract)(distinct)
                searchable.append((key, " ".join(distinct)))
                texts, length = texts + sign, length + sign * len(terms)
            if self.uses_fts():
                database.run_many(sql, searchable)
        sql = "REPLACE INTO frequencies SELECT ?1, ?2 + coalesce(max(texts), 0) FROM frequencies WHERE term = ?1"
        database.run_many(sql, sorted(item for item in shift.items() if item[1]))
        fewer = [term for term, count in shift.items() if count < 0]
        database.rows_among("DELETE FROM frequencies WHERE texts <= 0 AND term IN ({})", fewer)
        database.set_meta({"texts": str(texts), "terms": str(length)})

    def _create_fts(self) -> bool:
        try:
            self.database.rows(_FTS)
        except OperationalError:
            return False
        return True


_ENTRIES = "SELECT key, json, source, file, stamp FROM lessons JOIN files USING (source, file) WHERE "


def _key(*parts: str) -> int:
    return int(digest(*parts, length=14), 16)


def _entries(rows: list[tuple[int, str, str, str, str]]) -> list[Entry]:
    return [
        Entry(key=key, lesson=Lesson.from_json(json.loads(content)), source=source, file=file, stamp=stamp)
        for key, content, source, file, stamp in rows
    ]
