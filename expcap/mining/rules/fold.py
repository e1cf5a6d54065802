"""Gather what was said in all conversations into rules, and into requests that keep coming back."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from expcap.base.record import Record
from expcap.mining.discovery import MAX_TITLE, Discovery, Place
from expcap.mining.rules.norms import CONTRAST, FORBIDS, WORK, gist
from expcap.mining.rules.statements import MAX_RULE, Statement
from expcap.model.lesson import Lesson, compose_body
from expcap.text.strings import clip
from expcap.text.words import content_words, overlap

_ALIKE = 0.6
_OFTEN = 3  # Conversations.
_MOST_COMPARED = 20  # For each word. It keeps the work linear, and a rarer word still finds the match.


class Request(Record):
    text: str
    conversations: int
    places: tuple[Place, ...]


def rules(said: Sequence[Statement]) -> list[Discovery]:
    return [*_norms(said), *_habits(said)]


def _norms(said: Sequence[Statement]) -> Iterator[Discovery]:
    requests = _ByWord(item for item in said if item.force in ("request", "habit"))
    for group in _groups(item for item in said if item.force in ("lasting", "standing")):
        best = min(group, key=lambda item: item.force != "standing")
        is_about_work = re.search(WORK, best.text) is not None
        if is_about_work:  # Asking for the same in other words is saying it again.
            group += requests.holding(gist(best.text))
        occasions = _occasions(group)
        objections = sum(item.objects for item in group)
        # Each conversation counts, and so does each objection. Words about one feature need more.
        is_backed = occasions + objections >= _OFTEN if is_about_work else objections > 1
        is_template = occasions == 1 and len({item.place.conversation for item in group}) >= _OFTEN
        is_ready = (occasions > 1 and is_backed) or best.force == "standing"
        if not is_template and (is_ready or objections):
            yield _discovery(group, best.text, is_ready=is_ready)


def _habits(said: Sequence[Statement]) -> Iterator[Discovery]:
    for group in _groups(item for item in said if item.force == "habit"):
        step, habit = (text[:1].lower() + text[1:] for text in (group[0].follows, group[0].text))
        rule = f"When asked to {step}, also {habit}" if step[:1].isascii() else f"{step}时，也要{habit}"
        if _occasions(group) >= _OFTEN:
            yield _discovery(group, rule, is_ready=True)


class _ByWord:
    def __init__(self, said: Iterable[Statement]) -> None:
        self._with_word: dict[str, list[Statement]] = {}
        for item in _in_order(said):
            for word in gist(item.text):
                self._with_word.setdefault(word, []).append(item)

    def holding(self, words: frozenset[str]) -> list[Statement]:
        """Return the statements that have all of the words. One word alone is no sign."""
        if len(words) < 2:
            return []
        rarest = min((self._with_word.get(word, []) for word in sorted(words)), key=len)
        return [item for item in rarest if words <= gist(item.text)]


def _in_order(said: Iterable[Statement]) -> list[Statement]:
    return sorted(said, key=lambda item: (item.place.at, item.place.trace_id, item.place.line, item.text))


def repeated_requests(said: Sequence[Statement]) -> list[Request]:
    groups = _groups(item for item in said if item.force in ("request", "habit"))
    often = sorted((group for group in groups if _occasions(group) >= _OFTEN), key=_occasions, reverse=True)
    return [Request(text=group[0].text, conversations=_occasions(group), places=_places(group)) for group in often]


def _groups(said: Iterable[Statement]) -> list[list[Statement]]:
    """Join each statement to an earlier one that it is like, so that a later one never changes a group's first."""
    groups: dict[frozenset[str], list[Statement]] = {}
    with_word: dict[str, list[frozenset[str]]] = {}
    for item in _in_order(said):
        words = gist(item.text)
        near = (first for word in sorted(words) for first in with_word.get(word, ())[:_MOST_COMPARED])
        first = next((first for first in near if overlap(first, words) >= _ALIKE), words)
        for word in () if first in groups else words:
            with_word.setdefault(word, []).append(words)
        groups.setdefault(first, []).append(item)
    return list(groups.values())


def _discovery(group: list[Statement], rule: str, *, is_ready: bool) -> Discovery:
    hint = clip(rule + ("." if rule[-1].isascii() else "。"), MAX_RULE)
    forbids = bool(re.match(FORBIDS, rule))
    lesson = Lesson(
        title=clip(rule, MAX_TITLE),
        hint=hint,
        body=compose_body(avoid=[hint]) if forbids else compose_body(steps=[hint]),
        kind="dont_repeat" if forbids else "preference",
        commands=tuple(sorted({command for item in group for command in item.commands})),
    )
    words = content_words(re.sub(CONTRAST, " contrast ", f"{group[0].follows} {group[0].text}"))
    return Discovery(key=" ".join(["correction", *words]), lesson=lesson, places=_places(group), is_ready=is_ready)


def _places(group: list[Statement]) -> tuple[Place, ...]:
    return tuple(dict.fromkeys(item.place for item in group))


def _occasions(group: list[Statement]) -> int:
    """Count the conversations, with all that were sent one template as one."""
    return min(len({item.place.conversation for item in group}), len({item.template or item.place for item in group}))
