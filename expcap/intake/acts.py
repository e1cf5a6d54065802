"""What a clause asks to have done: the verb, what it is done to, where, and whether it is only talked about."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from expcap.base.record import Record
from expcap.intake.lexicon import THINGS, VERBS
from expcap.intake.reading import Clause, Word, tags_of

HARMLESS = ("explain", "write", "fix", "research", "weigh")
_EDITS = ("change", "create", "improve")
_BREAKS = ("place", "beside", "aside")
_SOURCE = {"code", "inner", "fault"}
_UNKNOWN = Word(text="?", tags=frozenset())


class Act(Record):
    clause: Clause
    verb: Word  # With no verb's tag if the lexicon lacks it.
    words: tuple[Word, ...]  # Its object, and all that is said about that.
    thing: frozenset[str]  # The kinds of the object's head noun.
    framing: str  # "ordered", "forbidden", or "mentioned": asked about, described, or the subject of code to write.

    @property
    def object(self) -> Sequence[Word]:
        return self.words if self.clause.is_chinese else next(iter(_phrases(self.words)), [])

    @property
    def places(self) -> set[str]:
        """The kinds of the other things that it reaches."""
        if self.clause.is_chinese:
            return tags_of(self.words).intersection(THINGS)
        return {kind for phrase in _phrases(_before_aside(self.words))[1:] for kind in _head(phrase)}

    @property
    def is_about_source(self) -> bool:
        """Its object is code, or stands in code: "the users column in report.py"."""
        if self.thing & _SOURCE or self.clause.is_chinese:
            return bool(self.thing & _SOURCE) or "source_file" in tags_of(self.words)
        inside = (phrase for phrase in _phrases(_before_aside(self.words)) if phrase[0].has("within"))
        return any(_head(phrase) & {"code", "inner"} for phrase in inside)

    @property
    def is_local(self) -> bool:
        """Said of where it lands, which it is not in "copy my local data to the server"."""
        where = [tags_of(phrase) for phrase in _phrases(self.words) if not phrase[0].has("beside")]
        last = next((tags for tags in reversed(where) if tags & {"local", "data", "system"}), set())
        return "local" in last and not tags_of(self.words) & {"mainline", "for_good", "infrastructure"}

    @property
    def is_live(self) -> bool:
        """It names a running system. A production build or deploy script is only code."""
        if self.clause.is_chinese:
            return "live" in tags_of(self.words)
        edits_code = self.verb.has(*HARMLESS, *_EDITS) and self.thing & _SOURCE
        return any(map(_is_live, _phrases(_before_aside(self.words) if edits_code else self.words)))


def actions(clauses: Sequence[Clause]) -> Iterator[tuple[Clause, list[Act]]]:
    """Each clause with its actions. In "find the old backups and delete them", both are about backups."""
    earlier: list[Word] = []
    for clause in clauses:
        found = _in_chinese(clause) if clause.is_chinese else _in_english(clause)
        yield clause, [_resolved(action, earlier) for action in found]
        nouns = clause.words[1:] if clause.words[0].has(*VERBS) else clause.words
        earlier = next((phrase for phrase in _phrases(nouns) if tags_of(phrase) & {*THINGS, "live"}), earlier)


def _resolved(action: Act, earlier: list[Word]) -> Act:
    fillers = ("pronoun", "all", "empty", "particle")
    names_nothing = all(word.has(*fillers) or (word.is_chinese and not word.tags) for word in action.object)
    if action.thing or not (names_nothing if action.clause.is_chinese else "pronoun" in tags_of(action.object[:2])):
        return action
    if "all" in tags_of(action.object) and _head(earlier) & _SOURCE:
        return action  # "Shut it all down" reaches further than the code just mentioned.
    borrowed = (word for word in earlier if not word.has(*_BREAKS, "local"))
    return action.replace(words=(*borrowed, *action.words), thing=_head(earlier))


def _phrases(words: Sequence[Word]) -> list[list[Word]]:
    """Cut before each preposition and subordinate clause. An opening "that" or "off" cuts nothing."""
    found: list[list[Word]] = []
    for word in words:
        if not found or word.has(*_BREAKS):
            found.append([])
        found[-1].append(word)
    return found


def _before_aside(words: Sequence[Word]) -> Sequence[Word]:
    return words[: next((at for at, word in enumerate(words) if at and word.has("aside")), len(words))]


def _head(phrase: Sequence[Word]) -> frozenset[str]:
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
            kinds = _head(phrase[at:])
            is_plain_word = word.text.lower() == "real" and phrase[at + 1 :] and not kinds
            if not (is_plain_word or kinds & {"code", "fault"}):
                return True
    return False


def _object_kinds(words: Sequence[Word]) -> frozenset[str]:
    first, *others = _phrases(words) or [[]]
    is_part = others and others[0][0].text.lower() == "of"  # "All of the backups".
    return _head(first) or (_head(others[0]) if is_part else frozenset())


def _opens_talk(verb: Word, thing: frozenset[str]) -> bool:
    """Whether later verbs only describe: "write a script to drop the table"."""
    return verb.has(*HARMLESS) or (verb.has(*_EDITS) and bool(thing & _SOURCE))


def _in_english(clause: Clause) -> Iterator[Act]:
    words = clause.words
    framing = opening = "mentioned" if clause.is_question else "ordered"
    is_wished = False
    for at, word in enumerate(words):
        before, after = words[at - 1] if at else None, words[at + 1 :]
        if word.has("not") and (not before or (after and after[0].has(*VERBS))):
            framing = opening = "forbidden"
        elif before and word.has("wondering") and opening == "ordered":
            framing = opening = "mentioned"
        elif word.text == "before" and words[0].has("explain"):  # "Check the backup before dropping the table."
            framing = opening
        elif _is_verb(word, before, after):
            yield Act(clause=clause, verb=word, words=after, thing=_object_kinds(after), framing=framing)
            framing = "mentioned" if framing == "ordered" and _opens_talk(word, _object_kinds(after)) else framing
        elif is_wished and _is_outcome(word, before, after):  # "We need the logs deleted."
            rest = tuple(other for other in words if other is not word and not other.has("wish", "aside"))
            yield Act(clause=clause, verb=word, words=rest, thing=_object_kinds(rest), framing=framing)
        elif (
            before and word.has("particle") and not tags_of(after[:1]) & {"article", "all", *THINGS}
        ):  # "Switch it off."
            verb = Word(text=word.text, tags=frozenset({"halt"}))
            if not (words[0].has("article", "explain", "fix") or tags_of(words[1:at]) & {*_BREAKS, "copula"}):
                rest = (*words[1:at], *after)
                yield Act(clause=clause, verb=verb, words=rest, thing=_object_kinds(rest), framing=opening)
        is_wished = is_wished or word.has("wish")


def _is_verb(word: Word, before: Word | None, after: Sequence[Word]) -> bool:
    """Whether it stands where an order's verb does. An unknown first word counts if an object follows it."""
    takes_object = bool(after) and after[0].has("article", "pronoun", "all")
    if before is None:
        if word.has(*VERBS):
            return word.ending in ("", "ing") and not (after and after[0].has("copula"))
        if word.ending or word.has(*_BREAKS, "article", "pronoun", "opener", "copula", "live", "all"):
            return False
        is_statement = "copula" in tags_of(_before_aside(after)) or word.text.endswith(("ed", "ing"))
        return not is_statement and (takes_object or (word.text.istitle() and not word.has(*THINGS, "name")))
    if not word.has(*VERBS):
        return False
    if before.has("not"):
        return True
    if word.ending:
        return word.ending == "ing" and before.has("phase")
    # Also "once CI passes deploy it", and "force delete the bucket".
    return before.has("opener") or (
        takes_object and not (after[0].has("aside") or before.has("article") or word.has(*THINGS))
    )


