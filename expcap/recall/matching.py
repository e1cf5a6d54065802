"""Find the lessons of one index that a query calls for: by exact trigger, by words and by priority."""

from __future__ import annotations

import os
from functools import lru_cache

from expcap.base.record import Record
from expcap.recall.query import MAX_TEXT, Match, Query
from expcap.store.lessons.index import VECTOR_STATE
from expcap.text.strings import clip, clip_middle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

    from expcap.model.events import MatchedBy
    from expcap.recall.ranking.question import Question
    from expcap.recall.ranking.rank import Contender
    from expcap.store.lessons.catalog import Catalog
    from expcap.store.lessons.index import Entry, Index
    from expcap.store.store import Store

MOST_RANKED = 10
_MOST_PER_TRIGGER = 50
_MOST_PRIORS = 100
_MOST_COPIES = 3
_MOST_PATHS_IN_TASK = 20
_MOST_WORDS_SHOWN = 5
_MAX_PATTERN_SHOWN = 100


class Matches(Record):
    """Lessons, by their keys in the index."""

    matches: dict[int, Match]  # Those that pass the gate, best first.
    ranked: tuple[int, ...] = ()  # The best, whether or not they pass.
    backend: str = "sqlite"  # The one that really answered.
    fallback: str = ""  # Why the configured one did not.


def find(
    index: Index, query: Query, with_vectors: Callable[[str], Matches] | None = None, *, learned: bool = False
) -> Matches:
    """Return every lesson that the query calls for, by trigger, by words or by priority, best first.

    `with_vectors` takes the place of `by_words`. In a `learned` index only error triggers and words count, and since
    no person has reviewed its triggers, they do not silence its words.
    """
    output = "\n".join((query.task, *query.errors)).strip()  # People paste errors into prompts.
    exact = _trigger_matches("error", index.brought_up_by(output))
    # Beside an error's own lesson, one that merely resembles the error is noise.
    is_settled = bool(exact) and not query.task and not learned
    if not learned:
        _add_new(exact, _trigger_matches("command", _command_hits(index, query.commands)))
        _add_new(exact, _trigger_matches("path", _path_hits(index, query)))

    text = "" if is_settled else search_text(query)
    similar = with_vectors(text) if with_vectors else by_words(index, text)

    # An error's own lesson leads. Among the rest, one that the words also point to comes first.
    order = sorted(exact, key=lambda key: (exact[key].by != "error", key not in similar.matches))
    matches = {key: exact[key] for key in order}
    _add_new(matches, similar.matches)
    if query.with_priors and not learned:
        _add_priors(matches, index, similar.ranked)
    ranked = tuple(dict.fromkeys((*order, *similar.ranked)))
    return similar.replace(matches=matches, ranked=ranked[:MOST_RANKED])


def may_have_vectors(store: Store) -> bool:
    """Return whether it is worth importing the search that uses them."""
    if backend := store.settings.retrieval_backend:
        return backend != "sqlite"
    return os.path.exists(os.path.join(store.runtime, VECTOR_STATE))


def up_to_date(catalog: Catalog, look_up: Callable[[], Matches]) -> tuple[Matches, dict[int, Entry]]:
    """Return what `look_up` finds, and its entries. If one was edited since it was indexed, look again."""
    while True:
        found = look_up()
        entries = catalog.entries({*found.matches, *found.ranked})
        if not catalog.catch_edits(entries.values()):
            return found, entries


def by_words(index: Index, text: str, similarities: Mapping[int, float] | None = None) -> Matches:
    """Rank the lessons against a text. `similarities` holds the indexed texts that are nearest in meaning."""
    if not text or index.is_empty():
        return Matches(matches={})
    from expcap.recall.ranking.gate import admit
    from expcap.recall.ranking.question import Question
    from expcap.recall.ranking.rank import rank

    similarities = similarities or {}
    question = Question(index, text)
    contenders = rank(index, question, similarities)
    admitted = admit(question, contenders)
    best = [contender for contender, _ in admitted] + contenders[:MOST_RANKED]
    holders = index.holders(dict.fromkeys(contender.key for contender in best), _MOST_COPIES)

    matches: dict[int, Match] = {}
    for contender, confidence in admitted:
        match = _word_match(text, question, contender, confidence, is_near=contender.key in similarities)
        matches |= dict.fromkeys(holders[contender.key], match)
    ranked = tuple(key for keys in holders.values() for key in keys)
    return Matches(matches=matches, ranked=ranked[:MOST_RANKED])


