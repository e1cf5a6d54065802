"""Recall with the help of Milvus, and by words alone whenever that fails."""

from __future__ import annotations

import atexit
from contextlib import suppress

from expcap.base import clock
from expcap.base.errors import ExpcapError
from expcap.recall import matching
from expcap.recall.matching import MOST_RANKED, Matches
from expcap.recall.query import CERTAIN
from expcap.recall.vectors.index import VectorIndex
from expcap.store.vectors import state
from expcap.store.vectors.limits import Unavailable
from expcap.store.vectors.milvus import LITE
from expcap.text.strings import plural

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.lessons.index import Index
    from expcap.store.store import Store

HOOK_PAUSE_SECONDS = 3600
MOST_SYNCED_UNASKED = 5000


class Searcher:
    """One connection for all of a command's queries. After a failure it does not try again."""

    def __init__(self, store: Store, index: Index) -> None:
        self._store = store
        self._index = index
        self._session: VectorIndex | None = None
        self._covered: set[int] = set()
        self._failure = ""

    def search(self, text: str) -> Matches:
        if not self._failure:
            try:
                return self._search(text)
            except (ExpcapError, OSError) as error:
                self.close()
                self._note(f"answered without Milvus: {error}")
        return matching.by_words(self._index, text).replace(fallback=self._failure)

    def close(self) -> None:
        atexit.unregister(self.close)
        if self._session:
            self._session.close()
        self._session = None

    def _search(self, text: str) -> Matches:
        if self._session:
            return combine(self._index, text, self._session, self._covered)
        saved = state.read(self._store)
        if not (self._store.settings.retrieval_backend or saved.synced_at):
            return matching.by_words(self._index, text)
        if self._store.deadline and _is_paused(saved):
            self._failure = saved.hook_failure
            return self.search(text)
        self._session = session = VectorIndex(self._store, self._index, saved.include_shared)
        atexit.register(self.close)
        self._catch_up(session)
        self._covered = session.covered()
        found = combine(self._index, text, session, self._covered)
        self._note("")
        return found

    def _catch_up(self, session: VectorIndex) -> None:
        """A hook has no time to, and finds what is missing by its words."""
        missing = len(session.missing())
        if missing > MOST_SYNCED_UNASKED or (self._store.deadline and missing and not session.covered()):
            raise Unavailable(f"the vector index lacks {plural(missing, 'lesson')}", "run `expcap sync-milvus`")
        if not self._store.deadline:
            session.sync(prune=session.location.backend == LITE)  # On a server, the other rows may be a teammate's.

    def _note(self, failure: str) -> None:
        self._failure = failure
        with suppress(ExpcapError, OSError):  # The answer matters more, and it carries the reason too.
            if self._store.deadline:
                state.update(self._store, hook_failure=failure, hook_failed_at=failure and clock.now())
            else:
                state.update(self._store, failure=failure)


def searcher(store: Store, index: Index) -> Searcher:
    """Return the index's one searcher, which is closed with it."""
    return index.database.attach("vectors", lambda: Searcher(store, index))


def combine(index: Index, text: str, session: VectorIndex, covered: set[int]) -> Matches:
    """`covered` holds the texts that have a vector."""
    cosines = session.cosines(text)
    answer = worded = matching.by_words(index, text)
    if similarities := session.similarities(cosines):
        answer = matching.by_words(index, text, similarities)
        # Meaning cannot speak for a lesson that has no vector, nor silence words that leave no doubt.
        texts = index.texts_of(worded.matches)
        kept = {
            key: match
            for key, match in worded.matches.items()
            if texts.get(key) not in covered or (match.confidence >= CERTAIN and not answer.matches)
        }
        answer = answer.replace(matches={**answer.matches, **kept})
    nearest = (key for keys in index.holders(list(cosines)[:MOST_RANKED], 1).values() for key in keys)
    ranked = tuple(dict.fromkeys((*answer.matches, *answer.ranked, *nearest)))[:MOST_RANKED]
    return answer.replace(ranked=ranked, backend=session.location.backend, fallback=session.embedder.fallback)


def _is_paused(saved: state.State) -> bool:
    """Waiting out the deadline on every prompt would cost more than vectors give."""
    return clock.shifted(clock.now(), seconds=-HOOK_PAUSE_SECONDS) < saved.hook_failed_at <= clock.now()
