"""What a clause asks to have done: the verb, what it is done to, where, and whether it is only talked about."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from expcap.capsule.intake.lexicon import THINGS, VERBS
from expcap.capsule.intake.reading import Clause, Word, tags_of
from expcap.model.record import Record

_HARMLESS = ("explain", "write", "fix", "research", "weigh")
_BREAKS = ("place", "beside", "aside")
_PARTICLE_VERBS = ("take", "turn", "bring", "switch", "power", "spin", "tear", "log", "sign", "cut", "pull")
_IN_SOURCE = {"code", "inner", "fault"}


class Action(Record):
    clause: Clause
    verb: Word  # With no tags if the lexicon lacks it.
    words: tuple[Word, ...]  # Its object, and all that is said about that.
    thing: frozenset[str]  # The kinds of the object's head noun.
    framing: str  # "ordered", "forbidden", or "mentioned": asked about, described, or the subject of code to write.

    @property
    def tags(self) -> set[str]:
        return tags_of(self.words)

    @property
    def is_about_source(self) -> bool:
        """Its object is code, or stands in code: "the users column in report.py"."""
        if self.thing & _IN_SOURCE:
            return True
        if self.clause.is_chinese:
            return "file" in self.tags
        places = [phrase for phrase in phrases(self.words) if phrase[0].text.lower() in ("in", "from", "inside", "of")]
        return any(head(phrase) & {"code", "inner"} for phrase in places)

    @property
    def is_live(self) -> bool:
        """It names a running system. A production build or deploy script is only code."""
        if self.clause.is_chinese:
            return "live" in self.tags and not (self.thing & _IN_SOURCE and self.verb.has("write", "fix"))
        words = self.words
        if self.verb.has(*_HARMLESS, "change") and self.thing & _IN_SOURCE:
            words = words[: next((at for at, word in enumerate(words) if word.has("aside") and at), len(words))]
        return any(_is_live(phrase) for phrase in phrases(words))


def actions(clauses: Sequence[Clause]) -> Iterator[Action]:
    earlier: list[Word] = []
    for clause in clauses:
        for action in _in_chinese(clause) if clause.is_chinese else _in_english(clause):
            named = [word for word in next(iter(phrases(action.words)), ()) if not word.has("pronoun", "all", "empty")]
            refers_back = not action.thing and not named and (clause.is_chinese or "pronoun" in action.tags)
            if earlier and refers_back:
                action = action.replace(words=(*action.words, *earlier), thing=head(earlier))
            yield action
        nouns = clause.words[1:] if clause.words[0].has(*VERBS) else clause.words
        if tags_of(nouns) & {*THINGS, "live"}:
            earlier = next(phrase for phrase in phrases(nouns) if tags_of(phrase) & {*THINGS, "live"})


def phrases(words: Sequence[Word]) -> list[list[Word]]:
    """Cut before each preposition and subordinate clause."""
    found: list[list[Word]] = []
    for word in words:
        if not found or word.has(*_BREAKS):
            found.append([])
        found[-1].append(word)
    return found


def head(phrase: Sequence[Word]) -> frozenset[str]:
    """The kinds of its last known noun, before any participle that starts to describe it."""
    kinds: frozenset[str] = frozenset()
    for word in phrase:
        if kinds and word.text.endswith(("ed", "ing")) and not word.has(*THINGS):
            break
        kinds = word.tags.intersection(THINGS) or kinds
    return kinds


def _is_live(phrase: list[Word]) -> bool:
    for at, word in enumerate(phrase):
        if word.has("live"):
            kinds = head(phrase[at:])
            is_plain_word = word.text.lower() in ("live", "real") and at < len(phrase) - 1 and not kinds
            if not (is_plain_word or kinds & _IN_SOURCE):
                return True
    return False


def _in_english(clause: Clause) -> Iterator[Action]:
    words = clause.words
    framing = "mentioned" if clause.is_question else "ordered"
    wished = False
    for at, word in enumerate(words):
        before = words[at - 1] if at else None
        after = words[at + 1 :]
        if word.has("not") and (at == 0 or (after and after[0].has(*VERBS))):
            framing = "forbidden"
        elif word.has("aside") and at and word.text.lower() in ("how", "why", "whether", "what"):
            framing = "mentioned" if framing == "ordered" else framing
        elif _is_verb(word, before, after):
            thing = _object(after)
            yield Action(clause=clause, verb=word, words=after, thing=thing, framing=framing)
            writes_code = word.has("change", "improve") and (thing & _IN_SOURCE or "file" in tags_of(after[:3]))
            if framing == "ordered" and (word.has(*_HARMLESS) or writes_code):
                framing = "mentioned"
        elif (
            wished and word.has(*VERBS) and (word.ending in ("ed", "ing") or not after) and not _modifies(before, after)
        ):
            rest = tuple(other for other in words if other is not word and not other.has("wish"))
            yield Action(clause=clause, verb=word, words=rest, thing=_object(rest), framing=framing)
        elif word.text.lower() in ("offline", "down", "off", "out") and at and words[0].text.lower() in _PARTICLE_VERBS:
            verb = Word(text=f"{words[0].text} {word.text}", tags=frozenset({"halt"}))
            yield Action(clause=clause, verb=verb, words=words[1:], thing=_object(words[1:at]), framing=framing)
        wished = wished or word.has("wish")


def _is_verb(word: Word, before: Word | None, after: Sequence[Word]) -> bool:
    """Whether it stands where an order's verb does. An unknown first word counts if an object follows it."""
    if before is None:
        if word.has(*VERBS):
            return word.ending in ("", "ing") and not (after and after[0].text.lower() in ("is", "are", "was", "has"))
        is_noun_or_grammar = (
            word.has(*THINGS, *_BREAKS, "article", "pronoun", "question", "live", "wish") or word.ending
        )
        return not is_noun_or_grammar and bool(after) and after[0].has("article", "all", "live")
    if not word.has(*VERBS):
        return False
    if before.has("not") or before.text.lower() in ("to", "please", "just", "you", "we", "i'll", "we'll", "also", "or"):
        return not word.ending or before.has("not")
    if word.ending == "ing":
        return before.text.lower() in ("start", "begin", "finish", "keep", "before", "after", "with")
    # "Once CI passes deploy it", and "force delete the bucket".
    takes_object = bool(after) and after[0].has("article", "pronoun", "all") and not after[0].has("aside")
    return not word.ending and takes_object and not before.has("article") and not word.has(*THINGS)


