"""The search index: lessons by their words and by their exact triggers. It knows nothing about ranking.

Lessons with the same words share one text, so copies neither crowd a shortlist nor make a word look common.
"""

from __future__ import annotations

import json
import os
from collections import Counter

from expcap.base.record import Record
from expcap.model.lesson import Lesson, Trigger, TriggerKind
from expcap.store import files
from expcap.store.database import Database, OperationalError, peek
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
    "CREATE TABLE files (source TEXT, file TEXT, stamp TEXT, content TEXT, PRIMARY KEY (source, file)) WITHOUT ROWID",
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
_ENTRIES = "SELECT key, json, source, file, stamp FROM lessons JOIN files USING (source, file) WHERE "
_RAREST_TERMS = 12
_WEIGHT_SCALE = 1000  # Weights are sent as whole numbers, which add up the same in any order.
_KEY_DIGITS = 14  # Hexadecimal. They fit SQLite's integers.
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
    content: str = ""  # Names the file's bytes, in any checkout. Empty if they are not known.
    documents: tuple[Document, ...] = ()
    problem: str = ""


class _IndexDatabase(Database):
    """A database that closes what is attached to it, so that a vector index never stays open after a command."""

    def __init__(self, path: str, warn: Callable[[str], None], wait: float) -> None:
        super().__init__(path, _SCHEMA, warn, wait)
        self._attached: dict[str, Any] = {}

    def attach(self, name: str, make: Callable[[], C]) -> C:
        """Return what is attached under `name`, making it on first use."""
        if name not in self._attached:
            self._attached[name] = make()
        attached: C = self._attached[name]
        return attached

    def close(self) -> None:
        while self._attached:
            _, attached = self._attached.popitem()
            attached.close()
        super().close()


class _Postings:
    """What some texts add to the full-text index and to the counts of terms."""

    def __init__(self, texts: list[Text]) -> None:
        self.rows: list[tuple[int, str]] = []
        self.frequencies: Counter[str] = Counter()
        self.length = 0
        for key, title, body, _ in texts:
            terms = f"{title} {body}".split()
            distinct = {*terms, *(IN_TITLE + term for term in title.split())}
            self.rows.append((key, " ".join(distinct)))
            self.frequencies.update(distinct)
            self.length += len(terms)


