"""Recall with the help of Milvus, and by words alone whenever that fails."""

from __future__ import annotations

import atexit
from collections.abc import Callable
from contextlib import suppress

from expcap.base import clock
from expcap.base.errors import ExpcapError
from expcap.recall import matching
from expcap.recall.matching import MOST_RANKED, Matches
from expcap.recall.query import CERTAIN
from expcap.recall.vectors.index import VectorIndex, VectorSession
from expcap.store.lessons.index import Index
from expcap.store.store import Store
from expcap.store.vectors import state
from expcap.store.vectors.limits import Unavailable
from expcap.store.vectors.milvus import LITE, MissingPrivilege
from expcap.text.strings import plural

HOOK_PAUSE_SECONDS = 3600
MOST_SYNCED_UNASKED = 5000


class Searcher:
    """One connection for all of a command's queries. After a failure it does not try again."""

    def __init__(self, store: Store, index: Index) -> None:
        self._store = store
        self._index = index
        self._lessons: VectorIndex | None = None
        self._covered: set[int] = set()
        self._failure = ""

    def search(self, text: str) -> Matches:
        return self._or_by_words(self._index, text, lambda lessons: combine(text, lessons, self._covered))

    def search_docs(self, index: Index, text: str) -> Matches:
        """Search the index of the project's docs. Chunks that have no vector yet are found by their words."""

        def with_vectors(lessons: VectorIndex) -> Matches:
            docs = lessons.session.of_docs(index)
            if len(docs.missing()) <= MOST_SYNCED_UNASKED:
                self._add_missing(docs)
            return combine(text, docs, docs.covered())

        return self._or_by_words(index, text, with_vectors)

    def close(self) -> None:
        atexit.unregister(self.close)
        if self._lessons:
            self._lessons.session.close()
        self._lessons = None

    def _or_by_words(self, index: Index, text: str, with_vectors: Callable[[VectorIndex], Matches]) -> Matches:
        if not self._failure:
            try:
                if self._lessons:
                    return with_vectors(self._lessons)
                if lessons := self._connect():
                    found = with_vectors(lessons)
                    self._save_outcome()
                    return found
            except (ExpcapError, OSError) as error:
                self.close()
                self._failure = f"answered without Milvus: {error}"
                self._save_outcome()
        return matching.by_words(index, text).replace(fallback=self._failure)

    def _connect(self) -> VectorIndex | None:
        """Return the lessons' vectors, or None if vectors are off, or paused for hooks."""
        saved = state.read(self._store)
        if not (self._store.settings.retrieval_backend or saved.synced_at):
            return None
        if self._store.deadline and _is_paused(saved):
            self._failure = saved.hook_failure
            return None
        lessons = self._lessons = VectorSession(self._store).of_lessons(self._index, saved.include_shared)
        atexit.register(self.close)
        missing = len(lessons.missing())
        if missing > MOST_SYNCED_UNASKED or (self._store.deadline and missing and not lessons.covered()):
            raise Unavailable(f"the vector index lacks {plural(missing, 'lesson')}", "run `expcap sync-milvus`")
        self._add_missing(lessons)
        self._covered = lessons.covered()
        return lessons

    def _add_missing(self, vectors: VectorIndex) -> None:
        """A hook has no time to, and finds those texts by their words."""
        if self._store.deadline:
            return
        with suppress(MissingPrivilege):  # A user who may only read searches the rows that others wrote.
            vectors.sync(prune=vectors.session.location.backend == LITE)  # On a server, rows may be a teammate's.

    def _save_outcome(self) -> None:
        with suppress(ExpcapError, OSError):  # The answer matters more, and it carries the reason too.
            if self._store.deadline:
                failed_at = clock.now() if self._failure else ""
                state.update(self._store, hook_failure=self._failure, hook_failed_at=failed_at)
            else:
                state.update(self._store, failure=self._failure)


def searcher(store: Store, index: Index) -> Searcher:
    """Return the index's one searcher, which is closed with it."""
    return index.database.attach("vectors", lambda: Searcher(store, index))


def combine(text: str, vectors: VectorIndex, covered: set[int]) -> Matches:
    """Match a text by its words and its meaning. `covered` holds the keys of the indexed texts that have a vector."""
    index, session = vectors.index, vectors.session
    cosines = vectors.cosines(text)
    found = matching.by_words(index, text)
    if similarities := session.similarities(cosines):
        found = _with_meaning(index, found, matching.by_words(index, text, similarities), covered)
    nearest = [key for keys in index.holders(list(cosines)[:MOST_RANKED], 1).values() for key in keys]
    ranked = tuple(dict.fromkeys((*found.matches, *found.ranked, *nearest)))[:MOST_RANKED]
    return found.replace(ranked=ranked, backend=session.location.backend, fallback=session.embedder.fallback)


def _with_meaning(index: Index, by_words: Matches, by_both: Matches, covered: set[int]) -> Matches:
    """Prefer `by_both`. But meaning cannot speak for a lesson with no vector, nor silence words that leave no doubt."""
    matches = dict(by_both.matches)
    texts = index.texts_of(by_words.matches)
    for key, match in by_words.matches.items():
        is_silenced = match.confidence >= CERTAIN and not by_both.matches
        if is_silenced or texts.get(key) not in covered:
            matches[key] = match
    return by_both.replace(matches=matches)


def _is_paused(saved: state.State) -> bool:
    """Return whether a hook failed lately. Waiting out the deadline on each prompt costs more than vectors give."""
    return clock.shifted(clock.now(), seconds=-HOOK_PAUSE_SECONDS) < saved.hook_failed_at <= clock.now()