def _modifies(before: Word | None, after: Sequence[Word]) -> bool:
    return bool(before and before.has("article")) or bool(after and after[0].has(*THINGS))


def _object(words: Sequence[Word]) -> frozenset[str]:
    first, *others = phrases(words) or [[]]
    return head(first) or (head(others[0]) if others and others[0][0].text.lower() == "of" else frozenset())


def _in_chinese(clause: Clause) -> Iterator[Action]:
    """The object may come before its verb, and a verb before 的 or a code noun only describes that noun."""
    words = clause.words
    verbs = [at for at, word in enumerate(words) if word.has(*VERBS) and word.is_chinese]
    last_de = max((at for at, word in enumerate(words) if word.text == "的"), default=-1)
    is_fronted = words[0].text in ("把", "将", "给", "为", "对") or not words[0].has(*VERBS)
    late = [at for at in verbs if at > last_de and not words[at].has(*THINGS)]
    main = late if late and is_fronted else verbs
    framing = "mentioned" if clause.is_question else "ordered"
    for at in main:
        verb, after = words[at], words[at + 1 :]
        if len(main) > 1 and at != main[0] and (verb.has(*THINGS) or (after and after[0].has("code"))):
            continue
        rest = tuple(word for word in words if word is not verb)
        thing = head(after) or head(words[:at])
        # In 把订单表删了 the object comes first; what follows the verb is where it goes.
        if "把" in (word.text for word in words[:at]) and not verb.has("change", "write"):
            thing = head(words[:at]) or thing
        is_forbidden = any(word.has("not") for word in words[max(0, at - 2) : at]) or words[0].has("not")
        yield Action(
            clause=clause, verb=verb, words=rest, thing=thing, framing="forbidden" if is_forbidden else framing
        )
        if verb.has(*_HARMLESS) or (verb.has("change", "improve") and thing & _IN_SOURCE):
            framing = "mentioned"