class Index:
    def __init__(self, path: str, warn: Callable[[str], None], wait: float = 60, checkout: str = "") -> None:
        """`checkout` is the folder that it serves. Other checkouts' files differ in name only after the last dash."""
        self.database = _IndexDatabase(path, warn, wait)
        self.checkout = checkout and json.dumps(checkout)  # SQLite takes only valid text, which a path need not be.
        self._wait = wait

    def seed(self) -> None:
        """Become a copy of the fullest of the other checkouts' indexes, if that holds more than this one."""
        folder, name = os.path.split(self.database.path)
        if not (self.checkout and os.access(folder, os.W_OK)):
            return
        stem = name[: name.rindex("-") + 1]
        others = [other for other in files.names(folder, ".sqlite3") if other.startswith(stem) and other != name]
        if not others:
            return
        paths = sorted((os.path.join(folder, other) for other in others), key=files.age)
        sizes = {path: int(peek(path).get("lessons", 0)) for path in paths}
        with files.Lock(f"{self.database.path}-lock", self._wait):
            meta = self.database.meta()
            if "complete" in meta:
                return
            for path in sorted(paths, key=lambda path: -sizes[path]):
                if sizes[path] < int(meta.get("lessons", 0)) or self.database.copy_from(path):
                    return

    def claim(self, stamped_here: Sequence[str]) -> None:
        """Make a copy this checkout's own. These sources' stamps go, since two checkouts' files may share one."""

        def forget_stamps() -> None:
            self.database.rows_among("UPDATE files SET stamp = '?' WHERE source IN ({})", stamped_here)
            self.database.rows("DELETE FROM meta WHERE key LIKE 'version %'")
            self.database.set_meta({"checkout": self.checkout})

        self.database.write(forget_stamps)

    def contents(self, source: str) -> dict[str, str]:
        """Return each file's `Change.content`, where it is known."""
        return dict(self.database.rows("SELECT file, content FROM files WHERE source = ? AND content != ''", (source,)))

    def restamp(self, source: str, stamps: Mapping[str, str], contents: Mapping[str, str]) -> None:
        """Give these files new stamps, unless another process has indexed other contents meanwhile."""
        sql = "UPDATE files SET stamp = ? WHERE source = ? AND file = ? AND content = ?"
        rows = [(stamp, source, file, contents[file]) for file, stamp in stamps.items()]
        self.database.write(lambda: self.database.run_many(sql, rows))

    def stamps(self, source: str) -> dict[str, str]:
        return dict(self.database.rows("SELECT file, stamp FROM files WHERE source = ?", (source,)))

    def problems(self) -> list[str]:
        return [row[0] for row in self.database.rows("SELECT problem FROM problems ORDER BY source, file")]

    def size(self) -> tuple[int, int]:
        """Return how many different texts there are, and how many terms they hold."""
        meta = self.database.meta()
        return int(meta.get("texts", 0)), int(meta.get("terms", 0))

    def is_empty(self) -> bool:
        texts, _ = self.size()
        return not texts

    def lesson_count(self) -> int:
        """Count the lessons. Copies count too, unlike in `size`."""
        return int(self.database.meta().get("lessons", 0))

    def uses_fts(self) -> bool:
        return self.database.meta().get("fts") == "yes"

    def frequencies(self, terms: Iterable[str]) -> dict[str, int]:
        """Return how many texts hold each term. Terms that none holds are left out."""
        return dict(self.database.rows_among("SELECT term, texts FROM frequencies WHERE term IN ({})", terms))

    def shortlist(self, weights: Mapping[str, float], limit: int) -> list[int]:
        """Return the keys of the texts whose terms add up to the most weight. Give at most 400 terms."""
        if not weights:
            return []
        query = f"WITH query (term, weight) AS (VALUES {','.join(['(?, ?)'] * len(weights))})"
        if self.uses_fts():
            hits = "SELECT search.rowid AS key, weight FROM query, search WHERE search MATCH '\"' || term || '\"'"
        else:
            text = f"' {IN_TITLE}' || replace(title, ' ', ' {IN_TITLE}') || ' ' || title || ' ' || body || ' '"
            hits = f"SELECT key, weight FROM texts, query WHERE instr({text}, ' ' || term || ' ')"
        sql = f"{query} SELECT key FROM ({hits}) GROUP BY key ORDER BY sum(weight) DESC, key LIMIT {limit}"
        parameters = [value for term, weight in weights.items() for value in (term, round(weight * _WEIGHT_SCALE))]
        return [key for (key,) in self.database.rows(sql, parameters)]

    def texts(self, keys: Iterable[int]) -> list[Text]:
        return self.database.rows_among("SELECT * FROM texts WHERE key IN ({})", keys)

    def holders(self, texts: Iterable[int], limit: int) -> dict[int, list[int]]:
        """Return, for each text, the keys of the first lessons that have it."""
        sql = "SELECT key FROM lessons WHERE text = ? ORDER BY key LIMIT ?"
        return {text: [key for (key,) in self.database.rows(sql, (text, limit))] for text in texts}

    def texts_of(self, keys: Iterable[int]) -> dict[int, int]:
        """Return, for each lesson, the key of its text."""
        return dict(self.database.rows_among("SELECT key, text FROM lessons WHERE key IN ({})", keys))

    def keys_of(self, sources: Iterable[str]) -> list[tuple[int, int]]:
        """Return the key of each lesson of these sources, and that of its text."""
        return self.database.rows_among("SELECT key, text FROM lessons WHERE source IN ({})", sources)

    def triggered(self, kind: TriggerKind, anchors: Iterable[str] = ("",)) -> list[tuple[int, str]]:
        """Return the key and pattern of each trigger with one of these anchors."""
        sql = "SELECT key, pattern FROM triggers WHERE kind = ? AND anchor IN ({})"
        return sorted(self.database.rows_among(sql, anchors, (kind,)))

    def brought_up_by(self, output: str) -> list[tuple[int, str]]:
        """Return the key and pattern of each error trigger that this output meets."""
        if not (output and self.has_triggers("error")):
            return []
        from expcap.text.signature import ErrorText

        text = ErrorText(output)
        return [(key, pattern) for key, pattern in self.triggered("error", text.words) if text.matches(pattern)]

    def sharing_rare_words(self, text: str, limit: int) -> list[Entry]:
        """Return the entries of the `limit` texts that have most of this one's rarest terms."""
        from expcap.text.terms import terms

        frequencies = self.frequencies(terms(text))
        # A term that occurs once may be in this very text alone, so it comes last.
        by_rarity = sorted(frequencies, key=lambda term: (frequencies[term] == 1, frequencies[term], term))
        holders = self.holders(self.shortlist(dict.fromkeys(by_rarity[:_RAREST_TERMS], 1.0), limit), limit)
        return list(self.entries(key for keys in holders.values() for key in keys).values())

    def triggers_of(self, key: int, kind: TriggerKind) -> list[Trigger]:
        rows = self.database.rows("SELECT anchor, pattern FROM triggers WHERE key = ? AND +kind = ?", (key, kind))
        return [Trigger(kind=kind, anchor=anchor, pattern=pattern) for anchor, pattern in rows]

    def has_triggers(self, kind: TriggerKind) -> bool:
        return bool(self.database.rows("SELECT 1 FROM triggers WHERE kind = ? LIMIT 1", (kind,)))

    def entries(self, keys: Iterable[int]) -> dict[int, Entry]:
        return {entry.key: entry for entry in _entries(self.database.rows_among(_ENTRIES + "key IN ({})", keys))}

    def with_prefix(self, prefix: str, limit: int = -1) -> list[Entry]:
        """Return the lessons whose ids start with `prefix`, in order of id."""
        where = "id >= ?1 AND id < ?1 || x'ff' ORDER BY id, source LIMIT ?2"
        return _entries(self.database.rows(_ENTRIES + where, (prefix, limit)))

    def with_id(self, lesson_id: str) -> list[Entry]:
        return _entries(self.database.rows(_ENTRIES + "id = ?", (lesson_id,)))

    def apply(self, source: str, changes: Sequence[Change]) -> None:
        """Replace what these files of a source held, in one transaction."""
        self.database.write(lambda: self._apply(source, changes))

    def _apply(self, source: str, changes: Sequence[Change]) -> None:
        if "fts" not in self.database.meta():
            self.database.set_meta({"fts": "yes" if self._create_fts() else "no"})
        old = self._delete_files(source, [change.file for change in changes])
        new = []
        for change in changes:
            new += self._insert_file(source, change)
        self.database.set_meta({"lessons": str(self.lesson_count() + len(new) - len(old))})

        sql = "SELECT * FROM texts WHERE key IN ({}) AND NOT EXISTS (SELECT 1 FROM lessons WHERE text = texts.key)"
        unused = self.database.rows_among(sql, set(old))
        known = self.texts(key for key, _, _, _ in new)
        self._replace_texts(sorted(unused), sorted(set(new).difference(known)))

    def _delete_files(self, source: str, names: list[str]) -> list[int]:
        """Delete these files' rows, and return the key of each deleted lesson's text."""
        database = self.database
        sql = "SELECT key, text FROM lessons WHERE source = ? AND file IN ({})"
        texts = dict(database.rows_among(sql, names, (source,)))
        for table in ("lessons", "triggers"):
            database.rows_among(f"DELETE FROM {table} WHERE key IN ({{}})", texts.keys())
        for table in ("files", "problems"):
            database.rows_among(f"DELETE FROM {table} WHERE source = ? AND file IN ({{}})", names, (source,))
        return list(texts.values())

    def _insert_file(self, source: str, change: Change) -> list[Text]:
        """Insert a file's rows, and return the text of each of its lessons."""
        if change.stamp:
            row = (source, change.file, change.stamp, change.content)
            self.database.rows("INSERT INTO files VALUES (?, ?, ?, ?)", row)
        if change.problem:
            self.database.rows("INSERT INTO problems VALUES (?, ?, ?)", (source, change.file, change.problem))
        return [self._insert_lesson(source, change.file, number, item) for number, item in enumerate(change.documents)]

    def _insert_lesson(self, source: str, file: str, number: int, document: Document) -> Text:
        # Keys that depend on nothing but names and words break ties alike in every rebuild.
        key = _key(source, file, str(number))
        title = " ".join(document.title_terms)
        body = " ".join(document.body_terms)
        wording = " ".join(document.wording)
        text_key = _key(title, body, wording)
        content = json.dumps(document.lesson.to_json(sparse=True), ensure_ascii=False)
        row = (key, document.lesson.id, source, file, text_key, content)
        self.database.rows("INSERT INTO lessons VALUES (?, ?, ?, ?, ?, ?)", row)
        if document.triggers:
            rows = [(trigger.kind, trigger.anchor, key, trigger.pattern) for trigger in document.triggers]
            self.database.run_many("INSERT INTO triggers VALUES (?, ?, ?, ?)", rows)
        return text_key, title, body, wording

    def _replace_texts(self, old: list[Text], new: list[Text]) -> None:
        """Swap some texts for others, in their table, the full-text index, the frequencies and the totals."""
        database = self.database
        removed = _Postings(old)
        added = _Postings(new)
        database.rows_among("DELETE FROM texts WHERE key IN ({})", [key for key, _, _, _ in old])
        database.run_many("INSERT INTO texts VALUES (?, ?, ?, ?)", new)
        if self.uses_fts():
            database.run_many("INSERT INTO search (search, rowid, terms) VALUES ('delete', ?, ?)", removed.rows)
            database.run_many("INSERT INTO search (rowid, terms) VALUES (?, ?)", added.rows)
        shift = added.frequencies.copy()
        shift.subtract(removed.frequencies)
        self._shift_frequencies(shift)
        texts, length = self.size()
        texts += len(new) - len(old)
        length += added.length - removed.length
        database.set_meta({"texts": str(texts), "terms": str(length)})

    def _shift_frequencies(self, shift: Mapping[str, int]) -> None:
        sql = "REPLACE INTO frequencies SELECT ?1, ?2 + coalesce(max(texts), 0) FROM frequencies WHERE term = ?1"
        self.database.run_many(sql, sorted((term, count) for term, count in shift.items() if count))
        fewer = [term for term, count in shift.items() if count < 0]
        self.database.rows_among("DELETE FROM frequencies WHERE texts <= 0 AND term IN ({})", fewer)

    def _create_fts(self) -> bool:
        try:
            self.database.rows(_FTS)
        except OperationalError:
            return False
        return True


def checkout_of(path: str) -> str:
    """Return the folder that an index file serves, or "" if that cannot be told now."""
    return str(json.loads(peek(path, wait=1).get("checkout", '""')))


def _key(*parts: str) -> int:
    return int(digest(*parts, length=_KEY_DIGITS), 16)


def _entries(rows: list[tuple[int, str, str, str, str]]) -> list[Entry]:
    return [
        Entry(key=key, lesson=Lesson.from_json(json.loads(content)), source=source, file=file, stamp=stamp)
        for key, content, source, file, stamp in rows
    ]
