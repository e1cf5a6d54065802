"""Read a request as clauses, and tell the orders among them from what is only asked about, described or pasted."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, takewhile
from typing import Literal, NamedTuple

from expcap.intake.lexicon import ACTS, GRAMMAR, HARMFUL
from expcap.intake.words import Word, split, tags_of
from expcap.text import markdown
from expcap.text.strings import is_cjk, sentences
from expcap.text.words import STOP_WORDS

Mood = Literal["order", "question", "prohibition", "statement", "fragment", "pasted"]
_LONGEST_CLAUSE = 50  # In words. A longer run is read in pieces, which keeps the work linear.
_BULLET = r"^\s*(?:[-*•]|\d+[.)]) "
# How a line of code, of a quotation or of a program's output starts.
_OUTPUT = (
    r"(?: {4}|\t)(?!\s*(?:[-*]|\d+\.) )|\s*(?:[>|$+{}<\[]|//|--|@@|\d+[-:/]\d+[-:/]\d|\w{3} +\d+ \d\d:"
    r"|[A-Z]{4,5} +[\[a-z]|(?i:\w{0,40}(?:error|exception|warn|warning|info|debug|fatal|hint|remote|panic)):)"
)


class Clause(NamedTuple):
    text: str
    mood: Mood
    words: Sequence[Word]
    verb: Word | None = None  # Only an order has one. It has no tag of ACTS if the lexicon lacks it.
    is_asked: bool = False  # It opens with words such as "please" or "can you".
    is_tentative: bool = False  # It is put as a question, though not to the agent: "could we drop it?"

    @property
    def rest(self) -> list[Word]:
        return [word for word in self.words if word is not self.verb]

    @property
    def inquires(self) -> bool:
        return self.mood == "question" or bool(self.verb and self.verb.has("look"))

    def phrases(self) -> list[list[Word]]:
        """Return the object, which may be empty, then each preposition's phrase, up to any reasons and conditions."""
        phrases: list[list[Word]] = [[]]
        for word in self.rest:
            if word.has("aside") and phrases[0]:
                break
            if word.has("inside", "preposition") or re.match(r"(?:in|on)?to |on ", word.text):
                phrases.append([])
            phrases[-1].append(word)
        return phrases

    def only(self, mood: Mood) -> Clause:
        return Clause(self.text, mood, self.words)


def read(request: str) -> list[Clause]:
    lines = request.replace("’", "'").strip().split("\n")
    clauses: list[Clause] = []
    pasted_from = None  # The first line of the paragraph that follows words such as "the log says:".
    for number, (line, is_fenced) in enumerate(zip(lines, markdown.fenced(lines))):
        if not line.strip():
            pasted_from = number + 1 if pasted_from == number else None
            continue
        text = re.sub(_BULLET, "", line)
        is_output = is_fenced or number == pasted_from or (len(lines) > 1 and re.match(_OUTPUT, line))
        # People go on typing right under a paste.
        may_be_pasted = pasted_from is not None and (number < len(lines) - 1 or text != line)
        for clause in (clause for sentence in sentences(text) for clause in _clauses(sentence)):
            clauses.append(clause.only("pasted") if is_output or (may_be_pasted and not clause.is_asked) else clause)
        asks_about_the_rest = "this" in line and line.rstrip().endswith("?") and number < len(lines) - 2
        leads_on = line.rstrip().endswith(":") or asks_about_the_rest
        if pasted_from is None and leads_on and clauses and _announces(clauses[-1]):
            pasted_from = number + 1
    return clauses


def is_chinese(words: Sequence[Word]) -> bool:
    return any(is_cjk(word.text[0]) for word in words)


def _opens_an_object(words: Sequence[Word]) -> bool:
    return bool(words) and words[0].has("article", "pronoun", "total")


def _announces(clause: Clause) -> bool:
    return "pasted" in tags_of(clause.words[-3:])


def _clauses(sentence: str) -> Iterator[Clause]:
    previous = None
    is_question = sentence.endswith("?")
    is_tentative = is_question and not re.search(r"(?i)\b(?:you|u|ya)\b", sentence)
    for joint, words in _runs(split(sentence)):
        body = list(dropwhile(lambda word: word.has("asking", "filler"), words))
        body = body or [word for word in words[-1:] if word.has("run")]  # "Go ahead."
        if not body:
            continue
        lead_in = words[: -len(body)]
        is_asked = "asking" in tags_of(lead_in)
        mood, verb = _in_chinese(body, is_asked) if is_chinese(words) else _in_english(body, is_asked or joint == "by")
        text = sentence[body[0].start : body[-1].start + len(body[-1].text)]
        kept = [word for word in lead_in if word.has("reckless")] + body
        clause = Clause(text, mood, kept, verb, is_asked, is_tentative)
        if mood in ("order", "fragment") and previous and not is_asked:
            clause = _after(previous, joint, clause, is_question=is_question)
        yield clause
        previous = clause


