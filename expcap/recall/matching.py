"""Find the lessons of one catalog that a query calls for: by exact trigger first, then by words."""

from __future__ import annotations

import os

from expcap.base.record import Record
from expcap.recall.query import MAX_TEXT, Match, Query
from expcap.store.lessons.index import VECTOR_STATE
from expcap.text.strings import clip, clip_middle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from expcap.store.lessons.index import Index
    from expcap.store.store import Store

_MOST_PER_TRIGGER = 20
_MOST_PRIORS = 100
_MOST_COPIES = 3
_MOST_WORDS_SHOWN = 5


class Matches(Record):
    matches: dict[int, Match]  # Those that pass the gate, best first.
    ranked: tuple[int, ...] = ()  # Keys of the best lessons, whether or not they pass.
    backend: str = "sqlite"  # The one that really answered.
    fallback: str = ""  # Why the configured one did not.


def find(index: Index, query: Query, store: Store | None = None) -> Matches:
    """Return every lesson that the query calls for, by trigger, by words or by priority, best first."""
    exact = by_trigger(index, query)
    worded = by_words(index, "" if is_settled(query, exact) else search_text(query), store)
    # An error's own lesson leads. Among the rest, one that the words also point to comes first.
    order = sorted(exact, key=lambda key: (exact[key].by != "error", key not in worded.matches))
    matches = {key: exact[key] for key in order}
    matches |= {key: match for key, match in worded.matches.items() if key not in exact}
    if query.with_priors:
        priors = by_priority(index)
        matches |= {key: match.replace(confidence=1.0) for key, match in matches.items() if key in priors}
        matches |= {key: priors[key] for key in (*worded.ranked, *priors) if key in priors and key not in matches}
    return worded.replace(matches=matches, ranked=tuple(dict.fromkeys((*order, *worded.ranked))))


def search_text(query: Query) -> str:
    """The query as one text, with its most telling line first."""
    lines = [query.task.strip()]
    if query.errors:
        from expcap.text.signature import signature

        lines = [" ".join([lines[0].partition("\n")[0], *map(signature, query.errors)]), *lines, *query.errors]
    return clip_middle("\n".join(lines).strip(), MAX_TEXT)


def by_trigger(index: Index, query: Query) -> dict[int, Match]:
    found: dict[int, Match] = {}
    for by, hits in (
        ("error", _errors(index, query)),
        ("command", commands(index, "command", query.commands)),
        ("path", _paths(index, query)),
    ):
        # The longer pattern is the more specific one.
        for key, pattern in sorted(hits, key=lambda hit: -len(hit[1]))[:_MOST_PER_TRIGGER]:
            found.setdefault(key, Match(by=by, evidence=f"the {by} matches {clip(pattern, 100)!r}"))
    return found


def is_settled(query: Query, exact: Mapping[int, Match]) -> bool:
    """Beside an error's own lesson, one that merely resembles the error is noise."""
    return not query.task and any(match.by == "error" for match in exact.values())


def by_words(index: Index, text: str, store: Store | None = None) -> Matches:
    """Given a `store`, its vector index may add to the shortlist."""
    if store and _may_use_vectors(store):
        from expcap.recall.vectors.search import Searcher

        searcher = index.database.attach("vectors", lambda: Searcher(store, index))
        return searcher.search(text)
    return by_words_and_meaning(index, text, {})


def by_words_and_meaning(index: Index, text: str, similarities: Mapping[int, float]) -> Matches:
    if not text or not index.size()[0]:
        return Matches(matches={})
    from expcap.recall.ranking.gate import admit
    from expcap.recall.ranking.question import Question
    from expcap.recall.ranking.rank import RANKED, rank
    from expcap.text.terms import as_typed

    question = Question(index, text)
    ranked = rank(index, question, similarities)
    admitted = admit(question, ranked)
    best = [*(candidate for candidate, _ in admitted), *ranked[:RANKED]]
    holders = index.holders(dict.fromkeys(candidate.key for candidate in best), _MOST_COPIES)
    found: dict[int, Match] = {}
    for candidate, confidence in admitted:
        telling = sorted(candidate.counts, key=lambda term: -question.weights[term])[:_MOST_WORDS_SHOWN]
        near = candidate.key in similarities
        reasons = ["is near in meaning"] if near else []
        if telling:
            reasons.append(f"shares the words {', '.join(as_typed(telling, text))}")
        by = "vector" if near and len(telling) < 2 else "text"
        match = Match(by=by, evidence=" and ".join(reasons), confidence=confidence)
        found |= dict.fromkeys(holders[candidate.key], match)
    return Matches(matches=found, ranked=tuple(key for keys in holders.values() for key in keys)[:RANKED])


def by_priority(index: Index) -> dict[int, Match]:
    match = Match(by="priority", evidence="high priority, so every task considers it")
    return {key: match for key, _ in index.triggered("priority")[:_MOST_PRIORS]}


def commands(index: Index, kind: str, lines: Sequence[str]) -> list[tuple[int, str]]:
    """Key and pattern of each `command` or `deny` trigger that one of these shell lines meets."""
    if not lines or not index.has_triggers(kind):
        return []
    from expcap.shell import syntax

    parsed = [command for line in lines for command in syntax.parse(line)]
    programs = {"", *(form[0] for command in parsed for form in command.forms())}
    return [hit for hit in index.triggered(kind, programs) if any(command.matches(hit[1]) for command in parsed)]


def _may_use_vectors(store: Store) -> bool:
    named = store.settings.retrieval_backend
    return named != "sqlite" and bool(named or os.path.exists(os.path.join(store.runtime, VECTOR_STATE)))


def _errors(index: Index, query: Query) -> list[tuple[int, str]]:
    if not (query.task or query.errors) or not index.has_triggers("error"):
        return []
    from expcap.text.signature import ErrorText

    output = ErrorText("\n".join((query.task, *query.errors)))  # People paste errors into prompts.
    return [hit for hit in index.triggered("error", output.words) if output.matches(hit[1])]


def _paths(index: Index, query: Query) -> list[tuple[int, str]]:
    words = (word.strip("\"'`@()[],;:?!").rstrip(".") for word in query.task[:MAX_TEXT].split())
    named = [word for word in words if ("/" in word or "." in word[1:]) and "://" not in word][:20]
    paths = [*query.files, *named]
    hits = index.triggered("path", {"", *(part for path in paths for part in path.split("/"))}) if paths else []
    if not hits:
        return []
    from expcap.text import globs

    return [hit for hit in hits if any(globs.matches(hit[1], path) for path in paths)]