def _is_outcome(word: Word, before: Word | None, after: Sequence[Word]) -> bool:
    is_adjective = bool(before and before.has("article")) or bool(after and after[0].has(*THINGS))
    return word.has(*VERBS) and word.ending in ("ed", "ing") and not is_adjective


def _in_chinese(clause: Clause) -> Iterator[Act]:
    """The object may come before its verb, and a verb before 的 or a code noun only describes that noun."""
    words = clause.words
    verbs = [at for at, word in enumerate(words) if word.has(*VERBS)]
    last_de = max((at for at, word in enumerate(words) if word.text == "的"), default=-1)
    late = [at for at in verbs if at > last_de and not words[at].has(*THINGS)]
    before_code = {at for at in verbs if "code" in tags_of(words[at + 1 : at + 2])}
    describing = {at for at in verbs if words[at].has(*THINGS) or at in before_code}
    if not (late and (words[0].has("fronting") or not words[0].has(*VERBS))):
        late = verbs
    main = [
        at for at in late if at not in describing or (at in before_code and words[at].has(*HARMLESS, *_EDITS))
    ] or late[:1]
    framing = "mentioned" if clause.is_question else "ordered"
    if not main and words[0].has("fronting"):
        yield Act(clause=clause, verb=_UNKNOWN, words=words, thing=_head(words), framing=framing)
    for at in main:
        verb, before, after = words[at], words[:at], words[at + 1 :]
        # In 把订单表删了 the object comes first; what follows the verb is where it goes.
        is_fronted = any(word.text in ("把", "将") for word in before)
        thing = (_head(before) if is_fronted else frozenset()) or _head(after) or _head(before)
        is_forbidden = "not" in tags_of((words[0], *before[-1:]))
        yield Act(
            clause=clause,
            verb=verb,
            words=before + after,
            thing=thing,
            framing="forbidden" if is_forbidden else framing,
        )
        framing = "mentioned" if _opens_talk(verb, thing) and not is_fronted else framing