def _runs(words: list[Word]) -> Iterator[tuple[str, list[Word]]]:
    """Yield the words between pauses and conjunctions, each run with what joins it to the last."""
    joint = ""
    run: list[Word] = []
    for at, word in enumerate(words):
        following = words[at + 1 : at + 2]
        is_a_means = word.text == "by" and any(verb.text.endswith("ing") for verb in following)  # "By dropping it."
        if word.has("pause", "joint") or is_a_means:
            yield joint, run
            joint, run = word.text.lower(), []
            continue
        if len(run) == _LONGEST_CLAUSE or (run and _starts_an_order(run, word, following)):
            yield joint, run
            joint, run = "", []
        run.append(word)
    yield joint, run


def _starts_an_order(run: list[Word], word: Word, following: list[Word]) -> bool:
    """Hasty typing leaves the comma out: "the disk is full just wipe it", "once CI passes ship it"."""
    if run[-1].has("asking", "question", "subject", "negation", "article"):
        return False
    if word.has("asking") and "you" in word.text:  # Also "would it be possible for you to ...".
        return "negation" not in tags_of([run[0], *run[-2:]])
    if run[0].has("question") or run[-1].has("finite", "aside", "preposition"):
        return False
    if word.has("asking"):
        return word.text in ("just", "please") or not tags_of(run) & {"negation", "aside"}
    if any(one.has("negation") and other.has("look") for one, other in zip(run, run[1:])):  # "I don't think ..."
        return False
    is_complete = run[0].has("aside") or bool(tags_of(run) & {"finite", "subject"})
    return is_complete and word.has(*HARMFUL) and not word.has("inflected") and _opens_an_object(following)


def _after(previous: Clause, joint: str, order: Clause, *, is_question: bool) -> Clause:
    """What reads as an order may only go on with what was asked or described: "a job to copy and drop the table"."""
    if joint == ":" and not previous.verb and _announces(previous):
        return order.only("pasted")
    if previous.mood == "question" and (is_question or joint == "and"):
        return order.only("question")
    stands_alone = tags_of(order.words[:2]) & {"run", "pronoun"}  # "... and run it."
    explains = any(word.text in ("to", "that", "which", "how", "between") for word in previous.words)
    describes = explains and previous.verb and previous.verb.has("look", "write")
    if joint in ("and", "by") and not stands_alone and (describes or previous.mood in ("statement", "pasted")):
        return order.only("statement")
    return order


def _in_english(words: list[Word], is_asked: bool) -> tuple[Mood, Word | None]:
    first, *rest = words
    if first.has("question"):
        return "question", None
    if first.has("negation"):
        return "prohibition", None
    main = [first, *takewhile(lambda word: not word.has("aside", "subject") and word.text != "that", rest)]
    said = tags_of(main)
    is_verb = _may_be_a_verb(first, is_asked)
    is_known, has_object = first.has(*ACTS), _opens_an_object(rest)
    reads_as_an_order = (is_known and has_object) if "finite" in said else (is_known or has_object)
    if is_verb and (is_asked or reads_as_an_order):
        return "order", first
    ends_in_harm = bool(tags_of(main[-3:]) & {*HARMFUL, "live", "privilege"})
    if ends_in_harm and "wish" in said and not said & {"negation", "aside"}:  # "I want it gone."
        return "fragment", None
    opens_a_sentence = "subject" in tags_of(words[:2]) or first.has("aside", "article", "preposition", "inside")
    is_past = first.has("inflected") and not first.text.endswith("ing")
    if opens_a_sentence or is_past or said & {"finite", "wish"}:
        return "statement", None
    return "fragment", None  # A shell command, a note such as "prod deploy, please", or slang with no article.


def _may_be_a_verb(word: Word, is_asked: bool) -> bool:
    if word.has("inflected"):
        return is_asked and word.text.endswith("ing")
    is_grammar = word.has("total", *GRAMMAR) or word.text.lower() in STOP_WORDS
    return not word.has("name") and (word.has(*ACTS) or not (is_grammar or re.search("[^s]s$", word.text)))


def _in_chinese(words: list[Word], is_asked: bool) -> tuple[Mood, Word | None]:
    """The object may come before the verb."""
    if any(word.has("question") and not (is_asked and word is words[-1]) for word in words):
        return "question", None
    verbs = [at for at, word in enumerate(words) if word.has(*ACTS) and "negation" not in tags_of(words[at - 1 : at])]
    if "negation" in tags_of(words[: verbs[0] if verbs else 1]):
        return "prohibition", None
    if words[0].has("look", "reveal", "write"):
        return "order", words[0]
    if "finite" in tags_of(words) and not (is_asked or words[0].has(*ACTS) or words[0].text == "把"):
        return "statement", None
    if not verbs:
        return ("order", words[0]) if words[0].text in ("把", "给") else ("fragment", None)
    return "order", next((words[at] for at in verbs if words[at].has(*HARMFUL)), words[verbs[0]])