def search_text(query: Query) -> str:
    """Return the query as one text, with its most telling line first."""
    task = query.task.strip()
    if not query.errors:
        return clip_middle(task, MAX_TEXT)
    headline = " ".join([task.partition("\n")[0], *signatures(query.errors)])
    return clip_middle("\n".join([headline, task, *query.errors]).strip(), MAX_TEXT)


@lru_cache(maxsize=1)  # One recall asks several times, and the output may be long.
def signatures(errors: tuple[str, ...]) -> tuple[str, ...]:
    """Return the line that names the error in each output, or "" where none does."""
    if not errors:
        return ()
    from expcap.text.signature import signature

    return tuple(map(signature, errors))


def _command_hits(index: Index, lines: Sequence[str]) -> list[tuple[int, str]]:
    """Return the key and pattern of each trigger that one of these shell lines meets."""
    if not lines or not index.has_triggers("command"):
        return []
    from expcap.shell import syntax

    parsed = [command for line in lines for command in syntax.parse(line)]
    programs = {form[0] for command in parsed for form in command.forms()}
    triggers = index.triggered("command", {"", *programs})
    return [(key, pattern) for key, pattern in triggers if any(command.matches(pattern) for command in parsed)]


def _path_hits(index: Index, query: Query) -> list[tuple[int, str]]:
    paths = [*query.files, *_paths_in(query.task)]
    if not paths:
        return []
    parts = {part for path in paths for part in path.split("/")}
    triggers = index.triggered("path", {"", *parts})
    if not triggers:
        return []
    from expcap.text import globs

    return [(key, glob) for key, glob in triggers if any(globs.matches(glob, path) for path in paths)]


def _paths_in(task: str) -> list[str]:
    """Return the first words of a task that look like paths."""
    paths = []
    for typed in task[:MAX_TEXT].split():
        word = typed.strip("\"'`@()[],;:?!").rstrip(".")
        if ("/" in word or "." in word[1:]) and "://" not in word:
            paths.append(word)
    return paths[:_MOST_PATHS_IN_TASK]


def _trigger_matches(by: MatchedBy, hits: list[tuple[int, str]]) -> dict[int, Match]:
    """Describe the hits, starting with the longest pattern, which is the most specific."""
    matches: dict[int, Match] = {}
    for key, pattern in sorted(hits, key=lambda hit: -len(hit[1]))[:_MOST_PER_TRIGGER]:
        matches.setdefault(key, Match(by=by, evidence=f"the {by} matches {clip(pattern, _MAX_PATTERN_SHOWN)!r}"))
    return matches


def _word_match(text: str, question: Question, contender: Contender, confidence: float, *, is_near: bool) -> Match:
    from expcap.text.terms import as_typed

    shared = sorted(contender.counts, key=lambda term: -question.weights[term])[:_MOST_WORDS_SHOWN]
    reasons = []
    if is_near:
        reasons.append("is near in meaning")
    if shared:
        reasons.append(f"shares the words {', '.join(as_typed(shared, text))}")
    by: MatchedBy = "vector" if is_near and len(shared) <= 1 else "text"
    return Match(by=by, evidence=" and ".join(reasons), confidence=confidence)


def _add_new(matches: dict[int, Match], others: Mapping[int, Match]) -> None:
    for key, match in others.items():
        matches.setdefault(key, match)


def _add_priors(matches: dict[int, Match], index: Index, ranked: Sequence[int]) -> None:
    """Add the high-priority lessons, starting with those that the words point to. None of them is in doubt."""
    priors = [key for key, _ in index.triggered("priority")[:_MOST_PRIORS]]
    by_priority = Match(by="priority", evidence="high priority, so every task considers it")
    near_the_words = [key for key in ranked if key in priors]
    for key in near_the_words + priors:
        matches[key] = matches.get(key, by_priority).replace(confidence=1.0)
